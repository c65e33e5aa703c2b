//! The functions of `diomp/translated.h`, which only translated directives call.

mod collective;
mod fastest;
pub mod fortran;
mod handles;
pub mod smart;
mod storage;

pub use collective::{RawCollective, describe};
pub use handles::{Hooks, check_all_stored};

use crate::api::text;
use diomp_runtime::Result;
use diomp_runtime::directive::{Section, Span, Variable};
use diomp_storage::format::MAX_DIMENSIONS;
use diomp_storage::{Element, Kind};
use diomp_trace::Site;
use std::ffi::{c_char, c_int};

/// `OMPX_KIND_*`, in order. No format has bfloat16.
const KINDS: [Kind; 8] = [
    Kind::Bool,
    Kind::Char,
    Kind::Signed,
    Kind::Unsigned,
    Kind::Float,
    Kind::Complex,
    Kind::Other,
    Kind::Other,
];
const KIND_BFLOAT: usize = 6;
const FORM_OBJECT: c_int = 0;
const FORM_CONST_POINTER: c_int = 2;

/// `ompx_section_t`
#[repr(C)]
pub struct RawSection {
    pub text: *const c_char,
    pub variable: usize,
    variable_bytes: usize,
    form: c_int,
    dimensions: c_int,
    spans: [Span; MAX_DIMENSIONS],
}

impl RawSection {
    pub fn is_pointer(&self) -> bool {
        self.form != FORM_OBJECT
    }

    /// # Safety
    /// Translated code made it.
    unsafe fn section(&self) -> Result<Section> {
        let (variable, spans) = self.parts();
        // SAFETY: the program's own variable.
        unsafe { Section::new(variable, spans) }
    }

    pub fn parts(&self) -> (Variable, &[Span]) {
        let (address, bytes) = (self.variable, self.variable_bytes);
        let variable = match self.form {
            FORM_OBJECT => Variable::Object { address, bytes },
            form => Variable::Pointer { address, is_const: form == FORM_CONST_POINTER },
        };
        (variable, &self.spans[..self.dimensions as usize])
    }
}

/// # Safety
/// `file` is a string.
#[inline]
unsafe fn site(file: *const c_char, line: c_int) -> Site {
    // SAFETY: the caller's contract.
    Site::line(|| format!("{}:{line}", unsafe { text(file) }.unwrap_or_default()))
}

/// From `OMPX_ELEMENT`.
fn element(code: usize) -> Element {
    Element { kind: KINDS[code % KINDS.len()], size: (code / KINDS.len()).max(1) }
}
