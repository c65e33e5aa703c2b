//! Other ranks' directories and chunks, each attached on first use.

use diomp_base::Result;
use diomp_device::{Handle, SharedMemory};
use diomp_segment::{Directory, Placement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::OnceLock;

#[derive(Default)]
pub(crate) struct Peers {
    directories: Vec<(Handle, OnceLock<Directory>)>,
    /// Owners keep their chunks until the job ends, so a handle never changes its meaning.
    chunks: Mutex<FxHashMap<Handle, SharedMemory>>,
}

impl Peers {
    /// Call for each rank in order.
    pub fn add(&mut self, directory: u64) {
        self.directories.push((Handle::from_word(directory), OnceLock::new()));
    }

    pub fn directory(&self, rank: usize) -> Result<&Directory> {
        let (handle, attached) = &self.directories[rank];
        if let Some(directory) = attached.get() {
            return Ok(directory);
        }
        let directory = Directory::attach(*handle)?;
        Ok(attached.get_or_init(|| directory))
    }

    /// Where a peer's buffer lies in this process.
    pub fn address(&self, placement: Placement) -> Result<usize> {
        let base = match self.chunks.lock().entry(placement.chunk) {
            Entry::Occupied(chunk) => chunk.get().base(),
            Entry::Vacant(slot) => slot.insert(SharedMemory::attach(placement.chunk)?).base(),
        };
        Ok(base + placement.offset)
    }
}
