//! One GPU. A failed copy ends the job, since the vendors' errors leave the whole context unusable.

use super::chunk::{self, GpuChunk};
use super::driver::{
    Driver, HOST_MAPPED, HOST_PORTABLE, Identity, NOT_READY, PEER_ACCESS_ALREADY_ENABLED,
};
use super::library::written;
use super::streams::{Streams, Then};
use super::{Failure, Status, Vendor, output, rows};
use crate::{Chunk, Device, FileAccess, Rows};
use diomp_base::{Error, Result};
use parking_lot::Mutex;
use std::ffi::c_int;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

/// Left to the driver, which needs memory to load and launch kernels.
const RESERVE: usize = 64 << 20;
/// Enough for a copy to take a hundred times as long as a launch.
const TILE_BYTES: usize = 64 << 20;

pub struct Gpu {
    pub(super) driver: &'static Driver,
    pub(super) ordinal: c_int,
    pub(super) identity: Identity,
    /// Made on first use, since a context takes hundreds of megabytes.
    context: OnceLock<Status<usize>>,
    pub(super) streams: Streams,
    /// The ordinals of the others that have been asked about, and whether it reaches them.
    peers: Mutex<Vec<(c_int, bool)>>,
}

impl Gpu {
    pub(super) fn new(driver: &'static Driver, ordinal: c_int) -> Status<Self> {
        Ok(Self {
            driver,
            ordinal,
            identity: driver.dialect.identity(ordinal)?,
            context: OnceLock::new(),
            streams: Streams::default(),
            peers: Mutex::default(),
        })
    }

    pub fn vendor(&self) -> Vendor {
        self.driver.vendor
    }

    /// The driver's number for it in this process, which need not be OpenMP's.
    pub fn ordinal(&self) -> usize {
        self.ordinal as usize
    }

    /// The same for one card in every process of a machine.
    pub fn identity(&self) -> [u64; 2] {
        self.identity
    }

    pub fn bus_id(&self) -> Option<String> {
        // SAFETY: a query.
        written(|text, length| unsafe { self.driver.api.bus_id(text, length, self.ordinal) }).ok()
    }

    pub fn architecture(&self) -> Option<String> {
        self.driver.dialect.architecture(self.ordinal)
    }

    pub fn total_memory(&self) -> Option<usize> {
        // SAFETY: a query.
        output(|bytes| unsafe { self.driver.api.total_memory(bytes, self.ordinal) }).ok()
    }

    /// Whether its kernels and copy engines could reach `other`'s memory.
    pub fn can_reach(&self, other: &Self) -> bool {
        // SAFETY: a query.
        let ask =
            |can| unsafe { self.driver.api.can_access_peer(can, self.ordinal, other.ordinal) };
        self.ordinal == other.ordinal || output(ask).is_ok_and(|can| can != 0)
    }

    /// Turns on its access to `other`'s memory. Without, the driver copies through the host.
    pub fn reach(&self, other: &Self) -> bool {
        if self.ordinal == other.ordinal {
            return true;
        }
        let mut peers = self.peers.lock();
        if let Some((_, reaches)) = peers.iter().find(|(peer, _)| *peer == other.ordinal) {
            return *reaches;
        }
        let enable = || self.within(|| self.driver.dialect.enable_peer(other.context()?));
        let reaches = self.can_reach(other)
            && enable().err().is_none_or(|failure| failure.code == PEER_ACCESS_ALREADY_ENABLED);
        peers.push((other.ordinal, reaches));
        reaches
    }

    /// Runs `work` with this GPU as the thread's current one.
    pub fn within<T>(&self, work: impl FnOnce() -> Status<T>) -> Status<T> {
        let earlier = self.driver.dialect.enter(self.context()?)?;
        let result = work();
        if result.as_ref().is_err_and(|failure| failure.code != NOT_READY) {
            self.driver.dialect.forget_error();
        }
        self.driver.dialect.leave(earlier);
        result
    }

    /// Host memory that every GPU's copies and kernels reach. It is never freed.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<usize> {
        let flags = HOST_PORTABLE | HOST_MAPPED;
        // SAFETY: always sound.
        let allocate = |address| unsafe { self.driver.api.allocate_pinned(address, bytes, flags) };
        self.within(|| output(allocate)).map_err(|failure| self.explain(failure))
    }

    /// Returns once all of them are done.
    ///
    /// # Safety
    /// Each side is valid memory of the host or of any GPU.
    pub unsafe fn copy_now(&self, copies: impl IntoIterator<Item = Rows>) {
        // SAFETY: the caller's contract.
        self.must(self.wait_for(|stream| unsafe { self.enqueue(copies, stream) }));
    }

    /// # Safety
    /// As for [`Self::copy_now`], until `then` is called.
    pub unsafe fn start_copy(&self, copies: impl IntoIterator<Item = Rows>, then: Then) {
        // SAFETY: the caller's contract.
        self.must(self.start(|stream| unsafe { self.enqueue(copies, stream) }, then));
    }

    pub(super) unsafe fn enqueue(
        &self,
        copies: impl IntoIterator<Item = Rows>,
        stream: usize,
    ) -> Status {
        // SAFETY: the contract of the callers.
        let mut copy = |part: &Rows| unsafe { self.driver.dialect.copy(part, stream) };
        copies.into_iter().try_for_each(|rows| rows::for_each_part(&rows, &mut copy))
    }

    /// For a failure of the driver's.
    #[cold]
    pub fn explain(&self, failure: Failure) -> Error {
        self.driver.explain(failure).about(self)
    }

    pub(super) fn must<T>(&self, status: Status<T>) -> T {
        status.unwrap_or_else(|failure| super::end_job(&self.explain(failure)))
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.context.get().is_some()
    }

    fn context(&self) -> Status<usize> {
        *self.context.get_or_init(|| self.driver.dialect.context(self.ordinal))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (api, device) = (&self.driver.api, self.ordinal);
        // SAFETY: a query.
        let name = written(|text, length| unsafe { api.name(text, length, device) });
        match name.ok().zip(self.bus_id()) {
            Some((name, bus)) => write!(f, "{name} at {bus}"),
            None => write!(f, "{} device {device}", self.driver.vendor),
        }
    }
}

impl Device for Gpu {
    fn as_gpu(&self) -> Option<&'static Gpu> {
        super::all().get(self.ordinal())
    }

    fn new_chunk(&self, size: usize) -> Result<Box<dyn Chunk>> {
        Ok(Box::new(GpuChunk::new(&super::all()[self.ordinal()], size)?))
    }

    fn spare_memory(&self) -> Option<usize> {
        // SAFETY: a query.
        let ask = |free| unsafe { self.driver.api.memory_info(free, &mut 0) };
        let free = self.within(|| output(ask)).ok()?;
        Some((free + chunk::retired_bytes(self)).saturating_sub(RESERVE))
    }

    /// An allocation fails by itself, and says why.
    fn check_room(&self, _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn upload(&self, device: usize, host: usize, bytes: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.copy_now([Rows::single(device, host, bytes)]) }
    }

    unsafe fn download(&self, host: usize, device: usize, bytes: usize) {
        // SAFETY: the caller's contract.
        unsafe { self.copy_now([Rows::single(host, device, bytes)]) }
    }

    unsafe fn fill(&self, device: usize, value: u8, bytes: usize) {
        // SAFETY: the caller's contract.
        let fill = |stream| unsafe { self.driver.dialect.fill(device, value, bytes, stream) };
        if bytes > 0 {
            self.must(self.wait_for(fill));
        }
    }

    fn tile_bytes(&self) -> usize {
        TILE_BYTES
    }

    fn is_addressable(&self) -> bool {
        false
    }

    unsafe fn register(&self, host: Range<usize>, is_written: bool) -> Result<()> {
        // SAFETY: the caller's contract.
        let register = |flag| unsafe {
            self.driver.api.register(host.start, host.len(), HOST_PORTABLE | flag)
        };
        // Not every card takes the flag.
        let flag = self.driver.dialect.read_only_flag().filter(|_| !is_written);
        self.within(|| flag.and_then(|flag| register(flag).ok()).map_or_else(|| register(0), Ok))
            .map_err(|failure| self.explain(failure))
    }

    fn file_access(&self) -> Option<&dyn FileAccess> {
        (self.vendor() == Vendor::Cuda).then_some(self)
    }

    fn unregister(&self, host: Range<usize>) {
        // SAFETY: it was registered.
        self.must(self.within(|| unsafe { self.driver.api.unregister(host.start) }));
    }
}
