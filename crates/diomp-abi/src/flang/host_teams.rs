//! Teams on the host. flang ends their reduction with a barrier, at which libomp would wait for each
//! team's idle threads for good. `flang_inlined.c` sends both calls here.

use crate::llvm::{Ident, stock};
use std::cell::Cell;
use std::ffi::c_int;

type Body = unsafe extern "C" fn(thread: usize, bound: usize, shared: usize);

thread_local! {
    /// libomp's nesting level in the team that this thread leads, outside its parallel regions.
    static TEAM_LEVEL: Cell<Option<c_int>> = const { Cell::new(None) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_flang_fork_teams(
    ident: *const Ident,
    count: c_int,
    body: Body,
    shared: usize,
) {
    extern "C" fn team(thread: usize, bound: usize, body: Body, shared: usize) {
        let outer = TEAM_LEVEL.replace(Some((stock().nesting_level)()));
        // SAFETY: the compiler's function, with the arguments that it expects.
        unsafe { body(thread, bound, shared) };
        TEAM_LEVEL.set(outer);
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
