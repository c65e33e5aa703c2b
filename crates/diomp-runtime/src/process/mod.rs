//! The runtime's life: it starts before the program does, and ends after every destructor.
//! `libdiomp.so` and the `diomp` crate each call this from their constructor and their exit handler.

mod failure;
pub mod stdout;

pub use failure::{end_job, end_job_saying, message, print};

use crate::{Error, Host, Job, Result, Runtime};
use diomp_base::Settings;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

// Pointers, since a forked child must forget both.
static JOB: AtomicPtr<Job> = AtomicPtr::new(null_mut());
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
/// Set in a forked child that shares device memory or a job with its parent.
static ORPHANED: AtomicBool = AtomicBool::new(false);

const FOUND_MISTAKES: c_int = 1;
pub const START_UP: &str = "start-up";

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

fn job() -> Option<&'static Job> {
    // SAFETY: null, or leaked.
    unsafe { JOB.load(Acquire).as_ref() }
}

#[inline]
pub fn started() -> Option<&'static Runtime> {
    // SAFETY: null, or leaked.
    unsafe { RUNTIME.load(Acquire).as_ref() }
}

fn or_end<T>(call: &str, result: Result<T>) -> T {
    result.unwrap_or_else(|error| end_job(call, &error))
}

/// Starts the runtime, once, in the launcher's job if there is one.
///
/// # Safety
/// As for [`Job::join`]. This code stays loaded for good.
pub unsafe fn join(host: Host) {
    or_end(START_UP, check_no_other_runtime());
    // SAFETY: the caller's contract.
    unsafe {
        start_in(or_end(START_UP, Job::join()), host);
        libc::pthread_atfork(None, None, Some(in_forked_child));
    }
}

/// The first has taken the rank, and a second would have its own barriers, cap and counters.
fn check_no_other_runtime() -> Result<()> {
    if !diomp_net::is_in_a_job() {
        return Ok(());
    }
    let error = Error::argument(
        "this process has two copies of the runtime: each file of libdiomp.so has one, and so has \
         each program or library that links the Rust crate `diomp`, for each release of it",
        "Load one libdiomp.so and call it through diomp.h, or link one release of the crate into \
         just one program or library",
    );
    // This copy cannot ask the others who reports.
    let is_later = |name| std::env::var_os(name).is_some_and(|rank| rank != "0");
    Err(if ["PMI_RANK", "PMIX_RANK"].into_iter().any(is_later) {
        error.secondhand()
    } else {
        error
    })
}

/// After [`join`], there is no runtime only in a forked child. It gets one of its own if it may.
pub fn started_or_restarted(host: Host) -> &'static Runtime {
    static AFTER_FORK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _one_at_a_time = AFTER_FORK.lock();
    started().unwrap_or_else(|| {
        if ORPHANED.load(Acquire) {
            let error = Error::argument(
                "a forked child cannot use the devices or ranks of its parent, whose memory it shares",
                "Call exec in the child, or fork a one-rank program before it maps anything",
            );
            end_job("fork", &error);
        }
        start_in(or_end(START_UP, Job::alone()), host)
    })
}

pub fn start_in(job: Job, host: Host) -> &'static Runtime {
    let job: &Job = Box::leak(Box::new(job));
    JOB.store(std::ptr::from_ref(job).cast_mut(), Release);
    // Read after joining, so that one rank reports a bad setting for all.
    let settings = or_end(START_UP, Settings::from_env());
    let runtime = or_end(START_UP, Runtime::start(job, &settings, host));
    RUNTIME.store(std::ptr::from_ref(runtime).cast_mut(), Release);
    runtime
}

extern "C" fn in_forked_child() {
    if started().is_some_and(|runtime| runtime.job().size() > 1 || runtime.memory().is_used()) {
        ORPHANED.store(true, Release);
    }
    diomp_trace::stop_in_forked_child();
    RUNTIME.store(null_mut(), Release);
    JOB.store(null_mut(), Release);
}

/// Handlers run in the reverse order, so one that is added after start-up precedes destructors.
pub fn before_exit(handler: extern "C" fn(c_int, *mut c_void)) {
    // SAFETY: this code stays loaded for good, by the contract of `join`.
    unsafe { on_exit(handler, null_mut()) };
}

/// Ends this rank, the first time that it is called. `tidy` comes first, and `check` may fail a rank
/// that has otherwise succeeded.
pub fn at_exit(status: c_int, tidy: fn(), check: fn() -> Result<()>) {
    static HAS_ENDED: AtomicBool = AtomicBool::new(false);
    let Some(runtime) = started().filter(|_| !HAS_ENDED.swap(true, AcqRel)) else { return };
    tidy();
    // The wait below may end in a kill, which must not cost the program its output.
    stdout::flush();
    let written = runtime.write_stats();
    let has_findings = runtime.finish_checks(status & 0xff == 0);
    if status & 0xff == 0 {
        if runtime.is_checked() {
            // SAFETY: always sound. Findings, a peer's too, end this rank before `exit` gets to it.
            unsafe { libc::fflush(null_mut()) };
        }
        or_end("exit", written.and_then(|()| check()).and_then(|()| runtime.finish()));
        if has_findings {
            // SAFETY: always sound. A handler has no other way to change the status.
            unsafe { libc::_exit(FOUND_MISTAKES) }
        }
    } else {
        failure::exit_early(runtime.job(), status & 0xff);
    }
}

/// After a failure has been claimed, and before this rank's end makes the launcher end the others.
fn save_trace() {
    started().inspect(|runtime| runtime.save_trace());
}
