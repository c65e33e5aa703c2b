//! A connection's incoming frames. Headers and short data pass through a buffer, and the rest of
//! long data goes straight to its place.

use super::address::Address;
use super::connection::Connection;
use super::frame::{Frame, HEADER};
use super::shared::Shared;
use super::socket::{self, span};
use crate::{MAX_MESSAGE, Remote};
use std::io;

pub const BUFFER: usize = HEADER + MAX_MESSAGE + 1024;
/// After this much the other connections get their turn.
const TURN: usize = 4 << 20;
const REFUSED: &str = "it has no such buffer";

/// The data of a write or of a read's answer, which have not all come.
#[derive(Clone, Copy)]
pub struct Incoming {
    sink: Sink,
    left: usize,
}

#[derive(Clone, Copy)]
enum Sink {
    /// Looked up for each piece, since the region may go meanwhile.
    Region {
        remote: Remote,
        is_ahead: bool,
    },
    Local(usize),
}

impl Incoming {
    /// None if it is refused.
    fn place(&self, shared: &Shared) -> Option<usize> {
        match self.sink {
            Sink::Region { remote, .. } => shared.find(remote, self.left),
            Sink::Local(address) => Some(address),
        }
    }
}

fn nonsense() -> io::Error {
    io::Error::other("it sent something that diomp does not")
}

impl Connection {
    pub fn receive(&mut self, shared: &mut Shared) -> io::Result<()> {
        let mut total = 0;
        loop {
            let direct = self.incoming.and_then(|it| Some(span(it.place(shared)?, it.left)));
            let room = &mut self.buffer[self.buffered..];
            let spans =
                [direct.unwrap_or(span(0, 0)), span(room.as_mut_ptr() as usize, room.len())];
            // SAFETY: a registered region or a read's destination, and the buffer.
            let count =
                unsafe { socket::receive(&self.socket, &spans[direct.is_none().into()..]) }?;
            if count == 0 {
                return Ok(());
            }
            let placed = count.min(spans[0].iov_len);
            self.advance(placed, shared);
            self.buffered += count - placed;
            self.parse(shared)?;
            total += count;
            let is_drained = count < spans[0].iov_len + spans[1].iov_len;
            if is_drained || total >= TURN {
                return Ok(());
            }
        }
    }

    fn parse(&mut self, shared: &mut Shared) -> io::Result<()> {
        let buffer = std::mem::take(&mut self.buffer);
        let mut rest = &buffer[..self.buffered];
        while let Some(used) = self.parse_next(rest, shared)? {
            rest = &rest[used..];
        }
        let unused = self.buffered - rest.len()..self.buffered;
        (self.buffered, self.buffer) = (unused.len(), buffer);
        self.buffer.copy_within(unused, 0);
        Ok(())
    }

    /// Returns how many of `bytes` it used, or None if it needs more.
    fn parse_next(&mut self, bytes: &[u8], shared: &mut Shared) -> io::Result<Option<usize>> {
        if self.peer.is_none() {
            let [mine, theirs, ..] = bytes.as_chunks().0 else { return Ok(None) };
            self.peer = Address::parse(theirs).filter(|_| shared.address.matches(mine));
            return self.peer.map(|_| Some(2 * Address::BYTES)).ok_or_else(nonsense);
        }
        if let Some(incoming) = self.incoming {
            let count = bytes.len().min(incoming.left);
            if let Some(place) = incoming.place(shared) {
                // SAFETY: a registered region or a read's destination, with room for what is left.
                unsafe { (place as *mut u8).copy_from(bytes.as_ptr(), count) };
            }
            self.advance(count, shared);
            return Ok(self.incoming.is_none().then_some(count).or((count > 0).then_some(count)));
        }
        let Some((header, body)) = bytes.split_first_chunk() else { return Ok(None) };
        match Frame::decode(header).ok_or_else(nonsense)? {
            Frame::Message(length @ ..=MAX_MESSAGE) => {
                let message = body.get(..length).inspect(|message| shared.deliver(message));
                return Ok(message.map(|_| HEADER + length));
            }
            Frame::Message(_) => return Err(nonsense()),
            Frame::Write { remote, bytes, is_ahead } => {
                self.incoming =
                    Some(Incoming { sink: Sink::Region { remote, is_ahead }, left: bytes });
            }
            Frame::Read { remote, bytes } => self.answer_read(remote, bytes, shared),
            Frame::Data(bytes) => {
                let into = self.awaited.front().and_then(|(_, into)| *into);
                let into = into.filter(|into| into.bytes == bytes).ok_or_else(nonsense)?;
                self.incoming = Some(Incoming { sink: Sink::Local(into.address), left: bytes });
            }
            answer @ (Frame::Receipt | Frame::Refusal) => {
                let (token, _) = self.awaited.pop_front().ok_or_else(nonsense)?;
                let is_done = answer == Frame::Receipt;
                shared.complete(token, is_done.then_some(0).ok_or_else(|| REFUSED.into()));
            }
        }
        Ok(Some(HEADER))
    }

    fn answer_read(&mut self, remote: Remote, bytes: usize, shared: &Shared) {
        self.is_awaited = true;
        let Some(address) = shared.find(remote, bytes) else {
            return self.output.push_frame(Frame::Refusal);
        };
        self.output.push_frame(Frame::Data(bytes));
        // SAFETY: it lies in that region.
        unsafe { self.output.push_memory(address, bytes, Some(remote.key)) };
    }

    /// Counts `bytes` of the incoming data, and finishes the operation with the last.
    fn advance(&mut self, bytes: usize, shared: &mut Shared) {
        let Some(incoming) = &mut self.incoming else { return };
        incoming.left -= bytes;
        match &mut incoming.sink {
            Sink::Local(address) => *address += bytes,
            Sink::Region { remote, .. } => {
                remote.address = remote.address.saturating_add(bytes as u64);
            }
        }
        let Some(ended) = self.incoming.take_if(|incoming| incoming.left == 0) else { return };
        if let Sink::Region { is_ahead, .. } = ended.sink {
            // Its end is in the region only if all of it was.
            let is_written = ended.place(shared).is_some();
            self.output.push_frame(if is_written { Frame::Receipt } else { Frame::Refusal });
            self.is_awaited |= !is_ahead;
        } else if let Some((token, _)) = self.awaited.pop_front() {
            shared.complete(token, Ok(0));
        }
    }
}
