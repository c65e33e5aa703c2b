//! OpenACC for Fortran, whose arguments are descriptors.

mod directives;
mod routines;

pub use directives::covers_gaps;
