//! A GPU's memory between nodes: directly with `FI_HMEM`, or else through pinned buffers.

use crate::runtime::kernels;
use diomp_tests::{Build, Gpu, GpuLog, GpuProgram, Route, Run, Stats, diomp};

const HMEM: &str = "STRICT_FABRIC_HMEM";
const LIMIT: &str = "STRICT_FABRIC_HMEM_LIMIT";
/// What each rank moves to and from the buffers of `a_large_buffer_and_a_small_one`.
const LARGE: u64 = 200_000;
const SMALL: u64 = 60_000;

fn program(gpu: Gpu) -> GpuProgram {
    Build::new("tests/programs/gpu/network.c").compile_for(gpu)
}

fn with_hmem(run: Run, seed: usize) -> Run {
    run.on_strict_fabric(seed).env(HMEM, "rdma")
}

/// Ranks each on a node of their own, where only rank 0's network has `FI_HMEM`.
fn mixed(gpu: Gpu, ranks: usize) -> Run {
    let script = format!(r#"[ "$PMI_RANK" = 0 ] && export {HMEM}=rdma; exec "$0" "$@""#);
    let run = Run::new(diomp()).args(["run", "-n", &ranks.to_string(), "sh", "-c", &script]);
    let run = run.arg(program(gpu).program.path).env("DIOMP_TRANSPORT", "fabric");
    program(gpu).prepare(run).on_strict_fabric(2)
}

/// The direct and the pipelined bytes of the first two ranks, and the remarks.
fn routes(run: Run) -> ([[u64; 2]; 2], String) {
    let stats = Stats::default();
    let outcome = run.stats(&stats).env("DIOMP_REMARKS", "1").run();
    assert!(outcome.status.success(), "{outcome}");
    let (ranks, keys) = (stats.ranks(), ["bytes_gpu_direct", "bytes_pipelined"]);
    ([0, 1].map(|rank| keys.map(|key| ranks[rank][key].as_u64().unwrap())), outcome.stderr)
}

fn counted(gpu: Gpu) -> Run {
    program(gpu).on(Route::Fabric, 2).arg("a_large_buffer_and_a_small_one")
}

/// Returns how many bytes of the GPUs' memory were registered at the most.
fn run_all(gpu: Gpu, run: Run) -> u64 {
    let log = GpuLog::default();
    run.arg("all").gpu_log(&log).run().success();
    // libomptarget makes 32 for CUDA.
    let most = if gpu == Gpu::Cuda { 32 + 8 } else { 8 };
    let streams = log.by_rank("peak.streams");
    assert!(streams.values().all(|count| (1..=most).contains(count)), "{streams:?}");
    log.total("peak.memory.on_bus")
}

#[test]
fn every_transfer_through_the_pipeline() {
    let [cuda, hip] = Gpu::ALL;
    assert_eq!(run_all(cuda, program(cuda).on(Route::Fabric, 3).on_strict_fabric(1)), 0);
    assert_eq!(run_all(hip, program(hip).on(Route::Blocks, 3)), 0);
}

#[test]
fn every_transfer_with_hmem() {
    let [cuda, hip] = Gpu::ALL;
    let as_on_cxi = program(cuda).on(Route::Blocks, 3).env("STRICT_FABRIC_NO_MR_LOCAL", "1");
    assert_ne!(run_all(cuda, with_hmem(as_on_cxi, 4)), 0);
    assert_ne!(run_all(hip, with_hmem(program(hip).on(Route::Fabric, 2), 5)), 0);
}

#[test]
fn ranks_may_differ_in_hmem() {
    assert_ne!(run_all(Gpu::Cuda, mixed(Gpu::Cuda, 2)), 0);
    let (bytes, remarks) = routes(mixed(Gpu::Hip, 2).arg("a_large_buffer_and_a_small_one"));
    assert_eq!(bytes, [[0, LARGE + SMALL]; 2]);
    assert!(remarks.contains("rank 1: remark") && !remarks.contains("rank 0"), "{remarks}");
}

/// The card is the first of the machine, and the second of the driver.
#[test]
fn hmem_is_direct_on_any_card() {
    for (gpu, visible) in Gpu::ALL.into_iter().zip(["CUDA", "ROCR"]) {
        let run = counted(gpu).gpus(3).env(&format!("{visible}_VISIBLE_DEVICES"), "2,0");
        let (bytes, remarks) = routes(with_hmem(run.env("OMP_DEFAULT_DEVICE", "1"), 3));
        assert_eq!((bytes, &*remarks), ([[LARGE + SMALL, 0]; 2], ""));
    }
}

#[test]
fn a_buffer_that_is_refused_takes_the_pipeline_alone_and_says_so() {
    for (gpu, limit, direct, remedy) in [
        (Gpu::Cuda, "1000000", SMALL, "nvidia-peermem"),
        (Gpu::Hip, "1000000", SMALL, "amdgpu"),
        (Gpu::Hip, "0", 0, "--with-rocr"),
    ] {
        let (bytes, said) = routes(with_hmem(counted(gpu), 1).env(LIMIT, limit));
        assert_eq!(bytes, [[direct, LARGE + SMALL - direct]; 2]);
        assert!(said.matches(remedy).count() == 2 && !said.contains("remark"), "{said}");
    }
}

/// The doubles abort if memory is freed while the network has it, and the card fits only one.
#[test]
fn a_chunk_leaves_the_network_before_it_is_freed() {
    for (gpu, free) in Gpu::ALL.into_iter().zip(["cuMemFree", "hipFree"]) {
        let log = GpuLog::default();
        let run = program(gpu).on(Route::Fabric, 2).gpu_log(&log);
        let run = run.env("GPU_DOUBLE_CAPACITY", (512 << 20).to_string());
        // Each node has a card of its own.
        let run = run.env_remove("GPU_DOUBLE_MACHINE");
        let run = run.arg("buffers_that_the_network_has_used_are_freed");
        assert_eq!(routes(with_hmem(run, 2)).0, [[3 * 100_000, 0]; 2]);
        assert!(log.total(free) >= 4 && log.total("peak.memory.on_bus") >= 2 * (380 << 20));
        assert_eq!(log.total("memory.on_bus"), 0);
    }
}

#[test]
fn the_pipeline_serves_where_hmem_cannot_and_says_why() {
    let run = || counted(Gpu::Cuda);
    let failing = run().env("GPU_DOUBLE_FAIL", "cuPointerSetAttribute:*:801");
    for (run, why) in [
        (run(), "TCP on lo does not offer FI_HMEM"),
        (run().on_strict_fabric(1).env(HMEM, "claimed"), "does not offer FI_HMEM"),
        (run().on_strict_fabric(1).env(HMEM, "copies"), "only by copying"),
        (with_hmem(failing, 1), "cuPointerSetAttribute failed"),
    ] {
        let (bytes, remarks) = routes(run);
        assert_eq!(bytes, [[0, LARGE + SMALL]; 2]);
        assert_eq!(remarks.matches(why).count(), 2, "{remarks}");
    }
}

#[test]
fn short_rows_cost_no_call_each() {
    let calls = [["cuMemcpyAsync", "cuMemcpy3DAsync"], ["hipMemcpyAsync", "hipMemcpy2DAsync"]];
    for (gpu, [plain, strided]) in Gpu::ALL.into_iter().zip(calls) {
        let log = GpuLog::default();
        let run = program(gpu).on(Route::Fabric, 2).arg("many_short_rows").gpu_log(&log);
        let run = if gpu == Gpu::Cuda { with_hmem(run, 1) } else { run };
        assert_eq!(routes(run).0, [[0, 2 * 8 * 200_000]; 2]);
        // Two ranks make two transfers of four pieces, each with two ends.
        assert_eq!(log.total(strided), 32);
        assert!(log.total(plain) < 100, "{} calls", log.total(plain));
    }
}

#[test]
fn kernels_that_communicate_use_hmem_only_where_it_is_ordered() {
    let program = kernels(Gpu::Cuda);
    for (knob, is_ordered) in [("0", true), ("1", false)] {
        let run = program.on(Route::Fabric, 2).env("GPU_DOUBLE_NO_RDMA_ORDER", knob);
        let (bytes, remarks) = routes(with_hmem(run.arg("put_and_get"), 1));
        assert!(bytes.iter().all(|[direct, _]| (*direct > 0) == is_ordered), "{bytes:?}");
        assert_eq!(remarks.contains("in order"), !is_ordered, "{remarks}");
    }
}

#[test]
fn diomp_bench_names_the_card_and_each_route() {
    // Not with --build, as the doubles need a twin of the very same file.
    let source = Build::new("crates/diomp-cli/src/bench/library.c");
    let library = source.args(["-shared", "-fPIC"]).compile_for(Gpu::Cuda);
    let near = || {
        let run = Run::new(diomp()).args(["bench", "--library"]).arg(&library.program.path);
        let run = library.prepare(run);
        run.args("-n 2 --calls put,allreduce --memory device --sizes 2M --samples 1".split(' '))
    };
    let far = || near().env("DIOMP_TRANSPORT", "fabric");
    for (run, route) in
        [(near(), "IPC"), (far(), "pinned buffers"), (with_hmem(far(), 1), "direct with FI_HMEM")]
    {
        let report = run.run().success();
        assert!(report.contains("Test double") && report.contains(route), "{report}");
    }
}
