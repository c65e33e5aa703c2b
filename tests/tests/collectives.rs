//! Groups, collectives and communication tasks, on every route.

use diomp_tests::{
    Build, Failures, Hosts, LLVM_VERSIONS, Outcome, Placement, Program, Route, Run, Stats,
};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

const RANK_COUNTS: [usize; 5] = [1, 2, 3, 5, 8];

/// The test with the largest buffers has the machine to itself.
static MACHINE: RwLock<()> = RwLock::new(());

fn share_the_machine() -> RwLockReadGuard<'static, ()> {
    MACHINE.read().unwrap_or_else(PoisonError::into_inner)
}

fn build(source: &str) -> Build {
    Build::new(format!("tests/programs/collectives/{source}")).args(["-lm"])
}

fn every_placement() -> Vec<(Route, usize)> {
    let routes = |ranks| Route::distinct(ranks).iter().map(move |&route| (route, ranks));
    RANK_COUNTS.into_iter().flat_map(routes).collect()
}

/// Calls `check` with a launch of all the program's cases, for each placement.
fn for_each(placements: &[(Route, usize)], build: Build, check: impl Fn(&dyn Fn() -> Run, usize)) {
    let _machine = share_the_machine();
    let program = build.compile();
    let mut failures = Failures::default();
    for (index, &(route, ranks)) in placements.iter().enumerate() {
        let launch = || program.on(route, ranks).arg("all");
        failures.check(format!("{ranks} ranks, {route:?}"), || check(&launch, index));
    }
}

fn all_cases_pass(placements: &[(Route, usize)], build: Build) {
    for_each(placements, build, |launch, _| drop(launch().run().success()));
}

#[test]
fn every_collective_agrees_with_the_serial_model() {
    for_each(&every_placement(), build("properties.c"), |launch, seed| {
        launch().arg(format!("{seed},300")).run().success();
    });
}

#[test]
fn floating_point_results_have_the_same_bits_on_every_member_and_in_every_run() {
    // With fewer than three ranks, there is only one order of combination.
    let placements = [
        (Route::Shared, 1),
        (Route::Shared, 2),
        (Route::Fabric, 2),
        (Route::Shared, 3),
        (Route::Fabric, 5),
        (Route::Blocks, 5),
        (Route::Shared, 8),
        (Route::RoundRobin, 8),
    ];
    for_each(&placements, build("floats.c"), |launch, index| {
        let [first, second] = [(); 2].map(|()| {
            let stdout = launch().run().success();
            let mut bits: Vec<_> = stdout.lines().filter(|line| line.starts_with("bits")).collect();
            assert!(bits.len() >= placements[index].1, "{stdout}");
            bits.sort_unstable();
            bits.join("\n")
        });
        assert!(first == second, "one run gave\n{first}\nand the next\n{second}");
    });
}

#[test]
fn groups() {
    all_cases_pass(&every_placement(), build("groups.c"));
}

/// In every other placement a put waits for its fence, which shows a barrier that lacks one.
#[test]
fn requests_and_threads() {
    for_each(&every_placement(), build("requests.c"), |launch, index| {
        launch().env("DIOMP_HOLD_TRANSFERS", (index % 2).to_string()).run().success();
    });
}

/// libomp spins in `taskwait`, which is slow with many ranks to a core, so those get one route each.
#[test]
fn tasks() {
    let placements = [
        (Route::Shared, 1),
        (Route::Shared, 2),
        (Route::Fabric, 2),
        (Route::Fabric, 3),
        (Route::Blocks, 3),
        (Route::RoundRobin, 5),
        (Route::Shared, 8),
    ];
    for_each(&placements, build("tasks.c"), |launch, index| {
        launch().env("DIOMP_HOLD_TRANSFERS", (index % 2).to_string()).run().success();
    });
}

#[test]
fn tasks_with_the_other_llvms() {
    for &llvm in &LLVM_VERSIONS[1..] {
        let placements = [(Route::Shared, 1), (Route::Shared, 3), (Route::Fabric, 2)];
        all_cases_pass(&placements, build("tasks.c").llvm(llvm));
    }
}

#[test]
fn refused_calls_return_a_code() {
    let placements = [
        (Route::Shared, 1),
        (Route::Shared, 2),
        (Route::Fabric, 3),
        (Route::Blocks, 5),
        (Route::Shared, 8),
    ];
    all_cases_pass(&placements, build("refusals.c"));
}

#[test]
fn on_strict_hardware() {
    let _machine = share_the_machine();
    let program = build("properties.c").compile();
    for (seed, route, ranks) in [(1, Route::Fabric, 3), (3, Route::RoundRobin, 5)] {
        let run = program.on(route, ranks).args(["all", &format!("{seed},100")]);
        run.on_strict_fabric(seed).timeout(Duration::from_secs(180)).run().success();
    }
}

#[test]
fn on_two_hosts() {
    let _machine = share_the_machine();
    let (hosts, mut failures) = (Hosts::new(), Failures::default());
    for (source, argument) in
        [("properties", "9,150"), ("groups", ""), ("requests", ""), ("tasks", "")]
    {
        let program = build(&format!("{source}.c")).compile();
        // Hydra gives each rank a session, and the scheduler may then let one that spins in
        // `taskwait` keep its core from the others. So Hydra gets the smaller job.
        let spread = Placement::RoundRobin(3);
        for run in [hosts.hydra(&program, spread), hosts.open_mpi(&program, [2, 3])] {
            failures.check(source, || drop(run.args(["all", argument]).run().success()));
        }
    }
}

#[test]
fn buffers_over_two_gibibytes() {
    let program = build("large.c").compile();
    let _machine = MACHINE.write().unwrap_or_else(PoisonError::into_inner);
    for route in [Route::Shared, Route::Fabric] {
        program.on(route, 2).arg("all").timeout(Duration::from_secs(180)).run().success();
    }
}

/// Each rank's counters, which must count the collectives that the case made.
fn counters(case: &str, route: Route, ranks: usize) -> Vec<serde_json::Value> {
    let stats = Stats::default();
    let run = build("counted.c").compile().on(route, ranks).arg(case);
    let stdout = run.stats(&stats).run().success();
    let all = stats.ranks();
    assert_eq!(all.len(), ranks);
    for stats in &all {
        assert_eq!(stats["collectives"].to_string(), stdout.trim(), "{stats:#}");
    }
    all
}

#[test]
fn global_buffers_need_no_bounce_copy() {
    let _machine = share_the_machine();
    let staged = |stats: &serde_json::Value| stats["collective_bytes_staged"].as_u64().unwrap();
    for (case, route, ranks) in [
        ("large_and_global", Route::Shared, 2),
        ("large_and_global", Route::Shared, 5),
        ("large_and_global_between_nodes", Route::Fabric, 2),
        ("large_and_global_between_nodes", Route::Fabric, 3),
        ("large_and_global_between_nodes", Route::Blocks, 5),
    ] {
        let all = counters(case, route, ranks);
        for stats in &all {
            assert!(staged(stats) <= 4096, "{route:?}: {stats:#}");
        }
        for key in ["messages_sent", "connections"] {
            let total: u64 = all.iter().map(|stats| stats[key].as_u64().unwrap()).sum();
            assert_eq!(total > 0, route != Route::Shared, "{route:?}: {total} {key}");
        }
    }
    for stats in counters("large_and_private", Route::Shared, 2) {
        assert!(staged(&stats) >= 1 << 20, "the counter misses bounce copies: {stats:#}");
    }
}

fn faults() -> Program {
    build("faults.c").compile()
}

/// Asserts one message with all of `words`, and that no rank got past the call.
#[track_caller]
fn assert_ends_the_job(run: Run, words: &[&str]) -> Outcome {
    let outcome = run.timeout(Duration::from_secs(30)).run().failure(words);
    assert!(outcome.stdout.is_empty(), "a call returned: {outcome}");
    outcome
}

/// The last rank disagrees with the others. The message names it, and one of them.
#[test]
fn members_that_disagree() {
    let _machine = share_the_machine();
    let mut failures = Failures::default();
    let larger = [(Route::Shared, 5), (Route::Fabric, 3), (Route::Blocks, 5)];
    let cases = [
        ("large_counts", &["ompx_allreduce", "409600", "409598"][..]),
        ("large_counts_in_global_memory", &["ompx_allreduce", "409600", "409598"]),
        ("counts_for_different_algorithms", &["ompx_allreduce", "1234567", "7"]),
        ("nothing_against_something", &["ompx_allreduce", "17"]),
        ("bcast_against_allreduce", &["ompx_bcast", "ompx_allreduce"]),
        ("both_are_the_root", &["ompx_bcast", "root 0", "root 1"]),
        ("neither_is_the_root", &["ompx_bcast", "root 0", "root 1"]),
        ("types", &["ompx_allreduce", "OMPX_FLOAT", "OMPX_INT32"]),
        ("operations", &["ompx_allreduce", "OMPX_SUM", "OMPX_MAX"]),
        ("requests_in_a_group", &["ompx_allreduce", "11", "12"]),
        ("tasks", &["ompx_allreduce", "11", "12"]),
        ("in_the_error_code_mode", &["ompx_allreduce", "11", "12"]),
        ("several_devices", &["ompx_bcast", "33", "44"]),
        ("barrier_against_allreduce", &["ompx_barrier", "ompx_allreduce"]),
        ("alloc_against_allreduce", &["ompx_alloc", "ompx_allreduce"]),
        ("destroy_against_allreduce", &["ompx_group_destroy", "ompx_allreduce"]),
        ("exit_against_allreduce", &["exit", "ompx_allreduce"]),
        ("exit_against_allreduce_in_a_group", &["exit", "ompx_allreduce"]),
        ("exit_against_create", &["exit", "ompx_group_create"]),
    ];
    for (index, (case, words)) in cases.into_iter().enumerate() {
        for (route, ranks) in [(Route::Shared, 2), (Route::Fabric, 2), larger[index % 3]] {
            failures.check(format!("{case}, {ranks} ranks, {route:?}"), || {
                let outcome = assert_ends_the_job(faults().on(route, ranks).arg(case), words);
                let names = |rank| outcome.stderr.contains(&format!("rank {rank}"));
                assert!(names(ranks - 1) && (0..ranks - 1).any(names), "lacks a rank: {outcome}");
            });
        }
    }
}

#[test]
fn one_members_mistake_ends_the_job() {
    let _machine = share_the_machine();
    let mut failures = Failures::default();
    for (case, words) in [
        ("a_null_buffer", &["ompx_allreduce", "null"][..]),
        ("a_null_buffer_in_a_task", &["ompx_allreduce", "null"]),
        ("a_short_global_buffer", &["ompx_allreduce", "100", "96"]),
        ("a_plain_form_with_two_devices", &["ompx_allreduce", "_multi"]),
        ("a_rank_outside_the_group", &["ompx_allreduce", "group"]),
        ("a_request_never_waited_for", &["ompx_wait"]),
        ("a_task_puts_past_the_end", &["ompx_put", "rank 0", "64 bytes", "32 bytes"]),
    ] {
        for route in [Route::Shared, Route::Fabric] {
            failures.check(format!("{case}, {route:?}"), || {
                assert_ends_the_job(
                    faults().on(route, 2).arg(case),
                    &[words, &["rank 1"]].concat(),
                );
            });
        }
    }
}

#[test]
fn a_long_wait_names_the_missing_ranks_and_goes_on() {
    let _machine = share_the_machine();
    for (route, ranks, missing) in [
        (Route::Shared, 5, "ranks 1, 3"),
        (Route::Fabric, 3, "rank 1"),
        (Route::Blocks, 5, "ranks 1, 3"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let release = folder.path().join("release");
        let run = faults().on(route, ranks).arg("late_ranks_reported_on_stdout").arg(&release);
        let mut job = run.env("DIOMP_WARN_AFTER", "1").start();
        let warning = job.wait_for_lines("diomp", 1).remove(0);
        assert!(warning.contains(missing) && warning.contains("ompx_allreduce"), "{warning}");
        std::fs::write(release, "").unwrap();
        let outcome = job.finish();
        assert!(outcome.status.success(), "{outcome}");
        assert!(outcome.stdout.lines().count() <= ranks.div_ceil(2), "repeated: {outcome}");
    }
}

#[test]
fn a_timeout_ends_a_long_wait() {
    let _machine = share_the_machine();
    let mut failures = Failures::default();
    for (case, route, ranks, missing) in [
        ("late_ranks", Route::Shared, 5, "ranks 1, 3"),
        ("late_ranks", Route::Fabric, 2, "rank 1"),
        ("late_ranks_of_a_request", Route::RoundRobin, 4, "ranks 1, 3"),
        ("late_ranks_of_a_task", Route::Shared, 3, "rank 1"),
    ] {
        failures.check(format!("{case}, {route:?}"), || {
            let run = faults().on(route, ranks).arg(case).env("DIOMP_TIMEOUT", "2.5");
            assert_ends_the_job(run, &["ompx_allreduce", missing, "DIOMP_TIMEOUT"]);
        });
    }
}

#[test]
fn tasks_that_are_left_pending() {
    let _machine = share_the_machine();
    for route in [Route::Shared, Route::Fabric] {
        let run = |case| build("unfinished.c").compile().on(route, 2).arg(case);
        run("exit_waits_for_them").run().success();
        run("a_failing_exit_does_not").run().failure(&["rank 0", "status 7"]);
        let stuck = run("a_dependence_that_is_never_met").env("DIOMP_TIMEOUT", "2");
        stuck.run().failure(&["ompx_barrier", "dependences", "DIOMP_TIMEOUT"]);
    }
}
