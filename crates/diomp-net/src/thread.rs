//! Threads that may wait in a system call for good, and so take none of the program's signals.

use diomp_base::{Error, Result};

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<std::thread::Thread> {
    with_signals_blocked(|| std::thread::Builder::new().name(name.into()).spawn(work))
        .map(|handle| handle.thread().clone())
        .map_err(|error| Error::system("start a thread", error, "Raise `ulimit -u`"))
}

/// A thread started inside inherits the mask.
pub(crate) fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are plain data, filled before they are read.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}
