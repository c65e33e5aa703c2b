//! The little that the driver must understand of clang's command line.

use super::response_file;
use super::show::Show;
use super::targets::{Named, is_target_option};
use super::words::{Word, classify};
use diomp_base::{Error, Result};
use std::env::consts::ARCH;
use std::ffi::{OsStr, OsString};
use std::path::Path;

const STOCK: &str = "--stock";
const REMARKS: &str = "--remarks";
/// Clang's own OpenACC parses the directives and generates nothing for them.
const OPENACC: [&str; 2] = ["-fopenacc", "-fno-openacc"];

/// Options that stop clang before it links a program or a shared library.
const NO_LINK: &[&str] = &["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only", "-r"];
/// Among these options and inputs, clang is sure to link.
const COMMON_OPTIONS: &[&str] = &[
    "-o",
    "-O",
    "-g",
    "-D",
    "-U",
    "-I",
    "-L",
    "-l",
    "-W",
    "-std=",
    "-march=",
    "-MD",
    "-shared",
    "-fPIC",
    "-ffast-math",
    "-fopenmp",
    "-fopenacc",
    "-pthread",
    "--offload-arch=",
];
const LINKED_INPUTS: &[&str] = &["c", "cc", "cpp", "cxx", "f", "F", "f90", "F90", "o", "a", "so"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linking {
    No,
    Yes,
    AskClang,
}

pub struct Request {
    /// What clang gets: everything but our own options, and those that name GPUs.
    pub arguments: Vec<OsString>,
    /// The same, with the words of each response file in its place.
    expanded: Vec<OsString>,
    pub stock: bool,
    pub remarks: bool,
    pub show: Option<Show>,
    pub openacc: bool,
    pub named: Named,
    pub linking: Linking,
}

impl Request {
    pub fn read(given: &[OsString]) -> Result<Self> {
        let is_own = |word: &Word| {
            [STOCK, REMARKS].contains(&word.option()) || Show::named(word.option()).is_some()
        };
        let (own, kept): (Vec<_>, Vec<_>) = classify(given).into_iter().partition(is_own);
        let arguments: Vec<_> = kept.into_iter().flat_map(Word::as_written).collect();
        let [stock, remarks] =
            [STOCK, REMARKS].map(|name| own.iter().any(|word| word.option() == name));
        let show = own.iter().find_map(|word| Show::named(word.option()));

        let expanded = response_file::expand(&arguments);
        let words = classify(&expanded.words);
        let named = Named::read(&words)?;
        let foreign = named.other_triples.iter().find(|triple| !triple.starts_with(ARCH));
        if let Some(triple) = foreign.filter(|it| named.has_gpu() || (!stock && is_gpu(it))) {
            return Err(Error::argument(
                format!("{triple:?} is not the CPU device, nor a GPU of NVIDIA or AMD"),
                "Leave it out, or build for it alone and with --stock",
            ));
        }
        let is_openacc = |word: &Word| OPENACC.contains(&word.option());
        let openacc =
            words.iter().rfind(|it| is_openacc(it)).is_some_and(|it| it.option() == OPENACC[0]);
        if openacc && stock {
            return Err(Error::argument("-fopenacc needs diomp's runtime", "Leave out --stock"));
        }
        let linking = linking(&words);
        let mut arguments =
            if expanded.used_up_a_pipe { expanded.words.clone() } else { arguments };
        let mut expanded = expanded.words;
        let names_targets = named.has_gpu() || named.other_triples.is_empty();
        let for_clang = |arguments: &[OsString]| -> Vec<OsString> {
            let is_ours =
                |word: &Word| is_openacc(word) || (names_targets && is_target_option(*word));
            classify(arguments)
                .into_iter()
                .filter(|it| !is_ours(it))
                .flat_map(Word::as_written)
                .collect()
        };
        let (given, all) = (arguments.len(), expanded.len());
        (arguments, expanded) = (for_clang(&arguments), for_clang(&expanded));
        // Some were in a response file.
        if given - arguments.len() != all - expanded.len() {
            arguments.clone_from(&expanded);
        }
        Ok(Self { arguments, expanded, stock, remarks, show, openacc, named, linking })
    }

    pub fn words(&self) -> Vec<Word<'_>> {
        classify(&self.expanded)
    }

    pub fn any_of(&self, names: &[&str]) -> Option<&str> {
        self.words().into_iter().map(Word::option).find(|option| names.contains(option))
    }

    pub fn last_value(&self, names: &[&str]) -> Option<&OsStr> {
        let mut words = self.words().into_iter().rev();
        words.find_map(|word| names.iter().find_map(|name| word.value_of(name)))
    }

    /// Whether this link is how autoconf or libtool learns the compiler's libraries.
    pub fn is_search_for_libraries(&self) -> bool {
        let is_probe = |word: &Word| matches!(word, Word::Input(path) if Path::new(path).with_extension("") == Path::new("conftest"));
        self.any_of(&["-v"]).is_some() && self.words().iter().any(is_probe)
    }

    pub fn check_linkable(&self) -> Result<()> {
        let flags = ["-static", "--static", "-static-pie", "-static-openmp"];
        let Some(flag) = self.any_of(&flags) else { return Ok(()) };
        Err(Error::argument(
            format!("{flag} cannot work: the offloading runtimes are shared libraries"),
            "Leave it out, and name the libraries to link statically by their .a files",
        ))
    }
}

/// Asking clang would add a twentieth to the time of a small build.
fn linking(words: &[Word]) -> Linking {
    let is_plain = |word: &Word| match word {
        Word::Option(_) => COMMON_OPTIONS.iter().any(|start| word.option().starts_with(start)),
        Word::Input(path) => {
            Path::new(path).extension().is_some_and(|end| LINKED_INPUTS.iter().any(|it| *it == end))
        }
    };
    if words.iter().any(|word| NO_LINK.contains(&word.option())) {
        Linking::No
    } else if words.iter().all(is_plain) && words.iter().any(|word| matches!(word, Word::Input(_)))
    {
        Linking::Yes
    } else {
        Linking::AskClang
    }
}

pub fn is_gpu(triple: &str) -> bool {
    ["nvptx", "spirv"].iter().any(|start| triple.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Request> {
        Request::read(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_value_is_not_taken_for_an_option() {
        for line in ["a.c -Xlinker -E", "-- -c", "-v", "a.h", "-o a.c"] {
            assert_eq!(read(line).unwrap().linking, Linking::AskClang, "{line}");
        }
        for line in ["a.c -o -c", "-MD a.c"] {
            assert_eq!(read(line).unwrap().linking, Linking::Yes, "{line}");
        }
        assert_eq!(read("-Xlinker -o -c a.c").unwrap().linking, Linking::No);
        assert!(!read("a.c -o --stock").unwrap().stock);
    }

    #[test]
    fn only_stock_builds_may_name_another_vendors_gpu() {
        let flag = "-fopenmp-targets=spirv64-intel";
        assert!(read(flag).is_err());
        assert_eq!(read(&format!("{flag} --stock")).unwrap().arguments, [flag]);
        assert!(read(&format!("{flag} --stock --offload-arch=sm_90")).is_err());
    }
}
