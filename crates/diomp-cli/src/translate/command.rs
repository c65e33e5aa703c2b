//! `diomp translate`.

use super::search;
use super::survey::Survey;
use crate::compile::{Compiler, Language, Request, Toolchain};
use diomp_base::{Error, Result};
use diomp_translate::{HEADER, Layout, Rewritten, heading_length};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// Replace the file by its translation
    #[arg(long, conflicts_with = "diff")]
    in_place: bool,
    /// Print only what changes, as a patch
    #[arg(long)]
    diff: bool,
    /// A source file or header in C or C++, or a source file in Fortran
    file: PathBuf,
    /// The arguments that it is compiled with, such as -I and -D
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    clang_arguments: Vec<OsString>,
}

pub fn main(options: &Options) -> Result<u8> {
    let path = &options.file;
    let is_given = |flag: &str| options.clang_arguments.iter().any(|it| it == flag);
    let (in_place, diff) =
        (options.in_place || is_given("--in-place"), options.diff || is_given("--diff"));
    if in_place && diff {
        return Err(Error::argument("--in-place and --diff exclude each other", "Keep one"));
    }
    let arguments =
        options.clang_arguments.iter().filter(|it| *it != "--in-place" && *it != "--diff");
    let (old, request) = read(path, arguments.cloned())?;
    let Some(new) = translated(path, &old, &request)? else { return Ok(1) };
    if diff {
        let (name, mut patch) = (path.to_string_lossy(), Vec::new());
        let lines = similar::TextDiff::from_lines(&old[..], &new[..]);
        let _ = lines.unified_diff().header(&name, &name).to_writer(&mut patch);
        print(&patch)?;
    } else if !in_place {
        print(&new)?;
    } else if new != old {
        replace(path, &new).map_err(|error| {
            Error::system(
                format_args!("replace {path:?}"),
                error,
                "It is unchanged; check its folder",
            )
        })?;
    }
    Ok(0)
}

/// A file's text, and a request to compile it with OpenACC on.
pub fn read(path: &Path, arguments: impl Iterator<Item = OsString>) -> Result<(Vec<u8>, Request)> {
    if path.exists() && !path.is_file() {
        return Err(Error::argument(format!("{path:?} is not a regular file"), "Save it as one"));
    }
    let text = std::fs::read(path)
        .map_err(|error| Error::system(format_args!("read {path:?}"), error, "Check its name"))?;
    let mut arguments: Vec<_> = ["-fopenacc".into()].into_iter().chain(arguments).collect();
    let is_told =
        search::is_source(path) || arguments.iter().any(|it| it.as_bytes().starts_with(b"-x"));
    let looks_like_option = path.as_os_str().as_bytes().starts_with(b"-");
    arguments.push(if looks_like_option { Path::new(".").join(path).into() } else { path.into() });
    let request = Request::read(&arguments)?;
    if !is_told && !is_fortran(&request) {
        let remedy = "Add `-x c`, `-x c++` or `-x f95`";
        return Err(Error::argument(format!("the name {path:?} tells no language"), remedy));
    }
    Ok((text, request))
}

pub fn is_fortran(request: &Request) -> bool {
    !search::fortran_inputs(request).is_empty()
}

/// None once errors have been printed.
fn translated(path: &Path, text: &[u8], request: &Request) -> Result<Option<Vec<u8>>> {
    if is_fortran(request) {
        let toolchain = Toolchain::for_language(Language::Fortran, request)?;
        let compiler = Compiler::new(&toolchain, Language::Fortran, request)?;
        return super::fortran::readable(&compiler, request, text);
    }
    let compiler = Compiler::new(&Toolchain::for_request(request)?, Language::C, request)?;
    let Some(survey) = Survey::take(&compiler, request)? else { return Ok(Some(text.into())) };
    if !survey.run.status.success() {
        let _ = std::io::stderr().write_all(&survey.run.stderr);
        let remedy = "Put the -I and -D options that it needs after its name";
        return Err(Error::argument(format!("{path:?} cannot be preprocessed"), remedy));
    }
    let Some(files) = survey.rewrite(&compiler, request, Layout::Readable)? else {
        return Ok(None);
    };
    let (own, headers): (Vec<_>, Vec<_>) = files.iter().partition(|(source, _)| source.is(path));
    for (header, _) in headers.into_iter().filter(|(source, new)| source.text != new.text) {
        crate::report(format_args!("note: {:?} needs translating too.", header.names[0]));
    }
    Ok(Some(own.first().map_or(text.into(), |(_, new)| with_prologue(new))))
}

fn with_prologue(file: &Rewritten) -> Vec<u8> {
    let text = &file.text;
    let body = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let first_line = body.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let newline = if first_line.ends_with(b"\r") { "\r\n" } else { "\n" };
    let include = file.needs_header.then(|| format!("#include <{HEADER}>"));
    let lines = include.as_deref().into_iter().chain(file.prologue.unwrap_or_default().lines());
    let prologue: String = lines.flat_map(|line| [line, newline]).collect();
    let (heading, code) = text.split_at(text.len() - body.len() + heading_length(body));
    [heading, prologue.as_bytes(), code].concat()
}

/// The file is the old one or the new one at every moment. A link to it stays a link.
fn replace(path: &Path, text: &[u8]) -> std::io::Result<()> {
    let real = path.canonicalize()?;
    let permissions = real.metadata()?.permissions();
    if permissions.readonly() {
        return Err(std::io::Error::other("it is read-only"));
    }
    let mut new = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(Path::new("/")))?;
    new.write_all(text)?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(&real).map(drop).map_err(|error| error.error)
}

fn print(text: &[u8]) -> Result<()> {
    let mut out = std::io::stdout();
    match out.write_all(text).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::system("write the translation", error, "Check where the output goes"))
        }
        _ => Ok(()),
    }
}
