//! The functions of `diomp.h`. Pointers that are only passed on are taken as `usize`.

mod atomics;
mod memory;
mod transfers;
