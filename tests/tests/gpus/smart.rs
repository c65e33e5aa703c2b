//! Metadirectives, smart data transfer and tiles, on the doubles of both vendors' GPUs.

use diomp_tests::{Build, Failures, Gpu, GpuLog, GpuProgram, Run, Stats, diomp};

const MIB: u64 = 1 << 20;
/// Of each array of `large.c`.
const LARGE: u64 = 24 * MIB;

fn program(source: &str, gpu: Gpu) -> GpuProgram {
    Build::new(format!("tests/programs/smart/{source}")).compile_for(gpu)
}

fn start(program: &GpuProgram, arguments: &str) -> Run {
    program.bare().env("OMP_WAIT_POLICY", "passive").args(arguments.split(' '))
}

/// Its output, diomp's counters and the doubles'.
fn measure(run: Run) -> (String, impl Fn(&str) -> u64, GpuLog) {
    let (stats, log) = (Stats::default(), GpuLog::default());
    let output = run.stats(&stats).gpu_log(&log).run().success();
    (output, move |key: &str| stats.total(key), log)
}

fn copy_calls(log: &GpuLog) -> u64 {
    let names = ["cuMemcpyAsync", "cuMemcpy3DAsync", "hipMemcpyAsync", "hipMemcpy2DAsync"];
    names.iter().map(|name| log.total(name)).sum()
}

/// A card on which diomp finds about `bytes` free, beside what it leaves to the driver.
fn with_free(run: Run, bytes: u64) -> Run {
    run.env("GPU_DOUBLE_CAPACITY", (64 * MIB + bytes).to_string())
}

#[test]
fn metadirectives_choose_at_run_time() {
    for gpu in Gpu::ALL {
        let program = program("metadirective.c", gpu);
        Failures::check_side_by_side(&program.cases(), |case| {
            start(&program, case).run().success();
        });
    }
}

#[test]
fn a_selector_that_no_kernel_can_have_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (gpu, selector) in Gpu::ALL.into_iter().zip(["ompx_fastest", "ompx_becomes(i > n)"]) {
        let source = format!(
            "int main(int n, char **words) {{\n#pragma omp target parallel for\n\
             for (int i = 0; i < 9; i++) {{\n\
             #pragma omp metadirective when(user={{{selector}}}: simd)\n\
             for (int j = 0; j < n; j++) words[j] = 0;\n}}\n}}\n"
        );
        std::fs::write(folder.path().join("a.c"), source).unwrap();
        let run = Run::new(diomp()).args(["cc", "a.c", &format!("--offload-arch={}", gpu.arch())]);
        let outcome = run.current_dir(&folder).run();
        let says_why = outcome.stderr.contains("kernel cannot use ompx_fastest, or ompx_becomes");
        assert!(!outcome.status.success() && says_why, "{outcome}");
    }
}

#[test]
fn loops_give_the_serial_result() {
    for (gpu, returns) in Gpu::ALL.into_iter().zip([["sync", "auto"], ["auto", "end"]]) {
        let program = program("loops.c", gpu);
        let mut cases = program.cases();
        cases.retain(|case| !case.starts_with("fault"));
        Failures::check_side_by_side(&cases, |case| {
            let caps = ["", if case.starts_with("whole") { "4M" } else { "400K" }];
            for (cap, when) in caps.into_iter().zip(returns) {
                let run = start(&program, case).gpus(2).env("DIOMP_DEVICE_MEMORY", cap);
                run.env("DIOMP_SMART_RETURN", when).run().success();
            }
        });
        program.ranks(3).arg("whole_for_a_put").run().success();
    }
}

#[test]
fn a_wavefronts_subscripts_reach_a_band() {
    for gpu in Gpu::ALL {
        let program = program("wavefront.c", gpu);
        for when in ["sync", "async", "end"] {
            let run = start(&program, "inferred 400").env("DIOMP_SMART_RETURN", when);
            let (written, stats, log) = measure(run);
            assert_eq!(stats("bytes_from_device").to_string(), written.trim());
            assert!(stats("device_peak_bytes") < 2 * 4 * 401 * 401 / 8);
            // A diagonal has hundreds of elements.
            assert!(copy_calls(&log) < 8 * stats("kernels"), "{} calls", copy_calls(&log));
        }
        for case in ["the_papers_figure 100", "entered_and_exited 100"] {
            start(&program, case).env("DIOMP_DEVICE_MEMORY", "40K").run().success();
        }
    }
}

#[test]
fn strided_elements_are_packed_into_pinned_buffers() {
    for gpu in Gpu::ALL {
        let (_, stats, log) = measure(start(&program("large.c", gpu), "every_other_element"));
        assert_eq!([stats("bytes_to_device"), stats("bytes_from_device")], [LARGE / 2; 2]);
        assert!(log.total("bytes.pinned") >= LARGE && log.total("bytes.pageable") < 4096);
        assert!(copy_calls(&log) < 16, "{} calls", copy_calls(&log));
    }
}

#[test]
fn tiles_fit_what_the_card_has_free() {
    for gpu in Gpu::ALL {
        let run = || start(&program("large.c", gpu), "a_stencil");
        assert_eq!(measure(run()).1("kernels"), 1);
        for run in [with_free(run(), 16 * MIB), run().env("DIOMP_DEVICE_MEMORY", "16M")] {
            let (_, stats, log) = measure(run);
            assert!(stats("kernels") > 3 && stats("device_peak_bytes") <= 16 * MIB);
            assert!(log.total("bytes.pinned") >= 2 * LARGE - 8);
        }
        let remarks = with_free(run(), 16 * MIB).env("DIOMP_REMARKS", "1").run().stderr;
        assert!(remarks.contains("double-buffered"), "{remarks}");
    }
}

#[test]
fn a_small_loop_is_tiled_on_a_card_that_is_nearly_full() {
    let run = with_free(start(&program("large.c", Gpu::Cuda), "every_other_element"), 8 * MIB);
    assert!(measure(run).1("device_peak_bytes") <= 8 * MIB);
}

#[test]
fn a_loop_is_tiled_if_its_room_is_taken_meanwhile() {
    // When the loop is planned the card gives no answer, which counts as room enough.
    let run = start(&program("large.c", Gpu::Cuda), "a_stencil");
    let run = run.env("GPU_DOUBLE_FAIL", "cuMemGetInfo:1:999,cuMemGetInfo:2:999");
    let run = run.env("GPU_DOUBLE_CAPACITY", (40 * MIB).to_string());
    assert!(measure(run).1("kernels") > 1);
}

#[test]
fn without_pinned_memory_it_says_so_and_goes_on() {
    for (gpu, function) in Gpu::ALL.into_iter().zip(["cuMemHostAlloc", "hipHostMalloc"]) {
        let run = start(&program("large.c", gpu), "a_stencil");
        let outcome = run.env("GPU_DOUBLE_FAIL", format!("{function}:*:2")).run();
        let says = ["note", "pinned", function].iter().all(|word| outcome.stderr.contains(word));
        assert!(
            outcome.status.success() && says && outcome.stderr.lines().count() == 1,
            "{outcome}"
        );
    }
}

#[test]
fn what_cannot_fit_or_be_copied_is_an_error() {
    for (gpu, function) in Gpu::ALL.into_iter().zip(["cuMemcpy3DAsync", "hipMemcpy2DAsync"]) {
        let run = start(&program("loops.c", gpu), "whole_for_an_indirect_subscript");
        with_free(run, MIB).run().failure(&["loops.c:", "`a[0:N]`", "has room for", "ompx_reads"]);
        let run = start(&program("large.c", gpu), "every_other_element");
        run.env("GPU_DOUBLE_FAIL", format!("{function}:2:700")).run().failure(&[function]);
    }
}

#[test]
fn align_fills_the_matrices_that_the_host_does() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for (name, length) in [("a.fa", 70), ("b.fa", 50)] {
        let bases: String =
            (0..length).filter_map(|_| random.choice(['A', 'C', 'G', 'T'])).collect();
        std::fs::write(folder.path().join(name), format!(">x\n{bases}\n")).unwrap();
    }
    let build = Build::app("align");
    for (gpu, gap) in Gpu::ALL.into_iter().zip(["5,1", "4"]) {
        let program = build.compile_for(gpu);
        let run = |options: &str| {
            start(&program, &format!("a.fa b.fa --checksum --gap {gap} {options}"))
                .current_dir(&folder)
        };
        let expected = run("--mode full --variant serial").run().success();
        for (mode, cap) in
            [("naive", ""), ("full", ""), ("sync", "8K"), ("async", ""), ("auto", "8K")]
        {
            let run = run(&format!("--mode {mode} --medium 10 --large 40"));
            let (output, _, log) = measure(run.env("DIOMP_DEVICE_MEMORY", cap));
            assert!(output == expected && log.total("kernels") > 30, "{mode}: {output}");
        }
    }
}
