//! The library's part in the runtime's life: what LLVM and C programs need at its start and end.

use crate::failure::{self, OrEnd};
use crate::{llvm, translated};
use diomp_runtime::process::{self, START_UP, stdout};
use diomp_runtime::{Error, Job, Runtime};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Once;

pub use process::{before_exit, started};

#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        runtime();
    }
    on_load
};

#[inline]
pub fn runtime() -> &'static Runtime {
    started().unwrap_or_else(start)
}

/// Another library's constructor may get here before ours has run.
#[cold]
fn start() -> &'static Runtime {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            let cause = format!("internal error: {panic}").replace('\n', " ");
            failure::end_job("libdiomp", &Error::argument(cause, "Please report it"))
        }));
        llvm::remove_empty_host_runtime_file();
        // SAFETY: this library is loaded before the program starts threads or uses `PMI_FD`, and
        // stays loaded for good.
        unsafe { process::join(llvm::OPENMP) };
        llvm::check_link_order().or_end(START_UP);
        if diomp_net::is_under_a_launcher() {
            prepare_to_be_killed();
        }
        before_exit(at_exit);
        // SAFETY: as above.
        unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
    });
    process::started_or_restarted(llvm::OPENMP)
}

/// Leaves the runtime of one rank, which holds nothing of the program's, for that of `job`.
pub fn restart_in(job: Job) {
    process::start_in(job, llvm::OPENMP);
    llvm::forget_devices();
    prepare_to_be_killed();
}

/// A launcher ends a job by killing its ranks, which must cost no output and leave no file.
fn prepare_to_be_killed() {
    llvm::remove_host_runtime_file();
    stdout::buffer_by_line();
}

extern "C" fn in_forked_child() {
    llvm::forget_devices();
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
    process::at_exit(status, llvm::remove_image_files, translated::check_all_stored);
}
