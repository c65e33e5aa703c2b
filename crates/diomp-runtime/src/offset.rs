//! Transfers whose remote end is one of this rank's buffers and an offset. They reach all of a peer's
//! longer buffer, which no address in this rank's could name.

use crate::Runtime;
use crate::transfer::Place;
use diomp_base::{Result, Shape};
use diomp_net::network::Direction;
use diomp_trace::Kind;

/// The start of a buffer of this rank's, and how many bytes into the peer's match for it.
type Remote = (usize, usize);

impl Runtime {
    /// # Safety
    /// As for [`Self::put_shape`] or [`Self::get_shape`].
    pub unsafe fn transfer_at(
        &'static self,
        direction: Direction,
        rank: i32,
        (remote, local): (Remote, usize),
        shape: Shape,
    ) -> Result<()> {
        let (is_put, to, from) =
            (direction == Direction::Put, shape.dst_extent(), shape.src_extent());
        let (what, extents) =
            if is_put { ("ompx_put", (to, from)) } else { ("ompx_get", (from, to)) };
        let _span = self.span_on((Kind::OneSided, what), rank, remote.0, shape.bytes());
        let Some((theirs, mine)) = self.ends_at(rank, (remote, local), extents)? else {
            return Ok(());
        };
        let (dst, src) = if is_put {
            self.count_put(shape.bytes());
            (theirs, mine)
        } else {
            self.count_get(shape.bytes());
            (mine, theirs)
        };
        // SAFETY: the caller's contract.
        unsafe { self.issue(dst, src, shape) }
    }

    /// # Safety
    /// As for [`Self::put_signal`].
    pub unsafe fn put_signal_at(
        &'static self,
        rank: i32,
        (dst, src, bytes): (Remote, usize, usize),
        signal: usize,
        value: u64,
    ) -> Result<()> {
        let _span = self.span_on((Kind::OneSided, "ompx_put_signal"), rank, dst.0, bytes);
        let ends = self.ends_at(rank, (dst, src), (bytes, bytes))?;
        // SAFETY: the caller's contract.
        unsafe { self.put_signal_between(rank, (ends, bytes), signal, value) }
    }

    fn ends_at(
        &'static self,
        rank: i32,
        ((buffer, offset), local): (Remote, usize),
        (remote_extent, local_extent): (usize, usize),
    ) -> Result<Option<(Place, Place)>> {
        let reach = if remote_extent == 0 { 0 } else { offset.saturating_add(remote_extent) };
        let ends = self.ends(rank, (buffer, reach), (local, local_extent))?;
        Ok(ends.map(|(theirs, mine)| (theirs.past(offset), mine)))
    }
}
