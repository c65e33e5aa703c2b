//! The declarations of the Fortran modules, from the normal form that flang writes for them.

use super::{Lines, files_in};
use diomp_tests::{Run, diomp};
use std::fs;
use std::path::Path;

pub fn declarations(include: &Path) -> Lines {
    let folder = tempfile::tempdir().unwrap();
    let flang = Run::new(diomp()).args(["fc", "--stock", "-fsyntax-only", "-w"]);
    flang.args(files_in(include, "f90")).current_dir(&folder).run().success();
    let mut lines = Lines::new();
    for module in files_in(folder.path(), "mod") {
        let name = module.file_stem().unwrap().to_string_lossy();
        let text = fs::read_to_string(&module).unwrap();
        lines.extend(entities(&text).into_iter().map(|it| format!("{name}.f90: {it}")));
    }
    lines
}

/// Each public entity, with its statements on one line.
fn entities(module: &str) -> Vec<String> {
    let statements = module.lines().skip_while(|line| !line.starts_with("module ")).skip(1);
    let (mut found, mut hidden, mut open, mut depth) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut generic = None;
    for statement in statements.filter(|it| !it.starts_with("import")) {
        if depth > 0 || opens(statement) && !statement.split(' ').any(|word| word == "interface") {
            open.push(statement);
            depth += i32::from(opens(statement)) - i32::from(closes(statement));
            if depth == 0 {
                found.push(std::mem::take(&mut open).join("; "));
            }
        } else if let Some(name) = statement.strip_prefix("private::") {
            hidden.push(name);
        } else if opens(statement) || closes(statement) {
            generic = statement.strip_prefix("interface ");
        } else if let Some(generic) = generic {
            found.push(format!("generic {generic}: {statement}"));
        } else if !is_incidental(statement) {
            found.push(statement.into());
        }
    }
    // A private procedure may be behind a public generic name, or give public ones their interface.
    let is_behind = |name: &str, entity: &String| {
        entity.starts_with(&format!("procedure({name})"))
            || entity.starts_with("generic ") && entity.ends_with(&format!("::{name}"))
    };
    hidden.retain(|name| !found.iter().any(|entity| is_behind(name, entity)));
    let is_hidden = |entity: &str| {
        let first = entity.split(';').next().unwrap_or(entity);
        first.contains(",private") || hidden.iter().any(|name| first.contains(&format!(" {name}(")))
    };
    found.iter().filter(|it| !is_hidden(it)).cloned().collect()
}

/// What `use iso_c_binding` brings differs with the version of flang.
fn is_incidental(statement: &str) -> bool {
    statement == "contains" || statement.starts_with("use,intrinsic::")
}

fn opens(statement: &str) -> bool {
    let is_keyword = |word| matches!(word, "interface" | "function" | "subroutine");
    let starts_type = statement.starts_with("type,") || statement.starts_with("type::");
    let is_block = !statement.contains("::") && statement.split(' ').any(is_keyword);
    !closes(statement) && (starts_type || is_block)
}

fn closes(statement: &str) -> bool {
    statement == "end" || statement.starts_with("end ")
}

#[test]
fn a_private_procedure_counts_if_a_public_name_leads_to_it() {
    let module = "module m\nprivate::a\nabstract interface\nsubroutine a()\nend\nend interface\n\
                  procedure(a)::p\nprivate::b\nprivate::c\ninterface g\nprocedure::b\nend interface\n\
                  contains\nsubroutine b()\nend\nsubroutine c()\nend\nend";
    let kept = [
        "subroutine a(); end",
        "procedure(a)::p",
        "generic g: procedure::b",
        "subroutine b(); end",
    ];
    assert_eq!(entities(module), kept);
}
