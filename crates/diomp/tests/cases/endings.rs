//! Ways for a job to fail. The last rank is at fault, while it holds what the others wait on.

use crate::ring;
use diomp::{Channel, Device, Error, Global, Op, Result, Signals, world};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// How long the rank at fault takes to get to its report.
const CLEAN_UP: Duration = Duration::from_millis(50);

fn after_a_drop(
    name: &str,
    is_last: bool,
    mut ends: (diomp::Sender<u8>, diomp::Receiver<u8>),
) -> Result<()> {
    let result = if is_last { Err(Error::other("no input")) } else { ends.1.recv().map(drop) };
    drop(ends);
    if is_last {
        std::thread::sleep(CLEAN_UP);
    }
    match name {
        "closed_main" => return result,
        "closed_unwrap" if !is_last => result.unwrap(),
        "closed_only" if is_last => {}
        _ => diomp::run(|_| Ok(result?)),
    }
    Ok(())
}

/// Keeps a C stream locked, so that writing out the rank's files takes all the time that it may.
fn hold_a_stream() {
    unsafe extern "C" {
        fn flockfile(stream: *mut libc::FILE);
    }
    // SAFETY: a new stream, which nothing else uses.
    unsafe {
        let stream = libc::tmpfile();
        assert!(!stream.is_null());
        flockfile(stream);
    }
}

fn wait_for_the_failure() {
    while !diomp_runtime::process::started().unwrap().job().has_failed() {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Leaves a line in the buffer of a C stream, for the file `kept`.
fn exit_after_the_failure() -> ! {
    // SAFETY: strings, and a new stream.
    unsafe {
        let stream = libc::fopen(c"kept".as_ptr(), c"w".as_ptr());
        assert!(!stream.is_null());
        libc::fputs(c"last words".as_ptr(), stream);
    }
    wait_for_the_failure();
    std::process::exit(3)
}

static AFTER_THE_END: OnceLock<fn()> = OnceLock::new();

/// The runtime's exit handler comes before this.
#[used]
#[unsafe(link_section = ".fini_array")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn destructor() {
        AFTER_THE_END.get().inspect(|work| work());
    }
    destructor
};

fn exit_and_then(work: fn()) -> ! {
    AFTER_THE_END.set(work).unwrap();
    std::process::exit(3)
}

fn wait_for_the_file() {
    let start = Instant::now();
    while !Path::new("kept").exists() && start.elapsed() < Duration::from_secs(3) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Rank 0 outlives the others, and waits for a thread of its own for longer than a stall lasts.
pub fn a_timeout_is_no_stall() -> Result<()> {
    let (mut sender, mut receiver) = Channel::<u8>::new(1).ring(0)?;
    if world().rank() > 0 {
        return Ok(());
    }
    let (_silent, never) = std::sync::mpsc::channel::<()>();
    std::thread::spawn(move || {
        never.recv_timeout(Duration::from_millis(1500)).unwrap_err();
        sender.send(&[1])
    });
    receiver.recv().map(drop)
}

pub fn run(name: &str) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let is_last = rank == ranks - 1;
    let (mut global, mut other) =
        (Global::<u8>::zeroed(Device::Host, 1)?, Global::<u8>::zeroed(Device::Host, 1)?);
    let (sender, mut receiver) = Channel::<u8>::new(1).ring(1)?;
    if name.starts_with("closed_") {
        return after_a_drop(name, is_last, (sender, receiver));
    }
    // Unless it is dropped, only the end of the job ends a wait for it.
    let _sender = if name == "unwind" {
        Some(sender)
    } else {
        std::mem::forget(sender);
        None
    };
    let mut fail_or_wait = || {
        if is_last {
            diomp::View::from(&[0u8]).slice(5..9).map(drop)
        } else {
            receiver.recv().map(drop)
        }
    };
    match name {
        "panic" if is_last => std::thread::scope(|threads| {
            threads.spawn(|| {
                print!("unfinished line");
                panic!("the grid is inside out")
            });
            Ok(())
        }),
        "all_panic" => panic!("the grid is inside out"),
        "unwind" => {
            std::panic::set_hook(Box::new(|_| {}));
            global.share(|_| fail_or_wait().map_err(|error| panic!("{error}")))
        }
        "unwind_request" => {
            std::panic::set_hook(Box::new(|_| {}));
            diomp::scope(|scope| {
                is_last.then(|| world().start_barrier(scope)).transpose()?;
                fail_or_wait().map_err(|error| panic!("{error}"))
            })
        }
        "main_error" => fail_or_wait(),
        "share_error" => {
            diomp::run(|_| Ok(global.share(|_| fail_or_wait())?));
            Ok(())
        }
        "share_collective" => {
            diomp::run(|_| {
                let shared = global.share(|_| match is_last {
                    true => Err(Error::other("the table is empty")),
                    false => world().barrier(),
                });
                std::thread::sleep(CLEAN_UP);
                Ok(shared?)
            });
            Ok(())
        }
        "request_error" => diomp::scope(|scope| {
            is_last.then(|| world().start_barrier(scope)).transpose()?;
            fail_or_wait()
        }),
        "collective_error" => {
            diomp::run(|_| {
                Ok(Global::<u8>::zeroed(Device::Cpu, usize::from(is_last) << 50).map(drop)?)
            });
            Ok(())
        }
        "abort" if is_last => diomp::abort("enough"),
        "slow_wait" | "slow_abort" | "slow_exit" if is_last => {
            hold_a_stream();
            diomp::abort("enough")
        }
        "slow_abort" => {
            wait_for_the_failure();
            diomp::abort("too late")
        }
        "slow_exit" if rank == 0 => exit_after_the_failure(),
        "late_call" if is_last => exit_and_then(|| world().barrier().unwrap()),
        "late_file" if is_last => exit_and_then(wait_for_the_file),
        "late_file" if rank == 0 => {
            wait_for_the_failure();
            exit_and_then(|| std::fs::write("kept", "").unwrap())
        }
        "slow_exit" | "late_call" | "late_file" => loop {
            std::thread::park();
        },
        "after_rank_0" => {
            // SAFETY: always sound. It stands for a launcher that is slow to end the job.
            unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
            world().barrier()?;
            if rank > 0 {
                std::thread::sleep(CLEAN_UP);
            }
            diomp::abort("enough")
        }
        "early_exit" if is_last => Ok(()),
        "other_call" if is_last => world().allreduce_one(1, Op::Sum).map(drop),
        "other_call" => Signals::new(1).map(drop),
        "other_buffer" => if is_last { &mut other } else { &mut global }.share(|_| Ok(())),
        "libdiomp" => {
            let path = std::ffi::CString::new(std::env::var("LIBRARY").unwrap()).unwrap();
            // SAFETY: the test's own library, which has no code.
            let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
            assert!(!library.is_null());
            Ok(())
        }
        "panic" | "abort" | "early_exit" | "slow_wait" => receiver.recv().map(drop),
        _ => panic!("there is no case {name}"),
    }
}
