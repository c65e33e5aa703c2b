//! Collectives on the doubles of both vendors' GPUs, and the way that each call takes.

use crate::doctor::doctor;
use crate::hidden::hiding;
use diomp_tests::{Build, Failures, Gpu, GpuLog, GpuProgram, Route, Run, Stats, diomp};

const MIB: u64 = 1 << 20;
const LIBRARIES: [&str; 2] = ["libnccl.so.2", "librccl.so.1"];

fn program(gpu: Gpu) -> GpuProgram {
    Build::new("tests/programs/gpu/collectives.c").args(["-lm"]).compile_for(gpu)
}

/// Two ranks, each with a GPU of its own.
fn pair(gpu: Gpu, case: &str) -> Run {
    program(gpu).ranks(2).gpus(2).arg(case)
}

/// The last of two ranks alone gets `setting`, as in `NAME=value`.
fn pair_that_differs(gpu: Gpu, case: &str, setting: &str) -> Run {
    let script = format!(r#"[ $PMI_RANK = 0 ] || export {setting}; exec "$0" {case}"#);
    let run = Run::new(diomp()).args(["run", "-n", "2", "sh", "-c", &script]);
    program(gpu).prepare(run.arg(&program(gpu).program.path)).gpus(2)
}

fn library(gpu: Gpu) -> &'static str {
    ["NCCL", "RCCL"][gpu as usize]
}

fn without_library(run: Run) -> Run {
    run.env("DIOMP_COLLECTIVES", "own")
}

/// What a run that succeeded says of itself, and what the doubles saw.
struct Report {
    stats: Stats,
    remarks: String,
    log: GpuLog,
}

impl Report {
    #[track_caller]
    fn of(run: Run) -> Self {
        let (stats, log) = (Stats::default(), GpuLog::default());
        let outcome = run.stats(&stats).env("DIOMP_REMARKS", "1").gpu_log(&log).run();
        let only_remarks = outcome.stderr.lines().all(|line| line.contains(": remark: "));
        assert!(outcome.status.success() && only_remarks, "{outcome}");
        Self { stats, remarks: outcome.stderr, log }
    }

    /// Each rank must have counted the same.
    #[track_caller]
    fn library_made(&self, calls: u64) -> &Self {
        let ranks = self.stats.ranks();
        let is_right = ranks.iter().all(|stats| stats["vendor_collectives"] == calls);
        assert!(is_right, "not {calls} calls: {ranks:?}\n{}", self.remarks);
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.remarks.contains(words), "no remark has {words:?}:\n{}", self.remarks);
        self
    }
}

#[test]
fn our_own_path_agrees_with_the_serial_model() {
    for (gpu, placements) in [
        (Gpu::Cuda, [(Route::Shared, 3), (Route::Fabric, 2), (Route::Shared, 1)].as_slice()),
        (Gpu::Hip, &[(Route::Shared, 2), (Route::Blocks, 3)]),
    ] {
        let mut failures = Failures::default();
        for &(route, ranks) in placements {
            let run = without_library(program(gpu).on(route, ranks).gpus(2).arg("all"));
            failures.check(format!("{gpu:?}, {ranks}, {route:?}"), || drop(run.run().success()));
        }
    }
}

#[test]
fn copies_go_from_gpu_to_gpu_where_they_can() {
    for (gpu, open) in
        [(Gpu::Cuda, "cuIpcOpenMemHandle:*:1"), (Gpu::Hip, "hipIpcOpenMemHandle:*:1")]
    {
        let start = || without_library(pair(gpu, "one_broadcast"));
        let routes = |report: &Report| {
            ["bytes_ipc", "collective_bytes_staged"].map(|it| report.stats.total(it))
        };
        let direct = Report::of(start());
        assert_eq!(routes(direct.says("goes from GPU to GPU")), [MIB, 0]);
        assert_eq!(direct.log.total("bytes.ipc"), MIB);
        let staged = Report::of(start().env("GPU_DOUBLE_FAIL", open));
        assert_eq!(routes(staged.says("open the peer's GPU memory")), [0, 2 * MIB]);
        assert_eq!(staged.says("through the host's memory").log.total("bytes.registered"), 2 * MIB);
    }
}

#[test]
fn staging_takes_bounded_memory_and_does_without_pinning() {
    let start = || without_library(pair(Gpu::Cuda, "huge"));
    assert_eq!(Report::of(start()).log.total("peak.memory.registered"), 2 * 8 * MIB);
    Report::of(start().env("GPU_DOUBLE_FAIL", "cuMemHostRegister:*:2")).says("not pinned");
}

/// Of the 16 large calls, an alltoall in place is not the library's.
#[test]
fn the_library_makes_every_collective_with_one_communicator() {
    for (gpu, route) in [(Gpu::Cuda, Route::Shared), (Gpu::Hip, Route::Blocks)] {
        let report = Report::of(program(gpu).on(route, 3).gpus(3).arg("large"));
        report.library_made(15).says(&format!("goes through {} 2.21.5", library(gpu)));
        report.says(
            "ompx_alltoall in OMPX_WORLD goes through the host's memory, since it is in place",
        );
        let counted = ["ncclGetUniqueId", "ncclCommInitRankConfig", "communicators"];
        assert_eq!(counted.map(|it| report.log.total(it)), [1, 3, 0]);
    }
}

#[test]
fn the_library_serves_ranks_with_several_gpus() {
    for (gpu, ranks) in [(Gpu::Cuda, 2), (Gpu::Hip, 2), (Gpu::Cuda, 1)] {
        let report = Report::of(program(gpu).ranks(ranks).gpus(2 * ranks).arg("devices"));
        assert_eq!(report.library_made(15).log.total("ncclCommInitRankConfig"), 2 * ranks as u64);
    }
}

/// It has four operations on six integer types, and two on the four others.
#[test]
fn what_the_library_lacks_goes_our_own_way() {
    for gpu in Gpu::ALL {
        let report = Report::of(pair(gpu, "every_type_and_operation"));
        report.library_made(6 * 4 + 4 * 2).says("lacks OMPX_BXOR of OMPX_INT8");
        report.says("lacks OMPX_SUM of OMPX_INT16").says("lacks OMPX_MAX of OMPX_FLOAT");

        let report = Report::of(pair(gpu, "unfit_buffers"));
        report.library_made(2).says("on the host").says("not aligned").says("on two GPUs");
        report.says("on another GPU than in the group's first call");
    }
    Report::of(pair(Gpu::Cuda, "directives")).library_made(2);
    Report::of(pair(Gpu::Hip, "directives")).library_made(1).says("not global memory");
}

#[test]
fn calls_of_any_kind_follow_each_other() {
    for (gpu, route) in [(Gpu::Cuda, Route::Fabric), (Gpu::Hip, Route::Shared)] {
        let report = Report::of(program(gpu).on(route, 2).gpus(2).arg("random"));
        assert!(
            report.stats.total("vendor_collectives") > 2 * 5
                && report.stats.total("collective_bytes_staged") > MIB
        );
    }
}

#[test]
fn members_that_share_a_gpu_do_without() {
    for (gpu, route) in [(Gpu::Cuda, Route::Fabric), (Gpu::Hip, Route::Shared)] {
        let report = Report::of(program(gpu).on(route, 2).gpus(2).arg("shared_at_first"));
        report.library_made(2).says("since members share a GPU");
    }
}

#[test]
fn a_communicator_is_made_only_for_a_call_that_needs_it_and_ends_with_its_group() {
    for gpu in Gpu::ALL {
        assert_eq!(Report::of(pair(gpu, "small")).log.total("ncclGetUniqueId"), 0);
        let report = Report::of(pair(gpu, "groups_come_and_go"));
        let counted = ["ncclGetUniqueId", "peak.communicators", "communicators"];
        assert_eq!(counted.map(|it| report.library_made(6).log.total(it)), [3, 2, 0]);
        assert_eq!(
            Report::of(pair(gpu, "at_exit")).says("is exiting").log.total("communicators"),
            0
        );
    }
}

/// The double aborts if two communicators are in use at once.
#[test]
fn groups_take_turns_with_the_library() {
    for (gpu, route) in [(Gpu::Cuda, Route::Shared), (Gpu::Hip, Route::Fabric)] {
        Report::of(program(gpu).on(route, 2).gpus(2).arg("groups_at_once")).library_made(30);
    }
}

#[test]
fn the_library_is_not_used_from_a_kernel_or_beside_one() {
    for gpu in Gpu::ALL {
        Report::of(pair(gpu, "from_a_kernel")).library_made(0).says("comes from a kernel");
        let report = Report::of(pair(gpu, "beside_a_waiting_kernel"));
        assert_eq!(
            report.library_made(1).says("is running a kernel").log.total("communicators"),
            0
        );
    }
}

#[test]
fn all_do_without_if_one_lacks_the_library() {
    let folder = hiding(&LIBRARIES);
    let hidden = format!("LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH", folder.path().display());
    for gpu in Gpu::ALL {
        let missing = format!("cannot use {}", library(gpu));
        for (run, words) in [
            (pair(gpu, "one_sum").library_folder(folder.path()), missing.as_str()),
            (pair(gpu, "one_sum").env("GPU_DOUBLE_NCCL", "21304"), "2.13.4, which is too old"),
            (pair_that_differs(gpu, "one_sum", &hidden), "another rank cannot use"),
            (
                pair_that_differs(gpu, "one_sum", "DIOMP_COLLECTIVES=own"),
                "DIOMP_COLLECTIVES is own",
            ),
        ] {
            Report::of(run).library_made(0).says(words);
        }
    }
}

#[test]
fn a_failure_of_the_library_ends_the_job() {
    let failures = [
        ("ncclGetUniqueId:1:2", "ncclGetUniqueId gave error 2, unhandled system error"),
        ("ncclCommInitRankConfig:1:1", "ncclCommInitRankConfig gave error 1"),
        ("nccl.init:1:2", "ncclCommGetAsyncError gave error 2"),
        ("ncclAllReduce:2:4", "ncclAllReduce gave error 4, invalid argument: as it was told"),
        ("ncclGroupEnd:2:3", "ncclGroupEnd gave error 3"),
        ("nccl.run:1:6", "gave error 6, remote process exited"),
        ("ncclCommAbort:1:1", "ncclCommAbort gave error 1"),
    ];
    for (&(rule, words), gpu) in failures.iter().zip(Gpu::ALL.into_iter().cycle()) {
        // The last rank is the group's first member.
        let run = pair(gpu, "groups_come_and_go").env("GPU_DOUBLE_FAIL_RANK", "1");
        let words = ["rank 1: ompx_", library(gpu), words, "DIOMP_COLLECTIVES=own"];
        run.env("GPU_DOUBLE_FAIL", rule).run().failure(&words);
    }
}

#[test]
fn a_library_that_never_finishes_is_named_at_the_timeout() {
    for (gpu, rule) in Gpu::ALL.into_iter().zip(["nccl.init:1:7", "nccl.run:1:7"]) {
        let run = pair(gpu, "one_sum").env("GPU_DOUBLE_FAIL", rule).env("DIOMP_TIMEOUT", "3");
        run.run().failure(&["ompx_allreduce", "NCCL or RCCL"]);
    }
}

#[test]
fn the_doctor_names_the_library() {
    let folder = hiding(&LIBRARIES);
    for gpu in Gpu::ALL {
        let doctor = || doctor().on_doubles(gpu);
        for (run, words) in [
            (doctor(), format!("{} 2.21.5 where", library(gpu))),
            (doctor().library_folder(folder.path()), format!("Install {} 2.14.0", library(gpu))),
            (without_library(doctor()), "as DIOMP_COLLECTIVES asks".into()),
        ] {
            let outcome = run.run();
            let mut rows = outcome.stdout.lines().filter(|row| row.starts_with("  collectives"));
            assert!(rows.any(|row| row.contains(&words)), "{outcome}");
        }
    }
}
