//! The calls for a directive's data clauses, its condition and its queues.

use super::Translator;
use crate::acc::Acc;
use crate::acc::data::{ATTACH, action, flags};
use crate::acc::grammar::Name;
use crate::acc::item::Item;
use crate::acc::queues::Waits;
use crate::diagnostic::Result;
use crate::fortran::text::quoted;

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
            // A kernel has named constants of its own.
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
            // Each kernel attaches the components that it names.
            if let Some(action) = action(acc, clause).filter(|it| it & ATTACH == 0) {
                entries.extend(self.expanded(index, item)?.into_iter().map(|it| (it, action)));
            }
        }
        Ok(entries)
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
            let action = flags(*action).join(" + ").to_lowercase();
            format!("call ompx_acc_item({text}, {action}, {})", quoted(text))
        };
        let mut calls = acc.map(queues).unwrap_or_default();
        calls.extend(entries.iter().map(item).chain(["call ompx_acc_run()".into()]));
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
