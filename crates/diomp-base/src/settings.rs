//! The `DIOMP_*` environment variables that the runtime reads.

use crate::{Error, Result, parse_size};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

pub const DEVICE_MEMORY: &str = "DIOMP_DEVICE_MEMORY";
pub const STATS: &str = "DIOMP_STATS";
pub const HOLD_TRANSFERS: &str = "DIOMP_HOLD_TRANSFERS";
/// Set by `diomp run` beside the PMI variables, to say that they are its own.
pub const LAUNCHED: &str = "DIOMP_LAUNCHED";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The cap on one rank's memory on one device.
    pub device_memory: Option<usize>,
    /// Where the counters go at exit, with `%r` for the rank.
    pub stats: Option<OsString>,
    /// Test mode: puts and gets wait for their fence.
    pub hold_transfers: bool,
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
        Ok(Self {
            device_memory: device_memory.transpose()?,
            stats: value(STATS),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings> {
        Settings::from_lookup(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for (name, value) in [(DEVICE_MEMORY, "16Q"), (HOLD_TRANSFERS, "maybe")] {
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
