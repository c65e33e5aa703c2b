//! What built programs and users' sources depend on never disappears or changes.
//!
//! `tests/interface.txt` has a line for each exported symbol and each public declaration. To add the
//! lines of new ones, run `RECORD_INTERFACE=1 cargo test --test apps interface`. That never drops or
//! alters a line.

mod fortran;
mod headers;

use diomp_tests::{Build, Run, repository};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const BASELINE: &str = "tests/interface.txt";
const RECORD: &str = "RECORD_INTERFACE";

/// Each is `FILE: WHAT`.
type Lines = BTreeSet<String>;

pub fn recorded() -> Lines {
    read(&repository().join(BASELINE))
}

fn read(baseline: &Path) -> Lines {
    fs::read_to_string(baseline).expect("read the baseline").lines().map(String::from).collect()
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).expect("list a folder").map(|file| file.unwrap().path());
    let mut files: Vec<_> =
        files.filter(|it| it.extension().is_some_and(|end| end == extension)).collect();
    files.sort();
    files
}

/// The library that a program of `diomp cc` loads.
fn library() -> PathBuf {
    let program = Build::new("examples/signals.c").compile();
    let loaded = Run::new("ldd").arg(&program.path).run().success();
    let path = loaded.lines().find_map(|line| line.trim().strip_prefix("libdiomp.so => "));
    let path = path.unwrap_or_else(|| panic!("programs no longer load libdiomp.so:\n{loaded}"));
    path.rsplit_once(" (").expect("ldd gives an address").0.into()
}

fn symbols(library: &Path) -> Lines {
    let table = Run::new("nm").args(["-D", "--defined-only", "-P"]).arg(library).run().success();
    let line = |entry: &str| {
        let (name, rest) = entry.split_once(' ').expect("nm gives a name and a type");
        let kind = if rest.starts_with(['T', 'W', 'i']) { "function" } else { "variable" };
        format!("libdiomp.so: {kind} {name}")
    };
    table.lines().map(line).collect()
}

fn interface(library: &Path, include: &Path) -> Lines {
    let parts = [symbols(library), headers::declarations(include), fortran::declarations(include)];
    parts.into_iter().flatten().collect()
}

fn compare(baseline: &Path, present: &Lines, should_record: bool) -> Result<(), String> {
    let promised = read(baseline);
    let list = |sign, a: &Lines, b| a.difference(b).map(|it| format!("{sign} {it}\n")).collect();
    let (lost, new): (String, String) =
        (list('-', &promised, present), list('+', present, &promised));
    if !lost.is_empty() {
        return Err(format!(
            "Programs depend on what is gone or changed:\n{lost}{new}\
             Keep it as it was, and give anything different a new name."
        ));
    }
    if should_record {
        let text: String = present.iter().flat_map(|line| [line, "\n"]).collect();
        fs::write(baseline, text).expect("write the baseline");
    } else if !new.is_empty() {
        return Err(format!(
            "These are new, and a promise once they are released:\n{new}\
             Record them with `{RECORD}=1 cargo test --test apps interface`."
        ));
    }
    Ok(())
}

#[test]
fn nothing_public_is_gone_or_changed() {
    let present = interface(&library(), &repository().join("include"));
    let should_record = std::env::var_os(RECORD).is_some_and(|value| value == "1");
    compare(&repository().join(BASELINE), &present, should_record)
        .unwrap_or_else(|why| panic!("{why}"));
}

#[test]
fn recording_only_ever_adds() {
    let baseline = tempfile::NamedTempFile::new().unwrap();
    let (path, lines) = (baseline.path(), |text: &str| text.split(' ').map(String::from).collect());
    fs::write(path, "a\nb\n").unwrap();
    assert!(compare(path, &lines("a b c"), false).unwrap_err().contains("+ c"));
    assert!(compare(path, &lines("a c"), true).unwrap_err().contains("- b"));
    assert_eq!(read(path), lines("a b"));
    assert_eq!(compare(path, &lines("a b c"), true), Ok(()));
    assert_eq!(compare(path, &lines("a b c"), false), Ok(()));
}

/// A file, a text in it, what replaces that, and the start of the one line that must be lost.
#[rustfmt::skip]
const CHANGES: &[[&str; 4]] = &[
    ["diomp.h", "int ompx_free(void *p);", "", "function ompx_free:"],
    ["diomp.h", "ompx_alloc(size_t", "ompx_alloc(int", "function ompx_alloc:"],
    ["diomp.h", "int ompx_last_error", "long ompx_last_error", "function ompx_last_error:"],
    ["diomp.h", "int ompx_share(void *p, ompx_group_t *g);", "#ifndef __cplusplus\nint ompx_share(void *p, ompx_group_t *g);\n#endif", "function ompx_share:"],
    ["diomp.h", "int ompx_set_smart_return(int when);", "#ifdef __cplusplus\nextern \"C++\"\n#endif\nint ompx_set_smart_return(int when);", "function ompx_set_smart_return:"],
    ["diomp.h", "OMPX_RETURN_END", "OMPX_RETURN_NEW, OMPX_RETURN_END", "constant OMPX_RETURN_END "],
    ["diomp.h", "typedef uint64_t ompx_lock_t", "typedef uint32_t ompx_lock_t", "typedef ompx_lock_t:"],
    ["diomp.h", "int rank, device;", "int device, rank;", "struct ompx_member_t:"],
    ["diomp.h", "((ompx_group_t *)1)", "((ompx_group_t *)2)", "macro OMPX_WORLD "],
    ["openacc.h", "#include <stddef.h>", "", "include <stddef.h>"],
    ["diomp/storage.h", "long records; ", "long records __attribute__((aligned(64)));", "struct ompx_meta:"],
    ["diomp/acc.h", "unsigned rows;", "unsigned short rows, more;", "struct ompx_acc_item_t:"],
    ["diomp/translated.h", "#define OMPX_NULL nullptr", "#define OMPX_NULL 0", "macro OMPX_NULL nullptr"],
    ["diomp/kernel_queue.h", "ompx_rank, ompx_ranks;", "ompx_ranks, ompx_rank;", "struct ompx_kernel_state_t:"],
    ["diomp.f90", "OMPX_NO_COLOR = -1", "OMPX_NO_COLOR = -2", "integer(4),parameter::ompx_no_color="],
    ["diomp.f90", ":: rank, device\n  end type", ":: device, rank\n  end type", "type,bind(c)::ompx_member_t;"],
    ["diomp.f90", "integer(c_int), value :: mode", "integer(c_int) :: mode", "function ompx_set_error_mode("],
    ["diomp.f90", "  implicit none\n", "  implicit none\n  private :: ompx_last_error\n", "function ompx_last_error("],
];

/// These alter nothing that a program can depend on.
const HARMLESS: &[[&str; 3]] = &[
    [
        "diomp.h",
        "int ompx_fence(void);",
        "/* Moved down. */\n\nint\nompx_fence(void), ompx_new(void);",
    ],
    ["diomp.h", "void *ompx_ptr(void *p, int rank);", "void *ompx_ptr(void *address, int peer);"],
    ["diomp.h", "OMPX_BXOR\n", "OMPX_BXOR, OMPX_NEW\n"],
];

#[test]
fn each_kind_of_change_is_caught() {
    let (include, folder) = (repository().join("include"), tempfile::tempdir().unwrap());
    Run::new("cp").arg("-r").arg(&include).arg(folder.path()).run().success();
    let copy = folder.path().join("include");
    for edit in CHANGES.iter().map(|it| &it[..3]).chain(HARMLESS.iter().map(|it| &it[..])) {
        let text = fs::read_to_string(copy.join(edit[0])).unwrap();
        assert!(text.contains(edit[1]), "{edit:?} no longer applies");
        fs::write(copy.join(edit[0]), text.replacen(edit[1], edit[2], 1)).unwrap();
    }
    let (library, renamed) = (library(), folder.path().join("libdiomp.so"));
    let mut bytes = fs::read(&library).unwrap();
    let name = bytes.windows(13).position(|it| it == b"ompx_trylock\0").unwrap();
    bytes[name] = b'x';
    fs::write(&renamed, bytes).unwrap();

    let (before, after) = (interface(&library, &include), interface(&renamed, &copy));
    let mut lost: Vec<_> = before.difference(&after).collect();
    let expected = CHANGES.iter().map(|[file, _, _, start]| format!("{file}: {start}"));
    for start in expected.chain(["libdiomp.so: function ompx_trylock".into()]) {
        let found = lost.iter().position(|line| line.starts_with(&start));
        lost.remove(found.unwrap_or_else(|| panic!("`{start}` was not noticed in {lost:#?}")));
    }
    assert!(lost.is_empty(), "these did not change: {lost:#?}");
}
