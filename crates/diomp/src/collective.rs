//! The barrier, and the collective calls that make and pair buffers.

use crate::Runtime;
use diomp_base::{Error, ErrorKind, Result};
use diomp_net::Collective;
use diomp_segment::{Block, Label, Layout, Name, Space};
use std::sync::LazyLock;

/// The argument by which a rank says that its part of a collective call failed.
const FAILED: u64 = 1 << 63;

static HOST_LABEL: LazyLock<Label> = LazyLock::new(|| Label::unplaced("memory from ompx_alloc"));
static DEVICE_LABEL: LazyLock<Label> =
    LazyLock::new(|| Label::unplaced("memory from ompx_target_alloc"));

impl Runtime {
    pub fn barrier(&self) -> Result<()> {
        self.job.check_launcher()?;
        let fenced = self.fence();
        self.memory.close_epoch(|| self.job.collective(Collective::Barrier, 0, |_, _| {}))?;
        fenced
    }

    /// Zeroed host memory.
    pub fn alloc(&self, size: usize) -> Result<usize> {
        self.alloc_in(Collective::Alloc, Ok(Space::Host), size)
    }

    /// Zeroed memory. An error in `space` is this rank's failure, which the others must hear of.
    pub fn alloc_on(&self, space: Result<Space>, size: usize) -> Result<usize> {
        self.alloc_in(Collective::TargetAlloc, space, size)
    }

    fn alloc_in(&self, call: Collective, space: Result<Space>, size: usize) -> Result<usize> {
        let mut named = self.named.lock();
        *named += 1;

        let mut allocated = None;
        let mine = space.and_then(|space| {
            let label = if call == Collective::Alloc { &HOST_LABEL } else { &DEVICE_LABEL };
            let block = self.memory.allocate_published(space, Layout::of_size(size), label)?;
            let address = allocated.insert(block).address();
            // SAFETY: the block is fresh and that large.
            unsafe { self.memory.segment(space).device().fill(address, 0, size) };
            self.memory.add_name(address, Name::collective(*named)).map(|()| address)
        });
        let result = self.agree(call, mine.map(|address| (address, 0)));
        match (&result, allocated) {
            (Ok(address), Some(block)) => {
                self.collective_blocks.lock().insert(*address, (block, *named));
            }
            (_, block) => block.into_iter().for_each(|block: Block| self.memory.free(block)),
        }
        result
    }

    /// Completes every rank's transfers first. Null frees nothing, if every rank passes it.
    pub fn free(&self, address: usize) -> Result<()> {
        let sequence = match self.collective_blocks.lock().get(&address) {
            Some((_, sequence)) => Ok(*sequence),
            None if address == 0 => Ok(0),
            None => Err(Error::argument(
                format!(
                    "{address:#x} is not from ompx_alloc or ompx_target_alloc, or was freed already"
                ),
                "Pass the pointer that one of them returned, once",
            )),
        };
        self.agree(Collective::Free, self.fence().and(sequence).map(|sequence| ((), sequence)))?;
        if let Some((block, _)) = self.collective_blocks.lock().remove(&address) {
            self.memory.free(block);
        }
        Ok(())
    }

    pub fn share(&'static self, address: usize) -> Result<()> {
        let mut named = self.named.lock();
        *named += 1;
        let buffer = (address != 0).then(|| self.own_buffer(address)).transpose();
        // Two rounds: nobody is renamed unless all can be, and nobody goes on until all are.
        let buffer = self.agree(Collective::Share, buffer.map(|buffer| (buffer, 0)))?;
        let renamed = buffer.map_or(Ok(()), |(buffer, _)| {
            self.memory.add_name(buffer.address, Name::collective(*named))
        });
        self.agree(Collective::Share, renamed.map(|()| ((), 0)))
    }

    /// Succeeds on every rank or on none. `mine` carries a number that must be the same on all.
    fn agree<T>(&self, call: Collective, mine: Result<(T, u64)>) -> Result<T> {
        self.job.check_launcher()?;
        let argument = match &mine {
            Ok((_, argument)) => *argument,
            Err(error) => FAILED | error.kind() as u64,
        };
        let (mut failed, mut dissenter) = (None, None);
        self.job.collective(call, argument, |rank, theirs| {
            if theirs & FAILED != 0 {
                failed.get_or_insert((rank, theirs));
            } else if theirs != argument {
                dissenter.get_or_insert(rank);
            }
        })?;
        let (value, _) = mine?;
        match (failed, dissenter) {
            (Some((rank, code)), _) => {
                let out_of_memory = code == FAILED | ErrorKind::Memory as u64;
                let kind = if out_of_memory { ErrorKind::Memory } else { ErrorKind::Argument };
                let cause = format!("the call failed on rank {rank}");
                Err(Error::new(kind, cause, "See that rank's message").secondhand())
            }
            (None, Some(rank)) => Err(Error::argument(
                format!("rank {rank} passed a different allocation"),
                "Free collective allocations in the same order on every rank",
            )),
            (None, None) => Ok(value),
        }
    }
}
