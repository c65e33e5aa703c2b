//! Links, and the pages that list every function and variable.

use super::page::{Page, entries};
use crate::interface;
use diomp_tests::{Run, diomp, repository};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

type Names = BTreeSet<String>;

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let file = repository().join(&page.path);
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|it| it == anchor);
            if !target.exists() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = Page::read(Path::new("README.md"));
    let pages = Page::all().into_iter().map(|page| page.path);
    let missing: Vec<_> =
        pages.filter(|path| path.starts_with("docs/") && !readme.links.contains(path)).collect();
    assert!(missing.is_empty(), "README.md has no link to {missing:#?}");
}

/// `a{,b}` is `a` and `ab`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let Some((choices, end)) = rest.split_once('}') else { return vec![pattern.into()] };
    choices.split(',').flat_map(|choice| expand(&format!("{start}{choice}{end}"))).collect()
}

fn names_in(page: &str) -> Names {
    Page::read(Path::new(page)).names.iter().flat_map(|name| expand(name)).collect()
}

/// The functions of these headers, except those that only the headers call.
fn functions_of(headers: &[&str]) -> Names {
    let function = |line: String| {
        let (header, rest) = line.split_once(": function ")?;
        headers.contains(&header).then_some(rest.split_once(':')?.0.to_owned())
    };
    let is_public =
        |name: &String| !name.starts_with("ompx_acc_") && !name.starts_with("ompx_compat_");
    interface::recorded().into_iter().filter_map(function).filter(is_public).collect()
}

#[track_caller]
fn assert_within(these: &Names, those: &Names, complaint: &str) {
    assert!(!these.is_empty(), "nothing was found to compare");
    let missing: Vec<_> = these.difference(those).collect();
    assert!(missing.is_empty(), "{complaint}: {missing:#?}");
}

#[test]
fn the_api_reference_has_every_function_and_no_other() {
    let functions = functions_of(&["diomp.h", "diomp/storage.h", "openacc.h"]);
    let mut listed = names_in("docs/api.md");
    listed.retain(|it| ["ompx_", "acc_", "omp_get_"].iter().any(|start| it.starts_with(start)));
    assert_within(&functions, &listed, "docs/api.md lacks");
    assert_within(&listed, &functions, "no header declares");
    let page = "docs/from-original-diomp.md";
    assert_within(&functions_of(&["diomp/compat.h"]), &names_in(page), &format!("{page} lacks"));
}

/// The strings in the Rust files under `path` that are a variable's name, other than build scripts'.
fn variables_under(path: &Path) -> Names {
    if path.is_dir() {
        return entries(path).iter().flat_map(|it| variables_under(it)).collect();
    }
    let source = fs::read_to_string(path).unwrap_or_default().replace("env!(\"", "");
    let is_name = |it: &&str| it.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let strings = source.split('"').filter(|it| it.starts_with("DIOMP_"));
    strings.filter(is_name).map(String::from).collect()
}

#[test]
fn the_settings_reference_has_every_variable_and_no_other() {
    let crates = entries(&repository().join("crates"));
    let read = crates.iter().flat_map(|it| variables_under(&it.join("src"))).collect();
    let names = Page::read(Path::new("docs/settings.md")).names;
    let listed = names.iter().filter(|it| it.starts_with("DIOMP_")).cloned().collect();
    assert_within(&read, &listed, "docs/settings.md lacks");
    assert_within(&listed, &read, "no code reads");

    let help = Run::new(diomp()).args(["run", "--help"]).run().success();
    let flag_and_variable = |entry: &str| {
        let (flag, variable) = (entry.split_whitespace().next()?, entry.split_once("[sets")?.1);
        Some(format!("{} --{flag}", variable.split_once(']')?.0.trim()))
    };
    let offered = help.split("  --").filter_map(flag_and_variable).collect();
    let rows = names.windows(2).filter(|it| it[0].starts_with("DIOMP_") && it[1].starts_with("--"));
    let rows = rows.map(|row| row.join(" ")).collect();
    assert_within(&offered, &rows, "docs/settings.md lacks the flags");
    assert_within(&rows, &offered, "diomp run lacks");
}
