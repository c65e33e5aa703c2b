//! Puts files into a prefix that may be in use, and takes them out.

use super::layout::{Content, Entry};
use crate::runtime::{IN_PREFIX, MANIFEST};
use diomp_base::{Error, Result};
use rustix::fs::{FlockOperation, flock};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use tempfile::{Builder, TempPath};

/// Every file is written under another name before any is renamed. So a full disk leaves the
/// earlier installation whole, and running programs keep the files that they have open.
pub fn install(prefix: &Path, mut entries: Vec<Entry>) -> Result<()> {
    make_directories(prefix).map_err(cannot("create", prefix))?;
    let _turn = take_turn(prefix);
    let earlier = installed(prefix).unwrap_or_default();
    entries.retain(|Entry { path, .. }| {
        let is_ours = path.to_string_lossy().contains("diomp") || earlier.contains(path);
        let is_foreign = !is_ours && prefix.join(path).is_file() && !leads_to_runtime(prefix, path);
        if is_foreign {
            crate::report(format_args!("note: {:?} is not diomp's, and stays.", prefix.join(path)));
        }
        !is_foreign
    });
    let list: String = entries.iter().map(|entry| format!("{}\n", entry.path.display())).collect();
    entries.push(Entry::file(manifest(), list.into_bytes()));

    let stage = |entry: &Entry| {
        let path = prefix.join(&entry.path);
        let staged = write_beside(&path, &entry.content).map_err(cannot("write", &path))?;
        Ok((staged, path))
    };
    for (staged, path) in entries.iter().map(stage).collect::<Result<Vec<_>>>()? {
        staged.persist(&path).map_err(|failure| cannot("replace", &path)(failure.error))?;
    }
    let mut stale = earlier.iter().filter(|old| entries.iter().all(|new| new.path != **old));
    stale.try_for_each(|path| remove(prefix, path))
}

pub fn uninstall(prefix: &Path) -> Result<()> {
    let _turn = take_turn(prefix);
    let paths = installed(prefix).map_err(|error| {
        let action = format!("read {:?}", prefix.join(manifest()));
        Error::system(action, error, "Name a prefix that `diomp install` has filled")
    })?;
    paths.iter().chain([&manifest()]).try_for_each(|path| remove(prefix, path))
}

fn manifest() -> PathBuf {
    Path::new(IN_PREFIX).join(MANIFEST)
}

fn installed(prefix: &Path) -> io::Result<Vec<PathBuf>> {
    let list = fs::read_to_string(prefix.join(manifest()))?;
    let is_inside = |path: &PathBuf| path.components().all(|it| matches!(it, Component::Normal(_)));
    Ok(list.lines().filter(|line| !line.is_empty()).map(PathBuf::from).filter(is_inside).collect())
}

fn leads_to_runtime(prefix: &Path, path: &Path) -> bool {
    fs::read_link(prefix.join(path)).is_ok_and(|to| to.ends_with(Path::new(IN_PREFIX).join(path)))
}

/// Keeps two installations from mixing their files, on the file systems that have locks.
fn take_turn(prefix: &Path) -> Option<File> {
    File::open(prefix).ok().filter(|folder| flock(folder, FlockOperation::LockExclusive).is_ok())
}

/// The file goes when the result is dropped.
fn write_beside(path: &Path, content: &Content) -> io::Result<TempPath> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    make_directories(folder)?;
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Err(ErrorKind::IsADirectory.into());
    }
    let mut builder = Builder::new();
    builder.prefix(".diomp-");
    match content {
        Content::Link(target) => {
            Ok(builder.make_in(folder, |name| symlink(target, name))?.into_temp_path())
        }
        Content::File { bytes, mode } => {
            let mut file = builder.tempfile_in(folder)?;
            file.write_all(bytes)?;
            file.as_file().set_permissions(Permissions::from_mode(*mode))?;
            file.as_file().sync_all()?;
            Ok(file.into_temp_path())
        }
    }
}

/// Everyone may read the new ones, whatever the umask, as with `install -d`.
fn make_directories(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|folder| !folder.is_dir()).collect();
    for folder in missing.into_iter().rev() {
        match fs::create_dir(folder) {
            Err(_) if folder.is_dir() => continue,
            result => result?,
        }
        let mode = fs::metadata(folder)?.mode();
        fs::set_permissions(folder, Permissions::from_mode(mode | 0o755))?;
    }
    Ok(())
}

/// With the directories of diomp's own that it leaves empty.
fn remove(prefix: &Path, path: &Path) -> Result<()> {
    let file = prefix.join(path);
    if let Some(error) = fs::remove_file(&file).err().filter(|it| it.kind() != ErrorKind::NotFound)
    {
        return Err(cannot("remove", &file)(error));
    }
    let own = path.ancestors().skip(1).filter(|folder| folder.iter().any(|name| name == "diomp"));
    own.for_each(|folder| _ = fs::remove_dir(prefix.join(folder)));
    Ok(())
}

fn cannot(action: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let remedy = "Choose a prefix that you can write and that has room, such as ~/.local";
        Error::system(format_args!("{action} {path:?}"), error, remedy)
    }
}
