//! Vendors' libraries, loaded at run time, and tables of their functions.

use diomp_base::{Error, Result};
use std::ffi::{CStr, c_char, c_int};

/// A function returned something other than zero.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: &'static str,
    pub code: c_int,
}

pub type Status<T = ()> = std::result::Result<T, Failure>;

/// It stays loaded for good.
pub struct Library {
    name: &'static str,
    handle: &'static libloading::Library,
}

impl Library {
    /// The first of `names` that loads, or else the loader's complaint about the first.
    pub fn open(names: &[&'static str]) -> Result<Self, String> {
        let mut complaint = None;
        for &name in names {
            // SAFETY: a vendor's library, whose constructors are sound.
            match unsafe { libloading::Library::new(name) } {
                Ok(handle) => return Ok(Self { name, handle: Box::leak(Box::new(handle)) }),
                Err(error) => drop(complaint.get_or_insert(error.to_string())),
            }
        }
        Err(complaint.unwrap_or_default())
    }

    /// # Safety
    /// `F` is the type of a pointer to the function.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's contract.
        unsafe { self.handle.get::<F>(name.as_bytes()) }.map(|symbol| *symbol).map_err(|_| {
            let cause = format!("it is too old to have {name}");
            Error::system(format_args!("use {}", self.name), cause, "Install a later release")
        })
    }
}

/// Declares a table of functions that return a status. Each has a name for every library that the
/// table serves, and `load` takes the index of that name.
#[macro_export]
macro_rules! functions {
    ($(#[$doc:meta])* $visibility:vis struct $table:ident {
        $($field:ident($($argument:ident: $type:ty),* $(,)?) = [$($name:literal),+];)*
    }) => {
        $(#[$doc])*
        $visibility struct $table {
            $($field: (&'static str, unsafe extern "C" fn($($type),*) -> std::ffi::c_int),)*
        }

        #[allow(clippy::too_many_arguments)]
        impl $table {
            $visibility fn load(
                library: &$crate::gpu::Library,
                column: usize,
            ) -> diomp_base::Result<Self> {
                Ok(Self {$(
                    // SAFETY: the types are those of the vendor's header.
                    $field: ([$($name),+][column], unsafe { library.function([$($name),+][column]) }?),
                )*})
            }

            $(
                /// # Safety
                /// As the vendor documents.
                $visibility unsafe fn $field(&self, $($argument: $type),*) -> $crate::gpu::Status {
                    let (function, pointer) = self.$field;
                    // SAFETY: the caller's contract.
                    match unsafe { pointer($($argument),*) } {
                        0 => Ok(()),
                        code => Err($crate::gpu::Failure { function, code }),
                    }
                }
            )*
        }
    };
}

/// The value that `call` writes through its argument.
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Status<T> {
    let mut value = T::default();
    call(&raw mut value).map(|()| value)
}

/// The text that `call` writes into a buffer of the given length.
pub(super) fn written(call: impl FnOnce(*mut c_char, c_int) -> Status) -> Status<String> {
    let mut bytes = [0u8; 256];
    call(bytes.as_mut_ptr().cast(), bytes.len() as c_int - 1)?;
    Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned())
}

/// # Safety
/// `pointer` is zero, or a C string.
pub unsafe fn text(pointer: usize) -> Option<String> {
    // SAFETY: the caller's contract.
    (pointer != 0).then(|| unsafe { CStr::from_ptr(pointer as _) }.to_string_lossy().into_owned())
}
