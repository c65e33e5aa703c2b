//! When a thread that polls should offer its core to others.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A yield that takes longer has let somebody else run.
const UNCONTESTED: Duration = Duration::from_micros(4);
/// Between yields, while nobody wants the core. Each delays an answer by as much as a poll.
const POLLS: u32 = 16;

/// Call between polls.
pub(crate) fn give_way() {
    thread_local!(static POLLS_LEFT: Cell<u32> = const { Cell::new(0) });
    if let Some(left) = POLLS_LEFT.get().checked_sub(1) {
        return POLLS_LEFT.set(left);
    }
    let start = Instant::now();
    std::thread::yield_now();
    POLLS_LEFT.set(if start.elapsed() < UNCONTESTED { POLLS } else { 0 });
}
