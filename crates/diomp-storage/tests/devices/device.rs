//! A device whose addresses fault if the host touches them.

use diomp_base::{Error, Result};
use diomp_device::{Chunk, Device, DeviceFile, FileAccess, FileUse};
use diomp_storage::Buffer;
use parking_lot::Mutex;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::ptr::{slice_from_raw_parts, slice_from_raw_parts_mut};

/// Past every address space of the host's.
const BASE: usize = 0x5a5a << 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Register,
    FileAccess,
}

#[derive(Default)]
pub struct Remote {
    pub has_file_access: bool,
    /// This call fails once it has worked so often.
    pub failing: Option<(Call, usize)>,
    /// Runs inside each upload, and is given its offset.
    pub during_upload: Option<Box<dyn Fn(usize) + Send + Sync>>,
    pub memory: Mutex<Vec<u8>>,
    pub record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub registered: Vec<Range<usize>>,
    pub calls: Vec<Call>,
    pub moved: Moved,
}

/// The bytes that went each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moved {
    pub unregistered: usize,
    pub registered: usize,
    pub by_itself: usize,
}

impl Remote {
    pub fn holding(self, data: Vec<u8>) -> &'static Self {
        Box::leak(Box::new(Self { memory: data.into(), ..self }))
    }

    /// All of its memory.
    pub fn buffer(&'static self) -> Buffer {
        // SAFETY: only this device's own functions give the addresses a meaning.
        unsafe { Buffer::new(self, BASE, self.memory.lock().len()) }
    }

    fn count_copy(&self, host: usize, bytes: usize) {
        let Record { registered, moved, .. } = &mut *self.record.lock();
        match registered.iter().any(|range| range.start <= host && host + bytes <= range.end) {
            true => moved.registered += bytes,
            false => moved.unregistered += bytes,
        }
    }

    fn call(&self, call: Call) -> Result<()> {
        let calls = &mut self.record.lock().calls;
        if self.failing == Some((call, calls.iter().filter(|it| **it == call).count())) {
            return Err(Error::argument(format!("the device refuses {call:?}"), "Use another"));
        }
        calls.push(call);
        Ok(())
    }

    fn with_file(&self, device: Range<usize>, work: impl FnOnce(&mut [u8])) -> Result<()> {
        self.call(Call::FileAccess)?;
        self.record.lock().moved.by_itself += device.len();
        work(&mut self.memory.lock()[device.start - BASE..device.end - BASE]);
        Ok(())
    }
}

impl Device for Remote {
    fn new_chunk(&self, _: usize) -> Result<Box<dyn Chunk>> {
        unreachable!("storage allocates no device memory")
    }

    fn spare_memory(&self) -> Option<usize> {
        None
    }

    fn tile_bytes(&self) -> usize {
        unreachable!("storage makes no tiles")
    }

    fn check_room(&self, _: usize) -> Result<()> {
        unreachable!("storage allocates no device memory")
    }

    unsafe fn upload(&self, device: usize, host: usize, bytes: usize) {
        self.during_upload.as_ref().inspect(|hook| hook(device - BASE));
        self.count_copy(host, bytes);
        // SAFETY: the caller's contract.
        let from = unsafe { &*slice_from_raw_parts(host as *const u8, bytes) };
        self.memory.lock()[device - BASE..][..bytes].copy_from_slice(from);
    }

    unsafe fn download(&self, host: usize, device: usize, bytes: usize) {
        self.count_copy(host, bytes);
        // SAFETY: the caller's contract.
        let to = unsafe { &mut *slice_from_raw_parts_mut(host as *mut u8, bytes) };
        to.copy_from_slice(&self.memory.lock()[device - BASE..][..bytes]);
    }

    unsafe fn fill(&self, _: usize, _: u8, _: usize) {
        unreachable!("storage only copies")
    }

    fn is_addressable(&self) -> bool {
        false
    }

    unsafe fn register(&self, host: Range<usize>, _: bool) -> Result<()> {
        assert_eq!(host.start % rustix::param::page_size(), 0);
        self.call(Call::Register).map(|()| self.record.lock().registered.push(host))
    }

    fn unregister(&self, host: Range<usize>) {
        let registered = &mut self.record.lock().registered;
        let index = registered.iter().position(|range| *range == host);
        registered.remove(index.expect("it was registered"));
    }

    fn file_access(&self) -> Option<&dyn FileAccess> {
        self.has_file_access.then_some(self)
    }
}

impl FileAccess for Remote {
    fn is_worthwhile(&self, _: FileUse, _: usize) -> bool {
        true
    }

    fn open(&self, file: &File, _: FileUse) -> Result<Box<dyn DeviceFile + '_>> {
        Ok(Box::new(Opened(self, file.try_clone().unwrap())))
    }
}

struct Opened<'a>(&'a Remote, File);

impl DeviceFile for Opened<'_> {
    unsafe fn read(&self, device: Range<usize>, offset: u64) -> Result<()> {
        self.0.with_file(device, |memory| self.1.read_exact_at(memory, offset).unwrap())
    }

    unsafe fn write(&self, device: Range<usize>, offset: u64) -> Result<()> {
        self.0.with_file(device, |memory| self.1.write_all_at(memory, offset).unwrap())
    }
}
