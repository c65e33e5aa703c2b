//! The CPU device: separate memory and all cores. The host's global memory is of this kind too.

mod combine;
mod copy;
mod headroom;
mod rows;

pub use combine::combine;
pub use copy::{copy, hand_over};
pub use headroom::{spare_in_cgroups, spare_memory};
pub use rows::copy_rows;

use crate::{Chunk, Device, Handle, PAGE, SharedMemory, valgrind};
use diomp_base::{Bytes, Error, ErrorKind, Result};
use rustix::mm::Advice;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// How much is committed between two looks at the machine's free memory, which other ranks may
/// be taking at the same time.
const COMMIT_STEP: usize = 64 * PAGE;

/// A thread's share of a commit is at least this, so that starting it costs next to nothing.
const LEAST_SHARE: usize = 16 * PAGE;

/// More threads than this only contend for the memory bus and the file's locks.
const MOST_COMMITTING: usize = 4;

/// The rank's cores. A new thread would inherit the one that OpenMP bound its parent to.
static CORES: OnceLock<CpuSet> = OnceLock::new();

/// The loader calls this, before OpenMP binds any thread.
#[used]
#[unsafe(link_section = ".init_array")]
static REMEMBER_CORES: extern "C" fn() = {
    extern "C" fn remember() {
        if let Ok(cores) = sched_getaffinity(None) {
            let _ = CORES.set(cores);
        }
    }
    remember
};
/// For a new thread, whose parent OpenMP may have bound to one core.
pub fn use_all_cores() {
    CORES.get().inspect(|cores| _ = sched_setaffinity(None, cores));
}

/// Whether the host's memory there is constant. Before Linux 5.14 it cannot tell, and says no.
pub fn is_read_only(address: usize) -> bool {
    let page = (address & !4095) as *mut _;
    // SAFETY: populating a page changes none of its bytes.
    let allows = |advice| unsafe { rustix::mm::madvise(page, 1, advice) }.is_ok();
    allows(Advice::LinuxPopulateRead) && !allows(Advice::LinuxPopulateWrite)
}

/// Whether the kernel can read `address`, as it cannot a GPU's memory even where that is mapped.
pub fn is_ordinary_memory(address: usize) -> bool {
    let mut byte = 0u8;
    let [to, from] = [&raw mut byte as usize, address]
        .map(|start| libc::iovec { iov_base: start as *mut _, iov_len: 1 });
    // SAFETY: it writes only that byte, and reports a bad source instead of faulting.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
    // A sandbox may forbid the call.
    read == 1 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

pub fn core_count() -> usize {
    CORES.get().map_or(1, |cores| cores.count() as usize)
}

pub struct Cpu;

impl Device for Cpu {
    fn new_chunk(&self, size: usize) -> Result<Box<dyn Chunk>> {
        let memory = SharedMemory::create("diomp-chunk", size)?;
        valgrind::hide(memory.base()..memory.base() + size);
        Ok(Box::new(CpuChunk(memory)))
    }

    fn spare_memory(&self) -> Option<usize> {
        spare_memory()
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        // The kernel would grant any amount, and then kill a process to honour it.
        match spare_memory() {
            Some(available) if bytes > available => Err(Error::new(
                ErrorKind::Memory,
                format!("this machine has only {} to spare", Bytes(available)),
                "Free memory on this machine, or run fewer ranks on it",
            )),
            _ => Ok(()),
        }
    }

    unsafe fn upload(&self, device: usize, host: usize, bytes: usize) {
        // SAFETY: the caller's contract; this device's memory is addressable.
        unsafe { copy(device, host, bytes) };
        valgrind::count_as_set(device..device + bytes);
    }

    unsafe fn download(&self, host: usize, device: usize, bytes: usize) {
        // SAFETY: as above.
        unsafe { copy(host, device, bytes) }
    }

    unsafe fn fill(&self, device: usize, value: u8, bytes: usize) {
        // SAFETY: as above.
        unsafe { (device as *mut u8).write_bytes(value, bytes) }
    }

    /// It is still in the cores' caches when it is computed and when it returns.
    fn tile_bytes(&self) -> usize {
        core_count() << 20
    }

    fn is_addressable(&self) -> bool {
        true
    }

    /// Its copies reach any page.
    unsafe fn register(&self, _: Range<usize>, _: bool) -> Result<()> {
        Ok(())
    }

    fn unregister(&self, _: Range<usize>) {}
}

struct CpuChunk(SharedMemory);

impl CpuChunk {
    /// Backs the pages from `next` to `end`, one at a time and in turn with other threads.
    fn back_pages(&self, next: &AtomicUsize, start: usize, end: usize) -> Result<()> {
        loop {
            let offset = next.fetch_add(PAGE, Relaxed);
            if offset >= end {
                return Ok(());
            }
            if (offset - start).is_multiple_of(COMMIT_STEP) {
                Cpu.check_room(end - offset)?;
            }
            if !self.0.make_huge(offset) {
                self.0.allocate(offset..offset + PAGE)?;
                self.0.populate(offset..offset + PAGE)?;
            }
        }
    }
}

impl Chunk for CpuChunk {
    fn base(&self) -> usize {
        self.0.base()
    }

    fn handle(&self) -> Handle {
        self.0.handle()
    }

    fn commit(&self, range: Range<usize>) -> Result<()> {
        let next = AtomicUsize::new(range.start);
        let work = || {
            // A failure stops the other threads too.
            self.back_pages(&next, range.start, range.end)
                .inspect_err(|_| next.store(range.end, Relaxed))
        };
        let help = || {
            use_all_cores();
            work()
        };
        let threads = core_count().min(MOST_COMMITTING).min(range.len() / LEAST_SHARE);
        thread::scope(|scope| {
            // Without a thread, the others do its share.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, help).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let results = helpers.into_iter().map(|it| it.join().expect("a commit does not panic"));
            work().and(results.collect())
        })
    }

    fn release(&self, range: Range<usize>) {
        self.0.deallocate(range);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn without_huge_pages_a_commit_still_backs_every_byte() {
        // SAFETY: it changes only how this process's memory is backed.
        assert_eq!(unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) }, 0);
        let chunk = CpuChunk(SharedMemory::create("test", 3 * LEAST_SHARE).unwrap());
        // The second is large enough for two threads.
        for end in [3 * PAGE, 2 * LEAST_SHARE + PAGE] {
            chunk.commit(PAGE..end).unwrap();
            let file = std::fs::metadata(format!("/proc/self/fd/{}", chunk.handle().fd)).unwrap();
            assert_eq!(file.blocks() as usize * 512, end - PAGE);
        }
        assert!(!chunk.0.make_huge(0), "the commit may have used huge pages after all");
    }
}
