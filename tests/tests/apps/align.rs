//! apps/align, against Biopython and in every mode.

use diomp_tests::{Build, Program, Run, repository};
use std::time::Duration;
use tempfile::TempDir;

const SMART_MODES: [&str; 3] = ["sync", "async", "auto"];
const NOTHING: &str = "score 0\na *\nb *\ncigar *\n";

fn program() -> Program {
    Build::app("align").args(["-O2"]).compile()
}

fn random_bases(seed: u64, length: usize) -> String {
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    let states = std::iter::successors(Some(seed), next).skip(1).take(length);
    states.map(|state| ['A', 'C', 'G', 'T'][(state >> 62) as usize]).collect()
}

/// A folder with `a.fa` and `b.fa`.
struct Pair(TempDir);

impl Pair {
    fn new(a: &str, b: &str) -> Self {
        let pair = Self(tempfile::tempdir().unwrap());
        pair.write("a.fa", &format!(">a\n{a}\n"));
        pair.write("b.fa", &format!(">b\n{b}\n"));
        pair
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn command(&self, arguments: &str) -> Run {
        let run = program().bare().env("OMP_WAIT_POLICY", "passive").env("OMP_NUM_THREADS", "2");
        run.current_dir(&self.0).args(arguments.split_whitespace())
    }

    fn with(&self, options: &str) -> Run {
        self.command(&format!("a.fa b.fa {options}"))
    }

    #[track_caller]
    fn align(&self, options: &str) -> String {
        self.with(options).run().success()
    }

    /// Returns the values of these keys of `DIOMP_STATS`.
    #[track_caller]
    fn stats<const N: usize>(&self, options: &str, keys: [&str; N]) -> [u64; N] {
        self.with(options).env("DIOMP_STATS", "stats.json").run().success();
        let text = std::fs::read(self.0.path().join("stats.json")).unwrap();
        let stats: serde_json::Value = serde_json::from_slice(&text).unwrap();
        keys.map(|key| stats[key].as_u64().unwrap())
    }
}

#[test]
fn random_pairs_get_biopythons_score_and_a_cigar_that_earns_it() {
    let folder = tempfile::tempdir().unwrap();
    let python = Run::new("/usr/bin/python3").env("OMP_WAIT_POLICY", "passive");
    let script = repository().join("tests/tests/apps/align/reference.py");
    python.args([script, program().path]).args(["1", "80"]).current_dir(&folder).run().success();
}

#[test]
fn every_mode_and_variant_fills_the_same_matrices() {
    let (a, b) = (random_bases(1, 230), random_bases(2, 60));
    let b = format!("{}{b}{}", &a[20..90], &a[95..140]);
    for (pair, gap) in [(Pair::new(&a, &b), "--gap 4"), (Pair::new(&b, &a), "--gap 5,1")] {
        let run = |options: &str| pair.with(&format!("--checksum {gap} {options}"));
        let expected = run("--mode full --variant serial").run().success();
        for place in ["--medium 30 --large 120", "--variant device"] {
            for mode in ["naive", "full"].iter().chain(&SMART_MODES) {
                let options = format!("--mode {mode} {place}");
                assert_eq!(run(&options).run().success(), expected, "{gap} {options}");
            }
            // The matrices take 318 KiB.
            for (mode, cap) in SMART_MODES.into_iter().zip(["16K", "32K", "64K"]) {
                let options = format!("--mode {mode} {place}");
                let capped = run(&options).env("DIOMP_DEVICE_MEMORY", cap);
                assert_eq!(capped.run().success(), expected, "{gap} {options} in {cap}");
            }
        }
        for variant in ["--variant parallel", "--variant fastest"] {
            assert_eq!(run(variant).run().success(), expected, "{gap} {variant}");
        }
    }
}

#[test]
fn each_mode_moves_what_it_should() {
    let pair = Pair::new(&random_bases(3, 299), &random_bases(4, 299));
    // The device gets 79 anti-diagonals.
    let (matrices, written) = (8 * 300 * 300, 8 * (299 * 299 - 260 * 259));
    let stats = |mode| {
        let keys = ["kernels", "bytes_to_device", "bytes_from_device"];
        pair.stats(&format!("--large 260 --mode {mode}"), keys)
    };
    for (mode, trips) in [("naive", 79), ("full", 1)] {
        let [kernels, to, from] = stats(mode);
        assert_eq!((kernels, to / matrices, from), (79, trips, trips * matrices), "{mode}");
    }
    for mode in SMART_MODES {
        let [kernels, to, from] = stats(mode);
        assert_eq!((kernels, from), (79, written), "{mode}");
        assert!(to < written / 5, "{mode} sent {to} bytes");
    }
    let timings = pair.with("--share 0.246 --timings").run();
    assert!(timings.stderr.contains(", 22061 on the device"), "{timings}");
    pair.with("--large 260 --mode full")
        .env("DIOMP_DEVICE_MEMORY", "100K")
        .run()
        .failure(&["DIOMP_DEVICE_MEMORY"]);
}

#[test]
fn small_alignments_are_exactly_these() {
    for (a, b, options, expected) in [
        // A gap right after the first match.
        ("WCCCC", "WAACCCC", "--blosum62 --gap 3,1", "43 1-5 1-7 1=2D4="),
        ("GTTACAC", "GACAC", "--match 5 --gap 2", "21 1-7 1-5 1=2I4="),
        // Opening is cheaper than extending, yet a gap of two is not two gaps of one.
        ("AAATTCCC", "AAACCC", "--match 9 --mismatch 30 --gap 1,6", "47 1-8 1-6 3=2I3="),
        // Of equal alignments, the one that ends first in A, and then in B.
        ("CCTAA", "AAGCCGCC", "", "4 1-2 4-5 2="),
        // Letters that BLOSUM62 lacks count as X.
        ("wuw*", "WOW*", "--blosum62", "22 1-4 1-4 1=1X2="),
    ] {
        let output = Pair::new(a, b).align(options);
        let values: Vec<_> = output.split_whitespace().skip(1).step_by(2).collect();
        assert_eq!(values.join(" "), expected, "{a} and {b}");
    }
}

#[test]
fn empty_or_unrelated_sequences_have_no_alignment() {
    for (a, b) in [("", "ACGT"), ("ACGT", ""), ("", ""), ("AAA", "CC")] {
        for options in ["--share 1", "--variant device --mode full --gap 2,1"] {
            assert_eq!(Pair::new(a, b).align(options), NOTHING);
        }
    }
    let pair = Pair::new("A", "A");
    pair.write("a.fa", "");
    assert_eq!(pair.align(""), NOTHING);
}

#[track_caller]
fn aligns_with_itself(length: usize) {
    let bases = random_bases(5, length);
    let pair = Pair::new(&bases, &bases);
    let run = pair.with("--match 2 --share 0.25").timeout(Duration::from_secs(600));
    let expected = format!("score {}\na 1-{length}\nb 1-{length}\ncigar {length}=\n", 2 * length);
    assert_eq!(run.run().success(), expected);
}

#[test]
fn a_score_may_exceed_16_bits() {
    aligns_with_itself(20_000);
}

/// The device computes cells past 2^31 too, and the alignment ends there.
#[test]
#[ignore = "needs 17 GiB of memory"]
fn a_matrix_may_exceed_2_to_the_31_cells() {
    aligns_with_itself(46_400);
}

#[test]
fn bad_arguments_and_files_get_one_clear_message() {
    let pair = Pair::new("ACGT", "ACGT");
    pair.write("two.fa", ">x\nAC\n>y\nGT\n");
    pair.write("gapped.fa", ">x\nAC-GT\n");
    pair.write("digits.fa", ">x\nAC1GT\n");
    pair.write("long.fa", &format!(">x\n{}\n", "A".repeat(2_000_000)));
    for (arguments, status, words) in [
        ("a.fa", 2, "expected two FASTA files"),
        ("a.fa b.fa c.fa", 2, "unexpected argument 'c.fa'"),
        ("a.fa b.fa --speed", 2, "unknown option '--speed'"),
        ("a.fa b.fa --gap", 2, "--gap needs a value"),
        ("a.fa b.fa --gap 5,", 2, "--gap '': expected a whole number"),
        ("a.fa b.fa --mismatch -3", 2, "from 0 to 1000"),
        ("a.fa b.fa --large 0", 2, "--large '0'"),
        ("a.fa b.fa --share nan", 2, "from 0 to 1"),
        ("a.fa b.fa --mode smart", 2, "expected naive, full"),
        ("a.fa b.fa --variant gpu", 2, "expected serial, parallel"),
        ("a.fa b.fa --blosum62 --match 3", 2, "Leave out --match"),
        ("a.fa b.fa --variant serial --large 3", 2, "has no thresholds"),
        ("a.fa b.fa --share 1 --large 3", 2, "Give one"),
        ("a.fa b.fa --variant fastest --mode full", 2, "needs smart transfer"),
        ("a.fa two.fa", 2, "expected one record, found 2"),
        ("gapped.fa b.fa", 2, "a gap at position 3"),
        ("long.fa long.fa", 1, "need 29802.4 GiB of memory"),
    ] {
        let outcome = pair.command(arguments).run();
        let lines: Vec<_> = outcome.stderr.lines().collect();
        assert!(matches!(lines[..], [message] if message.contains(words)), "{outcome}");
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(status), ""), "{outcome}");
    }
    pair.command("a.fa missing.fa").run().failure(&["missing.fa"]);
    pair.command("digits.fa b.fa").run().failure(&["digits.fa"]);
}
