//! What members must agree on, and what that says about who gives what to whom.

use diomp_base::Reduction;
use std::fmt;
use std::ops::Range;

/// The collective calls of `diomp.h`, and then those that only the `diomp` crate makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Allgather,
    Gather,
    Scatter,
    Alltoall,
    Alloc,
    TargetAlloc,
    Free,
    Share,
    Create,
    Split,
    Merge,
    Destroy,
    /// Ranks tell each other what they are about to allocate.
    Declare,
    /// The start and the end of a time in which nobody writes a buffer. The word is its number.
    Lend,
    TakeBack,
}

const NAMES: [&str; 20] = [
    "ompx_barrier",
    "ompx_bcast",
    "ompx_reduce",
    "ompx_allreduce",
    "ompx_reduce_scatter",
    "ompx_allgather",
    "ompx_gather",
    "ompx_scatter",
    "ompx_alltoall",
    "ompx_alloc",
    "ompx_target_alloc",
    "ompx_free",
    "ompx_share",
    "ompx_group_create",
    "ompx_group_split",
    "ompx_group_merge",
    "ompx_group_destroy",
    "a constructor of global memory",
    "Global::share",
    "the end of Global::share",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Allgather,
    Gather,
    Scatter,
    Alltoall,
}

impl Name {
    pub fn text(self) -> &'static str {
        NAMES[self as usize]
    }

    #[inline]
    pub fn pattern(self) -> Pattern {
        match self {
            Self::Bcast => Pattern::Bcast,
            Self::Reduce => Pattern::Reduce,
            Self::Allreduce | Self::Free => Pattern::Allreduce,
            Self::ReduceScatter => Pattern::ReduceScatter,
            Self::Allgather | Self::Split | Self::Merge | Self::Declare => Pattern::Allgather,
            Self::Gather => Pattern::Gather,
            Self::Scatter => Pattern::Scatter,
            Self::Alltoall => Pattern::Alltoall,
            _ => Pattern::Barrier,
        }
    }
}

impl Pattern {
    /// Whether only the root has a source.
    #[inline]
    pub(crate) fn starts_at_root(self) -> bool {
        matches!(self, Self::Bcast | Self::Scatter)
    }
}

/// Buffers are counted in blocks of equal size, and members by their index in the group.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub name: Name,
    /// The bytes of a block. A call without data may have any word here that must be the same on
    /// all members.
    pub block: usize,
    /// Set for the patterns that reduce.
    pub reduction: Option<Reduction>,
    pub root: usize,
    /// The group's size.
    pub members: usize,
}

impl Call {
    #[inline]
    pub fn pattern(&self) -> Pattern {
        self.name.pattern()
    }

    /// The size of a source, for the members that have one.
    #[inline]
    pub(crate) fn contribution(&self) -> usize {
        match self.pattern() {
            Pattern::Barrier => 0,
            Pattern::ReduceScatter | Pattern::Scatter | Pattern::Alltoall => {
                self.block * self.members
            }
            _ => self.block,
        }
    }

    #[inline]
    pub fn src_bytes(&self, member: usize) -> usize {
        if self.pattern().starts_at_root() && member != self.root { 0 } else { self.contribution() }
    }

    #[inline]
    pub fn dst_bytes(&self, member: usize) -> usize {
        if self.reduction.is_some() {
            self.wanted(member).len()
        } else {
            self.givers(member).len() * self.block
        }
    }

    /// The part of a reduction's result that `member` gets.
    #[inline]
    pub(crate) fn wanted(&self, member: usize) -> Range<usize> {
        match self.pattern() {
            Pattern::ReduceScatter => member * self.block..(member + 1) * self.block,
            Pattern::Reduce if member != self.root => 0..0,
            _ => 0..self.block,
        }
    }

    /// The members of whom `taker` gets a block each, where nothing is reduced.
    #[inline]
    pub(crate) fn givers(&self, taker: usize) -> Range<usize> {
        match self.pattern() {
            Pattern::Bcast if taker == self.root => 0..0,
            Pattern::Bcast | Pattern::Scatter => self.root..self.root + 1,
            Pattern::Gather if taker == self.root => 0..self.members,
            Pattern::Allgather | Pattern::Alltoall => 0..self.members,
            _ => 0..0,
        }
    }

    /// Where that block lies in the giver's source, and in the taker's destination.
    #[inline]
    pub(crate) fn offsets(&self, giver: usize, taker: usize) -> (usize, usize) {
        let pattern = self.pattern();
        let from = if matches!(pattern, Pattern::Scatter | Pattern::Alltoall) { taker } else { 0 };
        let to = if pattern.starts_at_root() { 0 } else { giver };
        (from * self.block, to * self.block)
    }

    #[inline]
    pub(crate) fn signature(&self) -> Signature {
        let (element, operator) =
            self.reduction.map_or((0, 0), |r| (r.element() as u64, r.operator() as u64));
        Signature(
            self.name as u64 | element << 16 | operator << 24 | (self.root as u64) << 32,
            self.block as u64,
        )
    }
}

/// A call as others see it. From the lowest byte up: the name, the kind of the caller's failure,
/// the type, the operator and the root; and then the size of a block. The operator's top bit is
/// [`Self::ON_GPUS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Signature(pub u64, pub u64);

impl Signature {
    /// The call is large, and has a buffer on a GPU. Members may differ in that.
    pub const ON_GPUS: u64 = 1 << 31;

    #[inline]
    fn call(self) -> Self {
        Self(self.0 & !Self::ON_GPUS, self.1)
    }

    pub fn of_failure(name: Name, kind: u8) -> Self {
        Self(name as u64 | u64::from(kind) << 8, 0)
    }

    #[inline]
    fn byte(self, index: usize) -> u8 {
        self.0.to_le_bytes()[index]
    }

    /// The kind of error for which the caller's arguments were refused, or zero.
    #[inline]
    pub fn failure(self) -> u8 {
        self.byte(1)
    }

    /// Refused arguments say nothing but the name.
    #[inline]
    pub fn conflicts_with(self, other: Self) -> bool {
        self.call() != other.call()
            && (self.byte(0) != other.byte(0) || (self.failure() | other.failure()) == 0)
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, bytes, root) = (self.byte(0), self.1 as usize, self.0 >> 32);
        f.write_str(NAMES.get(usize::from(name)).unwrap_or(&"something else"))?;
        if name == Name::Create as u8 {
            return write!(f, " with a list whose checksum is {:04x}", bytes as u16);
        }
        if name == Name::Lend as u8 || name == Name::TakeBack as u8 {
            return write!(f, " on the job's allocation number {bytes}");
        }
        if !(Name::Bcast as u8..=Name::Alltoall as u8).contains(&name) || self.failure() != 0 {
            return Ok(());
        }
        match Reduction::from_codes(self.byte(2).into(), self.call().byte(3).into()) {
            Ok(reduction) => {
                let (element, operator) = (reduction.element(), reduction.operator().name());
                write!(
                    f,
                    " of {} {} elements with {operator}",
                    bytes / element.size(),
                    element.name()
                )?;
            }
            Err(_) => write!(f, " of {bytes} bytes")?,
        }
        let rooted =
            [Name::Bcast, Name::Reduce, Name::Gather, Name::Scatter].map(|name| name as u8);
        if rooted.contains(&name) { write!(f, " and root {root}") } else { Ok(()) }
    }
}
