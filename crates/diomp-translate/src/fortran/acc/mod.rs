//! OpenACC in Fortran, as OpenMP and calls of the runtime.
//!
//! All data clauses are calls. flang's `map` of an allocatable or a dummy array would leave its
//! descriptor on the device, refuses strides, and takes the whole of a structure along. A kernel's
//! `target` directive then only finds what is there.

mod arrays;
mod compute;
mod data;
mod declare;
mod host_data;
mod loops;
mod nesting;
mod region;
mod routines;
mod schedule;
mod sharing;
mod stand_ins;

use super::Output;
use super::meaning::{Kind, Source};
use crate::Device;
use crate::acc::Acc;
use crate::acc::grammar::Name;
use crate::diagnostic::Result;
use std::collections::BTreeMap;
use std::ops::Range;

struct Directive {
    acc: Acc,
    /// The statements that it applies to.
    region: Range<usize>,
    /// The `end` directive of a construct that needs one.
    closer: Option<usize>,
}

/// By statement.
type Directives = BTreeMap<usize, Directive>;

struct Translator<'a, 'o> {
    source: &'a Source,
    directives: &'a Directives,
    device: Device,
    out: &'a mut Output<'o>,
}

pub(super) fn translate(out: &mut Output, device: Device) {
    let source = out.source;
    let directives = match nesting::directives(source, device) {
        Ok(directives) => directives,
        Err(errors) => return out.notes.extend(errors),
    };
    for index in (0..source.statements.len()).filter(|it| source[*it].kind == Kind::Acc) {
        out.edits.replace(index, Vec::new());
    }
    let mut translator = Translator { source, directives: &directives, device, out };
    for (&index, Directive { acc, .. }) in &directives {
        let outcome = match acc.name {
            Name::Parallel | Name::Serial | Name::Kernels => translator.compute(index),
            Name::Loop => translator.orphaned_loop(index),
            Name::Data => translator.data(index),
            Name::EnterData | Name::ExitData | Name::Update | Name::Wait => {
                translator.standalone(index)
            }
            Name::HostData => translator.host_data(index),
            Name::Atomic => translator.atomic(index),
            Name::Init | Name::Shutdown | Name::Set => translator.manage_device(index),
            Name::Declare => translator.declare(index),
            Name::Routine => translator.routine(index),
            // A hint: the devices cache by themselves.
            Name::Cache => Ok(()),
        };
        translator.out.notes.extend(outcome.err());
    }
    translator.follow_allocations();
    translator.check_globals();
}

impl<'a> Translator<'a, '_> {
    fn acc(&self, index: usize) -> &'a Acc {
        &self.directives[&index].acc
    }

    /// The constructs around a statement, innermost first.
    fn around(&self, index: usize) -> impl Iterator<Item = &'a Acc> + use<'a> {
        let earlier = self.directives.range(..index).rev().map(|it| it.1);
        earlier.filter(move |it| it.region.contains(&index)).map(|it| &it.acc)
    }

    /// Puts `lines` at the end of a construct.
    fn close(&mut self, index: usize, lines: Vec<String>) {
        let directive = &self.directives[&index];
        match directive.closer {
            Some(closer) => self.out.edits.replace(closer, lines),
            None => self.out.edits.after(directive.region.end - 1, lines),
        }
    }

    fn atomic(&mut self, index: usize) -> Result<()> {
        let kind = self.acc(index).clauses.first().map_or("update", |it| it.name);
        self.out.edits.replace(index, vec![format!("!$omp atomic {kind}")]);
        if kind == "capture" {
            self.close(index, vec!["!$omp end atomic".into()]);
        }
        Ok(())
    }
}

fn omp(name: &str, clauses: impl IntoIterator<Item = String>) -> String {
    let text = clauses.into_iter().fold(format!("omp {name}"), |all, it| format!("{all} {it}"));
    let mut tokens = super::text::tokenize(&text);
    let is_widened = super::sections::widen(&mut tokens);
    format!("!${}", if is_widened { crate::source::join(&tokens) } else { text })
}
