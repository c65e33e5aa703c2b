//! The collective calls that make and pair buffers.

use crate::Runtime;
use diomp_base::{Error, MAX_JOB_RANKS, Reduction, Result};
use diomp_ccl::{Buffers, Call, Group, LocalBuffers, Name as Collective, Work};
use diomp_segment::{Block, Label, Layout, Name, Space};
use diomp_trace::{Activity, span};
use std::sync::{Arc, LazyLock};

/// Stands for the group in the names of allocations, which are counted apart from its calls.
const ALLOCATIONS: u64 = 0;

static HOST_LABEL: LazyLock<Label> = LazyLock::new(|| Label::unplaced("memory from ompx_alloc"));
static DEVICE_LABEL: LazyLock<Label> =
    LazyLock::new(|| Label::unplaced("memory from ompx_target_alloc"));

impl Runtime {
    /// Zeroed host memory.
    pub fn alloc(&self, size: usize) -> Result<usize> {
        self.alloc_in(Collective::Alloc, Ok(Space::Host), size, &HOST_LABEL)
    }

    /// Zeroed memory. An error in `space` is this rank's failure, which the others must hear of.
    pub fn alloc_on(&self, space: Result<Space>, size: usize) -> Result<usize> {
        self.alloc_in(Collective::TargetAlloc, space, size, &DEVICE_LABEL)
    }

    /// As either of those, which `call` names, under the program's own `label`.
    pub fn alloc_in(
        &self,
        call: Collective,
        space: Result<Space>,
        size: usize,
        label: &'static Label,
    ) -> Result<usize> {
        self.job.check_launcher()?;
        let _span = span(|| Activity { bytes: size, ..self.meeting(call.text(), self.world()) });
        let mut named = self.allocations.lock();
        *named += 1;

        let mut allocated = None;
        let mine = space.and_then(|space| {
            let block = self.memory.allocate_published(space, Layout::of_size(size), label)?;
            let address = allocated.insert(block).address();
            // SAFETY: the block is fresh and that large.
            unsafe { self.memory.segment(space).device().fill(address, 0, size) };
            self.memory
                .add_name(address, Name::collective(ALLOCATIONS, *named), None)
                .map(|()| address)
        });
        let result = self.groups.agree(self.world(), call, mine).map(|(address, _)| address);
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
        let _span = span(|| self.meeting(Collective::Free.text(), self.world()));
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
        self.job.check_launcher()?;
        self.agree_to_free(self.fence().and(sequence))?;
        if let Some((block, _)) = self.collective_blocks.lock().remove(&address) {
            self.memory.free(block);
        }
        Ok(())
    }

    /// The greatest and the least of the ranks' numbers show whether they are all the same.
    fn agree_to_free(&self, sequence: Result<u64>) -> Result<()> {
        const RANKS: u64 = MAX_JOB_RANKS as u64;
        let (world, name) = (self.world(), Collective::Free);
        let mine = sequence.as_ref().map_or(0, |sequence| *sequence);
        let mut extremes = [mine * RANKS + self.job.rank() as u64; 2];
        extremes[1] = !extremes[1];
        let address = extremes.as_mut_ptr() as usize;
        let call = Call {
            name,
            block: 16,
            reduction: Some(Reduction::MAX_U64),
            root: 0,
            members: world.size(),
        };
        let part = sequence
            .map(|_| (call, LocalBuffers::from_buf([Buffers { src: address, dst: address }])));
        // SAFETY: the array outlives the call.
        self.groups.run(world, &unsafe { Work::new(world, name, part, |_, _| Ok(())) })?;
        match [extremes[0], !extremes[1]].into_iter().find(|extreme| extreme / RANKS != mine) {
            Some(other) => Err(Error::argument(
                format!("rank {} passed a different allocation", other % RANKS),
                "Free collective allocations in the same order on every rank",
            )),
            None => Ok(()),
        }
    }

    pub fn share(&'static self, address: usize, group: &Group) -> Result<()> {
        let _span = span(|| self.meeting(Collective::Share.text(), group));
        let buffer = (address != 0).then(|| self.own_buffer(address)).transpose();
        // Two rounds: nobody is renamed unless all can be, and nobody goes on until all are.
        let (buffer, call) = self.groups.agree(group, Collective::Share, buffer)?;
        let renamed = buffer.map_or(Ok(()), |(buffer, _)| {
            let name = Name::collective(group.id(), call);
            self.memory.add_name(buffer.address, name, Some(Arc::clone(group.ranks())))
        });
        self.groups.agree(group, Collective::Share, renamed).map(drop)
    }
}
