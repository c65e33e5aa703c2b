//! Anonymous shared memory: it has no name, so nothing is left behind however a job ends.

use crate::PAGE;
use diomp_base::{Bytes, Error, ErrorKind, Result};
use rustix::fs::{self, FallocateFlags, MemfdFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use std::ffi::c_void;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// How another process of the same user finds the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    pub pid: u32,
    pub fd: u32,
}

impl Handle {
    /// Set in `fd` if the memory only describes the chunk, which is on a GPU.
    const GPU: u32 = 1 << 31;

    pub fn is_on_gpu(self) -> bool {
        self.fd & Self::GPU != 0
    }

    pub(crate) fn of_gpu_chunk(self) -> Self {
        Self { fd: self.fd | Self::GPU, ..self }
    }

    pub(crate) fn of_sheet(self) -> Self {
        Self { fd: self.fd & !Self::GPU, ..self }
    }

    pub fn to_word(self) -> u64 {
        u64::from(self.pid) << 32 | u64::from(self.fd)
    }

    pub fn from_word(word: u64) -> Self {
        Self { pid: (word >> 32) as u32, fd: word as u32 }
    }
}

/// A sparse file in memory, mapped at a [`PAGE`] boundary. It starts zeroed.
pub struct SharedMemory {
    /// Only the creator keeps it open, so that attaching many peers costs no descriptors.
    file: Option<OwnedFd>,
    handle: Handle,
    base: usize,
    size: usize,
}

impl SharedMemory {
    pub fn create(name: &str, size: usize) -> Result<Self> {
        let create = || {
            let file = fs::memfd_create(name, MemfdFlags::CLOEXEC)?;
            // If a standard stream is closed, the program's output must not land in here.
            let file = rustix::io::fcntl_dupfd_cloexec(file, 3)?;
            fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
            fs::ftruncate(&file, size as u64)?;
            let base = map_aligned(&file, size)?;
            let handle = Handle { pid: std::process::id(), fd: file.as_raw_fd() as u32 };
            Ok(Self { file: Some(file), handle, base, size })
        };
        // Past this limit `ftruncate` kills the process with SIGXFSZ.
        let file_limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
        let allowed = file_limit.is_none_or(|limit| size as u64 <= limit);
        (if allowed { create() } else { Err(Errno::FBIG) }).map_err(|error| {
            Error::system(
                format!("reserve {} of address space for shared memory", Bytes(size)),
                error,
                "Raise the limits shown by `ulimit -v -f -n`",
            )
        })
    }

    /// The kernel lets only the owner's user follow a link in `/proc/PID/fd`.
    pub fn attach(handle: Handle) -> Result<Self> {
        let path = format!("/proc/{}/fd/{}", handle.pid, handle.fd);
        let attach = || {
            let file = fs::open(&path, OFlags::RDWR | OFlags::CLOEXEC, Mode::empty())?;
            let size = fs::fstat(&file)?.st_size as usize;
            Ok(Self { file: None, handle, base: map_aligned(&file, size)?, size })
        };
        attach().map_err(|error: Errno| match error {
            Errno::NOENT => Error::new(
                ErrorKind::Peer,
                format!("the process that owns {path} is gone or out of sight"),
                "Run all ranks in one PID namespace, with /proc mounted",
            )
            .secondhand(),
            _ => Error::system(
                format!("attach another rank's memory at {path}"),
                error,
                "Run all ranks as one user and without set-user-ID, and check `ulimit -v -n`",
            ),
        })
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    pub fn base(&self) -> usize {
        self.base
    }

    #[inline]
    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned, lives as long as `self`, and any bits are a valid word.
        unsafe { std::slice::from_raw_parts(self.base as *const AtomicU64, self.size / 8) }
    }

    /// The first half of word `index`, for use as a futex. Use that word in no other way.
    pub fn futex(&self, index: usize) -> &AtomicU32 {
        // SAFETY: it lies inside a word of the mapping, which is accessed at this size only.
        unsafe { AtomicU32::from_ptr(self.words()[index].as_ptr().cast()) }
    }

    /// Allocates small pages for `range` now, where a later touch could only raise SIGBUS.
    pub fn allocate(&self, range: Range<usize>) -> Result<()> {
        let (start, bytes) = (range.start as u64, range.len() as u64);
        let allocate = |file| {
            rustix::io::retry_on_intr(|| fs::fallocate(file, FallocateFlags::empty(), start, bytes))
        };
        self.file
            .as_ref()
            .ok_or(Errno::BADF)
            .and_then(allocate)
            .map_err(|error| refused(&range, error))
    }

    /// Not by punching a hole in the file, which a network library's cache of registered memory
    /// would not notice. They watch for this call of the C library.
    pub fn deallocate(&self, range: Range<usize>) {
        assert!(range.end <= self.size);
        // SAFETY: the range is ours. On failure the pages merely stay allocated.
        unsafe {
            libc::madvise((self.base + range.start) as *mut _, range.len(), libc::MADV_REMOVE)
        };
    }

    /// Tries to back the [`PAGE`] at `offset` with a huge page. Needs Linux 6.1.
    pub(crate) fn make_huge(&self, offset: usize) -> bool {
        const MADV_COLLAPSE: libc::c_int = 25;
        assert!(offset + PAGE <= self.size);
        // The kernel collapses only a range that already holds a page.
        self.allocate(offset..offset + 1).is_ok()
            // SAFETY: the range is ours, and collapsing keeps its contents.
            && unsafe { libc::madvise((self.base + offset) as *mut _, PAGE, MADV_COLLAPSE) } == 0
    }

    /// Allocates pages and fills the page tables in one call, which is cheaper than a fault for
    /// each page. `range` starts at a page. Before Linux 5.14 it does nothing.
    pub fn populate(&self, range: Range<usize>) -> Result<()> {
        assert!(range.end <= self.size);
        let start = (self.base + range.start) as *mut c_void;
        // SAFETY: the range is ours, and populating keeps its contents.
        match unsafe { mm::madvise(start, range.len(), Advice::LinuxPopulateWrite) } {
            Err(error @ (Errno::NOMEM | Errno::FAULT)) => Err(refused(&range, error)),
            _ => Ok(()),
        }
    }

    /// The handle works for as long as the caller keeps this, and the memory for as long as `self`.
    pub fn take_file(&mut self) -> Option<OwnedFd> {
        self.file.take()
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no borrow of it outlives `self`.
        let _ = unsafe { mm::munmap(self.base as *mut c_void, self.size) };
    }
}

fn refused(range: &Range<usize>, error: Errno) -> Error {
    Error::new(
        ErrorKind::Memory,
        format!("the system refused {} ({error})", Bytes(range.len())),
        "Free memory on this machine, or run fewer ranks on it",
    )
}

fn map_aligned(file: &OwnedFd, size: usize) -> rustix::io::Result<usize> {
    let size = size.next_multiple_of(4096);
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: every call stays inside the fresh reservation, which nothing else refers to.
    unsafe {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        let reserved =
            mm::mmap_anonymous(std::ptr::null_mut(), size + PAGE, ProtFlags::empty(), flags)?;
        let lead = (reserved as usize).next_multiple_of(PAGE) - reserved as usize;
        let base = reserved.byte_add(lead);
        if let Err(error) =
            mm::mmap(base, size, access, MapFlags::SHARED | MapFlags::FIXED, file, 0)
        {
            let _ = mm::munmap(reserved, size + PAGE);
            return Err(error);
        }
        if lead > 0 {
            mm::munmap(reserved, lead)?;
        }
        mm::munmap(base.byte_add(size), PAGE - lead)?;
        // A core dump would fill every hole in the file.
        let _ = mm::madvise(base, size, Advice::LinuxDontDump);
        Ok(base as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::Ordering::Relaxed;

    #[test]
    fn an_attached_view_shares_bytes_until_they_are_deallocated() {
        let owner = SharedMemory::create("test", 2 * PAGE).unwrap();
        let view = SharedMemory::attach(owner.handle()).unwrap();
        assert_eq!((view.size, view.base() % PAGE), (2 * PAGE, 0));
        owner.words()[7].store(42, Relaxed);
        assert_eq!(view.words()[7].load(Relaxed), 42);
        owner.deallocate(0..PAGE);
        assert_eq!(view.words()[7].load(Relaxed), 0);
    }
}
