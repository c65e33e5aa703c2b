//! Why a job ended early: its exit status, and the one message that says so.

use diomp_base::Error;
use std::io;

pub enum Cause {
    Exited {
        rank: usize,
        code: i32,
    },
    Killed {
        rank: usize,
        signal: i32,
    },
    /// The rank has printed its own message.
    Aborted {
        rank: usize,
        code: i32,
    },
    Vanished {
        rank: usize,
    },
    NeverJoined {
        rank: usize,
        waiting: usize,
    },
    DebuggerLeft {
        rank: usize,
    },
    Restarted {
        rank: usize,
    },
    BadRequest {
        rank: usize,
        what: String,
    },
    CannotStart {
        rank: usize,
        program: String,
        error: io::Error,
    },
    Signalled(i32),
    LauncherKilled,
    Launcher(Error),
}

impl Cause {
    pub fn status(&self) -> u8 {
        match self {
            Self::Exited { code, .. } | Self::Aborted { code, .. } => (*code as u8).max(1),
            Self::Killed { signal, .. } | Self::Signalled(signal) => signal_status(*signal),
            Self::CannotStart { error, .. } if error.kind() == io::ErrorKind::NotFound => 127,
            Self::CannotStart { .. } => 126,
            _ => 1,
        }
    }

    pub fn message(&self) -> Option<String> {
        Some(match self {
            Self::Aborted { .. } => return None,
            Self::Exited { rank, code } => {
                format!("rank {rank} exited with status {code}; the job was ended.")
            }
            Self::Killed { rank, signal } => {
                let remedy = match *signal {
                    libc::SIGKILL => " If nobody killed it, the machine may be out of memory.",
                    libc::SIGSEGV | libc::SIGBUS | libc::SIGFPE | libc::SIGILL => {
                        " Compile with -g and use a debugger (--debug RANK) to find where."
                    }
                    _ => "",
                };
                let name = signal_name(*signal);
                format!("rank {rank} was killed by {name}; the job was ended.{remedy}")
            }
            Self::Vanished { rank } => format!(
                "rank {rank} left without finishing while other ranks were running; the job was \
                 ended. End a rank by exit() or by returning from main, not by _exit() or exec."
            ),
            Self::NeverJoined { rank, waiting } => format!(
                "rank {rank} exited without joining the job while rank {waiting} waited for it; \
                 the job was ended. Every rank must run a program built with `diomp cc`."
            ),
            Self::DebuggerLeft { rank } => {
                format!("the debugger ended before rank {rank} had finished; the job was ended.")
            }
            Self::Restarted { rank } => format!(
                "rank {rank} was started again, which the others cannot follow; the job was \
                 ended. Run `diomp run` again."
            ),
            Self::BadRequest { rank, what } => format!(
                "rank {rank} {what}; the job was ended. The descriptor in PMI_FD is only for the \
                 PMI-1 protocol."
            ),
            Self::CannotStart { rank, program, error } => {
                let is_here = !program.contains('/') && std::path::Path::new(program).is_file();
                let remedy = match error.kind() {
                    io::ErrorKind::NotFound if is_here => format!("Write it as ./{program}"),
                    io::ErrorKind::NotFound => "Check the program's name and PATH".into(),
                    _ => "Check that it is an executable program, and `ulimit -u`".into(),
                };
                format!("cannot start {program:?} as rank {rank}: {error}. {remedy}.")
            }
            Self::Signalled(signal) => {
                format!("interrupted by {}; the job was ended.", signal_name(*signal))
            }
            Self::LauncherKilled => "the launcher was killed; the job was ended.".into(),
            Self::Launcher(error) => error.to_string(),
        })
    }
}

/// As shells report it.
pub fn signal_status(signal: i32) -> u8 {
    128 + signal as u8
}

pub fn signal_name(signal: i32) -> String {
    macro_rules! name_among {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => format!("{} (signal {signal})", stringify!($name)),)*
                _ => format!("signal {signal}"),
            }
        };
    }
    name_among!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV
        SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGSYS)
}
