//! Tests of the `diomp` command, run as a user would run it.

mod bench;
mod build_systems;
mod check;
mod compile;
mod debug;
mod doctor;
mod ending;
mod gpus;
mod install;
mod launch;
mod openacc;
mod output;
mod support;
mod translate;
mod unpack;
