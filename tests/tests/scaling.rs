//! The formulas of docs/scaling.md, against the counters of real jobs.

use diomp_tests::{Build, Run, Stats, diomp};
use std::time::Duration;

const ROUNDS: u64 = 5;
const LARGE: u64 = 4 << 20;

struct Measured {
    counters: Vec<serde_json::Value>,
    most_resident_kib: u64,
}

impl Measured {
    fn of(case: &str, nodes: u64, per_node: u64) -> Self {
        let program = Build::new("tests/programs/network/scaling.c").compile();
        let (ranks, stats) = (nodes * per_node, Stats::default());
        let script = format!(r#"DIOMP_NODE=$((PMI_RANK / {per_node})) exec "$0" {case}"#);
        let run = Run::new(diomp()).args(["run", "-n", &ranks.to_string(), "--warn-after", "0"]);
        let run =
            run.args(["sh", "-c", &script]).arg(program.path).timeout(Duration::from_secs(180));
        let stdout = run.stats(&stats).run().success();
        let counters = stats.ranks();
        assert_eq!(counters.len() as u64, ranks);
        Self {
            counters,
            most_resident_kib: stdout.lines().map(|line| line.parse().unwrap()).max().unwrap(),
        }
    }

    #[track_caller]
    fn assert_each(&self, key: &str, expected: impl Fn(u64) -> u64) {
        for (rank, counters) in (0..).zip(&self.counters) {
            assert_eq!(counters[key], expected(rank), "{key}: {counters:#}");
        }
    }
}

#[test]
fn costs_follow_the_formulas() {
    let host = rustix::system::uname().nodename().count_bytes() as u64;
    for (nodes, per_node) in [(1u64, 8), (1, 64), (8, 1), (64, 1), (2, 4), (8, 8)] {
        let (ranks, rounds) = (nodes * per_node, u64::from(nodes.ilog2()));
        let of_leader = |count: u64| move |rank| if rank % per_node == 0 { count } else { 0 };

        let small = Measured::of("small_allreduce", nodes, per_node);
        small.assert_each("messages_sent", of_leader(ROUNDS * rounds));
        small.assert_each("connections", of_leader(rounds));
        let addresses = if nodes > 1 { 48 * ranks } else { 0 };
        small.assert_each("rank_table_bytes", |_| 48 * ranks + (56 + host) * nodes + 8 + addresses);
        assert!(small.most_resident_kib < 16 << 10, "{} KiB", small.most_resident_kib);
        println!("{nodes} nodes of {per_node}: {} KiB resident", small.most_resident_kib);
        if nodes == 1 {
            continue;
        }

        let large = Measured::of("large_allreduce", nodes, per_node);
        large.assert_each("messages_sent", of_leader(ROUNDS * 5 * rounds));
        large.assert_each("network_transfers", of_leader(ROUNDS * 2 * rounds));
        large.assert_each("network_bytes", of_leader(ROUNDS * 2 * (LARGE - LARGE / nodes)));
        large.assert_each("connections", of_leader(rounds));

        // The last rank of each node asks, and the leader of the next answers.
        let ring = Measured::of("ring_of_puts", nodes, per_node);
        let of_last = |rank| u64::from(rank % per_node == per_node - 1);
        ring.assert_each("messages_sent", |rank| of_leader(2 * rounds + 1)(rank) + of_last(rank));
        ring.assert_each("network_transfers", |rank| ROUNDS * of_last(rank));
    }
}
