//! The algorithm for each call whose data did not fit in its opening.

use crate::node::{Flow, windows};
use crate::pairs::pairs;
use crate::{Buffers, Call, Group, Pattern};
use diomp_base::ranges::{hull, intersection};
use diomp_base::{Reduction, Result};

/// Between nodes, a reduction goes this much at a time, which bounds a leader's scratch.
const SEGMENT: usize = 4 << 20;

impl Group {
    pub(crate) async fn move_on_host(&self, call: &Call, mine: &[Buffers]) -> Result<()> {
        let (seats, is_one_node) = (self.roster.seats(), self.roster.nodes() == 1);
        match (call.reduction, call.pattern()) {
            (Some(reduction), _) if is_one_node => {
                self.reduce_on_node(reduction, call.contribution(), mine, |seat| {
                    call.wanted(seats[seat])
                })
                .await
            }
            (Some(reduction), _) => self.reduce_across(call, reduction, mine).await,
            (None, Pattern::Bcast) => self.bcast(call, mine).await,
            _ if is_one_node => self.copy_within_node(call, mine).await,
            (None, Pattern::Allgather) => self.allgather_across(call, mine).await,
            _ => self.move_pairs(call, mine).await,
        }
    }

    /// Moves the blocks whose givers and takers are both on this node.
    pub(crate) async fn copy_within_node(&self, call: &Call, mine: &[Buffers]) -> Result<()> {
        let (seats, own) = (self.roster.seats(), self.roster.mine.clone());
        // Each rank starts with its next neighbour, so that not all read one source at once.
        let others = [&seats[own.end..], &seats[..own.start]].concat();
        let own = &seats[own];
        let flow = |(giver, taker)| {
            let ((from, to), seat) =
                (call.offsets(giver, taker), |m| self.roster.seat_of(m).unwrap_or_default());
            Flow { giver: seat(giver), taker: seat(taker), from, to, bytes: call.block }
        };
        let all =
            pairs(call, own, own).chain(pairs(call, &others, own)).chain(pairs(call, own, &others));
        let flows: Vec<_> = all.map(flow).collect();
        self.copy_on_node(&flows, call.block, call.pattern(), mine).await
    }

    async fn bcast(&self, call: &Call, mine: &[Buffers]) -> Result<()> {
        let root_seat = self.roster.seat_of(call.root);
        let comes_from_leader = root_seat.is_none_or(|seat| seat == 0);
        if let Some(seat) = root_seat.filter(|_| !comes_from_leader) {
            self.bcast_on_node(seat, call.block, mine).await?;
        }
        let data: Vec<_> = mine.iter().map(|own| own.src.max(own.dst)).collect();
        if self.roster.is_leader() && self.roster.nodes() > 1 {
            self.bcast_among_leaders(self.roster.node_of(call.root), data[0], call.block).await?;
        }
        if comes_from_leader {
            self.bcast_from_leader(data, call.block).await?;
        }
        Ok(())
    }

    /// `data` has an address for each of this rank's seats.
    async fn bcast_from_leader(&self, data: Vec<usize>, bytes: usize) -> Result<()> {
        if self.roster.seats().len() == 1 {
            return Ok(());
        }
        let end = |(seat, data)| {
            if seat == 0 { Buffers { src: data, dst: 0 } } else { Buffers { src: 0, dst: data } }
        };
        self.bcast_on_node(
            0,
            bytes,
            &self.roster.mine.clone().zip(data).map(end).collect::<Vec<_>>(),
        )
        .await
    }

    /// This rank's sources from `offset` on, with `dst` as the only destination, at the leader.
    fn towards_leader(&self, mine: &[Buffers], offset: usize, dst: usize) -> Vec<Buffers> {
        let end = |(seat, own): (usize, &Buffers)| Buffers {
            src: own.src + offset,
            dst: if seat == 0 { dst } else { 0 },
        };
        self.roster.mine.clone().zip(mine).map(end).collect()
    }

    async fn allgather_across(&self, call: &Call, mine: &[Buffers]) -> Result<()> {
        let (seats, bytes) = (self.roster.seats().iter().enumerate(), call.block);
        let flows: Vec<_> = seats
            .map(|(giver, member)| Flow { giver, taker: 0, from: 0, to: member * bytes, bytes })
            .collect();
        self.copy_on_node(
            &flows,
            bytes,
            Pattern::Gather,
            &self.towards_leader(mine, 0, mine[0].dst),
        )
        .await?;
        if self.roster.is_leader() {
            self.allgather_among_leaders(mine[0].dst, bytes).await?;
        }
        self.bcast_from_leader(mine.iter().map(|own| own.dst).collect(), bytes * call.members).await
    }

    async fn reduce_across(
        &self,
        call: &Call,
        reduction: Reduction,
        mine: &[Buffers],
    ) -> Result<()> {
        let (total, is_for_all) = (call.contribution(), call.pattern() == Pattern::Allreduce);
        let room = total.min(SEGMENT).next_multiple_of(64);
        // An allreduce works in the leader's destination.
        let scratch = self.scratch(if is_for_all { room } else { 2 * room })?;
        for segment in windows(total, SEGMENT) {
            let bytes = segment.len();
            let data =
                if is_for_all { mine[0].dst + segment.start } else { scratch.address + room };
            let wanted = |member| {
                let part = intersection(&call.wanted(member), &segment);
                if part.is_empty() {
                    0..0
                } else {
                    part.start - segment.start..part.end - segment.start
                }
            };
            self.reduce_on_node(
                reduction,
                bytes,
                &self.towards_leader(mine, segment.start, data),
                |_| 0..bytes,
            )
            .await?;
            if self.roster.is_leader() {
                let wanted_on = |nodes| match is_for_all {
                    true => 0..bytes,
                    false => {
                        let members = self.roster.members_on(nodes).iter();
                        members.fold(0..0, |all, &member| hull(&wanted(member), &all))
                    }
                };
                self.reduce_among_leaders(reduction, (data, scratch.address), bytes, wanted_on)
                    .await?;
            }
            if is_for_all {
                self.bcast_from_leader(
                    mine.iter().map(|own| own.dst + segment.start).collect(),
                    bytes,
                )
                .await?;
                continue;
            }
            let flow = |(taker, &member): (usize, &usize)| {
                let (part, to) =
                    (wanted(member), segment.start.saturating_sub(call.wanted(member).start));
                (!part.is_empty()).then_some(Flow {
                    giver: 0,
                    taker,
                    from: part.start,
                    to,
                    bytes: part.len(),
                })
            };
            let flows: Vec<_> = self.roster.seats().iter().enumerate().filter_map(flow).collect();
            let end = |(seat, own): (usize, &Buffers)| Buffers {
                src: if seat == 0 { data } else { 0 },
                dst: own.dst,
            };
            let ends: Vec<_> = self.roster.mine.clone().zip(mine).map(end).collect();
            self.copy_on_node(&flows, bytes, Pattern::Scatter, &ends).await?;
        }
        Ok(())
    }
}
