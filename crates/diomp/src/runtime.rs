use crate::deferred::Queue;
use crate::peers::Peers;
use diomp_base::{Error, MAX_DEVICES, Result, Settings, Stats, layout, settings};
use diomp_map::DataEnvironment;
use diomp_net::{Collective, Job};
use diomp_segment::{Block, GlobalMemory};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

/// What the runtime asks of the host's OpenMP library, about the calling thread.
#[derive(Clone, Copy)]
pub struct OpenMp {
    /// The default device, which decides when an address is mapped on several.
    pub default_device: fn() -> Option<usize>,
    /// Whether the worker threads have no work, and will spin for long all the same.
    pub workers_spin: fn() -> bool,
}

/// One rank's runtime. It is never dropped, so caches may point into it and into peers' memory.
pub struct Runtime {
    pub(crate) job: &'static Job,
    pub(crate) stats: Stats,
    pub(crate) memory: GlobalMemory,
    pub(crate) peers: Peers,
    pub(crate) deferred: Queue,
    pub(crate) hold_transfers: bool,
    /// How many collective allocations and shares there have been. Locked for the whole of each.
    pub(crate) named: Mutex<u64>,
    pub(crate) collective_blocks: Mutex<FxHashMap<usize, (Block, u64)>>,
    pub(crate) target_blocks: Mutex<FxHashMap<usize, Block>>,
    pub(crate) openmp: OpenMp,
    environments: [OnceLock<DataEnvironment>; MAX_DEVICES],
    stats_path: Option<PathBuf>,
}

impl Runtime {
    /// Collective.
    pub fn start(job: &'static Job, settings: &Settings, openmp: OpenMp) -> Result<&'static Self> {
        let stats_path =
            settings.stats_path(job.rank(), job.size())?.map(check_folder).transpose()?;
        let memory = GlobalMemory::new(settings.device_memory)?;
        let mut peers = Peers::default();
        let directory = memory.directory().handle().to_word();
        job.collective(Collective::Start, directory, |_, directory| peers.add(directory))?;
        layout::changed();
        Ok(Box::leak(Box::new(Self {
            job,
            stats: Stats::new(stats_path.is_some()),
            memory,
            peers,
            deferred: Queue::default(),
            hold_transfers: settings.hold_transfers,
            named: Mutex::new(0),
            collective_blocks: Mutex::default(),
            target_blocks: Mutex::default(),
            openmp,
            environments: [const { OnceLock::new() }; MAX_DEVICES],
            stats_path,
        })))
    }

    pub fn job(&self) -> &'static Job {
        self.job
    }

    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    pub fn memory(&self) -> &GlobalMemory {
        &self.memory
    }

    /// `device` is below [`MAX_DEVICES`].
    #[inline]
    pub fn environment(&'static self, device: usize) -> &'static DataEnvironment {
        self.environments[device]
            .get_or_init(|| DataEnvironment::new(device, &self.memory, &self.stats))
    }

    /// The environments in use, with their device numbers.
    pub fn environments(&self) -> impl Iterator<Item = (usize, &DataEnvironment)> {
        self.environments
            .iter()
            .enumerate()
            .filter_map(|(device, cell)| Some((device, cell.get()?)))
    }

    pub fn write_stats(&self) -> Result<()> {
        let Some(path) = &self.stats_path else { return Ok(()) };
        let json = self.stats.to_json(self.job.rank(), self.job.size(), self.memory.device_peak());
        std::fs::write(path, json).map_err(|error| unwritable(path, error))
    }

    /// Collective: the end of a rank that succeeded.
    pub fn finish(&self) -> Result<()> {
        self.deferred.check_nothing_held()?;
        self.job.leave()
    }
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
