//! One memory space of one rank. It grows by chunks. Those of the host and the CPU device are
//! sparse, and last for good. A GPU's are backed whole, so they are small and go when empty.

use crate::free_list::{FreeList, GRAIN};
use crate::{Placement, Space};
use diomp_base::{Bytes, Error, ErrorKind, Result, settings};
use diomp_device::cpu::Cpu;
use diomp_device::gpu::Gpu;
use diomp_device::{CHUNK_TAIL, Chunk, Device, Handle, PAGE, valgrind};
use parking_lot::Mutex;
use slab::Slab;
use std::ops::Range;
use std::sync::OnceLock;

const FIRST_CHUNK: usize = 1 << 30;
/// Its search for leaks reads all of every chunk that a rank has attached.
const FIRST_CHUNK_UNDER_VALGRIND: usize = 8 << 20;
/// It doubles with every few chunks, each of which costs a descriptor.
const FIRST_GPU_CHUNK: usize = 32 << 20;
const GPU_CHUNKS_OF_A_SIZE: usize = 8;
/// No machine backs more, and refusing here keeps the arithmetic below from overflowing.
const LARGEST_BLOCK: usize = 1 << 46;
/// Freed memory up to this much stays backed, because reusing pages beats faulting in new ones.
const RETAINED: usize = 256 << 20;

/// Asks for `size` bytes at an address that is `lead` past a multiple of `align`.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
    /// How far the bytes lie past the base pointer by which the program knows them.
    pub lead: usize,
}

impl Layout {
    pub fn of_size(size: usize) -> Self {
        Self { size, align: GRAIN, lead: 0 }
    }
}

/// An allocation. Not `Clone`, so it is freed once.
#[derive(Debug)]
pub struct Block {
    address: usize,
    placement: Placement,
    region: usize,
    taken: Range<usize>,
    pub(crate) lead: usize,
    pub(crate) published: bool,
}

impl Block {
    pub fn address(&self) -> usize {
        self.address
    }

    pub fn placement(&self) -> Placement {
        self.placement
    }
}

pub struct Segment {
    space: Space,
    gpu: OnceLock<&'static Gpu>,
    cap: Option<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    regions: Slab<Region>,
    /// The sum of the sizes asked for, which is what the cap limits.
    in_use: usize,
    peak: usize,
    committed: usize,
}

struct Region {
    chunk: Box<dyn Chunk>,
    free: FreeList,
    committed: Vec<bool>,
    blocks: usize,
    /// A smaller block would keep too much of a GPU's memory from being freed.
    least_span: usize,
}

impl Segment {
    pub fn new(space: Space, cap: Option<usize>) -> Self {
        Self { space, gpu: OnceLock::new(), cap, state: Mutex::default() }
    }

    /// Call it before anything is allocated. Otherwise the memory is the CPU device's.
    pub fn place_on(&self, gpu: &'static Gpu) {
        self.gpu.get_or_init(|| gpu);
    }

    #[inline]
    pub fn gpu(&self) -> Option<&'static Gpu> {
        self.gpu.get().copied()
    }

    pub fn device(&self) -> &'static dyn Device {
        self.gpu().map_or(&Cpu, |gpu| gpu)
    }

    pub fn in_use(&self) -> usize {
        self.state.lock().in_use
    }

    /// How much more it can hold. The system is asked only about a large amount, as that is slow,
    /// but a GPU's driver always is.
    pub fn room(&self, wanted: usize) -> usize {
        let (in_use, reusable) = {
            let state = self.state.lock();
            let backed = state.committed.saturating_sub(state.in_use);
            (state.in_use, if self.gpu().is_some() { state.unused_on_gpu() } else { backed })
        };
        let under_cap = self.cap.map_or(usize::MAX, |cap| cap - in_use);
        let asks = self.gpu().is_some() || wanted.min(under_cap) > RETAINED / 8;
        let spare = asks.then(|| self.device().spare_memory()).flatten();
        spare.map_or(under_cap, |spare| under_cap.min(spare + reusable))
    }

    pub fn cap(&self) -> Option<usize> {
        self.cap
    }

    pub fn peak(&self) -> usize {
        self.state.lock().peak
    }

    /// The chunk that holds `address`, and the offset in it.
    pub(crate) fn locate(&self, address: usize) -> Option<(Handle, usize)> {
        self.state.lock().regions.iter().find_map(|(_, region)| {
            let offset = address.wrapping_sub(region.chunk.base());
            (offset < region.size() - CHUNK_TAIL).then(|| (region.chunk.handle(), offset))
        })
    }

    pub(crate) fn base(&self, chunk: Handle) -> Option<usize> {
        let state = self.state.lock();
        let mut chunks = state.regions.iter().map(|(_, region)| &region.chunk);
        chunks.find(|it| it.handle() == chunk).map(|it| it.base())
    }

    pub(crate) fn allocate(&self, layout: Layout) -> Result<Block> {
        let mut state = self.state.lock();
        self.allocate_in(&mut state, layout).map_err(|error| {
            let setting = match (self.space, self.cap) {
                (Space::Host, _) => String::new(),
                (_, Some(cap)) => format!(" and {} at {}", settings::DEVICE_MEMORY, Bytes(cap)),
                (_, None) => format!(" and {} unset", settings::DEVICE_MEMORY),
            };
            error.about(format_args!(
                "out of memory on {}: asked for {} with {} in use{setting}",
                self.space,
                Bytes(layout.size),
                Bytes(state.in_use),
            ))
        })
    }

    fn allocate_in(&self, state: &mut State, layout: Layout) -> Result<Block> {
        let Layout { size, align, lead } = layout;
        let skew = lead % align;
        if self.cap.is_some_and(|cap| size > cap - state.in_use) {
            let remedy = format!("Raise {}, or map less at a time", settings::DEVICE_MEMORY);
            return Err(Error::new(ErrorKind::Memory, "that is over the cap", remedy));
        }
        if size > LARGEST_BLOCK {
            let remedy = "Check the length; it may be negative or uninitialised";
            return Err(Error::new(ErrorKind::Memory, "no device is that large", remedy));
        }
        // One byte more, so that the address just past a buffer never names the next one.
        let span = (skew + size + 1).next_multiple_of(GRAIN);
        let (index, taken) = self.take(state, span, align.max(GRAIN))?;
        let region = &mut state.regions[index];
        if let Err(error) = region.commit(&taken, &mut state.committed) {
            region.free.give(taken);
            return Err(error);
        }
        region.blocks += 1;
        state.in_use += size;
        state.peak = state.peak.max(state.in_use);
        let offset = taken.start + skew;
        let address = region.chunk.base() + offset;
        if self.gpu().is_none() {
            valgrind::allocated(address..address + size);
        }
        Ok(Block {
            address,
            placement: Placement { space: self.space, chunk: region.chunk.handle(), offset, size },
            region: index,
            taken,
            lead,
            published: false,
        })
    }

    fn take(&self, state: &mut State, span: usize, align: usize) -> Result<(usize, Range<usize>)> {
        loop {
            for (index, region) in state.regions.iter_mut().filter(|(_, it)| span >= it.least_span)
            {
                if let Some(taken) = region.free.take(span, align) {
                    return Ok((index, taken));
                }
            }
            self.device().check_room(span)?;
            let needed = (span + CHUNK_TAIL).next_multiple_of(PAGE);
            let region = match self.gpu() {
                Some(gpu) => state.grow_on(gpu, needed)?,
                None => {
                    // Doubling keeps the chunks few, and peers attach each one only once.
                    let reserved = state.regions.iter().map(|(_, region)| region.size()).sum();
                    let least = if valgrind::is_running() {
                        FIRST_CHUNK_UNDER_VALGRIND
                    } else {
                        FIRST_CHUNK
                    };
                    Region::new(&Cpu, needed.max(reserved).max(least), 0)?
                }
            };
            state.regions.insert(region);
        }
    }

    pub(crate) fn free(&self, block: Block) {
        let state = &mut *self.state.lock();
        state.in_use -= block.placement.size;
        let region = &mut state.regions[block.region];
        let free = region.free.give(block.taken.clone());
        region.blocks -= 1;
        let retained = self.cap.map_or(RETAINED, |cap| RETAINED.min(cap + 2 * PAGE));
        if self.gpu().is_some() {
            if region.blocks == 0 {
                state.drop_empty(retained.max(FIRST_GPU_CHUNK));
            }
            return;
        }
        valgrind::freed(block.address);
        let keep = state.in_use + retained;
        let touched = pages(&block.taken);
        let emptied =
            touched.start.max(free.start.div_ceil(PAGE))..touched.end.min(free.end / PAGE);
        let surplus = (state.committed.saturating_sub(keep) / PAGE).min(emptied.len());
        if surplus > 0 {
            let released = emptied.end - surplus..emptied.end;
            region.chunk.release(released.start * PAGE..released.end * PAGE);
            region.committed[released].fill(false);
            state.committed -= surplus * PAGE;
        }
    }
}

impl State {
    fn grow_on(&mut self, gpu: &Gpu, needed: usize) -> Result<Region> {
        let usual = FIRST_GPU_CHUNK << (self.regions.len() / GPU_CHUNKS_OF_A_SIZE).min(8);
        let fitted = || Region::new(gpu, needed, (needed / 2).saturating_sub(PAGE));
        match if needed > usual / 2 { fitted() } else { Region::new(gpu, usual, 0) } {
            Err(error) if error.kind() == ErrorKind::Memory => {
                self.drop_empty(0);
                fitted()
            }
            result => result,
        }
    }

    /// The empty chunks, and the largest gap in the others that any block may take.
    fn unused_on_gpu(&self) -> usize {
        let shared = self.regions.iter().filter(|(_, it)| it.blocks > 0 && it.least_span == 0);
        self.empty_bytes() + shared.map(|(_, it)| it.free.largest()).max().unwrap_or(0)
    }

    fn empty_bytes(&self) -> usize {
        self.regions.iter().filter(|(_, it)| it.blocks == 0).map(|(_, it)| it.size()).sum()
    }

    /// The largest go first.
    fn drop_empty(&mut self, keep: usize) {
        while self.empty_bytes() > keep {
            let empty = self.regions.iter().filter(|(_, region)| region.blocks == 0);
            let largest = empty.max_by_key(|(_, region)| region.size()).map(|(index, _)| index);
            largest.into_iter().for_each(|index| drop(self.regions.remove(index)));
        }
    }
}

impl Region {
    fn new(device: &dyn Device, size: usize, least_span: usize) -> Result<Self> {
        Ok(Self {
            chunk: device.new_chunk(size)?,
            free: FreeList::new(size - CHUNK_TAIL),
            committed: vec![device.as_gpu().is_some(); size / PAGE],
            blocks: 0,
            least_span,
        })
    }

    fn size(&self) -> usize {
        self.committed.len() * PAGE
    }

    fn commit(&mut self, range: &Range<usize>, total: &mut usize) -> Result<()> {
        let pages = pages(range);
        let mut offset = pages.start * PAGE;
        for run in self.committed[pages].chunk_by_mut(|a, b| a == b) {
            let bytes = offset..offset + run.len() * PAGE;
            offset = bytes.end;
            if !run[0] {
                self.chunk
                    .commit(bytes.clone())
                    .inspect_err(|_| self.chunk.release(bytes.clone()))?;
                run.fill(true);
                *total += bytes.len();
            }
        }
        Ok(())
    }
}

fn pages(bytes: &Range<usize>) -> Range<usize> {
    bytes.start / PAGE..bytes.end.div_ceil(PAGE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn the_cap_counts_the_bytes_asked_for() {
        let segment = Segment::new(Space::Device(0), Some(1 << 20));
        let first = segment.allocate(Layout::of_size(1 << 20)).unwrap();
        let message = segment.allocate(Layout::of_size(1)).unwrap_err().to_string();
        assert!(message.contains("1 MiB in use") && message.contains("DIOMP_DEVICE_MEMORY"));
        segment.free(first);
        assert!(segment.allocate(Layout::of_size(1 << 20)).is_ok());
        assert_eq!(segment.peak(), 1 << 20);
    }

    #[test]
    fn impossible_sizes_are_refused_and_leave_nothing() {
        let segment = Segment::new(Space::Host, None);
        for size in [1 << 45, usize::MAX] {
            let error = segment.allocate(Layout::of_size(size)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Memory);
        }
        assert!(segment.state.lock().regions.is_empty());
    }

    #[test]
    fn freed_memory_goes_back_to_the_system() {
        let segment = Segment::new(Space::Device(0), None);
        let block = segment.allocate(Layout::of_size(2 * RETAINED)).unwrap();
        let file = format!("/proc/self/fd/{}", block.placement().chunk.fd);
        let backed = || std::fs::metadata(&file).unwrap().blocks() as usize * 512;
        assert!(backed() >= 2 * RETAINED);
        segment.free(block);
        assert!(backed() <= RETAINED);
    }
}
