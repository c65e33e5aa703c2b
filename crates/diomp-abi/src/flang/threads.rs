//! Parallel regions, and the loops that their threads share.

use super::league;
use crate::llvm::{Ident, stock};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// These match `flang_inlined.c` in diomp-cli.
const AMONG_THREADS: c_int = 1;
const AMONG_TEAMS: c_int = 2;

type Body = unsafe extern "C" fn(thread: usize, bound: usize, shared: usize);

struct Region {
    body: Body,
    shared: usize,
    /// libomp's nesting level inside it.
    level: c_int,
    thread_limit: Option<i32>,
    /// Each thread flips its own as it ends its share of a loop.
    turns: SmallVec<[AtomicBool; 256]>,
}

thread_local!(static REGION: Cell<*const Region> = const { Cell::new(std::ptr::null()) });

/// Gives the turns of this thread's team, unless that is not one of flang's on the device.
fn with_turns(use_turns: impl FnOnce(&[AtomicBool], usize)) -> Option<()> {
    // SAFETY: `member` is further up this thread's stack.
    let region = unsafe { REGION.get().as_ref() };
    let region = region.filter(|region| region.level == (stock().nesting_level)())?;
    use_turns(&region.turns, (stock().team_member)() as usize);
    Some(())
}

/// That of the kernel's launch, which libomp does not know.
fn thread_limit() -> Option<i32> {
    // SAFETY: as in `with_turns`.
    league::thread_limit().or(unsafe { REGION.get().as_ref() }.and_then(|it| it.thread_limit))
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_flang_thread_limit() -> c_int {
    thread_limit().unwrap_or(c_int::MAX).min((stock().thread_limit)())
}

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

/// `threads` is -1 without `num_threads`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_parallel_60(
    ident: *const Ident,
    thread: i32,
    is_parallel: i32,
    threads: i32,
    _binding: i32,
    body: Body,
    _wrapper: usize,
    arguments: *const usize,
    count: i64,
    _is_strict: i32,
) {
    extern "C" fn member(thread: usize, bound: usize, region: &Region) {
        let outer = REGION.replace(region);
        // SAFETY: the compiler's function, with the arguments that it expects.
        unsafe { (region.body)(thread, bound, region.shared) };
        REGION.set(outer);
    }
    assert!(count <= 1, "flang passed {count} arguments to a parallel region");
    let (stock, mut wanted) = (stock(), if is_parallel == 0 { 1 } else { threads });
    let unlimited = if wanted > 0 { wanted } else { (stock.max_threads)() };
    let thread_limit = thread_limit();
    if let Some(limit) = thread_limit {
        wanted = unlimited.min(limit);
    }
    let turns = (0..unlimited).map(|_| AtomicBool::new(false)).collect();
    // SAFETY: the compiler's arguments. libomp passes `region` on, and returns after all threads.
    unsafe {
        let shared = if count == 1 { *arguments } else { 0 };
        let region =
            Region { body, shared, level: (stock.nesting_level)() + 1, thread_limit, turns };
        if wanted > 0 {
            (stock.push_threads)(ident, thread, wanted);
        }
        (stock.fork)(ident, 1, member as *const _, &region);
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
    with_turns(|turns, me| turns[me].store(!turns[me].load(Relaxed), Release));
    // SAFETY: every thread of the team comes to the same loops.
    unsafe { (stock().barrier)(&Ident::UNKNOWN, (stock().thread_number)(&Ident::UNKNOWN)) }
}

/// libomp knows nothing of flang's loops on a device, and would let the threads take turns. Their
/// shares are blocks, so a thread's turn comes when all before it have ended theirs.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_ordered(ident: *const Ident, thread: i32) {
    let waited = with_turns(|turns, me| {
        for earlier in &turns[..me] {
            while earlier.load(Acquire) == turns[me].load(Relaxed) {
                std::thread::yield_now();
            }
        }
    });
    // SAFETY: the compiler's arguments.
    waited.unwrap_or_else(|| unsafe { (stock().ordered)(ident, thread) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_end_ordered(ident: *const Ident, thread: i32) {
    // SAFETY: the compiler's arguments.
    with_turns(|_, _| ()).unwrap_or_else(|| unsafe { (stock().end_ordered)(ident, thread) });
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
