//! The clauses that let threads share a loop's iterations, or the reason why they cannot.

use super::region::{Region, changes, is_outside, variables};
use crate::acc::grammar::Name;
use crate::diagnostic::Diagnostic;
use crate::fortran::meaning::{Access, Head, Kind, Mode, Role, Symbol};
use std::ops::Range;

#[derive(Default)]
pub(super) struct Sharing<'a> {
    /// Each variable, with the opening of its clause.
    pub clauses: Vec<(String, &'a Symbol)>,
    pub notes: Vec<Diagnostic>,
}

fn reduction(operator: &str) -> String {
    format!("reduction({}: ", if operator == "-" { "+" } else { operator })
}

impl<'a> Region<'a> {
    /// The error is the reason why the loop at `head` must run in order.
    pub fn sharing(&self, head: usize, is_independent: bool) -> Result<Sharing<'a>, String> {
        let (source, body) = (self.source, self.source.body(head));
        let own = Head::of(&source[head]).ok_or("it has no counter")?;
        if source.way_out(body.clone(), Some(head)).is_some() {
            return Err("it can end early".into());
        } else if own.is_concurrent && source[head].last_label.is_some() {
            return Err("it ends at a label".into());
        }
        let mut accesses = source.effects(body.clone()).accesses;
        accesses.retain(|it| is_outside(source, it.variable, &body));
        let is_counter = |name: &str| own.ranges.iter().any(|it| it.0.is(name));
        let mut sharing = Sharing::default();
        for variable in variables(self.within(&(head..head + 1)).chain(&accesses)) {
            let (name, mentions) =
                (&variable.name, || accesses.iter().filter(|it| it.variable.is(variable)));
            let is_set = mentions().any(|it| it.mode == Mode::Set);
            if is_counter(name) {
                if !own.is_concurrent
                    && source.is_read_after(source.whole(head), self.range.clone(), variable)
                {
                    return Err(format!("`{name}` is read after it"));
                }
            } else if mentions().any(|it| it.mode == Mode::Set && self.is_in_bounds(head, it)) {
                return Err(format!("it changes `{name}`, which is in its bounds"));
            } else if mentions().next().is_some()
                && mentions().all(|it| self.is_private_within(head, it))
            {
                sharing.clauses.push(("private(".into(), variable));
            } else if is_set && variable.is_guessed {
                return Err(format!("`{name}` may come from a module that cannot be read"));
            } else if mentions().any(changes) {
                let opening = match self.stated_reduction(head, variable)? {
                    Some(operator) => Some(reduction(&operator)),
                    None if variable.is_scalar() => {
                        self.scalar(head, variable, is_independent, &mut sharing.notes)?
                    }
                    None => self.aggregate(head, variable)?,
                };
                sharing.clauses.extend(opening.map(|it| (it, variable)));
            }
        }
        if !is_independent {
            // A pointer or an `associate` name of its own may still lead to what is shared.
            let is_private = |it: &Symbol| match is_outside(source, it, &body) {
                _ if it.is_pointer => false,
                true => sharing.clauses.iter().any(|own| own.1.is(it)),
                false => !it.has_other_name,
            };
            source.prove(head, &own.ranges[0].0.text, &is_private)?;
        }
        Ok(sharing)
    }

    /// Whether the bounds of the loop at `head` read what an access names.
    pub fn is_in_bounds(&self, head: usize, access: &Access) -> bool {
        let mut read = self.within(&(head..head + 1)).filter(|it| it.mode == Mode::Read);
        let common = |it: &Access| it.path.parts.len().min(access.path.parts.len());
        read.any(|it| {
            it.variable.is(access.variable)
                && it.path.name(common(it)) == access.path.name(common(it))
        })
    }

    /// The operator, if a clause reduces the variable over this loop.
    fn stated_reduction(&self, head: usize, variable: &Symbol) -> Result<Option<String>, String> {
        let name = &variable.name;
        let mut stated = self
            .directive_of(head)
            .into_iter()
            .chain([self.acc])
            .flat_map(|it| it.items("reduction"));
        if let Some((clause, item)) = stated.find(|it| it.1.root == *name) {
            let is_whole = item.section.text.is(name) && !variable.is_indirect();
            return match is_whole {
                true => Ok(Some(clause.modifier.into())),
                false => Err(format!(
                    "only a whole variable that is not allocatable is reduced in parallel, and not `{}`",
                    item.section.text
                )),
            };
        }
        let inner = self.loops(self.source.body(head)).flat_map(|it| it.1.items("reduction"));
        let is_whole_inside = |text: &crate::syntax::Opaque| text.is(name) && !variable.is_scalar();
        if inner.filter(|it| it.1.root == *name).any(|it| is_whole_inside(&it.1.section.text))
            && !self.is_private(variable)
        {
            return Err(format!("a loop in it reduces `{name}`, and it does not"));
        }
        match self.locality(head).into_iter().find(|it| it.1 == *name && it.0 != "shared") {
            Some((word, _)) if word == "local_init" => Err(format!("`{name}` is `local_init`")),
            found => Ok(found.map(|it| it.0)),
        }
    }

    fn scalar(
        &self,
        head: usize,
        variable: &Symbol,
        is_independent: bool,
        notes: &mut Vec<Diagnostic>,
    ) -> Result<Option<String>, String> {
        let (source, name, body) = (self.source, &variable.name, self.source.body(head));
        let is_needed = self.is_needed_after(source.whole(head), variable);
        let opening = match source.role(body.clone(), variable) {
            Role::Atomic => {
                let is_lost = self.acc.name == Name::Parallel
                    && !(self.is_shared(variable) || self.is_private(variable))
                    && source.is_live_after(self.range.clone(), variable);
                let message =
                    format!("each gang has its own `{name}`, so what `atomic` does to it is lost");
                notes
                    .extend(is_lost.then(|| {
                        self.acc.error(message, format!("add `copy({name})`")).fallback()
                    }));
                return Ok(None);
            }
            Role::Accumulated(operator) if is_needed => return Ok(Some(reduction(operator))),
            Role::Accumulated(operator) if self.acc.name.is_compute() && !self.is_kernels() => {
                let message = format!(
                    "each gang accumulates into its own `{name}`, and the results are lost"
                );
                let place = self.directive_of(head).unwrap_or(self.acc);
                let note =
                    place.error(message, format!("add `reduction({operator}:{name})`")).fallback();
                notes.extend(source.is_live_after(self.range.clone(), variable).then_some(note));
                "firstprivate("
            }
            Role::Accumulated(_) => "firstprivate(",
            Role::Temporary { .. }
                if !is_needed || (self.is_counter(variable, &body) && self.is_shared(variable)) =>
            {
                "private("
            }
            Role::Temporary { is_always_set: true, .. } => "lastprivate(",
            // Such as a flag.
            Role::Temporary { is_read: false, .. } if is_independent => return Ok(None),
            Role::Temporary { .. } => {
                return Err(format!(
                    "only some iterations set `{name}`, and it is read afterwards"
                ));
            }
            Role::Passed
                if is_independent
                    && (self.is_shared(variable) || self.is_outer_counter(head, variable)) =>
            {
                return Ok(None);
            }
            Role::Passed if is_independent && !(is_needed && self.is_kernels()) => "firstprivate(",
            Role::Passed => return Err(format!("a procedure may change `{name}`")),
            Role::Carried if is_independent && !is_needed => "firstprivate(",
            Role::Carried => {
                return Err(format!("an iteration may read `{name}` after another has set it"));
            }
        };
        Ok(Some(opening.into()))
    }

    /// No procedure may change the counter of a loop that is running.
    fn is_outer_counter(&self, head: usize, variable: &Symbol) -> bool {
        let around =
            (0..head).map(|it| &self.source[it]).filter(|it| it.kind == Kind::Do && it.end > head);
        around.filter_map(Head::of).any(|it| it.ranges.iter().any(|it| it.0.is(&variable.name)))
    }

    /// The threads of a gang loop stand for gangs, so each needs the gang's private arrays.
    fn aggregate(&self, head: usize, variable: &Symbol) -> Result<Option<String>, String> {
        let around = (self.range.start..head).filter(|it| self.source[*it].end > head);
        let owner = around.rev().find(|it| self.privatizes(*it, variable));
        let Some(clause) = owner.map(|_| "private").or(self.gang_clause(variable)) else {
            return Ok(None);
        };
        let scope: Range<usize> = owner.map_or(self.range.clone(), |it| self.source.whole(it));
        let is_elsewhere = self
            .within(&scope)
            .any(|it| it.variable.is(variable) && !self.source.whole(head).contains(&it.statement));
        match (self.is_for_gangs(head), is_elsewhere) {
            (false, _) => Ok(None),
            (true, false) => Ok(Some(format!("{clause}("))),
            (true, true) => Err(format!(
                "each gang has its own `{}`, and uses it outside this loop",
                variable.name
            )),
        }
    }

    /// Whether its directive says `gang`, or names no level.
    pub fn is_for_gangs(&self, head: usize) -> bool {
        self.directive_of(head)
            .is_none_or(|it| it.has("gang") || !(it.has("worker") || it.has("vector")))
    }
}
