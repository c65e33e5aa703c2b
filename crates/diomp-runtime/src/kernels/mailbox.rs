//! The host's side of the slots in which kernels ask. `diomp/kernel_queue.h` has theirs.

use diomp_base::Result;
use diomp_device::gpu::Gpu;
use diomp_net::until;
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(super) const SLOTS: usize = 64;
const PAYLOAD: usize = 3968;

const DONE: u64 = 0;
const ASKED: u64 = 1;
const READ: u64 = 2;
const WRITE: u64 = 3;

/// `ompx_mailbox_t`
#[repr(C)]
pub(super) struct Mailbox {
    /// How many transfers there have been for a kernel's fence to complete, and how many are.
    pub started: AtomicU64,
    pub fenced: AtomicU64,
    unused: [u64; 14],
    pub slots: [Slot; SLOTS],
}

/// `ompx_slot_t`
#[repr(C)]
pub struct Slot {
    turn: AtomicU64,
    answer: AtomicU64,
    code: AtomicU64,
    what: AtomicU64,
    words: [AtomicU64; 8],
    address: AtomicU64,
    bytes: AtomicU64,
    unused: [u64; 2],
    payload: UnsafeCell<[u8; PAYLOAD]>,
}

// SAFETY: only the side whose turn it is touches the payload, and one task is the host's side.
unsafe impl Sync for Slot {}

impl Mailbox {
    pub fn new(gpu: Option<&Gpu>) -> Result<&'static Self> {
        let bytes = size_of::<Self>();
        let address = match gpu {
            Some(gpu) => gpu.allocate_pinned(bytes)?,
            None => vec![0u128; bytes / 16].leak().as_mut_ptr() as usize,
        };
        // SAFETY: aligned memory that is never freed, and zeros are valid.
        unsafe {
            (address as *mut Self).write_bytes(0, 1);
            Ok(&*(address as *const Self))
        }
    }
}

impl Slot {
    pub(super) fn is_asked(&self) -> bool {
        self.turn.load(Acquire) == ASKED
    }

    /// The kind of request, and its arguments.
    pub fn question(&self) -> (usize, [usize; 8]) {
        (
            self.what.load(Relaxed) as usize,
            self.words.each_ref().map(|it| it.load(Relaxed) as usize),
        )
    }

    pub(super) fn finish(&self, answer: u64, code: i32) {
        self.answer.store(answer, Relaxed);
        self.code.store(code as u64, Relaxed);
        self.turn.store(DONE, Release);
    }

    /// The bytes at `address`, if they are those in the payload.
    pub(super) fn carried(&self, address: usize, bytes: usize) -> Option<Vec<u8>> {
        let held = [&self.address, &self.bytes].map(|word| word.load(Relaxed) as usize);
        // SAFETY: it is the host's turn.
        let payload = unsafe { &*self.payload.get() };
        payload.get(..bytes).filter(|_| held == [address, bytes]).map(Vec::from)
    }

    /// Has the kernel's thread read memory that perhaps only it can.
    pub async fn read(&self, address: usize, into: &mut [u8]) {
        for (piece, at) in into.chunks_mut(PAYLOAD).zip((address..).step_by(PAYLOAD)) {
            self.pass(READ, at, piece.len()).await;
            // SAFETY: it is the host's turn again.
            piece.copy_from_slice(&unsafe { &*self.payload.get() }[..piece.len()]);
        }
    }

    pub(super) async fn write(&self, address: usize, from: &[u8]) {
        for (piece, at) in from.chunks(PAYLOAD).zip((address..).step_by(PAYLOAD)) {
            // SAFETY: it is the host's turn.
            (unsafe { &mut *self.payload.get() })[..piece.len()].copy_from_slice(piece);
            self.pass(WRITE, at, piece.len()).await;
        }
    }

    async fn pass(&self, turn: u64, address: usize, bytes: usize) {
        self.address.store(address as u64, Relaxed);
        self.bytes.store(bytes as u64, Relaxed);
        self.turn.store(turn, Release);
        until(|| self.is_asked().then_some(())).await;
    }
}
