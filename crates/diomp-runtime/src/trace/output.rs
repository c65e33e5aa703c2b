//! Where rank 0 writes the timeline.

use diomp_base::{Error, Result, settings};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub(super) struct Output {
    path: PathBuf,
    /// What is no plain file stays open, since the reader of a pipe would leave at its first close.
    /// A plain one is opened anew, in case the program has closed descriptors or made it again.
    stream: Option<File>,
}

impl Output {
    /// Fails now rather than after hours of work, empties the file so that no earlier trace passes
    /// for this one, and pins the path against a later `chdir`.
    pub fn claim(path: &Path) -> Result<Self> {
        let claim = || {
            let file = File::create(path)?;
            let stream = (!file.metadata()?.is_file()).then_some(file);
            Ok(Self { path: std::path::absolute(path)?, stream })
        };
        claim().map_err(|error| unwritable(path, error))
    }

    pub fn write(&self, fill: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let written = match &self.stream {
            Some(stream) => fill(stream),
            None => File::create(&self.path).and_then(|file| fill(&file)),
        };
        written.map_err(|error| unwritable(&self.path, error))
    }
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    let remedy = format!("Set {} to a file that rank 0 can write", settings::TRACE);
    Error::system(format_args!("write the trace to {path:?}"), error, remedy)
}
