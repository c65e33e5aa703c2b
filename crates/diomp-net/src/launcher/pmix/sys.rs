//! The little of libpmix's interface that is used. It is the same in versions 3 to 6.

use std::ffi::{CStr, c_char, c_int, c_void};

pub const LIBRARY: &CStr = c"libpmix.so.2";

pub type Status = c_int;
pub const SUCCESS: Status = 0;
pub const ERR_TIMEOUT: Status = -24;
pub const ERR_NOT_FOUND: Status = -46;
/// From version 4 on, and in version 3.
pub static LOST_CONNECTION: [Status; 2] = [-61, -101];
pub const EVENT_NO_ACTION_TAKEN: Status = -331;

pub const BOOL: u16 = 1;
pub const UINT32: u16 = 14;
pub const BYTE_OBJECT: u16 = 27;
pub const SCOPE_GLOBAL: u8 = 3;
pub const RANK_WILDCARD: u32 = u32::MAX - 1;
pub const JOB_SIZE: &CStr = c"pmix.job.size";
pub const COLLECT_DATA: &CStr = c"pmix.collect";

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Proc {
    pub namespace: [u8; 256],
    pub rank: u32,
}

#[repr(C)]
pub struct Value {
    pub kind: u16,
    pub data: Data,
}

#[repr(C)]
pub union Data {
    pub flag: bool,
    pub uint32: u32,
    pub bytes: Bytes,
    /// The size of the largest member, `pmix_envar_t`.
    pub whole: [usize; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    pub start: *mut u8,
    pub length: usize,
}

#[repr(C)]
pub struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

impl Info {
    pub fn switched_on(name: &CStr) -> Self {
        let mut key = [0; 512];
        key[..name.count_bytes()].copy_from_slice(name.to_bytes());
        let mut data = Data { whole: [0; 3] };
        data.flag = true;
        Self { key, flags: 0, value: Value { kind: BOOL, data } }
    }
}

type Opaque = *mut c_void;
pub type EventDone = unsafe extern "C" fn(Status, Opaque, usize, Opaque, Opaque, Opaque);
type OnEvent =
    extern "C" fn(usize, Status, Opaque, Opaque, usize, Opaque, usize, Option<EventDone>, Opaque);
type OnRegistered = extern "C" fn(Status, usize, Opaque);

macro_rules! library {
    ($($field:ident = $name:literal: fn($($argument:ty),*) -> $result:ty;)*) => {
        #[derive(Clone, Copy)]
        pub struct Library {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Library {
            /// It stays loaded for good. An MPI that uses it shares this copy, and its connection.
            pub fn load() -> Result<Self, String> {
                // SAFETY: the library's constructors are trusted. Global, for its plug-ins.
                let library = found(unsafe {
                    libc::dlopen(LIBRARY.as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL)
                })?;
                Ok(Self {
                    // SAFETY: the PMIx standard gives the function this type.
                    $($field: unsafe {
                        type Function = unsafe extern "C" fn($($argument),*) -> $result;
                        let address = found(libc::dlsym(library, $name.as_ptr()))?;
                        std::mem::transmute::<Opaque, Function>(address)
                    },)*
                })
            }
        }
    };
}

library! {
    init = c"PMIx_Init": fn(*mut Proc, *const Info, usize) -> Status;
    finalize = c"PMIx_Finalize": fn(*const Info, usize) -> Status;
    abort = c"PMIx_Abort": fn(c_int, *const c_char, *const Proc, usize) -> Status;
    put = c"PMIx_Put": fn(u8, *const c_char, *mut Value) -> Status;
    commit = c"PMIx_Commit": fn() -> Status;
    fence = c"PMIx_Fence": fn(*const Proc, usize, *const Info, usize) -> Status;
    get = c"PMIx_Get":
        fn(*const Proc, *const c_char, *const Info, usize, *mut *mut Value) -> Status;
    register = c"PMIx_Register_event_handler":
        fn(*const Status, usize, *const Info, usize, OnEvent, OnRegistered, Opaque) -> ();
    error_string = c"PMIx_Error_string": fn(Status) -> *const c_char;
}

fn found(pointer: Opaque) -> Result<Opaque, String> {
    if !pointer.is_null() {
        return Ok(pointer);
    }
    // SAFETY: null, or a string that lasts until this thread's next call.
    let reason = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    Err(reason.unwrap_or(c"a symbol is null").to_string_lossy().into_owned())
}
