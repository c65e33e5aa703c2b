//! All that depends on LLVM's offloading ABI. We keep the data; libomptarget launches kernels.

mod check;
mod clauses;
mod data_regions;
mod detached;
mod device_arrays;
pub mod devices;
mod direct;
mod directives;
mod fortran;
mod gpus;
mod host;
mod images;
mod kernel;
mod launch;
mod litter;
mod loaded;
mod memcpy;
mod read_only;
mod routines;
mod source;
mod stock;
mod strided;
mod target;
pub mod task;
mod types;

pub use detached::detached;
pub use host::OPENMP;
pub use images::forget_devices;
pub use litter::{remove_empty_host_runtime_file, remove_host_runtime_file, remove_image_files};
pub use loaded::{is_in_device_image, keep_device_images};
pub use stock::{check_link_order, stock};
pub use types::Ident;
