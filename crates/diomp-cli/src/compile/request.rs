//! The little that the driver must understand of clang's command line.

use super::response_file;
use diomp_base::{Error, Result};
use std::ffi::OsString;

const STOCK: &str = "--stock";

/// Options that stop clang before it links a program or a shared library.
const NO_LINK: &[&str] = &["-c", "-E", "-S", "-M", "-MM", "-fsyntax-only", "-r"];

/// Options whose value is the next word, and might itself look like an option.
const TAKE_A_VALUE: &[&str] = &["-o", "-MF", "-MT", "-MQ", "-MJ", "-I", "-L", "-include", "-mllvm"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linking {
    No,
    AskClang,
    /// A response file is a pipe, which only the real run may read.
    Assumed,
}

pub struct Request {
    /// What clang gets: everything but `--stock`.
    pub arguments: Vec<OsString>,
    pub stock: bool,
    pub names_gpu: bool,
    /// The user wrote `-fopenmp-targets=` out.
    pub names_target: bool,
    pub linking: Linking,
    static_flag: Option<String>,
}

impl Request {
    pub fn read(given: &[OsString]) -> Result<Self> {
        let stock_at: Vec<_> =
            options(given).filter(|(_, option)| option == STOCK).map(|(at, _)| at).collect();
        let kept = given.iter().enumerate().filter(|(at, _)| !stock_at.contains(at));
        let arguments: Vec<_> = kept.map(|(_, word)| word.clone()).collect();
        let stock = !stock_at.is_empty();

        let expanded = response_file::expand(&arguments);
        let options: Vec<_> = options(&expanded.words).map(|(_, option)| option).collect();
        let any_of = |names: &[&str]| options.iter().find(|o| names.contains(&o.as_str())).cloned();
        let gpu = options.iter().find(|option| names_gpu(option));
        if let Some(gpu) = gpu.filter(|_| !stock) {
            return Err(Error::argument(
                format!("{gpu:?} asks for a GPU, and this runtime has no GPU back end"),
                "Leave it out to build for the CPU device, or add --stock to build without diomp",
            ));
        }
        let linking = match any_of(NO_LINK) {
            Some(_) => Linking::No,
            None if expanded.is_complete => Linking::AskClang,
            None => Linking::Assumed,
        };
        let static_flag = any_of(&["-static", "--static", "-static-pie", "-static-openmp"]);
        let names_gpu = gpu.is_some();
        let names_target = options.iter().any(|option| option.starts_with("-fopenmp-targets="));
        Ok(Self { arguments, stock, names_gpu, names_target, linking, static_flag })
    }

    pub fn check_linkable(&self) -> Result<()> {
        let Some(flag) = &self.static_flag else { return Ok(()) };
        Err(Error::argument(
            format!("{flag} cannot work: the offloading runtimes are shared libraries"),
            "Leave it out, and name the libraries to link statically by their .a files",
        ))
    }
}

/// The words that are options, with their positions.
fn options(words: &[OsString]) -> impl Iterator<Item = (usize, String)> {
    let mut is_value = false;
    let words = words.iter().map(|word| word.to_string_lossy().into_owned()).enumerate();
    words
        .filter(move |(_, word)| {
            let is_option = !is_value && word.starts_with('-');
            let passes_on = word.starts_with("-X") && word.len() > 2;
            is_value = is_option && (passes_on || TAKE_A_VALUE.contains(&word.as_str()));
            is_option
        })
        .take_while(|(_, word)| word != "--")
}

fn names_gpu(option: &str) -> bool {
    let Some((name, values)) = option.split_once('=') else { return false };
    let starts: &[&str] = match name {
        "--offload-arch" => &["sm_", "gfx", "native"],
        "-fopenmp-targets" | "--offload-targets" => &["nvptx", "amdgcn", "spirv"],
        _ => &[],
    };
    values.split(',').any(|value| starts.iter().any(|start| value.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Request> {
        Request::read(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_value_is_not_taken_for_an_option() {
        for line in ["a.c -Xlinker -E", "a.c -o -c", "-MD a.c", "-- -c"] {
            assert_eq!(read(line).unwrap().linking, Linking::AskClang, "{line}");
        }
        assert_eq!(read("-Xlinker -o -c a.c").unwrap().linking, Linking::No);
        assert!(!read("a.c -o --stock").unwrap().stock);
    }

    #[test]
    fn only_stock_builds_may_name_a_gpu() {
        for flag in ["--offload-arch=gfx90a", "-fopenmp-targets=x86_64,nvptx64-nvidia-cuda"] {
            assert!(read(flag).is_err(), "{flag}");
            let request = read(&format!("{flag} --stock")).unwrap();
            assert!(request.names_gpu);
            assert_eq!(request.arguments, [flag]);
        }
        assert!(!read("-fopenmp-targets=x86_64-pc-linux-gnu").unwrap().names_gpu);
    }
}
