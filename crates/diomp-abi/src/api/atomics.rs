//! Atomics and locks.

use crate::failure::{OrEnd, status};
use crate::process::runtime;
use diomp::Error;
use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// Exports `ompx_atomic_OPERATION_TYPE`, which returns `result`, or `failed` of the error code.
macro_rules! atomic {
    ($type:ident, $atomic:ty, $operation:ident($word:ident $(, $argument:ident)*) -> $output:ty,
     $result:expr, $failed:expr) => {
        const _: () = {
            const NAME: &str = concat!("ompx_atomic_", stringify!($operation), "_", stringify!($type));
            #[unsafe(export_name = concat!("ompx_atomic_", stringify!($operation), "_", stringify!($type)))]
            extern "C" fn call(rank: c_int, address: usize $(, $argument: $type)*) -> $output {
                runtime().atomic(rank, address, |$word: &$atomic| $result).or_return(NAME, $failed)
            }
        };
    };
}

macro_rules! atomics {
    ($type:ident, $atomic:ty) => {
        atomics!($type, $atomic, swap fetch_add fetch_and fetch_or fetch_xor fetch_min fetch_max);
        atomic!($type, $atomic, load(word) -> $type, word.load(SeqCst), |_| 0);
        atomic!($type, $atomic, store(word, value) -> c_int,
            { word.store(value, SeqCst); 0 }, |code| code);
        atomic!($type, $atomic, compare_swap(word, expected, value) -> $type,
            word.compare_exchange(expected, value, SeqCst, SeqCst).unwrap_or_else(|found| found),
            |_| 0);
    };
    ($type:ident, $atomic:ty, $($operation:ident)*) => {
        $(atomic!($type, $atomic, $operation(word, value) -> $type,
            word.$operation(value, SeqCst), |_| 0);)*
    };
}

atomics!(i32, AtomicI32);
atomics!(i64, AtomicI64);
atomics!(u32, AtomicU32);
atomics!(u64, AtomicU64);

#[unsafe(no_mangle)]
extern "C" fn ompx_lock(rank: c_int, lock: usize) -> c_int {
    status("ompx_lock", runtime().lock(rank, lock))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_trylock(rank: c_int, lock: usize, acquired: Option<&mut c_int>) -> c_int {
    let result = match acquired {
        Some(acquired) => runtime().try_lock(rank, lock).map(|got| *acquired = got.into()),
        None => Err(Error::argument("`acquired` is a null pointer", "Pass the address of an int")),
    };
    status("ompx_trylock", result)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_unlock(rank: c_int, lock: usize) -> c_int {
    status("ompx_unlock", runtime().unlock(rank, lock))
}
