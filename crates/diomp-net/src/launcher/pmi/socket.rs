//! Getting hold of the launcher's socket.

use super::connection::unreachable_launcher;
use diomp_base::Result;
use rustix::fs::FileType;
use rustix::io::DupFlags;
use std::io;
use std::mem::ManuallyDrop;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

pub fn is_socket(fd: RawFd) -> bool {
    // SAFETY: only queried, which fails cleanly if it is not open.
    let stat = (fd >= 0).then(|| rustix::fs::fstat(unsafe { BorrowedFd::borrow_raw(fd) }));
    stat.and_then(Result::ok)
        .is_some_and(|s| FileType::from_raw_mode(s.st_mode) == FileType::Socket)
}

/// Hydra serves only a rank's latest connection, so one that MPI has made must be shared.
pub fn find_or_connect(port: &str) -> Result<RawFd> {
    let failed = |error| unreachable_launcher(format_args!("PMI_PORT is {port:?}: {error}"));
    let addresses: Vec<_> = port.to_socket_addrs().map_err(failed)?.collect();
    let leads_there = |&fd: &RawFd| {
        // SAFETY: only queried, which fails cleanly if it is not open.
        let peer = rustix::net::getpeername(unsafe { BorrowedFd::borrow_raw(fd) });
        let peer = peer.ok().flatten().and_then(|peer| SocketAddr::try_from(peer).ok());
        peer.is_some_and(|peer| addresses.contains(&peer))
    };
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let mut open = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    if let Some(fd) = open.find(leads_there) {
        return Ok(fd);
    }
    let stream = TcpStream::connect(&addresses[..]).map_err(failed)?;
    stream.set_nodelay(true).map_err(failed)?;
    Ok(stream.into_raw_fd())
}

/// Moves the socket to another number, and leaves at `fd` one end of a new pair, for MPI to use
/// and to close. Returns the socket and the other end. None of the three survives an exec.
///
/// # Safety
/// `fd` is open, and no other thread uses it.
pub unsafe fn take_over(fd: RawFd) -> io::Result<(OwnedFd, UnixStream)> {
    // SAFETY: the caller's contract, and it is never closed here.
    let mut inherited = ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(fd) });
    let socket = inherited.try_clone()?;
    let (for_mpi, to_mpi) = UnixStream::pair()?;
    rustix::io::dup3(for_mpi, &mut inherited, DupFlags::CLOEXEC)?;
    Ok((socket, to_mpi))
}
