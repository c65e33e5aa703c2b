//! Fortran's values, read from their descriptors.

use crate::flang::descriptor::Descriptor;
use diomp_runtime::{Error, Result};
use diomp_storage::{Element, Kind};
use std::borrow::Cow;
use std::ffi::c_int;

pub fn element(data: Descriptor) -> Element {
    // The `CFI_type_*` of flang, which gives its wider logicals those of `int_least*_t`.
    let kind = match data.type_code() {
        39 | 13..=15 => Kind::Bool,
        1..=24 => Kind::Signed,
        25 | 27..=31 => Kind::Float,
        32 | 34..=38 => Kind::Complex,
        40 => Kind::Char,
        45..=49 => Kind::Unsigned,
        _ => Kind::Other,
    };
    Element { kind, size: data.element_bytes().max(1) }
}

/// Of a `character(*)` argument.
pub fn characters(string: &Descriptor) -> &[u8] {
    match string.element_bytes() {
        0 => &[],
        // SAFETY: a descriptor gives the place and the length of its value.
        bytes => unsafe { std::slice::from_raw_parts(string.address() as *const u8, bytes) },
    }
}

pub fn text(string: &Descriptor) -> Cow<'_, str> {
    String::from_utf8_lossy(characters(string))
}

/// The argument `name`, of any kind.
pub fn integer(name: &str, value: Descriptor) -> Result<i64> {
    let (Element { kind, size }, at) = (element(value), value.address());
    // SAFETY: a descriptor gives the place and the type of its value.
    Ok(unsafe {
        match (kind, size, value.extents()) {
            (Kind::Signed, 1, []) => (at as *const i8).read().into(),
            (Kind::Signed, 2, []) => (at as *const i16).read_unaligned().into(),
            (Kind::Signed, 4, []) => (at as *const i32).read_unaligned().into(),
            (Kind::Signed, 8, []) => (at as *const i64).read_unaligned(),
            _ => return Err(Error::argument(format!("`{name}` is no integer"), "Give it one")),
        }
    })
}

pub fn small_integer(name: &str, value: Descriptor) -> Result<c_int> {
    let value = integer(name, value)?;
    let too_large = |_| Error::argument(format!("`{name}` is {value}"), "Keep it within 32 bits");
    value.try_into().map_err(too_large)
}
