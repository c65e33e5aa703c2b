//! Every app and example builds for both vendors' GPUs, and holds their code.

use diomp_tests::{Build, Failures, Gpu, Mpi, Run, diomp, repository};
use memchr::memmem;
use std::path::{Path, PathBuf};

const KERNEL: &[u8] = b"__omp_offloading_";
/// `smart.rs` and `storage.rs` build these for both vendors, and have LLVM load the images.
const BUILT_ELSEWHERE: [&str; 3] = ["apps/align", "apps/matmul", "apps/smooth"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = std::fs::read_dir(repository().join(folder)).unwrap();
    let mut paths: Vec<_> = listed.map(|entry| folder.join(entry.unwrap().file_name())).collect();
    paths.sort();
    paths
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "c" || end == "cpp")
}

/// The linked ELF file inside `program` whose header says that it is for `gpu`'s architecture.
fn image(program: &[u8], gpu: Gpu) -> Option<&[u8]> {
    memmem::find_iter(program, b"\x7fELF\x02\x01").find_map(|start| {
        let header = program.get(start..start + 64)?;
        let field = |at: usize, size: usize| {
            header[at..at + size].iter().rev().fold(0, |high, low| high << 8 | usize::from(*low))
        };
        let (is_linked, machine) = (matches!(field(16, 2), 2 | 3), field(18, 2));
        let is_for_it = match gpu {
            // Version 8 of NVIDIA's ABI has moved the architecture to the flags' second byte.
            Gpu::Cuda => machine == 190 && field(48 + usize::from(header[8] >= 8), 1) == 90,
            Gpu::Hip => machine == 224 && field(48, 1) == 0x3f,
        };
        let end = start + field(40, 8) + field(58, 2) * field(60, 2);
        program.get(start..end).filter(|_| is_linked && is_for_it)
    })
}

fn has_kernels(bytes: &[u8]) -> bool {
    memmem::find(bytes, KERNEL).is_some()
}

/// `name` is a source, or a folder of them. One build for both vendors spares one for the host.
fn check(name: &str) {
    let is_folder = repository().join(name).is_dir();
    let mut sources = if is_folder { entries(name.as_ref()) } else { vec![name.into()] };
    sources.retain(|path| is_source(path));
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let text: String = sources.iter().map(read).collect();
    let build = sources[1..].iter().fold(Build::new(&sources[0]), Build::source).llvm(19);
    let build = if text.contains("<mpi.h>") { build.mpi(Mpi::Mpich) } else { build };
    let build = build.args(text.contains("#pragma acc").then_some("-fopenacc"));
    let program = build.args(["-O2", "-lm", "--offload-arch=sm_90,gfx90a"]).compile();

    let program = std::fs::read(program.path).unwrap();
    for gpu in Gpu::ALL {
        let image = image(&program, gpu).unwrap_or_else(|| panic!("{name} has no {gpu:?} image"));
        assert_eq!(has_kernels(image), has_kernels(&program), "{name}'s kernels for {gpu:?}");
        assert!(has_kernels(image) || !is_folder, "{name} has no kernel");
    }
}

fn check_all(folder: &str) {
    let is_program =
        |path: &PathBuf| is_source(path) || repository().join(path).join("main.c").exists();
    let programs = entries(folder.as_ref()).into_iter().filter(is_program);
    let mut names: Vec<_> = programs.map(|path| path.display().to_string()).collect();
    names.retain(|name| !BUILT_ELSEWHERE.contains(&name.as_str()));
    assert!(!names.is_empty());
    Failures::check_side_by_side(&names, check);
}

#[test]
fn every_app() {
    check_all("apps");
}

#[test]
fn every_example() {
    check_all("examples");
}

#[test]
fn a_build_for_the_cpu_device_does_not_pass_for_one() {
    let program = Build::new("examples/mapped_put.c").llvm(19).compile();
    let program = std::fs::read(program.path).unwrap();
    assert!(has_kernels(&program));
    assert!(Gpu::ALL.iter().all(|gpu| image(&program, *gpu).is_none()));
}

/// LLVM's code for a kernel that makes every kind of call, split into its functions. The doubles
/// never run a GPU's code, so what LLVM may do to it is checked here.
fn functions_of_every_call(level: &str) -> Vec<String> {
    let run = Run::new(diomp()).args(["c++", "-xc++", level, "--offload-arch=gfx90a"]);
    let run = run.args(["--offload-device-only", "-S", "-emit-llvm", "-o", "-"]);
    let code = run.arg(repository().join("tests/programs/gpu_builds/every_call.c")).run().success();
    let bodies = code.split("\ndefine ").skip(1).filter_map(|rest| rest.split("\n}").next());
    bodies.map(String::from).collect()
}

#[test]
fn a_kernels_calls_take_nothing_from_the_gpus_heap() {
    let mut ours = functions_of_every_call("-O0");
    ours.retain(|it| head(it).contains("ompx_") && !head(it).contains("__omp_offloading"));
    assert!(ours.len() > 10);
    for function in &ours {
        assert!(!function.contains("@__kmpc_alloc_shared"), "{} allocates", head(function));
    }
}

fn head(function: &str) -> &str {
    function.lines().next().unwrap_or_default()
}

#[test]
fn llvm_puts_no_barrier_where_lanes_go_one_by_one() {
    let functions = functions_of_every_call("-O2");
    let converse = functions.iter().find(|it| head(it).contains("ompx_converse")).unwrap();
    assert!(!converse.contains("barrier"));
}
