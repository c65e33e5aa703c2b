//! Put-with-signal, and waiting for signals.

use crate::Runtime;
use diomp_base::{Error, Result};
use diomp_device::cpu;
use diomp_net::Bell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

impl Runtime {
    /// Never held for a fence, since the peer may be waiting for it.
    ///
    /// # Safety
    /// `src` is readable for `bytes`.
    pub unsafe fn put_signal(
        &'static self,
        rank: i32,
        (dst, src, bytes): (usize, usize, usize),
        signal: usize,
        value: u64,
    ) -> Result<()> {
        let ends = self.ends(rank, (dst, bytes), (src, bytes))?;
        self.atomic(rank, signal, |signal: &AtomicU64| {
            if let Some((dst, src)) = ends {
                // SAFETY: `dst` was bounds-checked, and the caller vouches for `src`.
                unsafe { cpu::copy(dst.address, src.address, bytes) };
            }
            signal.fetch_add(value, SeqCst);
        })?;
        self.count_put(bytes);
        Ok(())
    }

    pub fn signal_fetch(&'static self, signal: usize) -> Result<u64> {
        Ok(self.word::<AtomicU64>(self.job.rank(), signal)?.load(SeqCst))
    }

    /// Returns the index of the first of `count` adjacent signals that has reached `at_least`.
    pub fn signal_wait(&'static self, first: usize, count: usize, at_least: u64) -> Result<usize> {
        if count == 0 {
            return Err(Error::argument("there are no signals to wait for", "Pass at least one"));
        }
        let signals = self.words::<AtomicU64>(self.job.rank(), first, count)?;
        let mut reached = None;
        self.job.wait_for_any_rank(
            Bell::Rank(self.job.rank()),
            self.openmp.workers_spin,
            || {
                reached = signals.iter().position(|signal| signal.load(SeqCst) >= at_least);
                Ok(reached.is_some())
            },
        )?;
        Ok(reached.unwrap_or_default())
    }
}
