//! Extended directives in, standard OpenMP and diagnostics out. It does no I/O.
//!
//! A file is rewritten in place and never preprocessed, because the host's and each device's
//! compilation must see their own headers. The caller takes these steps:
//!
//! 1. [`Outline`] each source file and the headers that it includes, and collect their [`Macros`].
//! 2. Find each file's [`Sites`]. If no file has any, there is nothing to translate.
//! 3. Have the compiler preprocess the [`Sites::marked`] files, and read the [`Expansions`]. They
//!    tell which sites are compiled, and what macros hide in them.
//! 4. Take a [`Reading`] of each file, get the facts that it has questions about, and rewrite it.
//!    For OpenACC, first settle and translate every reading.
//!
//! [`fortran`] has a front end of its own.
#![forbid(unsafe_code)]

mod acc;
pub mod check;
mod code;
mod collective;
mod diagnostic;
mod extension;
pub mod fortran;
mod meta;
mod rewrite;
mod smart;
mod source;
mod storage;
mod syntax;

pub use acc::{Declared, Device, VERSION as OPENACC_VERSION};
pub use code::Layout;
pub use diagnostic::{Diagnostic, Severity};
pub use rewrite::{Reading, Rewritten};
pub use source::{Expansions, Include, Macros, Outline, Sites, Wanted, heading_length};
pub use storage::DRIVERS;

/// Declares all that translated code calls.
pub const HEADER: &str = "diomp/translated.h";
