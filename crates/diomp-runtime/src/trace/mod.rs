//! `DIOMP_TRACE` and `DIOMP_PROFILE`: every rank records, and rank 0 reports for all.
//!
//! It does so once all ranks have exited, while they wait for each other anyway. A job that fails
//! never gets there. So a thread of each rank watches for that, and failing ranks wait for it.

mod calls;
mod clock;
mod gather;
mod output;
mod report;
mod wire;

use crate::{Host, Runtime};
use clock::Sample;
use diomp_base::{Result, Settings};
use diomp_device::SharedMemory;
use diomp_net::Job;
use diomp_segment::GlobalMemory;
use diomp_trace::Options;
use gather::{Offer, Patience};
use output::Output;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// How long a failing job is held up for its trace, at the most.
const LONGEST_SALVAGE: Duration = Duration::from_secs(10);
const WATCH_EVERY: Duration = Duration::from_millis(50);
const PAUSE: Duration = Duration::from_millis(5);

pub(crate) struct Tracer {
    /// Only rank 0 has it.
    output: Option<Output>,
    prints_profile: bool,
    /// Before any rank of this node has recorded anything.
    started: u64,
    /// How each node's clock stood to rank 0's at the start.
    clocks: OnceLock<Vec<Option<Sample>>>,
    /// This rank's record, and its length.
    sealed: OnceLock<Result<(SharedMemory, usize)>>,
    /// Rank 0 wants the record now.
    is_asked: AtomicBool,
    is_reporting: AtomicBool,
    is_over: AtomicBool,
}

impl Tracer {
    /// Call it before this rank meets the others of its node.
    pub fn start(
        job: &Job,
        memory: &GlobalMemory,
        settings: &Settings,
        host: Host,
    ) -> Result<Option<Self>> {
        let options = Options {
            most_events: settings.trace.as_ref().map_or(0, |_| settings.trace_events),
            compares: settings.profile,
            is_device_image: host.is_device_image,
        };
        if !((settings.trace.is_some() || settings.profile) && diomp_trace::start(options)) {
            return Ok(None);
        }
        let path = settings.trace.as_ref().filter(|_| job.rank() == 0);
        let output = path.map(|path| Output::claim(path.as_ref())).transpose()?;
        Offer::Later.post(memory)?;
        Ok(Some(Self {
            output,
            prints_profile: settings.profile,
            started: diomp_trace::now(),
            clocks: OnceLock::new(),
            sealed: OnceLock::new(),
            is_asked: AtomicBool::new(false),
            is_reporting: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
        }))
    }
}

impl Runtime {
    /// Once this rank can use the network.
    pub(crate) fn attend_to_trace(&'static self) -> Result<()> {
        let Some(tracer) = self.tracer.as_ref().filter(|_| self.job.size() > 1) else {
            return Ok(());
        };
        if tracer.output.is_some() {
            tracer.clocks.get_or_init(|| self.compare_clocks(Patience::WhileJobRuns));
        }
        diomp_net::thread::spawn("diomp-trace", || {
            while !(self.job.has_failed() || tracer.is_asked.load(SeqCst)) {
                std::thread::sleep(WATCH_EVERY);
            }
            self.salvage(tracer);
        })
        .map(drop)
    }

    /// Collective: [`Job::leave`], with the report while all ranks wait.
    pub(crate) fn leave_with_trace(&self) -> Result<()> {
        let Some(tracer) = &self.tracer else { return self.job.leave(|| Ok(())) };
        if self.job.rank() > 0 {
            self.offer_record(tracer)?;
            self.tell_if_nobody_reports(tracer);
        }
        self.job.leave(|| self.report(tracer, Patience::WhileJobRuns))?;
        tracer.is_over.store(true, SeqCst);
        Ok(())
    }

    /// If the job has failed, waits until rank 0 has reported what it could get.
    pub fn save_trace(&self) {
        let Some(tracer) = self.tracer.as_ref().filter(|_| self.job.has_failed()) else { return };
        if self.job.size() == 1 {
            self.salvage(tracer);
        }
        let deadline = Instant::now() + LONGEST_SALVAGE;
        while !tracer.is_over.load(SeqCst) && Instant::now() < deadline {
            std::thread::sleep(PAUSE);
        }
        tracer.is_over.store(true, SeqCst);
    }

    fn salvage(&self, tracer: &Tracer) {
        if tracer.is_over.load(SeqCst) {
            return;
        }
        let result = match self.job.rank() {
            0 => self.report(tracer, Patience::AfterFailure(Instant::now())),
            _ => self.offer_record(tracer),
        };
        if let Err(error) = result {
            report::say(format_args!("rank {}: {error}", self.job.rank()));
        }
        if self.job.rank() > 0 {
            // Rank 0 takes its notice down when it has finished.
            while self.offer_of(0, Patience::AfterFailure(Instant::now())) == Some(Offer::Later) {
                std::thread::sleep(WATCH_EVERY);
            }
            tracer.is_over.store(true, SeqCst);
        }
    }
}
