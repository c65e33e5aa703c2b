//! Ranks under gdb and valgrind.

use crate::support::{DIOMP, Run, Scratch, terminal, wait_until};
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

const MISTAKES: &str = include_str!("programs/mistakes.c");

fn with_program() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("mistakes.c", MISTAKES);
    scratch.diomp("cc -g mistakes.c -Wl,--allow-shlib-undefined").run().quietly();
    scratch
}

fn place_of(text: &str) -> String {
    format!("mistakes.c:{}", MISTAKES.lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
fn valgrind_reports_a_kernels_overrun_and_nothing_else() {
    let scratch = with_program();
    let options = "-q --leak-check=full --log-file=log%q{PMI_RANK}";
    let mut job = scratch.diomp(&format!("run -n 2 valgrind {options} ./a.out overrun"));
    assert_eq!(job.run().sorted_lines(), ["rank 0 got 11", "rank 1 got 1"]);
    assert_eq!(scratch.read("log0"), "");
    let log = scratch.read("log1");
    assert_eq!(log.lines().filter(|line| line.ends_with("== ")).count(), 1, "{log}");
    for part in [
        "Invalid write",
        &place_of("mine[i] ="),
        "after a block of size 800",
        &place_of("target data"),
    ] {
        assert!(log.contains(part), "{part} in {log}");
    }
}

#[test]
fn gdb_has_the_terminal_while_the_other_ranks_wait() {
    let scratch = with_program();
    let (mut keyboard, terminal) = terminal();
    let mut command = scratch.command_in_our_group("setsid");
    command.args(["--ctty", DIOMP, "run", "-n", "2", "--debug", "1", "./a.out"]);
    command.env("TERM", "dumb").env("DIOMP_TIMEOUT", "0.01");
    command.stdin(terminal.try_clone().unwrap()).stderr(terminal.try_clone().unwrap());
    let job = command.stdout(terminal).start();

    let (screen, mut display) =
        (Arc::new(Mutex::new(String::new())), keyboard.try_clone().unwrap());
    let shown = screen.clone();
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = display.read(&mut bytes) {
            shown.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..count]));
        }
    });
    let mut converse = |keys: &str, answers: &[&str]| {
        screen.lock().unwrap().clear();
        keyboard.write_all(keys.as_bytes()).unwrap();
        wait_until(|| answers.iter().all(|answer| screen.lock().unwrap().contains(answer)));
        assert!(!screen.lock().unwrap().contains("reopening"), "{screen:?}");
    };
    converse("set height 0\n", &["(gdb) "]);
    converse(
        &format!("break {} if value == 17\nrun\n", place_of("mine[i] =")),
        &["mine[i] = value;"],
    );
    converse("print '.omp.iv'\n", &["$1 = 7", "(gdb) "]);
    converse("\x03", &["Quit"]);
    converse("delete 1\ncontinue\n", &["rank 0 got 11", "rank 1 got 1", "exited normally"]);
    converse("quit\n", &[]);
    assert_eq!(job.finish().code, Some(0));
}

#[test]
fn gdb_in_batch_mode_shows_where_a_kernel_crashed() {
    let scratch = with_program();
    let mut job = scratch.diomp("run -n 2 --debug 1 --debugger");
    let result = job
        .args(["gdb -batch -ex run -ex bt -ex 'info shared tmpfile' --args", "./a.out", "crash"])
        .run();
    result.fails(1, &["the debugger ended before rank 1 had finished"]);
    assert!(
        result.stdout.contains(&place_of("volatile")) && result.stdout.contains("in main"),
        "{result:?}"
    );
    // A rank that is killed under a debugger leaves its image.
    let images = result.stdout.split_whitespace().filter(|word| word.starts_with("/tmp/tmpfile_"));
    images.for_each(|image| _ = std::fs::remove_file(image));
}

#[test]
fn a_debugger_outlives_the_jobs_failure() {
    let scratch = Scratch::new();
    let script = r#"
        [ $PMI_RANK = 15 ] || exit 3
        until grep -q 'debugger stays' said; do sleep 0.01; done
        echo "$DIOMP_WARN_AFTER $DIOMP_PEER_TIMEOUT""#;
    // So many that the first has failed before the last starts.
    let mut job = scratch.job("-n 16 --debug 15 --debugger env --peer-timeout 9", script);
    let result = job.stderr(std::fs::File::create(scratch.path("said")).unwrap()).run();
    assert_eq!((result.code, &*result.stdout), (Some(3), "0 9\n"));

    let again = "join; [ $PMI_RANK = 0 ] || { join || true; exit; }; await never";
    scratch
        .job("-n 2 --debug 1 --debugger env", again)
        .run()
        .fails(1, &["rank 1 was started again"]);
    scratch.diomp("run -n 2 --debug 2 true").run().fails(1, &["rank 2", "last is 1"]);
}
