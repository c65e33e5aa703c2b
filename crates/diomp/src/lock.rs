//! Locks: a word of global memory that is zero, or names the thread that holds it.

use crate::Runtime;
use diomp_base::{Error, ErrorKind, Result, thread_id};
use diomp_net::Bell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// Above the rank and the thread in a held lock, so that a word never zeroed is recognised.
const HELD: u64 = 0x10c4 << 48;

impl Runtime {
    pub fn lock(&'static self, rank: i32, address: usize) -> Result<()> {
        let rank = self.check_rank(rank)?;
        let word: &AtomicU64 = self.word(rank, address)?;
        if word.load(SeqCst) == self.holder() {
            return Err(Error::argument(
                "this thread already holds the lock",
                "Call ompx_unlock first",
            ));
        }
        self.job.wait_for_any_rank(Bell::Rank(rank), self.openmp.workers_spin, || {
            self.try_acquire(word)
        })
    }

    pub fn try_lock(&'static self, rank: i32, address: usize) -> Result<bool> {
        self.try_acquire(self.word(self.check_rank(rank)?, address)?)
    }

    pub fn unlock(&'static self, rank: i32, address: usize) -> Result<()> {
        let fenced = self.fence();
        let release = |word: &AtomicU64| word.compare_exchange(self.holder(), 0, SeqCst, SeqCst);
        self.atomic(rank, address, release)?.map_err(|_| {
            Error::argument(
                "this thread does not hold the lock",
                "Unlock it in the thread that locked it",
            )
        })?;
        fenced
    }

    fn holder(&self) -> u64 {
        HELD | (self.job.rank() as u64) << 32 | u64::from(thread_id())
    }

    fn try_acquire(&self, word: &AtomicU64) -> Result<bool> {
        let holder = word.load(SeqCst);
        if holder == 0 {
            return Ok(word.compare_exchange(0, self.holder(), SeqCst, SeqCst).is_ok());
        }
        let rank = ((holder ^ HELD) >> 32) as usize;
        if rank >= self.job.size() {
            let cause = format!("the lock holds {holder:#x}, which no call has put there");
            return Err(Error::argument(cause, "Set a lock to zero before its first use"));
        }
        if self.job.has_exited(rank) && word.load(SeqCst) == holder {
            let cause = format!("rank {rank} exited while it held the lock");
            return Err(Error::new(ErrorKind::Peer, cause, "Call ompx_unlock before exiting"));
        }
        Ok(false)
    }
}
