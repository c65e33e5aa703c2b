//! `--show` and its kin, which print flags in place of running the compiler.

use super::request::{Linking, Request};
use super::{Compiler, Language, Toolchain};
use diomp_base::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

/// Turns the directives that clang alone would ignore into errors.
const GUARD: &str = "-includediomp/untranslated.h";

#[derive(Clone, Copy, PartialEq)]
pub enum Show {
    Command,
    CompileFlags,
    LinkFlags,
}

impl Show {
    /// Not `-showme:compile` with one dash. CMake asks `mpicc` that, MPICH's passes it on to its
    /// compiler, and CMake would take our answer for MPI's flags.
    pub fn named(option: &str) -> Option<Self> {
        match option {
            "--show" | "-show" | "--showme" => Some(Self::Command),
            "--showme:compile" => Some(Self::CompileFlags),
            "--showme:link" => Some(Self::LinkFlags),
            _ => None,
        }
    }

    pub fn print(self, language: Language, mut request: Request) -> Result<u8> {
        if request.openacc {
            let cause = "OpenACC needs translating, which no flag of the compiler's does";
            return Err(Error::argument(cause, format!("Compile with {}", language.wrapper())));
        }
        request.linking = match (self, request.linking) {
            (Self::CompileFlags, _) | (Self::Command, Linking::No) => Linking::No,
            _ => Linking::Yes,
        };
        let toolchain = Toolchain::for_language(language, &request)?;
        let compiler = Compiler::untranslated(&toolchain, language, &request)?;
        let is_guarded = !request.stock && language != Language::Fortran && self != Self::LinkFlags;
        let guard = Vec::from_iter(is_guarded.then(|| OsString::from(GUARD)));
        let arguments = if self == Self::Command { &request.arguments[..] } else { &[] };
        let command = compiler.command(&guard, arguments);
        let program = (self == Self::Command).then(|| command.get_program());
        let words: Vec<_> = program.into_iter().chain(command.get_args()).map(quoted).collect();
        let line = [words.join(&b' '), vec![b'\n']].concat();
        std::io::stdout()
            .write_all(&line)
            .map(|()| 0)
            .map_err(|error| Error::system("print the flags", error, "Check where the output goes"))
    }
}

/// Only where a shell needs it, because `$(...)` does not remove quotes.
fn quoted(word: &OsStr) -> Vec<u8> {
    let bytes = word.as_bytes();
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || *byte >= 0x80 || b"%+,-./:=@_".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return bytes.into();
    }
    let pieces: Vec<_> = bytes.split(|byte| *byte == b'\'').collect();
    [&b"'"[..], &pieces.join(&b"'\\''"[..]), b"'"].concat()
}
