//! A group's members, and where they are.

use diomp_base::{Error, Result};
use diomp_net::Topology;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::sync::Arc;

/// `ompx_member_t`
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Member {
    pub rank: i32,
    pub device: i32,
}

impl Member {
    pub const NO_DEVICE: i32 = -1;

    pub fn whole_rank(rank: i32) -> Self {
        Self { rank, device: Self::NO_DEVICE }
    }
}

/// The members of one node are its seats, numbered by rank and then by index. A node's first seat
/// is its leader. Nodes are in the order of their leaders' ranks.
pub(crate) struct Roster {
    pub members: Vec<Member>,
    /// Ascending.
    pub ranks: Arc<[usize]>,
    /// The members' indices, by node and then by seat.
    order: Vec<usize>,
    /// The reverse of `order`.
    positions: Vec<usize>,
    /// Where each node starts in `order`, and then its length.
    starts: Vec<usize>,
    pub node: usize,
    /// This rank's seats.
    pub mine: Range<usize>,
}

impl Roster {
    /// `members` have passed [`check_members`], and `rank` is among them.
    pub fn new(members: Vec<Member>, rank: usize, topology: &Topology) -> Self {
        let rank_of = |member: usize| members[member].rank as usize;
        let mut ranks: Vec<_> = (0..members.len()).map(rank_of).collect();
        ranks.sort_unstable();
        ranks.dedup();
        let mut leaders = FxHashMap::default();
        for &rank in &ranks {
            leaders.entry(topology.node_of(rank)).or_insert(rank);
        }
        let leader_of = |member: usize| leaders[&topology.node_of(rank_of(member))];

        let mut order: Vec<_> = (0..members.len()).collect();
        order.sort_by_cached_key(|&member| (leader_of(member), rank_of(member)));
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &member)| positions[member] = position);
        let mut starts = vec![0];
        for node in order.chunk_by(|&a, &b| leader_of(a) == leader_of(b)) {
            starts.push(starts[starts.len() - 1] + node.len());
        }

        let first = order.iter().position(|&member| rank_of(member) == rank).unwrap_or_default();
        let count = order[first..].iter().take_while(|&&member| rank_of(member) == rank).count();
        let node = starts.partition_point(|&start| start <= first) - 1;
        let mine = first - starts[node]..first - starts[node] + count;
        Self { members, ranks: ranks.into(), order, positions, starts, node, mine }
    }

    #[inline]
    pub fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn members_on(&self, nodes: Range<usize>) -> &[usize] {
        &self.order[self.starts[nodes.start]..self.starts[nodes.end]]
    }

    /// The member in each seat of this node.
    #[inline]
    pub fn seats(&self) -> &[usize] {
        self.members_on(self.node..self.node + 1)
    }

    /// The members of each rank, rank by rank.
    pub fn by_rank(&self) -> impl Iterator<Item = &[usize]> {
        self.order.chunk_by(|&a, &b| self.rank_of(a) == self.rank_of(b))
    }

    #[inline]
    pub fn rank_of(&self, member: usize) -> usize {
        self.members[member].rank as usize
    }

    pub fn leader(&self, node: usize) -> usize {
        self.rank_of(self.order[self.starts[node]])
    }

    #[inline]
    pub fn is_leader(&self) -> bool {
        self.mine.start == 0
    }

    /// How many members come before this one, by node and seat.
    #[inline]
    pub fn position(&self, member: usize) -> usize {
        self.positions[member]
    }

    pub fn node_of(&self, member: usize) -> usize {
        self.starts.partition_point(|&start| start <= self.position(member)) - 1
    }

    /// None for a member on another node.
    pub fn seat_of(&self, member: usize) -> Option<usize> {
        self.position(member)
            .checked_sub(self.starts[self.node])
            .filter(|seat| *seat < self.seats().len())
    }

    pub fn bytes(&self) -> usize {
        let words = self.ranks.len() + self.order.len() + self.positions.len() + self.starts.len();
        size_of_val(&*self.members) + words * size_of::<usize>()
    }
}

pub(crate) fn check_members(members: &[Member], ranks: usize) -> Result<()> {
    let mut seen = FxHashSet::default();
    for (index, &Member { rank, device }) in members.iter().enumerate() {
        let (cause, remedy) = if !(0..ranks as i32).contains(&rank) {
            (
                format!("there is no rank {rank} in this job of {ranks}"),
                format!("Use ranks from 0 to {}", ranks - 1),
            )
        } else if !(Member::NO_DEVICE..=diomp_base::MAX_DEVICES as i32).contains(&device) {
            (
                format!("there is no device {device}"),
                "Use a device of that rank, or OMPX_NO_DEVICE".into(),
            )
        } else if !seen.insert((rank, device)) {
            (format!("it repeats an earlier member of rank {rank}"), "List each member once".into())
        } else {
            continue;
        };
        return Err(
            Error::argument(cause, remedy).about(format_args!("member {index} of the list"))
        );
    }
    Ok(())
}
