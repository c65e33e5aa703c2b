//! Watches the launcher's socket, and shares it with an MPI library in this process.
//!
//! A launcher expects one `init` and one `finalize` of a rank. Slurm never answers a second `init`,
//! and after `finalize` both it and hydra hang up, and would no longer end the job for this rank.
//! So MPI gets a socket of its own, on which those two are answered here and the rest passed on.

use super::connection::{Connection, field, receive, send_all};
use crate::launcher::ending;
use rustix::event::{PollFd, PollFlags, poll};
use std::io::{ErrorKind, Write};
use std::os::unix::net::UnixStream;

/// Returns when both sides have hung up, if the process lives to see that.
pub fn run(launcher: &Connection, mpi: &UnixStream) {
    let (mut has_launcher, mut has_mpi) = (true, true);
    let mut requests = Vec::new();
    while has_launcher || has_mpi {
        let mut events = Vec::new();
        events.extend(has_launcher.then(|| PollFd::new(&launcher.socket, PollFlags::IN)));
        events.extend(has_mpi.then(|| PollFd::new(mpi, PollFlags::IN)));
        let _ = poll(&mut events, None);
        has_launcher = has_launcher && pass_replies(launcher, mpi);
        has_mpi = has_mpi && receive(mpi, &mut requests).is_ok();
        if requests.ends_with(b"\n") {
            serve(&std::mem::take(&mut requests), launcher, mpi);
        }
    }
}

/// False if there will be no more.
fn pass_replies(launcher: &Connection, mpi: &UnixStream) -> bool {
    let mut received = launcher.received.lock();
    let outcome = receive(&launcher.socket, &mut received);
    let _ = send_all(mpi, &std::mem::take(&mut *received));
    // Any other error means that the program closed the descriptor.
    if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::UnexpectedEof) {
        ending::launcher_is_gone();
    }
    outcome.is_ok()
}

fn serve(request: &[u8], launcher: &Connection, mpi: &UnixStream) {
    let text = String::from_utf8_lossy(request);
    let reply = match field(&text, "cmd") {
        Some("init") if field(&text, "pmi_version") == Some("1") => {
            "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n"
        }
        Some("init") => {
            let message = "diomp: MPI asks for PMI-2 on the connection where diomp speaks PMI-1. \
                           Set DIOMP_LAUNCHER=none, and call ompx_init_with after MPI_Init.\n";
            let _ = std::io::stderr().write_all(message.as_bytes());
            "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=-1\n"
        }
        Some("finalize") => "cmd=finalize_ack\n",
        command => {
            if command == Some("abort") {
                ending::wait_until_output_is_read();
            }
            // A launcher that has gone is noticed where its replies are read.
            let _ = send_all(&launcher.socket, request);
            return;
        }
    };
    let _ = send_all(mpi, reply.as_bytes());
}
