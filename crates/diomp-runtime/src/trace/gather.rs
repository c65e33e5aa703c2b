//! How a rank's record reaches rank 0: through shared memory within a node, and else in pieces that
//! rank 0 asks for. It waits in its own way, since other waits give up once the job has failed.

use super::{LONGEST_SALVAGE, Tracer, wire};
use crate::Runtime;
use diomp_base::Result;
use diomp_device::{Handle, PAGE, SharedMemory};
use diomp_net::network::{Network, Reply, Service};
use diomp_net::wire::{Reader, Writer};
use diomp_segment::{Directory, GlobalMemory};
use diomp_trace::Record;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// The key of a rank's offer among its notices. No group has this number.
const NOTICE: u64 = 2;

/// A request is one of these, and an offset.
const LOOK: u64 = 0;
const SEAL: u64 = 1;
const READ: u64 = 2;

const PIECE: usize = 8192;
const PIECES_AT_ONCE: usize = 128;

/// After a failure, ranks have this long to make their records, and then for each answer.
const TO_SEAL: Duration = Duration::from_secs(3);
const TO_ANSWER: Duration = Duration::from_millis(500);
/// Rank 0 stops this long before the others cease to wait for it.
const TO_FINISH: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) enum Patience {
    WhileJobRuns,
    AfterFailure(Instant),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offer {
    /// The rank does not record.
    Nothing,
    Later,
    Ready {
        memory: Handle,
        bytes: usize,
    },
}

impl Offer {
    pub fn post(self, memory: &GlobalMemory) -> Result<()> {
        if self == Self::Nothing {
            memory.remove_notice(NOTICE);
            return Ok(());
        }
        memory.post_notice(NOTICE, self.to_words())
    }

    fn posted_in(directory: &Directory) -> Self {
        Self::from_words(directory.notice(NOTICE).unwrap_or_default())
    }

    fn to_words(self) -> [u64; 3] {
        match self {
            Self::Nothing => [0; 3],
            Self::Later => [1, 0, 0],
            Self::Ready { memory, bytes } => [2, memory.to_word(), bytes as u64],
        }
    }

    fn from_words([state, memory, bytes]: [u64; 3]) -> Self {
        match state {
            0 => Self::Nothing,
            1 => Self::Later,
            _ => Self::Ready { memory: Handle::from_word(memory), bytes: bytes as usize },
        }
    }
}

/// What a far rank says of itself.
pub(super) struct Status {
    pub offer: Offer,
    /// By its own clock.
    pub now: u64,
    pub started: u64,
}

/// `range` starts at a word, and is rounded up to one.
fn read(memory: &SharedMemory, range: Range<usize>) -> Writer {
    let words = memory.words().get(range.start / 8..range.end.div_ceil(8)).unwrap_or_default();
    Writer::words(words.iter().map(|word| word.load(Relaxed)))
}

fn share(record: Record) -> Result<(SharedMemory, usize)> {
    let mut bytes = wire::encode(record).0;
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let memory = SharedMemory::create("diomp-trace", bytes.len().next_multiple_of(PAGE))?;
    memory.allocate(0..bytes.len())?;
    for (word, bytes) in memory.words().iter().zip(bytes.chunks(8)) {
        word.store(Reader(bytes).word(), Relaxed);
    }
    Ok((memory, bytes.len()))
}

impl Runtime {
    /// Ends this rank's recording, and leaves its record for rank 0 to take.
    pub(super) fn offer_record(&self, tracer: &Tracer) -> Result<()> {
        match tracer.sealed.get_or_init(|| share(diomp_trace::seal())) {
            Ok((memory, bytes)) => {
                Offer::Ready { memory: memory.handle(), bytes: *bytes }.post(self.memory)
            }
            Err(error) => {
                Offer::Nothing.post(self.memory)?;
                Err(error.clone().about("its part of the trace"))
            }
        }
    }

    /// A rank that does not record answers too, as the setting may not have reached every node.
    pub(crate) fn serve_trace(&'static self, network: &Network) {
        network.serve(Service::Trace, |_, mut request| {
            let (verb, offset, tracer) = (request.word(), request.size(), self.tracer.as_ref());
            if verb == READ {
                let sealed = tracer.and_then(|tracer| tracer.sealed.get()?.as_ref().ok());
                return sealed.map_or_else(Writer::default, |(memory, bytes)| {
                    read(memory, offset..offset.saturating_add(PIECE).min(*bytes))
                });
            }
            tracer.inspect(|tracer| _ = tracer.is_asked.fetch_or(verb == SEAL, SeqCst));
            let (now, offer) = (diomp_trace::now(), Offer::posted_in(self.memory.directory()));
            let started = tracer.map_or(now, |tracer| tracer.started);
            Writer::words([now, started].into_iter().chain(offer.to_words()))
        });
    }

    /// Has the far ranks make their records side by side, although they have not exited.
    pub(super) fn ask_for_records(&self) {
        for rank in (0..self.job.size()).filter(|rank| !self.job.is_near(*rank)) {
            self.request(rank, SEAL, 0);
        }
    }

    /// Opens the connection, without waiting for that.
    pub(super) fn greet(&self, rank: usize) {
        self.request(rank, LOOK, 0);
    }

    /// None if the far `rank` does not answer.
    pub(super) fn status_of(&self, rank: usize, patience: Patience) -> Option<Status> {
        let reply = self.request(rank, LOOK, 0);
        let mut reader = Reader(self.await_reply(rank, &reply, patience)?);
        let [now, started] = reader.words();
        Some(Status { now, started, offer: Offer::from_words(reader.words()) })
    }

    pub(super) fn offer_of(&self, rank: usize, patience: Patience) -> Option<Offer> {
        match self.job.is_near(rank) {
            true => self.peers.directory(rank).ok().map(Offer::posted_in),
            false => self.status_of(rank, patience).map(|status| status.offer),
        }
    }

    /// Its error is the last offer, if there was one.
    pub(super) fn fetch_record(
        &self,
        rank: usize,
        patience: Patience,
    ) -> Result<Record, Option<Offer>> {
        let asked = Instant::now();
        let (memory, bytes) = loop {
            match self.offer_of(rank, patience) {
                _ if self.is_out_of(patience, asked) => return Err(None),
                Some(Offer::Ready { memory, bytes }) => break (memory, bytes),
                Some(Offer::Later) => std::thread::sleep(super::PAUSE),
                other => return Err(other),
            }
        };
        let bytes = match self.job.is_near(rank) {
            true => SharedMemory::attach(memory).ok().map(|memory| read(&memory, 0..bytes).0),
            false => self.fetch_far(rank, bytes, patience),
        };
        bytes.map(|bytes| wire::decode(Reader(&bytes))).ok_or(None)
    }

    fn fetch_far(&self, rank: usize, bytes: usize, patience: Patience) -> Option<Vec<u8>> {
        let mut all = Vec::with_capacity(bytes);
        for first in (0..bytes).step_by(PIECE * PIECES_AT_ONCE) {
            let offsets = (first..bytes).step_by(PIECE).take(PIECES_AT_ONCE);
            let replies: Vec<_> = offsets.map(|offset| self.request(rank, READ, offset)).collect();
            for reply in &replies {
                all.extend_from_slice(self.await_reply(rank, reply, patience)?);
            }
        }
        (all.len() == bytes).then_some(all)
    }

    fn request(&self, rank: usize, verb: u64, offset: usize) -> Reply {
        self.job.far().ask(rank, Service::Trace, Writer::words([verb, offset as u64]))
    }

    fn await_reply<'a>(
        &self,
        rank: usize,
        reply: &'a Reply,
        patience: Patience,
    ) -> Option<&'a [u8]> {
        let (network, asked) = (self.job.far(), Instant::now());
        while reply.get().is_none() {
            if network.loss_of(rank).is_some() || self.is_out_of(patience, asked) {
                return None;
            }
            match asked.elapsed() < super::PAUSE {
                true => std::thread::yield_now(),
                false => std::thread::sleep(super::PAUSE / 20),
            }
            network.poll();
        }
        reply.get()
    }

    fn is_out_of(&self, patience: Patience, asked: Instant) -> bool {
        match patience {
            Patience::WhileJobRuns => self.job.has_failed(),
            Patience::AfterFailure(failed) => {
                let deadline = (failed + TO_SEAL).max(asked + TO_ANSWER);
                Instant::now() > deadline.min(failed + LONGEST_SALVAGE - TO_FINISH)
            }
        }
    }
}
