//! Decides which devices a request builds for, and with which LLVM and vendor tools.

use super::Language;
use super::objects::{self, Unit};
use super::request::{Linking, Request};
use super::targets::{Gpu, Targets, Vendor};
use super::toolkits::{self, Found};
use crate::llvm::{self, Llvm};
use crate::translate;
use diomp_base::{Error, ErrorKind, Result};
use std::process::{Command, Stdio};

const SAME_DEVICES: &str = "Give the same --offload-arch to every compilation and to the link";

pub struct Toolchain {
    pub llvm: Llvm,
    pub targets: Targets,
    pub toolkits: Vec<Found>,
}

impl Toolchain {
    pub fn for_cpu_device(llvm: Llvm) -> Self {
        Self { llvm, targets: Targets::CPU, toolkits: Vec::new() }
    }

    pub fn for_request(request: &Request) -> Result<Self> {
        Self::for_language(Language::C, request)
    }

    pub fn for_language(language: Language, request: &Request) -> Result<Self> {
        let mut named = request.named.targets.clone();
        for vendors in &request.named.native {
            named.gpus.extend(installed_gpus(vendors)?);
        }
        let units = match request.linking {
            Linking::No => Vec::new(),
            _ => objects::in_link(request),
        };
        let targets = with_inputs(&named, &units, request)?;
        let has_runtimes = |llvm: &Llvm| {
            let mut gpus = targets.gpus.iter();
            gpus.try_for_each(|gpu| toolkits::device_runtime(llvm, gpu, request).map(drop))
        };
        let llvm = match language {
            Language::Fortran => Llvm::choose_with_flang(|llvm| {
                has_runtimes(llvm).map_err(|_| no_fortran_for_gpus(llvm))?;
                check_same_llvm(llvm, &units)
            })?,
            Language::C | Language::Cxx => Llvm::choose_for(|llvm| {
                has_runtimes(llvm).and_then(|()| check_same_llvm(llvm, &units))
            })?,
        };
        let toolkits = toolkits::find(&llvm, &targets, request)?;
        Ok(Self { llvm, targets, toolkits })
    }
}

/// The usual remedy, Debian's LLVM 19, has no flang that would do.
fn no_fortran_for_gpus(llvm: &Llvm) -> Error {
    Error::new(
        ErrorKind::System,
        format!("Fortran for a GPU needs a device runtime, which {:?} lacks", llvm.prefix),
        format!("Set {} to an LLVM {} that has flang and one", llvm::CHOICE, llvm.version),
    )
}

/// clang links the images of every object, whatever the options say, and does not mind if a
/// kernel is missing from some of them.
fn with_inputs(named: &Targets, units: &[Unit], request: &Request) -> Result<Targets> {
    let mut targets = named.clone();
    units.iter().filter(|unit| !unit.is_library).for_each(|unit| targets.add(&unit.targets));
    let with_kernels = || units.iter().filter(|unit| unit.llvm.is_some());
    if targets.is_empty() {
        let for_gpus = with_kernels().find(|unit| !unit.targets.cpu && !unit.targets.is_empty());
        targets = for_gpus.map_or(Targets::CPU, |unit| unit.targets.clone());
    }
    let lacking =
        with_kernels().find(|unit| !unit.targets.is_empty() && !unit.targets.covers(&targets));
    let (what, has) = match lacking {
        Some(unit) => (format!("{:?} is", unit.path), &unit.targets),
        None if !named.is_empty() && !named.covers(&targets) && translate::has_sources(request) => {
            ("the source files are".to_owned(), named)
        }
        None => return Ok(targets),
    };
    let other = match units.iter().find(|unit| !unit.is_library && !has.covers(&unit.targets)) {
        Some(unit) => format!("{:?} for {}", unit.path, unit.targets),
        None => format!("the program for {targets}"),
    };
    Err(Error::argument(format!("{what} compiled for {has}, and {other}"), SAME_DEVICES))
}

/// One LLVM's linker does not see the kernels that another has listed, and says nothing.
fn check_same_llvm(llvm: &Llvm, units: &[Unit]) -> Result<()> {
    let mut versions = units.iter().filter_map(|unit| Some((&unit.path, unit.llvm?)));
    let Some((path, version)) = versions.find(|(_, it)| *it != llvm.version) else { return Ok(()) };
    Err(Error::argument(
        format!("{path:?} was compiled by LLVM {version}, and LLVM {} would link it", llvm.version),
        format!("Compile and link everything with one LLVM, which {} chooses", llvm::CHOICE),
    ))
}

/// Asks the programs that clang would ask.
fn installed_gpus(vendors: &[Vendor]) -> Result<Vec<Gpu>> {
    let tools = Llvm::choose()?.prefix.join("bin");
    let mut gpus = Vec::new();
    for vendor in vendors {
        let tool = tools.join(match vendor {
            Vendor::Nvidia => "nvptx-arch",
            Vendor::Amd => "amdgpu-arch",
        });
        let answer = Command::new(&tool).stdin(Stdio::null()).output().map_err(|error| {
            Error::system(format_args!("run {tool:?}"), &error, "Name the GPU with --offload-arch")
        })?;
        let listed = String::from_utf8_lossy(&answer.stdout);
        gpus.extend(listed.lines().filter_map(Gpu::named).filter(|gpu| gpu.vendor == *vendor));
    }
    if gpus.is_empty() {
        let triples: Vec<_> = vendors.iter().map(|vendor| vendor.triple()).collect();
        return Err(Error::new(
            ErrorKind::System,
            format!("this machine shows no GPU for {}", triples.join(" or ")),
            "Name the one to build for, as in --offload-arch=sm_90 or --offload-arch=gfx90a",
        ));
    }
    Ok(gpus)
}
