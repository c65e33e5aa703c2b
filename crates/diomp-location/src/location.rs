use crate::web::Url;
use diomp_base::{Error, Result};
use percent_encoding::percent_decode;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const FORMS: &str = "Give a path, or a URL that starts with file://, http:// or https://";

/// A path or a URL. It displays as it was given, in quotes and without secrets.
#[derive(Clone)]
pub struct Location {
    pub(crate) place: Place,
    name: String,
    shown: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Place {
    Path(PathBuf),
    Web(Url),
}

impl Location {
    /// A relative path is made absolute now, so that a later `chdir` does not move it.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let Some((scheme, rest)) = split_scheme(text) else {
            return Self::local(text, text);
        };
        match scheme.as_str() {
            "file" => Self::local(&path_of_file_url(rest)?, text),
            "http" | "https" => {
                let url = Url::parse(text)?;
                let name = percent_decode(last_part(url.uri().path().as_bytes()));
                Ok(Self {
                    name: name.decode_utf8_lossy().into_owned(),
                    shown: quote(&without_secrets(&text[..text.len() - rest.len()], rest)),
                    place: Place::Web(url),
                })
            }
            _ => Err(Error::argument(format!("the scheme {scheme}:// is not supported"), FORMS)),
        }
    }

    /// The last part of the path, which picks the format.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether both are one URL or one absolute path. Links are not followed.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.place == other.place
    }

    fn local(path: &[u8], text: &[u8]) -> Result<Self> {
        if path.is_empty() {
            return Err(Error::argument("the location is empty", FORMS));
        }
        if path.contains(&0) {
            return Err(Error::argument(format!("{} holds a zero byte", quote(text)), FORMS));
        }
        let absolute = std::path::absolute(OsStr::from_bytes(path)).map_err(|error| {
            Error::system("find the working folder", error, "Give an absolute path")
        })?;
        Ok(Self {
            place: Place::Path(absolute),
            name: String::from_utf8_lossy(last_part(path)).into_owned(),
            shown: quote(text),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

/// The scheme in lower case, and what follows its `://`.
pub(crate) fn split_scheme(text: &[u8]) -> Option<(String, &[u8])> {
    let length = text.iter().position(|c| !c.is_ascii_alphanumeric() && !b"+-.".contains(c))?;
    let rest = text[length..].strip_prefix(b"://").filter(|_| text[0].is_ascii_alphabetic())?;
    Some((String::from_utf8_lossy(&text[..length]).to_ascii_lowercase(), rest))
}

fn split_at_any<'a>(text: &'a [u8], marks: &[u8]) -> (&'a [u8], &'a [u8]) {
    text.split_at(text.iter().position(|c| marks.contains(c)).unwrap_or(text.len()))
}

fn last_part(path: &[u8]) -> &[u8] {
    path.rsplit(|&c| c == b'/').next().unwrap_or(path)
}

fn path_of_file_url(rest: &[u8]) -> Result<Vec<u8>> {
    let (host, path) = split_at_any(rest, b"/");
    if !host.is_empty() && !host.eq_ignore_ascii_case(b"localhost") {
        return Err(Error::argument(
            format!("the file URL names the host {}", quote(&without_secrets(b"", host))),
            "Write file:/// and an absolute path, or a plain path",
        ));
    }
    // Dropping the rest, as a browser does, would store to another file than the one meant.
    if path.contains(&b'?') || path.contains(&b'#') {
        return Err(Error::argument(
            "a file URL cannot have a query or a fragment",
            "Write ? as %3F and # as %23, or give a plain path",
        ));
    }
    Ok(percent_decode(path).collect())
}

fn without_secrets(scheme: &[u8], rest: &[u8]) -> Vec<u8> {
    let (authority, rest) = split_at_any(rest, b"/?#");
    let (path, query) = split_at_any(rest, b"?");
    let (login, host) = authority.split_at(authority.iter().rposition(|&c| c == b'@').unwrap_or(0));
    let (user, password) = split_at_any(login, b":");
    let password: &[u8] = if password.is_empty() { b"" } else { b":***" };
    let query: &[u8] = if query.is_empty() { b"" } else { b"?***" };
    [scheme, user, password, host, path, query].concat()
}

pub(crate) fn quote(text: &[u8]) -> String {
    let mut quoted = String::from('"');
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() || c == '"' || c == '\\' {
                quoted.extend(c.escape_default());
            } else {
                quoted.push(c);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(quoted, "\\x{byte:02x}");
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn places_are_compared_and_not_how_they_are_shown() {
        let are_same = |a: &str, b: &str| {
            let [a, b] = [a, b].map(|text| Location::parse(text.as_bytes()).unwrap());
            a.is_same_as(&b)
        };
        assert!(are_same("f.bin", "./f.bin") && are_same("/a/f.bin", "file:///a/f.bin"));
        assert!(!are_same("http://localhost/put?name=a", "http://localhost/put?name=b"));
    }
}
