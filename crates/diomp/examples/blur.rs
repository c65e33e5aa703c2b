//! Blurs an image of any size on a device with little memory. Each rank takes a band of rows and runs
//! it in tiles, and rank 0 gathers the bands and stores them.
//!
//! ```sh
//! cargo build --release --example blur
//! diomp run -n 2 --device-memory 1M target/release/examples/blur photo.jpg blurred.png
//! ```
#![forbid(unsafe_code)]

use diomp::{DataFile, Device, Tiled};

fn main() {
    diomp::run(|world| {
        let [input, output] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..] else {
            return Err("usage: blur INPUT OUTPUT".into());
        };
        let (pixels, metadata) = DataFile::new(input).load::<u8>(Device::Host)?;
        let &[height @ (1..), width @ (1..), channels @ (1..)] = metadata.shape() else {
            return Err("the input is not an image".into());
        };
        let (line, band) = (width * channels, height.div_ceil(world.size()));
        let [first, end] = [0, 1].map(|step| height.min((world.rank() + step) * band));

        let mut old = Tiled::new(Device::Cpu, pixels.to_vec()?, line)?;
        let mut new = Tiled::new(Device::Cpu, vec![0; band * world.size() * line], line)?;
        diomp::for_each_tile(
            first..end,
            (old.read(1), new.overwrite()),
            |rows, (old, mut new)| {
                for y in rows {
                    let near = [y.saturating_sub(1), y, (y + 1).min(height - 1)].map(|y| &old[y]);
                    for (x, value) in new[y].iter_mut().enumerate() {
                        let left = x.checked_sub(channels).unwrap_or(x);
                        let right = if x + channels < line { x + channels } else { x };
                        let nine = near.iter().flat_map(|row| [row[left], row[x], row[right]]);
                        *value = (nine.map(u32::from).sum::<u32>() / 9) as u8;
                    }
                }
            },
        )?;

        let mine = new.rows(world.rank() * band..(world.rank() + 1) * band)?;
        let mut all = vec![0; if world.rank() == 0 { mine.len() * world.size() } else { 0 }];
        world.gather(mine, &mut all, 0)?;
        if world.rank() == 0 {
            DataFile::new(output).shape(metadata.shape()).store(&all[..height * line])?;
        }
        Ok(())
    });
}
