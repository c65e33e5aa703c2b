use crate::registry::Registry;
use crate::{Block, Directory, Found, Label, Layout, Name, Segment, Space};
use diomp_base::{MAX_DEVICES, Result, layout};
use diomp_device::cpu::Cpu;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// All the global memory of one rank.
pub struct GlobalMemory {
    segments: Vec<Segment>,
    directory: Directory,
    registry: Mutex<Registry>,
    used: AtomicBool,
}

impl GlobalMemory {
    pub fn new(device_cap: Option<usize>) -> Result<Self> {
        let segments = (0..=MAX_DEVICES)
            .map(Space::from_index)
            .map(|space| Segment::new(space, &Cpu, device_cap.filter(|_| space != Space::Host)))
            .collect();
        Ok(Self {
            segments,
            directory: Directory::create()?,
            registry: Mutex::default(),
            used: AtomicBool::new(false),
        })
    }

    pub fn segment(&self, space: Space) -> &Segment {
        &self.segments[space.index()]
    }

    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// Memory that peers cannot reach.
    pub fn allocate(&self, space: Space, layout: Layout) -> Result<Block> {
        self.used.store(true, Ordering::Relaxed);
        self.segment(space).allocate(layout)
    }

    /// Whether anything was ever allocated. Takes no lock, so it is safe after `fork`.
    pub fn is_used(&self) -> bool {
        self.used.load(Ordering::Relaxed)
    }

    /// Memory that peers can reach: at once if `label` has a source position, and otherwise after
    /// [`Self::add_name`].
    pub fn allocate_published(
        &self,
        space: Space,
        layout: Layout,
        label: &'static Label,
    ) -> Result<Block> {
        let mut block = self.allocate(space, layout)?;
        if let Err(error) = self.change(|registry| registry.add(&self.directory, &block, label)) {
            self.free(block);
            return Err(error);
        }
        block.published = true;
        Ok(block)
    }

    /// From now on the published buffer that starts at `address` goes by `name`.
    pub fn add_name(&self, address: usize, name: Name) -> Result<()> {
        self.change(|registry| registry.add_name(&self.directory, address, name))
    }

    pub fn free(&self, block: Block) {
        if block.published {
            self.change(|registry| registry.remove(&self.directory, block.address()));
        }
        self.segment(block.placement().space).free(block);
    }

    pub fn find(&self, address: usize) -> Found {
        self.registry.lock().find(address)
    }

    /// The space whose chunks hold `address`, allocated or not.
    pub fn space_of(&self, address: usize) -> Option<Space> {
        self.segments.iter().position(|segment| segment.contains(address)).map(Space::from_index)
    }

    /// Ends the counting of buffers around `barrier`, which waits for every rank.
    pub fn close_epoch(&self, barrier: impl FnOnce() -> Result<()>) -> Result<()> {
        let published = self.registry.lock().close_epoch(&self.directory)?;
        barrier()?;
        if published {
            // Matches that were cached before the counts were known must be checked again.
            layout::changed();
        }
        Ok(())
    }

    /// The most that any one device has held.
    pub fn device_peak(&self) -> usize {
        self.segments[1..].iter().map(Segment::peak).max().unwrap_or(0)
    }

    fn change<T>(&self, edit: impl FnOnce(&mut Registry) -> T) -> T {
        let mut registry = self.registry.lock();
        layout::changed();
        edit(&mut registry)
    }
}
