//! put, get and collectives over TCP between two network namespaces, against MPI.

use crate::child::Child;
use crate::collectives::with_figures;
use crate::lab::Lab;
use crate::link::{Link, RUNS};
use crate::peers::Comparison;
use crate::table::Table;
use anyhow::Result;

const TRANSFER_SIZES: [u64; 2] = [8, 64 << 20];
const COLLECTIVES: [(&str, u64); 3] = [("barrier", 0), ("allreduce", 8), ("allreduce", 16 << 20)];

fn compare(
    lab: &Lab,
    link: &Link,
    name: &str,
    finish: impl Fn(Child) -> Child,
) -> Result<Comparison> {
    let mut children = Vec::new();
    for runs in RUNS.chunk_by(|a, b| a.0 == b.0) {
        let program = lab.compile(name, runs[0].0)?;
        for &(side, settings) in runs {
            children.push((side, finish(link.two_ranks(side, settings, &program))));
        }
    }
    Comparison::run(lab, children)
}

pub fn network(lab: &Lab) -> Result<Vec<Table>> {
    let link = Link::new()?;
    let mut table = Comparison::table("Over TCP, between mapped buffers");
    let transfers =
        compare(lab, &link, "transfer", |run| run.arg("mapped").numbers(&TRANSFER_SIZES))?;
    for bytes in TRANSFER_SIZES {
        for operation in ["put", "get"] {
            transfers.add_row(&mut table, (operation, bytes), Some(1.3))?;
        }
    }
    let collectives =
        compare(lab, &link, "collectives", |run| with_figures(run, "mapped", &COLLECTIVES))?;
    for figure in COLLECTIVES {
        collectives.add_row(&mut table, figure, None)?;
    }
    Ok(vec![table])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::Side;

    /// The programs check their data and the link's counters. No time is judged.
    #[test]
    fn the_programs_run_between_two_hosts() {
        let (lab, link) = (Lab::for_tests(), Link::new().unwrap());
        for (name, arguments, figure) in
            [("transfer", "mapped 8000", "get"), ("collectives", "mapped bcast 8000", "bcast")]
        {
            let child = link.two_ranks(Side::Diomp, &[], &lab.compile(name, Side::Diomp).unwrap());
            let [samples] = lab.take_turns([child.args(arguments.split(' '))]).unwrap();
            assert!(samples.summary(figure, 8000).unwrap().median > 0.0);
        }
    }
}
