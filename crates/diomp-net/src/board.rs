//! The shared memory in which the ranks of one node see each other's state.

use diomp_base::Result;
use diomp_device::{Handle, SharedMemory};
use rustix::thread::futex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

// One row for the node and then one for each seat. A row has two cache lines, so that what is
// written often does not share a line with what is read often.
const ROW_WORDS: usize = 16;
const FAILED: usize = 0;
const OVER: usize = 1;

const GREETING: usize = 0;
const PROCESS: usize = 1;
const EXITED: usize = 2;
const STALLED_AT: usize = 3;
const BELL: usize = 8;
const SLEEPERS: usize = 9;

/// A rank may ring while its change is still in its store buffer, and so miss a sleeper that is just
/// lying down. A second look this much later spares every ring a fence.
const FIRST_NAP: Duration = Duration::from_millis(2);

/// What a sleeper listens to. Each rank has one, and whoever changes what it may wait for rings it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bell(pub(crate) usize);

const FILE: &str = "diomp-job";

/// Whether this process has a board, from this copy of the code or from any other.
pub fn is_in_a_job() -> bool {
    let (maps, name) = (std::fs::read("/proc/self/maps"), format!(" /memfd:{FILE} "));
    maps.is_ok_and(|maps| String::from_utf8_lossy(&maps).contains(&name))
}

pub(crate) struct Board(SharedMemory);

impl Board {
    pub(crate) fn create(seats: usize) -> Result<Self> {
        let size = (seats + 1) * ROW_WORDS * 8;
        let memory = SharedMemory::create(FILE, size)?;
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
        &self.0.words()[FAILED]
    }

    /// Non-zero once every rank of the job has exited.
    pub(crate) fn over(&self) -> &AtomicU64 {
        &self.0.words()[OVER]
    }

    /// The word that a rank gives its neighbours at start-up.
    pub(crate) fn greeting(&self, seat: usize) -> &AtomicU64 {
        self.word(seat, GREETING)
    }

    pub(crate) fn process(&self, seat: usize) -> &AtomicU64 {
        self.word(seat, PROCESS)
    }

    pub(crate) fn exited(&self, seat: usize) -> &AtomicU64 {
        self.word(seat, EXITED)
    }

    /// When the rank last found itself waiting with all its threads idle, or zero.
    pub(crate) fn stalled_at(&self, seat: usize) -> &AtomicU64 {
        self.word(seat, STALLED_AT)
    }

    #[inline]
    pub(crate) fn has_sleepers(&self, bell: Bell) -> bool {
        self.word(bell.0, SLEEPERS).load(SeqCst) > 0
    }

    /// Call after a change to what sleepers wait for. It needs no fence; see [`FIRST_NAP`].
    #[inline]
    pub(crate) fn ring(&self, bell: Bell) {
        if self.has_sleepers(bell) {
            let rings = self.0.futex((bell.0 + 1) * ROW_WORDS + BELL);
            rings.fetch_add(1, SeqCst);
            let _ = futex::wake(rings, futex::Flags::empty(), i32::MAX as u32);
        }
    }

    /// Sleeps until `bell` rings or `timeout` passes, unless `ready` is true.
    pub(crate) fn sleep_unless(
        &self,
        bell: Bell,
        timeout: Duration,
        mut ready: impl FnMut() -> Result<bool>,
    ) -> Result<bool> {
        let (sleepers, rings) =
            (self.word(bell.0, SLEEPERS), self.0.futex((bell.0 + 1) * ROW_WORDS + BELL));
        sleepers.fetch_add(1, SeqCst);
        let heard = rings.load(SeqCst);
        let mut nap = |time: Duration| {
            let is_ready = ready()?;
            if !is_ready {
                let time = futex::Timespec::try_from(time).ok();
                // However the sleep ends, the caller looks again.
                let _ = futex::wait(rings, futex::Flags::empty(), heard, time.as_ref());
            }
            Ok(is_ready)
        };
        let ready =
            nap(FIRST_NAP).and_then(|is_ready| if is_ready { Ok(true) } else { nap(timeout) });
        sleepers.fetch_sub(1, SeqCst);
        ready
    }

    #[inline]
    fn word(&self, seat: usize, index: usize) -> &AtomicU64 {
        &self.0.words()[(seat + 1) * ROW_WORDS + index]
    }
}
