//! `#pragma ompx target device_bcast` and its kin.

use super::{KIND_BFLOAT, KINDS, RawSection, element, text};
use crate::failure::end_job;
use crate::llvm::devices;
use crate::process::runtime;
use diomp_base::Element;
use diomp_runtime::directive::{Collective, Operand};
use diomp_runtime::{Member, Name, Result};
use diomp_storage::Kind;
use std::ffi::{CStr, c_char, c_int};
use std::ptr::null;

/// `ompx_collective_t`
#[repr(C)]
pub struct RawCollective {
    pub name: *const c_char,
    pub file: *const c_char,
    pub line: c_int,
    operator: c_int,
    root: c_int,
    device: c_int,
    pub group: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_target_collective(
    call: &RawCollective,
    data: Option<&RawSection>,
    into: Option<&RawSection>,
    data_element: usize,
    into_element: usize,
) {
    let device_of = |number| {
        let number = if number == Member::NO_DEVICE { call.device } else { number };
        devices::of_directive(null(), number.into())
    };
    // SAFETY: translated code made all of these.
    unsafe { perform(call, (data, data_element), (into, into_element), device_of) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_collective_in_kernel(
    call: &RawCollective,
    data: Option<&RawSection>,
    into: Option<&RawSection>,
    data_element: usize,
    into_element: usize,
) {
    // SAFETY: as above. The host reaches all that the CPU device does.
    unsafe { perform(call, (data, data_element), (into, into_element), |_| Ok(None)) }
}

unsafe fn perform(
    call: &RawCollective,
    (data, data_element): (Option<&RawSection>, usize),
    (into, into_element): (Option<&RawSection>, usize),
    device_of: impl Fn(i32) -> Result<Option<usize>>,
) {
    let runtime = runtime();
    // SAFETY: translated code made all of these, from the program's own list items.
    unsafe {
        let _at_its_line = super::site(call.file, call.line).resume();
        let result = runtime.with_group(call.group, |group| {
            let Some(data) = data else { return runtime.barrier(group) };
            let collective = describe(call, (data, data_element), into.zip(Some(into_element)))?;
            runtime.collective_on_copies(group, &collective, device_of)
        });
        if let Err(error) = result {
            let [name, file] = [call.name, call.file].map(|it| text(it).unwrap_or_default());
            end_job(format_args!("{name} at {file}:{}", call.line), &error);
        }
    }
}

/// Each section comes with its element's code.
///
/// # Safety
/// Translated code made all of these.
pub unsafe fn describe(
    call: &RawCollective,
    data: (&RawSection, usize),
    into: Option<(&RawSection, usize)>,
) -> Result<Collective> {
    // SAFETY: the caller's contract.
    unsafe {
        Ok(Collective {
            name: name(CStr::from_ptr(call.name)),
            operator: (call.operator != 0).then_some(call.operator),
            root: call.root,
            data: operand(data.0, data.1)?,
            into: into.map(|(section, element)| operand(section, element)).transpose()?,
        })
    }
}

fn name(text: &CStr) -> Name {
    match text.to_bytes() {
        b"device_bcast" => Name::Bcast,
        b"device_allreduce" => Name::Allreduce,
        b"device_reduce" => Name::Reduce,
        b"device_reduce_scatter" => Name::ReduceScatter,
        b"device_allgather" => Name::Allgather,
        b"device_gather" => Name::Gather,
        b"device_scatter" => Name::Scatter,
        b"device_alltoall" => Name::Alltoall,
        _ => unreachable!("the translator writes no {text:?}"),
    }
}

unsafe fn operand(raw: &RawSection, code: usize) -> Result<Operand> {
    // SAFETY: translated code made it.
    let (text, section) = unsafe { (text(raw.text).unwrap_or_default(), raw.section()) };
    let section = section.map_err(|error| error.about(format_args!("`{text}`")))?;
    Ok(Operand { text, section, element_size: element(code).size, element: reducible(code) })
}

fn reducible(code: usize) -> Option<Element> {
    let diomp_storage::Element { kind, size } = element(code);
    let sizes: &[_] = match kind {
        _ if code % KINDS.len() == KIND_BFLOAT => &[Element::Bfloat16],
        Kind::Char if c_char::MIN == 0 => &[Element::U8],
        Kind::Char | Kind::Signed => &[Element::I8, Element::I16, Element::I32, Element::I64],
        Kind::Unsigned => &[Element::U8, Element::U16, Element::U32, Element::U64],
        Kind::Float => &[Element::Half, Element::Float, Element::Double],
        Kind::Bool | Kind::Complex | Kind::Other => &[],
    };
    sizes.iter().copied().find(|element| element.size() == size)
}
