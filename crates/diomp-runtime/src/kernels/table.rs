//! The windows through which one device's kernels load and store in other ranks' memory.
//!
//! Kernels read the table without a lock. So while one runs, a window is only ever added behind the
//! others, or ended by a store to its span.

use super::mailbox::SLOTS;
use crate::Runtime;
use crate::cache::Window;
use crate::medium::Medium;
use diomp_base::{Result, layout};
use diomp_device::{Device, gpu};
use diomp_segment::{Layout, Space};

const SETS: usize = 16;
const WAYS: usize = 32;

/// `ompx_window_t`: span, start, rank, target, room and guard.
type Words = [usize; 6];

/// `ompx_table_t`
#[repr(C)]
struct Raw {
    slots: [u32; SLOTS + 2],
    counts: [usize; SETS],
    windows: [[Words; WAYS]; SETS],
    /// The guard for memory on which the processor's own atomics work. Nobody ever takes it.
    open_guard: [u64; 2],
}

struct Entry {
    rank: usize,
    window: Window,
    words: Words,
}

pub(super) struct Table {
    runtime: &'static Runtime,
    space: Space,
    pub address: usize,
    /// One that has ended keeps its place.
    sets: [Vec<Option<Entry>>; SETS],
    /// The layout's, when the windows were last checked.
    version: u64,
}

impl Table {
    pub fn new(runtime: &'static Runtime, space: Space) -> Result<Self> {
        let address = runtime.memory.allocate(space, Layout::of_size(size_of::<Raw>()))?.address();
        let table = Self { runtime, space, address, sets: Default::default(), version: 0 };
        table.write(0, &[0; size_of::<Raw>() / 8]);
        Ok(table)
    }

    /// Checks `bytes` at `address` for `rank`. Returns where the device's kernels reach them, if they
    /// do, and lets them find that by themselves from now on.
    pub fn learn(&mut self, rank: i32, address: usize, bytes: usize) -> Result<Option<usize>> {
        let rank = self.runtime.check_rank(rank)?;
        let Some(entry) = self.entry(rank, address, bytes)? else { return Ok(None) };
        let (set, there) = (rank % SETS, entry.window.translate(address));
        let way = self.sets[set].len();
        if way < WAYS && !self.sets[set].iter().flatten().any(|known| known.words == entry.words) {
            self.write(place_of(set, way), &entry.words);
            self.sets[set].push(Some(entry));
            self.write_count(set);
        }
        Ok(Some(there))
    }

    /// Ends the windows whose buffers have gone or been paired anew.
    pub fn check(&mut self) {
        let version = layout::version();
        let is_same_layout = std::mem::replace(&mut self.version, version) == version;
        for (set, way) in (0..SETS).flat_map(|set| (0..WAYS).map(move |way| (set, way))) {
            let Some(Some(known)) = self.sets[set].get(way) else { continue };
            let again = || self.entry(known.rank, known.window.start, 0).ok().flatten();
            let holds = known.window.witness.holds()
                && (is_same_layout || again().is_some_and(|it| it.words == known.words));
            if !holds {
                self.write(place_of(set, way), &[0]);
                self.sets[set][way] = None;
            }
        }
    }

    /// Gives back the places of those that have ended. No kernel is running.
    pub fn compact(&mut self) {
        for set in 0..SETS {
            if self.sets[set].iter().any(Option::is_none) {
                self.sets[set].retain(Option::is_some);
                let words: Vec<_> = self.sets[set].iter().flatten().map(|it| it.words).collect();
                self.write(place_of(set, 0), words.as_flattened());
                self.write_count(set);
            }
        }
    }

    fn entry(&self, rank: usize, address: usize, bytes: usize) -> Result<Option<Entry>> {
        let window = self.runtime.remote(rank, address, bytes)?;
        let own = self.runtime.gpu_of(self.space);
        let is_in_reach = match (own, window.medium.gpu(), window.medium) {
            _ if window.far.is_some() || window.span == 0 => false,
            (Some(own), Some(other), Medium::Gpu(_)) => own.reach(other),
            (Some(own), Some(opener), _) => own.ordinal() == opener.ordinal(),
            (own, other, _) => own.is_none() && other.is_none(),
        };
        if !is_in_reach {
            return Ok(None);
        }
        let guard = match own {
            Some(own) => gpu::admit_kernels(window.target, own)?.unwrap_or(0),
            None => self.address + std::mem::offset_of!(Raw, open_guard),
        };
        let words = [window.span, window.start, rank, window.target, window.room, guard];
        Ok(Some(Entry { rank, window, words }))
    }

    fn write_count(&self, set: usize) {
        self.write(std::mem::offset_of!(Raw, counts) + 8 * set, &[self.sets[set].len()]);
    }

    fn write(&self, offset: usize, words: &[usize]) {
        let device: &dyn Device = self.runtime.memory.segment(self.space).device();
        // SAFETY: a part of the table, which is never freed.
        unsafe {
            device.upload(self.address + offset, words.as_ptr() as usize, size_of_val(words))
        };
    }
}

fn place_of(set: usize, way: usize) -> usize {
    std::mem::offset_of!(Raw, windows) + (set * WAYS + way) * size_of::<Words>()
}
