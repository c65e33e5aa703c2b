//! `diomp install`: lays out this command, its runtime, and what build systems and shells look for.
//!
//! No installed file names the prefix, so a prefix can be staged, packed and moved.

mod layout;
mod place;

use crate::runtime;
use diomp_base::{Error, Result};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// Where bin, include, lib and share go, such as /usr/local or ~/.local
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    prefix: PathBuf,

    /// Put the prefix under this directory, to make a package of it [default: $DESTDIR]
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    destdir: Option<PathBuf>,

    /// Remove what was installed there, and nothing else
    #[arg(long)]
    uninstall: bool,
}

pub fn main(options: &Options) -> Result<u8> {
    let prefix = absolute(&options.prefix)?;
    runtime::check_searchable(&prefix)?;
    let staging = options.destdir.clone().or_else(|| crate::variable("DESTDIR").map(PathBuf::from));
    let place = match &staging {
        Some(staging) => under(&absolute(staging)?, &prefix),
        None => prefix.clone(),
    };
    let done = if options.uninstall {
        place::uninstall(&place)?;
        format!("removed diomp from {}", place.display())
    } else {
        place::install(&place, layout::entries()?)?;
        let (version, bin) = (env!("CARGO_PKG_VERSION"), prefix.join("bin"));
        let path = crate::variable("PATH").unwrap_or_default();
        let hint = match staging.is_some() || std::env::split_paths(&path).any(|it| it == bin) {
            true => String::new(),
            false => format!("\nadd {} to PATH", bin.display()),
        };
        format!("installed diomp {version} in {}{hint}", place.display())
    };
    let _ = writeln!(std::io::stdout(), "{done}");
    Ok(0)
}

fn absolute(path: &Path) -> Result<PathBuf> {
    // A shell leaves it alone in `--prefix=~/x`.
    if path.starts_with("~") {
        let cause = format!("the shell did not expand the ~ in {path:?}");
        return Err(Error::argument(cause, "Write $HOME, or a space in place of the ="));
    }
    std::path::absolute(path)
        .map_err(|error| Error::system(format_args!("find {path:?}"), error, "Give a full path"))
}

/// No `..` leads out of `staging`.
fn under(staging: &Path, prefix: &Path) -> PathBuf {
    let mut inside = PathBuf::new();
    for part in prefix.components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir => _ = inside.pop(),
            _ => {}
        }
    }
    staging.join(inside)
}
