//! Errors, settings and counters shared by every part of diomp.
#![forbid(unsafe_code)]

mod digest;
mod error;
pub mod layout;
pub mod ranges;
mod ranks;
mod reduction;
mod remark;
mod returns;
pub mod settings;
mod shape;
mod size;
mod stats;
mod strategy;
mod thread;

pub use digest::digest;
pub use error::{Error, ErrorKind, Result};
pub use ranks::Ranks;
pub use reduction::{Element, Operator, Reduction};
pub use remark::{note, remark, remarks_are_on, set_up_remarks};
pub use returns::Return;
pub use settings::Settings;
pub use shape::{Dimension, Shape};
pub use size::{Bytes, parse_size};
pub use stats::{Counter, Stats, Timer};
pub use strategy::Strategy;
pub use thread::thread_id;

/// The most ranks that one machine runs in a job.
pub const MAX_RANKS: usize = 1024;

/// The most ranks of a job.
pub const MAX_JOB_RANKS: usize = 1 << 16;

/// The major versions of LLVM whose offloading ABI the runtime knows, best first.
pub const LLVM_VERSIONS: [u32; 2] = [22, 19];

/// The most devices that one rank uses.
pub const MAX_DEVICES: usize = 64;

/// What flushes all units in flang 22's runtime. The plain `_FortranAFlush` would bring along names such
/// as `getarg`, which old programs define themselves.
pub const FLANG_FLUSH_ALL: &std::ffi::CStr =
    c"_ZN7Fortran7runtime2io16ExternalFileUnit8FlushAllERNS1_14IoErrorHandlerE";
