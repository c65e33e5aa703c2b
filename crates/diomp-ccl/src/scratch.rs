use crate::{Group, Rank};
use diomp_base::Result;
use diomp_segment::{Block, Layout, Space};

/// A leader's working memory for one call. The node's other ranks and other nodes can reach it.
pub(crate) struct Scratch {
    rank: Rank,
    block: Option<Block>,
    /// Zero on other ranks.
    pub address: usize,
}

impl Group {
    pub(crate) fn scratch(&self, bytes: usize) -> Result<Scratch> {
        let mut scratch = Scratch { rank: self.rank, block: None, address: 0 };
        if self.roster.is_leader() && bytes > 0 {
            let block = self.rank.memory.allocate(Space::Host, Layout::of_size(bytes))?;
            scratch.address = scratch.block.insert(block).address();
            // SAFETY: it is concealed before it is freed.
            unsafe { self.rank.job.far().expose(scratch.address..scratch.address + bytes) }?;
        }
        Ok(scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            self.rank.job.far().conceal(self.address);
            self.rank.memory.free(block);
        }
    }
}
