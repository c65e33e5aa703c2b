//! `libdiomp.so`: the C API and LLVM's offloading entry points. It converts and forwards.
//!
//! Every exported function relies on the contract that `diomp.h`, the OpenMP standard or LLVM's
//! code generator gives its arguments. None returns by unwinding: a panic ends the job with a
//! message.

mod acc;
mod api;
mod describe;
mod failure;
mod flang;
mod in_kernel;
mod init_with;
mod llvm;
mod process;
mod translated;
