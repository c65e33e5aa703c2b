//! `ompx_smart`, `ompx_reads` and `ompx_writes`.

mod data;
mod kernel;
mod nest;
mod stated;

pub use data::SmartData;
pub use kernel::Kernel;
pub use nest::Nest;
pub use stated::Stated;

use crate::source::Token;
use crate::syntax::{Clause, outermost};

pub const MODIFIER: &str = "ompx_smart";
pub const WORDS: [&str; 3] = [MODIFIER, "ompx_reads", "ompx_writes"];

pub fn is_smart(clause: &Clause) -> bool {
    clause.name().is("map") && clause.modifiers_and_rest().0.iter().any(|word| word.is(MODIFIER))
}

/// A `map` clause without these modifiers.
fn without_modifiers(clause: &Clause, unwanted: &[&str]) -> Vec<Token> {
    let (modifiers, items) = clause.modifiers_and_rest();
    let starts: Vec<_> = outermost(modifiers)
        .filter(|at| !modifiers[*at].is("("))
        .chain([modifiers.len()])
        .collect();
    let mut kept = clause.tokens[..2].to_vec();
    for word in starts.windows(2).map(|pair| &modifiers[pair[0]..pair[1]]) {
        let is_idle_comma =
            word[0].is(",") && kept.last().is_some_and(|last| last.is(",") || last.is("("));
        if !is_idle_comma && !unwanted.contains(&&*word[0].text) {
            kept.extend_from_slice(word);
        }
    }
    kept.pop_if(|last| last.is(","));
    kept.get_mut(2).into_iter().for_each(|first| first.after_space = false);
    let colon = usize::from(kept.len() > 2);
    [&kept, &clause.tokens[clause.tokens.len() - 1 - items.len() - colon..]].concat()
}
