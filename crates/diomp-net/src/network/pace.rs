//! How much of a long transfer goes to one rank at a time.
//!
//! Long pieces are faster. But only a piece that completes shows that the peer is alive, and
//! messages queue behind those under way, so pieces grow only while they take little time.

use std::time::{Duration, Instant};

const SHORTEST: usize = 1 << 20;
const LONGEST: usize = 32 << 20;
const QUICK: Duration = Duration::from_millis(100);

pub(super) struct Pace {
    piece: usize,
    in_flight: usize,
}

impl Pace {
    pub fn new() -> Self {
        Self { piece: SHORTEST, in_flight: 0 }
    }

    /// The most that the next piece may have, unless it must wait.
    pub fn next_piece(&self) -> Option<usize> {
        (self.in_flight < 2 * self.piece).then_some(self.piece)
    }

    /// Returns what [`Self::finish`] takes. Only a full piece reads the clock.
    pub fn start(&mut self, bytes: usize) -> Option<Instant> {
        self.in_flight += bytes;
        (bytes == self.piece).then(Instant::now)
    }

    pub fn finish(&mut self, bytes: usize, started: Option<Instant>) {
        self.in_flight -= bytes;
        if let Some(started) = started {
            self.piece = if started.elapsed() < QUICK { LONGEST.min(2 * bytes) } else { SHORTEST };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_grow_until_one_is_slow() {
        let mut pace = Pace::new();
        let mut send = |started: Instant| {
            let bytes = pace.next_piece().unwrap();
            assert!(pace.start(bytes).is_some());
            pace.finish(bytes, Some(started));
            bytes >> 20
        };
        let (quick, slow) = (Instant::now() + 1000 * QUICK, Instant::now() - QUICK);
        let times = [quick, quick, quick, quick, quick, quick, slow, quick];
        assert_eq!(times.map(&mut send), [1, 2, 4, 8, 16, 32, 32, 1]);
    }
}
