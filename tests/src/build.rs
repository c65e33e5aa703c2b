use crate::{LLVM_VERSIONS, Run};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ is inside the repository")
}

pub(crate) fn target_dir() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The release build of the `diomp` command, brought up to date once per process.
pub fn diomp() -> &'static Path {
    static BUILT: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    BUILT.get_or_init(build_diomp).as_ref().unwrap_or_else(|why| panic!("{why}"))
}

fn build_diomp() -> Result<PathBuf, String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "-p", "diomp-cli"]).current_dir(repository());
    cargo.arg("--target-dir").arg(target_dir());
    // Cargo sets these for the test itself; a build script that watches one would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().map_err(|error| format!("cannot run cargo: {error}"))?;
    if !output.status.success() {
        return Err(format!("cannot build diomp:\n{}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(target_dir().join("release/diomp"))
}

/// How to compile one program or library. Equal builds are compiled once per process.
#[derive(Clone, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    sources: Vec<PathBuf>,
    args: Vec<String>,
    llvm: u32,
    stock: bool,
    kernels_only: bool,
}

impl Build {
    /// `source` is relative to the repository. A `.cpp` file selects `diomp c++`, and one in
    /// Fortran `diomp fc`.
    pub fn new(source: impl AsRef<Path>) -> Self {
        let sources = vec![source.as_ref().into()];
        Self {
            sources,
            args: Vec::new(),
            llvm: LLVM_VERSIONS[0],
            stock: false,
            kernels_only: false,
        }
    }

    /// Every C file in `apps/NAME`.
    pub fn app(name: &str) -> Self {
        let folder = Path::new("apps").join(name);
        let files = std::fs::read_dir(repository().join(&folder)).expect("list an app's files");
        let mut sources: Vec<_> =
            files.flatten().map(|file| folder.join(file.file_name())).collect();
        sources.retain(|path| path.extension().is_some_and(|end| end == "c"));
        sources.sort();
        sources[1..].iter().fold(Self::new(&sources[0]), Self::source)
    }

    pub fn source(mut self, source: impl AsRef<Path>) -> Self {
        self.sources.push(source.as_ref().into());
        self
    }

    /// Further compiler arguments, which follow the sources and the default `-O1`.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    pub(crate) fn has(&self, argument: &str) -> bool {
        self.args.iter().any(|it| it == argument)
    }

    pub fn llvm(self, llvm: u32) -> Self {
        Self { llvm, ..self }
    }

    /// With `true`, builds with plain LLVM and no diomp.
    pub fn stock(self, stock: bool) -> Self {
        Self { stock, ..self }
    }

    /// Builds the CPU device's image alone, with no program around it.
    pub(crate) fn kernels_only(self) -> Self {
        Self { kernels_only: true, ..self }
    }

    pub fn compile(&self) -> Program {
        type Slot = Arc<OnceLock<Result<Program, String>>>;
        static COMPILED: Mutex<BTreeMap<Build, Slot>> = Mutex::new(BTreeMap::new());
        let slot = COMPILED.lock().unwrap().entry(self.clone()).or_default().clone();
        slot.get_or_init(|| self.run_compiler()).clone().unwrap_or_else(|why| panic!("{why}"))
    }

    fn run_compiler(&self) -> Result<Program, String> {
        let folder = target_dir().join("programs");
        std::fs::create_dir_all(&folder).expect("create the folder for test programs");
        let stem = self.sources[0].file_stem().expect("a source has a name").to_string_lossy();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(self) as u32;
        let runtime = if self.stock { "stock" } else { "diomp" };
        let path = folder.join(format!("{stem}-{runtime}{}-{hash:08x}", self.llvm));
        // Renamed into place, because another test process may be running the earlier file.
        let partial = path.with_extension(std::process::id().to_string());

        if self.kernels_only {
            self.compile_kernels_to(&partial)?;
        } else {
            self.compile_to(&self.sources, &[], &partial)?;
        }
        std::fs::rename(&partial, &path).expect("move the program into place");
        Ok(Program { path })
    }

    fn compile_kernels_to(&self, output: &Path) -> Result<(), String> {
        let folder = tempfile::tempdir().expect("make a folder for the objects");
        let mut linker = Run::new("cc").args(["-shared", "-Wl,-Bsymbolic", "-o"]).arg(output);
        for (index, source) in self.sources.chunks(1).enumerate() {
            let object = folder.path().join(format!("{index}.o"));
            self.compile_to(
                source,
                &["--offload-device-only", "-c", "-Qunused-arguments"],
                &object,
            )?;
            linker = linker.arg(object);
        }
        compiles(linker)
    }

    fn compile_to(&self, sources: &[PathBuf], flags: &[&str], output: &Path) -> Result<(), String> {
        let has = |endings: &[&str]| {
            let mut extensions = sources.iter().filter_map(|source| source.extension());
            extensions.any(|extension| endings.iter().any(|ending| extension == *ending))
        };
        let modules = tempfile::tempdir().expect("make a folder for Fortran's modules");
        let compiler = if has(&["f", "F", "f90", "F90"]) {
            ["fc", "-J", modules.path().to_str().expect("a temporary path is text")]
        } else {
            [if has(&["cpp"]) { "c++" } else { "cc" }, "-Wall", "-Wextra"]
        };
        let run = Run::new(diomp())
            .args(compiler)
            .args(self.stock.then_some("--stock"))
            .args(["-O1", "-Werror"])
            // Checking all that libLLVM refers to is two thirds of a compilation. The loader
            // checks it too, and the command's own tests link without this.
            .arg("-Wl,--allow-shlib-undefined")
            .args(flags)
            .args(sources)
            .args(&self.args)
            .arg("-o")
            .arg(output)
            .env("DIOMP_LLVM", self.llvm.to_string())
            .current_dir(repository());
        compiles(run)
    }
}

fn compiles(compiler: Run) -> Result<(), String> {
    let outcome = compiler.timeout(Duration::from_secs(300)).run();
    if outcome.status.success() { Ok(()) } else { Err(format!("cannot compile: {outcome}")) }
}

pub(crate) fn cases_of(program: Run) -> Vec<String> {
    let outcome = program.run();
    assert!(!outcome.stdout.is_empty(), "it has no cases: {outcome}");
    outcome.success().lines().map(String::from).collect()
}

#[derive(Clone, Debug)]
pub struct Program {
    pub path: PathBuf,
}

impl Program {
    /// The names of the cases in a program made with `tests/programs/cases.h`.
    pub fn cases(&self) -> Vec<String> {
        cases_of(self.bare())
    }

    /// Runs without a launcher.
    pub fn bare(&self) -> Run {
        Run::new(&self.path)
    }

    /// Runs under `diomp run`.
    pub fn ranks(&self, ranks: usize) -> Run {
        Run::new(diomp()).args(["run", "-n", &ranks.to_string()]).arg(&self.path)
    }
}
