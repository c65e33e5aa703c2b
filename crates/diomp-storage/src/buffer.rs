//! Memory that is loaded or stored. With [`crate::pages`], the only module that touches it.

use crate::Home;
use diomp_base::{Result, Stats};
use diomp_device::cpu::{Cpu, copy_rows};
use diomp_device::{Device, DeviceFile, Rows};
use std::ops::Range;
use std::sync::Arc;

pub struct Buffer {
    device: &'static dyn Device,
    address: usize,
    bytes: usize,
    /// Its pages are released as the pieces are done, back to this address at most.
    home: Option<(Arc<Home>, usize)>,
}

impl Buffer {
    /// # Safety
    /// While the result is in use, the `bytes` at `address` are memory of `device` that nothing else
    /// writes. If it is loaded into, they are writable, and nothing else reads them.
    pub unsafe fn new(device: &'static dyn Device, address: usize, bytes: usize) -> Self {
        Self { device, address, bytes, home: None }
    }

    /// # Safety
    /// As for [`Self::new`].
    pub unsafe fn on_host(address: usize, bytes: usize) -> Self {
        Self { device: &Cpu, address, bytes, home: None }
    }

    /// For the host's memory, if that is a file's.
    pub fn within(mut self, home: Option<Arc<Home>>) -> Self {
        self.home = home.map(|home| (home, self.address));
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes
    }

    pub(crate) fn device(&self) -> &'static dyn Device {
        self.device
    }

    /// Each with its offset.
    pub(crate) fn into_pieces(self, size: usize) -> impl ExactSizeIterator<Item = (usize, Self)> {
        let Self { device, address, bytes, .. } = self;
        let home = self.home.clone();
        (0..bytes).step_by(size).map(move |at| {
            (
                at,
                Self {
                    device,
                    address: address + at,
                    bytes: size.min(bytes - at),
                    home: home.clone(),
                },
            )
        })
    }

    /// None if the host cannot address it.
    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: the contract of `new`.
        self.device.is_addressable().then(|| unsafe { &*self.slice() })
    }

    pub(crate) fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the contract of `new`.
        self.device.is_addressable().then(|| unsafe { &mut *self.slice() })
    }

    fn slice(&self) -> *mut [u8] {
        let start =
            if self.bytes == 0 { std::ptr::dangling_mut() } else { self.address as *mut u8 };
        std::ptr::slice_from_raw_parts_mut(start, self.bytes)
    }

    pub(crate) fn upload(&mut self, from: &[u8], stats: &Stats) {
        assert_eq!(from.len(), self.bytes);
        // SAFETY: the contract of `new`, and the lengths are equal.
        stats.time_transfer(|| unsafe {
            self.device.upload(self.address, from.as_ptr() as usize, self.bytes)
        });
    }

    pub(crate) fn download(&self, to: &mut [u8], stats: &Stats) {
        assert_eq!(to.len(), self.bytes);
        // SAFETY: as above.
        stats.time_transfer(|| unsafe {
            self.device.download(to.as_mut_ptr() as usize, self.address, self.bytes)
        });
    }

    /// As [`Self::upload`], from ordinary memory of any size.
    pub(crate) fn upload_staged(&mut self, from: &[u8], stats: &Stats) {
        let Some(gpu) = self.device.as_gpu() else { return self.upload(from, stats) };
        assert_eq!(from.len(), self.bytes);
        let all = Rows::single(self.address, from.as_ptr() as usize, self.bytes);
        // SAFETY: as in `upload`.
        stats.time_transfer(|| unsafe {
            gpu.upload_staged(&[all], |parts| parts.iter().for_each(|it| copy_rows(it)))
        });
    }

    pub(crate) fn download_staged(&self, to: &mut [u8], stats: &Stats) {
        let Some(gpu) = self.device.as_gpu() else { return self.download(to, stats) };
        assert_eq!(to.len(), self.bytes);
        let all = Rows::single(to.as_mut_ptr() as usize, self.address, self.bytes);
        // SAFETY: as in `upload`.
        stats.time_transfer(|| unsafe {
            gpu.download_staged(&[all], |parts| parts.iter().for_each(|it| copy_rows(it)))
        });
    }

    /// This buffer's device has opened `file`.
    pub(crate) fn read_file(&mut self, file: &dyn DeviceFile, offset: u64) -> Result<()> {
        // SAFETY: the contract of `new`.
        unsafe { file.read(self.range(), offset) }
    }

    pub(crate) fn write_file(&self, file: &dyn DeviceFile, offset: u64) -> Result<()> {
        // SAFETY: the contract of `new`.
        unsafe { file.write(self.range(), offset) }
    }

    fn range(&self) -> Range<usize> {
        self.address..self.address + self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A fault maps the pages around it too, which may be ones that were just released.
        const AROUND: usize = 4 << 20;
        if let Some((home, first)) = &self.home {
            home.release(self.address.saturating_sub(AROUND).max(*first)..self.range().end);
        }
    }
}
