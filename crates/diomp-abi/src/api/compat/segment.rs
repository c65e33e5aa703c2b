//! The segment: one buffer on each rank, which a rank hands out without waiting for the others.

use super::{gather, state};
use crate::failure::{OrEnd, warn};
use crate::process::runtime;
use diomp_base::{Bytes, parse_size};
use diomp_runtime::{Error, ErrorKind, Result};
use parking_lot::Mutex;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SIZE: &str = "OMP_DISTRIBUTED_MEM_SIZE";
/// Small, since a segment's pages are committed at once.
const DEFAULT_SIZE: usize = 16 << 20;
const ALIGNMENT: usize = 16;

/// Zero until the program sets it.
static CHOSEN_SIZE: AtomicUsize = AtomicUsize::new(0);

pub struct Segment {
    start: usize,
    /// By rank.
    sizes: Vec<usize>,
    /// The size is the user's, and so a limit.
    is_fixed: bool,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    used: usize,
    calls: usize,
}

impl Segment {
    /// Collective. In a program for devices the user's size is that of their heaps, which need none.
    pub fn create(is_for_host: bool) -> Result<Self> {
        let size = size_asked_for().map(|size| size.filter(|_| is_for_host))?;
        let bytes = size.unwrap_or(DEFAULT_SIZE);
        let about = |error: Error| if size.is_some() { error.about(SIZE) } else { error };
        Ok(Self {
            start: runtime().alloc(bytes).map_err(about)?,
            sizes: gather(runtime().world(), bytes)?,
            is_fixed: size.is_some(),
            progress: Mutex::default(),
        })
    }

    fn allocate(&self, bytes: usize) -> Result<usize> {
        let size = self.sizes[runtime().job().rank()];
        let mut progress = self.progress.lock();
        progress.calls += 1;
        let offset = progress.used.next_multiple_of(ALIGNMENT);
        if let Some(end) = offset.checked_add(bytes).filter(|end| *end <= size) {
            progress.used = end;
            return Ok(self.start + offset);
        }
        if !self.is_fixed {
            return allocate_beyond(bytes, progress.calls).map_err(|error| {
                error.about(format_args!(
                    "without {SIZE}, what does not fit in {} is allocated by all ranks together",
                    Bytes(size)
                ))
            });
        }
        let (bytes, size, used) = (Bytes(bytes), Bytes(size), Bytes(progress.used));
        let error = Error::new(
            ErrorKind::Memory,
            format!("{bytes} do not fit in a segment of {size}, with {used} in use"),
            format!("Raise {SIZE}, or what is passed to omp_set_distributed_size"),
        );
        warn("llvm_omp_distributed_alloc", &error);
        Ok(0)
    }
}

/// Ranks that leave the segment in different calls would pair buffers that do not belong together.
fn allocate_beyond(bytes: usize, call: usize) -> Result<usize> {
    let address = runtime().alloc(bytes)?;
    match gather(runtime().world(), call)?.iter().enumerate().find(|(_, other)| **other != call) {
        None => Ok(address),
        Some((rank, other)) => Err(Error::argument(
            format!("this is allocation {call} of this rank, and {other} of rank {rank}"),
            format!("Set {SIZE} to what the largest rank needs"),
        )),
    }
}

fn size_asked_for() -> Result<Option<usize>> {
    if let chosen @ 1.. = CHOSEN_SIZE.load(Relaxed) {
        return Ok(Some(chosen));
    }
    let text = std::env::var_os(SIZE).filter(|text| !text.is_empty());
    text.map(|text| parse_size(&text.to_string_lossy()).map_err(|it| it.about(SIZE))).transpose()
}

#[unsafe(no_mangle)]
extern "C" fn ompx_compat_set_size(bytes: usize) {
    CHOSEN_SIZE.store(bytes, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn ompx_compat_alloc(bytes: usize) -> usize {
    state().and_then(|state| state.segment.allocate(bytes)).or_end("llvm_omp_distributed_alloc")
}

/// This rank's own, since that is how a put or get names any other's.
#[unsafe(no_mangle)]
extern "C" fn ompx_compat_segment(rank: c_int) -> usize {
    runtime().check_rank(rank).and(state()).or_end("omp_get_space").segment.start
}

#[unsafe(no_mangle)]
extern "C" fn ompx_compat_segment_size(rank: c_int) -> usize {
    let size = || Ok(state()?.segment.sizes[runtime().check_rank(rank)?]);
    size().or_end("omp_get_length_space")
}
