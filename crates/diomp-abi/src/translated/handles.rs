//! How a construct's call into the runtime finds the files that were described for it.
//!
//! A handle is no possible address, so the compiler can pass it as a list item and no real item is
//! mistaken for one.

use crate::failure::OrEnd;
use diomp_map::Items;
use diomp_runtime::directive::{Construct, StorageDirective};
use diomp_runtime::{Error, Result};
use diomp_trace::Site;
use parking_lot::Mutex;
use slab::Slab;
use std::sync::Arc;

const MARK: usize = 0x7d10 << 48;
const MARK_BITS: usize = 0xffff << 48;
/// A task finishes the directive, and may have done so before `ompx_io_end`.
const DEFERRED: usize = 1 << 47;
const INDEX_SHIFT: u32 = 3;

static OPEN: Mutex<Slab<Arc<Mutex<Open>>>> = Mutex::new(Slab::new());

pub struct Open {
    /// Taken at its end.
    pub directive: Option<StorageDirective>,
    /// As in "target at a.c:12".
    pub place: String,
    pub site: Site,
    pub construct: Construct,
    pub is_on_host: bool,
    pub has_nowait: bool,
    pub has_run: bool,
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub fn new(open: Open) -> Self {
        let deferred = if open.has_nowait && !open.is_on_host { DEFERRED } else { 0 };
        Self(MARK | deferred | OPEN.lock().insert(Arc::new(Mutex::new(open))) << INDEX_SHIFT)
    }

    pub fn is_deferred(self) -> bool {
        self.0 & DEFERRED != 0
    }

    pub fn with<T>(self, work: impl FnOnce(&mut Open) -> T) -> T {
        let open = OPEN.lock()[self.index()].clone();
        let open = &mut *open.lock();
        let _at_its_line = open.site.resume();
        work(open)
    }

    /// An error ends the job.
    pub fn run<T>(self, work: impl FnOnce(&mut StorageDirective) -> Result<T>) -> T {
        self.with(|open| work(open.directive()).or_end(&open.place))
    }

    pub fn close(self) {
        let open = OPEN.lock().remove(self.index());
        drop(open);
    }

    fn index(self) -> usize {
        (self.0 & (DEFERRED - 1)) >> INDEX_SHIFT
    }
}

impl Open {
    fn directive(&mut self) -> &mut StorageDirective {
        self.directive.as_mut().expect("it has not ended")
    }
}

/// The loads and stores of one call for a construct on a device. Most have none.
#[derive(Clone, Copy)]
pub struct Hooks(Option<Handle>);

impl Hooks {
    #[inline]
    pub fn among(mut addresses: impl Iterator<Item = usize>) -> Self {
        let handle = addresses.find_map(|address| match address & MARK_BITS {
            MARK => Some(Handle(address)),
            _ => super::fortran::handle_at(address),
        });
        Self(handle.filter(|handle| !handle.with(|open| open.is_on_host)))
    }

    #[inline]
    pub fn around_entry(self, items: Items, enter: impl FnOnce(Items) -> Result<()>) -> Result<()> {
        let Some(handle) = self.0 else { return enter(items) };
        let origins = handle.run(|directive| {
            directive.clear_arrays(|range| items.senders_of(range));
            directive.before_mapping()
        });
        // SAFETY: each origin keeps the pages that it lends.
        let entered = enter(unsafe { items.with_origins(&origins) });
        handle.run(|directive| {
            entered.map_err(|error| directive.blame_mapping(error))?;
            directive.load()
        });
        if handle.with(|open| open.construct == Construct::EnterData) {
            finish(handle);
        }
        Ok(())
    }

    #[inline]
    pub fn around_exit(self, exit: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(handle) = self.0 else { return exit() };
        if handle.with(|open| open.construct == Construct::ExitData) {
            handle.run(StorageDirective::before_mapping);
        }
        handle.run(StorageDirective::store);
        exit()?;
        handle.run(StorageDirective::after_unmapping);
        finish(handle);
        Ok(())
    }

    #[inline]
    pub fn around_update(self, update: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(handle) = self.0 else { return update() };
        handle.run(StorageDirective::before_mapping);
        update()?;
        handle.run(StorageDirective::load);
        handle.run(StorageDirective::store);
        handle.run(StorageDirective::after_unmapping);
        finish(handle);
        Ok(())
    }
}

fn finish(handle: Handle) {
    if handle.is_deferred() { handle.close() } else { handle.with(|open| open.has_run = true) }
}

/// At exit: a task that nobody waited for would leave its file unwritten, and without a word.
pub fn check_all_stored() -> Result<()> {
    let all: Vec<_> = OPEN.lock().iter().map(|(_, open)| open.clone()).collect();
    let is_lost = |open: &Open| {
        open.has_nowait && open.directive.as_ref().is_some_and(StorageDirective::stores)
    };
    let lost = all.iter().find_map(|open| match open.try_lock() {
        Some(open) => is_lost(&open).then(|| open.place.clone()),
        None => Some("a directive".into()),
    });
    lost.map_or(Ok(()), |place| {
        let cause = format!("{place} has not finished with its files");
        Err(Error::argument(cause, "Wait for it with `#pragma omp taskwait`"))
    })
}
