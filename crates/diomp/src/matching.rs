//! Which of a peer's buffers matches mine, and whether a range fits in it.

use crate::Runtime;
use crate::cache::{CACHE, Cache, Window};
use crate::resolve::past_the_end;
use diomp_base::{Error, ErrorKind, Result, layout};
use diomp_segment::{Buffer, Directory, Name, Placement, Witness};

const SHARE: &str = "Pair the buffers with ompx_share";

impl Runtime {
    #[inline]
    pub fn check_rank(&self, rank: i32) -> Result<usize> {
        match usize::try_from(rank) {
            Ok(rank) if rank < self.job.size() => Ok(rank),
            _ => Err(self.bad_rank(rank)),
        }
    }

    #[cold]
    fn bad_rank(&self, rank: i32) -> Error {
        self.job.check_launcher().err().unwrap_or_else(|| {
            Error::argument(
                format!("there is no rank {rank} in this job of {}", self.job.size()),
                format!("Use a rank from 0 to {}", self.job.size() - 1),
            )
        })
    }

    /// The window through which `address` names `bytes` of `rank`'s matching buffer.
    #[inline]
    pub(crate) fn remote(
        &'static self,
        rank: usize,
        address: usize,
        bytes: usize,
    ) -> Result<Window> {
        CACHE.with(|cache| match cache.remote(rank).get(rank, address, bytes) {
            Some(window) => Ok(window),
            None => self.find_remote(cache, rank, address, bytes),
        })
    }

    #[cold]
    fn find_remote(
        &'static self,
        cache: &Cache,
        rank: usize,
        address: usize,
        bytes: usize,
    ) -> Result<Window> {
        let version = layout::version();
        let (buffer, own) = self.own_buffer(address)?;
        let (placement, witness) = self.matching(rank, &buffer)?;
        let base =
            if rank == self.job.rank() { buffer.address } else { self.peers.address(placement)? };
        let skipped = own.target - buffer.address;
        let room = placement.size.saturating_sub(skipped);
        let window =
            Window { target: base + skipped, room, space: placement.space, witness, ..own };
        if !window.fits(address, bytes) {
            let offset = own.translate(address) - buffer.address;
            let whose = format!("rank {rank}'s buffer for {}", buffer.label);
            return Err(past_the_end(bytes, offset, &whose, placement.size));
        }
        cache.remote(rank).put(rank, version, window);
        Ok(window)
    }

    fn matching(
        &'static self,
        rank: usize,
        buffer: &Buffer,
    ) -> Result<(Placement, Witness<'static>)> {
        let label = buffer.label;
        let no_match = |cause: String, remedy: &str| Error::new(ErrorKind::NoMatch, cause, remedy);
        let Some(name) = buffer.name else {
            let cause =
                format!("{label} was compiled without source positions, so nothing matches it");
            return Err(no_match(
                cause,
                "Compile it with `diomp cc`, or pair the buffers with ompx_share",
            ));
        };
        let directory = if rank == self.job.rank() {
            self.memory.directory()
        } else {
            let directory = self.peers.directory(rank)?;
            if let Some(doubt) = self.doubt_about(name, rank, directory) {
                return Err(no_match(format!("{label} cannot be matched, because {doubt}"), SHARE));
            }
            directory
        };
        directory.buffer(name).ok_or_else(|| {
            no_match(
                format!("rank {rank} has no buffer that matches {label}: it never mapped one, or has unmapped or freed it"),
                "Synchronize after the peer maps and before it unmaps, with ompx_barrier; pair buffers from different directives with ompx_share",
            )
        })
    }

    /// Why counting cannot be trusted to pair the buffers called `name`, if so.
    fn doubt_about(&self, name: Name, rank: usize, directory: &Directory) -> Option<String> {
        if name.is_collective() {
            return None;
        }
        let (mine, theirs) = (self.memory.directory().tally(name), directory.tally(name));
        if mine.concurrent || theirs.concurrent {
            let culprit = if mine.concurrent { self.job.rank() } else { rank };
            return Some(format!("several threads of rank {culprit} created buffers through it"));
        }
        let (mine, theirs) = mine.final_count.zip(theirs.final_count)?;
        (mine != theirs).then(|| {
            format!("between two barriers this rank created {mine} buffers through it and rank {rank} created {theirs}")
        })
    }
}
