//! Mapping, one-sided calls and calls inside kernels on the doubles of both vendors' GPUs.

use diomp_tests::{Build, Failures, Gpu, GpuLog, GpuProgram, Route, Run, Stats};

const MIB: u64 = 1 << 20;
const KERNELS: &str = "tests/programs/gpu/kernels.c";

fn build(source: &str, gpu: Gpu) -> GpuProgram {
    Build::new(format!("tests/programs/{source}")).args(["-fopenmp-extensions"]).compile_for(gpu)
}

pub fn devices(gpu: Gpu) -> GpuProgram {
    Build::new("tests/programs/gpu/devices.c").compile_for(gpu)
}

pub fn kernels(gpu: Gpu) -> GpuProgram {
    Build::new(KERNELS).compile_for(gpu)
}

/// Runs all of a program's `cases` in one launch, as `one_sided/together.h` offers.
#[track_caller]
fn together(run: Run, mut cases: Vec<String>) {
    cases.retain(|case| case != "together");
    assert_eq!(run.arg("together").run().success().lines().collect::<Vec<_>>(), cases);
}

/// A counter's sum over the ranks of a run.
fn counted(run: Run, keys: &[&str]) -> Vec<u64> {
    let stats = Stats::default();
    run.stats(&stats).run().success();
    keys.iter().map(|key| stats.total(key)).collect()
}

fn sorted_lines(run: Run) -> Vec<String> {
    let mut lines: Vec<_> = run.run().success().lines().map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn unchanged_openmp_programs() {
    for source in ["mapping.c", "globals.c", "routines.c", "strided.c", "aggregates.cpp"] {
        for gpu in Gpu::ALL {
            let program = build(&format!("openmp/{source}"), gpu);
            Failures::check_side_by_side(&program.cases(), |case| {
                program.bare().gpus(4).arg(case).run().success();
            });
        }
    }
}

#[test]
fn the_one_sided_calls() {
    for source in ["transfers.c", "naming.c", "synchronization.c", "error_codes.c"] {
        for (gpu, hold) in Gpu::ALL.into_iter().zip(["0", "1"]) {
            let program = build(&format!("one_sided/{source}"), gpu);
            // The programs name device 0, which all ranks then share.
            let run = program.on(Route::Blocks, 3).gpus(4).env("OMP_DEFAULT_DEVICE", "0");
            together(run.env("DIOMP_HOLD_TRANSFERS", hold), program.cases());
        }
    }
}

#[test]
fn one_gpu_for_each_rank_for_all_ranks_and_several_for_each() {
    for gpu in Gpu::ALL {
        let program = devices(gpu);
        Failures::check_side_by_side(&program.cases(), |case| {
            for (route, cards) in [(Route::Shared, 1), (Route::Shared, 2), (Route::Fabric, 2)] {
                program.on(route, 2).gpus(cards).arg(case).run().success();
            }
        });
    }
}

#[test]
fn ranks_take_the_gpus_in_turn_unless_told() {
    let start = || devices(Gpu::Cuda).ranks(3).gpus(2).arg("each_rank_says_its_device");
    let expected =
        |devices: [u8; 3]| [0, 1, 2].map(|it| format!("rank {it}: device {} of 2", devices[it]));
    assert_eq!(sorted_lines(start()), expected([0, 1, 0]));
    assert_eq!(sorted_lines(start().env("OMP_DEFAULT_DEVICE", "1")), expected([1, 1, 1]));
}

/// A kernel that got another card's memory would fault, as the cards have no access to each other.
#[test]
fn devices_are_matched_to_cards_by_identity() {
    for (gpu, variable, order, architectures) in [
        (Gpu::Cuda, "CUDA_VISIBLE_DEVICES", "2,1,0", "sm_90,sm_90,sm_70"),
        (Gpu::Hip, "HIP_VISIBLE_DEVICES", "2,0,1", "gfx906,gfx90a,gfx90a"),
    ] {
        for case in ["between_a_ranks_devices", "between_ranks"] {
            let run = devices(gpu).ranks(2).gpus(3).env(variable, order).arg(case);
            let run =
                run.env("GPU_DOUBLE_ARCH", architectures).env("GPU_DOUBLE_NO_PEER_ACCESS", "1");
            run.run().success();
        }
    }
}

#[test]
fn the_stats_show_each_route() {
    let keys = ["bytes_ipc", "bytes_peer_to_peer", "bytes_pipelined"];
    for gpu in Gpu::ALL {
        let (program, log) = (devices(gpu), GpuLog::default());
        let near = program.ranks(2).gpus(2).gpu_log(&log).arg("between_ranks");
        assert_eq!(counted(near, &keys), [4 * MIB, 0, 0]);
        assert_eq!(log.total("bytes.ipc"), 4 * MIB);
        assert!(log.total("bytes.pageable") + log.total("bytes.pinned") < MIB / 4);

        let own = || program.bare().gpus(3).arg("between_a_ranks_devices");
        assert_eq!(counted(own(), &keys), [0, 2 * MIB, 0]);
        assert_eq!(counted(own().env("GPU_DOUBLE_NO_PEER_ACCESS", "1"), &keys), [0, 0, 0]);
        let far = program.on(Route::Fabric, 2).arg("between_ranks");
        assert_eq!(counted(far, &keys), [0, 0, 4 * MIB]);
    }
}

#[test]
fn ranks_that_see_only_their_own_gpu() {
    let program = devices(Gpu::Cuda);
    let start = || {
        let script = r#"CUDA_VISIBLE_DEVICES=$PMI_RANK exec "$0" between_ranks"#;
        let run = Run::new(diomp_tests::diomp()).args(["run", "-n", "2", "sh", "-c", script]);
        program.prepare(run.arg(&program.program.path)).gpus(2)
    };
    start().run().success();
    let apart = || start().env("GPU_DOUBLE_NO_PEER_ACCESS", "1");
    apart().run().failure(&["open the peer's GPU memory", "DIOMP_TRANSPORT=fabric"]);
    apart().env("DIOMP_TRANSPORT", "fabric").run().success();
}

#[test]
fn both_of_hips_flags_for_ipc() {
    devices(Gpu::Hip)
        .ranks(2)
        .env("GPU_DOUBLE_DRIVER", "60342134")
        .arg("between_ranks")
        .run()
        .success();
}

#[test]
fn streams_are_bounded_and_strides_take_no_call_for_each_row() {
    for (gpu, copies) in [
        (Gpu::Cuda, ["cuMemcpyAsync", "cuMemcpy3DAsync"]),
        (Gpu::Hip, ["hipMemcpyAsync", "hipMemcpy2DAsync"]),
    ] {
        let logged = |case| {
            let log = GpuLog::default();
            devices(gpu).ranks(2).gpu_log(&log).arg(case).run().success();
            log
        };
        // libomptarget has streams of its own.
        let more = logged("many_small_puts").total("peak.streams")
            - logged("each_rank_says_its_device").total("peak.streams");
        assert!((2..=2 * 7).contains(&more), "{more} more streams");
        let strided = logged("strided");
        let calls: u64 = copies.iter().map(|name| strided.total(name)).sum();
        assert!((8..50).contains(&calls), "{calls} copies");
    }
}

#[test]
fn a_small_card_gets_back_what_peers_had_open() {
    for gpu in Gpu::ALL {
        let run = devices(gpu).ranks(2).gpus(2).env("GPU_DOUBLE_CAPACITY", (512 * MIB).to_string());
        run.arg("memory_that_a_peer_has_used_is_given_back").run().success();
    }
}

/// On the CPU device they are plain calls, unless they are built as for a GPU.
#[test]
fn calls_inside_kernels_on_the_cpu_device() {
    for (llvm, flags) in [(22, None), (22, Some("-D__DIOMP_GPU__")), (19, None)] {
        let program = Build::new(KERNELS).llvm(llvm).args(flags).compile();
        together(program.on(Route::Blocks, 3), program.cases());
    }
}

/// Each case also runs alone, so that its kernel is the first to call.
#[test]
fn calls_inside_kernels_on_gpus() {
    let [cuda, hip] = Gpu::ALL.map(kernels);
    together(hip.on(Route::Blocks, 3).gpus(1), hip.cases());
    let mut cases = cuda.cases();
    cases.retain(|case| case != "together");
    Failures::check_side_by_side(&cases, |case| {
        for run in [cuda.bare(), hip.bare(), cuda.on(Route::Blocks, 3).gpus(2)] {
            run.arg(case).run().success();
        }
    });
}

#[test]
fn kernels_ask_their_host_only_for_what_they_cannot_reach() {
    let program = kernels(Gpu::Cuda);
    let start = |case| program.ranks(2).gpus(2).arg(case);
    let requests = |run| counted(run, &["kernel_requests"])[0];
    // 400 puts, each with a signal and a fence.
    assert!(requests(start("every_thread_puts")) < 40);
    assert!(requests(start("every_thread_puts").env("GPU_DOUBLE_NO_PEER_ATOMICS", "1")) >= 400);
    for case in ["every_thread_puts", "put_and_get", "a_ring_within_one_kernel", "pointers"] {
        start(case).arg("apart").env("GPU_DOUBLE_NO_PEER_ACCESS", "1").run().success();
    }
}
