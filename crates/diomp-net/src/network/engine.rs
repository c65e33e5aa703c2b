//! The endpoint, and the queues in front of it. It is used under one lock, and runs no callback:
//! what arrives or completes is handed back as an [`Event`].

use super::pace::Pace;
use super::regions::{Exposed, Pool, check_on_host, past};
use super::{Direction, OnReply, Ticket};
use diomp_base::Result;
use diomp_device::{cpu, gpu};
use diomp_fabric::{Completion, Descriptor, Endpoint, Local, MAX_MESSAGE, Operation, Peer, Remote};
use rustc_hash::FxHashMap;
use slab::Slab;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

const RECEIVE_BUFFERS: usize = 32;
/// For providers that send only from registered memory.
const BOUNCE_BUFFERS: usize = 32;
const BOUNCE_BYTES: usize = 128 << 10;

pub(super) struct Transfer {
    pub direction: Direction,
    pub local: usize,
    pub remote: Remote,
    pub bytes: usize,
    pub ticket: Ticket,
    /// A message that arrives after a put's bytes, where `Traits::writes_ahead`.
    pub then: Option<Vec<u8>>,
}

pub(super) enum Event {
    Received(Vec<u8>),
    Finished(Ticket),
    /// An operation failed, towards this rank if it is known.
    Failed(Option<usize>, String),
}

pub(super) struct Message {
    pub bytes: Vec<u8>,
    /// See `Operation::SendSoon`.
    pub can_wait: bool,
}

struct Link {
    peer: Peer,
    messages: VecDeque<Message>,
    transfers: VecDeque<Transfer>,
    pace: Pace,
    /// What is queued or posted, and the requests that have no reply yet.
    unfinished: usize,
    silent_for: Duration,
}

enum Posted {
    Receive(Local),
    Send { rank: usize, _message: Message, bounce: Option<Local> },
    Transfer { rank: usize, piece: Transfer, bounce: Option<Local>, started: Option<Instant> },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub messages: usize,
    pub probes: usize,
    pub transfers: usize,
    /// Of transfers.
    pub bytes: usize,
}

pub(super) struct Engine {
    pub endpoint: Endpoint,
    pub exposed: Exposed,
    pub addresses: Vec<Box<[u8]>>,
    pub counts: Counts,
    links: FxHashMap<usize, Link>,
    /// The ranks whose links have something queued.
    backlog: VecDeque<usize>,
    posted: Slab<Posted>,
    requests: Slab<(usize, OnReply)>,
    idle_receives: Pool,
    bounce: Pool,
    /// The sum over all links.
    unfinished: usize,
    completions: Vec<Completion>,
    /// Waiting for the next poll.
    events: Vec<Event>,
}

impl Engine {
    pub fn new(mut endpoint: Endpoint, addresses: Vec<Box<[u8]>>) -> Result<Self> {
        let bounces = if endpoint.traits().needs_local_regions { BOUNCE_BUFFERS } else { 0 };
        Ok(Self {
            idle_receives: Pool::new(&mut endpoint, RECEIVE_BUFFERS, MAX_MESSAGE)?,
            bounce: Pool::new(&mut endpoint, bounces, BOUNCE_BYTES)?,
            endpoint,
            exposed: Exposed::default(),
            addresses,
            counts: Counts::default(),
            links: FxHashMap::default(),
            backlog: VecDeque::new(),
            posted: Slab::new(),
            requests: Slab::new(),
            unfinished: 0,
            completions: Vec::new(),
            events: Vec::new(),
        })
    }

    pub fn unfinished(&self) -> usize {
        self.unfinished
    }

    pub fn connections(&self) -> usize {
        self.links.len()
    }

    /// Whether only another poll will move things on, with nothing to wake the poller.
    pub fn needs_polling(&self) -> bool {
        !self.backlog.is_empty() || !self.events.is_empty()
    }

    pub fn send(&mut self, rank: usize, message: Message, is_probe: bool) {
        *if is_probe { &mut self.counts.probes } else { &mut self.counts.messages } += 1;
        self.enqueue(rank, message, |link, message| link.messages.push_back(message));
    }

    /// # Safety
    /// The local range is valid until the ticket is dropped.
    pub unsafe fn transfer(&mut self, rank: usize, transfer: Transfer) {
        self.counts.transfers += 1;
        self.counts.messages += usize::from(transfer.then.is_some());
        self.counts.bytes += transfer.bytes;
        self.enqueue(rank, transfer, |link, transfer| link.transfers.push_back(transfer));
    }

    /// Returns the number that the reply will carry.
    pub fn open_request(&mut self, rank: usize, on_reply: OnReply) -> usize {
        if let Some(link) = self.link(rank) {
            link.unfinished += 1;
            self.unfinished += 1;
        }
        self.requests.insert((rank, on_reply))
    }

    pub fn close_request(&mut self, number: usize) -> Option<OnReply> {
        let (rank, on_reply) = self.requests.try_remove(number)?;
        self.finish(rank, true);
        Some(on_reply)
    }

    pub fn heard_from(&mut self, rank: usize) {
        self.links.entry(rank).and_modify(|link| link.silent_for = Duration::ZERO);
    }

    /// The ranks from which something is expected.
    pub fn awaited(&self) -> Vec<usize> {
        self.links.iter().filter(|(_, link)| link.unfinished > 0).map(|(rank, _)| *rank).collect()
    }

    /// The awaited ranks whose connections have ended, and why.
    pub fn cut_off(&self) -> Vec<(usize, String)> {
        let loss = |rank| Some((rank, self.endpoint.loss_of(self.links[&rank].peer)?.into()));
        self.awaited().into_iter().filter_map(loss).collect()
    }

    /// Adds `passed` to the silence of each awaited rank, and returns those that reach `limit`.
    pub fn fallen_silent(&mut self, passed: Duration, limit: Duration) -> Vec<usize> {
        let is_silent = |(rank, link): (&usize, &mut Link)| {
            link.silent_for =
                if link.unfinished > 0 { link.silent_for + passed } else { Duration::ZERO };
            (link.silent_for >= limit).then_some(*rank)
        };
        self.links.iter_mut().filter_map(is_silent).collect()
    }

    pub fn poll(&mut self) -> Vec<Event> {
        let mut completions = std::mem::take(&mut self.completions);
        let polled = self.endpoint.poll(&mut completions);
        completions.drain(..).for_each(|completion| self.complete(completion));
        self.completions = completions;
        if let Err(error) = polled.and_then(|()| self.post_receives()) {
            self.events.push(Event::Failed(None, error.cause().into()));
        }
        for _ in 0..self.backlog.len() {
            let Some(rank) = self.backlog.pop_front() else { break };
            self.drain(rank);
        }
        std::mem::take(&mut self.events)
    }

    /// The connection itself is made by the first operation.
    fn link(&mut self, rank: usize) -> Option<&mut Link> {
        let slot = match self.links.entry(rank) {
            Entry::Occupied(link) => return Some(link.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let added = self.endpoint.add_peer(&self.addresses[rank]);
        let peer = added
            .map_err(|error| self.events.push(Event::Failed(Some(rank), error.cause().into())));
        Some(slot.insert(Link {
            peer: peer.ok()?,
            messages: VecDeque::new(),
            transfers: VecDeque::new(),
            pace: Pace::new(),
            unfinished: 0,
            silent_for: Duration::ZERO,
        }))
    }

    fn enqueue<T>(&mut self, rank: usize, work: T, push: impl FnOnce(&mut Link, T)) {
        // The ticket of what failed is never dropped, since that would report success.
        let Some(link) = self.link(rank) else { return std::mem::forget(work) };
        let is_in_backlog = !(link.messages.is_empty() && link.transfers.is_empty());
        push(link, work);
        link.unfinished += 1;
        self.unfinished += 1;
        if !is_in_backlog {
            self.drain(rank);
        }
    }

    /// Posts what the endpoint will take, and puts the link in the backlog if that is not all.
    fn drain(&mut self, rank: usize) {
        loop {
            match self.post_next(rank) {
                Ok(Some(true)) => {}
                Ok(Some(false)) => return self.backlog.push_back(rank),
                Ok(None) => return,
                Err(error) => {
                    return self.events.push(Event::Failed(Some(rank), error.cause().into()));
                }
            }
        }
    }

    /// None if nothing is queued, and otherwise whether the first in line was taken.
    fn post_next(&mut self, rank: usize) -> Result<Option<bool>> {
        let Some(link) = self.links.get_mut(&rank) else { return Ok(None) };
        let traits = self.endpoint.traits();
        let (needs_regions, most) = (traits.needs_local_regions, traits.max_transfer);
        let (address, mut bytes, is_source) = match (link.messages.front(), link.transfers.front())
        {
            (Some(Message { bytes, .. }), _) => (bytes.as_ptr() as usize, bytes.len(), true),
            (None, None) => return Ok(None),
            (None, Some(next)) => {
                let Some(piece) = link.pace.next_piece() else { return Ok(Some(false)) };
                (next.local, next.bytes.min(most).min(piece), next.direction == Direction::Put)
            }
        };

        let descriptor = match needs_regions || gpu::of_chunk(address).is_some() {
            true => self.exposed.find(address, bytes).map(|(descriptor, _)| descriptor),
            false => Some(Descriptor::default()),
        };
        let (local, bounce) = match descriptor {
            Some(descriptor) => (Local { address, bytes, descriptor }, None),
            None => {
                check_on_host(address)?;
                let Some(buffer) = self.bounce.take() else { return Ok(Some(false)) };
                bytes = bytes.min(buffer.bytes);
                if is_source {
                    // SAFETY: the buffer is ours, and the source is valid while it is queued.
                    unsafe { cpu::copy(buffer.address, address, bytes) };
                }
                (Local { bytes, ..buffer }, Some(buffer))
            }
        };

        let operation = match (link.messages.front(), link.transfers.front()) {
            (None, Some(next)) if next.then.is_some() && bytes == next.bytes => {
                Operation::WriteAhead(link.peer, local, next.remote)
            }
            (None, Some(next)) if is_source => Operation::Write(link.peer, local, next.remote),
            (None, Some(next)) => Operation::Read(link.peer, local, next.remote),
            (Some(Message { can_wait: true, .. }), _) => Operation::SendSoon(link.peer, local),
            _ => Operation::Send(link.peer, local),
        };
        // SAFETY: the entry made below keeps the memory, or the ticket that vouches for it.
        if !unsafe { self.endpoint.post(operation, self.posted.vacant_key()) }? {
            bounce.into_iter().for_each(|buffer| self.bounce.give(buffer));
            return Ok(Some(false));
        }

        if let Some(message) = link.messages.pop_front() {
            self.posted.insert(Posted::Send { rank, _message: message, bounce });
        } else if let Some(mut piece) = link.transfers.pop_front() {
            let has_sequel = bytes < piece.bytes || piece.then.is_some();
            link.unfinished += usize::from(has_sequel);
            self.unfinished += usize::from(has_sequel);
            if bytes < piece.bytes {
                link.transfers.push_front(Transfer {
                    local: piece.local + bytes,
                    remote: past(piece.remote, bytes),
                    bytes: piece.bytes - bytes,
                    ticket: piece.ticket.clone(),
                    then: piece.then.take(),
                    ..piece
                });
                piece.bytes = bytes;
            }
            link.messages.extend(piece.then.take().map(|bytes| Message { bytes, can_wait: false }));
            let started = link.pace.start(bytes);
            self.posted.insert(Posted::Transfer { rank, piece, bounce, started });
        }
        Ok(Some(true))
    }

    fn post_receives(&mut self) -> Result<()> {
        while let Some(buffer) = self.idle_receives.take() {
            // SAFETY: the pool's memory is never freed.
            if !unsafe { self.endpoint.post(Operation::Receive(buffer), self.posted.vacant_key()) }?
            {
                self.idle_receives.give(buffer);
                break;
            }
            self.posted.insert(Posted::Receive(buffer));
        }
        Ok(())
    }

    fn complete(&mut self, Completion { token, result }: Completion) {
        let Some(posted) = self.posted.try_remove(token) else { return };
        match (posted, result) {
            (Posted::Receive(buffer), received) => {
                // A receive fails when its sender dies, or on noise. Whoever needs that sender
                // finds out by asking, and then has its name.
                let bytes = received.unwrap_or(0).min(buffer.bytes);
                // SAFETY: the buffer is ours again.
                let message = unsafe { std::slice::from_raw_parts(buffer.address as _, bytes) };
                self.events.push(Event::Received(message.to_vec()));
                self.idle_receives.give(buffer);
            }
            (failed @ (Posted::Send { .. } | Posted::Transfer { .. }), Err(why)) => {
                if let Posted::Send { rank, .. } | Posted::Transfer { rank, .. } = failed {
                    self.events.push(Event::Failed(Some(rank), why));
                }
                std::mem::forget(failed);
            }
            (Posted::Send { rank, bounce, .. }, Ok(_)) => {
                bounce.into_iter().for_each(|buffer| self.bounce.give(buffer));
                self.finish(rank, false);
            }
            (Posted::Transfer { rank, piece, bounce, started }, Ok(_)) => {
                if let Some(buffer) = bounce {
                    if piece.direction == Direction::Get {
                        // SAFETY: the destination is valid until the ticket is dropped.
                        unsafe { cpu::copy(piece.local, buffer.address, piece.bytes) };
                    }
                    self.bounce.give(buffer);
                }
                self.links.entry(rank).and_modify(|link| link.pace.finish(piece.bytes, started));
                self.finish(rank, true);
                self.events.push(Event::Finished(piece.ticket));
            }
        }
    }

    fn finish(&mut self, rank: usize, peer_took_part: bool) {
        let Some(link) = self.links.get_mut(&rank) else { return };
        link.unfinished -= 1;
        self.unfinished -= 1;
        if peer_took_part {
            link.silent_for = Duration::ZERO;
        }
    }
}
