//! The scalars that an internal procedure has from its host.
//!
//! If the procedure first names one in a `map` clause, flang 22 takes the one in the region for another,
//! and makes that `firstprivate`. So a statement that does nothing names it before.

use super::Output;
use super::meaning::{Kind, ScopeKind, Statement, Symbol};
use crate::source::{Kind as Lexical, Token};
use std::collections::{BTreeMap, BTreeSet};

/// How the directives start that stand among declarations, where no statement can go.
const DECLARATIVE: [&str; 7] =
    ["declare", "routine", "threadprivate", "groupprivate", "requires", "allocate", "assumes"];

pub(super) fn has_map(directive: &[Token]) -> bool {
    directive.get(1).is_some_and(|it| it.text.starts_with("target"))
        && directive.iter().any(|it| it.is("map"))
}

pub(super) fn name_early(out: &mut Output, openacc: bool) {
    let (source, names) = (out.source, &out.source.names);
    let mut procedures: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, statement) in source.statements.iter().enumerate() {
        let is_directive = matches!(statement.kind, Kind::Omp | Kind::Acc);
        let declares = |word: &Token| DECLARATIVE.iter().any(|it| word.text.starts_with(it));
        if !(is_directive && statement.tokens.get(1).is_none_or(declares)) {
            procedures.entry(names.unit_of(statement.scope)).or_default().push(index);
        }
    }
    for (unit, body) in procedures {
        let is_host =
            |scope: &usize| matches!(names[*scope].kind, ScopeKind::Main | ScopeKind::Procedure);
        let Some(host) = names[unit].parent.filter(is_host) else { continue };
        let is_acc = |it: &Statement| openacc && it.kind == Kind::Acc;
        let is_directive = |it: &&usize| source[**it].kind == Kind::Omp || is_acc(&source[**it]);
        let Some(&first) = body.iter().find(is_directive) else { continue };
        // OpenACC's translation maps what a region uses.
        let has_acc = body.iter().any(|it| is_acc(&source[*it]));
        let mut scalars = BTreeSet::new();
        for &index in &body {
            let statement = &source[index];
            if has_acc || (statement.kind == Kind::Omp && has_map(&statement.tokens)) {
                let words = statement.tokens.iter().filter(|it| it.kind == Lexical::Name);
                let symbols = words.filter_map(|it| source.find(index, &it.text));
                let is_at_risk = |it: &&Symbol| {
                    it.scope == host && it.is_scalar() && !it.is_no_variable && !it.is_guessed
                };
                scalars.extend(symbols.filter(is_at_risk).map(|it| &it.name));
            }
        }
        let mention = |name| [format!("associate (ompx_named => {name})"), "end associate".into()];
        if !scalars.is_empty() {
            out.edits.ahead(first, scalars.into_iter().flat_map(mention).collect());
        }
    }
}
