//! A `target` directive in which some list item has `={location, ...}`.

mod emit;
pub(crate) mod item;

pub use item::DRIVERS;

use crate::diagnostic::{Diagnostic, Result, suggest};
use crate::source::{Token, join};
use crate::syntax::{Clause, Directive, Opaque, Section, list, outermost};
use item::{Item, Motion};

const MOTION_CLAUSES: [&str; 3] = ["map", "to", "from"];
const MAP_TYPES: [&str; 6] = ["to", "from", "tofrom", "alloc", "release", "delete"];
/// Those that say nothing of what the bytes are.
const MAP_MODIFIERS: [&str; 4] = ["always", "close", "present", "ompx_hold"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Target,
    Data,
    EnterData,
    ExitData,
    Update,
}

#[derive(Debug, PartialEq)]
pub struct StorageDirective {
    pub construct: Construct,
    /// The directive's name, and the clauses that are passed on as they are.
    pub unchanged: Opaque,
    motions: Vec<MotionClause>,
    /// The `if` that applies to `target`, with its modifier.
    pub condition: Option<(String, Opaque)>,
    pub device: Option<Opaque>,
    pub dependences: Vec<Opaque>,
    pub has_nowait: bool,
    pub has_default: bool,
}

/// A `map`, `to` or `from` clause with a location in it.
#[derive(Debug, PartialEq)]
pub struct MotionClause {
    /// The clause without those items, if it has others.
    rest: Option<Opaque>,
    modifiers: Vec<String>,
    items: Vec<Item>,
}

impl StorageDirective {
    /// It has an `=` directly in a clause's list. Brackets need not be balanced.
    pub fn is_one(tokens: &[Token]) -> bool {
        let (mut depth, mut in_list) = (0usize, false);
        tokens.first().is_some_and(|first| first.is("omp"))
            && tokens.windows(2).any(|pair| {
                match pair[1].text.as_str() {
                    "(" if depth == 0 => {
                        (depth, in_list) = (1, MOTION_CLAUSES.contains(&&*pair[0].text))
                    }
                    "(" | "[" | "{" => depth += 1,
                    ")" | "]" | "}" => depth = depth.saturating_sub(1),
                    // As in `declare target to(S::operator=)`.
                    "operator" if depth == 1 => in_list = false,
                    "=" => return in_list && depth == 1,
                    _ => {}
                }
                false
            })
    }

    pub fn parse(tokens: &[Token]) -> Result<Self> {
        let parsed = Directive::parse(tokens)?;
        let clauses = &parsed.clauses;
        let mut directive = Self {
            construct: Construct::of(&parsed)?,
            unchanged: Opaque::of(clauses[0].tokens),
            motions: Vec::new(),
            condition: None,
            device: None,
            dependences: Vec::new(),
            has_nowait: false,
            has_default: false,
        };
        for clause in &clauses[1..] {
            if !directive.take(clause)? {
                directive.unchanged.append(clause.tokens);
            }
        }
        Ok(directive)
    }

    /// Returns whether the clause is rewritten.
    fn take(&mut self, clause: &Clause) -> Result<bool> {
        let (modifiers, rest) = clause.modifiers_and_rest();
        let modifier = modifiers.first().map(|first| first.text.as_str());
        match clause.name().text.as_str() {
            "map" | "to" | "from"
                if outermost(clause.arguments()).any(|at| clause.arguments()[at].is("=")) =>
            {
                self.motions.push(MotionClause::parse(clause, self.construct)?);
            }
            "if" if !rest.is_empty() && modifier.is_none_or(|name| name.starts_with("target")) => {
                clause.once(&mut self.condition, (join(modifiers), Opaque::of(rest)))?;
            }
            "device" if modifier == Some("ancestor") => {
                let hint = "load and store in a directive that the host meets";
                return Err(clause.error("a location cannot be used from a device", hint));
            }
            "device" if !rest.is_empty() => clause.once(&mut self.device, Opaque::of(rest))?,
            "depend" => self.dependences.push(Opaque::of(clause.tokens)),
            name => {
                self.has_nowait |= name == "nowait";
                self.has_default |= name == "default";
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.motions.iter().flat_map(|motion| &motion.items)
    }

    pub fn mark_smart(&mut self, sections: &[Section]) {
        for item in self.motions.iter_mut().flat_map(|motion| &mut motion.items) {
            item.is_smart =
                sections.iter().any(|section| section.text.is(&item.section.text.to_string()));
        }
    }

    pub fn has_item_without_section(&self) -> bool {
        self.items().any(|item| item.section.is_whole())
    }
}

impl Construct {
    fn of(directive: &Directive) -> Result<Self> {
        let clauses = &directive.clauses;
        match directive.name()[..] {
            ["target", "data", ..] => Ok(Self::Data),
            ["target", "enter", "data", ..] => Ok(Self::EnterData),
            ["target", "exit", "data", ..] => Ok(Self::ExitData),
            ["target", "update", ..] => Ok(Self::Update),
            ["target", ..] => Ok(Self::Target),
            _ => Err(clauses.get(1).unwrap_or(&clauses[0]).error(
                "only the `target` directives load and store",
                "give the location on the `target` directive that maps the data",
            )),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Data => "target data",
            Self::EnterData => "target enter data",
            Self::ExitData => "target exit data",
            Self::Update => "target update",
        }
    }

    pub fn is_standalone(self) -> bool {
        !matches!(self, Self::Target | Self::Data)
    }
}

impl MotionClause {
    fn parse(clause: &Clause, construct: Construct) -> Result<Self> {
        let name = clause.name();
        if name.is("map") == (construct == Construct::Update) {
            let hint = if name.is("map") {
                "write `to(...)` or `from(...)`"
            } else {
                "write `map(to: ...)` or `map(from: ...)`"
            };
            return Err(clause
                .error(format!("`{}` takes no `{}` clause", construct.name(), name.text), hint));
        }
        let (before, items) = clause.modifiers_and_rest();
        let (mut modifiers, mut map_type) = (Vec::new(), Some(name).filter(|name| !name.is("map")));
        for word in outermost(before).map(|at| &before[at]).filter(|word| !word.is(",")) {
            match word.text.as_str() {
                text if MAP_MODIFIERS.contains(&text) => modifiers.push(text.to_owned()),
                text if MAP_TYPES.contains(&text) && map_type.is_none() => map_type = Some(word),
                text @ ("mapper" | "iterator" | "self") => {
                    let message = format!("`{text}` cannot apply to an item with a location");
                    return Err(Diagnostic::at(
                        word,
                        message,
                        "give that item a clause of its own",
                    ));
                }
                text => {
                    let known = [&MAP_TYPES[..3], &MAP_MODIFIERS].concat();
                    let known = &known[if map_type.is_some() { 3 } else { 0 }..];
                    return Err(Diagnostic::at(
                        word,
                        format!("unexpected `{text}`"),
                        suggest(text, known),
                    ));
                }
            }
        }
        let motion = Motion::of(map_type, construct)?;

        let (mut located, mut others) = (Vec::new(), Vec::new());
        for tokens in list(items) {
            match outermost(tokens).find(|at| tokens[*at].is("=")) {
                Some(equals) => located.push(Item::parse(tokens, equals, motion)?),
                None if tokens.is_empty() => {
                    return Err(clause.error("this list has an empty item", "remove a comma"));
                }
                None => others.push(join(tokens)),
            }
        }
        let opening = &clause.tokens[..clause.tokens.len() - items.len() - 1];
        let rest = (!others.is_empty())
            .then(|| Opaque::from(format!("{} {})", join(opening), others.join(", "))));
        Ok(Self { rest, modifiers, items: located })
    }
}
