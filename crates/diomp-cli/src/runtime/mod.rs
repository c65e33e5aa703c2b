//! The runtime library and headers that the command carries, and where they are on disk.

mod cache;

pub use cache::CACHE_DIR;

use diomp_base::{Error, ErrorKind, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// By their paths under the runtime's directory.
pub const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
/// The runtime's directory in a prefix. It is one of its own, so that searching it first changes
/// nothing for other libraries and headers.
pub const IN_PREFIX: &str = "lib/diomp";
/// In that directory, the list of all that was installed.
pub const MANIFEST: &str = "manifest";

pub struct Runtime {
    root: PathBuf,
}

impl Runtime {
    /// The files of the prefix that this command is installed in. Without one, those in the cache,
    /// which are written if they are missing or damaged.
    pub fn unpack() -> Result<Self> {
        Self::find("")
    }

    /// Spares a compilation the time to read the library, of which it checks only the size.
    pub fn unpack_headers() -> Result<Self> {
        Self::find("include")
    }

    /// The files under `folder` are compared in full.
    fn find(folder: &str) -> Result<Self> {
        let Some(prefix) = own_prefix() else {
            let mend = |root: &Path| {
                unsound(root, folder).try_for_each(|(name, bytes)| cache::write(root, name, bytes))
            };
            return Ok(Self { root: cache::directory(mend)? });
        };
        check_searchable(&prefix)?;
        let root = prefix.join(IN_PREFIX);
        let Some((name, _)) = unsound(&root, folder).next() else { return Ok(Self { root }) };
        let path = root.join(name);
        let cause = match fs::File::open(&path) {
            Ok(_) => format!("{path:?} is damaged, or belongs to another build of diomp"),
            Err(error) => format!("cannot read {path:?}: {error}"),
        };
        let remedy =
            format!("Install the package again, or run `diomp install --prefix {prefix:?}`");
        Err(Error::new(ErrorKind::System, cause, remedy))
    }

    /// A folder of the user's own, for what is compiled from this runtime's files at first use.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        cache::directory(|_| Ok(()))
    }

    /// The sources of the Fortran modules, each after those that it uses.
    pub fn fortran_modules(&self) -> Vec<PathBuf> {
        let names = FILES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".f90"));
        names.map(|name| self.root.join(name)).collect()
    }

    pub fn include_dir(&self) -> PathBuf {
        self.root.join("include")
    }

    pub fn library(&self) -> PathBuf {
        self.root.join("lib/libdiomp.so")
    }

    pub fn suppressions(&self) -> PathBuf {
        self.root.join("valgrind.supp")
    }
}

/// The prefix that `diomp install` put this command in, wherever it has been moved since.
fn own_prefix() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let prefix = command.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    // Any one of them, so that the loss of another counts as damage.
    let is_there = |name: &&str| prefix.join(IN_PREFIX).join(name).exists();
    [MANIFEST, "lib", "include"].iter().any(is_there).then(|| prefix.to_owned())
}

pub fn check_searchable(prefix: &Path) -> Result<()> {
    if !prefix.as_os_str().as_encoded_bytes().contains(&b':') {
        return Ok(());
    }
    let cause = format!("the prefix {prefix:?} has a colon, which a library search path cannot");
    Err(Error::argument(cause, "Use a directory without one"))
}

fn unsound(root: &Path, folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    let (root, folder) = (root.to_owned(), folder.to_owned());
    FILES.iter().copied().filter(move |(name, bytes)| {
        let path = root.join(name);
        let has_size = fs::metadata(&path).is_ok_and(|found| found.len() == bytes.len() as u64);
        !has_size || name.starts_with(&folder) && !fs::read(&path).is_ok_and(|it| it == *bytes)
    })
}
