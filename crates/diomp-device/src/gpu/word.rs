//! Atomics on a GPU's memory, made by a host: a read and a write under a lock of the node's.
//!
//! CUDA's copies to and from a host need no multiprocessor, so a waiting kernel cannot stop them.
//! Kernels add to signals with their own atomics, and cannot take that lock. So a chunk ends in two
//! words. A kernel counts itself into the second, and backs off if the first is set. A host sets the
//! first, and waits for the second to be zero. `diomp/kernel.h` has the kernels' side.

use super::mappings::{self, Mapping};
use crate::Rows;
use diomp_base::{Error, ErrorKind, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Replaces the `size` bytes at `address` with what `change` makes of them.
pub fn update_word(address: usize, size: usize, change: impl FnOnce(u64) -> u64) -> Result<()> {
    let mapping = chunk_of(address)?;
    let (gpu, guard) = (mapping.gpu, mapping.guard());
    let read = |into: &mut u64, from, size| Rows::single(&raw mut *into as usize, from, size);
    let write = |to, value: &u64, size| Rows::single(to, &raw const *value as usize, size);
    mapping.sheet.locked(|| {
        let has_kernels = mapping.sheet.signalled_by_kernels().load(SeqCst) != 0;
        let (mut earlier, mut kernels) = (0, u64::from(has_kernels));
        // SAFETY: words of a chunk, and locals. The copies of one call are made in order.
        unsafe {
            while kernels != 0 {
                gpu.copy_now([write(guard, &1, 8), read(&mut kernels, guard + 8, 8)]);
            }
            gpu.copy_now([read(&mut earlier, address, size)]);
            let later = change(earlier);
            let store = (later != earlier).then(|| write(address, &later, size));
            let release = has_kernels.then(|| write(guard, &0, 8));
            if store.or(release).is_some() {
                gpu.copy_now(store.into_iter().chain(release));
            }
        }
    })
}

/// The guard for a kernel on `gpu` that wants to add to signals around `address`. None if its
/// atomics do not reach there.
pub fn admit_kernels(address: usize, gpu: &super::Gpu) -> Result<Option<usize>> {
    let mapping = chunk_of(address)?;
    let home = super::all().iter().find(|it| it.identity == mapping.sheet.identity());
    let has_atomics = |home: &super::Gpu| {
        home.ordinal == gpu.ordinal || gpu.driver.dialect.has_atomics_on(gpu.ordinal, home.ordinal)
    };
    if !home.is_some_and(has_atomics) {
        return Ok(None);
    }
    mapping.sheet.locked(|| mapping.sheet.signalled_by_kernels().store(1, SeqCst))?;
    Ok(Some(mapping.guard()))
}

fn chunk_of(address: usize) -> Result<Arc<Mapping>> {
    mappings::find(address).ok_or_else(|| {
        Error::new(
            ErrorKind::NoMatch,
            "a buffer was unmapped or freed while a signal or an atomic on it was under way",
            "Call ompx_fence and then synchronize before either rank unmaps or frees it",
        )
    })
}
