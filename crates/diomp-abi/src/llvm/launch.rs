//! Runs a kernel whose arguments are plain values: directly or through libomptarget, and on a thread
//! that can have a team.

use super::source::Directive;
use super::stock::stock;
use super::types::{Arrays, KernelArgs, flag};
use super::{direct, host};
use crate::failure::OrEnd;
use crate::process::runtime;
use crate::{flang, in_kernel};
use diomp_base::Counter;
use diomp_queue::Queue;
use diomp_runtime::{Error, Result, Space, gpu};
use diomp_trace::{Activity, Kind, Party, span};
use smallvec::{SmallVec, smallvec};
use std::cell::Cell;
use std::ptr::null;

/// What the compilers pass for `teams` without `num_teams`, and for `target` alone.
const DEFAULT_TEAMS: i32 = 0;
const NO_TEAMS: i32 = -1;

pub type Words<T> = SmallVec<[T; 16]>;

#[derive(Clone, Copy)]
pub struct Launch {
    pub directive: Directive,
    pub device: usize,
    pub teams: i32,
    pub threads: i32,
    pub region: usize,
    pub args: KernelArgs,
}

// SAFETY: the directive is constant data, and the arrays of `args` are replaced before any use.
unsafe impl Send for Launch {}

impl Launch {
    /// # Safety
    /// `values` are the region's arguments, as device values.
    #[inline]
    pub unsafe fn run(self, values: &mut Words<usize>) {
        runtime().stats().add(Counter::Kernels, 1);
        // SAFETY: the caller's contract.
        unsafe {
            match self.args.flags & (KernelArgs::NO_WAIT | KernelArgs::TRACED) {
                0 => self.here(values),
                KernelArgs::TRACED => self.here_in_span(values),
                _ => host::in_background(|| self.with_a_team(values)).or_end(self.directive),
            }
        }
    }

    fn is_on_gpu(&self) -> bool {
        runtime().memory().segment(Space::Device(self.device)).gpu().is_some()
    }

    /// A `nowait` kernel for the CPU device moves to a thread of the queues. libomp gives a parallel
    /// region on one of its helper threads no others, and crashes if a task for the helpers is made
    /// meanwhile: it takes the team that the helper is in for theirs.
    unsafe fn with_a_team(self, values: &mut Words<usize>) -> Result<()> {
        thread_local!(static OWN: Cell<Option<Queue>> = const { Cell::new(None) });
        if self.is_on_gpu() {
            // SAFETY: the caller's contract.
            unsafe { self.here_in_span(values) };
            return Ok(());
        }
        let queue = OWN.get().map_or_else(|| runtime().queues().unnumbered(), Ok)?;
        OWN.set(Some(queue));
        let mut values = std::mem::take(values);
        // SAFETY: the caller's contract, which holds while it waits.
        queue.push(move || unsafe { self.here_in_span(&mut values) }).wait();
        Ok(())
    }

    #[inline(never)]
    unsafe fn here_in_span(self, values: &mut [usize]) {
        let party = Party::Device(self.device as u32);
        let _span = span(|| Activity { party, ..Activity::new(Kind::Kernel, "kernel") });
        // SAFETY: the caller's contract.
        unsafe { self.here(values) }
    }

    #[inline]
    unsafe fn here(self, values: &mut [usize]) {
        let Self { directive, device, teams, threads, region, args } = self;
        let is_in_a_team = (stock().nesting_level)() > 0 && !self.is_on_gpu();
        // A kernel that makes no league must not take the host's team for its own.
        let stays_on_thread = || teams == NO_TEAMS || (teams <= 1 && directive.is_fortran());
        let _own_team = (is_in_a_team && stays_on_thread()).then(host::TeamOfOne::enter);
        if is_in_a_team && teams == DEFAULT_TEAMS && !directive.is_fortran() {
            host::reset_league();
        }
        // SAFETY: the caller's contract.
        let launch = |values: &mut [usize]| unsafe {
            direct::launch(device, region, values)
                || with_literals(args, values, |args| {
                    let device = device as i64;
                    (stock().kernel)(directive.ident(), device, teams, threads, region, args) == 0
                })
        };
        let mut call = || match teams > 1 || threads > 0 {
            true => flang::with_sizes(teams, threads, &|| launch(&mut Words::from_slice(values))),
            false => launch(values),
        };
        let is_launched = match gpu::all().is_empty() && !gpu::has_calling_kernels() {
            true => call(),
            false => gpu::around_kernel(|| in_kernel::serve_during(device, &mut call)),
        };
        let refusal =
            || Error::system("launch the kernel", "libomptarget refused", "Run `diomp doctor`");
        is_launched.then_some(()).ok_or_else(refusal).or_end(directive);
    }
}

/// Gives `launch` arguments that leave libomptarget nothing to map.
fn with_literals<T>(
    mut args: KernelArgs,
    values: &mut [usize],
    launch: impl FnOnce(&mut KernelArgs) -> T,
) -> T {
    let sizes: Words<usize> = smallvec![size_of::<usize>(); values.len()];
    let flags: Words<u64> = smallvec![flag::LITERAL | flag::TARGET_PARAM; values.len()];
    let (bases, sizes, flags) = (values.as_mut_ptr(), sizes.as_ptr(), flags.as_ptr());
    args.count = values.len() as u32;
    args.arrays = Arrays { bases, begins: bases, sizes, flags, names: null(), mappers: null() };
    // The copies back must not start before the kernel has ended.
    args.flags &= !KernelArgs::NO_WAIT;
    args.flags &= !KernelArgs::TRACED;
    launch(&mut args)
}
