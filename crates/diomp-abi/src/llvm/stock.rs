//! The functions of the real libomptarget and libomp, which stand behind this library.

use super::types::{Binary, Ident, KernelArgs};
use crate::failure::OrEnd;
use diomp_base::LLVM_VERSIONS;
use diomp_runtime::{Error, Result};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;

const KERNEL: &CStr = c"__tgt_target_kernel";

pub type TaskEntry = unsafe extern "C" fn(thread: i32, task: *mut c_void) -> i32;

#[rustfmt::skip]
pub struct Stock {
    /// LLVM's major version.
    pub version: u32,
    pub register_lib: unsafe extern "C" fn(*const Binary),
    pub unregister_lib: unsafe extern "C" fn(*const Binary),
    pub kernel: unsafe extern "C" fn(*const Ident, i64, i32, i32, usize, *mut KernelArgs) -> c_int,
    pub data_begin: unsafe extern "C" fn(*const Ident, i64, i32, usize, usize, usize, usize, usize, usize),
    pub mapped_ptr: unsafe extern "C" fn(usize, c_int) -> usize,
    pub target_alloc: extern "C" fn(usize, c_int) -> usize,
    pub target_free: unsafe extern "C" fn(usize, c_int),
    /// Missing from LLVM 19.
    pub is_accessible: Option<unsafe extern "C" fn(usize, usize, c_int) -> c_int>,
    pub device_count: extern "C" fn() -> c_int,
    pub default_device: extern "C" fn() -> c_int,
    pub set_default_device: extern "C" fn(c_int),
    pub set_defaults: unsafe extern "C" fn(*const c_char),
    pub block_milliseconds: extern "C" fn() -> c_int,
    pub set_block_milliseconds: extern "C" fn(c_int),
    pub in_explicit_task: extern "C" fn() -> c_int,
    pub nesting_level: extern "C" fn() -> c_int,
    pub max_threads: extern "C" fn() -> c_int,
    pub thread_limit: extern "C" fn() -> c_int,
    pub team_size: extern "C" fn() -> c_int,
    pub team_member: extern "C" fn() -> c_int,
    pub league_size: extern "C" fn() -> c_int,
    pub league_member: extern "C" fn() -> c_int,
    pub barrier: unsafe extern "C" fn(*const Ident, i32),
    pub push_threads: unsafe extern "C" fn(*const Ident, i32, i32),
    pub fork: unsafe extern "C" fn(*const Ident, i32, *const c_void, ...),
    pub serialize: unsafe extern "C" fn(*const Ident, i32),
    pub end_serialized: unsafe extern "C" fn(*const Ident, i32),
    pub fork_teams: unsafe extern "C" fn(*const Ident, i32, *const c_void, ...),
    pub ordered: unsafe extern "C" fn(*const Ident, i32),
    pub end_ordered: unsafe extern "C" fn(*const Ident, i32),
    pub push_teams: unsafe extern "C" fn(*const Ident, i32, i32, i32),
    pub offload_policy: extern "C" fn() -> c_int,
    pub thread_number: unsafe extern "C" fn(*const Ident) -> i32,
    pub task_alloc: unsafe extern "C" fn(*const Ident, i32, i32, usize, usize, TaskEntry) -> *mut c_void,
    pub dependence_wait: unsafe extern "C" fn(*const Ident, i32, i32, *mut c_void, i32, usize),
    pub task_wait: unsafe extern "C" fn(*const Ident, i32) -> i32,
    pub proxy_complete: unsafe extern "C" fn(i32, usize),
    pub proxy_complete_in_team: unsafe extern "C" fn(usize),
    pub target_task_alloc: unsafe extern "C" fn(*const Ident, i32, i32, usize, usize, TaskEntry, i64) -> *mut c_void,
    pub task_submit: unsafe extern "C" fn(*const Ident, i32, *mut c_void, i32, *mut c_void, i32, usize) -> i32,
}

#[inline]
pub fn stock() -> &'static Stock {
    static STOCK: OnceLock<Stock> = OnceLock::new();
    // Loaded outside the cell's lock: a thread inside `dlopen` may come here too.
    STOCK.get().unwrap_or_else(|| {
        let loaded = Stock::load().or_end("start-up");
        STOCK.get_or_init(|| loaded)
    })
}

impl Stock {
    #[cold]
    fn load() -> Result<Self> {
        // SAFETY: a lookup by name.
        let kernel = unsafe { libc::dlsym(libc::RTLD_NEXT, KERNEL.as_ptr()) };
        let Some(path) = library_of(kernel as usize) else {
            let cause = "LLVM's libomptarget is not loaded after libdiomp";
            return Err(Error::system("offload", cause, "Link the program with `diomp cc`"));
        };
        let file = path.to_string_lossy();
        let version = file
            .rsplit_once("libomptarget.so.")
            .and_then(|(_, version)| version.split('.').next()?.parse().ok())
            .filter(|version| LLVM_VERSIONS.contains(version))
            .ok_or_else(|| {
                Error::system(
                    format_args!("use {file}"),
                    "it is from an LLVM whose offloading interface is not known",
                    format!("Rebuild the program with DIOMP_LLVM set to one of {LLVM_VERSIONS:?}"),
                )
            })?;
        // Through this handle, libomptarget's own symbols come first and then libomp's.
        let library = keep_loaded(path);
        // SAFETY: each field's type is that of the function in these versions of LLVM.
        unsafe {
            Ok(Self {
                version,
                register_lib: function(library, c"__tgt_register_lib")?,
                unregister_lib: function(library, c"__tgt_unregister_lib")?,
                kernel: function(library, KERNEL)?,
                data_begin: function(library, c"__tgt_target_data_begin_mapper")?,
                mapped_ptr: function(library, c"omp_get_mapped_ptr")?,
                target_alloc: function(library, c"omp_target_alloc")?,
                target_free: function(library, c"omp_target_free")?,
                is_accessible: function(library, c"omp_target_is_accessible").ok(),
                device_count: function(library, c"omp_get_num_devices")?,
                default_device: function(library, c"omp_get_default_device")?,
                set_default_device: function(library, c"omp_set_default_device")?,
                set_defaults: function(library, c"kmp_set_defaults")?,
                block_milliseconds: function(library, c"kmp_get_blocktime")?,
                set_block_milliseconds: function(library, c"kmp_set_blocktime")?,
                in_explicit_task: function(library, c"omp_in_explicit_task")?,
                nesting_level: function(library, c"omp_get_level")?,
                max_threads: function(library, c"omp_get_max_threads")?,
                thread_limit: function(library, c"omp_get_thread_limit")?,
                team_size: function(library, c"omp_get_num_threads")?,
                team_member: function(library, c"omp_get_thread_num")?,
                league_size: function(library, c"omp_get_num_teams")?,
                league_member: function(library, c"omp_get_team_num")?,
                barrier: function(library, c"__kmpc_barrier")?,
                push_threads: function(library, c"__kmpc_push_num_threads")?,
                fork: function(library, c"__kmpc_fork_call")?,
                serialize: function(library, c"__kmpc_serialized_parallel")?,
                end_serialized: function(library, c"__kmpc_end_serialized_parallel")?,
                fork_teams: function(library, c"__kmpc_fork_teams")?,
                ordered: function(library, c"__kmpc_ordered")?,
                end_ordered: function(library, c"__kmpc_end_ordered")?,
                push_teams: function(library, c"__kmpc_push_num_teams")?,
                offload_policy: function(library, c"__kmpc_get_target_offload")?,
                thread_number: function(library, c"__kmpc_global_thread_num")?,
                task_alloc: function(library, c"__kmpc_omp_task_alloc")?,
                dependence_wait: function(library, c"__kmpc_omp_wait_deps")?,
                task_wait: function(library, c"__kmpc_omp_taskwait")?,
                proxy_complete: function(library, c"__kmpc_proxy_task_completed")?,
                proxy_complete_in_team: function(library, c"__kmpc_proxy_task_completed_ooo")?,
                target_task_alloc: function(library, c"__kmpc_omp_target_task_alloc")?,
                task_submit: function(library, c"__kmpc_omp_task_with_deps")?,
            })
        }
    }
}

/// # Safety
/// `F` is the type of a pointer to the function.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Result<F> {
    // SAFETY: a lookup by name.
    let address = unsafe { libc::dlsym(library, name.as_ptr()) };
    if library.is_null() || address.is_null() {
        let action = format!("find {}", name.to_string_lossy());
        return Err(Error::system(action, "LLVM's OpenMP libraries lack it", "Run `diomp doctor`"));
    }
    // SAFETY: the caller's contract.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

/// The path of the loaded file that holds `address`, for as long as that stays loaded.
pub fn library_of(address: usize) -> Option<&'static CStr> {
    let path = look_up(address)?.dli_fname;
    // SAFETY: the loader's string.
    (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })
}

/// The same in every process that loads that file.
pub fn offset_in_library(address: usize) -> Option<usize> {
    look_up(address).map(|info| address - info.dli_fbase as usize)
}

fn look_up(address: usize) -> Option<libc::Dl_info> {
    // SAFETY: `dladdr` fills `info` when it succeeds, and dereferences nothing.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0).then_some(info)
    }
}

/// Takes a reference to a library that is loaded already, and never drops it.
pub fn keep_loaded(path: &CStr) -> *mut c_void {
    // SAFETY: with `RTLD_NOLOAD` no code is loaded or run.
    unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
}

/// If libomptarget's symbols won, maps would bypass global memory without a sign.
pub fn check_link_order() -> Result<()> {
    // SAFETY: a lookup by name.
    let winner = library_of(unsafe { libc::dlsym(libc::RTLD_DEFAULT, KERNEL.as_ptr()) } as usize);
    let ours = library_of(check_link_order as *const () as usize);
    match winner {
        Some(winner) if Some(winner) != ours => Err(Error::system(
            "handle this program's `map` clauses",
            format_args!("{} was loaded ahead of libdiomp", winner.to_string_lossy()),
            format!(
                "Link the main program with `diomp cc`, or start it with LD_PRELOAD={}",
                ours.unwrap_or(c"libdiomp.so").to_string_lossy()
            ),
        )),
        _ => Ok(()),
    }
}
