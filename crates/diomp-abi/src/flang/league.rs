//! Teams. On a GPU the launch makes them, so flang's kernels hold neither `num_teams` nor
//! `thread_limit`, and each team runs the whole kernel.

use super::team_barrier::as_leader;
use crate::llvm::{Ident, stock};
use std::cell::Cell;

/// What a kernel's first call tells it.
const RUN_THE_REGION: i32 = -1;
const RETURN: i32 = 0;

type Kernel<'a> = &'a dyn Fn() -> bool;

struct Sizes<'a> {
    teams: i32,
    threads: i32,
    kernel: Kernel<'a>,
}

thread_local! {
    /// Of the kernel that this thread is launching.
    static SIZES: Cell<*const Sizes<'static>> = const { Cell::new(std::ptr::null()) };
}

/// Runs `kernel`. If it is flang's, it will ask for these sizes; clang's have their own.
///
/// Several threads may then call `kernel` at once.
#[inline(never)]
pub fn with_sizes(teams: i32, threads: i32, kernel: Kernel) -> bool {
    let sizes = Sizes { teams, threads, kernel };
    let outer = SIZES.replace((&raw const sizes).cast());
    let is_launched = kernel();
    SIZES.set(outer);
    is_launched
}

/// The most threads that a parallel region of this kernel may have. In a league, libomp sees to it.
pub fn thread_limit() -> Option<i32> {
    // SAFETY: `with_sizes` is further up this thread's stack.
    unsafe { SIZES.get().as_ref() }.map(|sizes| sizes.threads).filter(|threads| *threads > 0)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_target_init(_kernel: usize, _launch: usize) -> i32 {
    extern "C" fn team(_: usize, _: usize, kernel: &Kernel) {
        as_leader(|| assert!(kernel(), "libomptarget refused a kernel that it had launched"));
    }
    // SAFETY: as in `thread_limit`.
    let sizes = unsafe { SIZES.get().as_ref() };
    let Some(sizes) = sizes.filter(|sizes| sizes.teams > 1) else { return RUN_THE_REGION };
    SIZES.set(std::ptr::null());
    let (stock, ident) = (stock(), &Ident::UNKNOWN);
    // SAFETY: libomp passes its one argument on to `team`, and returns after all have.
    unsafe {
        (stock.push_teams)(ident, (stock.thread_number)(ident), sizes.teams, sizes.threads.max(0));
        (stock.fork_teams)(ident, 1, team as *const _, &sizes.kernel);
    }
    RETURN
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_target_deinit() {}
