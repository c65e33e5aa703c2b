//! Fortran programs on the CPU device, and the `diomp` module.

use diomp_tests::{Build, Program, Route, Run, diomp};

fn program(name: &str) -> Program {
    Build::new(format!("tests/programs/fortran/{name}.f90")).args(["-O2"]).compile()
}

#[test]
fn constructs_and_arrays() {
    // libomp allows a league no more threads than there are cores.
    let run = || program("device").bare().env("KMP_TEAMS_THREAD_LIMIT", "4");
    assert_eq!(run().run().success(), "done\n");
    assert_eq!(run().env("DIOMP_CHECK", "1").run().success(), "done\n");
    let through_libomptarget = run().env("LIBOMPTARGET_INFO", "0");
    assert_eq!(through_libomptarget.run().success(), "done\n");
}

#[test]
fn an_array_with_gaps_is_not_mapped_as_if_it_had_none() {
    program("device").bare().arg("gaps").run().failure(&["target at add_one:", "has gaps"]);
}

#[test]
fn a_section_with_gaps_is_not_mapped_either() {
    let outcome = program("device").bare().arg("section").run();
    let is_named = outcome.stderr.contains("device.f90:") && outcome.stderr.contains("has gaps");
    assert!(!outcome.status.success() && is_named, "{outcome}");
}

#[test]
fn a_kernel_is_no_part_of_the_hosts_team() {
    assert_eq!(program("host_threads").ranks(2).run().success(), "300 11 0 10 10\n");
}

#[test]
fn teams_reduce_on_the_host() {
    let run = program("host_teams").bare().env("KMP_TEAMS_THREAD_LIMIT", "8");
    assert_eq!(run.run().success(), "done\n");
}

#[test]
fn a_stop_in_a_kernel_gives_its_status_while_other_threads_run() {
    for _ in 0..5 {
        let outcome = program("device").bare().arg("stop").run();
        assert_eq!(outcome.status.code(), Some(3), "{outcome}");
    }
}

#[test]
fn the_module_on_every_route() {
    let api = program("api");
    assert_eq!(api.bare().run().success(), "done\n");
    for &route in Route::distinct(3) {
        let run = api.on(route, 3).env("DIOMP_HOLD_TRANSFERS", "1");
        assert_eq!(run.run().success(), "done\n".repeat(3), "{route:?}");
    }
}

#[test]
fn an_error_names_the_array_and_loses_no_output() {
    let outcome = program("api").ranks(2).arg("no_match").run().failure(&["`lonely` (no_match:"]);
    for rank in 0..2 {
        assert!(
            outcome.stdout.contains(&format!("before the failure on rank {rank}")),
            "{outcome}"
        );
    }
}

#[test]
fn a_halo_exchange_gives_the_answer_of_one_rank() {
    // At -O0, which links the same bitcode without optimizing it.
    let halo = Build::new("examples/halo.f90").args(["-O0"]).compile();
    assert_eq!(halo.bare().run().success(), "the strip holds 4400.2682\n");
    for &route in Route::distinct(2) {
        assert_eq!(halo.on(route, 2).run().success(), "the strip holds 4400.2682\n", "{route:?}");
    }
}

#[test]
fn the_driver_passes_on_what_flang_says_and_adds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let compile = |text: &str, flags: &[&str]| {
        std::fs::write(folder.path().join("axpy.f90"), text).unwrap();
        let run = Run::new(diomp()).args(["fc", "-c", "axpy.f90"]).args(flags);
        run.current_dir(folder.path())
    };
    let axpy = "subroutine axpy(n, a, x, y)\nreal(8) a, x(n), y(n)\n\
        !$omp target teams distribute parallel do\ndo i = 1, n\ny(i) = a * x(i) + y(i)\nend do\nend";
    assert_eq!(compile(axpy, &[]).run().stderr, "");
    let remarks = compile(axpy, &["-O3", "--offload-device-only", "-Rpass=loop-vectorize"]).run();
    assert!(remarks.stderr.contains("vectorized loop"), "{remarks}");
    let wrong = compile("x = = 1\nend", &[]).run();
    assert!(wrong.status.code() == Some(1) && wrong.stderr.contains("axpy.f90:1:3"), "{wrong}");
    let for_gpu = compile(axpy, &["--offload-arch=sm_90"]).run();
    for_gpu.failure(&["Fortran for a GPU", "DIOMP_LLVM"]);
    compile(axpy, &[]).env("DIOMP_LLVM", "19").run().failure(&["Fortran needs LLVM 22"]);
}
