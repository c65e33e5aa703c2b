//! OpenMP's device numbers, and those that stand for other ranks' devices.

use super::images;
use super::stock::stock;
use super::types::Ident;
use crate::process::runtime;
use diomp_base::MAX_DEVICES;
use diomp_map::DataEnvironment;
use diomp_queue::Queue;
use diomp_runtime::{Error, Result, Space};
use std::ffi::c_int;

/// `omp_invalid_device`
pub const INVALID: c_int = -2;
/// `omp_initial_device` to a routine, and "no `device` clause" from a directive.
const UNSPECIFIED: c_int = -1;
pub const OFFLOAD_DISABLED: c_int = 0;

const FIRST_REMOTE: usize = 1 << 20;
/// Each rank has a number for every device, and then one for its host.
const NUMBERS_PER_RANK: usize = MAX_DEVICES + 1;

/// What a directive passes when it has no `device` clause.
pub const DEFAULT: i64 = UNSPECIFIED as i64;
/// From here on, a number stands for an OpenACC queue and its device.
const FIRST_QUEUE: i64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct Destination {
    pub device: usize,
    pub queue: Option<Queue>,
}

impl Destination {
    /// Does `work` after what is on the queue, or at once if there is none.
    pub fn in_turn(self, work: impl FnOnce() + Send + 'static) {
        match self.queue {
            Some(queue) => _ = queue.push(work),
            None => work(),
        }
    }
}

pub fn number_of(queue: Queue) -> c_int {
    FIRST_QUEUE as c_int + queue.index() as c_int
}

/// Where a directive runs. None is the host.
#[inline]
pub fn destination(ident: *const Ident, number: i64) -> Result<Option<Destination>> {
    let index = usize::try_from(number.saturating_sub(FIRST_QUEUE)).ok();
    let queue = index.and_then(|index| runtime().queues().at(index));
    let device = queue.and_then(Queue::device);
    let queue = device.and(queue);
    let device = of_directive(ident, device.map_or(number, |device| device as i64))?;
    Ok(device.map(|device| Destination { device, queue }))
}

pub fn set_default(number: c_int) {
    (stock().set_default_device)(number);
}

#[inline]
pub fn of_directive(ident: *const Ident, number: i64) -> Result<Option<usize>> {
    let number =
        if number == i64::from(UNSPECIFIED) { (stock().default_device)().into() } else { number };
    if images::is_loaded(number as usize) {
        return Ok(Some(number as usize));
    }
    if (stock().offload_policy)() == OFFLOAD_DISABLED {
        return Ok(None);
    }
    if !images::any_registered() {
        return Ok(None);
    }
    if device_count() == 0 {
        images::start_empty_construct(ident, number);
        return Ok(None);
    }
    Ok(match space(number.try_into().unwrap_or(c_int::MAX))? {
        Space::Host => None,
        Space::Device(device) => Some(device),
    })
}

/// What a routine's device number means on this rank. A device is ready for use on return.
pub fn space(number: c_int) -> Result<Space> {
    let device = number as usize;
    if images::is_loaded(device) {
        return Ok(Space::Device(device));
    }
    let space = space_unloaded(number)?;
    if space != Space::Host && (stock().offload_policy)() != OFFLOAD_DISABLED {
        images::load(device);
    }
    Ok(space)
}

fn space_unloaded(number: c_int) -> Result<Space> {
    let count = device_count();
    if number == UNSPECIFIED || number == count {
        Ok(Space::Host)
    } else if (0..count.min(MAX_DEVICES as c_int)).contains(&number) {
        Ok(Space::Device(number as usize))
    } else if remote(number).is_some() {
        Err(Error::argument(
            format!("device {number} belongs to another rank"),
            "Use ompx_remote_device only with omp_target_memcpy and its _async and _rect forms",
        ))
    } else {
        Err(Error::argument(
            format!(
                "there is no device {number}: this rank has {count}, and can use {MAX_DEVICES} at most"
            ),
            format!("Use a number below {count}, or {count} for the host"),
        ))
    }
}

/// The data environment that a routine's device number means. None is the host.
pub fn environment(number: c_int) -> Result<Option<&'static DataEnvironment>> {
    Ok(match space(number)? {
        Space::Host => None,
        Space::Device(device) => Some(runtime().environment(device)),
    })
}

pub fn remote_number(rank: usize, device: c_int) -> Result<c_int> {
    let index = match space_unloaded(device)? {
        Space::Host => MAX_DEVICES,
        Space::Device(device) => device,
    };
    Ok((FIRST_REMOTE + rank * NUMBERS_PER_RANK + index) as c_int)
}

/// The rank and space behind a number from [`remote_number`].
pub fn remote(number: c_int) -> Option<(usize, Space)> {
    let number = usize::try_from(number).ok()?.checked_sub(FIRST_REMOTE)?;
    let (rank, index) = (number / NUMBERS_PER_RANK, number % NUMBERS_PER_RANK);
    let space = if index == MAX_DEVICES { Space::Host } else { Space::Device(index) };
    (rank < runtime().job().size()).then_some((rank, space))
}

/// libomptarget cannot be asked before an image has started it.
pub fn device_count() -> c_int {
    if images::any_registered() { (stock().device_count)() } else { 0 }
}
