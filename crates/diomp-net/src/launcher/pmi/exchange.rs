//! An allgather over a store of short texts, where each value costs a round trip.
//!
//! The ranks form groups of about the square root of their number. The first of each group reads
//! its members' bytes and writes them again, packed into full values, and everybody reads those.

use crate::launcher::not_a_member;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use diomp_base::{Error, Result};
use std::ops::Range;

/// The first character of a value says whether another follows.
const MORE: char = 'm';
const LAST: char = 'l';

pub trait Store {
    fn put(&self, key: &str, value: &str) -> Result<()>;
    /// Sees what was put before the last barrier.
    fn get(&self, key: &str) -> Result<Option<String>>;
    fn barrier(&self) -> Result<()>;
}

pub struct Exchange<'a, S> {
    pub store: &'a S,
    /// Keys cannot be written twice, so each exchange has a number.
    pub number: usize,
    pub size: usize,
    /// The most characters in a value: 5 or more.
    pub longest_value: usize,
}

impl<S: Store> Exchange<'_, S> {
    pub fn allgather(&self, rank: usize, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.write("rank", rank, mine)?;
        self.store.barrier()?;
        self.pack(rank)?;
        self.store.barrier()?;
        self.collect()
    }

    fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let (size, step) = (self.size, self.size.isqrt());
        (0..size).step_by(step).map(move |first| first..size.min(first + step))
    }

    fn pack(&self, rank: usize) -> Result<()> {
        let Some(group) = self.groups().find(|group| group.start == rank) else { return Ok(()) };
        let mut packed = Vec::new();
        for member in group {
            let bytes = self.read("rank", member)?;
            let length = u16::try_from(bytes.len()).map_err(|_| damaged(member))?;
            packed.extend(length.to_le_bytes().into_iter().chain(bytes));
        }
        self.write("group", rank, &packed)
    }

    fn collect(&self) -> Result<Vec<Vec<u8>>> {
        let mut all = Vec::with_capacity(self.size);
        for group in self.groups() {
            let packed = self.read("group", group.start)?;
            let mut rest = &packed[..];
            for member in group {
                let split = rest.split_first_chunk().and_then(|(length, rest)| {
                    rest.split_at_checked(u16::from_le_bytes(*length).into())
                });
                let (bytes, after) = split.ok_or_else(|| damaged(member))?;
                all.push(bytes.to_vec());
                rest = after;
            }
        }
        Ok(all)
    }

    fn write(&self, kind: &str, rank: usize, bytes: &[u8]) -> Result<()> {
        let each = (self.longest_value - 1) / 4 * 3;
        let count = bytes.len().div_ceil(each).max(1);
        (0..count).try_for_each(|index| {
            let mut value = String::from(if index + 1 < count { MORE } else { LAST });
            let part = &bytes[index * each..bytes.len().min((index + 1) * each)];
            BASE64.encode_string(part, &mut value);
            self.store.put(&self.key(kind, rank, index), &value)
        })
    }

    fn read(&self, kind: &str, rank: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for index in 0.. {
            let value = self.store.get(&self.key(kind, rank, index))?;
            let value = value.ok_or_else(|| not_a_member(rank))?;
            let text = value.strip_prefix([MORE, LAST]).ok_or_else(|| damaged(rank))?;
            BASE64.decode_vec(text, &mut bytes).map_err(|_| damaged(rank))?;
            if value.starts_with(LAST) {
                break;
            }
        }
        Ok(bytes)
    }

    fn key(&self, kind: &str, rank: usize, index: usize) -> String {
        format!("diomp-{}-{kind}-{rank}-{index}", self.number)
    }
}

fn damaged(rank: usize) -> Error {
    let action = format!("read what rank {rank} left with the launcher");
    Error::system(action, "it is damaged", "Run the same version of diomp on every host")
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::{Cell, RefCell};
    use std::collections::HashMap;

    #[derive(Default)]
    struct Counting {
        values: RefCell<HashMap<String, String>>,
        requests: Cell<usize>,
    }

    impl Store for Counting {
        fn put(&self, key: &str, value: &str) -> Result<()> {
            self.requests.set(self.requests.get() + 1);
            assert!(key.len() < 64);
            assert_eq!(self.values.borrow_mut().insert(key.into(), value.into()), None);
            Ok(())
        }

        fn get(&self, key: &str) -> Result<Option<String>> {
            self.requests.set(self.requests.get() + 1);
            Ok(self.values.borrow().get(key).cloned())
        }

        fn barrier(&self) -> Result<()> {
            self.requests.set(self.requests.get() + 1);
            Ok(())
        }
    }

    /// Plays the other ranks first, and returns the requests of rank 0, which has the most.
    fn exchange(offers: &[Vec<u8>], longest_value: usize) -> usize {
        let (store, size) = (&Counting::default(), offers.len());
        let exchange = Exchange { store, number: 1, size, longest_value };
        (1..size).for_each(|rank| exchange.write("rank", rank, &offers[rank]).unwrap());
        (1..size).for_each(|rank| exchange.pack(rank).unwrap());
        store.requests.set(0);
        assert!(exchange.allgather(0, &offers[0]).unwrap() == offers);
        assert!(store.values.borrow().values().all(|value| value.len() <= longest_value));
        store.requests.get()
    }

    #[test]
    fn every_length_arrives_on_any_number_of_ranks() {
        for size in 1..=40 {
            let offer =
                |rank: usize| (0..rank * size % 31).map(|at| (at * 37 + rank) as u8).collect();
            for longest_value in [5, 16, 901] {
                exchange(&(0..size).map(offer).collect::<Vec<_>>(), longest_value);
            }
        }
    }

    /// The table in docs/launchers.md.
    #[test]
    fn the_requests_are_as_documented() {
        for (size, bytes, requests) in
            [(64, 8, 20), (64, 200, 38), (10_000, 8, 305), (10_000, 64, 1113), (10_000, 200, 3133)]
        {
            assert_eq!(exchange(&vec![vec![7; bytes]; size], 901), requests, "{size} x {bytes}");
        }
    }

    #[test]
    fn a_rank_that_offered_nothing_is_named() {
        let exchange =
            Exchange { store: &Counting::default(), number: 1, size: 4, longest_value: 9 };
        assert!(exchange.allgather(0, b"x").unwrap_err().to_string().contains("rank 1 did not"));
    }
}
