//! `FI_HMEM`: what it takes for the network's card to reach a GPU's memory.

use super::library::Library;
use super::object::{Object, call};
use super::offers::{Offer, Offers};
use super::sys::*;
use crate::Choice;
use diomp_base::{Bytes, Error, ErrorKind, Result};
use diomp_device::gpu::{Gpu, Vendor};
use std::ffi::{CString, c_int};

/// From libfabric 1.18, which is later than the headers of `sys`. Before, it is an unknown option.
const FI_OPT_CUDA_API_PERMITTED: c_int = 10;

pub fn describe(gpu: &Gpu, attributes: &mut fi_mr_attr) {
    attributes.iface = match gpu.vendor() {
        Vendor::Cuda => FI_HMEM_CUDA,
        Vendor::Hip => FI_HMEM_ROCR,
    };
    // For either vendor, the union starts with this int.
    attributes.device.cuda = gpu.ordinal() as c_int;
}

#[cold]
pub fn refusal(gpu: &Gpu, library: &Library, code: c_int, bytes: usize) -> Error {
    let (option, module) = match gpu.vendor() {
        Vendor::Cuda => ("--with-cuda", "Load the nvidia-peermem module"),
        Vendor::Hip => ("--with-rocr", "Use an amdgpu module with PeerDirect"),
    };
    let remedy = match -code {
        libc::ENOSYS => format!("Use a libfabric built {option}, and leave FI_HMEM unset"),
        _ => format!("{module}, and check that the GPU's BAR has room"),
    };
    let action = format!("register {} of a GPU's memory with the network", Bytes(bytes));
    Error::system(action, library.describe(code), remedy)
}

impl Choice {
    /// Gives `take` the same provider and interface as `plain`, with `FI_HMEM`.
    pub(crate) fn with_gpus<T>(
        &self,
        plain: Offer,
        take: impl FnOnce(Offer) -> Result<T>,
    ) -> Result<T> {
        if !self.gpu_memory {
            return Err(not_asked_for());
        }
        let wanted = plain.candidate();
        let name = CString::new(&*wanted.provider).unwrap_or_default();
        let offers = Offers::query(Library::get()?, Some(&name), true)?;
        let offer = offers.iter().find(|offer| offer.candidate() == wanted && offer.reaches_gpus());
        take(offer.ok_or_else(|| {
            Error::new(
                ErrorKind::System,
                format!("{} on {} does not offer FI_HMEM", wanted.provider, wanted.interface),
                "Use cxi, efa or verbs, from a libfabric built --with-cuda or --with-rocr, and \
                 with verbs load the GPU's peer-memory module",
            )
        })?)
    }
}

pub fn not_asked_for() -> Error {
    let cause = "no GPU's driver was found when the network was opened";
    Error::new(ErrorKind::System, cause, "Put its folder in LD_LIBRARY_PATH")
}

/// Without GPUDirect RDMA, efa would copy each packet with a blocking CUDA call. That is slower
/// than diomp's own pipeline, and might wait for a kernel that waits for the network.
///
/// cxi is not asked. It always uses RDMA, except for writes of a few bytes, and yet refuses unless
/// GDRCopy is installed.
pub fn forbid_cuda_calls(endpoint: &Object<fid_ep>, provider: &str) -> Result<()> {
    if provider == "cxi" {
        return Ok(());
    }
    let (level, is_permitted) = (FI_OPT_ENDPOINT as c_int, false);
    let value = (&raw const is_permitted).cast();
    // SAFETY: the endpoint is open, and the option is a bool.
    let code =
        unsafe { call!(endpoint.get(), ops.setopt(level, FI_OPT_CUDA_API_PERMITTED, value, 1)) };
    // Any other failure means an older libfabric, or one that does not use CUDA here.
    if code != -libc::EOPNOTSUPP {
        return Ok(());
    }
    let cause = "it reaches a GPU's memory only by copying it";
    Err(Error::new(ErrorKind::System, cause, "Turn on GPUDirect RDMA for this network card"))
}
