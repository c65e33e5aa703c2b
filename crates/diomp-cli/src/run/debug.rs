//! Ranks under a debugger or valgrind.

use crate::runtime::Runtime;
use diomp_base::{Error, Result, settings};
use std::ffi::OsString;
use std::path::Path;

const GDB: &str = "gdb -q --args";

/// A rank may stand at a breakpoint for any length of time.
pub const LIMITS_ON_WAITING: [&str; 3] =
    [settings::WARN_AFTER, settings::TIMEOUT, settings::PEER_TIMEOUT];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Run this rank under gdb, with the terminal. The others wait for it without limit
    #[arg(long = "debug", value_name = "RANK")]
    pub rank: Option<usize>,

    /// The shell command to put before that rank's program; "gdb -q --args" by default
    #[arg(long, value_name = "COMMAND", requires = "rank")]
    debugger: Option<OsString>,
}

impl Options {
    pub fn check(&self, ranks: usize) -> Result<()> {
        let Some(rank) = self.rank.filter(|rank| *rank >= ranks) else { return Ok(()) };
        let cause = format!("--debug names rank {rank}, and the last is {}", ranks - 1);
        Err(Error::argument(cause, "Name one that the job has"))
    }

    /// The words that go before the program of `rank`.
    pub fn before(&self, rank: usize) -> Vec<OsString> {
        if self.rank != Some(rank) {
            return Vec::new();
        }
        let mut script = OsString::from("exec ");
        script.push(self.debugger.as_deref().unwrap_or(GDB.as_ref()));
        script.push(" \"$@\"");
        vec!["/bin/sh".into(), "-c".into(), script, "diomp".into()]
    }
}

/// `command`, and if that is valgrind, what it must know of the runtime. The user's options come
/// later, and so override these.
pub fn with_valgrind_options(command: &[OsString]) -> Result<Vec<OsString>> {
    let mut words = command.to_vec();
    if Path::new(&command[0]).ends_with("valgrind") {
        let mut suppressions = OsString::from("--suppressions=");
        suppressions.push(Runtime::unpack_headers()?.suppressions());
        // Threads spin while they wait for each other, and the CPU device's image is unloaded
        // before leaks are reported.
        let others = ["--fair-sched=try", "--keep-debuginfo=yes"].map(OsString::from);
        words.splice(1..1, [suppressions].into_iter().chain(others));
    }
    Ok(words)
}
