//! Global memory, channels, collectives, files and tiled loops for the ranks of a job, without MPI.
//!
//! ```
//! use diomp::{Channel, Op};
//!
//! diomp::run(|world| {
//!     let (mut to_next, mut from_previous) = Channel::<u64>::new(1).ring(1)?;
//!     to_next.send(&[world.rank() as u64 + 1])?;
//!     let received = from_previous.recv()?.as_slice()?[0];
//!
//!     let ranks = world.size() as u64;
//!     assert_eq!(world.allreduce_one(received, Op::Sum)?, ranks * (ranks + 1) / 2);
//!     Ok(())
//! });
//! ```
//!
//! The runtime is linked into the program, which needs neither LLVM nor `libdiomp.so`. It joins its
//! job before `main`: alone, or under `diomp run`, `mpiexec`, `mpirun` or `srun`. The `DIOMP_*`
//! settings apply as they do to C. It needs Linux with glibc.
//!
//! # Reaching other ranks
//!
//! | to | use | what rules out a race |
//! | --- | --- | --- |
//! | send data, such as a halo | [`Channel`] | a slot belongs to one end at a time |
//! | read anywhere in peers' data | [`Global::share`] | meanwhile no rank can write them |
//! | update a peer's data | [`Mutex`] | only the lock's holder reaches them |
//! | count, claim or notify | [`Atomics`], [`Signals`] | every access is atomic |
//! | combine or spread data | [`Group`] | the call borrows its buffers |
//! | put and get freely | [`Remote`] | you do: its calls are `unsafe` |
//!
//! All take a [`View`] or a [`ViewMut`] of any [`Pod`] type: a slice, an array, a `Vec`, or a
//! [`Buffer`] or [`Global`] on any [`Device`]. So does [`DataFile`], which loads and stores them.
//! [`for_each_tile`] runs a loop over more data than the device holds.
//!
//! # Rules
//!
//! - **Every member makes a group's collective calls in the same order.** Making a [`Global`],
//!   [`Channel`], [`Mutex`], [`Atomics`] or [`Signals`] is such a call on [`world`]. Any thread may
//!   make any call, so order those of your threads. Ranks that disagree get an error or end the job.
//! - **A drop never waits for another rank**, so `?` may leave any function. Global memory is freed
//!   once every rank has dropped it, in the next collective constructor or [`reclaim`].
//! - **Transfers and non-blocking collectives belong to a [`scope`]**, which completes them. Nothing
//!   relies on a destructor, so [`std::mem::forget`] can only leak.
//! - **A lost peer ends the job**, as do different collective calls and `DIOMP_TIMEOUT`. Every other
//!   failure is an [`Error`], and [`run`] makes it the job's one message.
//! - **With several ranks, a panic on any thread ends the job** at once, with status 101. To unwind
//!   instead, set a panic hook of your own. One rank panics as any Rust program does.
//! - **A process has one runtime.** It ends with a message if it also loads `libdiomp.so`, or a
//!   second library or release that has this crate.
#![deny(missing_docs)]

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
compile_error!("diomp needs Linux with glibc. Build for a target such as x86_64-unknown-linux-gnu");

mod allocation;
mod atomics;
mod buffer;
mod channel;
mod collectives;
mod device;
mod error;
mod file;
mod global;
mod group;
mod mutex;
mod process;
mod reduction;
mod remote;
mod scope;
mod signals;
mod tiled;
mod view;

pub use allocation::reclaim;
pub use atomics::{Atomics, Word};
pub use buffer::Buffer;
pub use bytemuck::Pod;
pub use channel::{Channel, Receiver, Sender};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use file::{DataFile, Format, Metadata};
pub use global::{Global, Shared};
pub use group::{Group, world};
pub use mutex::{Mutex, MutexGuard};
pub use process::{abort, run};
pub use reduction::{Number, Op};
pub use remote::{Remote, Strides};
pub use scope::{Request, Scope, scope};
pub use signals::Signals;
pub use tiled::{
    Accesses, Reads, Rows, RowsMut, Tiled, TiledError, Writes, for_each_tile, try_for_each_tile,
};
pub use view::{View, ViewMut};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
