//! Data that may be larger than the device, which holds only the rows that a loop needs.

mod access;
mod error;
mod rows;

pub use access::{Accesses, Reads, Writes, for_each_tile, try_for_each_tile};
pub use error::TiledError;
pub use rows::{Rows, RowsMut};

use crate::error::{Call, call, misfit, within};
use crate::view::bytes_of;
use crate::{Device, Pod, Result};
use diomp_runtime::Error;
use diomp_smart::Section;
use std::fmt;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

/// Rows of elements whose home is on the host, for loops on the device: see [`for_each_tile`].
///
/// The device keeps a window onto them. A row goes there when a loop needs it, and returns when it
/// has changed and the host or the room is wanted. The type owns its elements, because the runtime may
/// write them back at any time until it is dropped.
pub struct Tiled<T> {
    /// Never borrowed as a whole: another thread that needs the room may be returning some rows.
    home: Vec<T>,
    address: usize,
    width: usize,
    /// None if there are no rows.
    section: Option<Arc<Section>>,
}

impl<T: Pod> Tiled<T> {
    /// Takes `elements` as rows of `width`. Nothing moves yet.
    ///
    /// Rust closures run only on [`Device::Cpu`], and any other `device` is an error, also one from
    /// [`Device::own_gpu`]. An error gives `elements` back.
    #[track_caller]
    pub fn new(
        device: Device,
        mut elements: Vec<T>,
        width: usize,
    ) -> std::result::Result<Self, TiledError<T>> {
        let call = Call::new("Tiled::new");
        let (len, address) = (elements.len(), elements.as_mut_ptr() as usize);
        let section = call.run(|runtime| {
            if device != Device::Cpu {
                let cause = format!("Rust closures run only on the CPU device, not on {device}");
                return Err(Error::argument(cause, "Use Device::Cpu"));
            }
            if width == 0 || !len.is_multiple_of(width) {
                let cause = format!("{len} elements are no whole number of rows of {width}");
                return Err(misfit(cause, "Check the width"));
            }
            let (host, smart) =
                (address..address + bytes_of::<T>(len)?, runtime.environment(0).smart());
            let label = call.label(&format!("Tiled<{}>", std::any::type_name::<T>()));
            // SAFETY: the vector is not freed or moved before the section ends.
            let begin = || unsafe { smart.begin(host, address, size_of::<T>(), label, None) };
            Ok((len > 0).then(begin))
        });
        match section {
            Ok(section) => Ok(Self { section, home: elements, address, width }),
            Err(error) => Err(TiledError { error, elements }),
        }
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.home.len() / self.width
    }

    /// The number of elements in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Some rows on the host. Those that a loop has changed return first.
    #[track_caller]
    pub fn rows(&self, rows: impl RangeBounds<usize>) -> Result<&[T]> {
        let bytes = self.fetch("Tiled::rows", rows)?;
        // SAFETY: they are in the vector. Only changed rows return, and changing takes `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(bytes.start as _, bytes.len() / size_of::<T>()) })
    }

    /// As [`rows`](Self::rows). The next loop that needs them sends them again.
    #[track_caller]
    pub fn rows_mut(&mut self, rows: impl RangeBounds<usize>) -> Result<&mut [T]> {
        let bytes = self.fetch("Tiled::rows_mut", rows)?;
        self.section.iter().for_each(|section| section.discard(std::slice::from_ref(&bytes)));
        // SAFETY: as above, and no copy to the device runs outside a loop.
        Ok(unsafe {
            std::slice::from_raw_parts_mut(bytes.start as _, bytes.len() / size_of::<T>())
        })
    }

    /// Returns what has changed, and frees the window.
    #[track_caller]
    pub fn into_vec(mut self) -> Vec<T> {
        self.fetch("Tiled::into_vec", ..).expect("all rows are in range");
        self.section.take().inspect(|section| section.end());
        std::mem::take(&mut self.home)
    }

    /// Returns their addresses.
    #[track_caller]
    fn fetch(&self, name: &'static str, rows: impl RangeBounds<usize>) -> Result<Range<usize>> {
        call(name, |_| {
            let rows = within(rows, self.height())?;
            let address = |row| self.address + row * self.width * size_of::<T>();
            let bytes = address(rows.start)..address(rows.end);
            self.section.iter().for_each(|section| section.fetch(std::slice::from_ref(&bytes)));
            Ok(bytes)
        })
    }
}

impl<T> Drop for Tiled<T> {
    fn drop(&mut self) {
        self.section.take().inspect(|section| section.end());
    }
}

impl<T: Pod> fmt::Debug for Tiled<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tiled").field("height", &self.height()).field("width", &self.width).finish()
    }
}
