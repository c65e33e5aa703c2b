//! A metadirective that chooses at run time. A smart `target` loop is one with a single variant.

mod choice;
mod emit;
mod selector;

pub use emit::{Context, Piece};

use crate::diagnostic::{Diagnostic, Result, suggest};
use crate::extension::Extension;
use crate::smart::{self, Stated};
use crate::source::{Kind, Token, join};
use crate::syntax::{Clause, Directive, outermost};
use selector::Selector;

/// One bit of a word says whether each may be the fastest.
const MAX_VARIANTS: usize = 63;
const CLAUSES: [&str; 5] = ["when", "otherwise", "default", "ompx_reads", "ompx_writes"];
const STANDALONE: [&str; 9] = [
    "barrier",
    "taskwait",
    "taskyield",
    "flush",
    "cancel",
    "cancellation",
    "depobj",
    "error",
    "interop",
];
const WORKSHARING: [&str; 7] =
    ["for", "sections", "single", "distribute", "loop", "scope", "barrier"];

#[derive(Debug)]
pub struct Metadirective {
    /// In the order in which they are tried. The last has no selector.
    variants: Vec<Variant>,
    stated: Vec<Stated>,
    /// It asks for smart transfer itself.
    pub is_smart: bool,
    text: String,
}

#[derive(Debug, Default)]
struct Variant {
    selector: Selector,
    /// From `omp` or `ompx` on, and without `ompx_reads` and `ompx_writes`.
    directives: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Standalone,
    Data,
    Target,
    /// All threads of the team must meet it.
    Worksharing,
    Other,
}

/// A macro may hide any of its structure, so only the same text is the same.
impl PartialEq for Metadirective {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Role {
    pub fn of(tokens: &[Token]) -> Self {
        let words = tokens
            .iter()
            .take_while(|token| token.kind == Kind::Name)
            .flat_map(|token| token.text.split('_'));
        match words.collect::<Vec<_>>()[..] {
            ["ompx", ..]
            | [_, "target", "enter" | "exit" | "update", ..]
            | [_, "ordered", "depend" | "doacross", ..] => Self::Standalone,
            [_, name, ..] if STANDALONE.contains(&name) => Self::Standalone,
            [_, "target", "data", ..] => Self::Data,
            [_, "target", ..] => Self::Target,
            [_, name, ..] if WORKSHARING.contains(&name) => Self::Worksharing,
            _ => Self::Other,
        }
    }
}

impl Metadirective {
    /// The compiler decides rightly among selectors that are all constant.
    pub fn is_one(tokens: &[Token]) -> bool {
        let is_constant = |run: &[Token]| run[2].kind == Kind::Number && run[3].is(")");
        let is_ours =
            |token: &Token| ["ompx", "ompx_becomes", "ompx_fastest", ";"].contains(&&*token.text);
        let is_smart = |token: &Token| smart::WORDS.contains(&&*token.text);
        match tokens {
            [omp, name, rest @ ..] if omp.is("omp") && name.is("metadirective") => {
                rest.iter().any(|token| is_ours(token) || is_smart(token))
                    || rest.windows(4).any(|run| run[0].is("condition") && !is_constant(run))
                    || rest.windows(3).any(|run| {
                        run[1].is("=") && run[2].is("{") && !selector::is_set(&run[0].text)
                    })
            }
            [omp, ..] if omp.is("omp") && Role::of(tokens) == Role::Target => {
                tokens.iter().any(is_smart)
            }
            _ => false,
        }
    }

    pub fn parse(tokens: &[Token]) -> Result<Self> {
        let is_smart = tokens.iter().any(|token| smart::WORDS.contains(&&*token.text));
        let mut this =
            Self { variants: Vec::new(), stated: Vec::new(), is_smart, text: join(tokens) };
        if !tokens[1].is("metadirective") {
            let directives = this.directives(&tokens[0], &tokens[1..])?;
            this.variants.push(Variant { directives, ..Variant::default() });
            return Ok(this);
        }
        let mut fallback = None;
        for clause in &Directive::parse(tokens)?.clauses[2..] {
            match clause.name().text.as_str() {
                "when" if this.variants.len() == MAX_VARIANTS => {
                    return Err(clause.error(
                        format!("there are more than {MAX_VARIANTS} variants"),
                        "split the directive",
                    ));
                }
                "when" => {
                    let (selector, rest) = clause.modifiers_and_rest();
                    let variant = Variant {
                        selector: Selector::parse(selector, clause)?,
                        directives: this.directives(&tokens[0], rest)?,
                    };
                    if variant.selector.is_fastest
                        && variant.directives.iter().any(|it| WORKSHARING.contains(&&*it[1].text))
                    {
                        let hint = "make it a `parallel` construct, or choose with `condition`";
                        return Err(clause.error("threads that time this variant for themselves could choose differently", hint));
                    }
                    this.variants.push(variant);
                }
                "otherwise" | "default" => {
                    clause.once(&mut fallback, this.directives(&tokens[0], clause.arguments())?)?
                }
                _ if Stated::is_clause(clause) => this.stated.extend(Stated::parse(clause)?),
                other => {
                    return Err(clause.error(
                        format!("a metadirective takes no `{other}` clause"),
                        suggest(other, &CLAUSES),
                    ));
                }
            }
        }
        this.variants.sort_by_key(|variant| std::cmp::Reverse(variant.selector.score));
        this.variants
            .push(Variant { directives: fallback.unwrap_or_default(), ..Variant::default() });
        Ok(this)
    }

    /// Splits a variant at its semicolons, and keeps what it states.
    fn directives(&mut self, omp: &Token, tokens: &[Token]) -> Result<Vec<Vec<Token>>> {
        let ends = outermost(tokens).filter(|at| tokens[*at].is(";")).chain([tokens.len()]);
        let (mut directives, mut start) = (Vec::new(), 0);
        for end in ends {
            let Directive { clauses } =
                Directive::parse(&tokens[std::mem::replace(&mut start, end + 1)..end])?;
            let (stated, clauses): (Vec<Clause>, Vec<_>) =
                clauses.into_iter().partition(Stated::is_clause);
            for clause in &stated {
                self.stated.extend(Stated::parse(clause)?);
            }
            let Some(name) = clauses.first().map(Clause::name).filter(|name| !name.is("nothing"))
            else {
                continue;
            };
            if name.is("metadirective") || name.is("omp") {
                return Err(Diagnostic::at(
                    name,
                    format!("a variant cannot start with `{}`", name.text),
                    "write a directive, such as `parallel for`",
                ));
            }
            let mut directive = Vec::from_iter((!name.is("ompx")).then(|| omp.clone()));
            for clause in &clauses {
                directive.push(Token { after_space: true, ..clause.name().clone() });
                directive.extend_from_slice(&clause.tokens[1..]);
            }
            Extension::parse_part(&directive)?;
            directives.push(directive);
        }
        Ok(directives)
    }

    fn roles(&self) -> impl Iterator<Item = Role> {
        self.variants.iter().flat_map(|variant| &variant.directives).map(|tokens| Role::of(tokens))
    }

    /// Otherwise whatever follows it just runs next.
    pub fn takes_statement(&self) -> bool {
        self.roles().any(|role| role != Role::Standalone)
    }

    pub fn directives_of_variants(&self) -> impl Iterator<Item = &[Token]> {
        self.variants.iter().flat_map(|variant| &variant.directives).map(Vec::as_slice)
    }
}
