//! The diomp runtime: one-sided access to what ranks map and allocate.
//!
//! This crate is the implementation behind `diomp.h` and the `diomp` crate, and takes the
//! program's addresses as they come. Its Rust interface is not stable.

mod allocation;
mod atomic;
mod cache;
mod collective;
mod deferred;
pub mod directive;
mod far;
pub mod kernels;
mod lock;
mod matching;
mod medium;
mod offset;
pub mod process;
mod resolve;
mod runtime;
mod signal;
mod target_memory;
mod trace;
mod transfer;

pub use atomic::{Atomic, Integer, Update};
pub use collective::Arguments;
pub use deferred::Deferred;
pub use diomp_base::{Dimension, Error, ErrorKind, Result, Shape};
pub use diomp_ccl::{Buffers, Group, LocalBuffers, Member, Name};
pub use diomp_device::cpu::is_ordinary_memory;
pub use diomp_device::gpu;
pub use diomp_net::Job;
pub use diomp_net::network::{Direction, Ticket};
pub use diomp_segment::{Block, Label, Layout, Space};
pub use runtime::{Host, Runtime};
pub use target_memory::{Endpoint, Memcpy};
