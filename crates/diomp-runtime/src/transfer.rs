//! Put, get and fence. Between ranks of one node each is one copy, with nothing in between.
//! The processor makes it at once; a GPU only starts it.

use crate::Runtime;
use crate::cache::{self, Window};
use crate::far::Far;
use crate::medium::Medium;
use diomp_base::{Counter, Error, ErrorKind, Result, Shape};
use diomp_device::cpu;
use diomp_device::gpu::{self, Gpu};
use diomp_net::network::{Direction, Ticket};
use diomp_segment::Witness;
use diomp_trace::{Activity, Flight, Kind, current_activity, span};
use std::sync::atomic::{Ordering, fence};

/// One end of a transfer, resolved and checked.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub address: usize,
    pub far: Option<Far>,
    pub medium: Medium,
    witness: Witness<'static>,
}

impl Place {
    pub fn unchecked(address: usize) -> Self {
        Self { address, far: None, medium: Medium::Host, witness: Witness::ALWAYS }
    }

    /// Whether a copy from or to it is only started.
    pub fn is_slow(self) -> bool {
        self.far.is_some() || self.medium != Medium::Host
    }

    pub fn past(self, bytes: usize) -> Self {
        Self { address: self.address + bytes, ..self }
    }
}

impl Window {
    #[inline]
    pub(crate) fn place(&self, address: usize) -> Place {
        Place {
            address: self.translate(address),
            far: self.far,
            medium: self.medium,
            witness: self.witness,
        }
    }
}

/// The trace shows the current span's transfer, by the route that `start` chooses, until the
/// ticket and its clones are dropped.
#[inline]
pub(crate) fn in_flight<T>(mut done: Ticket, start: impl FnOnce(Ticket) -> T) -> T {
    let flight = Flight::of_current_span();
    if let Some(flight) = flight.clone() {
        // First, so that it has ended when a fence sees that the transfer has.
        done = Ticket::new(move || drop(flight)).and(done);
    }
    let started = start(done);
    if let Some(flight) = flight {
        flight.reroute(current_activity().map(|it| it.route));
    }
    started
}

impl Runtime {
    /// # Safety
    /// `src` is readable for `bytes` until the next fence.
    #[inline]
    pub unsafe fn put(
        &'static self,
        rank: i32,
        dst: usize,
        src: usize,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller's contract; the cache checks global memory's bounds.
        unsafe {
            let Some((dst, src)) = cache::as_before(rank as usize, dst, src, bytes) else {
                return self.look_up_and_put(rank, dst, src, bytes);
            };
            cpu::copy(dst, src, bytes);
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn look_up_and_put(
        &'static self,
        rank: i32,
        dst: usize,
        src: usize,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: as for `put`.
        unsafe {
            let Some((dst, src)) = self.ready_ends(rank, dst, src, bytes) else {
                return self.put_shape(rank, dst, src, Shape::contiguous(bytes));
            };
            self.count_put(bytes);
            cpu::copy(dst, src, bytes);
        }
        Ok(())
    }

    /// # Safety
    /// `dst` is writable for `bytes` until the next fence.
    #[inline]
    pub unsafe fn get(
        &'static self,
        dst: usize,
        rank: i32,
        src: usize,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller's contract; the cache checks global memory's bounds.
        unsafe {
            let Some((src, dst)) = cache::as_before(rank as usize, src, dst, bytes) else {
                return self.look_up_and_get(dst, rank, src, bytes);
            };
            cpu::copy(dst, src, bytes);
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn look_up_and_get(
        &'static self,
        dst: usize,
        rank: i32,
        src: usize,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: as for `get`.
        unsafe {
            let Some((src, dst)) = self.ready_ends(rank, src, dst, bytes) else {
                return self.get_shape(dst, rank, src, Shape::contiguous(bytes));
            };
            self.count_get(bytes);
            cpu::copy(dst, src, bytes);
        }
        Ok(())
    }

    /// # Safety
    /// `src` is readable for the shape's extent until the next fence.
    #[inline(never)]
    pub unsafe fn put_shape(
        &'static self,
        rank: i32,
        dst: usize,
        src: usize,
        shape: Shape,
    ) -> Result<()> {
        let _span = self.span_on((Kind::OneSided, "ompx_put"), rank, dst, shape.bytes());
        let ends = self.ends(rank, (dst, shape.dst_extent()), (src, shape.src_extent()))?;
        let Some((dst, src)) = ends else { return Ok(()) };
        self.count_put(shape.bytes());
        // SAFETY: the caller's contract.
        unsafe { self.issue(dst, src, shape) }
    }

    /// # Safety
    /// `dst` is writable for the shape's extent until the next fence.
    #[inline(never)]
    pub unsafe fn get_shape(
        &'static self,
        dst: usize,
        rank: i32,
        src: usize,
        shape: Shape,
    ) -> Result<()> {
        let _span = self.span_on((Kind::OneSided, "ompx_get"), rank, src, shape.bytes());
        let ends = self.ends(rank, (src, shape.src_extent()), (dst, shape.dst_extent()))?;
        let Some((src, dst)) = ends else { return Ok(()) };
        self.count_get(shape.bytes());
        // SAFETY: the caller's contract.
        unsafe { self.issue(dst, src, shape) }
    }

    #[inline]
    pub fn fence(&self) -> Result<()> {
        if self.deferred.is_occupied() || self.job.unfenced().is_occupied() {
            return self.fence_after_waiting();
        }
        fence(Ordering::SeqCst);
        Ok(())
    }

    #[inline(never)]
    fn fence_after_waiting(&self) -> Result<()> {
        let _span = span(|| Activity::new(Kind::Wait, "ompx_fence"));
        let deferred = self.deferred.complete_all();
        self.complete_far()?;
        fence(Ordering::SeqCst);
        deferred
    }

    /// Whether a fence would have anything to wait for.
    pub(crate) fn has_unfenced(&self) -> bool {
        self.deferred.is_occupied() || !self.job.unfenced().close().is_empty()
    }

    #[inline]
    pub(crate) fn complete_far(&self) -> Result<()> {
        self.job.unfenced().close().iter().try_for_each(|batch| {
            self.job.network().inspect(|network| network.rounds.fence());
            self.job.wait_until_done(batch)
        })
    }

    /// A put or get that is never held, and drops `done` once it is complete.
    ///
    /// # Safety
    /// `local` is valid for `bytes` until then.
    pub unsafe fn start_transfer(
        &'static self,
        direction: Direction,
        rank: i32,
        (remote, local, bytes): (usize, usize, usize),
        done: &Ticket,
    ) -> Result<()> {
        let what = if direction == Direction::Put { "ompx_put_async" } else { "ompx_get_async" };
        let _span = self.span_on((Kind::OneSided, what), rank, remote, bytes);
        let Some((remote, local)) = self.ends(rank, (remote, bytes), (local, bytes))? else {
            return Ok(());
        };
        let (dst, src) =
            if direction == Direction::Put { (remote, local) } else { (local, remote) };
        if direction == Direction::Put {
            self.count_put(bytes)
        } else {
            self.count_get(bytes)
        }
        // SAFETY: the caller's contract.
        unsafe { self.start_copy(dst, src, &Shape::contiguous(bytes), Some(done)) }?;
        self.job.attend();
        Ok(())
    }

    /// Where `address` in `rank`'s matching buffer lies in this process, or zero unless whatever
    /// reaches this rank's buffer reaches that too.
    pub fn peer_pointer(&'static self, address: usize, rank: i32) -> Result<usize> {
        let window = self.remote(self.check_rank(rank)?, address, 0)?;
        let ordinal = |window: Window| window.medium.gpu().map(Gpu::ordinal);
        let is_alike =
            gpu::all().is_empty() || ordinal(window) == ordinal(self.own_buffer(address)?.1);
        Ok(if window.far.is_none() && is_alike { window.translate(address) } else { 0 })
    }

    /// The fast path of [`Self::ends`], for a transfer that can be made at once. Only a valid rank
    /// is ever cached.
    #[inline(always)]
    fn ready_ends(
        &self,
        rank: i32,
        remote: usize,
        local: usize,
        bytes: usize,
    ) -> Option<(usize, usize)> {
        if self.watches_transfers {
            return None;
        }
        // A transfer with remembered ends is not counted.
        cache::both(rank as usize, remote, local, bytes, !self.stats.is_enabled())
    }

    /// Resolves the remote and the local `(address, extent)`. None if there is nothing to move.
    #[inline]
    pub(crate) fn ends(
        &'static self,
        rank: i32,
        (remote, remote_extent): (usize, usize),
        (local, local_extent): (usize, usize),
    ) -> Result<Option<(Place, Place)>> {
        let rank = self.check_rank(rank)?;
        if remote_extent == 0 {
            return Ok(None);
        }
        let theirs = self.remote(rank, remote, remote_extent)?;
        let mine = self.local(theirs.mapped_on, local, local_extent)?;
        Ok(Some((theirs.place(remote), mine.place(local))))
    }

    #[inline]
    pub(crate) fn count_put(&self, bytes: usize) {
        self.stats.add(Counter::Puts, 1);
        self.stats.add(Counter::BytesPut, bytes);
    }

    #[inline]
    pub(crate) fn count_get(&self, bytes: usize) {
        self.stats.add(Counter::Gets, 1);
        self.stats.add(Counter::BytesGot, bytes);
    }

    pub(crate) unsafe fn issue(&'static self, dst: Place, src: Place, shape: Shape) -> Result<()> {
        // SAFETY: as for `start_copy`, until the next fence, by which time this has run.
        let copy = move || unsafe { self.start_copy(dst, src, &shape, None) };
        if self.hold_transfers {
            // Or else the fence that lets it go would be taken for it.
            let held = current_activity().map(|it| Activity { what: "held transfer", ..it });
            self.deferred.hold(move || {
                let _span = held.map(|held| span(|| held));
                copy()
            });
            return Ok(());
        }
        copy()
    }

    /// Copies `shape`, unless a buffer has gone since it was resolved. With a slow end it is only
    /// started: a fence completes it, and it keeps a clone of `done` until it is complete.
    ///
    /// # Safety
    /// An end that is not global memory is valid for the shape's extent until then.
    pub(crate) unsafe fn start_copy(
        &'static self,
        dst: Place,
        src: Place,
        shape: &Shape,
        done: Option<&Ticket>,
    ) -> Result<()> {
        if !(dst.witness.holds() && src.witness.holds()) {
            return Err(Error::new(
                ErrorKind::NoMatch,
                "a buffer was unmapped or freed before an earlier transfer on it was complete",
                "Call ompx_fence or ompx_barrier before either rank unmaps or frees it",
            ));
        }
        if dst.is_slow() || src.is_slow() {
            let ticket = done.into_iter().cloned().fold(self.job.unfenced().ticket(), Ticket::and);
            // SAFETY: the caller's contract.
            return unsafe { self.copy_slow(dst, src, shape, ticket) };
        }
        shape.for_each_run(|to, from, bytes| {
            // SAFETY: global memory was bounds-checked, and the caller vouches for the rest.
            unsafe { cpu::copy(dst.address + to, src.address + from, bytes) }
        });
        Ok(())
    }

    /// Starts a copy of which an end is far or on a GPU.
    ///
    /// # Safety
    /// An end that is not global memory is valid for the shape's extent until `done` is dropped.
    pub(crate) unsafe fn copy_slow(
        &'static self,
        dst: Place,
        src: Place,
        shape: &Shape,
        done: Ticket,
    ) -> Result<()> {
        let is_near = dst.far.is_none() && src.far.is_none();
        // SAFETY: the caller's contract.
        in_flight(done, |done| unsafe {
            match is_near.then(|| self.copier(dst, src, shape.bytes())).flatten() {
                Some(gpu) => self.start_on_gpu(gpu, (dst.address, src.address), shape, done),
                None => self.copy_far(dst, src, shape, done),
            }
        })
    }
}
