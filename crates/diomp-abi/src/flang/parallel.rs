//! flang compiles a `target` region for the CPU device as it would for a GPU, and calls a GPU's
//! runtime. These are that runtime's functions, on libomp's threads.

use crate::llvm::{Ident, stock};
use std::ffi::{c_int, c_void};

/// Tells a kernel that this thread runs the region, and is not one that waits for work.
const RUNS_THE_REGION: i32 = -1;
const DEFAULT: i32 = -1;

/// These match `flang_loops.c` in diomp-cli.
const AMONG_THREADS: c_int = 1;
const AMONG_TEAMS: c_int = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Share {
    first: u64,
    end: u64,
}

impl Share {
    /// The `index`-th of `parts` blocks, as libomp's static schedule cuts them.
    fn part(self, index: c_int, parts: c_int) -> Self {
        let (index, parts) = (index as u64, parts.max(1) as u64);
        let (each, extra) = ((self.end - self.first) / parts, (self.end - self.first) % parts);
        let first = self.first + index * each + index.min(extra);
        Self { first, end: first + each + u64::from(index < extra) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_target_init(_kernel: usize, _launch: usize) -> i32 {
    RUNS_THE_REGION
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_target_deinit() {}

/// The body takes its thread's numbers and then each of `arguments`, of which flang has at most one.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_parallel_60(
    ident: *const Ident,
    thread: i32,
    is_parallel: i32,
    threads: i32,
    _binding: i32,
    body: *const c_void,
    _wrapper: usize,
    arguments: *const usize,
    count: i64,
    _is_strict: i32,
) {
    assert!(count <= 1, "flang passed {count} arguments to a parallel region");
    let threads = if is_parallel == 0 { 1 } else { threads };
    // SAFETY: the compiler's arguments, and libomp calls `body` as it expects.
    unsafe {
        let shared = if count == 1 { *arguments } else { 0 };
        if threads != DEFAULT {
            (stock().push_threads)(ident, thread, threads);
        }
        (stock().fork)(ident, 1, body, shared);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_flang_share(among: c_int, iterations: u64) -> Share {
    let (stock, mut share) = (stock(), Share { first: 0, end: iterations });
    if among & AMONG_TEAMS != 0 {
        share = share.part((stock.league_member)(), (stock.league_size)());
    }
    if among & AMONG_THREADS != 0 {
        share = share.part((stock.team_member)(), (stock.team_size)());
    }
    share
}

/// flang leaves out the barrier at the end of a `do`, and does not say whether it had `nowait`.
#[unsafe(no_mangle)]
extern "C" fn __diomp_flang_end_loop() {
    // SAFETY: every thread of the team comes to the same loops.
    unsafe { (stock().barrier)(&Ident::UNKNOWN, (stock().thread_number)(&Ident::UNKNOWN)) }
}

#[cfg(test)]
mod tests {
    use super::Share;

    #[test]
    fn the_parts_cover_a_loop_once_and_evenly() {
        for (end, parts) in [(0, 3), (2, 3), (7, 1), (100, 7), (u64::MAX, 5)] {
            let mut next = 0;
            for index in 0..parts {
                let part = Share { first: 0, end }.part(index, parts);
                assert_eq!(part.first, next);
                assert!(part.end - part.first <= end.div_ceil(parts as u64));
                next = part.end;
            }
            assert_eq!(next, end);
        }
    }
}
