//! Global memory: its calls and its lifetime.

mod compat;
mod lifetime;
mod one_sided;
