//! Put-with-signal, and waiting for signals.

use crate::far::Far;
use crate::transfer::{Place, in_flight};
use crate::{Atomic, Runtime};
use diomp_base::{Error, Result, Shape};
use diomp_device::{Device, cpu, gpu};
use diomp_net::network::Ticket;
use diomp_trace::{Activity, Kind, aside, is_on, span};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// Adjacent signals of this rank's, checked.
#[derive(Clone, Copy)]
struct Signals {
    first: Place,
    count: usize,
}

impl Signals {
    #[inline]
    fn look<T>(self, look: impl FnOnce(&[AtomicU64]) -> T) -> T {
        let Self { first: Place { address, medium, .. }, count } = self;
        let Some(gpu) = medium.gpu() else {
            // SAFETY: in bounds and aligned, and such chunks stay mapped for the life of the process.
            return look(unsafe { std::slice::from_raw_parts(address as *const AtomicU64, count) });
        };
        let mut copy: Vec<_> = (0..count).map(|_| AtomicU64::new(0)).collect();
        // SAFETY: in bounds.
        unsafe { gpu.download(copy.as_mut_ptr() as usize, address, 8 * count) };
        look(&copy)
    }

    fn highest(self) -> u64 {
        self.look(|signals| signals.iter().map(|signal| signal.load(SeqCst)).max().unwrap_or(0))
    }
}

impl Runtime {
    /// Never held for a fence, since the peer may be waiting for it.
    ///
    /// # Safety
    /// `src` is readable for `bytes` until the next fence.
    #[inline]
    pub unsafe fn put_signal(
        &'static self,
        rank: i32,
        (dst, src, bytes): (usize, usize, usize),
        signal: usize,
        value: u64,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            if is_on() {
                return aside(move || {
                    let (call, named) =
                        ((Kind::OneSided, "ompx_put_signal"), if bytes > 0 { dst } else { signal });
                    let _span = self.span_on(call, rank, named, bytes);
                    self.put_signal_untraced(rank, (dst, src, bytes), signal, value)
                });
            }
            self.put_signal_untraced(rank, (dst, src, bytes), signal, value)
        }
    }

    unsafe fn put_signal_untraced(
        &'static self,
        rank: i32,
        (dst, src, bytes): (usize, usize, usize),
        signal: usize,
        value: u64,
    ) -> Result<()> {
        let ends = self.ends(rank, (dst, bytes), (src, bytes))?;
        // SAFETY: the caller's contract.
        unsafe { self.put_signal_between(rank, (ends, bytes), signal, value) }
    }

    /// `ends` are from [`Self::ends`], which has checked the rank.
    #[inline(always)]
    pub(crate) unsafe fn put_signal_between(
        &'static self,
        rank: i32,
        (ends, bytes): (Option<(Place, Place)>, usize),
        signal: usize,
        value: u64,
    ) -> Result<()> {
        let signal = self.words(rank as usize, signal, 8, 1)?;
        self.count_put(bytes);
        if let Some(far) = signal.far {
            // SAFETY: the caller's contract.
            return unsafe { self.put_signal_far(far.rank, ends, bytes, (signal.address, value)) };
        }
        let add = move || self.atomic_at(rank as usize, signal, Atomic::signal(value)).map(drop);
        let Some((dst, src)) = ends else { return add() };
        if !(dst.is_slow() || src.is_slow()) {
            // SAFETY: `dst` was bounds-checked, and the caller vouches for `src`.
            unsafe { cpu::hand_over(dst.address, src.address, bytes) };
            return add();
        }
        let done = self.job.unfenced().ticket();
        let then = move || {
            add().unwrap_or_else(|error| (self.host.fatal)("ompx_put_signal", &error));
            drop(done);
        };
        // SAFETY: the caller's contract.
        unsafe { self.copy_and_then(dst, src, bytes, Ticket::new(then)) }
    }

    /// # Safety
    /// As for [`Self::copy_slow`].
    unsafe fn copy_and_then(
        &'static self,
        dst: Place,
        src: Place,
        bytes: usize,
        then: Ticket,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        let started = unsafe { self.copy_slow(dst, src, &Shape::contiguous(bytes), then.clone()) };
        self.job.attend();
        started.map_err(|error| {
            std::mem::forget(then);
            error.fatal()
        })
    }

    /// Where the network keeps no order, a signal travels with its bytes or after their receipt.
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
                let is_plain = |far: &Far| !(far.is_on_gpu || src.is_slow());
                if let Some(far) =
                    dst.far.filter(|far| is_plain(far) && self.job.far().writes_ahead())
                {
                    self.wait_for_room()?;
                    let src = src.address..src.address + bytes;
                    in_flight(done, |done| {
                        self.put_ahead_of_signal((far, dst.address), src, signal, done)
                    });
                    return Ok(());
                }
                let then = Ticket::new(move || self.put_runs((rank, None), 0, &[], signal, done));
                return self.copy_and_then(dst, src, bytes, then);
            }
            self.wait_for_room()?;
            let run = ends.map(|(dst, src)| (dst.address, src.address));
            let gpu = ends.and_then(|(_, src)| src.medium.gpu());
            in_flight(done, |done| self.put_runs((rank, gpu), bytes, run.as_slice(), signal, done));
        }
        Ok(())
    }

    pub fn signal_fetch(&'static self, signal: usize) -> Result<u64> {
        // A program that polls with it leaves the progress thread little of the core.
        self.job.poll();
        let first = self.words(self.job.rank(), signal, 8, 1)?;
        Ok(Signals { first, count: 1 }.highest())
    }

    /// Returns the index of the first of `count` adjacent signals that has reached `at_least`.
    #[inline]
    pub fn signal_wait(&'static self, first: usize, count: usize, at_least: u64) -> Result<usize> {
        if is_on() {
            return aside(move || {
                let wait = Activity::new(Kind::Wait, "ompx_signal_wait");
                let _span = span(|| Activity { subject: self.name_of_own(first), ..wait });
                self.wait_untraced(first, count, at_least)
            });
        }
        self.wait_untraced(first, count, at_least)
    }

    fn wait_untraced(&'static self, first: usize, count: usize, at_least: u64) -> Result<usize> {
        if count == 0 {
            return Err(Error::argument("there are no signals to wait for", "Pass at least one"));
        }
        let signals = Signals { first: self.words(self.job.rank(), first, 8, count)?, count };
        let missing = || format!("a signal to reach {at_least}, from {}", signals.highest());
        let has_reached = |signal: &AtomicU64| signal.load(SeqCst) >= at_least;
        // A kernel rings no bell.
        let is_silent = signals.first.is_slow() && gpu::has_calling_kernels();
        let mut reached = None;
        self.job.network().inspect(|network| network.rounds.wait());
        self.job.wait_for_any_rank(
            "ompx_signal_wait",
            (!is_silent).then(|| self.job.bell()),
            self.host.workers_spin,
            missing,
            || {
                reached = signals.look(|signals| signals.iter().position(has_reached));
                Ok(reached.is_some())
            },
        )?;
        Ok(reached.unwrap_or_default())
    }
}
