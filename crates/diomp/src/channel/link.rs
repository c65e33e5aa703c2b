//! One end's way to the other: where slots and signals lie, and how to reach and wait for them.

use crate::allocation::Allocation;
use crate::error::Call;
use crate::{Device, Result};
use diomp_net::Bell;
use diomp_runtime::{self as inner, Runtime};
use diomp_trace::{Activity, Kind, Party, span};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// Each signal and each slot starts a cache line.
const LINE: usize = 64;
/// The most bytes and the most slots in a batch of credits. Within a node a ring should stay in the
/// cache. Between nodes a credit costs as much as a small message.
const NEAR_BATCH: (usize, usize) = (32 << 10, 16);
const FAR_BATCH: (usize, usize) = (512 << 10, 64);

/// The sender's signal, which counts the slots that it has been given back.
pub(super) const CREDITS: usize = 0;
/// Raised to 1 when the receiver is dropped.
pub(super) const RECEIVER_GONE: usize = LINE;
/// Raised when the sender is dropped, to one more than it has sent, since it may overtake those.
pub(super) const SENDER_GONE: usize = LINE + 8;

/// A signal, and the value of it that says that a wait is in vain.
pub(super) type Closing = (usize, u64);

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Enough for the depth, the message being read, and a batch of credits that lacks one.
    pub slots: usize,
    pub batch: u64,
    slot_bytes: usize,
}

impl Layout {
    pub fn new(bytes: usize, depth: usize, is_near: bool) -> Option<Self> {
        let slot_bytes = bytes.max(1).checked_next_multiple_of(LINE)?;
        let (most_bytes, most_slots) = if is_near { NEAR_BATCH } else { FAR_BATCH };
        let batch = (most_bytes / slot_bytes).clamp(1, most_slots);
        let slots = depth.checked_add(batch)?;
        // A rank may have its own ring, and another to send from.
        isize::try_from(slots.checked_mul(slot_bytes)?.checked_mul(2)?).ok()?;
        Some(Self { slots, batch: batch as u64, slot_bytes })
    }

    pub fn ring_bytes(self) -> usize {
        self.slots * self.slot_bytes
    }

    pub fn signal_bytes(self) -> usize {
        signal_of(self.slots)
    }

    #[inline]
    pub fn offset(self, slot: usize) -> usize {
        slot * self.slot_bytes
    }

    #[inline]
    pub fn after(self, slot: usize) -> usize {
        if slot + 1 == self.slots { 0 } else { slot + 1 }
    }
}

#[inline]
pub(super) fn signal_of(slot: usize) -> usize {
    (slot + 2) * LINE
}

pub(super) struct Link {
    pub runtime: &'static Runtime,
    pub peer: usize,
    pub layout: Layout,
    signals: Arc<Allocation>,
    pub slots: Arc<Allocation>,
    pub direct: Option<Direct>,
}

/// The peer's memory as this process has it, which lasts as long as the allocations are held.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    signals: usize,
    pub slots: usize,
    bell: Bell,
}

impl Link {
    /// The runtime's calls are what counts and traces transfers.
    pub fn can_be_direct(runtime: &Runtime, device: Device, peer: usize) -> bool {
        let is_watched = runtime.stats().is_enabled() || diomp_trace::is_on();
        runtime.job().is_near(peer) && !device.is_gpu() && !is_watched
    }

    pub fn new(
        runtime: &'static Runtime,
        peer: usize,
        layout: Layout,
        signals: &Arc<Allocation>,
        slots: &Arc<Allocation>,
    ) -> inner::Result<Self> {
        let direct = || -> inner::Result<_> {
            // The other ranks have gone on, so this cannot fail for all any more.
            let find = |own| runtime.peer_pointer(own, peer as i32).map_err(inner::Error::fatal);
            let (signals, slots) = (find(signals.address)?, find(slots.address)?);
            assert!(signals != 0 && slots != 0, "a near rank's memory is in reach");
            Ok(Direct { signals, slots, bell: runtime.job().bell_of(peer) })
        };
        let direct = Self::can_be_direct(runtime, slots.device, peer).then(direct).transpose()?;
        Ok(Self { runtime, peer, layout, signals: signals.clone(), slots: slots.clone(), direct })
    }

    /// The value of this rank's signal at `offset`.
    #[inline]
    pub fn read(&self, offset: usize) -> u64 {
        // SAFETY: an aligned word of the allocation, which is only ever used atomically.
        unsafe { AtomicU64::from_ptr((self.signals.address + offset) as *mut u64) }.load(SeqCst)
    }

    /// Waits until that is above `value`, and returns it. `missing` is followed by the peer's rank.
    #[inline]
    pub fn wait_above(
        &self,
        call: Call,
        (offset, value): (usize, u64),
        closing: Closing,
        missing: &str,
    ) -> Result<u64> {
        match self.read(offset) {
            now if now > value && self.direct.is_some() => Ok(now),
            _ => self.wait(call, (offset, value), closing, missing),
        }
    }

    #[inline]
    pub fn is_closed(&self, (offset, value): Closing) -> bool {
        self.read(offset) == value
    }

    fn wait(
        &self,
        call: Call,
        (offset, value): (usize, u64),
        closing: Closing,
        missing: &str,
    ) -> Result<u64> {
        let now = call.run(|runtime| {
            let (job, party) = (runtime.job(), Party::Rank(self.peer as u32));
            let _span = span(|| Activity { party, ..Activity::new(Kind::Wait, call.name) });
            let (missing, mut now) = (|| format!("{missing} rank {}", self.peer), 0);
            job.network().inspect(|network| network.rounds.wait());
            let has_risen = || {
                now = self.read(offset);
                Ok(now > value || self.is_closed(closing))
            };
            job.wait_for_any_rank(call.name, Some(job.bell()), || false, missing, has_risen)?;
            Ok(now)
        })?;
        if now > value { Ok(now) } else { Err(call.closed_by(self.peer)) }
    }

    /// Tells the peer that this end is gone, unless this is a forked child's copy of it.
    pub fn close(&self, (offset, value): Closing) {
        if !inner::process::started().is_some_and(|runtime| std::ptr::eq(runtime, self.runtime)) {
            return;
        }
        // If that fails the job is ending, and the cause is not to be lost to a message from here.
        let _ = match self.direct {
            Some(_) => self.raise(Call::new("drop"), offset, value).ok(),
            // SAFETY: it has no source.
            None => unsafe {
                let (put, signal) =
                    (((self.slots.address, 0), 0, 0), self.signals.address + offset);
                self.runtime.put_signal_at(self.peer as i32, put, signal, value).ok()
            },
        };
    }

    /// Adds to the peer's signal at `offset`, after whatever this thread has stored in its slots.
    #[inline]
    pub fn raise(&self, call: Call, offset: usize, value: u64) -> Result<()> {
        let Some(Direct { signals, bell, .. }) = self.direct else {
            // SAFETY: it has no source.
            return unsafe { self.put(call, (0, 0, 0), offset, value) };
        };
        // SAFETY: as in `read`; the peer's allocation is as large.
        unsafe { AtomicU64::from_ptr((signals + offset) as *mut u64) }.fetch_add(value, SeqCst);
        self.runtime.job().ring(bell);
        Ok(())
    }

    /// Copies `bytes` from `source` to `at` in the peer's slots, and then raises a signal. After a
    /// failure the two ends would be out of step, so it ends the job.
    ///
    /// # Safety
    /// The slot is the sender's. `source` is unchanged for as long as `Runtime::put_signal` needs it.
    pub unsafe fn put(
        &self,
        call: Call,
        (at, source, bytes): (usize, usize, usize),
        offset: usize,
        value: u64,
    ) -> Result<()> {
        let (put, peer) = (((self.slots.address, at), source, bytes), self.peer as i32);
        // SAFETY: the caller's contract.
        call.run(|runtime| unsafe {
            let signal = self.signals.address + offset;
            runtime.put_signal_at(peer, put, signal, value).map_err(inner::Error::fatal)
        })
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "with rank {}", self.peer)
    }
}
