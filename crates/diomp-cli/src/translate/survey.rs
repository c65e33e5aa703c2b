//! Finds the directives of a compilation, and has them rewritten.

use super::analysis;
use super::overlay::{self, Overlay};
use super::search::{self, Search};
use super::sources::{Source, Sources};
use crate::compile::{Compiler, Request};
use diomp_base::{Error, Result};
use diomp_translate::{
    Declared, Diagnostic, Expansions, Layout, Reading, Rewritten, Severity, Sites, Wanted,
};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Output, Stdio};

/// The files of a compilation, and what the preprocessor made of their sites.
pub struct Survey {
    sources: Sources,
    sites: Vec<Sites>,
    pub expansions: Expansions,
    pub run: Output,
}

impl Survey {
    /// None, and without starting a process, if no file can hold an extended directive.
    pub fn take(compiler: &Compiler, request: &Request) -> Result<Option<Self>> {
        Self::of(Wanted { openacc: request.openacc, openmp: false }, compiler, request)
    }

    pub fn of(wanted: Wanted, compiler: &Compiler, request: &Request) -> Result<Option<Self>> {
        let search = Search::of(request);
        search.preprocessed.iter().try_for_each(|path| check_translated(path, request))?;
        let mut sources = Sources::gather(&search);
        let mut sites = sources.sites(wanted);
        let stdin = if search.reads_stdin { overlay::keep_stdin()? } else { None };
        if sites.iter().all(Sites::is_empty) && sources.is_complete && stdin.is_none() {
            return Ok(None);
        }
        // `#pragma once` hides a header's second name from clang's output until the first is marked.
        loop {
            let input = stdin.as_ref().map(overlay::reopen).transpose()?;
            let input = input.map_or(Stdio::null(), Stdio::from);
            let survey = Self::preprocess(compiler, request, input, sources, sites)?;
            let Some(stray) = stray(&survey.expansions, request) else { return Ok(Some(survey)) };
            if stray == b"<stdin>" || stray == b"/dev/stdin" {
                let cause = "an extended directive on standard input cannot be translated";
                return Err(Error::argument(cause, "Save the program as a file"));
            }
            sources = survey.sources;
            let known = sources.count_of_names();
            for name in &survey.expansions.files {
                sources.add(Path::new(OsStr::from_bytes(name)));
            }
            if sources.count_of_names() == known {
                let cause = format!(
                    "macros in {:?} make an extended directive that cannot be traced to its source",
                    OsStr::from_bytes(stray)
                );
                return Err(Error::argument(
                    cause,
                    "Write it as a #pragma, or call its macro by name",
                ));
            }
            sites = sources.sites(wanted);
        }
    }

    fn preprocess(
        compiler: &Compiler,
        request: &Request,
        input: Stdio,
        sources: Sources,
        sites: Vec<Sites>,
    ) -> Result<Self> {
        let with_sites = sources.files.iter().zip(&sites).filter(|(_, sites)| !sites.is_empty());
        let marked: Vec<_> =
            with_sites.map(|(file, sites)| (file, sites.marked(&file.text))).collect();
        marked.iter().try_for_each(|(file, _)| overlay::check_distinct(file, &sources.files))?;
        let overlay = Overlay::new(marked.iter().map(|(file, text)| (*file, &text[..])))?;
        let flags = ["-E", "-w", "-Qunused-arguments", "--offload-host-only"].map(OsString::from);
        let flags = [&flags[..], &overlay.flags()].concat();
        let mut clang = compiler.command(&flags, &search::without_outputs(request));
        let run = clang.stdin(input).output().map_err(|error| compiler.cannot_run(&error))?;
        Ok(Self { sources, sites, expansions: Expansions::read(&run.stdout), run })
    }

    pub fn files(&self) -> impl Iterator<Item = (&Source, &Sites)> {
        self.sources.files.iter().zip(&self.sites)
    }

    /// A header's notes are for when that is translated.
    fn is_input(&self, source: &Source) -> bool {
        self.sources.files.first().is_some_and(|first| std::ptr::eq(first, source))
    }

    /// The files that change. None once errors have been printed.
    pub fn rewrite(
        &self,
        compiler: &Compiler,
        request: &Request,
        layout: Layout,
    ) -> Result<Option<Vec<(&Source, Rewritten)>>> {
        let show = |source: &Source, found: &[Diagnostic]| {
            let is_for_later = layout == Layout::Readable && !self.is_input(source);
            let is_shown = |it: &&Diagnostic| {
                it.severity == Severity::Error || (!is_for_later && is_shown(it, request))
            };
            let path = source.names[0].to_string_lossy();
            let text: String =
                found.iter().filter(is_shown).map(|it| it.render(&path, &source.text)).collect();
            let _ = std::io::stderr().write_all(text.as_bytes());
        };
        let (mut readings, mut files, mut has_failed) = (Vec::new(), Vec::new(), false);
        for (source, sites) in self.sources.files.iter().zip(&self.sites) {
            let reading = Reading::new(&source.text, sites, &self.expansions)
                .inspect_err(|errors| show(source, errors));
            has_failed |= reading.map(|reading| readings.push((source, reading))).is_err();
        }
        if has_failed {
            return Ok(None);
        }
        let ask = |(source, reading): &(&Source, Reading)| reading.acc_questions(&source.names[0]);
        let questions: Vec<_> = readings.iter().map(ask).collect();
        let mut settings = analysis::settings(compiler, request, &questions.concat())?.into_iter();
        let mut declared = Declared::default();
        for ((_, reading), own) in readings.iter_mut().zip(questions) {
            reading.settle_acc(settings.by_ref().take(own.len()).collect(), &mut declared);
        }
        for (_, reading) in readings.iter_mut().filter(|_| request.openacc) {
            reading.translate_acc(&declared, compiler.device, layout);
        }
        let places = |(source, reading): &(&Source, Reading)| {
            reading
                .questions()
                .into_iter()
                .map(|at| (source.names[0].clone(), at))
                .collect::<Vec<_>>()
        };
        let mut facts = analysis::facts(
            compiler,
            request,
            &readings.iter().flat_map(places).collect::<Vec<_>>(),
        )?
        .into_iter();
        for (source, reading) in readings {
            let own = facts.by_ref().take(reading.questions().len()).collect();
            let new = reading.rewrite(own, layout).inspect_err(|errors| show(source, errors));
            has_failed |= new.is_err();
            files.extend(
                new.ok()
                    .flatten()
                    .inspect(|new| show(source, &new.remarks))
                    .map(|new| (source, new)),
            );
        }
        Ok((!has_failed).then_some(files))
    }
}

pub fn is_shown(note: &Diagnostic, request: &Request) -> bool {
    match note.severity {
        Severity::Error | Severity::Warning | Severity::Note => true,
        Severity::Fallback => request.remarks || request.any_of(&["-w"]).is_none(),
        Severity::Remark => request.remarks,
    }
}

/// The file of a directive that needs translating and is in no site.
fn stray<'e>(expansions: &'e Expansions, request: &Request) -> Option<&'e Vec<u8>> {
    expansions.stray.as_ref().or(expansions.stray_acc.as_ref().filter(|_| request.openacc))
}

/// Clang would ignore a collective there, and without the preprocessor none can be translated.
fn check_translated(preprocessed: &Path, request: &Request) -> Result<()> {
    let text = preprocessed.is_file().then(|| std::fs::read(preprocessed).ok()).flatten();
    if text.is_some_and(|text| stray(&Expansions::read(&text), request).is_some()) {
        let cause =
            format!("{preprocessed:?} is preprocessed, and still has an extended directive");
        return Err(Error::argument(cause, "Preprocess it with `diomp cc -E` or `diomp c++ -E`"));
    }
    Ok(())
}
