//! LLVM leaves files behind, always or when a process is killed. They are unlinked early.

use super::loaded::Image;
use super::stock::stock;

/// A debugger reads an image's file as late as it can, so under one the files stay until exit.
pub fn remove_loaded_image_files(images: &[Image]) {
    let status = std::fs::read("/proc/self/status").unwrap_or_default();
    let mut lines = status.split(|byte| *byte == b'\n');
    if lines.find_map(|line| line.strip_prefix(b"TracerPid:\t")).is_none_or(|id| id == b"0") {
        images.iter().for_each(Image::remove_file);
    }
}

/// For those, and for images that libomptarget loaded on its own, as for `interop`.
pub fn remove_image_files() {
    Image::all().iter().for_each(Image::remove_file);
}

/// libomp marks its presence in a file, only to notice a second copy of itself.
fn host_runtime_files() -> [String; 2] {
    // SAFETY: always sound.
    let (process, user) = (std::process::id(), unsafe { libc::getuid() });
    ["/dev/shm", "/tmp"].map(|folder| format!("{folder}/__KMP_REGISTERED_LIB_{process}_{user}"))
}

pub fn remove_host_runtime_file() {
    // This starts libomp, which makes the file.
    (stock().offload_policy)();
    for file in host_runtime_files() {
        let _ = std::fs::remove_file(file);
    }
}

/// An earlier process with this number may have died while making it. libomp would map the empty
/// file, and get a SIGBUS.
pub fn remove_empty_host_runtime_file() {
    for file in host_runtime_files() {
        if std::fs::metadata(&file).is_ok_and(|it| it.len() == 0) {
            let _ = std::fs::remove_file(file);
        }
    }
}
