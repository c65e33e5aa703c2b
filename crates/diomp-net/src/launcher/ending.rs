//! The end of a rank, whatever the protocol.

use rustix::fs::FileType;
use rustix::process::{Signal, getpid, kill_process};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// The longest wait for a launcher, in each step of an abort.
pub const PATIENCE: Duration = Duration::from_secs(1);

static IS_LEAVING: AtomicBool = AtomicBool::new(false);

/// From now on the launcher may hang up, and that is no reason to die.
pub fn begin_to_leave() {
    IS_LEAVING.store(true, SeqCst);
}

/// Ends this process, which the launcher may have been unable to kill.
pub fn launcher_is_gone() {
    if !IS_LEAVING.load(SeqCst) {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

/// Hydra exits as soon as it hears of an abort, and drops the output that it has not read.
pub fn wait_until_output_is_read() {
    let is_unread = |fd: BorrowedFd| {
        let kind = rustix::fs::fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
        kind == Ok(FileType::Fifo) && rustix::io::ioctl_fionread(fd).is_ok_and(|bytes| bytes > 0)
    };
    let start = Instant::now();
    while (is_unread(std::io::stderr().as_fd()) || is_unread(std::io::stdout().as_fd()))
        && start.elapsed() < PATIENCE
    {
        std::thread::sleep(Duration::from_millis(1));
    }
}
