//! Calls the CPU device's kernels without libomptarget, whose launch costs several times more
//! than mapping a small region does. Any kernel that is not known here still goes through it.

use super::loaded::Image;
use super::stock::library_of;
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::ffi::CString;
use std::sync::LazyLock;

const MOST_ARGUMENTS: usize = 24;

/// A `target` region of a registered binary.
pub struct Region {
    /// The host address by which launches name it.
    pub id: usize,
    pub symbol: CString,
}

/// By device and region. Each device loads its own copy of an image, with its own variables.
static FUNCTIONS: RwLock<FxHashMap<(usize, usize), usize>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// Whether libomptarget reports launches to someone, and so must see them all.
pub fn is_observed() -> bool {
    static OBSERVED: LazyLock<bool> = LazyLock::new(|| {
        let variables = ["LIBOMPTARGET_INFO", "LIBOMPTARGET_PROFILE", "OMP_TOOL_LIBRARIES"];
        // SAFETY: a lookup by name.
        let tool = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"ompt_start_tool".as_ptr()) };
        // libomp has a stand-in of its own.
        let has_tool = library_of(tool as usize)
            .is_some_and(|file| !file.to_string_lossy().contains("libomp"));
        has_tool || variables.iter().any(|name| std::env::var_os(name).is_some())
    });
    *OBSERVED
}

/// The function of `region`, whose own image is among `images`.
pub fn find(region: &Region, images: &[Image]) -> Option<usize> {
    let mut found = images.iter().filter_map(|image| image.symbol(&region.symbol));
    // Which of several is meant, only libomptarget knows.
    found.next().filter(|_| found.next().is_none())
}

pub fn remember(device: usize, region: usize, function: usize) {
    FUNCTIONS.write().insert((device, region), function);
}

pub fn forget(regions: &[Region]) {
    let ids: FxHashSet<usize> = regions.iter().map(|region| region.id).collect();
    FUNCTIONS.write().retain(|(_, id), _| !ids.contains(id));
}

/// Returns false, having done nothing, if libomptarget must launch it.
///
/// # Safety
/// `arguments` are the region's, as device values.
#[inline]
pub unsafe fn launch(device: usize, region: usize, arguments: &[usize]) -> bool {
    /// In the System V convention, a struct this large goes on the stack, word after word.
    #[repr(C)]
    struct OnStack([usize; MOST_ARGUMENTS - 5]);
    /// The first parameter is the launch environment, which code for the CPU does not read.
    type Kernel = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, OnStack);

    if !cfg!(target_arch = "x86_64") || arguments.len() > MOST_ARGUMENTS {
        return false;
    }
    let Some(function) = FUNCTIONS.read().get(&(device, region)).copied() else { return false };
    let mut words = [0; MOST_ARGUMENTS];
    words[..arguments.len()].copy_from_slice(arguments);
    let [a, b, c, d, e, rest @ ..] = words;
    // SAFETY: every parameter of a kernel is a word. The caller owns the stack's arguments in this
    // convention, so those that the kernel does not declare do no harm.
    unsafe { std::mem::transmute::<usize, Kernel>(function)(0, a, b, c, d, e, OnStack(rest)) };
    true
}
