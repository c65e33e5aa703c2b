//! Builds and runs the pages' code, in the ways that `mod.rs` describes.

use super::page::{Block, Page, entries};
use diomp_tests::{Failures, Host, Hosts, diomp, repository};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

const MARKER: &str = " example: ";

enum Step {
    Write {
        file: String,
        text: String,
    },
    /// It must succeed.
    Run {
        command: String,
    },
    Expect {
        command: String,
        output: String,
        is_ordered: bool,
    },
}

/// The steps that share a folder, by where they are from.
#[derive(Default)]
struct Plan {
    jobs: BTreeMap<String, Vec<Step>>,
    pasted: BTreeSet<String>,
    uncovered: Vec<String>,
}

fn place(page: &Page, block: &Block) -> String {
    format!("{}:{}", page.path, block.line)
}

impl Plan {
    fn add_scaffold(&mut self, file: &str, source: &str, pages: &[Page]) {
        let (mut text, mut runs) = (String::new(), Vec::new());
        for line in source.lines() {
            let comment = line.trim_start().trim_start_matches(['/', '*', '!', '#']);
            if let Some(name) = comment.strip_prefix(MARKER) {
                let found = find_block(pages, name);
                let (page, block) = found.unwrap_or_else(|| panic!("{file}: there is no {name}"));
                self.pasted.insert(place(page, block));
                text.push_str(&block.text);
            } else {
                runs.extend(
                    comment.strip_prefix(" RUN: ").map(|it| Step::Run { command: it.into() }),
                );
                text.extend([line, "\n"]);
            }
        }
        assert!(!runs.is_empty(), "{file} has no RUN: line");
        runs.insert(0, Step::Write { file: file.into(), text });
        self.jobs.insert(file.into(), runs);
    }

    fn add_page(&mut self, page: &Page) {
        let mut session = Vec::new();
        for (index, block) in page.blocks.iter().enumerate() {
            let later = &page.blocks[index + 1..];
            let mut is_covered = self.pasted.contains(&place(page, block));
            if let Some(file) = block.note("file") {
                session.push(Step::Write { file: file.into(), text: block.text.clone() });
                is_covered |= is_used(file, later);
            } else if block.note("run").is_some() {
                session.extend(commands_of(block));
            } else if !is_covered && let Some(steps) = whole_program(block, later.first()) {
                self.jobs.insert(place(page, block), steps);
                is_covered = true;
            }
            if block.compiler().is_some() && !is_covered {
                self.uncovered.push(format!("{}, under #{}", place(page, block), block.section));
            }
        }
        if !session.is_empty() {
            self.jobs.insert(page.path.clone(), session);
        }
    }
}

fn find_block<'a>(pages: &'a [Page], name: &str) -> Option<(&'a Page, &'a Block)> {
    let (link, number) = name.trim().split_once(' ').unwrap_or((name.trim(), "1"));
    let (path, section) = link.split_once('#')?;
    let page = pages.iter().find(|page| page.path == path)?;
    let mut blocks =
        page.blocks.iter().filter(|it| it.section == section && it.compiler().is_some());
    Some((page, blocks.nth(number.parse::<usize>().ok()?.checked_sub(1)?)?))
}

/// Whether a command or another file names it, before it is written again.
fn is_used(file: &str, later: &[Block]) -> bool {
    let mut users = later.iter().take_while(|block| block.note("file") != Some(file));
    users.any(|it| it.note("run").or(it.note("file")).is_some() && it.text.contains(file))
}

fn commands_of(block: &Block) -> Vec<Step> {
    assert!(block.text.starts_with("$ "), "line {}: a command starts with `$ `", block.line);
    let text = format!("\n{}", block.text.replace("\\\n", " "));
    let step = |part: &str| {
        let (command, output) = part.split_once('\n').unwrap_or((part, ""));
        Step::Expect { command: command.into(), output: output.into(), is_ordered: true }
    };
    text.split("\n$ ").skip(1).map(step).collect()
}

fn whole_program(block: &Block, next: Option<&Block>) -> Option<Vec<Step>> {
    let (verb, extension) = block.compiler()?;
    let text = block.text.to_lowercase();
    let starts =
        |line: &str| ["int main(", "program "].iter().any(|it| line.trim().starts_with(it));
    text.lines().any(starts).then_some(())?;
    let openacc =
        if text.contains("pragma acc") || text.contains("$acc") { "-fopenacc" } else { "" };
    let (file, flags) = (format!("example.{extension}"), block.note("flags").unwrap_or(""));
    let command = format!("diomp run -n {} ./a.out", block.note("ranks").unwrap_or("2"));
    let output = next.filter(|next| next.language == "text" && next.section == block.section);
    Some(vec![
        Step::Write { file: file.clone(), text: block.text.clone() },
        Step::Run { command: format!("diomp {verb} -O1 {openacc} {file} {flags}") },
        match output {
            Some(it) => Step::Expect { command, output: it.text.clone(), is_ordered: false },
            None => Step::Run { command },
        },
    ])
}

/// Runs commands on the first of two hosts, with `diomp` and `mpiexec` on the `PATH`.
struct Shell {
    hosts: Hosts,
}

impl Shell {
    fn new() -> Self {
        let hosts = Hosts::new();
        let launcher = hosts.hydra_words([1, 1]).into_iter().take_while(|word| word != "-hosts");
        let launcher: String = launcher.flat_map(|word| ["'".into(), word, "' ".into()]).collect();
        let mpiexec = hosts.folder().join("mpiexec");
        fs::write(&mpiexec, format!("#!/bin/sh\nexec {launcher}\"$@\"\n")).unwrap();
        fs::set_permissions(mpiexec, fs::Permissions::from_mode(0o755)).unwrap();
        symlink(diomp(), hosts.folder().join("diomp")).unwrap();
        Self { hosts }
    }

    /// Returns both of its streams.
    fn run(&self, folder: &Path, command: &str) -> String {
        let command = command.replace("node1", self.hosts.name(Host::A));
        let script = format!("exec 2>&1; {}", command.replace("node2", self.hosts.name(Host::B)));
        let path = format!("{}:{}", self.hosts.folder().display(), std::env::var("PATH").unwrap());
        let shell = self.hosts.command_on(Host::A, "sh").args(["-ec", &script]).current_dir(folder);
        let shell = shell.env("PATH", path).env("CPATH", repository().join("tests/programs"));
        shell.env("OMP_WAIT_POLICY", "passive").run().success()
    }

    fn perform(&self, steps: &[Step]) {
        let folder = tempfile::tempdir().unwrap();
        for step in steps {
            match step {
                Step::Write { file, text } => fs::write(folder.path().join(file), text).unwrap(),
                Step::Run { command } => drop(self.run(folder.path(), command)),
                Step::Expect { command, output, is_ordered } => {
                    let actual = self.run(folder.path(), command);
                    let agrees = is_as_shown(&actual, output, *is_ordered);
                    assert!(agrees, "`{command}` printed\n{actual}and the page shows\n{output}");
                }
            }
        }
    }
}

fn is_as_shown(actual: &str, shown: &str, is_ordered: bool) -> bool {
    let [actual, shown] = [actual, shown].map(|text| {
        let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut lines: Vec<_> = text.trim().lines().map(words).collect();
        if !is_ordered {
            lines.sort();
        }
        lines.join("\n")
    });
    let mut parts = shown.split("...").map(str::trim).collect::<Vec<_>>().into_iter();
    let Some(rest) = parts.next().and_then(|first| actual.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts
        .try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
        .is_some_and(|it| it.ends_with(last))
}

#[test]
fn every_example_runs() {
    let (pages, mut plan) = (Page::all(), Plan::default());
    for file in entries(&repository().join("tests/programs/manual")) {
        let name = file.file_name().unwrap().to_string_lossy();
        plan.add_scaffold(&name, &fs::read_to_string(&file).unwrap(), &pages);
    }
    pages.iter().for_each(|page| plan.add_page(page));
    let (shell, jobs): (_, Vec<_>) = (Shell::new(), plan.jobs.keys().cloned().collect());
    Failures::check_side_by_side(&jobs, |job| shell.perform(&plan.jobs[job]));
    let uncovered = plan.uncovered;
    assert!(
        uncovered.is_empty(),
        "nothing runs {uncovered:#?}. See tests/tests/apps/manual/mod.rs"
    );
}

#[test]
fn no_block_escapes_and_no_wrong_output_passes() {
    let source = "# A\n```c\nf();\n```\n\n<!-- file: a.c -->\n```c\nint main() {}\n```\n\n\
                  ```fortran\nprogram p\nprint *, 1\nend\n```\n```text\n2\n```\n";
    let mut plan = Plan::default();
    plan.add_page(&Page::parse("a.md".into(), source));
    assert_eq!(plan.uncovered, ["a.md:2, under #a", "a.md:7, under #a"]);
    let Some(Step::Expect { output, .. }) = plan.jobs["a.md:11"].last() else {
        panic!("no output")
    };
    assert_eq!(output, "2\n");

    assert!(is_as_shown("b  1\na 2.5 s\n", "a ... s\nb 1", false));
    for wrong in ["b 1\na 2.5 s", "a 2.5 s\nb 12", "a 2.5 s", "a 2.5 s\nb 1\nc"] {
        assert!(!is_as_shown(wrong, "a ... s\nb 1", true), "{wrong}");
    }
    assert!(!is_as_shown("a warning", "", true));
}
