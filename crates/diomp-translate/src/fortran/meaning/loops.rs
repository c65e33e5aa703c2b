//! The first statement of a loop, and the ways out of a range of statements.

use super::declaration::around_colons;
use super::{Kind, Source, Statement};
use crate::fortran::text::{parenthesized, split};
use crate::source::{Kind as Lexical, Token};
use std::ops::Range;

/// Of a loop that counts.
#[derive(Default)]
pub struct Head<'a> {
    /// Each counter, with its first value, its last and perhaps its step.
    pub ranges: Vec<(&'a Token, Vec<&'a [Token]>)>,
    pub is_concurrent: bool,
    /// These are for `do concurrent`: the counters' type, the mask, and `local` and the like.
    pub of_type: &'a [Token],
    pub mask: &'a [Token],
    pub locality: &'a [Token],
}

impl<'a> Head<'a> {
    pub fn of(statement: &'a Statement) -> Option<Self> {
        let range = |tokens: &'a [Token], separator| match tokens {
            [counter, equals, bounds @ ..] if equals.is("=") => {
                Some((counter, split(bounds, separator))).filter(|it| matches!(it.1.len(), 2 | 3))
            }
            _ => None,
        };
        let tokens = Some(&statement.tokens[..]).filter(|_| statement.kind == Kind::Do)?;
        if let Some(range) = range(tokens, ",") {
            return Some(Self { ranges: vec![range], ..Self::default() });
        }
        let (inside, locality) =
            parenthesized(tokens.split_first().filter(|it| it.0.is("concurrent"))?.1)?;
        let (of_type, list) = around_colons(inside);
        let mut head = Self { is_concurrent: true, of_type, locality, ..Self::default() };
        for part in split(list, ",") {
            match range(part, ":") {
                Some(range) => head.ranges.push(range),
                None => head.mask = part,
            }
        }
        Some(head).filter(|it| !it.ranges.is_empty())
    }
}

impl Statement {
    /// The labels that it may go to.
    pub fn targets(&self) -> Vec<u32> {
        let is_target = |at: &usize| {
            let before = |back: usize| at.checked_sub(back).map_or("", |it| &self.tokens[it].text);
            self.tokens[*at].kind == Lexical::Number
                && match self.kind {
                    Kind::Jump => {
                        let open = self.tokens[..*at].iter().filter(|it| it.is("(")).count();
                        let close = self.tokens[..*at].iter().filter(|it| it.is(")")).count();
                        // A computed `go to` has them in its first parentheses.
                        let is_listed = self.squeezed.starts_with("goto(");
                        if is_listed { close == 0 } else { open == close }
                    }
                    Kind::Other => before(1) == "=" && matches!(before(2), "err" | "end" | "eor"),
                    Kind::Call => before(1) == "*" && matches!(before(2), "(" | ","),
                    _ => false,
                }
        };
        (0..self.tokens.len())
            .filter(is_target)
            .filter_map(|at| self.tokens[at].text.parse().ok())
            .collect()
    }
}

impl Source {
    /// The statements between a construct's first and its last.
    pub fn body(&self, head: usize) -> Range<usize> {
        head + 1..self[head].end.max(head + 1)
    }

    /// The construct that a `cycle` or an `exit` is about.
    pub fn construct_of(&self, index: usize) -> Option<usize> {
        let mut around = (0..index).rev().filter(|it| self[*it].end > index);
        match self[index].tokens.first() {
            Some(name) => around.find(|it| self[*it].name == name.text),
            None => around.find(|it| self[*it].kind == Kind::Do),
        }
    }

    /// A statement of `range` that may go on outside it. To `cycle` the loop `own` does not count.
    pub fn way_out(&self, range: Range<usize>, own: Option<usize>) -> Option<usize> {
        let is_inside = |label: &u32| {
            let last = own.map(|it| self[it].end);
            range.clone().chain(last).any(|it| self[it].label == Some(*label))
        };
        range.clone().find(|index| match self[*index].kind {
            Kind::Return => true,
            kind @ (Kind::Cycle | Kind::Exit) => self
                .construct_of(*index)
                .is_some_and(|it| it < range.start && !(kind == Kind::Cycle && Some(it) == own)),
            _ => !self[*index].targets().iter().all(is_inside),
        })
    }
}
