//! Global memory that only a lock's holder reaches.

use crate::allocation::{Allocation, Parts};
use crate::error::{Call, call, check_rank};
use crate::scope::fence;
use crate::{Device, Pod, Result, View, ViewMut};
use diomp_runtime::process;
use std::marker::PhantomData;
use std::sync::Arc;

/// A buffer of which every rank has a part, each behind a lock of its own. Any thread of any rank may
/// take any of them. The locks are neither recursive nor fair.
///
/// With no elements it is a plain lock, for what you reach through a [`Remote`](crate::Remote).
///
/// ```
/// // The best score so far and its finder, on rank 0.
/// let (world, best) = (diomp::world(), diomp::Mutex::<[u32; 2]>::zeroed(diomp::Device::Host, 1)?);
/// let (mine, mut found) = ([40 + world.rank() as u32, world.rank() as u32], [[0; 2]]);
/// {
///     let mut guard = best.lock(0)?;
///     guard.read(0, &mut found)?;
///     guard.write(0, &[found[0].max(mine)])?;
/// }
/// world.barrier()?;
/// best.lock(0)?.read(0, &mut found)?;
/// assert_eq!(found[0][1] as usize, world.size() - 1);
/// # diomp::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Mutex<T> {
    parts: Parts,
    lock: Arc<Allocation>,
    elements: PhantomData<T>,
}

/// The lock on one rank's part of a [`Mutex`], until this is dropped. It belongs to its thread:
///
/// ```compile_fail,E0277
/// fn elsewhere(guard: diomp::MutexGuard<'static, u8>) {
///     std::thread::spawn(move || drop(guard));
/// }
/// ```
#[derive(Debug)]
#[must_use = "dropping it releases the lock"]
pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    rank: usize,
    call: Call,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl<T: Pod> Mutex<T> {
    /// As [`Global::zeroed`](crate::Global::zeroed). Collective over the world.
    #[track_caller]
    pub fn zeroed(device: Device, len: usize) -> Result<Self> {
        let call = Call::new("Mutex::zeroed");
        call.run(|runtime| {
            let (parts, mut constructor) =
                Parts::begin::<T>(runtime, (call, "Mutex"), device, len)?;
            let lock = constructor.allocate(Device::Host, size_of::<u64>())?;
            Ok(Self { parts, lock, elements: PhantomData })
        })
    }

    /// The number of elements that `rank` has.
    #[track_caller]
    pub fn len_on(&self, rank: usize) -> Result<usize> {
        call("Mutex::len_on", |runtime| self.parts.len_on(runtime, rank))
    }

    /// Waits for the lock on `rank`'s part. It is an error if this thread holds it already.
    #[track_caller]
    pub fn lock(&self, rank: usize) -> Result<MutexGuard<'_, T>> {
        let call = Call::new("Mutex::lock");
        call.run(|runtime| runtime.lock(check_rank(runtime, rank)?, self.lock.address))?;
        Ok(self.guard(rank, call))
    }

    /// Takes the lock on `rank`'s part if it is free.
    #[track_caller]
    pub fn try_lock(&self, rank: usize) -> Result<Option<MutexGuard<'_, T>>> {
        let call = Call::new("Mutex::try_lock");
        let is_taken = call.run(|it| it.try_lock(check_rank(it, rank)?, self.lock.address))?;
        Ok(is_taken.then(|| self.guard(rank, call)))
    }

    fn guard(&self, rank: usize, call: Call) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, rank, call, stays_on_its_thread: PhantomData }
    }
}

impl<T: Pod> MutexGuard<'_, T> {
    /// Fills `destination` from the part's element `offset` on, and waits for that.
    #[track_caller]
    pub fn read<'d>(&self, offset: usize, destination: impl Into<ViewMut<'d, T>>) -> Result<()> {
        let (name, place) = ("MutexGuard::read", (self.rank, offset));
        // SAFETY: the lock keeps everybody else from the part, and the fence follows.
        let started = unsafe { self.mutex.parts.get(name, place, destination.into(), None) };
        call(name, fence).and(started)
    }

    /// Copies `source` into the part from its element `offset` on, and waits for that.
    #[track_caller]
    pub fn write<'s>(&mut self, offset: usize, source: impl Into<View<'s, T>>) -> Result<()> {
        let (name, place) = ("MutexGuard::write", (self.rank, offset));
        // SAFETY: as above.
        let started = unsafe { self.mutex.parts.put(name, place, source.into(), None) };
        call(name, fence).and(started)
    }
}

/// It first completes this rank's transfers.
impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        let _site = diomp_trace::Site::line(|| self.call.line()).resume();
        let unlocked = crate::process::runtime().unlock(self.rank as i32, self.mutex.lock.address);
        unlocked.unwrap_or_else(|error| process::end_job(self.call, &error));
    }
}
