//! Locks: a word of global memory that is zero, or names the thread that holds it.

use crate::transfer::Place;
use crate::{Atomic, Integer, Runtime, Update};
use diomp_base::{Error, ErrorKind, Result, thread_id};
use diomp_trace::{Kind, aside, is_on};
use std::cell::Cell;

/// Above the rank and the thread in a held lock, so that a word never zeroed is recognised.
const HELD: u64 = 0x10c4 << 48;

fn rank_of(holder: u64) -> usize {
    ((holder ^ HELD) >> 32) as usize
}

impl Runtime {
    #[inline]
    pub fn lock(&'static self, rank: i32, address: usize) -> Result<()> {
        self.on_lock((Kind::Wait, "ompx_lock"), rank, address, Self::lock_untraced)
    }

    fn lock_untraced(&'static self, rank: i32, address: usize) -> Result<()> {
        let rank = self.check_rank(rank)?;
        let word = self.words(rank, address, 8, 1)?;
        let (holder, mut question) = (Cell::new(0), None);
        let missing = || format!("rank {} to release the lock", rank_of(holder.get()));
        let bell = word.far.is_none().then(|| self.job.bell_of(rank));
        let mut patience = self.job.patience();
        self.job.wait_for_any_rank("ompx_lock", bell, self.host.workers_spin, missing, || {
            let Some(found) = self.try_acquire(rank, word)? else { return Ok(true) };
            if found == self.holder() {
                return Err(Error::argument(
                    "this thread already holds the lock",
                    "Call ompx_unlock first",
                ));
            }
            holder.set(found);
            let is_time = patience.due() != diomp_net::Due::Nothing && patience.is_time_to_ask();
            let has_exited =
                is_time && self.job.is_known_to_have_exited(rank_of(found), &mut question);
            self.check_holder(rank, word, found, has_exited).map(|()| false)
        })
    }

    #[inline]
    pub fn try_lock(&'static self, rank: i32, address: usize) -> Result<bool> {
        self.on_lock((Kind::OneSided, "ompx_trylock"), rank, address, Self::try_lock_untraced)
    }

    fn try_lock_untraced(&'static self, rank: i32, address: usize) -> Result<bool> {
        let rank = self.check_rank(rank)?;
        let word = self.words(rank, address, 8, 1)?;
        let Some(holder) = self.try_acquire(rank, word)? else { return Ok(true) };
        let has_exited = self.job.ask_whether_exited(rank_of(holder))?;
        self.check_holder(rank, word, holder, has_exited).map(|()| false)
    }

    #[inline]
    pub fn unlock(&'static self, rank: i32, address: usize) -> Result<()> {
        self.on_lock((Kind::OneSided, "ompx_unlock"), rank, address, Self::unlock_untraced)
    }

    fn unlock_untraced(&'static self, rank: i32, address: usize) -> Result<()> {
        let fenced = self.fence();
        if self.atomic_untraced(rank, address, exchange(self.holder(), 0))? != self.holder() {
            return Err(Error::argument(
                "this thread does not hold the lock",
                "Unlock it in the thread that locked it",
            ));
        }
        fenced
    }

    #[inline(always)]
    fn on_lock<T>(
        &'static self,
        call: (Kind, &'static str),
        rank: i32,
        address: usize,
        work: impl FnOnce(&'static Self, i32, usize) -> T,
    ) -> T {
        if is_on() {
            return aside(move || {
                let _span = self.span_on(call, rank, address, 0);
                work(self, rank, address)
            });
        }
        work(self, rank, address)
    }

    fn holder(&self) -> u64 {
        HELD | (self.job.rank() as u64) << 32 | u64::from(thread_id())
    }

    /// Returns the holder, if there is one already.
    fn try_acquire(&self, rank: usize, word: Place) -> Result<Option<u64>> {
        let holder = self.atomic_at(rank, word, exchange(0, self.holder()))?;
        if holder != 0 && rank_of(holder) >= self.job.size() {
            let cause = format!("the lock holds {holder:#x}, which no call has put there");
            return Err(Error::argument(cause, "Set a lock to zero before its first use"));
        }
        Ok(Some(holder).filter(|holder| *holder != 0))
    }

    /// Looks again, since the holder may have released the lock and then exited.
    fn check_holder(&self, rank: usize, word: Place, holder: u64, has_exited: bool) -> Result<()> {
        if has_exited
            && self.atomic_at(rank, word, Atomic { update: Update::Load, ..exchange(0, 0) })?
                == holder
        {
            let cause = format!("rank {} exited while it held the lock", rank_of(holder));
            return Err(Error::new(ErrorKind::Peer, cause, "Call ompx_unlock before exiting"));
        }
        Ok(())
    }
}

fn exchange(expected: u64, value: u64) -> Atomic {
    Atomic { integer: Integer::U64, update: Update::CompareSwap, value, expected }
}
