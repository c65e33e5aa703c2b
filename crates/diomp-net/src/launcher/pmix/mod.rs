//! A client of PMIx, the protocol of Open MPI's `mpirun` and `srun --mpi=pmix`.
//!
//! libpmix counts its users. This one stays from the load of the library to the exit, so the
//! connection is there for `MPI_Init`, and outlasts `MPI_Finalize`.

mod initialized;
mod sys;

use super::{Launcher, ending, not_a_member};
use crate::thread::{spawn, with_signals_blocked};
use diomp_base::{Error, Result};
use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};
use sys::{Bytes, Data, Info, Library, Proc, Status, Value};

pub struct Pmix {
    library: Library,
    me: Proc,
    size: usize,
    exchanges: usize,
}

impl Pmix {
    pub fn connect() -> Result<Self> {
        let library = Library::load().map_err(|reason| {
            let remedy = "Install libpmix2, or add the launcher's libraries to LD_LIBRARY_PATH, or \
                          call ompx_init_with first";
            Error::system("load the library for the launcher's protocol, PMIx", reason, remedy)
        })?;
        initialized::hide_unless_started();
        let mut me = Proc { namespace: [0; 256], rank: 0 };
        // SAFETY: it fills `me`.
        let status = with_signals_blocked(|| unsafe { (library.init)(&mut me, null(), 0) });
        let mut pmix = Self { library, me, size: 0, exchanges: 0 };
        pmix.check("PMIx_Init", status)?;

        let codes = &sys::LOST_CONNECTION;
        // SAFETY: the codes and both functions last for good.
        unsafe {
            (library.register)(codes.as_ptr(), codes.len(), null(), 0, on_loss, ignore, null_mut());
        }
        let size = pmix.get(sys::RANK_WILDCARD, sys::JOB_SIZE, sys::UINT32, |data| {
            // SAFETY: the value is of that kind.
            unsafe { data.uint32 }
        });
        pmix.size = size.map_err(|status| pmix.error("PMIx_Get", status))? as usize;
        Ok(pmix)
    }

    fn get<T>(
        &self,
        rank: u32,
        key: &CStr,
        kind: u16,
        read: impl FnOnce(&Data) -> T,
    ) -> Result<T, Status> {
        let mut value = null_mut();
        // SAFETY: on success `value` is ours, from `malloc`, and so are the bytes that it holds.
        unsafe {
            let owner = Proc { rank, ..self.me };
            match (self.library.get)(&owner, key.as_ptr(), null(), 0, &mut value) {
                sys::SUCCESS if value.as_ref().is_some_and(|value| value.kind == kind) => {}
                sys::SUCCESS => return Err(sys::ERR_NOT_FOUND),
                status => return Err(status),
            }
            let result = read(&(*value).data);
            if kind == sys::BYTE_OBJECT {
                libc::free((*value).data.bytes.start.cast());
            }
            libc::free(value.cast());
            Ok(result)
        }
    }

    fn check(&self, call: &str, status: Status) -> Result<()> {
        if status == sys::SUCCESS { Ok(()) } else { Err(self.error(call, status)) }
    }

    fn error(&self, call: &str, status: Status) -> Error {
        // SAFETY: it returns a constant string for any number.
        let name = unsafe { CStr::from_ptr((self.library.error_string)(status)) };
        Error::system(
            "talk to the launcher",
            format_args!("{call} gave {} ({status})", name.to_string_lossy()),
            "Check that every task loads diomp, and that libpmix.so.2 is the launcher's own",
        )
    }
}

impl Launcher for Pmix {
    fn rank(&self) -> usize {
        self.me.rank as usize
    }

    fn size(&self) -> usize {
        self.size
    }

    fn is_ours(&self) -> bool {
        false
    }

    /// The fence brings every rank's bytes to this host, so no get leaves it.
    fn allgather(&mut self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.exchanges += 1;
        let key = CString::new(format!("diomp-{}", self.exchanges)).unwrap_or_default();
        // One byte more, so that no value is empty.
        let mut padded = [mine, &[0]].concat();
        let bytes = Bytes { start: padded.as_mut_ptr(), length: padded.len() };
        let mut value = Value { kind: sys::BYTE_OBJECT, data: Data { bytes } };
        let (everybody, collect) =
            (Proc { rank: sys::RANK_WILDCARD, ..self.me }, Info::switched_on(sys::COLLECT_DATA));
        let Library { put, commit, fence, .. } = self.library;
        // SAFETY: these calls block, and copy what they keep.
        unsafe {
            self.check("PMIx_Put", put(sys::SCOPE_GLOBAL, key.as_ptr(), &mut value))?;
            self.check("PMIx_Commit", commit())?;
            self.check("PMIx_Fence", fence(&everybody, 1, &collect, 1))?;
        }
        let read = |data: &Data| {
            // SAFETY: the value is of that kind, and is what a rank put above.
            unsafe { std::slice::from_raw_parts(data.bytes.start, data.bytes.length - 1) }.to_vec()
        };
        let from = |rank| match self.get(rank as u32, &key, sys::BYTE_OBJECT, read) {
            Err(sys::ERR_NOT_FOUND | sys::ERR_TIMEOUT) => Err(not_a_member(rank)),
            found => found.map_err(|status| self.error("PMIx_Get", status)),
        };
        (0..self.size).map(from).collect()
    }

    fn abort(&self, status: i32) {
        ending::begin_to_leave();
        ending::wait_until_output_is_read();
        let (abort, (done, wait)) = (self.library.abort, std::sync::mpsc::channel());
        // On a thread, since it waits for the launcher without a limit. If no thread can be had,
        // the launcher still sees this rank exit.
        let _ = spawn("diomp-abort", move || {
            // SAFETY: no processes means all of the job.
            let _ = done.send(unsafe { abort(status, c"diomp ended the job".as_ptr(), null(), 0) });
        });
        let _ = wait.recv_timeout(ending::PATIENCE);
    }

    fn finalize(&self) -> Result<()> {
        ending::begin_to_leave();
        // SAFETY: it matches the `PMIx_Init` in `connect`.
        self.check("PMIx_Finalize", unsafe { (self.library.finalize)(null(), 0) })
    }
}

extern "C" fn on_loss(
    _handler: usize,
    _status: Status,
    _source: *mut c_void,
    _info: *mut c_void,
    _info_count: usize,
    _results: *mut c_void,
    _result_count: usize,
    done: Option<sys::EventDone>,
    context: *mut c_void,
) {
    ending::launcher_is_gone();
    if let Some(done) = done {
        // SAFETY: every handler must end with this call, to let the next one run.
        unsafe { done(sys::EVENT_NO_ACTION_TAKEN, null_mut(), 0, null_mut(), null_mut(), context) };
    }
}

extern "C" fn ignore(_status: Status, _handler: usize, _context: *mut c_void) {}
