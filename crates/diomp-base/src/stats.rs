use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

#[derive(Clone, Copy, Debug)]
pub enum Counter {
    BytesToDevice,
    BytesFromDevice,
    BytesBetweenDevices,
    Kernels,
    Puts,
    BytesPut,
    Gets,
    BytesGot,
    Collectives,
    CollectiveBytesStaged,
    MessagesSent,
    ProbesSent,
    NetworkTransfers,
    NetworkBytes,
    Connections,
    RankTableBytes,
}

/// The JSON keys, in the order of [`Counter`].
const KEYS: [&str; 16] = [
    "bytes_to_device",
    "bytes_from_device",
    "bytes_between_devices",
    "kernels",
    "puts",
    "bytes_put",
    "gets",
    "bytes_got",
    "collectives",
    "collective_bytes_staged",
    "messages_sent",
    "probes_sent",
    "network_transfers",
    "network_bytes",
    "connections",
    "rank_table_bytes",
];

/// One rank's counters. Switched off, each use costs one branch.
#[derive(Debug, Default)]
pub struct Stats {
    enabled: bool,
    counts: [AtomicU64; KEYS.len()],
    transfer_nanos: AtomicU64,
}

impl Stats {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, ..Self::default() }
    }

    #[inline]
    pub fn add(&self, counter: Counter, amount: usize) {
        if self.enabled {
            self.counts[counter as usize].fetch_add(amount as u64, Ordering::Relaxed);
        }
    }

    /// Runs a copy to, from or between this rank's devices, and adds its time to the total.
    #[inline]
    pub fn time_transfer<T>(&self, transfer: impl FnOnce() -> T) -> T {
        let start = self.enabled.then(Instant::now);
        let result = transfer();
        if let Some(start) = start {
            self.transfer_nanos.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
        result
    }

    pub fn to_json(&self, rank: usize, ranks: usize, device_peak_bytes: usize) -> String {
        let mut json = serde_json::json!({
            "rank": rank,
            "ranks": ranks,
            "device_peak_bytes": device_peak_bytes,
            "transfer_seconds": self.transfer_nanos.load(Ordering::Relaxed) as f64 / 1e9,
        });
        for (key, count) in KEYS.iter().zip(&self.counts) {
            json[key] = count.load(Ordering::Relaxed).into();
        }
        format!("{json:#}\n")
    }
}
