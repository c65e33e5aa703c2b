//! What the host does for a kernel's thread, which waits meanwhile.
//!
//! The host itself copies only global memory. A thread's variables, a team's, and what a kernel has
//! allocated are out of the driver's reach, so the thread copies those through its slot.

use super::Kernels;
use super::mailbox::Slot;
use crate::medium::copy_now;
use crate::{Arguments, Buffers, Group, LocalBuffers, Name};
use diomp_base::{Bytes, Error, ErrorKind, Result};
use diomp_device::gpu;
use diomp_net::until;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

/// Past either, the puts from the copies of their sources are completed.
const MOST_SOURCES: usize = 1024;
const LARGEST_SOURCE: usize = 64 << 10;

pub struct Request {
    pub(super) kernels: &'static Kernels,
    pub slot: &'static Slot,
}

impl Request {
    pub fn pointer(&self, rank: i32, address: usize) -> Result<usize> {
        Ok(self.learn(rank, address, 0)?.unwrap_or(0))
    }

    /// `signal` is an address, and what to add there.
    pub async fn put(
        &self,
        rank: i32,
        (dst, src, bytes): (usize, usize, usize),
        signal: Option<(usize, u64)>,
    ) -> Result<()> {
        let Kernels { runtime, mailbox, sources, .. } = self.kernels;
        signal.map(|(signal, _)| self.learn(rank, signal, 8)).transpose()?;
        let mut copy = self.slot.carried(src, bytes);
        if self.check_ends(rank, dst, src, bytes)? && copy.is_none() {
            copy = Some(self.read(src, bytes).await?);
        }
        let src = copy.as_ref().map_or(src, |copy| copy.as_ptr() as usize);
        sources.lock().extend(copy);
        mailbox.started.fetch_add(1, SeqCst);
        // SAFETY: global memory, or a copy that is kept until a fence.
        unsafe {
            match signal {
                Some((signal, value)) => runtime.put_signal(rank, (dst, src, bytes), signal, value),
                None => runtime.put(rank, dst, src, bytes),
            }
        }?;
        let is_full = |kept: &[Vec<u8>]| {
            kept.len() > MOST_SOURCES || kept.last().is_some_and(|it| it.len() > LARGEST_SOURCE)
        };
        if is_full(&sources.lock()) { self.fence() } else { Ok(()) }
    }

    pub async fn get(&self, dst: usize, rank: i32, src: usize, bytes: usize) -> Result<()> {
        let Kernels { runtime, mailbox, .. } = self.kernels;
        if !self.check_ends(rank, src, dst, bytes)? {
            mailbox.started.fetch_add(1, SeqCst);
            // SAFETY: global memory.
            return unsafe { runtime.get(dst, rank, src, bytes) };
        }
        let mut copy = zeros(bytes)?;
        // SAFETY: the copy outlives the fence, unless the job is ending.
        unsafe { runtime.get(copy.as_mut_ptr() as usize, rank, src, bytes) }?;
        self.fence()?;
        self.slot.write(dst, &copy).await;
        Ok(())
    }

    /// It holds up the other requests, but waits for no other rank's program.
    pub fn fence(&self) -> Result<()> {
        let Kernels { runtime, mailbox, sources, .. } = self.kernels;
        let started = mailbox.started.load(SeqCst);
        let result = runtime.fence();
        // After a failure the job may go on, and a transfer with it.
        result.inspect(|()| {
            sources.lock().clear();
            mailbox.fenced.store(started, SeqCst);
        })
    }

    /// One look at a signal. The thread looks again until it has reached `at_least`.
    pub fn look(&self, signal: usize, at_least: u64) -> Result<u64> {
        let Kernels { runtime, waits, .. } = self.kernels;
        self.learn(runtime.job.rank() as i32, signal, 8)?;
        let (value, mut waits) = (runtime.signal_fetch(signal)?, waits.lock());
        if value >= at_least || waits.len() > MOST_SOURCES {
            waits.retain(|(other, wanted), _| *other != signal || *wanted > value);
            return Ok(value);
        }
        let patience = waits.entry((signal, at_least)).or_insert_with(|| runtime.job.patience());
        let (due, missing) =
            (patience.due(), || format!("a signal to reach {at_least}, from {value}"));
        patience.report(due, "ompx_signal_wait in a kernel", missing).map(|()| value)
    }

    /// It runs on copies in the host's memory. NCCL would need multiprocessors that the kernel holds.
    pub async fn collective(&self, group: &Arc<Group>, mut arguments: Arguments) -> Result<()> {
        let runtime = self.kernels.runtime;
        let (mut result, mut source) = (Vec::new(), Vec::new());
        let mut target = 0;
        if group.local_members().len() > 1 && arguments.name != Name::Barrier {
            arguments.buffers = Err(Error::argument(
                "this rank has several members in the group, and a kernel can speak for only one",
                "Make the call from the host",
            ));
        }
        if let Ok([own]) = arguments.buffers.as_deref()
            && let Ok((src_bytes, dst_bytes)) = Self::sizes(group, &arguments)
        {
            let Buffers { src, dst } = *own;
            let copies = async {
                [(src, src_bytes), (dst, dst_bytes)]
                    .into_iter()
                    .filter(|(_, bytes)| *bytes > 0)
                    .try_for_each(|(address, bytes)| runtime.check_local(address, bytes))?;
                (source, result, target) =
                    (self.read(src, src_bytes).await?, zeros(dst_bytes)?, dst);
                let (src, dst) = (source.as_ptr() as usize, result.as_mut_ptr() as usize);
                Ok(LocalBuffers::from_buf([Buffers { src, dst }]))
            };
            arguments.buffers = copies.await;
        }
        if arguments.name == Name::Barrier {
            self.fence()?;
        }
        let outcome = Arc::new(OnceLock::new());
        let slot = Arc::clone(&outcome);
        // SAFETY: the copies outlive the call, and other buffers are refused.
        unsafe { runtime.start_collective(group, arguments, None, move |it| drop(slot.set(it))) }?;
        until(|| outcome.get().cloned()).await?;
        match self.is_global(target, result.len()) {
            // SAFETY: global memory, whose bounds were checked.
            true => unsafe {
                copy_now(gpu::of_chunk(target), target, result.as_ptr() as usize, result.len());
            },
            false => self.slot.write(target, &result).await,
        }
        Ok(())
    }

    /// Of the source and the destination of this rank's one member.
    fn sizes(group: &Group, arguments: &Arguments) -> Result<(usize, usize)> {
        let call = arguments.call(group)?;
        call.check_counts(group, 1)?;
        let member = group.local_members().next().unwrap_or_default();
        Ok((call.src_bytes(member), call.dst_bytes(member)))
    }

    /// Returns whether the local end is the thread's to copy.
    fn check_ends(&self, rank: i32, remote: usize, local: usize, bytes: usize) -> Result<bool> {
        let runtime = self.kernels.runtime;
        if bytes == 0 {
            return runtime.check_rank(rank).map(|_| false);
        }
        self.learn(rank, remote, bytes)?;
        runtime.check_local(local, bytes).map(|()| !self.is_global(local, bytes))
    }

    fn learn(&self, rank: i32, address: usize, bytes: usize) -> Result<Option<usize>> {
        self.kernels.table.lock().learn(rank, address, bytes)
    }

    fn is_global(&self, address: usize, bytes: usize) -> bool {
        bytes > 0 && self.kernels.runtime.memory.space_of(address).is_some()
    }

    async fn read(&self, address: usize, bytes: usize) -> Result<Vec<u8>> {
        let mut copy = zeros(bytes)?;
        match self.is_global(address, bytes) {
            // SAFETY: global memory, whose bounds were checked.
            true => unsafe {
                copy_now(gpu::of_chunk(address), copy.as_mut_ptr() as usize, address, bytes);
            },
            false => self.slot.read(address, &mut copy).await,
        }
        Ok(copy)
    }
}

fn zeros(bytes: usize) -> Result<Vec<u8>> {
    let mut zeros = Vec::new();
    zeros.try_reserve_exact(bytes).map_err(|_| {
        let cause = format!("the host has no room for a copy of {}", Bytes(bytes));
        Error::new(ErrorKind::Memory, cause, "Check the size; it may be negative or uninitialised")
    })?;
    zeros.resize(bytes, 0);
    Ok(zeros)
}
