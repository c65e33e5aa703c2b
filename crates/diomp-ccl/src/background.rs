//! Calls that nobody waits in. A thread of the runtime moves them on, as does any thread that
//! waits for something else here.

use crate::{Group, Groups, Name, Work};
use diomp_base::{ErrorKind, Result};
use diomp_net::network::{Done, Ticket, ticket};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Waker};
use std::thread::Thread;

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;
/// The calls of each group, of which only the first can run.
type Lanes = FxHashMap<u64, VecDeque<Task>>;

#[derive(Default)]
pub(crate) struct Background {
    /// Apart from the lanes, so that starting a call never waits for another's copying.
    arrivals: Mutex<Vec<(u64, Task)>>,
    lanes: Mutex<Lanes>,
    unfinished: AtomicUsize,
    thread: OnceLock<Result<Thread>>,
}

impl Background {
    fn advance(&self, lanes: &mut Lanes) {
        for (lane, task) in std::mem::take(&mut *self.arrivals.lock()) {
            lanes.entry(lane).or_default().push_back(task);
        }
        let mut context = Context::from_waker(Waker::noop());
        lanes.retain(|_, lane| {
            while lane.front_mut().is_some_and(|task| task.as_mut().poll(&mut context).is_ready()) {
                lane.pop_front();
                self.unfinished.fetch_sub(1, SeqCst);
            }
            !lane.is_empty()
        });
    }
}

impl Groups {
    /// Takes the group's next turn now, and makes the call once `work` is known. A failure that
    /// must end the job does so, and `then` gets any other result.
    pub fn start(
        &'static self,
        group: Arc<Group>,
        work: impl Future<Output = Work> + Send + 'static,
        then: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        let (background, job) = (&self.background, self.rank.job);
        let thread = background
            .thread
            .get_or_init(|| diomp_net::thread::spawn("diomp-groups", || self.run_background()));
        let thread = thread.as_ref().map_err(|error| error.clone().fatal())?;

        let mut arrivals = background.arrivals.lock();
        let (lane, turn) = (group.id, group.take_turn());
        let task = async move {
            let work = work.await;
            match group.run(turn, &work).await {
                Err(error) if error.kind() == ErrorKind::Peer => {
                    (self.rank.fatal)(work.name.text(), &error)
                }
                result => then(result),
            }

            job.ring(job.bell());
        };
        arrivals.push((lane, Box::pin(task)));
        background.unfinished.fetch_add(1, SeqCst);
        drop(arrivals);
        thread.unpark();
        job.ring(job.bell());
        Ok(())
    }

    /// For a call that is not to start until the ticket is dropped.
    pub fn gate(&self, group: &Arc<Group>) -> (Ticket, Done) {
        let ((key, gate), group) = (ticket(), Arc::clone(group));
        group.unready.fetch_add(1, SeqCst);
        let open = move || {
            drop(key);
            group.unready.fetch_sub(1, SeqCst);
            group.rank.job.ring(group.rank.job.bell());
        };
        (Ticket::new(open), gate)
    }

    /// Waits for something that is behind the group's calls in the background. One of those may
    /// depend on a task that only this thread can run.
    pub fn wait_beside(&self, group: &Group, name: Name, is_done: impl Fn() -> bool) -> Result<()> {
        let mut patience = self.rank.job.patience();
        self.rank.job.wait(|| {
            self.help();
            if !is_done() && group.has_unready_calls() {
                (self.rank.run_tasks)();
                let (due, missing) =
                    (patience.due(), "the dependences of an _async call on this group");
                patience.report(due, name.text(), || missing.into())?;
            }
            Ok(is_done())
        })
    }

    /// For a thread that is waiting anyway.
    #[inline]
    pub fn help(&self) {
        if self.unfinished() > 0
            && let Some(mut lanes) = self.background.lanes.try_lock()
        {
            self.background.advance(&mut lanes);
        }
    }

    #[inline]
    pub fn unfinished(&self) -> usize {
        self.background.unfinished.load(SeqCst)
    }

    fn run_background(&self) {
        loop {
            let idle = self.rank.job.wait_in_background(|| {
                self.background.advance(&mut self.background.lanes.lock());
                Ok(self.unfinished() == 0)
            });
            match idle {
                Ok(()) => std::thread::park(),
                Err(error) => (self.rank.fatal)("a non-blocking collective", &error),
            }
        }
    }
}
