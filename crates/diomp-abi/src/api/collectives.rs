//! Every form of every collective, and requests.

use super::{array, out};
use crate::failure::{OrEnd, status};
use crate::flang::{self, descriptor::Descriptor};
use crate::llvm::detached;
use crate::llvm::task::{self, Dependence};
use crate::process::runtime;
use diomp_runtime::{Arguments, Buffers, Group, LocalBuffers, Name, Result};
use std::ffi::c_int;

type Objects = *const *const Dependence;

/// Reads the arrays of a `_multi` form. One that is null stands for null buffers.
unsafe fn each_member(group: &Group, srcs: *const usize, dsts: *const usize) -> LocalBuffers {
    let at = |array: *const usize, index| match array.is_null() {
        true => 0,
        // SAFETY: the contract in diomp.h.
        false => unsafe { *array.add(index) },
    };
    (0..group.local_members().len())
        .map(|index| Buffers { src: at(srcs, index), dst: at(dsts, index) })
        .collect()
}

#[inline]
unsafe fn blocking(call: &str, group: usize, arguments: impl FnOnce(&Group) -> Arguments) -> c_int {
    let runtime = runtime();
    // SAFETY: the contract in diomp.h.
    status(
        call,
        runtime.with_group(group, |group| unsafe { runtime.collective(group, arguments(group)) }),
    )
}

unsafe fn requested(
    call: &str,
    group: usize,
    request: Option<&mut usize>,
    arguments: impl FnOnce(&Group) -> Arguments,
) -> c_int {
    let runtime = runtime();
    let request = out("request", request).map(|request| {
        *request = 0;
        request
    });
    // SAFETY: the contract in diomp.h.
    let result = runtime.with_group(group, |group| unsafe {
        match request {
            Ok(request) => {
                runtime.request_collective(group, arguments(group)).map(|number| *request = number)
            }
            Err(error) => {
                runtime.collective(group, Arguments { buffers: Err(error), ..arguments(group) })
            }
        }
    });
    status(call, result)
}

unsafe fn as_task(
    call: &'static str,
    group: usize,
    (count, objects): (c_int, Objects),
    arguments: impl FnOnce(&Group) -> Arguments,
) -> c_int {
    let runtime = runtime();
    // SAFETY: the contract in diomp.h.
    let result = runtime.with_group(group, |group| unsafe {
        let dependences = match task::dependences(count, objects) {
            Ok(dependences) => dependences,
            Err(error) => {
                return runtime
                    .collective(group, Arguments { buffers: Err(error), ..arguments(group) });
            }
        };
        let (key, gate) = runtime.groups().gate(group);
        let end = detached(dependences, move |_| drop(key))?;
        runtime.start_collective(group, arguments(group), Some(gate), move |result| {
            result.or_end(call);
            drop(end);
        })
    });
    status(call, result)
}

/// Exports the blocking, `_nb` and `_async` forms of `$name`.
macro_rules! forms {
    ($prefix:literal, $name:expr, ($($parameter:ident: $type:ty),*), $arguments:expr) => {
        const _: () = {
            #[unsafe(export_name = concat!($prefix, $name))]
            unsafe extern "C" fn now($($parameter: $type,)* group: usize) -> c_int {
                // SAFETY: the contract in diomp.h.
                unsafe { blocking($name, group, $arguments) }
            }
            later_forms!($prefix, $name, ($($parameter: $type),*), $arguments);
        };
    };
}

macro_rules! later_forms {
    ($prefix:literal, $name:expr, ($($parameter:ident: $type:ty),*), $arguments:expr) => {
        #[unsafe(export_name = concat!($prefix, $name, "_nb"))]
        unsafe extern "C" fn nb($($parameter: $type,)* group: usize, request: Option<&mut usize>) -> c_int {
            // SAFETY: the contract in diomp.h.
            unsafe { requested(concat!($name, "_nb"), group, request, $arguments) }
        }

        #[unsafe(export_name = concat!($prefix, $name, "_async"))]
        unsafe extern "C" fn task($($parameter: $type,)* group: usize, objects: c_int, list: Objects) -> c_int {
            // SAFETY: the contract in diomp.h.
            unsafe { as_task(concat!($name, "_async"), group, (objects, list), $arguments) }
        }
    };
}

/// Exports all six forms, and three for Fortran's arrays. A broadcast's one buffer is both its
/// source and its destination.
macro_rules! collective {
    ($name:literal, $which:ident, ($($buffer:ident),*) as ($src:ident, $dst:ident),
     ($($parameter:ident),*), $reduction:expr, $root:expr) => {
        forms!("", $name, ($($buffer: usize,)* count: usize $(, $parameter: c_int)*), |_| {
            let buffers = Ok(LocalBuffers::from_buf([Buffers { src: $src, dst: $dst }]));
            Arguments { name: Name::$which, buffers, count, reduction: $reduction, root: $root }
        });
        forms!("", concat!($name, "_multi"), ($($buffer: *const usize,)* count: usize $(, $parameter: c_int)*), |group| {
            let buffers = Ok(each_member(group, $src, $dst));
            Arguments { name: Name::$which, buffers, count, reduction: $reduction, root: $root }
        });
        forms!("__diomp_f_", $name, ($($buffer: Descriptor,)* count: usize $(, $parameter: c_int)*), |group| {
            let buffers = Ok(LocalBuffers::new());
            let arguments = Arguments { name: Name::$which, buffers, count, reduction: $reduction, root: $root };
            Arguments { buffers: flang::collective_buffers(&arguments, group, $src, $dst), ..arguments }
        });
    };
}

collective!("ompx_bcast", Bcast, (data) as (data, data), (root), None, root);
collective!("ompx_allreduce", Allreduce, (src, dst) as (src, dst), (kind, op), Some((kind, op)), 0);
collective!(
    "ompx_reduce",
    Reduce,
    (src, dst) as (src, dst),
    (kind, op, root),
    Some((kind, op)),
    root
);
collective!(
    "ompx_reduce_scatter",
    ReduceScatter,
    (src, dst) as (src, dst),
    (kind, op),
    Some((kind, op)),
    0
);
collective!("ompx_allgather", Allgather, (src, dst) as (src, dst), (), None, 0);
collective!("ompx_gather", Gather, (src, dst) as (src, dst), (root), None, root);
collective!("ompx_scatter", Scatter, (src, dst) as (src, dst), (root), None, root);
collective!("ompx_alltoall", Alltoall, (src, dst) as (src, dst), (), None, 0);

later_forms!("", "ompx_barrier", (), |_| Arguments {
    name: Name::Barrier,
    buffers: Ok(LocalBuffers::new()),
    count: 0,
    reduction: None,
    root: 0
});

#[unsafe(no_mangle)]
extern "C" fn ompx_barrier(group: usize) -> c_int {
    status("ompx_barrier", runtime().with_group(group, |group| runtime().barrier(group)))
}

/// Returns whether it is complete.
fn finish(request: &mut usize, should_wait: bool) -> Result<bool> {
    if *request == 0 {
        return Ok(true);
    }
    let Some(result) = runtime().finish_request(*request, should_wait)? else { return Ok(false) };
    *request = 0;
    result.map(|()| true)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_wait(request: Option<&mut usize>) -> c_int {
    status("ompx_wait", out("request", request).and_then(|request| finish(request, true)).map(drop))
}

/// It completes all of them, and keeps the first error.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_wait_all(requests: *mut usize, count: usize) -> c_int {
    // SAFETY: the contract in diomp.h.
    let result = unsafe { array("requests", requests, count).map(drop) }.and_then(|()| {
        // SAFETY: as above.
        let results: Vec<_> =
            (0..count).map(|index| finish(unsafe { &mut *requests.add(index) }, true)).collect();
        results.into_iter().try_for_each(|result| result.map(drop))
    });
    status("ompx_wait_all", result)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_test(request: Option<&mut usize>, done: Option<&mut c_int>) -> c_int {
    let test = || {
        let (request, done) = (out("request", request)?, out("done", done)?);
        let result = finish(request, false);
        *done = (*request == 0).into();
        result.map(drop)
    };
    status("ompx_test", test())
}
