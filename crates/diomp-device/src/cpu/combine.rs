//! The element-wise step of a reduction, compiled once for each width of vector.

use diomp_base::{Element, Operator, Reduction};
use half::{bf16, f16};

/// `dst[i] = left[i] op right[i]`, over `bytes`. No alignment is needed.
///
/// # Safety
/// All three are valid for `bytes`, and `dst` either is an operand or overlaps neither.
pub unsafe fn combine(reduction: Reduction, dst: usize, left: usize, right: usize, bytes: usize) {
    let arrays = Arrays { dst, left, right, bytes };
    // SAFETY: the caller's contract, and the features were detected.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") {
            return x86::combine(reduction, arrays);
        }
        by_type(reduction, arrays)
    }
}

#[derive(Clone, Copy)]
struct Arrays {
    dst: usize,
    left: usize,
    right: usize,
    bytes: usize,
}

/// Whole groups of `N` are loaded before any is stored, so the loop is vectorised even in place.
#[inline(always)]
unsafe fn each<T: Copy, const N: usize>(arrays: Arrays, step: impl Fn(T, T) -> T) {
    let (dst, left, right) = (arrays.dst as *mut T, arrays.left as *mut T, arrays.right as *mut T);
    let count = arrays.bytes / size_of::<T>();
    // SAFETY: the contract of `combine`.
    unsafe {
        for at in (0..count / N).map(|group| group * N) {
            let mut values = left.add(at).cast::<[T; N]>().read_unaligned();
            let others = right.add(at).cast::<[T; N]>().read_unaligned();
            for lane in 0..N {
                values[lane] = step(values[lane], others[lane]);
            }
            dst.add(at).cast::<[T; N]>().write_unaligned(values);
        }
        for at in count - count % N..count {
            let value = step(left.add(at).read_unaligned(), right.add(at).read_unaligned());
            dst.add(at).write_unaligned(value);
        }
    }
}

#[inline(always)]
unsafe fn by_type(reduction: Reduction, arrays: Arrays) {
    macro_rules! integers {
        ($type:ty) => {{
            const N: usize = 128 / size_of::<$type>();
            match reduction.operator() {
                Operator::Sum => each::<$type, N>(arrays, <$type>::wrapping_add),
                Operator::Product => each::<$type, N>(arrays, <$type>::wrapping_mul),
                Operator::Min => each::<$type, N>(arrays, Ord::min),
                Operator::Max => each::<$type, N>(arrays, Ord::max),
                Operator::And => each::<$type, N>(arrays, |a, b| a & b),
                Operator::Or => each::<$type, N>(arrays, |a, b| a | b),
                Operator::Xor => each::<$type, N>(arrays, |a, b| a ^ b),
            }
        }};
    }
    // A float has over twice the digits of either short type, so rounding twice changes nothing.
    macro_rules! floats {
        ($type:ty, $widen:expr, $narrow:expr) => {{
            const N: usize = 128 / size_of::<$type>();
            let (widen, narrow) = ($widen, $narrow);
            let first_if = |wins: bool, a: $type, b| if wins | widen(a).is_nan() { a } else { b };
            match reduction.operator() {
                Operator::Sum => each::<$type, N>(arrays, |a, b| narrow(widen(a) + widen(b))),
                Operator::Product => each::<$type, N>(arrays, |a, b| narrow(widen(a) * widen(b))),
                Operator::Min => {
                    each::<$type, N>(arrays, |a, b| first_if(widen(a) <= widen(b), a, b))
                }
                Operator::Max => {
                    each::<$type, N>(arrays, |a, b| first_if(widen(a) >= widen(b), a, b))
                }
                Operator::And | Operator::Or | Operator::Xor => unreachable!("not a `Reduction`"),
            }
        }};
    }
    // SAFETY: the contract of `combine`.
    unsafe {
        match reduction.element() {
            Element::I8 => integers!(i8),
            Element::U8 => integers!(u8),
            Element::I16 => integers!(i16),
            Element::U16 => integers!(u16),
            Element::I32 => integers!(i32),
            Element::U32 => integers!(u32),
            Element::I64 => integers!(i64),
            Element::U64 => integers!(u64),
            Element::Half => floats!(f16, f16::to_f32_const, f16::from_f32_const),
            Element::Bfloat16 => floats!(u16, widen_bfloat16, |x| bf16::from_f32(x).to_bits()),
            Element::Float => floats!(f32, |x: f32| x, |x: f32| x),
            Element::Double => floats!(f64, |x: f64| x, |x: f64| x),
        }
    }
}

#[inline(always)]
fn widen_bfloat16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::*;
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx2,f16c")]
    pub(super) unsafe fn combine(reduction: Reduction, arrays: Arrays) {
        // SAFETY: the contract of `super::combine`.
        unsafe {
            let done = match reduction.element() {
                Element::Half => halves(reduction.operator(), arrays),
                _ => 0,
            };
            let Arrays { dst, left, right, bytes } = arrays;
            let rest = Arrays {
                dst: dst + done,
                left: left + done,
                right: right + done,
                bytes: bytes - done,
            };
            by_type(reduction, rest);
        }
    }

    /// The compiler does not find the conversion instructions by itself. Returns the bytes done.
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn halves(operator: Operator, arrays: Arrays) -> usize {
        let step = |left: __m128i, right: __m128i| {
            let (a, b) = (_mm256_cvtph_ps(left), _mm256_cvtph_ps(right));
            let is_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(a, a);
            let first_if = |wins| _mm256_blendv_ps(b, a, _mm256_or_ps(wins, is_nan));
            _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(match operator {
                Operator::Sum => _mm256_add_ps(a, b),
                Operator::Product => _mm256_mul_ps(a, b),
                Operator::Min => first_if(_mm256_cmp_ps::<_CMP_LE_OQ>(a, b)),
                _ => first_if(_mm256_cmp_ps::<_CMP_GE_OQ>(a, b)),
            })
        };
        let bytes = arrays.bytes - arrays.bytes % size_of::<__m128i>();
        // SAFETY: the contract of `super::combine`.
        unsafe { each::<__m128i, 1>(Arrays { bytes, ..arrays }, step) };
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The widest path, in place and misaligned, against the plainest one element at a time.
    #[test]
    fn vectors_agree_with_single_elements() {
        const BYTES: usize = 8 * 1031;
        let noise = |seed: u64| -> Vec<u8> {
            let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
            std::iter::successors(Some(seed), next)
                .map(|state| (state >> 56) as u8)
                .take(BYTES + 1)
                .collect()
        };
        let pairs = (1..=12).flat_map(|element| (32..=38).map(move |operator| (element, operator)));
        for reduction in pairs.filter_map(|(e, o)| Reduction::from_codes(e, o).ok()) {
            let (mut actual, mut expected, right) = (noise(1), noise(1), noise(2));
            let (size, right) = (reduction.element().size(), right.as_ptr() as usize);
            let (fast, slow) =
                (actual.as_mut_ptr() as usize + 1, expected.as_mut_ptr() as usize + 1);
            // SAFETY: all three hold `BYTES` from there.
            unsafe {
                combine(reduction, fast, fast, right, BYTES);
                for at in (0..BYTES).step_by(size) {
                    by_type(
                        reduction,
                        Arrays { dst: slow + at, left: slow + at, right: right + at, bytes: size },
                    );
                }
            }
            for (a, b) in actual[1..].chunks(size).zip(expected[1..].chunks(size)) {
                assert!(a == b || is_nan(reduction, a) && is_nan(reduction, b), "{reduction:?}");
            }
        }
    }

    fn is_nan(reduction: Reduction, bytes: &[u8]) -> bool {
        match reduction.element() {
            Element::Half => f16::from_ne_bytes(bytes.try_into().unwrap()).is_nan(),
            Element::Bfloat16 => bf16::from_ne_bytes(bytes.try_into().unwrap()).is_nan(),
            Element::Float => f32::from_ne_bytes(bytes.try_into().unwrap()).is_nan(),
            Element::Double => f64::from_ne_bytes(bytes.try_into().unwrap()).is_nan(),
            _ => false,
        }
    }
}
