//! Folders for `LD_LIBRARY_PATH` that hide libraries, even on a machine that has them.

use tempfile::TempDir;

/// The loader stops at a file that is no library.
pub fn hiding(libraries: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for library in libraries {
        std::fs::write(folder.path().join(library), "").unwrap();
    }
    folder
}

pub fn hiding_the_drivers() -> TempDir {
    hiding(&[
        "libcuda.so",
        "libcuda.so.1",
        "libhsa-runtime64.so",
        "libamdhip64.so",
        "libamdhip64.so.5",
        "libamdhip64.so.6",
        "libamdhip64.so.7",
    ])
}
