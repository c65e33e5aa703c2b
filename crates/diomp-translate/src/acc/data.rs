//! Data clauses, as `map` clauses or as a call of the runtime.

use super::directive::{Acc, Clause};
use super::grammar::Name;
use super::item::Item;
use super::queues::Timing;
use super::{Construct, Translator, grouped};
use crate::code::quoted;
use crate::diagnostic::Result;
use diomp_loops::tree::{Shape, Variable, VariableId};

/// What is done with an item: the flags of `ompx_acc_item_t`.
pub const TO: u8 = 1;
pub const FROM: u8 = 2;
pub const PRESENT: u8 = 4;
pub const FINALIZE: u8 = 8;
const ZERO: u8 = 16;
pub const NO_CREATE: u8 = 32;
pub const ATTACH: u8 = 64;
pub const IMPLICIT: u8 = 128;
const FLAGS: [&str; 8] =
    ["TO", "FROM", "PRESENT", "FINALIZE", "ZERO", "NO_CREATE", "ATTACH", "IMPLICIT"];

#[derive(Clone)]
pub struct Entry {
    pub item: Item,
    pub action: u8,
    pub id: Option<VariableId>,
    /// A pointer without a section stands for what it points to.
    pub is_by_pointer: bool,
    /// What `map` cannot do for it.
    pub beyond_openmp: Option<&'static str>,
}

impl Entry {
    pub fn implied(item: Item, id: VariableId, action: u8) -> Self {
        Self { item, action, id: Some(id), is_by_pointer: false, beyond_openmp: None }
    }

    /// Whether it is all of a variable, rather than something that a pointer leads to.
    pub fn is_variable(&self) -> bool {
        self.item.is_plain && self.item.section.is_whole() && !self.is_by_pointer
    }

    /// As an item of `map`.
    fn text(&self) -> String {
        let section = &self.item.section;
        match () {
            _ if self.is_by_pointer && self.item.is_plain => section.empty(),
            _ if self.item.root == "this" && section.is_whole() && self.is_all_of_this() => {
                "this[:1]".into()
            }
            _ if self.action & NO_CREATE != 0 => section.empty(),
            _ => section.text.to_string(),
        }
    }

    pub fn is_all_of_this(&self) -> bool {
        self.item.section.base.is("this") || self.item.section.base.is("*this")
    }

    fn for_runtime(&self) -> String {
        let flags = flags(self.action).join(" | ");
        let section = &self.item.section;
        let (text, base) = (quoted(&section.text.to_string()), section.base.operand());
        let rows = (1..section.rank()).map(|depth| {
            format!("(unsigned)OMPX_IS_POINTER({}) << {depth}", section.subscripted(depth))
        });
        let rows = rows.reduce(|all, one| format!("{all} | {one}")).unwrap_or("0".into());
        let place = match () {
            _ if self.is_all_of_this() => format!("OMPX_ACC_OBJECT({text}, *this)"),
            _ if self.is_by_pointer => format!("OMPX_ACC_TARGET({text}, {base})"),
            _ if section.is_whole() => format!("OMPX_ACC_OBJECT({text}, {base})"),
            _ => section.initializer(),
        };
        format!("{{{flags}, {rows}, {place}}}")
    }
}

/// Whether a copy back to it would fault.
pub fn is_read_only(variable: &Variable) -> bool {
    variable.is_static && variable.is_const && !variable.is_reference
}

/// `map` clauses. A region that outlasts other directives holds its items apart from their counts.
pub fn maps(entries: &[Entry], holds: bool) -> Vec<(String, String)> {
    let map = |entry: &Entry| {
        let kind = ["alloc", "to", "from", "tofrom"][usize::from(entry.action & (TO | FROM))];
        let present = if entry.action & PRESENT != 0 { "present, " } else { "" };
        let hold = if holds { "ompx_hold, " } else { "" };
        (format!("map({hold}{present}{kind}: "), entry.text())
    };
    entries.iter().map(map).collect()
}

/// The constants of `action`, as the runtime's header names them.
pub fn flags(action: u8) -> Vec<String> {
    let set = FLAGS.iter().enumerate().filter(|(bit, _)| action >> bit & 1 != 0).map(|it| *it.1);
    set.chain((action == 0).then_some("ALLOC")).map(|name| format!("OMPX_ACC_{name}")).collect()
}

/// None unless it is a data clause.
pub fn action(acc: &Acc, clause: &Clause) -> Option<u8> {
    let must_be_there = if acc.has("if_present") { 0 } else { PRESENT };
    let action = match clause.name {
        "copy" => TO | FROM,
        "copyin" => TO,
        "copyout" => FROM,
        "create" | "delete" | "device_resident" => 0,
        "present" => PRESENT,
        "no_create" => NO_CREATE,
        "attach" | "detach" => ATTACH,
        "device" => TO | must_be_there,
        "self" | "host" => FROM | must_be_there,
        _ => return None,
    };
    let zero = if clause.modifier == "zero" && acc.name != Name::ExitData { ZERO } else { 0 };
    Some(action | zero | if acc.has("finalize") { FINALIZE } else { 0 })
}

impl Translator<'_> {
    /// One for each item, which may be in several clauses.
    pub(super) fn entries(&self, construct: &Construct) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for (clause, item) in construct.acc.all_items() {
            let Some(action) = action(&construct.acc, clause) else { continue };
            let entry = self.entry(construct, clause, item, action)?;
            let is_structured = construct.acc.name.takes_statement();
            let is_of_same = |other: &&mut Entry| {
                other.item.section.base.is(&item.section.base.to_string())
                    && other.is_variable() == entry.is_variable()
                    && (other.action | action) & ATTACH == 0
                    && construct.acc.name != Name::Update
            };
            match entries.iter_mut().find(is_of_same) {
                Some(other) if other.item.section.is_same_as(&item.section) => {
                    other.action |= entry.action;
                    other.beyond_openmp = other.beyond_openmp.or(entry.beyond_openmp);
                }
                Some(other) if is_structured => {
                    let message =
                        format!("this construct has `{}` already", other.item.section.text);
                    let hint =
                        "name one section that covers both, as a kernel has one address for them";
                    return Err(item.error(message, hint));
                }
                _ => entries.push(entry),
            }
        }
        Ok(entries)
    }

    fn entry(
        &self,
        construct: &Construct,
        clause: &Clause,
        item: &Item,
        mut action: u8,
    ) -> Result<Entry> {
        let (setting, section) = (&construct.setting, &item.section);
        let variable = item.variable(setting).filter(|_| item.is_plain);
        let shapes = variable.map_or(&[][..], |it| &it.shapes);
        if let Some(depth) = section.open_ends().find(|it| shapes.get(*it) == Some(&Shape::Pointer))
        {
            let message = format!(
                "`{}` is a pointer, so its section needs a length",
                section.subscripted(depth)
            );
            return Err(item.error(message, format!("write `{}[0:n]`", section.subscripted(depth))));
        } else if action & ATTACH != 0
            && (!section.is_whole() || shapes.first().is_some_and(|it| *it != Shape::Pointer))
        {
            return Err(
                item.error(format!("`{}` takes pointers", clause.name), "name the pointer alone")
            );
        }
        let is_global = variable.is_some_and(|it| self.declared.has(it));
        let is_by_pointer = section.is_whole()
            && (action & ATTACH != 0
                || (matches!(clause.name, "present" | "delete" | "no_create")
                    && !is_global
                    && shapes.first().is_none_or(|it| *it == Shape::Pointer)));
        let has_rows = (1..section.rank()).any(|depth| shapes.get(depth) != Some(&Shape::Array));
        let is_constant = variable
            .is_some_and(|it| is_read_only(it) && (it.is_aggregate() || section.is_whole()));
        if is_constant && !has_rows && construct.acc.name != Name::Update {
            action &= !FROM;
        }
        let is_this = section.base.is("this") || section.base.is("*this");
        let is_indexed = matches!(shapes.first(), Some(Shape::Pointer | Shape::Array));
        let beyond_openmp = match () {
            _ if action & ATTACH != 0 => Some("attaching a pointer"),
            // Stock LLVM does not copy what `from` and `delete` both name.
            _ if action & (FROM | FINALIZE) == FROM | FINALIZE => Some("`copyout` with `finalize`"),
            _ if action & ZERO != 0 => Some("`zero`"),
            _ if action & NO_CREATE != 0 && !(is_indexed && construct.acc.name.is_compute()) => {
                Some("`no_create`")
            }
            _ if has_rows && (variable.is_some() || construct.acc.name != Name::Update) => {
                Some("a section of pointers to rows")
            }
            _ if is_global
                && item.is_pointer(setting)
                && !section.is_whole()
                && construct.acc.name != Name::Update =>
            {
                Some("attaching a global pointer")
            }
            // `map` of a member brings a part of its struct along, and counts no attachments.
            _ if variable.is_none() && !is_this && !self.is_portable => Some("a member"),
            _ => None,
        };
        Ok(Entry { item: item.clone(), action, id: item.id(setting), is_by_pointer, beyond_openmp })
    }

    /// The runtime's call for all of `entries`, if some of them need it.
    pub(super) fn data_call(
        &mut self,
        index: usize,
        verb: &str,
        entries: &[Entry],
        timing: &Timing,
    ) -> Option<String> {
        self.use_runtime(index, entries.iter().find_map(|it| it.beyond_openmp)?);
        let items: Vec<_> = entries.iter().map(Entry::for_runtime).collect();
        let (device, count, items) = (timing.device(), items.len(), items.join(", "));
        Some(format!("OMPX_ACC_DATA(OMPX_ACC_{verb}, {device}, {count}, {items})"))
    }

    /// Declares a variable whose scope is the region. The caller has opened that.
    pub(super) fn open_scope(
        &mut self,
        index: usize,
        call: &str,
        entries: &[Entry],
        timing: &Timing,
    ) {
        let name = format!("OMPX_ACC_SCOPE(ompx_data_{})", self.constructs[index].tag);
        let code = &mut self.out.codes[index];
        code.lines(0, entries.iter().flat_map(|it| it.item.section.length_checks()).collect());
        code.line(
            0,
            match &timing.condition {
                Some(condition) => format!("{name} = ({condition}) ? {call} : OMPX_NULL;"),
                None => format!("{name} = {call};"),
            },
        );
    }

    /// Keeps `entries` on the device for the construct's statement. It returns the number of braces
    /// that it has opened.
    pub(super) fn enclose(&mut self, index: usize, entries: &[Entry], timing: &Timing) -> usize {
        if let Some(call) = self.data_call(index, "REGION", entries, timing) {
            self.out.codes[index].line(0, "{");
            self.open_scope(index, &call, entries, timing);
            return 1;
        } else if timing.is_task() {
            self.use_runtime(index, "a data region on a queue");
        }
        if !entries.is_empty() {
            let clauses = grouped(maps(entries, true)).into_iter().chain(timing.clauses(""));
            self.out.codes[index]
                .pragma(0, ["omp target data".into()].into_iter().chain(clauses).collect());
        }
        0
    }

    pub(super) fn data(&mut self, index: usize) -> Result<()> {
        let entries = self.entries(&self.constructs[index])?;
        let (timing, mut braces) = self.timing(index);
        if entries.is_empty() && self.constructs[index].acc.has("wait") {
            self.out.codes[index].line(0, format!("{{ (void){};", timing.device()));
            braces += 1;
        }
        braces += self.enclose(index, &entries, &timing);
        self.close(index, braces);
        Ok(())
    }

    /// `enter data`, `exit data` and `update`.
    pub(super) fn move_data(&mut self, index: usize) -> Result<()> {
        let (name, entries) =
            (self.constructs[index].acc.name, self.entries(&self.constructs[index])?);
        let (verb, directive) = match name {
            Name::EnterData => ("ENTER", "omp target enter data"),
            Name::ExitData => ("EXIT", "omp target exit data"),
            _ => ("UPDATE", "omp target update"),
        };
        let (timing, _) = self.timing(index);
        if let Some(call) = self.data_call(index, verb, &entries, &timing) {
            let checks: String =
                entries.iter().flat_map(|it| it.item.section.length_checks()).collect();
            self.out.codes[index].line(0, format!("{{ {checks}{} }}", timing.guard(&call)));
            return Ok(());
        }
        let opening =
            |action: u8| match (name, action & (TO | FROM), action & (PRESENT | FINALIZE) != 0) {
                (Name::Update, TO, true) => "to(present: ",
                (Name::Update, TO, false) => "to(",
                (Name::Update, _, true) => "from(present: ",
                (Name::Update, _, false) => "from(",
                (Name::EnterData, TO, _) => "map(to: ",
                (Name::EnterData, ..) => "map(alloc: ",
                (_, FROM, _) => "map(from: ",
                (.., true) => "map(delete: ",
                (.., false) => "map(release: ",
            };
        let clauses = entries.iter().map(|it| (opening(it.action).into(), it.text()));
        let is_optional = self.constructs[index].acc.has("if_present") && !self.is_portable;
        let marker = is_optional.then(|| {
            self.use_runtime(index, "`if_present`");
            "to(ompx_acc_if_present[0:0])".into()
        });
        let clauses = grouped(clauses).into_iter().chain(marker).chain(timing.clauses(""));
        self.out.codes[index].pragma(0, [directive.into()].into_iter().chain(clauses).collect());
        Ok(())
    }
}
