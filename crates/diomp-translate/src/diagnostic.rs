//! An error in a directive, shown as the compiler shows its own.

use crate::source::Token;
use std::ops::Range;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    /// From `diomp check`.
    Warning,
    /// More data move, or less runs in parallel, than the program may expect.
    Fallback,
    /// About the output of `diomp translate`.
    Note,
    /// Shown only when asked for.
    Remark,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub span: Range<usize>,
    pub message: String,
    pub hint: String,
    /// The directive after macro expansion, if the fault shows only there.
    pub expansion: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(
        span: Range<usize>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            severity: Severity::Error,
            span,
            message: message.into(),
            hint: hint.into(),
            expansion: None,
        }
    }

    pub(crate) fn at(token: &Token, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(token.span.clone(), message, hint)
    }

    pub(crate) fn fallback(self) -> Self {
        Self { severity: Severity::Fallback, ..self }
    }

    pub(crate) fn remark(self) -> Self {
        Self { severity: Severity::Remark, ..self }
    }

    pub(crate) fn note(self) -> Self {
        Self { severity: Severity::Note, ..self }
    }

    pub fn render(&self, path: &str, source: &[u8]) -> String {
        self.render_as(path, line_number(source, self.span.start), source)
    }

    /// For a `source` whose lines come from several files.
    pub(crate) fn render_as(&self, path: &str, line: usize, source: &[u8]) -> String {
        let Range { start, end } = self.span;
        let line_start = memchr::memrchr2(b'\r', b'\n', &source[..start]).map_or(0, |at| at + 1);
        let line_end =
            memchr::memchr2(b'\r', b'\n', &source[start..]).map_or(source.len(), |at| start + at);
        let shown =
            |range: Range<usize>| String::from_utf8_lossy(&source[range]).replace('\u{feff}', "");
        let blank = |letter| if letter == '\t' { letter } else { ' ' };
        let indent: String = shown(line_start..start).chars().map(blank).collect();
        let tail = "~".repeat(shown(start..end.min(line_end)).chars().count().saturating_sub(1));
        let column = start - line_start + 1;
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
            Severity::Fallback | Severity::Remark => "remark",
        };
        let mut text = format!(
            "{path}:{line}:{column}: {severity}: {}\n{line:5} | {}\n      | {indent}^{tail}\n",
            self.message,
            shown(line_start..line_end),
        );
        if let Some(expansion) = &self.expansion {
            text += &format!("      = expands to: {expansion}\n");
        }
        if self.hint.is_empty() { text } else { text + &format!("      = hint: {}\n", self.hint) }
    }
}

pub fn line_number(source: &[u8], at: usize) -> usize {
    let ends_line = |at: &usize| source[*at] == b'\n' || source.get(at + 1) != Some(&b'\n');
    memchr::memchr2_iter(b'\r', b'\n', &source[..at]).filter(ends_line).count() + 1
}

/// For a hint: the nearest of `known` if `word` looks like a slip for it, and else all of them.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let lower = word.to_lowercase();
    let nearest = known.iter().map(|name| (strsim::osa_distance(&lower, name), name)).min();
    match nearest {
        Some((distance, name)) if distance <= name.len().div_ceil(4) => format!("write `{name}`"),
        _ => format!("write one of `{}`", known.join("`, `")),
    }
}
