//! Ways for a job to fail. The last rank is at fault, while it holds what the others wait on.

use crate::ring;
use diomp::{Channel, Device, Global, Op, Result, Signals, world};

pub fn run(name: &str) -> Result<()> {
    let [rank, ranks, ..] = ring();
    let is_last = rank == ranks - 1;
    let (mut global, mut other) =
        (Global::<u8>::zeroed(Device::Host, 1)?, Global::<u8>::zeroed(Device::Host, 1)?);
    let (_sender, mut receiver) = Channel::<u8>::new(1).ring(1)?;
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
        "panic" | "abort" | "early_exit" => receiver.recv().map(drop),
        _ => panic!("there is no case {name}"),
    }
}
