//! A `target` directive with locations, in a `block` that describes its files to the runtime.
//!
//! As in C, the directive still maps every item, and names an empty section by which its own calls
//! find the description. It never runs as a task, since that section is of a local variable.

use super::Output;
use super::meaning::{Kind, Path, Source};
use super::text::{quoted, split, tokenize};
use crate::diagnostic::{Diagnostic, Result};
use crate::extension::Extension;
use crate::source::{Token, join};
use crate::storage::item::Item;
use crate::storage::{Construct, StorageDirective};
use crate::syntax::Directive;

/// An allocatable or a pointer, which gets storage if it has none.
struct Unset {
    /// Its items, counted from one.
    items: Vec<usize>,
    array: String,
    test: &'static str,
    rank: usize,
    /// None to take them from the file.
    bounds: Option<String>,
    /// The host has the data too, so it outlasts the region.
    is_kept: bool,
}

pub(super) fn translate(out: &mut Output, index: usize) -> Result<()> {
    let (source, tokens) = (out.source, &out.source[index].tokens);
    Extension::check_length(tokens)?;
    let directive = StorageDirective::parse(tokens)?;
    let unit = &source.names[source.names.unit_of(source[index].scope)];
    if unit.body_end.is_none_or(|it| it < index) {
        return Err(Diagnostic::at(
            &tokens[0],
            "this directive is in no procedure",
            "move it into one",
        ));
    }
    let last = last_statement(source, index, directive.construct)?;
    let tag = out.program.origin(source[index].span.start).1;
    let [io, new, condition, device] =
        ["io", "new", "if", "device"].map(|it| format!("ompx_{it}_{tag}"));
    let unset = unset_arrays(source, index, &directive)?;

    let mut lines = vec!["block".into(), format!("integer(1), target :: {io}(1)")];
    lines.extend(
        (!unset.is_empty()).then(|| format!("integer(8), target :: {new}({})", unset.len())),
    );
    let (mut added, mut values) = (Vec::new(), Vec::new());
    let (mut on_device, mut under) = ("-1_4", ".true._1");
    if let Some((modifier, value)) = &directive.condition {
        lines.push(format!("logical(1) :: {condition}"));
        values.push(format!("{condition} = {value}"));
        added.push(format!(
            "if({modifier}{}{condition})",
            if modifier.is_empty() { "" } else { ": " }
        ));
        added.extend(
            (directive.has_default && modifier.is_empty())
                .then(|| format!("firstprivate({condition})")),
        );
        under = &condition;
    }
    if let Some(value) = &directive.device {
        lines.push(format!("integer(4) :: {device}"));
        values.push(format!("{device} = {value}"));
        added.push(format!("device({device})"));
        on_device = &device;
    }
    lines.extend(values);
    lines.extend((!directive.dependences.is_empty()).then(|| "!$omp taskwait".into()));
    let (name, place) = (quoted(directive.construct.name()), out.use_runtime(index));
    lines.push(format!("call ompx_io_begin({io}, {name}, {place}, {on_device}, {under})"));
    lines.extend(describe(&directive, &unset, &new));

    let unchanged = tokenize(&directive.unchanged.to_string());
    let clauses = directive.data_clauses(&format!("{io}(1:{io}(1))"), |_, it| it.text.to_string());
    lines.push([vec![without_nowait(&unchanged)?], clauses, added].concat().join(" "));
    let mut closing = vec!["call ompx_io_end()".to_owned()];
    for (at, array) in
        unset.iter().enumerate().filter(|it| !it.1.is_kept && !directive.construct.is_standalone())
    {
        closing.push(format!("if ({new}({}) == 0) deallocate({})", at + 1, array.array));
    }
    closing.push("end block".into());
    out.edits.replace(index, lines);
    if last != index && source[last].kind == Kind::Omp && source[last].mentions("nowait") {
        out.edits.replace(last, vec![without_nowait(&source[last].tokens)?]);
    }
    out.edits.after(last, closing);
    Ok(())
}

fn without_nowait(tokens: &[Token]) -> Result<String> {
    let clauses =
        Directive::parse(tokens)?.clauses.into_iter().skip(1).filter(|it| !it.name().is("nowait"));
    Ok(clauses.fold("!$omp".into(), |all, it| format!("{all} {}", join(it.tokens))))
}

/// The calls from the first item's description to where the directive can run.
fn describe(directive: &StorageDirective, unset: &[Unset], new: &str) -> Vec<String> {
    let (mut lines, all) = (Vec::new(), || (1..).zip(unset));
    for (at, it) in all() {
        lines.push(format!("{new}({at}) = merge(1, 0, {}({}))", it.test, it.array));
        // It must have storage to show its type.
        lines.push(format!(
            "if ({new}({at}) == 0) allocate({}({}))",
            it.array,
            vec!["0"; it.rank].join(", ")
        ));
    }
    lines.extend(directive.items().map(file));
    lines.push("call ompx_io_open()".into());
    let allocation = |at: usize, it: &Unset, bounds: &str| {
        [
            format!("if ({new}({at}) == 0) deallocate({})", it.array),
            format!("if ({new}({at}) == 0) allocate({}({bounds}))", it.array),
        ]
    };
    lines.extend(
        all().filter_map(|(at, it)| Some(allocation(at, it, it.bounds.as_ref()?))).flatten(),
    );
    let measured = || all().filter(|it| it.1.bounds.is_none());
    let places = |is_first: bool| {
        (1..).zip(directive.items()).map(move |(index, item)| {
            let stand_in = measured().find(|it| is_first && it.1.items.contains(&index));
            let stand_in = stand_in.map_or(String::new(), |it| format!(", {new}({})", it.0));
            format!("call ompx_io_place({}{stand_in})", item.section.text)
        })
    };
    if measured().next().is_some() {
        lines.extend(places(true).chain(["call ompx_io_measure()".into()]));
    }
    for (at, it) in measured() {
        let extent =
            |dimension| format!("ompx_io_extent({}, {}, {dimension})", it.items[0], it.rank);
        lines.extend(allocation(at, it, &(1..=it.rank).map(extent).collect::<Vec<_>>().join(", ")));
    }
    lines.extend(places(false).chain(["call ompx_io_ready()".into()]));
    lines
}

fn file(item: &Item) -> String {
    let (text, tokens) = (item.section.text.to_string(), tokenize(&item.section.text.to_string()));
    let path = Path::whole(&tokens);
    let has_section = path.as_ref().is_some_and(|it| !it.subscripts().is_empty());
    let mut flags = item.flags();
    flags.retain(|it| !(has_section && it.ends_with("WHOLE")));
    let options = [
        ("driver", item.driver.clone()),
        ("offset", item.offset.as_ref().map(ToString::to_string)),
        ("metadata", item.metadata.as_ref().map(|it| it.variable.to_string())),
        ("strategy", item.strategy.as_deref().map(quoted)),
    ];
    let options: String = options
        .iter()
        .filter_map(|(name, value)| Some(format!(", {name}={}", value.as_ref()?)))
        .collect();
    // The bounds of a section may depend on metadata that are not read yet.
    let array = path.map_or(text.clone(), |it| it.array());
    format!(
        "call ompx_io_file({array}, {}, {}, {}{options})",
        quoted(&text),
        flags.join(" + ").to_lowercase(),
        item.location
    )
}

fn unset_arrays(source: &Source, index: usize, directive: &StorageDirective) -> Result<Vec<Unset>> {
    let (mut found, mut texts) = (Vec::<Unset>::new(), Vec::new());
    for (number, item) in (1..).zip(directive.items()) {
        let tokens = tokenize(&item.section.text.to_string());
        let Some(path) = Path::whole(&tokens) else {
            let message = format!("`{}` is no variable or section", item.section.text);
            return Err(Diagnostic::new(
                source[index].span.clone(),
                message,
                "write it as in `a(1:n)`",
            ));
        };
        texts.push((path.array(), item.section.text.clone()));
        let symbol = path.last(&source.names, source[index].scope);
        let Some(symbol) = symbol.filter(|it| it.is_indirect() && it.rank > 0 && !it.is_input)
        else {
            continue;
        };
        let bound = |subscript: &&[Token]| match split(subscript, ":")[..] {
            [one] => Some(format!("{0}:{0}", join(one))),
            [first, last] if !last.is_empty() => {
                Some(if first.is_empty() { join(last) } else { join(subscript) })
            }
            _ => None,
        };
        let Some(bounds) = path.subscripts().iter().map(bound).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let (array, is_kept) = (path.array(), item.place.is_some());
        if let Some(same) = found.iter_mut().find(|it| it.array == array) {
            same.items.push(number);
            same.is_kept |= is_kept;
            continue;
        }
        let test = if symbol.is_pointer { "associated" } else { "allocated" };
        let bounds = (!bounds.is_empty()).then(|| bounds.join(", "));
        found.push(Unset { items: vec![number], array, test, rank: symbol.rank, bounds, is_kept });
    }
    let has_one_section = |array: &str| {
        let own: Vec<_> = texts.iter().filter(|it| it.0 == array).collect();
        own.iter().all(|it| it.1.is(&own[0].1.to_string()))
    };
    let maps = !matches!(directive.construct, Construct::ExitData | Construct::Update);
    found.retain(|it| maps && has_one_section(&it.array));
    Ok(found)
}

/// The words of a directive's name, without `omp`.
fn name(source: &Source, index: usize) -> Vec<&str> {
    const WORDS: &str = "end target data enter exit update teams distribute parallel do simd loop";
    let tokens = source
        .statements
        .get(index)
        .filter(|it| it.kind == Kind::Omp)
        .map_or(&[][..], |it| &it.tokens[1..]);
    let words = tokens.iter().flat_map(|it| it.text.split('_'));
    words.take_while(|word| WORDS.split(' ').any(|it| it == *word)).collect()
}

/// That of the construct at `index`, with its `end` directive.
fn last_statement(source: &Source, index: usize, construct: Construct) -> Result<usize> {
    let own = name(source, index);
    let closes = |at: usize| name(source, at).split_first() == Some((&"end", &own));
    let is_loop = own.iter().any(|it| ["do", "distribute", "simd", "loop"].contains(it));
    let next = source.statements.get(index + 1).map(|it| it.kind);
    let last = match next {
        _ if construct.is_standalone() => return Ok(index),
        Some(Kind::Do) if is_loop => Some(source[index + 1].end),
        Some(Kind::Block) if !is_loop => Some(source[index + 1].end),
        _ if is_loop => None,
        _ => {
            let mut depth = 1;
            let unit = &source.names[source.names.unit_of(source[index].scope)];
            (index + 1..unit.last).find(|at| {
                let is_strict =
                    source[*at + 1].kind == Kind::Block && !closes(source[*at + 1].end + 1);
                depth += i32::from(name(source, *at) == own && !is_strict) - i32::from(closes(*at));
                depth == 0
            })
        }
    };
    let (message, hint) = match is_loop {
        true => ("no `do` loop follows this directive", "put its loop right after it".into()),
        false => {
            ("this construct has no end", format!("put `!$omp end {}` after it", own.join(" ")))
        }
    };
    let last = last.ok_or_else(|| Diagnostic::new(source[index].span.clone(), message, hint))?;
    Ok(last + usize::from(source[last].kind != Kind::Omp && closes(last + 1)))
}
