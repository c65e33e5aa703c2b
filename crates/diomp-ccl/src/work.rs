//! One rank's part in a call, checked.

use crate::gpus::Holders;
use crate::{Call, Group, Name, Pattern};
use diomp_base::ranges::intersection;
use diomp_base::{Error, ErrorKind, Result};
use diomp_device::gpu;
use smallvec::SmallVec;

/// The addresses of one member. An unused one is zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffers {
    pub src: usize,
    pub dst: usize,
}

/// One for each of this rank's members, in the group's order.
pub type LocalBuffers = SmallVec<[Buffers; 1]>;

/// A rank whose arguments were refused still takes part, so that the call fails on all members.
pub struct Work {
    pub(crate) name: Name,
    pub(crate) part: Result<(Call, LocalBuffers)>,
    /// For each local member, if any has a buffer on a GPU.
    pub(crate) holders: Option<Box<[Holders]>>,
}

impl Work {
    /// `check` fails for a range that is known not to be a buffer.
    ///
    /// # Safety
    /// The buffers that the call uses are valid until it is complete.
    #[inline]
    pub unsafe fn new(
        group: &Group,
        name: Name,
        part: Result<(Call, LocalBuffers)>,
        check: impl Fn(usize, usize) -> Result<()>,
    ) -> Self {
        let mut holders = None;
        let checked = part.and_then(|(call, mut buffers)| {
            call.check_counts(group, buffers.len())?;
            for (buffers, member) in buffers.iter_mut().zip(group.local_members()) {
                check_member(&call, member, buffers, &check)?;
            }
            if buffers.len() > 1 {
                check_apart(&call, group.local_members().zip(buffers.iter().copied()).collect())?;
            }
            if !gpu::all().is_empty() {
                holders = Holders::of(&buffers)?;
            }
            Ok((call, buffers))
        });
        Self { name, part: checked, holders }
    }

    /// A call that moves no data. `word` must be the same on all members.
    #[inline]
    pub fn meeting(group: &Group, name: Name, word: Result<usize>) -> Self {
        let call = |block| Call { name, block, reduction: None, root: 0, members: group.size() };
        let buffers = match group.local_members().len() {
            1 => LocalBuffers::from_buf([Buffers::default()]),
            several => LocalBuffers::from_elem(Buffers::default(), several),
        };
        Self { name, part: word.map(|word| (call(word), buffers)), holders: None }
    }
}

impl Call {
    /// Its sizes are safe to work with once this has passed.
    #[inline]
    pub fn check_counts(&self, group: &Group, buffers: usize) -> Result<()> {
        let local = group.local_members().len();
        if buffers != local {
            return Err(Error::argument(
                format!(
                    "this rank has {local} members in the group, and passed buffers for {buffers}"
                ),
                format!("Call {}_multi, with a buffer for each", self.name.text()),
            ));
        }
        // With room for the sums of sizes that the algorithms take.
        if self.block.checked_mul(self.members).is_none_or(|total| total > 1 << 60) {
            return Err(Error::new(
                ErrorKind::Range,
                format!(
                    "{} bytes for each of {} members overflow an address",
                    self.block, self.members
                ),
                "Check the count; it may be negative or uninitialised",
            ));
        }
        Ok(())
    }
}

#[inline]
fn check_member(
    call: &Call,
    member: usize,
    buffers: &mut Buffers,
    check: impl Fn(usize, usize) -> Result<()>,
) -> Result<()> {
    let (src_bytes, dst_bytes) = (call.src_bytes(member), call.dst_bytes(member));
    for (address, bytes, which) in [
        (&mut buffers.src, src_bytes, "the source"),
        (&mut buffers.dst, dst_bytes, "the destination"),
    ] {
        match bytes {
            0 => *address = 0,
            _ => check(*address, bytes).map_err(|error| error.about(which))?,
        }
    }
    let Buffers { src, dst } = *buffers;
    if src >= dst + dst_bytes || dst >= src + src_bytes {
        return Ok(());
    }
    let (is_in_place, form) = match call.pattern() {
        Pattern::Allgather | Pattern::Gather => {
            (src == dst + member * call.block, "this member's block of dst as src")
        }
        Pattern::ReduceScatter | Pattern::Scatter => {
            (dst == src + member * call.block, "this member's block of src as dst")
        }
        _ => (src == dst, "one address as both"),
    };
    if is_in_place {
        return Ok(());
    }
    Err(Error::argument(
        "the source and the destination overlap",
        format!("Keep them apart, or work in place by passing {form}"),
    ))
}

/// A rank's members may share a source, and a destination that gets the same bytes from each.
fn check_apart(call: &Call, all: Vec<(usize, Buffers)>) -> Result<()> {
    let pattern = call.pattern();
    for (&(writer, own), &(other, theirs)) in
        all.iter().flat_map(|a| all.iter().map(move |b| (a, b)))
    {
        let written = own.dst..own.dst + call.dst_bytes(writer);
        let hits = |start: usize, bytes: usize| {
            !intersection(&written, &(start..start + bytes)).is_empty()
        };
        let is_shared = own.dst == theirs.dst
            && matches!(pattern, Pattern::Allgather | Pattern::Allreduce | Pattern::Bcast);
        let hits_src = hits(theirs.src, call.src_bytes(other))
            && !(is_shared && pattern == Pattern::Allgather);
        if writer != other && (hits_src || hits(theirs.dst, call.dst_bytes(other)) && !is_shared) {
            return Err(Error::argument(
                format!("the destination of member {writer} overlaps a buffer of member {other}"),
                "Give each local member its own",
            ));
        }
    }
    Ok(())
}
