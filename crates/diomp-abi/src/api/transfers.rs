//! Put, get, fence and signals.

use crate::failure::{OrEnd, status};
use crate::llvm::detached;
use crate::llvm::task::{self, Dependence};
use crate::process::runtime;
use diomp_runtime::{Dimension, Direction, Error, Result, Shape};
use std::ffi::c_int;

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_put(rank: c_int, dst: usize, src: usize, bytes: usize) -> c_int {
    // SAFETY: the contract in diomp.h.
    status("ompx_put", unsafe { runtime().put(rank, dst, src, bytes) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_get(dst: usize, rank: c_int, src: usize, bytes: usize) -> c_int {
    // SAFETY: the contract in diomp.h.
    status("ompx_get", unsafe { runtime().get(dst, rank, src, bytes) })
}

/// Without dependences it starts at once, so that a fence completes it too.
pub unsafe fn as_task(
    call: &'static str,
    (direction, rank): (Direction, c_int),
    ends: (usize, usize, usize),
    dependences: Result<Vec<Dependence>>,
) -> c_int {
    // SAFETY: the contract in diomp.h.
    let start = move |end: &_| unsafe { runtime().start_transfer(direction, rank, ends, end) };
    let result = runtime().check_rank(rank).and(dependences).and_then(|dependences| {
        let is_ready = dependences.is_empty();
        let end = detached(dependences, move |end| {
            if !is_ready {
                start(&end).or_end(call);
            }
        })?;
        if is_ready { start(&end) } else { Ok(()) }
    });
    status(call, result)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_put_async(
    rank: c_int,
    dst: usize,
    src: usize,
    bytes: usize,
    count: c_int,
    objects: *const *const Dependence,
) -> c_int {
    // SAFETY: the contract in diomp.h.
    unsafe {
        as_task(
            "ompx_put_async",
            (Direction::Put, rank),
            (dst, src, bytes),
            task::dependences(count, objects),
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_get_async(
    dst: usize,
    rank: c_int,
    src: usize,
    bytes: usize,
    count: c_int,
    objects: *const *const Dependence,
) -> c_int {
    // SAFETY: the contract in diomp.h.
    unsafe {
        as_task(
            "ompx_get_async",
            (Direction::Get, rank),
            (src, dst, bytes),
            task::dependences(count, objects),
        )
    }
}

pub fn blocks(block: usize, dimension: Dimension) -> Result<Shape> {
    if dimension.count > 1 && dimension.dst_stride < block {
        return Err(Error::argument(
            format!(
                "blocks of {block} bytes would overlap at a destination stride of {}",
                dimension.dst_stride
            ),
            "Give strides in bytes, from the start of one block to the start of the next",
        ));
    }
    Shape::contiguous(block).repeat(dimension)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_put_strided(
    rank: c_int,
    dst: usize,
    dst_stride: usize,
    src: usize,
    src_stride: usize,
    block: usize,
    count: usize,
) -> c_int {
    let shape = blocks(block, Dimension { count, dst_stride, src_stride });
    // SAFETY: the contract in diomp.h.
    let result = shape.and_then(|shape| unsafe { runtime().put_shape(rank, dst, src, shape) });
    status("ompx_put_strided", result)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_get_strided(
    dst: usize,
    dst_stride: usize,
    rank: c_int,
    src: usize,
    src_stride: usize,
    block: usize,
    count: usize,
) -> c_int {
    let shape = blocks(block, Dimension { count, dst_stride, src_stride });
    // SAFETY: the contract in diomp.h.
    let result = shape.and_then(|shape| unsafe { runtime().get_shape(dst, rank, src, shape) });
    status("ompx_get_strided", result)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_fence() -> c_int {
    status("ompx_fence", runtime().fence())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_put_signal(
    rank: c_int,
    dst: usize,
    src: usize,
    bytes: usize,
    signal: usize,
    value: u64,
) -> c_int {
    // SAFETY: the contract in diomp.h.
    let result = unsafe { runtime().put_signal(rank, (dst, src, bytes), signal, value) };
    status("ompx_put_signal", result)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_signal_wait(signal: usize, at_least: u64) -> c_int {
    status("ompx_signal_wait", runtime().signal_wait(signal, 1, at_least).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_signal_wait_any(
    signals: usize,
    count: usize,
    at_least: u64,
    which: Option<&mut usize>,
) -> c_int {
    let reached = runtime().signal_wait(signals, count, at_least);
    status("ompx_signal_wait_any", reached.map(|index| which.map_or((), |which| *which = index)))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_signal_fetch(signal: usize) -> u64 {
    runtime().signal_fetch(signal).or_return("ompx_signal_fetch", |_| 0)
}
