//! Errors, and the one way from a public call into the runtime.

use crate::process::runtime;
use diomp_runtime::{self as inner, Label, Runtime, process};
use diomp_trace::Site;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::panic::Location;
use std::sync::Arc;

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
pub struct Error(Arc<Cause>);

enum Cause {
    Call(Call, inner::Error),
    /// The rank that has dropped its end.
    Closed(Call, usize),
    Other(Box<dyn std::error::Error + Send + Sync>),
}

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
    /// The other end of a [`Channel`](crate::Channel) has been dropped.
    Closed,
    /// The program's own, from [`Error::other`] or an [`std::io::Error`].
    Other,
}

impl Error {
    /// Wraps an error or a message of the program's own, so that it can leave the closure of
    /// [`scope`](crate::scope), [`share`](crate::Global::share) or
    /// [`try_for_each_tile`](crate::try_for_each_tile). `?` does that to an [`std::io::Error`].
    ///
    /// ```
    /// use diomp::{Error, ErrorKind};
    ///
    /// let error = diomp::scope(|_| "many".parse::<u32>().map_err(Error::other)).unwrap_err();
    /// assert_eq!(error.kind(), ErrorKind::Other);
    /// assert_eq!(error.to_string(), "invalid digit found in string");
    ///
    /// let error = diomp::scope(|_| Ok(std::fs::read("")?)).unwrap_err();
    /// assert!(error.get_ref().is_some_and(|own| own.is::<std::io::Error>()));
    /// ```
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(Arc::new(Cause::Other(error.into())))
    }

    /// What an error of the kind [`ErrorKind::Other`] wraps.
    pub fn get_ref(&self) -> Option<&(dyn std::error::Error + Send + Sync + 'static)> {
        if let Cause::Other(error) = &*self.0 { Some(&**error) } else { None }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        match &*self.0 {
            Cause::Call(_, error) => match error.kind() {
                inner::ErrorKind::Range => ErrorKind::Range,
                inner::ErrorKind::Memory => ErrorKind::Memory,
                inner::ErrorKind::System => ErrorKind::System,
                _ => ErrorKind::Argument,
            },
            Cause::Closed(..) => ErrorKind::Closed,
            Cause::Other(_) => ErrorKind::Other,
        }
    }

    /// Whether another rank is the cause: a collective call failed there, or it dropped its end of a
    /// channel. If that rank has an error, it says why.
    pub fn is_from_another_rank(&self) -> bool {
        match &*self.0 {
            Cause::Call(_, error) => error.is_secondhand(),
            Cause::Closed(_, peer) => *peer != runtime().job().rank(),
            Cause::Other(error) => is_secondhand(&**error),
        }
    }
}

/// The error, and then its sources.
pub(crate) fn chain<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

pub(crate) fn is_secondhand(error: &(dyn std::error::Error + 'static)) -> bool {
    chain(error).any(|it| it.downcast_ref::<Error>().is_some_and(Error::is_from_another_rank))
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::other(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Cause::Call(call, error) => write!(f, "{call}: {error}"),
            Cause::Closed(call, peer) => write!(
                f,
                "{call}: rank {peer} has dropped its end of the channel. \
                 Keep both ends for as long as there are messages."
            ),
            Cause::Other(error) => fmt::Display::fmt(error, f),
        }
    }
}

/// As [`fmt::Display`], since that is what `unwrap` and a failed `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.get_ref()?.source()
    }
}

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
        Error(Arc::new(Cause::Call(self, error)))
    }

    #[cold]
    pub fn closed_by(self, peer: usize) -> Error {
        let error = Error(Arc::new(Cause::Closed(self, peer)));
        if error.is_from_another_rank() {
            crate::process::suspect_a_peer();
        }
        error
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
