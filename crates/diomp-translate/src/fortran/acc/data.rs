//! The calls for a directive's data clauses, its condition and its queues.

use super::{Translator, omp};
use crate::acc::Acc;
use crate::acc::data::{ATTACH, IMPLICIT, NO_CREATE, action, flags};
use crate::acc::grammar::Name;
use crate::acc::item::Item;
use crate::acc::queues::Waits;
use crate::diagnostic::Result;
use crate::fortran::meaning::{Path, Symbol};
use crate::fortran::text::{quoted, tokenize};

pub(super) const END: &str = "call ompx_acc_end()";
pub(super) const ON_DEVICE: &str = "device(ompx_acc_place())";

/// A list item, and what is done with it.
pub(super) type Entry = (String, u8);

fn condition(acc: &Acc) -> Option<String> {
    let own = acc.find("self").filter(|it| it.items.is_empty());
    let elsewhere = own.map(|it| {
        it.values.first().map_or(".false.".into(), |it| format!(".not. {}", it.1.operand()))
    });
    match (acc.value("if"), elsewhere) {
        (Some(given), Some(elsewhere)) => Some(format!("{} .and. {elsewhere}", given.operand())),
        (given, elsewhere) => given.map(ToString::to_string).or(elsewhere),
    }
}

pub(super) fn under(condition: Option<String>, lines: Vec<String>) -> Vec<String> {
    let Some(condition) = condition else { return lines };
    let indented = lines.iter().map(|it| format!("  {it}"));
    [format!("if ({condition}) then")]
        .into_iter()
        .chain(indented)
        .chain(["end if".into()])
        .collect()
}

fn queues(acc: &Acc) -> Vec<String> {
    let own = acc.value("async").map_or(String::new(), ToString::to_string);
    let mut calls: Vec<_> =
        acc.has("async").then(|| format!("call ompx_acc_async({own})")).into_iter().collect();
    let waits = Waits::of(acc);
    let queues =
        waits.queues.iter().map(|it| Some(it.to_string())).chain(waits.is_for_all.then_some(None));
    for queue in queues {
        let arguments: Vec<_> =
            queue.into_iter().chain(waits.device.map(|it| format!("device={it}"))).collect();
        calls.push(format!("call ompx_acc_wait({})", arguments.join(", ")));
    }
    calls
}

impl Translator<'_, '_> {
    /// The variables that an item of the directive at `index` stands for, as it writes them.
    pub(super) fn expanded(&self, index: usize, item: &Item) -> Result<Vec<String>> {
        let (names, scope) = (&self.source.names, self.source[index].scope);
        if !item.root.starts_with('/') {
            // A named constant has no storage to map.
            let is_constant = names.find(scope, &item.root).is_some_and(|it| it.is_no_variable);
            return Ok((!is_constant).then(|| item.section.text.to_string()).into_iter().collect());
        }
        let members = |scope: usize| {
            let members =
                names[scope].symbols.values().filter(|it| it.common.as_ref() == Some(&item.root));
            let mut members: Vec<_> = members.map(|it| it.name.clone()).collect();
            members.sort();
            Some(members).filter(|it| !it.is_empty())
        };
        let missing =
            || item.error(format!("`{}` is not declared here", item.root), "check its name");
        names.around(scope).find_map(members).ok_or_else(missing)
    }

    pub(super) fn entries(&self, index: usize) -> Result<Vec<Entry>> {
        let (acc, mut entries) = (self.acc(index), Vec::new());
        for (clause, item) in acc.all_items() {
            if let Some(action) = action(acc, clause) {
                entries.extend(self.expanded(index, item)?.into_iter().map(|it| (it, action)));
            }
        }
        Ok(entries)
    }

    /// The structure and the whole component, if an item may be an allocatable or a pointer of one.
    fn member(&self, index: usize, item: &str) -> Option<String> {
        let tokens = tokenize(item);
        let path = Path::whole(&tokens)?;
        let symbol = path.last(&self.source.names, self.source[index].scope);
        let component = symbol.is_none_or(|it| it.is_indirect()).then(|| path.array())?;
        Some(format!("{}, {component}", component.rsplit_once('%')?.0.trim_end()))
    }

    /// Routines find what a pointer in `declare` leads to by its descriptor, which a `map` attaches.
    fn attach_global(&self, index: usize, (item, action): &Entry) -> Vec<String> {
        let tokens = tokenize(item);
        let root = Path::whole(&tokens).filter(|it| it.parts.len() == 1);
        let variable = root.and_then(|it| self.source.find(index, it.parts[0].0));
        let is_global = |it: &&Symbol| it.is_pointer && self.source.names.is_on_device(it);
        if variable.filter(is_global).is_none() || action & (IMPLICIT | NO_CREATE) != 0 {
            return Vec::new();
        }
        let map = |verb, kind| omp(verb, [format!("map({kind}: {item})"), ON_DEVICE.into()]);
        let maps = vec![map("target enter data", "alloc"), map("target exit data", "release")];
        under(Some(format!("associated({})", tokens[0].text)), maps)
    }

    /// All calls but the last, [`END`]. `acc` gives the condition and the queues.
    pub(super) fn calls(
        &mut self,
        index: usize,
        verb: &str,
        acc: Option<&Acc>,
        entries: &[Entry],
    ) -> Vec<String> {
        let begin =
            format!("call ompx_acc_begin(ompx_acc_{verb}, {})", self.out.use_runtime(index));
        let item = |(text, action): &Entry| {
            let words = flags(*action & !ATTACH).join(" + ").to_lowercase();
            let rest = format!("{text}, {words}, {})", quoted(text));
            let data = (action & ATTACH == 0).then(|| format!("call ompx_acc_item({rest}"));
            // Each kernel attaches the components that it names. This is for those that only the
            // procedures that it calls do.
            let member =
                self.member(index, text).filter(|_| verb != "update" && action & IMPLICIT == 0);
            data.into_iter().chain(member.map(|it| format!("call ompx_acc_member({it}, {rest}")))
        };
        let mut calls = acc.map(queues).unwrap_or_default();
        calls.extend(entries.iter().flat_map(item).chain(["call ompx_acc_run()".into()]));
        if matches!(verb, "enter" | "region") {
            calls.extend(entries.iter().flat_map(|it| self.attach_global(index, it)));
        }
        [vec![begin], under(acc.and_then(condition), calls)].concat()
    }

    pub(super) fn data(&mut self, index: usize) -> Result<()> {
        let calls = self.calls(index, "region", Some(self.acc(index)), &self.entries(index)?);
        self.out.edits.replace(index, calls);
        self.close(index, vec![END.into()]);
        Ok(())
    }

    /// `enter data`, `exit data`, `update` and `wait`.
    pub(super) fn standalone(&mut self, index: usize) -> Result<()> {
        let acc = self.acc(index);
        let verb = match acc.name {
            Name::EnterData => "enter",
            Name::ExitData => "exit",
            _ => "update",
        };
        let calls = self.calls(index, verb, Some(acc), &self.entries(index)?);
        self.out.edits.replace(index, [calls, vec![END.into()]].concat());
        Ok(())
    }

    pub(super) fn manage_device(&mut self, index: usize) -> Result<()> {
        let acc = self.acc(index);
        let (verb, types) = acc.device_action()?;
        let number = acc.value("device_num").map_or(String::new(), |it| format!(", {it}"));
        let verb = verb.to_lowercase();
        let calls = types
            .iter()
            .map(|kind| format!("call ompx_acc_device(ompx_acc_{verb}, {kind}{number})"));
        let queue =
            acc.value("default_async").map(|it| format!("call ompx_acc_default_async({it})"));
        self.out.use_runtime(index);
        self.out.edits.replace(index, under(condition(acc), calls.chain(queue).collect()));
        Ok(())
    }
}
