//! Large data within a node. Buffers in global memory are read and written where they lie; others
//! pass through the table's stages, a window at a time.

mod combine;
mod copy;

pub(crate) use combine::fold;
pub(crate) use copy::Flow;

use crate::{Buffers, Group, Pattern};
use diomp_base::Result;
use diomp_base::ranges::intersection;
use diomp_device::Handle;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

// In place of a chunk's handle.
const ABSENT: u64 = 0;
const HIDDEN: u64 = 1;

/// One buffer of one seat.
#[derive(Clone, Copy, Default)]
struct View {
    /// In this process. Zero if there is no buffer, or if it is another rank's and hidden.
    address: usize,
    /// Not in global memory. All ranks see the same here.
    is_hidden: bool,
}

#[derive(Clone, Copy)]
struct Seat {
    src: View,
    dst: View,
    is_in_place: bool,
}

impl Group {
    /// Takes a step in which the seats show each other their buffers.
    async fn show(&self, mine: &[Buffers]) -> Result<Vec<Seat>> {
        let is_alone = self.roster.mine.len() == self.roster.seats().len();
        let describe = |address| match self.rank.memory.locate(address) {
            Some(placement) => [placement.chunk.to_word(), placement.offset as u64],
            None => [if address == 0 || is_alone { ABSENT } else { HIDDEN }, 0],
        };
        for (seat, buffers) in self.roster.mine.clone().zip(mine) {
            let ([a, b], [c, d]) = (describe(buffers.src), describe(buffers.dst));
            let is_in_place = buffers.src != 0 && buffers.src == buffers.dst;
            self.table.slot(seat, self.next_step()).write([a, b, c, d, is_in_place.into()]);
        }
        let step = self.step().await;

        let view = |chunk, offset: u64, own: Option<usize>| -> Result<View> {
            let address = match (own, chunk) {
                (Some(address), _) => address,
                (None, ABSENT | HIDDEN) => 0,
                (None, _) => self.rank.peers.base(Handle::from_word(chunk))? + offset as usize,
            };
            Ok(View { address, is_hidden: chunk == HIDDEN })
        };
        let seat = |seat: usize| {
            let [a, b, c, d, is_in_place] = self.table.slot(seat, step).read();
            let own = mine.get(seat.wrapping_sub(self.roster.mine.start));
            let (src, dst) =
                (view(a, b, own.map(|own| own.src))?, view(c, d, own.map(|own| own.dst))?);
            Ok(Seat { src, dst, is_in_place: is_in_place != 0 })
        };
        (0..self.roster.seats().len()).map(seat).collect()
    }

    fn back_stages(&self) -> Result<()> {
        if !self.has_stages.swap(true, Relaxed) {
            self.roster.mine.clone().try_for_each(|seat| self.table.back_stages(seat))?;
        }
        Ok(())
    }

    /// Seat `root` has `bytes` as its source, and all others have a destination.
    pub(crate) async fn bcast_on_node(
        &self,
        root: usize,
        bytes: usize,
        mine: &[Buffers],
    ) -> Result<()> {
        let seats = self.show(mine).await?;
        if seats.iter().all(|seat| !seat.src.is_hidden && !seat.dst.is_hidden) {
            // All share the work, the root too.
            return self.combine_shown(&seats, None, bytes, |_| 0..bytes).await;
        }
        let takers = (0..seats.len()).filter(|seat| *seat != root);
        let flow = |taker| Flow { giver: root, taker, from: 0, to: 0, bytes };
        self.copy_shown(&seats, &takers.map(flow).collect::<Vec<_>>(), bytes, Pattern::Bcast).await
    }
}

pub(crate) fn windows(bytes: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..bytes).step_by(size.max(1)).map(move |start| start..bytes.min(start + size))
}

/// Part `index` of `parts`, cut at cache lines, and so between elements.
pub(crate) fn slice(whole: &Range<usize>, index: usize, parts: usize) -> Range<usize> {
    let size = whole.len().div_ceil(parts).next_multiple_of(64);
    intersection(whole, &(whole.start + index * size..whole.start + (index + 1) * size))
}
