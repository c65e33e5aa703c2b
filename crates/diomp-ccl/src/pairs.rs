//! Gather, scatter and alltoall between nodes, in which every block has a way of its own.

use crate::channel::addresses;
use crate::node::Flow;
use crate::{Buffers, Call, Group, Pattern};
use diomp_base::Result;
use diomp_device::cpu;
use futures_util::future::{try_join, try_join_all};

/// Smaller blocks go through the leaders, which saves messages and connections at the cost of copies.
const DIRECT_FROM: usize = 4 << 10;
const PARTNERS_AT_ONCE: usize = 16;

impl Group {
    pub(crate) async fn move_pairs(&self, call: &Call, mine: &[Buffers]) -> Result<()> {
        if call.block < DIRECT_FROM && self.roster.ranks.len() > self.roster.nodes() {
            return self.move_pairs_through_leaders(call, mine).await;
        }
        self.copy_within_node(call, mine).await?;
        let own =
            |member| mine[self.roster.seat_of(member).unwrap_or_default() - self.roster.mine.start];
        let parties: Vec<_> = self.roster.by_rank().collect();
        self.trade(call, &parties, own).await
    }

    async fn move_pairs_through_leaders(&self, call: &Call, mine: &[Buffers]) -> Result<()> {
        let seats = self.roster.seats();
        // Each seat's source, and then its destination, have a twin in the scratch.
        let mut bytes = 0;
        let mut reserve = |size| {
            bytes += size;
            bytes - size
        };
        let twin = |&member| Buffers {
            src: reserve(call.src_bytes(member)),
            dst: reserve(call.dst_bytes(member)),
        };
        let twins: Vec<_> = seats.iter().map(twin).collect();
        let scratch = self.scratch(bytes)?;
        self.count_staged(if self.roster.is_leader() { bytes } else { 0 });
        let is_first = |index| self.roster.is_leader() && index == 0;
        let at_first = |index| if is_first(index) { scratch.address } else { 0 };

        let inward = |(giver, &member): (usize, &usize)| Flow {
            giver,
            taker: 0,
            from: 0,
            to: twins[giver].src,
            bytes: call.src_bytes(member),
        };
        let flows: Vec<_> =
            seats.iter().enumerate().map(inward).filter(|flow| flow.bytes > 0).collect();
        let ends: Vec<_> = mine
            .iter()
            .enumerate()
            .map(|(i, own)| Buffers { src: own.src, dst: at_first(i) })
            .collect();
        self.copy_on_node(&flows, call.contribution(), Pattern::Gather, &ends).await?;

        if self.roster.is_leader() {
            let twin = |member| {
                let Buffers { src, dst } = twins[self.roster.seat_of(member).unwrap_or_default()];
                Buffers { src: scratch.address + src, dst: scratch.address + dst }
            };
            for (giver, taker) in pairs(call, seats, seats) {
                let (from, to) = call.offsets(giver, taker);
                // SAFETY: both lie in the scratch.
                unsafe { cpu::copy(twin(taker).dst + to, twin(giver).src + from, call.block) };
            }
            let parties: Vec<_> = (0..self.roster.nodes())
                .map(|node| self.roster.members_on(node..node + 1))
                .collect();
            self.trade(call, &parties, twin).await?;
        }

        let outward = |(taker, &member): (usize, &usize)| Flow {
            giver: 0,
            taker,
            from: twins[taker].dst,
            to: 0,
            bytes: call.dst_bytes(member),
        };
        let flows: Vec<_> =
            seats.iter().enumerate().map(outward).filter(|flow| flow.bytes > 0).collect();
        let ends: Vec<_> = mine
            .iter()
            .enumerate()
            .map(|(i, own)| Buffers { src: at_first(i), dst: own.dst })
            .collect();
        self.copy_on_node(&flows, bytes, Pattern::Scatter, &ends).await
    }

    /// Trades with every party on another node. A party is some members, for whom the rank of the
    /// first acts. `own` has the buffers of those for whom this rank does.
    async fn trade(
        &self,
        call: &Call,
        parties: &[&[usize]],
        own: impl Fn(usize) -> Buffers,
    ) -> Result<()> {
        let (job, own, size) = (self.rank.job, &own, call.block);
        let rank_of = |party: &[usize]| self.roster.rank_of(party[0]);
        let me = parties.iter().position(|party| rank_of(party) == job.rank()).unwrap_or_default();
        let ours = parties[me];
        let is_in_place =
            call.pattern() == Pattern::Alltoall && ours.iter().any(|&m| own(m).src == own(m).dst);

        let with = |theirs: &[usize]| {
            let mut given: Vec<_> =
                pairs(call, ours, theirs).map(|(g, t)| own(g).src + call.offsets(g, t).0).collect();
            let taken =
                pairs(call, theirs, ours).map(|(g, t)| own(t).dst + call.offsets(g, t).1).collect();
            let saved = is_in_place.then(|| self.pack(size, &given));
            if let Some(saved) = &saved {
                given = addresses(saved).step_by(size).collect();
            }
            let rank = rank_of(theirs);
            async move {
                let _saved = saved;
                try_join(
                    self.send_blocks(rank, size, given),
                    self.receive_blocks(rank, size, taken),
                )
                .await
            }
        };
        // Two parties come to each other in the same round, so the earliest round can always end.
        let partners =
            (0..parties.len()).map(|round| parties[(round + parties.len() - me) % parties.len()]);
        let has_trade = |theirs: &[usize]| {
            pairs(call, ours, theirs).chain(pairs(call, theirs, ours)).next().is_some()
        };
        let partners: Vec<_> =
            partners.filter(|party| !job.is_near(rank_of(party)) && has_trade(party)).collect();
        for some in partners.chunks(if is_in_place { 1 } else { PARTNERS_AT_ONCE }) {
            try_join_all(some.iter().map(|party| with(party)).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }
}

/// Each giver and taker between whom a block passes, in the order that both sides use.
pub(crate) fn pairs<'a>(
    call: &'a Call,
    givers: &'a [usize],
    takers: &'a [usize],
) -> impl Iterator<Item = (usize, usize)> + 'a {
    let all = givers.iter().flat_map(move |&giver| takers.iter().map(move |&taker| (giver, taker)));
    all.filter(|&(giver, taker)| call.givers(taker).contains(&giver))
}
