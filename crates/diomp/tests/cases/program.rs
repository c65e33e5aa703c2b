//! A rank for `tests/ranks.rs`. Its arguments are a device, and the cases to run in turn.

mod channels;
mod collectives;
mod endings;
mod files;
mod memory;
mod tiles;

use diomp::{Device, ErrorKind, Result};
use std::fmt::Debug;

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1);
    let device = match words.next().as_deref() {
        Some("host") => Device::Host,
        Some("cpu") => Device::Cpu,
        _ => Device::own_gpu()?,
    };
    for case in words {
        match case.as_str() {
            "channels" => channels::all(device),
            "collectives" => collectives::all(device),
            "files" => files::all(device),
            "memory" => memory::all(device),
            "tiles" => tiles::all(),
            "sweeps" => tiles::sweeps(),
            "capped" => memory::under_a_cap(),
            "timeout" => endings::a_timeout_is_no_stall(),
            ending => endings::run(ending),
        }?;
        if diomp::world().rank() == 0 {
            println!("{case}");
        }
    }
    Ok(())
}

/// This rank, the number of ranks, and the next and the previous rank round the ring.
fn ring() -> [usize; 4] {
    let (rank, ranks) = (diomp::world().rank(), diomp::world().size());
    [rank, ranks, (rank + 1) % ranks, (rank + ranks - 1) % ranks]
}

#[track_caller]
fn refused(result: Result<impl Debug>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    let has_words = error.is_from_another_rank() || error.to_string().contains(words);
    assert!(error.kind() == kind && has_words, "{:?}: {error}", error.kind());
}
