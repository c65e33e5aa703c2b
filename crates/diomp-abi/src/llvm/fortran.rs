//! flang's source positions and names, which differ from clang's.

use super::clauses::{Clause, Clauses};
use super::images;
use super::source::text;
use super::stock::offset_in_library;
use super::types::Ident;
use crate::failure::end_job;
use crate::flang::descriptor::Descriptor;
use diomp_runtime::{Error, Label};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::{CString, c_char};

/// What it records in place of a directive's file.
pub const FILE: &str = "FIRModule";

struct Position(Option<&'static Ident>);
// SAFETY: it points to constant data.
unsafe impl Send for Position {}

/// By the address of a kernel or of a directive's names.
static POSITIONS: Mutex<FxHashMap<usize, Position>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Gives a directive of flang's that has no position the one from `find`.
#[inline]
pub fn or_if_unplaced(
    ident: Option<&'static Ident>,
    names: *const *const c_char,
    find: impl FnOnce() -> Option<&'static Ident>,
) -> Option<&'static Ident> {
    // Without positions, clang passes no names either.
    if ident.is_some_and(Ident::is_nowhere) && !names.is_null() { find().or(ident) } else { ident }
}

fn remembered(key: usize, source: impl FnOnce() -> Option<String>) -> Option<&'static Ident> {
    if let Some(known) = POSITIONS.lock().get(&key) {
        return known.0;
    }
    let source = source().and_then(|source| CString::new(source).ok());
    let position = source.map(|source| &*Box::leak(Box::new(Ident::at(source.into_raw()))));
    POSITIONS.lock().insert(key, Position(position));
    position
}

/// A launch never has a position, but the kernel's name has its procedure and line.
#[inline(never)]
pub fn by_kernel(region: usize) -> Option<&'static Ident> {
    remembered(region, || {
        let name = images::kernel_name(region)?;
        let line = name.rsplit_once("_l")?.1.split('_').next()?;
        Some(format!(";{FILE};{name};{line};1;;"))
    })
}

/// For a file that flang could only compile without positions: the declaration of the first item. The
/// column is the place of the directive's own array of names in its binary, which tells directives apart.
///
/// # Safety
/// `names` is the compiler's array.
#[inline(never)]
pub unsafe fn by_names(names: *const *const c_char) -> Option<&'static Ident> {
    remembered(names as usize, || {
        // SAFETY: the caller's contract; no array is empty.
        let name = unsafe { text(*names) }?;
        let mut fields = name.strip_suffix(";;")?.rsplitn(4, ';').skip(1);
        let (line, file) = (fields.next()?, fields.nth(1)?.rsplit(['/', ';']).next()?);
        Some(format!(";{FILE} declaration;{file};{line};{};;", offset_in_library(names as usize)?))
    })
}

/// flang takes any array's elements to be adjacent, so it would move others than those of a pointer
/// or dummy argument that has gaps.
pub fn refuse_gaps(clauses: Clauses, index: usize, pointee: &Clause) {
    // SAFETY: the compiler's pointer.
    let array = unsafe { Descriptor::behind(pointee.base) };
    let array = array.filter(|it| it.address() != 0 && !it.is_contiguous());
    if pointee.size > 0 && array.is_some_and(|it| !crate::acc::covers_gaps(it.address())) {
        let cause =
            format!("{} has gaps between its elements", clauses.label(index, pointee).name());
        let remedy = "Pass or point at contiguous elements, or declare the dummy `contiguous`";
        end_job(clauses.directive, &Error::argument(cause, remedy));
    }
}

pub fn forget_positions() {
    POSITIONS.lock().clear();
}

/// The procedure in flang's name for it, or for one of its kernels or outlined regions.
pub fn procedure(function: &str) -> String {
    let function = function.split("..").next().unwrap_or_default();
    let kernel = function.strip_prefix("__omp_offloading_");
    let host = kernel.and_then(|it| Some(it.splitn(3, '_').nth(2)?.rsplit_once("_l")?.0));
    let name = host.unwrap_or(function);
    match name.strip_prefix("_Q") {
        // Capitals part the names of module, host and procedure, which are in small letters.
        Some(mangled) => mangled.rsplit(char::is_uppercase).next().unwrap_or_default().to_owned(),
        // The main program's name is in capitals.
        None if name.contains(char::is_uppercase) => "main".to_owned(),
        None => name.strip_suffix('_').unwrap_or(name).to_owned(),
    }
}

/// The variable in flang's `;file;variable;line;column;;`, whose position is its declaration's.
fn variable_in(name: &str) -> Option<String> {
    let variable = name.strip_suffix(";;")?.rsplit(';').nth(2)?;
    (variable != "unknown").then(|| variable.to_owned())
}

/// An array with a descriptor is several items, of which the one for its elements has no name.
///
/// # Safety
/// `name` is null, or one of the compiler's item names.
pub unsafe fn label(clauses: Clauses, index: usize, name: *const c_char) -> Label {
    let parent = clauses.iter().nth(index).and_then(|clause| clauses.iter().nth(clause.parent()?));
    // SAFETY: the compiler's names.
    let names = unsafe { [text(name), parent.and_then(|parent| text(parent.name))] };
    let variable = names.iter().flatten().find_map(|name| variable_in(name));
    let what = variable.map_or("a list item".into(), |variable| format!("`{variable}`"));
    let position = clauses.directive.position();
    let line = position.as_ref().map(|(line, _)| line.clone());
    // The declaration's file tells apart procedures of the same name.
    Label::new(what, position.map(|position| (position, index, names))).at(line)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_function_is_named_as_its_procedure() {
        for (function, procedure) in [
            ("SOLVER", "main"),
            ("__omp_offloading_fe00_98cb92__QQmain_l10", "main"),
            ("__omp_offloading_fe00_98cb92__QMgridPhalo_left_l10", "halo_left"),
            ("__omp_offloading_fe00_98cb92_axpy__l3", "axpy"),
            ("_QMgridPstep..omp_par.2", "step"),
            ("step", "step"),
        ] {
            assert_eq!(super::procedure(function), procedure);
        }
    }
}
