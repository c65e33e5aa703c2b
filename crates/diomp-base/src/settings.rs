//! The `DIOMP_*` environment variables that the runtime reads.

use crate::{Error, Result, Return, Strategy, parse_size};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::time::Duration;

macro_rules! variables {
    ($($name:ident = $variable:literal,)*) => {
        $(pub const $name: &str = $variable;)*
        pub const ALL: &[&str] = &[$($name),*];
    };
}

variables! {
    DEVICE_MEMORY = "DIOMP_DEVICE_MEMORY",
    STATS = "DIOMP_STATS",
    TRACE = "DIOMP_TRACE",
    TRACE_EVENTS = "DIOMP_TRACE_EVENTS",
    PROFILE = "DIOMP_PROFILE",
    HOLD_TRANSFERS = "DIOMP_HOLD_TRANSFERS",
    TRANSPORT = "DIOMP_TRANSPORT",
    COLLECTIVES = "DIOMP_COLLECTIVES",
    PROVIDER = "DIOMP_PROVIDER",
    INTERFACE = "DIOMP_INTERFACE",
    NODE = "DIOMP_NODE",
    WARN_AFTER = "DIOMP_WARN_AFTER",
    TIMEOUT = "DIOMP_TIMEOUT",
    PEER_TIMEOUT = "DIOMP_PEER_TIMEOUT",
    IO_STRATEGY = "DIOMP_IO_STRATEGY",
    IO_TIMEOUT = "DIOMP_IO_TIMEOUT",
    IO_RETRIES = "DIOMP_IO_RETRIES",
    MAX_PIXELS = "DIOMP_MAX_PIXELS",
    SMART_RETURN = "DIOMP_SMART_RETURN",
    REMARKS = "DIOMP_REMARKS",
    CHECK = "DIOMP_CHECK",
}

const DEFAULT_TRACE_EVENTS: u64 = 1_000_000;
const DEFAULT_WARN_AFTER: Duration = Duration::from_secs(30);
const DEFAULT_PEER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The cap on one rank's memory on one device.
    pub device_memory: Option<usize>,
    /// Where the counters go at exit, with `%r` for the rank.
    pub stats: Option<OsString>,
    /// Where rank 0 writes the timeline.
    pub trace: Option<OsString>,
    /// The most events that a rank keeps for it.
    pub trace_events: u64,
    pub profile: bool,
    /// Test mode: puts and gets wait for their fence.
    pub hold_transfers: bool,
    /// Use the network even between ranks of one machine.
    pub always_fabric: bool,
    /// Never use NCCL or RCCL.
    pub own_collectives: bool,
    pub provider: Option<String>,
    pub interface: Option<String>,
    /// Ranks whose values differ never share memory.
    pub node: Option<OsString>,
    /// A wait this long says who is missing.
    pub warn_after: Option<Duration>,
    /// A wait this long ends the job.
    pub timeout: Option<Duration>,
    /// A rank that leaves the network unanswered for this long is lost.
    pub peer_timeout: Option<Duration>,
    pub storage: StorageSettings,
    /// None leaves it to the cost model.
    pub smart_return: Option<Return>,
    pub remarks: bool,
    /// Look for mistakes in moving data.
    pub check: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct StorageSettings {
    /// For items that name none. None is automatic.
    pub strategy: Option<Strategy>,
    /// A server or a pipe that makes no progress for this long has failed.
    pub timeout: Option<Duration>,
    pub retries: u32,
    pub max_pixels: u64,
}

impl Default for StorageSettings {
    fn default() -> Self {
        Self {
            strategy: None,
            timeout: Some(Duration::from_secs(30)),
            retries: 3,
            max_pixels: 1 << 28,
        }
    }
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        Self::from_lookup(|name| std::env::var_os(name))
    }

    /// An empty value counts as unset.
    pub fn from_lookup(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let value = |name| lookup(name).filter(|value| !value.is_empty());
        let device_memory = value(DEVICE_MEMORY)
            .map(|text| parse_size(&text.to_string_lossy()).map_err(|e| e.about(DEVICE_MEMORY)));
        let hold_transfers = value(HOLD_TRANSFERS)
            .map(|text| parse_switch(&text).map_err(|e| e.about(HOLD_TRANSFERS)));
        let text = |name| value(name).map(|text| text.to_string_lossy().into_owned());
        let seconds = |name, default| {
            text(name).map_or(Ok(default), |text| parse_seconds(&text).map_err(|e| e.about(name)))
        };
        let count = |name, default| {
            text(name).map_or(Ok(default), |text| parse_count(&text).map_err(|e| e.about(name)))
        };
        let usual = StorageSettings::default();
        let strategy = text(IO_STRATEGY).map_or(Ok(None), |text| Strategy::parse(&text));
        let smart_return = text(SMART_RETURN).map_or(Ok(None), |text| Return::parse(&text));
        let remarks = value(REMARKS).map_or(Ok(false), |text| parse_switch(&text));
        let check = value(CHECK).map_or(Ok(false), |text| parse_switch(&text));
        let profile = value(PROFILE).map_or(Ok(false), |text| parse_switch(&text));
        Ok(Self {
            check: check.map_err(|error| error.about(CHECK))?,
            smart_return: smart_return.map_err(|error| error.about(SMART_RETURN))?,
            remarks: remarks.map_err(|error| error.about(REMARKS))?,
            storage: StorageSettings {
                strategy: strategy.map_err(|error| error.about(IO_STRATEGY))?,
                timeout: seconds(IO_TIMEOUT, usual.timeout)?,
                retries: count(IO_RETRIES, usual.retries.into())?.try_into().unwrap_or(u32::MAX),
                max_pixels: count(MAX_PIXELS, usual.max_pixels)?,
            },
            always_fabric: text(TRANSPORT).map_or(Ok(false), |text| parse_transport(&text))?,
            own_collectives: text(COLLECTIVES).map_or(Ok(false), |it| parse_collectives(&it))?,
            provider: text(PROVIDER),
            interface: text(INTERFACE),
            node: value(NODE),
            warn_after: seconds(WARN_AFTER, Some(DEFAULT_WARN_AFTER))?,
            timeout: seconds(TIMEOUT, None)?,
            peer_timeout: seconds(PEER_TIMEOUT, Some(DEFAULT_PEER_TIMEOUT))?,
            device_memory: device_memory.transpose()?,
            stats: value(STATS),
            trace: value(TRACE),
            trace_events: check_trace_events(count(TRACE_EVENTS, DEFAULT_TRACE_EVENTS)?)?,
            profile: profile.map_err(|error| error.about(PROFILE))?,
            hold_transfers: hold_transfers.transpose()?.unwrap_or(false),
        })
    }

    /// The file for this rank's counters. Refuses a name that several ranks would overwrite.
    pub fn stats_path(&self, rank: usize, ranks: usize) -> Result<Option<PathBuf>> {
        let Some(pattern) = &self.stats else { return Ok(None) };
        let mut path = Vec::new();
        let mut rest = pattern.as_bytes();
        let mut per_rank = false;
        while let Some(at) = rest.windows(2).position(|pair| pair == b"%r") {
            path.extend_from_slice(&rest[..at]);
            path.extend_from_slice(rank.to_string().as_bytes());
            rest = &rest[at + 2..];
            per_rank = true;
        }
        path.extend_from_slice(rest);
        if ranks > 1 && !per_rank {
            return Err(Error::argument(
                format!("{STATS}: all {ranks} ranks would write {pattern:?}"),
                "Put %r in the name, as in stats-%r.json",
            ));
        }
        Ok(Some(OsString::from_vec(path).into()))
    }
}

fn parse_switch(text: &OsStr) -> Result<bool> {
    match text.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(Error::argument(format!("{text:?} is neither on nor off"), "Set it to 1 or 0")),
    }
}

fn parse_transport(text: &str) -> Result<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "auto" => Ok(false),
        "fabric" => Ok(true),
        _ => Err(Error::argument(
            format!("{TRANSPORT}: {text:?} is not a transport"),
            "Set it to auto or fabric",
        )),
    }
}

fn parse_collectives(text: &str) -> Result<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "auto" => Ok(false),
        "own" => Ok(true),
        _ => Err(Error::argument(
            format!("{COLLECTIVES}: {text:?} is not a choice of collectives"),
            "Set it to auto or own",
        )),
    }
}

fn parse_count(text: &str) -> Result<u64> {
    let refuse = |_| Error::argument(format!("{text:?} is not a count"), "Give a whole number");
    text.trim().parse().map_err(refuse)
}

fn check_trace_events(count: u64) -> Result<u64> {
    let refuse = || {
        let remedy = format!("Give a count from 1 to {}", u32::MAX);
        Error::argument(format!("a rank cannot keep {count} events"), remedy).about(TRACE_EVENTS)
    };
    (1..=u32::MAX.into()).contains(&count).then_some(count).ok_or_else(refuse)
}

/// Zero means never.
fn parse_seconds(text: &str) -> Result<Option<Duration>> {
    let number = text.trim().strip_suffix('s').unwrap_or(text).trim().parse().ok();
    let time = number.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.map(|time| Some(time).filter(|time| !time.is_zero())).ok_or_else(|| {
        Error::argument(
            format!("{text:?} is not a time"),
            "Give seconds, such as 2.5, or 0 for never",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings> {
        Settings::from_lookup(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for (name, value) in [
            (DEVICE_MEMORY, "16Q"),
            (HOLD_TRANSFERS, "maybe"),
            (TRANSPORT, "ucx"),
            (COLLECTIVES, "mpi"),
            (TIMEOUT, "-1"),
            (WARN_AFTER, "2,5"),
            (PEER_TIMEOUT, "nan"),
            (IO_STRATEGY, "fast"),
            (IO_TIMEOUT, "soon"),
            (IO_RETRIES, "-1"),
            (MAX_PIXELS, "4k"),
            (SMART_RETURN, "never"),
            (REMARKS, "all"),
            (CHECK, "all"),
            (TRACE_EVENTS, "1e6"),
            (TRACE_EVENTS, "0"),
            (PROFILE, "table.txt"),
        ] {
            let message = with(name, value).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(value), "{message}");
        }
    }

    #[test]
    fn ranks_never_share_a_stats_file() {
        let path = with(STATS, "%r/s-%r.json").unwrap().stats_path(3, 4).unwrap();
        assert_eq!(path, Some("3/s-3.json".into()));
        assert!(with(STATS, "s.json").unwrap().stats_path(0, 2).is_err());
        assert!(with(STATS, "s.json").unwrap().stats_path(0, 1).is_ok());
    }
}
