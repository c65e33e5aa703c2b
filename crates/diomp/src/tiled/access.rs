//! A loop over rows, and what it says that it touches. A tile gets slices of just that.

use super::{Rows, RowsMut, Tiled};
use crate::error::{Call, within};
use crate::{Pod, Result};
use diomp_base::Counter;
use diomp_runtime as inner;
use diomp_smart::{Access, Affine, Loop, Nest, Place, Tiles};
use diomp_trace::{Activity, Kind, span};
use sealed::{Declared, Sealed, Shifts};
use std::ops::Range;

/// Says that a loop reads a [`Tiled`], and gives its closure [`Rows`].
#[derive(Debug)]
pub struct Reads<'a, T: Pod> {
    tiled: &'a mut Tiled<T>,
    halo: usize,
}

/// Says that a loop writes a [`Tiled`], and gives its closure [`RowsMut`].
#[derive(Debug)]
pub struct Writes<'a, T: Pod> {
    tiled: &'a mut Tiled<T>,
    keeps_values: bool,
}

/// Each borrows mutably, since a loop moves the window, even to read.
impl<T: Pod> Tiled<T> {
    /// A tile reads its own rows, and up to `halo` more on either side.
    pub fn read(&mut self, halo: usize) -> Reads<'_, T> {
        Reads { halo: halo.min(self.height()), tiled: self }
    }

    /// A tile reads and writes its own rows.
    pub fn update(&mut self) -> Writes<'_, T> {
        Writes { tiled: self, keeps_values: true }
    }

    /// A tile writes every element of its own rows. They are not sent, so they start with arbitrary values.
    pub fn overwrite(&mut self) -> Writes<'_, T> {
        Writes { tiled: self, keeps_values: false }
    }

    fn declare(&self, halo: usize, reads: bool, writes: bool) -> Declared {
        let (base, height) = (self.address, self.height());
        Declared {
            base,
            height,
            row_bytes: self.width.saturating_mul(size_of::<T>()),
            halo,
            reads,
            writes,
        }
    }

    /// The elements of `rows` in the window.
    fn on_device(&self, rows: &Range<usize>, shifts: &Shifts) -> *mut [T] {
        let (_, shift) = shifts.0.iter().find(|(base, _)| *base == self.address).expect("a window");
        let host = self.address + rows.start * self.width * size_of::<T>();
        std::ptr::slice_from_raw_parts_mut(host.wrapping_add(*shift) as _, rows.len() * self.width)
    }
}

/// What a loop touches: one [`Reads`] or [`Writes`], or a tuple of up to six of these or of tuples.
pub trait Accesses: Sealed {
    /// What the loop's closure gets for it.
    type Tile<'tile>;

    /// # Safety
    /// For `'tile`, the windows hold what was declared for `rows`, and nothing else uses that.
    #[doc(hidden)]
    unsafe fn tile<'tile>(&self, rows: &Range<usize>, shifts: &Shifts) -> Self::Tile<'tile>;
}

mod sealed {
    pub trait Sealed {
        fn declare(&self, all: &mut Vec<Declared>);
    }

    pub struct Declared {
        pub(super) base: usize,
        pub(super) height: usize,
        pub(super) row_bytes: usize,
        pub(super) halo: usize,
        pub(super) reads: bool,
        pub(super) writes: bool,
    }

    /// For each base, the distance from the host's array to its window.
    pub struct Shifts(pub(super) Vec<(usize, usize)>);
}

impl<T: Pod> Sealed for Reads<'_, T> {
    fn declare(&self, all: &mut Vec<Declared>) {
        all.push(self.tiled.declare(self.halo, true, false));
    }
}

impl<T: Pod> Accesses for Reads<'_, T> {
    type Tile<'tile> = Rows<'tile, T>;

    unsafe fn tile<'tile>(&self, rows: &Range<usize>, shifts: &Shifts) -> Rows<'tile, T> {
        let Self { tiled, halo } = self;
        let rows = rows.start.saturating_sub(*halo)..tiled.height().min(rows.end + halo);
        // SAFETY: the caller's contract. A window is aligned as its home is.
        let elements = unsafe { &*tiled.on_device(&rows, shifts) };
        Rows { elements, first: rows.start, width: tiled.width }
    }
}

impl<T: Pod> Sealed for Writes<'_, T> {
    fn declare(&self, all: &mut Vec<Declared>) {
        all.push(self.tiled.declare(0, self.keeps_values, true));
    }
}

impl<T: Pod> Accesses for Writes<'_, T> {
    type Tile<'tile> = RowsMut<'tile, T>;

    unsafe fn tile<'tile>(&self, rows: &Range<usize>, shifts: &Shifts) -> RowsMut<'tile, T> {
        // SAFETY: as above. The device's memory is never uninitialised, and any bytes are a `T`.
        let elements = unsafe { &mut *self.tiled.on_device(rows, shifts) };
        RowsMut { elements, first: rows.start, width: self.tiled.width }
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),*))*) => {$(
        impl<$($type: Accesses),*> Sealed for ($($type,)*) {
            fn declare(&self, all: &mut Vec<Declared>) {
                $(self.$index.declare(all);)*
            }
        }

        impl<$($type: Accesses),*> Accesses for ($($type,)*) {
            type Tile<'tile> = ($($type::Tile<'tile>,)*);

            unsafe fn tile<'tile>(&self, rows: &Range<usize>, shifts: &Shifts) -> Self::Tile<'tile> {
                // SAFETY: the caller's contract. Each borrows its data mutably, so no two overlap.
                unsafe { ($(self.$index.tile(rows, shifts),)*) }
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// Runs `body` on the CPU device for consecutive parts of `rows`, in order: once if the data fit under
/// `DIOMP_DEVICE_MEMORY`, and otherwise for as many tiles as it takes.
///
/// Only the rows that a tile needs and the device lacks are sent. Within a tile, `body` is free to use
/// threads. It is an error if the data of one row do not fit.
///
/// ```
/// use diomp::{Device, Tiled};
///
/// let mut old = Tiled::new(Device::Cpu, vec![0.0, 3.0, 6.0, 0.0], 1)?;
/// let mut new = Tiled::new(Device::Cpu, vec![0.0; 4], 1)?;
/// diomp::for_each_tile(1..3, (old.read(1), new.overwrite()), |rows, (old, mut new)| {
///     for y in rows {
///         new[y][0] = (old[y - 1][0] + old[y][0] + old[y + 1][0]) / 3.0;
///     }
/// })?;
/// assert_eq!(new.into_vec(), [0.0, 3.0, 3.0, 0.0]);
/// # diomp::Result::Ok(())
/// ```
#[track_caller]
pub fn for_each_tile<A: Accesses>(
    rows: Range<usize>,
    accesses: A,
    mut body: impl for<'tile> FnMut(Range<usize>, A::Tile<'tile>),
) -> Result<()> {
    run(Call::new("for_each_tile"), rows, accesses, |rows, tile| {
        body(rows, tile);
        Ok(())
    })
}

/// As [`for_each_tile`], but it stops at the first error of `body`, and returns that.
///
/// What was written until then stays, also in the failed tile. Elements that this tile was to
/// [`overwrite`](Tiled::overwrite) and did not are left with arbitrary values.
///
/// ```
/// use std::io::Write;
///
/// let (mut bytes, mut out) = (diomp::Tiled::new(diomp::Device::Cpu, vec![1, 2], 1)?, Vec::new());
/// diomp::try_for_each_tile(0..2, bytes.read(0), |_, bytes| Ok(out.write_all(bytes.as_slice())?))?;
/// assert_eq!(out, [1, 2]);
/// # diomp::Result::Ok(())
/// ```
#[track_caller]
pub fn try_for_each_tile<A: Accesses>(
    rows: Range<usize>,
    accesses: A,
    body: impl for<'tile> FnMut(Range<usize>, A::Tile<'tile>) -> Result<()>,
) -> Result<()> {
    run(Call::new("try_for_each_tile"), rows, accesses, body)
}

fn run<A: Accesses>(
    call: Call,
    rows: Range<usize>,
    accesses: A,
    mut body: impl for<'tile> FnMut(Range<usize>, A::Tile<'tile>) -> Result<()>,
) -> Result<()> {
    let mut declared = Vec::new();
    accesses.declare(&mut declared);
    run_declared(call, rows, &declared, &mut |rows, shifts| {
        // SAFETY: the windows stay until `body` returns, and it cannot keep the slices.
        body(rows.clone(), unsafe { accesses.tile(&rows, shifts) })
    })
}

fn run_declared(
    call: Call,
    rows: Range<usize>,
    declared: &[Declared],
    body: &mut dyn FnMut(Range<usize>, &Shifts) -> Result<()>,
) -> Result<()> {
    let affine = |constant| Affine { constant, ..Affine::default() };
    let (first, last) = (affine(rows.start as i64), affine((rows.end as i64).wrapping_sub(1)));
    let loops = [Loop { parent: -1, step: 1, first, last }];
    let start = |runtime: &'static inner::Runtime| {
        declared.iter().try_for_each(|it| within(rows.clone(), it.height).map(drop))?;
        if rows.is_empty() {
            return Ok(None);
        }
        let (file, line) = (call.place.file(), call.place.line());
        let accesses = declared.iter().map(Declared::access).collect();
        let nest =
            Nest { file, line, loops: &loops, accesses, can_split: true, touches_anything: false };
        runtime.environment(0).tiles(nest).map(Some)
    };
    let Some(tiles) = call.run(start)? else { return Ok(()) };
    let mut running = Running { tiles, is_finished: false };
    while let Some(tile) = call.run(|_| running.tiles.advance())? {
        let row = |iteration| rows.start + iteration as usize;
        let part = tile.iterations.map_or(rows.clone(), |it| row(it.start)..row(it.end));
        let site = diomp_trace::Site::line(|| call.line());
        let _span = span(|| Activity { site, ..Activity::new(Kind::Kernel, "tile") });
        crate::process::runtime().stats().add(Counter::Kernels, 1);
        body(part, &Shifts(tile.shifts))?;
    }
    running.is_finished = true;
    Ok(())
}

impl Declared {
    fn access(&self) -> Access {
        let Self { base, row_bytes, halo, reads, writes, .. } = *self;
        let mut offset = Affine { constant: -((halo * row_bytes) as i64), ..Affine::default() };
        offset.per_loop[0] = row_bytes as i64;
        // A halo may reach past the data, where it is cut off.
        let (bytes, is_certain) = ((2 * halo + 1) * row_bytes, halo == 0);
        let place = Some(Place { in_loop: Some(0), offset, bytes, is_certain, skews_by: None });
        Access { base, is_variable: true, may_read: reads, may_write: writes, place }
    }
}

/// After an error or a panic, no copy may go on beside whatever uses the data next.
struct Running<'a> {
    tiles: Tiles<'a>,
    is_finished: bool,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.is_finished {
            self.tiles.abandon();
        }
    }
}
