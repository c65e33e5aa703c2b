//! `async` and `wait`.

use super::current;
use super::devices::numbered_like_current;
use crate::api::array;
use crate::failure::OrEnd;
use crate::llvm::devices::{DEFAULT, Destination, number_of};
use crate::process::{self, runtime};
use diomp_queue::{Mark, Queue};
use diomp_runtime::{Error, Result};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Once;

pub const NO_VALUE: c_int = -1;
pub const SYNC: c_int = -2;
/// `acc_async_default`: the queue that a thread starts with. Programs number theirs from zero.
const AT_START: c_int = -3;
const FIRST_DEFAULT: c_int = 1 << 30;
const ALL: c_int = -1;

thread_local!(static DEFAULT_QUEUE: Cell<c_int> = const { Cell::new(FIRST_DEFAULT) });

fn resolved(number: c_int) -> Result<c_int> {
    match number {
        NO_VALUE => Ok(DEFAULT_QUEUE.get()),
        AT_START => Ok(FIRST_DEFAULT),
        SYNC.. => Ok(number),
        _ => Err(Error::argument(
            format!("{number} names no queue"),
            "Pass a number that is not negative, acc_async_noval or acc_async_sync",
        )),
    }
}

fn queue_on(device: usize, number: c_int) -> Result<Option<Queue>> {
    static EXIT_HANDLER: Once = Once::new();
    match resolved(number)? {
        SYNC => Ok(None),
        number => {
            EXIT_HANDLER.call_once(|| process::before_exit(finish_queues));
            runtime().queues().numbered(device, number).map(Some)
        }
    }
}

/// Queued kernels need libomp and their images, which destructors take away.
extern "C" fn finish_queues(status: c_int, _: *mut c_void) {
    let marks = process::started().map_or(Vec::new(), |it| it.queues().unfinished(None));
    if status & 0xff != 0 && !marks.is_empty() {
        process::exit_now(status);
    }
    marks.into_iter().for_each(Mark::wait);
}

/// Where a routine's work goes. None is the host, on which nothing is asynchronous.
pub fn destination(number: c_int) -> Result<Option<Destination>> {
    let Some(Destination { device, .. }) = current()? else { return Ok(None) };
    let queue = queue_on(device, number)?.inspect(|queue| queue.wait_for_room());
    Ok(Some(Destination { device, queue }))
}

/// The ends of these queues, or of all.
fn ends(device: usize, numbers: Option<&[c_int]>) -> Result<Vec<Mark>> {
    let Some(numbers) = numbers else { return Ok(runtime().queues().unfinished(Some(device))) };
    let end = |number: &c_int| Ok(queue_on(device, *number)?.map(Queue::end));
    numbers.iter().filter_map(|number| end(number).transpose()).collect()
}

/// Has the queue `number`, or the caller, wait for others. Returns a number for a `device` clause.
pub fn wait(number: c_int, of_device: Option<usize>, others: Option<&[c_int]>) -> Result<c_int> {
    let Some(Destination { device, queue }) = destination(number)? else {
        return Ok(DEFAULT as c_int);
    };
    for mark in ends(of_device.unwrap_or(device), others)? {
        queue.map_or_else(|| mark.wait(), |queue| queue.wait_for(mark));
    }
    Ok(queue.map_or(device as c_int, number_of))
}

fn test(numbers: Option<&[c_int]>) -> Result<c_int> {
    let ends = current()?.map(|it| ends(it.device, numbers)).transpose()?;
    let is_done = ends.into_iter().flatten().all(Mark::is_reached);
    if !is_done {
        // Programs call this in a loop, on a core that the kernel needs.
        std::thread::yield_now();
    }
    Ok(is_done.into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_queue(
    number: c_int,
    of_device: c_int,
    count: c_int,
    others: *const c_int,
) -> c_int {
    let place = || {
        let of_device = (of_device >= 0).then(|| numbered_like_current(of_device)).transpose()?;
        // SAFETY: the translator's array.
        let others = (count != ALL).then(|| unsafe { array("queues", others, count as usize) });
        wait(number, of_device.flatten(), others.transpose()?)
    };
    place().or_end("async or wait")
}

macro_rules! waits {
    ($($name:ident($($argument:ident),*) => $queue:expr, $others:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: c_int),*) {
            wait($queue, None, $others).or_end(stringify!($name));
        }
    )*};
}

waits! {
    acc_wait(other) => SYNC, Some(&[other]);
    acc_async_wait(other) => SYNC, Some(&[other]);
    acc_wait_async(other, queue) => queue, Some(&[other]);
    acc_wait_all() => SYNC, None;
    acc_async_wait_all() => SYNC, None;
    acc_wait_all_async(queue) => queue, None;
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_test(number: c_int) -> c_int {
    test(Some(&[number])).or_end("acc_async_test")
}

#[unsafe(no_mangle)]
extern "C" fn acc_async_test_all() -> c_int {
    test(None).or_end("acc_async_test_all")
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_wait_any(count: c_int, numbers: *const c_int) -> c_int {
    let first_done = || {
        // SAFETY: OpenACC's contract.
        let numbers = unsafe { array("queues", numbers, count.max(0) as usize) }?;
        let mut open = Vec::new();
        for (index, number) in numbers.iter().enumerate() {
            open.extend((resolved(*number)? != SYNC).then_some(index));
        }
        let done = match current()? {
            None => Some(0),
            Some(it) => runtime().queues().wait_for_any(&ends(it.device, Some(numbers))?),
        };
        Ok(done.and_then(|at| open.get(at)).map_or(-1, |index| *index as c_int))
    };
    first_done().or_end("acc_wait_any")
}

#[unsafe(no_mangle)]
extern "C" fn acc_get_default_async() -> c_int {
    DEFAULT_QUEUE.get()
}

#[unsafe(no_mangle)]
pub extern "C" fn acc_set_default_async(number: c_int) {
    DEFAULT_QUEUE.set(resolved(number).or_end("acc_set_default_async"));
}
