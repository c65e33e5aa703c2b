//! Metadata can give a size in three ways: `bytes`, an image's fields, and an array's. A program
//! changes one and leaves the others stale, so these decide which counts.

use diomp_base::{Error, Result};
use diomp_storage::{Element, Kind, Meta, describe};

const MOST_CHANNELS: usize = 4;

/// No shape but a size. That of no data is not all zero, which would mean that it is not set.
pub fn flat(bytes: usize) -> Meta {
    Meta { dimensions: (bytes == 0).into(), ..Meta::of_bytes(bytes) }
}

/// As many elements, of another type.
pub fn converted(mut meta: Meta, from: Element, to: Element) -> Meta {
    let is_one_for_each_pixel = meta.dimensions == 0 && meta.channels == from.size as i64;
    if is_one_for_each_pixel && from != to {
        let is_pixel = to.kind == Kind::Other && to.size <= MOST_CHANNELS;
        meta.channels = if is_pixel { to.size as i64 } else { 1 };
    }
    Meta { bytes: (meta.bytes / from.size).saturating_mul(to.size), ..meta }
}

/// What a region meant by changing `before`, which has a shape, to `now`.
pub fn revised(before: &Meta, mut now: Meta) -> Meta {
    let array = |meta: &Meta| (meta.dimensions, meta.shape);
    let keeps_bytes = now.bytes == before.bytes;
    match (image(&now) == image(before), array(&now) == array(before)) {
        (true, true) if keeps_bytes => return now,
        (true, true) => return Meta { quality: now.quality, ..flat(now.bytes) },
        (true, false) => (now.width, now.height, now.channels) = (0, 0, 0),
        (false, true) => (now.dimensions, now.shape) = Default::default(),
        (false, false) => {}
    }
    if keeps_bytes {
        let each = count(before).and_then(|count| before.bytes.checked_div(count));
        now.bytes = each.zip(count(&now)).map_or(0, |(each, count)| each.saturating_mul(count));
    }
    if now.has_shape() { now } else { flat(0) }
}

pub fn check_one_shape(meta: &Meta) -> Result<()> {
    let ((height, width, channels), extents) = (image(meta), meta.extents()?);
    let sides = [height, width, channels].map(|side| side as usize);
    let agrees = match extents[..] {
        _ if meta.dimensions == 0 || (height, width) == (0, 0) => true,
        [rows, columns] => sides[..2] == [rows, columns] && channels <= 1,
        [rows, columns, depth] => sides == [rows, columns, depth] || sides == [rows, columns, 0],
        _ => false,
    };
    if agrees {
        return Ok(());
    }
    Err(Error::argument(
        format!(
            "its metadata disagree: height {height}, width {width} and channels {channels}, \
             but shape {extents:?}"
        ),
        "Set `dimensions` to 0 to use the first, or `width` and `height` to 0 to use `shape`",
    ))
}

/// A raw file has no header to show that its size was taken from a stale field.
pub fn check_raw_size(meta: &Meta, element: Element) -> Result<()> {
    // What an extent counts is unknown for a struct, and so is an image's depth without channels.
    let is_open = element.kind == Kind::Other || (meta.dimensions, meta.channels) == (0, 0);
    match meta.bytes_of_extents(element)? {
        Some(bytes) if bytes != meta.bytes && !is_open => Err(Error::argument(
            format!("its metadata disagree: expected {bytes} bytes, found {}", describe(meta)),
            "Set `bytes` to 0 to use the shape, or start from zeros and set only `bytes`",
        )),
        _ => Ok(()),
    }
}

fn image(meta: &Meta) -> (i64, i64, i64) {
    (meta.height, meta.width, meta.channels)
}

fn count(meta: &Meta) -> Option<usize> {
    let extents = meta.extents().ok().filter(|extents| !extents.is_empty())?;
    extents.into_iter().try_fold(1, usize::checked_mul)
}
