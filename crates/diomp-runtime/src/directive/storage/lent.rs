//! The strategy `page`: memory that the host reaches is offered as the device's copy.

use super::item::{Item, Place};
use diomp_base::Result;
use diomp_device::Device;
use diomp_device::gpu::Gpu;
use diomp_map::DataEnvironment;
use diomp_storage::Pages;
use std::sync::Arc;

/// What compiled code may assume of an array's address.
const ARRAY_ALIGNMENT: usize = 64;

#[derive(Clone)]
pub struct Lent {
    pub memory: Arc<dyn Send + Sync>,
    pub start: usize,
    /// It is the file's own pages.
    pub is_loaded: bool,
}

impl Lent {
    /// The file's own pages if they will do and it `may_share` them, and otherwise zeros.
    pub fn from_host(item: &Item, may_share: bool) -> Result<Self> {
        let bytes = item.host.len();
        let is_whole = item.loaded_shape.bytes == bytes && item.file.place == Place::Device;
        let load = item.load.as_ref().filter(|_| is_whole && may_share);
        let mapped = load.map(|load| load.map(bytes, ARRAY_ALIGNMENT, lead(item))).transpose()?;
        if let Some(pages) = mapped.flatten() {
            return Ok(Self {
                start: pages.range().start,
                memory: Arc::new(pages),
                is_loaded: true,
            });
        }
        let pages = Pages::zeroed(bytes + ARRAY_ALIGNMENT)?;
        let start = pages.range().start + lead(item);
        Ok(Self { start, memory: Arc::new(pages), is_loaded: false })
    }

    /// Managed memory. None if the item is to get no new copy, since that would take a card's room.
    pub fn from_gpu(
        item: &Item,
        (gpu, environment): (&'static Gpu, &DataEnvironment),
        is_zeroed: bool,
    ) -> Result<Option<Self>> {
        let has_copy = environment.is_unified() || environment.extent(&item.host).is_some();
        if has_copy || item.is_smart() || item.host.is_empty() {
            return Ok(None);
        }
        let bytes = lead(item) + item.host.len();
        let managed = gpu.allocate_managed(bytes, environment.smart().room(bytes))?;
        let start = managed.range().start + lead(item);
        if is_zeroed {
            // SAFETY: it lies in the new memory.
            unsafe { gpu.fill(start, 0, item.host.len()) };
        }
        Ok(Some(Self { start, memory: Arc::new(managed), is_loaded: false }))
    }
}

fn lead(item: &Item) -> usize {
    item.section().bounds.map_or(0, |(lead, _)| lead as usize) % ARRAY_ALIGNMENT
}
