//! Where memory is.

use crate::Result;
use crate::error::call;
use crate::process::end_before_present_handlers;
use diomp_base::MAX_DEVICES;
use diomp_runtime::gpu::{self, Gpu, Gpus, Vendor};
use diomp_runtime::{self as inner, Error, Runtime, Space, process};
use std::fmt;
use std::sync::OnceLock;

/// Where a buffer's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The host's memory.
    Host,
    /// The CPU device. Its memory is apart from the host's, and is counted and capped
    /// (`DIOMP_DEVICE_MEMORY`) as a GPU's is, but Rust code can use it as slices.
    Cpu,
    /// A card of NVIDIA's or AMD's, by its driver's ordinal. The driver is loaded at first use.
    ///
    /// Rust code cannot use its memory as slices. Pass [`View::as_ptr`](crate::View::as_ptr) to a
    /// kernel in the card's primary context, as cudarc's is, and wait for the kernel before the
    /// view's borrow ends.
    Gpu(usize),
}

impl Device {
    /// This rank's own GPU. The ranks of a node take its cards in turn.
    ///
    /// ```
    /// use diomp::Device;
    ///
    /// let device = Device::own_gpu().unwrap_or(Device::Cpu);
    /// assert_eq!(diomp::Buffer::from_view(device, &[1, 2, 3])?.to_vec()?, [1, 2, 3]);
    /// # diomp::Result::Ok(())
    /// ```
    #[track_caller]
    pub fn own_gpu() -> Result<Self> {
        call("Device::own_gpu", |runtime| {
            let job = runtime.job();
            Ok(Self::Gpu(job.topology().seat_of(job.rank()) % gpus()?.len()))
        })
    }

    /// The GPUs that this rank sees. It is an error, which says why, if there are none.
    #[track_caller]
    pub fn gpus() -> Result<Vec<Self>> {
        call("Device::gpus", |_| Ok((0..gpus()?.len()).map(Self::Gpu).collect()))
    }

    /// For a device that has been through [`Self::prepare`].
    pub(crate) fn space(self) -> Space {
        match self {
            Self::Host => Space::Host,
            Self::Cpu => Space::Device(0),
            Self::Gpu(ordinal) => Space::Device(ordinal + 1),
        }
    }

    /// Readies it for an allocation of `bytes`, which idle windows of tiled data give way to.
    pub(crate) fn prepare(self, runtime: &'static Runtime, bytes: usize) -> inner::Result<Space> {
        if let Self::Gpu(ordinal) = self {
            let all = gpus()?;
            let gpu = all.get(ordinal).ok_or_else(|| {
                let cause = format!("there is no GPU {ordinal}: this rank has {}", all.len());
                Error::argument(cause, "Use Device::own_gpu, or one of Device::gpus")
            })?;
            runtime.use_gpu(ordinal + 1, gpu)?;
        }
        if self == Self::Cpu && runtime.memory().segment(self.space()).room(bytes) < bytes {
            runtime.environment(0).smart().evict_idle();
        }
        Ok(self.space())
    }

    #[inline]
    pub(crate) fn is_gpu(self) -> bool {
        matches!(self, Self::Gpu(_))
    }

    /// What ranks must agree on, as each has its own card.
    pub(crate) fn kind(self) -> String {
        if self.is_gpu() { "a GPU".into() } else { self.to_string() }
    }

    #[inline]
    pub(crate) fn check_addressable(self) -> inner::Result<()> {
        #[cold]
        fn refusal(device: Device) -> Error {
            Error::argument(
                format!("Rust code cannot reach the memory of {device}"),
                "Copy it to the host, or pass its pointer to a kernel",
            )
        }
        if self.is_gpu() { Err(refusal(self)) } else { Ok(()) }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("the host"),
            Self::Cpu => f.write_str("the CPU device"),
            Self::Gpu(ordinal) => write!(f, "GPU {ordinal}"),
        }
    }
}

fn gpus() -> inner::Result<&'static [Gpu]> {
    static ADOPTED: OnceLock<inner::Result<()>> = OnceLock::new();
    ADOPTED.get_or_init(adopt).clone()?;
    Ok(&gpu::all()[..gpu::all().len().min(MAX_DEVICES - 1)])
}

fn adopt() -> inner::Result<()> {
    let gpus = match Vendor::ALL.map(Gpus::find) {
        [Ok(gpus), Err(_)] | [Err(_), Ok(gpus)] => gpus,
        [Err(cuda), Err(hip)] => return Err(if Vendor::Hip.is_installed() { hip } else { cuda }),
        [Ok(_), Ok(_)] => return Err(gpu::two_vendors()),
    };
    gpus.adopt(|call, error| process::end_job(call, error));
    // The driver shuts down at exit, and other ranks may need this one's memory until they end.
    end_before_present_handlers();
    Ok(())
}
