//! Device memory and copies behind one trait.
//!
//! Addresses are integers, because the host may not dereference those of a device.

pub mod cpu;
mod files;
pub mod gpu;
mod shared;
mod traced;
pub mod valgrind;

pub use files::{DeviceFile, FileAccess, FileUse};
pub use shared::{Handle, SharedMemory};
pub use traced::{Way, describe_copy};

use diomp_base::{Result, Shape};
use std::ops::Range;

/// The unit in which chunks are sized, aligned and backed with memory: one huge page.
pub const PAGE: usize = 2 << 20;

/// The end of a chunk is the device's own, and holds no block.
pub const CHUNK_TAIL: usize = 8192;

/// `count` rows of `bytes`, from or to a device's memory. A pitch is from one row's start to the next.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub to: usize,
    pub to_pitch: usize,
    pub from: usize,
    pub from_pitch: usize,
    pub bytes: usize,
    pub count: usize,
    /// What is written will have left the cache before it is used.
    pub is_cold: bool,
}

impl Rows {
    pub fn single(to: usize, from: usize, bytes: usize) -> Self {
        Self { to, to_pitch: bytes, from, from_pitch: bytes, bytes, count: 1, is_cold: false }
    }

    /// As few as will copy `shape`.
    pub fn of(to: usize, from: usize, shape: &Shape) -> impl Iterator<Item = Self> {
        shape.planes().map(move |(dst, src, rows)| Self {
            to_pitch: rows.dst_stride,
            from_pitch: rows.src_stride,
            count: rows.count,
            ..Self::single(to + dst, from + src, shape.block())
        })
    }
}

pub trait Device: Send + Sync {
    fn as_gpu(&self) -> Option<&'static gpu::Gpu> {
        None
    }

    /// Reserves `size` bytes, a multiple of [`PAGE`], that other ranks can attach.
    fn new_chunk(&self, size: usize) -> Result<Box<dyn Chunk>>;

    /// How much more can be committed now, if that is known.
    fn spare_memory(&self) -> Option<usize>;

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

    /// The most data that a tile of a loop gains from.
    fn tile_bytes(&self) -> usize;

    /// Whether the host's loads, stores and system calls reach this device's memory.
    fn is_addressable(&self) -> bool;

    /// Lets copies use these pages of the host's with no buffer between.
    ///
    /// # Safety
    /// They stay mapped until [`Self::unregister`]. Copies write them only if `is_written`.
    unsafe fn register(&self, host: Range<usize>, is_written: bool) -> Result<()>;

    fn unregister(&self, host: Range<usize>);

    /// For a device that reads and writes files by itself, as with cuFile.
    fn file_access(&self) -> Option<&dyn FileAccess> {
        None
    }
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
