//! The runtime that the command carries.

use crate::compile::RANKS;
use crate::support::{DIOMP, Run, Scratch};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

const PREPROCESS: &str = "cc -M -x c /dev/null -include diomp.h";

fn header_used_by(command: &mut Command) -> PathBuf {
    let result = command.run();
    let header = result.stdout.split_whitespace().find(|word| word.ends_with("/diomp.h"));
    header.unwrap_or_else(|| panic!("{result:?}")).into()
}

#[test]
fn a_copy_of_the_command_needs_nothing_beside_it() {
    let scratch = Scratch::new();
    scratch.write("ranks.c", RANKS);
    let script = format!(
        "cp '{DIOMP}' copy && ./copy cc ranks.c && ./copy run -n 2 ./a.out | sort \
         && rm copy && ./a.out && ldd a.out | grep -c \"$HOME/.cache/diomp/.*/libdiomp.so\""
    );
    assert_eq!(scratch.shell(&script).run().quietly(), "0 of 2\n1 of 2\n0 of 1\n1\n");
}

#[test]
fn the_variables_choose_the_place() {
    let scratch = Scratch::new();
    let mut command = scratch.diomp(PREPROCESS);
    assert!(header_used_by(&mut command).starts_with(scratch.path("home/.cache/diomp")));
    command.env("XDG_CACHE_HOME", scratch.path("xdg"));
    assert!(header_used_by(&mut command).starts_with(scratch.path("xdg/diomp")));
    command.env("DIOMP_CACHE_DIR", "relative");
    assert!(header_used_by(&mut command).starts_with(scratch.path("relative")));
}

#[test]
fn first_uses_may_race() {
    let scratch = Scratch::new();
    let racers: Vec<_> = (0..8).map(|_| scratch.diomp(PREPROCESS).start()).collect();
    racers.into_iter().for_each(|racer| _ = racer.finish().quietly());
    let files = scratch
        .shell("find home -type f -not -path '*/include/*' -not -name '*.supp' -printf '%f\n'")
        .run();
    assert_eq!(files.quietly(), "libdiomp.so\n");
}

#[test]
fn a_damaged_file_is_replaced() {
    let scratch = Scratch::new();
    let header = header_used_by(&mut scratch.diomp(PREPROCESS));
    let original = fs::read(&header).unwrap();
    fs::write(&header, "#error damaged\n").unwrap();
    scratch.diomp(PREPROCESS).run().quietly();
    assert_eq!(fs::read(&header).unwrap(), original);
}

#[test]
fn without_a_home_a_private_temporary_directory_serves() {
    let scratch = Scratch::new();
    let mut command = scratch.diomp(PREPROCESS);
    let first = command.env_remove("HOME").run();
    assert!(first.code == Some(0) && first.stderr.contains("DIOMP_CACHE_DIR"), "{first:?}");
    command.run().quietly();

    let spare = scratch.path(format!("diomp-{}", rustix::process::geteuid().as_raw()));
    assert_eq!(fs::metadata(&spare).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(&spare, Permissions::from_mode(0o777)).unwrap();
    command.run().fails(1, &["only you can change", "DIOMP_CACHE_DIR"]);

    fs::set_permissions(&spare, Permissions::from_mode(0o700)).unwrap();
    fs::rename(&spare, scratch.path("elsewhere")).unwrap();
    symlink("elsewhere", &spare).unwrap();
    command.run().fails(1, &["only you can change"]);
}

#[test]
fn an_unusable_place_is_refused() {
    let scratch = Scratch::new();
    scratch.write("file", "");
    let with_cache = |place| scratch.diomp(PREPROCESS).env("DIOMP_CACHE_DIR", place).run();
    with_cache("file/cache").fails(1, &["file/cache", "DIOMP_CACHE_DIR"]);
    with_cache("a:b").fails(1, &["a:b", "colon"]);
}
