//! Runs the programs in `bench/programs` and writes tables, JSON and plots. See docs/performance.md.
#![forbid(unsafe_code)]

mod aligner;
mod cell;
mod child;
mod collectives;
mod compile;
mod docs;
mod fastest;
mod files;
mod halo;
mod images;
mod lab;
mod link;
mod machine;
mod matmul;
mod network;
mod openacc;
mod output;
mod peers;
mod plot;
mod progress;
mod regions;
mod roofline;
mod samples;
mod scaling;
mod seismic;
mod smart;
mod stats;
mod table;
mod tiles;
mod transfers;
mod twins;
mod xslookup;

use anyhow::{Result, anyhow, ensure};
use clap::{Parser, ValueEnum};
use lab::Lab;
use output::Output;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use table::Table;

#[derive(Clone, Copy, ValueEnum)]
enum Benchmark {
    /// put and get of 4 B to 8 KiB, against Open MPI, MPICH and a bare store
    Latency,
    /// put and get of 4 KiB to 64 MiB, against memcpy, Open MPI and MPICH
    Bandwidth,
    /// Collectives on one node, against Open MPI and MPICH
    Collectives,
    /// put, get and collectives over TCP between two network namespaces, against both MPIs
    Network,
    /// Target regions and maps, against stock LLVM
    Regions,
    /// Lookup cost up to a million live mappings
    Lookup,
    /// Resident memory over a million map and unmap rounds
    Memory,
    /// A raw file of 1 GiB to and from the device, against stdio and stock LLVM
    Files,
    /// JPEG in, smooth, JPEG out, against OpenCV
    Images,
    /// `diomp cc`, against clang alone
    Compile,
    /// Alignment with smart transfer, against a full transfer and parasail
    Smart,
    /// A stencil on ten times the device's memory, against the same with no cap
    Tiles,
    /// `ompx_fastest`, against each fixed variant
    Fastest,
    /// OpenACC against hand-written OpenMP; loop orders; queues against stock LLVM
    Openacc,
    /// The seismic solver, against its MPI+OpenMP twin and the roofline
    Seismic,
    /// A distributed matrix product, against its MPI+OpenMP twin
    Matmul,
    /// Cross-section lookups, against their MPI+OpenMP twin
    Xslookup,
    /// The Rust crate's halo exchange, against its twin in C
    Halo,
}

impl Benchmark {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    fn default_rounds(self) -> u32 {
        match self {
            // Each of their runs takes seconds.
            Self::Smart | Self::Tiles | Self::Fastest => 3,
            _ => 5,
        }
    }
}

/// Measures diomp beside MPI, memcpy, stock LLVM, OpenCV and parasail. A missed target is reported
/// in its table; the exit status is non-zero only if something could not be measured.
#[derive(Parser)]
struct Arguments {
    /// What to measure [default: everything]
    benchmarks: Vec<Benchmark>,
    /// How many times each program runs, in turn with its peers [default: 5, or 3 for smart, tiles
    /// and fastest]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// The length of each sequence in smart's table of modes; the paper's is 45000
    #[arg(long, default_value_t = 20_000)]
    #[arg(value_parser = clap::value_parser!(u64).range(100..=1_000_000))]
    bases: u64,
    /// Where NAME.md, NAME.json and NAME-1.svg go [default: target/bench]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Measure nothing, and put the tables and plots that the folder has into docs/performance.md
    #[arg(long, conflicts_with_all = ["rounds", "bases"])]
    to_docs: bool,
}

fn measure(benchmark: Benchmark, lab: Lab, arguments: &Arguments) -> Result<Vec<Table>> {
    // The tests' two hosts panic where they cannot be made.
    let outcome = catch_unwind(|| match benchmark {
        Benchmark::Latency => transfers::latency(&lab),
        Benchmark::Bandwidth => transfers::bandwidth(&lab),
        Benchmark::Collectives => collectives::collectives(&lab),
        Benchmark::Network => network::network(&lab),
        Benchmark::Regions => regions::regions(&lab),
        Benchmark::Lookup => scaling::lookup(&lab),
        Benchmark::Memory => scaling::memory(&lab),
        Benchmark::Files => files::files(&lab, 1 << 30),
        Benchmark::Images => images::images(&lab),
        Benchmark::Compile => compile::compile(&lab),
        Benchmark::Smart => smart::smart(&lab, arguments.bases),
        Benchmark::Tiles => tiles::tiles(&lab, 8192),
        Benchmark::Fastest => fastest::fastest(&lab),
        Benchmark::Openacc => openacc::openacc(&lab, &openacc::FULL),
        Benchmark::Seismic => seismic::seismic(&lab),
        Benchmark::Matmul => matmul::matmul(&lab),
        Benchmark::Xslookup => xslookup::xslookup(&lab),
        Benchmark::Halo => halo::halo(&lab),
    });
    outcome.unwrap_or_else(|panic| {
        Err(anyhow!("{}", panic.downcast_ref::<String>().map_or("it panicked", String::as_str)))
    })
}

fn measure_all(
    chosen: &[Benchmark],
    diomp: &Path,
    output: &Output,
    arguments: &Arguments,
) -> Result<()> {
    let (machine, mut failed) = (machine::describe(diomp), Vec::new());
    for (index, &benchmark) in chosen.iter().enumerate() {
        let name = benchmark.name();
        let rounds = arguments.rounds.unwrap_or(benchmark.default_rounds());
        let (lab, start) = (Lab::new(diomp.into(), rounds)?, Instant::now());
        progress::start(&format!("[{}/{}] {name}", index + 1, chosen.len()));
        let tables = measure(benchmark, lab, arguments);
        progress::finish();
        let record =
            output::Record { name: &name, machine: &machine, rounds, took: start.elapsed() };
        output.write(&record, &tables)?;
        eprintln!("{name}: {}", record.outcome(&tables));
        match tables {
            Ok(tables) => output::print(&tables)?,
            Err(_) => failed.push(name),
        }
    }
    eprintln!("The results are in {}", output.folder().display());
    ensure!(failed.is_empty(), "could not measure {}", failed.join(", "));
    Ok(())
}

fn run(arguments: &Arguments) -> Result<()> {
    let diomp = std::env::current_exe()?.with_file_name("diomp");
    let chosen = match &arguments.benchmarks[..] {
        [] => Benchmark::value_variants(),
        some => some,
    };
    // The command is TARGET/release/diomp.
    let usual = || diomp.ancestors().nth(2).unwrap_or(Path::new("")).join("bench");
    let output = Output::new(arguments.output.clone().unwrap_or_else(usual))?;
    if arguments.to_docs {
        let names = chosen.iter().map(|benchmark| benchmark.name());
        let is_wanted = |name: &String| !arguments.benchmarks.is_empty() || output.has(name);
        let docs = diomp_tests::repository().join("docs");
        return docs::update(&docs, &output, &names.filter(is_wanted).collect::<Vec<_>>());
    }
    measure_all(chosen, &diomp, &output, arguments)
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("diomp-bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}
