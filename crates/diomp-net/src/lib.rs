//! Job start-up, and waiting for the ranks of one machine.

mod board;
mod job;
mod pmi;
mod stall;
mod wait;

pub use board::Bell;
pub use job::Job;
pub use wait::Collective;
