//! OpenACC and storage maps in Fortran. The translator's crate has the cases that need no compiler.

use diomp_tests::{Build, Outcome, Program, Run, diomp};
use std::fs;
use std::path::Path;
use tempfile::TempDir;

const FOLDER: &str = "tests/programs/fortran_directives";

fn with_state(file: &str) -> Program {
    let build = Build::new(format!("{FOLDER}/state.f90")).source(format!("{FOLDER}/{file}"));
    build.args(["-fopenacc", "-w"]).compile()
}

fn line_of(file: &str, text: &str) -> String {
    let source = fs::read_to_string(diomp_tests::repository().join(FOLDER).join(file)).unwrap();
    format!("{file}:{}", source.lines().position(|it| it.contains(text)).unwrap() + 1)
}

/// A folder with these files in `src`.
fn project(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("src")).unwrap();
    for (name, text) in files {
        fs::write(folder.path().join("src").join(name), text).unwrap();
    }
    folder
}

fn command(folder: &Path, line: &str) -> Outcome {
    Run::new(diomp()).args(line.split(' ')).current_dir(folder).run()
}

#[test]
fn openacc_in_free_form() {
    let run = || with_state("compute.F90").bare().env("OMP_NUM_THREADS", "3");
    assert_eq!(run().run().success(), "done\n");
    let place = line_of("compute.F90", "update self(y(1:n))");
    run().arg("absent").run().failure(&[&place, "`y(1:n)`", "is not mapped"]);
    run().env("ACC_DEVICE_TYPE", "abacus").run().failure(&["ACC_DEVICE_TYPE"]);
}

#[test]
fn openacc_in_fixed_form() {
    let program = Build::new(format!("{FOLDER}/fixed.f")).args(["-fopenacc"]).compile();
    assert_eq!(program.bare().run().success(), "    860.   9540.\n");
}

#[test]
fn openacc_reaches_what_a_kernel_does_not_name() {
    let program = with_state("indirect.f90");
    let folder = project(&[]);
    let run = || program.bare().current_dir(folder.path());
    run().arg("unmapped").run().failure(&["`b`", "is not mapped"]);
    assert_eq!(fs::read_to_string(folder.path().join("log.txt")).unwrap(), "so far\n");
    assert_eq!(run().run().success(), "done\n");
    for (ending, line) in [("unallocated", "b + 1"), ("longer", "b + 1"), ("serial", "b + 2")] {
        let said = run().arg(ending).run().stderr;
        let expected = format!("{}: a kernel cannot allocate `a`", line_of("indirect.f90", line));
        assert!(said.contains(&expected), "{ending}: {said}");
    }
}

#[test]
fn storage_maps() {
    let (program, folder) = (Build::new(format!("{FOLDER}/storage.f90")).compile(), project(&[]));
    let run = || program.bare().current_dir(folder.path());
    assert_eq!(run().run().success(), "done\n");
    let place = line_of("storage.f90", "map(to: a(1:n)=");
    run().arg("short").run().failure(&[&place, "`b(1:count)`", "too short"]);
    run().arg("type").run().failure(&["`a` in \"b.npy\""]);
}

#[test]
fn outputs_and_messages_are_as_without_translation() {
    let module = "module m\ninclude 'rows.inc'\n!$acc declare create(row)\nend\n";
    let user = "#define TO(x) copyin(x)\nuse m\n!$acc parallel loop &\n!$acc TO(a)\ndo i = 1, 3\n\
        row = i\nend do\n#if _OPENACC == 201811\nx = 'text'\n#endif\nend\n";
    let files = [("m.f90", module), ("rows.inc", "real :: row(3)\n"), ("user.F90", user)];
    let folder = project(&files);
    let folder = folder.path();
    command(folder, "fc -fopenacc -c src/m.f90").success();
    assert!(folder.join("m.o").is_file() && folder.join("m.mod").is_file());

    // Only the module's file tells that `row` is an array, and on the device already.
    let translation = command(folder, "translate src/user.F90").success();
    assert!(
        translation.starts_with("#define TO(x)") && translation.contains("item(a, ompx_acc_to")
    );
    assert!(!translation.contains("private(row)") && !translation.contains("item(row"));

    let said = command(folder, "fc -fopenacc -fsyntax-only src/user.F90").stderr;
    assert!(said.contains("src/user.F90:9:1: error:") && !said.contains("diomp-fc-"), "{said}");
    let said = command(folder, "fc -fsyntax-only src/user.F90").stderr;
    assert!(said.starts_with("src/user.F90:3:3: warning: the OpenACC directives"), "{said}");
    let preprocessed = command(folder, "fc -fopenacc -E src/user.F90").success();
    assert!(preprocessed.contains("copyin(a)") && preprocessed.contains("'text'"));
    command(folder, "check src/user.F90").failure(&["not in C or C++"]);
}
