//! `diomp check`.

use super::survey::Survey;
use super::{Translation, analysis, command, for_compiler, search};
use crate::compile::{Compiler, Language, Request, Toolchain, Word, classify};
use diomp_base::{Error, Result};
use diomp_translate::check::{self, File, Rule};
use diomp_translate::{Severity, Wanted};
use std::collections::HashSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const WARNED: u8 = 1;
const FAILED: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = rules())]
pub struct Options {
    /// Leave out these checks. A comment `diomp: allow(NAME)` does so for one directive
    #[arg(long, value_name = "NAME,...")]
    allow: Vec<String>,
    /// Files in C or C++, and the arguments that they are compiled with, such as -I and -D
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_name = "FILE|ARGUMENT")]
    words: Vec<OsString>,
}

fn rules() -> String {
    let lines = Rule::ALL.map(|(_, name, finds)| format!("  {name:<20}{finds}\n")).concat();
    format!("Checks:\n{lines}\nExit status: 1 if it warned, 2 if a file could not be checked")
}

#[derive(Default)]
struct Checker {
    allowed: Vec<Rule>,
    clang_arguments: Vec<OsString>,
    /// A header's warnings are shown once, however many files include it.
    shown: HashSet<(PathBuf, usize, String)>,
}

pub fn main(options: &Options) -> u8 {
    let failed = |error: Error| {
        crate::report(error);
        FAILED
    };
    match Checker::new(options) {
        Ok((mut checker, files)) => {
            let statuses = files.iter().map(|path| checker.check(path).unwrap_or_else(failed));
            statuses.max().unwrap_or(0)
        }
        Err(error) => failed(error),
    }
}

impl Checker {
    fn new(options: &Options) -> Result<(Self, Vec<PathBuf>)> {
        let (mut names, mut rest) = (options.allow.clone(), Vec::new());
        // After the first file, clap leaves our option among clang's.
        let mut words = options.words.iter().filter(|it| *it != "--");
        while let Some(word) = words.next() {
            match word.to_string_lossy().split_once('=') {
                Some(("--allow", list)) => names.push(list.into()),
                None if word == "--allow" => {
                    names.push(
                        words.next().map(|it| it.to_string_lossy().into()).unwrap_or_default(),
                    );
                }
                _ => rest.push(word.clone()),
            }
        }
        let (mut checker, mut files) = (Self::default(), Vec::new());
        for name in names.iter().flat_map(|list| list.split(',')) {
            checker.allowed.push(Rule::named(name).map_err(|hint| {
                Error::argument(
                    format!("{name:?} is not a check"),
                    format!("After --allow, {hint}"),
                )
            })?);
        }
        for word in classify(&rest) {
            match word {
                Word::Input(path) => files.push(path.into()),
                Word::Option(words) => checker.clang_arguments.extend_from_slice(words),
            }
        }
        if files.is_empty() {
            return Err(Error::argument("no file is named", "Write `diomp check FILE...`"));
        }
        checker.clang_arguments.extend(["-fsyntax-only", "-w"].map(OsString::from));
        Ok((checker, files))
    }

    fn check(&mut self, path: &Path) -> Result<u8> {
        let (_, request) = command::read(path, self.clang_arguments.iter().cloned())?;
        if command::is_fortran(&request) {
            let remedy = "`diomp run --check` checks a Fortran program while it runs";
            return Err(Error::argument(format!("{path:?} is not in C or C++"), remedy));
        }
        let compiler = Compiler::new(&Toolchain::for_request(&request)?, Language::C, &request)?;
        if !compiles(&compiler, &request)? {
            let remedy = "Correct it, or add the -I and -D options that it needs";
            return Err(Error::argument(format!("{path:?} does not compile"), remedy));
        }
        let wanted = Wanted { openacc: request.openacc, openmp: true };
        let Some(survey) = Survey::of(wanted, &compiler, &request)? else { return Ok(0) };
        let files = survey.files().map(|(source, sites)| {
            File::read(&source.names[0], &source.text, sites, &survey.expansions)
        });
        let files: Vec<_> = files.collect();
        let questions: Vec<_> = files.iter().flat_map(File::questions).collect();
        let settings = analysis::settings(&compiler, &request, &questions)?;
        let mut status = 0;
        for finding in check::run(&files, settings, compiler.device, &self.allowed) {
            let (file, found) = (&files[finding.file], &finding.diagnostic);
            status = status.max(if found.severity == Severity::Error { FAILED } else { WARNED });
            let real = file.path.canonicalize().unwrap_or_else(|_| file.path.into());
            if self.shown.insert((real, found.span.start, found.message.clone())) {
                let _ = std::io::stderr().write_all(finding.render(file).as_bytes());
            }
        }
        Ok(status)
    }
}

/// Prints the errors. libclang parses without OpenMP, so it would miss those in directives.
fn compiles(compiler: &Compiler, request: &Request) -> Result<bool> {
    let translation = for_compiler(compiler, request)?;
    let mut flags = match &translation {
        Translation::Failed => return Ok(false),
        Translation::NotNeeded => Vec::new(),
        Translation::Done { flags, .. } => flags.clone(),
    };
    flags.extend(["--offload-host-only", "-Qunused-arguments"].map(OsString::from));
    let mut clang = compiler.command(&flags, &search::without_outputs(request));
    let status = clang.stdin(Stdio::null()).stdout(Stdio::null()).status();
    Ok(status.map_err(|error| compiler.cannot_run(&error))?.success())
}
