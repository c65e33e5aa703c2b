//! Collectives as a program calls them: waited for, as a request, or as part of a task.

use crate::Runtime;
use diomp_base::{Error, ErrorKind, Reduction, Result};
use diomp_ccl::{Call, Group, LocalBuffers, Name, Work};
use diomp_net::network::Done;
use diomp_net::until;
use diomp_trace::{Activity, Flight, Kind, span};
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};

/// A collective's arguments, unchecked.
pub struct Arguments {
    pub name: Name,
    pub buffers: Result<LocalBuffers>,
    /// Of a block: in elements for a reduction, and otherwise in bytes.
    pub count: usize,
    /// The codes of the type and the operation.
    pub reduction: Option<(i32, i32)>,
    pub root: i32,
}

impl Arguments {
    #[inline]
    pub fn call(&self, group: &Group) -> Result<Call> {
        let Self { name, count, reduction, root, .. } = *self;
        let reduction = reduction
            .map(|(element, operator)| Reduction::from_codes(element, operator))
            .transpose()?;
        let size = reduction.map_or(1, |reduction| reduction.element().size());
        let block = count.checked_mul(size).ok_or_else(|| {
            let cause = format!("{count} elements of {size} bytes overflow an address");
            Error::new(
                ErrorKind::Range,
                cause,
                "Check the count; it may be negative or uninitialised",
            )
        })?;
        let root = group.check_index(root).map_err(|error| error.about("the root"))?;
        Ok(Call { name, block, reduction, root, members: group.size() })
    }
}

type Outcome = Arc<OnceLock<Result<()>>>;

/// Numbers are never used again, so a stale request is recognised.
#[derive(Default)]
pub(crate) struct Requests {
    last: usize,
    open: FxHashMap<usize, (Name, Arc<Group>, Outcome)>,
}

impl Runtime {
    #[inline]
    pub fn world(&self) -> &Group {
        self.groups.world()
    }

    /// Calls `use_group` with the group that the program knows by `handle`.
    #[inline]
    pub fn with_group<T>(
        &self,
        handle: usize,
        use_group: impl FnOnce(&Arc<Group>) -> Result<T>,
    ) -> Result<T> {
        self.job.check_launcher()?;
        match handle as u64 == self.world().id() {
            true => use_group(self.groups.world()),
            false => use_group(&self.groups.get(handle as u64)?),
        }
    }

    pub fn barrier(&self, group: &Group) -> Result<()> {
        let _span = span(|| self.meeting(Name::Barrier.text(), group));
        // The barrier itself orders the rest.
        let fenced = self.deferred.complete_all();
        self.complete_far()?;
        let epoch = self.close_epoch(group)?;
        self.groups.run(group, &Work::meeting(group, Name::Barrier, Ok(0)))?;
        epoch.into_iter().for_each(|after| after());
        fenced
    }

    /// Every form of barrier does, since members may mix them.
    #[inline]
    fn close_epoch(&self, group: &Group) -> Result<Option<impl FnOnce() + use<>>> {
        if diomp_smart::any_mapped() && group.ranks().len() > 1 {
            self.environments().for_each(|(_, environment)| environment.publish_smart_sections());
        }
        (group.id() == self.world().id()).then(|| self.memory.close_epoch()).transpose()
    }

    /// # Safety
    /// The buffers are valid for what the call does with them.
    #[inline]
    pub unsafe fn collective(&'static self, group: &Group, arguments: Arguments) -> Result<()> {
        let _span = span(|| self.describe_collective(group, &arguments));
        // SAFETY: the caller's contract.
        let result = self.groups.run(group, &unsafe { self.work(group, arguments) }).map(drop);
        diomp_trace::amend(|it| it.route = group.take_gpu_route().unwrap_or(it.route));
        result
    }

    /// Takes the group's next turn now, but looks at nothing until `gate` is done, if there is one.
    ///
    /// # Safety
    /// As for [`Self::collective`], from then until `then` is called.
    pub unsafe fn start_collective(
        &'static self,
        group: &Arc<Group>,
        arguments: Arguments,
        gate: Option<Done>,
        then: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        let _span = span(|| self.describe_collective(group, &arguments));
        let flight = Flight::of_current_span().map(|flight| (flight, Arc::clone(group)));
        let is_barrier = arguments.name == Name::Barrier;
        let (mut fenced, mut epoch) = (Ok(()), None);
        if is_barrier {
            fenced = self.deferred.complete_all();
            epoch = self.close_epoch(group)?;
        }
        let then = move |result: Result<()>| {
            if let Some((flight, group)) = flight {
                flight.reroute(group.take_gpu_route());
            }
            epoch.into_iter().for_each(|after| after());
            then(result.and(fenced));
        };
        let for_work = Arc::clone(group);
        let work = async move {
            until(|| gate.as_ref().is_none_or(Done::is_done).then_some(())).await;
            if !is_barrier {
                // SAFETY: the caller's contract.
                return unsafe { self.work(&for_work, arguments) };
            }
            let held = self.deferred.start_held();
            let transfers = self.job.unfenced().close();
            until(|| transfers.iter().all(Done::is_done).then_some(())).await;
            Work::meeting(&for_work, Name::Barrier, held.and(arguments.buffers).map(|_| 0))
        };
        self.groups.start(Arc::clone(group), work, then)
    }

    /// Returns the request's number, which is not zero.
    ///
    /// # Safety
    /// As for [`Self::collective`], until the request is complete.
    pub unsafe fn request_collective(
        &'static self,
        group: &Arc<Group>,
        arguments: Arguments,
    ) -> Result<usize> {
        let (name, outcome) = (arguments.name, Outcome::default());
        let slot = Arc::clone(&outcome);
        // SAFETY: the caller's contract.
        unsafe {
            self.start_collective(group, arguments, None, move |result| drop(slot.set(result)))
        }?;
        let Requests { last, open } = &mut *self.requests.lock();
        *last += 1;
        open.insert(*last, (name, Arc::clone(group), outcome));
        Ok(*last)
    }

    /// The result of the request's call if it is complete, after which the request is gone.
    pub fn finish_request(&self, request: usize, should_wait: bool) -> Result<Option<Result<()>>> {
        let (name, group, outcome) =
            self.requests.lock().open.get(&request).cloned().ok_or_else(|| {
                Error::argument(
                    format!("{request:#x} is not a request, or was completed already"),
                    "Pass the request that a call ending in _nb gave, and no copy of it",
                )
            })?;
        if should_wait {
            let _span = span(|| Activity {
                subject: name.text(),
                ..Activity::new(Kind::Wait, "ompx_wait")
            });
            self.groups.wait_beside(&group, name, || outcome.get().is_some())?;
        } else {
            self.job.poll();
            self.groups.help();
        }
        let result =
            outcome.get().map(|result| result.clone().map_err(|error| error.about(name.text())));
        Ok(result.inspect(|_| drop(self.requests.lock().open.remove(&request))))
    }

    /// Their buffers may be gone by now, so it is too late to complete them.
    pub(crate) fn check_no_open_requests(&self) -> Result<()> {
        let open = &self.requests.lock().open;
        let Some((_, (name, ..))) = open.iter().min_by_key(|(number, _)| **number) else {
            return Ok(());
        };
        Err(Error::argument(
            format!(
                "a request from {}_nb was never waited for ({} in all)",
                name.text(),
                open.len()
            ),
            "Complete every request with ompx_wait or ompx_test",
        ))
    }

    #[inline]
    unsafe fn work(&'static self, group: &Group, arguments: Arguments) -> Work {
        let (name, call) = (arguments.name, arguments.call(group));
        let part = arguments.buffers.and_then(|buffers| Ok((call?, buffers)));
        // SAFETY: the contract of the callers.
        unsafe { Work::new(group, name, part, |address, bytes| self.check_local(address, bytes)) }
    }
}
