//! Reductions. Each seat takes a slice, reads it from all sources, and writes it to all who want it.

use super::{Seat, slice, windows};
use crate::table::STAGE;
use crate::{Buffers, Group};
use diomp_base::ranges::intersection;
use diomp_base::{Reduction, Result};
use diomp_device::cpu;
use std::ops::Range;

/// Partial results of this size stay in the first-level cache.
const TILE: usize = 8 << 10;

/// Combines `sources` from the first to the last, so the bits never depend on who does it. Only
/// the last step writes `dst`, which may therefore be a source.
///
/// # Safety
/// All are valid for `bytes`, and `partial` overlaps no source.
#[inline]
pub(crate) unsafe fn fold(
    reduction: Option<Reduction>,
    mut sources: impl ExactSizeIterator<Item = usize>,
    partial: usize,
    dst: usize,
    bytes: usize,
) {
    let Some(mut left) = sources.next() else { return };
    // SAFETY: the caller's contract.
    unsafe {
        while let (Some(reduction), Some(right)) = (reduction, sources.next()) {
            let to = if sources.len() == 0 { dst } else { partial };
            cpu::combine(reduction, to, left, right, bytes);
            left = to;
        }
        if left != dst {
            cpu::copy(dst, left, bytes);
        }
    }
}

/// Where part of the result goes. Byte `i` of the result lies at `origin + i`.
struct Target {
    origin: usize,
    wanted: Range<usize>,
}

impl Target {
    fn new(address: usize, wanted: Range<usize>) -> Self {
        Self { origin: address.wrapping_sub(wanted.start), wanted }
    }

    fn at(&self, offset: usize) -> usize {
        self.origin.wrapping_add(offset)
    }

    /// Takes what it wants of `part`, which lies at `address`.
    fn fill(&self, part: &Range<usize>, address: usize) {
        let shared = intersection(part, &self.wanted);
        let (to, from) = (self.at(shared.start), address + (shared.start - part.start));
        if !shared.is_empty() && to != from {
            // SAFETY: see `Work::new`.
            unsafe { cpu::copy(to, from, shared.len()) };
        }
    }
}

impl Group {
    /// Every seat has a source of `bytes`. Its destination, if any, gets `wanted(seat)`.
    pub(crate) async fn reduce_on_node(
        &self,
        reduction: Reduction,
        bytes: usize,
        mine: &[Buffers],
        wanted: impl Fn(usize) -> Range<usize>,
    ) -> Result<()> {
        let seats = self.show(mine).await?;
        self.combine_shown(&seats, Some(reduction), bytes, wanted).await
    }

    /// Without a reduction there is one source.
    pub(super) async fn combine_shown(
        &self,
        seats: &[Seat],
        reduction: Option<Reduction>,
        bytes: usize,
        wanted: impl Fn(usize) -> Range<usize>,
    ) -> Result<()> {
        let mine = self.roster.mine.clone();
        let others = || (0..mine.start).chain(mine.end..seats.len());
        let stages_in = seats.iter().any(|seat| seat.src.is_hidden);
        let stages_out = seats.iter().any(|seat| seat.dst.is_hidden);
        if stages_in || stages_out {
            self.back_stages()?;
        }
        let target = |seat: usize| Target::new(seats[seat].dst.address, wanted(seat));
        let reachable = (0..seats.len()).filter(|seat| seats[*seat].dst.address != 0);
        let mut targets: Vec<_> = reachable.map(target).collect();
        let direct_targets = targets.len();
        let is_staged_for_others = others().any(|seat| seats[seat].dst.is_hidden);

        for window in windows(bytes, if stages_in || stages_out { STAGE } else { bytes }) {
            let part = |seat| slice(&window, seat, seats.len());
            let stage = |seat, step| Target::new(self.table.stage(seat, step), window.clone());
            let staged_in = self.next_step();
            if stages_in {
                for seat in mine.clone().filter(|seat| seats[*seat].src.is_hidden) {
                    for part in others().map(part) {
                        stage(seat, staged_in).fill(&part, seats[seat].src.address + part.start);
                        self.count_staged(part.len());
                    }
                }
                self.step().await;
            }

            let origin = |(index, seat): (usize, &Seat)| match seat.src.address {
                0 => seat.src.is_hidden.then(|| stage(index, staged_in).origin),
                address => Some(address),
            };
            let origins: Vec<_> = seats.iter().enumerate().filter_map(origin).collect();
            for seat in mine.clone() {
                targets.truncate(direct_targets);
                if is_staged_for_others {
                    targets.push(stage(seat, self.next_step()));
                    self.count_staged(part(seat).len());
                }
                combine_part(reduction, &origins, &targets, part(seat));
            }

            if stages_out {
                let step = self.step().await;
                for taker in mine.clone().filter(|seat| seats[*seat].dst.is_hidden).map(target) {
                    others().for_each(|seat| {
                        taker.fill(&part(seat), stage(seat, step).at(part(seat).start))
                    });
                }
            }
        }
        // Nobody may return while another still uses its buffers.
        self.step().await;
        Ok(())
    }
}

fn combine_part(
    reduction: Option<Reduction>,
    origins: &[usize],
    targets: &[Target],
    part: Range<usize>,
) {
    #[repr(align(64))]
    struct Tile(std::mem::MaybeUninit<[u8; TILE]>);
    let mut partial = Tile(std::mem::MaybeUninit::uninit());
    let partial = partial.0.as_mut_ptr() as usize;

    let covers =
        |target: &Target, range: &Range<usize>| intersection(range, &target.wanted) == *range;
    let is_one_pass = origins.len() <= 2 && matches!(targets, [only] if covers(only, &part));
    for tile in windows(part.len(), if is_one_pass { part.len() } else { TILE }) {
        let tile = part.start + tile.start..part.start + tile.end;
        let first = targets.iter().find(|target| covers(target, &tile));
        let result = first.map_or(partial, |target| target.at(tile.start));
        let sources = origins.iter().map(|origin| origin.wrapping_add(tile.start));
        // SAFETY: see `Work::new`; `partial` is used only with tiles.
        unsafe { fold(reduction, sources, partial, result, tile.len()) };
        targets.iter().for_each(|target| target.fill(&tile, result));
    }
}
