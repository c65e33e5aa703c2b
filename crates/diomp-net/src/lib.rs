//! Job start-up, waiting, and the ways between ranks: a shared board within a node, and the
//! network between nodes.

mod board;
mod courtesy;
mod job;
mod launcher;
mod leave;
pub mod network;
mod patience;
mod polling;
mod stall;
mod start;
mod status;
pub mod thread;
mod topology;
mod wait;
pub mod wire;

pub use board::{Bell, is_in_a_job};
pub use job::{Fatal, Job};
pub use launcher::{Launcher, check_rank, is_under_a_launcher, is_under_diomp_run};
pub use patience::{Due, Patience};
pub use status::Claim;
pub use topology::Topology;
pub use wait::until;
