//! One list item with a location.

use super::addresses::Reserved;
use super::lent::Lent;
use crate::Runtime;
use crate::directive::Section;
use diomp_base::{Error, Result, Strategy};
use diomp_storage::{Load, MappedOutput, Meta, Request, Storage, Store};
use diomp_trace::{Activity, Kind, Site, Span, intern, span};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Device,
    Both,
    Host,
}

/// What the directive says of an item, but for the bounds of its section.
pub struct File {
    /// The item as it is written.
    pub text: String,
    pub request: Request,
    pub loads: bool,
    pub stores: bool,
    pub place: Place,
    pub has_section: bool,
    pub is_smart: bool,
    /// The address of an `ompx_meta_t`.
    pub metadata: Option<usize>,
    pub strategy: Option<Strategy>,
}

pub struct Item {
    pub file: File,
    pub section: Option<Section>,
    pub step: usize,
    pub load: Option<Load<'static>>,
    pub store: Option<Store<'static>>,
    /// For a bare pointer into something mapped or reserved: the bytes from there to its end.
    pub present: Option<usize>,
    /// What the construct maps. Until the pointers are set, only its length counts.
    pub host: Range<usize>,
    /// Of the part of that which is loaded.
    pub loaded_shape: Meta,
    /// What the program's metadata held when the construct began.
    pub asked: Meta,
    /// What the device's copy of them held then, which is stale if this directive did not map it.
    pub asked_on_device: Option<Meta>,
    /// What to store, unless the metadata change. None if the region must still say.
    pub shape: Option<Meta>,
    pub reserved: Option<Arc<Reserved>>,
    /// This directive set its pointer.
    pub has_new_address: bool,
    /// Set if the host's range is the output itself.
    pub mapped: Option<MappedOutput>,
    pub lent: Option<Lent>,
    /// Why it has none, though it asked.
    pub not_lent: Option<Error>,
}

impl Item {
    pub fn new(file: File) -> Self {
        let mut item = Self {
            file,
            section: None,
            step: 1,
            load: None,
            store: None,
            present: None,
            host: 0..0,
            loaded_shape: Meta::default(),
            asked: Meta::default(),
            asked_on_device: None,
            shape: None,
            reserved: None,
            has_new_address: false,
            mapped: None,
            lent: None,
            not_lent: None,
        };
        if !item.file.loads {
            item.asked = item.read_metadata();
        }
        item
    }

    pub fn section(&self) -> &Section {
        self.section.as_ref().expect("translated code places every item")
    }

    pub fn loaded(&self) -> Range<usize> {
        self.host.start..self.host.start + self.loaded_shape.bytes
    }

    /// For a later store from its address.
    pub fn remember_shape(&self) {
        let loaded = self.loaded();
        let is_all = |range: &Range<usize>| {
            *range == loaded || (range.start == loaded.start && !self.file.has_section)
        };
        if let Some(reserved) = self.reserved.as_ref().filter(|it| is_all(&it.range)) {
            *reserved.shape.lock() = self.loaded_shape;
        }
    }

    /// Whether the device's `copy` of it is the memory that was lent.
    pub fn is_lent_at(&self, copy: Option<usize>) -> bool {
        self.lent.as_ref().is_some_and(|lent| copy == Some(lent.start))
    }

    pub fn needs_shape(&self) -> bool {
        !self.file.has_section || (self.file.loads && self.file.metadata.is_some())
    }

    pub fn open(&mut self, storage: &'static Storage) -> Result<()> {
        let load = storage.open(&self.file.request, self.needs_shape())?;
        load.meta().inspect(|meta| self.write_metadata(meta));
        self.load = Some(load);
        Ok(())
    }

    pub fn prepare(&mut self, storage: &'static Storage) -> Result<()> {
        self.store = self.file.stores.then(|| storage.prepare(&self.file.request)).transpose()?;
        Ok(())
    }

    /// Zeros if it has none.
    pub fn read_metadata(&self) -> Meta {
        // SAFETY: the contract of `StorageDirective::add`.
        self.file
            .metadata
            .map(|address| unsafe { (address as *const Meta).read_unaligned() })
            .unwrap_or_default()
    }

    pub fn write_metadata(&self, meta: &Meta) {
        // SAFETY: as above.
        self.file
            .metadata
            .inspect(|address| unsafe { (*address as *mut Meta).write_unaligned(*meta) });
    }

    pub fn shares_location(&self, other: &Self) -> bool {
        self.file.request.location.is_same_as(&other.file.request.location)
    }

    pub fn name(&self) -> String {
        format!("`{}` in {}", self.file.text, self.file.request.location)
    }

    pub fn span(&self, what: &'static str) -> Span {
        let subject = || intern(format_args!("`{}`", self.file.text));
        let span = span(|| Activity { subject: subject(), ..Activity::new(Kind::File, what) });
        diomp_trace::annotate(|| self.file.request.location.to_string());
        span
    }

    pub fn blame(&self, error: Error) -> Error {
        error.about(self.name())
    }
}

/// Works on the `wanted` items side by side, but in turn on those of one location.
pub fn each(
    runtime: &Runtime,
    what: &'static str,
    items: &mut [Item],
    wanted: impl Fn(&Item) -> bool,
    work: impl Fn(&mut Item) -> Result<()> + Sync,
) -> Result<()> {
    let mut queues: Vec<Vec<&mut Item>> = Vec::new();
    for item in items.iter_mut().filter(|item| wanted(item)) {
        match queues.iter_mut().find(|queue| queue[0].shares_location(item)) {
            Some(queue) => queue.push(item),
            None => queues.push(vec![item]),
        }
    }
    let site = Site::current();
    runtime.storage.workers().side_by_side(queues, |queue| {
        let _for_the_directive = site.resume();
        queue.into_iter().try_for_each(|item| {
            let _span = item.span(what);
            work(item).map_err(|error| item.blame(error))
        })
    })
}
