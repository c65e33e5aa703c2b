//! Atomics and locks.

use super::out;
use crate::failure::{OrEnd, status};
use crate::process::runtime;
use diomp_runtime::{Atomic, Integer, Update};
use std::ffi::c_int;

/// Exports `ompx_atomic_OPERATION_TYPE`, which returns `done` of the earlier value, or `failed` of
/// the error code.
macro_rules! atomic {
    ($type:ident, $integer:ident, $operation:ident($($argument:ident),*) -> $output:ty,
     $update:ident($value:expr, $expected:expr), $done:expr, $failed:expr) => {
        const _: () = {
            const NAME: &str = concat!("ompx_atomic_", stringify!($operation), "_", stringify!($type));
            #[unsafe(export_name = concat!("ompx_atomic_", stringify!($operation), "_", stringify!($type)))]
            extern "C" fn call(rank: c_int, address: usize $(, $argument: $type)*) -> $output {
                let (value, expected) = ($value as u64, $expected as u64);
                let atomic = Atomic { integer: Integer::$integer, update: Update::$update, value, expected };
                runtime().atomic(rank, address, atomic).map($done).or_return(NAME, $failed)
            }
        };
    };
}

macro_rules! atomics {
    ($type:ident, $integer:ident) => {
        atomics!($type, $integer, swap Swap, fetch_add Add, fetch_and And, fetch_or Or,
            fetch_xor Xor, fetch_min Min, fetch_max Max);
        atomic!($type, $integer, load() -> $type, Load(0, 0), |word| word as $type, |_| 0);
        atomic!($type, $integer, store(value) -> c_int, Swap(value, 0), |_| 0, |code| code);
        atomic!($type, $integer, compare_swap(expected, value) -> $type,
            CompareSwap(value, expected), |word| word as $type, |_| 0);
    };
    ($type:ident, $integer:ident, $($operation:ident $update:ident),*) => {
        $(atomic!($type, $integer, $operation(value) -> $type, $update(value, 0),
            |word| word as $type, |_| 0);)*
    };
}

atomics!(i32, I32);
atomics!(i64, I64);
atomics!(u32, U32);
atomics!(u64, U64);

#[unsafe(no_mangle)]
extern "C" fn ompx_lock(rank: c_int, lock: usize) -> c_int {
    status("ompx_lock", runtime().lock(rank, lock))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_trylock(rank: c_int, lock: usize, acquired: Option<&mut c_int>) -> c_int {
    let result = out("acquired", acquired)
        .and_then(|acquired| runtime().try_lock(rank, lock).map(|got| *acquired = got.into()));
    status("ompx_trylock", result)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_unlock(rank: c_int, lock: usize) -> c_int {
    status("ompx_unlock", runtime().unlock(rank, lock))
}
