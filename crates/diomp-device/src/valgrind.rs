//! Tells valgrind's memcheck what global memory holds. Without valgrind nothing happens.
//!
//! Memcheck would take a whole sparse file for live data. It would miss an overrun of a block, and its
//! search for leaks would read every hole, and so fill it.

use std::ops::Range;
use std::sync::LazyLock;

// The numbers of the client requests in `valgrind.h` and `memcheck.h`.
const IS_RUNNING: usize = 0x1001;
const ALLOCATED: usize = 0x1301;
const FREED: usize = 0x1302;
const NO_ACCESS: usize = 0x4d43_0000;
const DEFINED: usize = NO_ACCESS + 2;
const DEFINED_IF_ADDRESSABLE: usize = NO_ACCESS + 11;

#[inline]
pub fn is_running() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| request([IS_RUNNING, 0, 0, 0, 0, 0]) != 0);
    *ANSWER
}

/// Any access to these addresses is an error from now on.
#[inline]
pub fn hide(addresses: Range<usize>) {
    tell(NO_ACCESS, addresses);
}

#[inline]
pub fn expose<T>(items: &[T]) -> &[T] {
    let Range { start, end } = items.as_ptr_range();
    tell(DEFINED, start as usize..end as usize);
    items
}

/// For bytes that another rank may write unseen, which must not count as uninitialised.
#[inline]
pub fn count_as_set(addresses: Range<usize>) {
    tell(DEFINED_IF_ADDRESSABLE, addresses);
}

/// As by `calloc`, for the reason at [`count_as_set`].
#[inline]
pub fn allocated(addresses: Range<usize>) {
    tell(ALLOCATED, addresses);
}

#[inline]
pub fn freed(address: usize) {
    tell(FREED, address..address);
}

#[inline]
fn tell(what: usize, addresses: Range<usize>) {
    if is_running() {
        // The last two: a block has no guard bytes of its own, and its contents are set.
        request([what, addresses.start, addresses.len(), 0, 1, 0]);
    }
}

#[cold]
#[cfg(target_arch = "x86_64")]
fn request(words: [usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to two full turns and the exchange is of one register with itself,
    // so a processor changes only its flags. valgrind knows the sequence, and reads the words.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3",
            "rol rdi, 13",
            "rol rdi, 61",
            "rol rdi, 51",
            "xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") answer,
            options(nostack),
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_: [usize; 6]) -> usize {
    0
}
