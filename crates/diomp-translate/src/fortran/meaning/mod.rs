//! What statements are, how they nest, and what they do to which variables.

mod access;
mod declaration;
mod flow;
mod intrinsics;
mod loops;
mod names;
mod proof;
mod statement;
mod structure;

pub use access::{Access, Mode, Path, item};
pub use flow::Role;
pub use intrinsics::is_elemental;
pub use loops::Head;
pub use names::{Names, ScopeKind, Symbol, Type, witness};
pub use statement::{Kind, Statement};
pub use structure::read;

use std::ops::{Index, Range};

pub struct Source {
    pub statements: Vec<Statement>,
    pub names: Names,
}

impl Index<usize> for Source {
    type Output = Statement;

    fn index(&self, index: usize) -> &Statement {
        &self.statements[index]
    }
}

impl Source {
    /// A statement, or all of the construct that it starts.
    pub fn whole(&self, index: usize) -> Range<usize> {
        index..self[index].end + 1
    }

    /// The statements of `range` that are in no construct of it.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |it: &usize| Some(self.statements.get(*it)?.end + 1);
        std::iter::successors(Some(range.start), next).take_while(move |it| *it < range.end)
    }

    pub fn find(&self, statement: usize, name: &str) -> Option<&Symbol> {
        self.names.find(self[statement].scope, name)
    }
}
