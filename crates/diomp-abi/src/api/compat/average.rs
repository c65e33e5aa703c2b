//! `ompx_d_avg`: a sum and a division, on copies in the host's memory.

use crate::process::runtime;
use diomp_base::Element;
use diomp_runtime::{
    Arguments, Buffers, Endpoint, Error, Group, Memcpy, Name, Result, Shape, Space,
};
use half::{bf16, f16};

/// Makes the sum that `arguments` describe, divided by the number of members.
///
/// # Safety
/// The buffers are valid for that sum.
pub unsafe fn reduce(group: &Group, arguments: Arguments, element: Element) -> Result<()> {
    let buffers = arguments.buffers.clone()?;
    let bytes = arguments.count.saturating_mul(element.size());
    // A sum of 16-bit floats would overflow where their average does not.
    let divides_first = matches!(element, Element::Half | Element::Bfloat16);
    let mut copies = Vec::new();
    for Buffers { src, .. } in &buffers {
        runtime().check_local(*src, bytes)?;
        let mut data = vec![0u8; bytes];
        // SAFETY: the caller's contract.
        unsafe { copy(data.as_mut_ptr() as usize, *src, bytes) }?;
        if divides_first {
            divide(&mut data, element, group.size());
        }
        copies.push(data);
    }
    let addresses = copies.iter_mut().map(|data| data.as_mut_ptr() as usize);
    let in_place = addresses.map(|address| Buffers { src: address, dst: address }).collect();
    let root = (arguments.name == Name::Reduce).then_some(arguments.root as usize);
    // SAFETY: each copy is as long as a block.
    unsafe { runtime().collective(group, Arguments { buffers: Ok(in_place), ..arguments }) }?;
    for ((mut data, buffers), member) in copies.into_iter().zip(buffers).zip(group.local_members())
    {
        if root.is_none_or(|root| root == member) {
            if !divides_first {
                divide(&mut data, element, group.size());
            }
            // SAFETY: the caller's contract.
            unsafe { copy(buffers.dst, data.as_ptr() as usize, bytes) }?;
        }
    }
    Ok(())
}

/// # Safety
/// Both addresses are null, or valid for `bytes`.
unsafe fn copy(dst: usize, src: usize, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    if dst == 0 {
        return Err(Error::argument("a member has no destination", "Pass a valid address"));
    }
    let end = |address| {
        let space = runtime().memory().space_of(address).unwrap_or(Space::Host);
        Endpoint { address, offset: 0, space, rank: None }
    };
    let memcpy = Memcpy { dst: end(dst), src: end(src), shape: Shape::contiguous(bytes) };
    // SAFETY: the caller's contract.
    unsafe { runtime().memcpy(memcpy) }
}

/// Integers round towards zero.
fn divide(data: &mut [u8], element: Element, by: usize) {
    macro_rules! each {
        ($type:ty) => {
            each!($type, value => (i128::from(value) / by as i128) as $type)
        };
        ($type:ty, $value:ident => $quotient:expr) => {
            for bytes in data.chunks_exact_mut(size_of::<$type>()) {
                let $value = <$type>::from_ne_bytes(bytes.try_into().expect("a whole chunk"));
                bytes.copy_from_slice(&$quotient.to_ne_bytes());
            }
        };
    }
    match element {
        Element::I8 => each!(i8),
        Element::U8 => each!(u8),
        Element::I16 => each!(i16),
        Element::U16 => each!(u16),
        Element::I32 => each!(i32),
        Element::U32 => each!(u32),
        Element::I64 => each!(i64),
        Element::U64 => each!(u64),
        Element::Half => each!(f16, value => f16::from_f32(value.to_f32() / by as f32)),
        Element::Bfloat16 => each!(bf16, value => bf16::from_f32(value.to_f32() / by as f32)),
        Element::Float => each!(f32, value => value / by as f32),
        Element::Double => each!(f64, value => value / by as f64),
    }
}
