//! OpenACC's data routines. On the host, which has no copies, most do nothing.

use super::current;
use super::devices::numbered_like_current;
use super::queues::{SYNC, destination};
use crate::failure::{OrEnd, warn};
use crate::llvm::devices::{Destination, space};
use crate::process::runtime;
use diomp_map::{DataEnvironment, Item, Items, Modifiers, Reach, Role};
use diomp_runtime::{Endpoint, Error, ErrorKind, Label, Memcpy, Result, Shape, Space};
use std::ffi::c_int;
use std::sync::LazyLock;

/// Ranks match these buffers by their order, like those of `omp_target_alloc`.
static LABEL: LazyLock<Label> = LazyLock::new(|| {
    const ITEM: &str = "the range given to an OpenACC routine";
    Label::new(ITEM, Some(ITEM))
});

fn environment() -> Result<Option<&'static DataEnvironment>> {
    Ok(current()?.map(|it| runtime().environment(it.device)))
}

fn device_address(environment: Option<&DataEnvironment>, host: usize) -> Result<usize> {
    let Some(environment) = environment.filter(|_| host != 0) else { return Ok(host) };
    environment.make_whole(host, 0)?;
    let unmapped = if environment.is_unified() { host } else { 0 };
    Ok(environment.translate(host, 0).unwrap_or(unmapped))
}

type Verb = fn(&DataEnvironment, Items) -> Result<()>;

fn enter(environment: &DataEnvironment, items: Items) -> Result<()> {
    runtime().gather_for(environment, items);
    environment.enter(items, Reach::EveryRank)
}

/// # Safety
/// The range is the program's, until the queue has copied it.
unsafe fn act(
    verb: Verb,
    modifiers: Modifiers,
    begin: usize,
    size: usize,
    queue: c_int,
) -> Result<()> {
    let Some(Destination { device, queue }) = destination(queue)?.filter(|_| begin != 0) else {
        return Ok(());
    };
    let item = [Item { base: begin, begin, size, role: Role::Data, modifiers, label: &LABEL }];
    // SAFETY: the caller's contract.
    verb(runtime().environment(device), unsafe { Items::new(&item).on(queue) })
}

macro_rules! actions {
    ($($name:ident, $later:ident = $verb:path [$($modifier:ident)*] $(-> $result:ty = $then:expr)?;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $later(host: usize, bytes: usize, queue: c_int) {
            let modifiers = Modifiers { $($modifier: true,)* ..Modifiers::default() };
            let call = if queue == SYNC { stringify!($name) } else { stringify!($later) };
            // SAFETY: OpenACC's contract.
            unsafe { act($verb, modifiers, host, bytes, queue) }.or_end(call)
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(host: usize, bytes: usize) $(-> $result)? {
            // SAFETY: OpenACC's contract.
            unsafe { $later(host, bytes, SYNC) };
            $($then(host))?
        }
    )*};
}

actions! {
    acc_copyin, acc_copyin_async = enter [to] -> usize = copy_of;
    acc_create, acc_create_async = enter [] -> usize = copy_of;
    acc_copyout, acc_copyout_async = DataEnvironment::exit [from];
    acc_copyout_finalize, acc_copyout_finalize_async = DataEnvironment::exit [from delete];
    acc_delete, acc_delete_async = DataEnvironment::exit [];
    acc_delete_finalize, acc_delete_finalize_async = DataEnvironment::exit [delete];
    acc_update_device, acc_update_device_async = DataEnvironment::update [to present];
    acc_update_self, acc_update_self_async = DataEnvironment::update [from present];
}

macro_rules! older_names {
    ($($name:ident = $same:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(host: usize, bytes: usize) -> usize {
            // SAFETY: OpenACC's contract.
            unsafe { $same(host, bytes) }
        }
    )*};
}

older_names! {
    acc_present_or_copyin = acc_copyin;
    acc_pcopyin = acc_copyin;
    acc_present_or_create = acc_create;
    acc_pcreate = acc_create;
}

#[unsafe(no_mangle)]
extern "C" fn acc_deviceptr(host: usize) -> usize {
    let copy = copy_of(host);
    runtime().note_handed_out(copy);
    copy
}

fn copy_of(host: usize) -> usize {
    environment().and_then(|it| device_address(it, host)).or_end("acc_deviceptr")
}

#[unsafe(no_mangle)]
extern "C" fn acc_hostptr(device: usize) -> usize {
    let environment = environment().or_end("acc_hostptr");
    environment.map_or(device, |it| it.host_address(device).unwrap_or(0))
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_is_present(host: usize, bytes: usize) -> c_int {
    let range = host..host.saturating_add(bytes.max(1));
    environment()
        .or_end("acc_is_present")
        .is_none_or(|it| it.is_unified() || it.holds(&range))
        .into()
}

#[unsafe(no_mangle)]
extern "C" fn acc_malloc(bytes: usize) -> usize {
    match current().or_end("acc_malloc") {
        _ if bytes == 0 => 0,
        // SAFETY: always sound.
        None => (unsafe { libc::malloc(bytes) }) as usize,
        Some(it) => runtime().target_alloc(it.device, bytes).unwrap_or_else(|error| {
            warn("acc_malloc", &error);
            0
        }),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_free(address: usize) {
    let free = || match runtime().memory().space_of(address) {
        _ if address == 0 => Ok(()),
        Some(Space::Device(device)) => {
            // Nothing records which queued kernels have the pointer.
            runtime().queues().unfinished(Some(device)).into_iter().for_each(|mark| mark.wait());
            runtime().target_free(address).map(drop)
        }
        None if current()?.is_none() => {
            // SAFETY: OpenACC's contract.
            unsafe { libc::free(address as *mut _) };
            Ok(())
        }
        _ => {
            let cause = format!("{address:#x} is not device memory");
            Err(Error::argument(cause, "Pass a pointer that acc_malloc returned"))
        }
    };
    free().or_end("acc_free");
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_map_data(host: usize, device: usize, bytes: usize) {
    let map = || {
        let Some(environment) = environment()? else { return Ok(()) };
        let end = host.checked_add(bytes).filter(|_| host != 0 && device != 0 && bytes != 0);
        let end =
            end.ok_or_else(|| Error::argument("a pointer or the size is invalid", "Check them"))?;
        runtime().check_local(device, bytes)?;
        // SAFETY: OpenACC's contract.
        unsafe { environment.associate(host..end, device) }
    };
    map().or_end("acc_map_data");
}

#[unsafe(no_mangle)]
extern "C" fn acc_unmap_data(host: usize) {
    let unmap = |environment: &DataEnvironment| {
        environment.disassociate(host).map_err(|_| {
            let cause =
                format!("{host:#x} is not from acc_map_data, or a data region still has it");
            Error::new(
                ErrorKind::Mapping,
                cause,
                "Pass the host pointer that acc_map_data was given",
            )
        })
    };
    environment().and_then(|it| it.map_or(Ok(()), unmap)).or_end("acc_unmap_data");
}

/// Each end is an address, and the space that it is in.
///
/// # Safety
/// An end outside global memory is valid until the copy is made.
unsafe fn copy(ends: [(usize, Space); 2], bytes: usize) -> Result<()> {
    let [dst, src] =
        ends.map(|(address, space)| Endpoint { address, offset: 0, space, rank: None });
    match bytes {
        0 => Ok(()),
        _ if dst.address == 0 || src.address == 0 => {
            Err(Error::argument("a pointer is null", "Pass valid addresses"))
        }
        // SAFETY: the caller's contract.
        _ => unsafe { runtime().memcpy(Memcpy { dst, src, shape: Shape::contiguous(bytes) }) },
    }
}

macro_rules! copies {
    ($($name:ident, $later:ident = $on_device:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $later(to: usize, from: usize, bytes: usize, queue: c_int) {
            let call = if queue == SYNC { stringify!($name) } else { stringify!($later) };
            let destination = destination(queue).or_end(call);
            let [to_space, from_space] = $on_device.map(|is_on_device| {
                destination.filter(|_| is_on_device).map_or(Space::Host, |it| Space::Device(it.device))
            });
            // SAFETY: OpenACC's contract.
            let work = move || unsafe { copy([(to, to_space), (from, from_space)], bytes) }.or_end(call);
            match destination {
                Some(destination) => destination.in_turn(work),
                None => work(),
            }
            if let (Some(queue), Space::Host) = (destination.and_then(|it| it.queue), to_space) {
                diomp_map::note_return(queue.end(), std::iter::once(to..to.saturating_add(bytes)));
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(to: usize, from: usize, bytes: usize) {
            // SAFETY: OpenACC's contract.
            unsafe { $later(to, from, bytes, SYNC) }
        }
    )*};
}

copies! {
    acc_memcpy_to_device, acc_memcpy_to_device_async = [true, false];
    acc_memcpy_from_device, acc_memcpy_from_device_async = [false, true];
    acc_memcpy_device, acc_memcpy_device_async = [true, true];
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_memcpy_d2d(
    to: usize,
    from: usize,
    bytes: usize,
    to_number: c_int,
    from_number: c_int,
) {
    let end = |host: usize, number| {
        let Some(device) = numbered_like_current(number)? else { return Ok((host, Space::Host)) };
        let (space, environment) = (space(device as c_int)?, runtime().environment(device));
        if !environment.holds(&(host..host.saturating_add(bytes))) {
            let cause = format!("{bytes} bytes at {host:#x} are not present on device {number}");
            return Err(Error::new(ErrorKind::Mapping, cause, "Map them there first"));
        }
        Ok((device_address(Some(environment), host)?, space))
    };
    // SAFETY: OpenACC's contract.
    let both = || unsafe { copy([end(to, to_number)?, end(from, from_number)?], bytes) };
    both().or_end("acc_memcpy_d2d");
}

macro_rules! attachments {
    ($($name:ident, $later:ident = $finalize:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $later(pointer: Option<&usize>, queue: c_int) {
            let call = if queue == SYNC { stringify!($name) } else { stringify!($later) };
            change_attachment(pointer, $finalize, queue).or_end(call)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $name(pointer: Option<&usize>) {
            $later(pointer, SYNC)
        }
    )*};
}

attachments! {
    acc_attach, acc_attach_async = None;
    acc_detach, acc_detach_async = Some(false);
    acc_detach_finalize, acc_detach_finalize_async = Some(true);
}

/// `finalize` is None to attach.
fn change_attachment(pointer: Option<&usize>, finalize: Option<bool>, queue: c_int) -> Result<()> {
    let null = || Error::argument("the pointer's address is null", "Pass `&pointer`");
    let pointer = pointer.map(|it| (std::ptr::from_ref(it) as usize, *it)).ok_or_else(null)?;
    let Some(Destination { device, queue }) = destination(queue)? else { return Ok(()) };
    let environment = runtime().environment(device);
    match finalize {
        None => return environment.attach_counted(pointer, pointer.1, queue),
        Some(finalize) => environment.detach(pointer, finalize, queue),
    }
    Ok(())
}
