//! The route between nodes: progress, bounded memory, lost peers, and who can reach a job.

use diomp_tests::{Build, Failures, Host, Hosts, Job, Program, Route, Run};
use rustix::process::{Pid, Signal, kill_process};
use std::time::Duration;

fn build(source: &str) -> Program {
    Build::new(format!("tests/programs/{source}")).compile()
}

fn endless() -> Program {
    build("network/endless.c")
}

#[test]
fn one_sided_calls_between_nodes() {
    let (program, mut failures) = (build("network/route.c"), Failures::default());
    for (seed, case) in program.cases().into_iter().enumerate() {
        failures.check(&case, || {
            program.on(Route::Fabric, 2).arg(&case).run().success();
            // These measure memory, of which the double takes its own share.
            if !case.contains("flood") && !case.contains("leave_nothing") {
                program.on(Route::Blocks, 3).on_strict_fabric(seed).arg(&case).run().success();
            }
        });
    }
}

/// Returns the last rank's process.
fn start(run: Run, ranks: usize) -> (Job, Pid) {
    let mut job = run.timeout(Duration::from_secs(30)).start();
    job.wait_for_lines("rank ", ranks);
    let pid = job.wait_for_lines(&format!("rank {} has pid ", ranks - 1), 1)[0].parse().unwrap();
    (job, Pid::from_raw(pid).unwrap())
}

#[test]
fn a_killed_peer_is_named() {
    for case in ["put", "allreduce"] {
        let (job, last) = start(endless().on(Route::Fabric, 3).arg(case), 3);
        kill_process(last, Signal::KILL).unwrap();
        job.finish().failure(&["rank 2", "SIGKILL"]);
    }
}

/// The wrapper keeps the launcher from seeing the death, as happens when a whole node goes.
#[test]
fn a_killed_peer_is_named_even_if_the_launcher_misses_it() {
    let (hosts, mut failures) = (Hosts::new(), Failures::default());
    for (case, placement) in [("put", [1, 1]), ("signal_wait", [1, 1]), ("allreduce", [2, 0])] {
        failures.check(format!("{case} on {placement:?}"), || {
            let words = hosts.hydra_words(placement);
            let run = Run::new(&words[0]).args(&words[1..]).args([
                "sh",
                "-c",
                r#""$@"; exec sleep 60"#,
                "sh",
            ]);
            let (job, last) =
                start(run.arg(endless().path).arg(case).env("DIOMP_PEER_TIMEOUT", "3"), 2);
            kill_process(last, Signal::KILL).unwrap();
            let outcome = job.finish();
            let name = format!(
                "rank 1 on {}",
                hosts.name(if placement[1] > 0 { Host::B } else { Host::A })
            );
            assert!(!outcome.status.success() && outcome.stderr.contains(&name), "{outcome}");
        });
    }
}

/// Nothing is being sent when the connection closes, and there is no timeout to fall back on.
#[test]
fn a_peer_that_dies_owing_a_reply_is_named() {
    let run = Run::new(diomp_tests::diomp()).args(["run", "-n", "2", "--transport", "fabric"]);
    let run = run.args(["sh", "-c", r#""$@"; exec sleep 60"#, "sh"]).arg(endless().path);
    let (job, last) = start(run.arg("lock").env("DIOMP_PEER_TIMEOUT", "0"), 2);
    kill_process(last, Signal::STOP).unwrap();
    std::thread::sleep(Duration::from_millis(200));
    kill_process(last, Signal::KILL).unwrap();
    let outcome = job.finish();
    assert!(outcome.stderr.contains("lost the connection to rank 1"), "{outcome}");
}

#[test]
fn a_peer_that_falls_silent_is_named() {
    let mut failures = Failures::default();
    for case in endless().cases() {
        failures.check(&case, || {
            let run = endless().on(Route::Fabric, 2).arg(&case).env("DIOMP_PEER_TIMEOUT", "2");
            let (job, last) = start(run, 2);
            kill_process(last, Signal::STOP).unwrap();
            job.finish().failure(&["rank 1 on", "not answered", "DIOMP_PEER_TIMEOUT"]);
        });
    }
}

/// The launcher's own link is cut too, so only the ranks' ends are certain.
#[test]
fn a_cut_link_ends_every_rank_with_the_peers_name() {
    for (case, is_hydra) in [("put", true), ("allreduce", false)] {
        let hosts = Hosts::new();
        let run = if is_hydra {
            hosts.hydra(&endless(), [1, 1])
        } else {
            hosts.open_mpi(&endless(), [1, 1])
        };
        let (mut job, _) = start(run.arg(case).env("DIOMP_PEER_TIMEOUT", "2"), 2);
        let ranks =
            [0, 1].map(|rank| job.wait_for_lines(&format!("rank {rank} has pid "), 1).remove(0));
        hosts.cut_link();
        let is_running = |pid: &String| hosts.processes().iter().any(|p| p.to_string() == *pid);
        let name = format!("rank 1 on {} has not answered", hosts.name(Host::B));
        job.wait_until(|stderr| stderr.contains(&name) && !ranks.iter().any(is_running));
    }
}

#[test]
fn a_timeout_ends_waits_for_signals_and_locks() {
    for route in [Route::Shared, Route::Fabric] {
        for (case, missing) in
            [("signal_wait", "a signal to reach 1"), ("lock", "rank 1 to release")]
        {
            let run = endless().on(route, 2).arg(case).env("DIOMP_TIMEOUT", "2");
            run.run().failure(&[case, missing, "DIOMP_TIMEOUT"]);
        }
    }
}

/// The addresses, in the kernel's notation, at which a process listens.
fn listening_addresses(pid: Pid) -> Vec<String> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let files: Vec<_> =
        descriptors.filter_map(|entry| std::fs::read_link(entry.path()).ok()).collect();
    let tables = ["tcp", "tcp6"].map(|table| {
        std::fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default()
    });
    let rows = tables
        .iter()
        .flat_map(|table| table.lines())
        .map(|row| row.split_whitespace().collect::<Vec<_>>());
    let ours =
        rows.filter(|row| row[3] == "0A" && files.contains(&format!("socket:[{}]", row[9]).into()));
    ours.map(|row| row[1].split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn a_job_listens_only_where_it_must() {
    const LOOPBACK: &str = "0100007F";
    const HOST_A: &str = "010200C0";
    let hosts = Hosts::new();
    let on_a = |flags: &[&str]| {
        let run = hosts.command_on(Host::A, diomp_tests::diomp()).args(["run", "-n", "2"]);
        run.args(flags).arg(endless().path).arg("signal_wait")
    };
    for (flags, expected) in [
        (&[][..], &[][..]),
        (&["--transport", "fabric"], &[LOOPBACK]),
        (&["--transport", "fabric", "--interface", Hosts::INTERFACE], &[HOST_A]),
    ] {
        let (_job, last) = start(on_a(flags), 2);
        assert_eq!(listening_addresses(last), expected, "{flags:?}");
    }
}

/// Load balancers and WSL put such an address there, and the kernel lists it first.
#[test]
fn an_address_on_the_loopback_interface_is_passed_over() {
    let hosts = Hosts::new();
    for host in [Host::A, Host::B] {
        let add = "PATH=$PATH:/usr/sbin:/sbin ip address add 198.51.100.1/32 dev lo";
        hosts.command_on(host, "sh").args(["-c", add]).run().success();
    }
    let program = build("network/scaling.c");
    hosts.hydra(&program, [1, 1]).arg("ring_of_puts").run().success();
}

#[test]
fn a_network_that_cannot_be_opened_is_one_message() {
    for (name, value, found) in
        [("DIOMP_INTERFACE", "nowhere0", "lo"), ("DIOMP_PROVIDER", "pigeon", "tcp")]
    {
        endless()
            .on(Route::Fabric, 3)
            .arg("exit")
            .env(name, value)
            .run()
            .failure(&[name, value, found]);
    }
}
