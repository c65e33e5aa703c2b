//! The end that reads slots.

use super::link::{CREDITS, Closing, Link, RECEIVER_GONE, SENDER_GONE, signal_of};
use crate::error::Call;
use crate::{Pod, Result, View};
use std::marker::PhantomData;

/// The receiving end of a [`Channel`](crate::Channel).
///
/// A message is read where it arrived. The sender cannot reuse that memory before the next receive,
/// which ends the borrow:
///
/// ```compile_fail,E0499
/// let (_, mut receiver) = diomp::Channel::<u8>::new(1).ring(1).unwrap();
/// let first = receiver.recv();
/// let second = receiver.recv();
/// drop(first);
/// ```
#[derive(Debug)]
pub struct Receiver<T> {
    link: Link,
    /// Each slot's signal, as of its last message.
    seen: Box<[u64]>,
    next_slot: usize,
    received: u64,
    /// The messages that have been received and whose slots have not been given back.
    owed: u64,
    elements: PhantomData<T>,
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.link.close((RECEIVER_GONE, 1));
    }
}

impl<T: Pod> Receiver<T> {
    pub(super) fn new(link: Link) -> Self {
        let seen = vec![0; link.layout.slots].into();
        Self { link, seen, next_slot: 0, received: 0, owed: 0, elements: PhantomData }
    }

    /// The rank that it receives from.
    pub fn peer(&self) -> usize {
        self.link.peer
    }

    /// Waits for the next message. After the last of a sender that has been dropped, it fails with
    /// [`ErrorKind::Closed`](crate::ErrorKind::Closed).
    #[inline]
    #[track_caller]
    pub fn recv(&mut self) -> Result<View<'_, T>> {
        let (call, slot) = (Call::new("Receiver::recv"), self.next_slot);
        self.give_back(call)?;
        let signal = (signal_of(slot), self.seen[slot]);
        let now = self.link.wait_above(call, signal, self.closing(), "a message from")?;
        Ok(self.take(now))
    }

    /// The next message, if it has arrived. It fails as [`recv`](Self::recv) does.
    #[track_caller]
    pub fn try_recv(&mut self) -> Result<Option<View<'_, T>>> {
        let call = Call::new("Receiver::try_recv");
        self.give_back(call)?;
        self.link.runtime.job().poll();
        if self.link.is_closed(self.closing()) {
            return Err(call.closed_by(self.link.peer));
        }
        let now = self.link.read(signal_of(self.next_slot));
        Ok((now > self.seen[self.next_slot]).then(|| self.take(now)))
    }

    #[inline]
    fn closing(&self) -> Closing {
        (SENDER_GONE, self.received + 1)
    }

    /// No earlier message is borrowed, since this borrows the receiver.
    #[inline]
    fn give_back(&mut self, call: Call) -> Result<()> {
        if self.owed < self.link.layout.batch {
            return Ok(());
        }
        self.link.raise(call, CREDITS, std::mem::take(&mut self.owed))
    }

    /// The next slot's signal has risen to `now`.
    #[inline]
    fn take(&mut self, now: u64) -> View<'_, T> {
        let (Link { layout, slots, .. }, slot) = (&self.link, self.next_slot);
        let len = now - std::mem::replace(&mut self.seen[slot], now) - 1;
        (self.next_slot, self.owed) = (layout.after(slot), self.owed + 1);
        self.received += 1;
        // SAFETY: the one sender has put that many, within the capacity that both agreed on, and
        // waits for a credit before it writes there again.
        unsafe { View::new(slots.address + layout.offset(slot), len as usize, slots.device) }
    }
}
