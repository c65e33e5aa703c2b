//! The host's range of an `ompx_smart` item, which is where its data live. Behind an address of its
//! own that can be the file itself.

use super::StorageDirective;
use super::item::{Item, Place};
use diomp_base::Result;
use diomp_map::Pager;
use diomp_storage::{Home, Pages};
use std::ops::Range;
use std::sync::Arc;

impl StorageDirective {
    /// Zeroes the program's arrays that are about to become new copies. `senders_of` counts the list
    /// items that map some of a range with `to`, as every smart item does.
    pub fn clear_arrays(&self, senders_of: impl Fn(&Range<usize>) -> usize) {
        let Some(environment) = self.environment.filter(|it| !it.is_unified()) else { return };
        let smart = || self.items.iter().filter(|item| item.is_smart());
        for Item { host, .. } in
            smart().filter(|item| !item.has_new_address && !item.host.is_empty())
        {
            let is_loaded = self.items.iter().any(|it| it.file.loads && it.loaded() == *host);
            let own = smart().filter(|it| it.host.start < host.end && host.start < it.host.end);
            if !is_loaded && senders_of(host) <= own.count() && environment.extent(host).is_none() {
                // SAFETY: the contract of `add`.
                unsafe { (host.start as *mut u8).write_bytes(0, host.len()) };
            }
        }
    }

    /// How far into a large page element zero must lie, so that the pages of these items, which share a
    /// new pointer, can be a file's.
    pub(super) fn skew_for(&self, sharers: &[usize]) -> Option<usize> {
        let items = || sharers.iter().map(|index| &self.items[*index]).filter(|it| it.is_smart());
        let stored =
            items().find_map(|item| Some((item, item.store.as_ref()?.raw_start(&item.shape?)?)));
        let loaded = || items().find_map(|item| Some((item, item.load.as_ref()?.raw_start()?)));
        let (item, start) = stored.or_else(loaded).or_else(|| Some((items().next()?, 0)))?;
        let lead = item.section().bounds.map_or(0, |(lead, _)| lead as usize);
        let skew = (start as usize).wrapping_sub(lead) % Pages::LARGE;
        let alignment = 1 << (item.file.request.element.size | 64).trailing_zeros();
        Some(if skew.is_multiple_of(alignment) { skew } else { 0 })
    }

    /// Before the loads. An output in place must wait for them, as they may read what it clears.
    pub(super) fn map_homes(&mut self) -> Result<()> {
        for group in self.groups() {
            let first = &self.items[group[0]];
            let reserved = first.reserved.clone().expect("it has a new address");
            // SAFETY: the reserved pages hold only this range, and close the home before they go.
            let home = reserved
                .home
                .get_or_init(|| unsafe { self.runtime.storage.home(first.host.clone()) });
            if let Some(section) = self.environment.and_then(|it| it.extent(&first.host)?.lazy) {
                section.pager.get_or_init(|| Box::new(FilePager(home.clone())));
            }
            if group.iter().any(|index| self.items[*index].file.loads) {
                self.map_home(&group, home).map_err(|error| self.items[group[0]].blame(error))?;
            }
        }
        Ok(())
    }

    /// After the loads.
    pub(super) fn map_outputs(&mut self) -> Result<()> {
        for group in self.groups() {
            if let Some(home) = self.items[group[0]].home()
                && !group.iter().any(|index| self.items[*index].file.loads)
            {
                self.map_home(&group, &home).map_err(|error| self.items[group[0]].blame(error))?;
            }
        }
        Ok(())
    }

    /// For each new address that holds just one smart section, the items that name it.
    fn groups(&self) -> Vec<Vec<usize>> {
        let address = |item: &Item| item.reserved.as_ref().map(Arc::as_ptr);
        let group = |(index, item): (usize, &Item)| {
            let sharers =
                (0..self.items.len()).filter(|it| address(&self.items[*it]) == address(item));
            let is_same = |other: &usize| {
                self.items[*other].is_smart() && self.items[*other].host == item.host
            };
            Some(sharers.collect::<Vec<_>>())
                .filter(|all| all[0] == index && all.iter().all(is_same))
        };
        let is_new = |(_, item): &(usize, &Item)| item.has_new_address && !item.host.is_empty();
        self.items.iter().enumerate().filter(is_new).filter_map(group).collect()
    }

    fn map_home(&mut self, group: &[usize], home: &Arc<Home>) -> Result<()> {
        let find =
            |wanted: fn(&Item) -> bool| group.iter().copied().find(|it| wanted(&self.items[*it]));
        let (input, output) = (find(|it| it.file.loads), find(|it| it.file.stores));
        let fills = |index: &usize| self.items[*index].loaded() == self.items[*index].host;
        let load = input.filter(fills).and_then(|index| self.items[index].load.as_ref());
        let is_loaded = match output {
            None if load.is_some_and(|load| load.map_as(home)) => true,
            None => return home.use_scratch(),
            Some(output) => {
                let item = &self.items[output];
                let keeps_data = load.is_some_and(|load| item.store().overwrites(load));
                let may_map = item.file.request.offset.is_none()
                    || ((keeps_data || input.is_none()) && self.may_write_early(item));
                let map = |shape| item.store().map(home, &shape, keeps_data);
                match item.shape.filter(|_| may_map).map(map).transpose()?.flatten() {
                    Some(mapped) => self.items[output].mapped = Some(mapped),
                    None => return home.use_scratch(),
                }
                keeps_data
            }
        };
        if let Some(input) = input.filter(|_| is_loaded) {
            self.mover().take_as_loaded(&mut self.items[input]);
        }
        Ok(())
    }

    /// In place there is no way back: its size must be settled, and no other store have a turn.
    fn may_write_early(&self, item: &Item) -> bool {
        let writers = self.items.iter().filter(|it| it.file.stores && it.shares_location(item));
        item.file.metadata.is_none() && writers.count() == 1
    }
}

impl Item {
    pub(super) fn is_smart(&self) -> bool {
        self.file.is_smart && self.file.place != Place::Host
    }

    pub(super) fn home(&self) -> Option<Arc<Home>> {
        self.reserved.as_ref()?.home.get().cloned()
    }
}

struct FilePager(Arc<Home>);

impl Pager for FilePager {
    fn prepare_to_write(&self) -> Result<()> {
        self.0.prepare_to_write()
    }

    fn read_ahead(&self, range: Range<usize>) {
        self.0.read_ahead(range);
    }

    fn release(&self, range: Range<usize>) {
        self.0.release(range);
    }
}
