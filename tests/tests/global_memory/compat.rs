//! `diomp/compat.h`: programs that were written for the original DiOMP.

use diomp_tests::{Build, Failures, Gpu, Program, Route};

const SIZE: &str = "OMP_DISTRIBUTED_MEM_SIZE";

fn build(source: &str) -> Build {
    Build::new(format!("tests/programs/compat/{source}")).args(["-DDIOMP_COMPAT", "-pedantic"])
}

fn c_build() -> Build {
    build("calls.c").source("tests/programs/compat/other.c").args(["-std=gnu99"])
}

fn c_program() -> Program {
    c_build().compile()
}

#[test]
fn the_calls_mean_what_they_did() {
    let (c, cpp) =
        (c_program(), build("calls.cpp").args(["-std=c++11", "-Wno-vla"]).llvm(19).compile());
    let mut failures = Failures::default();
    for case in ["host", "one_device", "all_devices"] {
        for (name, run) in [
            ("C, held", c.ranks(3).env("DIOMP_HOLD_TRANSFERS", "1")),
            ("C, between nodes", c.on(Route::Fabric, 3)),
            ("C++", cpp.ranks(3)),
        ] {
            failures.check(format!("{case} in {name}"), || drop(run.arg(case).run().success()));
        }
    }
    cpp.ranks(3).arg("spellings").run().success();
}

#[test]
fn the_calls_for_devices_work_on_gpus() {
    let program = c_build().compile_for(Gpu::Cuda);
    for case in ["one_device", "all_devices"] {
        let run = program.ranks(3).gpus(3).env("OMP_TARGET_OFFLOAD", "mandatory");
        run.arg(case).run().success();
    }
}

#[test]
fn a_size_is_a_limit_and_the_call_overrides_the_variable() {
    for (call, sizes) in [("0", "2097152 2097152\n"), ("4", "4096 8192\n")] {
        let outcome = c_program().ranks(2).args(["sized", call]).env(SIZE, "2MB").run();
        let is_explained = outcome.stderr.contains("17 bytes do not fit in a segment of");
        assert!(outcome.status.success() && is_explained, "{outcome}");
        assert_eq!(outcome.stdout, sizes);
    }
    // There it would size the devices' heaps, which grow by themselves.
    c_program().ranks(3).arg("one_device").env(SIZE, "1000GB").run().success();
}

#[test]
fn misuse_is_explained() {
    let run = |case| c_program().ranks(2).arg(case);
    run("not_started").run().failure(&["llvm_omp_distributed_alloc", "Call __init_diomp"]);
    run("some_devices").run().failure(&["ompx_dbcast", "mapped on 2 of this rank's"]);
    run("unequal_allocations").run().failure(&["llvm_omp_distributed_alloc", SIZE]);
    run("not_a_reduction").run().failure(&["is not an operation"]);
    run("host").env(SIZE, "lots").run().failure(&["__init_diomp", SIZE, "lots"]);
    run("host").env(SIZE, "100T").run().failure(&["__init_diomp", SIZE]);
}
