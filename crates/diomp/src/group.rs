//! Ordered sets of ranks.

use crate::Result;
use crate::error::{Call, call, check_rank};
use crate::process::runtime;
use diomp_runtime::{self as inner, Member, Runtime, process};
use diomp_trace::{Activity, Kind, span};
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

/// An ordered set of ranks, with its collectives. Only its members have one.
///
/// Every member makes the same calls in the same order, in the blocking or the `start_` form. A call
/// fails on all members or on none, and members that make different calls end the job. They compare
/// the lengths in bytes, the root, and a reduction's type and operation.
///
/// ```
/// let world = diomp::world();
/// let row = world.split(world.rank() / 4, world.rank())?;
/// let mut ranks = vec![0; row.size()];
/// row.allgather(&[world.rank()], &mut ranks)?;
/// assert_eq!(ranks, row.world_ranks().collect::<Vec<_>>());
/// row.destroy()?;
/// # diomp::Result::Ok(())
/// ```
pub struct Group {
    /// None is the world.
    inner: Option<Arc<inner::Group>>,
}

/// All ranks of the job, in their order. Without a launcher there is one.
///
/// It ends the job if a launcher started several processes but offers them no way to meet.
#[track_caller]
pub fn world() -> &'static Group {
    static WORLD: Group = Group { inner: None };
    let call = Call::new("world");
    runtime().job().check_launcher().unwrap_or_else(|error| process::end_job(call, &error));
    &WORLD
}

impl Group {
    #[inline]
    pub(crate) fn inner(&self) -> &Arc<inner::Group> {
        self.inner.as_ref().unwrap_or_else(|| runtime().groups().world())
    }

    /// This rank's index in the group.
    #[inline]
    pub fn rank(&self) -> usize {
        self.inner().local_members().next().unwrap_or(0)
    }

    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.inner().size()
    }

    /// Each member's rank in the world, which is how global memory and channels name it.
    pub fn world_ranks(&self) -> impl ExactSizeIterator<Item = usize> {
        self.inner().members().iter().map(|member| member.rank as usize)
    }

    /// The group of these ranks of the world. Collective over them, with the same list. Other ranks
    /// may call it, and get `None` at once.
    ///
    /// A rank that does not exist or is listed twice fails the call on all members. Members whose lists
    /// otherwise name different ranks are making different groups, and wait for the rest of each.
    #[track_caller]
    pub fn create(ranks: &[usize]) -> Result<Option<Self>> {
        Self::make("Group::create", |runtime| {
            runtime.job().check_launcher()?;
            // The others may have a sound list, so a member with a bad one still meets them.
            let (mut members, mut seen, mut own_check) = (Vec::new(), HashSet::new(), Ok(()));
            for &rank in ranks {
                let member = check_rank(runtime, rank).and_then(|member| match seen.insert(rank) {
                    true => Ok(Member::whole_rank(member)),
                    false => Err(inner::Error::argument(
                        format!("rank {rank} is in the list twice"),
                        "List each rank once",
                    )),
                });
                own_check = own_check.and(member.map(|member| members.push(member)));
            }
            if members.is_empty() {
                own_check.clone()?;
            }
            runtime.groups().create(members, own_check)
        })
    }

    /// The group of the members that pass the same `color`, ordered by `key` and then as they are
    /// here. Both are below 2³¹. Collective.
    #[track_caller]
    pub fn split(&self, color: usize, key: usize) -> Result<Self> {
        let group = Self::make("Group::split", |runtime| {
            let (Ok(color), Ok(key)) = (color.try_into(), key.try_into()) else {
                let cause = format!("the color {color} or the key {key} is too large");
                let error = inner::Error::argument(cause, "Keep both below 2147483648");
                return runtime.groups().split(self.inner(), Err(error)).map(|_| None);
            };
            Ok(runtime.groups().split(self.inner(), Ok(vec![[color, key]]))?.swap_remove(0))
        })?;
        Ok(group.expect("a member with a color gets a group"))
    }

    /// The members of `a`, and then those of `b` that are not in `a`. Collective over this group,
    /// whose members each pass those of the two that they are in. The rest get `None`.
    #[track_caller]
    pub fn merge(&self, a: Option<&Self>, b: Option<&Self>) -> Result<Option<Self>> {
        let both = [a, b].map(|group| group.map(|group| Arc::clone(group.inner())));
        Self::make("Group::merge", |runtime| runtime.groups().merge(self.inner(), Ok(both)))
    }

    /// Frees what the group holds. Collective. One that is only dropped keeps it until the job ends.
    #[track_caller]
    pub fn destroy(self) -> Result<()> {
        let destroy = |it: &'static Runtime| it.groups().destroy(self.inner()).map(|()| None);
        Self::make("Group::destroy", destroy).map(drop)
    }

    #[track_caller]
    fn make(
        name: &'static str,
        make: impl FnOnce(&'static Runtime) -> inner::Result<Option<Arc<inner::Group>>>,
    ) -> Result<Option<Self>> {
        call(name, |runtime| {
            let _span = span(|| Activity::new(Kind::Collective, name));
            Ok(make(runtime)?.map(|group| Self { inner: Some(group) }))
        })
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group").field("rank", &self.rank()).field("size", &self.size()).finish()
    }
}
