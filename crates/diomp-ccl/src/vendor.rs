//! The seam for a vendor's collective library, such as NCCL or RCCL.
//!
//! It is offered a large call after the members have compared their arguments, so that such a
//! library never sees members that disagree. What it declines takes the runtime's own path.

use crate::{Buffers, Call, Group, LocalBuffers, Member, Name, Work};
use diomp_base::{Reduction, Result};
use diomp_net::until;
use diomp_segment::Space;

pub trait Vendor: Send + Sync {
    /// Gives the same answer on every rank.
    fn serves(&self, members: &[Member], call: &Call) -> bool;

    /// What one rank makes and all need to find each other, as `ncclGetUniqueId` does.
    fn new_token(&self) -> Result<[u8; 128]>;

    /// Called on every rank of a group at its first use, with the indices of that rank's members.
    fn connect(
        &self,
        token: [u8; 128],
        members: &[Member],
        local: &[usize],
    ) -> Result<Box<dyn Communicator>>;
}

pub trait Communicator: Send + Sync {
    /// # Safety
    /// Each member's buffers are on its device, and valid until the call is done.
    unsafe fn start(&self, call: &Call, local: &[Buffers]) -> Result<()>;

    fn is_done(&self) -> Result<bool>;
}

impl Group {
    /// Returns whether the vendor's library has made the call.
    pub(crate) async fn leave_to_vendor(&self, call: &Call, mine: &[Buffers]) -> Result<bool> {
        let Some(vendor) = self.rank.vendor.filter(|vendor| vendor.serves(self.members(), call))
        else {
            return Ok(false);
        };
        let is_astray = |(member, own): (usize, &Buffers)| {
            let home = usize::try_from(self.members()[member].device).ok().map(Space::Device);
            let is_away = |address| {
                address != 0 && (home.is_none() || self.rank.memory.space_of(address) != home)
            };
            is_away(own.src) || is_away(own.dst)
        };
        let astray = u64::from(self.local_members().zip(mine).any(is_astray)).to_ne_bytes();
        if self.greatest(astray).await? != [0; 8] {
            return Ok(false);
        }
        let communicator = match self.communicator.get() {
            Some(communicator) => communicator,
            None => {
                let is_first = self.local_members().any(|member| member == 0);
                let token =
                    self.greatest(if is_first { vendor.new_token()? } else { [0; 128] }).await?;
                let made = vendor.connect(
                    token,
                    self.members(),
                    &self.local_members().collect::<Vec<_>>(),
                )?;
                self.communicator.get_or_init(|| made)
            }
        };
        // SAFETY: see `Work::new`.
        unsafe { communicator.start(call, mine) }?;
        until(|| communicator.is_done().map(|is_done| is_done.then_some(true)).transpose()).await
    }

    /// The greatest of each word over all ranks, within the present turn.
    async fn greatest<const N: usize>(&self, mut words: [u8; N]) -> Result<[u8; N]> {
        let address = words.as_mut_ptr() as usize;
        let buffers =
            LocalBuffers::from_elem(Buffers { src: address, dst: address }, self.roster.mine.len());
        let name = Name::Allreduce;
        let call = Call {
            name,
            block: N,
            reduction: Some(Reduction::MAX_U64),
            root: 0,
            members: self.size(),
        };
        let work = Work { name, part: Ok((call, buffers)) };
        self.announce(&work);
        self.open(&work).await?;
        Ok(words)
    }
}
