//! Programs built for a GPU, run on doubles of the vendors' libraries. `tests/doubles/gpu/core.h`
//! lists the variables that describe the cards.

use crate::build::{cases_of, target_dir};
use crate::{Build, Program, Route, Run, repository};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use tempfile::TempDir;

/// The only version for which Debian 12 has a GPU device runtime.
const LLVM: u32 = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gpu {
    Cuda,
    Hip,
}

impl Gpu {
    pub const ALL: [Self; 2] = [Self::Cuda, Self::Hip];

    pub fn arch(self) -> &'static str {
        match self {
            Self::Cuda => "sm_90",
            Self::Hip => "gfx90a",
        }
    }

    /// The C compiler's arguments that find the vendor's headers.
    pub fn header_args(self) -> Vec<String> {
        let cuda_home = std::env::var("CUDA_HOME").unwrap_or("/usr/local/cuda".into());
        let (roots, header) = match self {
            Self::Cuda => (vec!["/usr/local/lib/diomp/cuda", &cuda_home], "cuda.h"),
            Self::Hip => (vec!["/usr/local/lib/diomp/hip/usr", "/opt/rocm"], "hip/hip_version.h"),
        };
        let mut folders = roots.iter().map(|root| format!("{root}/include"));
        let folder = folders.find(|folder| Path::new(folder).join(header).exists());
        let folder = folder.unwrap_or_else(|| panic!("{header} is in none of {roots:?}"));
        vec![format!("-isystem{folder}"), "-D__HIP_PLATFORM_AMD__".into()]
    }

    /// The folder of this vendor's doubles, which are built when their sources have changed.
    pub fn doubles(self) -> &'static Path {
        static FOLDERS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
        FOLDERS[self as usize].get_or_init(|| self.build_doubles())
    }

    fn build_doubles(self) -> PathBuf {
        let sources = repository().join("tests/doubles/gpu");
        let files = std::fs::read_dir(&sources).expect("list the doubles' sources");
        let texts: BTreeMap<_, _> = files
            .map(|file| file.expect("list the doubles' sources").path())
            .map(|path| (path.clone(), std::fs::read(path).expect("read a source")))
            .collect();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(texts) as u32;
        let vendor = format!("{self:?}").to_lowercase();
        let parent = target_dir().join("doubles");
        let folder = parent.join(format!("{vendor}-{hash:08x}"));
        if !folder.exists() {
            std::fs::create_dir_all(&parent).expect("create the folder for the doubles");
            let partial = TempDir::new_in(parent).expect("create the folder for the doubles");
            Run::new(sources.join("build.sh"))
                .arg(vendor)
                .arg(partial.path())
                .arg(format!("/usr/lib/llvm-{LLVM}/lib/libomp.so.5"))
                .args(self.header_args())
                .run()
                .success();
            // Another test process may have been quicker.
            let moved = std::fs::rename(&partial, &folder);
            assert!(folder.exists(), "cannot move the doubles into place: {moved:?}");
        }
        folder
    }
}

impl Build {
    /// Builds for `gpu`, and also the twin whose kernels the doubles run.
    pub fn compile_for(&self, gpu: Gpu) -> GpuProgram {
        let build = self.clone().llvm(LLVM);
        let twin = if self.has("-fopenacc") {
            // Its loops are arranged for the GPU that is named, and the kernels must agree.
            build.clone().args([format!("--offload-arch={},x86_64", gpu.arch())])
        } else {
            build.clone().args(["-D__DIOMP_GPU__"]).kernels_only()
        };
        let twin = twin.compile().path;
        let program = build.args([format!("--offload-arch={}", gpu.arch())]).compile();
        GpuProgram { program, gpu, twins: vec![twin] }
    }
}

/// Its runs have the doubles in place, with one card.
#[derive(Clone, Debug)]
pub struct GpuProgram {
    pub program: Program,
    pub gpu: Gpu,
    /// Add those of the libraries with kernels that it loads.
    pub twins: Vec<PathBuf>,
}

impl GpuProgram {
    /// The names of the cases in a program made with `tests/programs/cases.h`.
    pub fn cases(&self) -> Vec<String> {
        cases_of(self.bare())
    }

    pub fn bare(&self) -> Run {
        self.prepare(self.program.bare())
    }

    pub fn ranks(&self, ranks: usize) -> Run {
        self.prepare(self.program.ranks(ranks))
    }

    pub fn on(&self, route: Route, ranks: usize) -> Run {
        self.prepare(self.program.on(route, ranks))
    }

    /// Readies any other command that starts this program.
    pub fn prepare(&self, run: Run) -> Run {
        let twins = std::env::join_paths(&self.twins).expect("a twin's path has no colon");
        run.on_doubles(self.gpu).env("GPU_DOUBLE_TWIN", twins)
    }
}

impl Run {
    /// Gives the command a machine of its own, whose cards its processes share.
    pub fn on_doubles(self, gpu: Gpu) -> Self {
        let machine = RandomState::new().hash_one(()) as u32;
        let run = self.library_folder(gpu.doubles()).env("GPU_DOUBLE_MACHINE", machine.to_string());
        match gpu {
            Gpu::Cuda => run,
            // The plugin would take 512 MiB of the card in each process, for `malloc` in kernels.
            Gpu::Hip => run.env("LIBOMPTARGET_HEAP_SIZE", "65536"),
        }
    }

    pub fn gpus(self, count: usize) -> Self {
        self.env("GPU_DOUBLE_DEVICES", count.to_string())
    }

    pub fn gpu_log(self, log: &GpuLog) -> Self {
        self.env("GPU_DOUBLE_LOG", log.folder.path())
    }
}

/// The doubles' counters, which include what libomptarget's plugin did. What never happened is 0.
///
/// - Calls, by the function's name without `_v2`, and `kernels`.
/// - Bytes copied, each under one of `bytes.pageable`, `.pinned` and `.managed` (to or from a
///   card), `.device`, `.peer` and `.host`; some also under `.ipc` or `.registered`.
/// - `bytes.filled`, `bytes.prefetched` and `bytes.cufile`.
/// - What is there now, and with `peak.` in front the most at once: `streams`, `events`,
///   `contexts`, and bytes of `memory.device`, `.managed`, `.pinned`, `.registered` and `.opened`.
/// - Likewise the `communicators` of NCCL or RCCL, and `cufile.handles`.
/// - Likewise `memory.on_bus`, which the strict fabric has registered.
pub struct GpuLog {
    folder: TempDir,
}

impl Default for GpuLog {
    fn default() -> Self {
        Self { folder: TempDir::new().expect("create a folder for the log") }
    }
}

impl GpuLog {
    /// The sum over all processes.
    pub fn total(&self, name: &str) -> u64 {
        self.by_rank(name).values().sum()
    }

    /// Each rank that called the doubles; a process without a launcher is rank 0.
    pub fn by_rank(&self, name: &str) -> BTreeMap<usize, u64> {
        let mut ranks = BTreeMap::new();
        for file in std::fs::read_dir(&self.folder).expect("list the logs") {
            let path = file.expect("list the logs").path();
            let rank = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            let text = std::fs::read_to_string(&path).expect("read a log");
            let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            *ranks.entry(rank.expect("a log is named RANK.PID")).or_default() +=
                value.map_or(0, |value| value.trim().parse::<u64>().expect("a counter"));
        }
        assert!(!ranks.is_empty(), "no process called the doubles");
        ranks
    }
}
