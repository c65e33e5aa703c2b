//! Ranks reach each other's memory without the owner's help. They claim numbers from a counter, look
//! each up in a table that is spread over all of them, and keep the best under a lock.
//!
//! ```sh
//! cargo build --example one_sided && diomp run -n 3 target/debug/examples/one_sided
//! ```
#![forbid(unsafe_code)]

use diomp::{Atomics, Device, Global, Mutex};

const NUMBERS: usize = 1000;

fn main() {
    diomp::run(|world| {
        let (rank, ranks) = (world.rank(), world.size());
        // The number n belongs to rank n % ranks.
        let mine: Vec<_> = (rank..NUMBERS).step_by(ranks).map(collatz_steps).collect();
        let mut table = Global::zeroed(Device::Cpu, mine.len())?;
        table.copy_from(&mine)?;

        let next = Atomics::<u32>::new(1)?;
        let best = Mutex::<[usize; 2]>::zeroed(Device::Host, usize::from(rank == 0))?;
        let mut found = [[0; 2]];
        table.share(|table| {
            while let number @ ..NUMBERS = next.fetch_add(0, 0, 1)? as usize {
                let mut steps = [0];
                diomp::scope(|scope| table.get(scope, number % ranks, number / ranks, &mut steps))?;
                if steps[0] > found[0][0] {
                    let mut best = best.lock(0)?;
                    best.read(0, &mut found)?;
                    best.write(0, &[found[0].max([steps[0], number])])?;
                }
            }
            Ok(())
        })?;

        if rank == 0 {
            best.lock(0)?.read(0, &mut found)?;
            let [[steps, number]] = found;
            println!("{number} takes {steps} steps");
        }
        Ok(())
    });
}

fn collatz_steps(number: usize) -> usize {
    let next = |n: &usize| Some(if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(number), next).take_while(|n| *n > 1).count()
}
