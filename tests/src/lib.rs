//! Compiles and runs real programs with the `diomp` command, as a user would.
//!
//! ```ignore
//! let program = Build::new("examples/signals.c").llvm(19).compile();
//! let stdout = program.ranks(2).env("DIOMP_HOLD_TRANSFERS", "1").run().success();
//! ```
#![forbid(unsafe_code)]

mod build;
mod doubles;
mod failures;
mod folder;
mod gpus;
mod hosts;
mod launchers;
mod routes;
mod run;
mod slurm;
mod stats;

pub use build::{Build, Program, diomp, repository};
pub use diomp_base::LLVM_VERSIONS;
pub use doubles::strict_fabric;
pub use failures::Failures;
pub use folder::PythonFolder;
pub use gpus::{Gpu, GpuLog, GpuProgram};
pub use hosts::{Host, Hosts, Placement};
pub use launchers::{Launcher, Mpi, Site};
pub use routes::Route;
pub use run::{Job, Outcome, Run};
pub use stats::Stats;
