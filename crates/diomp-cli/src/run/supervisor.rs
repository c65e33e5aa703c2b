//! Starts the ranks, serves their requests, and ends the job at the first failure.

use super::front::{self, Link};
use super::outcome::Cause;
use super::output::{Output, RankOutput};
use super::pmi::{Answer, Server};
use super::rank::Rank;
use super::sys::{self, Received, Signals};
use super::{Options, cannot, debug, descendants};
use crate::cores::Cores;
use diomp_base::Result;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Signal, WaitStatus};
use std::time::{Duration, Instant};

/// From the end of the job until SIGKILL for whatever still runs.
const GRACE: Duration = Duration::from_millis(500);
/// The same when the user sent a signal, which the ranks may handle.
const GRACE_AFTER_SIGNAL: Duration = Duration::from_millis(1000);
/// A dying process closes its socket before its status is known. One that lives on has left.
const STATUS_DELAY: Duration = Duration::from_millis(1000);
/// How long output may hold up the message, or the exit of an interrupted job.
const OUTPUT_PATIENCE: Duration = Duration::from_millis(250);

pub fn main(options: &Options, front: Link) -> Result<u8> {
    let _ = rustix::thread::set_name(c"job-supervisor");
    let signals = Signals::catch(&front::caught_signals()).map_err(cannot("catch signals"))?;
    descendants::adopt_orphans()?;
    let cores = (!options.no_bind).then(Cores::allowed).transpose()?;
    let (mut output, pipes) = Output::start(options.ranks).map_err(cannot("relay output"))?;

    let mut job = Job {
        ranks: Vec::new(),
        size: options.ranks,
        // The runtime knows its own launcher by the start of this name.
        pmi: Server::new(format!("diomp_{}", std::process::id()), options.ranks),
        signals,
        front: Some(front),
        cause: None,
        debugged: options.debug.rank,
        deadline: None,
        is_interrupted: false,
    };
    if let Err(error) = job.run(options, cores.as_ref(), pipes) {
        job.cause.get_or_insert(Cause::Launcher(error));
    }
    job.ranks.iter().for_each(|rank| rank.signal(Signal::KILL));
    descendants::kill_all(&[]);
    Ok(job.conclude(&mut output))
}

struct Job {
    /// Those started so far.
    ranks: Vec<Rank>,
    size: usize,
    pmi: Server,
    signals: Signals,
    /// `None` once the front is gone.
    front: Option<Link>,
    /// The first failure.
    cause: Option<Cause>,
    /// The rank under a debugger, which outlives a failure: that is when it is wanted.
    debugged: Option<usize>,
    /// Set when the job is ending.
    deadline: Option<Instant>,
    is_interrupted: bool,
}

impl Job {
    fn run(
        &mut self,
        options: &Options,
        cores: Option<&Cores>,
        pipes: Vec<RankOutput>,
    ) -> Result<()> {
        let program = debug::with_valgrind_options(&options.command)?;
        for (rank, pipes) in pipes.into_iter().enumerate() {
            match Rank::start(options, &program, rank, cores, pipes) {
                Ok(started) => self.ranks.push(started),
                Err(error) => {
                    let program = options.command[0].to_string_lossy().into_owned();
                    self.fail(Cause::CannotStart { rank, program, error });
                }
            }
            // An early failure must not keep the debugger from starting.
            if self.debugged.is_none_or(|debugged| debugged <= rank) {
                self.step(Some(Duration::ZERO))?;
            }
            if self.cause.is_some() {
                break;
            }
        }
        // The ranks stay in the user's process group, where the terminal works for them.
        // The supervisor leaves it, to outlive a SIGKILL for that whole group.
        let _ = rustix::process::setsid();

        while descendants::has_children() && self.deadline.is_none_or(|at| Instant::now() < at) {
            let verdicts = (0..self.ranks.len()).filter_map(|rank| self.deserted_at(rank));
            let now = Instant::now();
            let wake = self.deadline.or(verdicts.filter(|&at| at > now).min());
            self.step(wake.map(|at| at.saturating_duration_since(now)))?;
        }
        self.wait_for_debugger()
    }

    fn wait_for_debugger(&mut self) -> Result<()> {
        let is_wanted = |job: &Self| {
            let debugger = job.debugged.and_then(|rank| job.ranks.get(rank)?.pid);
            debugger.is_some() && !job.is_interrupted
        };
        if is_wanted(self) {
            self.signal_all_but(self.debugged, Signal::KILL);
            let why = self.cause.as_ref().and_then(Cause::message);
            let why = why.as_deref().unwrap_or("the job has failed.");
            crate::report(format_args!("{why} The debugger stays until you leave it."));
        }
        while is_wanted(self) {
            self.step(None)?;
        }
        Ok(())
    }

    fn signal_all_but(&self, spared: impl IntoIterator<Item = usize>, signal: Signal) {
        let spared = Vec::from_iter(spared);
        let others = self.ranks.iter().enumerate().filter(|(rank, _)| !spared.contains(rank));
        others.for_each(|(_, rank)| rank.signal(signal));
    }

    /// Waits for something to happen, and deals with it.
    fn step(&mut self, timeout: Option<Duration>) -> Result<()> {
        let listening: Vec<_> =
            (0..self.ranks.len()).filter(|&rank| self.ranks[rank].hung_up.is_none()).collect();
        let mut fds: Vec<_> =
            listening.iter().map(|&r| PollFd::new(&self.ranks[r].socket, PollFlags::IN)).collect();
        fds.push(PollFd::new(&self.signals, PollFlags::IN));
        fds.extend(self.front.as_ref().map(|front| PollFd::new(front, PollFlags::IN)));
        sys::wait_for(&mut fds, timeout).map_err(cannot("wait for the ranks"))?;
        let ready = listening.iter().zip(&fds).filter(|(_, fd)| !fd.revents().is_empty());
        let ready: Vec<_> = ready.map(|(&rank, _)| rank).collect();

        self.take_signals();
        // Deaths before requests: another rank's abort may be only their consequence.
        while let Some((pid, status)) = descendants::reap() {
            if let Some(rank) = self.ranks.iter().position(|rank| rank.pid == Some(pid)) {
                self.ended(rank, status);
            }
        }
        ready.into_iter().for_each(|rank| self.serve(rank));
        if let Some(cause) = self.missing_rank() {
            self.fail(cause);
        }
        if self.ranks.len() == self.size && self.ranks.iter().all(|rank| rank.pid.is_none()) {
            self.deadline.get_or_insert(Instant::now() + GRACE);
        }
        Ok(())
    }

    fn take_signals(&mut self) {
        let mut received: Vec<_> = std::iter::from_fn(|| self.signals.take()).collect();
        match self.front.as_mut().map(Link::receive) {
            Some(Some(passed_on)) => received.extend(passed_on),
            Some(None) => {
                (self.front, self.is_interrupted) = (None, true);
                self.fail(Cause::LauncherKilled);
            }
            None => {}
        }
        for Received { signal, from_keyboard } in received {
            let is_for_debugger = from_keyboard && signal == Signal::INT && self.debugged.is_some();
            if signal == Signal::CHILD || is_for_debugger {
                continue;
            }
            if !from_keyboard {
                self.ranks.iter().for_each(|rank| rank.signal(signal));
            }
            if signal != Signal::USR1 && signal != Signal::USR2 {
                self.is_interrupted = true;
                self.cause.get_or_insert(Cause::Signalled(signal.as_raw()));
                self.deadline.get_or_insert(Instant::now() + GRACE_AFTER_SIGNAL);
            }
        }
    }

    fn ended(&mut self, rank: usize, status: WaitStatus) {
        self.ranks[rank].pid = None;
        // Its last words may be an abort or a finalize.
        self.serve(rank);
        match (status.terminating_signal(), status.exit_status()) {
            (Some(signal), _) => self.fail(Cause::Killed { rank, signal }),
            (_, Some(code)) if code != 0 => self.fail(Cause::Exited { rank, code }),
            _ => {}
        }
    }

    fn serve(&mut self, rank: usize) {
        for request in self.ranks[rank].requests() {
            if self.debugged == Some(rank) && self.size > 1 && self.pmi.joins_again(rank, &request)
            {
                let _ = self.ranks[rank].socket.shutdown(std::net::Shutdown::Both);
                return self.fail(Cause::Restarted { rank });
            }
            let (receivers, reply) = match self.pmi.answer(rank, &request) {
                Answer::Reply(reply) => (rank..rank + 1, reply),
                Answer::ReplyToAll(reply) => (0..self.size, reply),
                Answer::Wait => continue,
                Answer::Abort(code) => return self.fail(Cause::Aborted { rank, code }),
                Answer::Invalid(what) => return self.fail(Cause::BadRequest { rank, what }),
            };
            for rank in receivers {
                if !self.ranks[rank].reply(&reply) {
                    let what = "does not read the replies to its requests".to_owned();
                    return self.fail(Cause::BadRequest { rank, what });
                }
            }
        }
    }

    /// When a rank that closed its socket in the middle of the job counts as gone.
    fn deserted_at(&self, rank: usize) -> Option<Instant> {
        self.ranks[rank].hung_up.filter(|_| self.pmi.is_active(rank)).map(|at| at + STATUS_DELAY)
    }

    /// A rank that went without failing, but that others need.
    fn missing_rank(&self) -> Option<Cause> {
        let has_exited = |rank: usize| self.ranks.get(rank).is_some_and(|r| r.pid.is_none());
        let running: Vec<_> = (0..self.size).filter(|&rank| !has_exited(rank)).collect();
        let waiting = running.iter().copied().find(|&rank| self.pmi.in_barrier(rank));
        (0..self.ranks.len()).find_map(|rank| {
            let is_gone =
                has_exited(rank) || self.deserted_at(rank).is_some_and(|at| at <= Instant::now());
            if !is_gone {
                None
            } else if self.debugged == Some(rank) {
                let is_needed =
                    waiting.is_some() || self.pmi.is_active(rank) && !running.is_empty();
                is_needed.then_some(Cause::DebuggerLeft { rank })
            } else if self.pmi.is_active(rank) {
                running.iter().any(|&other| other != rank).then_some(Cause::Vanished { rank })
            } else {
                waiting.map(|waiting| Cause::NeverJoined { rank, waiting })
            }
        })
    }

    fn fail(&mut self, cause: Cause) {
        if let (None, Some(front)) = (&self.cause, &mut self.front) {
            front.catch_up();
            self.take_signals();
        }
        if self.cause.is_some() {
            return;
        }
        // A rank that aborts is on its way out, and may still be flushing its output.
        let leaving = if let Cause::Aborted { rank, .. } = cause { Some(rank) } else { None };
        self.signal_all_but(leaving.into_iter().chain(self.debugged), Signal::TERM);
        self.cause = Some(cause);
        self.deadline = Some(Instant::now() + GRACE);
    }

    /// With every process gone: delivers the rest of the output, then the message.
    fn conclude(&mut self, output: &mut Output) -> u8 {
        // Their ids may belong to others by now.
        self.ranks.clear();
        output.finish();
        let start = Instant::now();
        self.wait_until(|| output.is_delivered() || start.elapsed() > OUTPUT_PATIENCE);

        // Like any filter, stay quiet when the reader (`| head`) has had enough.
        let is_cut_off = matches!(self.cause, Some(Cause::Killed { signal: libc::SIGPIPE, .. }));
        let message = self.cause.as_ref().filter(|_| !(is_cut_off && output.has_failed()));
        let message = message.and_then(Cause::message);
        let is_named = message.is_some();
        message.into_iter().for_each(|message| output.say(&message));
        self.wait_until(|| output.is_delivered());

        let write_error = output.write_error();
        if let Some(error) = write_error.as_ref().filter(|_| !is_named) {
            output.say(&error.to_string());
            self.wait_until(|| output.is_delivered());
        }
        self.cause.as_ref().map_or(write_error.is_some().into(), Cause::status)
    }

    /// A slow reader may take its time, unless the user wants the job gone.
    fn wait_until(&mut self, is_done: impl Fn() -> bool) {
        let start = Instant::now();
        while !(is_done() || self.is_interrupted && start.elapsed() > OUTPUT_PATIENCE) {
            std::thread::sleep((start.elapsed() / 4).min(Duration::from_millis(50)));
            self.take_signals();
        }
    }
}
