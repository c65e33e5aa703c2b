//! Rank 0 writes the timeline and prints the profile. It holds one rank's record at a time.

use super::Tracer;
use super::clock::Clock;
use super::gather::{Offer, Patience};
use crate::Runtime;
use diomp_base::{Ranks, Result, settings};
use diomp_trace::{Profile, Record, Timeline};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::Ordering::SeqCst;

const SET_ALIKE: &str =
    "Give every rank the same DIOMP_TRACE and DIOMP_PROFILE, as with `mpirun -x`.";

pub(super) fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("diomp: {message}\n").as_bytes());
}

/// What the user must know to trust the report.
#[derive(Default)]
struct Gaps {
    not_recording: Vec<usize>,
    set_otherwise: Vec<usize>,
    unheard: Vec<usize>,
    full: Vec<usize>,
    dropped: u64,
    lacks_lines: bool,
}

impl Gaps {
    fn tell(self) {
        if !self.not_recording.is_empty() {
            say(format_args!(
                "note: nothing was recorded on {}. {SET_ALIKE}",
                Ranks(self.not_recording)
            ));
        }
        if !self.set_otherwise.is_empty() {
            say(format_args!(
                "note: the report may be incomplete, as the settings differ between rank 0 and {}. \
                 {SET_ALIKE}",
                Ranks(self.set_otherwise)
            ));
        }
        if !self.unheard.is_empty() {
            say(format_args!("note: no record came in time from {}.", Ranks(self.unheard)));
        }
        if !self.full.is_empty() {
            say(format_args!(
                "note: the trace ends early for {}: {} events came after the limit. Raise {}, or \
                 trace a shorter run; a profile counts them all.",
                Ranks(self.full),
                self.dropped,
                settings::TRACE_EVENTS
            ));
        }
        if self.lacks_lines {
            say("note: some calls are named by function and address. For their lines, compile \
                 with -g or -gline-tables-only, and have addr2line in PATH.");
        }
    }
}

impl Runtime {
    /// For another rank. Of neighbours that have all recorded in vain, the first speaks.
    pub(super) fn tell_if_nobody_reports(&self, tracer: &Tracer) {
        let rank = self.job.rank();
        let is_off = |rank| self.offer_of(rank, Patience::WhileJobRuns) == Some(Offer::Nothing);
        // Rank 0 also has no offer once it has reported on a failure.
        let has_failed = || self.job.has_failed() || tracer.is_asked.load(SeqCst);
        if is_off(0) && is_off(rank - 1) && !has_failed() {
            say(format_args!(
                "note: there is no report of what rank {rank} recorded, as rank 0 has neither {} \
                 nor {}. {SET_ALIKE}",
                settings::TRACE,
                settings::PROFILE
            ));
        }
    }

    /// Only the first call does anything.
    pub(super) fn report(&self, tracer: &Tracer, patience: Patience) -> Result<()> {
        if tracer.is_reporting.swap(true, SeqCst) {
            return Ok(());
        }
        let result = self.write_report(tracer, patience);
        let taken_down = Offer::Nothing.post(self.memory);
        tracer.is_over.store(true, SeqCst);
        result.and(taken_down)
    }

    fn write_report(&self, tracer: &Tracer, patience: Patience) -> Result<()> {
        let nanos = diomp_trace::now() - tracer.started;
        if matches!(patience, Patience::AfterFailure(_)) {
            self.ask_for_records();
        }
        let own = diomp_trace::seal();
        let (purposes, mut own) = (own.purposes, Some(own));
        let (mut profile, mut gaps) = (Profile::default(), Gaps::default());
        let mut records = (0..self.job.size()).filter_map(|rank| {
            let record = own.take().map_or_else(|| self.fetch_record(rank, patience), Ok);
            match &record {
                Ok(record) => {
                    profile.add(record);
                    gaps.set_otherwise.extend((record.purposes != purposes).then_some(rank));
                    if record.dropped > 0 && tracer.output.is_some() {
                        gaps.full.push(rank);
                        gaps.dropped += record.dropped;
                    }
                    gaps.lacks_lines |= record.lacks_lines;
                }
                Err(Some(Offer::Nothing)) => gaps.not_recording.push(rank),
                Err(_) => gaps.unheard.push(rank),
            }
            Some((rank, record.ok()?))
        });
        let written = tracer.output.as_ref().map_or(Ok(()), |output| {
            let clocks = self.clocks(tracer, patience);
            output.write(|file| self.write_timeline(file, clocks, &mut records))
        });
        // A full disk must not cost the profile too.
        records.for_each(drop);
        if tracer.prints_profile {
            let _ = io::stderr().write_all(profile.table(nanos).as_bytes());
        }
        gaps.tell();
        written
    }

    /// Each node's clock, and the earliest start of any.
    fn clocks(&self, tracer: &Tracer, patience: Patience) -> (Vec<Clock>, i64) {
        let first = |node: usize| tracer.clocks.get().and_then(|all| all[node]);
        let last = self.compare_clocks(patience).into_iter().enumerate();
        let clocks: Vec<_> = last.map(|(node, last)| Clock(first(node), last)).collect();
        let starts = clocks.iter().filter_map(|it| Some(it.translate(it.0.or(it.1)?.started)));
        let origin = starts.fold(tracer.started as i64, i64::min);
        (clocks, origin)
    }

    fn write_timeline(
        &self,
        file: &File,
        (clocks, origin): (Vec<Clock>, i64),
        records: impl Iterator<Item = (usize, Record)>,
    ) -> io::Result<()> {
        let mut timeline = Timeline::begin(BufWriter::with_capacity(1 << 20, file))?;
        let topology = self.job.topology();
        for (rank, record) in records {
            let clock = clocks[topology.node_of(rank)];
            let name = match topology.nodes() {
                1 => format!("rank {rank}"),
                _ => topology.name(rank),
            };
            timeline.add(&name, &record, |time| (clock.translate(time) - origin).max(0) as u64)?;
        }
        timeline.finish()
    }
}
