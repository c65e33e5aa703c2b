//! The program's output, which must not lose what it wrote before its job was ended.

use std::time::Duration;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

pub fn flush() {
    // SAFETY: C's own stream, which glibc keeps valid even after `fclose`.
    unsafe { libc::fflush(stdout) };
}

/// Writes out Fortran's units and all of C's streams, for a process that ends without `exit`. A thread
/// may hold one for ever, so this gives up after a while.
pub fn flush_all_files() {
    const PATIENCE: Duration = Duration::from_secs(2);
    let (done, has_ended) = std::sync::mpsc::channel::<()>();
    let flush = move || {
        let _done = done;
        // SAFETY: flang 22's function takes an `IoErrorHandler` of 40 bytes, and zeros make a new one.
        unsafe {
            let units = libc::dlsym(libc::RTLD_DEFAULT, diomp_base::FLANG_FLUSH_ALL.as_ptr());
            let units: Option<extern "C" fn(&mut [usize; 32])> = std::mem::transmute(units);
            units.inspect(|flush| flush(&mut [0; 32]));
            libc::fflush(std::ptr::null_mut());
        }
    };
    if std::thread::Builder::new().spawn(flush).is_ok() {
        let _ = has_ended.recv_timeout(PATIENCE);
    }
}

/// Under the launcher it is a pipe, which C would buffer in blocks.
pub fn buffer_by_line() {
    // A new buffer, since glibc would keep the single byte that MPICH's MPI_Init leaves.
    let buffer = vec![0; libc::BUFSIZ as usize].leak();
    // SAFETY: as above, and the buffer lasts for good.
    unsafe { libc::setvbuf(stdout, buffer.as_mut_ptr(), libc::_IOLBF, buffer.len()) };
}
