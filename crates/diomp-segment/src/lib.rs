//! Global memory: chunks, allocator and directory.
//!
//! A [`Segment`] hands out blocks of one memory space. [`GlobalMemory`] owns a rank's segments,
//! gives blocks the names by which ranks match them, and publishes those in a [`Directory`].
#![forbid(unsafe_code)]

mod directory;
mod free_list;
mod memory;
mod name;
mod peers;
mod registry;
mod segment;

pub use directory::{Directory, Witness};
pub use memory::GlobalMemory;
pub use name::{Label, Name, Placement, Space, Tally};
pub use peers::Peers;
pub use registry::{Buffer, Found};
pub use segment::{Block, Layout, Segment};
