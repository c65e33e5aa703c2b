//! Borrowed elements on any device.

use crate::error::{Call, call, misfit, within};
use crate::{Device, Pod, Result};
use diomp_runtime::{self as inner, Endpoint, Memcpy, Shape};
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// A `&[T]` that may be on a device.
///
/// Calls take anything that converts to one: a slice, an array, a `Vec`, a [`Buffer`](crate::Buffer)
/// or a [`Global`](crate::Global). Since `T` is [`Pod`], it has no padding to leak, and whatever
/// bytes a peer or a file supplies are a valid value.
///
/// ```compile_fail,E0277
/// diomp::world().broadcast(&mut [true, false], 0);
/// ```
///
/// Nor does a type of no size compile:
///
/// ```compile_fail,E0080
/// diomp::View::from(&[(); 2]);
/// ```
pub struct View<'a, T> {
    pub(crate) address: usize,
    len: usize,
    device: Device,
    borrow: PhantomData<&'a [T]>,
}

/// A `&mut [T]` that may be on a device.
///
/// ```
/// let mut buffer = diomp::Buffer::<u8>::zeroed(diomp::Device::Cpu, 4)?;
/// let (front, mut back) = buffer.view_mut(..)?.split_at(2)?;
/// front.into_slice()?.fill(1);
/// back.copy_from(&[2, 3])?;
/// assert_eq!(buffer.to_vec()?, [1, 1, 2, 3]);
/// # diomp::Result::Ok(())
/// ```
pub struct ViewMut<'a, T> {
    view: View<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

#[inline]
pub(crate) const fn element_size<T>() -> usize {
    const { assert!(size_of::<T>() > 0, "diomp cannot move a type of no size") };
    size_of::<T>()
}

/// The size of an allocation for `len` elements.
pub(crate) fn bytes_of<T>(len: usize) -> inner::Result<usize> {
    const { assert!(align_of::<T>() <= 64, "diomp aligns its memory to 64 bytes at most") };
    let size = element_size::<T>();
    len.checked_mul(size).filter(|bytes| isize::try_from(*bytes).is_ok()).ok_or_else(|| {
        misfit(format!("{len} elements of {size} bytes overflow an address"), "Check the length")
    })
}

impl<'a, T: Pod> View<'a, T> {
    /// # Safety
    /// `len` elements at `address` are aligned memory of `device`, which nobody writes for `'a`.
    #[inline]
    pub(crate) unsafe fn new(address: usize, len: usize, device: Device) -> Self {
        element_size::<T>();
        Self { address, len, device, borrow: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the elements are.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The first element's address. On a GPU it is a device pointer.
    pub fn as_ptr(&self) -> *const T {
        self.address as *const T
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// The elements themselves, unless they are on a GPU.
    #[inline]
    #[track_caller]
    pub fn as_slice(&self) -> Result<&'a [T]> {
        let call = Call::new("as_slice");
        self.device.check_addressable().map_err(|error| call.fail(error))?;
        // SAFETY: the contract of `new`. Memory of the host and the CPU device is never
        // uninitialised, and any bytes are a `T`.
        Ok(unsafe { std::slice::from_raw_parts(self.as_ptr(), self.len) })
    }

    /// Some of the elements.
    #[inline]
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let call = Call::new("view");
        let range = within(range, self.len).map_err(|error| call.fail(error))?;
        Ok(Self { address: self.address + range.start * size_of::<T>(), len: range.len(), ..self })
    }

    /// A copy on the host.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut copy = vec![T::zeroed(); self.len];
        ViewMut::from(&mut copy).copy_from(*self)?;
        Ok(copy)
    }

    fn endpoint(&self) -> Endpoint {
        Endpoint { address: self.address, offset: 0, space: self.device.space(), rank: None }
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// # Safety
    /// The elements are writable, and nobody else uses them for `'a`.
    #[inline]
    pub(crate) unsafe fn new(view: View<'a, T>) -> Self {
        Self { view, borrow: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// Where the elements are.
    pub fn device(&self) -> Device {
        self.view.device
    }

    /// The first element's address. On a GPU it is a device pointer.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.view.address as *mut T
    }

    /// The same elements, for reading.
    #[inline]
    pub fn as_view(&self) -> View<'_, T> {
        self.view
    }

    /// The elements themselves, unless they are on a GPU.
    #[inline]
    #[track_caller]
    pub fn into_slice(mut self) -> Result<&'a mut [T]> {
        let call = Call::new("as_mut_slice");
        self.device().check_addressable().map_err(|error| call.fail(error))?;
        // SAFETY: as in `View::as_slice`, and the contract of `new`.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr(), self.len()) })
    }

    /// Some of the elements. To keep this view too, take them of `ViewMut::from(&mut view)`.
    #[inline]
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self { view: self.view.slice(range)?, ..self })
    }

    /// The elements before `middle`, and the rest.
    #[track_caller]
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        let (front, back) = (self.view.slice(..middle)?, self.view.slice(middle..)?);
        Ok((Self { view: front, ..self }, Self { view: back, ..self }))
    }

    /// Copies as many elements from any device of this rank, and waits for that.
    #[track_caller]
    pub fn copy_from<'s>(&mut self, source: impl Into<View<'s, T>>) -> Result<()> {
        let (to, from) = (self.view, source.into());
        call("copy_from", |runtime| {
            if from.len != to.len {
                let cause = format!("the source has {} elements, not {}", from.len, to.len);
                return Err(misfit(cause, "Copy between views of the same length"));
            }
            let shape = Shape::contiguous(to.bytes());
            let copy = Memcpy { dst: to.endpoint(), src: from.endpoint(), shape };
            // SAFETY: both views are borrowed, and the copy is complete on return.
            if to.is_empty() { Ok(()) } else { unsafe { runtime.memcpy(copy) } }
        })
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] on {}", std::any::type_name::<T>(), self.len, self.device)
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}

macro_rules! from_host {
    ($($container:ty $(where $length:ident)?),*) => {$(
        impl<'a, T: Pod $(, const $length: usize)?> From<&'a $container> for View<'a, T> {
            #[inline]
            fn from(elements: &'a $container) -> Self {
                // SAFETY: they are borrowed.
                unsafe { Self::new(elements.as_ptr() as usize, elements.len(), Device::Host) }
            }
        }

        impl<'a, T: Pod $(, const $length: usize)?> From<&'a mut $container> for ViewMut<'a, T> {
            #[inline]
            fn from(elements: &'a mut $container) -> Self {
                let len = elements.len();
                // SAFETY: they are borrowed mutably.
                unsafe { Self::new(View::new(elements.as_mut_ptr() as usize, len, Device::Host)) }
            }
        }
    )*};
}

from_host!([T], Vec<T>, [T; N] where N);

impl<'a, T: Pod> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    fn from(outer: &'a mut ViewMut<'_, T>) -> Self {
        Self { view: outer.view, borrow: PhantomData }
    }
}

/// The methods and conversions of a type that owns elements, and has `whole` and `whole_mut`.
macro_rules! owner_of_elements {
    ($owner:ident) => {
        impl<T: Pod> $owner<T> {
            /// The number of elements that this rank has.
            pub fn len(&self) -> usize {
                self.whole().len()
            }

            /// Whether this rank has no elements.
            pub fn is_empty(&self) -> bool {
                self.whole().is_empty()
            }

            /// Where the elements are.
            pub fn device(&self) -> Device {
                self.whole().device()
            }

            /// Some of the elements, to read. For all of them, `&self` converts to a view.
            #[track_caller]
            pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
                self.whole().slice(range)
            }

            /// Some of the elements, to write. For all of them, `&mut self` converts to a view.
            #[track_caller]
            pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                self.whole_mut().slice(range)
            }

            /// The elements themselves, unless they are on a GPU.
            #[track_caller]
            pub fn as_slice(&self) -> Result<&[T]> {
                self.whole().as_slice()
            }

            /// The elements themselves, unless they are on a GPU.
            #[track_caller]
            pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
                self.whole_mut().into_slice()
            }

            /// A copy on the host.
            #[track_caller]
            pub fn to_vec(&self) -> Result<Vec<T>> {
                self.whole().to_vec()
            }

            /// Copies as many elements from any device of this rank, and waits for that.
            #[track_caller]
            pub fn copy_from<'s>(&mut self, source: impl Into<View<'s, T>>) -> Result<()> {
                self.whole_mut().copy_from(source)
            }
        }

        impl<'a, T: Pod> From<&'a $owner<T>> for View<'a, T> {
            fn from(owner: &'a $owner<T>) -> Self {
                owner.whole()
            }
        }

        impl<'a, T: Pod> From<&'a mut $owner<T>> for ViewMut<'a, T> {
            fn from(owner: &'a mut $owner<T>) -> Self {
                owner.whole_mut()
            }
        }

        impl<T: Pod> std::fmt::Debug for $owner<T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($owner)).field(&self.whole()).finish()
            }
        }
    };
}

pub(crate) use owner_of_elements;
