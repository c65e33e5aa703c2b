//! `openacc.h`, and `diomp/acc.h`, which only translated directives call. `fortran/` has the
//! same for Fortran.

mod clauses;
mod data;
mod devices;
mod fortran;
mod queues;

pub use fortran::covers_gaps;

use crate::llvm::devices::{DEFAULT, Destination, destination};
use diomp_runtime::Result;

/// The current device, with no queue. None is the host.
fn current() -> Result<Option<Destination>> {
    // A Fortran file has no constructor to do it.
    devices::ompx_acc_start();
    destination(std::ptr::null(), DEFAULT)
}
