//! A refusal that loses no data.

use crate::Error;
use std::fmt;

/// Why [`Tiled::new`](crate::Tiled::new) failed, with the elements that it was given. `?` makes it an
/// [`Error`].
///
/// ```
/// use diomp::{Device, Tiled};
///
/// let refused = Tiled::new(Device::Gpu(0), vec![1, 2], 1).unwrap_err();
/// assert_eq!(refused.error().kind(), diomp::ErrorKind::Argument);
/// assert_eq!(Tiled::new(Device::Cpu, refused.into_vec(), 1)?.rows(..)?, [1, 2]);
/// # diomp::Result::Ok(())
/// ```
pub struct TiledError<T> {
    pub(super) error: Error,
    pub(super) elements: Vec<T>,
}

impl<T> TiledError<T> {
    /// What went wrong.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The elements, unchanged.
    pub fn into_vec(self) -> Vec<T> {
        self.elements
    }
}

impl<T> From<TiledError<T>> for Error {
    fn from(refused: TiledError<T>) -> Self {
        refused.error
    }
}

impl<T> fmt::Display for TiledError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

/// It leaves out the elements.
impl<T> fmt::Debug for TiledError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T> std::error::Error for TiledError<T> {}
