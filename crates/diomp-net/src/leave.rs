//! The end of a rank that succeeded. Its memory stays reachable until every rank has come here.

use crate::network::{Network, Tag, ticket};
use crate::wire::Writer;
use crate::{Due, Job};
use diomp_base::Result;
use std::sync::atomic::Ordering::SeqCst;

/// No group has this channel.
const TAG: Tag = Tag { channel: 0, number: 0 };

impl Job {
    /// It has no time limit, since one rank may rightly work on for long after the others.
    pub fn leave(&self) -> Result<()> {
        self.network().inspect(|network| network.expect_losses());
        self.board.exited(self.bell().0).store(1, SeqCst);
        self.ring_all();
        if self.rank == self.neighbours()[0] {
            self.wait(|| Ok(self.neighbours().iter().all(|rank| self.has_exited(*rank))))?;
            self.network().map_or(Ok(()), |network| self.wait_for_other_nodes(network))?;
            self.board.over().store(1, SeqCst);
            self.ring_all();
        }
        self.wait(|| Ok(self.board.over().load(SeqCst) != 0))?;
        self.network().inspect(|network| network.stop());
        self.launcher.as_ref().map_or(Ok(()), |launcher| launcher.finalize())
    }

    /// Up a binomial tree of the leaders, and down again.
    fn wait_for_other_nodes(&self, network: &Network) -> Result<()> {
        let (node, topology) = (self.node(), self.topology());
        let children = (0..node.trailing_zeros().min(usize::BITS - 1)).map(|bit| node | 1 << bit);
        let children = children
            .take_while(|child| *child < topology.nodes())
            .map(|child| topology.leader(child));
        children.clone().try_for_each(|child| self.hear_from(network, child))?;
        if node > 0 {
            let parent = topology.leader(node & (node - 1));
            network.mail(parent, TAG, Writer::default(), None);
            self.hear_from(network, parent)?;
        }
        let release = |child| {
            let (ticket, delivered) = ticket();
            network.mail(child, TAG, Writer::default(), Some(ticket));
            (child, delivered)
        };
        let released: Vec<_> = children.map(release).collect();
        // A child that has the message may be gone before it has acknowledged it.
        self.wait(|| {
            Ok(released
                .iter()
                .all(|(child, done)| done.is_done() || network.loss_of(*child).is_some()))
        })
    }

    fn hear_from(&self, network: &Network, rank: usize) -> Result<()> {
        let (mut patience, mut question) = (self.patience(), None);
        self.wait(|| {
            let loss = network.loss_of(rank);
            if network.collect(rank, TAG).is_some() {
                return Ok(true);
            }
            if patience.due() != Due::Nothing && patience.is_time_to_ask() {
                // Only so that the network notices if nobody answers.
                self.is_known_to_have_exited(rank, &mut question);
            }
            loss.map_or(Ok(false), Err)
        })
    }
}
