//! The Fortran front end. A case is in fixed form if it starts with `C`, and is arranged for a GPU
//! if it mentions one.

use crate::snapshots::compare;
use diomp_translate::fortran::{Form, Options, Program, Translation, translate};
use diomp_translate::{Device, Layout};

/// As flang writes them.
const MODULE: &str = "\u{feff}!mod$ v1 sum:0\nmodule fields\nreal(8),allocatable::u(:,:)\n\
    real(8)::row(1_8:3_8)\nreal(8),private::t(1_8:3_8)\nreal(8),pointer::p(:)\nend\n";

fn assembled(source: &[u8]) -> Program {
    let form = if source.starts_with(b"C") { Form::Fixed(72) } else { Form::Free };
    let find = |_: &[u8], name: &[u8]| {
        let text: &[u8] = match name {
            b"wait.inc" => b"x = 1\n!$acc wait",
            b"self.inc" => b"include 'self.inc'\n",
            _ => return None,
        };
        Some((name.to_vec(), text.to_vec()))
    };
    Program::assemble(b"a.f90", source.to_vec(), form, &find)
}

fn run(
    program: &Program,
    device: Device,
    layout: Layout,
    preprocessed: Option<&[u8]>,
) -> Translation {
    let module = |name: &str| (name == "fields").then(|| MODULE.into());
    let options =
        Options { openacc: true, device, layout, preprocessed, earlier: &[], module: &module };
    translate(program, &options)
}

/// The notes and the text.
fn outcome(source: &str) -> (String, String) {
    let program = assembled(source.as_bytes());
    let device = if source.contains("GPU") { Device::Nvidia } else { Device::Cpu };
    let translation = run(&program, device, Layout::Readable, None);
    let notes = translation.notes.iter().map(|it| program.render(it)).collect();
    (notes, String::from_utf8(translation.text.unwrap_or_default()).unwrap())
}

#[test]
fn translations() {
    compare("fortran.txt", |source| outcome(source).1);
}

#[test]
fn verdicts() {
    compare("fortran_verdicts.txt", |source| {
        let (notes, text) = outcome(source);
        let is_of_interest =
            |line: &&str| line.starts_with("a.f90") || line.contains("!$omp parallel");
        notes
            .lines()
            .chain(text.lines())
            .filter(is_of_interest)
            .map(|it| format!("{}\n", it.trim()))
            .collect()
    });
}

#[test]
fn errors() {
    compare("fortran_errors.txt", |source| {
        let (notes, text) = outcome(source);
        assert!(notes.contains("error:") && text.is_empty(), "{source}");
        notes
    });
}

#[test]
fn only_directives_that_flang_lacks_need_translating() {
    let needs = |line: &str, openacc| assembled(line.as_bytes()).needs_translating(openacc);
    assert!(!needs("!$omp target map(to: a(1:n)) if(n == 1)\nx = 'a={b}'", true));
    assert!(needs("!$OMP target map(to: a &\n!$OMP ={'a'})", false));
    assert!(needs("include 'wait.inc'", true) && !needs("include 'wait.inc'", false));
    assert!(!needs("include 'self.inc'", true));
}

#[test]
fn the_compiler_gets_the_lines_of_the_users_files() {
    let program =
        assembled(b"#if A\r\ninclude 'wait.inc'\r\n#else\r\n!$acc wait(N)\r\n#endif\r\nend\r\n");
    let text = |preprocessed: &str| {
        let preprocessed = format!("#line \"./diomp-program\" {preprocessed}");
        let text =
            run(&program, Device::Cpu, Layout::SameLines, Some(preprocessed.as_bytes())).text;
        String::from_utf8(text.unwrap()).unwrap()
    };
    let included = text("3\n      x = 1\n!$acc wait\n#line 8\n      end\n");
    assert!(included.contains(
        "#line 1 \"wait.inc\"\nx = 1\ncall ompx_acc_begin(ompx_acc_update, \"wait.inc\", 2)\r\n"
    ));
    assert!(
        included.contains("\n!$acc wait(N)\r\n#endif\r\n#line 6 \"a.f90\"\nend\r\n"),
        "{included}"
    );
    let own = text("6\n!$acc wait(7)\n\n      end\n");
    assert!(own.contains("#line 4 \"a.f90\"\ncall ompx_acc_wait(7)\r\n"), "{own}");
}

#[test]
fn damaged_sources_cause_no_panic() {
    let all = [
        include_str!("cases/fortran.txt"),
        include_str!("cases/fortran_verdicts.txt"),
        include_str!("cases/fortran_errors.txt"),
    ];
    let cases = all.iter().flat_map(|it| it.split_terminator("===\n"));
    let sources: Vec<_> = cases.map(|it| it.split("---\n").next().unwrap().as_bytes()).collect();
    let pieces: [&[u8]; 16] = [
        b"(",
        b")",
        b"&\n",
        b"\n",
        b";",
        b"'",
        b"\t",
        b"\r\n",
        b"\xc3",
        b"%",
        b"=",
        b":",
        b"\n#",
        b"\nend\n",
        b"\n10 ",
        b"\n!$acc ",
    ];
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1000, |it| it.parse().unwrap());
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut source = random.choice(&sources).unwrap().to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(..=source.len()), *random.choice(&sources).unwrap());
            let new = match random.u8(..3) {
                0 => pieces[random.usize(..pieces.len())],
                1 => random
                    .choice(other.split_inclusive(|it| *it == b'\n').collect::<Vec<_>>())
                    .unwrap(),
                _ => &[],
            };
            let lost = if new.is_empty() { random.usize(1..30) } else { 0 };
            source.splice(at..source.len().min(at + lost), new.iter().copied());
        }
        let attempt = || {
            let program = assembled(&source);
            let device = [Device::Cpu, Device::Nvidia][seed as usize % 2];
            let layout = [Layout::Readable, Layout::SameLines][seed as usize / 2 % 2];
            let preprocessed = (seed % 5 == 0).then_some(&source[..]);
            let translation = run(&program, device, layout, preprocessed);
            translation
                .notes
                .iter()
                .chain(&program.ignored_openacc())
                .for_each(|it| _ = program.render(it));
            assert!(!(translation.has_failed() && translation.text.is_some()));
        };
        let outcome = std::panic::catch_unwind(attempt);
        assert!(outcome.is_ok(), "seed {seed}:\n{}", String::from_utf8_lossy(&source));
    }
}
