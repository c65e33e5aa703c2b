//! `diomp cc`, `c++` and `fc`: clang or flang, with OpenMP offloading and the runtime added.

mod fortran;
mod objects;
mod request;
mod response_file;
mod show;
mod targets;
mod toolchain;
mod toolkits;
mod usage;
mod words;

pub use fortran::is_version_warning;
pub use request::Request;
pub use targets::cpu_device_triple;
pub use toolchain::Toolchain;
pub use usage::describe;
pub use words::{Word, classify};

use crate::llvm::Llvm;
use crate::runtime::Runtime;
use crate::translate::{self, Translation};
use diomp_base::{Error, Result};
use diomp_translate::{Device, OPENACC_VERSION};
use request::Linking;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Tells `diomp.h` that calls inside a `target` region cannot go to the library.
const FOR_GPU: &str = "-D__DIOMP_GPU__";

/// Asking for any remarks makes the compiler pass source positions and variable names to the
/// runtime without -g. No pass has this name. Two kinds, as the user may turn one off.
const POSITIONS: [&str; 2] = ["-Rpass=diomp-no-such-pass", "-Rpass-missed=diomp-no-such-pass"];

/// Tells headers and build systems that the compiler is this command.
const OWN_MACRO: &str = "-D__DIOMP__";

const OPENACC: &str = "-D_OPENACC=";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::C, Self::Cxx, Self::Fortran];

    pub fn subcommand(self) -> &'static str {
        ["cc", "c++", "fc"][self as usize]
    }

    /// The name under which the command is this language's compiler.
    pub fn wrapper(self) -> &'static str {
        ["diompcc", "diompcxx", "diompfc"][self as usize]
    }
}

/// Becomes clang, or waits for flang.
pub fn main(language: Language, arguments: &[OsString]) -> Result<u8> {
    let request = Request::read(arguments)?;
    if let Some(show) = request.show {
        return show.print(language, request);
    }
    let toolchain = Toolchain::for_language(language, &request)?;
    let compiler = Compiler::new(&toolchain, language, &request)?;
    if language == Language::Fortran {
        let Some(translated) = translate::fortran::for_compiler(&compiler, &request)? else {
            return Ok(1);
        };
        let status =
            fortran::run(compiler.command(&[], &translated.arguments), &translated.renamed);
        return status.map_err(|error| compiler.cannot_run(&error));
    }
    let translation = match request.stock || request.any_of(&["-M", "-MM"]).is_some() {
        true => Translation::NotNeeded,
        false => translate::for_compiler(&compiler, &request)?,
    };
    let flags = match &translation {
        Translation::NotNeeded => Vec::new(),
        Translation::Failed => return Ok(1),
        Translation::Done { flags, .. } => flags.clone(),
    };
    Err(compiler.cannot_run(&compiler.command(&flags, &request.arguments).exec()))
}

/// clang or flang, with the flags that a request needs.
pub struct Compiler {
    language: Language,
    program: PathBuf,
    flags: Vec<OsString>,
    /// Where its installation is, and its major version.
    llvm: (PathBuf, u32),
    pub device: Device,
}

impl Compiler {
    pub fn new(toolchain: &Toolchain, language: Language, request: &Request) -> Result<Self> {
        let mut compiler = Self::untranslated(toolchain, language, request)?;
        compiler.flags.extend((!request.stock).then(|| OWN_MACRO.into()));
        Ok(compiler)
    }

    /// For someone else to run, and so without extended directives.
    fn untranslated(toolchain: &Toolchain, language: Language, request: &Request) -> Result<Self> {
        let llvm = &toolchain.llvm;
        let unpack =
            if request.linking == Linking::No { Runtime::unpack_headers } else { Runtime::unpack };
        let runtime = if request.stock { None } else { Some(unpack()?) };
        let program = match language {
            Language::C => llvm.clang.clone(),
            Language::Cxx => llvm.clangxx.clone(),
            Language::Fortran => llvm.flang()?,
        };
        let mut compiler = Self {
            language,
            program,
            device: match toolchain.targets.gpus.first() {
                None => Device::Cpu,
                Some(gpu) if gpu.vendor == targets::Vendor::Amd => Device::Radeon,
                Some(_) => Device::Nvidia,
            },
            llvm: (llvm.prefix.clone(), llvm.version),
            flags: match language {
                Language::Fortran => fortran::flags(toolchain, runtime.as_ref(), request)?,
                Language::C | Language::Cxx => compile_flags(toolchain, runtime.as_ref(), request),
            },
        };
        let links = match request.linking {
            Linking::No => false,
            Linking::Yes => true,
            Linking::AskClang => compiler.would_link(request)?,
        };
        if links {
            request.check_linkable()?;
            compiler.flags.extend(link_flags(llvm, runtime.as_ref()));
            // A build system may link Fortran's objects with the compiler of another language.
            let has_fortran =
                language == Language::Fortran || request.any_of(&["-lflang_rt.runtime"]).is_some();
            if has_fortran && !request.stock {
                compiler.flags.extend(fortran::link_flags(toolchain));
            }
            // Clang's reductions of `long double` and of complex numbers call it.
            let atomics = ["-Wl,--push-state,--no-as-needed", "-latomic", "-Wl,--pop-state"];
            compiler.flags.extend(atomics.iter().filter(|_| request.openacc).map(OsString::from));
            if crashes_when_linking(toolchain, request) {
                compiler.flags.extend(["-Xlinker".into(), "--opt-level=O2".into()]);
            }
            if request.is_search_for_libraries() {
                compiler.flags = for_host_alone(&compiler.flags);
            }
        }
        Ok(compiler)
    }

    /// Our flags go first: the user's then override them, and no `-x` or `--` applies to them.
    pub fn command(&self, more_flags: &[OsString], arguments: &[OsString]) -> Command {
        let mut clang = Command::new(&self.program);
        let (start, end) = match self.language {
            Language::Fortran => ("-Qunused-arguments", None),
            _ => ("--start-no-unused-arguments", Some("--end-no-unused-arguments")),
        };
        clang.arg(start).args(&self.flags).args(more_flags).args(end).args(arguments);
        clang
    }

    /// Our own flags, and the folder of flang's intrinsic modules.
    pub fn fortran_search(&self) -> (&[OsString], PathBuf) {
        (&self.flags, self.llvm.0.join("include/flang"))
    }

    pub fn libclang(&self) -> PathBuf {
        let (prefix, version) = &self.llvm;
        let debian = prefix.join(format!("lib/libclang-{version}.so.1"));
        if debian.exists() { debian } else { prefix.join("lib/libclang.so") }
    }

    /// The program, and of our flags only those that find headers or choose among them.
    pub fn parser(&self) -> Vec<OsString> {
        let directories = self.flags.windows(2).filter(|pair| pair[0] == "-isystem").flatten();
        let is_macro = |flag: &&OsString| {
            *flag == FOR_GPU || *flag == OWN_MACRO || flag.to_string_lossy().starts_with(OPENACC)
        };
        let flags = directories.chain(self.flags.iter().filter(is_macro));
        [self.program.clone().into()].into_iter().chain(flags.cloned()).collect()
    }

    /// Libraries count as input files: with them, `-v` alone or a header to precompile would link.
    fn would_link(&self, request: &Request) -> Result<bool> {
        let mut clang = self.command(&["-ccc-print-phases".into()], &request.arguments);
        let answer =
            clang.stdin(Stdio::null()).output().map_err(|error| self.cannot_run(&error))?;
        let phases = String::from_utf8_lossy(&answer.stderr);
        Ok(phases.lines().any(|line| line.contains("linker") && line.contains("}, image")))
    }

    pub fn cannot_run(&self, error: &std::io::Error) -> Error {
        Error::system(
            format_args!("run {:?}", self.program),
            error,
            "Check LLVM with `diomp doctor`",
        )
    }
}

fn compile_flags(
    toolchain: &Toolchain,
    runtime: Option<&Runtime>,
    request: &Request,
) -> Vec<OsString> {
    let Toolchain { llvm, targets, toolkits } = toolchain;
    let mut flags: Vec<OsString> = vec!["-fopenmp".into()];
    let for_gpu = !targets.gpus.is_empty();
    if for_gpu || request.named.other_triples.is_empty() {
        flags.extend(targets.flags());
    }
    flags.extend(toolkits.iter().filter_map(toolkits::Found::flag));
    if !for_gpu && !request.named.other_triples.iter().any(|triple| request::is_gpu(triple)) {
        // LLVM 19 would link the GPUs' device runtime, which the CPU device does not use.
        flags.push("-nogpulib".into());
    }
    if let Some(directory) = &llvm.extra_include_dir {
        flags.extend(["-isystem".into(), directory.into()]);
    }
    if let Some(runtime) = runtime {
        flags.extend(["-isystem".into(), runtime.include_dir().into()]);
        flags.extend(for_gpu.then(|| FOR_GPU.into()));
        flags.extend(openacc_flags(request));
        flags.extend(POSITIONS.map(OsString::from));
        // Debian 12's valgrind cannot read clang's DWARF 5. This does not turn on -g.
        flags.push("-fdebug-default-version=4".into());
    }
    flags
}

/// `configure` takes every object and every `-L`, `-l` or `-R` that `-v` shows for part of the
/// compiler's own library. That would include the device link's temporary files, and `-Rpass`.
fn for_host_alone(flags: &[OsString]) -> Vec<OsString> {
    let is_kept =
        |word: &Word| !targets::is_target_option(*word) && !POSITIONS.contains(&word.option());
    classify(flags).into_iter().filter(is_kept).flat_map(Word::as_written).collect()
}

/// LLVM 19 crashes on a reduction for AMD's cards if it links the device code below `-O2`, which is
/// also the level that it takes when none is given.
fn crashes_when_linking(toolchain: &Toolchain, request: &Request) -> bool {
    let level = request.words().into_iter().map(Word::option).rfind(|it| it.starts_with("-O"));
    toolchain.llvm.version == 19
        && toolchain.targets.of(targets::Vendor::Amd).next().is_some()
        && matches!(level, Some("-O0" | "-O1" | "-O" | "-Og"))
}

fn openacc_flags(request: &Request) -> Vec<OsString> {
    let version = format!("{OPENACC}{OPENACC_VERSION}");
    let flags: &[&str] = match request.openacc {
        // A directive that reaches clang has been missed. The translation's `simd` is only a hint,
        // and OpenACC copies any class as bytes.
        true => {
            &[&version, "-Werror=source-uses-openacc", "-Wno-pass-failed", "-Wno-openmp-mapping"]
        }
        false => &["-Wsource-uses-openacc", "-Wno-error=source-uses-openacc"],
    };
    flags.iter().map(OsString::from).collect()
}

/// libdiomp must be the first to define LLVM's entry points, and finds the originals in the
/// libraries after it. So all three stay needed, whether or not the program itself calls them.
fn link_flags(llvm: &Llvm, runtime: Option<&Runtime>) -> Vec<OsString> {
    let libraries: Vec<_> = (runtime.map(Runtime::library).into_iter())
        .chain([llvm.libomp.clone(), llvm.libomptarget.clone()])
        .collect();
    let mut for_linker: Vec<OsString> = vec!["--push-state".into(), "--no-as-needed".into()];
    for_linker.extend(libraries.iter().map(OsString::from));
    for_linker.push("--pop-state".into());

    let mut flags = Vec::new();
    let mut directories: Vec<_> = libraries.iter().filter_map(|path| path.parent()).collect();
    directories.dedup();
    for directory in directories {
        flags.extend(["-L".into(), directory.into()]);
    }
    let real_files: Vec<_> = libraries.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut real_directories: Vec<&Path> = real_files.iter().filter_map(|p| p.parent()).collect();
    real_directories.dedup();
    for directory in real_directories {
        for_linker.extend(["-rpath".into(), directory.into()]);
    }
    // Not -Wl, which would split a path at its commas.
    flags.extend(for_linker.into_iter().flat_map(|word| ["-Xlinker".into(), word]));
    flags
}
