//! The grammar that all directives share: clauses, lists and array sections.

mod clause;
mod section;

pub use clause::{Clause, Directive};
pub use section::Section;

use crate::source::{Kind, Token, join};
use std::fmt;

/// Code of the user's, which is passed on unread.
///
/// Any two are equal. So two parsed directives are equal if they have the same structure, which is
/// how a directive is compared with its macro expansion.
#[derive(Clone, Debug)]
pub struct Opaque(String);

impl Opaque {
    pub fn of(tokens: &[Token]) -> Self {
        Self(join(tokens))
    }

    pub fn append(&mut self, tokens: &[Token]) {
        self.0 += " ";
        self.0 += &join(tokens);
    }

    /// Whether it is this text, but for spaces.
    pub fn is(&self, text: &str) -> bool {
        self.0
            .split_whitespace()
            .flat_map(str::chars)
            .eq(text.split_whitespace().flat_map(str::chars))
    }

    /// As an operand or a macro's argument.
    pub fn operand(&self) -> String {
        let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let inside_quotes = self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if self.0.chars().all(is_in_name) || inside_quotes.is_some_and(|it| !it.contains('"')) {
            self.0.clone()
        } else {
            format!("({})", self.0)
        }
    }
}

impl From<String> for Opaque {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl PartialEq for Opaque {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Display for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The value of a decimal literal, which may be in parentheses.
pub fn number(tokens: &[Token]) -> Option<usize> {
    match tokens.iter().filter(|it| !it.is("(") && !it.is(")")).collect::<Vec<_>>()[..] {
        [it] if it.kind == Kind::Number => {
            it.text.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()
        }
        _ => None,
    }
}

/// The index of the bracket that closes the first token.
pub fn closing(tokens: &[Token]) -> Option<usize> {
    let mut expected = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.text.as_str() {
            "(" => expected.push(")"),
            "[" => expected.push("]"),
            "{" => expected.push("}"),
            close @ (")" | "]" | "}") if expected.pop() != Some(close) => return None,
            _ => {}
        }
        if expected.is_empty() {
            return (index > 0).then_some(index);
        }
    }
    None
}

/// The indices of the tokens that are in no brackets. An opening bracket is one of them.
pub fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let after = |&index: &usize| Some(index + closing(tokens.get(index..)?).unwrap_or(0) + 1);
    std::iter::successors(Some(0), after).take_while(|index| *index < tokens.len())
}

/// The indices of the outermost colons that belong to no `?`.
pub fn colons(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let mut questions = 0;
    outermost(tokens).filter(move |&index| {
        match tokens[index].text.as_str() {
            "?" => questions += 1,
            ":" if questions == 0 => return true,
            ":" => questions -= 1,
            _ => {}
        }
        false
    })
}

/// Splits at the outermost commas that are not between a template's `<` and `>`.
pub fn list(tokens: &[Token]) -> Vec<&[Token]> {
    let (mut commas, mut angles) = (Vec::new(), Vec::new());
    for index in outermost(tokens) {
        match tokens[index].text.as_str() {
            "," => commas.push(index),
            "<" => angles.push(commas.len()),
            ">" => commas.truncate(angles.pop().unwrap_or(commas.len())),
            _ => {}
        }
    }
    let starts = [0].into_iter().chain(commas.iter().map(|comma| comma + 1));
    let ends = commas.iter().copied().chain([tokens.len()]);
    starts.zip(ends).map(|(start, end)| &tokens[start..end]).collect()
}
