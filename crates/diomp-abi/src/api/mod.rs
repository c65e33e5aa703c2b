//! The functions of `diomp.h`. Pointers that are only passed on are taken as `usize`.

mod atomics;
mod collectives;
mod compat;
mod drivers;
mod groups;
mod memory;
pub mod transfers;

use diomp_runtime::{Error, Result};
use std::ffi::{CStr, c_char};

fn null(name: &str) -> Error {
    Error::argument(format!("`{name}` is a null pointer"), "Pass a valid address")
}

/// The place for a result.
fn out<'a, T>(name: &str, place: Option<&'a mut T>) -> Result<&'a mut T> {
    place.ok_or_else(|| null(name))
}

/// # Safety
/// `first` is null, or valid for `count` elements.
pub unsafe fn array<'a, T>(name: &str, first: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(null(name)),
        // SAFETY: the caller's contract.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}

/// # Safety
/// `start` is null, or a string.
pub unsafe fn text(start: *const c_char) -> Option<String> {
    // SAFETY: the caller's contract.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned())
}
