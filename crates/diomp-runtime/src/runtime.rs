use crate::collective::Requests;
use crate::deferred::Queue;
use crate::directive::Addresses;
use crate::far::{Exports, Imports, Pipeline};
use crate::trace::Tracer;
use diomp_base::{Error, MAX_DEVICES, Result, Settings, Stats, layout, settings};
use diomp_ccl::{BeforeExit, Groups, Rank};
use diomp_device::Handle;
use diomp_map::{DataEnvironment, Findings, Items};
use diomp_net::{Fatal, Job};
use diomp_queue::Queues;
use diomp_segment::{Block, GlobalMemory, Peers};
use diomp_storage::Storage;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

/// What the runtime asks of the process around it. The questions are about the calling thread.
#[derive(Clone, Copy)]
pub struct Host {
    /// The default device, which decides when an address is mapped on several.
    pub default_device: fn() -> Option<usize>,
    /// Whether the worker threads have no work, and will spin for long all the same.
    pub workers_spin: fn() -> bool,
    pub fatal: Fatal,
    /// A task scheduling point.
    pub run_tasks: fn(),
    pub before_exit: BeforeExit,
    pub team: diomp_smart::Team,
    /// Called first by each thread that will run kernels for a queue.
    pub prepare_thread: fn(),
    /// Whether a loaded file holds the kernels of the CPU device.
    pub is_device_image: fn(&std::ffi::CStr) -> bool,
}

/// One rank's runtime. It is never dropped, so caches may point into it and into peers' memory.
pub struct Runtime {
    pub(crate) job: &'static Job,
    pub(crate) stats: &'static Stats,
    pub(crate) memory: &'static GlobalMemory,
    pub(crate) peers: &'static Peers,
    pub(crate) groups: &'static Groups,
    pub(crate) requests: Mutex<Requests>,
    pub(crate) imports: Mutex<Imports>,
    pub(crate) exports: Exports,
    pub(crate) pipeline: OnceLock<Result<Pipeline>>,

    pub(crate) deferred: Queue,
    pub(crate) hold_transfers: bool,
    /// Puts and gets take no fast path, as they are held or traced.
    pub(crate) watches_transfers: bool,
    /// The job's size, or zero while recording: an atomic's one test checks the rank and the trace.
    pub(crate) untraced_ranks: usize,
    pub(crate) tracer: Option<Tracer>,
    /// How many collective allocations there have been. Locked for the whole of each.
    pub(crate) allocations: Mutex<u64>,
    pub(crate) collective_blocks: Mutex<FxHashMap<usize, (Block, u64)>>,
    pub(crate) target_blocks: Mutex<FxHashMap<usize, Block>>,
    pub(crate) host: Host,
    pub(crate) storage: Storage,
    pub(crate) addresses: Addresses,
    queues: Queues,
    findings: Option<Findings>,
    environments: [OnceLock<DataEnvironment>; MAX_DEVICES],
    stats_path: Option<PathBuf>,
}

impl Runtime {
    /// Collective.
    pub fn start(job: &'static Job, settings: &Settings, host: Host) -> Result<&'static Self> {
        let stats_path =
            settings.stats_path(job.rank(), job.size())?.map(check_folder).transpose()?;
        let stats = leak(Stats::new(stats_path.is_some()));
        let memory = leak(GlobalMemory::new(settings.device_memory)?);
        let tracer = Tracer::start(job, memory, settings, host)?;
        let directories =
            job.meet(memory.directory().handle().to_word())?.into_iter().map(Handle::from_word);
        let peers = leak(Peers::new(job.neighbours().iter().copied().zip(directories)));
        let rank = Rank {
            job,
            memory,
            peers,
            stats,
            allows_vendor: !settings.own_collectives,
            fatal: host.fatal,
            run_tasks: host.run_tasks,
            before_exit: host.before_exit,
        };
        layout::changed();
        diomp_smart::set_return(settings.smart_return);
        diomp_base::set_up_remarks(job.rank(), settings.remarks);
        let runtime = leak(Self {
            job,
            stats,
            memory,
            peers,
            groups: Groups::start_up(rank)?,
            requests: Mutex::default(),
            imports: Mutex::default(),
            exports: Exports::default(),
            pipeline: OnceLock::new(),

            deferred: Queue::new(tracer.is_some()),
            hold_transfers: settings.hold_transfers,
            watches_transfers: settings.hold_transfers || tracer.is_some(),
            untraced_ranks: if tracer.is_some() { 0 } else { job.size() },
            tracer,
            allocations: Mutex::new(0),
            collective_blocks: Mutex::default(),
            target_blocks: Mutex::default(),
            host,
            storage: Storage::new(settings.storage, stats),
            addresses: Addresses::default(),
            queues: Queues::new(host.prepare_thread),
            findings: settings.check.then(|| Findings::new(job.rank(), job.size())).transpose()?,
            environments: [const { OnceLock::new() }; MAX_DEVICES],
            stats_path,
        });
        runtime.serve_other_nodes();
        memory.before_reuse(|address| {
            if let Err(error) = runtime.withdraw(address) {
                (runtime.host.fatal)("freeing a buffer", &error);
            }
        });
        job.open_for_requests(host.fatal)?;
        runtime.attend_to_trace()?;
        Ok(runtime)
    }

    pub fn groups(&self) -> &'static Groups {
        self.groups
    }

    pub fn job(&self) -> &'static Job {
        self.job
    }

    pub fn stats(&self) -> &Stats {
        self.stats
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    pub fn memory(&self) -> &GlobalMemory {
        self.memory
    }

    /// `device` is below [`MAX_DEVICES`].
    #[inline]
    pub fn environment(&'static self, device: usize) -> &'static DataEnvironment {
        self.environments[device].get_or_init(|| {
            DataEnvironment::new(device, self.memory, self.stats, self.host.team)
                .checked(self.findings.as_ref())
        })
    }

    /// The environments in use, with their device numbers.
    pub fn environments(&self) -> impl Iterator<Item = (usize, &DataEnvironment)> {
        self.environments
            .iter()
            .enumerate()
            .filter_map(|(device, cell)| Some((device, cell.get()?)))
    }

    /// Before `environment` maps `items`, whose latest values may be in another device's windows.
    #[inline]
    pub fn gather_for(&self, environment: &DataEnvironment, items: Items) {
        if diomp_smart::any_on_a_device() {
            let others =
                self.environments().filter(|(_, other)| !std::ptr::eq(*other, environment));
            others.for_each(|(_, other)| other.give_way(items, environment));
        }
    }

    #[inline]
    pub fn is_checked(&self) -> bool {
        self.findings.is_some()
    }

    /// Tells the checker that the program or a call has `address`, which may be in a device's copy.
    #[inline]
    pub fn note_handed_out(&self, address: usize) {
        if self.is_checked() {
            self.environments().for_each(|(_, environment)| environment.note_handed_out(address));
        }
    }

    /// Returns whether the checker has found anything. A program that fails may leave any mapping.
    pub fn finish_checks(&self, has_succeeded: bool) -> bool {
        if has_succeeded {
            self.environments().for_each(|(_, environment)| environment.check_at_exit());
        }
        self.findings.as_ref().is_some_and(Findings::summarize)
    }

    pub fn write_stats(&self) -> Result<()> {
        let Some(path) = &self.stats_path else { return Ok(()) };
        self.job.add_counters(self.stats);
        let json = self.stats.to_json(self.job.rank(), self.job.size(), self.memory.device_peak());
        std::fs::write(path, json).map_err(|error| unwritable(path, error))
    }

    /// Collective: the end of a rank that succeeded.
    pub fn finish(&self) -> Result<()> {
        self.deferred.check_nothing_held()?;
        self.check_no_open_requests()?;
        // What tasks have started, the other members are waiting for.
        self.job.wait(|| Ok(self.groups.unfinished() == 0))?;
        self.complete_far()?;
        self.leave_with_trace()
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Fails now rather than after hours of work, and pins the path against a later `chdir`.
fn check_folder(path: PathBuf) -> Result<PathBuf> {
    let absolute = std::path::absolute(&path).map_err(|error| unwritable(&path, error))?;
    if absolute.is_dir() {
        Err(unwritable(&path, "it is a folder"))
    } else if !absolute.parent().is_some_and(std::path::Path::is_dir) {
        Err(unwritable(&path, "its folder does not exist"))
    } else {
        Ok(absolute)
    }
}

fn unwritable(path: &std::path::Path, error: impl std::fmt::Display) -> Error {
    let remedy = format!("Set {} to a file in a writable folder", settings::STATS);
    Error::system(format_args!("write {path:?}"), error, remedy)
}
