//! The clock of one wait: when to look into it, when to warn of it, and when to give up.

use crate::Job;
use crate::wait::{TICK, now};
use diomp_base::{Error, ErrorKind, Result, settings};
use rustix::time::ClockId;
use std::io::Write;
use std::time::Duration;

/// The coarse clock may make a sleep of one tick look a little shorter.
const SHORT_TICK: Duration = TICK.saturating_sub(Duration::from_millis(11));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Nothing,
    /// Another [`TICK`] has passed.
    Tick,
    /// Comes once, in place of a tick.
    Warning,
    Timeout,
}

pub struct Patience<'a> {
    job: &'a Job,
    /// Unset until the first look, so that a wait that is over at once reads no clock.
    since: Option<Duration>,
    waited: Duration,
    ticks: u32,
    has_warned: bool,
}

impl Job {
    #[inline]
    pub fn patience(&self) -> Patience<'_> {
        Patience { job: self, since: None, waited: Duration::ZERO, ticks: 0, has_warned: false }
    }
}

impl Patience<'_> {
    #[inline]
    fn elapsed(&mut self) -> Duration {
        let time = now(ClockId::MonotonicCoarse);
        time - *self.since.get_or_insert(time)
    }

    #[inline]
    pub fn has_waited_a_tick(&mut self) -> bool {
        self.elapsed() >= SHORT_TICK
    }

    /// Cheap enough to call while spinning.
    #[inline]
    pub fn due(&mut self) -> Due {
        let waited = self.elapsed();
        if waited < self.waited + SHORT_TICK {
            return Due::Nothing;
        }
        (self.waited, self.ticks) = (waited, self.ticks.saturating_add(1));
        let is_past = |limit: Option<Duration>| limit.is_some_and(|limit| waited >= limit);
        if !self.has_warned && is_past(self.job.settings.warn_after) {
            self.has_warned = true;
            Due::Warning
        } else if is_past(self.job.settings.timeout) {
            Due::Timeout
        } else {
            Due::Tick
        }
    }

    /// Whether this tick is one at which to trouble another node: soon, and then once a second.
    pub fn is_time_to_ask(&self) -> bool {
        self.ticks >= 2 && (self.ticks < 8 || self.ticks.is_multiple_of(20))
    }

    /// Prints a warning, or fails on a timeout. `missing` says for whom or what `call` waits.
    pub fn report(&self, due: Due, call: &str, missing: impl FnOnce() -> String) -> Result<()> {
        let seconds = self.waited.as_secs_f64();
        match due {
            Due::Nothing | Due::Tick => Ok(()),
            Due::Warning => {
                let (rank, missing) = (self.job.rank(), missing());
                let line = format!(
                    "diomp: rank {rank}: {call}: still waiting after {seconds:.1} s for {missing}.\n"
                );
                let _ = std::io::stderr().write_all(line.as_bytes());
                Ok(())
            }
            Due::Timeout => Err(Error::new(
                ErrorKind::Peer,
                format!("gave up after {seconds:.1} s of waiting for {}", missing()),
                format!("Check that every rank gets this far, or raise {}", settings::TIMEOUT),
            )),
        }
    }
}
