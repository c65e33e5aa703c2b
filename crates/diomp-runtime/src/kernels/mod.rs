//! Calls inside a GPU's kernels. What a kernel cannot do with loads and stores, it asks a thread of
//! its host to do. Each request is a future, so one that waits holds up no other.

mod mailbox;
mod request;
mod table;

pub use request::Request;

use crate::Runtime;
use diomp_base::{Counter, Result};
use diomp_net::Patience;
use diomp_segment::Space;
use mailbox::{Mailbox, SLOTS};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::pin::Pin;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};
use table::Table;

/// After a request, the next is awaited on a core for this long, and then between naps.
const STAY_AWAKE: Duration = Duration::from_micros(500);
const NAP: Duration = Duration::from_micros(20);
/// Between looks at the windows, and at whether the job has failed.
const CHECK_EVERY: Duration = Duration::from_millis(1);

/// Gives a call's value and its code.
pub type Answer = Pin<Box<dyn Future<Output = (u64, i32)>>>;

/// The server of one device's kernels.
pub struct Kernels {
    runtime: &'static Runtime,
    mailbox: &'static Mailbox,
    table: Mutex<Table>,
    running: AtomicUsize,
    thread: OnceLock<Thread>,
    /// Copies of the sources of puts, until the next fence.
    sources: Mutex<Vec<Vec<u8>>>,
    /// By signal and value.
    waits: Mutex<FxHashMap<(usize, u64), Patience<'static>>>,
}

impl Kernels {
    pub fn start(
        runtime: &'static Runtime,
        device: usize,
        answer: fn(Request) -> Answer,
    ) -> Result<&'static Self> {
        let kernels: &Self = Box::leak(Box::new(Self {
            runtime,
            mailbox: Mailbox::new(runtime.gpu_of(Space::Device(device)))?,
            table: Mutex::new(Table::new(runtime, Space::Device(device))?),
            running: AtomicUsize::new(0),
            thread: OnceLock::new(),
            sources: Mutex::default(),
            waits: Mutex::default(),
        }));
        let thread = diomp_net::thread::spawn("diomp-kernels", move || kernels.run(answer))?;
        kernels.thread.get_or_init(|| thread);
        Ok(kernels)
    }

    /// The table's and the mailbox's, for `ompx_kernel_state_t`.
    pub fn addresses(&self) -> [usize; 2] {
        [self.table.lock().address, std::ptr::from_ref(self.mailbox) as usize]
    }

    pub fn serve_during<T>(&self, launch: impl FnOnce() -> T) -> T {
        let mut table = self.table.lock();
        table.check();
        if self.running.fetch_add(1, SeqCst) == 0 {
            table.compact();
            self.waits.lock().clear();
        }
        drop(table);
        // A kernel's fence completes what the host has started before it, too.
        if self.runtime.has_unfenced() {
            self.mailbox.started.fetch_add(1, SeqCst);
        }
        self.thread.get().inspect(|thread| thread.unpark());
        let result = launch();
        self.running.fetch_sub(1, SeqCst);
        result
    }

    fn run(&'static self, answer: fn(Request) -> Answer) {
        diomp_device::cpu::use_all_cores();
        let mut tasks = [const { None }; SLOTS];
        let (mut busy_at, mut checked_at) = (Instant::now(), Instant::now());
        let Runtime { job, groups, host, .. } = self.runtime;
        loop {
            if self.running.load(SeqCst) == 0 {
                job.hand_over();
                std::thread::park();
                busy_at = Instant::now();
                continue;
            }
            if self.advance(&mut tasks, answer) {
                busy_at = Instant::now();
            }
            job.poll();
            groups.help();
            if checked_at.elapsed() > CHECK_EVERY {
                self.table.lock().check();
                job.check_others().unwrap_or_else(|error| (host.fatal)("a kernel", &error));
                checked_at = Instant::now();
            }
            match busy_at.elapsed() < STAY_AWAKE {
                true => std::thread::yield_now(),
                false => std::thread::sleep(NAP),
            }
        }
    }

    /// Returns whether a request came or was answered.
    fn advance(
        &'static self,
        tasks: &mut [Option<Answer>; SLOTS],
        answer: fn(Request) -> Answer,
    ) -> bool {
        let _for_the_kernel = diomp_trace::Site::of_latest_kernel().resume();
        let (mut context, mut is_busy) = (Context::from_waker(Waker::noop()), false);
        for (task, slot) in tasks.iter_mut().zip(&self.mailbox.slots) {
            if task.is_none() && slot.is_asked() {
                self.runtime.stats.add(Counter::KernelRequests, 1);
                *task = Some(answer(Request { kernels: self, slot }));
                is_busy = true;
            }
            if let Some(Poll::Ready((value, code))) =
                task.as_mut().map(|task| task.as_mut().poll(&mut context))
            {
                *task = None;
                slot.finish(value, code);
                is_busy = true;
            }
            // Its thread is copying for the host, and will soon be back.
            is_busy |= task.is_some() && !slot.is_asked();
        }
        is_busy
    }
}
