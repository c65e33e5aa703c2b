//! A scratch directory to run commands in, with a limit on every wait.

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub const DIOMP: &str = env!("CARGO_BIN_EXE_diomp");

/// Only a hang takes this long.
const HANG: Duration = Duration::from_secs(120);

/// For rank scripts: `pmi REQUEST` leaves the answer in `$reply`, and `await FILE` waits for it.
const RANK_PRELUDE: &str = r#"
pmi() { echo "$*" >&"$PMI_FD"; read -r -u "$PMI_FD" reply; }
join() { pmi cmd=init pmi_version=1 pmi_subversion=1; }
await() { until [ -e "$1" ]; do sleep 0.01; done; }
"#;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, text: &str) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    pub fn await_files(&self, names: &[&str]) {
        wait_until(|| names.iter().all(|name| self.path(name).exists()));
    }

    /// Runs here, in a process group of its own, with none of the user's settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command_in_our_group(program);
        command.process_group(0);
        command
    }

    pub fn command_in_our_group(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("home")).env("TMPDIR", self.0.path());
        command.env("DIOMP", DIOMP).env("TEST_SCRATCH", self.0.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `diomp` with these space-separated arguments.
    pub fn diomp(&self, arguments: &str) -> Command {
        let mut command = self.command(DIOMP);
        command.args(arguments.split_whitespace());
        command
    }

    /// `diomp run OPTIONS` of a bash script.
    pub fn job(&self, options: &str, script: &str) -> Command {
        let mut command = self.diomp(&format!("run {options} bash -c"));
        command.arg(format!("{RANK_PRELUDE}{script}"));
        command
    }

    /// A bash script that calls `"$DIOMP"`.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("bash");
        command.args(["-c", script]);
        command
    }

    /// A script that stops at its first failure, in which `$SOURCE` is the repository.
    pub fn script(&self, script: &str) -> Command {
        let mut command = self.shell(&format!("set -euo pipefail\n{script}"));
        command.env("SOURCE", concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
        command
    }

    /// The live processes that descend from a command of this directory.
    pub fn processes(&self) -> Vec<Pid> {
        let mark = format!("TEST_SCRATCH={}", self.0.path().display());
        let marked = fs::read_dir("/proc").unwrap().flatten().filter(|entry| {
            let environment = fs::read(entry.path().join("environ")).unwrap_or_default();
            environment.split(|&byte| byte == 0).any(|entry| entry == mark.as_bytes())
        });
        marked.filter_map(|e| Pid::from_raw(e.file_name().to_str()?.parse().ok()?)).collect()
    }
}

/// A terminal's keyboard, and the side that programs use.
pub fn terminal() -> (File, OwnedFd) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = File::from(pty::openpt(flags).unwrap());
    pty::unlockpt(&keyboard).unwrap();
    let terminal = pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap();
    (keyboard, terminal)
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for pid in self.processes() {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < HANG, "still waiting after {HANG:?}");
        thread::sleep(Duration::from_millis(5));
    }
}

pub struct Running {
    child: Child,
    readers: [JoinHandle<String>; 2],
}

impl Running {
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        wait_until(|| self.readers.iter().all(JoinHandle::is_finished));
        let [stdout, stderr] = self.readers.map(|reader| reader.join().unwrap());
        Finished { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Checks for success with nothing on standard error, and returns standard output.
    #[track_caller]
    pub fn quietly(self) -> String {
        assert_eq!((self.code, self.stderr.as_str()), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    pub fn sorted_lines(self) -> Vec<String> {
        let mut lines: Vec<_> = self.quietly().lines().map(str::to_owned).collect();
        lines.sort();
        lines
    }

    /// Checks for this status, and for one line on standard error that has all the `parts`.
    #[track_caller]
    pub fn fails(&self, code: i32, parts: &[&str]) {
        assert_eq!((self.code, self.stderr.lines().count()), (Some(code), 1), "{self:?}");
        assert!(self.stderr.starts_with("diomp: "), "{self:?}");
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "{parts:?} in {self:?}");
    }
}

pub trait Run {
    fn start(&mut self) -> Running;

    #[track_caller]
    fn run(&mut self) -> Finished {
        self.start().finish()
    }
}

impl Run for Command {
    fn start(&mut self) -> Running {
        let mut child = self.spawn().unwrap();
        let readers = [read_all(child.stdout.take()), read_all(child.stderr.take())];
        Running { child, readers }
    }
}

fn read_all(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(|| {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
