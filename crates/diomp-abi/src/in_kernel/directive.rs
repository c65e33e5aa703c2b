//! `#pragma ompx` in a kernel. Its description is in the kernel's memory, pointers and all.

use crate::failure::end_job;
use crate::process::runtime;
use crate::translated::{self, RawCollective, RawSection};
use diomp_runtime::kernels::Request;
use diomp_runtime::{Arguments, LocalBuffers, Name, Result};
use std::ffi::CString;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// `operands` are the addresses of two sections, or zero, each with its element's code.
pub async fn perform(request: &Request, call: usize, operands: [(usize, usize); 2]) {
    // SAFETY: translated code made it, and any bits are valid.
    let mut call: RawCollective = unsafe { read(request, call).await };
    let name = text(request, call.name as usize).await;
    let file = std::mem::replace(&mut call.file, std::ptr::null()) as usize;
    call.name = name.as_ptr();
    if let Err(error) = run(request, &call, operands).await {
        let (name, file) = (name.to_string_lossy(), text(request, file).await);
        end_job(format_args!("{name} at {}:{}", file.to_string_lossy(), call.line), &error);
    }
}

async fn run(request: &Request, call: &RawCollective, operands: [(usize, usize); 2]) -> Result<()> {
    let group = runtime().with_group(call.group, |group| Ok(Arc::clone(group)))?;
    let mut sections = Vec::new();
    for (address, _) in operands.into_iter().filter(|(address, _)| *address != 0) {
        // SAFETY: as above.
        let mut section: RawSection = unsafe { read(request, address).await };
        let (name, mut pointer) = (text(request, section.text as usize).await, Box::new(0usize));
        section.text = name.as_ptr();
        if section.is_pointer() {
            // SAFETY: the program's own pointer.
            *pointer = unsafe { read(request, section.variable).await };
            section.variable = &raw const *pointer as usize;
        }
        sections.push((section, name, pointer));
    }
    let operand = |index: usize| Some((&sections.get(index)?.0, operands[index].1));
    let arguments = match operand(0) {
        // SAFETY: everything that they point at is the host's now, or is only an address.
        Some(data) => unsafe { translated::describe(call, data, operand(1)) }
            .and_then(|collective| runtime().arguments_of(&group, &collective, |_| Ok(None)))?,
        None => {
            let buffers = Ok(LocalBuffers::new());
            Arguments { name: Name::Barrier, buffers, count: 0, reduction: None, root: 0 }
        }
    };
    request.collective(&group, arguments).await
}

/// # Safety
/// Any bits are a valid `T`.
async unsafe fn read<T>(request: &Request, address: usize) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's contract.
    unsafe {
        let bytes = std::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>());
        request.slot.read(address, bytes).await;
        value.assume_init()
    }
}

/// It reads no further than the end of the aligned piece in which the text ends.
async fn text(request: &Request, mut address: usize) -> CString {
    const PIECE: usize = 64;
    let mut bytes = Vec::new();
    while !bytes.contains(&0) {
        let start = bytes.len();
        bytes.resize(start + PIECE - address % PIECE, 0);
        request.slot.read(address, &mut bytes[start..]).await;
        address += bytes.len() - start;
    }
    bytes.truncate(bytes.iter().position(|byte| *byte == 0).unwrap_or_default());
    CString::new(bytes).unwrap_or_default()
}
