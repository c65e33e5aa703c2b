//! `ompx_init_with`: the program's own allgather, in the place of a launcher's protocol.

use crate::failure::status;
use crate::process::{restart_in, runtime};
use diomp_net::{Launcher, check_rank};
use diomp_runtime::{Error, Job, Result};
use parking_lot::Mutex;
use std::ffi::c_int;

type Allgather = unsafe extern "C" fn(*const u8, *mut u8, usize, usize) -> c_int;

/// Far more than start-up exchanges. A longer length is from an allgather that does not work.
const LONGEST: usize = 1 << 12;

#[unsafe(no_mangle)]
extern "C" fn ompx_init_with(
    rank: c_int,
    ranks: c_int,
    allgather: Option<Allgather>,
    context: usize,
) -> c_int {
    status("ompx_init_with", Callback::new(rank, ranks, allgather, context).and_then(join))
}

fn join(callback: Callback) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let Some(_alone) = ONE_AT_A_TIME.try_lock() else {
        return Err(Error::argument("another call of it has not returned", "Call it once"));
    };
    let (job, is_used) = (runtime().job(), runtime().memory().is_used());
    let (rank, size) = (job.rank(), job.size());
    if !job.is_launched() && !is_used {
        Job::under(Box::new(callback)).map(restart_in)
    } else if (rank, size) == (callback.rank, callback.size) {
        Ok(())
    } else if job.is_launched() {
        Err(Error::argument(
            format!(
                "this process has joined a job as rank {rank} of {size}, and cannot become rank {} \
                 of {}",
                callback.rank, callback.size
            ),
            "Set DIOMP_LAUNCHER=none, so that it joins no job before this call, and call it once",
        ))
    } else {
        Err(Error::argument(
            "this process has already mapped or allocated memory, as a job of one rank",
            "Call it before the first target construct or allocation",
        ))
    }
}

struct Callback {
    rank: usize,
    size: usize,
    allgather: Allgather,
    context: usize,
}

impl Callback {
    fn new(rank: c_int, size: c_int, allgather: Option<Allgather>, context: usize) -> Result<Self> {
        let (Ok(rank), Ok(size)) = (rank.try_into(), size.try_into()) else {
            let cause = format!("there is no rank {rank} of {size}");
            return Err(Error::argument(cause, "Count ranks from 0"));
        };
        check_rank(rank, size)?;
        let allgather =
            allgather.ok_or_else(|| Error::argument("`allgather` is null", "Pass a function"))?;
        Ok(Self { rank, size, allgather, context })
    }

    /// Every rank passes as many bytes.
    fn gather(&self, mine: &[u8]) -> Result<Vec<u8>> {
        let mut all = vec![0; mine.len() * self.size];
        // SAFETY: the contract in diomp.h, and `all` has room for every rank.
        match unsafe { (self.allgather)(mine.as_ptr(), all.as_mut_ptr(), mine.len(), self.context) }
        {
            0 => Ok(all),
            code => Err(Error::system(
                "reach the other ranks",
                format_args!("`allgather` returned {code}"),
                "Return 0 from it once it has succeeded",
            )),
        }
    }

    fn lengths(&self, mine: usize) -> Result<Vec<usize>> {
        // With each length go the rank and size, which show an allgather that mixes ranks up.
        let header =
            |rank, length| [rank, self.size, length].map(|word| (word as u32).to_le_bytes());
        let all = self.gather(header(self.rank, mine).as_flattened())?;
        let check = |(rank, bytes): (usize, &[u8])| {
            let length = u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]) as usize;
            if bytes == header(rank, length).as_flattened() && length <= LONGEST {
                return Ok(length);
            }
            Err(Error::argument(
                format!(
                    "place {rank} of `allgather`'s result is not from rank {rank} of {}",
                    self.size
                ),
                "Gather in rank order, and give every process its own rank and the same size",
            ))
        };
        all.chunks(12).enumerate().map(check).collect()
    }
}

impl Launcher for Callback {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn is_ours(&self) -> bool {
        false
    }

    fn allgather(&mut self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        let lengths = self.lengths(mine.len())?;
        let each = lengths.iter().fold(1, |longest, &length| length.max(longest));
        let mut padded = mine.to_vec();
        padded.resize(each, 0);
        let all = self.gather(&padded)?;
        Ok(all.chunks(each).zip(lengths).map(|(bytes, length)| bytes[..length].to_vec()).collect())
    }

    /// The launcher learns of it from the exit status, which is all that it is known to hear.
    fn abort(&self, _status: i32) {}

    fn finalize(&self) -> Result<()> {
        Ok(())
    }
}
