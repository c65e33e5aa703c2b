//! A list item of an extended directive, with its bounds evaluated.

use diomp_base::{Error, ErrorKind, Result};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub enum Variable {
    /// An array, or a variable that is not subscripted.
    Object { address: usize, bytes: usize },
    /// `address` is that of the pointer itself.
    Pointer { address: usize, is_const: bool },
}

/// `ompx_span_t`: one dimension.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub lower: isize,
    pub length: isize,
    /// In bytes.
    pub step: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub(crate) variable: Variable,
    /// In bytes: how far past element zero it starts, and its size. None for a bare pointer.
    pub(crate) bounds: Option<(isize, usize)>,
}

impl Section {
    /// # Safety
    /// The variable is valid while its directive's calls are made, and writable unless it is const.
    pub unsafe fn new(variable: Variable, spans: &[Span]) -> Result<Self> {
        let bounds = match (spans, variable) {
            ([], Variable::Object { bytes, .. }) => Some((0, bytes)),
            ([], Variable::Pointer { .. }) => None,
            _ => Some(bounds(spans)?),
        };
        if let (Some((lead, bytes)), Variable::Object { bytes: room, .. }) = (bounds, variable)
            // An array of length zero ends a struct, and goes on past it.
            && room > 0
            && (lead < 0 || lead as usize + bytes > room)
        {
            let cause = format!("{bytes} bytes from byte {lead} on lie outside an array of {room}");
            return Err(bad_bounds(cause));
        }
        Ok(Self { variable, bounds })
    }

    /// The address of element zero.
    pub(crate) fn base(&self) -> usize {
        match self.variable {
            Variable::Object { address, .. } => address,
            // SAFETY: the contract of `new`.
            Variable::Pointer { address, .. } => unsafe {
                (address as *const usize).read_unaligned()
            },
        }
    }

    /// The pointer's own address, if it can be set.
    pub(crate) fn settable(&self) -> Option<usize> {
        match self.variable {
            Variable::Pointer { address, is_const: false } => Some(address),
            _ => None,
        }
    }

    pub(crate) fn set_base(&self, base: usize) {
        // SAFETY: the contract of `new`.
        self.settable()
            .inspect(|address| unsafe { (*address as *mut usize).write_unaligned(base) });
    }

    /// Empty for a bare pointer.
    pub(crate) fn range(&self) -> Range<usize> {
        let (lead, bytes) = self.bounds.unwrap_or_default();
        let start = self.base().wrapping_add_signed(lead);
        start..start.saturating_add(bytes)
    }
}

fn bounds(spans: &[Span]) -> Result<(isize, usize)> {
    let (mut lead, mut count, mut outer_step) = (0i128, 1i128, None);
    for &Span { lower, length, step } in spans {
        let room = outer_step.replace(step).map(|outer| (outer / step.max(1)) as i128);
        let (lower, length) = (lower as i128, length as i128);
        if length < 0 {
            return Err(bad_bounds(format!("its length is negative, {length}")));
        } else if let Some(room) = room.filter(|room| lower < 0 || lower + length > *room) {
            return Err(bad_bounds(format!(
                "[{lower}:{length}] lies outside a dimension of {room}"
            )));
        } else if count > 1 && room.is_some_and(|room| length < room && length > 0) {
            return Err(bad_bounds("its rows are not whole, so it is not contiguous".into()));
        }
        lead = lead.saturating_add(lower * step as i128);
        count = count.saturating_mul(length);
    }
    let bytes = count.saturating_mul(outer_step.unwrap_or(0) as i128);
    // No address space is larger, and sums of these cannot overflow.
    match lead.unsigned_abs().max(bytes as u128) < 1 << 56 {
        true => Ok((lead as isize, bytes as usize)),
        false => Err(bad_bounds(format!("it is huge, {bytes} bytes from byte {lead} on"))),
    }
}

fn bad_bounds(cause: String) -> Error {
    Error::new(ErrorKind::Range, cause, "Check the bounds of the array section")
}
