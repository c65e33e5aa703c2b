//! Reads from the statements of a specification what the translation needs: ranks and attributes.

use super::names::{Names, Symbol, Type, Use};
use crate::fortran::text::{parenthesized, split, tokenize};
use crate::source::{Kind, Token};
use crate::syntax::outermost;

const TYPES: &str = "integer real doubleprecision doublecomplex complex logical character byte \
    unsigned type( class( procedure enumerator";
const ATTRIBUTES: &str = "dimension allocatable pointer target optional save external intrinsic \
    value volatile intent private public";
const PREFIXES: &str = "recursive non_recursive pure impure simple elemental module";

/// The first statement of a procedure.
#[derive(Default)]
pub struct Header {
    pub name: String,
    pub arguments: Vec<String>,
    /// The variable of a function's value, and its type.
    pub result: Option<(String, Type)>,
    pub is_pure: bool,
}

fn keyword<'k, 't>(text: &'t str, words: &'k str) -> Option<(&'k str, &'t str)> {
    words.split_whitespace().find_map(|word| Some((word, text.strip_prefix(word)?)))
}

pub fn names_in(tokens: &[Token]) -> impl Iterator<Item = String> {
    tokens.iter().filter(|it| it.kind == Kind::Name).map(|it| it.text.clone())
}

/// If `text` starts with a type: that, its keyword, and the rest.
fn type_at(text: &str) -> Option<(Type, &'static str, &str)> {
    let (word, rest) = keyword(text, TYPES)?;
    let rest = if word.ends_with('(') { &text[word.len() - 1..] } else { rest };
    let rest = rest
        .strip_prefix('*')
        .map_or(rest, |it| it.trim_start_matches(|it: char| it.is_ascii_digit()));
    let tokens = tokenize(rest);
    let (inside, after) = parenthesized(&tokens).unwrap_or((&[], &tokens));
    let name = inside.first().map_or("", |it| &it.text);
    let (of_type, word) = match word {
        "character" => (Type::Character, word),
        "type(" if TYPES.split_whitespace().any(|it| it == name) => {
            type_at(name).map(|it| (it.0, it.1))?
        }
        "type(" | "class(" => (Type::Derived(name.into()), word),
        _ => (Type::Number, word),
    };
    let length: usize = after.iter().map(|it| it.text.len()).sum();
    Some((of_type, word, rest.get(rest.len().checked_sub(length)?..)?))
}

impl Header {
    pub fn parse(mut text: &str) -> Option<Self> {
        let (mut header, mut of_type, mut is_impure) = (Self::default(), None, false);
        let (kind, rest) = loop {
            if let Some(found) = keyword(text, "subroutine function") {
                break found;
            } else if let Some((word, rest)) = keyword(text, PREFIXES) {
                is_impure |= word == "impure";
                header.is_pure = !is_impure
                    && (header.is_pure || matches!(word, "pure" | "simple" | "elemental"));
                text = rest;
            } else {
                let (found, _, rest) = type_at(text).filter(|_| of_type.is_none())?;
                (of_type, text) = (Some(found), rest);
            }
        };
        let tokens = tokenize(rest);
        let (name, rest) = tokens.split_first().filter(|it| it.0.kind == Kind::Name)?;
        let (arguments, suffix) =
            parenthesized(rest).or((kind == "subroutine").then_some((&[], &[])))?;
        header.name = name.text.clone();
        header.arguments =
            split(arguments, ",").iter().filter_map(|it| Some(it.first()?.text.clone())).collect();
        let result = suffix.iter().position(|it| it.is("result")).and_then(|at| suffix.get(at + 2));
        let result = result.unwrap_or(name).text.clone();
        header.result = (kind == "function").then(|| (result, of_type.unwrap_or_default()));
        Some(header)
    }
}

/// `text` follows `use`.
pub fn use_of(text: &str) -> Option<Use> {
    let tokens = tokenize(text.split_once("::").map_or(text, |it| it.1));
    let (module, mut rest) = tokens.split_first()?;
    let has_only = matches!(rest, [_, only, colon, ..] if only.is("only") && colon.is(":"));
    rest = rest.get(if has_only { 3 } else { 1 }..).unwrap_or_default();
    let names = split(rest, ",").into_iter().filter_map(|it| match it {
        [name] => Some((name.text.clone(), name.text.clone())),
        [local, _, original] => Some((local.text.clone(), original.text.clone())),
        _ => None,
    });
    Some(Use { module: module.text.clone(), has_only, names: names.collect() })
}

impl Names {
    /// `text` is squeezed. What declares nothing of interest is passed over.
    pub fn read_declaration(&mut self, scope: usize, text: &str) {
        if let Some((of_type, word, rest)) = type_at(text) {
            let tokens = tokenize(rest);
            let (attributes, entities) = around_colons(&tokens);
            for entity in split(entities, ",") {
                let Some(symbol) = self.entity(scope, entity, &split(attributes, ",")) else {
                    continue;
                };
                (symbol.of_type, symbol.keyword) = (of_type.clone(), word);
                symbol.is_no_variable |= matches!(word, "procedure" | "enumerator");
            }
        } else if let Some((word, rest)) =
            keyword(text, "parameter( equivalence( common namelist/ pointer(")
        {
            self.read_group(
                scope,
                word,
                &tokenize(if word == "common" { rest } else { &text[word.len() - 1..] }),
            );
        } else if let Some((word, rest)) = keyword(text, ATTRIBUTES) {
            let tokens = tokenize(&format!("{word} {rest}"));
            let rest = parenthesized(&tokens[1..]).map_or(&tokens[1..], |it| it.1);
            let (attribute, entities) =
                (&tokens[..tokens.len() - rest.len()], around_colons(rest).1);
            self[scope].saves_all |= text == "save";
            self[scope].is_private_by_default |= text == "private";
            for entity in split(entities, ",") {
                match (word, entity) {
                    // These may be about a name of another scope.
                    ("private" | "public", [name]) => {
                        self[scope].is_private.insert(name.text.clone(), word == "private");
                    }
                    ("private" | "public" | "volatile", _) => {}
                    _ => _ = self.entity(scope, entity, &[attribute]),
                }
            }
        }
    }

    fn read_group(&mut self, scope: usize, word: &str, tokens: &[Token]) {
        let lists = outermost(tokens).filter_map(|at| Some(parenthesized(&tokens[at..])?.0));
        let entities: Vec<_> = lists.flat_map(|it| split(it, ",")).collect();
        match word {
            "parameter(" => {
                for name in entities.iter().filter_map(|it| it.first()) {
                    self.declare(scope, &name.text).is_no_variable = true;
                }
            }
            "equivalence(" | "pointer(" => {
                for entity in entities {
                    // The subscripts of an equivalence are no bounds.
                    let entity = &entity
                        [..if word == "pointer(" { entity.len() } else { entity.len().min(1) }];
                    self.entity(scope, entity, &[])
                        .into_iter()
                        .for_each(|it| it.has_other_name = true);
                }
            }
            _ => {
                let mut block = String::from("//");
                let parts = split(tokens, "/").into_iter().enumerate();
                for (index, part) in
                    parts.flat_map(|(at, it)| split(it, "//").into_iter().map(move |it| (at, it)))
                {
                    if index % 2 == 1 {
                        block = format!("/{}/", names_in(part).collect::<String>());
                        continue;
                    }
                    for entity in split(part, ",") {
                        let is_own = |it: &Token| {
                            self.find(scope, &it.text).is_none_or(|it| it.scope == scope)
                        };
                        if word == "common" || entity.first().is_some_and(is_own) {
                            let Some(symbol) = self.entity(scope, entity, &[]) else { continue };
                            symbol.outlives_call = true;
                            symbol.common =
                                (word == "common").then(|| block.clone()).or(symbol.common.take());
                        }
                    }
                }
            }
        }
    }

    fn entity(
        &mut self,
        scope: usize,
        entity: &[Token],
        attributes: &[&[Token]],
    ) -> Option<&mut Symbol> {
        let (name, rest) = entity.split_first().filter(|it| it.0.kind == Kind::Name)?;
        let attributes = || attributes.iter().filter_map(|it| it.split_first());
        if let Some((word, _)) = attributes().find(|it| it.0.is("private") || it.0.is("public")) {
            self[scope].is_private.insert(name.text.clone(), word.is("private"));
        }
        let symbol = self.declare(scope, &name.text);
        for (word, rest) in attributes() {
            match word.text.as_str() {
                "dimension" => shape(symbol, rest),
                "allocatable" => symbol.is_allocatable = true,
                "pointer" => symbol.is_pointer = true,
                "target" | "volatile" => symbol.is_target = true,
                "optional" => symbol.is_optional = true,
                "save" => symbol.outlives_call = true,
                "parameter" | "external" | "intrinsic" => symbol.is_no_variable = true,
                "value" => symbol.is_input = true,
                "intent" => symbol.is_input |= matches!(rest, [_, it, _] if it.is("in")),
                _ => {}
            }
        }
        shape(symbol, rest);
        // An initial value saves it.
        symbol.outlives_call |= outermost(rest).any(|at| rest[at].is("="));
        Some(symbol)
    }
}

fn shape(symbol: &mut Symbol, tokens: &[Token]) {
    if let Some((bounds, _)) = parenthesized(tokens) {
        symbol.rank = split(bounds, ",").len();
        symbol.is_assumed_size = bounds.last().is_some_and(|it| it.is("*"));
    }
}

/// What stands before and after `::`. Without that, all is after it.
pub fn around_colons(tokens: &[Token]) -> (&[Token], &[Token]) {
    let is_pair =
        |at: &usize| tokens[*at].is(":") && tokens.get(at + 1).is_some_and(|it| it.is(":"));
    outermost(tokens).find(is_pair).map_or((&[], tokens), |at| (&tokens[..at], &tokens[at + 2..]))
}
