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
    // SAFETY: as above.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0) };
}
