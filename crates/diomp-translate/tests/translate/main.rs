//! The translator without a compiler.

mod fortran;
mod fuzz;
mod snapshots;

use diomp_loops::{Facts, Statement};
use diomp_translate::{Diagnostic, Expansions, Layout, Macros, Outline, Reading, Sites};

fn sites_of(source: &[u8]) -> Sites {
    let mut macros = Macros::default();
    macros.add(source, &Outline::of(source));
    Sites::find(&[source], &macros, Default::default()).remove(0)
}

/// `preprocess` stands in for the compiler, and gets the marked source.
fn translate(
    source: &[u8],
    layout: Layout,
    preprocess: impl Fn(Vec<u8>) -> Vec<u8>,
) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let sites = sites_of(source);
    let expansions = Expansions::read(&preprocess(sites.marked(source)));
    let reading = Reading::new(source, &sites, &expansions)?;
    let facts =
        reading.questions().into_iter().map(|at| Some(next_statement(source, at))).collect();
    Ok(reading.rewrite(facts, layout)?.map_or(source.to_vec(), |new| new.text))
}

/// Stands in for the analysis: the statement is the next line that is no directive, and touches nothing.
fn next_statement(source: &[u8], directive_end: usize) -> Facts {
    let (mut start, mut statement) = (directive_end, None);
    for line in source[directive_end..].split_inclusive(|byte| *byte == b'\n') {
        let text = line.trim_ascii();
        if text.ends_with(b";") && !text.contains(&b'#') && !text.contains(&b'_') {
            let first = start + line.len() - line.trim_ascii_start().len();
            let line = source[..first].split(|byte| *byte == b'\n').count();
            statement =
                Some(Statement { span: first..first + text.len(), line, ..Statement::default() });
            break;
        }
        start += line.len();
    }
    Facts { function: 0..source.len(), enclosing_loop: None, statement }
}

#[test]
fn the_drivers_are_those_of_the_runtime() {
    let built_in: Vec<_> = diomp_format::BUILT_IN.iter().map(|(name, ..)| *name).collect();
    assert_eq!(built_in, diomp_translate::DRIVERS);
}
