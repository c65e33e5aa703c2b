//! Atomics on words of global memory.
//!
//! A processor of the owner's node always makes them, since a network card's atomics need not be
//! atomic with respect to those of processors.

use crate::Runtime;
use crate::far::{accepted, guarded};
use crate::medium::Medium;
use crate::transfer::Place;
use diomp_base::{Error, Result};
use diomp_device::gpu;
use diomp_net::network::{Network, Service};
use diomp_net::wire::Writer;
use diomp_trace::Kind;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

#[derive(Clone, Copy, Debug)]
pub enum Integer {
    I32,
    U32,
    I64,
    U64,
}

#[derive(Clone, Copy, Debug)]
pub enum Update {
    Load,
    Swap,
    CompareSwap,
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
}

const INTEGERS: [Integer; 4] = [Integer::I32, Integer::U32, Integer::I64, Integer::U64];
const UPDATES: [Update; 9] = {
    use Update::*;
    [Load, Swap, CompareSwap, Add, And, Or, Xor, Min, Max]
};

/// Values are cast to and from the integer's type.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub integer: Integer,
    pub update: Update,
    pub value: u64,
    pub expected: u64,
}

impl Atomic {
    /// The positions of the integer and the update in their lists, the value, and what is expected.
    pub fn from_words([integer, update, value, expected]: [u64; 4]) -> Self {
        let integer = INTEGERS[integer as usize % INTEGERS.len()];
        Self { integer, update: UPDATES[update as usize % UPDATES.len()], value, expected }
    }

    pub(crate) fn signal(value: u64) -> Self {
        Self { integer: Integer::U64, update: Update::Add, value, expected: 0 }
    }

    #[inline]
    fn size(self) -> usize {
        if matches!(self.integer, Integer::I32 | Integer::U32) { 4 } else { 8 }
    }

    /// Returns the earlier value.
    ///
    /// # Safety
    /// `address` is an aligned word of global memory.
    #[inline(always)]
    unsafe fn apply(self, address: usize) -> u64 {
        macro_rules! on {
            ($atomic:ty) => {{
                // SAFETY: the caller's contract; chunks stay mapped for the life of the process.
                let (word, value) = (unsafe { <$atomic>::from_ptr(address as _) }, self.value as _);
                (match self.update {
                    Update::Load => word.load(SeqCst),
                    Update::Swap => word.swap(value, SeqCst),
                    Update::CompareSwap => word
                        .compare_exchange(self.expected as _, value, SeqCst, SeqCst)
                        .unwrap_or_else(|found| found),
                    Update::Add => word.fetch_add(value, SeqCst),
                    Update::And => word.fetch_and(value, SeqCst),
                    Update::Or => word.fetch_or(value, SeqCst),
                    Update::Xor => word.fetch_xor(value, SeqCst),
                    Update::Min => word.fetch_min(value, SeqCst),
                    Update::Max => word.fetch_max(value, SeqCst),
                }) as u64
            }};
        }
        match self.integer {
            Integer::I32 => on!(AtomicI32),
            Integer::U32 => on!(AtomicU32),
            Integer::I64 => on!(AtomicI64),
            Integer::U64 => on!(AtomicU64),
        }
    }

    /// As [`Self::apply`], wherever the word is.
    ///
    /// # Safety
    /// As for that, and `is_on_gpu` is true of it.
    #[inline(always)]
    pub(crate) unsafe fn apply_on(self, is_on_gpu: bool, address: usize) -> Result<u64> {
        // SAFETY: the caller's contract.
        if is_on_gpu { self.apply_on_gpu(address) } else { Ok(unsafe { self.apply(address) }) }
    }

    #[cold]
    fn apply_on_gpu(self, address: usize) -> Result<u64> {
        let mut earlier = 0;
        gpu::update_word(address, self.size(), |mut word| {
            // SAFETY: a local, whose first bytes are its lowest.
            earlier = unsafe { self.apply(&raw mut word as usize) };
            word
        })?;
        Ok(earlier)
    }
}

impl Runtime {
    /// Applies it to the word that `address` names on `rank`, and wakes that rank's waiters.
    #[inline(always)]
    pub fn atomic(&'static self, rank: i32, address: usize, atomic: Atomic) -> Result<u64> {
        let Some(rank) = usize::try_from(rank).ok().filter(|it| *it < self.untraced_ranks) else {
            return diomp_trace::aside(move || {
                let call = (Kind::OneSided, "ompx_atomic");
                let _span = self.span_on(call, rank, address, atomic.size());
                self.atomic_untraced(rank, address, atomic)
            });
        };
        self.atomic_at(rank, self.words(rank, address, atomic.size(), 1)?, atomic)
    }

    #[inline(always)]
    pub(crate) fn atomic_untraced(
        &'static self,
        rank: i32,
        address: usize,
        atomic: Atomic,
    ) -> Result<u64> {
        let rank = self.check_rank(rank)?;
        self.atomic_at(rank, self.words(rank, address, atomic.size(), 1)?, atomic)
    }

    /// `word` is from [`Self::words`].
    #[inline(always)]
    pub(crate) fn atomic_at(&self, rank: usize, word: Place, atomic: Atomic) -> Result<u64> {
        if word.far.is_some() {
            return self.atomic_far(rank, word.address, atomic);
        }
        // SAFETY: it was checked.
        let earlier = unsafe { atomic.apply_on(word.medium != Medium::Host, word.address) }?;
        // A waiter that looks must not wake the others, or they would keep each other awake.
        let is_unchanged = match atomic.update {
            Update::CompareSwap => earlier != atomic.expected,
            update => matches!(update, Update::Load),
        };
        if !is_unchanged {
            self.job.ring(self.job.bell_of(rank));
        }
        Ok(earlier)
    }

    /// The first of `count` words of `size` bytes, checked.
    #[inline]
    pub(crate) fn words(
        &'static self,
        rank: usize,
        address: usize,
        size: usize,
        count: usize,
    ) -> Result<Place> {
        let first = self.remote(rank, address, count.saturating_mul(size))?.place(address);
        if !first.address.is_multiple_of(size) {
            return Err(Error::argument(
                format!(
                    "{address:#x} names a word on rank {rank} that is not aligned to {size} bytes"
                ),
                "Use a naturally aligned integer",
            ));
        }
        Ok(first)
    }

    fn atomic_far(&self, rank: usize, address: usize, atomic: Atomic) -> Result<u64> {
        let Atomic { integer, update, value, expected } = atomic;
        let request =
            Writer::words([address as u64, integer as u64, update as u64, value, expected]);
        let reply = self.job.far().ask(rank, Service::Atomic, request);
        Ok(accepted(rank, self.job.wait_for_reply(&reply)?)?.word())
    }

    pub(crate) fn serve_atomics(&'static self, network: &'static Network) {
        network.serve(Service::Atomic, |_, mut request| {
            let address = request.size();
            let atomic = Atomic::from_words(request.words());
            guarded(self, address, atomic.size(), |reply| {
                // SAFETY: it is exposed, and the sender checked its alignment.
                let earlier = unsafe { atomic.apply_on(gpu::of_chunk(address).is_some(), address) };
                earlier.map(|earlier| reply.word(earlier))
            })
        });
    }
}
