//! Run with and without a cap on the device's memory.

use crate::refused;
use diomp::ErrorKind::{Argument, Other, Range};
use diomp::{Device, Error, Result, Tiled, for_each_tile, try_for_each_tile};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const WIDTH: usize = 256;
const HEIGHT: usize = 200;

pub fn all() -> Result<()> {
    random_steps_match_the_host()?;
    a_failure_leaves_the_data_usable()?;
    let mut empty = Tiled::<u8>::new(Device::Cpu, Vec::new(), 3)?;
    for_each_tile(0..0, empty.update(), |_, _| unreachable!())?;
    assert!(empty.rows(..)?.is_empty());
    refused(for_each_tile(0..1, empty.read(0), |_, _| ()), Range, "0..1 is not a part of 0..0");
    for (device, width, kind, words) in [
        (Device::Cpu, 3, Range, "no whole number of rows"),
        (Device::Gpu(0), 2, Argument, "only on the CPU device"),
    ] {
        let failure = Tiled::new(device, vec![7u8; 4], width).unwrap_err();
        refused(Err::<(), _>(failure.error().clone()), kind, words);
        assert_eq!(failure.into_vec(), [7; 4]);
    }
    Ok(())
}

fn grid() -> Vec<u32> {
    (0..(WIDTH * HEIGHT) as u32).collect()
}

fn mix(out: &mut [u32], above: &[u32], below: &[u32]) {
    out.copy_from_slice(above);
    out[0] = above[1].wrapping_mul(31) ^ below[0];
    out[1] = below[WIDTH - 1].wrapping_add(above[0]);
}

fn random_steps_match_the_host() -> Result<()> {
    let mut state = 1u32;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as usize % limit
    };
    let [mut a, mut b] = [grid(), grid()];
    let [mut x, mut y] =
        [Tiled::new(Device::Cpu, grid(), WIDTH)?, Tiled::new(Device::Cpu, grid(), WIDTH)?];
    let cells = |row: usize| row * WIDTH..(row + 1) * WIDTH;
    for step in 0..80 {
        let (first, halo) = (below(HEIGHT) * below(2), [0, 1, 3][below(3)]);
        let rows = first..HEIGHT - below(HEIGHT - first) * below(2);
        let near = |row: usize| (row.saturating_sub(halo), (row + halo).min(HEIGHT - 1));
        match below(5) {
            0 => {
                x.rows_mut(first..=first)?[0] = step;
                a[first * WIDTH] = step;
            }
            1 => {
                assert!(x.rows(rows.clone())? == &a[rows.start * WIDTH..rows.end * WIDTH], "{step}")
            }
            2 => {
                for_each_tile(rows.clone(), x.update(), |rows, mut x| {
                    rows.for_each(|row| x[row][1] ^= step)
                })?;
                rows.for_each(|row| a[row * WIDTH + 1] ^= step);
            }
            _ => {
                let mut next = rows.start;
                for_each_tile(rows.clone(), (x.read(halo), y.overwrite()), |rows, (x, mut y)| {
                    assert_eq!((y.range(), x.range().start), (next..rows.end, near(next).0));
                    next = rows.end;
                    rows.for_each(|row| mix(&mut y[row], &x[near(row).0], &x[near(row).1]));
                })?;
                assert_eq!(next, rows.end);
                rows.for_each(|row| {
                    mix(&mut b[cells(row)], &a[cells(near(row).0)], &a[cells(near(row).1)])
                });
                (a, b, x, y) = (b, a, y, x);
            }
        }
    }
    assert!(x.into_vec() == a && y.into_vec() == b);
    Ok(())
}

fn a_failure_leaves_the_data_usable() -> Result<()> {
    let mut tiled = Tiled::new(Device::Cpu, grid(), WIDTH)?;
    let mut expected = grid();
    for _ in 0..10 {
        let fail = |rows: std::ops::Range<usize>, mut tile: diomp::RowsMut<u32>| {
            tile[rows.start][0] += 1;
            resume_unwind(Box::new(()))
        };
        catch_unwind(AssertUnwindSafe(|| for_each_tile(0..HEIGHT, tiled.update(), fail)))
            .unwrap_err();
        let stopped = try_for_each_tile(0..HEIGHT, tiled.update(), |rows, mut tile| {
            tile[rows.start][0] += 1;
            Err(Error::other("enough"))
        });
        refused(stopped, Other, "enough");
        expected[0] += 2;
    }
    for_each_tile(0..HEIGHT, tiled.update(), |_, _| ())?;
    assert!(tiled.into_vec() == expected);
    Ok(())
}

/// Ten sweeps over rows 10 to 109, whose traffic the test counts.
pub fn sweeps() -> Result<()> {
    let mut from = Tiled::new(Device::Cpu, grid(), WIDTH)?;
    let mut to = Tiled::new(Device::Cpu, vec![0; WIDTH * HEIGHT], WIDTH)?;
    for _ in 0..10 {
        for_each_tile(10..110, (from.read(2), to.overwrite()), |rows, (from, mut to)| {
            rows.for_each(|row| to[row].copy_from_slice(&from[row + 2]));
        })?;
    }
    assert!(to.rows(10..20)? == from.rows(12..22)?);
    Ok(())
}
