//! How a scalar's value flows through statements: what it is to a loop, and whether it is read later.

use super::intrinsics::{deciding_arguments, is_intrinsic};
use super::names::implies_integer;
use super::{Kind, Mode, Path, ScopeKind, Source, Statement, Symbol};
use crate::fortran::text::{parenthesized, split};
use crate::source::{Kind as Lexical, Token};
use crate::syntax::outermost;
use std::ops::Range;

/// What a scalar is to the iterations of a loop that may change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is only changed under `atomic`.
    Atomic,
    /// With this operator, and it is not used otherwise.
    Accumulated(&'static str),
    /// No iteration reads what another has set.
    Temporary {
        is_always_set: bool,
        is_read: bool,
    },
    /// No statement sets it, but a procedure may.
    Passed,
    Carried,
}

#[derive(Default)]
struct Flow {
    /// It is read where it may not have been set.
    is_exposed: bool,
    is_set: bool,
}

/// An open construct.
struct Branches {
    head: usize,
    before: bool,
    /// Each branch that has ended sets it.
    all_set: bool,
    has_default: bool,
}

impl Source {
    pub fn is_atomic(&self, index: usize) -> bool {
        let directive = |back: usize| {
            let it = &self[index.checked_sub(back)?];
            Some(it).filter(|it| {
                it.kind == Kind::Acc && it.tokens.get(1).is_some_and(|it| it.is("atomic"))
            })
        };
        directive(1).is_some() || directive(2).is_some_and(|it| it.mentions("capture"))
    }

    /// Whether an `atomic` statement acts on the variable, and does not just set it from another.
    fn is_atomic_on(&self, index: usize, variable: &Symbol) -> bool {
        let is_on_right = |at: usize| {
            self[at].sides().is_some_and(|it| it.1.iter().any(|it| it.is(&variable.name)))
        };
        let is_write = || self[index - 1].kind == Kind::Acc && self[index - 1].mentions("write");
        let partners = [index - usize::from(index > 0), index, index + 1];
        self.is_atomic(index)
            && (is_write()
                || partners.iter().any(|it| {
                    *it < self.statements.len() && self.is_atomic(*it) && is_on_right(*it)
                }))
    }

    pub fn role(&self, body: Range<usize>, variable: &Symbol) -> Role {
        let mentions = body.clone().filter(|it| self[*it].mentions(&variable.name));
        let accesses = mentions.flat_map(|it| self.effects(it..it + 1).accesses);
        let own: Vec<_> = accesses.filter(|it| it.variable.is(variable)).collect();
        let mut changes = own.iter().filter(|it| it.mode == Mode::Set).peekable();
        if changes.peek().is_none() {
            return Role::Passed;
        } else if changes.all(|it| self.is_atomic_on(it.statement, variable)) {
            return Role::Atomic;
        }
        let operator = accumulation(&self[own[0].statement], &variable.name);
        // Truncation at each step does not regroup.
        let truncates = |at: usize| {
            let is_arithmetic = matches!(operator, Some("+" | "*")) && variable.is_integer();
            is_arithmetic && self[at].sides().is_some_and(|it| !self.is_integral(at, it.1, 0))
        };
        let is_alike =
            |at: usize| accumulation(&self[at], &variable.name) == operator && !truncates(at);
        if let Some(operator) = operator.filter(|_| own.iter().all(|it| is_alike(it.statement))) {
            return Role::Accumulated(operator);
        }
        let flow = self.flow(body.clone(), variable, None);
        let skips = body.clone().any(|it| matches!(self[it].kind, Kind::Cycle | Kind::Jump));
        let is_read = own.iter().any(|it| it.mode != Mode::Set);
        match flow.is_exposed {
            true => Role::Carried,
            false => Role::Temporary { is_always_set: flow.is_set && !skips, is_read },
        }
    }

    /// Whether an expression of a statement is known to be an integer.
    fn is_integral(&self, index: usize, mut tokens: &[Token], depth: usize) -> bool {
        const MAX_DEPTH: usize = 100;
        while let [first, rest @ ..] = tokens {
            let Some((path, after)) = Path::at(tokens) else {
                let digits = first.text.split('_').next().unwrap_or_default();
                if first.kind == Lexical::Number && digits.contains(|it: char| !it.is_ascii_digit())
                {
                    return false;
                }
                tokens = rest;
                continue;
            };
            let (name, arguments) = (path.name(usize::MAX), path.subscripts());
            let has_integers = |count: usize| {
                let mut deciding = arguments.iter().take(count);
                depth < MAX_DEPTH && deciding.all(|it| self.is_integral(index, it, depth + 1))
            };
            let is_integer = match path.last(&self.names, self[index].scope) {
                Some(symbol) => symbol.is_integer(),
                None => match deciding_arguments(&name).filter(|_| !path.is_bare()) {
                    Some(count) => has_integers(count),
                    None => implies_integer(&name) && !is_intrinsic(&name),
                },
            };
            if !is_integer {
                return false;
            }
            tokens = after;
        }
        true
    }

    /// Whether a statement of `range` may read what `part` has left in the variable.
    pub fn is_read_after(
        &self,
        part: Range<usize>,
        range: Range<usize>,
        variable: &Symbol,
    ) -> bool {
        self.flow(range, variable, Some(part)).is_exposed
    }

    /// The same for the whole program.
    pub fn is_live_after(&self, part: Range<usize>, variable: &Symbol) -> bool {
        let unit = self.names.unit_of(self[part.start].scope);
        let own = &self.names[unit];
        let end = own.body_end.unwrap_or(self.statements.len());
        let is_saved = (variable.outlives_call || own.saves_all) && own.kind != ScopeKind::Main;
        self.names.unit_of(variable.scope) != unit
            || is_saved
            || variable.common.is_some()
            || variable.is_target
            || variable.has_other_name
            || (end..own.last).any(|it| {
                self[it].mentions(&variable.name)
                    && self.find(it, &variable.name).is_some_and(|it| it.is(variable))
            })
            || self.is_read_after(part, own.first..end, variable)
    }

    /// Without a `part`, the variable starts unset. With one, it starts set, and that unsets it.
    fn flow(&self, range: Range<usize>, variable: &Symbol, part: Option<Range<usize>>) -> Flow {
        let targets: Vec<_> = range.clone().flat_map(|it| self[it].targets()).collect();
        let holds_part =
            |head: usize| part.as_ref().is_some_and(|it| self.whole(head).contains(&it.start));
        let (mut flow, mut open) =
            (Flow { is_set: part.is_some(), ..Flow::default() }, Vec::<Branches>::new());
        for index in range {
            let it = &self[index];
            let is_in_part = part.as_ref().is_some_and(|it| it.contains(&index));
            flow.is_set &= !is_in_part && !it.label.is_some_and(|it| targets.contains(&it));
            if is_in_part {
                continue;
            } else if let (Kind::Else, Some(branches)) = (it.kind, open.last_mut()) {
                let is_first =
                    self[branches.head].kind == Kind::Select && index == branches.head + 1;
                branches.all_set &= flow.is_set || is_first;
                branches.has_default |= !it.squeezed.contains('(');
                flow.is_set = branches.before;
            }
            if it.mentions(&variable.name) {
                let is_in_motion =
                    it.mentions("update") || it.mentions("exit") || it.kind == Kind::Omp;
                flow.is_exposed |=
                    matches!(it.kind, Kind::Acc | Kind::Omp) && is_in_motion && !flow.is_set;
                for access in self
                    .effects(index..index + 1)
                    .accesses
                    .iter()
                    .filter(|it| it.variable.is(variable))
                {
                    match access.mode {
                        Mode::Set => flow.is_set |= it.guard.is_empty() && access.path.is_bare(),
                        Mode::Read | Mode::Passed => flow.is_exposed |= !flow.is_set,
                        Mode::Inquired => {}
                    }
                }
            }
            if it.end > index {
                open.push(Branches {
                    head: index,
                    before: flow.is_set,
                    all_set: true,
                    has_default: false,
                });
                // An earlier iteration has run the part.
                flow.is_set &= !(it.kind == Kind::Do && holds_part(index));
            } else if let Some(it) = open.pop_if(|it| self[it.head].end == index) {
                let head = &self[it.head];
                let is_straight =
                    matches!(head.kind, Kind::Block | Kind::Associate) || it.has_default;
                // `exit` may leave a loop, and any construct with a name.
                let may_be_left = head.kind == Kind::Do || !head.name.is_empty();
                let is_skipped = !is_straight || may_be_left || head.kind == Kind::Masked;
                flow.is_set &= it.all_set
                    && (it.before || !is_skipped)
                    && !(may_be_left && holds_part(it.head));
            }
        }
        flow
    }
}

/// The operator, if the statement is `name = name + …` or the like and has `name` nowhere else.
fn accumulation(statement: &Statement, name: &str) -> Option<&'static str> {
    /// Those that bind least come first.
    const LEVELS: [&[&str]; 6] = [
        &[".eqv.", ".neqv."],
        &[".or."],
        &[".and."],
        &["==", "/=", "<", "<=", ">", ">=", "//"],
        &["+", "-"],
        &["*", "/"],
    ];
    const FUNCTIONS: [(&str, &str); 5] = [
        ("max", "max amax1 dmax1 max0"),
        ("min", "min amin1 dmin1 min0"),
        ("iand", "iand"),
        ("ior", "ior"),
        ("ieor", "ieor"),
    ];
    let is_it = |tokens: &[Token]| matches!(tokens, [only] if only.is(name));
    let (left, mut right) = statement.sides().filter(|_| statement.kind == Kind::Assignment)?;
    let mentions = statement.guard.iter().chain(right).filter(|it| it.is(name)).count();
    if !is_it(left) || mentions != 1 {
        return None;
    }
    while let Some((inside, [])) = parenthesized(right) {
        right = inside;
    }
    if let Some(call) = Path::whole(right).filter(|it| it.subscripts().iter().any(|it| is_it(it))) {
        let names = |it: &&(_, &str)| it.1.split(' ').any(|it| it == call.name(2));
        return FUNCTIONS.iter().find(names).map(|it| it.0);
    }
    let operators: Vec<_> =
        outermost(right).filter(|at| right[*at].kind == Lexical::Punctuation).collect();
    let has = |level: &[&str]| operators.iter().any(|at| level.contains(&&*right[*at].text));
    let level = LEVELS.into_iter().find(|it| has(it))?;
    let is_other = |at: &usize| {
        right[*at].text.starts_with('.')
            && !LEVELS[..3].iter().any(|it| it.contains(&&*right[*at].text))
    };
    let operator = *level.iter().find(|it| has(&[it])).filter(|_| level != LEVELS[3])?;
    let is_logical = operator.starts_with('.');
    // A quotient of integers does not regroup, and an old comparison hides among the names.
    if (level != LEVELS[4] && has(&level[1..]) && has(&level[..1]))
        || operator == "/"
        || (!is_logical && operators.iter().any(is_other))
    {
        return None;
    }
    let operator = if operator == "-" { "+" } else { operator };
    let first_terms = split(right, operator)
        .into_iter()
        .map(|it| if operator == "+" { split(it, "-")[0] } else { it });
    first_terms.into_iter().any(is_it).then_some(operator)
}
