//! Proves that an LLVM works, by building a small program with it and running two ranks.

use crate::compile::{Compiler, Language, Request, Toolchain};
use crate::llvm::Llvm;
use diomp_base::{Error, ErrorKind, Result, settings};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// How many devices the program saw.
pub fn count_devices(llvm: &Llvm) -> Result<usize> {
    let no_scratch = |error| {
        Error::system("write the test program", error, "Set TMPDIR to a directory you can write")
    };
    let scratch = tempfile::tempdir().map_err(no_scratch)?;
    let (source, program) = (scratch.path().join("probe.c"), scratch.path().join("probe"));
    fs::write(&source, include_str!("probe.c")).map_err(no_scratch)?;

    let arguments = [source.into(), "-o".into(), program.clone().into()];
    let toolchain = Toolchain::for_cpu_device(llvm.clone());
    let build = Compiler::new(&toolchain, Language::C, &Request::read(&arguments)?)?
        .command(&[], &arguments);
    output_of(build, scratch.path()).map_err(|error| {
        let remedy = "Reinstall this LLVM, and the linker and C library headers that it uses";
        Error::system("build a test program", error, remedy)
    })?;

    let mut run = Command::new("/proc/self/exe");
    run.args(["run", "-n", "2"]).arg(program);
    // The settings are checked apart, and the user's statistics and trace must not be overwritten.
    for name in settings::ALL {
        run.env_remove(name);
    }
    let remedy =
        "Check the OMP_*, LIBOMPTARGET_* and LD_* variables, and that TMPDIR allows programs";
    let answer = output_of(run, scratch.path())
        .map_err(|error| Error::system("run a test program", error, remedy))?;
    answer.trim().parse().map_err(|_| {
        Error::new(ErrorKind::System, format!("the test program printed {answer:?}"), remedy)
    })
}

/// The standard output of a command that succeeds in time; otherwise what it complained of.
fn output_of(mut command: Command, scratch: &Path) -> io::Result<String> {
    let (stdout, stderr) = (scratch.join("stdout"), scratch.join("stderr"));
    command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
    let mut child = command.spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > TIME_LIMIT {
            child.kill()?;
            child.wait()?;
            return Err(io::Error::other(format!("it did not finish in {TIME_LIMIT:?}")));
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if status.success() {
        return text(stdout);
    }
    let complaint = text(stderr)?.lines().take(3).collect::<Vec<_>>().join(" | ");
    Err(io::Error::other(format!("{status}: {}", complaint.trim_end_matches('.'))))
}
