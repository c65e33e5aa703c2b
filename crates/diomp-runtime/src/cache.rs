//! Each thread's memory of the addresses it resolved, which keeps locks off the path of a put.
//!
//! An entry holds while this rank's layout is unchanged and the peer's buffer still exists.

use crate::far::Far;
use crate::medium::Medium;
use diomp_base::layout;
use diomp_segment::{Space, Witness};
use std::cell::Cell;
use std::ops::Range;

const SETS: usize = 8;
const WAYS: usize = 8;

/// A range of the caller's addresses, and the memory that it stands for.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub start: usize,
    /// How many addresses from `start` it answers for.
    pub span: usize,
    /// What `start` stands for, as an address in this process, or in its owner's if it is far.
    pub target: usize,
    /// How many bytes from `target` may be accessed.
    pub room: usize,
    pub space: Space,
    /// Set if the addresses are host addresses that stand for their copies on this device.
    pub mapped_on: Option<usize>,
    pub witness: Witness<'static>,
    pub far: Option<Far>,
    pub medium: Medium,
}

impl Window {
    /// For memory whose bounds are not known.
    pub const fn onto_itself(range: Range<usize>) -> Self {
        Self {
            start: range.start,
            span: range.end - range.start,
            target: range.start,
            room: isize::MAX as usize,
            space: Space::Host,
            mapped_on: None,
            witness: Witness::ALWAYS,
            far: None,
            medium: Medium::Host,
        }
    }

    /// The same translation, answering only for addresses in `range`.
    pub fn within(self, range: Range<usize>) -> Self {
        let start = self.start.max(range.start);
        Self {
            start,
            span: (self.start + self.span).min(range.end).saturating_sub(start),
            target: self.translate(start),
            room: self.room.saturating_sub(start - self.start),
            ..self
        }
    }

    #[inline]
    pub fn translate(&self, address: usize) -> usize {
        self.target.wrapping_add(address.wrapping_sub(self.start))
    }

    #[inline]
    pub fn fits(&self, address: usize, bytes: usize) -> bool {
        address.wrapping_sub(self.start).checked_add(bytes).is_some_and(|end| end <= self.room)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    version: u64,
    key: usize,
    window: Window,
}

pub(crate) struct Set {
    entries: [Cell<Entry>; WAYS],
    next_victim: Cell<usize>,
}

impl Set {
    const fn new() -> Self {
        let entries =
            [const { Cell::new(Entry { version: 0, key: 0, window: Window::onto_itself(0..0) }) };
                WAYS];
        Self { entries, next_victim: Cell::new(0) }
    }

    #[inline(always)]
    pub fn get(&self, key: usize, address: usize, bytes: usize) -> Option<Window> {
        let current = layout::version();
        for entry in &self.entries {
            let Entry { version, key: entry_key, window } = entry.get();
            if address.wrapping_sub(window.start) < window.span
                && entry_key == key
                && version == current
                && window.witness.holds()
            {
                return window.fits(address, bytes).then_some(window);
            }
        }
        None
    }

    /// `version` is the layout's, from before `window` was looked up.
    pub fn put(&self, key: usize, version: u64, window: Window) {
        let is_stale = |entry: Entry| entry.version < version || !entry.window.witness.holds();
        let way = self.entries.iter().position(|entry| is_stale(entry.get()));
        let way =
            way.unwrap_or_else(|| self.next_victim.replace((self.next_victim.get() + 1) % WAYS));
        self.entries[way].set(Entry { version, key, window });
    }
}

/// What a transfer needs of a window that the processor reaches.
#[derive(Clone, Copy)]
struct End {
    start: usize,
    bytes: usize,
    target: usize,
    witness: Witness<'static>,
}

impl End {
    const fn of(window: &Window) -> Self {
        let bytes = if window.span < window.room { window.span } else { window.room };
        Self { start: window.start, bytes, target: window.target, witness: window.witness }
    }

    #[inline(always)]
    fn translate(&self, address: usize, bytes: usize) -> Option<usize> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.bytes && bytes <= self.bytes - offset && self.witness.holds())
            .then(|| self.target.wrapping_add(offset))
    }
}

/// The windows of the latest transfer with a rank. The next one often has the same.
#[derive(Clone, Copy)]
struct Pair {
    version: u64,
    rank: usize,
    theirs: End,
    mine: End,
}

impl Pair {
    const NONE: Self = {
        let nowhere = End::of(&Window::onto_itself(0..0));
        Self { version: 0, rank: 0, theirs: nowhere, mine: nowhere }
    };
}

pub(crate) struct Cache {
    latest: [Cell<Pair>; SETS],
    remote: [Set; SETS],
    pub local: Set,
}

impl Cache {
    #[inline]
    pub fn remote(&self, rank: usize) -> &Set {
        &self.remote[rank % SETS]
    }
}

/// The key of a remote argument's entry. A far one's is one that [`both`] never asks for.
#[inline]
pub(crate) fn remote_key(rank: usize, is_near: bool) -> usize {
    if is_near { rank } else { rank | 1 << 32 }
}

/// The key of a local argument's entry.
#[inline]
pub(crate) fn local_key(mapped_on: Option<usize>) -> usize {
    mapped_on.map_or(0, |device| device + 1)
}

/// As [`both`], if they lie in the windows that it last remembered for `rank`.
#[inline(always)]
pub(crate) fn as_before(
    rank: usize,
    remote: usize,
    local: usize,
    bytes: usize,
) -> Option<(usize, usize)> {
    with_cache(
        #[inline(always)]
        |cache| {
            let pair = cache.latest[rank % SETS].get();
            if pair.rank != rank || pair.version != layout::version() {
                return None;
            }
            Some((pair.theirs.translate(remote, bytes)?, pair.mine.translate(local, bytes)?))
        },
    )
}

/// What a remote and a local address stand for, if both are cached, `bytes` fit in each, and the
/// processor reaches them.
#[inline(always)]
pub(crate) fn both(
    rank: usize,
    remote: usize,
    local: usize,
    bytes: usize,
    remembers: bool,
) -> Option<(usize, usize)> {
    with_cache(
        #[inline(always)]
        |cache| {
            let version = layout::version();
            let theirs = cache.remote(rank).get(rank, remote, bytes)?;
            let mine = cache.local.get(local_key(theirs.mapped_on), local, bytes)?;
            if theirs.medium != Medium::Host || mine.medium != Medium::Host {
                return None;
            }
            if remembers {
                let pair = Pair { version, rank, theirs: End::of(&theirs), mine: End::of(&mine) };
                cache.latest[rank % SETS].set(pair);
            }
            Some((theirs.translate(remote), mine.translate(local)))
        },
    )
}

/// Whether `bytes` at a local address are known to fit in what lies there.
#[inline(always)]
pub(crate) fn knows_local(address: usize, bytes: usize) -> bool {
    with_cache(
        #[inline(always)]
        |cache| cache.local.get(local_key(None), address, bytes).is_some(),
    )
}

/// `LocalKey::with` is not inlined around a long closure, whose captures then go through memory.
#[inline(always)]
fn with_cache<T>(look: impl FnOnce(&Cache) -> T) -> T {
    // SAFETY: it has no destructor, and so lasts as long as this thread.
    look(unsafe { &*CACHE.with(std::ptr::from_ref) })
}

thread_local! {
    pub(crate) static CACHE: Cache =
        const { Cache {
            latest: [const { Cell::new(Pair::NONE) }; SETS],
            remote: [const { Set::new() }; SETS],
            local: Set::new(),
        } };
}
