//! What a reduction does, and to which types.

use crate::Pod;
use diomp_base::{Element, Operator};

/// How a reduction combines elements. Integers wrap around, and a NaN wins a minimum or a maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// Bitwise and, of integers only.
    And,
    /// Bitwise or, of integers only.
    Or,
    /// Bitwise exclusive or, of integers only.
    Xor,
}

/// The types that can be reduced: integers of up to 64 bits, `f32` and `f64`.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Number: Pod + Coded {}

trait Coded {
    const ELEMENT: Element;
}

macro_rules! numbers {
    ($($type:ident $element:ident),*) => {$(
        impl Number for $type {}

        impl Coded for $type {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}

numbers!(i8 I8, u8 U8, i16 I16, u16 U16, i32 I32, u32 U32, i64 I64, u64 U64, f32 Float, f64 Double);
#[cfg(target_pointer_width = "64")]
numbers!(isize I64, usize U64);

impl Op {
    /// The runtime's codes for the type and the operation.
    #[inline]
    pub(crate) fn on<T: Number>(self) -> (i32, i32) {
        let operator = match self {
            Self::Sum => Operator::Sum,
            Self::Product => Operator::Product,
            Self::Min => Operator::Min,
            Self::Max => Operator::Max,
            Self::And => Operator::And,
            Self::Or => Operator::Or,
            Self::Xor => Operator::Xor,
        };
        (T::ELEMENT as i32, operator as i32)
    }
}
