//! Parses the directives, finds the statements of each, and checks where they stand.

use super::{Directive, Directives};
use crate::Device;
use crate::acc::Acc;
use crate::acc::grammar::{DIRECTIVES, Language, Name};
use crate::diagnostic::{Diagnostic, Result};
use crate::extension::Extension;
use crate::fortran::meaning::{Kind, ScopeKind, Source};
use crate::source::Token;

const ENDINGS: [&str; 10] = [
    "parallel",
    "serial",
    "kernels",
    "data",
    "host_data",
    "atomic",
    "loop",
    "parallel loop",
    "serial loop",
    "kernels loop",
];

pub(super) fn directives(
    source: &Source,
    device: Device,
) -> std::result::Result<Directives, Vec<Diagnostic>> {
    let all = || (0..source.statements.len()).filter(|it| source[*it].kind == Kind::Acc);
    let is_end = |index: &usize| source[*index].tokens.get(1).is_some_and(|it| it.is("end"));
    let (mut directives, mut errors) = (Directives::new(), Vec::new());
    for index in all().filter(|it| !is_end(it)) {
        let read = read(source, index, device).map(|it| _ = directives.insert(index, it));
        errors.extend(read.err());
    }
    if errors.is_empty() {
        let mut open = Vec::new();
        let paired = all().try_for_each(|index| match directives.get(&index) {
            Some(it) => {
                open.extend(needs_end(&it.acc).then_some(index));
                Ok(())
            }
            None => end(source, index, &mut open, &mut directives),
        });
        errors.extend(paired.err().or_else(|| Some(not_closed(&directives[open.last()?].acc))));
    }
    if errors.is_empty() {
        errors
            .extend(directives.keys().filter_map(|it| check_place(source, &directives, *it).err()));
    }
    if errors.is_empty() { Ok(directives) } else { Err(errors) }
}

fn needs_end(acc: &Acc) -> bool {
    acc.name.takes_statement() && !acc.has_loop && acc.name != Name::Atomic
}

fn not_closed(acc: &Acc) -> Diagnostic {
    let hint = format!("put `!$acc end {}` after it, in the same block", acc.word.text);
    acc.error("this construct has no end", hint)
}

fn read(source: &Source, index: usize, device: Device) -> Result<Directive> {
    Extension::check_length(&source[index].tokens)?;
    let acc = Acc::parse_in(Language::Fortran, &source[index].tokens)?.for_device(device);
    let kind = |ahead: usize| source.statements.get(index + ahead).map(|it| it.kind);
    let is_for_openmp = |at: Option<usize>| {
        let it = at.and_then(|it| source.statements.get(it)).filter(|it| it.kind == Kind::Omp);
        let takes_loop =
            |word: &Token| ["do", "simd", "loop", "distribute"].iter().any(|it| word.is(it));
        it.is_some_and(|it| !it.mentions("end") && it.tokens.iter().any(takes_loop))
    };
    let region = match acc.name {
        _ if acc.has_loop
            && [index.checked_sub(1), Some(index + 1)].into_iter().any(is_for_openmp) =>
        {
            let hint = "OpenMP is always on, so choose between them with `#ifdef _OPENACC`";
            return Err(acc.error("this loop has an OpenMP directive too", hint));
        }
        _ if acc.has_loop && kind(1) == Some(Kind::Do) && source[index + 1].end > index + 1 => {
            source.whole(index + 1)
        }
        _ if acc.has_loop => {
            return Err(
                acc.error("no `do` loop follows this directive", "put its loop right after it")
            );
        }
        Name::Atomic => {
            let count = 1 + usize::from(acc.has("capture"));
            if !(1..=count)
                .all(|it| kind(it) == Some(Kind::Assignment) && source[index + it].guard.is_empty())
            {
                let what = if count == 1 { "an assignment" } else { "two assignments" };
                return Err(acc.error(
                    format!("this directive needs {what} after it"),
                    "add what is missing",
                ));
            }
            index + 1..index + 1 + count
        }
        _ => index + 1..index + 1,
    };
    Ok(Directive { acc, region, closer: None })
}

fn end(
    source: &Source,
    index: usize,
    open: &mut Vec<usize>,
    directives: &mut Directives,
) -> Result<()> {
    let (word, rest): (&Token, &[Token]) = (&source[index].tokens[1], &source[index].tokens[2..]);
    let text = rest.iter().map(|it| &*it.text).collect::<Vec<_>>().join(" ");
    let name =
        DIRECTIVES.iter().find(|it| ENDINGS.contains(&&*text) && rest[0].is(it.0)).map(|it| it.1);
    let Some(name) = name else {
        let message = format!("`end {text}` is not an OpenACC directive");
        return Err(Diagnostic::at(word, message, crate::diagnostic::suggest(&text, &ENDINGS)));
    };
    // Only ends of loops that share a label may stand between.
    let has_just_ended = |it: &Directive| {
        it.acc.name == name
            && !needs_end(&it.acc)
            && it.region.end <= index
            && (it.region.end..index).all(|it| source[it].text.is_empty())
    };
    let is_for_block = rest.len() == 1 && !matches!(name, Name::Loop | Name::Atomic);
    let is_optional = directives.range(..index).rev().any(|it| has_just_ended(it.1));
    let innermost = open.last().and_then(|it| Some((*it, directives.get_mut(it)?)));
    match innermost {
        Some((start, directive)) if is_for_block && directive.acc.name == name => {
            let is_whole = |it: usize| {
                source[it].end < index
                    && !matches!(
                        source[it].kind,
                        Kind::End | Kind::EndDo | Kind::Else | Kind::EndUnit | Kind::Contains
                    )
            };
            if !source.outermost(start + 1..index).all(is_whole) {
                return Err(not_closed(&directive.acc));
            }
            (directive.region.end, directive.closer) = (index, Some(index));
            open.pop();
            Ok(())
        }
        _ if is_optional => Ok(()),
        _ => {
            let hint = match open.last() {
                Some(it) => format!("the innermost open one is `{}`", directives[it].acc.word.text),
                None => "remove it".into(),
            };
            Err(Diagnostic::at(word, format!("no `{text}` construct ends here"), hint))
        }
    }
}

fn check_place(source: &Source, directives: &Directives, index: usize) -> Result<()> {
    let Directive { acc, region, closer } = &directives[&index];
    let (word, unit) = (&acc.word.text, &source.names[source.names.unit_of(source[index].scope)]);
    let is_executable = matches!(unit.kind, ScopeKind::Main | ScopeKind::Procedure)
        && unit.body_end.is_some_and(|it| index < it);
    if !is_executable && !matches!(acc.name, Name::Declare | Name::Routine) {
        return Err(acc.error(format!("`{word}` is in no procedure"), "move it into one"));
    }
    let is_for_host = !matches!(acc.name, Name::Loop | Name::Atomic | Name::Cache);
    for outer in directives.range(..index).map(|it| it.1).filter(|it| it.region.contains(&index)) {
        if is_for_host && outer.acc.name.is_compute() {
            let message = format!("`{word}` cannot be used inside `{}`", outer.acc.word.text);
            return Err(acc.error(message, "move it out of the compute construct"));
        }
    }
    let is_region = closer.is_some() || acc.name.is_compute();
    match source.way_out(region.clone(), None).filter(|_| is_region) {
        Some(jump) => {
            let message = format!("this may leave a `{word}` construct");
            Err(Diagnostic::new(
                source[jump].span.clone(),
                message,
                "let the construct run to its end",
            ))
        }
        None => Ok(()),
    }
}
