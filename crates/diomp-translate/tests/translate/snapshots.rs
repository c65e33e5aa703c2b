//! Each case in `cases/` is a source, a line `---`, and its translation or its errors. A line `===`
//! ends it. `UPDATE_SNAPSHOTS=1` writes what the translator gives now.

use crate::translate;
use diomp_translate::Layout;
use std::fs;

/// Replaces the names of the macros that have no parameters, once.
fn expand(marked: Vec<u8>) -> Vec<u8> {
    let text = String::from_utf8(marked).unwrap();
    let definitions = text.lines().filter_map(|it| it.strip_prefix("#define ")?.split_once(' '));
    definitions.fold(text.clone(), |text, (name, body)| text.replace(name, body)).into_bytes()
}

fn check(file: &str) {
    compare(file, |source| match translate(source.as_bytes(), Layout::Readable, expand) {
        Ok(text) if text == source.as_bytes() => "unchanged\n".into(),
        Ok(text) => String::from_utf8(text).unwrap(),
        Err(errors) => errors.iter().map(|it| it.render("a.c", source.as_bytes())).collect(),
    });
}

pub fn compare(file: &str, outcome: impl Fn(&str) -> String) {
    let path = format!("{}/tests/translate/cases/{file}", env!("CARGO_MANIFEST_DIR"));
    let (cases, mut updated) = (fs::read_to_string(&path).unwrap(), String::new());
    let is_updating = std::env::var_os("UPDATE_SNAPSHOTS").is_some();
    for case in cases.split_terminator("===\n") {
        let (source, expected) = case.split_once("---\n").unwrap_or((case, ""));
        let found = outcome(source);
        assert!(is_updating || found == expected, "{source}gives\n{found}and not\n{expected}");
        updated += &format!("{source}---\n{found}===\n");
    }
    if is_updating {
        fs::write(path, updated).unwrap();
    }
}

#[test]
fn translations() {
    check("translations.txt");
}

#[test]
fn errors() {
    check("errors.txt");
    assert!(!include_str!("cases/errors.txt").contains("unchanged"));
}

#[test]
fn a_raw_string_in_a_macros_call_adds_no_lines() {
    let source = b"#define M(x) _Pragma(\"ompx target device_barrier\") x\nM(R\"(\n)\"\n);\n";
    let output = "__ompx_site_0\n#pragma ompx target device_barrier\nR\"(\n)\" __ompx_end_of_site";
    let text = translate(source, Layout::SameLines, |_| output.into()).unwrap();
    assert!(text.ends_with(b"} R\"(\n)\"\n;\n"), "{}", text.escape_ascii());
}

#[test]
fn errors_that_no_short_source_shows() {
    let long = format!("#pragma ompx target device_bcast({}a)", "a,".repeat(10_000));
    let errors = translate(long.as_bytes(), Layout::Readable, expand).unwrap_err();
    assert_eq!(errors[0].message, "this directive has more than 20000 tokens");

    let site =
        |item| format!("__ompx_site_0 ompx target device_bcast({item}) __ompx_end_of_site\n");
    let twice = |_| (site("a[0:1]") + &site("a, b")).into_bytes();
    let errors = translate(b"#pragma ompx target device_bcast(X)", Layout::Readable, twice);
    assert!(errors.unwrap_err()[0].message.starts_with("macros make a different directive"));
}
