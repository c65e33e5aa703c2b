//! Heat spreads through a cylinder whose rows are divided among the ranks. Each step sends the edge
//! rows, works on the interior meanwhile, and reads the neighbours' rows where they arrive.
//!
//! ```sh
//! cargo build --release --example halo && diomp run -n 2 target/release/examples/halo 1024 64 1000
//! ```
#![forbid(unsafe_code)]

use diomp::{Channel, Op};
use std::time::Instant;

fn main() {
    diomp::run(|world| {
        let numbers = std::env::args().skip(1).map(|word| word.parse::<usize>());
        let (width, all_rows, steps) = match numbers.collect::<Result<Vec<_>, _>>().as_deref() {
            Ok(&[width, rows, steps]) if width >= 3 && rows >= 2 * world.size() && steps > 0 => {
                (width, rows, steps)
            }
            _ => {
                return Err(
                    "usage: halo WIDTH ROWS STEPS, with 2 rows or more for each rank".into()
                );
            }
        };
        let first_cell = |rank| all_rows * rank / world.size() * width;
        let cells = first_cell(world.rank())..first_cell(world.rank() + 1);
        let mut old: Vec<_> = cells.map(|cell| (1 + cell % 97) as f64).collect();
        let (mut new, last) = (old.clone(), old.len() - width);

        let channel = Channel::new(width);
        let (mut to_above, mut from_below) = channel.ring(-1)?;
        let (mut to_below, mut from_above) = channel.ring(1)?;

        world.barrier()?;
        let start = Instant::now();
        for _ in 0..steps {
            to_above.send(&old[..width])?;
            to_below.send(&old[last..])?;
            let row = |at: usize| &old[at..at + width];
            for at in (width..last).step_by(width) {
                relax(&mut new[at..at + width], [row(at - width), row(at), row(at + width)]);
            }
            relax(&mut new[..width], [from_above.recv()?.as_slice()?, row(0), row(width)]);
            relax(&mut new[last..], [row(last - width), row(last), from_below.recv()?.as_slice()?]);
            std::mem::swap(&mut old, &mut new);
        }
        world.barrier()?;
        let each = start.elapsed().as_secs_f64() / steps as f64;

        let bits = old.iter().fold(0u64, |sum, cell| sum.wrapping_add(cell.to_bits()));
        let checksum = world.allreduce_one(bits, Op::Sum)?;
        if world.rank() == 0 {
            println!("checksum {checksum:016x}, {each:.3e} s a step");
        }
        Ok(())
    });
}

/// The first and the last column keep their temperature.
fn relax(new: &mut [f64], [above, row, below]: [&[f64]; 3]) {
    let inner = new.len() - 2;
    let (new, above, below) = (&mut new[1..][..inner], &above[1..][..inner], &below[1..][..inner]);
    let (left, right) = (&row[..inner], &row[2..][..inner]);
    for x in 0..inner {
        new[x] = 0.25 * ((above[x] + below[x]) + (left[x] + right[x]));
    }
}
