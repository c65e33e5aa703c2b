//! Tells a wait that can never end from one that is merely long.

use crate::Job;
use crate::wait::TICK;
use diomp_base::{Error, ErrorKind, Result};
use rustix::time::{ClockId, clock_gettime};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A rank is stalled after this many ticks in which its threads hardly ran.
const IDLE_TICKS: u32 = 8;
/// A wait is hopeless after this many more ticks in which no rank could end it.
const HOPELESS_TICKS: u32 = 6;

pub(crate) struct Stall<'a> {
    job: &'a Job,
    /// Whether the process's use of the processor says nothing, since only idle threads spin.
    workers_spin: fn() -> bool,
    checked_at: Duration,
    cpu_time: Duration,
    idle_ticks: u32,
    hopeless_ticks: u32,
}

impl<'a> Stall<'a> {
    pub fn new(job: &'a Job, workers_spin: fn() -> bool) -> Self {
        let (checked_at, cpu_time) = (now(ClockId::Monotonic), now(ClockId::ProcessCPUTime));
        Self { job, workers_spin, checked_at, cpu_time, idle_ticks: 0, hopeless_ticks: 0 }
    }

    pub fn check(&mut self) -> Result<()> {
        let (job, time) = (self.job, now(ClockId::Monotonic));
        if time - self.checked_at < TICK {
            return Ok(());
        }
        let cpu_time = now(ClockId::ProcessCPUTime);
        // A busy thread of this rank may yet send what someone waits for.
        let idle =
            (self.workers_spin)() || cpu_time - self.cpu_time < (time - self.checked_at) / 20;
        (self.checked_at, self.cpu_time) = (time, cpu_time);
        self.idle_ticks = if idle { self.idle_ticks.saturating_add(1) } else { 0 };
        let exited = (0..job.size()).find(|rank| job.has_exited(*rank));
        let stalled =
            exited.is_some() && self.idle_ticks >= IDLE_TICKS && !has_thread_that_will_resume();
        let stalled_at = if stalled { time.as_nanos() as u64 } else { 0 };
        job.board.stalled_at(job.rank()).store(stalled_at, SeqCst);

        let recent = time.saturating_sub(3 * TICK).as_nanos() as u64;
        let stuck = |rank| job.has_exited(rank) || job.board.stalled_at(rank).load(SeqCst) > recent;
        let Some(exited) = exited.filter(|_| (0..job.size()).all(stuck)) else {
            self.hopeless_ticks = 0;
            return Ok(());
        };
        self.hopeless_ticks += 1;
        if self.hopeless_ticks < HOPELESS_TICKS {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Peer,
            format!("rank {exited} exited, and no rank is left that could end this wait"),
            "Have every rank send its signals and release its locks before it exits",
        ))
    }
}

impl Drop for Stall<'_> {
    fn drop(&mut self) {
        self.job.board.stalled_at(self.job.rank()).store(0, SeqCst);
    }
}

pub(crate) fn now(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}

/// Whether a thread of this process sleeps or does I/O, after which it will go on by itself.
/// Runtimes park their idle threads in other calls: a futex, or a poll.
fn has_thread_that_will_resume() -> bool {
    use libc::*;
    const RESUMING: [c_long; 10] = [
        SYS_nanosleep,
        SYS_clock_nanosleep,
        SYS_read,
        SYS_pread64,
        SYS_write,
        SYS_pwrite64,
        SYS_fsync,
        SYS_recvfrom,
        SYS_wait4,
        SYS_waitid,
    ];
    let me = rustix::thread::gettid().as_raw_nonzero().to_string();
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    threads.filter(|thread| thread.file_name() != *me).any(|thread| {
        let state = std::fs::read_to_string(thread.path().join("syscall")).unwrap_or_default();
        let call = state.split(' ').next().and_then(|number| number.parse().ok());
        call.is_some_and(|call| RESUMING.contains(&call))
    })
}
