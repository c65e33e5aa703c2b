//! Integers that every rank may update.

use crate::Result;
use crate::allocation::Words;
use crate::error::{call, check_rank};
use diomp_runtime::{Atomic, Integer, Update};
use std::marker::PhantomData;

/// The integers of [`Atomics`]: `i32`, `u32`, `i64` and `u64`.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Word: Copy + PartialEq + Bits {}

trait Bits {
    const INTEGER: Integer;
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! words {
    ($($type:ident $integer:ident),*) => {$(
        impl Word for $type {}

        impl Bits for $type {
            const INTEGER: Integer = Integer::$integer;

            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

words!(i32 I32, u32 U32, i64 I64, u64 U64);

/// Integers on every rank's host, which start at zero. Each call names one by a rank and an index, is
/// sequentially consistent, and is complete when it returns.
///
/// ```
/// // Ranks claim tasks from a counter on rank 0.
/// let (next, mut claimed) = (diomp::Atomics::<u64>::new(1)?, 0);
/// while next.fetch_add(0, 0, 1)? < 100 {
///     claimed += 1;
/// }
/// assert_eq!(diomp::world().allreduce_one(claimed, diomp::Op::Sum)?, 100);
/// # diomp::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Atomics<T>(Words, PhantomData<T>);

macro_rules! updates {
    ($($name:ident $update:ident $what:literal),*) => {$(
        #[doc = concat!($what, ", and returns what it was.")]
        #[inline]
        #[track_caller]
        pub fn $name(&self, rank: usize, index: usize, value: T) -> Result<T> {
            let name = concat!("Atomics::", stringify!($name));
            self.apply(name, (rank, index), Update::$update, [value.to_bits(), 0])
        }
    )*};
}

impl<T: Word> Atomics<T> {
    /// Gives every rank `count` integers. Collective over the world.
    #[track_caller]
    pub fn new(count: usize) -> Result<Self> {
        let what = format!("Atomics<{}>", std::any::type_name::<T>());
        Ok(Self(Words::new::<T>("Atomics::new", &what, count)?, PhantomData))
    }

    /// How many integers each rank has.
    pub fn count(&self) -> usize {
        self.0.len
    }

    /// Reads the integer.
    #[inline]
    #[track_caller]
    pub fn load(&self, rank: usize, index: usize) -> Result<T> {
        self.apply("Atomics::load", (rank, index), Update::Load, [0; 2])
    }

    /// Sets the integer to `value`.
    #[inline]
    #[track_caller]
    pub fn store(&self, rank: usize, index: usize, value: T) -> Result<()> {
        self.apply("Atomics::store", (rank, index), Update::Swap, [value.to_bits(), 0]).map(drop)
    }

    /// Sets the integer to `value` if it is `expected`, and returns what it was.
    #[inline]
    #[track_caller]
    pub fn compare_swap(&self, rank: usize, index: usize, expected: T, value: T) -> Result<T> {
        let operands = [value, expected].map(T::to_bits);
        self.apply("Atomics::compare_swap", (rank, index), Update::CompareSwap, operands)
    }

    updates!(
        swap Swap "Sets the integer to `value`",
        fetch_add Add "Adds `value` to the integer, wrapping around",
        fetch_and And "Keeps only the integer's bits that `value` has",
        fetch_or Or "Sets the integer's bits that `value` has",
        fetch_xor Xor "Flips the integer's bits that `value` has",
        fetch_min Min "Lowers the integer to `value` if that is less",
        fetch_max Max "Raises the integer to `value` if that is greater"
    );

    #[inline(always)]
    #[track_caller]
    fn apply(
        &self,
        name: &'static str,
        (rank, index): (usize, usize),
        update: Update,
        [value, expected]: [u64; 2],
    ) -> Result<T> {
        call(name, |runtime| {
            let (rank, word) = (check_rank(runtime, rank)?, self.0.at(index, size_of::<T>())?);
            let atomic = Atomic { integer: T::INTEGER, update, value, expected };
            runtime.atomic(rank, word, atomic).map(T::from_bits)
        })
    }
}
