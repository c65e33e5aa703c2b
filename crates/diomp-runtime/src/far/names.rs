//! The directory, between nodes. A rank asks the owner where a buffer is and keeps the answer. The
//! owner registers that buffer, and before it frees it, has everyone who asked forget it.

use super::Far;
use crate::Runtime;
use crate::medium::Medium;
use diomp_base::Result;
use diomp_net::network::{Network, Remote, Service, past};
use diomp_net::wire::{Reader, Writer};
use diomp_segment::{Name, Space, Tally, Witness};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// Another rank's buffer, near or far.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    /// In this process, or else in the owner's.
    pub address: usize,
    pub size: usize,
    pub space: Space,
    pub far: Option<Far>,
    pub medium: Medium,
    pub witness: Witness<'static>,
}

struct Import {
    /// Changes when the buffer is revoked. Caches may look at it for ever, so it is used again.
    tag: &'static AtomicU64,
    /// None while the question is under way.
    answer: Option<(Known, Tally)>,
}

#[derive(Default)]
pub(crate) struct Imports {
    buffers: FxHashMap<(usize, Name), Import>,
    spare_tags: Vec<&'static AtomicU64>,
}

impl Imports {
    fn entry(&mut self, key: (usize, Name)) -> &mut Import {
        let mut tag = || self.spare_tags.pop().unwrap_or_else(|| Box::leak(Box::default()));
        self.buffers.entry(key).or_insert_with(|| Import { tag: tag(), answer: None })
    }

    fn forget(&mut self, key: (usize, Name)) {
        if let Some(import) = self.buffers.remove(&key) {
            import.tag.fetch_add(1, SeqCst);
            self.spare_tags.push(import.tag);
        }
    }
}

/// For each registered buffer's address, who knows it and by what name.
pub(crate) type Exports = Mutex<FxHashMap<usize, FxHashSet<(usize, Name)>>>;

impl Runtime {
    /// `rank`'s buffer of that name, and its tally. With `is_counted`, both ranks have passed the
    /// barrier after which the tally is final.
    pub(crate) fn look_up_far(
        &self,
        rank: usize,
        name: Name,
        is_counted: bool,
    ) -> Result<(Option<Known>, Tally)> {
        loop {
            // The entry comes first, so that a revocation which overtakes the answer finds it.
            let witness = match self.imports.lock().entry((rank, name)) {
                Import { answer: Some((known, tally)), .. }
                    if !is_counted || tally.final_count.is_some() =>
                {
                    return Ok((Some(*known), *tally));
                }
                import => Witness::of(import.tag),
            };
            let reply = self.job.far().ask(rank, Service::Lookup, Writer::words(name.to_words()));
            let mut reply = Reader(self.job.wait_for_reply(&reply)?);
            let tally = Tally::from_words(reply.words());

            let mut imports = self.imports.lock();
            if reply.0.is_empty() {
                imports.forget((rank, name));
                return Ok((None, tally));
            }
            let (address, size, space) =
                (reply.size(), reply.size(), Space::from_index(reply.size()));
            let origin =
                past(Remote { address: reply.word(), key: reply.word() }, address.wrapping_neg());
            let [is_on_gpu, is_registered] = reply.words().map(|flag| flag != 0);
            if witness.holds() {
                let far = Some(Far { rank, origin, is_on_gpu, is_registered });
                let known = Known { address, size, space, far, medium: Medium::Host, witness };
                imports.entry((rank, name)).answer = Some((known, tally));
                return Ok((Some(known), tally));
            }
        }
    }

    pub(super) fn serve_names(&'static self, network: &'static Network) {
        network.serve(Service::Lookup, move |rank, mut request| {
            self.export(rank, Name::from_words(request.words()))
        });
        network.serve(Service::Revoke, |rank, mut request| {
            self.imports.lock().forget((rank, Name::from_words(request.words())));
            Writer::default()
        });
    }

    fn export(&self, rank: usize, name: Name) -> Writer {
        let directory = self.memory.directory();
        let mut reply = Writer::words(directory.tally(name).to_words());
        // Locked from before the directory is read, so that a buffer which has just left it is
        // withdrawn after this.
        let mut exports = self.exports.lock();
        let found =
            directory.buffer(name).and_then(|(at, _)| Some((self.memory.address_of(at)?, at)));
        let Some((address, placement)) = found else { return reply };
        let gpu = self.gpu_of(placement.space);
        // SAFETY: `withdraw` conceals it; every block has that spare byte.
        match unsafe { self.expose(address..address + placement.size + 1, gpu) } {
            Ok(remote) => {
                let flags = [gpu.is_some(), remote.is_some()].map(u64::from);
                let remote = remote.unwrap_or(Remote { address: 0, key: 0 });
                exports.entry(address).or_default().insert((rank, name));
                let place =
                    [address, placement.size, placement.space.index()].map(|word| word as u64);
                place
                    .into_iter()
                    .chain([remote.address, remote.key])
                    .chain(flags)
                    .for_each(|word| reply.word(word));
            }
            Err(error) => {
                drop(exports);
                (self.host.fatal)("exporting a buffer", &error)
            }
        }
        reply
    }

    /// Before a published buffer's memory is used again.
    pub(crate) fn withdraw(&self, address: usize) -> Result<()> {
        let Some(network) = self.job.network() else { return self.complete_far() };
        let askers = self.exports.lock().remove(&address).unwrap_or_default();
        // After the job's end there is nobody to tell.
        if network.check().is_err() {
            return Ok(());
        }
        let revoke = |(rank, name): (usize, Name)| {
            network.ask(rank, Service::Revoke, Writer::words(name.to_words()))
        };
        let replies: Vec<_> = askers.into_iter().map(revoke).collect();
        replies.iter().try_for_each(|reply| self.job.wait_for_reply(reply).map(drop))?;
        // This rank's own transfers may still be using it.
        self.complete_far()?;
        network.conceal(address);
        Ok(())
    }
}
