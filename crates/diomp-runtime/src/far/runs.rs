//! Short runs of bytes, packed into messages: strided transfers, and a small put with its signal.

use super::{Far, accepted, guarded};
use crate::medium::copy_now;
use crate::{Atomic, Runtime};
use diomp_base::{Result, Shape};
use diomp_device::gpu::{self, Gpu};
use diomp_net::network::{Direction, MAX_PAYLOAD, Network, Service, Ticket, past};
use diomp_net::wire::{Reader, Writer};
use std::ops::Range;

/// A request has the size of a run, the lowest and the highest address, a signal's address or
/// zero, and what to add to it. Then come the runs: an address, and in a put the bytes.
const HEADER: usize = 5 * 8;

/// A run's address at its owner and here.
type Run = (usize, usize);

fn request(size: usize, runs: &[Run], (signal, value): (usize, u64)) -> Writer {
    let remote = || runs.iter().map(|(remote, _)| *remote);
    let bounds = [size, remote().min().unwrap_or(signal), remote().max().unwrap_or(signal), signal];
    Writer::words(bounds.map(|word| word as u64).into_iter().chain([value]))
}

/// # Safety
/// As for [`copy_now`].
unsafe fn append(message: &mut Writer, gpu: Option<&Gpu>, address: usize, size: usize) {
    let start = message.0.len();
    // SAFETY: the caller's contract.
    unsafe {
        if gpu.is_none() {
            return message.memory(address, size);
        }
        message.0.resize(start + size, 0);
        copy_now(gpu, message.0[start..].as_mut_ptr() as usize, address, size);
    }
}

impl Runtime {
    /// The most that [`Self::put_runs`] takes as one run. A put with a signal to another node has
    /// copied a source of up to this size when it returns.
    pub const LONGEST_RUN: usize = MAX_PAYLOAD - HEADER - 8;

    /// # Safety
    /// As for [`Self::copy_far`].
    pub(super) unsafe fn copy_runs(
        &'static self,
        (direction, rank, gpu): (Direction, usize, Option<&'static Gpu>),
        (dst, src): (usize, usize),
        shape: &Shape,
        done: Ticket,
    ) -> Result<()> {
        let size = shape.block();
        let most = (MAX_PAYLOAD - HEADER) / (8 + size);
        let (mut runs, mut left) = (Vec::new(), shape.bytes() / size);
        shape.try_for_each_run(|to, from, _| {
            runs.push(if direction == Direction::Put {
                (dst + to, src + from)
            } else {
                (src + from, dst + to)
            });
            left -= 1;
            if runs.len() == most || left == 0 {
                self.wait_for_room()?;
                let runs = std::mem::take(&mut runs);
                // SAFETY: the caller's contract.
                unsafe {
                    match direction {
                        Direction::Put => {
                            self.put_runs((rank, gpu), size, &runs, (0, 0), done.clone())
                        }
                        Direction::Get => self.get_runs((rank, gpu), size, runs, done.clone()),
                    }
                }
            }
            Ok(())
        })
    }

    /// Then adds to `signal`, an address and a value, unless the address is zero. It never waits.
    ///
    /// # Safety
    /// The runs are readable, on `gpu` if that is given, and fit in one message.
    pub(crate) unsafe fn put_runs(
        &'static self,
        (rank, gpu): (usize, Option<&Gpu>),
        size: usize,
        runs: &[Run],
        signal: (usize, u64),
        done: Ticket,
    ) {
        let mut body = request(size, runs, signal);
        for &(remote, local) in runs {
            body.word(remote as u64);
            // SAFETY: the caller's contract.
            unsafe { append(&mut body, gpu, local, size) };
        }
        self.request_access(rank, Service::PutRuns, body, done, |_| {});
    }

    /// A put between hosts' memories and then its signal, where the network writes ahead.
    ///
    /// # Safety
    /// `src` is readable until `done` is dropped.
    pub(crate) unsafe fn put_ahead_of_signal(
        &'static self,
        (far, dst): (Far, usize),
        src: Range<usize>,
        signal: (usize, u64),
        done: Ticket,
    ) {
        let write = (src, past(far.origin, dst), done.clone());
        let request = (far.rank, Service::PutRuns, request(0, &[], signal));
        let on_reply = self.on_access(far.rank, done, |_| {});
        // SAFETY: the caller's contract.
        unsafe { self.job.far().request_after_write(write, request, on_reply) };
    }

    unsafe fn get_runs(
        &'static self,
        (rank, gpu): (usize, Option<&'static Gpu>),
        size: usize,
        runs: Vec<Run>,
        done: Ticket,
    ) {
        let mut body = request(size, &runs, (0, 0));
        runs.iter().for_each(|(remote, _)| body.word(*remote as u64));
        self.request_access(rank, Service::GetRuns, body, done, move |reply| {
            for ((_, local), bytes) in runs.into_iter().zip(reply.0.chunks_exact(size)) {
                // SAFETY: valid until the ticket is dropped.
                unsafe { copy_now(gpu, local, bytes.as_ptr() as usize, size) };
            }
        });
    }

    pub(super) fn request_access(
        &'static self,
        rank: usize,
        service: Service,
        body: Writer,
        done: Ticket,
        then: impl FnOnce(Reader) + Send + 'static,
    ) {
        self.job.far().request(rank, service, body, self.on_access(rank, done, then));
    }

    fn on_access(
        &'static self,
        rank: usize,
        done: Ticket,
        then: impl FnOnce(Reader) + Send + 'static,
    ) -> impl FnOnce(&[u8]) + Send + 'static {
        move |reply| match accepted(rank, reply) {
            Ok(reply) => {
                then(reply);
                drop(done);
            }
            Err(error) => {
                std::mem::forget(done);
                self.job.far().fail(error);
            }
        }
    }

    pub(super) fn serve_runs(&'static self, network: &'static Network) {
        let bounds = |request: &mut Reader| {
            let (size, lowest, highest) = (request.size(), request.size(), request.size());
            (size, lowest, highest.wrapping_sub(lowest).saturating_add(size))
        };
        network.serve(Service::PutRuns, move |_, mut request| {
            let (size, lowest, extent) = bounds(&mut request);
            let (signal, value) = (request.size(), request.word());
            let put = |_: &mut Writer| {
                let gpu = gpu::of_chunk(lowest);
                for run in request.0.chunks_exact(8 + size) {
                    // SAFETY: between the bounds, in an exposed buffer.
                    unsafe { copy_now(gpu, Reader(run).size(), run[8..].as_ptr() as usize, size) };
                }
                if signal != 0 {
                    let is_on_gpu = gpu::of_chunk(signal).is_some();
                    // SAFETY: exposed, and the sender checked its alignment.
                    unsafe { Atomic::signal(value).apply_on(is_on_gpu, signal) }?;
                }
                Ok(())
            };
            match signal == 0 || network.is_exposed(signal, 8) {
                true => guarded(self, lowest, extent, put),
                false => Writer::words([super::REFUSED]),
            }
        });
        network.serve(Service::GetRuns, move |_, mut request| {
            let (size, lowest, extent) = bounds(&mut request);
            request.words::<2>();
            guarded(self, lowest, extent, |reply| {
                let gpu = gpu::of_chunk(lowest);
                for run in request.0.chunks_exact(8) {
                    // SAFETY: as above.
                    unsafe { append(reply, gpu, Reader(run).size(), size) };
                }
                Ok(())
            })
        });
    }
}
