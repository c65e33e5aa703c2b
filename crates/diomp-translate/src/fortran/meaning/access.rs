//! The variables that a statement reads and sets, and the procedures that it calls.

use super::intrinsics::{is_inquiry, is_intrinsic};
use super::{Head, Kind, Names, Source, Symbol, Type};
use crate::acc::item::Item;
use crate::diagnostic::{Diagnostic, Result};
use crate::fortran::text::{parenthesized, split};
use crate::source::{Kind as Lexical, Token, join};
use crate::syntax::Section;
use std::ops::Range;

/// Subscripts and arguments within each other. Deeper ones are taken to be changed.
const MAX_DEPTH: usize = 200;

/// A variable or a part of it, as in `g(k)%u(1:n)`. It may also be a function's call.
#[derive(Clone, Debug)]
pub struct Path<'a> {
    pub tokens: &'a [Token],
    /// Each name, with its subscripts.
    pub parts: Vec<(&'a str, Vec<&'a [Token]>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Only its bounds or its type matter.
    Inquired,
    Read,
    Set,
    /// It may be read and it may be set, as by a procedure.
    Passed,
}

#[derive(Clone, Debug)]
pub struct Access<'a> {
    pub path: Path<'a>,
    pub variable: &'a Symbol,
    pub mode: Mode,
    pub statement: usize,
}

#[derive(Default)]
pub struct Effects<'a> {
    /// Of a statement, what it sets comes last.
    pub accesses: Vec<Access<'a>>,
    /// What is not intrinsic, each with its statement.
    pub calls: Vec<(&'a str, usize)>,
    /// The named constants that have a subscript which is no literal, each with its name there.
    pub tables: Vec<(&'a str, &'a Symbol)>,
}

impl<'a> Path<'a> {
    /// The one that `tokens` start with, and what follows it.
    pub fn at(tokens: &'a [Token]) -> Option<(Self, &'a [Token])> {
        let (mut parts, mut rest) = (Vec::new(), tokens);
        loop {
            let (name, after) = rest.split_first().filter(|it| it.0.kind == Lexical::Name)?;
            let mut subscripts = Vec::new();
            rest = after;
            while let Some((inside, after)) = parenthesized(rest) {
                subscripts.extend(split(inside, ","));
                rest = after;
            }
            parts.push((name.text.as_str(), subscripts));
            match rest {
                [percent, after @ ..] if percent.is("%") => rest = after,
                _ => {
                    return Some((
                        Self { tokens: &tokens[..tokens.len() - rest.len()], parts },
                        rest,
                    ));
                }
            }
        }
    }

    pub fn whole(tokens: &'a [Token]) -> Option<Self> {
        Self::at(tokens).filter(|it| it.1.is_empty()).map(|it| it.0)
    }

    pub fn is_bare(&self) -> bool {
        self.tokens.len() == 1
    }

    /// The names of its first `count` parts, without subscripts.
    pub fn name(&self, count: usize) -> String {
        self.parts.iter().take(count).map(|it| it.0).collect::<Vec<_>>().join("%")
    }

    /// As written, without the subscripts of its last part.
    pub fn array(&self) -> String {
        let last = crate::syntax::outermost(self.tokens)
            .filter(|at| self.tokens[*at].kind == Lexical::Name)
            .last();
        join(&self.tokens[..=last.unwrap_or(0)])
    }

    pub fn subscripts(&self) -> &[&'a [Token]] {
        self.parts.last().map_or(&[], |it| &it.1)
    }

    /// Those of its parts, as far as they are known.
    pub fn symbols<'n>(&self, names: &'n Names, scope: usize) -> Vec<&'n Symbol> {
        let mut parts = self.parts.iter().map(|it| it.0);
        let root = parts.next().and_then(|it| names.find(scope, it));
        std::iter::successors(root, |it| names.component(it, parts.next()?)).collect()
    }

    pub fn last<'n>(&self, names: &'n Names, scope: usize) -> Option<&'n Symbol> {
        self.symbols(names, scope).get(self.parts.len() - 1).copied()
    }

    /// Vector subscripts do not count.
    pub fn rank(&self, names: &Names, scope: usize) -> usize {
        let of_part = |((_, subscripts), symbol): (&(_, Vec<&[Token]>), &Symbol)| match subscripts
            .len()
        {
            0 => symbol.rank,
            _ => subscripts.iter().take(symbol.rank).filter(|it| split(it, ":").len() > 1).count(),
        };
        self.parts.iter().zip(self.symbols(names, scope)).map(of_part).sum()
    }
}

/// A list item of an OpenACC clause. `place` is where to point if `tokens` is empty.
pub fn item(tokens: &[Token], place: &Token) -> Result<Item> {
    let (root, is_plain) = match (tokens, Path::at(tokens)) {
        ([open, _, close], _) if open.is("/") && close.is("/") => {
            (join(tokens).replace(' ', ""), true)
        }
        (_, Some((path, []))) => (path.name(1), path.parts.len() == 1),
        (_, path) => {
            let place = path.map_or(tokens, |it| it.1).first().unwrap_or(place);
            let hint = "a list has variables, components and sections such as `a(1:n)`, with commas between";
            return Err(Diagnostic::at(place, "expected a list item here", hint));
        }
    };
    let span = tokens[0].span.start..tokens[tokens.len() - 1].span.end.max(tokens[0].span.end);
    Ok(Item { section: Section::whole(&join(tokens)), root, is_plain, span })
}

struct Scanner<'a, 'e> {
    source: &'a Source,
    statement: usize,
    effects: &'e mut Effects<'a>,
    depth: usize,
}

impl Source {
    pub fn effects(&self, range: Range<usize>) -> Effects<'_> {
        let mut effects = Effects::default();
        for statement in range {
            Scanner { source: self, statement, effects: &mut effects, depth: 0 }.statement();
        }
        effects
    }
}

impl<'a> Scanner<'a, '_> {
    fn statement(&mut self) {
        let it = &self.source[self.statement];
        self.expression(&it.guard, Mode::Read);
        match (it.kind, it.sides()) {
            (Kind::Acc | Kind::Omp | Kind::Unit | Kind::EndUnit | Kind::End | Kind::EndDo, _) => {}
            (Kind::Cycle | Kind::Exit, _) => {}
            (kind, Some((left, right))) => {
                self.expression(
                    right,
                    if kind == Kind::Assignment { Mode::Read } else { Mode::Passed },
                );
                self.expression(left, Mode::Set);
            }
            (Kind::Do, _) => match Head::of(it) {
                Some(head) => {
                    head.ranges
                        .iter()
                        .flat_map(|it| &it.1)
                        .for_each(|it| self.expression(it, Mode::Read));
                    self.expression(head.mask, Mode::Read);
                    for (counter, _) in &head.ranges {
                        self.expression(std::slice::from_ref(*counter), Mode::Set);
                    }
                }
                None => self.expression(it.tokens.get(1..).unwrap_or_default(), Mode::Read),
            },
            (Kind::Call, _) => Path::whole(&it.tokens).into_iter().for_each(|it| self.call(it)),
            (Kind::Other, _)
                if it.squeezed.starts_with("print") || it.squeezed.starts_with("write(*") =>
            {
                self.expression(&it.tokens, Mode::Read)
            }
            (Kind::Other | Kind::Associate | Kind::Allocate | Kind::Deallocate, _) => {
                self.expression(&it.tokens, Mode::Passed)
            }
            _ => self.expression(&it.tokens, Mode::Read),
        }
    }

    /// `mode` is for the variables that are in no subscripts or arguments.
    fn expression(&mut self, mut tokens: &'a [Token], mode: Mode) {
        while let [first, rest @ ..] = tokens {
            let all = std::mem::replace(&mut tokens, rest);
            if self.depth == MAX_DEPTH {
                let path = Path::whole(std::slice::from_ref(first));
                path.into_iter().for_each(|it| self.add(it, Mode::Passed));
            } else if let Some((path, after)) = Path::at(all) {
                self.depth += 1;
                self.path(path, mode);
                (tokens, self.depth) = (after, self.depth - 1);
            }
        }
    }

    fn path(&mut self, path: Path<'a>, mode: Mode) {
        let (names, scope) = (&self.source.names, self.source[self.statement].scope);
        let last = path.last(names, scope);
        let is_subscripted = |it: &Symbol| it.rank > 0 || it.of_type == Type::Character;
        let is_function = match path.parts.len() {
            1 => !last.is_some_and(is_subscripted),
            _ => last.is_some_and(|it| it.is_no_variable),
        };
        if is_function && !path.subscripts().is_empty() && mode != Mode::Set {
            return self.call(path);
        }
        for subscript in path.parts.iter().flat_map(|it| &it.1) {
            self.expression(subscript, Mode::Read);
        }
        self.add(path, mode);
    }

    fn add(&mut self, path: Path<'a>, mode: Mode) {
        let statement = self.statement;
        let Some(variable) = self.source.find(statement, path.parts[0].0) else { return };
        if variable.is_no_variable {
            let mut words = path.parts.iter().flat_map(|it| &it.1).copied().flatten();
            let varies = words.any(|it| {
                let symbol = self.source.find(statement, &it.text);
                it.kind == Lexical::Name && symbol.is_none_or(|it| !it.is_no_variable)
            });
            self.effects.tables.extend(varies.then_some((path.parts[0].0, variable)));
        } else {
            // Whatever else `intent(in)` allows, a kernel does not change.
            let is_constant = variable.is_input && !variable.is_pointer && mode == Mode::Passed;
            let mode = if is_constant { Mode::Read } else { mode };
            self.effects.accesses.push(Access { path, variable, mode, statement });
        }
    }

    fn call(&mut self, path: Path<'a>) {
        let (names, scope) = (&self.source.names, self.source[self.statement].scope);
        let (name, is_bound) = (path.parts[path.parts.len() - 1].0, path.parts.len() > 1);
        let procedure = names.procedure(scope, name).filter(|_| !is_bound);
        let symbol = names.find(scope, name);
        let is_own = is_bound
            || procedure.is_some()
            || symbol.is_some_and(|it| it.components.is_none() && it.scope != scope);
        let is_harmless =
            !is_own && (is_intrinsic(name) || symbol.is_some_and(|it| it.components.is_some()));
        if !is_harmless {
            self.effects.calls.push((name, self.statement));
        }
        for (position, argument) in path.subscripts().iter().enumerate() {
            let (formal, value) = match argument {
                [keyword, equals, value @ ..] if equals.is("=") => (Some(&keyword.text), value),
                value => (procedure.and_then(|it| it.arguments.get(position)), *value),
            };
            let is_input = procedure.zip(formal).is_some_and(|(it, formal)| {
                it.symbols.get(formal).is_some_and(|it| it.is_input && !it.is_pointer)
            });
            let mode = match () {
                _ if Path::whole(value).is_none() || is_input => Mode::Read,
                _ if is_harmless && is_inquiry(name) && position == 0 => Mode::Inquired,
                _ if is_harmless => Mode::Read,
                _ => Mode::Passed,
            };
            self.expression(value, mode);
        }
        if is_bound {
            let object = Path { parts: path.parts[..path.parts.len() - 1].to_vec(), ..path };
            self.path(object, Mode::Passed);
        }
    }
}
