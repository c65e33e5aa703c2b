//! Which of a peer's buffers matches mine, and whether a range fits in it.

use crate::Runtime;
use crate::cache::{CACHE, Cache, Window, remote_key};
use crate::far::Known;
use crate::medium::Medium;
use crate::resolve::past_the_end;
use diomp_base::{Error, ErrorKind, Result, layout};
use diomp_device::gpu;
use diomp_segment::{Buffer, Name, Tally};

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
        let key = remote_key(rank, self.job.is_near(rank));
        CACHE.with(|cache| match cache.remote(rank).get(key, address, bytes) {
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
        let Known { address: base, size, space, far, medium, witness } =
            self.matching(rank, &buffer)?;
        let skipped = own.target - buffer.address;
        let room = size.saturating_sub(skipped);
        let window = Window { target: base + skipped, room, space, witness, far, medium, ..own };
        if !window.fits(address, bytes) {
            let offset = own.translate(address) - buffer.address;
            let whose = format!("rank {rank}'s buffer for {}", buffer.label);
            return Err(past_the_end(bytes, offset, &whose, size));
        }
        cache.remote(rank).put(remote_key(rank, far.is_none()), version, window);
        Ok(window)
    }

    fn matching(&'static self, rank: usize, buffer: &Buffer) -> Result<Known> {
        let label = buffer.label;
        let no_match = |cause: String, remedy: &str| Error::new(ErrorKind::NoMatch, cause, remedy);
        let Some(name) = self.memory.name_known_to(rank, buffer.address) else {
            let cause =
                format!("{label} was compiled without source positions, so nothing matches it");
            return Err(no_match(
                cause,
                "Compile it with `diomp cc`, or pair the buffers with ompx_share",
            ));
        };
        let mine = self.memory.directory().tally(name);
        let (known, theirs) = match self.job.is_near(rank) {
            true => self.look_up_near(rank, name, buffer)?,
            false => self.look_up_far(rank, name, mine.final_count.is_some())?,
        };
        if let Some(doubt) = self.doubt_about(rank, mine, theirs) {
            return Err(no_match(format!("{label} cannot be matched, because {doubt}"), SHARE));
        }
        known.ok_or_else(|| {
            no_match(
                format!("rank {rank} has no buffer that matches {label}: it never mapped one, or has unmapped or freed it"),
                "Synchronize after the peer maps and before it unmaps, with ompx_barrier; pair buffers from different directives with ompx_share",
            )
        })
    }

    fn look_up_near(
        &'static self,
        rank: usize,
        name: Name,
        own: &Buffer,
    ) -> Result<(Option<Known>, Tally)> {
        let is_own = rank == self.job.rank();
        let directory =
            if is_own { self.memory.directory() } else { self.peers.directory(rank)? };
        let known = directory.buffer(name).map(|(at, witness)| -> Result<Known> {
            let (address, medium) = if is_own {
                (own.address, Medium::of(self.gpu_of(own.space)))
            } else if at.chunk.is_on_gpu() {
                let (base, gpu) = gpu::import(at.chunk, self.gpu_of(own.space))?;
                self.job.start_attendant()?;
                self.job.attend();
                (base + at.offset, Medium::Imported(gpu.ordinal() as u16))
            } else {
                (self.peers.base(at.chunk)? + at.offset, Medium::Host)
            };
            Ok(Known { address, size: at.size, space: at.space, far: None, medium, witness })
        });
        Ok((known.transpose()?, directory.tally(name)))
    }

    /// Why counting cannot be trusted to pair two buffers, if so. Those from a collective call
    /// have no tallies.
    fn doubt_about(&self, rank: usize, mine: Tally, theirs: Tally) -> Option<String> {
        if rank == self.job.rank() {
            return None;
        }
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
