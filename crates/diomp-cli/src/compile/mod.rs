//! `diomp cc` and `diomp c++`: clang, with OpenMP offloading and the runtime added.

mod request;
mod response_file;

use crate::llvm::Llvm;
use crate::runtime::Runtime;
use diomp_base::{Error, Result};
use request::{Linking, Request};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

/// Becomes clang, so it returns only an error.
pub fn main(language: Language, arguments: &[OsString]) -> Result<u8> {
    let mut clang = command(&Llvm::choose()?, language, arguments)?;
    let error = clang.exec();
    Err(cannot_run(clang.get_program(), &error))
}

/// Our flags go first: the user's then override them, and no `-x` or `--` applies to them.
pub fn command(llvm: &Llvm, language: Language, arguments: &[OsString]) -> Result<Command> {
    let request = Request::read(arguments)?;
    let runtime = if request.stock { None } else { Some(Runtime::unpack()?) };
    let program = match language {
        Language::C => &llvm.clang,
        Language::Cxx => &llvm.clangxx,
    };
    let clang_with = |flags: &[OsString]| {
        let mut clang = Command::new(program);
        clang.arg("--start-no-unused-arguments").args(flags).arg("--end-no-unused-arguments");
        clang.args(&request.arguments);
        clang
    };

    let mut flags = compile_flags(llvm, runtime.as_ref(), &request);
    let links = match request.linking {
        Linking::No => false,
        Linking::Assumed => true,
        Linking::AskClang => {
            would_link(clang_with(&[&flags[..], &["-ccc-print-phases".into()]].concat()))?
        }
    };
    if links {
        request.check_linkable()?;
        flags.extend(link_flags(llvm, runtime.as_ref()));
    }
    Ok(clang_with(&flags))
}

fn compile_flags(llvm: &Llvm, runtime: Option<&Runtime>, request: &Request) -> Vec<OsString> {
    let mut flags: Vec<OsString> = vec!["-fopenmp".into()];
    if !request.names_gpu && !request.names_target {
        flags.push(format!("-fopenmp-targets={}", cpu_device_triple()).into());
    }
    if !request.names_gpu {
        // LLVM 19 would link the GPUs' device runtime, which the CPU device does not use.
        flags.push("-nogpulib".into());
    }
    if let Some(directory) = &llvm.extra_include_dir {
        flags.extend(["-isystem".into(), directory.into()]);
    }
    if let Some(runtime) = runtime {
        flags.extend(["-isystem".into(), runtime.include_dir().into()]);
        // Asking for any remarks makes clang pass source positions and variable names to the
        // runtime without -g. No pass has this name. Two kinds, as the user may turn one off.
        flags.push("-Rpass=^diomp-no-such-pass$".into());
        flags.push("-Rpass-missed=^diomp-no-such-pass$".into());
    }
    flags
}

/// libdiomp must be the first to define LLVM's entry points, and finds the originals in the
/// libraries after it. So all three stay needed, whether or not the program itself calls them.
fn link_flags(llvm: &Llvm, runtime: Option<&Runtime>) -> Vec<OsString> {
    let libraries: Vec<_> = (runtime.map(Runtime::library).into_iter())
        .chain([llvm.libomp.clone(), llvm.libomptarget.clone()])
        .collect();
    let mut for_linker: Vec<OsString> = vec!["--push-state".into(), "--no-as-needed".into()];
    for_linker.extend(libraries.iter().map(OsString::from));
    for_linker.push("--pop-state".into());

    let mut flags = Vec::new();
    let mut directories: Vec<_> = libraries.iter().filter_map(|path| path.parent()).collect();
    directories.dedup();
    for directory in directories {
        flags.extend(["-L".into(), directory.into()]);
    }
    let real_files: Vec<_> = libraries.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut real_directories: Vec<&Path> = real_files.iter().filter_map(|p| p.parent()).collect();
    real_directories.dedup();
    for directory in real_directories {
        for_linker.extend(["-rpath".into(), directory.into()]);
    }
    // Not -Wl, which would split a path at its commas.
    flags.extend(for_linker.into_iter().flat_map(|word| ["-Xlinker".into(), word]));
    flags
}

/// Libraries count as input files: with them, `-v` alone or a header to precompile would link.
fn would_link(mut print_phases: Command) -> Result<bool> {
    let answer = print_phases.stdin(Stdio::null()).output();
    let answer = answer.map_err(|error| cannot_run(print_phases.get_program(), &error))?;
    let phases = String::from_utf8_lossy(&answer.stderr);
    Ok(phases.lines().any(|line| line.contains("linker") && line.contains("}, image")))
}

fn cpu_device_triple() -> String {
    match std::env::consts::ARCH {
        "x86_64" => "x86_64-pc-linux-gnu".to_owned(),
        other => format!("{other}-unknown-linux-gnu"),
    }
}

fn cannot_run(program: &OsStr, error: &std::io::Error) -> Error {
    Error::system(format_args!("run {program:?}"), error, "Check LLVM with `diomp doctor`")
}
