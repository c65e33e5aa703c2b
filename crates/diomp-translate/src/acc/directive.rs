//! An OpenACC directive, parsed and checked against the grammar.

use super::Device;
use super::grammar::{
    DEVICE_TYPES, DIRECTIVES, EXCLUSIVE, FORTRAN_OPERATORS, Holds, Language, Name, PER_DEVICE,
    current_name,
};
use super::item::{Item, element_as_section};
use crate::diagnostic::{Diagnostic, Result, suggest};
use crate::source::{Token, join};
use crate::syntax::{self, Directive, Opaque, colons, list};

#[derive(Clone, Debug)]
pub struct Acc {
    pub name: Name,
    /// It is `loop`, or combined with it.
    pub has_loop: bool,
    /// The first word of its name.
    pub word: Token,
    /// The arguments of `wait`, `cache` and `routine` are a clause of that name.
    pub clauses: Vec<Clause>,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub name: &'static str,
    pub word: Token,
    /// What stands before the colon of a list.
    pub modifier: &'static str,
    pub items: Vec<Item>,
    /// Each with what stands before its colon.
    pub values: Vec<(&'static str, Opaque)>,
    /// Those of the `device_type` before it.
    for_types: Vec<u8>,
}

impl Acc {
    /// `tokens` start with `acc`.
    pub fn parse(tokens: &[Token]) -> Result<Self> {
        Self::parse_in(Language::C, tokens)
    }

    pub fn parse_in(language: Language, tokens: &[Token]) -> Result<Self> {
        let names = DIRECTIVES.map(|it| it.0);
        let parsed = Directive::parse(&tokens[1..])?.clauses;
        let Some((first, mut rest)) = parsed.split_first() else {
            return Err(Diagnostic::at(&tokens[0], "expected a directive", suggest("", &names)));
        };
        let word = first.name();
        let Some(&(text, name)) = DIRECTIVES.iter().find(|it| word.is(it.0)) else {
            let message = format!("`{}` is not an OpenACC directive", word.text);
            return Err(first.error(message, suggest(&word.text, &names)));
        };
        let mut takes = |word: &str| {
            let is_next = rest.first().is_some_and(|it| it.tokens.len() == 1 && it.name().is(word));
            rest = &rest[usize::from(is_next)..];
            is_next
        };
        if matches!(name, Name::EnterData | Name::ExitData) && !takes("data") {
            return Err(first.error("expected `data` after this", format!("write `{text} data`")));
        }
        let has_loop = name == Name::Loop || (name.is_compute() && takes("loop"));
        let mut acc = Self { name, has_loop, word: word.clone(), clauses: Vec::new() };
        if let Name::Wait | Name::Cache | Name::Routine = name {
            acc.clauses.push(Clause::parse(first, text, name, language)?);
        } else if first.tokens.len() > 1 {
            return Err(first.error(format!("`{text}` takes no arguments"), "put them in a clause"));
        }
        let mut for_types = Vec::new();
        for written in rest {
            let clause = acc.clause(written, &for_types, language)?;
            if clause.name == "device_type" {
                let types = clause.device_types()?;
                if !matches!(name, Name::Init | Name::Shutdown | Name::Set) {
                    for_types = types;
                }
            }
            acc.clauses.push(clause);
        }
        let required: Vec<_> = name.required().split_whitespace().collect();
        if !required.is_empty() && !required.iter().any(|it| acc.has(it)) {
            let hint = format!("add one of `{}`", required.join("`, `"));
            return Err(first.error("this directive does nothing without a clause", hint));
        }
        Ok(acc)
    }

    fn clause(
        &self,
        written: &syntax::Clause,
        for_types: &[u8],
        language: Language,
    ) -> Result<Clause> {
        let (text, allowed) = (&written.name().text, self.name.clauses(self.has_loop));
        let Some(name) = allowed.iter().find(|it| **it == current_name(text)) else {
            let hint =
                if allowed.is_empty() { "remove it".into() } else { suggest(text, &allowed) };
            let message = {
                let rest =
                    if let Name::EnterData | Name::ExitData = self.name { " data" } else { "" };
                format!("`{text}` is not a clause of `{}{rest}`", self.word.text)
            };
            return Err(written.error(message, hint));
        };
        let is_per_device = PER_DEVICE.split_whitespace().any(|it| it == *name);
        if !for_types.is_empty() && !is_per_device && *name != "device_type" {
            let message = format!("`{text}` cannot depend on the device");
            return Err(written.error(message, "put it before `device_type`"));
        }
        let repeats =
            matches!(*name, "wait" | "device_type") || self.name.form_of(name).0 == Holds::Items;
        let excludes = |other: &str| match other == *name {
            true => !repeats,
            false => EXCLUSIVE.iter().any(|it| it.contains(name) && it.contains(&other)),
        };
        let mut peers = self.clauses.iter().filter(|it| it.for_types == for_types);
        if let Some(other) = peers.find(|it| excludes(it.name)) {
            let message = match other.name == *name {
                true => format!("`{text}` is given twice"),
                false => format!("`{text}` contradicts `{}`", other.name),
            };
            return Err(written.error(message, "keep one"));
        }
        Ok(Clause {
            for_types: for_types.to_vec(),
            ..Clause::parse(written, name, self.name, language)?
        })
    }

    /// Without the clauses for other types of device, and those that this type's override.
    pub fn for_device(&self, device: Device) -> Self {
        let device_type = match device {
            Device::Nvidia => 4,
            Device::Radeon => 5,
            Device::Cpu => 6,
        };
        let is_named = |kind: &u8| self.clauses.iter().any(|it| it.for_types.contains(kind));
        let chosen = [device_type, 3, 0].into_iter().find(is_named);
        let is_own = |it: &Clause| chosen.is_some_and(|kind| it.for_types.contains(&kind));
        let replaces = |own: &Clause, other: &Clause| {
            own.name == other.name
                || EXCLUSIVE.iter().any(|it| it.contains(&own.name) && it.contains(&other.name))
        };
        let is_kept = |it: &&Clause| {
            let is_replaced = self.clauses.iter().any(|own| is_own(own) && replaces(own, it));
            is_own(it) || (it.for_types.is_empty() && !is_replaced)
        };
        Self { clauses: self.clauses.iter().filter(is_kept).cloned().collect(), ..self.clone() }
    }

    pub fn find(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().find(|it| it.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The first of the clause `name`.
    pub fn value(&self, name: &str) -> Option<&Opaque> {
        self.find(name)?.values.first().map(|it| &it.1)
    }

    pub fn items<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a Clause, &'a Item)> {
        self.all_items().filter(move |(clause, _)| clause.name == name)
    }

    pub fn all_items(&self) -> impl Iterator<Item = (&Clause, &Item)> {
        self.clauses.iter().flat_map(|clause| clause.items.iter().map(move |item| (clause, item)))
    }

    /// The names whose meanings the translation needs.
    pub fn names(&self) -> Vec<String> {
        let functions = ["routine", "bind"].into_iter().filter_map(|name| self.value(name));
        let functions = functions.map(|it| it.to_string().trim_matches('"').to_owned());
        self.all_items().map(|(_, item)| item.root.clone()).chain(functions).collect()
    }

    pub fn error(&self, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic::at(&self.word, message, hint)
    }
}

impl Clause {
    fn parse(
        written: &syntax::Clause,
        name: &'static str,
        directive: Name,
        language: Language,
    ) -> Result<Self> {
        let (holds, modifiers) = match (language, name) {
            (Language::Fortran, "reduction") => (Holds::Items, &FORTRAN_OPERATORS[..]),
            _ => directive.form_of(name),
        };
        let (word, arguments) = (written.name().clone(), written.arguments());
        let (items, values, for_types) = Default::default();
        let mut clause = Self { name, word, modifier: "", items, values, for_types };
        match holds {
            Holds::Nothing | Holds::Values(0, _) if written.tokens.len() == 1 => {}
            Holds::Nothing => {
                return Err(clause.error(format!("`{name}` takes no arguments"), "remove them"));
            }
            _ if arguments.is_empty() => {
                let what = if holds == Holds::Items { "a list of variables" } else { "a value" };
                return Err(clause.error(format!("`{name}` needs {what}"), "put it in parentheses"));
            }
            Holds::Items => {
                let (modifier, rest) = labelled(arguments, modifiers)?;
                clause.modifier = modifier;
                let items = list(rest).into_iter().map(|it| match name {
                    _ if language == Language::Fortran => crate::fortran::item(it, written.name()),
                    "reduction" => Item::parse(&element_as_section(it), written.name()),
                    _ => Item::parse(it, written.name()),
                });
                clause.items = items.collect::<Result<_>>()?;
            }
            Holds::Values(_, most) => clause.read_values(arguments, modifiers, most)?,
        }
        clause.check()?;
        Ok(clause)
    }

    fn read_values(
        &mut self,
        mut rest: &[Token],
        labels: &[&'static str],
        most: usize,
    ) -> Result<()> {
        if let ("wait", [first, second, ..]) = (self.name, &colons(rest).collect::<Vec<_>>()[..])
            && rest[0].is("devnum")
        {
            self.values.push(("devnum", Opaque::of(&rest[first + 1..*second])));
            rest = &rest[second + 1..];
        }
        // A comparison is no template's bracket where only one value can stand.
        let is_whole = most == 1 && !rest.iter().any(|it| it.is(","));
        for value in if is_whole { vec![rest] } else { list(rest) } {
            let (label, value) = labelled(value, labels)?;
            self.values.push((label, Opaque::of(value)));
        }
        if self.values.iter().any(|it| it.1.is("")) {
            return Err(
                self.error("a value is missing here", "add it, or remove the comma or colon")
            );
        } else if self.values.len() > most {
            let count = if most == 1 { "one value".into() } else { format!("up to {most} values") };
            return Err(self.error(format!("`{}` takes {count}", self.name), "remove the others"));
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is = |words: &[&str]| words.iter().any(|word| self.values[0].1.is(word));
        match self.name {
            "reduction" if self.modifier.is_empty() => {
                Err(self.error("`reduction` needs an operator", "write `reduction(+:sum)`"))
            }
            "default" if !is(&["none", "present"]) => {
                Err(self.error("this is no default", "write `default(none)` or `default(present)`"))
            }
            _ => Ok(()),
        }
    }

    pub fn device_types(&self) -> Result<Vec<u8>> {
        let number = |(_, value): &(_, Opaque)| {
            let text = value.to_string().to_lowercase();
            let name = text.strip_prefix("acc_device_").unwrap_or(&text);
            let names = DEVICE_TYPES.map(|it| it.0);
            let known = DEVICE_TYPES.iter().find(|it| it.0 == name).map(|it| it.1);
            known.ok_or_else(|| {
                self.error(format!("`{value}` is no device type"), suggest(name, &names))
            })
        };
        self.values.iter().map(number).collect()
    }

    pub fn error(&self, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic::at(&self.word, message, hint)
    }
}

/// The word before the first colon, which must be one of `known`, and what follows.
fn labelled<'t>(
    tokens: &'t [Token],
    known: &[&'static str],
) -> Result<(&'static str, &'t [Token])> {
    let Some(colon) = colons(tokens).next() else { return Ok(("", tokens)) };
    let text = join(&tokens[..colon]);
    let label = known.iter().find(|it| **it == text).ok_or_else(|| {
        let hint = if known.is_empty() { "remove it".into() } else { suggest(&text, known) };
        Diagnostic::at(&tokens[0], format!("`{text}:` cannot stand here"), hint)
    })?;
    Ok((label, &tokens[colon + 1..]))
}

/// The value of a literal, which may be in parentheses.
pub fn literal(value: &Opaque) -> Option<usize> {
    crate::syntax::number(&crate::source::tokenize(value.to_string().as_bytes()))
}

/// Two are equal if macros hide nothing in one that the translation depends on.
impl PartialEq for Acc {
    fn eq(&self, other: &Self) -> bool {
        (self.name, self.has_loop, &self.clauses) == (other.name, other.has_loop, &other.clauses)
    }
}

impl PartialEq for Clause {
    fn eq(&self, other: &Self) -> bool {
        let is_read =
            matches!(self.name, "collapse" | "default" | "routine" | "bind" | "device_type");
        let is_same = |(a, b): (&(_, Opaque), &(_, Opaque))| !is_read || a.1.is(&b.1.to_string());
        (self.name, self.modifier, &self.items, &self.values)
            == (other.name, other.modifier, &other.items, &other.values)
            && self.values.iter().zip(&other.values).all(is_same)
    }
}
