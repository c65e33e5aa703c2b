//! The process that the user started, and the socket between it and the supervisor.
//!
//! The front sends one byte for each signal. The supervisor sends `CATCH_UP` to ask for the
//! signals still pending, and gets the same byte back after them.

use super::sys::{self, Received, Signals};
use super::{cannot, descendants, outcome};
use diomp_base::{Error, Result};
use rustix::event::{PollFd, PollFlags};
use rustix::process::Signal;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Duration;

/// Tells the supervisor that it is one, and which descriptor leads to the front.
pub const LINK_VARIABLE: &str = "DIOMP_SUPERVISOR_FD";

const CATCH_UP: u8 = 0;
const FROM_KEYBOARD: u8 = 0x80;

/// The signals to catch: those that are passed on to the ranks, and SIGCHLD.
pub fn caught_signals() -> Vec<Signal> {
    let mut signals =
        vec![Signal::CHILD, Signal::INT, Signal::TERM, Signal::QUIT, Signal::USR1, Signal::USR2];
    // Under nohup the job must outlive its terminal.
    if !sys::is_ignored(Signal::HUP) {
        signals.push(Signal::HUP);
    }
    signals
}

pub fn main() -> Result<u8> {
    let signals = Signals::catch(&caught_signals()).map_err(cannot("catch signals"))?;
    // A shell that became this process may have left it children, such as `>(tee log)`.
    let strangers = descendants::children();
    descendants::adopt_orphans()?;

    let (mut socket, other_end) = UnixStream::pair().map_err(cannot("create a socket"))?;
    // Not the file's path: a rebuild may have replaced it. Not named diomp either, so that
    // killing every diomp by name leaves the supervisor to clean up.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("job-supervisor").args(std::env::args_os().skip(1));
    let number = sys::pass_descriptor(&mut command, other_end.into());
    command.env(LINK_VARIABLE, number.to_string());
    let mut supervisor = command.spawn().map_err(cannot("start the job's supervisor"))?;
    drop(command);

    loop {
        let mut fds = [PollFd::new(&signals, PollFlags::IN), PollFd::new(&socket, PollFlags::IN)];
        sys::wait_for(&mut fds, None).map_err(cannot("wait for the job"))?;
        let is_asked = !fds[1].revents().is_empty();
        if is_asked && socket.read_exact(&mut [0]).is_err() {
            break;
        }
        let mut bytes: Vec<u8> = std::iter::from_fn(|| signals.take())
            .filter(|received| received.signal != Signal::CHILD)
            .map(|r| r.signal.as_raw() as u8 | if r.from_keyboard { FROM_KEYBOARD } else { 0 })
            .collect();
        bytes.extend(is_asked.then_some(CATCH_UP));
        if socket.write_all(&bytes).is_err() {
            break;
        }
    }

    let status = supervisor.wait().map_err(cannot("wait for the job"))?;
    let Some(signal) = status.signal() else { return Ok(status.code().unwrap_or(1) as u8) };
    descendants::kill_all(&strangers);
    let name = outcome::signal_name(signal);
    crate::report(format_args!("the job's supervisor was killed by {name}; the job was ended."));
    Ok(outcome::signal_status(signal))
}

/// The supervisor's end.
pub struct Link(UnixStream);

impl Link {
    /// `None` unless this process is a supervisor.
    pub fn inherited() -> Result<Option<Self>> {
        let Some(value) = crate::variable(LINK_VARIABLE) else { return Ok(None) };
        let number = value.to_str().and_then(|text| text.parse().ok());
        let socket = number.and_then(|n| sys::take_descriptor(n).ok()).map(UnixStream::from);
        match socket.filter(|socket| socket.set_nonblocking(true).is_ok()) {
            Some(socket) => Ok(Some(Self(socket))),
            None => Err(Error::argument(format!("{LINK_VARIABLE} is internal"), "Unset it")),
        }
    }

    /// The signals that have arrived, or `None` if the front is gone.
    pub fn receive(&mut self) -> Option<Vec<Received>> {
        let mut bytes = [0; 256];
        let count = match self.0.read(&mut bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            Ok(0) | Err(_) => return None,
            Ok(count) => count,
        };
        let decode = |byte: &u8| {
            let signal = Signal::from_named_raw((byte & !FROM_KEYBOARD).into())?;
            Some(Received { signal, from_keyboard: byte & FROM_KEYBOARD != 0 })
        };
        Some(bytes[..count].iter().filter_map(decode).collect())
    }

    /// Waits briefly until the front has passed on what it was sent so far. Ctrl-C reaches the
    /// ranks first, and their deaths must not be taken for the cause.
    pub fn catch_up(&mut self) {
        if self.0.write_all(&[CATCH_UP]).is_ok() {
            let patience = Some(Duration::from_millis(200));
            let _ = sys::wait_for(&mut [PollFd::new(&self.0, PollFlags::IN)], patience);
        }
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
