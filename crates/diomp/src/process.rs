//! The crate's part in the runtime's life: the start before `main`, panics, errors and the exit.

use crate::error::{chain, is_secondhand};
use crate::{Group, world};
use diomp_runtime::{Host, Runtime, process};
use diomp_smart::{Team, core_count};
use parking_lot::Mutex;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::{c_int, c_void};
use std::fmt::{Display, Write as _};
use std::io::Write as _;
use std::panic::PanicHookInfo;
use std::sync::{Once, mpsc};
use std::time::{Duration, Instant};

const FAILED: c_int = 1;
/// As Rust's own.
pub(crate) const PANICKED: c_int = 101;
const LONGEST_FLUSH: Duration = Duration::from_millis(100);
/// Less than a secondhand error waits, since a failure after a stream's end may be a first cause.
const PEERS_TURN: Duration = Duration::from_millis(500);

static PEERS_TURN_ENDS: Mutex<Option<Instant>> = Mutex::new(None);

const RUST: Host = Host {
    default_device: || None,
    workers_spin: || false,
    fatal: |call, error| process::end_job(call, error),
    run_tasks: || {},
    before_exit: process::before_exit,
    team: Team { leaves_a_core: || core_count() > 1, ..Team::ALONE },
    prepare_thread: || {},
    is_device_image: |_| false,
};

/// Joining changes the environment, which is sound only while there are no other threads.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        runtime();
    }
    on_load
};

#[inline]
pub(crate) fn runtime() -> &'static Runtime {
    process::started().unwrap_or_else(start)
}

/// Another constructor may get here before ours has run.
#[cold]
fn start() -> &'static Runtime {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        stay_loaded();
        // SAFETY: constructors run before the program starts threads or uses `PMI_FD`.
        unsafe { process::join(RUST) };
        end_before_present_handlers();
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let is_ours = std::thread::current().name().is_some_and(|it| it.starts_with("diomp-"));
            if is_ours || has_peers() { end_for_panic(panic) } else { usual(panic) }
        }));
    });
    process::started_or_restarted(RUST)
}

/// In a shared library, the runtime's threads and exit handler outlive any `dlclose`.
fn stay_loaded() {
    // SAFETY: `dladdr` fills in the record, whose name is a string, and nothing new is loaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(stay_loaded as *const c_void, &mut info) != 0;
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if is_found && libc::dlopen(info.dli_fname, flags).is_null() {
            // It is the program itself.
            libc::dlerror();
        }
    }
}

/// Has the rank end ahead of whatever has so far asked to be called at exit.
pub(crate) fn end_before_present_handlers() {
    extern "C" fn at_exit(status: c_int, _: *mut c_void) {
        if status & 0xff != 0 {
            let_peers_speak();
        }
        process::at_exit(status, || {}, || Ok(()));
    }
    process::before_exit(at_exit);
}

pub(crate) fn has_peers() -> bool {
    process::started().is_some_and(|runtime| runtime.job().size() > 1)
}

/// A peer has dropped its end of a channel, perhaps on its way to report a failure.
pub(crate) fn suspect_a_peer() {
    *PEERS_TURN_ENDS.lock() = Some(Instant::now() + PEERS_TURN);
}

/// This rank's failure may only be an `unwrap` of that, or the like.
fn let_peers_speak() {
    let end = *PEERS_TURN_ENDS.lock();
    end.inspect(|end| std::thread::sleep(end.saturating_duration_since(Instant::now())));
}

fn end_for_panic(panic: &PanicHookInfo) -> ! {
    let mut what = panic.to_string().replacen(":\n", ": ", 1);
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        let _ = write!(what, "\n{backtrace}");
    }
    end(&what, false, PANICKED)
}

pub(crate) fn end(what: &dyn Display, is_secondhand: bool, status: c_int) -> ! {
    // On a thread of its own, since whoever holds the lock may never let go.
    let (flushed, wait) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || flushed.send(std::io::stdout().flush()));
    let _ = wait.recv_timeout(LONGEST_FLUSH);
    if !is_secondhand {
        let_peers_speak();
    }
    process::end_job_saying(what, is_secondhand, status)
}

pub(crate) fn end_for_error(error: &(dyn std::error::Error + 'static)) -> ! {
    let causes: Vec<_> = chain(error).map(ToString::to_string).collect();
    end(&causes.join(": "), is_secondhand(error), FAILED)
}

/// Runs a rank's program with [`world`]. If that fails, the job ends with status 1 and one message,
/// however many ranks fail.
///
/// It is optional. A `main` that returns an error ends the job too, but every rank that fails then
/// prints its own.
///
/// ```should_panic
/// // diomp: rank 0: invalid digit found in string
/// diomp::run(|world| {
///     let steps: u32 = "many".parse()?;
///     Ok(())
/// });
/// ```
#[track_caller]
pub fn run(program: impl FnOnce(&'static Group) -> Result<(), Box<dyn std::error::Error>>) {
    program(world()).unwrap_or_else(|error| end_for_error(&*error))
}

/// Ends the whole job with status 1. Of all the ranks that fail, the first prints its `message`.
pub fn abort(message: impl Display) -> ! {
    end(&message, false, FAILED)
}
