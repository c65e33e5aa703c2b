//! put, get and collectives over TCP between two network namespaces, against MPI.

use crate::child::Child;
use crate::collectives::with_figures;
use crate::lab::{Lab, Side};
use crate::peers::{Comparison, KEEP_FREED_MEMORY};
use crate::table::Table;
use anyhow::{Result, ensure};
use diomp_tests::{Host, Hosts};
use rustix::thread::{CpuSet, sched_getaffinity};
use std::path::Path;

const TRANSFER_SIZES: [u64; 2] = [8, 64 << 20];
const COLLECTIVES: [(&str, u64); 3] = [("barrier", 0), ("allreduce", 8), ("allreduce", 16 << 20)];

type Variables = &'static [(&'static str, &'static str)];

const OWN_TCP: Variables =
    &[("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "self,tcp"), ("OMPI_MCA_osc", "pt2pt")];
const OVER_UCX: Variables = &[
    ("OMPI_MCA_pml", "ucx"),
    ("OMPI_MCA_osc", "ucx"),
    ("OMPI_MCA_pml_ucx_tls", "any"),
    ("OMPI_MCA_pml_ucx_devices", "any"),
];
const UCX_TCP: Variables = &[("UCX_TLS", "self,tcp"), ("UCX_NET_DEVICES", Hosts::INTERFACE)];
/// The defaults are 8 KiB and 64 KiB.
const LONG_SEGMENTS: Variables =
    &[("UCX_TCP_TX_SEG_SIZE", "256k"), ("UCX_TCP_RX_SEG_SIZE", "256k")];

const RUNS: [(Side, &[Variables]); 6] = [
    (Side::Diomp, &[]),
    (Side::OpenMpi, &[&KEEP_FREED_MEMORY, OWN_TCP]),
    (Side::OpenMpi, &[&KEEP_FREED_MEMORY, OVER_UCX, UCX_TCP]),
    (Side::OpenMpi, &[&KEEP_FREED_MEMORY, OVER_UCX, UCX_TCP, LONG_SEGMENTS]),
    (Side::Mpich, &[&KEEP_FREED_MEMORY, UCX_TCP]),
    (Side::Mpich, &[&KEEP_FREED_MEMORY, UCX_TCP, LONG_SEGMENTS]),
];

struct Link {
    hosts: Hosts,
    cores: [usize; 2],
}

impl Link {
    fn new() -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
        ensure!(cores.len() >= 2, "the network benchmark needs a core for each of two ranks");
        let hosts = Hosts::new();
        // Where BBR is the default, its pacing makes large transfers up to four times slower, and
        // erratic, on every side. Reno is in every kernel.
        let script = format!(
            "PATH=$PATH:/usr/sbin:/sbin; \
             ip route change $(ip route show dev {0}) dev {0} congctl reno",
            Hosts::INTERFACE
        );
        for words in [Host::A, Host::B].map(|host| hosts.prefix(host)) {
            Child::new(&words[0]).args(&words[1..]).args(["sh", "-c", &script]).output()?;
        }
        Ok(Self { hosts, cores: [cores[0], cores[1]] })
    }

    /// A rank on each host. The launchers would bind both to the first core, so a shell binds them.
    fn two_ranks(&self, side: Side, settings: &[Variables], program: &Path) -> Child {
        let (words, rank) = match side {
            Side::OpenMpi => (self.hosts.open_mpi_words([1, 1]), "OMPI_COMM_WORLD_RANK"),
            _ => (self.hosts.hydra_words([1, 1]), "PMI_RANK"),
        };
        let [first, second] = self.cores;
        let bind = format!(r#"exec taskset -c $(({rank} ? {second} : {first})) env "$@""#);
        Child::new(&words[0])
            .args(&words[1..])
            .args(["sh", "-c", &bind, "sh"])
            .arg(format!("BENCH_INTERFACE={}", Hosts::INTERFACE))
            .args(settings.concat().iter().map(|(name, value)| format!("{name}={value}")))
            .arg(program)
    }

    fn compare(
        &self,
        lab: &Lab,
        name: &str,
        finish: impl Fn(Child) -> Child,
    ) -> Result<Comparison> {
        let mut children = Vec::new();
        for runs in RUNS.chunk_by(|a, b| a.0 == b.0) {
            let program = lab.compile(name, runs[0].0)?;
            for &(side, settings) in runs {
                children.push((side, finish(self.two_ranks(side, settings, &program))));
            }
        }
        Comparison::run(lab, children)
    }
}

pub fn network(lab: &Lab) -> Result<Vec<Table>> {
    let link = Link::new()?;
    let mut table = Comparison::table("Over TCP, between mapped buffers");
    let transfers =
        link.compare(lab, "transfer", |run| run.arg("mapped").numbers(&TRANSFER_SIZES))?;
    for bytes in TRANSFER_SIZES {
        for operation in ["put", "get"] {
            transfers.add_row(&mut table, (operation, bytes), Some(1.3))?;
        }
    }
    let collectives =
        link.compare(lab, "collectives", |run| with_figures(run, "mapped", &COLLECTIVES))?;
    for figure in COLLECTIVES {
        collectives.add_row(&mut table, figure, None)?;
    }
    Ok(vec![table])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The programs check their data and the link's counters. No time is judged.
    #[test]
    fn the_programs_run_between_two_hosts() {
        let (lab, link) = (Lab::new(diomp_tests::diomp().into(), 1).unwrap(), Link::new().unwrap());
        for (name, arguments, figure) in
            [("transfer", "mapped 8000", "get"), ("collectives", "mapped bcast 8000", "bcast")]
        {
            let child = link.two_ranks(Side::Diomp, &[], &lab.compile(name, Side::Diomp).unwrap());
            let [samples] = lab.take_turns([child.args(arguments.split(' '))]).unwrap();
            assert!(samples.summary(figure, 8000).unwrap().median > 0.0);
        }
    }
}
