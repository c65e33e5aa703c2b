//! `declare`.

use super::data::{END, Entry, under};
use super::{Translator, omp};
use crate::acc::data::FINALIZE;
use crate::acc::grammar::Name;
use crate::acc::{Acc, clause_of};
use crate::diagnostic::Result;
use crate::fortran::meaning::{Kind, Path, ScopeKind, witness};
use crate::fortran::text::{parenthesized, split};

impl<'a> Translator<'a, '_> {
    /// The `declare` directives of a scope.
    fn declarations(&self, scope: usize) -> impl Iterator<Item = (usize, &'a Acc)> + use<'a> {
        let (source, own) = (self.source, &self.source.names[scope]);
        let inside = self.directives.range(own.first..own.body.unwrap_or(own.last).max(own.first));
        let own =
            inside.filter(move |it| it.1.acc.name == Name::Declare && source[*it.0].scope == scope);
        own.map(|(index, it)| (*index, &it.acc))
    }

    /// Those that a statement is in the scope of.
    pub(super) fn declarations_around(&self, index: usize) -> Vec<&'a Acc> {
        let scopes = self.source.names.around(self.source[index].scope);
        scopes.flat_map(|it| self.declarations(it)).map(|it| it.1).collect()
    }

    pub(super) fn is_device_pointer(&self, index: usize, name: &str) -> bool {
        let own = self.directives.get(&index).map(|it| &it.acc);
        let mut all = self.around(index).chain(own).chain(self.declarations_around(index));
        all.any(|acc| acc.items("deviceptr").any(|it| it.1.root == name))
    }

    /// The first statement after a unit's specification.
    pub(super) fn start_of_body(&self, scope: usize) -> Option<usize> {
        let is_executable = |index: &usize| self.source[*index].is_executable_directive();
        let body = self.source.names[scope].body?;
        Some((0..body).rev().take_while(is_executable).last().unwrap_or(body))
    }

    pub(super) fn declare(&mut self, index: usize) -> Result<()> {
        let (acc, scope) = (self.acc(index), self.source[index].scope);
        let unit = &self.source.names[scope];
        let is_unit =
            matches!(unit.kind, ScopeKind::Module | ScopeKind::Main | ScopeKind::Procedure);
        let start = self.start_of_body(scope).filter(|it| is_unit && index < *it);
        let (Some(start), Some(end)) = (start, unit.body_end) else {
            let hint = "put it among the declarations of a module, a program or a procedure";
            return if unit.kind == ScopeKind::Interface {
                Ok(())
            } else {
                Err(acc.error("`declare` cannot stand here", hint))
            };
        };
        let is_static = |root: &str| unit.kind == ScopeKind::Module || root.starts_with('/');
        let (mut specification, mut globals) = (Vec::new(), Vec::new());
        for (clause, item) in acc.all_items().filter(|it| is_static(&it.1.root)) {
            if !["create", "copyin", "device_resident", "link"].contains(&clause.name) {
                let message = format!("`{}` cannot apply to a global variable", clause.name);
                return Err(item.error(message, "write `create` or `copyin`"));
            }
            let members = self.expanded(index, item)?;
            if !members.is_empty() {
                let list = if clause.name == "link" { "link(" } else { "enter(" };
                specification
                    .push(omp("declare target", clause_of(list, std::slice::from_ref(&item.root))));
            }
            globals.extend(members);
        }
        for name in globals.iter().filter(|_| unit.kind == ScopeKind::Module) {
            let name = witness(name.split('(').next().unwrap_or_default().trim());
            specification.push(format!("logical, parameter, private :: {name} = .true."));
        }
        self.out.edits.ahead(start, specification);

        let regions: Vec<_> = self
            .declarations(scope)
            .map(|it| it.0)
            .filter(|it| !self.locals(*it).is_empty())
            .collect();
        if !regions.contains(&index) {
            return Ok(());
        } else if unit.has_entries {
            return Err(acc.error(
                "`declare` cannot be used together with `entry`",
                "write a `data` construct",
            ));
        }
        let calls = self.calls(index, "region", None, &self.locals(index));
        self.out.edits.before(start, calls);
        if regions.last() == Some(&index) {
            self.end_regions(&regions, start..end);
        }
        Ok(())
    }

    /// What a `declare` keeps on the device for one call of its procedure.
    fn locals(&self, index: usize) -> Vec<Entry> {
        let (acc, unit) = (self.acc(index), &self.source.names[self.source[index].scope]);
        let is_listed = |entry: &Entry| acc.all_items().any(|it| it.1.section.text.is(&entry.0));
        let entries = self.entries(index).unwrap_or_default().into_iter();
        entries.filter(|it| unit.kind != ScopeKind::Module && is_listed(it)).collect()
    }

    /// At each `return`, and at the end of the `body`.
    fn end_regions(&mut self, regions: &[usize], body: std::ops::Range<usize>) {
        let (source, scope) = (self.source, self.source[regions[0]].scope);
        let listed = regions.iter().flat_map(|it| self.acc(*it).all_items());
        let locals = listed.filter_map(|it| source.names[scope].symbols.get(&it.1.root));
        // Fortran deallocates these without a statement.
        let freed: Vec<Entry> = locals
            .filter(|it| it.is_allocatable && !it.outlives_call)
            .map(|it| (it.name.clone(), FINALIZE))
            .collect();
        for index in body.clone().filter(|it| source[*it].kind == Kind::Return).chain([body.end]) {
            let mut lines = vec![END.to_owned(); regions.len()];
            if !freed.is_empty() {
                lines.extend(
                    self.calls(index, "exit", None, &freed).into_iter().chain([END.into()]),
                );
            }
            self.out.edits.surround(index, &source[index], lines, Vec::new());
        }
    }

    /// An array in `declare create` gets its copy when it is allocated.
    pub(super) fn follow_allocations(&mut self) {
        let source = self.source;
        for (index, it) in source.statements.iter().enumerate() {
            let is_on_host = || {
                !self.around(index).any(|it| it.name.is_compute())
                    && self.routine_of(index).is_none()
            };
            if !matches!(it.kind, Kind::Allocate | Kind::Deallocate) || !is_on_host() {
                continue;
            }
            let list = parenthesized(&it.tokens).map_or(Vec::new(), |it| split(it.0, ","));
            let paths = list.into_iter().filter_map(Path::whole).filter(|it| it.parts.len() == 1);
            let is_new = it.kind == Kind::Allocate;
            let mut lines = Vec::new();
            for name in paths.map(|it| it.name(1)) {
                let Some(variable) = source.find(index, &name) else { continue };
                let creates = |acc: &Acc| {
                    ["create", "device_resident"]
                        .iter()
                        .any(|it| acc.items(it).any(|it| it.1.root == name))
                };
                if source.names.is_on_device(variable) {
                    // `map` also attaches the descriptor, by which routines find it.
                    let (directive, kind) = if is_new {
                        ("target enter data", "alloc")
                    } else {
                        ("target exit data", "delete")
                    };
                    let test = if variable.is_pointer { "associated" } else { "allocated" };
                    lines.extend(under(
                        Some(format!("{test}({name})")),
                        vec![omp(directive, [format!("map({kind}: {name})")])],
                    ));
                } else if self.declarations_around(index).into_iter().any(creates) {
                    let (verb, action) = if is_new { ("enter", 0) } else { ("exit", FINALIZE) };
                    lines.extend(
                        self.calls(index, verb, None, &[(name, action)])
                            .into_iter()
                            .chain([END.into()]),
                    );
                }
            }
            if !lines.is_empty() {
                let (before, after) =
                    if is_new { (Vec::new(), lines) } else { (lines, Vec::new()) };
                self.out.edits.surround(index, it, before, after);
            }
        }
    }
}
