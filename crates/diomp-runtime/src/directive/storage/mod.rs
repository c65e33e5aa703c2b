//! One execution of a directive whose list items have locations.
//!
//! The encountering thread describes the files and the sections, and gets addresses for pointers
//! that need one. The data move later, around the construct's own mapping and unmapping, perhaps in
//! its task. On the host there is no such call, and they move in [`StorageDirective::ready`] and
//! [`StorageDirective::end`].

mod addresses;
mod conflicts;
mod homes;
mod item;
mod lent;
mod metadata;
mod motion;
mod mover;
mod pointers;
mod sizes;

pub use addresses::Addresses;
pub use item::{File, Place};

use super::Section;
use crate::Runtime;
use addresses::Turn;
use diomp_base::{Error, Result, Timer};
use diomp_map::DataEnvironment;
use diomp_storage::describe;
use item::Item;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Target,
    Data,
    EnterData,
    ExitData,
    Update,
}

impl Construct {
    fn has_region(self) -> bool {
        matches!(self, Self::Target | Self::Data)
    }

    fn maps(self) -> bool {
        self.has_region() || self == Self::EnterData
    }
}

pub struct StorageDirective {
    runtime: &'static Runtime,
    construct: Construct,
    has_nowait: bool,
    /// None on the host.
    environment: Option<&'static DataEnvironment>,
    items: Vec<Item>,
    placed: usize,
    is_open: bool,
    /// Each pointer that this directive set, with what it held before.
    changed_pointers: Vec<(Section, usize)>,
    turn: Option<Turn>,
}

impl StorageDirective {
    pub fn new(
        runtime: &'static Runtime,
        construct: Construct,
        has_nowait: bool,
        device: Option<usize>,
    ) -> Self {
        Self {
            runtime,
            construct,
            has_nowait,
            environment: device.map(|device| runtime.environment(device)),
            items: Vec::new(),
            placed: 0,
            is_open: false,
            changed_pointers: Vec::new(),
            turn: None,
        }
    }

    /// # Safety
    /// Its metadata, and the host's part of the section that [`Self::place`] gives it, are valid for
    /// as long as the directive uses them.
    pub unsafe fn add(&mut self, file: File) {
        self.items.push(Item::new(file));
    }

    /// Whether the encountering thread needs something from the files, or is to run it all.
    pub fn opens_now(&self) -> bool {
        self.environment.is_none()
            || self
                .items
                .iter()
                .any(|item| item.needs_shape() || (item.is_smart() && self.construct.maps()))
    }

    /// Reads the headers, side by side, and fills in the inputs' metadata.
    pub fn open(&mut self) -> Result<()> {
        let storage = &self.runtime.storage;
        self.is_open = true;
        self.runtime.stats.time(Timer::Load, || {
            item::each(
                self.runtime,
                "open",
                &mut self.items,
                |item| item.file.loads,
                |item| item.open(storage),
            )
        })?;
        self.items
            .iter_mut()
            .try_for_each(|item| item.prepare(storage).map_err(|it| item.blame(it)))
    }

    /// Gives the next item its section. `step` is the size of what one subscript selects.
    pub fn place(&mut self, section: Result<Section>, step: usize) -> Result<()> {
        let item = &mut self.items[self.placed];
        self.placed += 1;
        (item.section, item.step) =
            (Some(section.map_err(|error| item.blame(error))?), step.max(1));
        Ok(())
    }

    /// For arrays that the program allocates itself, each placed as a null pointer so far: works
    /// out their sizes. All items are then placed again.
    pub fn measure(&mut self) -> Result<()> {
        self.placed = 0;
        self.settle_sizes()
    }

    /// The extents, fastest first, of an array of `rank` dimensions that holds a measured item.
    pub fn extents(&self, item: usize, rank: usize) -> Result<Vec<usize>> {
        let (count, item) = (self.length(item), &self.items[item]);
        let shape =
            if item.file.loads { item.loaded_shape } else { item.shape.unwrap_or_default() };
        let all = if rank == 1 { vec![count] } else { shape.extents()? };
        // An element may stand for the last ones, as a pixel does for its channels.
        match all.get(..rank).filter(|outer| outer.iter().product::<usize>() == count) {
            Some(outer) => Ok(outer.iter().rev().copied().collect()),
            None => Err(item.blame(Error::argument(
                format!("an array of rank {rank} cannot take the shape of {}", describe(&shape)),
                "Allocate it first, or give it a section",
            ))),
        }
    }

    /// After this the construct's own clauses are evaluated.
    pub fn ready(&mut self) -> Result<()> {
        self.find_present()?;
        if self.is_open {
            self.settle_sizes()?;
        }
        self.set_pointers()?;
        if self.environment.is_none() {
            self.before_mapping()?;
            self.load()?;
        }
        Ok(())
    }

    /// The length of the section that stands for an item without one.
    pub fn length(&self, item: usize) -> usize {
        self.items[item].host.len().div_ceil(self.items[item].step)
    }

    /// After the construct. With `nowait` on a device, it is not called.
    pub fn end(mut self) -> Result<()> {
        if self.environment.is_none() {
            self.store()?;
            self.after_unmapping()?;
        }
        self.reset_pointers();
        Ok(())
    }

    /// The data environment knows only the sections that stand for the files.
    pub fn blame_mapping(&self, error: Error) -> Error {
        let mapped = self.items.iter().filter(|item| item.file.place != Place::Host);
        let names: Vec<_> = mapped.map(Item::name).collect();
        if names.is_empty() {
            error
        } else {
            error.about(format_args!("with {}", names.join(", ")))
        }
    }

    pub fn stores(&self) -> bool {
        self.items.iter().any(|item| item.file.stores)
    }
}
