//! `ompx_dbcast`, `ompx_dallreduce` and `ompx_dreduce`, among ranks or among all their devices.

use super::{average, copy_on, device_meant, gather, state};
use crate::failure::{OrEnd, status};
use crate::llvm::devices;
use crate::process::runtime;
use diomp_base::{Operator, Reduction};
use diomp_runtime::{Arguments, Buffers, Error, Group, LocalBuffers, Member, Name, Result, Space};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Arc;

const CALLS: [(&str, Name); 3] = [
    ("ompx_dbcast", Name::Bcast),
    ("ompx_dallreduce", Name::Allreduce),
    ("ompx_dreduce", Name::Reduce),
];
const AVERAGE: c_int = 64;

/// For a group of ranks, by its id, the group of all their devices.
static DEVICE_GROUPS: Mutex<BTreeMap<u64, Arc<Group>>> = Mutex::new(BTreeMap::new());

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_compat_collective(
    which: c_int,
    src: usize,
    dst: usize,
    count: usize,
    kind: c_int,
    op: c_int,
    root: c_int,
    device: c_int,
    group: usize,
) {
    let (call, name) = CALLS[which as usize];
    let result = runtime().with_group(group, |ranks| {
        let sum_for_average = if op == AVERAGE { Operator::Sum as c_int } else { op };
        let element = Reduction::from_codes(kind, sum_for_average)?.element();
        let Parts { group, buffers, root } = Parts::of(ranks, Buffers { src, dst }, root, device)?;
        let (count, reduction) = match name {
            Name::Bcast => (count.saturating_mul(element.size()), None),
            _ => (count, Some((kind, sum_for_average))),
        };
        let root = if name == Name::Allreduce { 0 } else { root };
        let arguments = Arguments { name, buffers: Ok(buffers), count, reduction, root };
        // SAFETY: the contract in compat.h.
        unsafe {
            match op {
                AVERAGE => average::reduce(&group, arguments, element),
                _ => runtime().collective(&group, arguments),
            }
        }
    });
    result.or_end(call);
}

/// Who takes part in a call, and this rank's share of it.
struct Parts {
    group: Arc<Group>,
    buffers: LocalBuffers,
    root: c_int,
}

impl Parts {
    fn of(ranks: &Arc<Group>, given: Buffers, root: c_int, device: c_int) -> Result<Self> {
        let meant = device_meant(device)?;
        let count = if state()?.has_all_devices { devices::device_count() as usize } else { 1 };
        let sources = if count > 1 { copies(given.src, count)? } else { Vec::new() };
        let holders = sources.iter().filter(|copy| **copy != 0).count();
        if holders <= 1 {
            let place = |address| {
                let elsewhere = || only_copy(address, count).map(|it| it.unwrap_or(address));
                copy_on(meant, address)?.map_or_else(elsewhere, Ok)
            };
            let buffers = Buffers { src: place(given.src)?, dst: place(given.dst)? };
            let buffers = LocalBuffers::from_buf([buffers]);
            return Ok(Self { group: Arc::clone(ranks), buffers, root });
        }
        if holders < count {
            return Err(Error::argument(
                format!("the source is mapped on {holders} of this rank's {count} devices"),
                "Map it on all of them, or on one",
            ));
        }
        let rank =
            ranks.members()[ranks.check_index(root).map_err(|it| it.about("the root"))?].rank;
        let group = devices_of(ranks, count)?;
        let root = group.members().iter().position(|it| (it.rank, it.device) == (rank, device));
        let root = root.ok_or_else(|| {
            Error::argument(format!("rank {rank} has no device {device}"), "Name one that it has")
        })?;
        let pairs = sources.into_iter().zip(copies(given.dst, count)?);
        let buffers = pairs.map(|(src, dst)| Buffers { src, dst }).collect();
        Ok(Self { group, buffers, root: root as c_int })
    }
}

/// Where each device holds what `address` names, or zero. It may be that of a copy, or the host's.
fn copies(address: usize, count: usize) -> Result<Vec<usize>> {
    let Some(Space::Device(owner)) = runtime().memory().space_of(address) else {
        return (0..count).map(|device| Ok(copy_on(Some(device), address)?.unwrap_or(0))).collect();
    };
    match runtime().environment(owner).host_address(address) {
        Some(host) => copies(host, count),
        None => Ok((0..count).map(|device| if device == owner { address } else { 0 }).collect()),
    }
}

/// The copy of a variable that is mapped on one device alone, which need not be the root's.
fn only_copy(address: usize, count: usize) -> Result<Option<usize>> {
    let all = if count > 1 { copies(address, count)? } else { Vec::new() };
    let mut found = all.into_iter().filter(|copy| *copy != 0);
    Ok(found.next().filter(|_| found.next().is_none()))
}

/// Collective the first time. This rank has `count` devices.
fn devices_of(ranks: &Group, count: usize) -> Result<Arc<Group>> {
    if let Some(known) = DEVICE_GROUPS.lock().get(&ranks.id()) {
        return Ok(Arc::clone(known));
    }
    if ranks.local_members().len() > 1 {
        return Err(Error::argument("the group is one of devices", "Pass a group of ranks"));
    }
    let each = ranks.members().iter().zip(gather(ranks, count)?);
    let members = each.flat_map(|(member, count)| {
        (0..count as i32).map(move |device| Member { rank: member.rank, device })
    });
    let group = runtime().groups().create(members.collect(), Ok(()))?;
    let group = group.expect("this rank is a member");
    DEVICE_GROUPS.lock().insert(ranks.id(), Arc::clone(&group));
    Ok(group)
}

/// Null is what a rank outside the group holds.
#[unsafe(no_mangle)]
extern "C" fn ompx_compat_destroy(group: usize) -> c_int {
    let destroy = |ranks: &Arc<Group>| {
        runtime().groups().destroy(ranks)?;
        let of_devices = DEVICE_GROUPS.lock().remove(&ranks.id());
        of_devices.map_or(Ok(()), |group| runtime().groups().destroy(&group))
    };
    if group == 0 { 0 } else { status("ompx_group_destroy", runtime().with_group(group, destroy)) }
}
