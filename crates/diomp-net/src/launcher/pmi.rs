//! A client of PMI-1, the line protocol by which a rank talks to its launcher.

use super::Launcher;
use diomp_base::{Error, MAX_RANKS, Result, settings};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::FileType;
use rustix::io::FdFlags;
use rustix::process::Signal;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::{BorrowedFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};

const REMEDY: &str = "Start the program with `diomp run`, and keep its inherited descriptors open";

/// After `finalize` or `abort` the launcher may hang up, and that is no reason to die.
static FINALIZED: AtomicBool = AtomicBool::new(false);

pub(crate) struct Pmi {
    socket: UnixStream,
    store: String,
    rank: usize,
    size: usize,
    exchanges: usize,
}

impl Pmi {
    /// Connects if `diomp run` started this process.
    ///
    /// # Safety
    /// No other thread uses the environment, and nothing else owns the descriptor in `PMI_FD`.
    pub(crate) unsafe fn connect() -> Result<Option<Self>> {
        if std::env::var_os(settings::LAUNCHED).is_none() {
            return Ok(None);
        }
        let (fd, rank, size) = (number("PMI_FD")?, number("PMI_RANK")?, number("PMI_SIZE")?);
        if size as usize > MAX_RANKS || rank >= size {
            return Err(Error::argument(format!("there is no rank {rank} of {size}"), REMEDY));
        }
        for name in [settings::LAUNCHED, "PMI_FD", "PMI_RANK", "PMI_SIZE"] {
            // SAFETY: the caller's contract. A child of this rank must not pose as the rank.
            unsafe { std::env::remove_var(name) };
        }
        // SAFETY: only queried, which fails cleanly if it is not open.
        let borrowed = unsafe { BorrowedFd::borrow_raw(fd.into()) };
        let mode = rustix::fs::fstat(borrowed).map_err(unreachable_launcher)?.st_mode;
        if FileType::from_raw_mode(mode) != FileType::Socket {
            return Err(unreachable_launcher("PMI_FD is not a socket"));
        }
        rustix::io::fcntl_setfd(borrowed, FdFlags::CLOEXEC).map_err(unreachable_launcher)?;
        // SAFETY: it is an open socket, and ours by the caller's contract.
        let socket = unsafe { UnixStream::from_raw_fd(fd.into()) };
        let mut pmi = Self {
            socket,
            store: String::new(),
            rank: rank.into(),
            size: size.into(),
            exchanges: 0,
        };
        pmi.call("cmd=init pmi_version=1 pmi_subversion=1", "rc")?;
        pmi.store = pmi.call("cmd=get_my_kvsname", "kvsname")?;
        Ok(Some(pmi))
    }

    /// Ends this process when the launcher goes, even if the launcher could kill nothing.
    pub(crate) fn die_with_launcher(&self) -> Result<()> {
        let socket = self.socket.try_clone().map_err(unreachable_launcher)?;
        let watch = move || {
            let mut events = [PollFd::new(&socket, PollFlags::RDHUP)];
            while poll(&mut events, None).is_err() {}
            if !events[0].revents().contains(PollFlags::NVAL) && !FINALIZED.load(Ordering::SeqCst) {
                let _ = rustix::process::kill_process(rustix::process::getpid(), Signal::KILL);
            }
        };
        crate::thread::spawn("diomp-watch", watch).map(drop)
    }

    fn send(&self, request: &str) -> std::io::Result<()> {
        (&self.socket).write_all(format!("{request}\n").as_bytes())
    }

    /// Returns the reply's field `wanted`.
    fn call(&self, request: &str, wanted: &str) -> Result<String> {
        let mut reply = String::new();
        // The server never speaks unasked, so the reader cannot swallow a later line.
        self.send(request)
            .and_then(|()| BufReader::new(&self.socket).read_line(&mut reply))
            .map_err(unreachable_launcher)?;
        let field = |name: &str| {
            reply.split_whitespace().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        match field(wanted) {
            Some(value) if field("rc").is_none_or(|rc| rc == "0") => Ok(value.to_owned()),
            _ => Err(unreachable_launcher(format_args!("it answered {request:?} with {reply:?}"))),
        }
    }
}

impl Launcher for Pmi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn is_ours(&self) -> bool {
        true
    }

    fn allgather(&mut self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.exchanges += 1;
        let key = |rank| format!("kvsname={} key=diomp-{}-{rank}", self.store, self.exchanges);
        let value: String = mine.iter().map(|byte| format!("{byte:02x}")).collect();
        self.call(&format!("cmd=put {} value=x{value}", key(self.rank)), "rc")?;
        self.call("cmd=barrier_in", "cmd")?;
        let get = |rank| {
            let text = self.call(&format!("cmd=get {}", key(rank)), "value")?;
            let byte = |at| u8::from_str_radix(text.get(at..at + 2).unwrap_or(""), 16);
            (1..text.len()).step_by(2).map(|at| byte(at).map_err(unreachable_launcher)).collect()
        };
        (0..self.size).map(get).collect()
    }

    fn abort(&self, status: i32) {
        FINALIZED.store(true, Ordering::SeqCst);
        // If the launcher is gone, the job is ending anyway.
        let _ = self.send(&format!("cmd=abort exitcode={status}"));
    }

    fn finalize(&self) -> Result<()> {
        FINALIZED.store(true, Ordering::SeqCst);
        self.call("cmd=finalize", "cmd").map(drop)
    }
}

fn number(name: &str) -> Result<u16> {
    let text = std::env::var(name).unwrap_or_default();
    text.parse().map_err(|_| unreachable_launcher(format_args!("{name} is {text:?}")))
}

fn unreachable_launcher(error: impl std::fmt::Display) -> Error {
    Error::system("talk to the launcher", error, REMEDY)
}
