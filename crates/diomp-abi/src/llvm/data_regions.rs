//! Ends a `target data` region on the device where it began.
//!
//! Without a `device` clause the compiler asks for the default device at both ends, and that may
//! have changed in between. Its calls are also those of `enter data` and `exit data`, so two calls
//! count as a region's ends if they share a position, their map types and an array on the stack.

use super::clauses::Clauses;
use super::devices::{self, DEFAULT, Destination};
use super::types::{Ident, flag};
use diomp_runtime::Result;
use rustc_hash::{FxHashMap, FxHasher};
use std::cell::RefCell;
use std::hash::Hasher;

#[derive(PartialEq)]
struct Construct {
    position: *const Ident,
    map_types: u64,
}

thread_local! {
    /// By the address of the array, so what `enter data` leaves here is bounded by the stack.
    static OPEN: RefCell<FxHashMap<usize, (Construct, Option<Destination>)>> = RefCell::default();
}

/// None if the device is explicit, or if there is no position to go by.
fn construct(clauses: Clauses, device: i64) -> Option<Construct> {
    let position = clauses.directive.ident.filter(|it| device == DEFAULT && !it.is_nowhere())?;
    let mut map_types = FxHasher::default();
    // The end of a region does not repeat `present`.
    clauses.iter().for_each(|clause| map_types.write_u64(clause.flags & !flag::PRESENT));
    Some(Construct { position, map_types: map_types.finish() })
}

pub fn begin(clauses: Clauses, device: i64) -> Result<Option<Destination>> {
    let on = as_given(clauses, device)?;
    if let Some(construct) = construct(clauses, device) {
        // The table is gone only while the thread exits.
        let _ = OPEN
            .try_with(|open| open.borrow_mut().insert(clauses.place_of_base(0), (construct, on)));
    }
    Ok(on)
}

pub fn end(clauses: Clauses, device: i64) -> Result<Option<Destination>> {
    let began = construct(clauses, device).and_then(|construct| {
        let open = OPEN.try_with(|open| open.borrow_mut().remove(&clauses.place_of_base(0)));
        open.ok()?.filter(|(began, _)| *began == construct)
    });
    began.map_or_else(|| as_given(clauses, device), |(_, on)| Ok(on))
}

/// For a directive that cannot be part of a region.
pub fn as_given(clauses: Clauses, device: i64) -> Result<Option<Destination>> {
    devices::destination(clauses.directive.ident(), device)
}
