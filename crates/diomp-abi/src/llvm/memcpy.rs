//! `omp_target_memcpy` and its `_rect` and `_async` forms.

use super::devices;
use super::task::{self, Dependence};
use crate::failure::{OrEnd, status, warn};
use crate::process::runtime;
use diomp_runtime::{Dimension, Endpoint, Error, ErrorKind, Memcpy, Result, Shape};
use std::ffi::c_int;

/// One end as the program passes it: address, offset and device number.
type End = (usize, usize, c_int);

fn endpoint((address, offset, device): End) -> Result<Endpoint> {
    Ok(match devices::remote(device) {
        Some((rank, space)) => Endpoint { address, offset, space, rank: Some(rank) },
        None => Endpoint { address, offset, space: devices::space(device)?, rank: None },
    })
}

fn null_pointer() -> Error {
    Error::argument("an argument is null or zero", "Pass valid addresses and sizes")
}

/// With `dependences`, the copy is asynchronous.
///
/// # Safety
/// An end that is not global memory is valid for `shape` until the copy is complete.
unsafe fn copy(
    call: &'static str,
    (dst, src, shape): (End, End, Shape),
    dependences: Option<Result<Vec<Dependence>>>,
) -> c_int {
    let is_empty = shape.bytes() == 0;
    if !is_empty && (dst.0 == 0 || src.0 == 0) {
        return warn(call, &null_pointer());
    }
    let runtime = runtime();
    let start = || {
        let memcpy = Memcpy { dst: endpoint(dst)?, src: endpoint(src)?, shape };
        // SAFETY: the caller's contract.
        let now = move |memcpy| if is_empty { Ok(()) } else { unsafe { runtime.memcpy(memcpy) } };
        match dependences.transpose()? {
            // What it names may not exist until its predecessors have run.
            Some(list) if !list.is_empty() => task::spawn(list, move || now(memcpy).or_end(call)),
            Some(none) if !is_empty => {
                // SAFETY: the caller's contract.
                if let Some(deferred) = unsafe { runtime.memcpy_async(memcpy) }? {
                    task::spawn(none, move || deferred.run().or_end(call));
                }
            }
            _ => now(memcpy)?,
        }
        Ok(())
    };
    status(call, start())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy(
    dst: usize,
    src: usize,
    bytes: usize,
    dst_offset: usize,
    src_offset: usize,
    dst_device: c_int,
    src_device: c_int,
) -> c_int {
    let what =
        ((dst, dst_offset, dst_device), (src, src_offset, src_device), Shape::contiguous(bytes));
    // SAFETY: OpenMP's contract.
    unsafe { copy("omp_target_memcpy", what, None) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memcpy_async(
    dst: usize,
    src: usize,
    bytes: usize,
    dst_offset: usize,
    src_offset: usize,
    dst_device: c_int,
    src_device: c_int,
    count: c_int,
    objects: *const *const Dependence,
) -> c_int {
    let what =
        ((dst, dst_offset, dst_device), (src, src_offset, src_device), Shape::contiguous(bytes));
    // SAFETY: OpenMP's contract.
    unsafe { copy("omp_target_memcpy_async", what, Some(task::dependences(count, objects))) }
}

macro_rules! rect {
    ($name:ident($($argument:ident: $type:ty),*), $dependences:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            dst: usize,
            src: usize,
            element: usize,
            dimensions: c_int,
            volume: *const usize,
            dst_offsets: *const usize,
            src_offsets: *const usize,
            dst_dimensions: *const usize,
            src_dimensions: *const usize,
            dst_device: c_int,
            src_device: c_int,
            $($argument: $type),*
        ) -> c_int {
            const CALL: &str = stringify!($name);
            if dst == 0 && src == 0 {
                // The question of how many dimensions are supported.
                return c_int::MAX;
            }
            let arrays = [volume, dst_offsets, src_offsets, dst_dimensions, src_dimensions];
            if element == 0 || dimensions < 1 || arrays.iter().any(|array| array.is_null()) {
                return warn(CALL, &null_pointer());
            }
            // SAFETY: OpenMP's contract.
            unsafe {
                match rectangle(element, arrays.map(|array| std::slice::from_raw_parts(array, dimensions as usize))) {
                    Ok(([to, from], shape)) => {
                        copy(CALL, ((dst, to, dst_device), (src, from, src_device), shape), $dependences)
                    }
                    Err(error) => status(CALL, Err(error)),
                }
            }
        }
    };
}

rect!(omp_target_memcpy_rect(), None);
rect!(
    omp_target_memcpy_rect_async(count: c_int, objects: *const *const Dependence),
    Some(task::dependences(count, objects))
);

/// The byte offsets of a subvolume's first element in the destination and source, and its shape.
fn rectangle(
    element: usize,
    [volume, dst_offsets, src_offsets, dst_dimensions, src_dimensions]: [&[usize]; 5],
) -> Result<([usize; 2], Shape)> {
    let (mut offsets, mut strides, mut shape) =
        ([0usize; 2], [element; 2], Shape::contiguous(element));
    for (index, &count) in volume.iter().enumerate().rev() {
        shape =
            shape.repeat(Dimension { count, dst_stride: strides[0], src_stride: strides[1] })?;
        let ends = [
            (dst_offsets[index], dst_dimensions[index]),
            (src_offsets[index], src_dimensions[index]),
        ];
        for (end, (first, size)) in ends.into_iter().enumerate() {
            // The outermost size is never used, and programs pass anything for it.
            if index > 0 && first.saturating_add(count) > size {
                return Err(Error::new(
                    ErrorKind::Range,
                    format!(
                        "{count} elements from {first} do not fit dimension {index}, which has {size}"
                    ),
                    "Check the volume, offsets and dimensions",
                ));
            }
            offsets[end] = offsets[end].saturating_add(first.saturating_mul(strides[end]));
            strides[end] = strides[end].saturating_mul(size);
        }
    }
    Ok((offsets, shape))
}
