//! The host's half of `diomp/kernel.h`: it tells images where to ask, and answers.

mod directive;
mod requests;

use crate::process::runtime;
use diomp_base::MAX_DEVICES;
use diomp_runtime::kernels::Kernels;
use diomp_runtime::{Layout, Result, Runtime, Space, gpu};
use parking_lot::RwLock;

const STATE: &[u8] = b"ompx_kernel_state";
/// Under `requires unified_shared_memory` an image has only a pointer to it.
const POINTER_TO_STATE: &[u8] = b"ompx_kernel_state_decl_tgt_ref_ptr";
/// An image holds this if a kernel in it does more than ask for its rank.
const MARK: &[u8] = b"diomp: kernels ask their host";

/// Each with its runtime, since `ompx_init_with` starts another.
type Servers = [Option<(&'static Runtime, &'static Kernels)>; MAX_DEVICES];
static SERVERS: RwLock<Servers> = RwLock::new([None; MAX_DEVICES]);

/// The variable by which an image's kernels find their host.
#[derive(Clone, Copy)]
pub struct State {
    pub host: usize,
    is_pointer: bool,
}

impl State {
    pub fn recognize(name: &[u8], host: usize) -> Option<Self> {
        [STATE, POINTER_TO_STATE]
            .contains(&name)
            .then_some(Self { host, is_pointer: name == POINTER_TO_STATE })
    }

    /// # Safety
    /// `copy` is the variable's on `device`.
    pub unsafe fn fill(self, device: usize, copy: usize) -> Result<()> {
        let (runtime, space) = (runtime(), Space::Device(device));
        let [table, mailbox] = match gpu::has_calling_kernels() {
            true => server(runtime, device)?.addresses(),
            false => [0; 2],
        };
        let state = [runtime.job().rank(), runtime.job().size(), table, mailbox];
        let write = |to, words: &[usize]| {
            let target = runtime.memory().segment(space).device();
            // SAFETY: the caller's contract, or a block of that size.
            unsafe { target.upload(to, words.as_ptr() as usize, size_of_val(words)) }
        };
        if self.is_pointer {
            let block = runtime.memory().allocate(space, Layout::of_size(size_of_val(&state)))?;
            write(block.address(), &state);
            write(copy, &[block.address()]);
        } else {
            write(copy, &state);
        }
        Ok(())
    }
}

/// Call it for each image of a binary that has a [`State`]. Bitcode hides the mark.
pub fn notice_image(bytes: &[u8], is_bitcode: bool) {
    // SAFETY: a search within two slices.
    let found = unsafe {
        libc::memmem(bytes.as_ptr().cast(), bytes.len(), MARK.as_ptr().cast(), MARK.len())
    };
    if is_bitcode || !found.is_null() {
        gpu::expect_calling_kernels();
    }
}

#[inline]
pub fn serve_during<T>(device: usize, launch: impl FnOnce() -> T) -> T {
    match gpu::has_calling_kernels().then(|| SERVERS.read()[device]).flatten() {
        Some((_, kernels)) => kernels.serve_during(launch),
        None => launch(),
    }
}

fn server(runtime: &'static Runtime, device: usize) -> Result<&'static Kernels> {
    let slot = &mut SERVERS.write()[device];
    match *slot {
        Some((owner, kernels)) if std::ptr::eq(owner, runtime) => Ok(kernels),
        _ => Ok(slot.insert((runtime, Kernels::start(runtime, device, requests::answer)?)).1),
    }
}
