//! Groups. A handle is a number that the runtime looks up, and never a pointer.

use super::{array, out};
use crate::failure::{OrEnd, status};
use crate::llvm::devices;
use crate::process::runtime;
use diomp_runtime::{Error, Group, Member, Result};
use diomp_trace::{Activity, Kind, span};
use std::ffi::c_int;
use std::sync::Arc;

fn handle(group: Option<Arc<Group>>) -> usize {
    group.map_or(0, |group| group.id() as usize)
}

/// Stores the group that `make` gives, or null. `make` takes part in the call even if there is
/// nowhere to store it, and is told so.
fn deliver(
    call: &'static str,
    mut place: Option<&mut usize>,
    make: impl FnOnce(Result<()>) -> Result<Option<Arc<Group>>>,
) -> c_int {
    let _span = span(|| Activity::new(Kind::Collective, call));
    let result = make(out("out", place.as_deref_mut()).map(|place| *place = 0));
    status(call, result.map(|group| place.map_or((), |place| *place = handle(group))))
}

fn create(members: Result<Vec<Member>>, has_place: Result<()>) -> Result<Option<Arc<Group>>> {
    let (runtime, members) = (runtime(), members?);
    runtime.job().check_launcher()?;
    let is_own_device =
        |member: &&Member| member.rank as usize == runtime.job().rank() && member.device >= 0;
    let devices = members
        .iter()
        .filter(is_own_device)
        .try_for_each(|member| devices::space(member.device).map(drop));
    runtime.groups().create(members, has_place.and(devices))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_group_create(
    place: Option<&mut usize>,
    ranks: *const c_int,
    count: c_int,
) -> c_int {
    // SAFETY: the contract in diomp.h.
    let ranks = unsafe { list("ranks", ranks, count) };
    let members = ranks.map(|ranks| ranks.iter().copied().map(Member::whole_rank).collect());
    deliver("ompx_group_create", place, |has_place| create(members, has_place))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_group_create_devices(
    place: Option<&mut usize>,
    members: *const Member,
    count: c_int,
) -> c_int {
    // SAFETY: the contract in diomp.h.
    let members = unsafe { list("members", members, count) }.map(<[Member]>::to_vec);
    deliver("ompx_group_create_devices", place, |has_place| create(members, has_place))
}

/// An empty list is a group that nobody is in.
unsafe fn list<'a, T>(name: &str, first: *const T, count: c_int) -> Result<&'a [T]> {
    let most = runtime().job().size() * (diomp_base::MAX_DEVICES + 2);
    let count = usize::try_from(count).ok().filter(|count| *count <= most).ok_or_else(|| {
        Error::argument(
            format!("a group of this job cannot have {count} members"),
            "Pass the length of the list",
        )
    })?;
    // SAFETY: the caller's contract.
    unsafe { array(name, first, count) }
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_split(
    place: Option<&mut usize>,
    parent: usize,
    color: c_int,
    key: c_int,
) -> c_int {
    deliver("ompx_group_split", place, |has_place| {
        runtime().with_group(parent, |parent| {
            let choices = has_place.map(|()| vec![[color, key]; parent.local_members().len()]);
            Ok(runtime().groups().split(parent, choices)?.swap_remove(0))
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_group_split_multi(
    places: *mut usize,
    parent: usize,
    colors: *const c_int,
    keys: *const c_int,
) -> c_int {
    let _span = span(|| Activity::new(Kind::Collective, "ompx_group_split"));
    let result = runtime().with_group(parent, |parent| {
        let count = parent.local_members().len();
        // SAFETY: the contract in diomp.h.
        let choices = unsafe { array("out", places, count).and(array("colors", colors, count)) }
            .and_then(|colors| {
                // SAFETY: as above.
                let keys = unsafe { array("keys", keys, count) }?;
                Ok(colors.iter().zip(keys).map(|(color, key)| [*color, *key]).collect())
            });
        for (index, group) in runtime().groups().split(parent, choices)?.into_iter().enumerate() {
            // SAFETY: as above; the call would have failed if it were null.
            unsafe { places.add(index).write(handle(group)) };
        }
        Ok(())
    });
    status("ompx_group_split_multi", result)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_merge(
    place: Option<&mut usize>,
    parent: usize,
    a: usize,
    b: usize,
) -> c_int {
    let groups = runtime().groups();
    let find = |handle: usize| (handle != 0).then(|| groups.get(handle as u64)).transpose();
    deliver("ompx_group_merge", place, |has_place| {
        runtime().with_group(parent, |parent| {
            groups.merge(parent, has_place.and_then(|()| Ok([find(a)?, find(b)?])))
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_destroy(group: usize) -> c_int {
    let _span = span(|| Activity::new(Kind::Collective, "ompx_group_destroy"));
    status(
        "ompx_group_destroy",
        runtime().with_group(group, |group| runtime().groups().destroy(group)),
    )
}

fn query(call: &str, group: usize, answer: impl FnOnce(&Group) -> Result<usize>) -> c_int {
    runtime().with_group(group, |group| Ok(answer(group)? as c_int)).or_return(call, |_| -1)
}

fn local_rank(group: &Group, index: c_int) -> Result<usize> {
    group.local_members().nth(index as usize).ok_or_else(|| {
        let count = group.local_members().len();
        Error::argument(
            format!("this rank has {count} members in the group, so none is number {index}"),
            format!("Count from 0 to {}", count - 1),
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_size(group: usize) -> c_int {
    query("ompx_group_size", group, |group| Ok(group.size()))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_rank(group: usize) -> c_int {
    query("ompx_group_rank", group, |group| local_rank(group, 0))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_local_size(group: usize) -> c_int {
    query("ompx_group_local_size", group, |group| Ok(group.local_members().len()))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_local_rank(group: usize, index: c_int) -> c_int {
    query("ompx_group_local_rank", group, |group| local_rank(group, index))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_group_member(group: usize, index: c_int, member: Option<&mut Member>) -> c_int {
    let found = runtime().with_group(group, |group| Ok(group.members()[group.check_index(index)?]));
    status(
        "ompx_group_member",
        found.and_then(|found| out("member", member).map(|member| *member = found)),
    )
}
