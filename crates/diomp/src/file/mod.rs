//! Loading and storing arrays and images, straight to and from a device.

mod layout;

use crate::error::{call, misfit};
use crate::view::element_size;
use crate::{Buffer, Device, Pod, Result, View, ViewMut};
use diomp_base::{Counter, Timer, note};
use diomp_runtime::{self as inner, Error, Runtime};
use diomp_storage::format::MAX_DIMENSIONS;
use diomp_storage::{Load, Location, Meta, Request, Store, Taken, describe};
use diomp_trace::{Activity, span};
use layout::Layout;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// How a file holds its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// The bytes as they are in memory. This is what any other extension means.
    Raw,
    /// A NumPy array (`.npy`). Its type must be that of the elements, if they are numbers or arrays
    /// of numbers. An element is one of its values or spans its last axes, as `[f32; 3]` does in `(n, 3)`.
    Npy,
    /// An image (`.png`), as rows of `u8` or of pixels with a byte for each channel, such as `[u8; 3]`.
    Png,
    /// An image (`.jpg`, `.jpeg`), likewise.
    Jpeg,
    /// The bases of sequences (`.fa`, `.fasta`), as `u8`.
    Fasta,
}

/// A file, a device, a pipe or an `http(s)` URL that holds an array. No other rank takes part in its calls.
///
/// ```
/// use diomp::{DataFile, Device};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("table.npy");
/// DataFile::new(&path).shape(&[2, 3]).store(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
/// let (table, metadata) = DataFile::new(&path).load::<f32>(Device::Cpu)?;
/// assert_eq!((metadata.shape(), table.as_slice()?[5]), (&[2, 3][..], 6.0));
/// # diomp::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct DataFile {
    location: PathBuf,
    format: Option<Format>,
    offset: Option<u64>,
    shape: Vec<usize>,
    quality: Option<u8>,
}

/// The size and shape of a file's data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    count: usize,
    shape: Vec<usize>,
}

impl Metadata {
    /// The number of elements, from the offset on.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The extents, outermost first. Those of an image are its height, its width and its channels.
    /// Data with no shape have their count as their one extent.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn of<T>(meta: Meta) -> inner::Result<Self> {
        let size = element_size::<T>();
        if !meta.bytes.is_multiple_of(size) {
            let cause = format!("{} are no whole number of {size}-byte elements", describe(&meta));
            return Err(misfit(cause, "Check the type and the offset, and that the file is whole"));
        }
        let (count, mut shape) = (meta.bytes / size, layout::extents(&meta)?);
        if shape.is_empty() {
            shape.push(count);
        }
        Ok(Self { count, shape })
    }
}

impl DataFile {
    /// Names a path or a URL, whose extension gives the format.
    pub fn new(location: impl AsRef<Path>) -> Self {
        let location = location.as_ref().into();
        Self { location, format: None, offset: None, shape: Vec::new(), quality: None }
    }

    /// Sets the format, whatever the extension.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Starts so many bytes into the data. A store must then be raw, and keeps the rest of the file, so
    /// ranks can each store their part of one.
    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self { offset: Some(bytes), ..self }
    }

    /// Sets the extents, as [`Metadata::shape`] gives them, with or without those that an element spans.
    /// Storing an image needs them, and a load fails if the file has others. Raw data have none, so
    /// there they must fit the number of elements that are loaded or stored.
    #[must_use]
    pub fn shape(self, extents: &[usize]) -> Self {
        Self { shape: extents.into(), ..self }
    }

    /// Sets the quality of a JPEG to store, from 1 to 100. The default is 95.
    #[must_use]
    pub fn quality(self, quality: u8) -> Self {
        Self { quality: Some(quality), ..self }
    }

    /// Reads only as much as gives the size and shape. That is all of a pipe.
    #[track_caller]
    pub fn metadata<T: Pod>(&self) -> Result<Metadata> {
        self.access::<T, _>("DataFile::metadata", Timer::Load, |runtime, request| {
            self.check::<T>(&runtime.storage().open(request, true)?)
        })
    }

    /// Loads all the data into a new buffer on `device`.
    #[track_caller]
    pub fn load<T: Pod>(&self, device: Device) -> Result<(Buffer<T>, Metadata)> {
        self.access::<T, _>("DataFile::load", Timer::Load, |runtime, request| {
            let load = runtime.storage().open(request, true)?;
            let metadata = self.check::<T>(&load)?;
            let mut buffer = Buffer::unfilled(runtime, device, metadata.count)?;
            read(runtime, load, (&mut buffer).into()).map(|()| (buffer, metadata))
        })
    }

    /// Fills `destination`. That takes a part of the data only if they are raw or an offset is set.
    #[track_caller]
    pub fn load_into<'d, T: Pod>(&self, destination: impl Into<ViewMut<'d, T>>) -> Result<()> {
        self.access::<T, _>("DataFile::load_into", Timer::Load, |runtime, request| {
            let (load, destination) = (runtime.storage().open(request, false)?, destination.into());
            let bytes = destination.as_view().bytes();
            match load.meta().unwrap_or_default() {
                meta if layout::extents(&meta)?.is_empty() => {
                    Layout::of::<T>().check_count(&self.shape, bytes)?
                }
                _ => drop(self.check::<T>(&load)?),
            }
            load.check_section(bytes)?;
            read(runtime, load, destination)
        })
    }

    /// Stores `source`. Without an offset, an earlier file is replaced only once the new one is whole.
    #[track_caller]
    pub fn store<'s, T: Pod>(&self, source: impl Into<View<'s, T>>) -> Result<()> {
        self.access::<T, _>("DataFile::store", Timer::Store, |runtime, request| {
            let (store, source) = (runtime.storage().prepare(request)?, source.into());
            let meta = self.to_store(&store, Layout::of::<T>(), source.bytes())?;
            // SAFETY: it is borrowed, and a store only reads.
            let memory = unsafe { memory(runtime, source) };
            let taken = store.write(memory, &meta, runtime.storage().settings().strategy)?;
            record(runtime, source, taken, Counter::BytesFromDevice);
            Ok(())
        })
    }

    /// Refuses a file that is not of `T`, or not of the shape that was set.
    fn check<T>(&self, load: &Load) -> inner::Result<Metadata> {
        let (meta, layout) = (load.meta().unwrap_or_default(), Layout::of::<T>());
        let whole = Meta { bytes: meta.bytes + self.offset.unwrap_or(0) as usize, ..meta };
        match layout::extents(&meta)?.is_empty() {
            true => layout.check_count(&self.shape, meta.bytes)?,
            false => layout.check_file(&whole, &self.shape)?,
        }
        Metadata::of::<T>(meta)
    }

    fn to_store(&self, store: &Store, layout: Layout, bytes: usize) -> inner::Result<Meta> {
        let shaped = |shape: &[usize]| store.shape(&self.asked(shape)?, Some(bytes));
        if store.is_raw() {
            return layout.check_count(&self.shape, bytes).and_then(|()| shaped(&self.shape));
        }
        let mut meta = shaped(&layout.in_full(&self.shape, bytes))?;
        if self.shape.is_empty() && meta.dimensions == 1 {
            meta = shaped(&layout.in_full(&[bytes / layout.size], bytes))?;
        }
        if meta.bytes != bytes {
            let cause = format!("the shape takes {}, and the source has {bytes}", describe(&meta));
            return Err(misfit(cause, "Make the shape and the source agree"));
        }
        layout.check_file(&meta, &[]).map(|()| meta)
    }

    fn asked(&self, shape: &[usize]) -> inner::Result<Meta> {
        if shape.len() > MAX_DIMENSIONS || self.quality == Some(0) {
            let remedy =
                format!("Give up to {MAX_DIMENSIONS} extents, and a quality from 1 to 100");
            return Err(Error::argument("the shape or the quality is out of range", remedy));
        }
        let (dimensions, quality) = (shape.len() as i64, self.quality.unwrap_or(0).into());
        let mut meta = Meta { dimensions, quality, ..Meta::default() };
        for (field, extent) in meta.shape.iter_mut().zip(shape) {
            *field = (*extent).try_into().unwrap_or(i64::MAX);
        }
        Ok(meta)
    }

    #[track_caller]
    fn access<T: Pod, R>(
        &self,
        name: &'static str,
        timer: Timer,
        work: impl FnOnce(&'static Runtime, &Request) -> inner::Result<R>,
    ) -> Result<R> {
        call(name, |runtime| {
            let _span = span(|| Activity::new(diomp_trace::Kind::File, name));
            let location = Location::parse(self.location.as_os_str().as_bytes())?;
            diomp_trace::annotate(|| location.to_string());
            let driver = self.format.map(|format| format.driver().into());
            let request = Request {
                location,
                driver,
                element: Layout::of::<T>().element,
                offset: self.offset,
            };
            let result = runtime.stats().time(timer, || work(runtime, &request));
            result.map_err(|error| error.about(&request.location))
        })
    }
}

/// It leaves out a URL's secrets.
impl std::fmt::Debug for DataFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let location = Location::parse(self.location.as_os_str().as_bytes());
        f.debug_tuple("DataFile").field(&location.ok()).finish()
    }
}

impl Format {
    fn driver(self) -> &'static str {
        match self {
            Self::Raw => "posix",
            Self::Npy => "npy",
            Self::Png => "png",
            Self::Jpeg => "jpeg",
            Self::Fasta => "fasta",
        }
    }
}

/// # Safety
/// The view stays borrowed while the result is in use: mutably, if that is loaded into.
unsafe fn memory<T: Pod>(runtime: &Runtime, view: View<T>) -> diomp_storage::Buffer {
    let device = runtime.memory().segment(view.device().space()).device();
    // SAFETY: the caller's contract.
    unsafe { diomp_storage::Buffer::new(device, view.address, view.bytes()) }
}

fn read<T: Pod>(runtime: &Runtime, load: Load, destination: ViewMut<T>) -> inner::Result<()> {
    // SAFETY: it is borrowed mutably, and any bytes are a `T`.
    let memory = unsafe { memory(runtime, destination.as_view()) };
    let taken = load.read(memory, runtime.storage().settings().strategy)?;
    record(runtime, destination.as_view(), taken, Counter::BytesToDevice);
    Ok(())
}

fn record<T: Pod>(runtime: &Runtime, view: View<T>, taken: Taken, moved: Counter) {
    let Taken { strategy, refused } = taken;
    runtime.stats().add(strategy.counter(), 1);
    if view.device() != Device::Host {
        runtime.stats().add(moved, view.bytes());
    }
    diomp_trace::amend(|it| (it.bytes, it.route) = (view.bytes(), strategy.name()));
    let (tried, why) = refused.unzip();
    if let Some(tried) =
        tried.or(runtime.storage().settings().strategy).filter(|it| *it != strategy)
    {
        let why = why.map_or(".".into(), |why| format!(": {why}"));
        let text = || format!("a file cannot take the strategy {tried}, and took {strategy}{why}");
        note(("strategy", tried as usize), text);
    }
}
