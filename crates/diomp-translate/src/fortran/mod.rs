//! OpenACC and storage maps in Fortran.
//!
//! The grammar of directives is that of C. No library tells what Fortran's statements mean, so
//! `text` reads them, and `meaning` finds their structure and their variables. The caller takes
//! these steps:
//!
//! 1. Assemble a [`Program`] from a source file and the files that it includes.
//! 2. If it [needs translating](Program::needs_translating), and has something for the
//!    preprocessor, have the compiler preprocess [`Program::for_preprocessor`].
//! 3. [`translate`] it. That reads the preprocessed statements, and edits the program's own lines.

mod acc;
mod hosted;
mod meaning;
mod sections;
mod storage;
mod text;

pub(crate) use meaning::item;
pub use text::{Form, Program};

use crate::code::Layout;
use crate::diagnostic::{Diagnostic, Severity};
use crate::{Device, storage::StorageDirective};
use meaning::{Kind, Names, Source, Statement};
use text::{Edits, Sentinel};

/// The module that declares all that translated code calls.
const MODULE: &str = "ompx_translated";

pub struct Options<'a> {
    pub openacc: bool,
    pub device: Device,
    pub layout: Layout,
    /// What the compiler made of [`Program::for_preprocessor`].
    pub preprocessed: Option<&'a [u8]>,
    /// The sources that the same command compiles before, whose modules have no files yet.
    pub earlier: &'a [Program],
    /// The text of a module's file, which flang writes in Fortran.
    pub module: &'a dyn Fn(&str) -> Option<Vec<u8>>,
}

pub struct Translation {
    /// None if nothing changes, or after an error.
    pub text: Option<Vec<u8>>,
    /// For [`Program::render`].
    pub notes: Vec<Diagnostic>,
}

impl Translation {
    pub fn has_failed(&self) -> bool {
        self.notes.iter().any(|it| it.severity == Severity::Error)
    }
}

/// What the translators of both kinds of directive write to.
struct Output<'a> {
    program: &'a Program,
    source: &'a Source,
    edits: Edits,
    notes: Vec<Diagnostic>,
    /// The scopes of the procedures that call the runtime.
    callers: Vec<usize>,
}

impl Output<'_> {
    /// Makes the runtime's names visible at a statement, and returns its place as two arguments.
    fn use_runtime(&mut self, statement: usize) -> String {
        let unit = self.source.names.unit_of(self.source[statement].scope);
        self.callers.extend((!self.callers.contains(&unit)).then_some(unit));
        let (file, line) = self.program.origin(self.source[statement].span.start);
        format!("{}, {line}", text::quoted(&text::letters(file)))
    }
}

pub fn translate(program: &Program, options: &Options) -> Translation {
    let mut names = Names::default();
    for earlier in options.earlier {
        // Without the preprocessor its structure may seem faulty, which is the compiler's concern.
        meaning::read(&earlier.lines(None), &mut names, options.module);
    }
    let mut lines = program.lines(options.preprocessed);
    lines.retain(|it| options.openacc || it.sentinel != Sentinel::IfAcc);
    let mut statements = meaning::read(&lines, &mut names, options.module);
    let widen = |it: &mut Statement| it.kind == Kind::Omp && sections::widen(&mut it.tokens);
    let are_widened: Vec<_> = statements.iter_mut().map(widen).collect();
    let source = Source { statements, names };
    let (edits, notes, callers) = Default::default();
    let mut output = Output { program, source: &source, edits, notes, callers };

    for (index, statement) in source.statements.iter().enumerate() {
        if statement.kind != Kind::Omp {
            continue;
        }
        sections::translate(&mut output, index, are_widened[index]);
        if let Some(error) = unsupported(&statement.tokens) {
            output.notes.push(error);
        } else if StorageDirective::is_one(&statement.tokens) {
            let outcome = storage::translate(&mut output, index);
            output.notes.extend(outcome.err());
        }
    }
    if options.openacc {
        acc::translate(&mut output, options.device);
    }
    hosted::name_early(&mut output, options.openacc);
    for unit in output.callers.iter().map(|it| &source.names[*it]) {
        match source[unit.first].kind {
            Kind::Unit => output.edits.after(unit.first, vec![format!("  use {MODULE}")]),
            _ => output.edits.ahead(unit.first, vec![format!("use {MODULE}")]),
        }
    }

    let mut translation = Translation { text: None, notes: output.notes };
    if !translation.has_failed() {
        match output.edits.apply(program, &lines, &source.statements, options.layout) {
            Ok(text) => translation.text = text,
            Err(error) => translation.notes.push(error),
        }
    }
    translation.notes.sort_by_key(|it| it.span.start);
    translation.notes.dedup();
    for note in &mut translation.notes {
        // The examples of the shared grammar are in C.
        note.hint = note.hint.replace("A[0:n]", "a(1:n)").replace("with `\\`", "with `&`");
    }
    translation
}

/// The extensions that only C has.
fn unsupported(tokens: &[crate::source::Token]) -> Option<Diagnostic> {
    match tokens {
        [first, second, ..] if first.is("ompx") && second.is("target") => Some(Diagnostic::at(
            first,
            "Fortran has no `!$ompx` directives",
            "call the collective of the `diomp` module",
        )),
        _ => tokens.iter().find(|it| crate::smart::WORDS.contains(&&*it.text)).map(|word| {
            let message = format!("`{}` works in C and C++ only", word.text);
            Diagnostic::at(word, message, "map the sections that each loop needs")
        }),
    }
}
