//! Global memory on other nodes.

mod buffers;
mod names;
mod pipeline;
mod runs;

pub(crate) use names::{Exports, Imports, Known};
pub(crate) use pipeline::Pipeline;

use crate::Runtime;
use crate::transfer::Place;
use diomp_base::{Counter, Error, ErrorKind, Result, Shape};
use diomp_device::gpu::Gpu;
use diomp_net::network::{Direction, Remote, Ticket, past, ticket};
use diomp_net::wire::{Reader, Writer};
use diomp_segment::Found;
use std::ops::Range;

/// Shorter runs of a strided transfer are cheaper packed into messages.
const WORTH_A_TRANSFER: usize = 2048;
/// With a GPU, they are packed by its copy engines.
const WORTH_A_TRANSFER_ON_GPU: usize = 16 << 10;

/// The way to a buffer on another node. Addresses that go with it are its owner's.
#[derive(Clone, Copy)]
pub(crate) struct Far {
    pub rank: usize,
    /// What the network would call the owner's address zero.
    origin: Remote,
    pub is_on_gpu: bool,
    /// Whether the network reaches it without its owner's help.
    is_registered: bool,
}

/// A reply to an access starts with one of these.
const REFUSED: u64 = 0;
const ACCEPTED: u64 = 1;

/// Answers a request for `bytes` at `address`, which a race with an unmapping may have outdated.
pub(crate) fn guarded(
    runtime: &Runtime,
    address: usize,
    bytes: usize,
    access: impl FnOnce(&mut Writer) -> Result<()>,
) -> Writer {
    let mut reply = Writer::words([ACCEPTED]);
    let is_done = runtime.job.far().is_exposed(address, bytes) && access(&mut reply).is_ok();
    if is_done { reply } else { Writer::words([REFUSED]) }
}

/// The rest of a reply from [`guarded`].
pub(crate) fn accepted(rank: usize, reply: &[u8]) -> Result<Reader<'_>> {
    let mut reader = Reader(reply);
    match reader.word() {
        ACCEPTED => Ok(reader),
        _ => Err(Error::new(
            ErrorKind::NoMatch,
            format!("rank {rank} unmapped or freed its buffer while this rank was using it"),
            "Call ompx_fence and then synchronize before either rank unmaps or frees it",
        )),
    }
}

impl Runtime {
    /// Holds back a caller who starts operations faster than they complete.
    pub(crate) fn wait_for_room(&self) -> Result<()> {
        self.job.wait_for_network(|| !self.job.far().is_congested())
    }

    /// Starts a copy of which at least one end is far.
    ///
    /// # Safety
    /// An end that is not global memory is valid for the shape's extent until `ticket` is dropped.
    pub(crate) unsafe fn copy_far(
        &'static self,
        dst: Place,
        src: Place,
        shape: &Shape,
        done: Ticket,
    ) -> Result<()> {
        let (direction, far, local) = match (dst.far, src.far) {
            (Some(far), None) => (Direction::Put, far, src),
            (None, Some(far)) => (Direction::Get, far, dst),
            // SAFETY: both ends are global memory.
            _ => return unsafe { self.relay(dst, src, shape) },
        };
        let (gpu, ends) = (local.medium.gpu(), (dst.address, src.address));
        let (is_strided, has_gpu) = (shape.block() < shape.bytes(), gpu.is_some() || far.is_on_gpu);
        let least_run = if has_gpu { WORTH_A_TRANSFER_ON_GPU } else { WORTH_A_TRANSFER };
        let is_packed = is_strided && shape.block() < least_run;
        if is_packed || !(far.is_registered && self.register_local(local)?) {
            let fits_a_message = !is_strided && shape.bytes() <= Self::LONGEST_RUN;
            // SAFETY: the caller's contract.
            return unsafe {
                match has_gpu && !fits_a_message {
                    true => self.copy_pipelined((direction, far, gpu), ends, shape, done),
                    false => self.copy_runs((direction, far.rank, gpu), ends, shape, done),
                }
            };
        }
        if has_gpu {
            self.stats.add(Counter::GpuDirectBytes, shape.bytes());
            diomp_trace::route("network, GPUDirect");
        }
        let network = self.job.far();
        shape.try_for_each_run(|to, from, bytes| {
            let (to, from) = (dst.address + to, src.address + from);
            let (remote, local) = if direction == Direction::Put { (to, from) } else { (from, to) };
            self.wait_for_room()?;
            // SAFETY: the caller's contract.
            unsafe {
                network.transfer(
                    direction,
                    far.rank,
                    local..local + bytes,
                    past(far.origin, remote),
                    done.clone(),
                )
            };
            Ok(())
        })
    }

    /// Returns whether the network can use the local end of a transfer.
    fn register_local(&self, local: Place) -> Result<bool> {
        let (network, gpu) = (self.job.far(), local.medium.gpu());
        if gpu.is_none() && !network.needs_local_regions() {
            return Ok(true);
        }
        let Found::Buffer(buffer) = self.memory.find(local.address) else {
            return Ok(gpu.is_none());
        };
        // SAFETY: a published buffer is concealed before its memory is used again.
        Ok(unsafe { self.expose(buffer.block(), gpu) }?.is_some())
    }

    /// # Safety
    /// As for [`diomp_net::network::Network::expose`].
    unsafe fn expose(&self, block: Range<usize>, gpu: Option<&Gpu>) -> Result<Option<Remote>> {
        // SAFETY: the caller's contract.
        unsafe {
            match gpu {
                Some(gpu) => Ok(self.job.far().expose_on_gpu(block, gpu)),
                None => self.job.far().expose(block).map(Some),
            }
        }
    }

    /// Between two other ranks the data pass through this one. It is complete on return.
    unsafe fn relay(&'static self, dst: Place, src: Place, shape: &Shape) -> Result<()> {
        const PIECE: usize = 8 << 20;
        let mut buffer = vec![0u8; shape.block().min(PIECE)];
        let here = Place::unchecked(buffer.as_mut_ptr() as usize);
        let hop = |to, from, bytes| {
            let (ticket, done) = ticket();
            // SAFETY: the buffer outlives the wait, unless the job is ending.
            unsafe { self.copy_far(to, from, &Shape::contiguous(bytes), ticket) }?;
            self.job.wait_until_done(&done)
        };
        shape.try_for_each_run(|to, from, bytes| {
            (0..bytes).step_by(PIECE).try_for_each(|at| {
                hop(here, src.past(from + at), PIECE.min(bytes - at))?;
                hop(dst.past(to + at), here, PIECE.min(bytes - at))
            })
        })
    }

    /// Sets how this rank answers the other nodes.
    pub(crate) fn serve_other_nodes(&'static self) {
        if let Some(network) = self.job.network() {
            self.serve_names(network);
            self.serve_runs(network);
            self.serve_atomics(network);
            self.serve_pipeline(network);
            self.serve_trace(network);
        }
    }
}
