//! What the runtime needs to know of the host's OpenMP threads.

use super::stock::stock;
use diomp::Host;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BACKGROUND_KERNELS: AtomicUsize = AtomicUsize::new(0);

pub const OPENMP: Host = Host {
    default_device: || usize::try_from((stock().default_device)()).ok(),
    workers_spin,
    run_tasks: super::task::run_ready,
    fatal: |call, error| crate::failure::end_job(call, error),
};

fn workers_spin() -> bool {
    // As with `OMP_WAIT_POLICY=active`. By default they sleep after 200 ms.
    (stock().block_milliseconds)() > 500
        && (stock().nesting_level)() == 0
        && BACKGROUND_KERNELS.load(Relaxed) == 0
}

/// Runs a `nowait` kernel, whose thread is at work even while the program's own is serial.
pub fn in_background<T>(launch: impl FnOnce() -> T) -> T {
    BACKGROUND_KERNELS.fetch_add(1, Relaxed);
    let result = launch();
    BACKGROUND_KERNELS.fetch_sub(1, Relaxed);
    result
}
