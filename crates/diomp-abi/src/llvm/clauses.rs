//! From the compiler's arrays to the data environment's list items, with mappers expanded.

use super::fortran;
use super::source::{Directive, Labels};
use super::types::{Arrays, Mapper, flag};
use crate::translated::Hooks;
use diomp_map::{Item, Modifiers, Role};
use diomp_runtime::Label;
use smallvec::SmallVec;
use std::ffi::{c_char, c_void};

/// One list item as the compiler passes it.
#[derive(Clone, Copy)]
pub struct Clause {
    pub base: usize,
    pub begin: usize,
    pub size: usize,
    pub flags: u64,
    pub name: *const c_char,
    pub mapper: Option<Mapper>,
}

/// What the items are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Kernel,
    Enter,
    /// An exit or an update. Bases are not followed, as `use_device_ptr` may have replaced them.
    Existing,
}

pub type ItemList = SmallVec<[Item; 8]>;

/// The list items of one construct.
#[derive(Clone, Copy)]
pub struct Clauses {
    pub directive: Directive,
    count: usize,
    arrays: Arrays,
}

impl Clauses {
    /// # Safety
    /// The arrays are the compiler's for a construct of `count` items, and outlive the result.
    pub unsafe fn new(directive: Directive, count: usize, arrays: Arrays) -> Self {
        Self { directive, count, arrays }
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Clause> {
        let Arrays { bases, begins, sizes, flags, names, mappers } = self.arrays;
        // SAFETY: the contract of `new`.
        (0..self.count).map(move |index| unsafe {
            Clause {
                base: *bases.add(index),
                begin: *begins.add(index),
                size: *sizes.add(index),
                flags: *flags.add(index),
                name: if names.is_null() { std::ptr::null() } else { *names.add(index) },
                mapper: if mappers.is_null() { None } else { *mappers.add(index) },
            }
        })
    }

    /// Where its sections of length zero are. A translated directive speaks to the runtime in these.
    #[inline]
    pub fn markers(self) -> impl Iterator<Item = usize> {
        self.iter().filter(|it| it.size == 0 && !it.has(flag::LITERAL)).map(|it| it.begin)
    }

    #[inline]
    pub fn storage(self) -> Hooks {
        Hooks::among(self.markers())
    }

    pub fn set_base(self, index: usize, base: usize) {
        assert!(index < self.count);
        // SAFETY: the contract of `new`; the compiler reads the result back from this array.
        unsafe { *self.arrays.bases.add(index) = base }
    }

    pub fn place_of_base(self, index: usize) -> usize {
        self.arrays.bases.wrapping_add(index) as usize
    }

    pub fn label(self, index: usize, clause: &Clause) -> &'static Label {
        // SAFETY: the compiler's name.
        unsafe { Labels::lock(self).get(index, clause.name, clause.name) }
    }

    /// Appends the items of every clause that `wanted` accepts.
    pub fn items(self, purpose: Use, wanted: impl Fn(&Clause) -> bool, items: &mut ItemList) {
        let mut labels = None;
        for (index, clause) in self.iter().enumerate() {
            // flang gives an absent argument its size, unless it has a descriptor.
            let is_absent = clause.base == 0 && self.directive.is_fortran();
            if clause.has(flag::LITERAL | flag::PRIVATE) || is_absent || !wanted(&clause) {
                continue;
            }
            let mut push = |labels: &mut Option<Labels>, part: &Clause| {
                if part.has(flag::PTR_AND_OBJ)
                    && !part.has(flag::RETURN_PARAM)
                    && self.directive.is_fortran()
                {
                    *labels = None;
                    fortran::refuse_gaps(self, index, part);
                }
                let labels = labels.get_or_insert_with(|| Labels::lock(self));
                // SAFETY: the compiler's names.
                items
                    .push(part.item(purpose, unsafe { labels.get(index, clause.name, part.name) }));
            };
            match clause.mapper {
                None if clause.role(purpose) == Role::Probe && !clause.has(flag::PRESENT) => {}
                None => push(&mut labels, &clause),
                Some(mapper) => {
                    // A mapper runs the program's own expressions, so no lock is held.
                    labels = None;
                    clause.components(mapper).iter().for_each(|part| push(&mut labels, part));
                }
            }
        }
    }
}

impl Clause {
    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(&self, flags: u64) -> bool {
        self.flags & flags != 0
    }

    /// The index of the struct or lambda that this is a member of.
    pub fn parent(&self) -> Option<usize> {
        ((self.flags >> flag::MEMBER_OF_SHIFT) as usize).checked_sub(1)
    }

    /// The base of the storage itself, behind the pointer if there is one.
    #[inline]
    pub fn storage_base(&self) -> usize {
        if self.has(flag::PTR_AND_OBJ | flag::ATTACH) && self.base >= 4096 {
            // SAFETY: with these flags the base is the address of one of the program's pointers.
            unsafe { (self.base as *const usize).read_unaligned() }
        } else {
            self.base
        }
    }

    #[inline]
    fn role(&self, purpose: Use) -> Role {
        if self.has(flag::ATTACH) {
            Role::Attach { pointer: self.base, pointer_size: self.size }
        } else if self.has(flag::PTR_AND_OBJ) && !(self.size == 0 && self.has(flag::RETURN_PARAM)) {
            Role::Pointee { pointer: self.base }
        } else if self.size == 0 && (purpose == Use::Kernel || self.has(flag::RETURN_PARAM)) {
            // A pointer that is only translated. Counting it could unbalance a mapping that is
            // made between the construct's start and its end.
            Role::Probe
        } else {
            Role::Data
        }
    }

    #[inline]
    pub fn item(&self, purpose: Use, label: &'static Label) -> Item {
        Item {
            base: if purpose == Use::Existing { self.begin } else { self.storage_base() },
            begin: self.begin,
            size: if self.has(flag::ATTACH) { 0 } else { self.size },
            role: self.role(purpose),
            modifiers: Modifiers {
                to: self.has(flag::TO),
                from: self.has(flag::FROM),
                always: self.has(flag::ALWAYS),
                delete: self.has(flag::DELETE),
                present: self.has(flag::PRESENT),
                close: self.has(flag::CLOSE),
                hold: self.has(flag::HOLD),
                implicit: self.has(flag::IMPLICIT),
            },
            label,
        }
    }

    fn components(&self, mapper: Mapper) -> Vec<Clause> {
        let mut components = Vec::<Clause>::new();
        let handle = (&raw mut components).cast();
        // SAFETY: the compiler's mapper for this very item; it hands `handle` to the two below.
        unsafe { mapper(handle, self.base, self.begin, self.size, self.flags, self.name) };
        // The generated mapper passes on only `to` and `from`; the standard passes on these too.
        let inherited = self.flags & (flag::ALWAYS | flag::DELETE | flag::CLOSE | flag::HOLD);
        for (index, component) in components.iter_mut().enumerate() {
            if !component.has(flag::ATTACH) {
                component.flags |= inherited;
            }
            // The entry for a whole array is marked implicit, which would hide an overlap.
            if !self.has(flag::IMPLICIT) {
                component.flags &= !flag::IMPLICIT;
            }
            if index == 0 {
                component.flags |= self.flags & flag::PRESENT;
            }
        }
        components
    }
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_mapper_num_components(components: &Vec<Clause>) -> i64 {
    components.len() as i64
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_push_mapper_component(
    handle: *mut c_void,
    base: usize,
    begin: usize,
    size: usize,
    flags: u64,
    name: *const c_char,
) {
    // SAFETY: the handle that `components` passed to the mapper.
    let components = unsafe { &mut *handle.cast::<Vec<Clause>>() };
    components.push(Clause { base, begin, size, flags, name, mapper: None });
}
