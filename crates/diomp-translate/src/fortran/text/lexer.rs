//! The tokens of Fortran. Names are in lower case, and spans count letters.

use crate::source::{Kind, Token};
use crate::syntax::{closing, outermost};

const PAIRS: [&str; 7] = ["**", "//", "==", "/=", "<=", ">=", "=>"];

pub fn tokenize(text: &str) -> Vec<Token> {
    let letters: Vec<char> = text.chars().collect();
    let (mut tokens, mut at, mut after_space) = (Vec::new(), 0, false);
    while let rest @ [first, ..] = &letters[at..] {
        if first.is_ascii_whitespace() {
            (at, after_space) = (at + 1, true);
            continue;
        }
        let (kind, length) = match first {
            '"' | '\'' => (Kind::String, string(rest)),
            '.' if operator(rest) > 0 => (Kind::Punctuation, operator(rest)),
            '.' | '0'..='9' => (Kind::Number, number(rest)),
            _ if is_in_name(*first) => (Kind::Name, run(rest, is_in_name)),
            _ => {
                let is_it = |pair: &&str| pair.chars().eq(rest.iter().take(2).copied());
                (Kind::Punctuation, 1 + usize::from(PAIRS.iter().any(is_it)))
            }
        };
        let mut text: String = rest[..length].iter().collect();
        if kind != Kind::String {
            text.make_ascii_lowercase();
        }
        tokens.push(Token { kind, text, span: at..at + length, after_space });
        (at, after_space) = (at + length, false);
    }
    tokens
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$')
}

fn run(letters: &[char], wanted: impl Fn(char) -> bool) -> usize {
    letters.iter().take_while(|it| wanted(**it)).count()
}

/// The length of `.and.` or the like, or else zero.
fn operator(letters: &[char]) -> usize {
    let name = run(&letters[1..], |it| it.is_ascii_alphabetic());
    if name > 0 && letters.get(name + 1) == Some(&'.') { name + 2 } else { 0 }
}

/// One that is not closed takes the rest.
fn string(letters: &[char]) -> usize {
    let mut length = 0;
    while letters.get(length) == Some(&letters[0]) {
        let inside = run(&letters[length + 1..], |it| it != letters[0]);
        length = letters.len().min(length + inside + 2);
    }
    length
}

fn number(letters: &[char]) -> usize {
    let digits = |from: usize| run(&letters[from..], |it| it.is_ascii_digit());
    let mut length = digits(0);
    if letters.get(length) == Some(&'.') && operator(&letters[length..]) == 0 {
        length += 1 + digits(length + 1);
    }
    if let ['e' | 'E' | 'd' | 'D' | 'q' | 'Q', rest @ ..] = &letters[length..] {
        let start = length + 1 + usize::from(matches!(rest.first(), Some('+' | '-')));
        length = if digits(start) > 0 { start + digits(start) } else { length };
    }
    length + if letters.get(length) == Some(&'_') { run(&letters[length..], is_in_name) } else { 0 }
}

/// At the separators that are in no brackets.
pub fn split<'t>(tokens: &'t [Token], separator: &str) -> Vec<&'t [Token]> {
    let cuts: Vec<_> = outermost(tokens).filter(|at| tokens[*at].is(separator)).collect();
    let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut + 1));
    starts.zip(cuts.iter().copied().chain([tokens.len()])).map(|(a, b)| &tokens[a..b]).collect()
}

/// If `tokens` start with parentheses: what is in them, and what follows.
pub fn parenthesized(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    let close = tokens.first().filter(|it| it.is("(")).and_then(|_| closing(tokens))?;
    Some((&tokens[1..close], &tokens[close + 1..]))
}
