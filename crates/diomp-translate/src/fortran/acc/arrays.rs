//! An assignment to an array, as loops over its elements.

use crate::fortran::meaning::{Mode, Path, Source, Type, is_elemental};
use crate::fortran::text::split;
use crate::source::{Kind, Token, join};

const OPERATORS: &str =
    ".and. .or. .not. .eqv. .neqv. .eq. .ne. .lt. .le. .gt. .ge. .true. .false.";

pub(super) struct Spread {
    pub counters: Vec<String>,
    /// The `do` statements, outermost first.
    pub heads: Vec<String>,
    pub assignment: String,
    /// An allocatable that the statement would give another shape, and the conditions for that.
    pub reallocation: Option<(String, Vec<String>)>,
}

struct Spreader<'a> {
    source: &'a Source,
    scope: usize,
    rank: usize,
    /// For the dimensions of the first array: its last subscript less its first.
    lasts: Vec<String>,
    depth: usize,
}

fn counter(dimension: usize) -> String {
    format!("ompx_i{}", dimension + 1)
}

/// None unless it assigns to an array. The error is the reason why it must stay as it is.
pub(super) fn spread(source: &Source, index: usize) -> Option<Result<Spread, String>> {
    let statement = &source[index];
    let (left, right) = statement.sides()?;
    let (scope, rank) = (statement.scope, Path::whole(left)?.rank(&source.names, statement.scope));
    let spread = || {
        if !statement.guard.is_empty() || statement.label.is_some() {
            return Err("it has a condition or a label".into());
        }
        let mut accesses = source.effects(index..index + 1).accesses;
        let target = accesses.pop().ok_or("it sets no variable")?;
        let mut others = accesses
            .iter()
            .filter(|it| it.mode != Mode::Inquired && join(it.path.tokens) != join(left));
        if let Some(other) = others.find(|it| source.may_overlap(&target, it)) {
            return Err(format!("`{}` and `{}` may overlap", join(left), join(other.path.tokens)));
        }
        let mut spreader = Spreader { source, scope, rank, lasts: Vec::new(), depth: 0 };
        let element = spreader.expression(left)?;
        let head = |(dimension, last)| format!("do {} = 0, {last}", counter(dimension));
        let heads = spreader.lasts.drain(..).enumerate().rev().map(head).collect();
        let assignment = format!("{element} = {}", spreader.expression(right)?);
        let is_whole = target.path.subscripts().is_empty()
            && target.path.last(&source.names, scope).is_some_and(|it| it.is_allocatable);
        let array = join(left);
        let differs =
            |(at, last)| format!("size({array}, {}, 8) /= max(0_8, {last} + 1_8)", at + 1);
        let conditions = [format!(".not. allocated({array})")]
            .into_iter()
            .chain(spreader.lasts.iter().enumerate().map(differs))
            .collect();
        let reallocation = is_whole.then_some((array, conditions));
        Ok(Spread { counters: (0..rank).map(counter).collect(), heads, assignment, reallocation })
    };
    (rank > 0).then(spread)
}

impl Spreader<'_> {
    fn expression(&mut self, mut tokens: &[Token]) -> Result<String, String> {
        const MAX_DEPTH: usize = 100;
        let mut text = String::new();
        self.depth += 1;
        while let [first, rest @ ..] = tokens {
            let is_constructor =
                first.is("[") || (first.is("(") && rest.first().is_some_and(|it| it.is("/")));
            let is_defined = first.kind == Kind::Punctuation
                && first.text.starts_with('.')
                && !OPERATORS.split(' ').any(|it| first.is(it));
            if is_constructor || is_defined || first.kind == Kind::String || self.depth > MAX_DEPTH
            {
                return Err(format!("`{}` does not work element by element", first.text));
            }
            let (piece, after) = match Path::at(tokens) {
                Some((path, after)) if !after.first().is_some_and(|it| it.is("=")) => {
                    (self.path(&path)?, after)
                }
                _ => (first.text.clone(), rest),
            };
            (text, tokens) = (text + &piece, after);
        }
        self.depth -= 1;
        Ok(text)
    }

    fn path(&mut self, path: &Path) -> Result<String, String> {
        let (names, written) = (&self.source.names, join(path.tokens));
        let unfit = || format!("`{written}` does not work element by element");
        let (symbol, name) = (path.last(names, self.scope), path.name(usize::MAX));
        if symbol.is_none() && is_elemental(&name) && !path.is_bare() {
            let arguments = path.subscripts().iter().map(|it| self.expression(it));
            return Ok(format!("{name}({})", arguments.collect::<Result<Vec<_>, _>>()?.join(", ")));
        }
        let own_rank = match symbol {
            Some(it)
                if it.of_type == Type::Number
                    && !it.is_guessed
                    && (it.rank > 0 || path.subscripts().is_empty()) =>
            {
                it.rank
            }
            None if path.is_bare() && !names.is_incomplete(self.scope) => 0,
            None if name == "size" => return Ok(written),
            _ => return Err(unfit()),
        };
        // A vector subscript would differ from its own expansion, or have no rank.
        let bounds = path.parts.iter().flat_map(|it| &it.1).flat_map(|it| split(it, ":"));
        for bound in bounds {
            let mut scalar = Spreader { rank: 0, lasts: Vec::new(), ..*self };
            scalar.expression(bound).map_err(|_| unfit())?;
        }
        let all = vec![&[][..]; own_rank];
        let subscripts = if path.subscripts().is_empty() { &all } else { path.subscripts() };
        let is_range = |it: &&&[Token]| it.is_empty() || split(it, ":").len() > 1;
        let (rank, ranges) =
            (path.rank(names, self.scope), subscripts.iter().filter(is_range).count());
        if rank == 0 {
            return Ok(written);
        } else if rank != self.rank || ranges != rank {
            return Err(unfit());
        }
        let (array, mut dimension, mut texts) = (path.array(), 0, Vec::new());
        for (at, subscript) in subscripts.iter().enumerate() {
            if !is_range(&subscript) {
                texts.push(join(subscript));
                continue;
            }
            let parts = split(subscript, ":");
            let part = |index: usize| {
                parts.get(index).filter(|it| !it.is_empty()).map(|it| format!("({})", join(it)))
            };
            let first = part(0).unwrap_or(format!("lbound({array}, {})", at + 1));
            let last = part(1).unwrap_or(format!("ubound({array}, {})", at + 1));
            let step = part(2);
            if self.lasts.len() == dimension {
                self.lasts.push(step.as_ref().map_or(format!("{last} - {first}"), |it| {
                    format!("({last} - {first} + {it}) / {it} - 1")
                }));
            }
            texts.push(format!(
                "{first} + {}{}",
                counter(dimension),
                step.map_or(String::new(), |it| format!(" * {it}"))
            ));
            dimension += 1;
        }
        Ok(format!("{array}({})", texts.join(", ")))
    }
}
