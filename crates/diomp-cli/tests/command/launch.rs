//! What `diomp run` gives its ranks.

use crate::support::{DIOMP, Run, Scratch};
use diomp_base::MAX_RANKS;
use rustix::thread::{CpuSet, sched_getaffinity};
use std::io::Write;

#[test]
fn ranks_get_their_numbers_and_the_settings() {
    let scratch = Scratch::new();
    let options = "-n 2 --device-memory 1.5G --stats s-%r --hold-transfers";
    let script = "echo $PMI_RANK/$PMI_SIZE $(env | grep ^DIOMP_ | sort)";
    let lines = scratch.job(options, script).env("DIOMP_DEVICE_MEMORY", "16Q").run().sorted_lines();
    let rest = "DIOMP_DEVICE_MEMORY=1.5G DIOMP_HOLD_TRANSFERS=1 DIOMP_STATS=s-%r";
    assert_eq!(lines, [format!("0/2 {rest}"), format!("1/2 {rest}")]);
}

#[test]
fn everything_after_the_program_is_its_own() {
    let scratch = Scratch::new();
    let mut command = scratch.diomp("run -n 1 printf [%s] -n 3 --help -- --stats");
    let printed = command.args(["", "a b"]).run().quietly();
    assert_eq!(printed, "[-n][3][--help][--][--stats][][a b]");
    assert_eq!(scratch.diomp("run -n 1 echo -n 3").run().quietly(), "3");
    assert_eq!(scratch.diomp("run -n 1 echo -- x").run().quietly(), "-- x\n");
}

#[test]
fn bad_options_are_refused_before_anything_starts() {
    let scratch = Scratch::new();
    let run = |options| scratch.job(options, "touch started").run();
    run("-n 2 --device-memory 16Q").fails(1, &["16Q", "not a size"]);
    run("-n 2 --stats s.json").fails(1, &["s.json", "%r"]);
    run("-n 2 --stats absent/%r.json").fails(1, &["no directory \"absent\"", "absent/0.json"]);
    for options in ["-n 0", "-n -1", "-n two", "-n 1025"] {
        let result = run(options);
        assert!(result.code == Some(2) && result.stderr.contains("from 1 to 1024"), "{result:?}");
    }
    let result = run("-n 2 --unknown");
    assert!(result.code == Some(2) && result.stderr.contains("--unknown"), "{result:?}");
    assert!(!scratch.path("started").exists());
}

#[test]
fn a_program_that_cannot_start_is_named_once() {
    let scratch = Scratch::new();
    scratch.write("notes", "");
    scratch.diomp("run -n 4 ./absent").run().fails(127, &["\"./absent\""]);
    scratch.diomp("run -n 4 notes").run().fails(127, &["Write it as ./notes"]);
    scratch.diomp("run -n 4 ./notes").run().fails(126, &["Permission denied"]);
}

#[test]
fn the_most_ranks_start_under_a_low_soft_limit() {
    let scratch = Scratch::new();
    let script = format!(r#"ulimit -Sn 256; "$DIOMP" run -n {MAX_RANKS} printenv PMI_RANK"#);
    let mut lines = scratch.shell(&script).run().sorted_lines();
    lines.dedup();
    assert_eq!(lines.len(), MAX_RANKS);
    let script = r#"ulimit -n 100; "$DIOMP" run -n 50 true"#;
    scratch.shell(script).run().fails(1, &["50 ranks", "open files", "ulimit"]);
}

#[test]
fn pmi_is_served() {
    let script = r#"
        show() { pmi "$@"; if [ $PMI_RANK = 0 ]; then echo "$reply"; fi; }
        show cmd=init pmi_version=1 pmi_subversion=1
        show cmd=get_maxes
        show cmd=get_appnum
        show cmd=get_universe_size
        pmi cmd=get_my_kvsname; name=${reply#cmd=my_kvsname kvsname=}
        for round in 1 2; do
          [ $PMI_RANK = 2 ] && sleep 0.1
          show cmd=put kvsname=$name key=k$round-$PMI_RANK value=v=$round$PMI_RANK
          show cmd=barrier_in
          show cmd=get kvsname=$name key=k$round-2
        done
        show cmd=get kvsname=$name key=absent
        show cmd=finalize"#;
    let expected = "\
        cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n\
        cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024\n\
        cmd=appnum appnum=0\n\
        cmd=universe_size size=3\n\
        cmd=put_result rc=0 msg=success\n\
        cmd=barrier_out\n\
        cmd=get_result rc=0 msg=success value=v=12\n\
        cmd=put_result rc=0 msg=success\n\
        cmd=barrier_out\n\
        cmd=get_result rc=0 msg=success value=v=22\n\
        cmd=get_result rc=-1 msg=key_not_found value=unknown\n\
        cmd=finalize_ack\n";
    assert_eq!(Scratch::new().job("-n 3", script).run().quietly(), expected);
}

#[test]
fn a_rank_may_launch_a_job_of_its_own() {
    let script = r#""$DIOMP" run -n 2 printenv PMI_RANK"#;
    assert_eq!(Scratch::new().job("-n 2", script).run().sorted_lines(), ["0", "0", "1", "1"]);
}

/// The hardware threads that each rank may use.
fn placement(options: &str) -> Vec<Vec<usize>> {
    let script = "awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status";
    let numbers = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<usize>().unwrap()..=last.parse().unwrap()
    };
    let lines = Scratch::new().job(options, script).run().sorted_lines();
    lines.iter().map(|line| line.split(',').flat_map(numbers).collect()).collect()
}

#[test]
fn ranks_share_out_the_allowed_cores() {
    let mask = sched_getaffinity(None).unwrap();
    let allowed: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect();
    for ranks in [1, allowed.len().min(2)] {
        let mut used = placement(&format!("-n {ranks}")).concat();
        used.sort();
        assert_eq!(used, allowed, "{ranks} ranks");
    }
    let crowded = placement(&format!("-n {}", (2 * allowed.len()).min(MAX_RANKS)));
    assert!(allowed.iter().all(|cpu| crowded.contains(&vec![*cpu])), "{crowded:?}");
    assert_eq!(placement("-n 2 --no-bind"), [allowed.clone(), allowed]);
}

#[test]
fn only_ranks_that_share_a_thread_get_a_short_slice_and_they_stay_nice() {
    let script = r#"
        cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
        report='echo $(nice) $(awk "/^se.slice/ { print \$3 }" /proc/self/sched 2>/dev/null)'
        nice -n 3 sh -c "$report"
        for n in 1 2; do nice -n 3 taskset -c $cpu "$DIOMP" run -n $n sh -c "$report"; done"#;
    let stdout = Scratch::new().shell(script).run().quietly();
    let usual = stdout.lines().next().unwrap();
    let release = rustix::system::uname().release().to_string_lossy().into_owned();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|n| n.parse().ok()).collect();
    let crowded = match usual.split_once(' ') {
        Some((niceness, _)) if version[..] >= [6, 12][..] => format!("{niceness} 200000"),
        _ => usual.into(),
    };
    assert_eq!(Vec::from_iter(stdout.lines()), [usual, usual, &crowded, &crowded]);
}

#[test]
fn only_rank_0_reads_standard_input() {
    let script = r#"seq 3 | "$DIOMP" run -n 3 bash -c 'echo $PMI_RANK: $(cat)'"#;
    assert_eq!(Scratch::new().shell(script).run().sorted_lines(), ["0: 1 2 3", "1:", "2:"]);
}

#[test]
fn a_terminal_gives_rank_0_its_input_and_every_rank_one_ctrl_c() {
    let (mut keyboard, terminal) = crate::support::terminal();
    let scratch = Scratch::new();
    let script = r#"
        trap 'echo interrupted' INT
        [ -t 0 ] && read -r name && echo "hello $name"
        touch ready$PMI_RANK
        while :; do sleep 0.01; done"#;
    let mut command = scratch.command_in_our_group("setsid");
    command.args(["--ctty", DIOMP, "run", "-n", "2", "bash", "-c", script]);
    let job = command.stdin(terminal).start();
    keyboard.write_all(b"Ada\n").unwrap();
    scratch.await_files(&["ready0", "ready1"]);
    keyboard.write_all(b"\x03").unwrap();
    let result = job.finish();
    result.fails(130, &["interrupted by SIGINT"]);
    assert_eq!(result.stdout, "hello Ada\ninterrupted\ninterrupted\n");
}
