//! What only Fortran programs call: the device runtime that flang expects, and the `diomp` module.

pub mod descriptor;
mod parallel;
