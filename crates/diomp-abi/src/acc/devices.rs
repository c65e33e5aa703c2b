//! OpenACC's device types and numbers, in terms of OpenMP's devices.

use super::current;
use crate::failure::{self, OrEnd};
use crate::llvm::devices::{device_count, set_default, space};
use crate::process::runtime;
use diomp_base::MAX_DEVICES;
use diomp_runtime::gpu::Vendor;
use diomp_runtime::{Error, Result, Space};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int};
use std::sync::atomic::{AtomicBool, Ordering};

/// The names of `acc_device_t`, in order.
const TYPES: [&str; 7] = ["none", "default", "host", "not_host", "nvidia", "radeon", "multicore"];
const NONE: c_int = 0;
const DEFAULT: c_int = 1;
const HOST: c_int = 2;
const NOT_HOST: c_int = 3;
const NVIDIA: c_int = 4;
const RADEON: c_int = 5;
const MULTICORE: c_int = 6;

/// An OpenMP device. None is the host.
type Device = Option<usize>;

fn segment_gpu(device: usize) -> Option<&'static diomp_runtime::gpu::Gpu> {
    runtime().memory().segment(Space::Device(device)).gpu()
}

fn type_of(device: Device) -> Result<c_int> {
    let Some(device) = device else { return Ok(HOST) };
    // Loading a device is what identifies it.
    if !diomp_runtime::gpu::all().is_empty() {
        space(device as c_int)?;
    }
    Ok(match segment_gpu(device).map(|gpu| gpu.vendor()) {
        Some(Vendor::Cuda) => NVIDIA,
        Some(Vendor::Hip) => RADEON,
        None => MULTICORE,
    })
}

fn current_device() -> Result<Device> {
    Ok(current()?.map(|it| it.device))
}

fn all_of(kind: c_int) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    match kind {
        NONE => {}
        HOST => devices.push(None),
        DEFAULT if device_count() == 0 => devices.push(None),
        DEFAULT..=MULTICORE => {
            for device in (0..MAX_DEVICES.min(device_count() as usize)).map(Some) {
                let matches = matches!(kind, DEFAULT | NOT_HOST) || type_of(device)? == kind;
                devices.extend(matches.then_some(device));
            }
        }
        _ => {
            return Err(Error::argument(
                format!("{kind} is no device type"),
                "Pass an acc_device_t",
            ));
        }
    }
    Ok(devices)
}

fn numbered(number: c_int, kind: c_int) -> Result<Device> {
    let devices = all_of(kind)?;
    devices.get(number as usize).copied().ok_or_else(|| {
        let (name, count) = (TYPES[kind as usize], devices.len());
        let cause =
            format!("there is no device {number} of the type `{name}`: this rank has {count}");
        Error::argument(cause, "Ask acc_get_num_devices how many there are")
    })
}

pub fn numbered_like_current(number: c_int) -> Result<Device> {
    numbered(number, type_of(current_device()?)?)
}

/// The device that this thread used before it turned to the host, or else the rank's own.
static LAST_DEVICE: Mutex<Device> = Mutex::new(None);

/// A negative `number` keeps the current device if it is of that type.
fn choose(number: c_int, kind: c_int) -> Result<()> {
    let now = current_device()?;
    let kind = if kind == NONE { type_of(now)? } else { kind };
    let devices = all_of(kind)?;
    if devices.is_empty() {
        // OpenACC leaves this open, and programs written for one vendor name its type.
        let cause = format!("this rank has no device of the type `{}`", TYPES[kind as usize]);
        let remedy = "It stays with its current device; --offload-arch builds for a GPU";
        failure::print("setting the device", &Error::argument(cause, remedy));
        return Ok(());
    }
    let last = &mut *LAST_DEVICE.lock();
    *last = now.or(*last);
    let usual = if devices.contains(last) { *last } else { devices[0] };
    let device = if number < 0 { usual } else { numbered(number, kind)? };
    set_default(device.map_or_else(device_count, |device| device as c_int));
    Ok(())
}

/// A constructor in each translated file calls it, once the images have given the program devices.
#[unsafe(no_mangle)]
pub extern "C" fn ompx_acc_start() {
    // Not a `Once`, as applying the settings comes back here.
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if !HAS_BEGUN.load(Ordering::Relaxed) && !HAS_BEGUN.swap(true, Ordering::Relaxed) {
        apply_settings().or_end("start-up");
    }
}

fn apply_settings() -> Result<()> {
    let setting = |name| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
    let kind = setting("ACC_DEVICE_TYPE").map(|text| {
        let name = text.trim().to_ascii_lowercase();
        TYPES.iter().position(|it| *it == name).filter(|at| *at > 0).ok_or_else(|| {
            let remedy = format!("Set it to one of {}", TYPES[1..].join(", "));
            Error::argument(format!("ACC_DEVICE_TYPE: {text:?} is no device type"), remedy)
        })
    });
    let number = setting("ACC_DEVICE_NUM").map(|text| {
        let cause = format!("ACC_DEVICE_NUM: {text:?} is no device number");
        text.trim().parse::<u16>().map_err(|_| Error::argument(cause, "Give a whole number"))
    });
    match (kind.transpose()?, number.transpose()?) {
        (None, None) => Ok(()),
        (kind, number) => choose(number.map_or(-1, c_int::from), kind.unwrap_or(0) as c_int),
    }
}

/// Mappings stay after a shutdown, since OpenMP and other ranks may use them.
fn start_or_stop(starts: bool, number: Option<c_int>, kind: c_int) -> Result<()> {
    let now = current_device()?;
    let kind = if kind == NONE { type_of(now)? } else { kind };
    let all = all_of(kind)?;
    let devices = match number.filter(|number| *number >= 0 && !all.is_empty()) {
        Some(number) => vec![numbered(number, kind)?],
        None if starts && all.contains(&now) => vec![now],
        None if starts => all.into_iter().take(1).collect(),
        None => all,
    };
    for device in devices.into_iter().flatten() {
        match starts {
            true => drop(space(device as c_int)?),
            false => {
                runtime().queues().unfinished(Some(device)).into_iter().for_each(|it| it.wait())
            }
        }
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_acc_device(verb: c_int, kind: c_int, has_number: c_int, number: c_int) {
    let number = (has_number != 0).then_some(number);
    match verb {
        0 => start_or_stop(true, number, kind).or_end("acc init"),
        1 => start_or_stop(false, number, kind).or_end("acc shutdown"),
        _ => choose(number.unwrap_or(-1), kind).or_end("acc set"),
    }
}

macro_rules! routines {
    ($($name:ident($($argument:ident),*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($argument: c_int),*) $(-> $result)? {
            $body.or_end(stringify!($name))
        }
    )*};
}

routines! {
    acc_get_num_devices(kind) -> c_int = all_of(kind).map(|all| all.len() as c_int);
    acc_get_device_type() -> c_int = current_device().and_then(type_of);
    acc_get_device_num(kind) -> c_int = number_within(kind);
    acc_set_device_type(kind) = choose(-1, kind);
    acc_set_device_num(number, kind) = choose(number, kind);
    acc_init(kind) = start_or_stop(true, None, kind);
    acc_init_device(number, kind) = start_or_stop(true, Some(number), kind);
    acc_shutdown(kind) = start_or_stop(false, None, kind);
    acc_shutdown_device(number, kind) = start_or_stop(false, Some(number), kind);
    acc_get_property(number, kind, property) -> usize =
        numbered(number, kind).and_then(|device| amount(device, property));
    acc_get_property_string(number, kind, property) -> *const c_char =
        numbered(number, kind).and_then(|device| description(device, property));
}

fn number_within(kind: c_int) -> Result<c_int> {
    let (all, now) = (all_of(kind)?, current_device()?.or(*LAST_DEVICE.lock()));
    let number = all.iter().position(|device| *device == now).or(all.first().map(|_| 0));
    Ok(number.map_or(-1, |number| number as c_int))
}

fn amount(device: Device, property: c_int) -> Result<usize> {
    let segment =
        runtime().memory().segment(device.map_or(Ok(Space::Host), |it| space(it as c_int))?);
    // SAFETY: two queries.
    let machine =
        unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    let total = segment.gpu().and_then(|gpu| gpu.total_memory()).unwrap_or(machine as usize);
    let total = total.min(segment.cap().unwrap_or(total));
    Ok(match property {
        1 => total,
        2 if segment.gpu().is_some() => segment.room(total),
        2 => total.saturating_sub(segment.in_use()),
        6 => usize::from(device.is_none()),
        _ => 0,
    })
}

fn description(device: Device, property: c_int) -> Result<*const c_char> {
    static TEXTS: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());
    let kind = type_of(device)?;
    let text = match (property, device.and_then(segment_gpu)) {
        (3, Some(gpu)) => gpu.to_string(),
        (3, None) => if kind == HOST { "host" } else { "CPU device" }.into(),
        (4, Some(_)) => if kind == NVIDIA { "NVIDIA" } else { "AMD" }.into(),
        (4, None) => "LLVM".into(),
        (5, Some(gpu)) => gpu.vendor().to_string(),
        (5, None) => concat!("diomp ", env!("CARGO_PKG_VERSION")).into(),
        _ => return Ok(std::ptr::null()),
    };
    let (text, mut texts) = (CString::new(text).unwrap_or_default(), TEXTS.lock());
    texts.insert(text.clone());
    Ok(texts.get(&text).map_or(std::ptr::null(), |kept| kept.as_ptr()))
}
