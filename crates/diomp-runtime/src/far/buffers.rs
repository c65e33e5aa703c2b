//! Buffers that both a GPU and the network reach. Whoever finds none free leaves a continuation.

use diomp_net::network::{Remote, past};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ops::Range;

/// Small enough for a transfer of a few megabytes to overlap its stages.
pub(super) const BUFFER_BYTES: usize = 512 << 10;
const BUFFERS: usize = 16;
pub(super) const POOL_BYTES: usize = BUFFERS * BUFFER_BYTES;

type Waiter = Box<dyn FnOnce(Buffer) + Send>;

pub(super) struct Pool {
    base: usize,
    remote: Remote,
    state: Mutex<(Vec<usize>, VecDeque<Waiter>)>,
}

/// It goes back when it is dropped.
pub(super) struct Buffer {
    pool: &'static Pool,
    offset: usize,
}

impl Pool {
    /// Of the [`POOL_BYTES`] at `base`.
    pub fn new(base: usize, remote: Remote) -> Self {
        let offsets = (0..POOL_BYTES).step_by(BUFFER_BYTES).collect();
        Self { base, remote, state: Mutex::new((offsets, VecDeque::new())) }
    }

    /// Calls `then` now, or on the thread that gives a buffer back.
    pub fn take(&'static self, then: impl FnOnce(Buffer) + Send + 'static) {
        let mut state = self.state.lock();
        let Some(offset) = state.0.pop() else { return state.1.push_back(Box::new(then)) };
        drop(state);
        then(Buffer { pool: self, offset });
    }

    pub fn is_congested(&self) -> bool {
        self.state.lock().1.len() >= 64 * BUFFERS
    }
}

impl Buffer {
    pub fn address(&self) -> usize {
        self.pool.base + self.offset
    }

    pub fn first(&self, bytes: usize) -> Range<usize> {
        self.address()..self.address() + bytes
    }

    pub fn remote(&self) -> Remote {
        past(self.pool.remote, self.offset)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        let Some(waiter) = state.1.pop_front() else { return state.0.push(self.offset) };
        drop(state);
        waiter(Buffer { ..*self });
    }
}
