//! The examples, and the program in `cases/`, on several ranks and under every launcher.
//!
//! `cargo test -p diomp` builds them. With `--test ranks`, build them first with `--examples`.

use diomp_tests::{Build, Failures, Gpu, GpuLog, Launcher, Program, Route, Run, Site};
use serde_json::Value;
use std::path::Path;

const CASES: [&str; 4] = ["channels", "collectives", "memory", "files"];

fn example(name: &str) -> Program {
    // This is TARGET/PROFILE/deps/ranks-HASH.
    let this = std::env::current_exe().unwrap();
    let path = this.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(path.exists(), "{path:?} is missing. Run `cargo test -p diomp`");
    Program { path }
}

fn cases() -> Program {
    example("test_cases")
}

/// Runs the cases in a folder of their own, and returns that.
#[track_caller]
fn pass(run: Run, device: &str, names: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let stdout = run.arg(device).args(names).current_dir(&folder).run().success();
    assert_eq!(stdout.lines().collect::<Vec<_>>(), names);
    folder
}

fn json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn every_call_works_alone_and_on_every_route() {
    pass(cases().bare(), "cpu", &CASES);
    for (route, ranks, device) in [
        (Route::Shared, 2, "host"),
        (Route::Shared, 3, "cpu"),
        (Route::Fabric, 2, "cpu"),
        (Route::Blocks, 3, "host"),
        (Route::RoundRobin, 4, "host"),
    ] {
        pass(cases().on(route, ranks), device, &CASES);
    }
}

#[test]
fn every_call_works_when_transfers_are_held_counted_and_traced() {
    let run = cases().ranks(2).env("DIOMP_HOLD_TRANSFERS", "1").env("DIOMP_STATS", "stats-%r.json");
    let folder = pass(run.env("DIOMP_TRACE", "trace.json"), "cpu", &CASES);
    let stats = json(&folder.path().join("stats-0.json"));
    // Nearly all of that is the channels'.
    assert!(stats["bytes_put"].as_u64() > Some(800_000), "{stats}");
    for key in ["gets", "collectives", "bytes_to_device", "bytes_loaded", "bytes_stored"] {
        assert!(stats[key].as_u64() > Some(0), "{key}: {stats}");
    }
    let trace = json(&folder.path().join("trace.json")).to_string();
    for words in ["Receiver::recv", "Global<usize>", "DataFile::load", "cases/channels.rs:"] {
        assert!(trace.contains(words), "the trace lacks {words}");
    }
}

#[test]
fn every_call_works_on_the_doubles_of_gpus() {
    for (gpu, route) in [(Gpu::Cuda, Route::Shared), (Gpu::Hip, Route::Fabric)] {
        let log = GpuLog::default();
        pass(cases().on(route, 2).on_doubles(gpu).gpus(2).gpu_log(&log), "gpu", &CASES);
        assert!(log.by_rank("peak.memory.device").values().all(|bytes| *bytes > 0));
    }
    let none = cases().bare().on_doubles(Gpu::Cuda).gpus(0).arg("gpu").run();
    assert!(none.stderr.starts_with("Error: Device::own_gpu at "), "{none}");
}

#[test]
fn tiled_loops_move_only_what_they_need_and_keep_to_the_cap() {
    let counted = |case| {
        let folder = pass(cases().bare().env("DIOMP_STATS", "stats.json"), "cpu", &[case]);
        json(&folder.path().join("stats.json"))
    };
    let (stats, row) = (counted("sweeps"), 1024);
    let moved = ["bytes_to_device", "bytes_from_device", "kernels"].map(|key| stats[key].as_u64());
    assert_eq!(moved, [104 * row, 10 * row, 10].map(Some), "{stats}");

    let whole = counted("tiles")["kernels"].as_u64();
    for when in ["sync", "async"] {
        let run = cases().bare().env("DIOMP_DEVICE_MEMORY", "40K").env("DIOMP_SMART_RETURN", when);
        let folder = pass(run.env("DIOMP_STATS", "stats.json"), "cpu", &["tiles"]);
        let stats = json(&folder.path().join("stats.json"));
        assert!(stats["kernels"].as_u64() > whole.map(|whole| 5 * whole), "{stats}");
        assert!((1..=40 << 10).contains(&stats["device_peak_bytes"].as_u64().unwrap()), "{stats}");
    }
    let too_small = cases().bare().env("DIOMP_DEVICE_MEMORY", "2K").args(["cpu", "sweeps"]).run();
    assert!(too_small.stderr.contains("even for one iteration"), "{too_small}");
    pass(cases().ranks(2).env("DIOMP_DEVICE_MEMORY", "1M"), "cpu", &["capped"]);
}

#[test]
fn a_failure_ends_the_job_with_one_message() {
    const ENDINGS: [(&str, i32, &[&str]); 15] = [
        ("panic", 101, &["rank 2: panicked at ", "endings.rs:", "the grid is inside out"]),
        ("all_panic", 101, &["the grid is inside out"]),
        ("unwind", 101, &["rank 2 exited with status 101"]),
        ("unwind_request", 101, &["rank 2: Group::start_barrier at ", "a panic left it"]),
        ("share_error", 1, &["rank 2: view at ", "5..9 is not a part of 0..1"]),
        ("request_error", 1, &["rank 2: view at ", "5..9"]),
        ("collective_error", 1, &["rank 2: Global::zeroed at ", "out of memory"]),
        ("abort", 1, &["rank 2: enough"]),
        ("early_exit", 1, &["Receiver::recv at ", "rank 2 exited"]),
        (
            "other_call",
            1,
            &["called a constructor of global memory", "rank 2 called ompx_allreduce"],
        ),
        ("other_buffer", 1, &["rank 2 called Global::share on the job's allocation number 2"]),
        ("share_collective", 1, &["rank 2: the table is empty"]),
        ("closed_error", 1, &["rank 2: no input"]),
        ("closed_unwrap", 1, &["rank 2: no input"]),
        ("closed_only", 1, &["Receiver::recv at ", "has dropped its end"]),
    ];
    let end = |route, name: &str| {
        cases().on(route, 3).env("RUST_BACKTRACE", "0").args(["host", name]).run()
    };
    Failures::check_side_by_side(&ENDINGS.map(|(name, ..)| name.into()), |name| {
        let index = ENDINGS.iter().position(|(known, ..)| *known == name).unwrap();
        let ((_, status, words), route) =
            (ENDINGS[index], [Route::Shared, Route::Fabric][index % 2]);
        let outcome = end(route, name).failure(words);
        assert_eq!(outcome.status.code(), Some(status), "{outcome}");
        assert!(name != "panic" || outcome.stdout.starts_with("unfinished line"), "{outcome}");
    });
    // Rust prints the error itself, and the launcher names the rank.
    let outcome = end(Route::Shared, "main_error");
    let lines: Vec<_> = outcome.stderr.lines().collect();
    assert!(
        matches!(lines[..], [error, rank] if error.contains("5..9") && rank.contains("rank 2")),
        "{outcome}"
    );

    end(Route::Shared, "share_collective").failure(&["rank 2: the table is empty"]);
    end(Route::Fabric, "after_rank_0").failure(&["enough"]);
    let closed = end(Route::Shared, "closed_main");
    assert!(["no input", "rank 2 exited"].iter().all(|it| closed.stderr.contains(it)), "{closed}");

    let usual = cases().bare().env("RUST_BACKTRACE", "0").args(["host", "all_panic"]).run();
    assert!(usual.stderr.contains("thread 'main'") && usual.status.code() == Some(101), "{usual}");
    cases().ranks(2).env("DIOMP_TIMEOUT", "soon").run().failure(&["DIOMP_TIMEOUT"]);
}

#[test]
fn no_rank_ends_the_job_ahead_of_the_one_that_reports() {
    let names = ["slow_wait", "slow_abort", "slow_exit"].map(String::from);
    Failures::check_side_by_side(&names, |name| {
        let folder = tempfile::tempdir().unwrap();
        let run = cases().ranks(3).current_dir(&folder).args(["host", name]);
        let outcome = run.run().failure(&["rank 2: enough"]);
        assert_eq!(outcome.status.code(), Some(1), "{outcome}");
        if name == "slow_exit" {
            assert_eq!(std::fs::read(folder.path().join("kept")).unwrap(), b"last words");
        }
    });
}

#[test]
fn a_failed_exit_leaves_later_handlers_their_turn() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["late_call", "late_file"] {
        let run = cases().ranks(3).current_dir(&folder).args(["host", name]);
        let outcome = run.run().failure(&["exited with status 3"]);
        assert_eq!(outcome.status.code(), Some(3), "{outcome}");
    }
    assert!(folder.path().join("kept").exists());
}

#[test]
fn a_thread_that_waits_with_a_timeout_may_yet_end_a_wait() {
    pass(cases().ranks(2), "host", &["timeout"]);
}

#[test]
fn a_process_that_also_loads_libdiomp_is_refused() {
    let library = Build::new("examples/signals.c").args(["-shared", "-fPIC"]).compile().path;
    let later = cases().bare().env("LIBRARY", &library).args(["host", "libdiomp"]);
    for run in [later, cases().bare().env("LD_PRELOAD", &library).arg("host")] {
        run.run().failure(&["two copies of the runtime"]);
    }
}

/// What the halo example prints for 5 x 11 cells after 7 steps, from one plain grid.
fn halo_checksum() -> String {
    let (width, cells) = (5, 55);
    let mut old: Vec<_> = (0..cells).map(|cell| (1 + cell % 97) as f64).collect();
    for _ in 0..7 {
        let relax = |at: usize| match at % width {
            0 | 4 => old[at],
            _ => {
                let across = old[(at + cells - width) % cells] + old[(at + width) % cells];
                0.25 * (across + (old[at - 1] + old[at + 1]))
            }
        };
        old = (0..cells).map(relax).collect();
    }
    format!("checksum {:016x}, ", old.iter().fold(0u64, |sum, it| sum.wrapping_add(it.to_bits())))
}

#[track_caller]
fn check_halo(run: Run) {
    let stdout = run.args(["5", "11", "7"]).run().success();
    assert!(stdout.starts_with(&halo_checksum()) && stdout.lines().count() == 1, "{stdout}");
}

#[test]
fn the_halo_example_and_its_twin_in_c_are_right() {
    let twin = Build::new("bench/programs/halo.c").args(["-Wall", "-Wextra", "-Werror"]).compile();
    for program in [example("halo"), twin] {
        check_halo(program.bare());
        check_halo(program.on(Route::Shared, 5));
        check_halo(program.on(Route::Fabric, 2));
    }
    example("halo").ranks(3).args(["5", "5", "1"]).run().failure(&["usage: halo"]);
}

#[test]
fn other_launchers_start_it_on_two_hosts_and_end_it_after_a_panic() {
    for launcher in [Launcher::Hydra, Launcher::OpenMpi, Launcher::Srun("pmix")] {
        let site = Site::new(launcher);
        check_halo(site.launch(&example("halo"), [2, 1]));
        let outcome =
            site.launch(&cases(), [2, 1]).env("RUST_BACKTRACE", "0").args(["host", "panic"]).run();
        let ours: Vec<_> =
            outcome.stderr.lines().filter(|line| line.starts_with("diomp")).collect();
        assert!(matches!(ours[..], [only] if only.contains("rank 2: panicked")), "{outcome}");
        assert!(!outcome.status.success(), "{outcome}");
    }
}

#[test]
fn the_one_sided_example_finds_the_longest_path() {
    for (route, ranks) in [(Route::Shared, 3), (Route::Fabric, 2)] {
        assert_eq!(example("one_sided").on(route, ranks).run().success(), "871 takes 178 steps\n");
    }
}

#[test]
fn the_blur_example_agrees_with_numpy() {
    let folder = diomp_tests::PythonFolder::new("import numpy as np\nfrom PIL import Image\n");
    folder.python("Image.fromarray(np.random.default_rng(1).integers(0, 256, (50, 200, 3), np.uint8)).save('in.png')");
    let run = example("blur").ranks(3).env("DIOMP_DEVICE_MEMORY", "8K").current_dir(folder.path());
    run.args(["in.png", "out.npy"]).run().success();
    folder.python(
        "old = np.pad(np.array(Image.open('in.png'), int), ((1, 1), (1, 1), (0, 0)), 'edge')\n\
         nine = sum(old[y:y + 50, x:x + 200] for y in range(3) for x in range(3))\n\
         assert np.array_equal(np.load('out.npy'), nine // 9)",
    );
}
