//! What the variables of a compute construct are to it, by its clauses and by OpenACC's defaults.

use super::data::Entry;
use super::{Directives, Translator};
use crate::acc::Acc;
use crate::acc::data::{FROM, IMPLICIT, PRESENT, TO, action};
use crate::acc::grammar::Name;
use crate::acc::item::Item;
use crate::diagnostic::{Diagnostic, Result};
use crate::fortran::meaning::{Access, Head, Kind, Mode, Path, Role, ScopeKind, Source, Symbol};
use crate::fortran::text::tokenize;
use std::ops::Range;

/// A compute construct, or a loop of a routine.
pub(super) struct Region<'a> {
    pub source: &'a Source,
    directives: &'a Directives,
    pub index: usize,
    pub acc: &'a Acc,
    pub range: Range<usize>,
    /// Those to variables that are declared outside it.
    pub accesses: Vec<Access<'a>>,
    /// The items of its data clauses, and of all that it is in the scope of.
    listed: Vec<&'a Item>,
    globals: Vec<&'a Symbol>,
}

pub(super) fn changes(access: &Access) -> bool {
    matches!(access.mode, Mode::Set | Mode::Passed)
}

/// The variables of `accesses`, in order, each once.
pub(super) fn variables<'a: 'b, 'b>(
    accesses: impl IntoIterator<Item = &'b Access<'a>>,
) -> Vec<&'a Symbol> {
    let mut found: Vec<&Symbol> = Vec::new();
    for Access { variable, .. } in accesses {
        found.extend((!found.iter().any(|it| it.is(variable))).then_some(variable));
    }
    found
}

fn lists(acc: &Acc, clause: &str, variable: &Symbol) -> bool {
    acc.items(clause).any(|it| variable.is_named_by(&it.1.root))
}

impl<'a> Translator<'a, '_> {
    pub(super) fn region(&self, index: usize) -> Result<Region<'a>> {
        let (source, directives, acc) = (self.source, self.directives, self.acc(index));
        let range = directives[&index].region.clone();
        for inner in directives.range(index..range.end).map(|it| &it.1.acc) {
            let mut privates = inner.items("private").chain(inner.items("firstprivate"));
            if let Some((clause, item)) = privates.find(|it| !it.1.is_plain) {
                let message = format!("`{}` takes variables, not their components", clause.name);
                return Err(item.error(message, "use a variable of its own"));
            }
        }
        let all =
            [acc].into_iter().chain(self.around(index)).chain(self.declarations_around(index));
        let is_data = |acc: &Acc, clause| action(acc, clause).is_some() || clause.name == "link";
        let listed = all
            .flat_map(|acc| acc.all_items().filter(move |it| is_data(acc, it.0)))
            .map(|it| it.1)
            .collect();
        let mut accesses = source.effects(range.clone()).accesses;
        accesses.retain(|it| is_outside(source, it.variable, &range));
        let globals =
            variables(&accesses).into_iter().filter(|it| source.names.is_on_device(it)).collect();
        Ok(Region { source, directives, index, acc, range, accesses, listed, globals })
    }

    /// The arrays and structures that are in no clause. The runtime keeps them on the device for the
    /// whole construct, and brings back only those that it may change.
    pub(super) fn implied(&self, region: &Region<'a>) -> Result<Vec<Entry>> {
        let default = [region.acc]
            .into_iter()
            .chain(self.around(region.index))
            .find_map(|it| it.value("default"));
        let mut entries: Vec<Entry> = Vec::new();
        for access in &region.accesses {
            let variable = access.variable;
            if region.is_private(variable)
                || region.is_private_at(access)
                || self.is_device_pointer(region.index, &variable.name)
            {
                continue;
            }
            let is_given = region.is_listed(variable)
                || region.is_result(variable)
                || region.is_counter(variable, &region.range);
            if default.is_some_and(|it| it.is("none"))
                && !is_given
                && !region.has_listed_part(variable)
            {
                let message =
                    format!("`{}` is in no data clause, under `default(none)`", variable.name);
                return Err(Diagnostic::new(
                    self.source[access.statement].span.clone(),
                    message,
                    "add it to one",
                ));
            } else if variable.is_scalar() || variable.is_guessed {
                continue;
            }
            let is_demanded =
                variable.is_assumed_size || default.is_some_and(|it| it.is("present"));
            let motion = if changes(access) { TO | FROM } else { TO };
            let action = IMPLICIT
                | if is_demanded && !region.is_result(variable) { PRESENT } else { motion };
            // A structure may be absent though the components that are used are there.
            let own =
                IMPLICIT | if region.separate_parts(access)?.is_empty() { action } else { TO };
            let root = (!region.is_listed(variable) && !region.has_listed_inside(variable))
                .then(|| (variable.name.clone(), own));
            let parts =
                region.separate_parts(access)?.into_iter().filter(|it| !region.lists_part(&it.0));
            for (text, action) in root.into_iter().chain(parts.map(|it| (it.0, action))) {
                match entries.iter_mut().find(|it| it.0 == text) {
                    Some(entry) => entry.1 |= action,
                    None => entries.push((text, action)),
                }
            }
        }
        Ok(entries)
    }
}

pub(super) fn is_outside(source: &Source, variable: &Symbol, range: &Range<usize>) -> bool {
    let scope = &source.names[variable.scope];
    scope.kind != ScopeKind::Construct || !range.contains(&scope.first)
}

impl<'a> Region<'a> {
    pub fn is_kernels(&self) -> bool {
        self.acc.name == Name::Kernels
    }

    pub fn within<'s>(
        &'s self,
        range: &Range<usize>,
    ) -> impl Iterator<Item = &'s Access<'a>> + use<'s, 'a> {
        let range = range.clone();
        self.accesses.iter().filter(move |it| range.contains(&it.statement))
    }

    /// The directive of the loop that starts at `head`.
    pub fn directive_of(&self, head: usize) -> Option<&'a Acc> {
        Some(&self.directives.get(&head.checked_sub(1)?)?.acc).filter(|it| it.has_loop)
    }

    /// The loops of `range` that have a directive.
    pub fn loops(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &'a Acc)> {
        range.filter_map(|head| Some((head, self.directive_of(head)?)))
    }

    /// The clause by which each gang has its own.
    pub fn gang_clause(&self, variable: &Symbol) -> Option<&'static str> {
        let has_own = |clause: &&str| {
            lists(self.acc, clause, variable) && !(self.acc.has_loop && *clause == "private")
        };
        ["private", "firstprivate"].into_iter().find(has_own)
    }

    pub fn is_private(&self, variable: &Symbol) -> bool {
        self.gang_clause(variable).is_some()
    }

    /// Whether the directive of the loop at `head`, or the loop itself, makes it private.
    pub fn privatizes(&self, head: usize, variable: &Symbol) -> bool {
        self.directive_of(head).is_some_and(|it| lists(it, "private", variable))
            || self.locality(head).iter().any(|it| it.0 == "local" && it.1 == variable.name)
    }

    /// For `do concurrent`: each variable in a specifier, with that or with its operator.
    pub fn locality(&self, head: usize) -> Vec<(String, String)> {
        let tokens = Head::of(&self.source[head]).map_or(&[][..], |it| it.locality);
        let clauses = crate::syntax::Directive::parse(tokens).map_or(Vec::new(), |it| it.clauses);
        let mut found = Vec::new();
        for clause in clauses {
            let (operator, list) = clause.modifiers_and_rest();
            let word = operator.first().unwrap_or(clause.name());
            found.extend(
                list.iter().filter(|it| !it.is(",")).map(|it| (word.text.clone(), it.text.clone())),
            );
        }
        found
    }

    /// Whether a loop around the access has made its variable private.
    pub fn is_private_at(&self, access: &Access) -> bool {
        self.is_private_within(self.range.start, access)
    }

    /// The same, for the loops from `first` on.
    pub fn is_private_within(&self, first: usize, access: &Access) -> bool {
        let mut around =
            (first..access.statement).filter(|it| self.source[*it].end >= access.statement);
        around.any(|head| self.privatizes(head, access.variable))
    }

    /// Whether only `do` statements change it in `range`.
    pub fn is_counter(&self, variable: &Symbol, range: &Range<usize>) -> bool {
        let mut sets = self
            .within(range)
            .filter(|it| it.variable.is(variable) && it.mode == Mode::Set)
            .peekable();
        sets.peek().is_some() && sets.all(|it| self.source[it.statement].kind == Kind::Do)
    }

    pub fn is_listed(&self, variable: &Symbol) -> bool {
        let is_it = |item: &&Item| item.is_plain && variable.is_named_by(&item.root);
        self.listed.iter().any(is_it) || self.globals.iter().any(|it| it.is(variable))
    }

    fn has_listed_part(&self, variable: &Symbol) -> bool {
        self.listed.iter().any(|it| it.root == variable.name)
    }

    /// Whether a clause has a component that lies in the structure itself, which is then there in part.
    fn has_listed_inside(&self, variable: &Symbol) -> bool {
        self.listed.iter().filter(|it| it.root == variable.name && !it.is_plain).any(|item| {
            let tokens = tokenize(&item.section.text.to_string());
            let symbols = Path::whole(&tokens)
                .map(|it| it.symbols(&self.source.names, self.source[self.index].scope));
            symbols.is_some_and(|it| !it.iter().skip(1).any(|it| it.is_indirect()))
        })
    }

    fn lists_part(&self, name: &str) -> bool {
        let is_it = |item: &&Item| {
            Path::whole(&tokenize(&item.section.text.to_string()))
                .is_some_and(|it| it.name(usize::MAX) == name)
        };
        self.listed.iter().any(is_it)
    }

    /// The components on the way to an access that have storage of their own, and whether each is a
    /// pointer. flang itself finds the allocatable ones of an array's elements.
    pub fn separate_parts(&self, access: &Access) -> Result<Vec<(String, bool)>> {
        let (path, statement) = (&access.path, &self.source[access.statement]);
        let mut parts = Vec::new();
        for (at, symbol) in
            path.symbols(&self.source.names, statement.scope).iter().enumerate().skip(1)
        {
            let is_plain = path.parts[..at].iter().all(|it| it.1.is_empty());
            if symbol.is_pointer && !is_plain {
                let message = format!(
                    "a kernel cannot follow `{}`, a pointer in an array's element",
                    symbol.name
                );
                return Err(Diagnostic::new(
                    statement.span.clone(),
                    message,
                    "set a pointer variable to it first, or make it allocatable",
                ));
            }
            parts.extend(
                (symbol.is_indirect() && is_plain).then(|| (path.name(at + 1), symbol.is_pointer)),
            );
        }
        Ok(parts)
    }

    /// The operator with which the construct as a whole reduces it.
    pub fn reduction(&self, variable: &Symbol) -> Option<&'static str> {
        self.acc.items("reduction").find(|it| it.1.root == variable.name).map(|it| it.0.modifier)
    }

    /// Whether a reduction brings it back, as a `copy` clause would.
    pub fn is_result(&self, variable: &Symbol) -> bool {
        let reduces = |head: usize| {
            let is_operator =
                |word: &str| !["local", "local_init", "shared", "default"].contains(&word);
            self.directive_of(head).is_some_and(|it| lists(it, "reduction", variable))
                || self.locality(head).iter().any(|it| it.1 == variable.name && is_operator(&it.0))
        };
        let flows_in = || {
            let is_private =
                self.accesses.iter().any(|it| it.variable.is(variable) && self.is_private_at(it));
            !is_private
                && !matches!(self.source.role(self.range.clone(), variable), Role::Temporary { .. })
        };
        !self.is_private(variable)
            && (self.reduction(variable).is_some()
                || (self.range.clone().any(reduces) && flows_in()))
    }

    /// Whether a scalar is the device's own copy, because of a clause.
    pub fn is_shared(&self, variable: &Symbol) -> bool {
        !self.is_private(variable) && (self.is_listed(variable) || self.is_result(variable))
    }

    /// Whether what `part` leaves in a variable may be read.
    pub fn is_needed_after(&self, part: Range<usize>, variable: &Symbol) -> bool {
        match self.acc.name {
            _ if self.is_shared(variable) => true,
            Name::Kernels | Name::Loop if !self.is_counter(variable, &part) => {
                self.source.is_live_after(part, variable)
            }
            _ => self.source.is_read_after(part, self.range.clone(), variable),
        }
    }
}
