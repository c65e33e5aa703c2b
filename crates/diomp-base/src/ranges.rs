//! Ranges of addresses or indices.

use std::ops::Range;

/// Empty if they have nothing in common.
#[inline]
pub fn intersection(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

#[inline]
pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    !intersection(a, b).is_empty()
}

/// The least that holds both. An empty one adds nothing.
#[inline]
pub fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}
