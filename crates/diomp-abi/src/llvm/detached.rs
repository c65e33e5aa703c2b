//! An operation as an OpenMP task that no thread waits in.
//!
//! libomp cannot detach a task of its helper threads, and any other task needs one of the
//! program's threads to start it and to release its successors. So it takes three: one on a helper
//! to start the operation, a proxy that the operation completes, and an empty one on a helper
//! after both, on which successors depend.

use super::stock::stock;
use super::task::{Dependence, spawn, spawn_proxy, wait_for_children};
use crate::failure::OrEnd;
use crate::process;
use diomp_runtime::{Result, Ticket};
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};
use std::sync::{LazyLock, Once};

/// The proxies that have not been completed.
static PENDING: AtomicUsize = AtomicUsize::new(0);

/// Held while a proxy is being completed. libomp frees a proxy after releasing its successor, and
/// their parent must not end in between.
static COMPLETING: Mutex<()> = Mutex::new(());

/// Takes proxies to a thread that is neither a helper, where libomp refuses to complete them, nor
/// in the middle of anything else.
static COMPLETER: LazyLock<Result<Sender<usize>>> = LazyLock::new(|| {
    let (sender, proxies) = channel();
    let complete = |proxy| {
        let _completing = COMPLETING.lock();
        // SAFETY: each proxy is sent once, and releases only a task of the helper threads.
        unsafe { (stock().proxy_complete)((stock().thread_number)(null()), proxy) };
        PENDING.fetch_sub(1, SeqCst);
    };
    diomp_net::thread::spawn("diomp-tasks", move || proxies.into_iter().for_each(complete))?;
    Ok(sender)
});

/// `start` runs once the dependences are met. The task is complete once its ticket, the one
/// returned and all their clones are dropped.
pub fn detached(
    dependences: Vec<Dependence>,
    start: impl FnOnce(Ticket) + Send + 'static,
) -> Result<Ticket> {
    static EXIT_HANDLER: Once = Once::new();
    EXIT_HANDLER.call_once(|| process::before_exit(finish_tasks));
    PENDING.fetch_add(1, SeqCst);
    // Without successors a proxy will do, except that in a serial team it may free an explicit
    // parent's parent too soon.
    if dependences.is_empty() && (stock().in_explicit_task)() == 0 {
        let end = completed_by_team(spawn_proxy(Vec::new()));
        start(end.clone());
        return Ok(end);
    }
    let completer = has_helper_threads().then(|| COMPLETER.clone()).transpose()?;
    let link = Link::new();
    let proxy = spawn_proxy(vec![link.dependence()]);
    let end = match completer {
        Some(completer) => Ticket::new(move || _ = completer.send(proxy)),
        None => completed_by_team(proxy),
    };

    let mut dependences: Vec<_> = dependences.into_iter().map(Dependence::ordered).collect();
    let for_start = end.clone();
    spawn(dependences.clone(), move || start(for_start));
    dependences.push(link.dependence());
    spawn(dependences, move || {
        drop(COMPLETING.lock());
        link.retire();
    });
    Ok(end)
}

fn completed_by_team(proxy: usize) -> Ticket {
    Ticket::new(move || {
        // SAFETY: a ticket runs this once, and any thread may.
        unsafe { (stock().proxy_complete_in_team)(proxy) };
        PENDING.fetch_sub(1, SeqCst);
    })
}

/// libomp's destructor would wait for them with a lock held that their completion needs, and for
/// ever if the program has failed.
extern "C" fn finish_tasks(status: c_int, _: *mut c_void) {
    let Some(runtime) = process::started().filter(|_| PENDING.load(SeqCst) > 0) else { return };
    if status & 0xff != 0 {
        process::exit_now(status);
    }
    wait_for_children();
    runtime.job().wait(|| Ok(PENDING.load(SeqCst) == 0)).or_end("exit");
}

fn has_helper_threads() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        let setting = |name| std::env::var(name).unwrap_or_default().trim().to_ascii_lowercase();
        let switch = setting("LIBOMP_USE_HIDDEN_HELPER_TASK");
        let is_off =
            ["0", "f", ".f", "n", "of", "disabled"].iter().any(|word| switch.starts_with(word));
        !is_off && setting("LIBOMP_NUM_HIDDEN_HELPER_THREADS") != "0"
    });
    *HAS
}

/// An address that no object has, by which the last task depends on the proxy. They are used
/// again, since libomp remembers every address that a task's children have named.
struct Link(usize);

/// How many there are, and those not in use.
static LINKS: Mutex<(usize, Vec<Link>)> = Mutex::new((0, Vec::new()));

impl Link {
    fn new() -> Self {
        let (count, spare) = &mut *LINKS.lock();
        spare.pop().unwrap_or_else(|| {
            *count += 1;
            Self(*count)
        })
    }

    fn dependence(&self) -> Dependence {
        Dependence::inout(1 << 63 | self.0 << 6)
    }

    /// Its task is still running, and would hold up the next proxy. This thread's last one is not.
    fn retire(self) {
        thread_local!(static LAST: Cell<Option<Link>> = const { Cell::new(None) });
        LINKS.lock().1.extend(LAST.replace(Some(self)));
    }
}
