//! A process-wide version of "which address means which buffer".
//!
//! Caches remember the version they were filled at, so one load tells whether they still hold.

use std::sync::atomic::{AtomicU64, Ordering};

static VERSION: AtomicU64 = AtomicU64::new(1);

/// Never zero. Read it before the lookup whose result is cached.
#[inline]
pub fn version() -> u64 {
    VERSION.load(Ordering::Acquire)
}

/// Call with the changed table's lock still held.
#[inline]
pub fn changed() {
    VERSION.fetch_add(1, Ordering::AcqRel);
}
