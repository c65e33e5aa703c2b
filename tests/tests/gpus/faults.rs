//! What a program built for a GPU says when that is missing, full or failing.

use crate::hidden::hiding_the_drivers;
use crate::runtime::devices;
use diomp_tests::{Build, Gpu, GpuProgram, Run};

fn faults(gpu: Gpu) -> GpuProgram {
    Build::new("tests/programs/faults/gpu.c").compile_for(gpu)
}

/// It runs on the host and says why, ends if that is forbidden, and is quiet if that is asked for.
#[track_caller]
fn goes_without(start: impl Fn() -> Run, words: &[&str]) {
    let start = || start().arg("each_rank_says_its_device");
    let outcome = start().run();
    assert!(outcome.status.success() && outcome.stdout.contains("host"), "{outcome}");
    let said: Vec<_> = outcome.stderr.lines().filter(|line| line.starts_with("diomp")).collect();
    let has_all = words.iter().chain(&["run on the host"]).all(|word| said[0].contains(word));
    assert!(said.len() == 1 && has_all, "{outcome}");

    let outcome = start().env("OMP_TARGET_OFFLOAD", "mandatory").run();
    assert!(!outcome.status.success() && outcome.stderr.contains(words[0]), "{outcome}");
    start().env("OMP_TARGET_OFFLOAD", "disabled").run().success();
}

#[test]
fn no_driver() {
    let folder = hiding_the_drivers();
    for (gpu, words) in [
        (Gpu::Cuda, ["cannot load the CUDA driver", "Install NVIDIA's driver"]),
        (Gpu::Hip, ["cannot load the HIP driver", "Install ROCm's HIP runtime"]),
    ] {
        goes_without(|| devices(gpu).program.bare().library_folder(folder.path()), &words);
    }
}

#[test]
fn no_device() {
    goes_without(|| devices(Gpu::Cuda).bare().gpus(0), &["NO_DEVICE", "CUDA_VISIBLE_DEVICES"]);
    goes_without(|| devices(Gpu::Hip).bare().gpus(0), &["NoDevice", "ROCR_VISIBLE_DEVICES"]);
}

#[test]
fn a_card_that_the_program_was_not_built_for() {
    let start = |gpu, architecture| devices(gpu).bare().env("GPU_DOUBLE_ARCH", architecture);
    goes_without(|| start(Gpu::Cuda, "sm_80"), &["built for sm_90", "--offload-arch=sm_80"]);
    goes_without(|| start(Gpu::Hip, "gfx908"), &["built for gfx90a", "--offload-arch=native"]);
}

#[test]
fn an_old_driver() {
    for (version, words) in [
        ("11020", ["it is for CUDA 11.2", "diomp needs 11.4"]),
        ("11080", ["it is for CUDA 11.8", "built with 12.0"]),
    ] {
        let run = devices(Gpu::Cuda).bare().env("GPU_DOUBLE_DRIVER", version);
        run.arg("between_ranks").run().failure(&words).failure(&["Update the driver"]);
    }
}

#[test]
fn a_card_that_is_hidden_from_hip_alone() {
    let run = devices(Gpu::Hip).bare().gpus(2).env("HIP_VISIBLE_DEVICES", "1");
    run.arg("between_ranks").run().failure(&["HIP does not", "ROCR_VISIBLE_DEVICES"]);
}

#[test]
fn memory_exhausted() {
    for gpu in Gpu::ALL {
        let run = faults(gpu).bare().env("GPU_DOUBLE_CAPACITY", (160 << 20).to_string());
        let words = ["`large[0:size]`", "out of memory on device 0", "200 MiB", "is free", "-smi"];
        run.arg("too_large_a_map").run().failure(&words);
    }
}

#[test]
fn no_ipc() {
    for gpu in Gpu::ALL {
        let start =
            |ranks| devices(gpu).ranks(ranks).env("GPU_DOUBLE_NO_IPC", "1").arg("between_ranks");
        start(2).run().failure(&[
            "ompx_put",
            "open the peer's GPU memory",
            "DIOMP_TRANSPORT=fabric",
        ]);
        start(2).env("DIOMP_TRANSPORT", "fabric").run().success();
        start(1).run().success();
    }
}

/// Each is a call that only diomp makes, with a case that reaches it.
#[test]
fn every_failure_of_the_driver_is_named_and_ends_the_job() {
    let given_back = "memory_that_a_peer_has_used_is_given_back";
    for (cuda, hip, case) in [
        ("cuCtxPushCurrent", "hipSetDevice", "between_ranks"),
        ("cuMemcpyAsync", "hipMemcpyAsync", "between_ranks"),
        ("cuMemcpy3DAsync", "hipMemcpy2DAsync", "strided"),
        ("cuMemsetD8Async", "hipMemsetAsync", "between_ranks"),
        ("cuStreamQuery", "hipStreamQuery", "between_ranks"),
        ("cuEventRecord", "hipEventRecord", "many_small_puts"),
        ("cuEventQuery", "hipEventQuery", "many_small_puts"),
        ("cuIpcOpenMemHandle", "hipIpcOpenMemHandle", "between_ranks"),
        ("cuIpcCloseMemHandle", "hipIpcCloseMemHandle", given_back),
        ("cuMemFree", "hipFree", given_back),
    ] {
        for (gpu, function) in Gpu::ALL.into_iter().zip([cuda, hip]) {
            let run = devices(gpu).ranks(2).env("GPU_DOUBLE_FAIL", format!("{function}:*:700"));
            // On one card, a rank could run out of memory before the failing call is made.
            let run = run.gpus(if case == given_back { 2 } else { 1 });
            let run = run.env("GPU_DOUBLE_FAIL_RANK", "1").env("GPU_DOUBLE_CAPACITY", "536870912");
            run.arg(case).run().failure(&["rank 1", function, "failed with", "llegal"]);
        }
    }
}

#[test]
fn mistakes_inside_kernels() {
    let start = |ranks, case| faults(Gpu::Cuda).ranks(ranks).arg(case);
    start(2, "a_kernel_puts_too_far").run().failure(&["ompx_put in a kernel", "past the end"]);
    let waits = start(1, "a_kernel_waits_in_vain").env("DIOMP_TIMEOUT", "0.2");
    waits.run().failure(&["ompx_signal_wait in a kernel", "a signal to reach 3, from 0"]);
    start(2, "a_kernel_waits_for_a_rank_that_has_exited").run().failure(&["rank 1 exited"]);
    let words = ["device_bcast at tests/programs/faults/gpu.c:", "no member 5"];
    start(1, "a_directive_in_a_kernel_has_a_bad_root").run().failure(&words);
}
