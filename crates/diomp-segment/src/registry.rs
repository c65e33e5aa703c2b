//! The buffers of this rank that peers can reach, and the counting that names them.

use crate::directory::Writer;
use crate::{Block, Directory, Label, Name, Placement, Space, Tally};
use diomp_base::{Result, thread_id};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

/// A published buffer.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub address: usize,
    pub size: usize,
    pub space: Space,
    /// As in [`crate::Layout`].
    pub lead: usize,
    pub label: &'static Label,
    /// Its latest name, if it has any.
    pub name: Option<Name>,
}

impl Buffer {
    /// Its addresses and the spare byte after them, so never empty.
    pub fn block(&self) -> Range<usize> {
        self.address..self.address + self.size + 1
    }
}

pub enum Found {
    /// The address is in this buffer, or just past its end.
    Buffer(Buffer),
    /// The address is in this range, which holds no buffer.
    Gap(Range<usize>),
}

/// Ranks in ascending order, or None for all.
pub type KnownTo = Option<Arc<[usize]>>;

struct Record {
    placement: Placement,
    lead: usize,
    label: &'static Label,
    /// Oldest first.
    names: SmallVec<[(Name, KnownTo); 1]>,
}

/// The use of one item in one epoch. It lasts while the epoch or any of its buffers does.
struct Usage {
    made: u64,
    live: u64,
    thread: u32,
    tally: Tally,
}

#[derive(Default)]
pub(crate) struct Registry {
    pub(crate) writer: Writer,
    records: BTreeMap<usize, Record>,
    usage: FxHashMap<Name, Usage>,
    /// The keys in `usage` whose counts are not yet published.
    open: Vec<Name>,
}

impl Registry {
    /// Names `block` after its label's item, if that has a source position.
    pub(crate) fn add(
        &mut self,
        directory: &Directory,
        block: &Block,
        label: &'static Label,
        epoch: u64,
    ) -> Result<()> {
        let placement = block.placement();
        let mut names = SmallVec::new();
        if let Some(item) = label.item {
            let key = Name { item, epoch, index: 0 }.of_tally();
            let usage = self.usage.entry(key).or_insert_with(|| {
                self.open.push(key);
                Usage { made: 0, live: 0, thread: thread_id(), tally: Tally::default() }
            });
            if usage.thread != thread_id() && !usage.tally.concurrent {
                usage.tally.concurrent = true;
                self.writer.set(directory, key, usage.tally.to_words())?;
            }
            let name = Name { index: usage.made, ..key };
            self.writer.set(directory, name, placement.to_words())?;
            usage.made += 1;
            usage.live += 1;
            names.push((name, None));
        }
        self.records.insert(block.address(), Record { placement, lead: block.lead, label, names });
        Ok(())
    }

    pub(crate) fn add_name(
        &mut self,
        directory: &Directory,
        address: usize,
        name: Name,
        ranks: KnownTo,
    ) -> Result<()> {
        if let Some(record) = self.records.get_mut(&address) {
            self.writer.set(directory, name, record.placement.to_words())?;
            record.names.push((name, ranks));
        }
        Ok(())
    }

    pub(crate) fn name_known_to(&self, rank: usize, address: usize) -> Option<Name> {
        let mut newest_first = self.records.get(&address)?.names.iter().rev();
        let knows = |ranks: &Arc<[usize]>| ranks.binary_search(&rank).is_ok();
        newest_first.find(|(_, ranks)| ranks.as_ref().is_none_or(knows)).map(|(name, _)| *name)
    }

    pub(crate) fn remove(&mut self, directory: &Directory, address: usize) {
        let Some(record) = self.records.remove(&address) else { return };
        for (name, _) in record.names {
            self.writer.remove(directory, name);
            if let Entry::Occupied(mut usage) = self.usage.entry(name.of_tally()) {
                usage.get_mut().live -= 1;
                if usage.get().live == 0 && usage.get().tally.final_count.is_some() {
                    self.writer.remove(directory, usage.remove_entry().0);
                }
            }
        }
    }

    pub(crate) fn has_open_counts(&self) -> bool {
        !self.open.is_empty()
    }

    /// Publishes the counts from before `epoch`. Returns whether any live buffer depends on them.
    pub(crate) fn close_counts(&mut self, directory: &Directory, epoch: u64) -> Result<bool> {
        let mut published = false;
        for key in self.open.extract_if(.., |key| key.epoch < epoch) {
            let Entry::Occupied(mut entry) = self.usage.entry(key) else { continue };
            let usage = entry.get_mut();
            if usage.live == 0 {
                self.writer.remove(directory, entry.remove_entry().0);
            } else {
                usage.tally.final_count = Some(usage.made);
                self.writer.set(directory, key, usage.tally.to_words())?;
                published = true;
            }
        }
        Ok(published)
    }

    pub(crate) fn find(&self, address: usize) -> Found {
        let mut gap = 0..usize::MAX;
        if let Some((&start, record)) = self.records.range(..=address).next_back() {
            let Placement { size, space, .. } = record.placement;
            if address <= start + size {
                let name = record.names.last().map(|(name, _)| *name);
                return Found::Buffer(Buffer {
                    address: start,
                    size,
                    space,
                    lead: record.lead,
                    label: record.label,
                    name,
                });
            }
            gap.start = start + size + 1;
        }
        if let Some((&next, _)) = self.records.range(address..).next() {
            gap.end = next;
        }
        Found::Gap(gap)
    }
}
