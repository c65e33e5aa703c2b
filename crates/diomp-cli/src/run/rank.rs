//! One rank's process, and its PMI socket.

use super::output::RankOutput;
use super::{Options, debug, front, sys};
use crate::cores::Cores;
use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::CpuSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// For ranks that share a hardware thread. libomp spins through a `taskwait`, and so keeps the
/// rank that it waits for off the core for a whole slice, which is otherwise 1 to 3 ms.
const CROWDED_SLICE: Duration = Duration::from_micros(200);

pub struct Rank {
    /// `None` once it is reaped.
    pub pid: Option<Pid>,
    /// When it closed its socket.
    pub hung_up: Option<Instant>,
    pub socket: UnixStream,
    /// The start of a request whose end has not come yet.
    unfinished: Vec<u8>,
}

impl Rank {
    pub fn start(
        options: &Options,
        program: &[OsString],
        rank: usize,
        cores: Option<&Cores>,
        output: RankOutput,
    ) -> io::Result<Self> {
        let (socket, other_end) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;

        let words = [&options.debug.before(rank), program].concat();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        if options.debug.rank.is_some() {
            command.envs(debug::LIMITS_ON_WAITING.map(|name| (name, "0")));
        }
        let reader = options.debug.rank.unwrap_or(0);
        let descriptor = sys::pass_descriptor(&mut command, other_end.into());
        command
            .env_remove(front::LINK_VARIABLE)
            // A site may have chosen a protocol for its own launcher.
            .env_remove("DIOMP_LAUNCHER")
            .envs(options.settings())
            .env("PMI_FD", descriptor.to_string())
            .env("PMI_RANK", rank.to_string())
            .env("PMI_SIZE", options.ranks.to_string())
            .stdin(if rank == reader { Stdio::inherit() } else { Stdio::null() });
        if options.debug.rank != Some(rank) {
            command.stdout(output.stdout).stderr(output.stderr);
        }
        if options.debug.rank.is_some_and(|debugged| debugged != rank) {
            // Out of the reach of Ctrl-C, which is the debugger's.
            command.process_group(0);
        }
        let cpus = cores.map(|cores| {
            let mut cpus = CpuSet::new();
            cores.share(rank, options.ranks).into_iter().for_each(|cpu| cpus.set(cpu));
            cpus
        });
        sys::prepare_rank(&mut command, cpus);
        if cores.is_some_and(|cores| options.ranks > cores.threads()) {
            sys::shorten_time_slice(&mut command, CROWDED_SLICE);
        }

        let pid = Pid::from_child(&command.spawn()?);
        Ok(Self { pid: Some(pid), hung_up: None, socket, unfinished: Vec::new() })
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = self.pid {
            let _ = kill_process(pid, signal);
        }
    }

    /// The requests that have arrived. An overlong one is cut short, for the server to refuse.
    pub fn requests(&mut self) -> Vec<String> {
        let mut bytes = [0; 1 << 16];
        match self.socket.read(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => self.hung_up = self.hung_up.or(Some(Instant::now())),
            Ok(count) => self.unfinished.extend_from_slice(&bytes[..count]),
        }
        let mut end = self.unfinished.iter().rposition(|&b| b == b'\n').map_or(0, |at| at + 1);
        if self.unfinished.len() - end > super::pmi::REQUEST_MAX {
            end = self.unfinished.len();
        }
        let complete: Vec<u8> = self.unfinished.drain(..end).collect();
        String::from_utf8_lossy(&complete).lines().map(str::to_owned).collect()
    }

    /// False if the rank leaves its replies unread. That it has gone is noticed elsewhere.
    pub fn reply(&mut self, line: &str) -> bool {
        let sent = self.socket.write_all(format!("{line}\n").as_bytes());
        !sent.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}
