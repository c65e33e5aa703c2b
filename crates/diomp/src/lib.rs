//! The diomp runtime: one-sided access to what ranks map and allocate.
//!
//! This crate is the implementation behind `diomp.h`, and takes the program's addresses as they
//! come. Its Rust interface is not stable.

mod atomic;
mod cache;
mod collective;
mod deferred;
mod lock;
mod matching;
mod peers;
mod resolve;
mod runtime;
mod signal;
mod target_memory;
mod transfer;

pub use atomic::Word;
pub use deferred::Deferred;
pub use diomp_base::{Dimension, Error, ErrorKind, Result, Shape};
pub use diomp_net::Job;
pub use diomp_segment::{Block, Label, Layout, Space};
pub use runtime::{OpenMp, Runtime};
pub use target_memory::{Endpoint, Memcpy};
