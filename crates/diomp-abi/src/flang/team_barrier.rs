//! flang ends a reduction over teams with a barrier, at which libomp would wait for each team's idle
//! threads for good. `flang_inlined.c` sends its barriers here, and the host's leagues.

use crate::llvm::{Ident, stock};
use std::cell::Cell;
use std::ffi::c_int;

type Body = unsafe extern "C" fn(thread: usize, bound: usize, shared: usize);

thread_local! {
    /// libomp's nesting level in the team that this thread leads, outside its parallel regions.
    static TEAM_LEVEL: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// Runs a team's own code, where a barrier has nobody to wait for.
pub fn as_leader(work: impl FnOnce()) {
    let outer = TEAM_LEVEL.replace(Some((stock().nesting_level)()));
    work();
    TEAM_LEVEL.set(outer);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_flang_fork_teams(
    ident: *const Ident,
    count: c_int,
    body: Body,
    shared: usize,
) {
    extern "C" fn team(thread: usize, bound: usize, body: Body, shared: usize) {
        // SAFETY: the compiler's function, with the arguments that it expects.
        as_leader(|| unsafe { body(thread, bound, shared) });
    }
    assert!(count <= 1, "flang passed {count} arguments to a teams region");
    // SAFETY: libomp passes its two arguments on to `team`.
    unsafe { (stock().fork_teams)(ident, 2, team as *const _, body, shared) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_flang_barrier(ident: *const Ident, thread: i32) {
    if TEAM_LEVEL.get().is_none_or(|level| level != (stock().nesting_level)()) {
        // SAFETY: the compiler's arguments.
        unsafe { (stock().barrier)(ident, thread) };
    }
}
