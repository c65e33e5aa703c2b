//! CUDA's driver API, as in `cuda.h`.

use super::driver::{Dialect, Identity};
use super::{Library, Status, output, text};
use crate::{Rows, functions};
use diomp_base::{Error, Result};
use std::ffi::{c_int, c_uint};

const MEMORY_TYPE_DEVICE: c_uint = 2;
const MEMORY_TYPE_UNIFIED: c_uint = 4;
const POINTER_MEMORY_TYPE: c_uint = 2;
const POINTER_DEVICE_ORDINAL: c_uint = 9;
const COMPUTE_CAPABILITY: [c_uint; 2] = [75, 76];
const CONCURRENT_MANAGED_ACCESS: c_uint = 89;
const HOST_REGISTER_READ_ONLY: c_uint = 8;
const P2P_NATIVE_ATOMIC_SUPPORTED: c_uint = 3;

/// One side of `CUDA_MEMCPY3D`.
#[derive(Default)]
#[repr(C)]
struct Side {
    /// The three coordinates and the level of detail.
    origin: [usize; 4],
    memory_type: c_uint,
    host: usize,
    address: usize,
    array: usize,
    reserved: usize,
    pitch: usize,
    height: usize,
}

#[repr(C)]
struct Memcpy3d {
    from: Side,
    to: Side,
    extent: [usize; 3],
}

functions! {
    struct Api {
        error_name(code: c_int, text: *mut usize) = ["cuGetErrorName"];
        error_text(code: c_int, text: *mut usize) = ["cuGetErrorString"];
        uuid(uuid: *mut Identity, device: c_int) = ["cuDeviceGetUuid_v2"];
        attribute(value: *mut c_int, which: c_uint, device: c_int) = ["cuDeviceGetAttribute"];
        link_attribute(value: *mut c_int, which: c_uint, from: c_int, to: c_int) =
            ["cuDeviceGetP2PAttribute"];
        retain(context: *mut usize, device: c_int) = ["cuDevicePrimaryCtxRetain"];
        push(context: usize) = ["cuCtxPushCurrent_v2"];
        pop(context: *mut usize) = ["cuCtxPopCurrent_v2"];
        enable_peer(context: usize, flags: c_uint) = ["cuCtxEnablePeerAccess"];
        pointer(count: c_uint, which: *mut c_uint, values: *mut *mut c_uint, address: usize) =
            ["cuPointerGetAttributes"];
        copy(to: usize, from: usize, bytes: usize, stream: usize) = ["cuMemcpyAsync"];
        copy_3d(copy: *const Memcpy3d, stream: usize) = ["cuMemcpy3DAsync_v2"];
        fill(address: usize, value: u8, bytes: usize, stream: usize) = ["cuMemsetD8Async"];
    }
}

pub(super) struct Cuda(Api);

impl Cuda {
    pub fn load(library: &Library) -> Result<Self> {
        Api::load(library, 0).map(Self)
    }
}

impl Dialect for Cuda {
    fn describe(&self, code: c_int) -> String {
        // SAFETY: each gives a static string, or fails.
        let [name, meaning] = unsafe {
            [output(|it| self.0.error_name(code, it)), output(|it| self.0.error_text(code, it))]
                .map(|pointer| text(pointer.unwrap_or(0)))
        };
        name.zip(meaning).map_or(format!("error {code}"), |(name, it)| format!("{name} ({it})"))
    }

    fn read_only_flag(&self) -> Option<c_uint> {
        Some(HOST_REGISTER_READ_ONLY)
    }

    fn shares_managed_memory(&self, device: c_int) -> bool {
        // SAFETY: a query.
        output(|value| unsafe { self.0.attribute(value, CONCURRENT_MANAGED_ACCESS, device) })
            .is_ok_and(|it| it != 0)
    }

    fn identity(&self, device: c_int) -> Status<Identity> {
        // SAFETY: a query of 16 bytes.
        output(|uuid| unsafe { self.0.uuid(uuid, device) })
    }

    fn architecture(&self, device: c_int) -> Option<String> {
        // SAFETY: a query.
        let ask = |which| output(|value| unsafe { self.0.attribute(value, which, device) }).ok();
        Some(format!("sm_{}{}", ask(COMPUTE_CAPABILITY[0])?, ask(COMPUTE_CAPABILITY[1])?))
    }

    fn context(&self, device: c_int) -> Status<usize> {
        // SAFETY: the reference is never released.
        output(|context| unsafe { self.0.retain(context, device) })
    }

    fn enter(&self, context: usize) -> Status<usize> {
        // SAFETY: a context that is retained.
        unsafe { self.0.push(context) }.map(|()| 0)
    }

    fn leave(&self, _: usize) {
        // SAFETY: it undoes the push.
        let _ = output(|context| unsafe { self.0.pop(context) });
    }

    fn enable_peer(&self, context: usize) -> Status {
        // SAFETY: a context that is retained.
        unsafe { self.0.enable_peer(context, 0) }
    }

    fn has_atomics_on(&self, device: c_int, peer: c_int) -> bool {
        let which = P2P_NATIVE_ATOMIC_SUPPORTED;
        // SAFETY: a query.
        output(|it| unsafe { self.0.link_attribute(it, which, device, peer) })
            .is_ok_and(|it| it != 0)
    }

    fn holder(&self, address: usize) -> Result<Option<c_int>> {
        let (mut kind, mut device) = (0, 0);
        let mut which = [POINTER_MEMORY_TYPE, POINTER_DEVICE_ORDINAL];
        let mut values = [&raw mut kind, &raw mut device];
        // SAFETY: both attributes are of four bytes. Memory that CUDA does not know gives zeros.
        unsafe { self.0.pointer(2, which.as_mut_ptr(), values.as_mut_ptr(), address) }.map_err(
            |failure| {
                let action = format!("find out whose memory {address:#x} is");
                Error::system(action, self.describe(failure.code), "Run `diomp doctor`")
            },
        )?;
        Ok((kind == MEMORY_TYPE_DEVICE).then_some(device as c_int))
    }

    unsafe fn copy(&self, rows: &Rows, stream: usize) -> Status {
        let side = |address, pitch| Side {
            memory_type: MEMORY_TYPE_UNIFIED,
            address,
            pitch,
            height: rows.count,
            ..Side::default()
        };
        // The 2D call may refuse, within a device, a pitch that it did not choose itself.
        let copy = || Memcpy3d {
            from: side(rows.from, rows.from_pitch),
            to: side(rows.to, rows.to_pitch),
            extent: [rows.bytes, rows.count, 1],
        };
        // SAFETY: the caller's contract.
        unsafe {
            match rows.count {
                1 => self.0.copy(rows.to, rows.from, rows.bytes, stream),
                _ => self.0.copy_3d(&copy(), stream),
            }
        }
    }

    unsafe fn fill(&self, address: usize, value: u8, bytes: usize, stream: usize) -> Status {
        // SAFETY: the caller's contract.
        unsafe { self.0.fill(address, value, bytes, stream) }
    }
}
