//! Carries out copies, at once with the OpenMP threads or later on a thread of its own, and
//! measures what they cost. For a GPU those threads pack and unpack its pinned buffers.

use diomp_base::{Counter, Stats};
pub use diomp_device::Way;
use diomp_device::{Device, Rows, cpu::copy_rows, describe_copy};
use diomp_segment::Label;
use diomp_trace::{Activity, Kind, Site, span};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

/// Below this many nanoseconds, waking other threads costs more than it saves.
const SHARED_FROM: f64 = 8000.0;

/// The host's OpenMP threads. Threads of our own would compete with them as they spin.
#[derive(Clone, Copy)]
pub struct Team {
    /// Calls its argument on each, with the thread's number and their count.
    pub run: fn(&(dyn Fn(usize, usize) + Sync)),
    /// Whether a core is left over while all of them work.
    pub leaves_a_core: fn() -> bool,
}

impl Team {
    pub const ALONE: Self = Self { run: |work| work(0, 1), leaves_a_core: || false };
}

pub struct Job {
    pub way: Way,
    pub copies: Vec<Rows>,
}

/// In nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    pub per_byte: f64,
    /// For a row so short that its cache miss is all its cost.
    pub per_row: f64,
}

impl Rates {
    pub fn time(&self, bytes: usize, rows: usize) -> f64 {
        bytes as f64 * self.per_byte + rows as f64 * self.per_row
    }
}

pub struct Copier(Arc<Shared>);

struct Shared {
    device: &'static dyn Device,
    stats: &'static Stats,
    team: Team,
    rates: Mutex<Rates>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<(Job, &'static Label, Site)>,
    submitted: u64,
    finished: u64,
    has_thread: bool,
}

impl Job {
    pub fn size(&self) -> (usize, usize) {
        size(&self.copies)
    }
}

/// In bytes and in rows.
fn size(copies: &[Rows]) -> (usize, usize) {
    copies.iter().fold((0, 0), |(bytes, rows), it| (bytes + it.bytes * it.count, rows + it.count))
}

impl Copier {
    pub fn new(device: &'static dyn Device, stats: &'static Stats, team: Team) -> Self {
        let rates = Mutex::new(Rates { per_byte: 0.1, per_row: 10.0 });
        Self(Arc::new(Shared {
            device,
            stats,
            team,
            rates,
            queue: Mutex::default(),
            changed: Condvar::new(),
        }))
    }

    pub fn rates(&self) -> Rates {
        *self.0.rates.lock()
    }

    /// Whether a copy beside a kernel takes nothing from it.
    pub fn can_overlap(&self) -> bool {
        !self.0.device.is_addressable() || (self.0.team.leaves_a_core)()
    }

    /// # Safety
    /// The job's memory is valid.
    pub unsafe fn run(&self, job: &Job, label: &'static Label) {
        // SAFETY: the caller's contract.
        unsafe { self.0.run(job, label, self.0.team) }
    }

    /// Jobs run in the order of their tickets.
    ///
    /// # Safety
    /// The job's memory is valid until its ticket has been waited for.
    pub unsafe fn submit(&self, job: Job, label: &'static Label) -> u64 {
        let mut queue = self.0.queue.lock();
        if !queue.has_thread {
            let shared = self.0.clone();
            let thread = std::thread::Builder::new().name("diomp-copier".into());
            queue.has_thread = thread.spawn(move || shared.serve()).is_ok();
        }
        if queue.has_thread {
            queue.submitted += 1;
            queue.jobs.push_back((job, label, Site::current()));
            self.0.changed.notify_all();
        } else {
            // SAFETY: the caller's contract.
            unsafe { self.0.run(&job, label, Team::ALONE) };
        }
        queue.submitted
    }

    pub fn wait(&self, ticket: u64) {
        if ticket > 0 {
            let _span = span(|| Activity::new(Kind::Wait, "wait for a smart transfer"));
            self.0.changed.wait_while(&mut self.0.queue.lock(), |queue| queue.finished < ticket);
        }
    }
}

impl Shared {
    fn serve(&self) {
        diomp_device::cpu::use_all_cores();
        let mut queue = self.queue.lock();
        loop {
            let Some((job, label, site)) = queue.jobs.pop_front() else {
                self.changed.wait(&mut queue);
                continue;
            };
            let _for_its_loop = site.resume();
            // SAFETY: the contract of `submit`.
            parking_lot::MutexGuard::unlocked(&mut queue, || unsafe {
                self.run(&job, label, Team::ALONE)
            });
            queue.finished += 1;
            self.changed.notify_all();
        }
    }

    unsafe fn run(&self, job: &Job, label: &'static Label, team: Team) {
        let _span = span(|| {
            let gpu = self.device.as_gpu();
            // SAFETY: the caller's contract.
            let copy =
                unsafe { describe_copy(job.way, gpu, label.name(), job.copies.iter().copied()) };
            Activity { route: gpu.map_or("smart, CPU copy", |_| "smart, GPU copy"), ..copy }
        });
        let ((bytes, rows), start) = (job.size(), Instant::now());
        // SAFETY: the caller's contract.
        self.stats.time_transfer(|| unsafe {
            let pack = |copies: &[Rows]| self.copy_on_host(copies, team);
            match (self.device.as_gpu(), job.way) {
                (None, _) => self.copy_on_host(&job.copies, team),
                (Some(gpu), Way::ToDevice) => gpu.upload_staged(&job.copies, pack),
                (Some(gpu), Way::ToHost) => gpu.download_staged(&job.copies, pack),
                (Some(gpu), Way::WithinDevice) => gpu.copy_now(job.copies.iter().copied()),
            }
        });
        match job.way {
            Way::ToDevice => self.stats.add(Counter::BytesToDevice, bytes),
            Way::ToHost => self.stats.add(Counter::BytesFromDevice, bytes),
            Way::WithinDevice => {}
        }
        let (nanos, rates) = (start.elapsed().as_nanos() as f64, &mut *self.rates.lock());
        let blend = |rate: &mut f64, measured: f64| *rate += (measured - *rate) / 4.0;
        if bytes >= 256 << 10 && bytes / rows >= 1024 {
            blend(&mut rates.per_byte, nanos / bytes as f64);
        } else if rows >= 512 && bytes / rows <= 64 {
            blend(&mut rates.per_row, nanos / rows as f64);
        }
    }

    /// Shares out copies that the host's cores make, if they are worth it.
    unsafe fn copy_on_host(&self, copies: &[Rows], team: Team) {
        let (bytes, rows) = size(copies);
        let share = |thread: usize, threads: usize| {
            let (mut before, wanted) =
                (0, bytes * thread / threads..bytes * (thread + 1) / threads);
            for copy in copies {
                let within = |at: usize| at.saturating_sub(before).min(copy.bytes * copy.count);
                // SAFETY: the caller's contract.
                part(copy, within(wanted.start), within(wanted.end))
                    .inspect(|part| unsafe { copy_rows(part) });
                before += copy.bytes * copy.count;
            }
        };
        let is_shared = self.rates.lock().time(bytes, rows) > SHARED_FROM;
        if is_shared { (team.run)(&share) } else { share(0, 1) }
    }
}

/// The bytes `start..end` of one row, or the rows that begin among them.
fn part(copy: &Rows, start: usize, end: usize) -> Option<Rows> {
    let part = if copy.count == 1 {
        Rows { to: copy.to + start, from: copy.from + start, bytes: end - start, ..*copy }
    } else {
        let (first, end) = (start.div_ceil(copy.bytes), end.div_ceil(copy.bytes));
        let (to, from) = (copy.to + first * copy.to_pitch, copy.from + first * copy.from_pitch);
        Rows { to, from, count: end - first, ..*copy }
    };
    (part.bytes * part.count > 0).then_some(part)
}
