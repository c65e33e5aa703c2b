//! put and get, against MPI and memcpy.

use crate::lab::{Lab, Side, mpich, open_mpi};
use crate::table::{Table, Target, size, time};
use anyhow::Result;

const SMALL: [u64; 6] = [8, 64, 512, 2 << 10, 4 << 10, 8 << 10];
const LARGE: [u64; 4] = [1 << 20, 4 << 20, 16 << 20, 64 << 20];
const OPERATIONS: [&str; 2] = ["put", "get"];

pub fn latency(lab: &Lab) -> Result<Vec<Table>> {
    let for_open_mpi = lab.compile("transfer", Side::OpenMpi)?;
    let [diomp, rdma, ucx, mpich, allocated] = lab.take_turns([
        lab.two_ranks(&lab.compile("transfer", Side::Diomp)?).arg("mapped").numbers(&SMALL),
        open_mpi(&[("osc", "rdma")], &for_open_mpi).arg("mapped").numbers(&SMALL),
        open_mpi(&[("osc", "ucx")], &for_open_mpi).arg("mapped").numbers(&SMALL),
        mpich(&lab.compile("transfer", Side::Mpich)?).arg("mapped").numbers(&SMALL),
        open_mpi(&[("osc", "sm")], &for_open_mpi).arg("allocated").numbers(&[8]),
    ])?;

    let mut mapped = Table::new(
        "Small transfers between mapped buffers",
        &["", "diomp", "Open MPI", "MPICH", "better MPI / diomp", "target", ""],
    );
    let mut best_case = Table::new(
        "Against MPI's best case, host memory from `MPI_Win_allocate`",
        &["", "diomp", "Open MPI, `osc sm`", "MPI / diomp", "target", ""],
    );
    for operation in OPERATIONS {
        for bytes in SMALL {
            let ours = diomp.summary(operation, bytes)?;
            let open_mpi = rdma.summary(operation, bytes)?.faster(ucx.summary(operation, bytes)?);
            let mpich = mpich.summary(operation, bytes)?;
            mapped.judged_row(
                [format!("{operation} {}", size(bytes)), time(ours), time(open_mpi), time(mpich)],
                open_mpi.faster(mpich).median / ours.median,
                Target::AtLeast(5.0),
            );
        }
        let (ours, theirs) = (diomp.summary(operation, 8)?, allocated.summary(operation, 8)?);
        let cells = [format!("{operation} 8 B"), time(ours), time(theirs)];
        best_case.judged_row(cells, theirs.median / ours.median, Target::AtLeast(1.0));
    }
    Ok(vec![mapped, best_case])
}

pub fn bandwidth(lab: &Lab) -> Result<Vec<Table>> {
    let program = lab.compile("transfer", Side::Diomp)?;
    let [samples] = lab.take_turns([lab.two_ranks(&program).arg("mapped").numbers(&LARGE)])?;
    let mut table = Table::new(
        "Large transfers between mapped buffers",
        &["", "diomp", "memcpy", "diomp / memcpy", "target", ""],
    );
    for operation in OPERATIONS {
        for bytes in LARGE {
            let ours = samples.summary(operation, bytes)?;
            let memcpy = samples.summary(&format!("memcpy-{operation}"), bytes)?;
            let cells = [format!("{operation} {}", size(bytes)), time(ours), time(memcpy)];
            table.judged_row(cells, ours.median / memcpy.median, Target::AtMost(1.1));
        }
    }
    Ok(vec![table])
}
