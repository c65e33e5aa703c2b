//! The structures and flags that clang and flang pass, as of LLVM 19 and 22.

use std::ffi::{CStr, c_char, c_void};

#[repr(C)]
pub struct Ident {
    _reserved: [i32; 3],
    source_bytes: i32,
    /// `;file;function;line;column;;`
    pub source: *const c_char,
}

impl Ident {
    const NOWHERE: &CStr = c";unknown;unknown;0;0;;";
    pub const UNKNOWN: Self = Self::at(Self::NOWHERE.as_ptr());

    pub const fn at(source: *const c_char) -> Self {
        Self { _reserved: [0, 2, 0], source_bytes: 0, source }
    }

    /// Whether the compiler recorded no position.
    #[inline]
    pub fn is_nowhere(&self) -> bool {
        // SAFETY: the compiler's string.
        self.source_bytes as usize == Self::NOWHERE.count_bytes()
            && unsafe { CStr::from_ptr(self.source) } == Self::NOWHERE
    }
}

/// A `declare mapper`: it pushes the components of one list item onto `handle`.
pub type Mapper = unsafe extern "C" fn(
    handle: *mut c_void,
    base: usize,
    begin: usize,
    size: usize,
    flags: u64,
    name: *const c_char,
);

/// A construct's list items, as parallel arrays. The last two may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Arrays {
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const usize,
    pub flags: *const u64,
    /// Each `;expression;file;line;column;;`
    pub names: *const *const c_char,
    pub mappers: *const Option<Mapper>,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct KernelArgs {
    pub version: u32,
    pub count: u32,
    pub arrays: Arrays,
    trip_count: u64,
    pub flags: u64,
    teams: [u32; 3],
    threads: [u32; 3],
    group_memory: u32,
}

impl KernelArgs {
    pub const VERSION: u32 = 3;
    pub const NO_WAIT: u64 = 1;
    /// Not the compiler's: the region is being recorded.
    pub const TRACED: u64 = 1 << 30;
}

pub mod flag {
    pub const TO: u64 = 0x1;
    pub const FROM: u64 = 0x2;
    pub const ALWAYS: u64 = 0x4;
    pub const DELETE: u64 = 0x8;
    /// The base is the address of a pointer, and the item is what it points to.
    pub const PTR_AND_OBJ: u64 = 0x10;
    pub const TARGET_PARAM: u64 = 0x20;
    /// `use_device_ptr` and `use_device_addr`: the device address replaces the base.
    pub const RETURN_PARAM: u64 = 0x40;
    pub const PRIVATE: u64 = 0x80;
    pub const LITERAL: u64 = 0x100;
    pub const IMPLICIT: u64 = 0x200;
    pub const CLOSE: u64 = 0x400;
    pub const PRESENT: u64 = 0x1000;
    pub const HOLD: u64 = 0x2000;
    /// The base is the address of a pointer to attach, and the size is the pointer's.
    pub const ATTACH: u64 = 0x4000;
    pub const NON_CONTIGUOUS: u64 = 0x1000_0000_0000;
    /// Above this stands one more than the index of the item's parent.
    pub const MEMBER_OF_SHIFT: u32 = 48;
    /// A reference or pointer that a lambda captured.
    pub const LAMBDA_CAPTURE: u64 = PTR_AND_OBJ | LITERAL | IMPLICIT;
}

/// One dimension of a strided section, outermost first. The last describes one element.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct StridedDimension {
    /// In elements of this dimension, not in strides.
    pub lower_bound: usize,
    pub count: usize,
    pub stride_bytes: usize,
}

#[repr(C)]
pub struct DeviceImage {
    pub start: *const u8,
    pub end: *const u8,
    _entries: [usize; 2],
}

#[repr(C)]
pub struct Binary {
    pub image_count: i32,
    pub images: *const DeviceImage,
    pub entries_start: *const u8,
    pub entries_end: *const u8,
}

/// A kernel, a variable or a `requires` directive of a binary.
pub struct Entry {
    pub address: usize,
    pub name: *const c_char,
    pub size: usize,
    pub flags: u32,
    pub data: u64,
}

impl Entry {
    pub const REQUIRES: u32 = 0x10;
    pub const UNIFIED_SHARED_MEMORY: u64 = 0x8;
}

#[repr(C)]
pub struct Entry19 {
    address: usize,
    name: *const c_char,
    size: usize,
    flags: u32,
    data: u32,
}

#[repr(C)]
pub struct Entry22 {
    _reserved: u64,
    _version: u16,
    /// CUDA and HIP put their entries in the same section.
    language: u16,
    flags: u32,
    address: usize,
    name: *const c_char,
    size: usize,
    data: u64,
    _auxiliary: usize,
}

impl Entry19 {
    pub fn decode(&self) -> Option<Entry> {
        let Self { address, name, size, flags, data } = *self;
        Some(Entry { address, name, size, flags, data: data.into() })
    }
}

impl Entry22 {
    pub fn decode(&self) -> Option<Entry> {
        const OPENMP: u16 = 1;
        let Self { address, name, size, flags, data, .. } = *self;
        (self.language == OPENMP).then_some(Entry { address, name, size, flags, data })
    }
}
