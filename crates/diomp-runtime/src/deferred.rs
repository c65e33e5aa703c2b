//! Transfers that have been asked for and not yet made. The next fence makes them.

use diomp_base::{Error, Result, settings};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

type Work = Box<dyn FnOnce() -> Result<()> + Send>;

/// A transfer that a task or a fence makes, whichever comes first.
pub struct Deferred {
    work: Mutex<Option<Work>>,
    /// A task leaves it to a fence until then.
    not_before: Option<Instant>,
}

impl Deferred {
    /// For the task. The transfer is complete on return, whoever made it.
    pub fn run(&self) -> Result<()> {
        if let Some(deadline) = self.not_before {
            std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        }
        self.complete()
    }

    fn complete(&self) -> Result<()> {
        // Locked throughout, so that a second caller waits for the end.
        let mut work = self.work.lock();
        work.take().map_or(Ok(()), |work| work())
    }

    fn is_complete(&self) -> bool {
        self.work.try_lock().is_some_and(|work| work.is_none())
    }
}

pub(crate) struct Queue {
    occupied: AtomicBool,
    /// It then never seems empty, which keeps fences off their fast path with no test of their own.
    is_traced: bool,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    held: Vec<Work>,
    tasks: VecDeque<Arc<Deferred>>,
}

impl Queue {
    pub fn new(is_traced: bool) -> Self {
        Self { occupied: is_traced.into(), is_traced, waiting: Mutex::default() }
    }

    /// Only a fence will do `work`.
    pub fn hold(&self, work: impl FnOnce() -> Result<()> + Send + 'static) {
        let mut waiting = self.waiting.lock();
        waiting.held.push(Box::new(work));
        self.occupied.store(true, Ordering::Release);
    }

    pub fn share_with_task(
        &self,
        not_before: Option<Instant>,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Arc<Deferred> {
        let deferred = Arc::new(Deferred { work: Mutex::new(Some(Box::new(work))), not_before });
        let mut waiting = self.waiting.lock();
        // A program that never fences must not pile these up.
        while waiting.tasks.front().is_some_and(|task| task.is_complete()) {
            waiting.tasks.pop_front();
        }
        waiting.tasks.push_back(Arc::clone(&deferred));
        self.occupied.store(true, Ordering::Release);
        deferred
    }

    #[inline]
    pub fn is_occupied(&self) -> bool {
        self.occupied.load(Ordering::Acquire)
    }

    #[inline]
    pub fn complete_all(&self) -> Result<()> {
        if self.is_occupied() { self.drain() } else { Ok(()) }
    }

    /// Leaves those that tasks share.
    pub fn start_held(&self) -> Result<()> {
        let results: Vec<_> = self.waiting.lock().held.drain(..).map(|work| work()).collect();
        results.into_iter().collect()
    }

    /// Does everything, and keeps the first error.
    #[cold]
    fn drain(&self) -> Result<()> {
        let waiting = &mut *self.waiting.lock();
        let held = waiting.held.drain(..).map(|work| work());
        let tasks = waiting.tasks.drain(..).map(|task| task.complete());
        let errors: Vec<Error> = held.chain(tasks).filter_map(Result::err).collect();
        self.occupied.store(self.is_traced, Ordering::Release);
        errors.into_iter().next().map_or(Ok(()), Err)
    }

    pub fn check_nothing_held(&self) -> Result<()> {
        match self.waiting.lock().held.len() {
            0 => Ok(()),
            count => Err(Error::argument(
                format!(
                    "{count} puts or gets had no fence, so {} never let them go",
                    settings::HOLD_TRANSFERS
                ),
                "Call ompx_fence or ompx_barrier after the last of them",
            )),
        }
    }
}
