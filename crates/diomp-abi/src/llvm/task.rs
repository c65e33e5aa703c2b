//! Deferred target tasks, made through libomp so that `taskwait` and `depend` apply to them.

use super::stock::stock;
use diomp::{Error, Result, Ticket};
use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::LazyLock;

/// Of libomp's `kmp_tasking_flags_t`: the task runs at once, and is complete only when told so.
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
    let stock = stock();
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

/// An operation as a task. `start` runs once the dependences are met, and the task is complete
/// once its ticket, the one returned and all their clones are dropped.
///
/// libomp cannot detach a task of its helper threads, and any other would need one of the program's
/// threads to start it and to release its successors. So there are three: one to start, a proxy
/// that only the ticket completes, and an empty one after both, for successors to depend on.
pub fn detached(
    mut dependences: Vec<Dependence>,
    start: impl FnOnce(Ticket) + Send + 'static,
) -> Ticket {
    let stock = stock();
    // SAFETY: as in `spawn`.
    let proxy = unsafe {
        (stock.task_alloc)(
            null(),
            (stock.thread_number)(null()),
            PROXY,
            size_of::<Task>(),
            0,
            entry,
        )
    };
    let link = (!dependences.is_empty()).then_some(Dependence {
        address: proxy as usize,
        length: 1,
        kind: INOUT,
    });
    // SAFETY: it was just allocated.
    unsafe { submit(proxy, link.into_iter().collect(), || {}) };

    let (proxy, releases_helper) = (proxy as usize, link.is_some() && has_helper_threads());
    // SAFETY: the proxy is completed once. A thread outside its team may release only a task of the
    // helper threads; otherwise the team is left to do it.
    let end = Ticket::new(move || unsafe {
        match releases_helper {
            true => (stock.proxy_complete)((stock.thread_number)(null()), proxy),
            false => (stock.proxy_complete_in_team)(proxy),
        }
    });
    let for_start = end.clone();
    if link.is_none() {
        start(for_start);
        return end;
    }
    // Exclusion would lapse between the first task and the last.
    dependences.iter_mut().filter(|one| one.kind == MUTEXINOUTSET).for_each(|one| one.kind = INOUT);
    spawn(dependences.clone(), move || start(for_start));
    dependences.extend(link);
    spawn(dependences, || {});
    end
}

fn has_helper_threads() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        let setting = |name| std::env::var(name).unwrap_or_default().trim().to_ascii_lowercase();
        let is_off = ["0", "f", ".f", "n", "of", "disabled"]
            .map(|word| setting("LIBOMP_USE_HIDDEN_HELPER_TASK").starts_with(word));
        !is_off.contains(&true) && setting("LIBOMP_NUM_HIDDEN_HELPER_THREADS") != "0"
    });
    *HAS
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
