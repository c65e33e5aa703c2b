//! `openacc.h`, and `diomp/acc.h`, which only translated directives call.

mod clauses;
mod data;
mod devices;
mod queues;

use crate::llvm::devices::{DEFAULT, Destination, destination};
use diomp_runtime::Result;

/// The current device, with no queue. None is the host.
fn current() -> Result<Option<Destination>> {
    destination(std::ptr::null(), DEFAULT)
}
