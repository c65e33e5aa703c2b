//! The routines of the `openacc` module that differ from those of `openacc.h`.

use crate::acc::queues::SYNC;
use crate::acc::{data, devices};
use crate::api::text;
use crate::failure::OrEnd;
use crate::flang::descriptor::Descriptor;
use crate::translated::fortran::values::{integer, small_integer};
use diomp_runtime::{Error, Result};
use std::ffi::c_int;

/// An array or a section, or else so many bytes from an element on.
fn range(data: Descriptor, bytes: Option<Descriptor>) -> Result<(usize, usize)> {
    let address = data.contiguous("data_arg")?;
    let bytes = match bytes {
        Some(bytes) => usize::try_from(integer("bytes", bytes)?).ok(),
        None => data.elements().map(|count| count * data.element_bytes()),
    };
    let cause = "its size is negative, or that of an array of assumed size";
    Ok((address, bytes.ok_or_else(|| Error::argument(cause, "Pass a section with bounds"))?))
}

macro_rules! actions {
    ($($name:literal: $now:ident, $later:ident = $in_c:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $now(data: Descriptor, bytes: Option<Descriptor>) {
            let (address, bytes) = range(data, bytes).or_end($name);
            // SAFETY: OpenACC's contract.
            unsafe { data::$in_c(address, bytes, SYNC) }
        }

        /// Of two arguments, the second is the queue.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $later(
            data: Descriptor,
            bytes: Option<Descriptor>,
            queue: Option<Descriptor>,
        ) {
            let missing = || Error::argument("no queue is given", "Pass one");
            let number = queue.or(bytes).ok_or_else(missing);
            let number = number.and_then(|it| small_integer("async_arg", it));
            let (address, bytes) = range(data, queue.and(bytes)).or_end(stringify!($in_c));
            // SAFETY: OpenACC's contract.
            unsafe { data::$in_c(address, bytes, number.or_end(stringify!($in_c))) }
        }
    )*};
}

actions! {
    "acc_copyin": __diomp_acc_copyin, __diomp_acc_copyin_async = acc_copyin_async;
    "acc_create": __diomp_acc_create, __diomp_acc_create_async = acc_create_async;
    "acc_copyout": __diomp_acc_copyout, __diomp_acc_copyout_async = acc_copyout_async;
    "acc_copyout_finalize": __diomp_acc_copyout_finalize, __diomp_acc_copyout_finalize_async =
        acc_copyout_finalize_async;
    "acc_delete": __diomp_acc_delete, __diomp_acc_delete_async = acc_delete_async;
    "acc_delete_finalize": __diomp_acc_delete_finalize, __diomp_acc_delete_finalize_async =
        acc_delete_finalize_async;
    "acc_update_device": __diomp_acc_update_device, __diomp_acc_update_device_async =
        acc_update_device_async;
    "acc_update_self": __diomp_acc_update_self, __diomp_acc_update_self_async =
        acc_update_self_async;
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_is_present(data: Descriptor, bytes: Option<Descriptor>) -> c_int {
    let (address, bytes) = range(data, bytes).or_end("acc_is_present");
    data::acc_is_present(address, bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __diomp_acc_get_property_string(
    number: c_int,
    kind: c_int,
    property: c_int,
    string: Descriptor,
) {
    // SAFETY: the runtime's own string, or null.
    let value = unsafe { text(devices::acc_get_property_string(number, kind, property)) };
    let padded = value.unwrap_or_default().into_bytes().into_iter().chain(std::iter::repeat(b' '));
    for (at, letter) in padded.take(string.element_bytes()).enumerate() {
        // SAFETY: within the program's variable.
        unsafe { (string.address() as *mut u8).add(at).write(letter) };
    }
}
