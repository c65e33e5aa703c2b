//! What happens to an error: one message for the whole job, or a code for a program that asked.

use diomp_runtime::process::message;
use diomp_runtime::{Error, ErrorKind, Result};
use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char, c_int};
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

pub use diomp_runtime::process::{end_job, print};

static RETURN_CODES: AtomicBool = AtomicBool::new(false);

thread_local! {
    static LAST_CODE: Cell<c_int> = const { Cell::new(0) };
    static LAST_MESSAGE: RefCell<CString> = RefCell::default();
}

pub trait OrEnd<T> {
    /// An error ends the job.
    fn or_end(self, call: impl Display) -> T;
    /// An error ends the job, unless the program asked for codes: then it gets `failed(code)`.
    fn or_return(self, call: &str, failed: impl FnOnce(c_int) -> T) -> T;
}

impl<T> OrEnd<T> for Result<T> {
    #[inline]
    fn or_end(self, call: impl Display) -> T {
        self.unwrap_or_else(|error| end_job(call, &error))
    }

    #[inline]
    fn or_return(self, call: &str, failed: impl FnOnce(c_int) -> T) -> T {
        self.unwrap_or_else(|error| failed(fail(call, error)))
    }
}

/// The return value of a call that gives only success or failure.
#[inline]
pub fn status(call: &str, result: Result<()>) -> c_int {
    result.map(|()| 0).or_return(call, |code| code)
}

#[cold]
fn fail(call: &str, error: Error) -> c_int {
    if !RETURN_CODES.load(Ordering::Relaxed) || error.kind() == ErrorKind::Peer {
        end_job(call, &error);
    }
    remember(call, &error)
}

/// For a failure that OpenMP says a routine returns: it is explained, and the program goes on.
#[cold]
pub fn warn(call: &str, error: &Error) -> c_int {
    if !RETURN_CODES.load(Ordering::Relaxed) {
        print(call, error);
    }
    remember(call, error)
}

fn remember(call: &str, error: &Error) -> c_int {
    let text = CString::new(message(call, error)).unwrap_or_default();
    // Gone once the thread's destructors have run; the code still gets through.
    let _ = LAST_MESSAGE.try_with(|last| last.replace(text));
    LAST_CODE.set(error.kind() as c_int);
    error.kind() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn ompx_set_error_mode(mode: c_int) -> c_int {
    let result = match mode {
        0 | 1 => Ok(mode == 1),
        _ => Err(Error::argument(
            format!("{mode} is not an error mode"),
            "Pass OMPX_ERRORS_ABORT or OMPX_ERRORS_RETURN",
        )),
    };
    status("ompx_set_error_mode", result.map(|codes| RETURN_CODES.store(codes, Ordering::Relaxed)))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_last_error() -> c_int {
    LAST_CODE.take()
}

#[unsafe(no_mangle)]
extern "C" fn ompx_error_message() -> *const c_char {
    LAST_MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
