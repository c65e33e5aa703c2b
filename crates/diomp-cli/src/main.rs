//! The `diomp` command: compiler driver, translator, checker, launcher, benchmark and doctor.
#![deny(unsafe_code)]

mod bench;
mod compile;
mod cores;
mod doctor;
mod install;
mod llvm;
mod run;
mod runtime;
mod translate;

use clap::{Parser, Subcommand};
use compile::Language;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// Global memory for OpenMP target programs.
#[derive(Parser)]
#[command(name = "diomp", bin_name = "diomp", version)]
#[command(mut_subcommands(compile::describe))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile and link C, with clang's arguments. Also called diompcc
    Cc,
    /// Compile and link C++, with clang++'s arguments. Also called diompcxx
    #[command(name = "c++")]
    Cxx,
    /// Compile and link Fortran, with flang's arguments. Also called diompfc
    Fc,
    /// Print a file with its extended and OpenACC directives written as standard OpenMP
    Translate(translate::command::Options),
    /// Warn of slow or wrong use of OpenMP and OpenACC directives
    Check(translate::check::Options),
    /// Start the ranks of a job on this machine
    Run(Box<run::Options>),
    /// Measure latency, bandwidth and collectives, here or under another launcher
    Bench(bench::Options),
    /// Report what was found on this machine, and how to fix what is missing
    Doctor,
    /// Lay out the command, library, headers, CMake and pkg-config files and man pages in a prefix
    Install(install::Options),
}

fn main() -> ExitCode {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let called = Path::new(words.first().map_or("".as_ref(), OsString::as_os_str));
    if let Some(language) = Language::ALL.into_iter().find(|it| called.ends_with(it.wrapper())) {
        words.insert(1, language.subcommand().into());
    }
    // Everything after `cc`, `c++` or `fc` is the compiler's, even `--help` and `--`.
    let is_compiler =
        words.get(1).is_some_and(|word| Language::ALL.iter().any(|it| word == it.subcommand()));
    let (own, clang_arguments) = words.split_at(if is_compiler { 2 } else { words.len() });
    let result = match Arguments::parse_from(own).command {
        Command::Cc => compile::main(Language::C, clang_arguments),
        Command::Cxx => compile::main(Language::Cxx, clang_arguments),
        Command::Fc => compile::main(Language::Fortran, clang_arguments),
        Command::Translate(options) => translate::command::main(&options),
        Command::Check(options) => Ok(translate::check::main(&options)),
        Command::Run(options) => run::main(&options),
        Command::Bench(options) => bench::main(&options),
        Command::Doctor => doctor::main(),
        Command::Install(options) => install::main(&options),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        report(error);
        1
    }))
}

/// Prints one line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
fn report(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("diomp: {message}\n").as_bytes());
}

/// An environment variable. An empty value counts as unset.
fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
