//! The shared memory in which a group's members on one node take steps together.
//!
//! In a step each seat fills its slot, publishes the step's number there, and waits for all the
//! others. Two slots alternate: a seat that fills one again knows that everybody has taken the
//! step in between, and so has finished reading it.

use crate::call::Signature;
use diomp_base::Result;
use diomp_device::{Handle, SharedMemory};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Data up to this size travel in the slot itself.
pub const PAYLOAD: usize = 4096;
/// Each slot also has a stage of this size, for larger data that peers cannot read in place.
pub const STAGE: usize = 128 << 10;

// A slot starts with the step's number and a signature, so that 40 bytes share their cache line.
const HEADER_WORDS: usize = 3;
const LINE_WORDS: usize = 16;
const SLOT_WORDS: usize = PAYLOAD / 8 + LINE_WORDS;
const SEAT_WORDS: usize = LINE_WORDS + 2 * SLOT_WORDS;

pub struct Table {
    pub memory: SharedMemory,
    /// The offset of the first stage.
    stages: usize,
}

impl Table {
    pub fn create(seats: usize) -> Result<Self> {
        let stages = Self::stages_for(seats);
        let memory = SharedMemory::create("diomp-group", stages + seats * 2 * STAGE)?;
        memory.allocate(0..stages)?;
        Ok(Self { memory, stages })
    }

    pub fn attach(handle: Handle, seats: usize) -> Result<Self> {
        Ok(Self { memory: SharedMemory::attach(handle)?, stages: Self::stages_for(seats) })
    }

    fn stages_for(seats: usize) -> usize {
        (seats * SEAT_WORDS * 8).next_multiple_of(STAGE / 2)
    }

    /// How many calls the seat has begun. Only a long wait reads another's.
    #[inline]
    pub fn begun(&self, seat: usize) -> &AtomicU64 {
        &self.memory.words()[seat * SEAT_WORDS]
    }

    #[inline]
    pub fn slot(&self, seat: usize, step: u64) -> Slot<'_> {
        let start = seat * SEAT_WORDS + LINE_WORDS + step as usize % 2 * SLOT_WORDS;
        Slot(&self.memory.words()[start..][..SLOT_WORDS])
    }

    pub fn stage(&self, seat: usize, step: u64) -> usize {
        self.memory.base() + self.stages + (2 * seat + step as usize % 2) * STAGE
    }

    /// Stages take memory only in groups that use them.
    pub fn back_stages(&self, seat: usize) -> Result<()> {
        let start = self.stages + 2 * seat * STAGE;
        self.memory.populate(start..start + 2 * STAGE)
    }
}

#[derive(Clone, Copy)]
pub struct Slot<'a>(&'a [AtomicU64]);

impl<'a> Slot<'a> {
    #[inline]
    pub fn publish(self, step: u64) {
        self.0[0].store(step, Release);
    }

    #[inline]
    pub fn is_published(self, step: u64) -> bool {
        self.0[0].load(Acquire) == step
    }

    #[inline]
    pub fn sign(self, signature: Signature) {
        self.0[1].store(signature.0, Relaxed);
        self.0[2].store(signature.1, Relaxed);
    }

    #[inline]
    pub fn signature(self) -> Signature {
        Signature(self.0[1].load(Relaxed), self.0[2].load(Relaxed))
    }

    /// The address of [`PAYLOAD`] bytes.
    #[inline]
    pub fn payload(self) -> usize {
        self.0[HEADER_WORDS..].as_ptr() as usize
    }

    /// For a step without a signature or a payload.
    pub fn write<const N: usize>(self, words: [u64; N]) {
        self.0[1..].iter().zip(words).for_each(|(word, value)| word.store(value, Relaxed));
    }

    pub fn read<const N: usize>(self) -> [u64; N] {
        std::array::from_fn(|index| self.0[1 + index].load(Relaxed))
    }
}
