//! Runs the translator on what flang is about to compile. flang has no overlay, so it gets a
//! temporary file of the same name, with line markers that lead back to the user's.

use super::search::{self, Fortran};
use super::survey::is_shown;
use crate::compile::{Compiler, Request, Word, classify, is_version_warning};
use diomp_base::{Error, Result};
use diomp_translate::fortran::{self, Form, Options, Program};
use diomp_translate::{Diagnostic, Layout, OPENACC_VERSION};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use tempfile::TempDir;

const STAGES: [&str; 5] = ["-c", "-S", "-E", "-fsyntax-only", "-emit-llvm"];

/// flang's arguments, with translated files in place of the user's.
pub struct Translated {
    pub arguments: Vec<OsString>,
    /// The path of each translated file, with that of the user's.
    pub renamed: Vec<(PathBuf, PathBuf)>,
    _folders: Vec<TempDir>,
}

/// None once errors have been printed.
pub fn for_compiler(compiler: &Compiler, request: &Request) -> Result<Option<Translated>> {
    let mut sources = Sources::new(compiler, request);
    let (mut arguments, mut folders, mut added) = (Vec::new(), Vec::new(), Vec::new());
    let mut renamed = Vec::new();
    let only_preprocesses = request.any_of(&["-E"]).is_some();
    let inputs = if request.stock { Vec::new() } else { search::fortran_inputs(request) };
    for (position, word) in request.words().into_iter().enumerate() {
        let input = inputs.iter().find(|it| it.position == position);
        let (Some(input), Some(program)) =
            (input, input.map(|it| sources.read(it)).transpose()?.flatten())
        else {
            arguments.extend(word.as_written());
            continue;
        };
        let text = match only_preprocesses {
            true => {
                (request.openacc && input.has_cpp).then(|| with_own_version(&input.path)).flatten()
            }
            false => match sources.translate(input, &program, Layout::SameLines)? {
                Ok(text) => text,
                Err(Reported) => return Ok(None),
            },
        };
        let Some(text) = text else {
            arguments.extend(word.as_written());
            sources.earlier.push(program);
            continue;
        };
        let (folder, path) = temporary(input.path.file_name().unwrap_or_default(), &text)?;
        if program.has_include_lines || only_preprocesses {
            added.extend(["-I".into(), folder_of(&input.path).into()]);
        }
        arguments.push(path.clone().into());
        renamed.push((path, input.path.clone()));
        folders.push(folder);
        sources.earlier.push(program);
    }
    if folders.is_empty() {
        // A response file stays one.
        arguments.clone_from(&request.arguments);
    }
    // A later compilation of the output is to find the directives in it.
    added.extend((only_preprocesses && request.openacc).then(|| "-fopenacc".into()));
    Ok(Some(Translated { arguments: [added, arguments].concat(), renamed, _folders: folders }))
}

/// For `diomp translate`. None once errors have been printed.
pub fn readable(compiler: &Compiler, request: &Request, text: &[u8]) -> Result<Option<Vec<u8>>> {
    let sources = Sources::new(compiler, request);
    let Some(input) = search::fortran_inputs(request).pop() else { return Ok(Some(text.into())) };
    let Some(program) = sources.read(&input)? else { return Ok(Some(text.into())) };
    Ok(sources
        .translate(&input, &program, Layout::Readable)?
        .ok()
        .map(|it| it.unwrap_or(text.into())))
}

/// With its own `-fopenacc`, flang claims a later version.
fn with_own_version(path: &Path) -> Option<Vec<u8>> {
    let start = format!("#undef _OPENACC\n#define _OPENACC {OPENACC_VERSION}\n#line 1 \"");
    Some([start.as_bytes(), path.as_os_str().as_bytes(), b"\"\n", &fs::read(path).ok()?].concat())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary(name: &OsStr, text: &[u8]) -> Result<(TempDir, PathBuf)> {
    let write = || -> std::io::Result<_> {
        let folder = tempfile::Builder::new().prefix("diomp-fc-").tempdir()?;
        let path = folder.path().join(name);
        fs::write(&path, text).map(|()| (folder, path))
    };
    write().map_err(|error| Error::system("write a translated file", error, "Check TMPDIR"))
}

/// The errors have been printed.
struct Reported;

struct Sources<'a> {
    compiler: &'a Compiler,
    request: &'a Request,
    /// Where flang looks for modules and included files, in order.
    folders: Vec<PathBuf>,
    earlier: Vec<Program>,
}

impl<'a> Sources<'a> {
    fn new(compiler: &'a Compiler, request: &'a Request) -> Self {
        let (own, intrinsic) = compiler.fortran_search();
        let words = [classify(own), request.words()].concat();
        let options = ["-I", "-J", "-module-dir", "-fintrinsic-modules-path"].into_iter();
        let named =
            options.flat_map(|option| words.iter().filter_map(move |it| it.value_of(option)));
        let folders =
            [".".into()].into_iter().chain(named.map(PathBuf::from)).chain([intrinsic]).collect();
        Self { compiler, request, folders, earlier: Vec::new() }
    }

    /// None if it cannot be read, which is left for flang to report.
    fn read(&self, input: &Fortran) -> Result<Option<Program>> {
        let is_stream =
            input.path == Path::new("-") || (input.path.exists() && !input.path.is_file());
        if is_stream && self.request.openacc {
            let cause = format!(
                "OpenACC cannot be translated in {:?}, which is not a regular file",
                input.path
            );
            return Err(Error::argument(cause, "Save the program as one"));
        }
        let find = |includer: &[u8], name: &[u8]| {
            let beside = Path::new(OsStr::from_bytes(includer)).parent();
            let folders = beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
            let path =
                folders.map(|it| it.join(OsStr::from_bytes(name))).find(|it| it.is_file())?;
            fs::read(&path).ok().map(|text| (path.into_os_string().into_vec(), text))
        };
        let text = (!is_stream).then(|| fs::read(&input.path).ok()).flatten();
        Ok(text
            .map(|it| Program::assemble(input.path.as_os_str().as_bytes(), it, input.form, &find)))
    }

    /// The new text, if anything changes.
    fn translate(
        &self,
        input: &Fortran,
        program: &Program,
        layout: Layout,
    ) -> Result<std::result::Result<Option<Vec<u8>>, Reported>> {
        let (request, openacc) = (self.request, self.request.openacc);
        let show = |notes: &[Diagnostic]| {
            let text: String = notes
                .iter()
                .filter(|it| is_shown(it, request))
                .map(|it| program.render(it))
                .collect();
            let _ = std::io::stderr().write_all(text.as_bytes());
        };
        if !openacc && request.any_of(&["-w"]).is_none() {
            show(program.ignored_openacc().as_slice());
        }
        let definitions = || request.words().into_iter().filter_map(|it| it.value_of("-D"));
        let defines_directive = definitions()
            .any(|it| it.as_bytes().to_ascii_lowercase().windows(4).any(|it| it == b"$acc"));
        if !(program.needs_translating(openacc) || (openacc && defines_directive)) {
            return Ok(Ok(None));
        }
        let mut preprocessed = None;
        let has_debug_lines = request.any_of(&["-fd-lines-as-code"]).is_some();
        if program.has_macros()
            || has_debug_lines
            || (input.has_cpp && definitions().next().is_some())
        {
            let text = program.for_preprocessor(openacc && input.has_cpp);
            let (_folder, path) = temporary(OsStr::new("program.f90"), &text)?;
            let run = self.preprocess(input, &path)?;
            if !run.status.success() {
                // Those for the file itself name it.
                let again = self.preprocess(input, &input.path)?;
                let said = if again.status.success() { run.stderr } else { again.stderr };
                let lines = said.split_inclusive(|it| *it == b'\n');
                let kept: Vec<_> = lines.filter(|it| !is_version_warning(it)).collect();
                let _ = std::io::stderr().write_all(&kept.concat());
                return Ok(Err(Reported));
            }
            preprocessed = Some(run.stdout);
        }
        let suffix = request.last_value(&["-module-suffix"]).unwrap_or(OsStr::new(".mod"));
        let module = |name: &str| {
            let file = [OsStr::new(name), suffix].join(OsStr::new(""));
            self.folders.iter().find_map(|folder| fs::read(folder.join(&file)).ok())
        };
        let (device, preprocessed, earlier) =
            (self.compiler.device, preprocessed.as_deref(), &self.earlier);
        let options = Options { openacc, device, layout, preprocessed, earlier, module: &module };
        let translation = fortran::translate(program, &options);
        show(&translation.notes);
        Ok(if translation.has_failed() { Err(Reported) } else { Ok(translation.text) })
    }

    fn preprocess(&self, input: &Fortran, path: &Path) -> Result<Output> {
        let all = search::without_outputs(self.request);
        let is_kept = |word: &Word| {
            matches!(word, Word::Option(_))
                && !STAGES.contains(&word.option())
                && word.value_of("-x").is_none()
                && word.option() != "--"
        };
        let mut arguments: Vec<_> =
            classify(&all).into_iter().filter(is_kept).flat_map(Word::as_written).collect();
        let form = if input.form == Form::Free { "-ffree-form" } else { "-ffixed-form" };
        let cpp = if input.has_cpp { "-cpp" } else { "-nocpp" };
        let own = [
            "-E",
            "-w",
            "--offload-host-only",
            "-fopenacc",
            form,
            cpp,
            "-x",
            "f95-cpp-input",
            "-I",
        ];
        arguments.extend(
            own.map(OsString::from).into_iter().chain([folder_of(&input.path).into(), path.into()]),
        );
        let run = self.compiler.command(&[], &arguments).stdin(Stdio::null()).output();
        run.map_err(|error| self.compiler.cannot_run(&error))
    }
}
