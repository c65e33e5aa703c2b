//! In a prefix the wrappers are links to `diomp`. cargo makes no links, so its wrappers are small
//! programs that become the `diomp` beside them.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

pub fn to(subcommand: &str) -> ExitCode {
    let diomp = env::current_exe().unwrap_or_default().with_file_name("diomp");
    let error = match diomp.is_absolute() {
        true => Command::new(&diomp).arg(subcommand).args(env::args_os().skip(1)).exec(),
        false => std::io::Error::other("/proc is not mounted"),
    };
    eprintln!(
        "diomp: cannot run {diomp:?}: {error}. Keep this wrapper beside the diomp command, or \
         install both with `diomp install`."
    );
    ExitCode::FAILURE
}
