//! Job start-up, and waiting for the ranks of one machine.
