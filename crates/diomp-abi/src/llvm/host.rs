//! What the runtime needs to know of the host's OpenMP threads.

use super::stock::stock;
use super::types::Ident;
use diomp_runtime::Host;
use diomp_smart::{Team, core_count};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BACKGROUND_KERNELS: AtomicUsize = AtomicUsize::new(0);

pub const OPENMP: Host = Host {
    default_device: || usize::try_from((stock().default_device)()).ok(),
    workers_spin,
    run_tasks: super::task::run_ready,
    before_exit: crate::process::before_exit,
    team: Team {
        run: run_on_team,
        leaves_a_core: || (stock().max_threads)() < core_count() as i32,
    },
    prepare_thread,
    is_device_image: super::loaded::Image::is_at,
    fatal: |call, error| crate::failure::end_job(call, error),
};

/// Milliseconds for which the team of a queue's thread spins after a kernel. Several such teams may
/// share the cores with the program's own.
const QUEUE_BLOCK_TIME: i32 = 1;

fn prepare_thread() {
    diomp_device::cpu::use_all_cores();
    (stock().set_block_milliseconds)(QUEUE_BLOCK_TIME.min((stock().block_milliseconds)()));
}

type Share<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// As a `parallel` region would.
fn run_on_team(share: Share) {
    extern "C" fn member(_: usize, _: usize, share: &Share) {
        share((stock().team_member)() as usize, (stock().team_size)() as usize);
    }
    if (stock().nesting_level)() > 0 || (stock().in_explicit_task)() != 0 {
        return share(0, 1);
    }
    // SAFETY: libomp passes its one argument on to `member`, and returns after all have.
    unsafe { (stock().fork)(&Ident::UNKNOWN, 1, member as *const _, &share) }
}

/// While it lasts, this thread has a team to itself.
pub struct TeamOfOne(i32);

impl TeamOfOne {
    pub fn enter() -> Self {
        // SAFETY: the caller's own number. The region ends on this thread, in `drop`.
        unsafe {
            let thread = (stock().thread_number)(&Ident::UNKNOWN);
            (stock().serialize)(&Ident::UNKNOWN, thread);
            Self(thread)
        }
    }
}

impl Drop for TeamOfOne {
    fn drop(&mut self) {
        // SAFETY: as in `enter`.
        unsafe { (stock().end_serialized)(&Ident::UNKNOWN, self.0) }
    }
}

/// Before a `teams` without sizes in a parallel region. A worker keeps those of the last league that it
/// served in, and libomp then skips choosing new ones and aborts.
pub fn reset_league() {
    // SAFETY: the caller's own number, and zeros for the default sizes.
    unsafe { (stock().push_teams)(&Ident::UNKNOWN, (stock().thread_number)(&Ident::UNKNOWN), 0, 0) }
}

fn workers_spin() -> bool {
    // As with `OMP_WAIT_POLICY=active`. By default they sleep after 200 ms.
    (stock().block_milliseconds)() > 500
        && (stock().nesting_level)() == 0
        && BACKGROUND_KERNELS.load(Relaxed) == 0
}

/// Runs a `nowait` or `async` kernel, whose thread is at work even while the program's own is serial.
pub fn in_background<T>(launch: impl FnOnce() -> T) -> T {
    BACKGROUND_KERNELS.fetch_add(1, Relaxed);
    let result = launch();
    BACKGROUND_KERNELS.fetch_sub(1, Relaxed);
    result
}
