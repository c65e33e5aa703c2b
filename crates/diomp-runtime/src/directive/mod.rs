//! What the directives that the translator rewrites do at run time.

mod acc;
mod collective;
mod section;
mod storage;

pub use acc::{AccData, AccItem, Action};
pub use collective::{Collective, Operand};
pub use section::{Section, Span, Variable};
pub use storage::{Addresses, Construct, File, Place, StorageDirective};
