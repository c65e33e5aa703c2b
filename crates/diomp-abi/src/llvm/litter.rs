//! LLVM leaves files behind, always or when a process is killed. They are unlinked early.

use super::loaded::Image;
use super::stock::stock;

/// For images that libomptarget loaded on its own, as for `interop`.
pub fn remove_image_files() {
    Image::all().iter().for_each(Image::remove_file);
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
