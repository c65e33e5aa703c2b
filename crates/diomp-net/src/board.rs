//! The shared memory in which the ranks of one machine see each other's state.

use diomp_base::Result;
use diomp_device::{Handle, SharedMemory};
use rustix::thread::futex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

// One row for the job and then one for each rank. A row has three cache lines, so that what is
// written often does not share a line with what is read often.
const ROW_WORDS: usize = 24;
const ARRIVALS: usize = 0;
const ARGUMENTS: usize = 2;
const ENDED: usize = 8;
const STALLED_AT: usize = 9;
const BELL: usize = 16;
const SLEEPERS: usize = 17;

/// What a sleeper listens to.
#[derive(Clone, Copy, Debug)]
pub enum Bell {
    /// Rung when a rank arrives at a collective call or exits.
    Job,
    /// Rung when a signal, atomic or lock in this rank's memory changes.
    Rank(usize),
}

impl Bell {
    fn row(self) -> usize {
        match self {
            Self::Job => 0,
            Self::Rank(rank) => (rank + 1) * ROW_WORDS,
        }
    }
}

pub(crate) struct Board(SharedMemory);

impl Board {
    pub(crate) fn create(ranks: usize) -> Result<Self> {
        let size = (ranks + 1) * ROW_WORDS * 8;
        let memory = SharedMemory::create("diomp-job", size)?;
        memory.allocate(0..size)?;
        Ok(Self(memory))
    }

    pub(crate) fn attach(handle: Handle) -> Result<Self> {
        SharedMemory::attach(handle).map(Self)
    }

    pub(crate) fn handle(&self) -> Handle {
        self.0.handle()
    }

    /// Non-zero once a rank has claimed the right to say why the job ends.
    pub(crate) fn failed(&self) -> &AtomicU64 {
        self.word(Bell::Job, ENDED)
    }

    pub(crate) fn exited(&self, rank: usize) -> &AtomicU64 {
        self.word(Bell::Rank(rank), ENDED)
    }

    /// When the rank last found itself waiting with all its threads idle, or zero.
    pub(crate) fn stalled_at(&self, rank: usize) -> &AtomicU64 {
        self.word(Bell::Rank(rank), STALLED_AT)
    }

    /// Two copies alternate, since a rank can be at most one collective call ahead of another.
    pub(crate) fn arrival(&self, rank: usize, sequence: u64) -> &AtomicU64 {
        self.word(Bell::Rank(rank), ARRIVALS + sequence as usize % 2)
    }

    pub(crate) fn argument(&self, rank: usize, sequence: u64) -> &AtomicU64 {
        self.word(Bell::Rank(rank), ARGUMENTS + sequence as usize % 2)
    }

    /// Call after a sequentially consistent change to what sleepers wait for.
    #[inline]
    pub(crate) fn ring(&self, bell: Bell) {
        if self.word(bell, SLEEPERS).load(SeqCst) > 0 {
            let rings = self.0.futex(bell.row() + BELL);
            rings.fetch_add(1, SeqCst);
            let _ = futex::wake(rings, futex::Flags::empty(), i32::MAX as u32);
        }
    }

    /// Sleeps until `bell` rings or `timeout` passes, unless `ready` is true.
    pub(crate) fn sleep_unless(
        &self,
        bell: Bell,
        timeout: Duration,
        ready: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let (sleepers, rings) = (self.word(bell, SLEEPERS), self.0.futex(bell.row() + BELL));
        sleepers.fetch_add(1, SeqCst);
        let heard = rings.load(SeqCst);
        let ready = ready();
        if let Ok(false) = ready {
            let timeout = futex::Timespec::try_from(timeout).ok();
            // However the sleep ends, the caller looks again.
            let _ = futex::wait(rings, futex::Flags::empty(), heard, timeout.as_ref());
        }
        sleepers.fetch_sub(1, SeqCst);
        ready
    }

    #[inline]
    fn word(&self, row: Bell, index: usize) -> &AtomicU64 {
        &self.0.words()[row.row() + index]
    }
}
