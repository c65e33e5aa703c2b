//! Runs the translator on what clang is about to compile.

mod analysis;
pub mod check;
pub mod command;
pub mod fortran;
mod overlay;
mod search;
mod sources;
mod survey;

pub use overlay::Overlay;

use crate::compile::{Compiler, Request, Word};
use diomp_base::Result;
use diomp_translate::{HEADER, Layout};
use search::Search;
use std::ffi::OsString;
use std::io::Write;
use survey::Survey;

pub enum Translation {
    NotNeeded,
    /// The errors have been printed.
    Failed,
    Done {
        flags: Vec<OsString>,
        _files: Overlay,
    },
}

/// What to add to clang's command line, so that it compiles the extended directives of `request`.
pub fn for_compiler(compiler: &Compiler, request: &Request) -> Result<Translation> {
    let Some(survey) = Survey::take(compiler, request)? else {
        return Ok(Translation::NotNeeded);
    };
    // The real run reports a fault in a file. If no file was read, directives may have been missed.
    if !survey.run.status.success() && survey.expansions.files.is_empty() {
        let _ = std::io::stderr().write_all(&survey.run.stderr);
        return Ok(Translation::Failed);
    }
    let Some(files) = survey.rewrite(compiler, request, Layout::SameLines)? else {
        return Ok(Translation::Failed);
    };
    if files.is_empty() {
        return Ok(Translation::NotNeeded);
    }
    let overlay = Overlay::new(files.iter().map(|(source, new)| (*source, &new.text[..])))?;
    // Passed on so, it comes after the user's, of which only the first may be precompiled, and is
    // left out of the steps that read preprocessed text.
    let mut flags = vec!["-Xpreprocessor", "-include", "-Xpreprocessor", HEADER];
    // A precompiled header must not remember when a rewritten file was made.
    flags.extend(["-Xclang", "-fno-pch-timestamp"]);
    let chooses_itself = |word: &Word| word.value_of("-ftrivial-auto-var-init").is_some();
    if files.iter().any(|(_, new)| new.reads_unset_pointers)
        && !request.words().iter().any(chooses_itself)
    {
        // What the stack held before could be the address of some mapping.
        flags.extend(["-ftrivial-auto-var-init=zero", "-ftrivial-auto-var-init-max-size=8"]);
    }
    let flags = flags.into_iter().map(OsString::from).chain(overlay.flags()).collect();
    Ok(Translation::Done { flags, _files: overlay })
}

pub fn has_sources(request: &Request) -> bool {
    let search = Search::of(request);
    search.reads_stdin || !search.sources.is_empty()
}
