//! A directive of OpenMP or OpenACC: judged after macro expansion, and quoted as it was written.

use super::item::Item;
use crate::source::{Site, Token, join};
pub use crate::syntax::number;
use crate::syntax::{self, colons, list};
use std::ops::Range;

/// The words that can follow the first in a directive's name.
const LATER_WORDS: &str = "target teams distribute parallel for simd loop data enter exit update \
    declare taskloop masked master sections";
/// The first words of the OpenMP directives that apply to no statement.
const STANDALONE: &str = "barrier taskwait taskyield flush cancel cancellation depobj scan \
    declare begin end requires threadprivate allocate error nothing interop assumes";

pub struct Directive {
    pub is_acc: bool,
    /// Those of its name. An extended directive's first is `ompx`.
    pub words: Vec<String>,
    pub clauses: Vec<Clause>,
    pub site: Range<usize>,
    /// Of its name.
    pub span: Range<usize>,
    /// If macros hide its structure.
    pub expansion: Option<String>,
    /// If its macro has code before it, how many `for` loops start in that.
    pub loops_before: Option<usize>,
}

pub struct Clause {
    pub name: String,
    pub text: String,
    pub span: Range<usize>,
    pub arguments: Vec<Token>,
    /// The words before its list.
    pub modifiers: Vec<String>,
    pub items: Vec<Item>,
}

impl Directive {
    /// None for a pragma of any other kind.
    pub fn parse(tokens: &[Token], site: &Site) -> Option<Self> {
        let model = tokens.first().filter(|it| ["omp", "ompx", "acc"].contains(&&*it.text))?;
        let placed = tokens.iter().map(|it| Token { span: site.span.clone(), ..it.clone() });
        let placed: Vec<_> = placed.skip(usize::from(!model.is("ompx"))).collect();
        let expanded = syntax::Directive::parse(&placed).ok()?.clauses;
        let written = site.directive.as_deref().and_then(|it| {
            let clauses = syntax::Directive::parse(&it[usize::from(!model.is("ompx"))..]).ok()?;
            let is_alike = names(&clauses.clauses).eq(names(&expanded));
            is_alike.then_some(clauses.clauses)
        });
        let mut directive = Self {
            is_acc: model.is("acc"),
            words: Vec::new(),
            clauses: Vec::new(),
            site: site.span.clone(),
            span: written.as_ref().unwrap_or(&expanded).first()?.name().span.clone(),
            expansion: written.is_none().then(|| join(tokens)),
            loops_before: None,
        };
        for (clause, written) in expanded.iter().zip(written.as_ref().unwrap_or(&expanded)) {
            let (name, is_bare) = (&clause.name().text, clause.tokens.len() == 1);
            let is_later = is_among(name, LATER_WORDS) && (is_bare || name == "target");
            let is_word = directive.words.is_empty() || (is_later && directive.clauses.is_empty());
            if is_word {
                directive.words.extend(name.split('_').map(String::from));
                directive.span.end = written.name().span.end;
            }
            if !is_word || !is_bare {
                directive.clauses.push(Clause::new(clause, written));
            }
        }
        Some(directive)
    }

    /// Whether its name starts with these words.
    pub fn starts(&self, words: &str) -> bool {
        words
            .split(' ')
            .enumerate()
            .all(|(at, word)| self.words.get(at).is_some_and(|it| it == word))
    }

    /// Whether it is an OpenMP construct with this word in its name.
    pub fn is_omp(&self, word: &str) -> bool {
        !self.is_acc && self.takes_statement() && self.words.iter().any(|it| it == word)
    }

    /// The first of the clauses `names`.
    pub fn clause(&self, names: &str) -> Option<&Clause> {
        self.clauses.iter().find(|it| is_among(&it.name, names))
    }

    pub fn has(&self, names: &str) -> bool {
        self.clause(names).is_some()
    }

    /// Whether any of the clauses `names` lists the variable, or a part of it.
    pub fn lists(&self, names: &str, variable: &str) -> bool {
        let named = self.clauses.iter().filter(|it| is_among(&it.name, names));
        named.flat_map(|it| &it.items).any(|it| it.path[0] == variable)
    }

    /// Whether it starts with the OpenMP or the OpenACC name, whichever model it is of.
    fn is_either(&self, omp: &str, acc: &str) -> bool {
        self.starts(if self.is_acc { acc } else { omp })
    }

    pub fn is_data_region(&self) -> bool {
        self.is_either("target data", "data")
    }

    pub fn is_enter(&self) -> bool {
        self.is_either("target enter", "enter")
    }

    pub fn is_exit(&self) -> bool {
        self.is_either("target exit", "exit")
    }

    pub fn is_update(&self) -> bool {
        self.is_either("target update", "update")
    }

    pub fn is_kernel(&self) -> bool {
        match self.is_acc {
            true => is_among(&self.words[0], "parallel kernels serial"),
            false => self.starts("target") && self.takes_statement() && !self.is_data_region(),
        }
    }

    pub fn is_loop(&self) -> bool {
        let is_word = |it: &String| is_among(it, "for simd distribute loop taskloop");
        self.takes_statement() && !self.starts("ordered") && self.words.iter().any(is_word)
    }

    pub fn takes_statement(&self) -> bool {
        let first = &self.words[0];
        if self.is_acc {
            return is_among(first, "parallel kernels serial loop data host atomic");
        }
        let is_doacross = first == "ordered" && self.has("depend doacross");
        let moves_data = self.is_enter() || self.is_exit() || self.is_update();
        !(is_among(first, STANDALONE) || first == "ompx" || is_doacross || moves_data)
    }

    /// How many loops it applies to.
    pub fn depth(&self) -> usize {
        let tiled = self.clause("tile").map(|it| list(&it.arguments).len());
        let collapsed = self.clause("collapse").and_then(|it| number(it.value()));
        collapsed.or(tiled).unwrap_or(1).max(1)
    }

    pub fn name(&self) -> String {
        self.words.join(" ")
    }

    /// The texts of its clauses, but for those in `dropped`.
    pub fn clauses_without(&self, dropped: &str) -> Vec<String> {
        let kept = self.clauses.iter().filter(|it| !is_among(&it.name, dropped));
        kept.map(|it| it.text.clone()).collect()
    }

    /// A line in the same model.
    pub fn pragma(&self, name: &str, clauses: &[String]) -> String {
        let model = if self.is_acc { "acc" } else { "omp" };
        format!("#pragma {model} {name} {}", clauses.join(" ")).trim_end().into()
    }

    /// Its line, without the clauses `dropped` and with the text `added`.
    pub fn changed(&self, dropped: &str, added: &str) -> String {
        self.pragma(&self.name(), &[self.clauses_without(dropped), vec![added.into()]].concat())
    }
}

impl Clause {
    fn new(expanded: &syntax::Clause, written: &syntax::Clause) -> Self {
        let (modifiers, rest) = parts(expanded);
        let (lists, written_lists) = (list(rest), list(parts(written).1));
        let shown = if lists.len() == written_lists.len() { &written_lists } else { &lists };
        let name = expanded.name().text.as_str();
        Self {
            name: crate::acc::grammar::current_name(name).into(),
            text: join(written.tokens),
            span: span_of(written.tokens),
            arguments: expanded.arguments().to_vec(),
            modifiers: modifiers.iter().map(|it| it.text.clone()).collect(),
            items: lists.iter().zip(shown).filter_map(|(it, shown)| Item::new(it, shown)).collect(),
        }
    }

    /// What follows its modifiers.
    pub fn value(&self) -> &[Token] {
        &self.arguments[colons(&self.arguments).next().map_or(0, |at| at + 1)..]
    }

    pub fn is_modified(&self, words: &str) -> bool {
        self.modifiers.iter().any(|it| is_among(it, words))
    }
}

fn names<'t>(clauses: &[syntax::Clause<'t>]) -> impl Iterator<Item = &'t str> {
    clauses.iter().map(|it| it.name().text.as_str())
}

/// A clause's modifiers and its list.
fn parts<'t>(clause: &syntax::Clause<'t>) -> (&'t [Token], &'t [Token]) {
    let (before, after) = clause.modifiers_and_rest();
    if clause.name().is("linear") && !before.is_empty() { (after, before) } else { (before, after) }
}

/// `tokens` must not be empty.
pub fn span_of(tokens: &[Token]) -> Range<usize> {
    tokens[0].span.start..tokens[tokens.len() - 1].span.end
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}
