//! What a Fortran directive with locations calls, around the same steps as in C.

mod storage;
pub mod values;

pub(super) use storage::handle_at;
