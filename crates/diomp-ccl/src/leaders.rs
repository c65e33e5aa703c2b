//! Large data between the leaders of a group's nodes.

use crate::Group;
use crate::butterfly::{Butterfly, Role};
use crate::node::{slice, windows};
use diomp_base::ranges::intersection;
use diomp_base::{Reduction, Result};
use diomp_device::cpu;
use futures_util::future::{try_join, try_join_all};
use std::ops::Range;

/// A deeper tree passes on smaller pieces, so that all its levels work at once.
const FLAT_TREE_PIECE: usize = 16 << 20;
const DEEP_TREE_PIECE: usize = 512 << 10;

fn at(base: usize, range: &Range<usize>) -> Range<usize> {
    base + range.start..base + range.end
}

impl Group {
    /// Reduces the leaders' `bytes` at `data` by recursive halving. Then the parts spread by
    /// recursive doubling, but only towards the nodes that want them.
    pub(crate) async fn reduce_among_leaders(
        &self,
        reduction: Reduction,
        (data, incoming): (usize, usize),
        bytes: usize,
        wanted_on: impl Fn(Range<usize>) -> Range<usize>,
    ) -> Result<()> {
        let (butterfly, node, whole) =
            (Butterfly::new(self.roster.nodes()), self.roster.node, 0..bytes);
        let leader = |node| self.roster.leader(node);
        let wanted = |part: &Range<usize>, nodes| at(data, &intersection(part, &wanted_on(nodes)));
        let merge = |part: &Range<usize>, is_lower: bool| {
            let ours = data + part.start;
            let (left, right) = if is_lower { (ours, incoming) } else { (incoming, ours) };
            // SAFETY: both hold `bytes`, and are apart.
            unsafe { cpu::combine(reduction, ours, left, right, part.len()) };
        };

        let Role::Wing { wing, has_passenger } = butterfly.role(node) else {
            self.send(leader(node + 1), at(data, &whole)).await?;
            return self.receive(leader(node + 1), wanted(&whole, node..node + 1)).await;
        };
        if has_passenger {
            self.receive(leader(node - 1), at(incoming, &whole)).await?;
            merge(&whole, false);
        }
        let (mut part, mut rounds) = (whole.clone(), Vec::new());
        for bit in butterfly.rounds() {
            let (partner, is_lower) = (leader(butterfly.pilot(wing ^ bit)), wing & bit == 0);
            let given = slice(&part, usize::from(is_lower), 2);
            part = slice(&part, usize::from(!is_lower), 2);
            try_join(
                self.send(partner, at(data, &given)),
                self.receive(partner, incoming..incoming + part.len()),
            )
            .await?;
            merge(&part, is_lower);
            rounds.push((bit, partner, part.clone(), given));
        }
        for (bit, partner, kept, given) in rounds.into_iter().rev() {
            let send = self.send(partner, wanted(&kept, butterfly.nodes(wing ^ bit, bit)));
            try_join(send, self.receive(partner, wanted(&given, butterfly.nodes(wing, bit))))
                .await?;
        }
        if has_passenger {
            self.send(leader(node - 1), wanted(&whole, node - 1..node)).await?;
        }
        Ok(())
    }

    /// Down a binary tree from `root`, a node, in a pipeline.
    pub(crate) async fn bcast_among_leaders(
        &self,
        root: usize,
        data: usize,
        bytes: usize,
    ) -> Result<()> {
        let nodes = self.roster.nodes();
        let place = (self.roster.node + nodes - root) % nodes;
        let leader = |place: usize| self.roster.leader((place + root) % nodes);
        let forward = |piece: Range<usize>| {
            let children = (2 * place + 1..nodes).take(2);
            try_join_all(children.map(move |child| self.send(leader(child), at(data, &piece))))
        };
        let mut arrived = 0..0;
        for piece in windows(bytes, if nodes <= 3 { FLAT_TREE_PIECE } else { DEEP_TREE_PIECE }) {
            let from_parent = async {
                match place {
                    0 => Ok(()),
                    _ => self.receive(leader((place - 1) / 2), at(data, &piece)).await,
                }
            };
            try_join(forward(arrived), from_parent).await?;
            arrived = piece;
        }
        forward(arrived).await.map(drop)
    }

    /// Each leader has its own members' blocks in place at `data`, and gets all others. In each
    /// round it passes on all that it has, which so doubles.
    pub(crate) async fn allgather_among_leaders(&self, data: usize, block: usize) -> Result<()> {
        let (nodes, node) = (self.roster.nodes(), self.roster.node);
        let blocks = |first: usize, count: usize| {
            let members = (first..first + count)
                .flat_map(|node| self.roster.members_on(node % nodes..node % nodes + 1));
            members.map(|member| data + member * block).collect()
        };
        for have in (0..nodes.next_power_of_two().ilog2()).map(|round| 1 << round) {
            let count = have.min(nodes - have);
            let (to, from) = ((node + nodes - have) % nodes, (node + have) % nodes);
            let send = self.send_blocks(self.roster.leader(to), block, blocks(node, count));
            try_join(
                send,
                self.receive_blocks(self.roster.leader(from), block, blocks(from, count)),
            )
            .await?;
        }
        Ok(())
    }
}
