//! The procedures that run on the device: those with `routine`, and those that a kernel calls.

use super::{Translator, omp};
use crate::acc::Acc;
use crate::acc::grammar::Name;
use crate::diagnostic::{Diagnostic, Result};
use crate::fortran::meaning::{Access, Kind, Mode, ScopeKind};

impl<'a> Translator<'a, '_> {
    /// The scope of the procedure that a `routine` directive is about, if this file defines it.
    fn procedure_of(&self, index: usize) -> Option<usize> {
        let (names, scope) = (&self.source.names, self.source[index].scope);
        let is_defined = |it: &usize| names[*it].kind == ScopeKind::Procedure;
        let Some(name) = self.acc(index).value("routine").map(ToString::to_string) else {
            return Some(scope).filter(is_defined);
        };
        names
            .around(scope)
            .filter_map(|it| names[it].symbols.get(&name)?.interface)
            .find(is_defined)
    }

    /// The first `routine` directive for the procedure that a statement is in.
    pub(super) fn routine_of(&self, index: usize) -> Option<(usize, &'a Acc)> {
        let unit = self.source.names.unit_of(self.source[index].scope);
        let mut routines = self.directives.iter().filter(|it| it.1.acc.name == Name::Routine);
        routines.find(|it| self.procedure_of(*it.0) == Some(unit)).map(|it| (*it.0, &it.1.acc))
    }

    pub(super) fn routine(&mut self, index: usize) -> Result<()> {
        let (acc, names) = (self.acc(index), &self.source.names);
        let kind = names[self.source[index].scope].kind;
        if let Some(clause) = acc.find("bind") {
            return Err(clause
                .error("`bind` works in C and C++ only", "call that procedure by its own name"));
        } else if acc.value("routine").is_none()
            && !matches!(kind, ScopeKind::Procedure | ScopeKind::Interface)
        {
            return Err(
                acc.error("this names no procedure", "move it into one, or write `routine(name)`")
            );
        }
        let procedure = self
            .procedure_of(index)
            .filter(|it| self.routine_of(names[*it].first).is_some_and(|it| it.0 == index));
        if let Some(start) = procedure.and_then(|it| self.start_of_body(it)) {
            self.out.edits.ahead(start, vec![omp("declare target", [])]);
        }
        Ok(())
    }

    /// The scopes of the procedures of this file among `calls`.
    fn defined_here(&self, calls: Vec<(&str, usize)>) -> Vec<usize> {
        let (source, names) = (self.source, &self.source.names);
        let in_this_file = |(name, at): (&str, usize)| {
            let procedure = names.procedure(source[at].scope, name)?;
            let scope = source.statements.get(procedure.first)?.scope;
            (std::ptr::eq(&names[scope], procedure) && procedure.kind == ScopeKind::Procedure)
                .then_some(scope)
        };
        calls.into_iter().filter_map(in_this_file).collect()
    }

    /// Without `declare`, a procedure would use a copy of a global that no clause reaches.
    pub(super) fn check_globals(&mut self) {
        let (source, mut waiting, mut seen) = (self.source, Vec::new(), Vec::new());
        for (&index, it) in self.directives {
            match it.acc.name {
                Name::Routine => waiting.extend(self.procedure_of(index)),
                name if name.is_compute() => {
                    waiting.extend(self.defined_here(source.effects(it.region.clone()).calls))
                }
                _ => {}
            }
        }
        while let Some(scope) = waiting.pop() {
            let unit = &source.names[scope];
            let body = unit.body.zip(unit.body_end).filter(|_| !seen.contains(&scope));
            let Some(body) = body.map(|(start, end)| start..end) else { continue };
            seen.push(scope);
            let effects = source.effects(body);
            waiting.extend(self.defined_here(effects.calls));
            let mut accesses = effects.accesses;
            accesses.retain(|it| self.is_undeclared(it));
            for variable in super::region::variables(&accesses) {
                let Some(first) = accesses.iter().find(|it| it.variable.is(variable)) else {
                    continue;
                };
                let (name, item) =
                    (&variable.name, variable.common.as_ref().unwrap_or(&variable.name));
                self.out.notes.push(Diagnostic::new(
                    source[first.statement].span.clone(),
                    format!("this runs on the device, and uses the global `{name}`, which is in no `declare`"),
                    format!("pass it as an argument, or put `!$acc declare create({item})` after its declaration and `update` it"),
                ));
            }
        }
    }

    fn is_undeclared(&self, access: &Access) -> bool {
        let (source, variable) = (self.source, access.variable);
        let is_global =
            variable.common.is_some() || source.names[variable.scope].kind == ScopeKind::Module;
        let is_in_declare = || {
            let around = self.declarations_around(access.statement);
            around.iter().flat_map(|it| it.all_items()).any(|it| variable.is_named_by(&it.1.root))
        };
        let is_declared_for_openmp = || {
            let name = variable.common.as_ref().map_or(&*variable.name, |it| it.trim_matches('/'));
            let mut directives = source.statements.iter().filter(|it| it.kind == Kind::Omp);
            directives.any(|it| it.mentions("declare") && it.mentions(name))
        };
        is_global
            && (access.mode != Mode::Inquired || variable.is_indirect())
            && !(source.names.is_on_device(variable) || is_in_declare() || is_declared_for_openmp())
    }
}
