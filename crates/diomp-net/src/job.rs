use crate::board::{Bell, Board};
use crate::launcher::{self, Launcher};
use diomp_base::{Error, Result};
use diomp_device::Handle;
use parking_lot::Mutex;
use std::sync::atomic::Ordering::SeqCst;

/// This process's place among the ranks, from start-up to exit.
pub struct Job {
    rank: usize,
    size: usize,
    pub(crate) board: Board,
    /// How many collective calls this rank has made. Locked for the whole of each.
    pub(crate) collectives: Mutex<u64>,
    launcher: Option<Box<dyn Launcher>>,
    /// The variable, and its value, by which another launcher says that it started several ranks.
    foreign: Option<(&'static str, usize)>,
}

impl Job {
    /// Joins the job of `diomp run`, or makes a job of one rank.
    ///
    /// # Safety
    /// No other thread uses the environment, and nothing else owns the descriptor in `PMI_FD`.
    pub unsafe fn join() -> Result<Self> {
        // SAFETY: the caller's contract.
        unsafe { launcher::connect() }?.map_or_else(Self::alone, Self::under)
    }

    /// Collective.
    pub fn under(mut launcher: Box<dyn Launcher>) -> Result<Self> {
        let (rank, size) = (launcher.rank(), launcher.size());
        let created = (rank == 0).then(|| Board::create(size)).transpose()?;
        let mine = created.as_ref().map_or(0, |board| board.handle().to_word());
        let first = launcher.allgather(&mine.to_le_bytes())?.swap_remove(0);
        let handle = Handle::from_word(u64::from_le_bytes(first.try_into().unwrap_or_default()));
        let board = created.map_or_else(|| Board::attach(handle), Ok)?;
        Ok(Self {
            rank,
            size,
            board,
            collectives: Mutex::new(0),
            launcher: Some(launcher),
            foreign: None,
        })
    }

    pub fn alone() -> Result<Self> {
        let sizes = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"].into_iter();
        let foreign = sizes
            .filter_map(|name| Some((name, std::env::var(name).ok()?.parse().ok()?)))
            .find(|(_, size)| *size > 1);
        let board = Board::create(1)?;
        Ok(Self { rank: 0, size: 1, board, collectives: Mutex::new(0), launcher: None, foreign })
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_launched(&self) -> bool {
        self.launcher.is_some()
    }

    /// Fails under a launcher whose ranks cannot be joined, where each would believe itself alone.
    pub fn check_launcher(&self) -> Result<()> {
        let Some((variable, size)) = self.foreign else { return Ok(()) };
        Err(Error::argument(
            format!("another launcher started this process ({variable} is {size})"),
            format!("Start the program with `diomp run -n {size}`, or unset {variable}"),
        ))
    }

    #[inline]
    pub fn ring(&self, bell: Bell) {
        self.board.ring(bell);
    }

    pub fn has_exited(&self, rank: usize) -> bool {
        self.board.exited(rank).load(SeqCst) != 0
    }

    /// Marks the job as failed. True for the first caller in the job, who alone reports its cause.
    pub fn claim_failure(&self) -> bool {
        self.board.failed().swap(1, SeqCst) == 0
    }

    /// Asks the launcher to end every rank, the cause having been reported.
    pub fn abort(&self, status: i32) {
        if let Some(launcher) = &self.launcher {
            launcher.abort(status);
        }
    }

    /// Waits until every rank has come here, so that this one's memory stays reachable.
    pub fn leave(&self) -> Result<()> {
        self.board.exited(self.rank).store(1, SeqCst);
        self.ring(Bell::Job);
        self.wait(Bell::Job, || Ok((0..self.size).all(|rank| self.has_exited(rank))))?;
        self.launcher.as_ref().map_or(Ok(()), |launcher| launcher.finalize())
    }
}
