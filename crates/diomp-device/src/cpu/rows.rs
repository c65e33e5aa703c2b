//! Copies of many rows, whose cost is mostly in waiting for their cache lines.

use super::copy;
use crate::Rows;

const LINE: usize = 64;
/// About as many lines as a core can have on their way at once.
const LINES_AHEAD: usize = 32;
/// Within a longer row, the processor's own prefetching takes over.
const LONG_ROW: usize = 4096;

/// A shorter row has too few whole lines to gain from streaming.
const STREAMED_ROW: usize = 512;

/// # Safety
/// Each row is readable at `from` and writable at `to`.
pub unsafe fn copy_rows(rows: &Rows) {
    let Rows { to, to_pitch, from, from_pitch, bytes, count, is_cold } = *rows;
    #[cfg(target_arch = "x86_64")]
    if is_cold && bytes >= STREAMED_ROW && is_x86_feature_detected!("avx2") {
        // SAFETY: the caller's contract, and AVX2 is here.
        return unsafe { stream_rows(rows) };
    }
    let lines = if bytes > LONG_ROW { 0 } else { bytes.div_ceil(LINE) };
    let ahead = LINES_AHEAD.div_ceil(lines.max(1));
    for row in 0..count {
        if row + ahead < count {
            for line in 0..lines {
                prefetch(to + (row + ahead) * to_pitch + line * LINE);
                prefetch(from + (row + ahead) * from_pitch + line * LINE);
            }
        }
        let (to, from) = (to + row * to_pitch, from + row * from_pitch);
        // SAFETY: the caller's contract.
        unsafe {
            match bytes {
                4 => (to as *mut u32).write_unaligned((from as *const u32).read_unaligned()),
                _ => copy(to, from, bytes),
            }
        }
    }
}

/// Whole lines go past the cache, so they are not read before they are written.
///
/// # Safety
/// As for [`copy_rows`], with rows of two lines or more.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn stream_rows(&Rows { to, to_pitch, from, from_pitch, bytes, count, .. }: &Rows) {
    use std::arch::x86_64::{_mm_sfence, _mm256_loadu_si256, _mm256_stream_si256};
    const ROWS_AHEAD: usize = 4;
    for row in 0..count {
        let (to, from) = (to + row * to_pitch, from + row * from_pitch);
        if row + ROWS_AHEAD < count {
            prefetch(to + ROWS_AHEAD * to_pitch);
            prefetch(to + ROWS_AHEAD * to_pitch + bytes - 1);
        }
        let head = to.next_multiple_of(LINE) - to;
        let tail = head + (bytes - head) / LINE * LINE;
        // SAFETY: all three parts lie in the row, and the middle one is aligned.
        unsafe {
            copy(to, from, head);
            for at in (head..tail).step_by(LINE / 2) {
                _mm256_stream_si256(
                    (to + at) as *mut _,
                    _mm256_loadu_si256((from + at) as *const _),
                );
            }
            copy(to + tail, from + tail, bytes - tail);
        }
    }
    // SAFETY: every x86-64 has it. Later releases of Rust than our oldest call it safe.
    #[allow(unused_unsafe)]
    unsafe {
        _mm_sfence()
    };
}

#[inline]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address as *const i8);
    }
    let _ = address;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_length_and_alignment_arrive_alone() {
        let source: Vec<u8> = (0..40_000).map(|at| (at % 251 + 1) as u8).collect();
        for (bytes, is_cold) in
            [4, 63, 512, 513, 700, 4099].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let (mut target, mut expected) = (vec![0; 40_000], vec![0; 40_000]);
            let (to, from) = (target.as_mut_ptr() as usize, source.as_ptr() as usize);
            let (to_pitch, from_pitch) = (bytes + 37, bytes + 2);
            // SAFETY: nine rows fit in both vectors.
            unsafe {
                copy_rows(&Rows { to, to_pitch, from, from_pitch, bytes, count: 9, is_cold })
            };
            for row in 0..9 {
                expected[row * to_pitch..][..bytes]
                    .copy_from_slice(&source[row * from_pitch..][..bytes]);
            }
            assert!(target == expected, "{bytes} bytes, cold: {is_cold}");
        }
    }
}
