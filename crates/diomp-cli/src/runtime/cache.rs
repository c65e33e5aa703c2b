//! The user's own directory for this runtime.

use diomp_base::{Error, Result};
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const CACHE_DIR: &str = "DIOMP_CACHE_DIR";

/// Named by content, so a program keeps the runtime that it was linked with.
const DIRECTORY: &str = concat!("runtime-", env!("DIOMP_RUNTIME_DIGEST"));

/// The first of the possible places that can be made, and that `fill` succeeds in.
pub fn directory(fill: impl Fn(&Path) -> io::Result<()>) -> Result<PathBuf> {
    let prepare = |cache: &Path| make_in(cache).and_then(|root| fill(&root).map(|()| root));
    if let Some(chosen) = crate::variable(CACHE_DIR) {
        let chosen = Path::new(&chosen);
        return prepare(chosen).map_err(|error| cannot_unpack(chosen, &error));
    }
    let in_home = user_cache().map(|cache| cache.join("diomp"));
    let why_not_home = match in_home.map(|cache| (prepare(&cache), cache)) {
        Some((Ok(root), _)) => return Ok(root),
        Some((Err(error), cache)) => format!("cannot use {cache:?}: {error}"),
        None => "there is no home directory".to_owned(),
    };

    let user = rustix::process::geteuid().as_raw();
    let spare = std::env::temp_dir().join(format!("diomp-{user}"));
    let is_new = !spare.join(DIRECTORY).exists();
    // Anyone can plant a link in the temporary directory, so look before following one.
    let root = make_own_directory(&spare, 0o700).and_then(|()| prepare(&spare));
    let root = root.map_err(|error| cannot_unpack(&spare, &error).about(&why_not_home))?;
    if is_new {
        crate::report(format_args!(
            "note: {why_not_home}, so the runtime's files go to {spare:?}. \
             Set {CACHE_DIR} to keep them somewhere lasting."
        ));
    }
    Ok(root)
}

fn make_in(cache: &Path) -> io::Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
    let root = cache.canonicalize()?.join(DIRECTORY);
    if root.as_os_str().as_encoded_bytes().contains(&b':') {
        return Err(io::Error::other("a library search path cannot contain a colon"));
    }
    make_own_directory(&root, 0o755)?;
    for folder in ["lib", "include", "include/diomp"] {
        make_own_directory(&root.join(folder), 0o755)?;
    }
    Ok(root)
}

/// A rename is atomic, and racing commands write the same bytes.
pub fn write(root: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(root)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.persist(root.join(name))?;
    Ok(())
}

fn user_cache() -> Option<PathBuf> {
    let absolute = |name| crate::variable(name).map(PathBuf::from).filter(|p| p.is_absolute());
    absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
}

/// Programs load code from here, so nobody else may be able to change it.
fn make_own_directory(path: &Path, mode: u32) -> io::Result<()> {
    match DirBuilder::new().mode(mode).create(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let found = fs::symlink_metadata(path)?;
    let is_mine = found.uid() == rustix::process::geteuid().as_raw();
    if found.is_dir() && is_mine && found.mode() & 0o022 == 0 {
        Ok(())
    } else {
        Err(io::Error::other(format!("{path:?} is not a directory that only you can change")))
    }
}

fn cannot_unpack(cache: &Path, error: &io::Error) -> Error {
    Error::system(
        format_args!("unpack the runtime into {cache:?}"),
        error,
        format!("Set {CACHE_DIR} to a directory of your own that you can write"),
    )
}
