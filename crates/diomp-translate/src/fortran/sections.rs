//! Array sections in OpenMP's data clauses, of which flang 22 moves other elements without a word.
//!
//! It takes a dimension with a single subscript to have one element in all, which puts the section's
//! start in the wrong place. And it takes any section to be contiguous.

use super::Output;
use super::meaning::Path;
use super::text::{parenthesized, quoted, split};
use crate::source::{Kind, Token, join};
use crate::storage::StorageDirective;
use crate::syntax::{Clause, Directive, list};

struct Section<'a> {
    clause: Clause<'a>,
    /// In its clause's list, with its location if it has one.
    item: &'a [Token],
    path: Path<'a>,
}

/// None unless `tokens` are a `target` directive.
fn parse(tokens: &[Token]) -> Option<(Directive<'_>, Vec<Section<'_>>)> {
    let directive =
        Directive::parse(tokens).ok().filter(|it| it.name().first() == Some(&"target"))?;
    let moves = |clause: &&Clause| ["map", "to", "from"].contains(&&*clause.name().text);
    let mut sections = Vec::new();
    for &clause in directive.clauses.iter().filter(moves) {
        for item in list(clause.modifiers_and_rest().1) {
            let path = Path::at(item).map(|(path, _)| path).filter(ends_in_subscripts);
            sections.extend(path.map(|path| Section { clause, item, path }));
        }
    }
    Some((directive, sections))
}

/// And not in a substring of an element.
fn ends_in_subscripts(path: &Path) -> bool {
    let last = split(path.tokens, "%").pop().and_then(|part| parenthesized(part.get(1..)?));
    last.is_some_and(|(_, after)| after.is_empty())
        && path.subscripts().iter().all(|it| !it.is_empty())
}

impl<'a> Section<'a> {
    fn single_subscripts(&self) -> impl Iterator<Item = &'a [Token]> {
        let all_but_last = self.path.subscripts().iter().rev().skip(1).copied();
        all_but_last.filter(|subscript| split(subscript, ":").len() == 1)
    }

    /// How many of the first dimensions are contiguous, whatever the bounds.
    fn contiguous_dimensions(&self) -> usize {
        let subscripts = self.path.subscripts();
        let whole =
            subscripts.iter().take_while(|it| matches!(it, [colon] if colon.is(":"))).count();
        whole + usize::from(subscripts.get(whole).is_some_and(|it| split(it, ":").len() < 3))
    }

    fn may_have_gaps(&self) -> bool {
        let outer = &self.path.subscripts()[self.contiguous_dimensions()..];
        outer.iter().any(|subscript| !is_one_element(subscript))
    }

    fn has_location(&self) -> bool {
        self.item.len() > self.path.tokens.len()
    }

    /// Its clause, with `items` for a list.
    fn clause_of(&self, items: &str) -> String {
        let (modifiers, _) = self.clause.modifiers_and_rest();
        let colon = if modifiers.is_empty() { "" } else { ": " };
        format!("{}({}{colon}{items})", self.clause.name().text, join(modifiers))
    }

    /// One update if it turns out to be contiguous, and otherwise one for each contiguous part.
    fn updates(&self, start: &str) -> Vec<String> {
        let (whole, array) = (join(self.path.tokens), self.path.array());
        let (mut heads, mut subscripts) = (Vec::new(), Vec::new());
        for (dimension, subscript) in (1..).zip(self.path.subscripts()) {
            if dimension <= self.contiguous_dimensions() || is_one_element(subscript) {
                subscripts.push(join(subscript));
                continue;
            }
            let mut control: Vec<_> = split(subscript, ":").into_iter().map(join).collect();
            for (bound, function) in control.iter_mut().zip(["lbound", "ubound"]) {
                if bound.is_empty() {
                    *bound = format!("{function}({array}, {dimension}, 8)");
                }
            }
            let counter = format!("ompx_at_{dimension}");
            heads.insert(0, (counter.clone(), control.join(", ")));
            subscripts.push(format!("{counter}:{counter}"));
        }
        let counters: Vec<_> = heads.iter().map(|(counter, _)| counter.as_str()).collect();
        let part = format!("{array}({})", subscripts.join(", "));
        let mut lines = vec![
            "block".into(),
            "intrinsic :: is_contiguous, lbound, ubound".into(),
            format!("integer(8) :: {}", counters.join(", ")),
        ];
        // A stride of -1 has no gaps, but starts at the other end.
        let has_stride = self.path.subscripts().iter().any(|it| split(it, ":").len() > 2);
        if !has_stride {
            lines.push(format!("if (is_contiguous({whole})) then"));
            lines.extend([format!("{start} {}", self.clause_of(&whole)), "else".into()]);
        }
        lines.extend(heads.iter().map(|(counter, control)| format!("do {counter} = {control}")));
        lines.push(format!("{start} {}", self.clause_of(&part)));
        lines.extend(heads.iter().map(|_| "end do".into()));
        lines.extend((!has_stride).then(|| "end if".into()));
        lines.push("end block".into());
        lines
    }

    fn refusal(&self, place: &str) -> Vec<String> {
        let whole = join(self.path.tokens);
        let message = format!("diomp: {place}: `{whole}` has gaps. Map a contiguous section.");
        vec![
            "block".into(),
            "intrinsic :: is_contiguous, size".into(),
            format!("if (size({whole}, kind=8) > 0 .and. .not. is_contiguous({whole})) then"),
            format!("error stop {}", quoted(&message)),
            "end if".into(),
            "end block".into(),
        ]
    }
}

fn is_one_element(subscript: &[Token]) -> bool {
    match split(subscript, ":")[..] {
        [_] => true,
        [first, last] => !first.is_empty() && join(first) == join(last),
        _ => false,
    }
}

pub(super) fn need_repair(tokens: &[Token]) -> bool {
    let is_at_risk = |it: &Section| it.may_have_gaps() || it.single_subscripts().next().is_some();
    parse(tokens).is_some_and(|(_, sections)| sections.iter().any(is_at_risk))
}

/// Writes `a(i, j)` as `a(i:i, j)`. Returns whether that changed anything.
pub(super) fn widen(tokens: &mut Vec<Token>) -> bool {
    let Some((_, sections)) = parse(tokens) else { return false };
    let singles: Vec<_> = sections.iter().flat_map(Section::single_subscripts).collect();
    let mut widened = Vec::new();
    for token in tokens.iter() {
        widened.push(token.clone());
        if let Some(single) = singles.iter().find(|it| std::ptr::eq(&it[it.len() - 1], token)) {
            let colon = Token { kind: Kind::Punctuation, text: ":".into(), ..token.clone() };
            widened.push(Token { after_space: false, ..colon });
            widened.push(Token { after_space: false, ..single[0].clone() });
            widened.extend_from_slice(&single[1..]);
        }
    }
    let has_changed = widened.len() > tokens.len();
    *tokens = widened;
    has_changed
}

/// An update of a section with gaps becomes a loop of updates, and any other use of one an error.
/// The runtime itself checks an item that has a location.
pub(super) fn translate(out: &mut Output, index: usize, is_widened: bool) {
    let statement = &out.source[index];
    let Some((directive, sections)) = parse(&statement.tokens) else { return };
    let has_files = StorageDirective::is_one(&statement.tokens);
    let at_risk: Vec<_> =
        sections.iter().filter(|it| it.may_have_gaps() && !it.has_location()).collect();
    let if_present = |section: &Section, lines: Vec<String>| {
        let root = section.path.parts[0].0;
        match out.source.names.find(statement.scope, root).is_some_and(|it| it.is_optional) {
            true => {
                [vec![format!("if (present({root})) then")], lines, vec!["end if".into()]].concat()
            }
            false => lines,
        }
    };
    if directive.name().get(1) != Some(&"update") || has_files || at_risk.is_empty() {
        let (file, line) = out.program.origin(statement.span.start);
        let place = format!("{}:{line}", super::text::letters(file));
        let checks: Vec<_> =
            at_risk.iter().flat_map(|it| if_present(it, it.refusal(&place))).collect();
        if !checks.is_empty() {
            out.edits.before(index, checks);
        }
        if is_widened && !has_files {
            out.edits.replace(index, vec![format!("!${}", join(&statement.tokens))]);
        }
        return;
    }

    let (mut start, mut others) = ("!$omp".to_owned(), String::new());
    for &clause in &directive.clauses[1..] {
        let Some(own) = at_risk.iter().find(|it| std::ptr::eq(it.clause.tokens, clause.tokens))
        else {
            let is_motion = clause.name().is("to") || clause.name().is("from");
            *(if is_motion { &mut others } else { &mut start }) +=
                &format!(" {}", join(clause.tokens));
            continue;
        };
        let mut rest = list(clause.modifiers_and_rest().1);
        rest.retain(|item| !at_risk.iter().any(|it| std::ptr::eq(it.item, *item)));
        let rest: Vec<_> = rest.into_iter().map(join).collect();
        if !rest.is_empty() {
            others += &format!(" {}", own.clause_of(&rest.join(", ")));
        }
    }
    let mut lines: Vec<_> =
        (!others.is_empty()).then(|| format!("{start}{others}")).into_iter().collect();
    lines.extend(at_risk.iter().flat_map(|it| if_present(it, it.updates(&start))));
    out.edits.replace(index, lines);
}
