//! A failure that ends the job, with one message for all of its ranks.

use super::{job, save_trace, stdout};
use crate::{Error, Job};
use diomp_net::Claim;
use std::cell::Cell;
use std::ffi::c_int;
use std::fmt::Display;
use std::io::Write;
use std::time::{Duration, Instant};

/// Long enough for the rank with the first cause to report it and have this one killed.
const GRACE: Duration = Duration::from_secs(1);
/// Longer than the reporting rank may take to write out its files.
const LONGEST_REPORT: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// When all ranks give up, often only one of them says why, and it may be a little behind.
const LAST_WORDS: Duration = Duration::from_millis(200);
const STATUS: c_int = 1;

thread_local! {
    /// Set once this thread is only finishing a failed exit, whose later handlers may fail again.
    static EXIT_STATUS: Cell<Option<c_int>> = const { Cell::new(None) };
}

#[cold]
pub fn end_job(call: impl Display, error: &Error) -> ! {
    end_job_saying(&format_args!("{call}: {error}"), error.is_secondhand(), STATUS)
}

/// What `is_secondhand` is said only if no other rank reports a cause soon.
#[cold]
pub fn end_job_saying(what: &dyn Display, is_secondhand: bool, status: c_int) -> ! {
    stdout::flush();
    // Ahead of the claim, since the program's own `Display` may fail too.
    let what = what.to_string();
    if is_secondhand {
        wait_for_a_cause();
    }
    let job = job();
    match job.and_then(|job| job.claim_failure(Claim::Report)) {
        None => {
            say(&what);
            save_what_remains();
            job.inspect(|job| job.abort(status));
        }
        Some(_) if EXIT_STATUS.get().is_some() => save_what_remains(),
        Some(_) => give_way_to_the_first(),
    }
    // SAFETY: always sound. Not `exit`, whose destructors would race the program's other threads.
    unsafe { libc::_exit(EXIT_STATUS.get().unwrap_or(status)) }
}

/// For a rank that exits with a `status` other than 0. Whichever rank claims the failure, the others
/// have nothing to add.
pub(super) fn exit_early(job: &Job, status: c_int) {
    if job.size() == 1 || diomp_net::is_under_diomp_run() {
        // It names this rank and ends the others. Another launcher may do neither.
        match job.claim_failure(Claim::Exit) {
            Some(Claim::Report) => give_way_to_the_first(),
            _ => save_trace(),
        }
    } else {
        std::thread::sleep(LAST_WORDS);
        if job.claim_failure(Claim::Report).is_none() {
            let rank = job.rank();
            let message =
                format!("diomp: rank {rank} exited with status {status}; the job was ended.\n");
            let _ = std::io::stderr().write_all(message.as_bytes());
            save_trace();
        } else {
            give_way_to_the_first();
        }
        job.abort(status);
    }
    EXIT_STATUS.set(Some(status));
}

fn wait_for_a_cause() {
    let deadline = Instant::now() + GRACE;
    while !job().is_some_and(Job::has_failed) && Instant::now() < deadline {
        std::thread::sleep(LOOK_EVERY);
    }
}

fn save_what_remains() {
    save_trace();
    stdout::flush_all_files();
}

/// Waits to be killed. If this rank left first, the launcher would name it, and cut short the rank
/// that has claimed the failure.
fn give_way_to_the_first() {
    save_what_remains();
    // Another launcher may never end this rank.
    std::thread::sleep(if diomp_net::is_under_diomp_run() { LONGEST_REPORT } else { GRACE });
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
