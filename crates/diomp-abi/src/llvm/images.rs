//! The program's device images, and the `declare target` variables and `requires` in them.

use super::direct::{self, Region};
use super::loaded::Image;
use super::stock::{keep_loaded, library_of, stock};
use super::target::Target;
use super::types::{Binary, Entry, Entry19, Entry22, Ident};
use super::{gpus, litter, source};
use crate::failure::OrEnd;
use crate::in_kernel::{self, State};
use crate::process::{runtime, started};
use diomp_base::MAX_DEVICES;
use diomp_runtime::Label;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

/// What a registered binary offers to devices.
struct Contents {
    binary: usize,
    variables: Vec<(Range<usize>, &'static Label)>,
    regions: Vec<Region>,
    kernel_state: Option<State>,
    /// One bit for each device that has loaded its image.
    devices: AtomicU64,
}

impl Contents {
    /// Another thread may have unloaded it meanwhile.
    fn is_among(&self, registered: &[Arc<Self>]) -> bool {
        registered.iter().any(|other| std::ptr::eq(&**other, self))
    }
}

static REGISTERED: Mutex<Vec<Arc<Contents>>> = Mutex::new(Vec::new());
static UNIFIED: AtomicBool = AtomicBool::new(false);
/// Changes with the set of registered binaries.
static EDITION: AtomicU64 = AtomicU64::new(1);
/// The edition that each device has loaded.
static LOADED: [AtomicU64; MAX_DEVICES] = [const { AtomicU64::new(0) }; MAX_DEVICES];

#[inline]
pub fn is_loaded(device: usize) -> bool {
    LOADED.get(device).is_some_and(|loaded| loaded.load(Acquire) == EDITION.load(Acquire))
}

/// Makes every device load its variables again.
pub fn forget_devices() {
    EDITION.fetch_add(1, Release);
}

pub fn any_registered() -> bool {
    !REGISTERED.lock().is_empty()
}

pub fn kernel_name(region: usize) -> Option<String> {
    let registered = REGISTERED.lock();
    let found = registered.iter().flat_map(|it| &it.regions).find(|it| it.id == region)?;
    Some(found.symbol.to_string_lossy().into_owned())
}

pub fn is_unified() -> bool {
    UNIFIED.load(Acquire)
}

/// Has libomptarget load the images, and enters their variables into the device's table.
#[cold]
pub fn load(device: usize) {
    static LOADING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = LOADING.lock();
    let edition = EDITION.load(Acquire);
    if is_loaded(device) {
        return;
    }
    let gpu = gpus::identify(device).or_end(format_args!("device {device}"));
    gpu.map_or(Ok(()), |gpu| runtime().use_gpu(device, gpu))
        .or_end(format_args!("device {device}"));
    let environment = runtime().environment(device);
    if is_unified() {
        environment.unify();
    }
    let binaries = REGISTERED.lock().clone();
    let earlier = Image::all();
    start_empty_construct(std::ptr::null(), device as i64);
    let mut images = Image::all();
    images.retain(|image| !earlier.contains(image));
    if gpu.is_none() {
        learn_kernels(device, &binaries, &images);
        litter::remove_loaded_image_files(&images);
    }
    for contents in &binaries {
        if let Some(state) = contents.kernel_state {
            // SAFETY: a lookup, of the copy that is then filled.
            let filled = unsafe {
                match (stock().mapped_ptr)(state.host, device as i32) {
                    0 => Ok(()),
                    copy => state.fill(device, copy),
                }
            };
            filled.or_end(format_args!("device {device}"));
        }
        for (host, label) in &contents.variables {
            // SAFETY: a lookup.
            let address = unsafe { (stock().mapped_ptr)(host.start, device as i32) };
            let registered = REGISTERED.lock();
            if address != 0 && contents.is_among(&registered) {
                // SAFETY: the variable's copy, which lasts until its binary is unregistered.
                unsafe { environment.declare(host.clone(), address, label) };
            }
        }
    }
    LOADED[device].store(edition, Release);
}

/// Finds the kernels that can be called directly, in the `images` that `device` has just loaded.
fn learn_kernels(device: usize, binaries: &[Arc<Contents>], images: &[Image]) {
    let is_new = |contents: &&Arc<Contents>| {
        contents.devices.fetch_or(1 << device, Release) >> device & 1 == 0
    };
    let new: Vec<_> = binaries.iter().filter(is_new).collect();
    // Otherwise a kernel's own image may be missing, and another's have a kernel of that name.
    if new.len() != images.len() || direct::is_observed() {
        return;
    }
    for contents in new {
        // Before the lock is taken, as the loader has a lock of its own.
        let find = |region: &Region| Some((region.id, direct::find(region, images)?));
        let found: Vec<_> = contents.regions.iter().filter_map(find).collect();
        let registered = REGISTERED.lock();
        if contents.is_among(&registered) {
            // A template's region may be in several binaries, and libomptarget picks the one.
            let others = registered.iter().filter(|other| !Arc::ptr_eq(other, contents));
            let shared: FxHashSet<_> =
                others.flat_map(|other| &other.regions).map(|region| region.id).collect();
            for (region, function) in found.into_iter().filter(|(id, _)| !shared.contains(id)) {
                direct::remember(device, region, function);
            }
        }
    }
}

/// Makes libomptarget load its images, or apply `OMP_TARGET_OFFLOAD` if there is no device.
pub fn start_empty_construct(ident: *const Ident, device: i64) {
    // SAFETY: with no items, the arrays are not read.
    unsafe { (stock().data_begin)(ident, device, 0, 0, 0, 0, 0, 0, 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_register_lib(binary: &Binary) {
    runtime();
    for range in super::read_only::read_only_parts(identity(binary)) {
        diomp_map::note_constants(identity(binary), range);
    }
    // SAFETY: the compiler's descriptor, with entries in the layout of the LLVM it links to.
    unsafe {
        let targets = Target::all_of(binary);
        let no_driver = gpus::prepare_for(&targets).or_end("start-up");
        let (mut variables, mut regions, mut kernel_state) = (Vec::new(), Vec::new(), None);
        for Entry { address, name, size, flags, data } in entries(binary) {
            if flags == Entry::REQUIRES {
                UNIFIED.fetch_or(data & Entry::UNIFIED_SHARED_MEMORY != 0, Release);
            } else if let Some(state) = State::recognize(CStr::from_ptr(name).to_bytes(), address) {
                kernel_state = Some(state);
            } else if size > 0 && address != 0 {
                let label =
                    Label::unplaced(format!("`{}`", CStr::from_ptr(name).to_string_lossy()));
                variables.push((address..address + size, &*Box::leak(Box::new(label))));
            } else if address != 0 {
                regions.push(Region { id: address, symbol: CStr::from_ptr(name).to_owned() });
            }
        }
        if kernel_state.is_some() {
            targets.iter().for_each(|it| in_kernel::notice_image(it.bytes, it.is_bitcode));
        }
        if stock().version == 19 {
            // It follows pointers into every binary it has seen, so `dlclose` must not unmap one.
            library_of(identity(binary)).map(keep_loaded);
        }
        (stock().register_lib)(binary);
        gpus::after_registering(&targets, no_driver).or_end("start-up");
        let mut registered = REGISTERED.lock();
        // An earlier binary may have some of the same regions.
        direct::forget(&regions);
        let devices = AtomicU64::new(0);
        registered.push(Arc::new(Contents {
            binary: identity(binary),
            variables,
            regions,
            kernel_state,
            devices,
        }));
    }
    forget_devices();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_unregister_lib(binary: &Binary) {
    for contents in REGISTERED.lock().extract_if(.., |contents| contents.binary == identity(binary))
    {
        for (_, environment) in started().into_iter().flat_map(|runtime| runtime.environments()) {
            contents.variables.iter().for_each(|(host, _)| environment.undeclare(host.start));
        }
        direct::forget(&contents.regions);
    }
    diomp_map::forget_constants(identity(binary));
    source::forget_labels();
    diomp_trace::forget_callers();
    forget_devices();
    // SAFETY: the descriptor that was registered.
    unsafe { (stock().unregister_lib)(binary) }
}

fn identity(binary: &Binary) -> usize {
    std::ptr::from_ref(binary) as usize
}

unsafe fn entries(binary: &Binary) -> Vec<Entry> {
    unsafe fn decode<T>(binary: &Binary, decode: fn(&T) -> Option<Entry>) -> Vec<Entry> {
        let count = (binary.entries_end as usize - binary.entries_start as usize) / size_of::<T>();
        let entry = |index| {
            // SAFETY: the section is an array of `T`.
            decode(&unsafe { binary.entries_start.cast::<T>().add(index).read_unaligned() })
        };
        (0..count).filter_map(entry).collect()
    }
    // SAFETY: the layout belongs to the version.
    unsafe {
        match stock().version {
            19 => decode(binary, Entry19::decode),
            _ => decode(binary, Entry22::decode),
        }
    }
}
