//! From Fortran's arguments to addresses and shapes, with the checks that a descriptor allows.

use super::descriptor::{Descriptor, Extent};
use diomp_base::{Element, Operator, Reduction};
use diomp_runtime::{Arguments, Buffers, Dimension, Error, ErrorKind, Group, LocalBuffers};
use diomp_runtime::{Result, Shape};

/// Where the argument `name` starts, or what it points at if it is a `type(c_ptr)`.
pub fn start(buffer: Descriptor, name: &str) -> Result<usize> {
    buffer.as_c_pointer().map_or_else(|| buffer.contiguous(name), Ok)
}

/// The same, for one of which `bytes` are used. A scalar may be the first element of more.
pub fn start_of(buffer: Descriptor, name: &str, bytes: usize) -> Result<usize> {
    let size = buffer.elements().map(|elements| elements * buffer.element_bytes());
    match size.filter(|size| *size < bytes && !buffer.extents().is_empty()) {
        None => start(buffer, name),
        Some(size) => Err(Error::new(
            ErrorKind::Range,
            format!("`{name}` has {size} bytes, and the call would use {bytes}"),
            "Check the size, which for a reduction is in elements, and otherwise in bytes",
        )),
    }
}

/// The copy that `dst = src` would make.
pub fn assignment(dst: Descriptor, src: Descriptor) -> Result<Shape> {
    let ((to, elements), (from, src_elements)) = (steps(dst, "dst")?, steps(src, "src")?);
    let bytes = dst.element_bytes();
    let refuse = |cause: String| Error::argument(cause, "Pass like sections, or give `bytes`");
    if (dst.type_code(), bytes) != (src.type_code(), src.element_bytes()) {
        return Err(refuse("`dst` and `src` are of different types".into()));
    }
    if elements != src_elements {
        return Err(refuse(format!("`dst` has {elements} elements, and `src` has {src_elements}")));
    }
    if dst.is_contiguous() && src.is_contiguous() {
        return Ok(Shape::contiguous(elements * bytes));
    }
    // Contiguous elements can be seen in any shape.
    let packed = |like: &[Step]| -> Vec<Step> {
        let next = |stride: &mut usize, &(count, _): &Step| {
            Some((count, std::mem::replace(stride, *stride * count)))
        };
        like.iter().scan(bytes, next).collect()
    };
    let to = if dst.is_contiguous() { packed(&from) } else { to };
    let from = if src.is_contiguous() { packed(&to) } else { from };
    if !to.iter().map(|step| step.0).eq(from.iter().map(|step| step.0)) {
        return Err(refuse("`dst` and `src` have gaps, and are of different shapes".into()));
    }
    let repeat = |shape: Shape, ((count, dst_stride), (_, src_stride))| {
        shape.repeat(Dimension { count, dst_stride, src_stride })
    };
    to.into_iter().zip(from).try_fold(Shape::contiguous(bytes), repeat)
}

/// A count, and a stride in bytes.
type Step = (usize, usize);

/// The dimensions with more than one element, if there are gaps, and the number of elements.
fn steps(buffer: Descriptor, name: &str) -> Result<(Vec<Step>, usize)> {
    let elements = buffer.elements().filter(|_| buffer.as_c_pointer().is_none());
    let elements = elements.ok_or_else(|| {
        Error::argument(format!("the size of `{name}` is not known"), "Give `bytes`")
    })?;
    let step = |extent: &Extent| match usize::try_from(extent.stride_bytes) {
        Ok(stride) => Ok((extent.count as usize, stride)),
        Err(_) => Err(Error::argument(
            format!("`{name}` is a section with a negative stride"),
            "Copy it to another array first",
        )),
    };
    let extents = if buffer.is_contiguous() { &[] } else { buffer.extents() };
    let steps = extents.iter().filter(|extent| extent.count != 1).map(step);
    Ok((steps.collect::<Result<_>>()?, elements))
}

/// `arguments` has all but the buffers.
pub fn collective_buffers(
    arguments: &Arguments,
    group: &Group,
    src: Descriptor,
    dst: Descriptor,
) -> Result<LocalBuffers> {
    let (call, member) = (arguments.call(group)?, group.local_members().next().unwrap_or(0));
    let address = |buffer, name, bytes| {
        if let Some(reduction) = call.reduction.filter(|_| bytes > 0) {
            check_element(buffer, name, reduction)?;
        }
        start_of(buffer, name, bytes)
    };
    let src = address(src, "src", call.src_bytes(member))?;
    Ok(LocalBuffers::from_buf([Buffers { src, dst: address(dst, "dst", call.dst_bytes(member))? }]))
}

/// A derived type, a pointer or a `logical` may be reduced as anything.
fn check_element(buffer: Descriptor, name: &str, reduction: Reduction) -> Result<()> {
    use Element::*;
    let (kind, allowed): (_, &[Element]) = match buffer.type_code() {
        7 => ("integer(1)", &[I8, U8]),
        8 => ("integer(2)", &[I16, U16]),
        9 => ("integer(4)", &[I32, U32]),
        10 => ("integer(8)", &[I64, U64]),
        27 => ("real(4)", &[Float]),
        28 => ("real(8)", &[Double]),
        34 => ("complex(4)", &[Float]),
        35 => ("complex(8)", &[Double]),
        _ => return Ok(()),
    };
    if kind.starts_with("complex") && reduction.operator() != Operator::Sum {
        let cause = format!("`{name}` is {kind}, whose parts would be reduced one by one");
        return Err(Error::argument(cause, "Only OMPX_SUM takes complex numbers"));
    }
    if allowed.contains(&reduction.element()) {
        return Ok(());
    }
    Err(Error::argument(
        format!("`{name}` is {kind}, and the type is {}", reduction.element().name()),
        format!("Pass {}", allowed[0].name()),
    ))
}
