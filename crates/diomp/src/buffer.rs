//! Memory of one rank.

use crate::error::call;
use crate::process::runtime;
use crate::view::{bytes_of, owner_of_elements};
use crate::{Device, Pod, Result, View, ViewMut};
use diomp_runtime::{self as inner, Block, Layout, Runtime};
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// Elements on one of this rank's devices. No other rank can reach them, or takes part in making them.
///
/// ```
/// use diomp::{Buffer, Device};
///
/// let mut squares = Buffer::from_view(Device::Cpu, &[1.0, 2.0, 3.0])?;
/// squares.as_mut_slice()?.iter_mut().for_each(|x| *x *= *x);
/// assert_eq!(squares.to_vec()?, [1.0, 4.0, 9.0]);
/// # diomp::Result::Ok(())
/// ```
pub struct Buffer<T> {
    /// None once it is dropped.
    block: Option<Block>,
    len: usize,
    device: Device,
    elements: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// `len` elements whose bytes are all zero.
    #[track_caller]
    pub fn zeroed(device: Device, len: usize) -> Result<Self> {
        call("Buffer::zeroed", |runtime| {
            let buffer = Self::unfilled(runtime, device, len)?;
            let (memory, all) = (runtime.memory().segment(device.space()), buffer.whole());
            // SAFETY: the block is fresh and that large.
            unsafe { memory.device().fill(all.address, 0, all.bytes()) };
            Ok(buffer)
        })
    }

    /// A copy of `source`, which may be on any device.
    #[track_caller]
    pub fn from_view<'s>(device: Device, source: impl Into<View<'s, T>>) -> Result<Self> {
        let source = source.into();
        let unfilled = |runtime| Self::unfilled(runtime, device, source.len());
        let mut buffer = call("Buffer::from_view", unfilled)?;
        buffer.copy_from(source).map(|()| buffer)
    }

    /// It holds whatever the memory held before.
    pub(crate) fn unfilled(
        runtime: &'static Runtime,
        device: Device,
        len: usize,
    ) -> inner::Result<Self> {
        let bytes = bytes_of::<T>(len)?;
        let space = device.prepare(runtime, bytes)?;
        let block = runtime.memory().allocate(space, Layout::of_size(bytes))?;
        Ok(Self { block: Some(block), len, device, elements: PhantomData })
    }

    fn whole(&self) -> View<'_, T> {
        // SAFETY: the block is this buffer's alone.
        unsafe { View::new(self.block.as_ref().map_or(0, Block::address), self.len, self.device) }
    }

    fn whole_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: as above.
        unsafe { ViewMut::new(self.whole()) }
    }
}

owner_of_elements!(Buffer);

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.block.take().into_iter().for_each(|block| runtime().memory().free(block));
    }
}
