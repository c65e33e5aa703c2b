//! `PMIx_Initialized`, answered ahead of libpmix.
//!
//! If the answer is yes, Open MPI 5 skips `PMIx_Init`, never learns its own rank, and fails. So
//! where diomp was the first to start PMIx the answer is no. Starting it again is harmless.

use super::sys::LIBRARY;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static IS_HIDDEN: AtomicBool = AtomicBool::new(false);

/// To be called just before diomp's own `PMIx_Init`.
pub fn hide_unless_started() {
    IS_HIDDEN.store(PMIx_Initialized() == 0, SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn PMIx_Initialized() -> c_int {
    if IS_HIDDEN.load(SeqCst) {
        return 0;
    }
    // SAFETY: this loads nothing, and the PMIx standard gives the function this type.
    unsafe {
        let loaded = libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        let library = if loaded.is_null() { libc::RTLD_NEXT } else { loaded };
        let real = libc::dlsym(library, c"PMIx_Initialized".as_ptr());
        let real = std::mem::transmute::<*mut c_void, Option<extern "C" fn() -> c_int>>(real);
        real.map_or(0, |real| real())
    }
}
