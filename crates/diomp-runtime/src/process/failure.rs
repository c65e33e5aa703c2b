//! A failure that ends the job, with one message for all of its ranks.

use super::{job, save_trace, stdout};
use crate::Error;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

/// Long enough for the rank with the first cause to report it and have this one killed.
const GRACE: Duration = Duration::from_secs(1);
const STATUS: c_int = 1;

#[cold]
pub fn end_job(call: impl Display, error: &Error) -> ! {
    end_job_saying(&format_args!("{call}: {error}"), error.is_secondhand(), STATUS)
}

/// What `is_secondhand` is said only if no other rank reports a cause soon.
#[cold]
pub fn end_job_saying(what: &dyn Display, is_secondhand: bool, status: c_int) -> ! {
    stdout::flush();
    if is_secondhand {
        save_trace();
        std::thread::sleep(GRACE);
    }
    let job = job();
    let is_first = job.is_none_or(|job| job.claim_failure());
    if is_first {
        say(what);
    }
    save_trace();
    stdout::flush_all_files();
    if is_first {
        job.inspect(|job| job.abort(status));
    } else if !is_secondhand {
        std::thread::sleep(GRACE);
    }
    // SAFETY: always sound. Not `exit`, whose destructors would race the program's other threads.
    unsafe { libc::_exit(status) }
}

pub fn message(call: impl Display, error: &Error) -> String {
    with_rank(&format_args!("{call}: {error}"))
}

pub fn print(call: impl Display, error: &Error) {
    say(&format_args!("{call}: {error}"));
}

fn with_rank(what: &dyn Display) -> String {
    let rank = job().map(|job| format!("rank {}: ", job.rank())).unwrap_or_default();
    format!("{rank}{what}")
}

fn say(what: &dyn Display) {
    let _ = std::io::stderr().write_all(format!("diomp: {}\n", with_rank(what)).as_bytes());
}
