//! The calls of `diomp.h`, and the rules for naming remote memory and for completion.

use diomp_tests::{Build, Failures, Hosts, LLVM_VERSIONS, Placement, Program, Route, Run};

fn build(source: &str) -> Build {
    Build::new(format!("tests/programs/one_sided/{source}"))
}

fn single_cases(program: &Program) -> Vec<String> {
    program.cases().into_iter().filter(|case| case != "together").collect()
}

#[track_caller]
fn together(run: Run, cases: &[String]) {
    assert_eq!(run.arg("together").run().success().lines().collect::<Vec<_>>(), cases);
}

/// Starting a rank costs more than most cases do. So each case runs alone on three ranks, once with
/// each LLVM and once with each timing of transfers, and all other launches run them together.
fn run_cases(source: &str, rank_counts: &[usize]) {
    let mut failures = Failures::default();
    let program = build(source).compile();
    let cases = single_cases(&program);
    for (turn, hold) in ["0", "1"].into_iter().enumerate() {
        for (index, llvm) in LLVM_VERSIONS.into_iter().enumerate() {
            let program = build(source).llvm(llvm).compile();
            let start = || program.ranks(3).env("DIOMP_HOLD_TRANSFERS", hold);
            if index % 2 != turn {
                failures.check(format!("LLVM {llvm}, hold {hold}"), || together(start(), &cases));
                continue;
            }
            for case in &cases {
                failures.check(format!("{case}, LLVM {llvm}, hold {hold}"), || {
                    start().arg(case).run().success();
                });
            }
        }
        for &ranks in rank_counts {
            failures.check(format!("{ranks} ranks, hold {hold}"), || {
                let run = if ranks == 1 { program.bare() } else { program.ranks(ranks) };
                together(run.env("DIOMP_HOLD_TRANSFERS", hold), &cases);
            });
        }
    }
}

/// Every placement runs the cases together. One also runs each alone, as some depend on an exit.
fn run_cases_between_nodes(source: &str, least_ranks: usize) {
    let (program, hosts) = (build(source).compile(), Hosts::new());
    let cases = single_cases(&program);
    Failures::check_side_by_side(&cases, |case| {
        program.on(Route::Fabric, 2).arg(case).run().success();
    });
    let mut failures = Failures::default();
    for hold in [0, 1] {
        let counts = [1, 2, 3, 5, 8].into_iter().filter(|ranks| *ranks >= least_ranks);
        let runs = counts.map(|ranks| program.on(Route::Fabric, ranks)).chain([
            program.on(Route::RoundRobin, 8),
            program.on(Route::Blocks, 3).on_strict_fabric(2 + hold),
            hosts.hydra(&program, [2, 1]),
            hosts.open_mpi(&program, Placement::RoundRobin(3)),
        ]);
        for (turn, run) in runs.enumerate() {
            failures.check(format!("placement {turn}, hold {hold}"), || {
                together(run.env("DIOMP_HOLD_TRANSFERS", hold.to_string()), &cases);
            });
        }
    }
}

#[test]
fn allocations_and_transfers() {
    run_cases("transfers.c", &[1, 2, 5, 8]);
    run_cases_between_nodes("transfers.c", 1);
}

#[test]
fn naming_remote_memory() {
    run_cases("naming.c", &[1, 2, 5, 8]);
    run_cases_between_nodes("naming.c", 1);
}

#[test]
fn signals_atomics_and_locks() {
    run_cases("synchronization.c", &[1, 2, 5, 8]);
    run_cases_between_nodes("synchronization.c", 1);
}

#[test]
fn error_codes() {
    run_cases("error_codes.c", &[2, 5, 8]);
    run_cases_between_nodes("error_codes.c", 2);
}

#[test]
fn each_rank_writes_its_counters() {
    for llvm in LLVM_VERSIONS {
        let folder = tempfile::tempdir().unwrap();
        let run = build("counted.c").llvm(llvm).compile().ranks(2);
        run.env("DIOMP_STATS", folder.path().join("stats %r.json")).run().success();
        for rank in 0..2 {
            let text = std::fs::read(folder.path().join(format!("stats {rank}.json"))).unwrap();
            let stats: serde_json::Value = serde_json::from_slice(&text).unwrap();
            let mapped = (rank + 1) << 20;
            for (key, expected) in [
                ("rank", rank),
                ("ranks", 2),
                ("bytes_to_device", 2 * mapped),
                ("bytes_from_device", 2 * 512),
                ("device_peak_bytes", mapped),
                ("kernels", 2),
                ("puts", 3),
                ("bytes_put", 300),
                ("gets", 1),
                ("bytes_got", 40),
            ] {
                assert_eq!(stats[key], expected, "{key} with LLVM {llvm} in {stats:#}");
            }
            assert!(stats["transfer_seconds"].as_f64().unwrap() > 0.0, "{stats:#}");
        }
    }
}

#[test]
fn the_header_is_strict_c99_and_cpp() {
    build("header.c").args(["-std=c99", "-pedantic-errors"]).compile().ranks(2).run().success();
    build("header.cpp").args(["-std=c++11", "-pedantic-errors"]).compile().ranks(2).run().success();
}
