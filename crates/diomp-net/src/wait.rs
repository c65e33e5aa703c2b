//! Every wait for another rank: it spins briefly, then sleeps, and never outlives its hope.

use crate::stall::{Stall, now};
use crate::{Bell, Job};
use diomp_base::{Error, ErrorKind, Result};
use rustix::time::ClockId;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

const SPINS: usize = 256;
/// Yielding lets a rank that shares this core run, and still answers faster than a futex.
const YIELD_FOR: Duration = Duration::from_micros(200);
/// A sleeper looks this often for what rings no bell: plain stores, failure, and stalls.
pub(crate) const TICK: Duration = Duration::from_millis(50);

/// The calls that every rank must make in the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    Start,
    Barrier,
    Alloc,
    TargetAlloc,
    Free,
    Share,
}

const COLLECTIVE_NAMES: [&str; 6] =
    ["start-up", "ompx_barrier", "ompx_alloc", "ompx_target_alloc", "ompx_free", "ompx_share"];

impl Job {
    /// Waits until every rank has made this call, and shows `visit` each rank's `argument`.
    pub fn collective(
        &self,
        call: Collective,
        argument: u64,
        mut visit: impl FnMut(usize, u64),
    ) -> Result<()> {
        let mut made = self.collectives.lock();
        *made += 1;
        let sequence = *made;
        self.board.argument(self.rank(), sequence).store(argument, Relaxed);
        self.board.arrival(self.rank(), sequence).store(sequence << 8 | call as u64, SeqCst);
        self.ring(Bell::Job);
        let mut next = 0;
        self.wait(Bell::Job, || {
            while next < self.size() && self.has_arrived(next, sequence, call)? {
                visit(next, self.board.argument(next, sequence).load(Relaxed));
                next += 1;
            }
            for later in next + 1..self.size() {
                self.has_arrived(later, sequence, call)?;
            }
            Ok(next == self.size())
        })
    }

    fn has_arrived(&self, rank: usize, sequence: u64, call: Collective) -> Result<bool> {
        // In this order, since a rank may arrive and then exit between the two loads.
        let exited = self.has_exited(rank);
        let arrival = self.board.arrival(rank, sequence).load(SeqCst);
        let cause = if arrival == sequence << 8 | call as u64 {
            return Ok(true);
        } else if arrival >> 8 == sequence {
            let theirs = COLLECTIVE_NAMES.get(arrival as usize % 256).unwrap_or(&"something else");
            format!("rank {rank} called {theirs} instead")
        } else if exited {
            format!("rank {rank} exited without making this call")
        } else {
            return Ok(false);
        };
        let remedy = "Make the same collective calls in the same order on every rank";
        Err(Error::new(ErrorKind::Peer, cause, remedy))
    }

    /// Waits for `ready`, which any rank may bring about. Fails once a rank has exited and all the
    /// others sit idle in such waits. `workers_spin` tells whether idle threads keep running.
    pub fn wait_for_any_rank(
        &self,
        bell: Bell,
        workers_spin: fn() -> bool,
        mut ready: impl FnMut() -> Result<bool>,
    ) -> Result<()> {
        if self.spin(&mut ready)? {
            return Ok(());
        }
        let mut stall = Stall::new(self, workers_spin);
        self.sleep(bell, || if ready()? { Ok(true) } else { stall.check().map(|()| false) })
    }

    pub(crate) fn wait(&self, bell: Bell, mut ready: impl FnMut() -> Result<bool>) -> Result<()> {
        if self.spin(&mut ready)? { Ok(()) } else { self.sleep(bell, ready) }
    }

    fn spin(&self, ready: &mut impl FnMut() -> Result<bool>) -> Result<bool> {
        for _ in 0..SPINS {
            if ready()? {
                return Ok(true);
            }
            std::hint::spin_loop();
        }
        let deadline = now(ClockId::Monotonic) + YIELD_FOR;
        while now(ClockId::Monotonic) < deadline {
            std::thread::yield_now();
            if ready()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn sleep(&self, bell: Bell, mut ready: impl FnMut() -> Result<bool>) -> Result<()> {
        while !self.board.sleep_unless(bell, TICK, &mut ready)? {
            if self.board.failed().load(SeqCst) != 0 {
                return Err(Error::new(ErrorKind::Peer, "another rank failed", "See its message")
                    .secondhand());
            }
        }
        Ok(())
    }
}
