//! Changes to statements. Each is a list of lines, which the writer continues where they are long.

use super::lines::{Line, Sentinel};
use super::program::Program;
use super::writer::Writer;
use crate::code::Layout;
use crate::diagnostic::{Diagnostic, Result};
use crate::fortran::meaning::{Kind, Statement};
use crate::source::join;
use std::collections::BTreeMap;

#[derive(Default)]
struct Edit {
    before: Vec<String>,
    /// It includes the label.
    instead: Option<Vec<String>>,
    after: Vec<String>,
}

/// By statement. Outer constructs are edited before inner ones.
#[derive(Default)]
pub struct Edits(BTreeMap<usize, Edit>);

/// What is written for one logical line.
#[derive(Default)]
pub(super) struct Change {
    pub before: Vec<String>,
    pub instead: Option<Vec<String>>,
    pub after: Vec<String>,
}

impl Edits {
    /// A jump to the statement passes these by.
    pub fn before(&mut self, statement: usize, lines: Vec<String>) {
        self.0.entry(statement).or_default().before.extend(lines);
    }

    /// Before all that is before it.
    pub fn ahead(&mut self, statement: usize, lines: Vec<String>) {
        self.0.entry(statement).or_default().before.splice(0..0, lines);
    }

    pub fn after(&mut self, statement: usize, lines: Vec<String>) {
        self.0.entry(statement).or_default().after.splice(0..0, lines);
    }

    pub fn replace(&mut self, statement: usize, lines: Vec<String>) {
        self.0.entry(statement).or_default().instead = Some(lines);
    }

    /// Lines that run whenever the statement does, also after a jump to it or under its `if`.
    pub fn surround(
        &mut self,
        index: usize,
        it: &Statement,
        before: Vec<String>,
        after: Vec<String>,
    ) {
        if it.label.is_none() && it.guard.is_empty() {
            self.before(index, before);
            return self.after(index, after);
        }
        let mut lines: Vec<_> = it.label.iter().map(|label| format!("{label} continue")).collect();
        let is_guarded = !it.guard.is_empty();
        lines.extend(is_guarded.then(|| format!("if ({}) then", join(&it.guard))));
        lines.extend(before.into_iter().chain([it.action()]).chain(after));
        lines.extend(is_guarded.then(|| "end if".into()));
        self.replace(index, lines);
    }

    /// None if there are no edits.
    pub fn apply(
        mut self,
        program: &Program,
        lines: &[Line],
        statements: &[Statement],
        layout: Layout,
    ) -> Result<Option<Vec<u8>>> {
        self.end_labelled_loops(statements);
        let (mut changes, mut index) = (BTreeMap::new(), 0);
        for group in statements.chunk_by(|a, b| a.line == b.line) {
            let (range, line) = (index..index + group.len(), &lines[group[0].line]);
            index = range.end;
            if self.0.range(range.clone()).next().is_none() && line.sentinel != Sentinel::IfAcc {
                continue;
            }
            let is_included = program.rows[line.physical[0]].own.is_none();
            if line.is_foreign || (is_included && layout == Layout::Readable) {
                let (why, hint) = match line.is_foreign {
                    true => ("cannot be traced to its source", "name the included file itself"),
                    false => ("is in an included file", "put it in the file that includes it"),
                };
                let message = format!("this line needs translating, and {why}");
                return Err(Diagnostic::new(group[0].span.clone(), message, hint));
            }
            let edits = range.map(|it| self.0.remove(&it).unwrap_or_default()).collect();
            changes.insert(line.physical[0], (line, Change::of(line, group, edits)));
        }
        Ok((!changes.is_empty()).then(|| Writer::new(program, layout).write(&changes)))
    }

    /// Nothing can stand between the ends of loops that end at one label, so those with edits get an
    /// `end do` each.
    fn end_labelled_loops(&mut self, statements: &[Statement]) {
        let heads = (0..statements.len()).filter(|it| statements[*it].kind == Kind::Do);
        let mut nests: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for head in heads.filter(|it| statements[*it].last_label.is_some()) {
            let is_written = |it: &usize| !statements[*it].text.is_empty();
            let last = (head..=statements[head].end).rev().find(is_written).unwrap_or(head);
            nests.entry(last).or_default().push(head);
        }
        for (last, heads) in nests {
            let whole = heads[0]..=statements[heads[0]].end;
            let is_edited =
                |it: usize| self.0.contains_key(&it) && statements[last].kind != Kind::EndDo;
            if !(is_edited(last) || (heads.len() > 1 && self.0.range(whole).next().is_some())) {
                continue;
            }
            for head in heads {
                let it = &statements[head];
                let name =
                    if it.name.is_empty() { String::new() } else { format!("{}: ", it.name) };
                let line = it.labelled(&format!("{name}do {}", join(&it.tokens)));
                self.0.entry(head).or_default().instead.get_or_insert(vec![line]);
                if it.end != last {
                    let end = vec![format!("end do {}", it.name)];
                    self.0.entry(it.end).or_default().instead.get_or_insert(end);
                }
            }
        }
    }
}

impl Change {
    /// The line stays as it is written unless something goes between its statements.
    fn of(line: &Line, statements: &[Statement], edits: Vec<Edit>) -> Self {
        let written = statements.iter().rposition(|it| !it.text.is_empty()).unwrap_or(0);
        let (mut change, mut middle) = (Self::default(), Vec::new());
        let mut is_changed = line.sentinel == Sentinel::IfAcc;
        for (index, (statement, edit)) in statements.iter().zip(edits).enumerate() {
            if index > written {
                let all = [edit.before, edit.instead.unwrap_or_default(), edit.after];
                change.after.extend(all.concat());
                continue;
            }
            is_changed |= edit.instead.is_some()
                || (index > 0 && !edit.before.is_empty())
                || (index < written && !edit.after.is_empty());
            if index == 0 { &mut change.before } else { &mut middle }.extend(edit.before);
            let own = (!statement.text.is_empty()).then(|| statement.labelled(&statement.text));
            middle.extend(edit.instead.unwrap_or(own.into_iter().collect()));
            if index == written { &mut change.after } else { &mut middle }.extend(edit.after);
        }
        change.instead = is_changed.then_some(middle);
        change
    }
}
