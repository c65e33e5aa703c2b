//! Job start-up, and waiting for the ranks of one machine.

mod board;
mod job;
mod launcher;
mod stall;
pub mod thread;
mod wait;

pub use board::Bell;
pub use job::Job;
pub use launcher::Launcher;
pub use wait::Collective;
