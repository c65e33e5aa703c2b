//! The source positions and expressions that clang and flang record, as labels and in messages.

use super::clauses::Clauses;
use super::fortran;
use super::types::Ident;
use diomp_runtime::Label;
use diomp_trace::{Activity, Kind, Party, Site};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::fmt;

/// A directive in the program. The compiler's strings outlast every call that is given them.
#[derive(Clone, Copy)]
pub struct Directive {
    pub kind: &'static str,
    pub ident: Option<&'static Ident>,
}

impl Directive {
    pub fn ident(self) -> *const Ident {
        self.ident.map_or(std::ptr::null(), std::ptr::from_ref)
    }

    /// Without a position, the trace finds the address of the call.
    pub fn activity(self, kind: Kind, what: &'static str, device: usize) -> Activity {
        let site = self.position().map_or(Site::UNKNOWN, |(line, _)| Site::line(|| line));
        Activity { site, party: Party::Device(device as u32), ..Activity::new(kind, what) }
    }

    pub fn is_fortran(self) -> bool {
        // SAFETY: the compiler's string, which starts with a semicolon.
        self.ident.is_some_and(|ident| unsafe {
            let (file, bytes) = (fortran::FILE.as_ptr().cast(), fortran::FILE.len());
            !ident.source.is_null() && libc::strncmp(ident.source.add(1), file, bytes) == 0
        })
    }

    /// `file:line`, or in Fortran `procedure:line`, and the column.
    pub fn position(self) -> Option<(String, String)> {
        // SAFETY: the compiler's string.
        parse_position(&unsafe { text(self.ident?.source) }?)
    }
}

impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        self.position().map_or(Ok(()), |(line, _)| write!(f, " at {line}"))
    }
}

/// From the right, since a file's name may hold a semicolon.
fn parse_position(source: &str) -> Option<(String, String)> {
    let mut fields = source.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';');
    let (column, line, function, file) =
        (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let place = match file.strip_prefix(fortran::FILE) {
        Some("") => fortran::procedure(function),
        Some(" declaration") => function.to_owned(),
        _ => file.to_owned(),
    };
    (line != "0").then(|| (format!("{place}:{line}"), column.to_owned()))
}

/// # Safety
/// `pointer` is null, or one of the compiler's strings.
pub unsafe fn text(pointer: *const c_char) -> Option<Cow<'static, str>> {
    // SAFETY: null, or the compiler's string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}

/// A list item as the program wrote it, after macro expansion.
///
/// # Safety
/// `name` is null, or one of the compiler's item names.
pub unsafe fn expression(name: *const c_char) -> Option<String> {
    // SAFETY: the caller's contract.
    let name = unsafe { text(name) }?;
    let expression = name.strip_prefix(';')?.split(';').next()?;
    (!name.starts_with(";unknown;unknown;")).then(|| as_written(expression).to_owned())
}

/// Without the section that stands in where an item with a location has none.
fn as_written(expression: &str) -> &str {
    expression.rsplit_once("[0:ompx_io_length(").map_or(expression, |(item, _)| item)
}

/// By the addresses of the directive and of the item's name, and the item's index.
type LabelTable = FxHashMap<(usize, usize, usize), &'static Label>;

static LABELS: Mutex<LabelTable> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Once a library is unloaded, its addresses may come to mean other directives.
pub fn forget_labels() {
    LABELS.lock().clear();
    fortran::forget_positions();
}

/// Labels are made once, so that mapping reads no strings.
pub struct Labels(MutexGuard<'static, LabelTable>, Clauses);

impl Labels {
    pub fn lock(clauses: Clauses) -> Self {
        Self(LABELS.lock(), clauses)
    }

    /// `name` is that of the list item `whole`, or of a part that its mapper maps.
    ///
    /// # Safety
    /// As for [`expression`].
    pub unsafe fn get(
        &mut self,
        index: usize,
        whole: *const c_char,
        name: *const c_char,
    ) -> &'static Label {
        let Self(table, clauses) = self;
        let directive = clauses.directive;
        table.entry((directive.ident() as usize, name as usize, index)).or_insert_with(|| {
            if directive.is_fortran() {
                // SAFETY: the caller's contract.
                return Box::leak(Box::new(unsafe { fortran::label(*clauses, index, name) }));
            }
            // SAFETY: the caller's contract.
            let (whole, expression) = unsafe { (expression(whole), expression(name)) };
            let what = match (&whole, &expression) {
                (Some(whole), Some(part)) if whole != part => {
                    format!("`{whole}` (its mapper's `{part}`)")
                }
                (Some(text), _) | (_, Some(text)) => format!("`{text}`"),
                (None, None) => "a list item".into(),
            };
            let position = directive.position();
            let line = position.as_ref().map(|(line, _)| line.clone());
            let identity = position.map(|position| (position, index, expression));
            Box::leak(Box::new(Label::new(what, identity).at(line)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{as_written, parse_position};

    #[test]
    fn an_item_without_a_section_gets_none() {
        assert_eq!(as_written("s.a[0:ompx_io_length(ompx_io_17, 0)]"), "s.a");
        assert_eq!(as_written("a[0:n]"), "a[0:n]");
    }

    #[test]
    fn positions_survive_odd_file_names() {
        assert_eq!(parse_position(";a;b.c;main;12;1;;"), Some(("a;b.c:12".into(), "1".into())));
        assert_eq!(parse_position(";unknown;unknown;0;0;;"), None);
    }
}
