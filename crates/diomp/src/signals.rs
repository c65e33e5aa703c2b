//! Counters that a rank can wait for.

use crate::Result;
use crate::allocation::Words;
use crate::error::{call, check_rank, within};
use diomp_runtime as inner;
use std::ops::RangeBounds;

const SIZE: usize = size_of::<u64>();

/// Counters on every rank, which any rank adds to and their own rank waits for. They start at zero.
///
/// ```
/// let (world, ready) = (diomp::world(), diomp::Signals::new(1)?);
/// ready.add(0, 0, 1)?;
/// if world.rank() == 0 {
///     ready.wait(0, world.size() as u64)?;
/// }
/// # diomp::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Signals(Words);

impl Signals {
    /// Gives every rank `count` signals. Collective over the world.
    #[track_caller]
    pub fn new(count: usize) -> Result<Self> {
        Words::new::<u64>("Signals::new", "Signals", count).map(Self)
    }

    /// How many signals each rank has.
    pub fn count(&self) -> usize {
        self.0.len
    }

    /// Adds `value` to `rank`'s signal `index`. It neither waits nor orders earlier transfers: end
    /// their [`scope`](crate::scope) first, or use [`put_signal`](crate::Remote::put_signal).
    #[track_caller]
    pub fn add(&self, rank: usize, index: usize, value: u64) -> Result<()> {
        call("Signals::add", |runtime| {
            let (rank, signal) = (check_rank(runtime, rank)?, self.at(index)?);
            // SAFETY: it has no source.
            unsafe { runtime.put_signal(rank, (signal, 0, 0), signal, value) }
        })
    }

    /// The present value of this rank's signal `index`.
    #[track_caller]
    pub fn fetch(&self, index: usize) -> Result<u64> {
        call("Signals::fetch", |runtime| runtime.signal_fetch(self.at(index)?))
    }

    /// Waits until this rank's signal `index` has reached `at_least`.
    #[inline]
    #[track_caller]
    pub fn wait(&self, index: usize, at_least: u64) -> Result<()> {
        call("Signals::wait", |runtime| runtime.signal_wait(self.at(index)?, 1, at_least).map(drop))
    }

    /// Waits until one of this rank's signals in `indices` has reached `at_least`, and returns its index.
    #[track_caller]
    pub fn wait_any(&self, indices: impl RangeBounds<usize>, at_least: u64) -> Result<usize> {
        call("Signals::wait_any", |runtime| {
            let indices = within(indices, self.count())?;
            let reached = runtime.signal_wait(self.at(indices.start)?, indices.len(), at_least)?;
            Ok(indices.start + reached)
        })
    }

    #[inline]
    pub(crate) fn at(&self, index: usize) -> inner::Result<usize> {
        self.0.at(index, SIZE)
    }
}
