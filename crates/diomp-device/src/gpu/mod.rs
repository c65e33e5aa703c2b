//! GPUs, through CUDA's driver or HIP. A process uses one vendor's, and copies are valid between
//! any of their memory and the host's, since all share one address space.

mod card;
mod chunk;
mod cuda;
mod cufile;
mod direct;
mod driver;
mod hip;
mod imports;
mod kernels;
mod library;
mod managed;
mod mappings;
pub mod nccl;
mod pinned;
mod rows;
mod sheet;
mod staged;
mod streams;
mod word;

pub use card::Gpu;
pub use cufile::check_cufile;
pub use driver::Vendor;
pub use imports::import;
pub use kernels::{
    around_kernel, expect_calling_kernels, has_calling_kernels, is_running_a_kernel,
    may_synchronize,
};
pub use library::{Failure, Library, Status, output, text};
pub use managed::Managed;
pub use pinned::Pinned;
pub use streams::Then;
pub use word::{admit_kernels, update_word};

use diomp_base::{Error, Result};
use driver::Driver;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use streams::UNFINISHED;

/// Reports a failure that has no call to return to, and ends the job.
pub type Fatal = fn(call: &str, &Error) -> !;

/// The first CUDA that tells the parts of a partitioned card apart.
const OLDEST_CUDA: i32 = 11040;

static IN_USE: OnceLock<(Gpus, Fatal)> = OnceLock::new();

/// One vendor's cards, as this process sees them. There is at least one.
pub struct Gpus {
    pub cards: Vec<Gpu>,
    /// Of CUDA's driver as 12060 for 12.6, and of HIP as 60342134 for 6.3.
    pub version: i32,
}

impl Gpus {
    pub fn find(vendor: Vendor) -> Result<Self> {
        let driver: &Driver = Box::leak(Box::new(Driver::load(vendor)?));
        let api = &driver.api;
        // SAFETY: the start, and two queries.
        let found = || unsafe {
            api.init(0)?;
            let count = output(|count| api.device_count(count))?;
            if count == 0 {
                return Err(Failure { function: "the search for a GPU", code: 100 });
            }
            let cards = (0..count).map(|ordinal| Gpu::new(driver, ordinal));
            Ok(Self {
                cards: cards.collect::<Status<_>>()?,
                version: output(|it| api.version(it))?,
            })
        };
        let gpus = found().map_err(|failure| driver.explain(failure))?;
        gpus.check_cuda(OLDEST_CUDA, "diomp needs").map(|()| gpus)
    }

    /// `who` wants CUDA `version`.
    pub fn check_cuda(&self, version: i32, who: &str) -> Result<()> {
        if self.cards[0].vendor() != Vendor::Cuda || self.version >= version {
            return Ok(());
        }
        let [has, wanted] =
            [self.version, version].map(|v| format!("{}.{}", v / 1000, v % 1000 / 10));
        let cause = format_args!("it is for CUDA {has}, and {who} {wanted}");
        Err(Error::system("use NVIDIA's driver", cause, "Update the driver"))
    }

    /// Makes them the process's GPUs, unless it has some already.
    pub fn adopt(self, fatal: Fatal) {
        IN_USE.get_or_init(|| (self, fatal));
        // Addresses that were taken for the host's may now be a GPU's.
        diomp_base::layout::changed();
    }
}

/// For a process that has found the cards of more than one.
pub fn two_vendors() -> Error {
    Error::argument(
        "this rank sees GPUs of both NVIDIA and AMD, and can use those of only one",
        "Set CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES to nothing",
    )
}

/// By ordinal. There are none unless the program was built for them.
#[inline]
pub fn all() -> &'static [Gpu] {
    IN_USE.get().map_or(&[], |(gpus, _)| &gpus.cards)
}

/// As [`holder`], for an address in global memory.
#[inline]
pub fn of_chunk(address: usize) -> Option<&'static Gpu> {
    all().first().and_then(|_| mappings::find(address)).map(|mapping| mapping.gpu)
}

/// The GPU through which `address` is reached, or None for the host's memory.
pub fn holder(address: usize) -> Result<Option<&'static Gpu>> {
    let Some(any) = all().first() else { return Ok(None) };
    if let Some(gpu) = of_chunk(address) {
        return Ok(Some(gpu));
    }
    Ok(any.driver.dialect.holder(address)?.and_then(|ordinal| all().get(ordinal as usize)))
}

/// How many copies have been started, and not yet found to be done.
#[inline]
pub fn unfinished() -> usize {
    UNFINISHED.load(Relaxed)
}

/// Goes on with whatever has waited for a copy. Returns whether anything had.
pub fn poll() -> bool {
    let mut finished = Vec::new();
    all().iter().for_each(|gpu| gpu.must(gpu.collect(&mut finished)));
    let count = finished.len();
    finished.into_iter().for_each(|then| then());
    UNFINISHED.fetch_sub(count, SeqCst);
    count > 0
}

/// Closes and frees the chunks that are retired. Returns whether it should be called again later.
/// It may wait for the process's kernels.
pub fn tidy() -> bool {
    imports::close_retired() | chunk::free_retired() | managed::free_retired()
}

fn end_job(error: &Error) -> ! {
    let (_, fatal) = IN_USE.get().expect("only GPUs that were adopted are used");
    fatal("the GPU", error)
}
