//! What only Fortran programs call: the `diomp` module's functions, and a device runtime.
//!
//! flang compiles a `target` region for the CPU device as it would for a GPU, and calls a GPU's
//! runtime. `league.rs` and `threads.rs` are that runtime, on libomp.

mod buffers;
pub mod descriptor;
mod league;
mod module;
mod team_barrier;
mod threads;

pub use buffers::collective_buffers;
pub use league::with_sizes;

use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn __diomp_flang_is_on_host(address: usize) -> c_int {
    (!crate::llvm::is_in_device_image(address)).into()
}

/// `diomp fc` links this in place of `isatty`. A launcher ends a job by killing its ranks, and
/// flang's runtime writes line by line only to a terminal.
#[unsafe(no_mangle)]
extern "C" fn __wrap_isatty(file: c_int) -> c_int {
    if file == libc::STDOUT_FILENO && diomp_net::is_under_a_launcher() {
        return 1;
    }
    // SAFETY: always sound.
    unsafe { libc::isatty(file) }
}

/// The same for `exit`, in the device's code. A `stop` there must not unload what other threads run.
#[unsafe(no_mangle)]
extern "C" fn __wrap_exit(status: c_int) -> ! {
    crate::llvm::keep_device_images();
    // SAFETY: the program's own call.
    unsafe { libc::exit(status) }
}
