//! What `diomp fc` gives flang: the modules, and the functions that its code for a device calls.

use super::request::Request;
use super::toolchain::Toolchain;
use crate::llvm::Llvm;
use crate::runtime::Runtime;
use diomp_base::{Error, ErrorKind, FLANG_FLUSH_ALL, Result};
use diomp_translate::OPENACC_VERSION;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

/// Without it flang takes OpenMP 3.1, which has no `target`.
const OPENMP_VERSION: &str = "-fopenmp-version=52";
/// What flang then says in each of its steps. No option turns it off.
const VERSION_WARNING: &[u8] = b"OpenMP support for version 52 in flang is still incomplete";
/// LLVM's verifier says this when flang's source positions are faulty, as for a `target` in a parallel
/// region with a reduction. The runtime can do without them.
const POSITION_FAULT: &[u8] = b"!dbg";
/// Without it flang refuses `private` and `firstprivate` on `target`.
const PRIVATE_ON_TARGET: [&str; 2] = ["-mmlir", "--enable-delayed-privatization-staging"];
const INLINED_SOURCE: &str = include_str!("flang_inlined.c");
const INLINED: &str = "inlined.bc";

pub fn flags(
    toolchain: &Toolchain,
    runtime: Option<&Runtime>,
    request: &Request,
) -> Result<Vec<OsString>> {
    let Toolchain { llvm, targets, toolkits } = toolchain;
    let mut flags: Vec<OsString> = vec!["-fopenmp".into(), OPENMP_VERSION.into()];
    // `run` stands between flang and the terminal.
    flags.extend(io::stderr().is_terminal().then(|| "-fcolor-diagnostics".into()));
    let for_gpu = !targets.gpus.is_empty();
    if for_gpu && targets.cpu {
        return Err(Error::argument(
            "Fortran cannot be compiled for a GPU and the CPU device at once",
            "Name one of them",
        ));
    }
    if for_gpu || request.named.other_triples.is_empty() {
        flags.extend(targets.flags());
    }
    flags.extend(toolkits.iter().filter_map(super::toolkits::Found::flag));
    let Some(runtime) = runtime else { return Ok(flags) };
    let compiled = compiled_support(llvm, runtime)?;
    for directory in [&compiled, &runtime.include_dir()] {
        flags.extend(["-I".into(), directory.into()]);
    }
    flags.extend(request.openacc.then(|| format!("{}{OPENACC_VERSION}", super::OPENACC).into()));
    flags.extend(PRIVATE_ON_TARGET.map(OsString::from));
    flags.extend(super::POSITIONS.map(OsString::from));
    if !for_gpu {
        let inlined = ["-mlink-builtin-bitcode".into(), compiled.join(INLINED).into()];
        flags.extend(inlined.into_iter().flat_map(|word: OsString| ["-Xflang".into(), word]));
    }
    Ok(flags)
}

/// Sends two calls of flang's runtime to libdiomp, which says why. The device has its own copy of
/// that runtime. A third function is exported, with which a failing rank writes out its units.
pub fn link_flags(toolchain: &Toolchain) -> Vec<OsString> {
    let export = format!("--export-dynamic-symbol={}", FLANG_FLUSH_ALL.to_string_lossy());
    let on_device = ["-Xoffload-linker", "--wrap=isatty", "-Xoffload-linker", "--wrap=exit"];
    let on_device = on_device.into_iter().filter(|_| toolchain.targets.cpu);
    ["-Xlinker", "--wrap=isatty", "-Xlinker", &export]
        .into_iter()
        .chain(on_device)
        .map(OsString::from)
        .collect()
}

pub fn is_version_warning(line: &[u8]) -> bool {
    has(line, VERSION_WARNING)
}

/// Runs flang, with all that it says except the warning that our own flag causes. Of each pair of
/// `renamed` paths, it names the second for the first.
pub fn run(flang: Command, renamed: &[(PathBuf, PathBuf)]) -> io::Result<u8> {
    let run = |arguments: &mut dyn Iterator<Item = &OsStr>| {
        let mut command = Command::new(flang.get_program());
        command.args(arguments).stdin(Stdio::inherit()).output()
    };
    let mut outcome = run(&mut flang.get_args())?;
    if !outcome.status.success() && has(&outcome.stderr, POSITION_FAULT) {
        outcome =
            run(&mut flang.get_args().filter(|it| super::POSITIONS.iter().all(|own| it != own)))?;
    }
    let lines = outcome.stderr.split_inclusive(|byte| *byte == b'\n');
    for mut line in lines.filter(|line| !is_version_warning(line)).map(<[u8]>::to_vec) {
        for paths in renamed {
            let [own, users] = [&paths.0, &paths.1].map(|it| it.as_os_str().as_encoded_bytes());
            if let Some(at) = line.windows(own.len()).position(|part| part == own) {
                line.splice(at..at + own.len(), users.iter().copied());
            }
        }
        let _ = io::stderr().write_all(&line);
    }
    // Held back until now, as CMake finds Fortran's libraries only if `-v` shows the linker's command
    // before the linker's own output.
    let mut stdout = io::stdout();
    stdout.write_all(&outcome.stdout).and_then(|()| stdout.flush())?;
    let status = outcome.status;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn has(text: &[u8], wanted: &[u8]) -> bool {
    text.windows(wanted.len()).any(|part| part == wanted)
}

/// The folder of the modules and the bitcode. Both are good for one build of LLVM only, so they are
/// compiled at first use.
fn compiled_support(llvm: &Llvm, runtime: &Runtime) -> Result<PathBuf> {
    let flang = llvm.flang()?;
    let mut digest = DefaultHasher::new();
    let build = fs::metadata(&flang).ok().map(|file| (file.len(), file.modified().ok()));
    (&flang, build, INLINED_SOURCE).hash(&mut digest);
    let cache = runtime.cache_dir()?;
    let folder = cache.join(format!("flang-{:016x}", digest.finish()));
    if folder.join(INLINED).is_file() {
        return Ok(folder);
    }
    let cannot_write = |error: io::Error| {
        let remedy = format!("Set {} to a directory that you can write", crate::runtime::CACHE_DIR);
        Error::system(format_args!("keep Fortran's modules in {folder:?}"), error, remedy)
    };
    let partial = tempfile::tempdir_in(&cache).map_err(cannot_write)?;
    let modules = runtime.fortran_modules();
    run_in(partial.path(), Command::new(&flang).args(["-fsyntax-only", "-w"]).args(modules))?;
    fs::write(partial.path().join("inlined.c"), INLINED_SOURCE).map_err(cannot_write)?;
    let as_bitcode = ["-c", "-emit-llvm", "-O2", "-fPIC", "-fno-unroll-loops", "inlined.c", "-o"];
    run_in(partial.path(), Command::new(&llvm.clang).args(as_bitcode).arg(INLINED))?;
    // A rename is atomic. If it fails and the files are there, a racing command has won.
    match fs::rename(partial.path(), &folder) {
        Err(error) if !folder.join(INLINED).is_file() => Err(cannot_write(error)),
        _ => Ok(folder),
    }
}

fn run_in(folder: &Path, command: &mut Command) -> Result<()> {
    const REMEDY: &str = "Check LLVM with `diomp doctor`";
    let program = command.get_program().to_owned();
    let output = command.current_dir(folder).stdin(Stdio::null()).output();
    let output =
        output.map_err(|error| Error::system(format_args!("run {program:?}"), error, REMEDY))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = format!("{program:?} cannot compile diomp's Fortran support:\n{}", said.trim_end());
    Err(Error::new(ErrorKind::System, cause, REMEDY))
}
