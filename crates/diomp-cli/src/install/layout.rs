//! What a prefix holds.

use crate::compile::Language;
use crate::runtime::{FILES, IN_PREFIX};
use clap::CommandFactory;
use clap_complete::Shell;
use diomp_base::{Error, Result};
use std::borrow::Cow;
use std::path::{Path, PathBuf};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MANUAL: &str = "share/man/man1";

const FOR_BUILD_SYSTEMS: [(&str, &str); 3] = [
    ("lib/pkgconfig/diomp.pc", include_str!("diomp.pc.in")),
    ("lib/cmake/diomp/diomp-config.cmake", include_str!("diomp-config.cmake.in")),
    ("lib/cmake/diomp/diomp-config-version.cmake", include_str!("diomp-config-version.cmake.in")),
];

const COMPLETIONS: [(&str, Shell); 3] = [
    ("share/bash-completion/completions/diomp", Shell::Bash),
    ("share/zsh/site-functions/_diomp", Shell::Zsh),
    ("share/fish/vendor_completions.d/diomp.fish", Shell::Fish),
];

pub struct Entry {
    /// Relative to the prefix.
    pub path: PathBuf,
    pub content: Content,
}

pub enum Content {
    File { bytes: Cow<'static, [u8]>, mode: u32 },
    Link(PathBuf),
}

impl Entry {
    pub fn file(path: impl Into<PathBuf>, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        Self { path: path.into(), content: Content::File { bytes: bytes.into(), mode: 0o644 } }
    }

    fn link(path: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), content: Content::Link(target.into()) }
    }
}

pub fn entries() -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (name, bytes) in FILES {
        let path = Path::new(IN_PREFIX).join(name);
        let depth = name.matches('/').count();
        // The library and the headers also show where people look for them.
        if depth > 0 {
            entries.push(Entry::link(name, Path::new(&"../".repeat(depth)).join(&path)));
        }
        entries.push(Entry::file(path, *bytes));
    }
    for (path, template) in FOR_BUILD_SYSTEMS {
        let text = (template.replace("@VERSION@", VERSION).replace("@RUNTIME@", IN_PREFIX))
            .replace("@CPU_DEVICE@", &crate::compile::cpu_device_triple());
        entries.push(Entry::file(path, text.into_bytes()));
    }
    for (path, shell) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut crate::Arguments::command(), "diomp", &mut script);
        entries.push(Entry::file(path, script));
    }
    entries.extend(manual()?);
    for language in Language::ALL {
        let (wrapper, subcommand) = (language.wrapper(), language.subcommand());
        entries.push(Entry::link(format!("bin/{wrapper}"), "diomp"));
        entries.push(Entry::link(format!("{MANUAL}/{wrapper}.1"), format!("diomp-{subcommand}.1")));
    }
    // Not by its path, which an earlier installation may have given to another file.
    let command = std::fs::read("/proc/self/exe").map_err(|error| {
        Error::system("read the diomp command", error, "Check that /proc is mounted")
    })?;
    let content = Content::File { bytes: command.into(), mode: 0o755 };
    entries.push(Entry { path: "bin/diomp".into(), content });
    Ok(entries)
}

fn manual() -> Result<Vec<Entry>> {
    let mut diomp = crate::Arguments::command().disable_help_subcommand(true);
    diomp.build();
    let page = |command: &clap::Command| {
        let page = clap_mangen::Man::new(command.clone()).source(format!("diomp {VERSION}"));
        let mut text = Vec::new();
        page.render(&mut text)
            .map_err(|error| Error::system("write a man page", error, "Please report it"))?;
        Ok(Entry::file(Path::new(MANUAL).join(page.get_filename()), text))
    };
    [&diomp].into_iter().chain(diomp.get_subcommands()).map(page).collect()
}
