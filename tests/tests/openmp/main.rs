//! Unchanged OpenMP programs give the specification's values, and print what they print with stock
//! libomptarget. A case that stock gets wrong is left out of the stock build, with the reason.

mod fortran;
mod run_check;

use diomp_tests::{Build, Failures, LLVM_VERSIONS, Program, Run};

fn build(source: &str, llvm: u32, stock: bool) -> Build {
    Build::new(format!("tests/programs/openmp/{source}"))
        .llvm(llvm)
        .stock(stock)
        .args(["-fopenmp-extensions"])
        .args(stock.then_some("-DSTOCK"))
}

fn library(llvm: u32, stock: bool) -> Program {
    build("library.c", llvm, stock).args(["-shared", "-fPIC"]).compile()
}

/// Runs every case of a program. `start` gets the LLVM, whether to use stock, and the arguments.
fn compare(start: impl Fn(u32, bool, Option<&str>) -> Run) {
    let mut failures = Failures::default();
    for llvm in LLVM_VERSIONS {
        let [cases, stock_cases] = [false, true].map(|s| start(llvm, s, None).run().success());
        assert!(!stock_cases.is_empty() && cases.len() >= stock_cases.len());
        for case in cases.lines() {
            failures.check(format!("{case}, LLVM {llvm}"), || {
                let observed = start(llvm, false, Some(case)).run().success();
                if stock_cases.lines().any(|name| name == case) {
                    assert_eq!(observed, start(llvm, true, Some(case)).run().success(), "{case}");
                }
            });
        }
    }
}

fn compare_program(source: &str) {
    compare(|llvm, stock, case| build(source, llvm, stock).compile().bare().args(case));
}

#[test]
fn mapping() {
    compare_program("mapping.c");
}

/// With this variable set, kernels are launched by libomptarget and not called directly.
#[test]
fn launches_through_libomptarget() {
    for source in ["mapping.c", "globals.c", "concurrency.c"] {
        compare(|llvm, stock, case| {
            build(source, llvm, stock).compile().bare().env("LIBOMPTARGET_INFO", "0").args(case)
        });
    }
}

#[test]
fn libomptarget_still_reports_launches_when_asked() {
    for llvm in LLVM_VERSIONS {
        let run = build("globals.c", llvm, false).compile().bare().args(["each_device_has_a_copy"]);
        let report = run.env("LIBOMPTARGET_INFO", "1").run().stderr;
        assert!(report.contains("Entering OpenMP kernel at globals.c"), "{report}");
    }
}

#[test]
fn structs_lambdas_and_mappers() {
    compare_program("aggregates.cpp");
}

#[test]
fn declare_target() {
    compare_program("globals.c");
}

#[test]
fn strided_update() {
    compare_program("strided.c");
}

#[test]
fn routines_and_devices() {
    compare_program("routines.c");
}

#[test]
fn tasks_and_threads() {
    compare_program("concurrency.c");
}

#[test]
fn nowait_kernels_on_a_single_core() {
    let program = build("concurrency.c", LLVM_VERSIONS[0], false).compile();
    let core = rustix::thread::sched_getcpu().to_string();
    let run = Run::new("taskset").args(["--cpu-list", &core]).arg(&program.path);
    run.arg("nowait_kernels_start_while_others_run").run().success();
}

#[test]
fn unified_shared_memory() {
    compare_program("unified.c");
}

#[test]
fn offloading_can_be_disabled() {
    for llvm in LLVM_VERSIONS {
        let [diomp, stock] = [false, true].map(|stock| {
            let run = build("routines.c", llvm, stock).compile().bare();
            let run = run.arg("offloading_follows_the_environment");
            run.env("OMP_TARGET_OFFLOAD", "disabled").run().success()
        });
        assert!(diomp.contains("on_host = 1"), "{diomp}");
        assert_eq!(diomp, stock);
    }
}

#[test]
fn a_linked_library() {
    compare(|llvm, stock, case| {
        let library = library(llvm, stock).path.display().to_string();
        build("linked.c", llvm, stock).args([library]).compile().bare().args(case)
    });
}

#[test]
fn a_loaded_library() {
    compare(|llvm, stock, case| {
        let run = build("loader.c", llvm, stock).compile().bare();
        run.args(case).args(case.map(|_| library(llvm, stock).path))
    });
}

#[test]
fn a_library_loaded_by_a_program_without_openmp() {
    let folder = tempfile::tempdir().unwrap();
    let host = Program { path: folder.path().join("loader") };
    Run::new("cc")
        .args(["-Wall", "-Wextra", "-Werror", "tests/programs/openmp/loader.c", "-ldl", "-o"])
        .arg(&host.path)
        .current_dir(diomp_tests::repository())
        .run()
        .success();
    let mut failures = Failures::default();
    for llvm in LLVM_VERSIONS {
        for case in host.cases() {
            let library = library(llvm, false).path;
            failures.check(format!("{case}, LLVM {llvm}"), || {
                host.bare().arg(&case).arg(&library).run().success();
                host.ranks(2).arg(&case).arg(&library).run().success();
            });
        }
    }
}

#[test]
fn a_stock_program_that_would_bypass_diomp_is_stopped() {
    for llvm in LLVM_VERSIONS {
        let run = build("loader.c", llvm, true).compile().bare();
        let run = run.arg("load_once").arg(library(llvm, false).path);
        run.run().failure(&["libomptarget", "diomp cc"]);
    }
}

#[test]
fn kernels_of_the_same_name_stay_with_their_binaries() {
    for llvm in LLVM_VERSIONS {
        let libraries = ["-DVALUE=1", "-DVALUE=2", "-DVALUE=3"].map(|value| {
            build("twin_library.cpp", llvm, false).args(["-shared", "-fPIC", value]).compile().path
        });
        let program = build("twins.cpp", llvm, false).args(["-rdynamic"]).compile();
        let direct = program.bare().args(&libraries).run().success();
        assert!(direct.ends_with("| 1 2 1 2 3 "), "LLVM {llvm}: {direct}");
        // Which copy of a shared template's kernel runs is for libomptarget to say.
        let launched = program.bare().env("LIBOMPTARGET_INFO", "0").args(&libraries).run();
        assert_eq!(direct, launched.success(), "LLVM {llvm}");
    }
}
