//! `target`: map, launch with every argument a plain value, and unmap.

use super::clauses::{Clause, Clauses, ItemList, Use};
use super::launch::{Launch, Words};
use super::source::Directive;
use super::types::{Ident, KernelArgs, flag};
use super::{check, devices, fortran, host};
use crate::failure::OrEnd;
use crate::process::runtime;
use crate::translated::smart;
use diomp_base::Counter;
use diomp_device::{Rows, Way, describe_copy};
use diomp_map::{DataEnvironment, Items, Reach, Watch, layout_like};
use diomp_queue::Queue;
use diomp_runtime::{Block, Error, Result, Runtime, Space};
use diomp_trace::{Kind, span};
use std::ffi::c_int;

/// Tells the compiled code to run the host's version of the region.
const RUN_ON_HOST: c_int = -1;

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_kernel(
    ident: Option<&'static Ident>,
    device: i64,
    teams: i32,
    threads: i32,
    region: usize,
    args: &KernelArgs,
) -> c_int {
    let ident = fortran::or_if_unplaced(ident, args.arrays.names, || fortran::by_kernel(region));
    if diomp_trace::is_on() && args.flags & KernelArgs::TRACED == 0 {
        // SAFETY: the compiler's arguments.
        return unsafe { again_in_span(ident, device, teams, threads, region, args) };
    }
    let directive = Directive { kind: "target", ident };
    let Some(on) = devices::destination(directive.ident(), device).or_end(directive) else {
        return RUN_ON_HOST;
    };
    check_version(args.version).or_end(directive);
    let launch = Launch { directive, device: on.device, teams, threads, region, args: *args };
    // SAFETY: the compiler's arrays.
    let clauses = unsafe { Clauses::new(directive, args.count as usize, args.arrays) };
    let (runtime, space) = (runtime(), Space::Device(on.device));
    let environment = runtime.environment(on.device);
    Kernel { runtime, environment, space, clauses, queue: on.queue }.run(launch).or_end(directive);
    0
}

/// An empty region is so short that a span's two tests, and its kernel's, would show in its time.
#[cold]
#[inline(never)]
unsafe fn again_in_span(
    ident: Option<&'static Ident>,
    device: i64,
    teams: i32,
    threads: i32,
    region: usize,
    args: &KernelArgs,
) -> c_int {
    let directive = Directive { kind: "target", ident };
    let Some(on) = devices::destination(directive.ident(), device).or_end(directive) else {
        return RUN_ON_HOST;
    };
    check_version(args.version).or_end(directive);
    let _span = span(|| directive.activity(Kind::Construct, "target", on.device));
    let mut args = *args;
    args.flags |= KernelArgs::TRACED;
    // SAFETY: the compiler's arguments.
    unsafe { __tgt_target_kernel(ident, device, teams, threads, region, &args) }
}

fn check_version(version: u32) -> Result<()> {
    if version == KernelArgs::VERSION {
        return Ok(());
    }
    let cause = format!("its arguments are of version {version}, not {}", KernelArgs::VERSION);
    Err(Error::system("launch the kernel", cause, "Recompile this file with `diomp cc`"))
}

struct Kernel {
    runtime: &'static Runtime,
    environment: &'static DataEnvironment,
    space: Space,
    clauses: Clauses,
    queue: Option<Queue>,
}

impl Kernel {
    fn run(&self, launch: Launch) -> Result<()> {
        let mut list = ItemList::new();
        self.clauses.items(Use::Kernel, |_| true, &mut list);
        // SAFETY: the program's own list items.
        let items = unsafe { Items::new(&list).on(self.queue) };
        let (environment, storage, maps) =
            (self.environment, self.clauses.storage(), !list.is_empty());
        self.runtime.gather_for(environment, items);
        storage.around_entry(items, |items| {
            if maps { environment.enter(items, Reach::ThisRank) } else { Ok(()) }
        })?;
        let mut private = Vec::new();
        let mut values = self.arguments(&mut private)?;
        let memory = self.runtime.memory();
        let is_mapped = |clause: &Clause| !clause.has(flag::LITERAL | flag::PRIVATE);
        let used = || self.clauses.iter().filter(is_mapped).map(|it| (it.begin, it.size));
        let watch = if environment.is_checked() { self.watch(&launch)? } else { None };
        let work = move || {
            // SAFETY: the compiler's launch, whose arguments are now device values.
            let mut run = || unsafe { launch.run(&mut values) };
            match watch {
                None => run(),
                Some(watch) => watch.around(&mut run),
            }
            private.into_iter().rev().for_each(|block| memory.free(block));
        };
        match self.queue {
            Some(queue) => environment.note_use(queue.push(|| host::in_background(work)), used()),
            None => {
                environment.await_copies(used());
                work();
            }
        }
        storage.around_exit(|| if maps { environment.exit(items) } else { Ok(()) })
    }

    #[cold]
    fn watch(&self, launch: &Launch) -> Result<Option<Box<Watch>>> {
        let is_deferred = self.queue.is_some() || launch.args.flags & KernelArgs::NO_WAIT != 0;
        Ok(check::watch(self.environment, self.clauses, &self.smart_windows()?, is_deferred))
    }

    fn arguments(&self, private: &mut Vec<Block>) -> Result<Words<usize>> {
        let mut values = Words::new();
        // For each clause that is an argument: its value less its base.
        let mut shifts = Words::<usize>::new();
        let windows = self.smart_windows()?;
        for (index, clause) in self.clauses.iter().enumerate() {
            let mut shift = 0;
            if clause.has(flag::TARGET_PARAM) {
                let mut base = clause.base;
                if clause.has(flag::PRIVATE) && !clause.has(flag::LITERAL) {
                    let block = self.private_copy(&clause);
                    let block =
                        block.map_err(|error| error.about(self.clauses.label(index, &clause)))?;
                    let begin = if clause.has(flag::ATTACH) { clause.base } else { clause.begin };
                    shift = block.address().wrapping_sub(begin);
                    private.push(block);
                } else if !clause.has(flag::LITERAL) {
                    base = clause.storage_base();
                    let window = windows.iter().find(|(pointer, _)| *pointer == base);
                    shift = window
                        .map_or_else(|| self.shift(clause.begin, clause.size), |(_, shift)| *shift);
                } else if let Some((_, moved)) =
                    windows.iter().find(|(pointer, _)| *pointer == base)
                {
                    // A pointer that is `firstprivate`.
                    shift = *moved;
                }
                values.push(base.wrapping_add(shift));
            } else if clause.flags & flag::LAMBDA_CAPTURE == flag::LAMBDA_CAPTURE {
                let lambda_shift = clause.parent().and_then(|parent| shifts.get(parent));
                self.redirect_capture(&clause, lambda_shift.copied().unwrap_or(0));
            }
            shifts.push(shift);
        }
        Ok(values)
    }

    /// The shift for each pointer that a smart loop reaches a window through. Any other kernel has
    /// its smart sections made whole.
    fn smart_windows(&self) -> Result<Vec<(usize, usize)>> {
        if !diomp_smart::any_mapped() {
            return Ok(Vec::new());
        }
        // SAFETY: the construct's own markers.
        let windows = self.clauses.markers().find_map(|marker| unsafe { smart::windows(marker) });
        for clause in self.clauses.iter() {
            let is_capture = clause.flags & flag::LAMBDA_CAPTURE == flag::LAMBDA_CAPTURE;
            if is_capture || (windows.is_none() && !clause.has(flag::LITERAL | flag::PRIVATE)) {
                self.environment.make_whole(
                    clause.begin,
                    if clause.has(flag::ATTACH) { 0 } else { clause.size },
                )?;
            }
        }
        Ok(windows.unwrap_or_default())
    }

    /// From a host address to its device copy. What is not mapped keeps its address.
    fn shift(&self, begin: usize, size: usize) -> usize {
        self.environment.translate(begin, size).map_or(0, |device| device.wrapping_sub(begin))
    }

    fn private_copy(&self, clause: &Clause) -> Result<Block> {
        // With `ATTACH` the base is a pointer or descriptor, whose copy points into the device.
        let is_pointer = clause.has(flag::ATTACH);
        let source = if is_pointer { clause.base } else { clause.begin };
        let layout = layout_like(clause.base, source, clause.size);
        let block = self.runtime.memory().allocate(self.space, layout)?;
        if is_pointer || clause.has(flag::TO) {
            let _span = span(|| {
                let (gpu, copy) = (
                    self.runtime.gpu_of(self.space),
                    Rows::single(block.address(), source, clause.size),
                );
                // SAFETY: as in `upload`.
                unsafe { describe_copy(Way::ToDevice, gpu, "firstprivate", std::iter::once(copy)) }
            });
            self.upload(block.address(), source, clause.size);
        }
        if is_pointer {
            self.store(
                block.address(),
                clause.storage_base().wrapping_add(self.shift(clause.begin, 0)),
            );
        }
        Ok(block)
    }

    /// Points a capture, in the device's copy of its lambda, at the device's copy of its target.
    fn redirect_capture(&self, capture: &Clause, lambda_shift: usize) {
        if lambda_shift != 0
            && let Some(target) = self.environment.translate(capture.begin, capture.size)
        {
            let (place, environment) = (capture.base.wrapping_add(lambda_shift), self.environment);
            let Some(queue) = self.queue else { return self.store(place, target) };
            // After the queued copy of the lambda, which would undo it.
            queue.push(move || {
                let value = &raw const target as usize;
                // SAFETY: from a local, into a mapping that this queue frees only afterwards.
                unsafe { environment.upload(place, value..value + size_of::<usize>()) }
            });
        }
    }

    fn store(&self, device: usize, value: usize) {
        self.upload(device, &raw const value as usize, size_of::<usize>());
    }

    fn upload(&self, device: usize, host: usize, bytes: usize) {
        let (target, stats) =
            (self.runtime.memory().segment(self.space).device(), self.runtime.stats());
        // SAFETY: from one of the kernel's arguments or a local, into the argument's device copy.
        stats.time_transfer(|| unsafe { target.upload(device, host, bytes) });
        stats.add(Counter::BytesToDevice, bytes);
    }
}
