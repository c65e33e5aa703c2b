//! Puts and gets, in elements and checked against the peer's length.

use crate::allocation::Parts;
use crate::error::{call, misfit};
use crate::{Pod, Result, Scope, Signals, View, ViewMut};
use diomp_runtime::{self as inner, Dimension, Direction, Error, Runtime, Shape};
use std::marker::PhantomData;

/// Evenly spaced blocks. All numbers are in elements, and a stride is from one block's start to the next.
///
/// ```
/// let mut grid = diomp::Global::zeroed(diomp::Device::Host, 6)?;
/// grid.copy_from(&[1, 2, 3, 4, 5, 6])?;
/// // The last column of rank 0's two rows.
/// let (strides, mut column) = (diomp::Strides::new(2, 1).remote(3), [0; 2]);
/// grid.share(|grid| diomp::scope(|scope| grid.get_strided(scope, 0, 2, &mut column, strides)))?;
/// assert_eq!(column, [3, 6]);
/// # diomp::Result::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strides {
    count: usize,
    block: usize,
    local: usize,
    remote: usize,
}

impl Strides {
    /// `count` blocks of `block` elements, which are adjacent on both sides until told otherwise.
    pub const fn new(count: usize, block: usize) -> Self {
        Self { count, block, local: block, remote: block }
    }

    /// Sets the stride in this rank's view.
    #[must_use]
    pub const fn local(self, stride: usize) -> Self {
        Self { local: stride, ..self }
    }

    /// Sets the stride in the peer's part.
    #[must_use]
    pub const fn remote(self, stride: usize) -> Self {
        Self { remote: stride, ..self }
    }

    /// Also gives the remote extent, in elements.
    fn shape<T: Pod>(self, way: Direction, local: View<T>) -> inner::Result<(Shape, usize)> {
        let Self { count, block, .. } = self;
        let (to, from) = ends(way, self.remote, self.local);
        if count > 1 && to < block {
            let cause = format!("blocks of {block} would overlap at a destination stride of {to}");
            return Err(Error::argument(cause, "Give the distance between the blocks' starts"));
        }
        // What saturates fits nowhere.
        let bytes = |elements: usize| elements.saturating_mul(size_of::<T>());
        let dimension = Dimension { count, dst_stride: bytes(to), src_stride: bytes(from) };
        let shape = Shape::contiguous(bytes(block)).repeat(dimension)?;
        let (theirs, mine) = ends(way, shape.dst_extent(), shape.src_extent());
        if mine > local.bytes() {
            let (needed, len) = (mine / size_of::<T>(), local.len());
            let cause = format!("the blocks span {needed} elements of a view that has {len}");
            return Err(misfit(cause, "Pass a view from the first block to the end of the last"));
        }
        Ok((shape, theirs / size_of::<T>()))
    }
}

/// From the remote and the local to the destination and the source, or back.
fn ends<T>(way: Direction, a: T, b: T) -> (T, T) {
    if way == Direction::Put { (a, b) } else { (b, a) }
}

/// A rank, and an index in its part.
type Place = (usize, usize);

impl Parts {
    /// # Safety
    /// `source` stays borrowed, and nobody uses the place, until the next fence.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn put<T: Pod>(
        &self,
        name: &'static str,
        place: Place,
        source: View<T>,
        strides: Option<Strides>,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        call(name, |it| unsafe { self.transfer(it, Direction::Put, place, source, strides) })
    }

    /// # Safety
    /// `destination` stays borrowed, and nobody writes the place, until the next fence.
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn get<T: Pod>(
        &self,
        name: &'static str,
        place: Place,
        destination: ViewMut<T>,
        strides: Option<Strides>,
    ) -> Result<()> {
        let local = destination.as_view();
        // SAFETY: the caller's contract.
        call(name, |it| unsafe { self.transfer(it, Direction::Get, place, local, strides) })
    }

    #[inline(always)]
    unsafe fn transfer<T: Pod>(
        &self,
        runtime: &'static Runtime,
        way: Direction,
        (rank, offset): Place,
        local: View<T>,
        strides: Option<Strides>,
    ) -> inner::Result<()> {
        let (shape, extent) = strides.map(|it| it.shape(way, local)).transpose()?.unzip();
        self.check(runtime, (rank, offset), extent.unwrap_or(local.len()))?;
        let (rank, base, skipped) = (rank as i32, self.allocation.address, offset * size_of::<T>());
        let (address, bytes) = (local.address, local.bytes());
        // SAFETY: the contract of the callers; both ends were checked.
        unsafe {
            match (shape, way) {
                // The fast path names the place by an address in this rank's part.
                (None, Direction::Put) if offset < self.own_len => {
                    runtime.put(rank, base + skipped, address, bytes)
                }
                (None, Direction::Get) if offset < self.own_len => {
                    runtime.get(address, rank, base + skipped, bytes)
                }
                (shape, _) => {
                    let shape = shape.unwrap_or_else(|| Shape::contiguous(bytes));
                    runtime.transfer_at(way, rank, ((base, skipped), address), shape)
                }
            }
        }
    }

    #[inline]
    fn check(&self, runtime: &Runtime, (rank, offset): Place, count: usize) -> inner::Result<()> {
        #[cold]
        fn past_the_end((rank, offset): Place, count: usize, len: usize) -> Error {
            let cause =
                format!("{count} elements from {offset} on run past the {len} of rank {rank}");
            misfit(cause, "Transfer fewer, or make that rank's part longer")
        }
        match self.len_on(runtime, rank)? {
            len if offset <= len && count <= len - offset => Ok(()),
            len => Err(past_the_end((rank, offset), count, len)),
        }
    }
}

/// One-sided access to all parts of a [`Global`](crate::Global), which you synchronize yourself.
///
/// A transfer borrows its local view until its [`Scope`] ends, and is checked against the peer's
/// length. What types cannot check is what the peer does meanwhile.
///
/// # Safety
///
/// A transfer lasts from its call until its scope ends, or until the target has seen its signal. For
/// that long, nothing else on any rank may write or hold a mutable borrow of the elements that it
/// names. Those of a put, nothing else may read or hold any borrow of. A slice or a view counts as
/// a borrow of all its elements, so the target should take only the [`view`](crate::Global::view)
/// that it needs. Order accesses with barriers or [`Signals`].
///
/// ```
/// use diomp::{Device, Global};
///
/// let world = diomp::world();
/// let inbox = Global::<u64>::zeroed(Device::Host, world.size())?;
/// let (remote, mine) = (inbox.remote(), [world.rank() as u64 + 1]);
/// // SAFETY: each rank writes an element of its own, which nobody reads before the barrier.
/// diomp::scope(|scope| unsafe { remote.put(scope, 0, world.rank(), &mine) })?;
/// world.barrier()?;
/// assert_eq!(inbox.as_slice()?[0], u64::from(world.rank() == 0));
/// # diomp::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Remote<T> {
    parts: Parts,
    elements: PhantomData<T>,
}

impl<T: Pod> Remote<T> {
    pub(crate) fn new(parts: Parts) -> Self {
        Self { parts, elements: PhantomData }
    }

    /// Starts to copy `source` into `rank`'s part, from the element `offset` on.
    ///
    /// # Safety
    /// See [the type](Self#safety).
    #[inline]
    #[track_caller]
    pub unsafe fn put<'scope>(
        &self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        source: impl Into<View<'scope, T>>,
    ) -> Result<()> {
        // SAFETY: the caller's contract, and the scope ends with a fence.
        unsafe { self.parts.put("Remote::put", (rank, offset), source.into(), None) }
    }

    /// Starts to fill `destination` from `rank`'s part, from the element `offset` on.
    ///
    /// # Safety
    /// See [the type](Self#safety).
    #[inline]
    #[track_caller]
    pub unsafe fn get<'scope>(
        &self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        destination: impl Into<ViewMut<'scope, T>>,
    ) -> Result<()> {
        // SAFETY: as above.
        unsafe { self.parts.get("Remote::get", (rank, offset), destination.into(), None) }
    }

    /// As [`put`](Self::put), for evenly spaced blocks.
    ///
    /// # Safety
    /// See [the type](Self#safety). The elements between the peer's blocks are not touched.
    #[track_caller]
    pub unsafe fn put_strided<'scope>(
        &self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        source: impl Into<View<'scope, T>>,
        strides: Strides,
    ) -> Result<()> {
        let (name, source) = ("Remote::put_strided", source.into());
        // SAFETY: as above.
        unsafe { self.parts.put(name, (rank, offset), source, Some(strides)) }
    }

    /// As [`get`](Self::get), for evenly spaced blocks.
    ///
    /// # Safety
    /// See [the type](Self#safety). The elements between the peer's blocks are not touched.
    #[track_caller]
    pub unsafe fn get_strided<'scope>(
        &self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        destination: impl Into<ViewMut<'scope, T>>,
        strides: Strides,
    ) -> Result<()> {
        let (name, destination) = ("Remote::get_strided", destination.into());
        // SAFETY: as above.
        unsafe { self.parts.get(name, (rank, offset), destination, Some(strides)) }
    }

    /// As [`put`](Self::put), and adds one to `rank`'s signal `index` once the elements are there.
    /// It orders no other transfer.
    ///
    /// # Safety
    /// See [the type](Self#safety).
    #[inline]
    #[track_caller]
    pub unsafe fn put_signal<'scope>(
        &self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        source: impl Into<View<'scope, T>>,
        signals: &Signals,
        index: usize,
    ) -> Result<()> {
        let source = source.into();
        call("Remote::put_signal", |runtime| {
            self.parts.check(runtime, (rank, offset), source.len())?;
            let place = (self.parts.allocation.address, offset * size_of::<T>());
            let (put, signal) = ((place, source.address, source.bytes()), signals.at(index)?);
            // SAFETY: as above.
            unsafe { runtime.put_signal_at(rank as i32, put, signal, 1) }
        })
    }
}
