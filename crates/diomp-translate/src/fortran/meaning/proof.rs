//! Proves that no iteration of a loop touches an element that another sets.

use super::{Access, Kind, Mode, Path, ScopeKind, Source, Symbol};
use crate::fortran::text::split;
use crate::source::{Kind as Lexical, Token, join};

impl Source {
    /// Whether either may be the other under another name.
    pub fn may_overlap(&self, a: &Access, b: &Access) -> bool {
        let has = |it: &Access, wanted: fn(&Symbol) -> bool| {
            let symbols = it.path.symbols(&self.names, self[it.statement].scope);
            symbols.len() < it.path.parts.len() || symbols.into_iter().any(wanted)
        };
        let is_alias = |it| has(it, |it| it.is_pointer);
        let is_reachable = |it| is_alias(it) || has(it, |it| it.is_target || it.has_other_name);
        let may_stand_for = |name: &Symbol, other: &Symbol| match self.names[name.scope].kind {
            _ if !name.has_other_name => false,
            _ if other.has_other_name => true,
            ScopeKind::Construct => name.rank == 0 || !other.is_scalar(),
            // An `equivalence` may reach further into a common block, and a Cray pointer anywhere.
            _ => other.common.is_some() || !other.is_scalar(),
        };
        let common = a.path.parts.len().min(b.path.parts.len());
        (a.variable.is(b.variable) && a.path.name(common) == b.path.name(common))
            || (is_alias(a) && is_reachable(b))
            || (is_alias(b) && is_reachable(a))
            || may_stand_for(a.variable, b.variable)
            || may_stand_for(b.variable, a.variable)
    }

    /// The error is the reason why not. Scalars and what `is_private` are the caller's concern.
    pub fn prove(
        &self,
        head: usize,
        counter: &str,
        is_private: &dyn Fn(&Symbol) -> bool,
    ) -> Result<(), String> {
        let body = self.body(head);
        for it in body.clone().map(|it| &self[it]) {
            if let Kind::Other
            | Kind::Stop
            | Kind::Allocate
            | Kind::Deallocate
            | Kind::PointerAssignment
            | Kind::Omp = it.kind
            {
                return Err(format!("it has the statement `{}`", it.action().trim()));
            }
        }
        let effects = self.effects(body);
        let changes: Vec<_> = effects
            .accesses
            .iter()
            .filter(|it| matches!(it.mode, Mode::Set | Mode::Passed))
            .collect();
        // A pure procedure may still read what is not passed to it.
        let unit = self.names.unit_of(self[head].scope);
        let is_hidden = |it: &Symbol| {
            self.names.unit_of(it.scope) == unit
                && it.common.is_none()
                && !it.is_indirect()
                && !it.is_target
        };
        for (name, statement) in &effects.calls {
            let procedure = self.names.procedure(self[*statement].scope, name);
            let is_safe = procedure.is_some_and(|it| it.is_pure && it.parent != Some(unit));
            if !is_safe || !changes.iter().all(|it| is_hidden(it.variable)) {
                return Err(format!("it calls `{name}`"));
            }
        }
        let is_fixed = |token: &Token| {
            !token.is(counter) && !changes.iter().any(|it| token.is(&it.variable.name))
        };
        for change in
            changes.iter().filter(|it| !is_private(it.variable) && !self.is_atomic(it.statement))
        {
            let name = change.path.name(usize::MAX);
            let peers = effects
                .accesses
                .iter()
                .filter(|it| it.mode != Mode::Inquired && !is_private(it.variable));
            let peers: Vec<_> = peers.filter(|it| self.may_overlap(change, it)).collect();
            if let Some(other) =
                peers.iter().map(|it| it.path.name(usize::MAX)).find(|it| *it != name)
            {
                return Err(format!("`{name}` and `{other}` may overlap"));
            } else if change.variable.is_scalar() && change.path.is_bare() {
                continue;
            }
            // An element that is passed may stand for those after it too.
            let is_passed = |it: &&Access| it.mode == Mode::Passed;
            let own = subscripts(&change.path);
            let separates = |at: usize| {
                is_one_to_one(own[at], counter, &is_fixed)
                    && peers.iter().all(|it| {
                        subscripts(&it.path).get(at).is_some_and(|it| join(it) == join(own[at]))
                    })
            };
            let symbols = change.path.symbols(&self.names, self[change.statement].scope);
            let is_behind_pointer = symbols.iter().skip(1).any(|it| it.is_pointer)
                && change.path.subscripts().len() < own.len();
            let has_same_form = |it: &&Access| {
                it.path.parts.iter().map(|it| it.1.len()).eq(change
                    .path
                    .parts
                    .iter()
                    .map(|it| it.1.len()))
            };
            let is_argument = |it: &&Access| {
                effects.calls.iter().any(|call| call.1 == it.statement) && self.passes_array(it)
            };
            if peers.iter().any(|it| is_passed(it) || is_argument(it) || !has_same_form(it))
                || is_behind_pointer
                || !(0..own.len()).any(separates)
            {
                return Err(format!("an iteration may touch a part of `{name}` that another sets"));
            }
        }
        Ok(())
    }

    /// Whether a procedure of its statement has an array for an argument, which an element may start.
    fn passes_array(&self, access: &Access) -> bool {
        let (at, scope) = (access.statement, self[access.statement].scope);
        let calls = self.effects(at..at + 1).calls;
        let mut procedures = calls.iter().filter_map(|it| self.names.procedure(scope, it.0));
        procedures.any(|it| {
            it.arguments.iter().any(|name| it.symbols.get(name).is_some_and(|it| it.rank > 0))
        })
    }
}

fn subscripts<'a>(path: &Path<'a>) -> Vec<&'a [Token]> {
    path.parts.iter().flat_map(|it| it.1.iter().copied()).collect()
}

/// Whether it is the counter, perhaps times a literal, plus terms that keep their values.
fn is_one_to_one(subscript: &[Token], counter: &str, is_fixed: &dyn Fn(&Token) -> bool) -> bool {
    let terms = split(subscript, "+").into_iter().flat_map(|it| split(it, "-"));
    let varying: Vec<_> = terms.filter(|it| !it.iter().all(is_fixed)).collect();
    let is_factor =
        |it: &Token| it.kind == Lexical::Number && it.text.parse::<u64>().is_ok_and(|it| it > 0);
    split(subscript, ":").len() == 1
        && match varying[..] {
            [[only]] => only.is(counter),
            [[a, times, b]] => {
                times.is("*")
                    && ((is_factor(a) && b.is(counter)) || (a.is(counter) && is_factor(b)))
            }
            _ => false,
        }
}
