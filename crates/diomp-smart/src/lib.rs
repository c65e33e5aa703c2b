//! Smart data transfer, in three parts that know little of each other:
//!
//! - footprints: the elements that a loop [`Nest`] touches (`nest`, `lattice`);
//! - validity: which elements of a [`Section`] are current on the device, and which only there
//!   (`runs`, `grid`, `window`);
//! - planning: the shape of each window, the tiles, and when output returns (`shape`, `plan`,
//!   `returns`).
//!
//! The host's array is the home of the data. The device holds one window onto each section.

mod copier;
mod fastest;
mod grid;
mod held;
mod host_loop;
mod lattice;
mod nest;
mod owner;
mod pager;
mod plan;
mod returns;
mod runs;
mod section;
mod shape;
mod tiles;
mod window;

pub use copier::Team;
pub use diomp_device::cpu::core_count;
pub use fastest::{Lease, Timings, Trial, Variant};
pub use host_loop::HostLoop;
pub use nest::{Access, Affine, Loop, MAX_DEPTH, Nest, Place, Skew};
pub use pager::Pager;
pub use returns::set_return;
pub use section::Section;
pub use tiles::{Tile, Tiles};

use copier::Copier;
use diomp_base::Stats;
use diomp_base::ranges::{hull, overlap};
use diomp_device::{Device, cpu::is_read_only};
use diomp_segment::{GlobalMemory, Segment, Space};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many sections have data on some device.
static RESIDENT: AtomicUsize = AtomicUsize::new(0);

static MAPPED: AtomicUsize = AtomicUsize::new(0);

#[inline]
pub fn any_mapped() -> bool {
    MAPPED.load(Ordering::Acquire) > 0
}

/// While this is false, a loop on the host needs no footprints.
#[inline]
pub fn any_on_a_device() -> bool {
    RESIDENT.load(Ordering::Acquire) > 0
}

/// The smart sections of one device.
pub struct Smart {
    memory: &'static GlobalMemory,
    space: Space,
    copier: Copier,
    /// In the order of their addresses, which is the order in which they are pinned.
    sections: Mutex<Vec<Arc<Section>>>,
    count: AtomicUsize,
}

impl Smart {
    pub fn new(
        memory: &'static GlobalMemory,
        space: Space,
        stats: &'static Stats,
        team: Team,
    ) -> Self {
        let copier = Copier::new(memory.segment(space).device(), stats, team);
        Self { memory, space, copier, sections: Mutex::default(), count: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count.load(Ordering::Acquire) == 0
    }

    pub fn sections(&self) -> Vec<Arc<Section>> {
        self.sections.lock().clone()
    }

    /// Returns the output of the sections that no loop is using, and frees their windows. Tells
    /// whether there were any.
    pub fn evict_idle(&self) -> bool {
        self.sections().iter().filter(|section| section.evict_if_idle()).count() > 0
    }

    /// For a kernel that may write any section.
    pub fn note_unknown_writes(&self) {
        self.sections()
            .iter()
            .for_each(|section| section.note_write(!is_read_only(section.host.start)));
    }

    /// What is free on the device, and what idle windows take. `wanted` is about what is needed.
    pub fn room(&self, wanted: usize) -> usize {
        let idle = self.sections().iter().map(|section| section.idle_bytes()).sum();
        self.segment().room(wanted).saturating_add(idle)
    }

    fn add(&self, section: Arc<Section>) {
        let mut sections = self.sections.lock();
        let at = sections.partition_point(|other| other.host.start < section.host.start);
        sections.insert(at, section);
        MAPPED.fetch_add(1, Ordering::Release);
        self.count.store(sections.len(), Ordering::Release);
    }

    fn remove(&self, section: &Section) {
        let mut sections = self.sections.lock();
        sections.retain(|other| !std::ptr::eq(&**other, section));
        MAPPED.fetch_sub(1, Ordering::Release);
        self.count.store(sections.len(), Ordering::Release);
    }

    fn segment(&self) -> &Segment {
        self.memory.segment(self.space)
    }

    fn device(&self) -> &'static dyn Device {
        self.segment().device()
    }
}
