//! Which bytes a strided `target update` names.
//!
//! What clang passes is not enough. The number of dimensions is overwritten when a length is not
//! constant, a lower bound comes without the size of what it counts, and clang 19 drops a lone
//! stride. The list item's own text fills the gaps, and what it cannot fill is refused.

use super::clauses::{Clause, Clauses};
use super::source;
use super::stock::stock;
use super::types::{StridedDimension, flag};
use diomp_runtime::{Dimension, Error, Result, Shape};
use std::ffi::CStr;

/// The dimensions of a descriptor are believed without a text up to this many.
const MOST_DIMENSIONS: usize = 16;

/// One `[...]` of a list item.
#[derive(Debug, PartialEq)]
struct Subscript {
    is_section: bool,

    length: Option<usize>,
    /// None if it is not a literal.
    step: Option<usize>,
}

pub fn is_strided(clause: &Clause) -> bool {
    if clause.has(flag::NON_CONTIGUOUS) {
        return true;
    }
    // SAFETY: the compiler's name.
    let colons =
        || unsafe { CStr::from_ptr(clause.name) }.to_bytes().iter().filter(|b| **b == b':').count();
    clause.has(flag::TO | flag::FROM)
        && !clause.name.is_null()
        && colons() >= 2
        && subscripts_of(clause).is_some_and(|all| all.iter().any(|s| s.step != Some(1)))
}

/// clang passes `p` as the base of `(p + 4)[0:2:2]`.
fn has_computed_base(text: &str) -> bool {
    let base = text.split('[').next().unwrap_or_default();
    base.replace("->", ".").contains(['+', '-', '&'])
}

fn subscripts_of(clause: &Clause) -> Option<Vec<Subscript>> {
    // SAFETY: the compiler's name.
    unsafe { source::expression(clause.name) }.map(|text| trailing_subscripts(&text))
}

/// The address of the section's first element, and its shape.
pub fn section(clauses: Clauses, clause: &Clause) -> Result<(usize, Shape)> {
    if clause.mapper.is_some() {
        return Err(unsupported("how to apply a mapper to a strided section"));
    }
    let subscripts = subscripts_of(clause);
    if !clause.has(flag::NON_CONTIGUOUS) {
        return Ok((clause.begin, dropped_stride(&subscripts.unwrap_or_default(), clause.size)?));
    }
    // SAFETY: the compiler's name.
    if unsafe { source::expression(clause.name) }.is_some_and(|text| has_computed_base(&text)) {
        return Err(unsupported("the arithmetic on the section's pointer"));
    }
    if stock().version == 19 && clauses.iter().any(|other| other.parent().is_some()) {
        // It puts each descriptor in the place of an earlier item.
        return Err(unsupported(
            "a strided section in a directive with struct members (LLVM 22 does)",
        ));
    }
    let count = match &subscripts {
        Some(all) if all.first().is_some_and(|first| first.is_section) => all.len() + 1,
        Some(_) => return Err(unsupported("the subscript in front of the section")),
        None if (2..=MOST_DIMENSIONS).contains(&clause.size) => clause.size,
        None => return Err(unsupported("the number of dimensions")),
    };
    // SAFETY: with this flag `begin` is the descriptor: one entry a subscript, and one more.
    let descriptor =
        unsafe { std::slice::from_raw_parts(clause.begin as *const StridedDimension, count) };
    let (offset, shape) = described(descriptor, subscripts.as_deref())?;
    let Some(parent) = clause.parent() else {
        return Ok((clause.storage_base().wrapping_add(offset), shape));
    };
    // A member's base is the struct's. The parent item starts at the first element that it covers.
    let is_only_member = clauses.iter().filter(|other| other.parent() == Some(parent)).count() == 1;
    match clauses.iter().nth(parent) {
        Some(parent) if is_only_member => Ok((parent.begin, shape)),
        _ => Err(unsupported(
            "where a strided member starts, when its directive names another member",
        )),
    }
}

fn described(
    descriptor: &[StridedDimension],
    subscripts: Option<&[Subscript]>,
) -> Result<(usize, Shape)> {
    let [dimensions @ .., StridedDimension { lower_bound: 0, count: 1, stride_bytes: element }] =
        descriptor
    else {
        return Err(unsupported("the size of an element"));
    };
    let (mut offset, mut shape) = (0usize, Shape::contiguous(*element));
    for (index, dimension) in dimensions.iter().enumerate().rev() {
        let StridedDimension { lower_bound, count, stride_bytes } = *dimension;
        let unit = match subscripts.and_then(|all| all[index].step) {
            _ if lower_bound == 0 || index + 1 == dimensions.len() => *element,
            Some(step) if step > 0 => stride_bytes / step,
            _ => {
                return Err(unsupported(
                    "where an outer dimension starts, when its stride is not a literal",
                ));
            }
        };
        offset = offset.wrapping_add(lower_bound.wrapping_mul(unit));
        shape = shape.repeat(Dimension {
            count,
            dst_stride: stride_bytes,
            src_stride: stride_bytes,
        })?;
    }
    Ok((offset, shape))
}

/// clang 19 describes `a[first:length:step]` as if the step were one.
fn dropped_stride(subscripts: &[Subscript], bytes: usize) -> Result<Shape> {
    let mut sections = subscripts.iter().skip_while(|s| !s.is_section || s.length == Some(1));
    match (sections.next(), sections.next()) {
        _ if bytes == 0 => Ok(Shape::contiguous(0)),
        (None, _) => Ok(Shape::contiguous(bytes)),
        (Some(&Subscript { length: Some(count @ 1..), step: Some(step), .. }), None) => {
            let stride = (bytes / count).saturating_mul(step);
            Shape::contiguous(bytes / count).repeat(Dimension {
                count,
                dst_stride: stride,
                src_stride: stride,
            })
        }
        _ => Err(unsupported("this stride, unless it and the length are literals (LLVM 22 does)")),
    }
}

fn unsupported(what: &str) -> Error {
    Error::argument(
        format!("the compiler does not pass on {what}"),
        "Write the section from a local pointer to its first row, update a contiguous section, or use omp_target_memcpy_rect",
    )
}

/// The run of `[...]` that ends `text`.
fn trailing_subscripts(text: &str) -> Vec<Subscript> {
    let mut subscripts = Vec::new();
    let (mut fields, mut depth, mut conditionals) = (Vec::<String>::new(), 0usize, 0);
    for character in without_scopes(text).chars() {
        match (character, depth) {
            ('[', 0) => fields = vec![String::new()],
            (']', 1) => subscripts.push(subscript(&std::mem::take(&mut fields))),
            (_, 0) => subscripts.clear(),
            (':', 1) if conditionals == 0 => fields.push(String::new()),
            _ => {
                if depth == 1 {
                    conditionals += i32::from(character == '?') - i32::from(character == ':');
                }
                fields.last_mut().into_iter().for_each(|field| field.push(character));
            }
        }
        depth += usize::from(matches!(character, '[' | '('));
        depth = depth.saturating_sub(usize::from(matches!(character, ']' | ')')));
    }
    subscripts
}

/// `ns::n` is a name, while `0::2` and `::2` are two separators.
fn without_scopes(text: &str) -> String {
    let is_name =
        |word: &str| word.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '>');
    let mut parts = text.split("::");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let before = result.rsplit(|c: char| !(c.is_alphanumeric() || c == '_' || c == '>')).next();
        result += if before.is_some_and(is_name) && is_name(part) { "_" } else { "::" };
        result += part;
    }
    result
}

fn subscript(fields: &[String]) -> Subscript {
    let literal = |text: &String| {
        text.trim_matches(['(', ')', ' ']).trim_end_matches(['U', 'L']).parse().ok()
    };
    Subscript {
        is_section: fields.len() > 1,
        length: fields.get(1).and_then(literal),
        step: fields.get(2).filter(|step| !step.is_empty()).map_or(Some(1), literal),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subscripts_are_read_from_the_text() {
        let read = |text| -> Vec<_> {
            trailing_subscripts(text).iter().map(|s| (s.is_section, s.length, s.step)).collect()
        };
        assert_eq!(read("a[1:3:2]"), [(true, Some(3), Some(2))]);
        assert_eq!(read("s[i].p[b[0]:n:(4U)]"), [(true, None, Some(4))]);
        assert_eq!(read("m[:4:k][2]"), [(true, Some(4), None), (false, None, Some(1))]);
        assert_eq!(read("ns::a[c ? 1 : 2:ns::n]"), [(true, None, Some(1))]);
        assert_eq!(read("a[::2]"), [(true, None, Some(2))]);
        assert_eq!(read("s.x"), []);
    }

    #[test]
    fn a_lower_bound_counts_rows_not_strides() {
        // int m[4][6]; m[1:2:2][3:2]
        let descriptor =
            [(1, 2, 48), (3, 2, 4), (0, 1, 4)].map(|(lower_bound, count, stride_bytes)| {
                StridedDimension { lower_bound, count, stride_bytes }
            });
        let (offset, shape) =
            described(&descriptor, Some(&trailing_subscripts("m[1:2:2][3:2]"))).unwrap();
        assert_eq!((offset, shape.bytes(), shape.src_extent()), (36, 16, 56));
        assert!(described(&descriptor, Some(&trailing_subscripts("m[1:2:k][3:2]"))).is_err());
    }
}
