//! The runtime library and headers that the command carries, and where they are unpacked.

use diomp_base::{Error, Result};
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const CACHE_DIR: &str = "DIOMP_CACHE_DIR";

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
/// Named by content, so a program keeps the runtime that it was linked with.
const DIRECTORY: &str = concat!("runtime-", env!("DIOMP_RUNTIME_DIGEST"));

pub struct Runtime {
    root: PathBuf,
}

impl Runtime {
    /// Finds the unpacked files, writing those that are missing or damaged.
    pub fn unpack() -> Result<Self> {
        Self::unpack_under("")
    }

    /// Spares a compilation the time to read the library, of which it checks only the size.
    pub fn unpack_headers() -> Result<Self> {
        Self::unpack_under("include")
    }

    /// The files under `folder` are compared in full.
    fn unpack_under(folder: &str) -> Result<Self> {
        if let Some(chosen) = crate::variable(CACHE_DIR) {
            let chosen = Path::new(&chosen);
            return Self::unpack_in(chosen, folder).map_err(|error| cannot_unpack(chosen, &error));
        }
        let in_home = user_cache().map(|cache| cache.join("diomp"));
        let why_not_home = match in_home.map(|cache| (Self::unpack_in(&cache, folder), cache)) {
            Some((Ok(runtime), _)) => return Ok(runtime),
            Some((Err(error), cache)) => format!("cannot use {cache:?}: {error}"),
            None => "there is no home directory".to_owned(),
        };

        let user = rustix::process::geteuid().as_raw();
        let spare = std::env::temp_dir().join(format!("diomp-{user}"));
        let is_new = !spare.join(DIRECTORY).exists();
        // Anyone can plant a link in the temporary directory, so look before following one.
        let runtime =
            make_own_directory(&spare, 0o700).and_then(|()| Self::unpack_in(&spare, folder));
        let runtime =
            runtime.map_err(|error| cannot_unpack(&spare, &error).about(&why_not_home))?;
        if is_new {
            crate::report(format_args!(
                "note: {why_not_home}, so programs will load the runtime from {spare:?}. \
                 Set {CACHE_DIR} to keep it somewhere lasting."
            ));
        }
        Ok(runtime)
    }

    fn unpack_in(cache: &Path, folder: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
        let root = cache.canonicalize()?.join(DIRECTORY);
        if root.as_os_str().as_encoded_bytes().contains(&b':') {
            return Err(io::Error::other("a library search path cannot contain a colon"));
        }
        let runtime = Self { root };
        let more_headers = runtime.include_dir().join("diomp");
        for directory in
            [&runtime.root, &runtime.library_dir(), &runtime.include_dir(), &more_headers]
        {
            make_own_directory(directory, 0o755)?;
        }
        for (name, bytes) in FILES {
            let path = runtime.root.join(name);
            let is_sound = match name.starts_with(folder) {
                true => fs::read(&path).is_ok_and(|found| found == *bytes),
                false => fs::metadata(&path).is_ok_and(|found| found.len() == bytes.len() as u64),
            };
            if !is_sound {
                // A rename is atomic, and racing commands write the same bytes.
                let mut file = tempfile::NamedTempFile::new_in(&runtime.root)?;
                file.write_all(bytes)?;
                file.as_file().set_permissions(Permissions::from_mode(0o644))?;
                file.persist(&path)?;
            }
        }
        Ok(runtime)
    }

    /// A folder of the user's own, for what is compiled from this runtime's files at first use.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        Ok(self.root.clone())
    }

    /// The sources of the Fortran modules, each after those that it uses.
    pub fn fortran_modules(&self) -> Vec<PathBuf> {
        let names = FILES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".f90"));
        names.map(|name| self.root.join(name)).collect()
    }

    pub fn include_dir(&self) -> PathBuf {
        self.root.join("include")
    }

    pub fn library_dir(&self) -> PathBuf {
        self.root.join("lib")
    }

    pub fn library(&self) -> PathBuf {
        self.library_dir().join("libdiomp.so")
    }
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
