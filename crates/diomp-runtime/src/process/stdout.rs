//! C's standard output, which must not lose what a program printed before its job was ended.

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

pub fn flush() {
    // SAFETY: C's own stream, which glibc keeps valid even after `fclose`.
    unsafe { libc::fflush(stdout) };
}

/// Under the launcher it is a pipe, which C would buffer in blocks.
pub fn buffer_by_line() {
    // A new buffer, since glibc would keep the single byte that MPICH's MPI_Init leaves.
    let buffer = vec![0; libc::BUFSIZ as usize].leak();
    // SAFETY: as above, and the buffer lasts for good.
    unsafe { libc::setvbuf(stdout, buffer.as_mut_ptr(), libc::_IOLBF, buffer.len()) };
}
