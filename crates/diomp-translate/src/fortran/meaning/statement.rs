//! Tells what a statement is. Blanks mean nothing in fixed form, so it goes without them in both.

use crate::acc::grammar::{DIRECTIVES, Name};
use crate::fortran::text::{Line, Sentinel, letters, parenthesized, split, tokenize};
use crate::source::{Kind as Lexical, Token};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Acc,
    Omp,
    /// The first statement of a program, a module or a procedure.
    Unit,
    Contains,
    EndUnit,
    /// Any other part of a specification.
    Declaration,
    Assignment,
    PointerAssignment,
    Call,
    Do,
    EndDo,
    If,
    Select,
    /// Also `else if`, `case` and `elsewhere`.
    Else,
    Block,
    Associate,
    /// The constructs `where`, `forall` and `critical`.
    Masked,
    /// Of any construct but a loop.
    End,
    Continue,
    Cycle,
    Exit,
    /// Any `go to`, and the arithmetic `if`.
    Jump,
    Return,
    Stop,
    Allocate,
    Deallocate,
    /// Input, output and all else.
    Other,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: Kind,
    /// The index of its logical line.
    pub line: usize,
    /// Of its first word, in the program's text.
    pub span: Range<usize>,
    pub label: Option<u32>,
    /// As written, without the label. It is empty for the end of a loop that ends at a label.
    pub text: String,
    /// In lower case and without blanks, after its construct's name and its `if`.
    pub squeezed: String,
    /// That of its construct.
    pub name: String,
    /// The condition of a logical `if`, or the mask of a `where` or `forall` statement.
    pub guard: Vec<Token>,
    /// What follows its keyword. All of an assignment or a directive.
    pub tokens: Vec<Token>,
    /// For a `do`: the label at which it ends.
    pub last_label: Option<u32>,
    pub scope: usize,
    /// The index of the statement that ends its construct, and else its own.
    pub end: usize,
}

/// By how they start. The first that fits counts.
const KEYWORDS: [(Kind, &str); 17] = [
    (Kind::EndUnit, "endprogram endsubroutine endfunction endmodule endsubmodule endprocedure"),
    (Kind::EndDo, "enddo"),
    (Kind::End, "endif endselect endwhere endforall endassociate endblock endcritical"),
    (
        Kind::Else,
        "elseif elsewhere else casedefault case typeis( classis( classdefault rankdefault",
    ),
    (Kind::Contains, "contains"),
    (Kind::Continue, "continue"),
    (Kind::Select, "selectcase selecttype selectrank"),
    (Kind::Associate, "associate"),
    (Kind::Masked, "critical"),
    (Kind::Call, "call"),
    (Kind::Cycle, "cycle"),
    (Kind::Exit, "exit"),
    (Kind::Jump, "goto"),
    (Kind::Return, "return"),
    (Kind::Stop, "stop errorstop"),
    (Kind::Deallocate, "deallocate"),
    (
        Kind::Other,
        "print write read open close inquire rewind backspace endfile flush wait nullify pause \
        assign sync lock unlock event failimage formteam",
    ),
];

/// The words of OpenMP that may come together with `target`.
const TARGET_WORDS: &str = "end target data enter exit update teams distribute parallel do simd \
    loop map to from if device nowait depend private firstprivate lastprivate shared reduction \
    collapse schedule num_teams num_threads thread_limit default defaultmap";

impl Statement {
    fn blank(line: usize, span: Range<usize>) -> Self {
        let (text, squeezed, name, guard, tokens) = Default::default();
        let (kind, label, last_label) = (Kind::Declaration, None, None);
        Self {
            kind,
            line,
            span,
            label,
            text,
            squeezed,
            name,
            guard,
            tokens,
            last_label,
            scope: 0,
            end: 0,
        }
    }

    /// The end of a loop whose last statement this is.
    pub fn implied_end(&self) -> Self {
        Self { kind: Kind::EndDo, scope: self.scope, ..Self::blank(self.line, self.span.clone()) }
    }

    pub fn all_in(index: usize, line: &Line) -> Vec<Self> {
        let text = letters(&line.bytes);
        let mut tokens = tokenize(&text);
        let placed = |span: &Range<usize>| {
            line.offsets[span.start]..line.offsets[span.end - 1].max(line.offsets[span.start]) + 1
        };
        if let Sentinel::Acc | Sentinel::Omp = line.sentinel {
            tokens = separated(tokens, line.sentinel);
            tokens.iter_mut().for_each(|it| it.span = placed(&it.span));
            let kind = if line.sentinel == Sentinel::Acc { Kind::Acc } else { Kind::Omp };
            let Some(word) = tokens.get(1).or(tokens.first()) else { return Vec::new() };
            let blank = Self::blank(index, word.span.clone());
            return vec![Self { kind, text: format!("!${text}"), tokens, ..blank }];
        }
        let read = |tokens: &[Token]| {
            let whole = tokens.first()?.span.start..tokens.last()?.span.end;
            let is_in_label = |it: &&u8| matches!(it, b' ' | b'\t' | b'0'..=b'9');
            let start =
                whole.start + line.bytes[whole.clone()].iter().take_while(is_in_label).count();
            let text = letters(&line.bytes[start..whole.end]);
            let first = tokenize(&text).first()?.span.len();
            let mut statement = Self::blank(index, placed(&(start..start + first)));
            statement.label =
                letters(&line.bytes[whole.start..start]).replace([' ', '\t'], "").parse().ok();
            statement.squeezed = tokenize(&text).iter().map(|it| &*it.text).collect();
            statement.text = text;
            statement.classify();
            Some(statement)
        };
        tokens.split(|it| it.is(";")).filter_map(read).collect()
    }

    /// What is no action or construct is left a declaration.
    fn classify(&mut self) {
        let mut tokens = tokenize(&self.squeezed);
        if let [name, colon, next, ..] = &tokens[..]
            && colon.is(":")
            && next.kind == Lexical::Name
        {
            self.name = name.text.clone();
            self.skip(&mut tokens, 2);
        }
        while let [word, rest @ ..] = &tokens[..]
            && ["if", "where", "forall"].contains(&&*word.text)
            && let Some((inside, action)) =
                parenthesized(rest).filter(|_| assignment(&tokens).is_none())
        {
            let kind = match action {
                [] => Kind::Masked,
                [then] if then.is("then") => Kind::If,
                [first, ..] if first.kind == Lexical::Number => Kind::Jump,
                _ => {
                    self.guard.extend_from_slice(inside);
                    let length = tokens.len() - action.len();
                    self.skip(&mut tokens, length);
                    continue;
                }
            };
            (self.kind, self.tokens) =
                (kind, if kind == Kind::Jump { rest } else { inside }.to_vec());
            return;
        }
        if let Some(kind) = assignment(&tokens) {
            (self.kind, self.tokens) = (kind, tokens);
            return;
        }
        let text = self.squeezed.as_str();
        let keyword = |(kind, words): &(Kind, &str)| {
            words.split_whitespace().find_map(|it| Some((*kind, text.strip_prefix(it)?)))
        };
        let is_declaration =
            ["doubleprecision", "doublecomplex"].iter().any(|it| text.starts_with(it));
        let (kind, rest) = match text {
            "end" => (Kind::EndUnit, ""),
            "block" => (Kind::Block, ""),
            _ if text.starts_with("allocate(") => (Kind::Allocate, &text["allocate".len()..]),
            _ if text.starts_with("rank(") => (Kind::Else, &text["rank".len()..]),
            _ if text.starts_with("do") && !is_declaration => {
                let rest = text[2..].trim_start_matches(|it: char| it.is_ascii_digit());
                self.last_label = text[2..text.len() - rest.len()].parse().ok();
                (Kind::Do, rest.trim_start_matches(','))
            }
            _ => KEYWORDS.iter().find_map(keyword).unwrap_or((Kind::Declaration, "")),
        };
        (self.kind, self.tokens) = (kind, tokenize(rest));
    }

    fn skip(&mut self, tokens: &mut Vec<Token>, count: usize) {
        tokens.drain(..count);
        self.squeezed = tokens.iter().map(|it| &*it.text).collect();
    }

    /// Its text without its `if`.
    pub fn action(&self) -> String {
        let tokens = tokenize(&self.text);
        let open = tokens.iter().position(|it| it.is("(")).filter(|_| !self.guard.is_empty());
        let first = open.and_then(|at| parenthesized(&tokens[at..])?.1.first());
        self.text.chars().skip(first.map_or(0, |it| it.span.start)).collect()
    }

    /// `text` with this statement's label.
    pub fn labelled(&self, text: &str) -> String {
        self.label.map_or(text.into(), |label| format!("{label} {text}"))
    }

    /// The two sides of an assignment.
    pub fn sides(&self) -> Option<(&[Token], &[Token])> {
        match split(&self.tokens, if self.kind == Kind::Assignment { "=" } else { "=>" })[..] {
            [left, right] if matches!(self.kind, Kind::Assignment | Kind::PointerAssignment) => {
                Some((left, right))
            }
            _ => None,
        }
    }

    pub fn is_executable_directive(&self) -> bool {
        let is_declarative = |word: &Token| {
            ["declare", "routine", "threadprivate", "requires"].contains(&&*word.text)
        };
        matches!(self.kind, Kind::Acc | Kind::Omp)
            && !self.tokens.get(1).is_some_and(is_declarative)
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.guard.iter().chain(&self.tokens).any(|it| it.is(name))
    }
}

/// A comma after the `=` makes it a `do`.
fn assignment(tokens: &[Token]) -> Option<Kind> {
    let (_, rest) = super::Path::at(tokens)?;
    match &*rest.first().filter(|_| split(rest, ",").len() == 1)?.text {
        "=" => Some(Kind::Assignment),
        "=>" => Some(Kind::PointerAssignment),
        _ => None,
    }
}

/// Parts the keywords of a directive that are written without blanks, as in `endparallel`.
fn separated(tokens: Vec<Token>, sentinel: Sentinel) -> Vec<Token> {
    let mut known: Vec<_> = TARGET_WORDS.split_whitespace().collect();
    if sentinel == Sentinel::Acc {
        known = DIRECTIVES
            .iter()
            .flat_map(|it| [vec![it.0], it.1.clauses(it.1 == Name::Loop)].concat())
            .collect();
        known.push("end");
    }
    let (mut parted, mut depth) = (Vec::new(), 0);
    for token in tokens {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        let is_short = token.text.len() < 64;
        let Some(words) = as_words(&token.text, &known, depth == 0 && is_short) else {
            parted.push(token);
            continue;
        };
        let mut start = token.span.start;
        for word in words {
            let span = start..start + word.len();
            start = span.end;
            parted.push(Token { text: word.into(), span, after_space: true, ..token.clone() });
        }
    }
    parted
}

/// With the longest first word that leaves known ones.
fn as_words<'w>(text: &str, known: &[&'w str], is_wanted: bool) -> Option<Vec<&'w str>> {
    let mut firsts: Vec<_> =
        known.iter().filter(|it| is_wanted && text.starts_with(**it)).collect();
    firsts.sort_by_key(|it| std::cmp::Reverse(it.len()));
    firsts.dedup();
    firsts.into_iter().find_map(|first| match &text[first.len()..] {
        "" => Some(vec![*first]),
        rest => Some([vec![*first], as_words(rest, known, true)?].concat()),
    })
}
