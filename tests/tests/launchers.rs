//! Jobs under the launchers of MPICH, Open MPI and Slurm, and beside MPI.

use diomp_tests::{Host, Hosts, Placement, Program};

#[test]
fn the_test_hosts_place_ranks_as_asked() {
    let hosts = Hosts::new();
    let shell = Program { path: "sh".into() };
    let script = "echo $PMI_RANK$PMIX_RANK $(hostname) $WORD";
    for (placement, expected) in [
        (Placement::Blocks([2, 1]), [Host::A, Host::A, Host::B]),
        (Placement::Blocks([0, 3]), [Host::B; 3]),
        (Placement::RoundRobin(3), [Host::A, Host::B, Host::A]),
    ] {
        for run in [hosts.hydra(&shell, placement), hosts.open_mpi(&shell, placement)] {
            let stdout = run.args(["-c", script]).env("WORD", "passed").run().success();
            let mut lines: Vec<_> = stdout.lines().collect();
            lines.sort_unstable();
            let line = |rank: usize| format!("{rank} {} passed", hosts.name(expected[rank]));
            assert_eq!(lines, [0, 1, 2].map(line));
        }
    }
}
