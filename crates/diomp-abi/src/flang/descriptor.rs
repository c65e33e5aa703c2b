//! The `CFI_cdesc_t` by which flang passes a `type(*), dimension(..)` argument.

use diomp_runtime::{Error, Result};
use std::ops::Range;

/// Fortran's argument: a scalar, an array or a section. Its dimensions follow it in memory, so it
/// is only ever reached through the compiler's pointer.
#[repr(C)]
struct Header {
    address: usize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    type_code: i8,
    _attribute: u8,
    /// The lowest bit says that the address of a `DerivedType` follows the dimensions.
    extra: u8,
}

/// The start of flang's description of a derived type.
#[repr(C)]
struct DerivedType {
    _bindings: [usize; 8],
    name: *const u8,
    name_bytes: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Extent {
    _lower_bound: isize,
    /// -1 in the last dimension of an array of assumed size.
    pub count: isize,
    pub stride_bytes: isize,
}

/// As the parameter of an exported function, it points to the compiler's descriptor. An optional
/// argument is an `Option` of it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Descriptor(std::ptr::NonNull<Header>);

impl Descriptor {
    const VERSION: i32 = 20240719;

    /// The descriptor whose first word, its address, is at `place`. A `character` has none.
    ///
    /// # Safety
    /// flang has passed `place` as the pointer to a list item, and the result lasts no longer.
    pub unsafe fn behind(place: usize) -> Option<Self> {
        let descriptor = Self(std::ptr::NonNull::new(place as *mut Header)?);
        // SAFETY: a descriptor, or an address and a length on the stack, which goes on after them.
        let version = unsafe { (&raw const (*descriptor.0.as_ptr()).version).read_volatile() };
        (version == Self::VERSION).then_some(descriptor)
    }

    /// The descriptors in this structure that are like `component`'s. flang passes only a copy of a
    /// component's own, so it is found by what it holds.
    pub fn members_like(self, component: Self) -> impl Iterator<Item = Range<usize>> {
        let bytes = size_of::<Header>() + size_of_val(component.extents());
        let ends = (self.address() + self.element_bytes()).saturating_sub(bytes);
        let is_like = move |place: &usize| {
            // SAFETY: aligned, and within the program's structure. Any bytes make a header.
            let header = unsafe { (*place as *const Header).read_volatile() };
            (header.address, header.version, header.rank)
                == (component.address(), Self::VERSION, component.header().rank)
        };
        let places = self.address().next_multiple_of(align_of::<Header>())..=ends;
        places.step_by(align_of::<Header>()).filter(is_like).map(move |place| place..place + bytes)
    }

    fn header(&self) -> &Header {
        // SAFETY: only the compiler makes one, and it lasts for the call.
        unsafe { self.0.as_ref() }
    }

    /// Of the first element. 0 if the array is not allocated.
    pub fn address(&self) -> usize {
        self.header().address
    }

    pub fn element_bytes(&self) -> usize {
        self.header().element_bytes
    }

    /// One of the `CFI_type_` constants.
    pub fn type_code(&self) -> i8 {
        self.header().type_code
    }

    /// The value, if this is one `type(c_ptr)`.
    pub fn as_c_pointer(&self) -> Option<usize> {
        if self.header().rank != 0 || self.header().extra & 1 == 0 {
            return None;
        }
        // SAFETY: as in `header`; the description is constant data, and the scalar is a pointer.
        unsafe {
            let derived = self.0.add(1).cast::<Option<&DerivedType>>().read()?;
            let name = std::slice::from_raw_parts(derived.name, derived.name_bytes);
            (name == b"__builtin_c_ptr").then(|| (self.address() as *const usize).read())
        }
    }

    /// The fastest first.
    pub fn extents(&self) -> &[Extent] {
        // SAFETY: as in `header`; `rank` dimensions follow it.
        unsafe {
            std::slice::from_raw_parts(self.0.add(1).cast().as_ptr(), self.header().rank.into())
        }
    }

    /// None for an array of assumed size.
    pub fn elements(&self) -> Option<usize> {
        self.extents().iter().map(|extent| usize::try_from(extent.count).ok()).product()
    }

    pub fn is_contiguous(&self) -> bool {
        let mut expected = self.element_bytes() as isize;
        let follows = |extent: &Extent| {
            let is_next = extent.count == 1 || extent.stride_bytes == expected;
            expected = expected.wrapping_mul(extent.count);
            is_next
        };
        self.elements() == Some(0) || self.extents().iter().all(follows)
    }

    /// The address of the argument `name`, which must have no gaps.
    pub fn contiguous(&self, name: &str) -> Result<usize> {
        if self.is_contiguous() {
            return Ok(self.address());
        }
        Err(Error::argument(
            format!("`{name}` is an array section with gaps"),
            "Pass a contiguous section",
        ))
    }
}
