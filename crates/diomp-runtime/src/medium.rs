//! What kind of memory an address is, and so who copies it.

use crate::Runtime;
use crate::transfer::Place;
use diomp_base::{Counter, Result, Shape};
use diomp_device::gpu::{self, Gpu};
use diomp_device::{Rows, cpu};
use diomp_net::network::Ticket;
use diomp_segment::Space;

/// Callers wait at this many unfinished copies on GPUs.
const MOST_UNFINISHED: usize = 1024;

/// A GPU is given by its ordinal, to keep the caches' entries small.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Medium {
    /// The processor reaches it, or else it is far.
    Host,
    Gpu(u16),
    /// Another rank's, opened in this GPU's context.
    Imported(u16),
    /// Not global memory, in a program that has GPUs. Only the driver knows.
    Unknown,
}

impl Medium {
    pub fn of(gpu: Option<&Gpu>) -> Self {
        gpu.map_or(Self::Host, |gpu| Self::Gpu(gpu.ordinal() as u16))
    }

    #[inline]
    pub fn gpu(self) -> Option<&'static Gpu> {
        match self {
            Self::Gpu(ordinal) | Self::Imported(ordinal) => gpu::all().get(usize::from(ordinal)),
            Self::Host | Self::Unknown => None,
        }
    }
}

/// # Safety
/// Both ends are valid for `bytes`, and `gpu` is given if either is on one.
pub(crate) unsafe fn copy_now(gpu: Option<&Gpu>, to: usize, from: usize, bytes: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        match gpu {
            Some(gpu) => gpu.copy_now([Rows::single(to, from, bytes)]),
            None => cpu::copy(to, from, bytes),
        }
    }
}

impl Runtime {
    /// From now on OpenMP's `device` is `gpu`. Nothing has been allocated on it.
    pub fn use_gpu(&'static self, device: usize, gpu: &'static Gpu) -> Result<()> {
        self.memory.segment(Space::Device(device)).place_on(gpu);
        self.job.start_attendant()?;
        // Later, pinning might have to wait for a kernel that waits for the network.
        self.job.network().map_or(Ok(()), |_| self.pipeline().map(drop))
    }

    #[inline]
    pub fn gpu_of(&self, space: Space) -> Option<&'static Gpu> {
        self.memory.segment(space).gpu()
    }

    /// The GPU that copies between two places on this node, if one must. It counts the route.
    #[inline]
    pub(crate) fn copier(&self, dst: Place, src: Place, bytes: usize) -> Option<&'static Gpu> {
        let (to, from) = (dst.medium.gpu(), src.medium.gpu());
        // A write over a link is faster than a read.
        let copier = from.or(to)?;
        let is_direct = to.zip(from).is_some_and(|(to, from)| {
            to.ordinal() != from.ordinal() && from.reach(to) & to.reach(from)
        });
        if [dst, src].iter().any(|end| matches!(end.medium, Medium::Imported(_))) {
            self.stats.add(Counter::IpcBytes, bytes);
            diomp_trace::route("GPU IPC");
        } else if is_direct {
            self.stats.add(Counter::PeerToPeerBytes, bytes);
            diomp_trace::route("GPU peer to peer");
        } else {
            diomp_trace::route("GPU copy");
        }
        Some(copier)
    }

    /// Drops `done` once the copy is.
    ///
    /// # Safety
    /// Both ends are valid for the shape until then.
    pub(crate) unsafe fn start_on_gpu(
        &self,
        gpu: &Gpu,
        (to, from): (usize, usize),
        shape: &Shape,
        done: Ticket,
    ) -> Result<()> {
        if gpu::unfinished() >= MOST_UNFINISHED {
            self.job
                .wait_for_network(|| gpu::unfinished() < MOST_UNFINISHED)
                .map_err(|error| error.fatal())?;
        }
        // SAFETY: the caller's contract.
        unsafe { gpu.start_copy(Rows::of(to, from, shape), Box::new(|| drop(done))) };
        Ok(())
    }
}
