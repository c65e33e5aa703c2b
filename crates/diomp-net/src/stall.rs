//! Tells a wait that can never end from one that is merely long.

use crate::Job;
use crate::network::{Done, Reply};
use crate::status::NodeStatus;
use crate::wait::now;
use diomp_base::{Error, ErrorKind, Result};
use rustix::time::ClockId;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A rank is stalled after this many ticks in which its threads hardly ran.
const IDLE_TICKS: u32 = 8;
/// A wait is hopeless after this many more surveys in which no rank could end it.
const HOPELESS_SURVEYS: u32 = 6;
/// A rank that is not stalled asks after the next node this often, so that its loss is noticed.
const PING_TICKS: u32 = 20;

pub(crate) struct Stall<'a> {
    job: &'a Job,
    /// Whether the process's use of the processor says nothing, since only idle threads spin.
    workers_spin: fn() -> bool,
    checked_at: Duration,
    cpu_time: Duration,
    ticks: u32,
    idle_ticks: u32,
    hopeless_surveys: u32,
    /// The answers of the nodes that follow this one, as far as they have been asked.
    survey: Vec<Reply>,
}

impl<'a> Stall<'a> {
    pub fn new(job: &'a Job, workers_spin: fn() -> bool) -> Self {
        Self {
            job,
            workers_spin,
            checked_at: now(ClockId::Monotonic),
            cpu_time: now(ClockId::ProcessCPUTime),
            ticks: 0,
            idle_ticks: 0,
            hopeless_surveys: 0,
            survey: Vec::new(),
        }
    }

    pub fn tick(&mut self) -> Result<()> {
        let (job, time, cpu_time) =
            (self.job, now(ClockId::Monotonic), now(ClockId::ProcessCPUTime));
        // A busy thread of this rank may yet send what someone waits for.
        let idle =
            (self.workers_spin)() || cpu_time - self.cpu_time < (time - self.checked_at) / 20;
        (self.checked_at, self.cpu_time) = (time, cpu_time);
        self.ticks = self.ticks.wrapping_add(1);
        self.idle_ticks = if idle { self.idle_ticks.saturating_add(1) } else { 0 };
        // Nor may it have something on its way.
        let stalled = self.idle_ticks >= IDLE_TICKS
            && job.unfenced.close().iter().all(Done::is_done)
            && !diomp_device::gpu::is_running_a_kernel()
            && !has_thread_that_will_resume();
        let stalled_at = if stalled { time.as_nanos() as u64 } else { 0 };
        job.board.stalled_at(job.bell().0).store(stalled_at, SeqCst);

        let Some(status) = self.survey() else { return Ok(()) };
        let Some(exited) = status.exited.filter(|_| status.is_stuck) else {
            self.hopeless_surveys = 0;
            return Ok(());
        };
        self.hopeless_surveys += 1;
        if self.hopeless_surveys < HOPELESS_SURVEYS {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Peer,
            format!("rank {exited} exited, and no rank is left that could end this wait"),
            "Have every rank send its signals and release its locks before it exits",
        ))
    }

    /// The status of the whole job, once it is known. It asks twice as many nodes in each round,
    /// and stops at the first that is at work, which is usually the next one.
    fn survey(&mut self) -> Option<NodeStatus> {
        let mut status = self.job.node_status();
        for reply in &self.survey {
            status = status.and(NodeStatus::from_reply(reply.get()?));
        }
        let (topology, asked) = (self.job.topology(), self.survey.len());
        let others = topology.nodes() - 1;
        let is_known = !status.is_stuck || asked == others;
        let ask = match is_known {
            false => asked..(2 * asked + 1).min(others),
            true if self.ticks.is_multiple_of(PING_TICKS) || status.is_stuck => 0..others.min(1),
            true => 0..0,
        };
        self.survey.truncate(ask.start);
        let leaders = ask.map(|step| topology.leader((self.job.node() + 1 + step) % (others + 1)));
        self.survey.extend(leaders.map(|leader| self.job.ask_status(leader)));
        is_known.then_some(status)
    }
}

impl Drop for Stall<'_> {
    fn drop(&mut self) {
        self.job.board.stalled_at(self.job.bell().0).store(0, SeqCst);
    }
}

/// Whether a thread of this process sleeps or does I/O, after which it will go on by itself.
/// Runtimes park their idle threads in other calls: a futex without a timeout, or a poll.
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
        let words: Vec<_> = state.split(' ').collect();
        match words[0].parse() {
            Ok(call) if call == SYS_futex => {
                has_own_timeout(&words) && !only_serves(&thread.path())
            }
            call => call.is_ok_and(|call| RESUMING.contains(&call)),
        }
    })
}

/// `call` is a futex call's number and arguments. A wait for another rank has a timeout too, but
/// its futex is not private.
fn has_own_timeout(call: &[&str]) -> bool {
    let argument = |at: usize| u64::from_str_radix(call.get(at)?.strip_prefix("0x")?, 16).ok();
    argument(2).is_some_and(|operation| operation & libc::FUTEX_PRIVATE_FLAG as u64 != 0)
        && argument(4).is_some_and(|timeout| timeout != 0)
}

/// Our own threads, and those of NVIDIA's driver, wake now and then for as long as the process lives.
fn only_serves(thread: &Path) -> bool {
    let name = std::fs::read_to_string(thread.join("comm")).unwrap_or_default();
    name.starts_with("diomp-") || name.starts_with("cuda")
}
