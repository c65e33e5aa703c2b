//! How many bytes each item loads, maps and stores.

use super::item::Item;
use super::{StorageDirective, metadata};
use diomp_base::{Error, ErrorKind, Result};
use diomp_storage::{Meta, Store, describe};

impl StorageDirective {
    /// The files are open, and the sections known.
    pub(super) fn settle_sizes(&mut self) -> Result<()> {
        let mut inputs = Vec::new();
        for item in self.items.iter_mut().filter(|item| item.file.loads) {
            item.settle_load().map_err(|error| item.blame(error))?;
            inputs.push((item.identity(), item.loaded_shape, item.file.request.element));
        }
        let metadata_is_alive = self.metadata_is_alive();
        for item in self.items.iter_mut().filter(|item| item.file.stores) {
            let has_metadata = metadata_is_alive && item.file.metadata.is_some();
            if has_metadata {
                // It may be an input's too.
                item.asked = item.read_metadata();
            }
            let own = inputs.iter().find(|(identity, ..)| *identity == item.identity());
            let inherited = own.or(inputs.first()).map(|(_, meta, from)| {
                metadata::converted(*meta, *from, item.file.request.element)
            });
            let fallback = inherited.or_else(|| item.remembered()).unwrap_or_default();
            item.settle_store(&fallback).map_err(|error| item.blame(error))?;
            if let Some(shape) = item.shape.filter(|_| has_metadata && !item.asked.has_shape()) {
                item.write_metadata(&shape);
                item.asked = shape;
            }
        }
        Ok(())
    }

    /// A task without a region may run after the variable is gone.
    fn metadata_is_alive(&self) -> bool {
        self.construct.has_region() || !self.has_nowait || self.opens_now()
    }
}

impl Item {
    /// Two items of one directive that have the same are the same data.
    fn identity(&self) -> (usize, Option<(isize, usize)>) {
        let section = self.section();
        (section.settable().unwrap_or_else(|| section.base()), section.bounds)
    }

    /// The size of the section, or of the array without one.
    fn fixed_size(&self) -> Option<usize> {
        self.section().bounds.map(|(_, bytes)| bytes)
    }

    /// The shape of what was last loaded where it points.
    fn remembered(&self) -> Option<Meta> {
        let start = self.section().range().start;
        self.reserved.as_ref().filter(|it| it.range.start == start).map(|it| *it.shape.lock())
    }

    fn settle_load(&mut self) -> Result<()> {
        let load = self.load.as_ref().expect("it is open");
        let meta = load.meta().unwrap_or_default();
        let bytes = match self.fixed_size() {
            Some(bytes) if self.file.has_section => load.check_section(bytes).map(|()| bytes)?,
            // Without metadata the program could not tell how much of the array was filled.
            Some(bytes) if meta.bytes < bytes && self.file.metadata.is_none() => {
                load.check_section(bytes).map(|()| bytes)?
            }
            _ => self.check_fits(&meta).map(|()| meta.bytes)?,
        };
        let is_whole = bytes == meta.bytes && self.file.request.offset.unwrap_or(0) == 0;
        self.loaded_shape = if is_whole && meta.has_shape() { meta } else { metadata::flat(bytes) };
        self.cover(bytes);
        Ok(())
    }

    fn settle_store(&mut self, fallback: &Meta) -> Result<()> {
        let asked = self.asked;
        let blank = |shape: &Meta| Meta { quality: asked.quality, ..*shape };
        self.shape = match self.fixed_size().or(self.present) {
            _ if asked.has_shape() => Some(self.shape_for(&asked)?),
            // The shape of another array does only if it fits.
            Some(bytes) => {
                let of_size = || self.shape_of_size(&blank(&Meta::default()), bytes);
                let shape = match self.fixed_size() {
                    _ if !fallback.has_shape() => of_size(),
                    Some(_) => self
                        .shape_of_size(&blank(fallback), bytes)
                        .or_else(|error| of_size().or(Err(error))),
                    None => self.shape_like(&blank(fallback)),
                };
                if self.file.metadata.is_some() { shape.ok() } else { Some(shape?) }
            }
            None if fallback.has_shape() => Some(self.shape_like(&blank(fallback))?),
            None => {
                return Err(Error::argument(
                    "its size is unknown: it has no section, no metadata that is set, and no input to take after",
                    "Give it a section, or set `bytes` or the shape in its metadata first",
                ));
            }
        };
        // A raw file takes any shape that it is offered, also one of another size.
        if let Some(shape) =
            self.shape.filter(|it| !asked.has_shape() && self.check_raw_size(it).is_err())
        {
            self.shape = Some(blank(&metadata::flat(shape.bytes)));
        }
        self.cover(self.shape.map_or(self.present.unwrap_or(0), |shape| shape.bytes));
        Ok(())
    }

    /// After the region, which may have changed the metadata.
    pub(super) fn revise_store(&mut self) -> Result<()> {
        let now = self.read_metadata();
        if now == self.asked {
            return Ok(());
        }
        self.shape = match self.shape.filter(|_| self.asked.has_shape()) {
            Some(shape) if Meta { quality: now.quality, ..self.asked } == now => {
                Some(Meta { quality: now.quality, ..shape })
            }
            Some(_) => Some(self.shape_of_metadata(&metadata::revised(&self.asked, now))?),
            None => None,
        };
        self.asked = now;
        Ok(())
    }

    /// What to store for metadata that the program has set.
    pub(super) fn shape_for(&self, asked: &Meta) -> Result<Meta> {
        match self.fixed_size().filter(|_| self.file.has_section || !asked.has_shape()) {
            Some(bytes) if self.store().is_raw() => self.shape_of_size(asked, bytes),
            Some(bytes) => {
                metadata::check_one_shape(asked).and_then(|()| self.shape_of_size(asked, bytes))
            }
            None => self.shape_of_metadata(asked),
        }
    }

    fn shape_of_metadata(&self, asked: &Meta) -> Result<Meta> {
        metadata::check_one_shape(asked)?;
        let shape = self.shape_like(asked)?;
        self.check_raw_size(&shape).map(|()| shape)
    }

    fn shape_like(&self, other: &Meta) -> Result<Meta> {
        let shape = self.store().shape(other, None)?;
        self.check_fits(&shape).map(|()| shape)
    }

    fn check_raw_size(&self, shape: &Meta) -> Result<()> {
        match self.store().is_raw() {
            true => metadata::check_raw_size(shape, self.file.request.element),
            false => Ok(()),
        }
    }

    fn shape_of_size(&self, asked: &Meta, bytes: usize) -> Result<Meta> {
        let shape = self.store().shape(asked, Some(bytes))?;
        if shape.bytes == bytes {
            return Ok(shape);
        }
        let cause =
            format!("expected {} for its shape, found a section of {bytes}", describe(&shape));
        Err(Error::new(ErrorKind::Range, cause, "Make the metadata and the section agree"))
    }

    fn check_fits(&self, meta: &Meta) -> Result<()> {
        let (found, size) = (describe(meta), self.file.request.element.size);
        // An array may be filled up to any element, and a pointer's length is in subscripts.
        let unit = if self.fixed_size().is_some() { size } else { self.step };
        let (cause, remedy) = match self.fixed_size().or(self.present).unwrap_or(1 << 56) {
            room if meta.bytes > room => (
                format!("expected at most the {room} bytes that it has room for, found {found}"),
                "Map as much as it will need",
            ),
            _ if !meta.bytes.is_multiple_of(unit) => (
                format!("expected a whole number of elements of {unit} bytes, found {found}"),
                "Check the pointer's type, and that the file is whole",
            ),
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Range, cause, remedy))
    }

    /// A section's range is set with its pointer, which may have happened already.
    fn cover(&mut self, bytes: usize) {
        if self.fixed_size().is_none() {
            self.host = 0..self.host.len().max(bytes);
        }
    }

    pub(super) fn store(&self) -> &Store<'static> {
        self.store.as_ref().expect("it is prepared")
    }
}
