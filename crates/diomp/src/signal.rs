//! Put-with-signal, and waiting for signals.

use crate::transfer::Place;
use crate::{Atomic, Integer, Runtime, Update};
use diomp_base::{Error, Result, Shape};
use diomp_device::cpu;
use diomp_net::network::Ticket;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

impl Runtime {
    /// Never held for a fence, since the peer may be waiting for it.
    ///
    /// # Safety
    /// `src` is readable for `bytes` until the next fence.
    pub unsafe fn put_signal(
        &'static self,
        rank: i32,
        (dst, src, bytes): (usize, usize, usize),
        signal: usize,
        value: u64,
    ) -> Result<()> {
        let ends = self.ends(rank, (dst, bytes), (src, bytes))?;
        let signal = self.words(rank as usize, signal, 8, 1)?;
        self.count_put(bytes);
        if let Some(far) = signal.far {
            // SAFETY: the caller's contract.
            return unsafe { self.put_signal_far(far.rank, ends, bytes, (signal.address, value)) };
        }
        if let Some((dst, src)) = ends {
            // SAFETY: `dst` was bounds-checked, and the caller vouches for `src`.
            unsafe { cpu::copy(dst.address, src.address, bytes) };
        }
        let add = Atomic { integer: Integer::U64, update: Update::Add, value, expected: 0 };
        self.atomic_at(rank as usize, signal, add).map(drop)
    }

    /// The network keeps no order, so a signal either travels with its bytes or after their receipt.
    unsafe fn put_signal_far(
        &'static self,
        rank: usize,
        ends: Option<(Place, Place)>,
        bytes: usize,
        signal: (usize, u64),
    ) -> Result<()> {
        let done = self.job.unfenced().ticket();
        // SAFETY: the caller's contract.
        unsafe {
            if let Some((dst, src)) = ends.filter(|_| bytes > Self::LONGEST_RUN) {
                let then = Ticket::new(move || self.put_runs(rank, 0, &[], signal, done));
                let started = self.copy_far(dst, src, &Shape::contiguous(bytes), then.clone());
                return started.map_err(|error| {
                    std::mem::forget(then);
                    error.fatal()
                });
            }
            self.wait_for_room()?;
            let run = ends.map(|(dst, src)| (dst.address, src.address));
            self.put_runs(rank, bytes, run.as_slice(), signal, done);
        }
        Ok(())
    }

    fn own_signals(&'static self, first: usize, count: usize) -> Result<&'static [AtomicU64]> {
        let first = self.words(self.job.rank(), first, 8, count)?.address;
        // SAFETY: in bounds and aligned, and chunks stay mapped for the life of the process.
        Ok(unsafe { std::slice::from_raw_parts(first as *const AtomicU64, count) })
    }

    pub fn signal_fetch(&'static self, signal: usize) -> Result<u64> {
        // A program that polls with it leaves the progress thread little of the core.
        self.job.network().inspect(|network| network.poll());
        Ok(self.own_signals(signal, 1)?[0].load(SeqCst))
    }

    /// Returns the index of the first of `count` adjacent signals that has reached `at_least`.
    pub fn signal_wait(&'static self, first: usize, count: usize, at_least: u64) -> Result<usize> {
        if count == 0 {
            return Err(Error::argument("there are no signals to wait for", "Pass at least one"));
        }
        let signals = self.own_signals(first, count)?;
        let missing = || {
            let highest = signals.iter().map(|signal| signal.load(SeqCst)).max().unwrap_or(0);
            format!("a signal to reach {at_least}, from {highest}")
        };
        let mut reached = None;
        self.job.wait_for_any_rank(
            "ompx_signal_wait",
            Some(self.job.bell()),
            self.host.workers_spin,
            missing,
            || {
                reached = signals.iter().position(|signal| signal.load(SeqCst) >= at_least);
                Ok(reached.is_some())
            },
        )?;
        Ok(reached.unwrap_or_default())
    }
}
