//! The pairing of nodes by which leaders exchange in a logarithmic number of rounds.
//!
//! It takes a power of two. To get there, some neighbours first merge into one wing, so that every
//! set of wings that meets is a run of consecutive nodes, and reductions keep the nodes' order.

use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Butterfly {
    wings: usize,
    /// This many wings, the first, have two nodes.
    merged: usize,
}

pub enum Role {
    /// Hands its data to the next node, and gets the result from it.
    Passenger,
    Wing {
        wing: usize,
        has_passenger: bool,
    },
}

impl Butterfly {
    pub fn new(nodes: usize) -> Self {
        let wings = 1 << nodes.ilog2();
        Self { wings, merged: nodes - wings }
    }

    pub fn role(self, node: usize) -> Role {
        if node >= 2 * self.merged {
            Role::Wing { wing: node - self.merged, has_passenger: false }
        } else if node.is_multiple_of(2) {
            Role::Passenger
        } else {
            Role::Wing { wing: node / 2, has_passenger: true }
        }
    }

    /// In each round a wing meets the one that differs from it in this bit.
    pub fn rounds(self) -> impl Iterator<Item = usize> {
        (0..self.wings.ilog2()).map(|round| 1 << round)
    }

    pub fn pilot(self, wing: usize) -> usize {
        self.nodes(wing, 1).end - 1
    }

    /// The nodes of the aligned run of `count` wings that holds `wing`.
    pub fn nodes(self, wing: usize, count: usize) -> Range<usize> {
        let first_node = |wing: usize| wing + wing.min(self.merged);
        let first = wing - wing % count;
        first_node(first)..first_node(first + count)
    }
}
