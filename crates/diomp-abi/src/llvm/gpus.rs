//! Which of OpenMP's devices are GPUs, which cards they are, and what to say if there are none.

use super::devices::OFFLOAD_DISABLED;
use super::stock::stock;
use super::target::Target;
use crate::failure;
use crate::process::{self, runtime};
use diomp_runtime::gpu::{self, Gpu, Gpus, Vendor};
use diomp_runtime::{Error, ErrorKind, Result};
use std::ffi::{CString, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

const DEFAULT_DEVICE: &str = "OMP_DEFAULT_DEVICE";

static HAS_CPU_IMAGE: AtomicBool = AtomicBool::new(false);
static HAS_SAID_WHY_NOT: AtomicBool = AtomicBool::new(false);

fn vendors(targets: &[Target]) -> Vec<Vendor> {
    let is_wanted = |vendor: &Vendor| targets.iter().any(|target| target.vendor == Some(*vendor));
    let mut vendors: Vec<_> = [Vendor::Cuda, Vendor::Hip].into_iter().filter(is_wanted).collect();
    if !vendors.is_empty() && (stock().offload_policy)() == OFFLOAD_DISABLED {
        vendors.clear();
    }
    vendors
}

/// Starts the driver that a binary needs, before libomptarget fails over it with fewer words.
/// Returns why there is none, if so.
pub fn prepare_for(targets: &[Target]) -> Result<Option<Error>> {
    HAS_CPU_IMAGE.fetch_or(targets.iter().any(|target| target.vendor.is_none()), SeqCst);
    let (mut found, mut first_failure) = (Vec::new(), None);
    for vendor in vendors(targets) {
        match Gpus::find(vendor) {
            Ok(gpus) => found.push(gpus),
            Err(error) => drop(first_failure.get_or_insert(error)),
        }
    }
    let Some(gpus) = found.pop() else { return Ok(first_failure) };
    let vendor = gpus.cards[0].vendor();
    if !found.is_empty() || gpu::all().first().is_some_and(|gpu| gpu.vendor() != vendor) {
        return Err(gpu::two_vendors());
    }
    // A driver loads what any toolkit of its own major release has made.
    let newest = targets.iter().filter_map(|target| target.toolkit).max().unwrap_or(0);
    gpus.check_cuda(newest / 1000 * 1000, "this program was built with")?;
    let is_first = gpu::all().is_empty();
    gpus.adopt(|call, error| failure::end_job(call, error));
    if is_first {
        // The driver shuts down at exit, and other ranks may need this one's memory until they end.
        process::end_before_present_handlers();
    }
    Ok(None)
}

/// Checks that libomptarget has taken a GPU for the binary, and chooses the rank's own.
pub fn after_registering(targets: &[Target], no_driver: Option<Error>) -> Result<()> {
    static HAS_CHOSEN: AtomicBool = AtomicBool::new(false);
    if vendors(targets).is_empty() {
        return Ok(());
    }
    let mut devices = Vec::new();
    for device in 0..(stock().device_count)() {
        if !HAS_CPU_IMAGE.load(SeqCst) || !probe(device, diomp_runtime::is_ordinary_memory)? {
            devices.push(device);
        }
    }
    match (no_driver, devices.is_empty()) {
        (Some(why), true) => return go_on_without(why),
        (None, true) => return go_on_without(no_card_fits(targets)),
        // Kernels would run there, on memory that nobody can give them.
        (Some(why), false) => return Err(why),
        (None, false) => {}
    }
    if !HAS_CHOSEN.swap(true, SeqCst) && std::env::var_os(DEFAULT_DEVICE).is_none() {
        let job = runtime().job();
        make_default(devices[job.topology().seat_of(job.rank()) % devices.len()]);
    }
    Ok(())
}

/// The card behind OpenMP's `device`. OpenMP skips cards that the program has no code for, and HIP
/// numbers them in its own way, so the driver is asked about memory that libomptarget allocates.
pub fn identify(device: usize) -> Result<Option<&'static Gpu>> {
    if gpu::all().is_empty() {
        return Ok(None);
    }
    probe(device as c_int, |address| match gpu::holder(address)? {
        None if !(HAS_CPU_IMAGE.load(SeqCst) && diomp_runtime::is_ordinary_memory(address)) => {
            let cause = "LLVM runs kernels on it, but the driver does not know its memory";
            Err(Error::system("use it", cause, "Run `diomp doctor`"))
        }
        holder => Ok(holder),
    })?
}

/// Gives `look` the address of some of the device's memory.
fn probe<T>(device: c_int, look: impl FnOnce(usize) -> T) -> Result<T> {
    let address = (stock().target_alloc)(1, device);
    if address == 0 {
        let cause = format!("LLVM cannot allocate a byte on device {device}");
        return Err(Error::new(ErrorKind::Memory, cause, "See what else uses the GPU's memory"));
    }
    let seen = look(address);
    // SAFETY: it has just been allocated.
    unsafe { (stock().target_free)(address, device) };
    Ok(seen)
}

fn make_default(device: c_int) {
    if device != 0 {
        let setting = CString::new(format!("{DEFAULT_DEVICE}={device}")).unwrap_or_default();
        // SAFETY: a C string. That is for the threads to come, and the other call for this one.
        unsafe { (stock().set_defaults)(setting.as_ptr()) };
        (stock().set_default_device)(device);
    }
}

fn no_card_fits(targets: &[Target]) -> Error {
    let built: Vec<_> =
        targets.iter().filter_map(|target| target.architecture.as_deref()).collect();
    let card = &gpu::all()[0];
    let architecture = card.architecture();
    let found = architecture.as_ref().map_or(String::new(), |it| format!(", which is {it}"));
    Error::new(
        ErrorKind::System,
        format!(
            "the program is built for {}, and LLVM cannot run that on {card}{found}",
            built.join(" and ")
        ),
        format!("Build it with --offload-arch={}", architecture.as_deref().unwrap_or("native")),
    )
}

/// OpenMP lets a program run without its devices, unless it is told otherwise.
fn go_on_without(why: Error) -> Result<()> {
    let policy = std::env::var("OMP_TARGET_OFFLOAD").unwrap_or_default();
    if policy.trim().eq_ignore_ascii_case("mandatory") {
        return Err(why);
    }
    if !HAS_SAID_WHY_NOT.swap(true, SeqCst) {
        let place = if HAS_CPU_IMAGE.load(SeqCst) { "the CPU device" } else { "the host" };
        failure::print(format_args!("no GPU, so target regions run on {place}"), &why);
    }
    Ok(())
}
