//! The functions of `diomp.f90` that take an array of any type. The collectives' are made in `api/`.

use super::buffers::{assignment, start, start_of};
use super::descriptor::Descriptor;
use crate::api::transfers::{as_task, blocks};
use crate::failure::{OrEnd, status};
use crate::llvm::task::{self, Dependence};
use crate::process::runtime;
use diomp_runtime::{Dimension, Direction, Error, Result, Shape};
use std::ffi::{CStr, c_char, c_int};

type Bytes<'a> = Option<&'a usize>;

/// The destination and the source. Only the local one is checked, as the peer's buffer may be larger.
fn ends(way: Direction, dst: Descriptor, src: Descriptor, bytes: Bytes) -> Result<Ends> {
    let Some(&bytes) = bytes else {
        return Ok((dst.address(), src.address(), assignment(dst, src)?));
    };
    let (dst_bytes, src_bytes) = if way == Direction::Put { (0, bytes) } else { (bytes, 0) };
    let hint = |error: Error| error.about("with `bytes`");
    let dst = start_of(dst, "dst", dst_bytes).map_err(hint)?;
    Ok((dst, start_of(src, "src", src_bytes).map_err(hint)?, Shape::contiguous(bytes)))
}

type Ends = (usize, usize, Shape);

fn without_gaps((dst, src, shape): Ends) -> Result<(usize, usize, usize)> {
    if shape.block() == shape.bytes() {
        return Ok((dst, src, shape.bytes()));
    }
    Err(Error::argument("a section has gaps", "Pass contiguous ones, or use ompx_put or ompx_get"))
}

/// # Safety
/// The contract in diomp.h.
unsafe fn transfer(way: Direction, rank: c_int, (dst, src, shape): Ends) -> Result<()> {
    // SAFETY: the caller's contract.
    unsafe {
        match (way, shape.block() == shape.bytes()) {
            (Direction::Put, true) => runtime().put(rank, dst, src, shape.bytes()),
            (Direction::Get, true) => runtime().get(dst, rank, src, shape.bytes()),
            (Direction::Put, false) => runtime().put_shape(rank, dst, src, shape),
            (Direction::Get, false) => runtime().get_shape(dst, rank, src, shape),
        }
    }
}

/// Exports the three forms of a put or a get, whose first arguments differ in order.
macro_rules! transfers {
    ($name:literal, $way:ident, ($($first:tt)*), ($($strided:tt)*),
     $rank:ident, $dst:ident, $src:ident, $dst_stride:ident, $order:expr) => {
        const _: () = {
            #[unsafe(export_name = concat!("__diomp_f_", $name))]
            unsafe extern "C" fn now($($first)*, $src: Descriptor, bytes: Bytes) -> c_int {
                let ends = ends(Direction::$way, $dst, $src, bytes);
                // SAFETY: the contract in diomp.h.
                status($name, ends.and_then(|ends| unsafe { transfer(Direction::$way, $rank, ends) }))
            }

            #[unsafe(export_name = concat!("__diomp_f_", $name, "_strided"))]
            unsafe extern "C" fn strided(
                $($strided)*, $src: Descriptor, src_stride: usize, block: usize, count: usize,
            ) -> c_int {
                let run = || {
                    let shape = blocks(block, Dimension { count, dst_stride: $dst_stride, src_stride })?;
                    let is_put = Direction::$way == Direction::Put;
                    let dst = start_of($dst, "dst", if is_put { 0 } else { shape.dst_extent() })?;
                    let src = start_of($src, "src", if is_put { shape.src_extent() } else { 0 })?;
                    // SAFETY: the contract in diomp.h.
                    unsafe { transfer(Direction::$way, $rank, (dst, src, shape)) }
                };
                status(concat!($name, "_strided"), run())
            }

            #[unsafe(export_name = concat!("__diomp_f_", $name, "_async"))]
            unsafe extern "C" fn task(
                $($first)*, $src: Descriptor, bytes: Bytes, count: c_int, objects: *const *const Dependence,
            ) -> c_int {
                const CALL: &str = concat!($name, "_async");
                match ends(Direction::$way, $dst, $src, bytes).and_then(without_gaps).map($order) {
                    // SAFETY: the contract in diomp.h.
                    Ok(ends) => unsafe {
                        as_task(CALL, (Direction::$way, $rank), ends, task::dependences(count, objects))
                    },
                    Err(error) => status(CALL, Err(error)),
                }
            }
        };
    };
}

transfers!(
    "ompx_put", Put,
    (rank: c_int, dst: Descriptor), (rank: c_int, dst: Descriptor, dst_stride: usize),
    rank, dst, src, dst_stride, |remote_first| remote_first
);
transfers!(
    "ompx_get", Get,
    (dst: Descriptor, rank: c_int), (dst: Descriptor, dst_stride: usize, rank: c_int),
    rank, dst, src, dst_stride, |(dst, src, bytes)| (src, dst, bytes)
);

#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_f_ompx_put_signal(
    rank: c_int,
    dst: Descriptor,
    src: Descriptor,
    bytes: Bytes,
    signal: usize,
    value: u64,
) -> c_int {
    let ends = ends(Direction::Put, dst, src, bytes).and_then(without_gaps);
    // SAFETY: the contract in diomp.h.
    let result = ends.and_then(|ends| unsafe { runtime().put_signal(rank, ends, signal, value) });
    status("ompx_put_signal", result)
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_f_ompx_free(buffer: Descriptor) -> c_int {
    status("ompx_free", start(buffer, "p").and_then(|address| runtime().free(address)))
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_f_ompx_share(buffer: Descriptor, group: usize) -> c_int {
    let address = buffer.as_c_pointer().unwrap_or(buffer.address());
    status("ompx_share", runtime().with_group(group, |group| runtime().share(address, group)))
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_f_ompx_ptr(buffer: Descriptor, rank: c_int) -> usize {
    let address = start(buffer, "p").and_then(|address| runtime().peer_pointer(address, rank));
    address.or_return("ompx_ptr", |_| 0)
}

/// Fills a `character(*)`, with blanks after the message.
#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_f_ompx_error_text(text: Descriptor) {
    unsafe extern "C" {
        fn ompx_error_message() -> *const c_char;
    }
    // SAFETY: the program's variable, and a string that lasts until this thread's next failure.
    let (text, message) = unsafe {
        let text = std::slice::from_raw_parts_mut(text.address() as *mut u8, text.element_bytes());
        (text, CStr::from_ptr(ompx_error_message()).to_bytes())
    };
    text.iter_mut()
        .zip(message.iter().chain([&b' '].into_iter().cycle()))
        .for_each(|(to, from)| *to = *from);
}
