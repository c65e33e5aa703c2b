//! Global memory's life. Ranks first agree on what they make, and free it once all have dropped it.
//!
//! So a drop need not wait for anybody, and a peer's late transfer still finds its buffer.

use crate::error::{Call, check_rank, misfit};
use crate::view::bytes_of;
use crate::{Device, Result};
use diomp_base::{Element, Operator, digest};
use diomp_runtime::{self as inner, Arguments, Buffers, Error, Label, LocalBuffers, Name, Runtime};
use diomp_trace::{Activity, Kind, span};
use parking_lot::{Mutex, MutexGuard};
use std::sync::{Arc, Weak};

/// Locked for all of a constructor, so that the steps of two threads never mix.
static LEDGER: Mutex<Ledger> = Mutex::new(Ledger { live: Vec::new(), count: 0 });

struct Ledger {
    /// The same allocations in the same order on every rank, by their addresses here.
    live: Vec<(usize, Weak<Allocation>)>,
    count: usize,
}

/// Every rank's part stays allocated while any rank holds this.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub address: usize,
    pub device: Device,
    /// The same on every rank, and never that of another allocation.
    pub number: usize,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Declaration {
    what: u64,
    dropped: usize,
    own: [usize; 2],
}

/// A collective constructor that all ranks have agreed on.
pub(crate) struct Constructor {
    runtime: &'static Runtime,
    ledger: MutexGuard<'static, Ledger>,
    label: &'static Label,
    /// What each rank declared for itself.
    pub all: Vec<[usize; 2]>,
}

impl Constructor {
    /// `what` and `size` must be the same on every rank. An error in `own` fails the call on all.
    pub fn begin(
        runtime: &'static Runtime,
        call: Call,
        (what, size): (String, usize),
        own: inner::Result<[usize; 2]>,
    ) -> inner::Result<Self> {
        runtime.job().check_launcher()?;
        let _span = span(|| Activity::new(Kind::Collective, call.name));
        let mut ledger = LEDGER.lock();
        let (name, dropped) = (digest((&what, size)), ledger.dropped().filter(|it| *it).count());
        let mine = own.map(|own| vec![Declaration { what: name, dropped, own }]);
        let (all, _) = runtime.groups().collect(runtime.world(), Name::Declare, 1, mine)?;
        if let Some(other) = all.iter().position(|theirs| theirs.what != name) {
            return Err(Error::argument(
                format!("this rank asks for `{what}`, and rank {other} for something else"),
                "Make the same calls, with the same types and in the same order, on every rank",
            ));
        }
        if all.iter().all(|theirs| theirs.dropped > 0) {
            ledger.free_dropped(runtime)?;
        }
        let label = call.label(&what);
        Ok(Self { runtime, ledger, label, all: all.iter().map(|theirs| theirs.own).collect() })
    }

    /// Collective. The memory is zeroed, and aligned to 64 bytes.
    pub fn allocate(&mut self, device: Device, bytes: usize) -> inner::Result<Arc<Allocation>> {
        let name = if device == Device::Host { Name::Alloc } else { Name::TargetAlloc };
        let space = device.prepare(self.runtime, bytes);
        let address = self.runtime.alloc_in(name, space, bytes, self.label)?;
        self.ledger.count += 1;
        let allocation = Arc::new(Allocation { address, device, number: self.ledger.count });
        self.ledger.live.push((address, Arc::downgrade(&allocation)));
        Ok(allocation)
    }
}

impl Ledger {
    fn dropped(&self) -> impl Iterator<Item = bool> {
        self.live.iter().map(|(_, allocation)| allocation.strong_count() == 0)
    }

    /// Collective. A rank offers only what it has dropped, and the runtime frees only what all offer.
    fn free_dropped(&mut self, runtime: &'static Runtime) -> inner::Result<()> {
        let mut everywhere: Vec<_> = self.dropped().map(u8::from).collect();
        let address = everywhere.as_mut_ptr() as usize;
        let arguments = Arguments {
            name: Name::Allreduce,
            buffers: Ok(LocalBuffers::from_buf([Buffers { src: address, dst: address }])),
            count: everywhere.len(),
            reduction: Some((Element::U8 as i32, Operator::Min as i32)),
            root: 0,
        };
        // SAFETY: the vector outlives the call.
        unsafe { runtime.collective(runtime.world(), arguments) }?;
        for index in (0..everywhere.len()).rev().filter(|index| everywhere[*index] == 1) {
            runtime.free(self.live[index].0)?;
            self.live.remove(index);
        }
        Ok(())
    }
}

/// Frees the global memory that every rank has dropped. Collective over the world.
///
/// The collective constructors do this too, so call it only to make room for something else.
///
/// ```
/// drop(diomp::Global::<f64>::zeroed(diomp::Device::Cpu, 1 << 20)?);
/// diomp::reclaim()?;
/// # diomp::Result::Ok(())
/// ```
#[track_caller]
pub fn reclaim() -> Result<()> {
    let call = Call::new("reclaim");
    call.run(|runtime| {
        Constructor::begin(runtime, call, (call.name.into(), 0), Ok([0; 2])).map(drop)
    })
}

/// Words of the host's, as many on every rank.
#[derive(Debug)]
pub(crate) struct Words {
    allocation: Arc<Allocation>,
    pub len: usize,
}

impl Words {
    #[track_caller]
    pub fn new<T>(name: &'static str, what: &str, len: usize) -> Result<Self> {
        let call = Call::new(name);
        call.run(|runtime| {
            let bytes = bytes_of::<T>(len);
            let (what, own) = (format!("{what} of {len} words"), bytes.clone().map(|_| [0; 2]));
            let mut constructor = Constructor::begin(runtime, call, (what, size_of::<T>()), own)?;
            Ok(Self { allocation: constructor.allocate(Device::Host, bytes?)?, len })
        })
    }

    /// The address of a word of `size` bytes, which names it on every rank.
    #[inline]
    pub fn at(&self, index: usize, size: usize) -> inner::Result<usize> {
        if index >= self.len {
            let cause = format!("there is no word {index} among {}", self.len);
            return Err(misfit(cause, "Check the index"));
        }
        Ok(self.allocation.address + index * size)
    }
}

/// A buffer of which ranks have different lengths.
#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub allocation: Arc<Allocation>,
    /// In elements. There is only one if all are equal.
    lengths: Arc<[usize]>,
    pub own_len: usize,
}

impl Parts {
    /// `kind` is the name of the public type.
    pub fn begin<T>(
        runtime: &'static Runtime,
        (call, kind): (Call, &str),
        device: Device,
        len: usize,
    ) -> inner::Result<(Self, Constructor)> {
        let what = format!("{kind}<{}> on {}", std::any::type_name::<T>(), device.kind());
        let bytes = bytes_of::<T>(len);
        let own = bytes.clone().map(|_| [len, 0]);
        let mut constructor = Constructor::begin(runtime, call, (what, size_of::<T>()), own)?;
        let mut lengths: Vec<_> = constructor.all.iter().map(|[len, _]| *len).collect();
        if lengths.iter().all(|other| *other == len) {
            lengths.truncate(1);
        }
        let allocation = constructor.allocate(device, bytes?)?;
        Ok((Self { allocation, lengths: lengths.into(), own_len: len }, constructor))
    }

    #[inline]
    pub fn len_on(&self, runtime: &Runtime, rank: usize) -> inner::Result<usize> {
        check_rank(runtime, rank)?;
        Ok(*self.lengths.get(rank).unwrap_or(&self.own_len))
    }
}
