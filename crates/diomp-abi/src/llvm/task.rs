//! Deferred target tasks, made through libomp so that `taskwait` and `depend` apply to them.

use super::stock::stock;
use diomp::{Error, Result};
use std::ffi::{c_int, c_void};
use std::ptr::null;

type Work = Box<dyn FnOnce() + Send>;

/// libomp's `kmp_task_t`, and room for our part after it.
#[repr(C)]
struct Task {
    _header: [usize; 5],
    work: *mut Work,
}

/// libomp's `kmp_depend_info_t`, which an `omp_depend_t` points to.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    address: usize,
    length: usize,
    kind: u8,
}

/// # Safety
/// `objects` is an array of `count` depend objects.
pub unsafe fn dependences(
    count: c_int,
    objects: *const *const Dependence,
) -> Result<Vec<Dependence>> {
    let refuse = || {
        Error::argument(
            format!("the list does not hold {count} depend objects"),
            "Pass objects set by `#pragma omp depobj`, or a count of 0",
        )
    };
    let count = usize::try_from(count).ok().filter(|count| *count == 0 || !objects.is_null());
    // SAFETY: the caller's contract.
    let read = |index| unsafe { (*objects.add(index)).as_ref() }.copied().ok_or_else(refuse);
    (0..count.ok_or_else(refuse)?).map(read).collect()
}

pub fn spawn(mut dependences: Vec<Dependence>, work: impl FnOnce() + Send + 'static) {
    unsafe extern "C" fn entry(_thread: i32, task: *mut c_void) -> i32 {
        // SAFETY: `spawn` put the box there, and libomp runs a task once.
        let work = unsafe { Box::from_raw((*task.cast::<Task>()).work) };
        work();
        0
    }
    let stock = stock();
    let (count, list) = (dependences.len() as i32, dependences.as_mut_ptr().cast());
    // SAFETY: libomp allocates a task of the size asked for, and copies the dependences.
    unsafe {
        let thread = (stock.thread_number)(null());
        let task = (stock.task_alloc)(null(), thread, 0, size_of::<Task>(), 0, entry, -1);
        (*task.cast::<Task>()).work = Box::into_raw(Box::new(Box::new(work)));
        (stock.task_submit)(null(), thread, task, count, list, 0, 0);
    }
}
