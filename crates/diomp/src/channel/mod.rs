//! Typed messages, put straight into the receiver's memory.
//!
//! The receiver has a ring of slots, each with a signal, since the network keeps no order. The sender
//! adds one more than a message's length to it. A slot is the sender's until then, and the receiver's
//! until it has asked for a later message and returned a credit. Credits go in batches, so that small
//! messages do not each cost a second signal.

mod link;
mod receiver;
mod sender;

pub use receiver::Receiver;
pub use sender::Sender;

use crate::allocation::Constructor;
use crate::error::{Call, check_rank, misfit};
use crate::view::bytes_of;
use crate::{Device, Pod, Result, world};
use diomp_runtime::{self as inner, Error, Runtime};
use link::{Layout, Link};
use std::marker::PhantomData;

/// How to connect ranks with typed messages, which is the safe way to exchange halos.
///
/// A message is copied once, into the receiver's memory, where it is read in place. Messages arrive in
/// order, and a sender that gets too far ahead waits. To another node a message over 8 KiB is first
/// copied aside, unless [`Sender::send_with`] writes it there.
///
/// ```
/// use diomp::Channel;
///
/// let (mut to_right, mut from_left) = Channel::<f32>::new(100).ring(1)?;
/// for step in 0..10 {
///     to_right.send(&[step as f32; 100])?;
///     // Work that needs no halo goes here.
///     assert_eq!(from_left.recv()?.as_slice()?, [step as f32; 100]);
/// }
/// # diomp::Result::Ok(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Channel<T> {
    capacity: usize,
    depth: usize,
    device: Device,
    elements: PhantomData<T>,
}

type Ends<T> = (Option<Sender<T>>, Option<Receiver<T>>);

impl<T: Pod> Channel<T> {
    /// For messages of up to `capacity` elements, which arrive on the host.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, depth: 2, device: Device::Host, elements: PhantomData }
    }

    /// Sets how many messages may be unreceived before a send waits: at least this many, and by
    /// default 2.
    #[must_use]
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Sets where messages arrive. They may be sent from any device.
    #[must_use]
    pub fn on(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Gives this rank a sender to the rank `to`, and a receiver from the rank `from`. Collective over
    /// the world, with the same settings. It fails on all ranks unless each sender has its receiver.
    ///
    /// ```
    /// // A chain, whose first and last ranks have one end.
    /// let (rank, ranks) = (diomp::world().rank(), diomp::world().size());
    /// let next = Some(rank + 1).filter(|next| *next < ranks);
    /// let (sender, receiver) = diomp::Channel::<u8>::new(8).connect(next, rank.checked_sub(1))?;
    /// assert_eq!((sender.is_some(), receiver.is_some()), (rank + 1 < ranks, rank > 0));
    /// # diomp::Result::Ok(())
    /// ```
    #[track_caller]
    pub fn connect(&self, to: Option<usize>, from: Option<usize>) -> Result<Ends<T>> {
        let call = Call::new("Channel::connect");
        call.run(|runtime| self.open(runtime, call, [to, from]))
    }

    /// Connects every rank to the one `shift` further on, round the world. Collective over that.
    #[track_caller]
    pub fn ring(&self, shift: isize) -> Result<(Sender<T>, Receiver<T>)> {
        let (call, rank, ranks) = (Call::new("Channel::ring"), world().rank(), world().size());
        let shift = shift.rem_euclid(ranks as isize) as usize;
        let peers = [rank + shift, rank + ranks - shift].map(|peer| Some(peer % ranks));
        let (sender, receiver) = call.run(|runtime| self.open(runtime, call, peers))?;
        Ok(sender.zip(receiver).expect("both ends were asked for"))
    }

    fn open(
        &self,
        runtime: &'static Runtime,
        call: Call,
        peers @ [to, from]: [Option<usize>; 2],
    ) -> inner::Result<Ends<T>> {
        let Self { capacity, depth, device, .. } = *self;
        let (element, kind) = (std::any::type_name::<T>(), device.kind());
        let what = format!("Channel<{element}> of {depth} x {capacity} on {kind}");
        let largest = self.layout(false);
        let declared = largest.clone().and_then(|_| {
            peers.iter().flatten().try_for_each(|peer| check_rank(runtime, *peer).map(drop))?;
            Ok(peers.map(|peer| peer.unwrap_or(NOBODY)))
        });
        let mut constructor = Constructor::begin(runtime, call, (what, size_of::<T>()), declared)?;
        check_pairs(&constructor.all)?;

        let layout = |peer| self.layout(runtime.job().is_near(peer));
        let ring = |peer: Option<_>| peer.map_or(Ok(0), |it| layout(it).map(Layout::ring_bytes));
        let staging = ring(from)?;
        let bytes = staging + ring(to.filter(|to| !Link::can_be_direct(runtime, device, *to)))?;
        // As many on every rank, since a peer's signal is named by this rank's.
        let signals = constructor.allocate(Device::Host, largest?.signal_bytes())?;
        let slots = constructor.allocate(device, bytes)?;
        let link = |peer| Link::new(runtime, peer, layout(peer)?, &signals, &slots);
        // Both before either end, whose drop after a failure would pass for the end of its stream.
        let (to, from) = (to.map(link).transpose()?, from.map(link).transpose()?);
        Ok((to.map(|link| Sender::new(link, capacity, staging)), from.map(Receiver::new)))
    }

    fn layout(&self, is_near: bool) -> inner::Result<Layout> {
        let Self { capacity, depth, .. } = *self;
        if depth == 0 {
            return Err(Error::argument("the depth is 0", "Allow at least one message"));
        }
        Layout::new(bytes_of::<T>(capacity)?, depth, is_near).ok_or_else(|| {
            let cause = format!("{depth} messages of {capacity} elements overflow an address");
            misfit(cause, "Check the capacity and the depth")
        })
    }
}

const NOBODY: usize = usize::MAX;

/// Each rank has declared whom it sends to and receives from. A slot must have just one writer.
fn check_pairs(all: &[[usize; 2]]) -> inner::Result<()> {
    const VERBS: [&str; 2] = ["send to", "receive from"];
    for (rank, peers) in all.iter().enumerate() {
        for (side, &peer) in peers.iter().enumerate() {
            if peer != NOBODY && all[peer][1 - side] != rank {
                let (does, does_not) = (VERBS[side], VERBS[1 - side]);
                return Err(Error::argument(
                    format!("rank {rank} is to {does} rank {peer}, which is not to {does_not} it"),
                    "Have both ranks name each other",
                ));
            }
        }
    }
    Ok(())
}
