//! The time within which transfers and non-blocking collectives complete.

use crate::error::{Call, call};
use crate::process::{PANICKED, end, end_for_error, has_peers};
use crate::{Error, Result};
use diomp_runtime::{self as inner, Runtime};
use parking_lot::Mutex;
use std::marker::PhantomData;

/// What transfers and non-blocking collectives are started in. See [`scope`].
#[derive(Debug)]
pub struct Scope<'scope, 'env: 'scope> {
    /// The runtime's numbers for the collectives that have not been waited for.
    requests: Requests,
    // Invariant, as in `std::thread::Scope`, so that no borrow can be shorter than the scope.
    scope: PhantomData<&'scope mut &'scope ()>,
    environment: PhantomData<&'env mut &'env ()>,
}

/// Runs `body`, and completes what it started: remotely too, and also after an error or a panic.
/// Until then the buffers stay borrowed.
///
/// Transfers complete without their target's help, but a collective needs its other members, who may
/// be waiting for this rank. So if `body` fails before it has waited for one, the job ends with that
/// error rather than risk a hang.
///
/// ```
/// let (world, mine, mut total) = (diomp::world(), [1.0, 2.0], [0.0; 2]);
/// diomp::scope(|scope| {
///     world.start_allreduce(scope, &mine, &mut total, diomp::Op::Max)?;
///     // Work that overlaps it goes here.
///     Ok(())
/// })?;
/// assert_eq!(total, [1.0, 2.0]);
/// # diomp::Result::Ok(())
/// ```
///
/// Forgetting a request does not give its buffer back:
///
/// ```compile_fail,E0503
/// let mut data = [0u8; 2];
/// diomp::scope(|scope| {
///     std::mem::forget(diomp::world().start_broadcast(scope, &mut data, 0)?);
///     Ok(data[0])
/// });
/// ```
#[inline]
#[track_caller]
pub fn scope<'env, R>(
    body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>,
) -> Result<R> {
    let scope = Scope { requests: Mutex::default(), scope: PhantomData, environment: PhantomData };
    let call = Call::new("scope");
    let unwinding = OnUnwind(&scope.requests, call);
    let result = body(&scope);
    std::mem::forget(unwinding);
    let completed = complete(&scope.requests, call, result.as_ref().err().map(Failure::Error));
    result.and_then(|result| completed.map(|()| result))
}

type Requests = Mutex<Vec<(usize, Call)>>;

enum Failure<'a> {
    Error(&'a Error),
    Panic,
}

struct OnUnwind<'a>(&'a Requests, Call);

impl Drop for OnUnwind<'_> {
    fn drop(&mut self) {
        drop(complete(self.0, self.1, Some(Failure::Panic)));
    }
}

/// It completes everything, and keeps the first error.
#[inline]
fn complete(requests: &Requests, call: Call, failure: Option<Failure>) -> Result<()> {
    let requests = std::mem::take(&mut *requests.lock());
    let waited = if requests.is_empty() { Ok(()) } else { wait_for_all(requests, failure) };
    waited.and(call.run(fence))
}

fn wait_for_all(requests: Vec<(usize, Call)>, failure: Option<Failure>) -> Result<()> {
    match failure.filter(|_| has_peers()) {
        Some(Failure::Error(error)) => end_for_error(error),
        Some(Failure::Panic) => {
            end(&format_args!("{}: a panic left it unfinished", requests[0].1), false, PANICKED)
        }
        None => {}
    }
    let results: Vec<_> =
        requests.into_iter().map(|(number, call)| finish(number, call, true)).collect();
    results.into_iter().flatten().collect()
}

/// None while the collective goes on.
fn finish(number: usize, call: Call, should_wait: bool) -> Option<Result<()>> {
    call.run(|runtime| {
        runtime.finish_request(number, should_wait).map_err(inner::Error::fatal)?.transpose()
    })
    .transpose()
}

/// If it fails, transfers may still be using what they borrowed, so that ends the job.
#[inline]
pub(crate) fn fence(runtime: &'static Runtime) -> inner::Result<()> {
    runtime.fence().map_err(inner::Error::fatal)
}

impl<'scope> Scope<'scope, '_> {
    /// Completes all of this rank's earlier transfers now, remotely too. Their borrows go on.
    #[track_caller]
    pub fn fence(&self) -> Result<()> {
        call("Scope::fence", fence)
    }

    pub(crate) fn add<O>(&'scope self, number: usize, call: Call, output: O) -> Request<'scope, O> {
        self.requests.lock().push((number, call));
        Request { requests: &self.requests, number, call, result: None, output }
    }
}

/// A collective that has been started. If it is not waited for, the end of its [`scope`] does that.
///
/// ```
/// let mut data = [diomp::world().rank() as u32 + 5];
/// let first = diomp::scope(|scope| {
///     let request = diomp::world().start_broadcast(scope, &mut data, 0)?;
///     Ok(request.wait()?.into_slice()?[0])
/// })?;
/// assert_eq!(first, 5);
/// # diomp::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Request<'scope, O> {
    requests: &'scope Requests,
    number: usize,
    call: Call,
    result: Option<Result<()>>,
    output: O,
}

impl<O> Request<'_, O> {
    /// Whether [`wait`](Self::wait) would return at once. Asking moves the collective on.
    pub fn is_complete(&mut self) -> Result<bool> {
        self.advance(false).transpose().map(|done| done.is_some())
    }

    /// Waits for the collective, and gives back its destination.
    pub fn wait(mut self) -> Result<O> {
        self.advance(true).expect("a wait ends with a result").map(|()| self.output)
    }

    fn advance(&mut self, should_wait: bool) -> Option<Result<()>> {
        if self.result.is_none() {
            self.result = Some(finish(self.number, self.call, should_wait)?);
            self.requests.lock().retain(|(number, _)| *number != self.number);
        }
        self.result.clone()
    }
}
