//! Every collective, blocking and not. Each is described once, by the lengths that its views need.

use crate::error::{Call, call, misfit};
use crate::{Group, Number, Op, Pod, Request, Result, Scope, View, ViewMut};
use diomp_runtime::{self as inner, Arguments, Buffers, Error, LocalBuffers, Name};

/// A collective's arguments in elements.
struct Plan<'a, T> {
    name: Name,
    source: View<'a, T>,
    destination: View<'a, T>,
    block: usize,
    reduction: Option<(i32, i32)>,
    root: usize,
}

impl<'a, T: Pod> Plan<'a, T> {
    /// A block is as long as the source.
    #[inline]
    fn new(name: Name, source: View<'a, T>, destination: &'a ViewMut<T>) -> Self {
        let destination = destination.as_view();
        Self { name, source, destination, block: source.len(), reduction: None, root: 0 }
    }

    #[inline]
    fn in_place(name: Name, data: &'a ViewMut<T>) -> Self {
        Self::new(name, data.as_view(), data)
    }

    /// A rank whose arguments are wrong still takes part, so that the call fails on all members.
    #[inline]
    fn arguments(self, group: &Group) -> Arguments {
        let Self { name, source, destination, block, reduction, root } = self;
        let buffers = Buffers { src: source.address, dst: destination.address };
        Arguments {
            name,
            buffers: self.check(group).map(|()| LocalBuffers::from_buf([buffers])),
            count: if reduction.is_some() { block } else { block * size_of::<T>() },
            reduction,
            root: root as i32,
        }
    }

    /// The views hold whatever the runtime will read and write.
    #[inline]
    fn check(&self, group: &Group) -> inner::Result<()> {
        let Self { name, block, root, .. } = *self;
        let (members, is_root) = (group.size(), group.rank() == root);
        if root >= members {
            let cause = format!("the root is {root}, in a group of {members}");
            return Err(Error::argument(cause, "Use an index in the group"));
        }
        let (one, all) = (Some(block), Some(block.saturating_mul(members)));
        let at_root = |len: Option<usize>| len.filter(|_| is_root);
        let (source, destination) = match name {
            Name::Reduce => (one, at_root(one)),
            Name::ReduceScatter => (all, one),
            Name::Allgather => (one, all),
            Name::Gather => (one, at_root(all)),
            Name::Scatter => (at_root(all), one),
            Name::Alltoall => (all, all),
            _ => (one, one),
        };
        check_length("source", self.source.len(), source, members)?;
        check_length("destination", self.destination.len(), destination, members)
    }
}

#[inline]
fn check_length(which: &str, len: usize, needed: Option<usize>, size: usize) -> inner::Result<()> {
    let Some(needed) = needed.filter(|needed| *needed != len) else { return Ok(()) };
    let cause = format!("the {which} has {len} elements, and among {size} members needs {needed}");
    Err(misfit(cause, "Give each view exactly its blocks"))
}

/// Defines a collective and its `start_` form. `$output` is the view that it writes.
macro_rules! collective {
    ($(#[$doc:meta])* $now:ident, $later:ident, $bound:ident,
     ($($source:ident)? => $output:ident $(, $parameter:ident: $type:ty)*), |$group:pat_param| $plan:expr) => {
        $(#[$doc])*
        #[inline]
        #[track_caller]
        pub fn $now<'a, T: $bound>(
            &self,
            $($source: impl Into<View<'a, T>>,)?
            $output: impl Into<ViewMut<'a, T>>,
            $($parameter: $type,)*
        ) -> Result<()> {
            $(let $source = $source.into();)?
            let ($output, $group) = ($output.into(), self);
            let arguments = $plan.arguments(self);
            // SAFETY: the views were checked, and are borrowed until it returns.
            call(concat!("Group::", stringify!($now)), |runtime| unsafe {
                runtime.collective(self.inner(), arguments)
            })
        }

        #[doc = concat!("Starts [`", stringify!($now), "`](Self::", stringify!($now), ").")]
        #[track_caller]
        pub fn $later<'scope, T: $bound>(
            &self,
            scope: &'scope Scope<'scope, '_>,
            $($source: impl Into<View<'scope, T>>,)?
            $output: impl Into<ViewMut<'scope, T>>,
            $($parameter: $type,)*
        ) -> Result<Request<'scope, ViewMut<'scope, T>>> {
            $(let $source = $source.into();)?
            let ($output, $group) = ($output.into(), self);
            let (name, arguments) = (concat!("Group::", stringify!($later)), $plan.arguments(self));
            // SAFETY: the views were checked, and are borrowed for the scope.
            unsafe { self.start(name, scope, arguments, $output) }
        }
    };
}

/// The collectives. A root is an index in the group, and blocks are in the members' order.
impl Group {
    /// Completes this rank's transfers, and waits for every member to have done so.
    #[inline]
    #[track_caller]
    pub fn barrier(&self) -> Result<()> {
        call("Group::barrier", |runtime| runtime.barrier(self.inner()))
    }

    /// Starts [`barrier`](Self::barrier).
    #[track_caller]
    pub fn start_barrier<'scope>(
        &self,
        scope: &'scope Scope<'scope, '_>,
    ) -> Result<Request<'scope, ()>> {
        let buffers = Ok(LocalBuffers::new());
        let barrier =
            Arguments { name: Name::Barrier, buffers, count: 0, reduction: None, root: 0 };
        // SAFETY: it has no buffers.
        unsafe { self.start("Group::start_barrier", scope, barrier, ()) }
    }

    /// Combines one value of each member's.
    #[inline]
    #[track_caller]
    pub fn allreduce_one<T: Number>(&self, value: T, op: Op) -> Result<T> {
        let mut value = [value];
        self.allreduce_in_place(&mut value, op).map(|()| value[0])
    }

    collective! {
        /// Gives every member the root's `data`.
        broadcast, start_broadcast, Pod, (=> data, root: usize),
        |_| Plan { root, ..Plan::in_place(Name::Bcast, &data) }
    }

    collective! {
        /// Combines the members' sources element by element, for every member.
        allreduce, start_allreduce, Number, (source => destination, op: Op),
        |_| Plan { reduction: Some(op.on::<T>()), ..Plan::new(Name::Allreduce, source, &destination) }
    }

    collective! {
        /// As [`allreduce`](Self::allreduce), with `data` as both source and destination.
        allreduce_in_place, start_allreduce_in_place, Number, (=> data, op: Op),
        |_| Plan { reduction: Some(op.on::<T>()), ..Plan::in_place(Name::Allreduce, &data) }
    }

    collective! {
        /// Combines the members' sources for the root. The others' destinations are not used.
        reduce, start_reduce, Number, (source => destination, op: Op, root: usize),
        |_| Plan { root, reduction: Some(op.on::<T>()), ..Plan::new(Name::Reduce, source, &destination) }
    }

    collective! {
        /// Combines the members' sources, and gives member `i` the `i`-th block of the result.
        reduce_scatter, start_reduce_scatter, Number, (source => destination, op: Op),
        |_| Plan {
            block: destination.len(),
            reduction: Some(op.on::<T>()),
            ..Plan::new(Name::ReduceScatter, source, &destination)
        }
    }

    collective! {
        /// Gives every member all the sources, one after another.
        allgather, start_allgather, Pod, (source => destination),
        |_| Plan::new(Name::Allgather, source, &destination)
    }

    collective! {
        /// Gives the root all the sources, one after another. The others' destinations are not used.
        gather, start_gather, Pod, (source => destination, root: usize),
        |_| Plan { root, ..Plan::new(Name::Gather, source, &destination) }
    }

    collective! {
        /// Gives member `i` the `i`-th block of the root's source. The others' sources are not used.
        scatter, start_scatter, Pod, (source => destination, root: usize),
        |_| Plan { root, block: destination.len(), ..Plan::new(Name::Scatter, source, &destination) }
    }

    collective! {
        /// Makes block `j` of member `i`'s source block `i` of member `j`'s destination.
        alltoall, start_alltoall, Pod, (source => destination),
        |group| Plan { block: source.len() / group.size(), ..Plan::new(Name::Alltoall, source, &destination) }
    }

    /// # Safety
    /// The buffers are valid, and borrowed for the scope.
    #[track_caller]
    unsafe fn start<'scope, O>(
        &self,
        name: &'static str,
        scope: &'scope Scope<'scope, '_>,
        arguments: Arguments,
        output: O,
    ) -> Result<Request<'scope, O>> {
        let call = Call::new(name);
        // SAFETY: the caller's contract; the scope waits for the request.
        let number = call.run(|it| unsafe { it.request_collective(self.inner(), arguments) })?;
        Ok(scope.add(number, call, output))
    }
}
