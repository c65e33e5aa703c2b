//! Job start-up, and waiting for the ranks of one machine.

mod board;
mod job;
mod launcher;
mod stall;
pub mod thread;
mod wait;

pub use board::Bell;
pub use job::Job;
pub use launcher::{Launcher, check_rank, is_under_a_launcher, is_under_diomp_run};
pub use wait::Collective;
