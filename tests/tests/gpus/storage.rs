//! Files in `map` clauses, on the doubles of both vendors' GPUs and of cuFile.

use crate::doctor::doctor;
use crate::hidden::hiding;
use diomp_tests::{Build, Failures, Gpu, GpuLog, GpuProgram, Outcome, PythonFolder, Run, Stats};
use std::fs;
use tempfile::TempDir;

/// What the case `many_pieces` loads, and then stores.
const BYTES: u64 = (21 << 20) + 12;
const STRATEGY: &str = "DIOMP_IO_STRATEGY";
const FAIL: &str = "GPU_DOUBLE_FAIL";

fn program(source: &str, gpu: Gpu) -> GpuProgram {
    Build::new(format!("tests/programs/{source}")).compile_for(gpu)
}

fn start(source: &str, gpu: Gpu, case: &str) -> Run {
    program(source, gpu).bare().arg(case).env("OMP_WAIT_POLICY", "passive")
}

fn on_disk() -> TempDir {
    TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn on_tmpfs() -> TempDir {
    TempDir::new_in("/dev/shm").unwrap()
}

fn with_nvidia_fs(run: Run) -> Run {
    run.env("LD_PRELOAD", Gpu::Cuda.doubles().join("nvidia-fs.so"))
}

fn without_nvidia_fs(run: Run) -> Run {
    with_nvidia_fs(run).env("GPU_DOUBLE_NO_NVIDIA_FS", "1")
}

fn many_pieces(gpu: Gpu, strategy: &str) -> Run {
    start("storage/sections.c", gpu, "many_pieces").env(STRATEGY, strategy)
}

struct Measured {
    outcome: Outcome,
    stats: Stats,
    log: GpuLog,
}

impl Measured {
    /// It must succeed, and leave nothing registered or managed.
    #[track_caller]
    fn new(run: Run, folder: TempDir) -> Self {
        let (stats, log) = (Stats::default(), GpuLog::default());
        let outcome = run.gpu_log(&log).stats(&stats).current_dir(&folder).run();
        assert!(outcome.status.success(), "{outcome}");
        for name in ["memory.registered", "memory.managed", "cufile.handles"] {
            assert_eq!(log.total(name), 0, "{name}: {outcome}");
        }
        Self { outcome, stats, log }
    }

    #[track_caller]
    fn took(self, strategy: &str, items: u64) -> Self {
        assert_eq!(self.stats.total(&format!("storage_{strategy}")), items, "{}", self.outcome);
        self
    }

    /// But for the few bytes of the runtime's own.
    #[track_caller]
    fn moved(self, counter: &str, bytes: u64) -> Self {
        let found = self.log.total(counter);
        assert!((bytes..bytes + 4096).contains(&found), "{counter} is {found}: {}", self.outcome);
        self
    }

    #[track_caller]
    fn quietly(self) {
        assert_eq!(self.outcome.stderr, "");
    }

    #[track_caller]
    fn noting(self, words: &[&str]) {
        let Self { outcome, .. } = self;
        let has_all = words.iter().chain(&["note"]).all(|word| outcome.stderr.contains(word));
        assert!(has_all && outcome.stderr.lines().count() == 1, "{words:?}: {outcome}");
    }
}

/// Each case runs by default on one vendor's cards, and on the other's with one of the strategies.
fn every_case(source: &str) {
    let cases = program(source, Gpu::Cuda).cases();
    Failures::check_side_by_side(&cases, |case| {
        let index = cases.iter().position(|it| it == case).unwrap();
        let (usual, other) = (Gpu::ALL[index % 2], Gpu::ALL[1 - index % 2]);
        start(source, usual, case).gpus(2).current_dir(on_disk().path()).run().success();
        for (gpu, strategy) in
            [(other, "page"), [(other, "mmap"), (Gpu::Cuda, "direct")][index / 2 % 2]]
        {
            let run = start(source, gpu, case).gpus(2).env(STRATEGY, strategy);
            let outcome = run.current_dir(on_disk().path()).run();
            let only_notes =
                outcome.stderr.lines().all(|it| it.contains("cannot take the strategy"));
            assert!(outcome.status.success() && only_notes, "{outcome}");
        }
    });
}

#[test]
fn sections() {
    every_case("storage/sections.c");
}

#[test]
fn shapes_and_formats() {
    every_case("storage/shapes.c");
}

#[test]
fn pipes_and_tasks() {
    let program = program("storage/tasks.c", Gpu::Cuda);
    Failures::check_side_by_side(&program.cases(), |case| {
        program.bare().arg(case).current_dir(on_disk().path()).run().success();
    });
}

#[test]
fn ranks_share_files_and_reach_loaded_data() {
    let program = program("storage/ranks.c", Gpu::Hip);
    for case in program.cases() {
        program.ranks(3).arg(case).current_dir(on_disk().path()).run().success();
    }
}

#[test]
fn files_stream_through_a_small_card() {
    let program = program("streaming/homes.c", Gpu::Hip);
    Failures::check_side_by_side(&program.cases(), |case| {
        let run = start("streaming/homes.c", Gpu::Hip, case).env("DIOMP_DEVICE_MEMORY", "8M");
        run.current_dir(on_disk().path()).run().success();
    });
}

#[test]
fn each_strategy_takes_its_own_way() {
    for gpu in Gpu::ALL {
        let run =
            |strategy, folder| Measured::new(without_nvidia_fs(many_pieces(gpu, strategy)), folder);
        let bulk = run("auto", on_disk()).took("bulk", 2).moved("bytes.pinned", 2 * BYTES);
        assert!(bulk.log.total("peak.memory.pinned") < 24 << 20);
        bulk.moved("bytes.registered", 0).moved("bytes.pageable", 0).quietly();
        run("auto", on_tmpfs()).took("mmap", 2).moved("bytes.registered", 2 * BYTES).quietly();
        let page = run("page", on_disk()).took("page", 2).moved("peak.memory.managed", BYTES);
        assert_eq!(page.stats.total("device_peak_bytes"), 0);
        page.moved("bytes.pinned", 0).moved("bytes.pageable", 0).quietly();
    }
}

#[test]
fn cufile_takes_large_files_where_its_module_is_loaded_and_others_if_asked() {
    let large = || with_nvidia_fs(many_pieces(Gpu::Cuda, "auto"));
    let direct = Measured::new(large(), on_disk()).took("direct", 2);
    direct.moved("bytes.cufile", 2 * BYTES).moved("bytes.pinned", 0).quietly();

    let small = || start("storage/sections.c", Gpu::Cuda, "the_papers_vectors");
    Measured::new(with_nvidia_fs(small()), on_disk()).took("bulk", 3).moved("cuFileDriverOpen", 0);
    let asked = without_nvidia_fs(small()).env(STRATEGY, "direct");
    Measured::new(asked, on_disk()).took("direct", 3).moved("bytes.cufile", 12000).quietly();

    let in_place =
        start("storage/sections.c", Gpu::Cuda, "an_offset_leaves_the_neighbours_on_disk");
    let in_place = Measured::new(in_place.env(STRATEGY, "direct"), on_disk());
    in_place.took("direct", 1).took("bulk", 1).noting(&["whole blocks"]);
    Measured::new(many_pieces(Gpu::Hip, "direct"), on_disk()).noting(&["direct, and took bulk"]);
}

#[test]
fn what_cufile_refuses_goes_through_pinned_buffers() {
    let run = || with_nvidia_fs(many_pieces(Gpu::Cuda, "auto"));
    let hidden = hiding(&["libcufile.so.0"]);
    for (run, items, words) in [
        (run().library_folder(hidden.path()), 2, &["cannot load cuFile", "Install libcufile"][..]),
        (run().env(FAIL, "cuFileDriverOpen:*:5004"), 2, &["cuFileDriverOpen", "another version"]),
        (run().env(FAIL, "cuFileHandleRegister:*:5008"), 2, &["file system", "gdscheck"]),
        (run().env(FAIL, "cuFileRead:2:5"), 1, &["cuFileRead", "Input/output error"]),
        (run().env(FAIL, "cuFileRead:3+:-1"), 1, &["cuFileRead moved nothing"]),
        (run().env(FAIL, "cuFileWrite:5:5036"), 1, &["cuFileWrite", "5036", "pin"]),
    ] {
        let words = [words, &["`a[0:n]` in \"a\"", "direct, and took bulk"]].concat();
        Measured::new(run, on_disk()).took("bulk", items).noting(&words);
    }
}

#[test]
fn refused_memory_is_noted_and_done_without() {
    for (cuda, hip, strategy, words) in [
        ("cuMemHostRegister:2+:1", "hipHostRegister:2+:1", "mmap", "mmap, and took bulk"),
        ("cuMemAllocManaged:*:2", "hipMallocManaged:*:2", "page", "page, and took bulk"),
        ("cuMemHostAlloc:*:2", "hipHostMalloc:*:2", "bulk", "lack of pinned buffers"),
    ] {
        for (gpu, failure) in Gpu::ALL.into_iter().zip([cuda, hip]) {
            let run = without_nvidia_fs(many_pieces(gpu, strategy)).env(FAIL, failure);
            let function = failure.split(':').next().unwrap();
            Measured::new(run, on_disk()).took("bulk", 2).noting(&[function, words]);
        }
    }
}

#[test]
fn managed_memory_stays_within_what_is_free() {
    for gpu in Gpu::ALL {
        // The driver's reserve is left, in which ordinary memory still fits.
        let run = many_pieces(gpu, "page").env("GPU_DOUBLE_CAPACITY", (80 << 20).to_string());
        let measured = Measured::new(run, on_disk()).moved("peak.memory.managed", 0);
        measured.noting(&["needs 21", "of managed memory", "is free"]);
        let vectors =
            || start("storage/sections.c", gpu, "the_papers_vectors").env(STRATEGY, "page");
        let capped = Measured::new(vectors().env("DIOMP_DEVICE_MEMORY", "10000"), on_disk());
        capped.took("page", 2).took("bulk", 1).noting(&["`C[0:numElements]`", "managed memory"]);
        let lacking = Measured::new(vectors().env("GPU_DOUBLE_NO_MANAGED", "1"), on_disk());
        lacking.took("bulk", 3).noting(&["anaged"]);
    }
}

#[test]
fn nothing_waits_for_a_kernel_that_waits_for_the_host() {
    let run = || start("storage/waiting.c", Gpu::Cuda, "beside_a_kernel_that_waits");
    Measured::new(run(), on_tmpfs()).took("bulk", 2).quietly();
    run().env(STRATEGY, "page").current_dir(on_disk().path()).run().success();
}

#[test]
fn a_short_file_a_full_card_and_a_failed_copy_end_the_job() {
    let folder = on_disk();
    fs::write(folder.path().join("short"), [0; 3999]).unwrap();
    for strategy in ["bulk", "mmap", "page", "direct"] {
        let run = start("storage/faults.c", Gpu::Cuda, "load").arg("short").env(STRATEGY, strategy);
        run.current_dir(&folder).run().failure(&["expected 4000 bytes", "found 3999"]);
    }
    for (gpu, copy) in Gpu::ALL.into_iter().zip(["cuMemcpyAsync", "hipMemcpyAsync"]) {
        let run = |strategy| without_nvidia_fs(many_pieces(gpu, strategy)).current_dir(&folder);
        let full = run("page").env("GPU_DOUBLE_CAPACITY", (16 << 20).to_string());
        full.run().failure(&["`a[0:n]` in \"a\"", "out of memory on device 0"]);
        // Midway through the store, which leaves the file as the program first wrote it.
        run("bulk").env(FAIL, format!("{copy}:30:700")).run().failure(&[copy]);
        let file = fs::read(folder.path().join("a")).unwrap();
        assert!(file.len() as u64 == BYTES && file[..8] == [0, 0, 0, 0, 1, 0, 0, 0]);
    }
}

#[test]
fn the_doctor_says_whether_cufile_is_there() {
    let doctor = |gpu| doctor().on_doubles(gpu);
    let hidden = hiding(&["libcufile.so.0"]);
    for (run, words) in [
        (with_nvidia_fs(doctor(Gpu::Cuda)), "cuFile for large raw files"),
        (without_nvidia_fs(doctor(Gpu::Cuda)), "nvidia-fs is not loaded"),
        (with_nvidia_fs(doctor(Gpu::Cuda)).library_folder(hidden.path()), "cannot load cuFile"),
        (doctor(Gpu::Hip), "through pinned buffers"),
    ] {
        let outcome = run.run();
        let says = |line: &str| line.contains("with files") && line.contains(words);
        assert!(outcome.stdout.lines().any(says), "{outcome}");
    }
}

#[test]
fn smooth_gives_the_cpu_devices_pixels() {
    let (build, folder) = (Build::app("smooth"), PythonFolder::new(""));
    folder.python(
        "
for channels in range(1, 5):
    pixels = random.integers(0, 256, (37, 45, channels), 'u1')
    pixels[:, 10:30, -1] = 0
    np.save(str(channels), pixels)",
    );
    for (channels, radius) in [(1, 2), (2, 5), (3, 0), (4, 50)] {
        let smooth = |run| {
            folder
                .command(run, &format!("{channels}.npy out.png --radius {radius}"))
                .run()
                .success();
            let path = folder.path().join("out.png");
            (fs::read(&path).unwrap(), fs::remove_file(path)).0
        };
        let expected = smooth(build.compile().bare());
        assert!(
            smooth(build.compile_for(Gpu::ALL[channels / 2 % 2]).bare()) == expected,
            "{channels}"
        );
    }
}

#[test]
fn matmul_gives_numpys_product() {
    let build = Build::app("matmul");
    let folder = PythonFolder::new("");
    folder.python(
        "
for name, shape in ('a', (37, 19)), ('b', (19, 23)):
    np.save(name, random.standard_normal(shape, 'f4'))",
    );
    for gpu in Gpu::ALL {
        for (ranks, output) in [(1, "npy"), (3, "raw"), (2, "2.npy")] {
            let run = build.compile_for(gpu).ranks(ranks);
            folder.command(run, &format!("a.npy b.npy {gpu:?}.{output} --verify")).run().success();
        }
    }
    folder.python(
        "
for gpu in 'Cuda', 'Hip':
    c = np.load(gpu + '.npy')
    assert abs(c - np.load('a.npy').astype('f8') @ np.load('b.npy')).max() < 1e-4
    assert open(gpu + '.raw', 'rb').read() == c.tobytes() == np.load(gpu + '.2.npy').tobytes()",
    );
}
