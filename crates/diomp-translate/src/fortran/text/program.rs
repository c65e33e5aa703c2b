//! A source file with the files that it includes in their places, so that it is one text.

use super::lines::{self, Form, Line, Sentinel, indentation, logical_lines, physical_lines};
use super::{letters, tokenize};
use crate::acc::VERSION;
use crate::diagnostic::{Diagnostic, Severity};
use crate::fortran::{hosted, sections};
use crate::storage::StorageDirective;
use std::ops::Range;

/// Past either, an include line is left to the compiler.
const MAX_DEPTH: usize = 64;
const MAX_BYTES: usize = 1 << 28;
/// What the preprocessor is told to call the text.
const ALIAS: &str = "diomp-program";

/// From the path of an includer and the name that it gives, to the path and the text of that file.
type Finder<'a> = &'a dyn Fn(&[u8], &[u8]) -> Option<(Vec<u8>, Vec<u8>)>;

pub struct Program {
    pub(super) form: Form,
    /// The file itself.
    pub(super) source: Vec<u8>,
    /// Each line ends in a newline. An include line has become an empty one, and the file's lines.
    pub(super) text: Vec<u8>,
    pub(super) rows: Vec<Row>,
    pub(super) files: Vec<Vec<u8>>,
    has_macros: bool,
    /// Some include line is left, whose file was not found or is named by a macro.
    pub has_include_lines: bool,
    has_computed_include: bool,
}

/// A physical line.
pub(super) struct Row {
    pub text: Range<usize>,
    pub file: usize,
    pub number: usize,
    /// In the file itself, unless it is an included one's.
    pub own: Option<Range<usize>>,
    is_marker: bool,
}

impl Program {
    pub fn assemble(path: &[u8], source: Vec<u8>, form: Form, find: Finder) -> Self {
        let mut program = Self {
            form,
            source: Vec::new(),
            text: Vec::new(),
            rows: Vec::new(),
            files: Vec::new(),
            has_macros: false,
            has_include_lines: false,
            has_computed_include: false,
        };
        program.add(&mut vec![path.to_vec()], &source, find);
        Self { source, ..program }
    }

    /// `source` is the last of the `open` files, each of which includes the next.
    fn add(&mut self, open: &mut Vec<Vec<u8>>, source: &[u8], find: Finder) {
        let path = open[open.len() - 1].clone();
        let (mut file, mut number) = (self.file(&path), 1);
        for range in physical_lines(source) {
            let line = &source[range.clone()];
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            let command = lines::is_for_preprocessor(line, self.form)
                .then(|| line[indentation(line) + 1..].trim_ascii());
            let (name, marker) =
                (included_name(line, command, self.form), command.and_then(marker));
            let has_room = open.len() < MAX_DEPTH && self.text.len() < MAX_BYTES;
            let found =
                name.and_then(|it| find(&path, it)).filter(|it| has_room && !open.contains(&it.0));
            let is_computed =
                name.is_none() && command.is_some_and(|it| it.starts_with(b"include"));
            self.has_computed_include |= is_computed;
            self.has_include_lines |= is_computed || (name.is_some() && found.is_none());
            self.has_macros |= command.is_some() && marker.is_none() && found.is_none();

            let start = self.text.len();
            self.text.extend(if found.is_none() { line } else { b"\n" });
            self.text.extend((!self.text[start..].ends_with(b"\n")).then_some(b'\n'));
            let (text, own) = (start..self.text.len(), (open.len() == 1).then_some(range));
            self.rows.push(Row { text, file, number, own, is_marker: marker.is_some() });
            number = number.saturating_add(1);
            if let Some((next, name)) = marker {
                (number, file) = (next, name.map_or(file, |it| self.file(it)));
            } else if let Some((path, text)) = found {
                open.push(path);
                self.add(open, &text, find);
                open.pop();
            }
        }
    }

    fn file(&mut self, path: &[u8]) -> usize {
        self.files.iter().position(|it| it == path).unwrap_or_else(|| {
            self.files.push(path.to_vec());
            self.files.len() - 1
        })
    }

    /// Whether some branch of an `#if` may have a directive that flang does not compile, or not rightly.
    pub fn needs_translating(&self, openacc: bool) -> bool {
        let has = |word: &[u8]| {
            let rest = |at: usize| self.text.get(at + 1..at + 1 + word.len());
            memchr::memchr2_iter(b'$', b'@', &self.text)
                .any(|at| rest(at).is_some_and(|it| it.eq_ignore_ascii_case(word)))
        };
        let has_contains = || self.text.windows(8).any(|it| it.eq_ignore_ascii_case(b"contains"));
        let may_have_hosts = std::cell::LazyCell::new(has_contains);
        let is_extended = |line: &Line| {
            let tokens = tokenize(&letters(&line.bytes));
            // Macros may hide the braces, but hardly the `=`.
            StorageDirective::is_one(&tokens)
                || sections::need_repair(&tokens)
                || (hosted::has_map(&tokens) && *may_have_hosts)
                || tokens.iter().any(|it| {
                    it.is("{") || it.is("ompx") || crate::smart::WORDS.contains(&&*it.text)
                })
        };
        let directives = || self.lines(None).into_iter().filter(|it| it.sentinel == Sentinel::Omp);
        (openacc && (has(b"acc") || self.has_computed_include))
            || (has(b"om") && directives().any(|it| is_extended(&it)))
    }

    /// For a compilation without OpenACC.
    pub fn ignored_openacc(&self) -> Option<Diagnostic> {
        memchr::memchr(b'$', &self.text)?;
        let first = self.lines(None).into_iter().find(|it| it.sentinel == Sentinel::Acc)?;
        let (at, message) = (first.offsets[0], "the OpenACC directives of this file are ignored");
        let note = Diagnostic::new(at..at + 3, message, "compile it with -fopenacc");
        Some(Diagnostic { severity: Severity::Warning, ..note })
    }

    /// Whether it has lines for the preprocessor, which flang obeys in any file.
    pub fn has_macros(&self) -> bool {
        self.has_macros
    }

    /// For `flang -E -fopenacc`, which keeps the directives, and claims a later version.
    pub fn for_preprocessor(&self, openacc: bool) -> Vec<u8> {
        let version = if openacc { format!("#define _OPENACC {VERSION}\n") } else { String::new() };
        let mut text = format!("#undef _OPENACC\n{version}#line 1 \"{ALIAS}\"\n").into_bytes();
        for row in &self.rows {
            text.extend(if row.is_marker { b"\n" } else { &self.text[row.text.clone()] });
        }
        text
    }

    /// The lines that are compiled, each with its place in this text.
    pub(in crate::fortran) fn lines(&self, preprocessed: Option<&[u8]>) -> Vec<Line> {
        let own = logical_lines(&self.text, self.form);
        let Some(output) = preprocessed else { return own };
        let mut owners = vec![None; self.rows.len()];
        for (index, line) in own.iter().enumerate() {
            line.physical.iter().for_each(|row| owners[*row] = Some(index));
        }
        // For each line of the output: the row that it comes from, and whether it is a foreign one.
        let (mut sources, mut row, mut is_foreign) = (Vec::new(), 0, false);
        for range in physical_lines(output) {
            sources.push((row, is_foreign));
            match output[range].strip_prefix(b"#").and_then(marker) {
                Some((number, name)) => {
                    is_foreign = name.map_or(is_foreign, |it| !it.ends_with(ALIAS.as_bytes()));
                    row = if is_foreign { row } else { number.saturating_sub(1) };
                }
                None => row += usize::from(!is_foreign),
            }
        }
        // The output is valid in both forms.
        let mut lines = logical_lines(output, Form::Free);
        lines.retain(|_| !self.rows.is_empty());
        for line in &mut lines {
            let (row, is_foreign) = sources[line.physical[0]];
            let row = row.min(self.rows.len() - 1);
            let owner = owners[row].map(|it| &own[it]).filter(|_| !is_foreign);
            line.is_foreign = owner.is_none();
            line.offsets = match owner {
                Some(owner) => aligned(line, owner),
                None => vec![self.rows[row].text.start; line.bytes.len()],
            };
            line.physical = owner.map_or(vec![row], |it| it.physical.clone());
            line.comments = owner.map_or(Vec::new(), |it| it.comments.clone());
            // The first is where its replacement goes, which must be in a branch that is compiled.
            let first = line.physical.iter().position(|it| *it == row).unwrap_or(0);
            line.physical[..=first].rotate_right(1);
        }
        lines
    }

    /// The file and the line of an offset in the text.
    pub(in crate::fortran) fn origin(&self, offset: usize) -> (&[u8], usize) {
        let row = &self.rows[self.rows.partition_point(|it| it.text.start <= offset) - 1];
        (&self.files[row.file], row.number)
    }

    pub fn render(&self, note: &Diagnostic) -> String {
        let (file, line) = self.origin(note.span.start);
        note.render_as(&String::from_utf8_lossy(file), line, &self.text)
    }
}

/// The places of the letters of `expanded` in `written`. What a macro gave has that of its neighbour.
fn aligned(expanded: &Line, written: &Line) -> Vec<usize> {
    const LOOK_AHEAD: usize = 16;
    let [new, old] = [expanded, written].map(|it| tokenize(&letters(&it.bytes)));
    let (mut offsets, mut next) = (Vec::new(), 0);
    for token in &new {
        let found = old[next..].iter().take(LOOK_AHEAD).position(|it| it.text == token.text);
        let found = found.filter(|skipped| *skipped < 2 || token.text.len() > 1);
        let near = old.get(next).map_or(written.offsets.len() - 1, |it| it.span.start);
        offsets.resize(
            if found.is_some() { token.span.start } else { token.span.end },
            written.offsets[near],
        );
        if let Some(skipped) = found {
            offsets.extend(&written.offsets[old[next + skipped].span.clone()]);
            next += skipped + 1;
        }
    }
    offsets.resize(expanded.bytes.len(), written.offsets[written.offsets.len() - 1]);
    offsets
}

/// In an `INCLUDE` line, or in the `command` after a `#`.
fn included_name<'a>(line: &'a [u8], command: Option<&'a [u8]>, form: Form) -> Option<&'a [u8]> {
    let goes_on = form != Form::Free && indentation(line) == 5 && line[..5] == *b"     ";
    let (word, rest) = command.unwrap_or(line.trim_ascii()).split_at_checked("include".len())?;
    let (open, rest) = rest.trim_ascii_start().split_first()?;
    let close = match open {
        _ if goes_on || !word.eq_ignore_ascii_case(b"include") => return None,
        b'<' if command.is_some() => b'>',
        b'"' | b'\'' => *open,
        _ => return None,
    };
    Some(&rest[..memchr::memchr(close, rest)?])
}

/// The next line's number and file, from `# 7 "a"`, `#line 7 "a"` or flang's `#line "a" 7`.
fn marker(command: &[u8]) -> Option<(usize, Option<&[u8]>)> {
    let rest = command.strip_prefix(b"line").unwrap_or(command).trim_ascii();
    let quotes =
        memchr::memchr(b'"', rest).zip(memchr::memrchr(b'"', rest)).filter(|it| it.0 < it.1);
    let number = match quotes {
        Some((0, close)) => &rest[close + 1..],
        Some((open, _)) => &rest[..open],
        None => rest,
    };
    let number = std::str::from_utf8(number).ok()?.trim().parse().ok()?;
    Some((number, quotes.map(|(open, close)| &rest[open + 1..close])))
}
