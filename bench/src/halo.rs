//! The Rust crate's halo exchange, against its twin in C.

use crate::child::Child;
use crate::lab::Lab;
use crate::samples::Summary;
use crate::table::{Cell, Table, Target, size};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};

/// The transport, the width, the rows of both ranks together, and steps that take about 0.1 s.
const CASES: [(&str, [u64; 3]); 7] = [
    ("auto", [8, 8, 300_000]),
    ("auto", [128, 8, 150_000]),
    ("auto", [8192, 8, 2500]),
    ("auto", [1024, 1024, 250]),
    ("fabric", [8, 8, 6000]),
    ("fabric", [1024, 8, 4000]),
    ("fabric", [32_768, 8, 400]),
];

pub fn halo(lab: &Lab) -> Result<Vec<Table>> {
    let programs = [build_example()?, lab.compile_as("halo", "halo", ["-O3"])?];
    let lab = lab.with_more_rounds()?;
    let mut table = Table::new(
        "A halo exchange in Rust, against C",
        &["halo", "a rank's grid", "route", "Rust", "C", "Rust / C", "target", ""],
    );
    for (transport, numbers @ [width, rows, _]) in CASES {
        let mut times = [Vec::new(), Vec::new()];
        let mut expected = None;
        for side in lab.turns(2) {
            let child = lab.two_ranks(&programs[side]).numbers(&numbers);
            let output = child.env("DIOMP_TRANSPORT", transport).output()?;
            let (checksum, seconds) = parse(&output).with_context(|| format!("got {output:?}"))?;
            let first = expected.get_or_insert_with(|| checksum.to_owned());
            ensure!(first == checksum, "{:?} gave the {checksum}, not {first}", programs[side]);
            times[side].push(seconds);
        }
        let [rust, c] = &times;
        let ratios: Vec<_> = rust.iter().zip(c).map(|(rust, c)| rust / c).collect();
        let cells = [
            size(8 * width).into(),
            format!("{} x {width}", rows / 2).into(),
            if transport == "auto" { "one node" } else { "TCP" }.into(),
            Cell::time(Summary::of(rust)),
            Cell::time(Summary::of(c)),
        ];
        table.judged_row(cells, Summary::of(&ratios).median, Target::AtMost(1.05));
    }
    Ok(vec![table])
}

/// This program is TARGET/release/diomp-bench.
fn build_example() -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    let target = this.ancestors().nth(2).unwrap_or(Path::new("target"));
    Child::slow(env!("CARGO"), 10)
        .args(["build", "--release", "--package", "diomp", "--example", "halo", "--manifest-path"])
        .arg(diomp_tests::repository().join("Cargo.toml"))
        .arg("--target-dir")
        .arg(target)
        .output()?;
    Ok(target.join("release/examples/halo"))
}

fn parse(output: &str) -> Option<(&str, f64)> {
    let (checksum, time) = output.split_once(", ")?;
    Some((checksum, time.strip_suffix(" s a step\n")?.parse().ok()?))
}
