//! Ranks, collective allocations and the naming of peers' memory.

use crate::failure::{OrEnd, status};
use crate::llvm::devices;
use crate::process::runtime;
use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn omp_get_rank_num() -> c_int {
    let job = runtime().job();
    job.check_launcher().or_end("omp_get_rank_num");
    job.rank() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_ranks() -> c_int {
    let job = runtime().job();
    job.check_launcher().or_end("omp_get_num_ranks");
    job.size() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn ompx_alloc(bytes: usize) -> usize {
    runtime().alloc(bytes).or_return("ompx_alloc", |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_target_alloc(bytes: usize, device: c_int) -> usize {
    runtime().alloc_on(devices::space(device), bytes).or_return("ompx_target_alloc", |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_free(address: usize) -> c_int {
    status("ompx_free", runtime().free(address))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_share(address: usize, group: usize) -> c_int {
    status("ompx_share", runtime().with_group(group, |group| runtime().share(address, group)))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_ptr(address: usize, rank: c_int) -> usize {
    runtime().peer_pointer(address, rank).or_return("ompx_ptr", |_| 0)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_remote_device(rank: c_int, device: c_int) -> c_int {
    let number = runtime().check_rank(rank).and_then(|rank| devices::remote_number(rank, device));
    number.or_return("ompx_remote_device", |_| devices::INVALID)
}
