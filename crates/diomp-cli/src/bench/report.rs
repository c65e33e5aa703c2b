//! What rank 0 prints: tables that grow row by row, or JSON at the end.

use super::measure::Timing;
use super::plan::{Case, Operation, Test};
use super::site::{Peer, Site};
use diomp_base::{Bytes, Error, Result, settings};
use serde_json::{Value, json};
use std::io::Write;

/// The settings that change a figure, besides those that the route shows.
const SETTINGS: [&str; 6] = [
    settings::COLLECTIVES,
    settings::HOLD_TRANSFERS,
    settings::STATS,
    settings::CHECK,
    settings::TRACE,
    settings::PROFILE,
];
const HOSTS_SHOWN: usize = 8;

pub struct Row<'a> {
    pub case: Case,
    /// None for a collective.
    pub peer: Option<&'a Peer>,
    pub timing: Timing,
}

impl Row<'_> {
    fn route(&self) -> Option<&str> {
        let routes = &self.peer?.routes;
        routes.iter().find(|route| route.0 == self.case.memory).map(|route| route.1.as_str())
    }

    fn has_data(&self) -> bool {
        self.case.operation != Operation::Barrier
    }

    fn bytes_per_second(&self) -> f64 {
        self.case.bytes as f64 / self.timing.median()
    }
}

pub fn print(text: &str) -> Result<()> {
    writeln!(std::io::stdout(), "{text}")
        .map_err(|error| Error::system("write the report", error, "Check where it goes"))
}

fn settings() -> impl Iterator<Item = (&'static str, String)> {
    let value = |name| Some((name, crate::variable(name)?.to_string_lossy().into_owned()));
    SETTINGS.into_iter().filter_map(value)
}

pub fn introduction(site: &Site) -> String {
    let mut seen = std::collections::HashSet::new();
    let mut hosts: Vec<_> = site.hosts.iter().filter(|host| seen.insert(*host)).cloned().collect();
    if hosts.len() > HOSTS_SHOWN {
        let others = hosts.drain(HOSTS_SHOWN..).count();
        hosts.push(format!("and {others} more"));
    }
    let (version, ranks, nodes) = (env!("CARGO_PKG_VERSION"), site.hosts.len(), site.nodes);
    let plural = if nodes == 1 { "" } else { "s" };
    let mut lines = vec![format!("diomp {version}, {ranks} ranks on {nodes} node{plural}")];
    lines.push(format!("  hosts    {}", hosts.join(", ")));
    lines.extend(site.network.iter().map(|network| format!("  network  {network}")));
    lines.extend(site.device.iter().map(|device| format!("  device   {device}")));
    lines.extend(settings().map(|(name, value)| format!("  setting  {name}={value}")));
    lines.join("\n")
}

/// Of the table that starts with `row`.
pub fn heading(site: &Site, row: &Row) -> String {
    let mut lines = vec![match row.case.test {
        Test::Latency => "\nLatency: one transfer and its fence".into(),
        Test::Bandwidth => "\nBandwidth: one of up to 64 transfers that share a fence".into(),
        Test::Collectives => format!("\nCollectives on {} ranks", site.hosts.len()),
    }];
    if let Some(Peer { rank, routes }) = row.peer {
        lines.push(format!(
            "  rank 0 on {} with rank {rank} on {}",
            site.hosts[0], site.hosts[*rank]
        ));
        lines.extend(routes.iter().map(|(memory, route)| format!("  {memory} buffers: {route}")));
    }
    lines.push(String::new());
    lines.push(columns(["call", "memory", "size", "median", "spread", "GB/s"].map(String::from)));
    lines.join("\n")
}

pub fn line(row: &Row) -> String {
    let of_data = |text: String| if row.has_data() { text } else { String::new() };
    columns([
        row.case.operation.to_string(),
        of_data(row.case.memory.to_string()),
        of_data(Bytes(row.case.bytes).to_string()),
        time(row.timing.median()),
        format!("±{:.0}%", 100.0 * row.timing.spread()),
        of_data(format!("{:.3}", row.bytes_per_second() / 1e9)),
    ])
}

fn columns([call, memory, size, median, spread, rate]: [String; 6]) -> String {
    let line = format!("  {call:14} {memory:6} {size:>10} {median:>9} {spread:>7} {rate:>9}");
    line.trim_end().into()
}

/// To three significant digits.
fn time(seconds: f64) -> String {
    let fitting = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")].into_iter().find(|it| seconds >= it.0);
    let (scale, unit) = fitting.unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    format!("{value:.0$} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}

pub fn json(site: &Site, rows: &[Row]) -> String {
    let result = |row: &Row| {
        let [least, lower, median, upper, greatest] = row.timing.quantiles;
        json!({
            "test": row.case.test.to_string(),
            "call": row.case.operation.to_string(),
            "memory": row.has_data().then(|| row.case.memory.to_string()),
            "bytes": row.case.bytes,
            "peer": row.peer.map(|peer| peer.rank),
            "route": row.route(),
            "seconds": {"min": least, "q1": lower, "median": median, "q3": upper, "max": greatest},
            "spread": row.timing.spread(),
            "bytes_per_second": row.bytes_per_second(),
            "samples": row.timing.samples,
            "calls_per_sample": row.timing.calls_per_sample,
        })
    };
    let report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "ranks": site.hosts.len(),
        "nodes": site.nodes,
        "hosts": site.hosts,
        "network": site.network,
        "device": site.device,
        "settings": Value::from_iter(settings()),
        "results": Value::from_iter(rows.iter().map(result)),
    });
    format!("{report:#}")
}
