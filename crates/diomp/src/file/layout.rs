//! How a program's element type lies in a file's extents.

use crate::error::misfit;
use crate::view::element_size;
use diomp_runtime::{Error, Result};
use diomp_storage::{Element, Kind, Meta};

pub(super) struct Layout {
    name: &'static str,
    pub size: usize,
    /// The innermost number of an array of numbers, and otherwise the type itself.
    pub element: Element,
    /// The extents of such an array, outermost first.
    inner: Vec<usize>,
}

/// An image always has three. Data with no shape have none.
pub(super) fn extents(meta: &Meta) -> Result<Vec<usize>> {
    let mut extents = meta.extents()?;
    if meta.dimensions == 0 && extents.len() == 2 {
        extents.push(1);
    }
    Ok(extents)
}

fn product(extents: &[usize]) -> usize {
    extents.iter().fold(1, |product, extent| product.saturating_mul(*extent))
}

/// From a name such as `[[f32; 3]; 2]`, since nothing else looks into an array of any length.
fn numbers(name: &str) -> Option<(Element, Vec<usize>)> {
    let mut parts = name.trim_start_matches('[').split("; ");
    let (letter, bits) = parts.next()?.split_at_checked(1)?;
    let kind = match letter {
        "i" => Kind::Signed,
        "u" => Kind::Unsigned,
        "f" => Kind::Float,
        _ => return None,
    };
    let size = if bits == "size" { size_of::<usize>() } else { bits.parse::<usize>().ok()? / 8 };
    let inner = parts.map(|extent| extent.strip_suffix(']')?.parse().ok());
    let mut inner: Vec<_> = inner.collect::<Option<_>>()?;
    inner.reverse();
    (size <= 8).then_some((Element { kind, size }, inner))
}

impl Layout {
    pub fn of<T>() -> Self {
        let (name, size) = (std::any::type_name::<T>(), element_size::<T>());
        let known = numbers(name).filter(|(number, inner)| number.size * product(inner) == size);
        let (element, inner) = known.unwrap_or((Element { kind: Kind::Other, size }, Vec::new()));
        Self { name, size, element, inner }
    }

    /// `shape`, with the element's own extents if it leaves them out.
    pub fn in_full(&self, shape: &[usize], bytes: usize) -> Vec<usize> {
        let is_full = shape.is_empty() || product(shape).saturating_mul(self.element.size) == bytes;
        [shape, if is_full { &[] } else { &self.inner }].concat()
    }

    /// Whether what is left of `extents` after the first `outer` is one element.
    fn spans(&self, extents: &[usize], outer: usize, bytes: usize) -> bool {
        product(&extents[..outer]).saturating_mul(self.size) == bytes
    }

    /// Refuses a file whose values the elements would cut across, or that is not of the `wanted` shape.
    pub fn check_file(&self, meta: &Meta, wanted: &[usize]) -> Result<()> {
        let extents = extents(meta)?;
        let is_image = meta.dimensions == 0 && !extents.is_empty();
        let spans = |outer| self.spans(&extents, outer, meta.bytes);
        let least = if is_image { 2 } else { 0 };
        if !extents.is_empty() && !(least..=extents.len()).any(spans) {
            let (name, size) = (self.name, self.size);
            let value = meta.bytes / product(&extents).max(1);
            return Err(Error::argument(
                format!(
                    "wrongly typed: the file is of {extents:?} values of {value} bytes, but \
                     `{name}` has {size} bytes"
                ),
                "Use the type of one value, or an array or struct that spans the channels or the last axes",
            ));
        }
        if wanted.is_empty()
            || wanted == extents
            || extents.starts_with(wanted) && spans(wanted.len())
        {
            return Ok(());
        }
        let cause = format!("expected the shape {wanted:?}, but found {extents:?}");
        Err(misfit(cause, "Check the file, or set no shape"))
    }

    /// Refuses a `shape`, if one is set, that is not that of `bytes` of elements.
    pub fn check_count(&self, shape: &[usize], bytes: usize) -> Result<()> {
        let fits = match self.element.kind {
            Kind::Other => (1..=shape.len()).any(|outer| self.spans(shape, outer, bytes)),
            _ => product(&self.in_full(shape, bytes)).saturating_mul(self.element.size) == bytes,
        };
        if fits || shape.is_empty() {
            return Ok(());
        }
        let cause = format!("the shape {shape:?} is not that of {bytes} bytes of `{}`", self.name);
        Err(misfit(cause, "Make the shape and the data agree"))
    }
}
