//! OpenMP's device memory routines, other than the copies.

use super::stock::stock;
use super::task::{self, Dependence};
use super::{devices, images};
use crate::failure::{OrEnd, status, warn};
use crate::process::runtime;
use diomp_map::DataEnvironment;
use diomp_runtime::{Error, Result, Space};
use std::ffi::c_int;
use std::io::Write;

#[unsafe(no_mangle)]
extern "C" fn omp_target_alloc(bytes: usize, device: c_int) -> usize {
    const CALL: &str = "omp_target_alloc";
    let allocate = |space| match space {
        _ if bytes == 0 => 0,
        // SAFETY: always sound.
        Space::Host => (unsafe { libc::malloc(bytes) }) as usize,
        Space::Device(device) => runtime().target_alloc(device, bytes).unwrap_or_else(|error| {
            warn(CALL, &error);
            0
        }),
    };
    devices::space(device).map(allocate).or_return(CALL, |_| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_free(address: usize, device: c_int) {
    let free = || {
        if address == 0 || runtime().target_free(address)? {
            return Ok(());
        }
        // SAFETY: OpenMP's contract. LLVM's own allocation routines pair with this one too.
        unsafe {
            match devices::space(device)? {
                Space::Host => libc::free(address as *mut _),
                Space::Device(_) => (stock().target_free)(address, device),
            }
        }
        Ok(())
    };
    status("omp_target_free", free());
}

fn mapped(address: usize, device: c_int) -> Result<usize> {
    // Null is the standard's answer for a device that does not exist.
    match devices::environment(device) {
        Ok(Some(environment)) if address != 0 => environment
            .make_whole(address, 1)
            .map(|()| environment.translate(address, 1).unwrap_or(0)),
        Ok(None) => Ok(address),
        _ => Ok(0),
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_present(address: usize, device: c_int) -> c_int {
    let is_present =
        || Ok(address != 0 && devices::environment(device)?.is_none_or(|it| it.is_mapped(address)));
    is_present().or_return("omp_target_is_present", |_| false).into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_mapped_ptr(address: usize, device: c_int) -> usize {
    let copy = mapped(address, device).or_return("omp_get_mapped_ptr", |_| 0);
    runtime().note_handed_out(copy);
    copy
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_is_accessible(address: usize, bytes: usize, device: c_int) -> c_int {
    let accessible = |space| match stock().is_accessible {
        _ if address == 0 => 0,
        _ if space == Space::Host || images::is_unified() => 1,
        // SAFETY: a query, which dereferences nothing.
        Some(ask) => unsafe { ask(address, bytes, device) },
        None => 0,
    };
    devices::space(device).map(accessible).or_return("omp_target_is_accessible", |_| 0)
}

/// Returns non-zero if `change` fails, as the standard asks.
fn change_association(
    call: &str,
    device: c_int,
    change: impl FnOnce(&DataEnvironment) -> Result<()>,
) -> c_int {
    let on_host = || Err(Error::argument("the host has no associations", "Pass a device's number"));
    let attempt = |environment: Option<&DataEnvironment>| {
        environment.map_or_else(on_host, change).map_or_else(|error| warn(call, &error), |()| 0)
    };
    devices::environment(device).map(attempt).or_return(call, |code| code)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_associate_ptr(
    host: usize,
    address: usize,
    bytes: usize,
    offset: usize,
    device: c_int,
) -> c_int {
    change_association("omp_target_associate_ptr", device, |environment| {
        let end = host.checked_add(bytes).filter(|_| host != 0 && address != 0 && bytes != 0);
        let end =
            end.ok_or_else(|| Error::argument("a pointer or the size is invalid", "Check them"))?;
        let address = address.wrapping_add(offset);
        runtime().check_local(address, bytes)?;
        // SAFETY: OpenMP's contract.
        unsafe { environment.associate(host..end, address) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn omp_target_disassociate_ptr(host: usize, device: c_int) -> c_int {
    change_association("omp_target_disassociate_ptr", device, |table| table.disassociate(host))
}

unsafe fn memset(address: usize, value: c_int, bytes: usize, device: c_int) -> Result<()> {
    if address == 0 || bytes == 0 {
        return Ok(());
    }
    devices::space(device)?;
    // SAFETY: OpenMP's contract.
    unsafe { runtime().memset(address, value as u8, bytes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memset(
    address: usize,
    value: c_int,
    bytes: usize,
    device: c_int,
) -> usize {
    // SAFETY: OpenMP's contract.
    let result = unsafe { memset(address, value, bytes, device) };
    result.map(|()| address).or_return("omp_target_memset", |_| 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_target_memset_async(
    address: usize,
    value: c_int,
    bytes: usize,
    device: c_int,
    count: c_int,
    objects: *const *const Dependence,
) -> usize {
    const CALL: &str = "omp_target_memset_async";
    // SAFETY: OpenMP's contract, which holds until the task has run.
    let result = unsafe {
        task::dependences(count, objects).map(|dependences| {
            task::spawn(dependences, move || memset(address, value, bytes, device).or_end(CALL));
        })
    };
    result.map(|()| address).or_return(CALL, |_| 0)
}

/// LLVM's extension. Its own tables would show only `declare target` variables.
#[unsafe(no_mangle)]
extern "C" fn ompx_dump_mapping_tables() {
    diomp_runtime::process::stdout::flush();
    for (_, environment) in runtime().environments() {
        let _ = std::io::stdout().write_all(environment.describe().as_bytes());
    }
}
