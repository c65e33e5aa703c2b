//! Writes a program with its changes, in its own source form.

use super::edits::Change;
use super::lines::{Form, Line, Sentinel, indentation, is_for_preprocessor};
use super::program::{Program, Row};
use super::tokenize;
use crate::code::Layout;
use crate::source::Kind;
use std::collections::{BTreeMap, BTreeSet};

const FREE_WIDTH: usize = 100;
const FIXED_WIDTH: usize = 72;
/// A string is cut into pieces of this length, which fit on any line.
const PIECE: usize = 40;
const DIRECTIVE: &str = "!$omp ";

pub(super) struct Writer<'a> {
    program: &'a Program,
    layout: Layout,
    text: Vec<u8>,
    newline: &'static [u8],
    /// The file and the number that the compiler gives the next line, if that is certain.
    next: Option<(usize, usize)>,
    /// For each open `#if`: whether it has a marker, which counts only if its branch is taken.
    conditionals: Vec<bool>,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, layout: Layout) -> Self {
        let first = program.rows.first().map_or(&[][..], |it| &program.text[it.text.clone()]);
        let newline: &[u8] = if first.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
        Self { program, layout, text: Vec::new(), newline, next: None, conditionals: Vec::new() }
    }

    /// `changes` are by the rows at which their lines start.
    pub fn write(mut self, changes: &BTreeMap<usize, (&Line, Change)>) -> Vec<u8> {
        let program = self.program;
        let replaced = changes.values().filter(|it| it.1.instead.is_some());
        let dropped: BTreeSet<_> = replaced.flat_map(|it| &it.0.physical).collect();
        let last_row = |line: &Line| line.physical.iter().copied().max().unwrap_or(0);
        let kept = changes.values().filter(|it| it.1.instead.is_none());
        let endings: BTreeMap<_, _> = kept.map(|it| (last_row(it.0), it)).collect();
        for (index, row) in program.rows.iter().enumerate() {
            if let Some((line, change)) = changes.get(&index) {
                self.generated(line, &change.before);
                if let Some(instead) = &change.instead {
                    self.comments(line);
                    self.generated(line, instead);
                    self.generated(line, &change.after);
                }
            }
            if !dropped.contains(&index) {
                self.copy(row);
            }
            endings.get(&index).inspect(|(line, change)| self.generated(line, &change.after));
        }
        self.text
    }

    fn copy(&mut self, row: &Row) {
        let program = self.program;
        if self.layout == Layout::Readable {
            return self.text.extend(row.own.iter().flat_map(|it| &program.source[it.clone()]));
        }
        let line = &program.text[row.text.clone()];
        self.mark(row);
        self.text.extend(line);
        if is_for_preprocessor(line, program.form) {
            let command = line[indentation(line) + 1..].trim_ascii_start();
            let had_marker = match command.get(..2) {
                Some(b"if") => {
                    self.conditionals.push(false);
                    None
                }
                Some(b"el") => self.conditionals.last().copied(),
                Some(b"en") => self.conditionals.pop(),
                _ => None,
            };
            self.next = self.next.filter(|_| had_marker != Some(true));
        }
    }

    /// Has the compiler take the next line for `row`.
    fn mark(&mut self, row: &Row) {
        let goes_on = self.text.trim_ascii_end().ends_with(b"\\");
        if self.layout == Layout::Readable || (goes_on && self.next.is_none()) {
            return;
        } else if self.next != Some((row.file, row.number)) {
            // flang knows no escapes here.
            let file = self.program.files[row.file].iter();
            self.text.extend(format!("#line {} \"", row.number).bytes());
            self.text.extend(file.map(|it| if matches!(it, b'"' | b'\n') { b'?' } else { *it }));
            self.text.extend(b"\"\n");
            self.conditionals.fill(true);
        }
        self.next = Some((row.file, row.number.saturating_add(1)));
    }

    fn margin(&self, line: &Line) -> String {
        let first = &self.program.text[self.program.rows[line.physical[0]].text.clone()];
        let blanks = match (self.program.form, line.sentinel) {
            (Form::Free, _) => indentation(first),
            (_, Sentinel::None) => indentation(first.get(6..).unwrap_or_default()),
            _ => 0,
        };
        " ".repeat(blanks.min(if self.program.form == Form::Free { 24 } else { 12 }))
    }

    fn comments(&mut self, line: &Line) {
        for comment in line.comments.iter().filter(|_| self.layout == Layout::Readable) {
            let (text, margin) = (&self.program.text[comment.clone()], self.margin(line));
            // At the start of a line it could be taken for a directive.
            let apart = if text.starts_with(b"!$") { "! " } else { "" };
            let margin = if self.program.form == Form::Free { &margin } else { "" };
            self.text.extend([margin.as_bytes(), apart.as_bytes(), text, self.newline].concat());
        }
    }

    fn generated(&mut self, line: &Line, texts: &[String]) {
        let (row, margin) = (&self.program.rows[line.physical[0]], self.margin(line));
        for physical in texts.iter().flat_map(|it| continued(it, self.program.form, &margin)) {
            if self.text.last().is_some_and(|it| *it != b'\n') {
                self.text.extend(self.newline);
            }
            self.mark(row);
            self.text.extend(physical.chars().map(|letter| letter as u8));
            self.text.extend(self.newline);
        }
    }
}

/// A statement or a directive as physical lines. Blanks at its start indent it further.
fn continued(text: &str, form: Form, margin: &str) -> Vec<String> {
    let (bare, is_free) = (text.trim_start(), form == Form::Free);
    let margin = format!("{margin}{}", &text[..text.len() - bare.len()]);
    let (label, rest) = bare.split_at(bare.bytes().take_while(u8::is_ascii_digit).count());
    let (mut line, next, rest) = match (bare.strip_prefix(DIRECTIVE), is_free) {
        (Some(rest), true) => (format!("{margin}{DIRECTIVE}"), format!("{margin}!$omp& "), rest),
        (Some(rest), false) => (DIRECTIVE.into(), "!$omp& ".into(), rest),
        (None, true) => (margin.clone(), format!("{margin}    "), bare),
        (None, false) => (format!("{label:5} {margin}"), "     &".into(), rest),
    };
    let width = match form {
        Form::Free => FREE_WIDTH - " &".len(),
        Form::Fixed(width) => width.min(FIXED_WIDTH),
    };
    let (mut lines, mut is_first) = (Vec::new(), true);
    for (gap, word) in words(rest, width.saturating_sub(next.len())) {
        if !is_first && line.chars().count() + gap.len() + word.chars().count() > width {
            let full = std::mem::replace(&mut line, next.clone());
            // Without a blank, as between `(` and `/`, the tokens must stay together.
            lines.push(
                full + if !is_free {
                    ""
                } else if gap.is_empty() {
                    "&"
                } else {
                    " &"
                },
            );
            if is_free && gap.is_empty() {
                line = line.trim_end_matches("& ").to_owned() + "&";
            }
        } else if !is_first {
            line += gap;
        }
        (line, is_first) = (line + &word, false);
    }
    lines.push(line);
    lines
}

/// The pieces between which a line may end, each with the blank before it. They are the words
/// between blanks, and the tokens of those that are longer than `room`.
fn words(text: &str, room: usize) -> Vec<(&'static str, String)> {
    let letters: Vec<char> = text.chars().collect();
    let mut words = Vec::new();
    for word in tokenize(text).chunk_by(|_, next| !next.after_space) {
        let (whole, first) = (word[0].span.start..word[word.len() - 1].span.end, words.len());
        if whole.len() <= room {
            words.push(("", letters[whole].iter().collect()));
        } else {
            for token in word {
                match &letters[token.span.clone()] {
                    [quote, inside @ .., _]
                        if token.kind == Kind::String && inside.len() > PIECE =>
                    {
                        words.extend(pieces(*quote, inside).into_iter().map(|it| ("", it)));
                    }
                    all => words.push(("", all.iter().collect())),
                }
            }
        }
        words[first].0 = " ";
    }
    words
}

/// A long string as a concatenation. A doubled quote and a letter of UTF-8 stay whole.
fn pieces(quote: char, inside: &[char]) -> Vec<String> {
    let (mut pieces, mut is_doubled) = (vec![String::from(quote)], false);
    for letter in inside {
        let last = pieces.len() - 1;
        let is_inside = is_doubled || ('\u{80}'..'\u{c0}').contains(letter);
        if pieces[last].chars().count() > PIECE && !is_inside {
            pieces[last] += &format!("{quote}//");
            pieces.push(format!("{quote}{letter}"));
        } else {
            pieces[last].push(*letter);
        }
        is_doubled ^= *letter == quote;
    }
    pieces.last_mut().into_iter().for_each(|it| it.push(quote));
    pieces
}
