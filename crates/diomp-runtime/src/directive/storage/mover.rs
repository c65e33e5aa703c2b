//! Moves one item between its file, the device's copy and the host's array.

use super::item::{Item, Place};
use crate::Runtime;
use diomp_base::{Counter, Error, ErrorKind, Result, Strategy, note};
use diomp_map::{DataEnvironment, Extent, Presence, SmartSection};
use diomp_storage::{Buffer, Home, Meta, Pages, Taken};
use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// So little is loaded over a mapped input in memory, rather than in a copy of all of it.
const SMALL_LOAD: usize = 16 << 20;

pub struct Mover {
    pub runtime: &'static Runtime,
    pub environment: Option<&'static DataEnvironment>,
}

impl Mover {
    pub fn load(&self, item: &mut Item) -> Result<()> {
        let (load, host) = (item.load.take().expect("it is open"), item.loaded());
        let copy = self.copy(item, |section| section.discard(slice::from_ref(&host)))?;
        diomp_trace::amend(|it| it.bytes = host.len());
        item.remember_shape();
        if let Some(reserved) =
            item.reserved.as_ref().filter(|_| copy.is_none() || item.file.place == Place::Both)
        {
            // The address was given with no memory behind it, and the kernel would kill for that.
            let added = || {
                host.len().saturating_sub(reserved.filled.fetch_max(host.len(), Ordering::Relaxed))
            };
            match reserved.home.get() {
                Some(home) if host.len() > SMALL_LOAD => home.prepare_to_write()?,
                Some(_) => {}
                None => Pages::check_room(added())?,
            }
        }
        let taken = match item.lent.as_ref().filter(|_| item.is_lent_at(copy)) {
            Some(lent) if lent.is_loaded => {
                self.runtime.stats.add(Counter::BytesLoaded, host.len());
                Strategy::Page.into()
            }
            _ => {
                let home = item.home().filter(|_| host.len() > SMALL_LOAD);
                load.read(self.buffer(item, copy, host.len(), home), item.file.strategy)?
            }
        };
        if let (Some(environment), Some(copy)) = (self.environment, copy) {
            if item.file.place == Place::Both {
                // SAFETY: the copy is mapped, and the directive's caller vouches for the host's.
                unsafe { environment.upload(copy, host) };
            } else {
                self.runtime.stats.add(Counter::BytesToDevice, host.len());
            }
        }
        self.record(item, copy, taken);
        Ok(())
    }

    /// In place of a load, for an item whose host range has become its file.
    pub fn take_as_loaded(&self, item: &mut Item) {
        let _span = item.span("load");
        diomp_trace::amend(|it| it.bytes = item.host.len());
        item.load = None;
        item.remember_shape();
        self.runtime.stats.add(Counter::BytesLoaded, item.host.len());
        // A pointer that is attached has made it whole already.
        if let Some(environment) = self.environment
            && let Some(copy) = environment.translate(item.host.start, item.host.len())
        {
            // SAFETY: as in `load`.
            unsafe { environment.upload(copy, item.host.clone()) };
        }
        self.record(item, None, Strategy::Page.into());
    }

    pub fn store(&self, item: &mut Item) -> Result<()> {
        let shape = item.shape.map_or_else(|| item.shape_for(&item.asked), Ok)?;
        if shape.bytes > item.host.len() {
            let (wanted, room) = (shape.bytes, item.host.len());
            let cause = format!("its metadata now ask for {wanted} bytes, and {room} were mapped");
            return Err(Error::new(
                ErrorKind::Range,
                cause,
                "Set the metadata before the directive",
            ));
        }
        diomp_trace::amend(|it| it.bytes = shape.bytes);
        let copy = self.copy(item, |section| section.fetch(slice::from_ref(&item.host)))?;
        if let (Some(environment), Some(copy)) = (self.environment, copy) {
            if item.file.place == Place::Both {
                // SAFETY: as in `load`.
                unsafe { environment.download(copy, item.host.clone()) };
            } else {
                self.runtime.stats.add(Counter::BytesFromDevice, shape.bytes);
            }
        }
        let store = item.store.as_ref().expect("it is prepared");
        let taken = match item.mapped.as_mut().map(|it| store.commit(it, &shape)).transpose()? {
            Some(true) => Strategy::Page.into(),
            _ => store.write(
                self.buffer(item, copy, shape.bytes, item.home()),
                &shape,
                item.file.strategy,
            )?,
        };
        self.record(item, copy, taken);
        Ok(())
    }

    /// The address of the device's copy. None if the data stay on the host, as those of a smart
    /// section do, which is then given to `catch_up`.
    fn copy(&self, item: &Item, catch_up: impl FnOnce(&SmartSection)) -> Result<Option<usize>> {
        let (host, is_needed) =
            (&item.host, item.file.place != Place::Host && !item.host.is_empty());
        let Some(environment) = self.environment.filter(|_| is_needed) else { return Ok(None) };
        let fault = match environment.extent(host) {
            Some(extent) if host.start < extent.host.start || host.end > extent.host.end => {
                "it is only partly mapped"
            }
            Some(Extent { lazy: Some(section), .. }) => {
                catch_up(&section);
                return Ok(None);
            }
            Some(_) => return Ok(self.mapped(host)),
            None if environment.is_unified() => return Ok(None),
            None => "it is not mapped",
        };
        Err(Error::new(
            ErrorKind::Mapping,
            fault,
            "Map all of it first, or add `hostonly` to use the host's array",
        ))
    }

    fn mapped(&self, range: &Range<usize>) -> Option<usize> {
        match self.environment?.presence(range.start).ok()? {
            Presence::Mapped { host, device, .. } if range.end <= host.end => {
                Some(device + (range.start - host.start))
            }
            _ => None,
        }
    }

    /// The memory that the file's data go to or come from.
    fn buffer(
        &self,
        item: &Item,
        copy: Option<usize>,
        bytes: usize,
        home: Option<Arc<Home>>,
    ) -> Buffer {
        // SAFETY: as in `load`. Loads do not overlap, and no kernel of this construct is running.
        unsafe {
            match (self.environment, copy) {
                (Some(environment), Some(copy)) if item.file.place == Place::Device => {
                    match item.is_lent_at(Some(copy)) {
                        true => Buffer::on_host(copy, bytes),
                        false => Buffer::new(environment.device(), copy, bytes),
                    }
                }
                _ => Buffer::on_host(item.host.start, bytes).within(home),
            }
        }
    }

    fn record(&self, item: &Item, copy: Option<usize>, Taken { strategy, refused }: Taken) {
        let taken = if item.is_lent_at(copy) { Strategy::Page } else { strategy };
        self.runtime.stats.add(taken.counter(), 1);
        diomp_trace::route(taken.name());
        let refused = refused.or_else(|| Some((Strategy::Page, item.not_lent.clone()?)));
        let (tried, why) =
            refused.map_or((item.file.strategy, None), |(it, why)| (Some(it), Some(why)));
        if let Some(tried) = tried.filter(|tried| *tried != taken) {
            note(("strategy", why.is_some().then_some(tried as usize)), || {
                let why = why.map_or(".".into(), |why| format!(": {why}"));
                format!(
                    "{} cannot take the strategy {tried}, and took {taken}{why} \
                     DIOMP_STATS counts the items of each",
                    item.name(),
                )
            });
        }
    }

    /// The host's range and the device's address, if an item's metadata are mapped.
    fn metadata_copy(&self, item: &Item) -> Option<(&DataEnvironment, Range<usize>, usize)> {
        let host = item.file.metadata.map(|start| start..start + size_of::<Meta>())?;
        Some((self.environment?, host.clone(), self.mapped(&host)?))
    }

    pub fn send_metadata(&self, item: &Item) {
        if let Some((environment, host, copy)) = self.metadata_copy(item) {
            // SAFETY: as in `load`.
            unsafe { environment.upload(copy, host) };
        }
    }

    pub fn metadata_on_device(&self, item: &Item) -> Option<Meta> {
        let (environment, host, copy) = self.metadata_copy(item).filter(|_| item.file.stores)?;
        let mut meta = Meta::default();
        let local = &raw mut meta as usize;
        // SAFETY: the copy is mapped, and as long as the local.
        unsafe { environment.download(copy, local..local + host.len()) };
        Some(meta)
    }
}
