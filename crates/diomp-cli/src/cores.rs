//! The cores that this process may use, and how ranks share them.

use diomp_base::{Error, Result};
use rustix::thread::{CpuSet, sched_getaffinity};
use std::collections::BTreeMap;

/// The allowed hardware threads of each core, with the cores of one socket together.
pub struct Cores(Vec<Vec<usize>>);

impl Cores {
    pub fn allowed() -> Result<Self> {
        let allowed = sched_getaffinity(None).map_err(|error| {
            Error::system("find the allowed cores", error, "Give `diomp run` the flag --no-bind")
        })?;
        let mut cores: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
            let socket = first_number(cpu, "physical_package_id");
            let first_sibling = first_number(cpu, "thread_siblings_list").unwrap_or(cpu);
            cores.entry((socket, first_sibling)).or_default().push(cpu);
        }
        Ok(Self(cores.into_values().collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn threads(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// Whole cores while there are enough. Beyond that ranks take the cores in turn, and the
    /// ranks on a core divide its hardware threads.
    pub fn share(&self, rank: usize, ranks: usize) -> Vec<usize> {
        let cores = self.count();
        if ranks <= cores {
            return part(&self.0, rank, ranks).concat();
        }
        let (core, turn) = (rank % cores, rank / cores);
        let threads = &self.0[core];
        let parts = (ranks - core).div_ceil(cores).min(threads.len());
        part(threads, turn % parts, parts).to_vec()
    }
}

fn part<T>(items: &[T], index: usize, parts: usize) -> &[T] {
    &items[index * items.len() / parts..(index + 1) * items.len() / parts]
}

fn first_number(cpu: usize, file: &str) -> Option<usize> {
    let text = std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{file}"));
    text.ok()?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(ranks: usize) -> Vec<Vec<usize>> {
        let cores = Cores(vec![vec![0, 3], vec![1, 4], vec![2, 5]]);
        (0..ranks).map(|rank| cores.share(rank, ranks)).collect()
    }

    #[test]
    fn siblings_stay_together_while_cores_last() {
        assert_eq!(shares(1), [[0, 3, 1, 4, 2, 5]]);
        assert_eq!(shares(2), [vec![0, 3], vec![1, 4, 2, 5]]);
        assert_eq!(shares(3), [[0, 3], [1, 4], [2, 5]]);
    }

    #[test]
    fn further_ranks_take_turns() {
        assert_eq!(shares(4), [vec![0], vec![1, 4], vec![2, 5], vec![3]]);
        assert_eq!(shares(8), [[0], [1], [2], [3], [4], [5], [0], [1]]);
    }
}
