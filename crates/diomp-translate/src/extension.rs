//! The directives that the compiler does not know.

use crate::code::Code;
use crate::collective::Collective;
use crate::diagnostic::{Diagnostic, Result};
use crate::meta::Metadirective;
use crate::smart::{self, SmartData};
use crate::source::{Token, join};
use crate::storage::StorageDirective;

/// Far more than any directive needs. Parsing takes time with the square of the nesting.
const MAX_TOKENS: usize = 20_000;

#[derive(Debug, PartialEq)]
pub enum Extension {
    Storage(Box<StorageDirective>),
    Collective(Box<Collective>),
    SmartData(Box<SmartData>),
    Metadirective(Metadirective),
}

impl Extension {
    /// `tokens` follow `#pragma`. None if they are the compiler's business.
    pub fn parse(tokens: &[Token]) -> Result<Option<Self>> {
        let is_metadirective = Metadirective::is_one(tokens);
        if is_metadirective || Self::is_part(tokens) {
            Self::check_length(tokens)?;
        }
        match is_metadirective {
            true => Metadirective::parse(tokens).map(Self::Metadirective).map(Some),
            false => Self::parse_part(tokens),
        }
    }

    pub fn check_length(tokens: &[Token]) -> Result<()> {
        if tokens.len() > MAX_TOKENS {
            let message = format!("this directive has more than {MAX_TOKENS} tokens");
            return Err(Diagnostic::at(&tokens[0], message, "split it"));
        }
        Ok(())
    }

    fn is_part(tokens: &[Token]) -> bool {
        let is_smart = |token: &Token| smart::WORDS.contains(&&*token.text);
        tokens.first().is_some_and(|first| {
            first.is("ompx") || (first.is("omp") && tokens.iter().any(is_smart))
        }) || StorageDirective::is_one(tokens)
    }

    /// For a directive that needs no statement to be translated, as in a variant.
    pub fn parse_part(tokens: &[Token]) -> Result<Option<Self>> {
        if !Self::is_part(tokens) {
            return Ok(None);
        } else if let Some(word) =
            tokens.iter().find(|it| it.is("ompx_reads") || it.is("ompx_writes"))
        {
            let message = format!("`{}` describes a loop on a device", word.text);
            return Err(Diagnostic::at(
                word,
                message,
                "put it on the `target` construct or the metadirective",
            ));
        }
        Ok(Some(match () {
            _ if tokens[0].is("ompx") => Self::Collective(Collective::parse(tokens)?.into()),
            _ if tokens.iter().any(|it| it.is(smart::MODIFIER)) => {
                Self::SmartData(SmartData::parse(tokens)?.into())
            }
            _ => Self::Storage(StorageDirective::parse(tokens)?.into()),
        }))
    }

    /// Any directive but a metadirective. `tag` makes the names of its variables differ from those
    /// of enclosing directives.
    pub fn emit_directive(tokens: &[Token], tag: &str, code: &mut Code) -> Result<()> {
        match Self::parse_part(tokens)? {
            Some(Self::Storage(directive)) => directive.emit_with(tag, None, Vec::new(), code),
            Some(Self::Collective(collective)) => collective.emit(code),
            Some(Self::SmartData(directive)) => directive.emit(tag, code),
            Some(Self::Metadirective(_)) | None => code.pragma(0, vec![join(tokens)]),
        }
        Ok(())
    }

    pub fn reads_unset_pointers(&self) -> bool {
        match self {
            Self::Storage(directive) => directive.has_item_without_section(),
            Self::SmartData(directive) => {
                directive.storage.as_ref().is_some_and(StorageDirective::has_item_without_section)
            }
            Self::Metadirective(directive) => directive
                .directives_of_variants()
                .filter_map(|it| Self::parse_part(it).ok()?)
                .any(|it| it.reads_unset_pointers()),
            Self::Collective(_) => false,
        }
    }
}
