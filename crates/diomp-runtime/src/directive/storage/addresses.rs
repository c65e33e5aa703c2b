//! Host addresses for pointers that have none. They cost no memory until the host writes there.

use diomp_base::Result;
use diomp_storage::{Home, Meta, Pages};
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock, Weak};

/// Past either limit, the oldest retired range goes back to the system.
const MOST_RETIRED: usize = 1024;
const MOST_RETIRED_BYTES: usize = 1 << 43;

#[derive(Default)]
pub struct Addresses {
    ranges: Mutex<Ranges>,
    turn_ended: Condvar,
}

#[derive(Default)]
struct Ranges {
    /// By their starts, each with its end.
    live: BTreeMap<usize, (usize, Weak<Reserved>)>,
    /// Entered without a mapping to keep them, once for each time.
    held: Vec<Arc<Reserved>>,
    /// Unmapped by some directive that could not reset the pointer. Were they given back, that
    /// pointer could come to mean other memory.
    retired: VecDeque<Pages>,
    /// The starts of those that a [`Turn`] has.
    in_use: Vec<usize>,
}

/// What a range was reserved for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenure {
    /// One `target` region, whose thread waits for it.
    Kernel,
    /// A `target` region with `nowait`.
    Task,
    DataRegion,
    Entered,
}

impl Tenure {
    /// The pointer outlasts the directive that set it.
    pub fn leaves_pointer_set(self) -> bool {
        matches!(self, Self::Task | Self::Entered)
    }
}

/// While it lasts, no other task uses these ranges.
pub struct Turn {
    owner: &'static Addresses,
    starts: Vec<usize>,
}

pub struct Reserved {
    owner: &'static Addresses,
    pages: Option<Pages>,
    pub range: Range<usize>,
    pub tenure: Tenure,
    /// Of what was last loaded here.
    pub shape: Mutex<Meta>,
    /// The most bytes that one load has put in the host's memory here.
    pub filled: AtomicUsize,
    /// Set if it holds just one smart section.
    pub home: OnceLock<Arc<Home>>,
}

impl Addresses {
    /// `stale` is what the pointer holds now, so that a loop uses one range over and over. The
    /// range starts at `skew`, if there is one, modulo the size of a large page.
    pub fn reserve(
        &'static self,
        skew: Option<usize>,
        bytes: usize,
        stale: usize,
        tenure: Tenure,
    ) -> Result<Arc<Reserved>> {
        let (mut ranges, slack) = (self.ranges.lock(), skew.map_or(0, |_| Pages::LARGE));
        let fits =
            |pages: &Pages| pages.range().contains(&stale) && pages.range().len() > slack + bytes;
        let reused = ranges.retired.iter().position(fits).and_then(|at| ranges.retired.remove(at));
        // One byte more, so that the address just past the data is still in the range.
        let pages =
            reused.filter(Pages::revive).map_or_else(|| Pages::zeroed(slack + bytes + 1), Ok)?;
        let first = pages.range().start;
        let start = first + skew.map_or(0, |skew| skew.wrapping_sub(first) % Pages::LARGE);
        let range = start..start + bytes;
        let (shape, filled, home) = Default::default();
        let reserved = Arc::new(Reserved {
            owner: self,
            pages: Some(pages),
            range,
            tenure,
            shape,
            filled,
            home,
        });
        ranges.live.insert(reserved.range.start, (reserved.range.end, Arc::downgrade(&reserved)));
        Ok(reserved)
    }

    pub fn find(&self, address: usize) -> Option<Arc<Reserved>> {
        let ranges = self.ranges.lock();
        let (_, (end, reserved)) = ranges.live.range(..=address).next_back()?;
        (address <= *end).then(|| reserved.upgrade())?
    }

    /// Whether a pointer that holds `address` is as good as null.
    pub fn is_unset(&self, address: usize) -> bool {
        address == 0
            || self.ranges.lock().retired.iter().any(|pages| pages.range().contains(&address))
    }

    /// Waits until it can have all at once, so that two tasks never wait for each other.
    pub fn take_turn(&'static self, starts: Vec<usize>) -> Turn {
        let mut ranges = self.ranges.lock();
        self.turn_ended
            .wait_while(&mut ranges, |it| starts.iter().any(|start| it.in_use.contains(start)));
        ranges.in_use.extend(&starts);
        Turn { owner: self, starts }
    }

    pub fn hold(&self, reserved: Arc<Reserved>) {
        self.ranges.lock().held.push(reserved);
    }

    /// Undoes one [`Self::hold`], if there was one. The caller's reference outlasts the lock.
    pub fn release(&self, reserved: &Arc<Reserved>) {
        let held = &mut self.ranges.lock().held;
        held.iter().position(|other| Arc::ptr_eq(other, reserved)).map(|at| held.swap_remove(at));
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.owner.ranges.lock().in_use.retain(|start| !self.starts.contains(start));
        self.owner.turn_ended.notify_all();
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        self.home.get().inspect(|home| home.close());
        let pages = self.pages.take();
        let is_left_set = self.tenure.leaves_pointer_set();
        pages.as_ref().filter(|_| is_left_set).inspect(|pages| pages.retire());
        let Ranges { live, retired, .. } = &mut *self.owner.ranges.lock();
        live.remove(&self.range.start);
        retired.extend(pages.filter(|_| is_left_set));
        let mut bytes: usize = retired.iter().map(|pages| pages.range().len()).sum();
        while retired.len() > MOST_RETIRED || bytes > MOST_RETIRED_BYTES {
            bytes -= retired.pop_front().map_or(0, |pages| pages.range().len());
        }
    }
}
