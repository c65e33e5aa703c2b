//! LLVM leaves files behind, always or when a process is killed. They are unlinked early.

use super::stock::stock;
use std::ffi::{CStr, c_int, c_void};

/// The CPU plug-in writes each device image to a file, loads that, and never removes it.
pub fn remove_image_files() {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record with a name.
        let path = unsafe { CStr::from_ptr((*info).dlpi_name) }.to_str().unwrap_or_default();
        let random = path.strip_prefix("/tmp/tmpfile_").unwrap_or_default();
        if random.len() == 6 && random.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            let _ = std::fs::remove_file(path);
        }
        0
    }
    // SAFETY: the callback takes no data.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
}

/// libomp marks its presence in a file, only to notice a second copy of itself.
pub fn remove_host_runtime_file() {
    // This starts libomp, which makes the file.
    (stock().offload_policy)();
    // SAFETY: always sound.
    let user = unsafe { libc::getuid() };
    for folder in ["/dev/shm", "/tmp"] {
        let _ = std::fs::remove_file(format!(
            "{folder}/__KMP_REGISTERED_LIB_{}_{user}",
            std::process::id()
        ));
    }
}
