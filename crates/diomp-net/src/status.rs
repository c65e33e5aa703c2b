//! What ranks ask other nodes about their state, and the right to report the job's failure.

use crate::Job;
use crate::network::{Reply, Service};
use crate::wait::{TICK, now};
use crate::wire::{Reader, Writer};
use rustix::time::ClockId;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A message printed twice is better than one held up by a rank 0 that is out of reach.
const CLAIM_WITHIN: Duration = Duration::from_millis(400);
/// Rank 0 is on this machine then. If it is gone, the launcher ends the job within this time.
const CLAIM_UNDER_DIOMP_RUN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) struct NodeStatus {
    /// Every rank has exited or is stalled.
    pub is_stuck: bool,
    pub exited: Option<usize>,
}

impl NodeStatus {
    pub fn from_reply(reply: &[u8]) -> Self {
        let [_, is_stuck, exited] = Reader(reply).words();
        Self { is_stuck: is_stuck != 0, exited: (exited as usize).checked_sub(1) }
    }

    pub fn and(self, other: Self) -> Self {
        Self { is_stuck: self.is_stuck && other.is_stuck, exited: self.exited.or(other.exited) }
    }
}

/// What the rank that claims the job's failure goes on to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// It exits, and leaves the message to the launcher.
    Exit = 1,
    /// It prints the message, and then ends the job.
    Report = 2,
}

impl Claim {
    /// 0 is no claim.
    fn from_word(word: u64) -> Option<Self> {
        [Self::Exit, Self::Report].into_iter().find(|claim| *claim as u64 == word)
    }
}

impl Job {
    pub(crate) fn serve_status(&'static self) {
        let Some(network) = self.network() else { return };
        network.serve(Service::Status, |_, _| {
            let NodeStatus { is_stuck, exited } = self.node_status();
            let exited = exited.map_or(0, |rank| rank as u64 + 1);
            Writer::words([self.has_exited(self.rank()).into(), is_stuck.into(), exited])
        });
        network.serve(Service::Claim, |_, mut request| {
            Writer::words([self.claim_on_node(request.word())])
        });
    }

    pub(crate) fn node_status(&self) -> NodeStatus {
        let recent = now(ClockId::Monotonic).saturating_sub(3 * TICK).as_nanos() as u64;
        let is_stuck = |(seat, &rank)| {
            self.has_exited(rank) || self.board.stalled_at(seat).load(SeqCst) > recent
        };
        NodeStatus {
            is_stuck: self.neighbours().iter().enumerate().all(is_stuck),
            exited: self.neighbours().iter().copied().find(|rank| self.has_exited(*rank)),
        }
    }

    pub(crate) fn ask_status(&self, rank: usize) -> Reply {
        self.far().ask(rank, Service::Status, Writer::default())
    }

    /// `rank` is on this node.
    pub fn has_exited(&self, rank: usize) -> bool {
        self.board.exited(self.bell_of(rank).0).load(SeqCst) != 0
    }

    /// [`Self::has_exited`] for any rank.
    pub fn ask_whether_exited(&self, rank: usize) -> diomp_base::Result<bool> {
        if self.is_near(rank) {
            return Ok(self.has_exited(rank));
        }
        Ok(Reader(self.wait_for_reply(&self.ask_status(rank))?).word() != 0)
    }

    /// The same without waiting: call it again with the same `question`.
    pub fn is_known_to_have_exited(
        &self,
        rank: usize,
        question: &mut Option<(usize, Reply)>,
    ) -> bool {
        if self.is_near(rank) {
            return self.has_exited(rank);
        }
        let answered = question.take_if(|(_, reply)| reply.get().is_some());
        question.get_or_insert_with(|| (rank, self.ask_status(rank)));
        answered.is_some_and(|(asked, reply)| {
            asked == rank && reply.get().is_some_and(|reply| Reader(reply).word() != 0)
        })
    }

    /// Marks the job as failed. The first caller in the job gets None, and the others its claim.
    pub fn claim_failure(&self, claim: Claim) -> Option<Claim> {
        Claim::from_word(self.claim_on_node(claim as u64)).or_else(|| {
            let earlier = self.claim_from_rank_0(claim)?;
            self.board.failed().store(earlier as u64, SeqCst);
            Some(earlier)
        })
    }

    /// As far as this node knows. That of rank 0 hears of every failure that can reach it.
    pub fn has_failed(&self) -> bool {
        self.board.failed().load(SeqCst) != 0
    }

    /// Returns the word that was there.
    fn claim_on_node(&self, claim: u64) -> u64 {
        self.board.failed().compare_exchange(0, claim, SeqCst, SeqCst).unwrap_or_else(|word| word)
    }

    fn claim_from_rank_0(&self, claim: Claim) -> Option<Claim> {
        let network = self.network().filter(|network| self.node() != 0 && network.is_usable())?;
        let reply = network.ask(0, Service::Claim, Writer::words([claim as u64]));
        // Rank 0 may be gone because it has just reported a failure itself.
        let is_patient = claim == Claim::Report && self.launcher_reports_deaths();
        let patience = if is_patient { CLAIM_UNDER_DIOMP_RUN } else { CLAIM_WITHIN };
        let deadline = now(ClockId::Monotonic) + patience;
        while reply.get().is_none()
            && (is_patient || network.loss_of(0).is_none())
            && now(ClockId::Monotonic) < deadline
        {
            network.poll();
            std::thread::sleep(Duration::from_micros(100));
        }
        Claim::from_word(Reader(reply.get()?).word())
    }
}
