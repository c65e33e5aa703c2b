//! How far an MPI library in this process has come. Both questions may be asked at any time.

use std::ffi::{CStr, c_int};

/// A language's binding may have loaded MPI where the default search does not look.
const LIBRARIES: [&CStr; 4] =
    [c"libmpi.so.12", c"libmpich.so.12", c"libmpi.so.40", c"libmpi_abi.so.0"];

pub fn is_initialized() -> bool {
    ask(c"PMPI_Initialized")
}

pub fn is_finalized() -> bool {
    ask(c"PMPI_Finalized")
}

fn ask(question: &CStr) -> bool {
    // SAFETY: this loads nothing, and only keeps a library that is loaded already.
    let loaded =
        |name: &CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let libraries = LIBRARIES.into_iter().map(loaded).filter(|library| !library.is_null());
    std::iter::once(libc::RTLD_DEFAULT).chain(libraries).any(|library| {
        type Question = unsafe extern "C" fn(*mut c_int) -> c_int;
        let mut answer = 0;
        // SAFETY: the MPI standard gives both functions this type.
        unsafe {
            let found = libc::dlsym(library, question.as_ptr());
            let found = std::mem::transmute::<*mut libc::c_void, Option<Question>>(found);
            found.is_some_and(|ask| ask(&mut answer) == 0 && answer != 0)
        }
    })
}
