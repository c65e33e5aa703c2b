//! `diomp doctor`.

use crate::support::{Run, Scratch};
use diomp_base::LLVM_VERSIONS;

#[test]
fn a_healthy_machine_is_reported_in_full() {
    let scratch = Scratch::new();
    let mut doctor = scratch.diomp("doctor");
    doctor.env("DIOMP_STATS", "stats-%r.json").env("DIOMP_TRACE", "trace.json");
    let report = doctor.run().quietly();
    assert_eq!(report.matches("ran on 2 ranks").count(), LLVM_VERSIONS.len(), "{report}");
    for part in ["libdiomp.so", "cores", "huge pages", "shared memory", "stats-%r.json", "Ready."] {
        assert!(report.contains(part), "{part} in {report}");
    }
    for part in ["bin/flang", "(sm_90)", "CUDA in /", "(gfx90a)", "device libraries in /"] {
        assert!(report.contains(part), "{part} in {report}");
    }
    assert_eq!(scratch.shell("ls -A").run().quietly(), "home\n", "it left files behind");
}

#[test]
fn the_route_between_machines_is_named_or_explained() {
    for (provider, interface, words) in [
        ("builtin", "lo", "own TCP on lo"),
        ("tcp", "lo", "tcp;ofi_rxm on lo"),
        ("builtin", "nowhere0", "not possible"),
    ] {
        let (scratch, names) = (Scratch::new(), ["DIOMP_PROVIDER", "DIOMP_INTERFACE"]);
        let report = scratch
            .diomp("doctor")
            .env(names[0], provider)
            .env(names[1], interface)
            .run()
            .quietly();
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn what_stops_a_program_is_named_and_fails_the_check() {
    for (name, value, explanation) in [
        ("DIOMP_LLVM", "14", "Use LLVM 22 or 19"),
        ("DIOMP_DEVICE_MEMORY", "16Q", "\"16Q\" is not a size"),
        ("DIOMP_CACHE_DIR", "/dev/null/cache", "cannot unpack"),
        ("OMP_TARGET_OFFLOAD", "disabled", "cannot run a test program"),
    ] {
        let result = Scratch::new().diomp("doctor").env(name, value).run();
        assert!(result.code == Some(1) && result.stdout.contains(explanation), "{result:?}");
    }
}
