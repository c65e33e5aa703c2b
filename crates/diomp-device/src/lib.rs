//! Device memory and copies behind one trait.
//!
//! Addresses are integers, because the host may not dereference those of a device.

pub mod cpu;
mod shared;

pub use shared::{Handle, SharedMemory};

use diomp_base::Result;
use std::ops::Range;

/// The unit in which chunks are sized, aligned and backed with memory: one huge page.
pub const PAGE: usize = 2 << 20;

pub trait Device: Send + Sync {
    /// Reserves `size` bytes, a multiple of [`PAGE`], that other ranks can attach.
    fn new_chunk(&self, size: usize) -> Result<Box<dyn Chunk>>;

    /// Fails if `bytes` more cannot be committed now.
    fn check_room(&self, bytes: usize) -> Result<()>;

    /// # Safety
    /// `device` is committed memory of this device and `host` is readable, for `bytes` each.
    unsafe fn upload(&self, device: usize, host: usize, bytes: usize);

    /// # Safety
    /// `device` is committed memory of this device and `host` is writable, for `bytes` each.
    unsafe fn download(&self, host: usize, device: usize, bytes: usize);

    /// # Safety
    /// `device` is committed memory of this device for `bytes`.
    unsafe fn fill(&self, device: usize, value: u8, bytes: usize);
}

/// A range of device addresses, exported once. Offsets are multiples of [`PAGE`].
pub trait Chunk: Send + Sync {
    fn base(&self) -> usize;

    fn handle(&self) -> Handle;

    /// Backs `range` with memory, so that no later access can fault for the lack of it.
    fn commit(&self, range: Range<usize>) -> Result<()>;

    /// Gives the memory behind `range` back to the system.
    fn release(&self, range: Range<usize>);
}
