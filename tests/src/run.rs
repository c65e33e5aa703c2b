use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, kill_process_group, pidfd_open};
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const POLL: Duration = Duration::from_millis(2);

/// A command that runs without the caller's OpenMP and diomp settings, and under a time limit.
pub struct Run {
    command: Command,
    timeout: Duration,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let prefixes = ["DIOMP_", "OMP_", "KMP_", "LIBOMP", "PMI_", "LD_LIBRARY_PATH"];
            let text = name.to_string_lossy();
            let is_for_gpus = text.starts_with("GPU_DOUBLE_") || text.ends_with("_VISIBLE_DEVICES");
            if is_for_gpus || prefixes.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        Self { command, timeout: Duration::from_secs(60) }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Puts `folder` at the front of `LD_LIBRARY_PATH`.
    pub fn library_folder(self, folder: &Path) -> Self {
        let mut path = folder.as_os_str().to_owned();
        let earlier = self.command.get_envs().find(|(name, _)| *name == "LD_LIBRARY_PATH");
        if let Some((_, Some(earlier))) = earlier {
            path.extend([":".as_ref(), earlier]);
        }
        self.env("LD_LIBRARY_PATH", path)
    }

    pub fn current_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs to the end. Past the time limit it is killed, and the test fails.
    #[track_caller]
    pub fn run(self) -> Outcome {
        self.start().finish()
    }

    /// Starts it in a process group of its own, as a shell would.
    #[track_caller]
    pub fn start(mut self) -> Job {
        // Files rather than pipes: a stray process that holds one open cannot block the test.
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("create a file"));
        let writer = |file: &NamedTempFile| file.as_file().try_clone().expect("duplicate a file");
        self.command.stdin(Stdio::null()).stdout(writer(&stdout)).stderr(writer(&stderr));
        let changed = self.command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let words = changed
            .map(|(name, value)| format!("{}={}", name.display(), value.display()))
            .chain([self.command.get_program().display().to_string()])
            .chain(self.command.get_args().map(|arg| arg.display().to_string()));
        let line = words.collect::<Vec<_>>().join(" ");
        let child = self.command.process_group(0).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start `{line}`: {error}"));
        Job { child, line, stdout, stderr, deadline: Instant::now() + self.timeout }
    }
}

/// A running command. Dropping it kills its process group.
pub struct Job {
    child: Child,
    line: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    deadline: Instant,
}

impl Job {
    /// Waits until `count` whole lines of stdout start with `prefix`, and returns their rest.
    #[track_caller]
    pub fn wait_for_lines(&mut self, prefix: &str, count: usize) -> Vec<String> {
        loop {
            let ended = self.poll();
            let stdout = read(&self.stdout);
            let lines = stdout.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            let found: Vec<_> = lines.filter_map(|line| line.strip_prefix(prefix)).collect();
            if found.len() >= count {
                return found.into_iter().map(String::from).collect();
            }
            if let Some(status) = ended {
                panic!("ended before {count} lines of {prefix:?}: {}", self.outcome(status));
            }
        }
    }

    /// Waits until `is_so`, which is given what has come on stderr. The job need not end.
    #[track_caller]
    pub fn wait_until(&mut self, is_so: impl Fn(&str) -> bool) {
        while !is_so(&read(&self.stderr)) {
            if let Some(status) = self.poll().filter(|_| Instant::now() > self.deadline) {
                panic!("it never came to that: {}", self.outcome(status));
            }
        }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("signal the job");
    }

    /// Signals the whole process group, as a terminal does on Ctrl-C.
    pub fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).expect("signal the job's group");
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        loop {
            if let Some(status) = self.status() {
                return self.outcome(status);
            }
            self.sleep_while_it_runs();
        }
    }

    /// Up to the time limit. Where the kernel cannot say when a process ends, it is a short nap.
    fn sleep_while_it_runs(&self) {
        let left = self.deadline.saturating_duration_since(Instant::now()).try_into().ok();
        match pidfd_open(Pid::from_child(&self.child), PidfdFlags::empty()) {
            Ok(process) => _ = poll(&mut [PollFd::new(&process, PollFlags::IN)], left.as_ref()),
            Err(_) => std::thread::sleep(POLL),
        }
    }

    #[track_caller]
    fn poll(&mut self) -> Option<ExitStatus> {
        std::thread::sleep(POLL);
        self.status()
    }

    #[track_caller]
    fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("wait for the job");
        if status.is_none() && Instant::now() > self.deadline {
            let status = self.kill();
            panic!("timed out: {}", self.outcome(status));
        }
        status
    }

    fn kill(&mut self) -> ExitStatus {
        if let Ok(None) = self.child.try_wait() {
            self.signal_group(Signal::KILL);
        }
        self.child.wait().expect("wait for the job")
    }

    fn outcome(&self, status: ExitStatus) -> Outcome {
        let (stdout, stderr) = (read(&self.stdout), read(&self.stderr));
        Outcome { line: self.line.clone(), status, stdout, stderr }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file.path()).expect("read the output")).into_owned()
}

pub struct Outcome {
    line: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts exit status 0 and no message from diomp, and returns stdout.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status.success() && !self.stderr.contains("diomp:"), "failed: {self}");
        self.stdout
    }

    /// Asserts a non-zero exit with one line on stderr, from diomp, that has all of `words`.
    #[track_caller]
    pub fn failure(self, words: &[&str]) -> Self {
        assert!(self.status.code().is_some_and(|code| code != 0), "should have failed: {self}");
        let is_one_message = self.stderr.lines().count() == 1 && self.stderr.starts_with("diomp");
        assert!(is_one_message, "should have printed one message: {self}");
        for word in words {
            assert!(self.stderr.contains(word), "the message lacks {word:?}: {self}");
        }
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, status, stdout, stderr } = self;
        write!(f, "`{line}`\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
