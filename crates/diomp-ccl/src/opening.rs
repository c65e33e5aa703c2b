//! The start of every call: the members compare their arguments, and small data travel along.
//!
//! Its pattern of steps and messages is the same whatever the call, which is why members that
//! disagree find out, where they would otherwise wait for each other.

use crate::butterfly::{Butterfly, Role};
use crate::call::Signature;
use crate::table::PAYLOAD;
use crate::{Buffers, Call, Group, Name, Work};
use diomp_base::{Error, ErrorKind, Reduction, Result};
use diomp_device::cpu;
use diomp_net::wire::{Reader, Writer};

/// On one node every member reduces small data for itself, if that means reading no more than this,
/// or than a cache line from each.
const REDUCED_BY_ALL: usize = 32 << 10;

type Part<'a> = (&'a Call, &'a [Buffers]);

/// A call, and a rank that made it. Of a set of ranks, it is that of the first that failed, if any.
#[derive(Clone, Copy)]
pub(crate) struct Verdict {
    signature: Signature,
    rank: usize,
}

impl Verdict {
    #[inline]
    pub fn check(self) -> Result<()> {
        if self.signature.failure() == 0 { Ok(()) } else { Err(failed_elsewhere(self)) }
    }

    #[inline]
    fn and(self, other: Self) -> Result<Self> {
        if self.signature.conflicts_with(other.signature) {
            return Err(disagreement((self.rank, self.signature), (other.rank, other.signature)));
        }
        let has_failed_first = self.signature.failure() == 0 && other.signature.failure() != 0;
        let mut both = if has_failed_first { other } else { self };
        both.signature.0 |= other.signature.0 & Signature::ON_GPUS;
        Ok(both)
    }
}

#[cold]
pub(crate) fn disagreement(a: (usize, Signature), b: (usize, Signature)) -> Error {
    let error = Error::new(
        ErrorKind::Peer,
        format!("rank {} called {}, but rank {} called {}", a.0, a.1, b.0, b.1),
        "Make the same collective calls, with the same arguments and in the same order, on every member",
    );
    // A rank that ends a `share` before the others has usually failed in it, and will say why.
    let takes_back = |signature: Signature| signature.0 as u8 == Name::TakeBack as u8;
    if takes_back(a.1) != takes_back(b.1) { error.secondhand() } else { error }
}

/// What the nodes of one side of an exchange have to say.
struct Tidings {
    verdict: Verdict,
    /// Their sources: reduced, or else one after another.
    data: Vec<u8>,
}

impl Tidings {
    fn write(&self) -> Writer {
        let Signature(first, second) = self.verdict.signature;
        let mut writer = Writer::words([first, second, self.verdict.rank as u64]);
        writer.0.extend_from_slice(&self.data);
        writer
    }

    fn read(bytes: Vec<u8>) -> Self {
        let mut reader = Reader(&bytes);
        let verdict =
            Verdict { signature: Signature(reader.word(), reader.word()), rank: reader.size() };
        Self { verdict, data: reader.0.to_vec() }
    }

    /// Both partners call it with the lower nodes as `self`, and so get the same bits.
    fn and(mut self, higher: Self, reduction: Option<Reduction>) -> Result<Self> {
        self.verdict = self.verdict.and(higher.verdict)?;
        let (ours, bytes) =
            (self.data.as_mut_ptr() as usize, self.data.len().min(higher.data.len()));
        match reduction {
            _ if self.verdict.signature.failure() != 0 => self.data.clear(),
            // SAFETY: both vectors hold that much.
            Some(reduction) => unsafe {
                cpu::combine(reduction, ours, ours, higher.data.as_ptr() as usize, bytes)
            },
            None => self.data.extend_from_slice(&higher.data),
        }
        Ok(self)
    }
}

impl Group {
    /// Publishes the call's first step.
    #[inline(always)]
    pub(crate) fn announce(&self, work: &Work) {
        let mut signature = match &work.part {
            Ok((call, _)) => call.signature(),
            Err(error) => Signature::of_failure(work.name, error.kind() as u8),
        };
        let small = self.small(work);
        if small.is_none() && work.holders.is_some() {
            signature.0 |= Signature::ON_GPUS;
        }
        for (index, seat) in self.roster.mine.clone().enumerate() {
            let slot = self.table.slot(seat, self.next_step());
            if let Some((call, buffers)) = small.filter(|(_, buffers)| buffers[index].src != 0) {
                let (to, from, bytes) = (slot.payload(), buffers[index].src, call.contribution());
                match work.holders.as_ref().and_then(|holders| holders[index].src) {
                    Some(gpu) => self.download_small(gpu, to, from, bytes),
                    // SAFETY: see `Work::new`; a small source fits in the slot.
                    None => unsafe { cpu::copy(to, from, bytes) },
                }
            }
            slot.sign(signature);
        }
        self.publish();
    }

    /// Follows [`Self::announce`]. Returns the call if its data are still to be moved, and whether
    /// any member has a buffer on a GPU.
    pub(crate) async fn open<'a>(&self, work: &'a Work) -> Result<Option<(Part<'a>, bool)>> {
        let (mut step, small) = (self.finish_step().await, self.small(work));
        let mut verdict = self.verdict_of_node(step)?;
        if self.roster.nodes() > 1 {
            (step, verdict) =
                self.hear_other_nodes(step, verdict, small.map(|(call, _)| call)).await?;
        }
        let (call, buffers) = work.part.as_ref().map_err(Error::clone)?;
        verdict.check()?;
        let is_on_gpus = verdict.signature.0 & Signature::ON_GPUS != 0;
        let Some(small) = small else { return Ok(Some(((call, buffers), is_on_gpus))) };
        self.take_small(small, work, step);
        Ok(None)
    }

    #[inline(always)]
    pub(crate) fn is_unanimous(&self, step: u64) -> bool {
        let first = self.table.slot(0, step).signature();
        (1..self.roster.seats().len()).all(|seat| self.table.slot(seat, step).signature() == first)
    }

    pub(crate) fn verdict_of_node(&self, step: u64) -> Result<Verdict> {
        let heard = |seat| Verdict {
            signature: self.table.slot(seat, step).signature(),
            rank: self.roster.rank_of(self.roster.seats()[seat]),
        };
        (1..self.roster.seats().len()).map(heard).try_fold(heard(0), Verdict::and)
    }

    /// The call, if it is valid and its data travel in the opening.
    #[inline(always)]
    pub(crate) fn small<'a>(&self, work: &'a Work) -> Option<Part<'a>> {
        let (call, buffers) = work.part.as_ref().ok()?;
        self.is_small(call).then_some((call, buffers))
    }

    #[inline]
    fn is_small(&self, call: &Call) -> bool {
        let (each, members) = (call.contribution(), self.size());
        let is_one_node = self.roster.nodes() == 1;
        if call.reduction.is_some() {
            each <= PAYLOAD && !(is_one_node && each > 64 && each * members > REDUCED_BY_ALL)
        } else if is_one_node || call.pattern().starts_at_root() {
            each <= PAYLOAD
        } else {
            each.saturating_mul(members) <= PAYLOAD
        }
    }

    /// Takes one more step, in which the leader's slot has the verdict and the data of all nodes.
    async fn hear_other_nodes(
        &self,
        step: u64,
        verdict: Verdict,
        small: Option<&Call>,
    ) -> Result<(u64, Verdict)> {
        if self.roster.is_leader() {
            let call = small.filter(|_| verdict.signature.failure() == 0);
            let data = call.map(|call| self.data_of_node(call, step)).unwrap_or_default();
            let all = self
                .exchange(Tidings { verdict, data }, call.and_then(|call| call.reduction))
                .await?;
            let slot = self.table.slot(0, self.next_step());
            // SAFETY: the slot has room for that much.
            unsafe {
                cpu::copy(slot.payload(), all.data.as_ptr() as usize, all.data.len().min(PAYLOAD))
            };
            slot.write([all.verdict.signature.0, all.verdict.rank as u64]);
        }
        let step = self.step().await;
        let [word, rank] = self.table.slot(0, step).read();
        Ok((step, Verdict { signature: Signature(word, 0), rank: rank as usize }))
    }

    fn data_of_node(&self, call: &Call, step: u64) -> Vec<u8> {
        let mut data = Writer::default();
        if let Some(reduction) = call.reduction {
            data.0.resize(call.contribution(), 0);
            self.reduce_slots(reduction, step, 0..data.0.len(), data.0.as_mut_ptr() as usize);
        } else {
            for (seat, &member) in self.roster.seats().iter().enumerate() {
                // SAFETY: the seat put that much there.
                unsafe {
                    data.memory(self.table.slot(seat, step).payload(), call.src_bytes(member))
                };
            }
        }
        data.0
    }

    async fn exchange(&self, mut mine: Tidings, reduction: Option<Reduction>) -> Result<Tidings> {
        let (butterfly, node) = (Butterfly::new(self.roster.nodes()), self.roster.node);
        let leader = |node| self.roster.leader(node);
        let Role::Wing { wing, has_passenger } = butterfly.role(node) else {
            self.tell(leader(node + 1), mine.write());
            return Ok(Tidings::read(self.hear(leader(node + 1)).await));
        };
        if has_passenger {
            mine = Tidings::read(self.hear(leader(node - 1)).await).and(mine, reduction)?;
        }
        for bit in butterfly.rounds() {
            let partner = leader(butterfly.pilot(wing ^ bit));
            self.tell(partner, mine.write());
            let theirs = Tidings::read(self.hear(partner).await);
            mine = if wing & bit == 0 {
                mine.and(theirs, reduction)
            } else {
                theirs.and(mine, reduction)
            }?;
        }
        if has_passenger {
            self.tell(leader(node - 1), mine.write());
        }
        Ok(mine)
    }

    #[inline(always)]
    pub(crate) fn take_small(&self, (call, buffers): Part, work: &Work, step: u64) {
        for (index, (member, own)) in self.local_members().zip(buffers).enumerate() {
            let take = |dst| self.take_for(call, step, member, dst);
            match work.holders.as_ref().and_then(|holders| holders[index].dst) {
                Some(gpu) => self.upload_small(gpu, own.dst, call.dst_bytes(member), take),
                None if own.dst != 0 => take(own.dst),
                None => {}
            }
        }
    }

    #[inline]
    fn take_for(&self, call: &Call, step: u64, member: usize, dst: usize) {
        let is_one_node = self.roster.nodes() == 1;
        let payload = |seat| self.table.slot(seat, step).payload();
        if let Some(reduction) = call.reduction {
            let wanted = call.wanted(member);
            return match is_one_node {
                true => self.reduce_slots(reduction, step, wanted, dst),
                // SAFETY: see `Work::new`.
                false => unsafe { cpu::copy(dst, payload(0) + wanted.start, wanted.len()) },
            };
        }
        for giver in call.givers(member) {
            let (position, (from, to)) = (self.roster.position(giver), call.offsets(giver, member));
            let source = match is_one_node {
                true => payload(position),
                false if call.pattern().starts_at_root() => payload(0),
                false => payload(0) + position * call.contribution(),
            };
            // SAFETY: see `Work::new`.
            unsafe { cpu::copy(dst + to, source + from, call.block) };
        }
    }

    #[inline]
    fn reduce_slots(
        &self,
        reduction: Reduction,
        step: u64,
        part: std::ops::Range<usize>,
        dst: usize,
    ) {
        let source = |seat| self.table.slot(seat, step).payload() + part.start;
        // SAFETY: `dst` is the caller's own, and apart from the slots.
        unsafe {
            crate::node::fold(
                Some(reduction),
                (0..self.roster.seats().len()).map(source),
                dst,
                dst,
                part.len(),
            )
        };
    }
}

#[cold]
fn failed_elsewhere(verdict: Verdict) -> Error {
    let kinds = [ErrorKind::Memory, ErrorKind::Range];
    let kind = kinds.into_iter().find(|kind| *kind as u8 == verdict.signature.failure());
    let cause = format!("the call failed on rank {}", verdict.rank);
    Error::new(kind.unwrap_or(ErrorKind::Argument), cause, "See that rank's message").secondhand()
}
