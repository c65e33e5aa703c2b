//! Carries the ranks' standard output and error to the launcher's.
//!
//! Each destination has its own thread. A slow reader blocks that thread, and through the pipes
//! the ranks, but never the supervisor.

use super::lines::Merger;
use super::sys;
use diomp_base::Error;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

pub struct RankOutput {
    pub stdout: PipeWriter,
    pub stderr: PipeWriter,
}

pub struct Output {
    /// Standard output's and then standard error's, or one for both.
    relays: Vec<Relay>,
}

impl Output {
    pub fn start(ranks: usize) -> io::Result<(Self, Vec<RankOutput>)> {
        let (stdout, stderr) = (rustix::stdio::stdout(), rustix::stdio::stderr());
        let (relay, stdout_pipes) = Relay::start(stdout, ranks)?;
        let mut relays = vec![relay];
        // Two threads that wrote to one place (2>&1, a terminal) would mix their lines.
        let identity = |fd| rustix::fs::fstat(fd).map(|stat| (stat.st_dev, stat.st_ino));
        let stderr_pipes = if identity(stdout)? == identity(stderr)? {
            stdout_pipes.iter().map(PipeWriter::try_clone).collect::<io::Result<_>>()?
        } else {
            let (relay, pipes) = Relay::start(stderr, ranks)?;
            relays.push(relay);
            pipes
        };
        let pipes = stdout_pipes.into_iter().zip(stderr_pipes);
        Ok((Self { relays }, pipes.map(|(stdout, stderr)| RankOutput { stdout, stderr }).collect()))
    }

    /// The ranks are gone: deliver what the pipes hold, and expect no more.
    pub fn finish(&mut self) {
        self.relays.iter_mut().for_each(|relay| relay.ranks_alive = None);
    }

    /// Puts a line of the launcher's on standard error, after all that the ranks wrote.
    pub fn say(&self, message: &str) {
        if let Some(relay) = self.relays.last() {
            relay.state.jobs_left.fetch_add(1, Ordering::SeqCst);
            let _ = relay.messages.send(format!("diomp: {message}\n"));
        }
    }

    pub fn is_delivered(&self) -> bool {
        self.relays.iter().all(|relay| relay.state.jobs_left.load(Ordering::SeqCst) == 0)
    }

    pub fn has_failed(&self) -> bool {
        self.relays.iter().any(|relay| relay.state.error.get().is_some())
    }

    /// Why output was lost, unless its reader just stopped reading.
    pub fn write_error(&self) -> Option<Error> {
        let mut errors = self.relays.iter().filter_map(|relay| relay.state.error.get());
        let error = errors.find(|error| error.kind() != ErrorKind::BrokenPipe)?;
        Some(Error::system("write the ranks' output", error, "Send it somewhere else"))
    }
}

struct Relay {
    /// Closing it tells the thread that the ranks are gone.
    ranks_alive: Option<PipeWriter>,
    messages: mpsc::Sender<String>,
    state: Arc<State>,
}

struct State {
    /// One for the ranks' output, and one for each message.
    jobs_left: AtomicUsize,
    error: OnceLock<io::Error>,
}

impl Relay {
    fn start(to: BorrowedFd<'static>, ranks: usize) -> io::Result<(Self, Vec<PipeWriter>)> {
        let pipes = (0..ranks).map(|_| io::pipe());
        let (readers, writers): (Vec<_>, Vec<_>) = pipes.collect::<io::Result<_>>()?;
        let (ranks_gone, ranks_alive) = io::pipe()?;
        let (messages, inbox) = mpsc::channel::<String>();
        let state = Arc::new(State { jobs_left: AtomicUsize::new(1), error: OnceLock::new() });
        let relay = Self { ranks_alive: Some(ranks_alive), messages, state: state.clone() };

        std::thread::Builder::new().spawn(move || {
            let mut merger = Merger::new(ranks);
            let done = |result: io::Result<()>| {
                if let Err(error) = result {
                    let _ = state.error.set(error);
                }
                state.jobs_left.fetch_sub(1, Ordering::SeqCst);
            };
            let mut readers: Vec<_> = readers.into_iter().map(Some).collect();
            done(copy(&mut readers, &ranks_gone, &mut merger, to));
            // If writing failed, the ranks learn of it as usual: by SIGPIPE.
            drop(readers);
            for message in inbox {
                let mut line = Vec::new();
                merger.end_line(&mut line);
                line.extend(message.bytes());
                done(write_all(to, &line));
            }
        })?;
        Ok((relay, writers))
    }
}

fn copy(
    pipes: &mut [Option<PipeReader>],
    ranks_gone: &PipeReader,
    merger: &mut Merger,
    to: BorrowedFd<'_>,
) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    let mut is_finishing = false;
    while pipes.iter().any(Option::is_some) {
        let open = pipes.iter().enumerate().filter_map(|(rank, pipe)| Some((rank, pipe.as_ref()?)));
        let (ranks, mut fds): (Vec<_>, Vec<_>) = open
            .filter(|(rank, _)| merger.has_room(*rank))
            .map(|(rank, pipe)| (rank, PollFd::new(pipe, PollFlags::IN)))
            .unzip();
        fds.push(PollFd::new(ranks_gone, PollFlags::IN));
        let start = Instant::now();
        sys::wait_for(
            &mut fds,
            if is_finishing { Some(Duration::ZERO) } else { merger.timeout() },
        )?;
        merger.waited(start.elapsed());
        let ready: Vec<_> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();

        for (&rank, &is_ready) in ranks.iter().zip(&ready) {
            let count = match &mut pipes[rank] {
                Some(pipe) if is_ready => pipe.read(&mut buffer)?,
                // Do not wait for a process outside the job that was handed the pipe.
                _ if is_finishing => 0,
                _ => continue,
            };
            merger.push(rank, &buffer[..count]);
            if count == 0 {
                pipes[rank] = None;
                merger.close(rank);
            }
        }
        is_finishing = ready[ranks.len()];
        write_all(to, &merger.take())?;
    }
    Ok(())
}

/// Also works when whoever shares the descriptor has made it non-blocking.
fn write_all(to: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(to, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::AGAIN | Errno::INTR) => {
                sys::wait_for(&mut [PollFd::new(&to, PollFlags::OUT)], None)?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
