//! What `diomp/compat.h` cannot do in a header: the state that the original DiOMP keeps.

mod average;
mod collective;
mod segment;

use crate::failure::OrEnd;
use crate::llvm::devices;
use crate::process::runtime;
use diomp_runtime::{Arguments, Buffers, Error, Group, LocalBuffers, Name, Result, Space};
use segment::Segment;
use std::ffi::c_int;
use std::sync::OnceLock;

const HOST: c_int = 0;
const ALL_DEVICES: c_int = 1;

struct State {
    /// The program drives all of the rank's devices, and its device numbers mean what they say.
    has_all_devices: bool,
    lock: usize,
    segment: Segment,
}

static STATE: OnceLock<State> = OnceLock::new();

fn state() -> Result<&'static State> {
    STATE.get().ok_or_else(|| {
        Error::argument(
            "the calls of the original DiOMP have not been started",
            "Call __init_diomp or __init_diomp_target first, on every rank",
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompx_compat_start(mode: c_int) {
    let start = || {
        let segment = Segment::create(mode == HOST)?;
        let lock = runtime().alloc(size_of::<u64>())?;
        Ok(State { has_all_devices: mode == ALL_DEVICES, lock, segment })
    };
    let call = if mode == HOST { "__init_diomp" } else { "__init_diomp_target" };
    let state = STATE.get_or_init(|| start().or_end(call));
    if state.has_all_devices != (mode == ALL_DEVICES) {
        let error = Error::argument("this rank has started in another mode", "Start it once");
        Err::<(), _>(error).or_end(call);
    }
}

#[unsafe(no_mangle)]
extern "C" fn ompx_compat_lock() -> usize {
    state().or_end("diomp_lock or diomp_unlock").lock
}

#[unsafe(no_mangle)]
extern "C" fn ompx_compat_on_device(address: usize, device: c_int) -> usize {
    let find = || Ok(copy_on(device_meant(device)?, address)?.unwrap_or(address));
    find().or_end("ompx_dget or ompx_dput")
}

/// None is the host.
fn device_meant(number: c_int) -> Result<Option<usize>> {
    if !state()?.has_all_devices {
        return devices::of_directive(std::ptr::null(), devices::DEFAULT);
    }
    Ok(match devices::space(number)? {
        Space::Host => None,
        Space::Device(device) => Some(device),
    })
}

fn copy_on(device: Option<usize>, host: usize) -> Result<Option<usize>> {
    let Some(device) = device.filter(|_| host != 0) else { return Ok(None) };
    let environment = runtime().environment(device);
    environment.make_whole(host, 1)?;
    Ok(environment.translate(host, 1).inspect(|copy| runtime().note_handed_out(*copy)))
}

/// Each rank's word, in the order of a group of whole ranks.
fn gather(group: &Group, mine: usize) -> Result<Vec<usize>> {
    let mut all = vec![0; group.size()];
    let buffers = Buffers { src: &raw const mine as usize, dst: all.as_mut_ptr() as usize };
    let arguments = Arguments {
        name: Name::Allgather,
        buffers: Ok(LocalBuffers::from_buf([buffers])),
        count: size_of::<usize>(),
        reduction: None,
        root: 0,
    };
    // SAFETY: both buffers have the sizes of this call, and outlive it.
    unsafe { runtime().collective(group, arguments) }?;
    Ok(all)
}
