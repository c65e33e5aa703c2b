//! Memory that every rank has a part of, and the safe way to read the others' parts.

use crate::allocation::Parts;
use crate::error::{Call, call};
use crate::view::owner_of_elements;
use crate::{Device, Pod, Remote, Result, Scope, Strides, View, ViewMut};
use diomp_ccl::Work;
use diomp_net::network::{Done, ticket};
use diomp_runtime::{self as inner, Name, Runtime, process};
use diomp_trace::{Activity, Kind, span};
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;

/// A buffer of which every rank has a part. The parts may differ in length.
///
/// A rank owns its part as it would a [`Buffer`](crate::Buffer). Others reach it only during
/// [`share`](Self::share), or through the `unsafe` calls of a [`Remote`].
pub struct Global<T> {
    parts: Parts,
    /// The end of a `share` that was left early. Until it is done, peers may be reading.
    unfinished: Option<(Call, Done)>,
    elements: PhantomData<T>,
}

impl<T: Pod> Global<T> {
    /// Gives this rank `len` elements whose bytes are all zero. Collective over the world.
    ///
    /// It fails on every rank or on none, and so it does if they differ in `T` or the kind of device.
    #[track_caller]
    pub fn zeroed(device: Device, len: usize) -> Result<Self> {
        let call = Call::new("Global::zeroed");
        let (parts, _) = call.run(|it| Parts::begin::<T>(it, (call, "Global"), device, len))?;
        Ok(Self { parts, unfinished: None, elements: PhantomData })
    }

    /// The number of elements that `rank` has.
    #[track_caller]
    pub fn len_on(&self, rank: usize) -> Result<usize> {
        call("Global::len_on", |runtime| self.parts.len_on(runtime, rank))
    }

    /// A handle for puts and gets that you synchronize yourself. It keeps the memory allocated.
    pub fn remote(&self) -> Remote<T> {
        Remote::new(self.parts.clone())
    }

    /// Lets every rank read all parts, and none write any, while `phase` runs. Collective over the
    /// world: it waits for all ranks to begin, and then for all to end.
    ///
    /// If `phase` fails, this returns without the second wait, and the next write makes it instead.
    /// If that leaves other ranks in a collective call of their `phase`, the job ends within a second,
    /// with this error if it has reached [`run`](crate::run) by then.
    ///
    /// ```
    /// use diomp::{Device, Global};
    ///
    /// let (rank, ranks) = (diomp::world().rank(), diomp::world().size());
    /// let mut table = Global::<u32>::zeroed(Device::Cpu, 100)?;
    /// table.as_mut_slice()?.fill(rank as u32 + 7);
    ///
    /// let (next, mut theirs) = ((rank + 1) % ranks, [0; 2]);
    /// table.share(|table| diomp::scope(|scope| table.get(scope, next, 98, &mut theirs)))?;
    /// assert_eq!(theirs, [next as u32 + 7; 2]);
    /// # diomp::Result::Ok(())
    /// ```
    ///
    /// A get cannot outlast the phase:
    ///
    /// ```compile_fail,E0521
    /// # let mut table = diomp::Global::<u32>::zeroed(diomp::Device::Cpu, 100).unwrap();
    /// # let mut theirs = [0; 2];
    /// let (table, theirs) = (&mut table, &mut theirs);
    /// diomp::scope(move |scope| table.share(move |table| table.get(scope, 0, 98, theirs)));
    /// ```
    #[track_caller]
    pub fn share<R>(&mut self, phase: impl FnOnce(&Shared<'_, T>) -> Result<R>) -> Result<R> {
        let call = Call::new("Global::share");
        self.settle();
        call.run(|runtime| self.meet(runtime, Name::Lend))?;
        let mut lent = Lent { global: self, call, is_over: false };
        let result = phase(&Shared { global: lent.global })?;
        // Without this meeting, nothing would ever make it safe to write.
        call.run(|runtime| lent.global.meet(runtime, Name::TakeBack).map_err(inner::Error::fatal))?;
        lent.is_over = true;
        Ok(result)
    }

    /// Ranks that name different buffers, or make another call, end the job.
    fn meet(&self, runtime: &'static Runtime, name: Name) -> inner::Result<()> {
        let _span = span(|| Activity::new(Kind::Collective, name.text()));
        let (world, number) = (runtime.world(), self.parts.allocation.number);
        let fenced = runtime.fence().map(|()| number);
        runtime.groups().run(world, &Work::meeting(world, name, fenced)).map(drop)
    }

    #[inline]
    fn settle(&mut self) {
        if let Some((call, done)) = self.unfinished.take() {
            let runtime = crate::process::runtime();
            let waited =
                runtime.groups().wait_beside(runtime.world(), Name::TakeBack, || done.is_done());
            waited.unwrap_or_else(|error| process::end_job(call, &error));
        }
    }

    fn whole(&self) -> View<'_, T> {
        let Parts { allocation, own_len, .. } = &self.parts;
        // SAFETY: peers write it only through a `Remote`, whose contract forbids that now.
        unsafe { View::new(allocation.address, *own_len, allocation.device) }
    }

    fn whole_mut(&mut self) -> ViewMut<'_, T> {
        self.settle();
        // SAFETY: as above, and every rank has ended every `share` of it.
        unsafe { ViewMut::new(self.whole()) }
    }
}

owner_of_elements!(Global);

/// Ends a `share` in the background, if an error or a panic leaves it. Peers may be waiting for this
/// rank in some other way, so to wait for them here could be to hang instead of reporting.
struct Lent<'a, T> {
    global: &'a mut Global<T>,
    call: Call,
    is_over: bool,
}

impl<T> Drop for Lent<'_, T> {
    fn drop(&mut self) {
        if self.is_over {
            return;
        }
        let (runtime, call, (ticket, done)) = (crate::process::runtime(), self.call, ticket());
        let (groups, number) = (runtime.groups(), self.global.parts.allocation.number);
        let or_end = move |result: inner::Result<()>| {
            result.unwrap_or_else(|error| process::end_job(call, &error))
        };
        let work = async move { Work::meeting(groups.world(), Name::TakeBack, Ok(number)) };
        or_end(groups.start(Arc::clone(groups.world()), work, move |result| {
            or_end(result);
            drop(ticket);
        }));
        self.global.unfinished = Some((call, done));
    }
}

/// A [`Global`] during [`share`](Global::share), when no rank can write it.
pub struct Shared<'a, T> {
    global: &'a Global<T>,
}

impl<'a, T: Pod> Shared<'a, T> {
    /// The buffer itself, for this rank's part and the others' lengths.
    pub fn global(&self) -> &'a Global<T> {
        self.global
    }

    /// Starts to fill `destination` from `rank`'s part, from the element `offset` on.
    #[inline]
    #[track_caller]
    pub fn get<'scope>(
        &'scope self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        destination: impl Into<ViewMut<'scope, T>>,
    ) -> Result<()> {
        // SAFETY: the scope ends within both borrows, and meanwhile nobody writes the source.
        unsafe { self.global.parts.get("Shared::get", (rank, offset), destination.into(), None) }
    }

    /// As [`get`](Self::get), for evenly spaced blocks such as a column.
    #[track_caller]
    pub fn get_strided<'scope>(
        &'scope self,
        _scope: &'scope Scope<'scope, '_>,
        rank: usize,
        offset: usize,
        destination: impl Into<ViewMut<'scope, T>>,
        strides: Strides,
    ) -> Result<()> {
        let (parts, destination) = (&self.global.parts, destination.into());
        // SAFETY: as above.
        unsafe { parts.get("Shared::get_strided", (rank, offset), destination, Some(strides)) }
    }
}

impl<T: Pod> std::fmt::Debug for Shared<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Shared").field(self.global).finish()
    }
}
