//! The runtime's life: it starts when the library is loaded and ends after every destructor.

use crate::failure::{self, OrEnd};
use crate::{llvm, stdout, translated};
use diomp_base::Settings;
use diomp_runtime::{Error, Job, Runtime};
use std::ffi::{c_int, c_void};
use std::io::Write;
use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::time::Duration;

// Pointers, since a forked child must forget both.
static JOB: AtomicPtr<Job> = AtomicPtr::new(null_mut());
static RUNTIME: AtomicPtr<Runtime> = AtomicPtr::new(null_mut());
/// Set in a forked child that shares device memory or a job with its parent.
static ORPHANED: AtomicBool = AtomicBool::new(false);

const FOUND_MISTAKES: c_int = 1;
const START_UP: &str = "start-up";
/// When all ranks give up, often only one of them says why, and it may be a little behind.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        runtime();
    }
    on_load
};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

pub fn job() -> Option<&'static Job> {
    // SAFETY: null, or leaked.
    unsafe { JOB.load(Acquire).as_ref() }
}

#[inline]
pub fn started() -> Option<&'static Runtime> {
    // SAFETY: null, or leaked.
    unsafe { RUNTIME.load(Acquire).as_ref() }
}

#[inline]
pub fn runtime() -> &'static Runtime {
    started().unwrap_or_else(start)
}

/// Another library's constructor may get here before ours has run.
#[cold]
fn start() -> &'static Runtime {
    static FIRST: Once = Once::new();
    static AFTER_FORK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    FIRST.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            let cause = format!("internal error: {panic}").replace('\n', " ");
            failure::end_job("libdiomp", &Error::argument(cause, "Please report it"))
        }));
        llvm::remove_empty_host_runtime_file();
        // SAFETY: a library is loaded before the program starts threads or uses `PMI_FD`.
        start_in(unsafe { Job::join() }.or_end(START_UP));
        llvm::check_link_order().or_end(START_UP);
        if diomp_net::is_under_a_launcher() {
            prepare_to_be_killed();
        }
        before_exit(at_exit);
        // SAFETY: this library stays loaded for good.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    });
    let _one_at_a_time = AFTER_FORK.lock();
    started().unwrap_or_else(|| {
        if ORPHANED.load(Acquire) {
            let error = Error::argument(
                "a forked child cannot use the devices or ranks of its parent, whose memory it shares",
                "Call exec in the child, or fork a one-rank program before it maps anything",
            );
            failure::end_job("fork", &error);
        }
        start_in(Job::alone().or_end(START_UP))
    })
}

/// Leaves the runtime of one rank, which holds nothing of the program's, for that of `job`.
pub fn restart_in(job: Job) {
    start_in(job);
    llvm::forget_devices();
    prepare_to_be_killed();
}

/// A launcher ends a job by killing its ranks, which must cost no output and leave no file.
fn prepare_to_be_killed() {
    llvm::remove_host_runtime_file();
    stdout::buffer_by_line();
}

fn start_in(job: Job) -> &'static Runtime {
    let job: &Job = Box::leak(Box::new(job));
    JOB.store(std::ptr::from_ref(job).cast_mut(), Release);
    // Read after joining, so that one rank reports a bad setting for all.
    let settings = Settings::from_env().or_end(START_UP);
    let runtime = Runtime::start(job, &settings, llvm::OPENMP).or_end(START_UP);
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
    llvm::forget_devices();
}

/// Handlers run in the reverse order, so one that is added after start-up precedes destructors.
pub fn before_exit(handler: extern "C" fn(c_int, *mut c_void)) {
    // SAFETY: this library stays loaded for good.
    unsafe { on_exit(handler, null_mut()) };
}

/// The rest of `exit`, without the destructors of libraries.
pub fn exit_now(status: c_int) -> ! {
    // SAFETY: both are always sound.
    unsafe {
        libc::fflush(null_mut());
        at_exit(status, null_mut());
        libc::_exit(status)
    }
}

/// Has the rank end earlier: ahead of whatever has so far asked to be called at exit.
pub fn end_before_present_handlers() {
    before_exit(at_exit);
}

extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    static HAS_ENDED: AtomicBool = AtomicBool::new(false);
    let Some(runtime) = started().filter(|_| !HAS_ENDED.swap(true, AcqRel)) else { return };
    llvm::remove_image_files();
    // The wait below may end in a kill, which must not cost the program its output.
    stdout::flush();
    let written = runtime.write_stats();
    let has_findings = runtime.finish_checks(status & 0xff == 0);
    if status & 0xff == 0 {
        if runtime.is_checked() {
            // SAFETY: always sound. Findings, a peer's too, end this rank before `exit` gets to it.
            unsafe { libc::fflush(null_mut()) };
        }
        written
            .and_then(|()| translated::check_all_stored())
            .and_then(|()| runtime.finish())
            .or_end("exit");
        if has_findings {
            // SAFETY: always sound. A handler has no other way to change the status.
            unsafe { libc::_exit(FOUND_MISTAKES) }
        }
    } else {
        exit_early(runtime.job(), status & 0xff);
    }
}

/// After a failure has been claimed, and before this rank's end makes the launcher end the others.
pub fn save_trace() {
    started().inspect(|runtime| runtime.save_trace());
}

/// Whichever rank claims the failure, the others have nothing to add.
fn exit_early(job: &Job, status: c_int) {
    if job.size() == 1 || diomp_net::is_under_diomp_run() {
        // It names this rank and ends the others. Another launcher may do neither.
        job.claim_failure();
        return save_trace();
    }
    std::thread::sleep(LAST_WORDS);
    if job.claim_failure() {
        let rank = job.rank();
        let message =
            format!("diomp: rank {rank} exited with status {status}; the job was ended.\n");
        let _ = std::io::stderr().write_all(message.as_bytes());
        save_trace();
    } else {
        save_trace();
        // The launcher must hear of the first cause first.
        std::thread::sleep(4 * LAST_WORDS);
    }
    job.abort(status);
}
