//! Collectives on one node, against MPI.

use crate::child::Child;
use crate::lab::{Lab, Side, mpich, open_mpi};
use crate::peers::{Comparison, KEEP_FREED_MEMORY};
use crate::table::Table;
use anyhow::Result;

const SMALL: [(&str, u64); 9] = [
    ("barrier", 0),
    ("bcast", 8),
    ("reduce", 8),
    ("allreduce", 8),
    ("reduce_scatter", 8),
    ("allgather", 8),
    ("alltoall", 8),
    ("gather", 8),
    ("scatter", 8),
];
const LARGE: [(&str, u64); 4] =
    [("bcast", 1 << 20), ("bcast", 16 << 20), ("allreduce", 1 << 20), ("allreduce", 16 << 20)];

const RING: [(&str, &str); 2] =
    [("coll_tuned_use_dynamic_rules", "1"), ("coll_tuned_allreduce_algorithm", "4")];
/// Two copies through shared memory, on two cores, can beat the kernel's one.
const TWO_COPIES: (&str, &str) = ("btl_vader_single_copy_mechanism", "none");
const OPEN_MPI_SETTINGS: [&[(&str, &str)]; 4] = [
    &[],
    &RING,
    &[TWO_COPIES, RING[0], RING[1]],
    &[("pml", "ucx"), ("pml_ucx_tls", "any"), ("pml_ucx_devices", "any")],
];
/// With the kernel's single copy, and without.
const MPICH_TRANSPORTS: [&str; 2] = ["self,sm", "self,posix"];

/// The arguments of `collectives.c`.
pub fn with_figures(child: Child, memory: &str, figures: &[(&str, u64)]) -> Child {
    figures
        .iter()
        .fold(child.arg(memory), |child, &(name, bytes)| child.arg(name).numbers(&[bytes]))
}

pub fn collectives(lab: &Lab) -> Result<Vec<Table>> {
    let ours = lab.compile("collectives", Side::Diomp)?;
    let for_open_mpi = lab.compile("collectives", Side::OpenMpi)?;
    let for_mpich = lab.compile("collectives", Side::Mpich)?;
    let figures = [&SMALL[..], &LARGE].concat();

    let compare = |title, memory, large_target| {
        let open_mpi = OPEN_MPI_SETTINGS.map(|mca| (Side::OpenMpi, open_mpi(mca, &for_open_mpi)));
        let mpich =
            MPICH_TRANSPORTS.map(|tls| (Side::Mpich, mpich(&for_mpich).env("UCX_TLS", tls)));
        let peers = open_mpi.into_iter().chain(mpich);
        let peers = peers.map(|(side, child)| (side, child.envs(&KEEP_FREED_MEMORY)));
        let children = [(Side::Diomp, lab.two_ranks(&ours))].into_iter().chain(peers);
        let children = children.map(|(side, child)| (side, with_figures(child, memory, &figures)));
        let comparison = Comparison::run(lab, children.collect())?;

        let mut table = Comparison::table(title);
        for &figure in &figures {
            let target = if LARGE.contains(&figure) { large_target } else { 1.0 };
            comparison.add_row(&mut table, figure, Some(target))?;
        }
        anyhow::Ok(table)
    };
    Ok(vec![
        compare("Collectives on mapped buffers", "mapped", 2.5)?,
        compare("Collectives on buffers from `malloc`", "malloc", 1.0)?,
    ])
}
