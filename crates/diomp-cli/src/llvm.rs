//! Finds an LLVM installation and the pieces of it that offloading needs.

use diomp_base::{Error, ErrorKind, LLVM_VERSIONS, Result};
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const CHOICE: &str = "DIOMP_LLVM";

/// Debian's `libomp-N-dev` packages conflict. `./dev` unpacks the one that cannot be installed
/// into `libomp-N-dev` under this directory, and a CUDA toolkit into `cuda`.
pub const UNPACKED_PACKAGES: &str = "/usr/local/lib/diomp";

/// The runtime knows the device code of this flang alone.
const FLANG_VERSION: u32 = 22;

/// An installation that has every piece.
#[derive(Clone)]
pub struct Llvm {
    pub version: u32,
    pub prefix: PathBuf,
    pub clang: PathBuf,
    pub clangxx: PathBuf,
    /// The directory of `omp.h`, when clang would not look there.
    pub extra_include_dir: Option<PathBuf>,
    /// The `.so` names that `-lomp` and `-lomptarget` must find.
    pub libomp: PathBuf,
    pub libomptarget: PathBuf,
}

impl Llvm {
    /// The one that `DIOMP_LLVM` names, or else the best that is complete.
    pub fn choose() -> Result<Self> {
        Self::choose_for(|_| Ok(()))
    }

    /// The same, among those that pass `check`.
    pub fn choose_for(check: impl Fn(&Self) -> Result<()>) -> Result<Self> {
        let Some(choice) = crate::variable(CHOICE) else { return Self::best(check) };
        let chosen = match choice.to_str().and_then(|text| text.trim().parse().ok()) {
            Some(version) => Self::of_version(version),
            None => Self::at_prefix(Path::new(&choice)),
        };
        chosen.and_then(|llvm| check(&llvm).map(|()| llvm)).map_err(|error| error.about(CHOICE))
    }

    /// The same, among those that compile Fortran.
    pub fn choose_with_flang(check: impl Fn(&Self) -> Result<()>) -> Result<Self> {
        let check = |llvm: &Self| llvm.flang().and_then(|_| check(llvm));
        if crate::variable(CHOICE).is_some() {
            return Self::choose_for(check);
        }
        Self::of_version(FLANG_VERSION).and_then(|llvm| check(&llvm).map(|()| llvm))
    }

    pub fn flang(&self) -> Result<PathBuf> {
        let (version, flang) = (self.version, self.prefix.join("bin/flang"));
        if version != FLANG_VERSION {
            let cause = format!("Fortran needs LLVM {FLANG_VERSION}, and this is LLVM {version}");
            return Err(Error::argument(cause, format!("Use LLVM {FLANG_VERSION}")));
        }
        flang.is_file().then_some(flang).ok_or_else(|| {
            let cause = format!("LLVM {version} in {:?} lacks flang", self.prefix);
            let remedy = format!("On Debian, run `apt-get install flang-{version}`");
            Error::new(ErrorKind::System, cause, remedy)
        })
    }

    fn best(check: impl Fn(&Self) -> Result<()>) -> Result<Self> {
        let mut refusal = None;
        for llvm in LLVM_VERSIONS.into_iter().filter_map(|version| Self::of_version(version).ok()) {
            match check(&llvm) {
                Ok(()) => return Ok(llvm),
                // The last is the oldest, which on Debian is the one that can build for GPUs.
                Err(error) => refusal = Some(error),
            }
        }
        refusal.map_or_else(
            || {
                // Say what is wrong with the installation that the user has started on.
                let begun = LLVM_VERSIONS.into_iter().find(|&v| find_prefix(v).is_some());
                Self::of_version(begun.unwrap_or(LLVM_VERSIONS[0]))
            },
            Err,
        )
    }

    pub fn of_version(version: u32) -> Result<Self> {
        check_supported(version)?;
        let prefix = find_prefix(version).ok_or_else(|| {
            let packages = Piece::ALL.map(|piece| piece.package(version));
            let cause = format!("LLVM {version} is not installed");
            Error::new(ErrorKind::System, cause, install_remedy(packages.into()))
        })?;
        Self::inspect(version, prefix)
    }

    fn at_prefix(prefix: &Path) -> Result<Self> {
        let refuse = |why: String| {
            Error::argument(
                format!("{prefix:?} is neither a major version nor an LLVM prefix: {why}"),
                format!("Give {}, or the directory that holds bin/clang", supported()),
            )
        };
        let absolute = prefix.canonicalize().map_err(|error| refuse(error.to_string()))?;
        let answer = Command::new(absolute.join("bin/clang"))
            .arg("-dumpversion")
            .stdin(Stdio::null())
            .output()
            .map_err(|error| refuse(format!("cannot run its bin/clang: {error}")))?;
        let answer = String::from_utf8_lossy(&answer.stdout);
        let version = answer.trim().split('.').next().and_then(|major| major.parse().ok());
        let version = version.ok_or_else(|| refuse("its bin/clang tells no version".into()))?;
        check_supported(version)?;
        Self::inspect(version, absolute)
    }

    fn inspect(version: u32, prefix: PathBuf) -> Result<Self> {
        let mut roots = vec![prefix.clone()];
        if prefix == debian_prefix(version) {
            roots.push(
                format!("{UNPACKED_PACKAGES}/libomp-{version}-dev/usr/lib/llvm-{version}").into(),
            );
        }
        let mut missing = Vec::new();
        let [clang, clangxx, _, _, header, libomp, libomptarget] = Piece::ALL.map(|piece| {
            piece.find(version, &roots).unwrap_or_else(|| {
                missing.push(piece);
                PathBuf::new()
            })
        });
        if !missing.is_empty() {
            let names: Vec<_> = missing.iter().map(|piece| piece.file(version)).collect();
            return Err(Error::new(
                ErrorKind::System,
                format!("LLVM {version} in {prefix:?} lacks {}", names.join(", ")),
                install_remedy(missing.iter().map(|piece| piece.package(version)).collect()),
            ));
        }
        let is_built_in = header.starts_with(prefix.join("lib/clang"));
        let extra_include_dir = header.parent().filter(|_| !is_built_in).map(Path::to_owned);
        Ok(Self { version, prefix, clang, clangxx, extra_include_dir, libomp, libomptarget })
    }
}

#[derive(Clone, Copy)]
enum Piece {
    Clang,
    Clangxx,
    LinkerWrapper,
    Packager,
    Header,
    Libomp,
    Libomptarget,
}

impl Piece {
    const ALL: [Self; 7] = [
        Self::Clang,
        Self::Clangxx,
        Self::LinkerWrapper,
        Self::Packager,
        Self::Header,
        Self::Libomp,
        Self::Libomptarget,
    ];

    fn file(self, version: u32) -> &'static str {
        match self {
            Self::Clang => "clang",
            Self::Clangxx => "clang++",
            Self::LinkerWrapper => "clang-linker-wrapper",
            Self::Packager if version >= 22 => "llvm-offload-binary",
            Self::Packager => "clang-offload-packager",
            Self::Header => "omp.h",
            Self::Libomp => "libomp.so",
            Self::Libomptarget => "libomptarget.so",
        }
    }

    fn package(self, version: u32) -> String {
        match self {
            Self::Clang | Self::Clangxx => format!("clang-{version}"),
            Self::Packager if version >= 22 => format!("llvm-{version}"),
            Self::LinkerWrapper | Self::Packager => format!("clang-tools-{version}"),
            Self::Libomptarget if version >= 22 => format!("liboffload-{version}-dev"),
            Self::Header | Self::Libomp | Self::Libomptarget => format!("libomp-{version}-dev"),
        }
    }

    fn find(self, version: u32, roots: &[PathBuf]) -> Option<PathBuf> {
        let directories = match self {
            Self::Header => vec![format!("lib/clang/{version}/include"), "include".into()],
            Self::Libomp | Self::Libomptarget => vec![
                "lib".into(),
                "lib64".into(),
                format!("lib/{ARCH}-unknown-linux-gnu"),
                format!("lib/{ARCH}-pc-linux-gnu"),
            ],
            _ => vec!["bin".into()],
        };
        let places = roots.iter().flat_map(|root| directories.iter().map(|name| root.join(name)));
        places.map(|place| place.join(self.file(version))).find(|path| path.is_file())
    }
}

fn debian_prefix(version: u32) -> PathBuf {
    format!("/usr/lib/llvm-{version}").into()
}

/// Debian's place, or wherever `clang-N` on the `PATH` really lives.
fn find_prefix(version: u32) -> Option<PathBuf> {
    let debian = debian_prefix(version);
    if debian.join("bin/clang").is_file() {
        return Some(debian);
    }
    std::env::split_paths(&crate::variable("PATH")?).find_map(|directory| {
        let clang = directory.join(format!("clang-{version}")).canonicalize().ok()?;
        Some(clang.parent()?.parent()?.to_owned()).filter(|p| p.join("bin/clang").is_file())
    })
}

fn supported() -> String {
    LLVM_VERSIONS.map(|version| version.to_string()).join(" or ")
}

fn check_supported(version: u32) -> Result<()> {
    if LLVM_VERSIONS.contains(&version) {
        return Ok(());
    }
    Err(Error::argument(
        format!("the runtime does not know the offloading ABI of LLVM {version}"),
        format!("Use LLVM {}", supported()),
    ))
}

fn install_remedy(mut packages: Vec<String>) -> String {
    packages.dedup();
    format!(
        "On Debian, run `apt-get install {}`; or set {CHOICE} to a complete LLVM {}",
        packages.join(" "),
        supported()
    )
}
