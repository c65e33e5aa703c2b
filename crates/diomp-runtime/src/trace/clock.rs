//! How another node's clock stands to rank 0's. It is measured at the start and at the end, and is
//! taken to drift evenly in between.

use super::gather::Patience;
use crate::Runtime;
use diomp_trace::now;

/// The quickest of so many round trips counts. The error is at most half of it.
const ROUND_TRIPS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// By the other clock: when it was taken, and when the node started.
    at: u64,
    pub started: u64,
    /// How far the other clock is ahead.
    lead: i64,
}

impl Sample {
    fn new((asked, answered): (u64, u64), at: u64, started: u64) -> Self {
        // If the two may be one clock, as for nodes that share a machine, that is exact.
        let ours = if (asked..=answered).contains(&at) { at } else { asked.midpoint(answered) };
        Self { at, started, lead: at.wrapping_sub(ours) as i64 }
    }
}

/// The samples of a node, at the start and at the end. Rank 0's has none.
#[derive(Clone, Copy)]
pub(super) struct Clock(pub Option<Sample>, pub Option<Sample>);

impl Clock {
    /// By rank 0's clock, which the result may precede.
    pub fn translate(self, time: u64) -> i64 {
        let lead = match self {
            Self(Some(first), Some(last)) if last.at > first.at => {
                let share = (time as f64 - first.at as f64) / (last.at - first.at) as f64;
                first.lead + ((last.lead - first.lead) as f64 * share.clamp(0.0, 1.0)) as i64
            }
            Self(first, last) => last.or(first).map_or(0, |sample| sample.lead),
        };
        time as i64 - lead
    }
}

impl Runtime {
    /// For rank 0: a sample of each other node that answers.
    pub(super) fn compare_clocks(&self, patience: Patience) -> Vec<Option<Sample>> {
        let topology = self.job.topology();
        let leaders = || (1..topology.nodes()).map(|node| topology.leader(node));
        leaders().for_each(|leader| self.greet(leader));
        let sample = |leader| {
            let trip = |_| {
                let (asked, status, answered) = (now(), self.status_of(leader, patience)?, now());
                Some((answered - asked, Sample::new((asked, answered), status.now, status.started)))
            };
            (0..ROUND_TRIPS).map_while(trip).min_by_key(|(nanos, _)| *nanos).map(|(_, it)| it)
        };
        std::iter::once(None).chain(leaders().map(sample)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_behind_and_drifts_is_followed() {
        let first = Sample::new((9_000, 9_100), 1_050, 0);
        let last = Sample::new((1_009_000, 1_009_100), 1_001_250, 0);
        let clock = Clock(Some(first), Some(last));
        let times = [1_050, 501_150, 1_001_250].map(|time| clock.translate(time));
        assert_eq!(times, [9_050, 509_050, 1_009_050]);
        assert_eq!(Clock(None, Some(first)).translate(50), 8_050);
    }

    #[test]
    fn a_shared_clock_is_left_alone() {
        let sample = Sample::new((9_000, 9_100), 9_090, 0);
        assert_eq!(Clock(Some(sample), Some(sample)).translate(20_000), 20_000);
    }
}
