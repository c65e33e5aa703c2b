//! Atomics on words of global memory. Ranks of one machine use the processor's own.

use crate::Runtime;
use diomp_base::{Error, Result};
use diomp_net::Bell;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// # Safety
/// The type is an atomic integer: any bits are valid, and it is as aligned as it is large.
pub unsafe trait Word: 'static {}

// SAFETY: each is an atomic integer.
unsafe impl Word for AtomicI32 {}
// SAFETY: as above.
unsafe impl Word for AtomicU32 {}
// SAFETY: as above.
unsafe impl Word for AtomicI64 {}
// SAFETY: as above.
unsafe impl Word for AtomicU64 {}

impl Runtime {
    /// Applies `operation` to the word that `address` names on `rank`, and wakes its waiters.
    #[inline]
    pub fn atomic<W: Word, T>(
        &'static self,
        rank: i32,
        address: usize,
        operation: impl FnOnce(&W) -> T,
    ) -> Result<T> {
        let rank = self.check_rank(rank)?;
        let result = operation(self.word(rank, address)?);
        self.job.ring(Bell::Rank(rank));
        Ok(result)
    }

    #[inline]
    pub(crate) fn word<W: Word>(&'static self, rank: usize, address: usize) -> Result<&'static W> {
        Ok(&self.words(rank, address, 1)?[0])
    }

    #[inline]
    pub(crate) fn words<W: Word>(
        &'static self,
        rank: usize,
        address: usize,
        count: usize,
    ) -> Result<&'static [W]> {
        let size = size_of::<W>();
        let target = self.remote(rank, address, count.saturating_mul(size))?.translate(address);
        if !target.is_multiple_of(size) {
            return Err(Error::argument(
                format!(
                    "{address:#x} names a word on rank {rank} that is not aligned to {size} bytes"
                ),
                "Use a naturally aligned integer",
            ));
        }
        // SAFETY: in bounds and aligned, and chunks stay mapped for the life of the process.
        Ok(unsafe { std::slice::from_raw_parts(target as *const W, count) })
    }
}
