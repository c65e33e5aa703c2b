//! The devices that a command line builds for, in each of clang's spellings.

use super::words::Word;
use diomp_base::{Error, Result};
use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::ffi::OsString;
use std::fmt;

const ARCH_OPTIONS: [&str; 2] = ["--offload-arch=", "--cuda-gpu-arch="];
const TRIPLE_OPTIONS: [&str; 2] = ["-fopenmp-targets=", "--offload-targets="];
const NO_ARCH: &str = "--no-offload-arch=";
const NATIVE: &str = "native";

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Vendor {
    Nvidia,
    Amd,
}

impl Vendor {
    pub const ALL: [Self; 2] = [Self::Nvidia, Self::Amd];

    pub fn triple(self) -> &'static str {
        match self {
            Self::Nvidia => "nvptx64-nvidia-cuda",
            Self::Amd => "amdgcn-amd-amdhsa",
        }
    }

    fn of_triple(triple: &str) -> Option<Self> {
        let machine = triple.split('-').next();
        Self::ALL.into_iter().find(|vendor| vendor.triple().split('-').next() == machine)
    }
}

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Gpu {
    pub vendor: Vendor,
    /// With its features, if any: `gfx90a:xnack+`.
    pub arch: String,
}

impl Gpu {
    pub fn named(arch: &str) -> Option<Self> {
        let numbered = |start| {
            arch.strip_prefix(start).is_some_and(|it: &str| it.starts_with(char::is_numeric))
        };
        let vendors = [(Vendor::Nvidia, "sm_"), (Vendor::Amd, "gfx")];
        let (vendor, _) = vendors.into_iter().find(|(_, start)| numbered(*start))?;
        Some(Self { vendor, arch: arch.into() })
    }

    /// Without its features.
    pub fn processor(&self) -> &str {
        self.arch.split(':').next().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Targets {
    pub cpu: bool,
    pub gpus: BTreeSet<Gpu>,
}

impl Targets {
    pub const CPU: Self = Self { cpu: true, gpus: BTreeSet::new() };

    pub fn is_empty(&self) -> bool {
        !self.cpu && self.gpus.is_empty()
    }

    pub fn add(&mut self, other: &Self) {
        self.cpu |= other.cpu;
        self.gpus.extend(other.gpus.iter().cloned());
    }

    pub fn covers(&self, other: &Self) -> bool {
        let has = |gpu: &Gpu| self.gpus.iter().any(|own| own.processor() == gpu.processor());
        (self.cpu || !other.cpu) && other.gpus.iter().all(has)
    }

    pub fn of(&self, vendor: Vendor) -> impl Iterator<Item = &Gpu> {
        self.gpus.iter().filter(move |gpu| gpu.vendor == vendor)
    }

    pub fn vendors(&self) -> impl Iterator<Item = Vendor> {
        Vendor::ALL.into_iter().filter(|vendor| self.of(*vendor).next().is_some())
    }

    /// Each architecture is tied to its triple. Beside a list of triples, clang 19 would apply a
    /// plain `--offload-arch` to all of them, and to no other.
    pub fn flags(&self) -> Vec<OsString> {
        let gpus = self.vendors().map(|vendor| vendor.triple().to_owned());
        let triples: Vec<_> = gpus.chain(self.cpu.then(cpu_device_triple)).collect();
        let mut flags = vec![format!("-fopenmp-targets={}", triples.join(",")).into()];
        for gpu in &self.gpus {
            flags.push(format!("-Xopenmp-target={}", gpu.vendor.triple()).into());
            flags.push(format!("--offload-arch={}", gpu.arch).into());
        }
        flags
    }
}

impl fmt::Display for Targets {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let gpus = self.gpus.iter().map(|gpu| &gpu.arch[..]);
        let names: Vec<_> = gpus.chain(self.cpu.then_some("the CPU device")).collect();
        out.write_str(&names.join(" and "))
    }
}

/// What the options say, before the machine is asked what `native` is.
#[derive(Debug, Default)]
pub struct Named {
    pub targets: Targets,
    /// For each `native`, and each triple with no architecture, the vendors that may answer.
    pub native: Vec<Vec<Vendor>>,
    /// The triples that are not a GPU's of a known vendor.
    pub other_triples: Vec<String>,
}

impl Named {
    pub fn read(words: &[Word]) -> Result<Self> {
        let (mut named, mut vendors) = (Self::default(), BTreeSet::new());
        for word in words {
            for triple in list(word.option(), &TRIPLE_OPTIONS).into_iter().flatten() {
                match Vendor::of_triple(triple) {
                    Some(vendor) => _ = vendors.insert(vendor),
                    None => named.other_triples.push(triple.into()),
                }
            }
            for arch in list(word.option(), &[NO_ARCH]).into_iter().flatten() {
                named.targets.gpus.retain(|gpu| arch != "all" && gpu.arch != arch);
            }
            for arch in archs(*word).into_iter().flatten() {
                named.add(arch)?;
            }
        }
        if !vendors.is_empty() && !named.native.is_empty() {
            named.native = vendors.iter().map(|vendor| vec![*vendor]).collect();
        }
        vendors.retain(|vendor| named.targets.of(*vendor).next().is_none());
        named.native.extend(vendors.into_iter().map(|vendor| vec![vendor]));
        named.native.sort();
        named.native.dedup();
        named.targets.cpu |= named.other_triples.iter().any(|triple| triple.starts_with(ARCH));
        Ok(named)
    }

    fn add(&mut self, arch: &str) -> Result<()> {
        match Gpu::named(arch) {
            Some(gpu) => _ = self.targets.gpus.insert(gpu),
            None if arch == NATIVE => self.native.push(Vendor::ALL.into()),
            None if arch == ARCH => self.targets.cpu = true,
            None => {
                return Err(Error::argument(
                    format!("{arch:?} is not the architecture of a device"),
                    format!(
                        "Name one such as sm_90 or gfx90a, {NATIVE}, or {ARCH} for the CPU device"
                    ),
                ));
            }
        }
        Ok(())
    }

    pub fn has_gpu(&self) -> bool {
        !self.targets.gpus.is_empty() || !self.native.is_empty()
    }
}

/// Whether `Targets::flags` takes the place of this word.
pub fn is_target_option(word: Word) -> bool {
    archs(word).is_some()
        || list(word.option(), &TRIPLE_OPTIONS).is_some()
        || word.option().starts_with(NO_ARCH)
}

fn list<'a>(option: &'a str, names: &[&str]) -> Option<std::str::Split<'a, char>> {
    names.iter().find_map(|name| option.strip_prefix(name)).map(|values| values.split(','))
}

fn archs(word: Word<'_>) -> Option<std::str::Split<'_, char>> {
    let Word::Option([option, value]) = word else { return list(word.option(), &ARCH_OPTIONS) };
    let option = option.to_str()?;
    let triple = ["-Xopenmp-target=", "-Xarch_"].iter().find_map(|it| option.strip_prefix(it));
    let value = value.to_str()?;
    let values = list(value, &ARCH_OPTIONS).or_else(|| list(value, &["-march=", "-mcpu="]))?;
    // The CPU device has architectures too, which are clang's business.
    let is_for_gpu = match triple {
        Some(triple) => Vendor::of_triple(triple).is_some(),
        None => option == "-Xopenmp-target" && values.clone().all(|it| Gpu::named(it).is_some()),
    };
    is_for_gpu.then_some(values)
}

pub fn cpu_device_triple() -> String {
    match ARCH {
        "x86_64" => "x86_64-pc-linux-gnu".to_owned(),
        other => format!("{other}-unknown-linux-gnu"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::classify;

    fn read(line: &str) -> Named {
        let words: Vec<_> = line.replace("HOST", ARCH).split(' ').map(OsString::from).collect();
        Named::read(&classify(&words)).unwrap()
    }

    #[test]
    fn every_spelling_names_the_same_devices() {
        for line in [
            "--offload-arch=sm_90,HOST",
            "--offload-arch=sm_80,sm_90 --no-offload-arch=sm_80 -fopenmp-targets=HOST-linux-gnu",
            "-fopenmp-targets=HOST,nvptx64 -Xopenmp-target=nvptx64 -march=sm_90",
            "--offload-targets=nvptx64-nvidia-cuda,HOST -Xarch_nvptx64 --offload-arch=sm_90",
            "-fopenmp-targets=nvptx64,HOST -Xopenmp-target -march=sm_90 -march=native",
        ] {
            let named = read(line);
            assert_eq!(named.targets.to_string(), "sm_90 and the CPU device", "{line}");
            assert!(named.native.is_empty(), "{line}");
        }
        assert!(!read("-fopenmp-targets=HOST -Xopenmp-target -march=native").has_gpu());
    }

    #[test]
    fn the_machine_is_asked_for_what_is_left_open() {
        assert_eq!(read("--offload-arch=native").native, [Vendor::ALL]);
        assert_eq!(read("-fopenmp-targets=amdgcn --offload-arch=native").native, [[Vendor::Amd]]);
        let named = read("-fopenmp-targets=amdgcn,nvptx64 --offload-arch=gfx90a");
        assert_eq!(named.native, [[Vendor::Nvidia]]);
    }
}
