//! `diomp run`: starts the ranks of a job on this machine, and ends them together.
//!
//! The process that the user started (`front`) only passes signals on. Its child (`supervisor`)
//! runs the job. Each watches the other, so the job ends even if one of them is killed.

mod debug;
mod descendants;
mod front;
mod lines;
mod outcome;
mod output;
mod pmi;
mod rank;
mod supervisor;
#[allow(unsafe_code)]
mod sys;

use diomp_base::{Error, MAX_RANKS, Result, Settings, settings};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::ffi::OsString;
use std::path::Path;

#[derive(clap::Args)]
pub struct Options {
    /// How many ranks to start
    #[arg(short = 'n', long, value_name = "N", value_parser = parse_ranks)]
    #[arg(allow_negative_numbers = true)]
    ranks: usize,

    /// Cap one rank's memory on one device, as in 64M or 1.5G [sets DIOMP_DEVICE_MEMORY]
    #[arg(long, value_name = "SIZE", allow_hyphen_values = true)]
    device_memory: Option<OsString>,

    /// Write each rank's counters as JSON at exit; %r stands for the rank [sets DIOMP_STATS]
    #[arg(long, value_name = "FILE")]
    stats: Option<OsString>,

    /// Write one timeline of all ranks, for Perfetto [sets DIOMP_TRACE]
    #[arg(long, value_name = "FILE")]
    trace: Option<OsString>,

    /// Keep so many events of each rank for it; 1000000 by default [sets DIOMP_TRACE_EVENTS]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    trace_events: Option<OsString>,

    /// Print time, bytes and route by source line, and needless transfers [sets DIOMP_PROFILE]
    #[arg(long)]
    profile: bool,

    /// Hold puts and gets until their fence, to expose a missing one [sets DIOMP_HOLD_TRANSFERS]
    #[arg(long)]
    hold_transfers: bool,

    /// auto, or fabric to use the network even between these ranks [sets DIOMP_TRANSPORT]
    #[arg(long, value_name = "WHICH")]
    transport: Option<OsString>,

    /// auto, or own to do without NCCL and RCCL [sets DIOMP_COLLECTIVES]
    #[arg(long, value_name = "WHICH")]
    collectives: Option<OsString>,

    /// A libfabric provider such as verbs, or builtin for diomp's own TCP [sets DIOMP_PROVIDER]
    #[arg(long, value_name = "NAME")]
    provider: Option<OsString>,

    /// The network interface, such as lo or mlx5_0 [sets DIOMP_INTERFACE]
    #[arg(long, value_name = "NAME")]
    interface: Option<OsString>,

    /// Say who is missing from a wait this long; 30 by default, 0 for never [sets DIOMP_WARN_AFTER]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    warn_after: Option<OsString>,

    /// End the job after a wait this long [sets DIOMP_TIMEOUT]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    timeout: Option<OsString>,

    /// End the job when a rank leaves the network unanswered this long; 30 by default, 0 for never
    /// [sets DIOMP_PEER_TIMEOUT]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    peer_timeout: Option<OsString>,

    /// How files reach the device: auto, direct, bulk, page or mmap [sets DIOMP_IO_STRATEGY]
    #[arg(long, value_name = "WHICH")]
    io_strategy: Option<OsString>,

    /// Give up on a server or a pipe that is idle this long; 30 by default, 0 for never
    /// [sets DIOMP_IO_TIMEOUT]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    io_timeout: Option<OsString>,

    /// Repeat a failed HTTP request this often; 3 by default [sets DIOMP_IO_RETRIES]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    io_retries: Option<OsString>,

    /// Refuse an image of more pixels; 268435456 by default [sets DIOMP_MAX_PIXELS]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    max_pixels: Option<OsString>,

    /// When a smart loop's output returns: auto, sync, async or end [sets DIOMP_SMART_RETURN]
    #[arg(long, value_name = "WHEN")]
    smart_return: Option<OsString>,

    /// Explain each choice of window, tile, return and variant [sets DIOMP_REMARKS]
    #[arg(long)]
    remarks: bool,

    /// Report host pointers in kernels, missing copies and mappings left at exit [sets DIOMP_CHECK]
    #[arg(long)]
    check: bool,

    /// Let every rank use all the cores, instead of its own share
    #[arg(long)]
    no_bind: bool,

    #[command(flatten)]
    debug: debug::Options,

    /// The program, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn main(options: &Options) -> Result<u8> {
    if let Some(front) = front::Link::inherited()? {
        return supervisor::main(options, front);
    }
    options.debug.check(options.ranks)?;
    options.check_settings()?;
    allow_open_files(options.ranks)?;
    front::main()
}

impl Options {
    /// The variables that the flags set.
    fn settings(&self) -> impl Iterator<Item = (&'static str, OsString)> {
        [
            (settings::DEVICE_MEMORY, self.device_memory.clone()),
            (settings::STATS, self.stats.clone()),
            (settings::TRACE, self.trace.clone()),
            (settings::TRACE_EVENTS, self.trace_events.clone()),
            (settings::PROFILE, self.profile.then(|| "1".into())),
            (settings::HOLD_TRANSFERS, self.hold_transfers.then(|| "1".into())),
            (settings::TRANSPORT, self.transport.clone()),
            (settings::COLLECTIVES, self.collectives.clone()),
            (settings::PROVIDER, self.provider.clone()),
            (settings::INTERFACE, self.interface.clone()),
            (settings::WARN_AFTER, self.warn_after.clone()),
            (settings::TIMEOUT, self.timeout.clone()),
            (settings::PEER_TIMEOUT, self.peer_timeout.clone()),
            (settings::IO_STRATEGY, self.io_strategy.clone()),
            (settings::IO_TIMEOUT, self.io_timeout.clone()),
            (settings::IO_RETRIES, self.io_retries.clone()),
            (settings::MAX_PIXELS, self.max_pixels.clone()),
            (settings::SMART_RETURN, self.smart_return.clone()),
            (settings::REMARKS, self.remarks.then(|| "1".into())),
            (settings::CHECK, self.check.then(|| "1".into())),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
    }

    /// Refuses once, and before any work is done, what every rank would refuse.
    fn check_settings(&self) -> Result<()> {
        let settings = Settings::from_lookup(|name| {
            let flag = self.settings().find(|(set, _)| *set == name);
            flag.map(|(_, value)| value).or_else(|| std::env::var_os(name))
        })?;
        for rank in 0..self.ranks {
            let Some(path) = settings.stats_path(rank, self.ranks)? else { break };
            if let Some(absent) = path.parent().filter(|d| *d != Path::new("") && !d.is_dir()) {
                let name = settings::STATS;
                let cause = format!("{name}: there is no directory {absent:?} for {path:?}");
                return Err(Error::argument(cause, "Create it, or name another file"));
            }
        }
        Ok(())
    }
}

fn parse_ranks(text: &str) -> Result<usize, String> {
    let ranks = text.parse().ok().filter(|ranks| (1..=MAX_RANKS).contains(ranks));
    ranks.ok_or_else(|| format!("give a number of ranks from 1 to {MAX_RANKS}"))
}

/// The supervisor holds both ends of two pipes for each rank until that rank starts.
fn allow_open_files(ranks: usize) -> Result<()> {
    let needed = 4 * ranks as u64 + 64;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_none_or(|current| current >= needed) {
        return Ok(());
    }
    setrlimit(Resource::Nofile, Rlimit { current: Some(needed), ..limit }).map_err(|_| {
        let most = limit.maximum.unwrap_or(u64::MAX);
        Error::argument(
            format!("{ranks} ranks need {needed} open files, and the hard limit is {most}"),
            "Start fewer ranks, or raise the limit (ulimit -Hn)",
        )
    })
}

/// The system refused something that every job needs.
fn cannot<E: std::fmt::Display>(action: &str) -> impl Fn(E) -> Error {
    move |error| {
        Error::system(action, error, "Check the limits on processes, files and memory (ulimit -a)")
    }
}
