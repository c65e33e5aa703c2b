//! Between nodes, for a GPU's memory that the network does not reach: piece by piece through pinned
//! buffers, with the copies at both ends and the network all at work together.
//!
//! The rank that starts a transfer packs rows into a buffer, or unpacks them from it. If the other
//! end is registered and contiguous, it reads or writes that itself. Otherwise it asks the owner,
//! who moves the piece between that buffer and one of its own, and packs or unpacks in turn.

use super::buffers::{BUFFER_BYTES, Buffer, POOL_BYTES, Pool};
use super::{ACCEPTED, Far, REFUSED};
use crate::Runtime;
use diomp_base::{Counter, Result, Shape};
use diomp_device::Rows;
use diomp_device::cpu::copy_rows;
use diomp_device::gpu::{self, Gpu};
use diomp_net::network::{Direction, Network, Question, Remote, Service, Ticket, past};
use diomp_net::wire::Writer;

/// Two pools, or ranks that all send at once would each hold what the others need.
pub(crate) struct Pipeline {
    own: Pool,
    for_others: Pool,
}

/// One end of a piece, whose rows lie side by side in a buffer.
#[derive(Clone, Copy)]
struct End {
    address: usize,
    pitch: usize,
    bytes: usize,
    count: usize,
}

impl End {
    fn size(self) -> usize {
        self.bytes * self.count
    }

    fn extent(self) -> usize {
        self.pitch.saturating_mul(self.count.saturating_sub(1)).saturating_add(self.bytes)
    }

    fn into_buffer(self, buffer: &Buffer) -> Rows {
        let single = Rows::single(buffer.address(), self.address, self.bytes);
        Rows { from_pitch: self.pitch, count: self.count, ..single }
    }

    fn out_of_buffer(self, buffer: &Buffer) -> Rows {
        let single = Rows::single(self.address, buffer.address(), self.bytes);
        Rows { to_pitch: self.pitch, count: self.count, ..single }
    }
}

/// The destination and the source of each piece.
fn pieces(rows: Rows) -> impl Iterator<Item = (End, End)> {
    let together = (BUFFER_BYTES / rows.bytes).max(1);
    let starts = (0..rows.count).step_by(together);
    starts.flat_map(move |row| {
        (0..rows.bytes).step_by(BUFFER_BYTES).map(move |at| {
            let (bytes, count) =
                (BUFFER_BYTES.min(rows.bytes - at), together.min(rows.count - row));
            let end = |start, pitch| End { address: start + row * pitch + at, pitch, bytes, count };
            (end(rows.to, rows.to_pitch), end(rows.from, rows.from_pitch))
        })
    })
}

impl Runtime {
    pub(crate) fn pipeline(&self) -> Result<&Pipeline> {
        let pool = || -> Result<Pool> {
            let base = match self.memory.any_gpu() {
                Some(gpu) => gpu.allocate_pinned(POOL_BYTES)?,
                None => vec![0u8; POOL_BYTES].leak().as_mut_ptr() as usize,
            };
            // SAFETY: it is never freed.
            Ok(Pool::new(base, unsafe { self.job.far().expose(base..base + POOL_BYTES) }?))
        };
        let made = self.pipeline.get_or_init(|| Ok(Pipeline { own: pool()?, for_others: pool()? }));
        made.as_ref().map_err(Clone::clone)
    }

    /// `gpu` holds the local end, if one does.
    ///
    /// # Safety
    /// As for [`Self::copy_far`].
    pub(super) unsafe fn copy_pipelined(
        &'static self,
        (direction, far, gpu): (Direction, Far, Option<&'static Gpu>),
        (dst, src): (usize, usize),
        shape: &Shape,
        done: Ticket,
    ) -> Result<()> {
        let pool = &self.pipeline()?.own;
        self.stats.add(Counter::PipelinedBytes, shape.bytes());
        diomp_trace::route("network, pinned buffers");
        for (to, from) in Rows::of(dst, src, shape).flat_map(pieces) {
            self.job.wait_for_network(|| !pool.is_congested())?;
            let done = done.clone();
            pool.take(move |buffer| match direction {
                Direction::Put => self.move_rows(gpu, from.into_buffer(&buffer), move || {
                    self.exchange(direction, far, to, buffer, move |_| drop(done));
                }),
                Direction::Get => self.exchange(direction, far, from, buffer, move |buffer| {
                    self.move_rows(gpu, to.out_of_buffer(&buffer), || drop((buffer, done)));
                }),
            });
        }
        Ok(())
    }

    /// Between `buffer` and the `remote` end.
    fn exchange(
        &'static self,
        direction: Direction,
        far: Far,
        remote: End,
        buffer: Buffer,
        then: impl FnOnce(Buffer) + Send + Sync + 'static,
    ) {
        let (local, here) = (buffer.first(remote.size()), buffer.remote());
        let done = Ticket::new(|| then(buffer));
        if far.is_registered && remote.count == 1 {
            let there = past(far.origin, remote.address);
            // SAFETY: the ticket keeps the buffer.
            return unsafe { self.job.far().transfer(direction, far.rank, local, there, done) };
        }
        let End { address, pitch, bytes, count } = remote;
        let words = [direction as usize, address, pitch, bytes, count].map(|word| word as u64);
        let body = Writer::words(words.into_iter().chain([here.address, here.key]));
        self.request_access(far.rank, Service::Pipeline, body, done, |_| {});
    }

    /// The rows are valid until `then` is called, as the transfer's ticket or an exposure vouches.
    fn move_rows(&self, gpu: Option<&Gpu>, rows: Rows, then: impl FnOnce() + Send + 'static) {
        let Some(gpu) = gpu else {
            // SAFETY: as above.
            unsafe { copy_rows(&rows) };
            return then();
        };
        // SAFETY: as above.
        unsafe { gpu.start_copy([rows], Box::new(then)) };
        self.job.attend();
    }

    pub(super) fn serve_pipeline(&'static self, network: &'static Network) {
        network.serve_later(Service::Pipeline, move |_, question, mut request| {
            let [direction, address, pitch, bytes, count] = request.words().map(|it| it as usize);
            let (end, [address, key]) = (End { address, pitch, bytes, count }, request.words());
            if bytes.saturating_mul(count) > BUFFER_BYTES {
                return network.answer(question, Writer::words([REFUSED]));
            }
            let (is_put, theirs) = (direction == Direction::Put as usize, Remote { address, key });
            match self.pipeline() {
                Ok(pipeline) => pipeline.for_others.take(move |buffer| match is_put {
                    true => self.take_piece(question, theirs, end, buffer),
                    false => self.give_piece(question, theirs, end, buffer),
                }),
                Err(error) => network.fail(error),
            }
        });
    }

    fn take_piece(&'static self, question: Question, theirs: Remote, end: End, buffer: Buffer) {
        let (network, rank, local) = (self.job.far(), question.rank, buffer.first(end.size()));
        let unpack = move || {
            if !network.is_exposed(end.address, end.extent()) {
                return network.answer(question, Writer::words([REFUSED]));
            }
            self.move_rows(gpu::of_chunk(end.address), end.out_of_buffer(&buffer), move || {
                network.answer(question, Writer::words([ACCEPTED]));
                drop(buffer);
            });
        };
        // SAFETY: the ticket keeps the buffer.
        unsafe { network.transfer(Direction::Get, rank, local, theirs, Ticket::new(unpack)) };
    }

    fn give_piece(&'static self, question: Question, theirs: Remote, end: End, buffer: Buffer) {
        let (network, rank, local) = (self.job.far(), question.rank, buffer.first(end.size()));
        if !network.is_exposed(end.address, end.extent()) {
            return network.answer(question, Writer::words([REFUSED]));
        }
        self.move_rows(gpu::of_chunk(end.address), end.into_buffer(&buffer), move || {
            let sent = Ticket::new(move || {
                network.answer(question, Writer::words([ACCEPTED]));
                drop(buffer);
            });
            // SAFETY: the ticket keeps the buffer.
            unsafe { network.transfer(Direction::Put, rank, local, theirs, sent) };
        });
    }
}
