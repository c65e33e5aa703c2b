//! Blocks that move between seats unchanged.

use super::{Seat, slice, windows};
use crate::table::STAGE;
use crate::{Buffers, Group, Pattern};
use diomp_base::Result;
use diomp_base::ranges::intersection;
use diomp_device::cpu;

/// Bytes that go from one seat's source to another's destination, at these offsets.
#[derive(Clone, Copy)]
pub(crate) struct Flow {
    pub giver: usize,
    pub taker: usize,
    pub from: usize,
    pub to: usize,
    pub bytes: usize,
}

impl Group {
    /// `flows` has at least those of this rank's seats. Each flow from a source that may be outside global
    /// memory is one whole `block`.
    pub(crate) async fn copy_on_node(
        &self,
        flows: &[Flow],
        block: usize,
        pattern: Pattern,
        mine: &[Buffers],
    ) -> Result<()> {
        let seats = self.show(mine).await?;
        self.copy_shown(&seats, flows, block, pattern).await
    }

    pub(super) async fn copy_shown(
        &self,
        seats: &[Seat],
        flows: &[Flow],
        block: usize,
        pattern: Pattern,
    ) -> Result<()> {
        let is_mine = |seat| self.roster.mine.contains(&seat);
        // Only an alltoall in place overwrites what others still need.
        let is_overwritten = |seat: &Seat| seat.is_in_place && pattern == Pattern::Alltoall;
        let must_stage = |seat: &Seat| seat.src.is_hidden || is_overwritten(seat);
        let can_push = !seats.iter().any(|seat| seat.dst.is_hidden || is_overwritten(seat));

        if seats.iter().all(|seat| is_overwritten(seat) && !seat.src.is_hidden) {
            flows.iter().filter(|flow| is_mine(flow.taker)).for_each(|flow| swap(seats, flow));
        } else if can_push && (pattern == Pattern::Gather || seats.iter().any(must_stage)) {
            flows.iter().filter(|flow| is_mine(flow.giver)).for_each(|flow| copy(seats, flow));
        } else if !seats.iter().any(must_stage) {
            flows.iter().filter(|flow| is_mine(flow.taker)).for_each(|flow| copy(seats, flow));
        } else {
            self.back_stages()?;
            let is_personal = matches!(pattern, Pattern::Scatter | Pattern::Alltoall);
            self.copy_through_stages(seats, flows, (block, is_personal), must_stage).await;
        }
        // Nobody may return while another still uses its buffers.
        self.step().await;
        Ok(())
    }

    /// In each step, the same window of every block passes. If each taker gets a block of its own,
    /// it has its own part of every stage.
    async fn copy_through_stages(
        &self,
        seats: &[Seat],
        flows: &[Flow],
        (size, is_personal): (usize, bool),
        must_stage: impl Fn(&Seat) -> bool,
    ) {
        let is_mine = |seat| self.roster.mine.contains(&seat);
        let is_staged = |flow: &Flow| flow.giver != flow.taker && must_stage(&seats[flow.giver]);
        let part_of = |flow: &Flow| if is_personal { flow.taker } else { 0 };
        let count = if is_personal { seats.len() } else { 1 };
        let mut given: Vec<_> = flows
            .iter()
            .filter(|flow| is_mine(flow.giver) && is_staged(flow))
            .map(|flow| (flow.giver, part_of(flow), flow.from))
            .collect();
        given.sort_unstable();
        given.dedup();
        // A small source still takes a few windows, so that its two copies overlap.
        let room = (STAGE / count).min((size / 4).max(STAGE / 8));
        let room = if room >= 64 { room - room % 64 } else { room };
        let staged = |seat, part: usize, step| self.table.stage(seat, step) + part * room;

        for window in windows(size, room) {
            for &(seat, part, from) in &given {
                let source = seats[seat].src.address + from + window.start;
                // SAFETY: see `Work::new`; the stage has that room for each block.
                unsafe {
                    cpu::hand_over(staged(seat, part, self.next_step()), source, window.len())
                };
                self.count_staged(window.len());
            }
            let step = self.step().await;
            for flow in flows.iter().filter(|flow| is_mine(flow.taker)) {
                let part = intersection(&window, &(0..flow.bytes));
                let piece = Flow {
                    from: flow.from + part.start,
                    to: flow.to + part.start,
                    bytes: part.len(),
                    ..*flow
                };
                match is_staged(flow) {
                    // SAFETY: as above.
                    true => unsafe {
                        let to = seats[flow.taker].dst.address + piece.to;
                        cpu::copy(to, staged(flow.giver, part_of(flow), step), piece.bytes);
                    },
                    false => copy(seats, &piece),
                }
            }
        }
    }
}

fn ends(seats: &[Seat], flow: &Flow) -> (usize, usize) {
    (seats[flow.taker].dst.address + flow.to, seats[flow.giver].src.address + flow.from)
}

fn copy(seats: &[Seat], flow: &Flow) {
    let (to, from) = ends(seats, flow);
    if to != from {
        // SAFETY: see `Work::new`.
        unsafe { cpu::copy(to, from, flow.bytes) };
    }
}

/// In place, the flows each way between two seats trade the same two blocks. Each does one half.
fn swap(seats: &[Seat], flow: &Flow) {
    let (to, from) = ends(seats, flow);
    let half = slice(&(0..flow.bytes), usize::from(flow.giver < flow.taker), 2);
    if to != from && !half.is_empty() {
        // SAFETY: see `Work::new`; the blocks are of different members.
        unsafe {
            std::ptr::swap_nonoverlapping(
                (to + half.start) as *mut u8,
                (from + half.start) as *mut u8,
                half.len(),
            )
        };
    }
}
