//! What a rank needs of whatever started it: its number, an exchange, and a way to end the job.

mod ending;
mod environment;
mod mpi;
mod pmi;
mod pmix;

use diomp_base::{Error, MAX_JOB_RANKS, Result};
use environment::{Environment, Protocol};
use std::sync::OnceLock;

const WITHOUT_A_PROTOCOL: &str = "Start it with `diomp run`, `mpiexec.hydra`, Open MPI's `mpirun`, \
    `srun --mpi=pmix` or `srun --mpi=pmi2`, or call ompx_init_with first. If the tasks are meant \
    to run alone, set DIOMP_LAUNCHER=none";

/// What [`connect`] found: whether the launcher is ours, or why its ranks cannot be joined.
static FOUND: OnceLock<Result<bool>> = OnceLock::new();

pub trait Launcher: Send + Sync {
    fn rank(&self) -> usize;

    fn size(&self) -> usize;

    /// Whether it is `diomp run`, which itself names a rank that crashed.
    fn is_ours(&self) -> bool;

    /// Collective, and only for start-up: returns every rank's bytes, whose lengths may differ.
    fn allgather(&mut self, mine: &[u8]) -> Result<Vec<Vec<u8>>>;

    /// Asks for the end of every rank, the cause having been reported. Never waits long.
    fn abort(&self, status: i32);

    /// Says that this rank has finished well.
    fn finalize(&self) -> Result<()>;
}

/// The launcher that started this process as a rank, if any.
///
/// # Safety
/// No other thread uses the environment, or the descriptor in `PMI_FD`.
pub(crate) unsafe fn connect() -> Result<Option<Box<dyn Launcher>>> {
    let environment = Environment::of_this_process();
    let Some(asked) = environment.choice()? else { return Ok(None) };
    // SAFETY: the caller's contract.
    unsafe { environment.mark_as_taken() };

    let joined: Result<Box<dyn Launcher>> = match environment.protocol(asked, pmi::is_socket) {
        Ok(Some(_)) | Err(_) if mpi::is_finalized() => Err(Error::argument(
            "MPI_Finalize let go of the launcher before libdiomp was loaded",
            "Load it earlier, or link the program with `diomp cc`",
        )),
        Err(error) => return Err(error),
        Ok(None) => match environment.tasks() {
            Some((variable, tasks @ 2..)) => Err(Error::argument(
                format!(
                    "this process is one of {tasks} tasks ({variable}), and their launcher offers \
                     it neither PMI-1 nor PMIx"
                ),
                WITHOUT_A_PROTOCOL,
            )),
            _ => return Ok(None),
        },

        // SAFETY: the caller's contract.
        Ok(Some(Protocol::Pmi(address))) => Ok(Box::new(unsafe { pmi::Pmi::connect(address) }?)),
        Ok(Some(Protocol::Pmix)) => pmix::Pmix::connect().map(|pmix| Box::new(pmix) as _),
    };
    match joined {
        Ok(launcher) => {
            check_rank(launcher.rank(), launcher.size())?;
            let _ = FOUND.set(Ok(launcher.is_ours()));
            Ok(Some(launcher))
        }
        Err(error) if asked.is_forced() => Err(error),
        Err(error) => {
            if environment.tasks().is_none_or(|(_, tasks)| tasks > 1) {
                let _ = FOUND.set(Err(error));
            }
            Ok(None)
        }
    }
}

/// Why this process has no rank, although a launcher started it as one of several. It may still
/// call `ompx_init_with`, or never ask for its rank.
pub(crate) fn unjoinable() -> Option<Error> {
    FOUND.get()?.clone().err()
}

/// Also if it could not be joined.
pub fn is_under_a_launcher() -> bool {
    FOUND.get().is_some()
}

pub fn is_under_diomp_run() -> bool {
    matches!(FOUND.get(), Some(Ok(true)))
}

pub fn check_rank(rank: usize, size: usize) -> Result<()> {
    if size > MAX_JOB_RANKS {
        let remedy = format!("Start {MAX_JOB_RANKS} at most");
        Err(Error::argument(format!("the job has {size} ranks"), remedy))
    } else if rank >= size {
        Err(Error::argument(format!("there is no rank {rank} of {size}"), "Count ranks from 0"))
    } else {
        Ok(())
    }
}

/// The ranks met at the launcher's barrier, but this one left nothing there.
fn not_a_member(rank: usize) -> Error {
    Error::argument(
        format!("rank {rank} did not join the job"),
        "Build every program of the job with `diomp cc`, or set DIOMP_LAUNCHER=none and call \
         ompx_init_with in those that are",
    )
}
