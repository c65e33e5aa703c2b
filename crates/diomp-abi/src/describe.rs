//! What `diomp bench` asks, to name what it measures. It is in no header.

use crate::process::runtime;
use diomp_runtime::gpu;
use serde_json::json;

/// Writes JSON about this rank and its global memory at `address`, if `room` bytes hold it. Returns
/// the length.
#[unsafe(no_mangle)]
unsafe extern "C" fn diomp_describe(address: usize, text: *mut u8, room: usize) -> usize {
    let job = runtime().job();
    let description = json!({
        "host": job.topology().host_of(job.rank()),
        "node": job.node(),
        "network": job.network().map(|network| network.name()),
        "gpu": gpu::of_chunk(address).map(ToString::to_string),
        "is_registered": job.network().is_some_and(|network| network.is_exposed(address, 1)),
    });
    let description = description.to_string();
    if description.len() <= room {
        // SAFETY: the caller gives `room` bytes at `text`.
        unsafe { text.copy_from_nonoverlapping(description.as_ptr(), description.len()) };
    }
    description.len()
}
