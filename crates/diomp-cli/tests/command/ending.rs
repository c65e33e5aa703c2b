//! However a job ends, it ends whole and soon, and the first cause is named once.

use crate::support::{Finished, Run, Running, Scratch, wait_until};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::time::{Duration, Instant};

const PROMISED: Duration = Duration::from_secs(2);

/// Starts three ranks that ignore polite signals, each with a child and a detached grandchild.
/// Rank 1 runs `then` once the file `go` exists.
fn stubborn_job(scratch: &Scratch, first: &str, then: &str) -> Running {
    let script = format!(
        r#"trap '' INT TERM HUP
        ulimit -c 0
        {first}
        sleep 1000 {{PMI_FD}}>&- &
        (setsid sleep 1000 {{PMI_FD}}>&- &)
        echo $PPID >supervisor; touch ready$PMI_RANK
        if [ $PMI_RANK = 1 ]; then await go; {then}; fi
        wait"#
    );
    let job = scratch.job("-n 3", &script).start();
    scratch.await_files(&["ready0", "ready1", "ready2"]);
    job
}

#[track_caller]
fn ends_whole(scratch: &Scratch, job: Running) -> Finished {
    let start = Instant::now();
    let result = job.finish();
    wait_until(|| scratch.processes().is_empty() || start.elapsed() > PROMISED);
    assert!(start.elapsed() <= PROMISED, "{:?} left: {result:?}", scratch.processes());
    result
}

#[track_caller]
fn when_rank_1(first: &str, then: &str) -> Finished {
    let scratch = Scratch::new();
    let job = stubborn_job(&scratch, first, then);
    scratch.write("go", "");
    ends_whole(&scratch, job)
}

#[test]
fn a_rank_fails() {
    when_rank_1("join", "exit 7").fails(7, &["rank 1 exited with status 7"]);
    when_rank_1("join", "kill -SEGV $$").fails(139, &["rank 1", "SIGSEGV"]);
    when_rank_1("", "kill -KILL $$").fails(137, &["rank 1", "SIGKILL"]);
}

#[test]
fn the_first_failure_is_the_one_reported() {
    let script = r#"
        if [ $PMI_RANK = 1 ]; then await ready; exit 5; fi
        trap 'exit 9' TERM; touch ready; sleep 1000 & wait"#;
    Scratch::new().job("-n 2", script).run().fails(5, &["rank 1 exited with status 5"]);
}

#[test]
fn a_rank_that_aborts_speaks_for_itself() {
    let abort = "echo 'diomp: my words' >&2; echo cmd=abort exitcode=3 >&$PMI_FD; exit 1";
    let result = when_rank_1("join", abort);
    assert_eq!((result.code, result.stderr.as_str()), (Some(3), "diomp: my words\n"));
}

#[test]
fn a_rank_vanishes() {
    when_rank_1("join", "exit 0").fails(1, &["rank 1 left without finishing"]);
}

#[test]
fn a_rank_closes_its_socket_and_lives_on() {
    let script = "join; [ $PMI_RANK = 1 ] && exec {PMI_FD}>&-; exec sleep 1000";
    let scratch = Scratch::new();
    scratch.job("-n 2", script).run().fails(1, &["rank 1 left without finishing"]);
    assert_eq!(scratch.processes(), []);
}

#[test]
fn a_rank_never_joins() {
    let others_wait = "[ $PMI_RANK = 1 ] || { join; echo cmd=barrier_in >&$PMI_FD; }";
    when_rank_1(others_wait, "exit 0").fails(1, &["rank 1 exited without joining"]);
    let others_come_later = "[ $PMI_RANK = 0 ] && exit; sleep 0.2; join; pmi cmd=barrier_in";
    let result = Scratch::new().job("-n 2", others_come_later).run();
    result.fails(1, &["rank 0 exited without joining", "rank 1 waited"]);
}

#[test]
fn a_rank_breaks_the_protocol() {
    when_rank_1("", "echo hello >&$PMI_FD").fails(1, &["rank 1", "\"hello\""]);
    when_rank_1("", "printf %9000s x >&$PMI_FD").fails(1, &["rank 1", "unknown request"]);
    when_rank_1("", "yes cmd=get_maxes 2>&- >&$PMI_FD").fails(1, &["rank 1"]);
}

#[test]
fn finishing_early_is_no_failure() {
    for early in ["true", "join; pmi cmd=finalize"] {
        let script = format!(
            "if [ $PMI_RANK = 0 ]; then {early}; touch done; else await done; sleep 0.7; echo ok; fi"
        );
        assert_eq!(Scratch::new().job("-n 2", &script).run().quietly(), "ok\n");
    }
}

#[test]
fn a_successful_job_leaves_nothing_either() {
    let scratch = Scratch::new();
    scratch.job("-n 2", "setsid sleep 1000 &").run().quietly();
    assert_eq!(scratch.processes(), []);
}

#[test]
fn ranks_ignore_a_signal_to_stop() {
    for (signal, status, name) in [
        (Signal::INT, 130, "SIGINT"),
        (Signal::TERM, 143, "SIGTERM"),
        (Signal::QUIT, 131, "SIGQUIT"),
    ] {
        let scratch = Scratch::new();
        let job = stubborn_job(&scratch, "join", ":");
        job.signal(signal);
        ends_whole(&scratch, job).fails(status, &["interrupted by", name]);
    }
}

#[test]
fn ranks_that_ctrl_c_kills_are_not_blamed() {
    for _ in 0..10 {
        let scratch = Scratch::new();
        let job = scratch.job("-n 2", "echo >ready$PMI_RANK; exec sleep 1000").start();
        scratch.await_files(&["ready0", "ready1"]);
        kill_process_group(job.pid(), Signal::INT).unwrap();
        ends_whole(&scratch, job).fails(130, &["interrupted by SIGINT"]);
    }
}

#[test]
fn signals_reach_every_rank() {
    let scratch = Scratch::new();
    let script = r#"
        trap 'touch poked$PMI_RANK' USR1
        trap 'echo saved; exit' TERM
        touch ready$PMI_RANK
        while :; do sleep 0.01; done"#;
    let job = scratch.job("-n 2", script).start();
    scratch.await_files(&["ready0", "ready1"]);
    job.signal(Signal::USR1);
    scratch.await_files(&["poked0", "poked1"]);
    job.signal(Signal::TERM);
    let result = ends_whole(&scratch, job);
    result.fails(143, &["SIGTERM"]);
    assert_eq!(result.stdout, "saved\nsaved\n");
}

#[test]
fn nohup_is_respected() {
    let scratch = Scratch::new();
    scratch.write("rank.sh", "touch ready; sleep 1.5; echo survived");
    let job = scratch.shell(r#"exec nohup "$DIOMP" run -n 1 bash rank.sh"#).start();
    scratch.await_files(&["ready"]);
    job.signal(Signal::HUP);
    assert_eq!(job.finish().quietly(), "survived\n");
}

#[test]
fn the_launcher_is_killed() {
    for kill in [kill_process, kill_process_group] {
        let scratch = Scratch::new();
        let job = stubborn_job(&scratch, "join; pmi cmd=barrier_in", ":");
        kill(job.pid(), Signal::KILL).unwrap();
        let result = ends_whole(&scratch, job);
        assert_eq!(result.stderr, "diomp: the launcher was killed; the job was ended.\n");
    }
}

#[test]
fn the_supervisor_is_killed() {
    let scratch = Scratch::new();
    let job = stubborn_job(&scratch, "join", ":");
    let supervisor = Pid::from_raw(scratch.read("supervisor").trim().parse().unwrap()).unwrap();
    kill_process(supervisor, Signal::KILL).unwrap();
    ends_whole(&scratch, job).fails(137, &["supervisor", "SIGKILL"]);
}
