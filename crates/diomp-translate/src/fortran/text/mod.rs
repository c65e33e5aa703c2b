//! From a file's bytes to its logical lines and their tokens, and back.

mod edits;
mod lexer;
mod lines;
mod program;
mod writer;

pub use edits::Edits;
pub use lexer::{parenthesized, split, tokenize};
pub use lines::{Form, Line, Sentinel, logical_lines};
pub use program::Program;

/// One letter for each byte, so that a string in any encoding is written back as it was.
pub fn letters(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// As a character literal.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
