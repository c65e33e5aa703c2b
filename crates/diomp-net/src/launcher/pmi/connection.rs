//! Lines of `key=value` words over the launcher's socket.

use diomp_base::{Error, Result};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};

pub struct Connection {
    pub socket: OwnedFd,
    /// Locked from a request until its reply, so that the relay does not take it.
    pub received: Mutex<Vec<u8>>,
}

impl Connection {
    pub fn new(socket: OwnedFd) -> Self {
        Self { socket, received: Mutex::default() }
    }

    pub fn send(&self, request: &str) -> io::Result<()> {
        send_all(&self.socket, format!("{request}\n").as_bytes())
    }

    /// One request at a time: Slurm takes whatever one `read` gives it for a single request.
    pub fn call(&self, request: &str, reply: &str) -> Result<Reply> {
        self.call_for_lines(request, reply, 1)
    }

    pub fn call_for_lines(&self, request: &str, reply: &str, lines: usize) -> Result<Reply> {
        let mut received = self.received.lock();
        self.send(request).map_err(unreachable_launcher)?;
        while received.iter().filter(|&&byte| byte == b'\n').count() < lines {
            let _ = poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], None);
            receive(&self.socket, &mut received).map_err(unreachable_launcher)?;
        }
        let text = String::from_utf8_lossy(&std::mem::take(&mut *received)).into_owned();
        let answer = Reply { request: request.chars().take(80).collect(), text };
        if field(&answer.text, "cmd") == Some(reply) {
            Ok(answer)
        } else {
            Err(answer.unexpected())
        }
    }
}

pub struct Reply {
    request: String,
    text: String,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        field(&self.text, "rc").is_none_or(|code| code == "0")
    }

    pub fn check(&self) -> Result<()> {
        if self.is_success() { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn get<T: std::str::FromStr>(&self, name: &str) -> Result<T> {
        self.check()?;
        field(&self.text, name).and_then(|text| text.parse().ok()).ok_or_else(|| self.unexpected())
    }

    fn unexpected(&self) -> Error {
        unreachable_launcher(format_args!("it answered {:?} with {:?}", self.request, self.text))
    }
}

pub fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
}

/// Appends what has arrived, if anything. The end of the stream is `UnexpectedEof`.
pub fn receive(socket: impl AsFd, received: &mut Vec<u8>) -> io::Result<()> {
    let mut bytes = [0; 2048];
    match rustix::net::recv(socket, &mut bytes, RecvFlags::DONTWAIT) {
        Ok((0, _)) | Err(Errno::CONNRESET) => {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "it hung up"));
        }
        Ok((count, _)) => received.extend_from_slice(&bytes[..count]),
        Err(Errno::AGAIN | Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}

pub fn send_all(socket: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::net::send(&socket, bytes, SendFlags::NOSIGNAL) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN | Errno::INTR) => {
                let _ = poll(&mut [PollFd::new(&socket, PollFlags::OUT)], None);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn unreachable_launcher(error: impl std::fmt::Display) -> Error {
    let remedy = "Start one program for each rank, and keep its inherited descriptors open";
    Error::system("talk to the launcher", error, remedy)
}
