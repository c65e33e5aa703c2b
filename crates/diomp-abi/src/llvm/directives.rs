//! `target data`, `target enter data`, `target exit data` and `target update`.
//!
//! The compiler wraps a `nowait` directive in a task, so those forms do the same as the others.

use super::clauses::{Clauses, ItemList, Use};
use super::data_regions::{as_given, begin, end};
use super::source::Directive;
use super::stock::stock;
use super::types::{Arrays, Ident, Mapper, flag};
use super::{check, device_arrays, fortran, strided};
use crate::failure::OrEnd;
use crate::process::runtime;
use crate::translated::smart;
use diomp_map::{DataEnvironment, Items, Reach};
use diomp_queue::Queue;
use diomp_runtime::{Error, Result};
use diomp_trace::{Kind, span};
use std::ffi::c_char;

macro_rules! directive {
    ($kind:literal, $short:literal, $action:ident, $($name:ident: $place:ident),+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            ident: Option<&'static Ident>,
            device: i64,
            count: u32,
            bases: *mut usize,
            begins: *const usize,
            sizes: *const usize,
            flags: *const u64,
            names: *const *const c_char,
            mappers: *const Option<Mapper>,
        ) {
            // SAFETY: the compiler's names.
            let ident = fortran::or_if_unplaced(ident, names, || unsafe { fortran::by_names(names) });
            let directive = Directive { kind: $kind, ident };
            let arrays = Arrays { bases, begins, sizes, flags, names, mappers };
            // SAFETY: the compiler's arrays.
            let clauses = unsafe { Clauses::new(directive, count as usize, arrays) };
            if let Some(on) = $place(clauses, device).or_end(directive) {
                let _span = span(move || directive.activity(Kind::Construct, $short, on.device));
                $action(runtime().environment(on.device), clauses, on.queue).or_end(directive);
            }
        }
    )+};
}

// The compiler makes the same call for `target data` and for its standalone half.
directive!(
    "target data or target enter data",
    "enter data",
    enter,
    __tgt_target_data_begin_mapper: begin,
    __tgt_target_data_begin_nowait_mapper: as_given
);
directive!(
    "end of target data, or target exit data",
    "exit data",
    exit,
    __tgt_target_data_end_mapper: end,
    __tgt_target_data_end_nowait_mapper: as_given
);
directive!("target update", "update", update, __tgt_target_data_update_mapper: as_given);
directive!("target update", "update", update_in_task, __tgt_target_data_update_nowait_mapper: as_given);

fn enter(environment: &DataEnvironment, clauses: Clauses, queue: Option<Queue>) -> Result<()> {
    let mut items = ItemList::new();
    clauses.items(Use::Enter, |_| true, &mut items);
    let marks: Vec<_> = clauses.markers().filter_map(smart::mark).collect();
    // SAFETY: the program's own list items.
    let items = unsafe { Items::new(&items).on(queue).with_marks(&marks) };
    clauses.storage().around_entry(items, |items| {
        runtime().gather_for(environment, items);
        environment.enter(items, Reach::EveryRank)
    })?;
    let arrays = clauses.directive.is_fortran().then(|| device_arrays::entries(clauses));
    let is_openacc = || clauses.iter().any(|clause| clause.has(flag::HOLD));
    for (index, clause) in clauses.iter().enumerate().filter(|(_, c)| c.has(flag::RETURN_PARAM)) {
        let base = clause.storage_base();
        environment.make_whole(clause.begin, clause.size)?;
        let device_base = match environment.translate(clause.begin, clause.size) {
            Some(begin) => {
                environment.note_handed_out(begin);
                begin.wrapping_sub(clause.begin.wrapping_sub(base))
            }
            // OpenMP 5.0 makes an unmatched pointer null. 5.1 leaves it as it is, as does OpenACC.
            None if stock().version == 19 && !environment.is_unified() && !is_openacc() => 0,
            None => base,
        };
        clauses.set_base(index, device_base);
    }
    arrays.inspect(|arrays| device_arrays::give_back(environment, clauses, arrays));
    Ok(())
}

fn exit(environment: &DataEnvironment, clauses: Clauses, queue: Option<Queue>) -> Result<()> {
    let mut items = ItemList::new();
    clauses.items(Use::Existing, |clause| !clause.has(flag::ATTACH), &mut items);
    // SAFETY: the program's own list items.
    clauses.storage().around_exit(|| environment.exit(unsafe { Items::new(&items).on(queue) }))
}

fn update(environment: &DataEnvironment, clauses: Clauses, queue: Option<Queue>) -> Result<()> {
    let mut items = ItemList::new();
    clauses.items(Use::Existing, |clause| !strided::is_strided(clause), &mut items);
    check::update(environment, clauses, &items);
    // SAFETY: the program's own list items.
    let items = unsafe { Items::new(&items).on(queue) };
    clauses.storage().around_update(|| environment.update(items))?;
    for (index, clause) in clauses.iter().enumerate().filter(|(_, c)| strided::is_strided(c)) {
        let label = clauses.label(index, &clause);
        let (begin, shape) =
            strided::section(clauses, &clause).map_err(|error| error.about(label))?;
        let mut item = clause.item(Use::Existing, label);
        (item.base, item.begin, item.size) = (begin, begin, shape.src_extent());
        check::update(environment, clauses, &[item]);
        // SAFETY: the program's own section, of which only the shape is touched.
        let items = unsafe { Items::new(std::slice::from_ref(&item)).on(queue) };
        environment.update_strided(items, &shape)?;
    }
    Ok(())
}

fn update_in_task(
    environment: &DataEnvironment,
    clauses: Clauses,
    queue: Option<Queue>,
) -> Result<()> {
    // Its descriptor is on the stack of the thread that made the task, which has moved on.
    match clauses.iter().enumerate().find(|(_, clause)| clause.has(flag::NON_CONTIGUOUS)) {
        None => update(environment, clauses, queue),
        Some((index, clause)) => Err(Error::argument(
            format!(
                "{}: the compiler does not keep a strided section's shape for `nowait`",
                clauses.label(index, &clause)
            ),
            "Drop `nowait`, or put the update in a `task`",
        )),
    }
}
