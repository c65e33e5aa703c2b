//! What happens to an error: one message for the whole job, or a code for a program that asked.

use crate::{process, stdout};
use diomp_runtime::{Error, ErrorKind, Result};
use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char, c_int};
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Long enough for the rank with the first cause to report it and have this one killed.
const GRACE: Duration = Duration::from_secs(1);
const STATUS: c_int = 1;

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

#[cold]
pub fn end_job(call: impl Display, error: &Error) -> ! {
    stdout::flush();
    if error.is_secondhand() {
        process::save_trace();
        std::thread::sleep(GRACE);
    }
    let job = process::job();
    let is_first = job.is_none_or(|job| job.claim_failure());
    if is_first {
        print(call, error);
    }
    process::save_trace();
    if is_first {
        job.inspect(|job| job.abort(STATUS));
    } else if !error.is_secondhand() {
        std::thread::sleep(GRACE);
    }
    // SAFETY: always sound. Not `exit`, whose destructors would race the program's other threads.
    unsafe { libc::_exit(STATUS) }
}

fn message(call: impl Display, error: &Error) -> String {
    let rank = process::job().map(|job| format!("rank {}: ", job.rank())).unwrap_or_default();
    format!("{rank}{call}: {error}")
}

pub fn print(call: impl Display, error: &Error) {
    let _ = std::io::stderr().write_all(format!("diomp: {}\n", message(call, error)).as_bytes());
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
