//! Errors, and the one way from a public call into the runtime.

use crate::process::runtime;
use diomp_runtime::{self as inner, Label, Runtime, process};
use diomp_trace::Site;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::panic::Location;

/// The result of a call of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// A failed call: which it was, where it was made, what went wrong and what to do.
///
/// ```
/// let buffer = diomp::Buffer::<f32>::zeroed(diomp::Device::Cpu, 4)?;
/// let error = buffer.view(2..5).unwrap_err();
/// assert_eq!(error.kind(), diomp::ErrorKind::Range);
/// assert!(error.to_string().contains("2..5"));
/// # diomp::Result::Ok(())
/// ```
#[derive(Clone)]
pub struct Error(Box<(Call, inner::Error)>);

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A bad rank, device, type or file, or ranks that disagree.
    Argument,
    /// An index or a length that does not fit.
    Range,
    /// Memory is exhausted, or over `DIOMP_DEVICE_MEMORY`.
    Memory,
    /// The operating system or a driver refused.
    System,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        match self.0.1.kind() {
            inner::ErrorKind::Range => ErrorKind::Range,
            inner::ErrorKind::Memory => ErrorKind::Memory,
            inner::ErrorKind::System => ErrorKind::System,
            _ => ErrorKind::Argument,
        }
    }

    /// Whether a collective call failed because of another rank, whose error says why.
    pub fn is_from_another_rank(&self) -> bool {
        self.0.1.is_secondhand()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.0, self.0.1)
    }
}

/// As [`fmt::Display`], since that is what `unwrap` and a failed `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// A public function, and where the program called it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub name: &'static str,
    pub place: &'static Location<'static>,
}

impl Call {
    #[inline(always)]
    #[track_caller]
    pub fn new(name: &'static str) -> Self {
        Self { name, place: Location::caller() }
    }

    pub fn line(self) -> String {
        format!("{}:{}", self.place.file(), self.place.line())
    }

    /// The lasting name, in messages and traces, of `what` this call makes.
    pub fn label(self, what: &str) -> &'static Label {
        static ALL: Mutex<BTreeMap<String, &Label>> = Mutex::new(BTreeMap::new());
        let label = Label::unplaced(what).at(Some(self.line()));
        ALL.lock().entry(label.to_string()).or_insert_with(|| Box::leak(label.into()))
    }

    /// The trace puts `work` down to the call's line.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce(&'static Runtime) -> inner::Result<T>) -> Result<T> {
        let _site = Site::line(|| self.line()).resume();
        work(runtime()).map_err(|error| self.fail(error))
    }

    /// After a peer's failure the runtime may still use what it was lent, so that must not return.
    #[cold]
    pub fn fail(self, error: inner::Error) -> Error {
        if error.kind() == inner::ErrorKind::Peer {
            process::end_job(self, &error);
        }
        Error(Box::new((self, error)))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.name, self.line())
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn call<T>(
    name: &'static str,
    work: impl FnOnce(&'static Runtime) -> inner::Result<T>,
) -> Result<T> {
    Call::new(name).run(work)
}

#[cold]
pub(crate) fn misfit(cause: String, remedy: &str) -> inner::Error {
    inner::Error::new(inner::ErrorKind::Range, cause, remedy)
}

/// The part of `0..len` that `range` means.
#[inline]
pub(crate) fn within(range: impl RangeBounds<usize>, len: usize) -> inner::Result<Range<usize>> {
    // No length is `usize::MAX`, so what saturates is refused.
    let start = match range.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(end) => end.saturating_add(1),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => len,
    };
    if start <= end && end <= len { Ok(start..end) } else { Err(outside(start..end, len)) }
}

#[cold]
fn outside(range: Range<usize>, len: usize) -> inner::Error {
    misfit(format!("{range:?} is not a part of 0..{len}"), "Check the indices and the length")
}

/// The rank as the runtime takes it.
#[inline]
pub(crate) fn check_rank(runtime: &Runtime, rank: usize) -> inner::Result<i32> {
    #[cold]
    fn no_such(rank: usize, size: usize) -> inner::Error {
        let cause = format!("there is no rank {rank} in this job of {size}");
        inner::Error::argument(cause, format!("Use a rank from 0 to {}", size - 1))
    }
    let size = runtime.job().size();
    if rank < size { Ok(rank as i32) } else { Err(no_such(rank, size)) }
}
