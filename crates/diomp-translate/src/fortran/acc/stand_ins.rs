//! Variables around a kernel, in place of what flang cannot give it.

use super::Translator;
use super::compute::Clauses;
use super::region::{Region, variables};
use crate::fortran::meaning::{Access, Mode};
use crate::fortran::text::tokenize;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub(super) struct Locals {
    pub declarations: Vec<String>,
    statements: Vec<String>,
    /// Each as `name => stand-in`.
    names: Vec<String>,
}

impl Locals {
    /// Those before the kernel, and those after it.
    pub fn into_lines(self) -> (Vec<String>, Vec<String>) {
        if self.declarations.is_empty() {
            return Default::default();
        }
        let mut opening = [vec!["block".into()], self.declarations, self.statements].concat();
        let mut closing = vec!["end block".to_owned()];
        if !self.names.is_empty() {
            opening.push(format!("associate ({})", self.names.join(", ")));
            closing.insert(0, "end associate".into());
        }
        (opening, closing)
    }

    /// Returns the variable that the kernel will know as `name`.
    fn replace(&mut self, name: &str) -> String {
        let own = format!("ompx_copy_{}", self.names.len() + 1);
        self.names.push(format!("{name} => {own}"));
        own
    }
}

impl Translator<'_, '_> {
    /// `clauses` are the kernel's, and get those that the stand-ins need.
    pub(super) fn stand_ins(
        &mut self,
        region: &Region,
        range: &Range<usize>,
        clauses: &mut Clauses,
    ) -> Locals {
        let mut locals = Locals::default();
        for name in self.presence(region, range) {
            locals.declarations.push(format!("logical :: ompx_has_{name}"));
            locals.statements.push(format!("ompx_has_{name} = present({name})"));
        }

        // A scalar in no clause goes by value, which flang would read from an absent one too.
        let used = variables(region.within(range).filter(|it| it.mode != Mode::Inquired));
        for variable in used.into_iter().filter(|it| it.is_optional && it.is_scalar()) {
            let name = &variable.name;
            if clauses.iter().any(|it| it.1 == *name && it.0 != "firstprivate(") {
                continue;
            }
            let mut uses = region.within(range).filter(|it| it.variable.is(variable));
            let has_call = |at: usize| !self.source.effects(at..at + 1).calls.is_empty();
            // A copy would seem present to a procedure, and `implicit` may have given it any type.
            let is_passed = uses.any(|it| has_call(it.statement));
            let Some(of_type) = variable.declared_type(name).filter(|_| !is_passed) else {
                clauses.push(("map(to: ".into(), name.clone()));
                continue;
            };
            let own = locals.replace(name);
            locals.declarations.push(format!("{of_type} :: {own}"));
            locals.statements.push(format!("if (present({name})) {own} = {name}"));
        }

        // flang 22 cannot compile a kernel that picks from a named constant at run time. The copy is
        // saved, since a queue may read it later.
        let mut tables = self.source.effects(range.clone()).tables;
        tables.retain(|it| super::region::is_outside(self.source, it.1, range));
        for (name, constant) in BTreeMap::from_iter(tables) {
            let implied = if constant.is_integer() { "integer" } else { "real" };
            let of_type =
                constant.declared_type(name).unwrap_or(format!("{implied}(kind({name}))"));
            let own = locals.replace(name);
            let bounds = |at| format!("lbound({name}, {at}):ubound({name}, {at})");
            let shape = (1..=constant.rank).map(bounds).reduce(|all, one| format!("{all}, {one}"));
            let shape = shape.map_or(String::new(), |it| format!("({it})"));
            locals.declarations.push(format!("{of_type}, save :: {own}{shape} = {name}"));
            clauses.push(("map(to: ".into(), name.into()));
        }
        locals
    }

    /// To a kernel of flang's, an absent array seems present. So the host answers each `present`.
    /// This puts a variable in place of each call, and returns the arguments.
    fn presence(&mut self, region: &Region, range: &Range<usize>) -> Vec<String> {
        let optional = |it: &&Access| it.variable.is_optional && it.mode == Mode::Inquired;
        let mut statements: Vec<_> =
            region.within(range).filter(optional).map(|it| it.statement).collect();
        statements.dedup();
        let mut names = Vec::new();
        for index in statements {
            let statement = &self.source[index];
            let (mut letters, before): (Vec<_>, _) =
                (statement.text.chars().collect(), names.len());
            for call in tokenize(&statement.text).windows(4).rev() {
                if call[0].is("present") && call[1].is("(") && call[3].is(")") {
                    let answer = format!("ompx_has_{}", call[2].text);
                    letters.splice(call[0].span.start..call[3].span.end, answer.chars());
                    names.push(call[2].text.clone());
                }
            }
            if names.len() > before {
                self.out
                    .edits
                    .replace(index, vec![statement.labelled(&String::from_iter(letters))]);
            }
        }
        names.sort();
        names.dedup();
        names
    }
}
