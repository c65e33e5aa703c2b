//! The element types and operations of reductions. Their values are those of `diomp.h`.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    I8 = 1,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Half,
    Bfloat16,
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Sum = 32,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
}

const ELEMENTS: [(Element, &str, usize); 12] = [
    (Element::I8, "OMPX_INT8", 1),
    (Element::U8, "OMPX_UINT8", 1),
    (Element::I16, "OMPX_INT16", 2),
    (Element::U16, "OMPX_UINT16", 2),
    (Element::I32, "OMPX_INT32", 4),
    (Element::U32, "OMPX_UINT32", 4),
    (Element::I64, "OMPX_INT64", 8),
    (Element::U64, "OMPX_UINT64", 8),
    (Element::Half, "OMPX_HALF", 2),
    (Element::Bfloat16, "OMPX_BFLOAT16", 2),
    (Element::Float, "OMPX_FLOAT", 4),
    (Element::Double, "OMPX_DOUBLE", 8),
];

const OPERATORS: [(Operator, &str); 7] = [
    (Operator::Sum, "OMPX_SUM"),
    (Operator::Product, "OMPX_PROD"),
    (Operator::Min, "OMPX_MIN"),
    (Operator::Max, "OMPX_MAX"),
    (Operator::And, "OMPX_BAND"),
    (Operator::Or, "OMPX_BOR"),
    (Operator::Xor, "OMPX_BXOR"),
];

impl Element {
    #[inline]
    pub fn size(self) -> usize {
        ELEMENTS[self as usize - Self::I8 as usize].2
    }

    pub fn name(self) -> &'static str {
        ELEMENTS[self as usize - Self::I8 as usize].1
    }
}

impl Operator {
    pub fn name(self) -> &'static str {
        OPERATORS[self as usize - Self::Sum as usize].1
    }
}

/// An operator, and a type that it is defined on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    element: Element,
    operator: Operator,
}

impl Reduction {
    pub const MAX_U64: Self = Self { element: Element::U64, operator: Operator::Max };

    #[inline]
    pub fn from_codes(element: i32, operator: i32) -> Result<Self> {
        let Some(&(element, ..)) = ELEMENTS.get(element.wrapping_sub(Element::I8 as i32) as usize)
        else {
            let remedy = "Pass an ompx_type_t such as OMPX_DOUBLE, and then the operation";
            return Err(Error::argument(format!("{element} is not a type"), remedy));
        };
        let Some(&(operator, _)) =
            OPERATORS.get(operator.wrapping_sub(Operator::Sum as i32) as usize)
        else {
            let remedy = "Pass an ompx_op_t such as OMPX_SUM";
            return Err(Error::argument(format!("{operator} is not an operation"), remedy));
        };
        if element as u8 >= Element::Half as u8 && operator as u8 >= Operator::And as u8 {
            return Err(Error::argument(
                format!(
                    "{} is a bitwise operation, and {} is not an integer type",
                    operator.name(),
                    element.name()
                ),
                "Pass the integer type of the same size",
            ));
        }
        Ok(Self { element, operator })
    }

    #[inline]
    pub fn element(self) -> Element {
        self.element
    }

    #[inline]
    pub fn operator(self) -> Operator {
        self.operator
    }
}
