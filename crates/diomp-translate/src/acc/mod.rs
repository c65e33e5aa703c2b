//! OpenACC, as OpenMP and a few calls of the runtime.
//!
//! Each directive is replaced where it stands, and the statements stay as they are. A compute
//! construct is planned as a whole: `schedule` decides how its loops run, `sharing` what its
//! variables are to them, and `compute` writes it.

mod compute;
pub(crate) mod data;
mod declare;
pub(crate) mod directive;
mod finding;
pub(crate) mod grammar;
mod holders;
pub(crate) mod item;
mod kernels;
mod linkage;
mod loops;
pub(crate) mod queues;
mod region;
mod schedule;
mod sharing;
mod standalone;

pub use declare::Declared;
pub use directive::Acc;

use crate::code::{Code, Layout};
use crate::diagnostic::{Diagnostic, Result};
use diomp_loops::tree::{NodeId, Tree};
use diomp_loops::{Kind, Setting};
use grammar::Name;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// The value of `_OPENACC`: version 2.7.
pub const VERSION: u32 = 201811;

/// What the loops are arranged for. The result is right on any device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    Nvidia,
    Radeon,
}

pub struct Construct {
    pub acc: Acc,
    pub site: Range<usize>,
    pub setting: Setting,
    /// Makes the names of its variables differ from those of others.
    pub tag: String,
}

#[derive(Default)]
pub struct Translation {
    /// In place of each construct's directive.
    pub codes: Vec<Code>,
    /// By offset, before a statement that has no directive.
    pub openings: BTreeMap<usize, Code>,
    /// Each after the text that it ends.
    pub closings: Vec<(Range<usize>, Code)>,
    /// Of the text itself.
    pub edits: Vec<(Range<usize>, String)>,
    pub notes: Vec<Diagnostic>,
    pub needs_runtime: bool,
    /// For the top of the file.
    pub prologue: Option<&'static str>,
}

struct Translator<'a> {
    source: &'a [u8],
    constructs: &'a [Construct],
    declared: &'a Declared,
    device: Device,
    /// The output is for any compiler, so it uses the runtime only where OpenMP has no way.
    is_portable: bool,
    /// Queues are dependences between tasks, which the runtime's own calls would not see.
    queues_are_tasks: bool,
    out: Translation,
}

pub fn translate(
    source: &[u8],
    constructs: &mut [Construct],
    declared: &Declared,
    device: Device,
    layout: Layout,
) -> Translation {
    constructs.iter_mut().for_each(|it| it.acc = it.acc.for_device(device));
    let is_portable = layout == Layout::Readable;
    let attempt = |queues_are_tasks| {
        let codes = constructs.iter().map(|_| Code::default()).collect();
        let out = Translation { codes, ..Translation::default() };
        Translator { source, constructs, declared, device, is_portable, queues_are_tasks, out }
            .run()
    };
    let has_routines =
        || crate::source::tokenize(source).iter().any(|it| it.text.starts_with("acc_"));
    let portable = (is_portable && !has_routines()).then(|| attempt(true));
    portable.filter(|it| !it.needs_runtime).unwrap_or_else(|| attempt(false))
}

impl Construct {
    fn tree(&self) -> &Tree {
        &self.setting.tree
    }

    fn is_in_function(&self) -> bool {
        !self.tree().nodes.is_empty()
    }

    /// The statement of a construct that has been checked to have one.
    fn node(&self) -> NodeId {
        self.setting.statement.unwrap_or_default()
    }

    fn shares_function_with(&self, other: &Self) -> bool {
        self.is_in_function() && Arc::ptr_eq(&self.setting.tree, &other.setting.tree)
    }

    /// Whether a later construct is in its statement, or in the scope of a `declare`.
    fn covers(&self, later: &Self) -> bool {
        let scope = match self.acc.name {
            Name::Declare => Some(self.setting.parent),
            name => self.setting.statement.filter(|_| name.takes_statement()),
        };
        self.shares_function_with(later)
            && scope.is_some_and(|it| later.site.start < self.tree()[it].span.end)
    }
}

impl<'a> Translator<'a> {
    fn run(mut self) -> Translation {
        let all = 0..self.constructs.len();
        let misplaced: Vec<_> = all.clone().filter_map(|it| self.check_place(it).err()).collect();
        if !misplaced.is_empty() {
            return Translation { notes: misplaced, ..self.out };
        }
        for index in all {
            let name = self.constructs[index].acc.name;
            if name.is_compute() || name == Name::Data {
                self.note_bare_pointers(index);
            }
            let outcome = match name {
                Name::Parallel | Name::Serial => self.compute(index),
                Name::Kernels => self.kernels(index),
                Name::Loop => self.orphaned_loop(index),
                Name::Data => self.data(index),
                Name::EnterData | Name::ExitData | Name::Update => self.move_data(index),
                Name::HostData => self.host_data(index),
                Name::Wait => self.wait(index),
                Name::Atomic => self.atomic(index),
                Name::Declare => self.declare(index),
                Name::Routine => self.routine(index),
                Name::Init | Name::Shutdown | Name::Set => self.manage_device(index),
                // A hint: the devices cache by themselves.
                Name::Cache => Ok(()),
            };
            self.out.notes.extend(outcome.err());
        }
        self.out
    }

    /// Innermost first.
    fn around(&self, index: usize) -> impl Iterator<Item = &'a Construct> + use<'a> {
        let (earlier, own) = (&self.constructs[..index], &self.constructs[index]);
        earlier.iter().rev().filter(move |it| it.covers(own))
    }

    fn inside(&self, index: usize) -> impl Iterator<Item = (usize, &'a Construct)> + use<'a> {
        let own = &self.constructs[index];
        self.constructs.iter().enumerate().skip(index + 1).take_while(|(_, it)| own.covers(it))
    }

    fn check_place(&self, index: usize) -> Result<()> {
        let construct @ Construct { acc, setting, .. } = &self.constructs[index];
        let word = &acc.word.text;
        if !construct.is_in_function() {
            let is_global = matches!(acc.name, Name::Declare | Name::Routine);
            let error = || acc.error(format!("`{word}` is in no function"), "move it into one");
            return is_global.then_some(()).ok_or_else(error);
        }
        let kind = setting.statement.map(|it| setting.tree[it].kind);
        if acc.has_loop && !matches!(kind, Some(Kind::For | Kind::RangeFor)) {
            return Err(
                acc.error("no `for` loop follows this directive", "put its loop right after it")
            );
        } else if acc.name.takes_statement() && kind.is_none_or(|it| it == Kind::Declarations) {
            let hint = "put its loop or block right after it";
            return Err(acc.error("no statement follows this directive", hint));
        }
        if let Some(outer) = self.around(index).next()
            && outer.acc.has_loop
            && outer.setting.statement == setting.statement
        {
            let hint = "a loop takes one `loop` directive, which comes last";
            return Err(acc.error("this stands between a `loop` directive and its loop", hint));
        }
        let is_for_host =
            !matches!(acc.name, Name::Loop | Name::Atomic | Name::Cache | Name::Routine);
        if let Some(outer) = self.around(index).find(|it| is_for_host && it.acc.name.is_compute()) {
            let message = format!("`{word}` cannot be used inside `{}`", outer.acc.word.text);
            return Err(acc.error(message, "move it out of the compute construct"));
        }
        let is_declared =
            |item: &item::Item| item.root == "this" || setting.names.contains_key(&item.root);
        let is_method = setting.tree[0].kind != Kind::Function;
        match acc.all_items().find(|(_, item)| !is_declared(item) && !is_method) {
            Some((_, item)) => {
                Err(item.error(format!("`{}` is not declared here", item.root), "check its name"))
            }
            None => Ok(()),
        }
    }

    /// Ends the braces that a construct's code has opened, after its statement.
    fn close(&mut self, index: usize, braces: usize) {
        let construct = &self.constructs[index];
        self.close_after(construct.site.start..construct.tree()[construct.node()].span.end, braces);
    }

    fn close_after(&mut self, text: Range<usize>, braces: usize) {
        for _ in 0..braces {
            let mut code = Code::default();
            code.line(0, "}");
            self.out.closings.push((text.clone(), code));
        }
    }

    /// `what` has no equal in OpenMP.
    fn use_runtime(&mut self, index: usize, what: &str) {
        self.out.needs_runtime = true;
        if self.is_portable {
            let message = format!("this needs diomp's runtime, for {what}");
            let note = self.constructs[index].acc.error(message, "build it with `diomp cc`").note();
            if !self.out.notes.contains(&note) {
                self.out.codes[index].line(0, format!("/* Needs diomp's runtime, for {what}. */"));
                self.out.notes.push(note);
            }
        }
    }
}

/// `name(a, b)`, or nothing for an empty list.
pub(crate) fn clause_of(opening: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{opening}{})", items.join(", ")))
}

/// Items that have the same opening, such as `map(to: `, share a clause.
pub(crate) fn grouped(entries: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (opening, item) in entries {
        match groups.iter_mut().find(|it| it.0 == opening) {
            Some((_, items)) if items.contains(&item) => {}
            Some((_, items)) => items.push(item),
            None => groups.push((opening, vec![item])),
        }
    }
    groups.iter().filter_map(|(opening, items)| clause_of(opening, items)).collect()
}
