use crate::location::split_scheme;
use base64::prelude::{BASE64_STANDARD, Engine};
use diomp_base::{Error, Result};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use ureq::RequestBuilder;
use ureq::http::Uri;

/// What people write in a URL although a request cannot carry it. Accents are encoded too.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// An `http` or `https` URL that has a host.
#[derive(Clone, PartialEq)]
pub struct Url(Uri);

impl Url {
    /// The error does not repeat `text`, in which a password cannot be told from the rest.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let refuse = |why: &str| {
            Error::argument(
                format!("the URL is malformed: {why}"),
                "Write it as https://host[:port]/path, with special characters percent-encoded",
            )
        };
        let text = text.split(|&c| c == b'#').next().unwrap_or(text);
        let uri = Uri::try_from(percent_encode(text, UNSAFE).to_string())
            .map_err(|error| refuse(&error.to_string()))?;
        let host = uri.host().unwrap_or("");
        let address = uri.authority().and_then(|all| all.as_str().rsplit('@').next()).unwrap_or("");
        if !matches!(uri.scheme_str(), Some("http" | "https")) {
            Err(refuse("its scheme is neither http nor https"))
        } else if host.is_empty() {
            Err(refuse("it has no host"))
        } else if address != host && uri.port_u16().is_none() {
            Err(refuse("its port is not a number up to 65535"))
        } else {
            Ok(Self(uri))
        }
    }

    pub fn uri(&self) -> &Uri {
        &self.0
    }

    pub fn is_secure(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    /// Adds the URL's login to `request`, which ureq would send still percent-encoded.
    pub fn log_in<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let Some((login, _)) = self.0.authority().and_then(|all| all.as_str().rsplit_once('@'))
        else {
            return request;
        };
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let login: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
        request.header("authorization", format!("Basic {}", BASE64_STANDARD.encode(login)))
    }

    /// Where a redirect to `reference` leads. Only a relative one keeps the login.
    pub fn join(&self, reference: &[u8]) -> Result<Self> {
        let scheme = if self.is_secure() { "https:" } else { "http:" };
        if split_scheme(reference).is_some() {
            return Self::parse(reference);
        } else if reference.starts_with(b"//") {
            return Self::parse(&[scheme.as_bytes(), reference].concat());
        }
        let reference = percent_encode(reference, UNSAFE).to_string();
        let (path, rest) =
            reference.split_at(reference.find(['?', '#']).unwrap_or(reference.len()));
        let base = self.0.path();
        let path = match path.bytes().next() {
            None => base.to_owned(),
            Some(b'/') => without_dots(path),
            Some(_) => without_dots(&format!("{}/{path}", &base[..base.rfind('/').unwrap_or(0)])),
        };
        let authority = self.0.authority().map_or("", |authority| authority.as_str());
        Self::parse(format!("{scheme}//{authority}{path}{rest}").as_bytes())
    }
}

fn without_dots(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').skip(1) {
        match part {
            "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        parts.push("");
    }
    format!("/{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_resolve_against_the_url() {
        let base = Url::parse(b"https://u:p@one.test/a/b/c?q").unwrap();
        for (reference, expected) in [
            ("d", "https://u:p@one.test/a/b/d"),
            ("../d é?x=/../#f", "https://u:p@one.test/a/d%20%C3%A9?x=/../"),
            ("../../../..", "https://u:p@one.test/"),
            ("/d/./e", "https://u:p@one.test/d/e"),
            ("?r", "https://u:p@one.test/a/b/c?r"),
            ("//two.test/d", "https://two.test/d"),
            ("HTTP://two.test:81", "http://two.test:81/"),
        ] {
            assert_eq!(base.join(reference.as_bytes()).unwrap().uri().to_string(), expected);
        }
        assert!(base.join(b"file:///a").is_err());
    }
}
