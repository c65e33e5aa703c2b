//! Fortran cannot make a list item of a handle. Its directive names an empty section of a local
//! array instead, and this thread remembers which handle that stands for.

use super::values::{characters, element, integer, text};
use crate::flang::descriptor::Descriptor;
use crate::translated::handles::Handle;
use crate::translated::storage::{self, Written};
use diomp_runtime::directive::{Section, Variable};
use diomp_runtime::{Error, Result};
use diomp_storage::{Element, Kind, Location, Meta};
use std::cell::RefCell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};

/// Spares other programs the look at a thread-local for each pointer that a kernel has.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

thread_local!(static OPEN: RefCell<Vec<(usize, Handle)>> = const { RefCell::new(Vec::new()) });

#[inline]
pub fn handle_at(marker: usize) -> Option<Handle> {
    if !IS_IN_USE.load(Ordering::Relaxed) {
        return None;
    }
    OPEN.with_borrow(|open| open.iter().rfind(|it| it.0 == marker).map(|it| it.1))
}

fn innermost() -> Handle {
    OPEN.with_borrow(|open| open.last().expect("translated code begins a directive first").1)
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_io_begin(
    marker: &mut i8,
    construct: Descriptor,
    file: Descriptor,
    line: c_int,
    device: c_int,
    condition: bool,
) {
    let device = condition.then_some(device);
    let handle = storage::begin(&text(&construct), false, device, &text(&file), line);
    // The section's upper bound.
    *marker = 0;
    IS_IN_USE.store(true, Ordering::Relaxed);
    OPEN.with_borrow_mut(|open| open.push((std::ptr::from_mut(marker) as usize, handle)));
}

/// Only the type of `array` is read.
#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_io_file(
    array: Option<Descriptor>,
    item: Descriptor,
    flags: c_int,
    location: Descriptor,
    driver: Option<Descriptor>,
    offset: Option<Descriptor>,
    metadata: Option<Descriptor>,
    strategy: Option<Descriptor>,
) {
    let (io, item) = (innermost(), text(&item).into_owned());
    let is_meta = |it: Descriptor| {
        element(it) == Element { kind: Kind::Other, size: size_of::<Meta>() }
            && it.extents().is_empty()
    };
    let check = || {
        if !metadata.is_none_or(is_meta) {
            return Err(Error::argument("its metadata are no `ompx_meta_t`", "Declare them so"));
        }
        let array = array.filter(|it| it.address() != 0).ok_or_else(|| {
            Error::argument("it is not allocated", "Allocate it, and map it unless this does")
        })?;
        Ok((element(array), offset.map_or(Ok(0), |it| integer("offset", it))?))
    };
    let (element, offset) = io.run(|_| check().map_err(|it| it.about(format_args!("`{item}`"))));
    // A string for C may end in a zero.
    let name = characters(&location).split(|byte| *byte == 0).next().unwrap_or_default();
    let blanks = name.iter().rev().take_while(|byte| **byte == b' ').count();
    let location = Location::parse(&name[..name.len() - blanks]);
    let [driver, strategy] = [driver, strategy].map(|it| Some(text(&it?).into_owned()));
    let metadata = metadata.map_or(0, |it| it.address());
    let written = Written { item, element, flags, driver, location, offset, metadata, strategy };
    // SAFETY: the program's own list item and metadata.
    unsafe { storage::add(io, written) }
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_io_open() {
    storage::ompx_io_open(innermost());
}

/// An array that is yet to be allocated has a `stand_in`, which counts as its null pointer.
#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_io_place(array: Descriptor, stand_in: Option<&usize>) {
    let variable = || -> Result<Variable> {
        if let Some(pointer) = stand_in.filter(|it| **it == 0) {
            let address = std::ptr::from_ref(pointer) as usize;
            return Ok(Variable::Pointer { address, is_const: false });
        }
        let (cause, remedy) = match array.elements() {
            Some(count) if array.is_contiguous() => {
                let bytes = count * array.element_bytes();
                return Ok(Variable::Object { address: array.address(), bytes });
            }
            Some(_) => ("it is not contiguous", "Leave out the stride, and take whole columns"),
            None => ("it is of assumed size", "Give it a section with an upper bound"),
        };
        Err(Error::argument(cause, remedy))
    };
    // SAFETY: the program's own list item, or a local of the translated code.
    let section = variable().and_then(|it| unsafe { Section::new(it, &[]) });
    innermost().run(|directive| directive.place(section, array.element_bytes()));
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_io_measure() {
    innermost().run(|directive| directive.measure());
}

/// `item` and `dimension` count from one.
#[unsafe(no_mangle)]
extern "C" fn __diomp_io_extent(item: c_int, rank: c_int, dimension: c_int) -> usize {
    let extents = innermost().run(|it| it.extents(item as usize - 1, rank as usize));
    extents[dimension as usize - 1]
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_io_ready() {
    storage::ompx_io_ready(innermost());
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_io_end() {
    if let Some((_, handle)) = OPEN.with_borrow_mut(Vec::pop) {
        storage::ompx_io_end(handle);
    }
}
