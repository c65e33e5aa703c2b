//! How `diomp run` carries the ranks' output.

use crate::support::{Run, Scratch, wait_until};
use rustix::process::Signal;
use std::fs::File;
use std::io::{self, Write};

#[test]
fn lines_written_in_pieces_stay_whole() {
    let script = r#"for i in {1..200}; do
        printf "out$PMI_RANK "; printf "err$PMI_RANK " >&2; echo $i; echo $i >&2
    done"#;
    let result = Scratch::new().job("-n 4", script).run();
    for (name, text) in [("out", &result.stdout), ("err", &result.stderr)] {
        assert_eq!(text.lines().count(), 800);
        for rank in 0..4 {
            let start = format!("{name}{rank} ");
            let numbers = text.lines().filter_map(|line| line.strip_prefix(&start));
            assert!(numbers.map(|n| n.parse::<u32>().unwrap()).eq(1..=200), "{text}");
        }
    }
}

#[test]
fn long_lines_stay_whole_when_both_streams_share_a_pipe() {
    let scratch = Scratch::new();
    let rank = r#"head -c 3000000 /dev/zero | tr '\0' $PMI_RANK >line$PMI_RANK; echo >>line$PMI_RANK
        cat line$PMI_RANK; cat line$PMI_RANK >&2"#;
    scratch.write("rank.sh", rank);
    let lines = scratch.shell(r#""$DIOMP" run -n 3 bash rank.sh 2>&1"#).run().sorted_lines();
    let expected = ["0", "0", "1", "1", "2", "2"].map(|digit| digit.repeat(3_000_000));
    assert!(lines == expected, "{:?}", lines.iter().map(String::len).collect::<Vec<_>>());
}

#[test]
fn a_line_stays_whole_across_a_pause() {
    let script = r#"
        if [ $PMI_RANK = 0 ]; then printf 'first '; touch begun; await other; sleep 0.2; echo half
        else await begun; sleep 0.3; echo other; touch other; fi"#;
    assert_eq!(Scratch::new().job("-n 2", script).run().sorted_lines(), ["first half", "other"]);
}

#[test]
fn unfinished_last_lines_are_kept_apart() {
    let scratch = Scratch::new();
    assert_eq!(scratch.job("-n 3", "printf end").run().quietly(), "end\nend\nend");
    let result = scratch.job("-n 1", "printf oops >&2; exit 4").run();
    assert!(result.stderr.starts_with("oops\ndiomp: rank 0 exited"), "{result:?}");
}

#[test]
fn one_ranks_bytes_pass_unchanged() {
    let script = r#"head -c 2000000 /dev/urandom >data; "$DIOMP" run -n 1 cat <data | cmp - data"#;
    Scratch::new().shell(script).run().quietly();
}

#[test]
fn a_prompt_appears_before_its_answer() {
    let scratch = Scratch::new();
    let (input, mut answer) = io::pipe().unwrap();
    let script = r#"[ $PMI_RANK = 1 ] || { printf 'name? '; read -r name; echo "hello $name"; }"#;
    let screen = File::create(scratch.path("screen")).unwrap();
    let job = scratch.job("-n 2", script).stdin(input).stdout(screen).start();
    wait_until(|| scratch.read("screen") == "name? ");
    answer.write_all(b"Ada\n").unwrap();
    job.finish().quietly();
    assert_eq!(scratch.read("screen"), "name? hello Ada\n");
}

#[test]
fn a_slow_reader_gets_everything_even_after_a_failure() {
    let script = r#""$DIOMP" run -n 1 bash -c 'seq 20000; exit 3' | { sleep 1.5; wc -l; }"#;
    assert_eq!(Scratch::new().shell(script).run().stdout, "20000\n");
}

#[test]
fn a_stuck_reader_blocks_the_ranks_but_not_a_signal() {
    let scratch = Scratch::new();
    let (_unread, pipe) = io::pipe().unwrap();
    let script = "touch ready$PMI_RANK; head -c 20000000 /dev/zero; touch all-written";
    let job = scratch.job("-n 2", script).stdout(pipe).start();
    scratch.await_files(&["ready0", "ready1"]);
    std::thread::sleep(std::time::Duration::from_millis(500));
    job.signal(Signal::TERM);
    job.finish().fails(143, &["SIGTERM"]);
    assert!(!scratch.path("all-written").exists(), "the launcher held all of the output");
    assert_eq!(scratch.processes(), []);
}

#[test]
fn a_reader_that_leaves_ends_the_job_quietly() {
    let script = r#""$DIOMP" run -n 2 yes | head -1; echo ${PIPESTATUS[0]}"#;
    assert_eq!(Scratch::new().shell(script).run().quietly(), "y\n141\n");
}

#[test]
fn lost_output_is_an_error() {
    let scratch = Scratch::new();
    let script = r#""$DIOMP" run -n 1 echo hello >/dev/full"#;
    scratch.shell(script).run().fails(1, &["output", "No space left"]);
    scratch.shell(r#""$DIOMP" run -n 2 echo hello >&- <&-"#).run().quietly();
}
