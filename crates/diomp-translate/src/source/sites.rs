//! The places in a file that may be an extended directive, or expand to one.

use super::expansions::{CLOSE, OPEN};
use super::lexer::{Lexeme, Lexer};
use super::{Kind, Macros, Token, join, tokenize, with_lines_of};
use memchr::memmem;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub struct Site {
    /// Among the sites of all files.
    pub number: usize,
    pub span: Range<usize>,
    /// From `omp`, `ompx` or `acc` on. None for the call of a macro.
    pub directive: Option<Vec<Token>>,
    pub takes_acc: bool,
    /// Macros for numbers. Clang's preprocessor expands none in an OpenACC `_Pragma`.
    pub numbers: Vec<(String, String)>,
}

/// Which directives are sites, beside the extended ones.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub openacc: bool,
    pub openmp: bool,
}

#[derive(Default)]
pub struct Sites(pub(crate) Vec<Site>);

impl Sites {
    /// The sites of each of `sources`. It errs towards finding one.
    pub fn find(sources: &[&[u8]], macros: &Macros, wanted: Wanted) -> Vec<Self> {
        let makers = macros.making_pragmas();
        let mut count = 0;
        let in_source = |source: &&[u8]| {
            let mut sites = Vec::new();
            if makers.is_empty() && memmem::find(source, b"ragma").is_none() {
                return Self(sites);
            }
            let mut finder = Finder { source, lexer: Lexer::new(source), makers: &makers };
            let (mut candidates, mut takes_all) = (Vec::new(), wanted.openmp);
            while let Some((span, directive)) = finder.next_candidate() {
                let tokens = directive.clone().unwrap_or_else(|| tokenize(&source[span.clone()]));
                let is_acc = tokens.first().is_some_and(|it| it.is("acc"));
                if is_acc && directive.is_some() {
                    candidates.extend(wanted.openacc.then_some((true, span, directive)));
                    continue;
                }
                let runs = macros.reachable_from(tokens);
                let may_be_acc = wanted.openacc
                    && directive.is_none()
                    && runs.iter().flatten().any(|it| it.is("acc"));
                takes_all |= may_involve_others(&runs);
                candidates.push((
                    may_be_acc || may_be_extended(&runs, directive.is_some()),
                    span,
                    directive,
                ));
            }
            for (_, span, directive) in
                candidates.into_iter().filter(|(is_site, ..)| *is_site || takes_all)
            {
                let has_pragma = wanted.openacc && directive.is_none();
                let call = if has_pragma { tokenize(&source[span.clone()]) } else { Vec::new() };
                let words = macros.reachable_from(call).into_iter().flatten();
                let numbers = words
                    .filter_map(|it| Some((it.text.clone(), macros.number(&it.text)?)))
                    .collect();
                sites.push(Site {
                    number: count,
                    span,
                    directive,
                    takes_acc: wanted.openacc,
                    numbers,
                });
                count += 1;
            }
            Self(sites)
        };
        sources.iter().map(in_source).collect()
    }

    /// Whether `source` has the word that starts a collective, in a site or not. The compiler would
    /// ignore one that macros make in a way that [`Self::find`] cannot follow.
    pub fn may_be_hidden_in(source: &[u8]) -> bool {
        let is_word =
            |at: usize| !matches!(source.get(at + "ompx".len()), Some(b'_' | b':' | b'.'));
        memmem::find_iter(source, b"ompx").any(is_word)
            && tokenize(source).windows(2).any(|pair| match pair[0].kind {
                Kind::String => pair[0]
                    .text
                    .split_once('"')
                    .is_some_and(|(_, inside)| inside.trim_start().starts_with("ompx ")),
                _ => pair[0].is("ompx") && !["::", "{", ";", "."].contains(&&*pair[1].text),
            })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The source with markers around each site, for [`super::Expansions`]. A directive becomes
    /// plain text, in which macros are expanded whatever its first word.
    pub fn marked(&self, source: &[u8]) -> Vec<u8> {
        let (mut marked, mut done) = (Vec::new(), 0);
        for Site { number, span, directive, .. } in &self.0 {
            marked.extend(&source[done..span.start]);
            marked.extend(format!(" {OPEN}{number} ").bytes());
            match directive {
                Some(tokens) => {
                    marked.extend(with_lines_of(&source[span.clone()], join(tokens)));
                }
                None => marked.extend(&source[span.clone()]),
            }
            marked.extend(format!(" {CLOSE} ").bytes());
            done = span.end;
        }
        [&marked, &source[done..]].concat()
    }
}

/// Smart maps and metadirectives bear on the plain directives near them.
fn may_involve_others(runs: &[Vec<Token>]) -> bool {
    let has = |word: &str| runs.iter().flatten().any(|token| token.is(word));
    crate::smart::WORDS.into_iter().any(has)
        || (has("metadirective") && ["user", "condition", ";", "map"].into_iter().any(has))
}

/// Around a macro's directives there is often code, whose assignments must not count.
fn may_be_extended(runs: &[Vec<Token>], is_directive: bool) -> bool {
    let has = |word: &str| runs.iter().flatten().any(|token| token.is(word));
    let has_braces = || {
        runs.iter().any(|run| {
            run.first().is_some_and(|first| first.is("{"))
                || run.windows(2).any(|pair| pair[0].is("=") && pair[1].is("{"))
        })
    };
    // A pasted name may be that of any macro.
    let pastes =
        || runs.iter().flat_map(|run| run.windows(2)).any(|pair| pair.iter().all(|it| it.is("#")));
    has("ompx")
        || (["map", "to", "from"].into_iter().any(has)
            && if is_directive { has("=") || pastes() } else { has("=") && has_braces() })
}

struct Finder<'a> {
    source: &'a [u8],
    lexer: Lexer<'a>,
    makers: &'a FxHashMap<&'a [u8], bool>,
}

type Candidate = (Range<usize>, Option<Vec<Token>>);

impl Finder<'_> {
    fn next_candidate(&mut self) -> Option<Candidate> {
        loop {
            let first = self.lexer.next()?;
            let found = match first.kind {
                Kind::Punctuation if first.starts_directive(self.source) => self.line(&first),
                Kind::Name => self.call(&first),
                _ => None,
            };
            if found.is_some() {
                return found;
            }
        }
    }

    fn line(&mut self, hash: &Lexeme) -> Option<Candidate> {
        let name = self.lexer.next_on_line()?;
        let rest = std::iter::from_fn(|| self.lexer.next_on_line());
        if *name.bytes(self.source) != *b"pragma" {
            rest.for_each(drop);
            return None;
        }
        let tokens: Vec<_> = rest.map(|lexeme| Token::new(self.source, &lexeme)).collect();
        let end = tokens.last()?.span.end;
        is_ours(&tokens).then_some((hash.span.start..end, Some(tokens)))
    }

    fn call(&mut self, name: &Lexeme) -> Option<Candidate> {
        let text = name.bytes(self.source);
        let is_operator = *text == *b"_Pragma";
        let needs_arguments = is_operator || *self.makers.get(&*text)?;
        let arguments = self.arguments();
        match arguments.as_slice() {
            [] if needs_arguments => None,
            [_, string, close] if is_operator && string.kind == Kind::String => {
                let tokens = destringize(self.source, string.span.clone());
                is_ours(&tokens).then_some((name.span.start..close.span.end, Some(tokens)))
            }
            _ => Some((name.span.start..arguments.last().unwrap_or(name).span.end, None)),
        }
    }

    /// With their parentheses. Empty if none follow, or they are not closed.
    fn arguments(&mut self) -> Vec<Lexeme> {
        let (mut arguments, mut depth) = (Vec::new(), 0);
        let mut ahead = self.lexer.clone();
        while let Some(lexeme) = ahead.next() {
            match self.source[lexeme.span.start] {
                b'(' => depth += 1,
                _ if depth == 0 => break,
                b')' => depth -= 1,
                _ => {}
            }
            arguments.push(lexeme);
            if depth == 0 {
                self.lexer = ahead;
                return arguments;
            }
        }
        Vec::new()
    }
}

fn is_ours(tokens: &[Token]) -> bool {
    tokens.first().is_some_and(|first| ["omp", "ompx", "acc"].contains(&&*first.text))
}

/// The tokens inside the operand of `_Pragma`, with their places in the source.
fn destringize(source: &[u8], string: Range<usize>) -> Vec<Token> {
    let find =
        |byte| source[string.clone()].iter().position(|it| *it == byte).map(|at| string.start + at);
    let quote = find(b'"').unwrap_or(string.start);
    let is_raw = quote > string.start && source[quote - 1] == b'R';
    let open = if is_raw { find(b'(').unwrap_or(quote) } else { quote };
    let mut inside = open + 1..string.end.saturating_sub(open - quote + 1 + usize::from(is_raw));
    let (mut text, mut places) = (Vec::new(), Vec::new());
    while let Some(mut at) = inside.next() {
        if !is_raw && matches!(source[at..], [b'\\', b'"' | b'\\', ..]) {
            at = inside.next().unwrap_or(at);
        }
        text.push(source[at]);
        places.push(at);
    }
    let mut tokens = tokenize(&text);
    for token in &mut tokens {
        token.span = places[token.span.start]..places[token.span.end - 1] + 1;
    }
    tokens
}
