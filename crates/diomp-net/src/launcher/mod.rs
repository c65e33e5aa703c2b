//! What a rank needs of whatever started it: its number, an exchange, and a way to end the job.

mod pmi;

use diomp_base::Result;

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
    // SAFETY: the caller's contract.
    let Some(pmi) = (unsafe { pmi::Pmi::connect() })? else { return Ok(None) };
    pmi.die_with_launcher()?;
    Ok(Some(Box::new(pmi)))
}
