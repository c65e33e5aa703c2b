//! What a tile's closure sees of the data.

use std::ops::{Index, IndexMut, Range};

/// The rows of a [`Tiled`](crate::Tiled) that a tile reads, on the device.
///
/// `rows[y]` is the row with that number in the whole data. It panics if the tile lacks it.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'tile, T> {
    pub(super) elements: &'tile [T],
    pub(super) first: usize,
    pub(super) width: usize,
}

/// The rows that a tile writes, numbered as in [`Rows`].
#[derive(Debug)]
pub struct RowsMut<'tile, T> {
    pub(super) elements: &'tile mut [T],
    pub(super) first: usize,
    pub(super) width: usize,
}

impl<T> RowsMut<'_, T> {
    /// All of their elements, row after row.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.elements
    }
}

macro_rules! indexed_by_row {
    ($($rows:ident),*) => {$(
        impl<T> $rows<'_, T> {
            /// The numbers of the rows that are here, with any halo.
            pub fn range(&self) -> Range<usize> {
                self.first..self.first + self.elements.len() / self.width
            }

            /// All of their elements, row after row.
            pub fn as_slice(&self) -> &[T] {
                self.elements
            }

            #[inline]
            #[track_caller]
            fn elements_of(&self, row: usize) -> Range<usize> {
                let start = row.wrapping_sub(self.first).saturating_mul(self.width);
                if start >= self.elements.len() {
                    panic!("row {row} is not among the tile's {:?}; widen the halo", self.range());
                }
                start..start + self.width
            }
        }

        impl<T> Index<usize> for $rows<'_, T> {
            type Output = [T];

            #[inline]
            fn index(&self, row: usize) -> &[T] {
                &self.elements[self.elements_of(row)]
            }
        }
    )*};
}

indexed_by_row!(Rows, RowsMut);

impl<T> IndexMut<usize> for RowsMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, row: usize) -> &mut [T] {
        let elements = self.elements_of(row);
        &mut self.elements[elements]
    }
}
