//! A rank's table from names to buffers, in shared memory, which peers read without its help.
//!
//! It is a chained hash table with one writer. Readers retry around a version count that is odd
//! during a change. A slot never moves, and its tag changes when it is vacated: that is how a
//! peer's cache learns, with one load, that a buffer is gone.

use crate::{Name, Placement, Tally};
use diomp_base::{Error, ErrorKind, Result};
use diomp_device::{Handle, SharedMemory, valgrind};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};

const CAPACITY: usize = 1 << 23;
const FIRST_CAPACITY: usize = 64;

// Word indices. A link is a slot's number plus one, or zero at the end of a chain.
const VERSION: usize = 0;
const BUCKET_COUNT: usize = 1;
const BUCKETS: usize = 8;
const SLOTS: usize = BUCKETS + CAPACITY;
const SLOT_WORDS: usize = 8;
const TAG: usize = 0;
const NEXT: usize = 1;
const NAME: usize = 2;
const VALUE: usize = 5;

/// Proof that a buffer still exists.
#[derive(Clone, Copy, Debug)]
pub struct Witness<'a> {
    tag: &'a AtomicU64,
    seen: u64,
}

impl<'a> Witness<'a> {
    /// Holds until `tag` changes.
    pub fn of(tag: &'a AtomicU64) -> Self {
        Self { tag, seen: tag.load(Acquire) }
    }

    /// For memory that no directory tracks.
    pub const ALWAYS: Witness<'static> = {
        static NEVER_CHANGED: AtomicU64 = AtomicU64::new(0);
        Witness { tag: &NEVER_CHANGED, seen: 0 }
    };

    #[inline]
    pub fn holds(self) -> bool {
        self.tag.load(Acquire) == self.seen
    }
}

pub struct Directory(SharedMemory);

impl Directory {
    pub(crate) fn create() -> Result<Self> {
        let memory = SharedMemory::create("diomp-directory", (SLOTS + CAPACITY * SLOT_WORDS) * 8)?;
        memory.allocate(0..BUCKETS * 8)?;
        Ok(Self::of(memory))
    }

    pub fn attach(handle: Handle) -> Result<Self> {
        SharedMemory::attach(handle).map(Self::of)
    }

    /// Most of it is holes, so valgrind is shown each bucket and slot only when that is used.
    fn of(memory: SharedMemory) -> Self {
        valgrind::hide(memory.base() + BUCKETS * 8..memory.base() + size_of_val(memory.words()));
        Self(memory)
    }

    pub fn handle(&self) -> Handle {
        self.0.handle()
    }

    pub fn buffer(&self, name: Name) -> Option<(Placement, Witness<'_>)> {
        self.read(name).map(|(value, witness)| (Placement::from_words(value), witness))
    }

    /// What the owner has published so far of the item and epoch that `name` belongs to.
    pub fn tally(&self, name: Name) -> Tally {
        self.read(name.of_tally()).map(|(value, _)| Tally::from_words(value)).unwrap_or_default()
    }

    /// What the owner has posted under `key`.
    pub fn notice(&self, key: u64) -> Option<[u64; 3]> {
        self.read(Name::notice(key)).map(|(words, _)| words)
    }

    fn read(&self, name: Name) -> Option<([u64; 3], Witness<'_>)> {
        let version = &self.0.words()[VERSION];
        loop {
            let before = version.load(Acquire);
            if before.is_multiple_of(2) {
                let found = self.find(name, before).map(|(_, slot)| {
                    (
                        triple(slot, VALUE),
                        Witness { tag: &slot[TAG], seen: slot[TAG].load(Relaxed) },
                    )
                });
                fence(Acquire);
                if version.load(Relaxed) == before {
                    return found;
                }
            }
            std::thread::yield_now();
        }
    }

    /// The slot for `name` and the link to it. Gives up once the table is past `version`, since a
    /// half-changed chain may loop.
    fn find(&self, name: Name, version: u64) -> Option<(&AtomicU64, &[AtomicU64])> {
        let mut link = self.bucket(name)?;
        while self.0.words()[VERSION].load(Relaxed) == version {
            let slot = self.slot((link.load(Relaxed) as usize).checked_sub(1)?);
            if name_in(slot) == name {
                return Some((link, slot));
            }
            link = &slot[NEXT];
        }
        None
    }

    fn bucket(&self, name: Name) -> Option<&AtomicU64> {
        let words = self.0.words();
        let mask = words[BUCKET_COUNT].load(Relaxed).checked_sub(1)?;
        let index = BUCKETS + (FxBuildHasher.hash_one(name) & mask) as usize;
        valgrind::expose(&words[index..=index]).first()
    }

    fn slot(&self, number: usize) -> &[AtomicU64] {
        valgrind::expose(&self.0.words()[SLOTS + number * SLOT_WORDS..][..SLOT_WORDS])
    }

    fn link(&self, number: usize) {
        let slot = self.slot(number);
        if let Some(bucket) = self.bucket(name_in(slot)) {
            slot[NEXT].store(bucket.load(Relaxed), Relaxed);
            bucket.store(number as u64 + 1, Relaxed);
        }
    }

    /// `edit` is given the odd version under which it runs.
    fn change(&self, edit: impl FnOnce(u64)) {
        let version = &self.0.words()[VERSION];
        let during = version.load(Relaxed) + 1;
        version.store(during, Relaxed);
        fence(Release);
        edit(during);
        version.store(during + 1, Release);
    }
}

fn triple(slot: &[AtomicU64], at: usize) -> [u64; 3] {
    std::array::from_fn(|i| slot[at + i].load(Relaxed))
}

fn name_in(slot: &[AtomicU64]) -> Name {
    Name::from_words(triple(slot, NAME))
}

/// The owner's private half of a [`Directory`]. There is one, so `&mut` serialises changes.
#[derive(Default)]
pub(crate) struct Writer {
    capacity: usize,
    vacant: Vec<u32>,
}

impl Writer {
    /// Adds `name`, or replaces its value.
    pub(crate) fn set(&mut self, directory: &Directory, name: Name, value: [u64; 3]) -> Result<()> {
        let number = match self.vacant.pop() {
            Some(number) => number as usize,
            None => self.grow(directory)?,
        };
        directory.change(|version| {
            self.vacate(directory, name, version);
            let words = [version, 0, name.item, name.epoch, name.index].into_iter().chain(value);
            for (word, value) in directory.slot(number).iter().zip(words) {
                word.store(value, Relaxed);
            }
            directory.link(number);
        });
        Ok(())
    }

    pub(crate) fn remove(&mut self, directory: &Directory, name: Name) {
        directory.change(|version| self.vacate(directory, name, version));
    }

    fn vacate(&mut self, directory: &Directory, name: Name, version: u64) {
        if let Some((link, slot)) = directory.find(name, version) {
            self.vacant.push(link.load(Relaxed) as u32 - 1);
            link.store(slot[NEXT].load(Relaxed), Relaxed);
            slot[TAG].store(0, Release);
        }
    }

    /// Doubles a full table, and returns a vacant slot.
    fn grow(&mut self, directory: &Directory) -> Result<usize> {
        let (old, new) = (self.capacity, (self.capacity * 2).max(FIRST_CAPACITY));
        if new > CAPACITY {
            return Err(Error::new(
                ErrorKind::Memory,
                format!("this rank has {CAPACITY} live buffers, which is the limit"),
                "Map fewer and larger sections",
            ));
        }
        directory.0.allocate((BUCKETS + old) * 8..(BUCKETS + new) * 8)?;
        directory.0.allocate((SLOTS + old * SLOT_WORDS) * 8..(SLOTS + new * SLOT_WORDS) * 8)?;
        directory.change(|_| {
            let words = directory.0.words();
            valgrind::expose(&words[BUCKETS..BUCKETS + old])
                .iter()
                .for_each(|bucket| bucket.store(0, Relaxed));
            words[BUCKET_COUNT].store(new as u64, Relaxed);
            (0..old).for_each(|number| directory.link(number));
        });
        self.capacity = new;
        self.vacant.extend((old as u32 + 1..new as u32).rev());
        Ok(old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::HashMap;
    use std::sync::atomic::AtomicBool;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(2),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_peer_sees_a_hash_map(
            steps in prop::collection::vec((0..3u8, 0..400u64, any::<[u64; 3]>()), 1..1000),
        ) {
            let (owner, mut writer) = (Directory::create().unwrap(), Writer::default());
            let peer = Directory::attach(owner.handle()).unwrap();
            let mut model = HashMap::new();
            let mut outdated = Vec::new();
            for (action, key, value) in steps {
                let name = Name::notice(key);
                outdated.extend(model.remove(&key).map(|(_, witness)| witness));
                if action == 0 {
                    writer.remove(&owner, name);
                } else {
                    writer.set(&owner, name, value).unwrap();
                    model.insert(key, (value, peer.read(name).unwrap().1));
                }
            }
            for key in 0..400 {
                let seen = peer.read(Name::notice(key)).map(|(value, _)| value);
                prop_assert_eq!(seen, model.get(&key).map(|(value, _)| *value));
            }
            prop_assert!(model.values().all(|(_, witness)| witness.holds()));
            prop_assert!(!outdated.into_iter().any(Witness::holds));
        }
    }

    #[test]
    fn a_reader_never_misses_an_entry_while_the_table_changes() {
        let (directory, mut writer) = (Directory::create().unwrap(), Writer::default());
        writer.set(&directory, Name::notice(0), [0; 3]).unwrap();
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    let ([a, b, c], _) = directory.read(Name::notice(0)).unwrap();
                    assert!(a == b && b == c);
                }
            });
            for round in 1..50_000 {
                writer.set(&directory, Name::notice(round), [1, 2, 3]).unwrap();
                writer.set(&directory, Name::notice(0), [round; 3]).unwrap();
            }
            done.store(true, Relaxed);
        });
    }
}
