//! OpenACC for Fortran, whose arguments are descriptors.

mod directives;
mod routines;
