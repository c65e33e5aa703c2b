//! Data between two of a group's ranks on different nodes.
//!
//! Both sides make their calls for one direction in the same order, and number them as they do.
//! Small data go as mail. For more, the receiver mails where to write, and the sender writes there
//! and mails that it has.

use crate::Group;
use diomp_base::Result;
use diomp_device::cpu;
use diomp_net::network::{Direction, MAX_PAYLOAD, Remote, Tag, ticket};
use diomp_net::until;
use diomp_net::wire::{Reader, Writer};
use futures_util::future::try_join_all;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// Smaller blocks that do not lie side by side are cheaper packed than written one by one.
const WORTH_A_WRITE: usize = 32 << 10;
/// Data that fit in this much mail are not worth the two extra messages of a write.
const MAILED: usize = 2 * MAX_PAYLOAD;
const WRITES_AT_ONCE: usize = 16;

/// For each rank, how many numbers have been used to it and from it.
#[derive(Default)]
pub(crate) struct Numbers(FxHashMap<usize, [u64; 2]>);

const OUT: usize = 0;
const IN: usize = 1;

impl Group {
    /// The tag of the next mail in that direction. The one above it is for an answer.
    fn next_tag(&self, rank: usize, direction: usize) -> Tag {
        let mut numbers = self.numbers.lock();
        let number = &mut numbers.0.entry(rank).or_default()[direction];
        *number += 2;
        Tag { channel: self.id, number: *number }
    }

    async fn wait_on<T>(&self, rank: usize, mut look: impl FnMut() -> Option<T>) -> T {
        let value = until(|| {
            self.awaited.store(rank, Relaxed);
            look()
        })
        .await;
        self.advance();
        value
    }

    async fn collect(&self, rank: usize, tag: Tag) -> Vec<u8> {
        self.wait_on(rank, || self.rank.job.far().collect(rank, tag)).await
    }

    pub(crate) fn tell(&self, rank: usize, mail: Writer) {
        self.rank.job.far().mail(rank, self.next_tag(rank, OUT), mail);
    }

    pub(crate) async fn hear(&self, rank: usize) -> Vec<u8> {
        self.collect(rank, self.next_tag(rank, IN)).await
    }

    /// At most one call to a rank is under way at a time. So too for [`Self::receive`].
    pub(crate) async fn send(&self, rank: usize, range: Range<usize>) -> Result<()> {
        if range.len() > MAILED {
            return self.write(rank, self.next_tag(rank, OUT), range).await;
        }
        for start in range.clone().step_by(MAX_PAYLOAD) {
            let mut mail = Writer::default();
            // SAFETY: see `Work::new`.
            unsafe { mail.memory(start, MAX_PAYLOAD.min(range.end - start)) };
            self.tell(rank, mail);
        }
        Ok(())
    }

    pub(crate) async fn receive(&self, rank: usize, range: Range<usize>) -> Result<()> {
        if range.len() > MAILED {
            return self.be_written(rank, self.next_tag(rank, IN), range).await;
        }
        for start in range.clone().step_by(MAX_PAYLOAD) {
            let mail = self.hear(rank).await;
            // SAFETY: see `Work::new`.
            unsafe { cpu::copy(start, mail.as_ptr() as usize, mail.len().min(range.end - start)) };
        }
        Ok(())
    }

    async fn write(&self, rank: usize, tag: Tag, range: Range<usize>) -> Result<()> {
        let network = self.rank.job.far();
        self.expose_if_global(range.start, network.needs_local_regions())?;
        let [address, key] =
            Reader(&self.collect(rank, Tag { number: tag.number + 1, ..tag }).await).words();
        let (ticket, written) = ticket();
        // SAFETY: see `Work::new`.
        unsafe { network.transfer(Direction::Put, rank, range, Remote { address, key }, ticket) };
        self.wait_on(rank, || written.is_done().then_some(())).await;
        network.mail(rank, tag, Writer::default());
        Ok(())
    }

    async fn be_written(&self, rank: usize, tag: Tag, range: Range<usize>) -> Result<()> {
        let network = self.rank.job.far();
        self.expose_if_global(range.start, true)?;
        // SAFETY: see `Work::new`.
        let loan = unsafe { network.lend(range) }?;
        let place = Writer::words([loan.remote.address, loan.remote.key]);
        network.mail(rank, Tag { number: tag.number + 1, ..tag }, place);
        self.collect(rank, tag).await;
        Ok(())
    }

    /// A global buffer is registered once, and stays so until it is freed.
    fn expose_if_global(&self, address: usize, is_needed: bool) -> Result<()> {
        if is_needed && let diomp_segment::Found::Buffer(buffer) = self.rank.memory.find(address) {
            // SAFETY: the runtime conceals a published buffer before its memory is used again.
            unsafe { self.rank.job.far().expose(buffer.block()) }?;
        }
        Ok(())
    }

    /// Sends blocks of `size` bytes. The receiver may place them differently.
    pub(crate) async fn send_blocks(
        &self,
        rank: usize,
        size: usize,
        blocks: Vec<usize>,
    ) -> Result<()> {
        if size >= WORTH_A_WRITE {
            for some in blocks.chunks(WRITES_AT_ONCE) {
                let write =
                    |&start| self.write(rank, self.next_tag(rank, OUT), start..start + size);
                try_join_all(some.iter().map(write)).await?;
            }
            return Ok(());
        }
        if let Some(range) = side_by_side(size, &blocks) {
            return self.send(rank, range).await;
        }
        let packed = self.pack(size, &blocks);
        self.send(rank, addresses(&packed)).await
    }

    pub(crate) async fn receive_blocks(
        &self,
        rank: usize,
        size: usize,
        blocks: Vec<usize>,
    ) -> Result<()> {
        if size >= WORTH_A_WRITE {
            for some in blocks.chunks(WRITES_AT_ONCE) {
                let take =
                    |&start| self.be_written(rank, self.next_tag(rank, IN), start..start + size);
                try_join_all(some.iter().map(take)).await?;
            }
            return Ok(());
        }
        if let Some(range) = side_by_side(size, &blocks) {
            return self.receive(rank, range).await;
        }
        let mut packed = vec![0u8; size * blocks.len()];
        let start = packed.as_mut_ptr() as usize;
        self.receive(rank, start..start + packed.len()).await?;
        self.count_staged(packed.len());
        for (index, block) in blocks.into_iter().enumerate() {
            // SAFETY: see `Work::new`.
            unsafe { cpu::copy(block, start + index * size, size) };
        }
        Ok(())
    }

    pub(crate) fn pack(&self, size: usize, blocks: &[usize]) -> Vec<u8> {
        let mut packed = Writer(Vec::with_capacity(size * blocks.len()));
        // SAFETY: see `Work::new`.
        blocks.iter().for_each(|block| unsafe { packed.memory(*block, size) });
        self.count_staged(packed.0.len());
        packed.0
    }
}

pub(crate) fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr() as usize..bytes.as_ptr() as usize + bytes.len()
}

fn side_by_side(size: usize, blocks: &[usize]) -> Option<Range<usize>> {
    let start = blocks.first().copied().unwrap_or_default();
    blocks
        .windows(2)
        .all(|pair| pair[0] + size == pair[1])
        .then_some(start..start + size * blocks.len())
}
