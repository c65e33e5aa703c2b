//! OpenMP's device memory routines, extended to the devices of other ranks.

use crate::medium::Medium;
use crate::transfer::Place;
use crate::{Deferred, Runtime, cache};
use diomp_base::{Counter, Error, ErrorKind, Result, Shape};
use diomp_device::cpu::Cpu;
use diomp_device::{Device, Rows, Way, describe_copy};
use diomp_net::network::{Done, ticket};
use diomp_segment::{Found, Label, Layout, Space};
use diomp_trace::{Activity, Kind, Site, Span, span};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

/// Below this, a copy is over sooner than a task could start.
const WORTH_A_TASK: usize = 1 << 20;
/// How long the test mode holds back a copy that `taskwait` may be waiting for instead of a fence.
const HOLD_TASKS_FOR: Duration = Duration::from_millis(200);

/// One end of `omp_target_memcpy`.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub address: usize,
    /// Added after `address` is resolved, so it can reach past the end of my own buffer.
    pub offset: usize,
    pub space: Space,
    /// Set for a device from `ompx_remote_device`.
    pub rank: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Memcpy {
    pub dst: Endpoint,
    pub src: Endpoint,
    pub shape: Shape,
}

impl Runtime {
    pub fn target_alloc(&self, device: usize, size: usize) -> Result<usize> {
        const ITEM: &str = "memory from omp_target_alloc";
        static LABEL: LazyLock<Label> = LazyLock::new(|| Label::new(ITEM, Some(ITEM)));
        let block =
            self.memory.allocate_published(Space::Device(device), Layout::of_size(size), &LABEL)?;
        let address = block.address();
        self.target_blocks.lock().insert(address, block);
        Ok(address)
    }

    /// Returns false for an address outside global memory, which someone else must have allocated.
    pub fn target_free(&self, address: usize) -> Result<bool> {
        let block = self.target_blocks.lock().remove(&address);
        match block {
            Some(block) => self.memory.free(block),
            None if self.memory.space_of(address).is_none() => return Ok(false),
            None => {
                return Err(Error::argument(
                    format!("{address:#x} is not from omp_target_alloc, or was freed already"),
                    "Pass the pointer that it returned, once; memory from ompx_target_alloc needs ompx_free",
                ));
            }
        }
        Ok(true)
    }

    /// Fails if the range starts in one of this rank's buffers and runs past its end.
    #[inline]
    pub fn check_local(&'static self, address: usize, bytes: usize) -> Result<()> {
        if cache::knows_local(address, bytes) {
            return Ok(());
        }
        self.local(None, address, bytes).map(drop)
    }

    /// # Safety
    /// An `address` outside global memory is writable for `bytes`.
    pub unsafe fn memset(&'static self, address: usize, value: u8, bytes: usize) -> Result<()> {
        let gpu = self.local(None, address, bytes)?.medium.gpu();
        let _span = span(|| {
            let subject = self.name_at(address).unwrap_or_default();
            Activity { subject, bytes, ..Activity::new(Kind::Construct, "omp_target_memset") }
        });
        // SAFETY: global memory was bounds-checked, and the caller vouches for the rest.
        unsafe { gpu.map_or::<&dyn Device, _>(&Cpu, |gpu| gpu).fill(address, value, bytes) };
        Ok(())
    }

    /// # Safety
    /// An end outside global memory is valid for the shape's extent.
    pub unsafe fn memcpy(&'static self, memcpy: Memcpy) -> Result<()> {
        // SAFETY: the caller's contract.
        self.complete(unsafe { self.prepare(memcpy) }?()?)
    }

    fn complete(&self, started: Option<Done>) -> Result<()> {
        let Some(done) = started else { return Ok(()) };
        let _span = span(|| Activity::new(Kind::Wait, "wait for omp_target_memcpy"));
        self.job.wait_until_done(&done)
    }

    /// Checks the copy and makes it, or returns it for a task to run. A fence completes it too.
    ///
    /// # Safety
    /// As for [`Self::memcpy`], until the copy is complete.
    pub unsafe fn memcpy_async(&'static self, memcpy: Memcpy) -> Result<Option<Arc<Deferred>>> {
        let ranks = [memcpy.dst.rank, memcpy.src.rank];
        let held = self.hold_transfers && ranks.iter().any(Option::is_some);
        let is_far = ranks.into_iter().flatten().any(|rank| !self.job.is_near(rank));
        let bytes = memcpy.shape.bytes();
        // SAFETY: the caller's contract.
        let (copy, site) = (unsafe { self.prepare(memcpy) }?, Site::current());
        if !held && (is_far || bytes < WORTH_A_TASK) {
            let wait = |done| {
                self.deferred.share_with_task(None, site.carry(move || self.complete(Some(done))))
            };
            return Ok(copy()?.map(wait));
        }
        let not_before = held.then(|| Instant::now() + HOLD_TASKS_FOR);
        Ok(Some(
            self.deferred.share_with_task(not_before, site.carry(move || self.complete(copy()?))),
        ))
    }

    /// The function makes the copy, or only starts it if a remote end is slow.
    unsafe fn prepare(
        &'static self,
        Memcpy { dst, src, shape }: Memcpy,
    ) -> Result<impl FnOnce() -> Result<Option<Done>> + Send + 'static> {
        self.note_handed_out(src.address);
        let mut mapped_on = None;
        let to = self.remote_end(dst, shape.dst_extent(), &mut mapped_on)?;
        let from = self.remote_end(src, shape.src_extent(), &mut mapped_on)?;
        let to = to.map_or_else(|| self.local_end(dst, shape.dst_extent(), mapped_on), Ok)?;
        let from = from.map_or_else(|| self.local_end(src, shape.src_extent(), mapped_on), Ok)?;
        Ok(move || {
            // SAFETY: the caller's contract.
            let _span = unsafe { self.span_of_memcpy([(dst, to), (src, from)], &shape) };
            let copy = || {
                if dst.rank.or(src.rank).is_none()
                    && let Some(gpu) = self.copier(to, from, shape.bytes())
                {
                    // SAFETY: the caller's contract.
                    unsafe { gpu.copy_now(Rows::of(to.address, from.address, &shape)) };
                    return Ok(None);
                }
                let (ticket, done) = (to.is_slow() || from.is_slow()).then(ticket).unzip();
                // SAFETY: the caller's contract.
                unsafe { self.start_copy(to, from, &shape, ticket.as_ref()) }.map(|()| done)
            };
            let counter = match (dst.rank, src.rank, dst.space, src.space) {
                (Some(_), ..) => return copy().inspect(|_| self.count_put(shape.bytes())),
                (_, Some(_), ..) => return copy().inspect(|_| self.count_get(shape.bytes())),
                (.., Space::Host, Space::Host) => return copy(),
                (.., Space::Host, _) => Counter::BytesFromDevice,
                (.., Space::Host) => Counter::BytesToDevice,
                _ => Counter::BytesBetweenDevices,
            };
            self.stats.add(counter, shape.bytes());
            self.stats.time_transfer(copy)
        })
    }

    /// # Safety
    /// Both ends are valid for the shape.
    #[inline]
    unsafe fn span_of_memcpy(&'static self, ends: [(Endpoint, Place); 2], shape: &Shape) -> Span {
        let [(dst, to), (src, from)] = ends;
        if let Some((rank, end)) = [dst, src].into_iter().find_map(|end| Some((end.rank?, end))) {
            let call = (Kind::OneSided, "omp_target_memcpy");
            return self.span_on(call, rank as i32, end.address, shape.bytes());
        }
        span(|| {
            let subject =
                self.name_at(to.address).or(self.name_at(from.address)).unwrap_or_default();
            let (way, gpu) = match (dst.space, src.space) {
                (Space::Host, Space::Host) => {
                    let copy = Activity::new(Kind::Transfer, "host to host");
                    return Activity { subject, bytes: shape.bytes(), ..copy };
                }
                // By the memory itself, which the program's device numbers need not agree with.
                _ if to.is_slow() && from.is_slow() => (Way::WithinDevice, from.medium.gpu()),
                _ if to.is_slow() => (Way::ToDevice, to.medium.gpu()),
                _ if from.is_slow() => (Way::ToHost, from.medium.gpu()),
                (Space::Host, _) => (Way::ToHost, None),
                (_, Space::Host) => (Way::ToDevice, None),
                _ => (Way::WithinDevice, None),
            };
            // SAFETY: the caller's contract.
            unsafe { describe_copy(way, gpu, subject, Rows::of(to.address, from.address, shape)) }
        })
    }

    fn remote_end(
        &'static self,
        end: Endpoint,
        extent: usize,
        mapped_on: &mut Option<usize>,
    ) -> Result<Option<Place>> {
        let Some(rank) = end.rank else { return Ok(None) };
        let window = self.remote(rank, end.address, end.offset.saturating_add(extent))?;
        // Ranks number their GPUs differently, and the buffer's name has settled which one it is.
        let is_on_gpu =
            window.medium != Medium::Host || window.far.is_some_and(|far| far.is_on_gpu);
        if window.space != end.space && !(is_on_gpu && end.space != Space::Host) {
            return Err(Error::new(
                ErrorKind::NoMatch,
                format!(
                    "rank {rank}'s matching buffer is on {}, not on {}",
                    window.space, end.space
                ),
                "Pass ompx_remote_device the device that holds the peer's buffer",
            ));
        }
        *mapped_on = mapped_on.or(window.mapped_on);
        Ok(Some(window.place(end.address + end.offset)))
    }

    /// The base of a section such as `a[100:10]` lies in front of its buffer, perhaps in another.
    fn is_base_of(&self, base: usize, address: usize) -> bool {
        let Found::Buffer(buffer) = self.memory.find(address) else { return false };
        buffer.address.saturating_sub(base) <= buffer.lead
    }

    /// The device number decides: beside a remote mapped host address, a host address means its
    /// copy on a device, but never if it is said to be on the host.
    fn local_end(
        &'static self,
        end: Endpoint,
        extent: usize,
        mapped_on: Option<usize>,
    ) -> Result<Place> {
        let mapped_on = match end.space {
            Space::Host => None,
            Space::Device(device) => mapped_on.and(Some(device)),
        };

        let address = end.address.wrapping_add(end.offset);
        if end.offset > 0 && mapped_on.is_none() && !self.is_base_of(end.address, address) {
            self.local(None, end.address, end.offset.saturating_add(extent))?;
        }
        Ok(self.local(mapped_on, address, extent)?.place(address))
    }
}
