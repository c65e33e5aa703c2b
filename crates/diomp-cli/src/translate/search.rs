//! What clang's command line says of the files that it will read.

use crate::compile::{Request, Word, classify};
use diomp_translate::fortran::Form;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const EXTENSIONS: &str = "c h C H cc CC cp cpp CPP cxx CXX c++ C++ hh hpp hxx cppm ccm cxxm c++m";
const FIXED_FORM: &str = "f F f77 for FOR fpp FPP";
const FREE_FORM: &str = "f90 F90 f95 F95 f03 F03 f08 F08 f18 F18";
const LANGUAGES: [&str; 5] = ["c", "c++", "c-header", "c++-header", "c++-module"];
const DIRECTORY_OPTIONS: [&str; 8] = [
    "-I",
    "-iquote",
    "-isystem",
    "-idirafter",
    "-cxx-isystem",
    "--include-directory",
    "--include-directory-after",
    "-isystem-after",
];
/// Options that lead to headers in ways that are left to the preprocessor, by how they start.
const OTHER_SEARCHES: [&str; 4] =
    ["-iwithprefix", "--include-with-prefix", "--config", "-ivfsoverlay"];
const DIRECTORY_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
/// The one place that clang searches by itself and that is not the system's.
const LOCAL_HEADERS: &str = "/usr/local/include";
const SYSTEM_HEADERS: &str = "/usr/include";

/// Options that write a file, or change the form of what `-E` prints, by how they start.
const OUTPUT_OPTIONS: &str = "-o --output -M -Wp,-M -dM -dD -dI -save-temps --save-temps \
    -ftime-trace --serialize-diagnostics -fdirectives-only -frewrite-includes -fuse-line-directives \
    -fminimize-whitespace -fkeep-system-includes --offload-device-only -###";

#[derive(Default)]
pub struct Search {
    pub sources: Vec<PathBuf>,
    pub preprocessed: Vec<PathBuf>,
    pub reads_stdin: bool,
    /// From `-include`.
    pub forced: Vec<OsString>,
    pub directories: Vec<PathBuf>,
    /// Each `-D`, as a `#define`.
    pub definitions: Vec<u8>,
    /// Clang will read headers that the above do not lead to.
    pub is_partial: bool,
}

impl Search {
    pub fn of(request: &Request) -> Self {
        let (mut search, mut language, mut passed_on) = (Self::default(), None, Vec::new());
        for word in request.words() {
            if let Word::Input(path) = word {
                search.add_input(Path::new(path), language);
            } else if let Some(name) = value_of_any(word, &["-x", "--language"]) {
                language = name.to_str().filter(|name| *name != "none");
            } else if let Some(option) = value_of_any(word, &["-Xclang", "-Xpreprocessor"]) {
                passed_on.push(option.to_owned());
            } else if let Some(options) = word.value_of("-Wp,") {
                let options = options.as_bytes().split(|byte| *byte == b',');
                passed_on.extend(options.map(|option| OsStr::from_bytes(option).to_owned()));
            } else {
                search.add_option(word);
            }
        }
        classify(&passed_on).into_iter().for_each(|word| search.add_option(word));
        for list in DIRECTORY_VARIABLES.into_iter().filter_map(crate::variable) {
            search.directories.extend(std::env::split_paths(&list));
        }
        search.directories.push(LOCAL_HEADERS.into());
        search.directories.retain(|directory| directory != Path::new(SYSTEM_HEADERS));
        search
    }

    fn add_input(&mut self, path: &Path, language: Option<&str>) {
        let is_preprocessed = || path.extension().is_some_and(|end| end == "i" || end == "ii");
        let is_c = |name: &str| LANGUAGES.contains(&name);
        if language.map_or_else(is_preprocessed, |name| name.ends_with("cpp-output")) {
            self.preprocessed.push(path.into());
        } else if ["-", "/dev/stdin"].iter().any(|name| path == Path::new(name)) {
            self.reads_stdin = true;
        } else if language.map_or_else(|| is_source(path), is_c) {
            self.sources.push(path.into());
        }
    }

    fn add_option(&mut self, word: Word) {
        if let Some(directory) = value_of_any(word, &DIRECTORY_OPTIONS) {
            self.directories.push(directory.into());
        } else if let Some(file) = word.value_of("-include-pch") {
            let header = Path::new(file).with_extension("");
            self.is_partial |= !header.is_file();
            self.forced.push(header.into());
        } else if let Some(file) = value_of_any(word, &["-include", "--include", "-imacros"]) {
            self.forced.push(file.into());
        } else if let Some(definition) = value_of_any(word, &["-D", "--define-macro"]) {
            let parts: Vec<_> = definition.as_bytes().splitn(2, |byte| *byte == b'=').collect();
            self.definitions.extend([&b"#define "[..], &parts.join(&b' '), b"\n"].concat());
        } else {
            self.is_partial |= OTHER_SEARCHES.iter().any(|start| word.option().starts_with(start));
        }
    }
}

fn value_of_any<'a>(word: Word<'a>, names: &[&str]) -> Option<&'a OsStr> {
    names.iter().find_map(|name| word.value_of(name))
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|end| EXTENSIONS.split(' ').any(|known| known == end))
}

/// A source file for flang.
pub struct Fortran {
    /// Among the words of the command line.
    pub position: usize,
    pub path: PathBuf,
    pub form: Form,
    /// Macros from outside the file count.
    pub has_cpp: bool,
}

pub fn fortran_inputs(request: &Request) -> Vec<Fortran> {
    let words = request.words();
    let last_of = |names: [&str; 2]| {
        words.iter().rev().find(|it| names.contains(&it.option())).map(|it| it.option() == names[0])
    };
    let length = request.last_value(&["-ffixed-line-length=", "-ffixed-line-length-"]);
    let width = match length.and_then(OsStr::to_str) {
        Some("none" | "0") => usize::MAX,
        length => length.and_then(|it| it.parse().ok()).unwrap_or(72),
    };
    let (mut inputs, mut language) = (Vec::new(), None);
    for (position, word) in words.iter().enumerate() {
        let Word::Input(path) = *word else {
            let named = value_of_any(*word, &["-x", "--language"]).and_then(OsStr::to_str);
            language = named.map_or(language, |name| Some(name).filter(|it| *it != "none"));
            continue;
        };
        let ending = Path::new(path).extension().and_then(OsStr::to_str).unwrap_or_default();
        let is_in = |endings: &str| endings.split(' ').any(|it| it == ending);
        if language.map_or(is_in(FIXED_FORM) || is_in(FREE_FORM) || path == "-", |it| {
            it.starts_with("f95")
        }) {
            let is_fixed = last_of(["-ffixed-form", "-ffree-form"]).unwrap_or(is_in(FIXED_FORM));
            let by_name =
                ending.starts_with('F') || ending == "fpp" || language == Some("f95-cpp-input");
            let (form, has_cpp) = (
                if is_fixed { Form::Fixed(width) } else { Form::Free },
                last_of(["-cpp", "-nocpp"]),
            );
            inputs.push(Fortran {
                position,
                path: path.into(),
                form,
                has_cpp: has_cpp.unwrap_or(by_name),
            });
        }
    }
    inputs
}

/// The arguments for a run that only prints the preprocessed text.
pub fn without_outputs(request: &Request) -> Vec<OsString> {
    let mut kept = Vec::new();
    for word in request.words() {
        let is_output = |start| word.value_of(start).is_some() || word.option() == start;
        if !(OUTPUT_OPTIONS.split_whitespace().any(is_output)
            || ["-P", "-C", "-CC"].contains(&word.option())
            || word.value_of("-Xclang").is_some_and(|it| it == "-emit-pch"))
        {
            kept.extend(word.as_written());
        }
    }
    kept
}
