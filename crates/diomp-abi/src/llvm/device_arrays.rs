//! `use_device_addr` of a Fortran array that has a descriptor.
//!
//! In the region, the host reads the descriptor that one of the entries gives back. That of the device
//! would not do: it may be out of reach, or never have been filled. So it gets a copy of the host's own,
//! with the device's address. flang does not always mark the entry, so every array gets one.

use super::clauses::{Clause, Clauses};
use super::types::flag;
use crate::flang::descriptor::Descriptor;
use diomp_map::DataEnvironment;
use rustc_hash::FxHashMap;
use std::cell::RefCell;

const WORD: usize = size_of::<usize>();

thread_local! {
    /// By the entry's place on the stack. Each stays until its place is used again.
    static COPIES: RefCell<FxHashMap<usize, Box<[usize]>>> = RefCell::default();
}

/// The entries that flang reads back, as they were passed.
pub fn entries(clauses: Clauses) -> Vec<(usize, Clause)> {
    const ALONE: u64 = flag::TO | flag::ALWAYS | flag::RETURN_PARAM;
    let is_read_back = |(index, it): &(usize, Clause)| {
        let elements = clauses.iter().nth(index + 2).filter(|next| next.has(flag::PTR_AND_OBJ));
        let is_after_address = it.begin == it.base.wrapping_add(WORD);
        it.flags == ALONE || (is_after_address && elements.is_some_and(|next| next.base == it.base))
    };
    clauses.iter().enumerate().filter(is_read_back).collect()
}

pub fn give_back(environment: &DataEnvironment, clauses: Clauses, entries: &[(usize, Clause)]) {
    for &(index, entry) in entries {
        // SAFETY: the compiler's pointer.
        let Some(array) = (unsafe { Descriptor::behind(entry.base) }) else { continue };
        let words = (entry.begin + entry.size - entry.base) / WORD;
        // SAFETY: the entry ends where the descriptor does.
        let mut copy: Box<[usize]> =
            Box::from(unsafe { std::slice::from_raw_parts(entry.base as *const usize, words) });
        let bytes = array.elements().unwrap_or(0) * array.element_bytes();
        if let Some(address) = environment.translate(array.address(), bytes) {
            copy[0] = address;
            if entry.has(flag::RETURN_PARAM) {
                environment.note_handed_out(address);
            }
        }
        clauses.set_base(index, copy.as_ptr() as usize);
        COPIES.with_borrow_mut(|copies| copies.insert(clauses.place_of_base(index), copy));
    }
}
