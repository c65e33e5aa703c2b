//! Deferred target tasks, made through libomp so that `taskwait` and `depend` apply to them.

use super::stock::stock;
use diomp_runtime::{Error, Result};
use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::time::Duration;

/// Of libomp's `kmp_tasking_flags_t`.
const PROXY: i32 = 0x10;
// Kinds of dependence.
const INOUT: u8 = 3;
const MUTEXINOUTSET: u8 = 4;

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

impl Dependence {
    pub(super) fn inout(address: usize) -> Self {
        Self { address, length: 1, kind: INOUT }
    }

    /// For work that several tasks share, between which mere exclusion would lapse.
    pub(super) fn ordered(self) -> Self {
        Self { kind: if self.kind == MUTEXINOUTSET { INOUT } else { self.kind }, ..self }
    }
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

/// A task for libomp's helper threads, which run it even while the program's own are busy.
pub fn spawn(dependences: Vec<Dependence>, work: impl FnOnce() + Send + 'static) {
    let (stock, work) = (stock(), diomp_trace::Site::current().carry(work));
    // SAFETY: libomp allocates a task of the size asked for.
    unsafe {
        let thread = (stock.thread_number)(null());
        submit(
            (stock.target_task_alloc)(null(), thread, 0, size_of::<Task>(), 0, entry, -1),
            dependences,
            work,
        );
    }
}

/// A task that runs at once, but is complete only when libomp is told so. It must have no
/// predecessor. Returns its address.
pub(super) fn spawn_proxy(dependences: Vec<Dependence>) -> usize {
    let stock = stock();
    // SAFETY: as in `spawn`.
    unsafe {
        let thread = (stock.thread_number)(null());
        let task = (stock.task_alloc)(null(), thread, PROXY, size_of::<Task>(), 0, entry);
        submit(task, dependences, || {});
        task as usize
    }
}

/// Runs the tasks that are ready. In a team of one `taskyield` would not, so this waits for a short
/// task of the helper threads instead.
pub(super) fn run_ready() {
    let token = 0u8;
    let address = &raw const token as usize;
    spawn(vec![Dependence::inout(address)], || std::thread::sleep(Duration::from_micros(100)));
    wait_for(address);
}

/// Waits for this task's children that have a dependence on `address`.
pub fn wait_for(address: usize) {
    let mut link = Dependence::inout(address);
    // SAFETY: it is a list of one, and any thread may wait.
    unsafe {
        (stock().dependence_wait)(
            null(),
            (stock().thread_number)(null()),
            1,
            (&raw mut link).cast(),
            0,
            0,
        )
    };
}

pub(super) fn wait_for_children() {
    // SAFETY: any thread may wait.
    unsafe { (stock().task_wait)(null(), (stock().thread_number)(null())) };
}

unsafe extern "C" fn entry(_thread: i32, task: *mut c_void) -> i32 {
    // SAFETY: `submit` put the box there, and libomp runs a task once.
    let work = unsafe { Box::from_raw((*task.cast::<Task>()).work) };
    work();
    0
}

/// # Safety
/// This thread has just allocated `task`, as a [`Task`] with [`entry`].
unsafe fn submit(
    task: *mut c_void,
    mut dependences: Vec<Dependence>,
    work: impl FnOnce() + Send + 'static,
) {
    let (stock, count, list) = (stock(), dependences.len() as i32, dependences.as_mut_ptr().cast());
    // SAFETY: the caller's contract; libomp copies the dependences.
    unsafe {
        (*task.cast::<Task>()).work = Box::into_raw(Box::new(Box::new(work)));
        (stock.task_submit)(null(), (stock.thread_number)(null()), task, count, list, 0, 0);
    }
}
