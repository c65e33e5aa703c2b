//! The end that writes slots.

use super::link::{CREDITS, Link, RECEIVER_GONE, SENDER_GONE, signal_of};
use crate::error::{Call, misfit};
use crate::scope::fence;
use crate::{Pod, Result, View, ViewMut};
use diomp_device::cpu;
use diomp_runtime::Runtime;
use std::marker::PhantomData;

/// The sending end of a [`Channel`](crate::Channel).
///
/// Dropping it ends the stream: the receiver gets all that was sent, and then
/// [`ErrorKind::Closed`](crate::ErrorKind::Closed).
#[derive(Debug)]
pub struct Sender<T> {
    link: Link,
    capacity: usize,
    /// Where in this rank's slots a second ring starts, if the link is not direct. The peer gives a
    /// slot back only after it has seen the message, so a copy in that ring needs no fence.
    staging: usize,
    next_slot: usize,
    sent: u64,
    /// As last read.
    credits: u64,
    elements: PhantomData<T>,
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.link.close((SENDER_GONE, self.sent + 1));
    }
}

impl<T: Pod> Sender<T> {
    pub(super) fn new(link: Link, capacity: usize, staging: usize) -> Self {
        Self { link, capacity, staging, next_slot: 0, sent: 0, credits: 0, elements: PhantomData }
    }

    /// The rank that it sends to.
    pub fn peer(&self) -> usize {
        self.link.peer
    }

    /// Sends a copy of `message`, which is free to change on return. It waits only while the
    /// receiver is more than the channel's depth behind.
    ///
    /// If the receiver has been dropped, messages are lost, and a send that would wait fails with
    /// [`ErrorKind::Closed`](crate::ErrorKind::Closed).
    #[inline]
    #[track_caller]
    pub fn send<'m>(&mut self, message: impl Into<View<'m, T>>) -> Result<()> {
        let (call, message) = (Call::new("Sender::send"), message.into());
        let mut slot = self.reserve(call, message.len())?;
        let (is_direct, is_on_gpu) = (self.link.direct.is_some(), message.device().is_gpu());
        if is_direct && !is_on_gpu {
            // SAFETY: both are views of that length, and neither is on a GPU.
            unsafe { cpu::hand_over(slot.as_mut_ptr() as usize, message.address, message.bytes()) };
        } else if !is_direct && self.link.runtime.job().is_near(self.link.peer) {
            // SAFETY: the fence follows.
            unsafe { self.publish(call, message) }?;
            return call.run(fence);
        } else if !is_direct && message.bytes() <= Runtime::LONGEST_RUN {
            // SAFETY: the network takes its own copy at once.
            return unsafe { self.publish(call, message) };
        } else {
            slot.copy_from(message)?;
        }
        // SAFETY: it is the slot.
        unsafe { self.publish(call, slot.as_view()) }
    }

    /// Sends `len` elements that `fill` writes in place, which packs a column with no further copy.
    /// They start with arbitrary values. The channel must not be on a GPU.
    ///
    /// ```
    /// let (mut sender, mut receiver) = diomp::Channel::new(2).ring(1)?;
    /// let grid = [[1, 2, 3], [4, 5, 6]];
    /// sender.send_with(2, |column| column.iter_mut().zip(&grid).for_each(|(x, row)| *x = row[2]))?;
    /// assert_eq!(receiver.recv()?.as_slice()?, [3, 6]);
    /// # diomp::Result::Ok(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn send_with(&mut self, len: usize, fill: impl FnOnce(&mut [T])) -> Result<()> {
        let call = Call::new("Sender::send_with");
        let mut slot = self.reserve(call, len)?;
        fill(ViewMut::from(&mut slot).into_slice()?);
        // SAFETY: it is the slot.
        unsafe { self.publish(call, slot.as_view()) }
    }

    /// Waits for the next slot: the peer's if the link is direct, and else its twin here. The view
    /// must not be used after [`Self::publish`].
    #[inline]
    fn reserve<'slot>(&mut self, call: Call, len: usize) -> Result<ViewMut<'slot, T>> {
        let Self { link, capacity, .. } = self;
        if len > *capacity {
            let cause = format!("the message has {len} elements, and the capacity is {capacity}");
            return Err(call.fail(misfit(cause, "Send it in parts, or raise the capacity")));
        }
        if self.sent - self.credits == link.layout.slots as u64 {
            self.credits =
                link.wait_above(call, (CREDITS, self.credits), (RECEIVER_GONE, 1), "room at")?;
        }
        let ring = link.direct.map_or(link.slots.address + self.staging, |direct| direct.slots);
        let address = ring + link.layout.offset(self.next_slot);
        // SAFETY: the slot holds the capacity, and has never been used or has been given back.
        Ok(unsafe { ViewMut::new(View::new(address, len, link.slots.device)) })
    }

    /// # Safety
    /// `message` is the reserved slot. Or the link is not direct, and it is borrowed until it has gone.
    #[inline]
    unsafe fn publish(&mut self, call: Call, message: View<T>) -> Result<()> {
        let (link, slot, value) = (&self.link, self.next_slot, message.len() as u64 + 1);
        (self.next_slot, self.sent) = (link.layout.after(slot), self.sent + 1);
        if link.direct.is_some() {
            return link.raise(call, signal_of(slot), value);
        }
        let put = (link.layout.offset(slot), message.address, message.bytes());
        // SAFETY: the caller's contract.
        unsafe { link.put(call, put, signal_of(slot), value) }
    }
}
