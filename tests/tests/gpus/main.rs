//! The CUDA and HIP back ends: real builds, and runs on the doubles of the vendors' libraries.

mod builds;
mod collectives;
mod doctor;
mod doubles;
mod faults;
mod hidden;
mod network;
mod runtime;
mod smart;
mod storage;
