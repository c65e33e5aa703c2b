//! What the seam for vendor libraries is offered, and what it is not.

use diomp_base::{Result, Stats};
use diomp_ccl::{Buffers, Call, Communicator, Groups, Member, Name, Rank, Vendor, Work};
use diomp_net::Job;
use diomp_segment::{GlobalMemory, Layout, Peers, Space};
use parking_lot::Mutex;

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Knows only broadcasts, and moves nothing.
struct Double;

impl Vendor for Double {
    fn serves(&self, _: &[Member], call: &Call) -> bool {
        call.name == Name::Bcast
    }

    fn new_token(&self) -> Result<[u8; 128]> {
        Ok([7; 128])
    }

    fn connect(
        &self,
        token: [u8; 128],
        _: &[Member],
        local: &[usize],
    ) -> Result<Box<dyn Communicator>> {
        LOG.lock().push(format!("connect {local:?} with {}", token[127]));
        Ok(Box::new(Double))
    }
}

impl Communicator for Double {
    unsafe fn start(&self, call: &Call, _: &[Buffers]) -> Result<()> {
        LOG.lock().push(format!("start {}", call.block));
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

#[test]
fn it_gets_large_calls_on_the_members_own_devices() {
    const BYTES: usize = 1 << 16;
    let memory = leak(GlobalMemory::new(None).unwrap());
    let groups = Groups::start_up(Rank {
        job: leak(Job::alone().unwrap()),
        memory,
        peers: leak(Peers::new([])),
        stats: leak(Stats::new(false)),
        vendor: Some(&Double),
        run_tasks: || {},
        fatal: |call, error| panic!("{call}: {error}"),
    })
    .unwrap();
    let members = [0, 1].map(|device| Member { rank: 0, device });
    let group = groups.create(members.into(), Ok(())).unwrap().unwrap();

    // Returns whether the runtime itself moved the data.
    let run = |name, block, second: Space| {
        let [first, second] = [Space::Device(0), second]
            .map(|space| memory.allocate(space, Layout::of_size(3 * BYTES)).unwrap().address());
        let buffers = [first, second].map(|src| Buffers { src, dst: src + BYTES });
        let call = Call { name, block, reduction: None, root: 0, members: 2 };
        // SAFETY: each buffer has room for a source and a destination.
        unsafe {
            *(first as *mut u8) = 42;
            let work = Work::new(&group, name, Ok((call, buffers[..].into())), |_, _| Ok(()));
            groups.run(&group, &work).unwrap();
            *((second + BYTES) as *const u8) == 42
        }
    };
    assert!(run(Name::Bcast, 8, Space::Device(1)));
    assert!(run(Name::Bcast, BYTES, Space::Host));
    assert!(run(Name::Allgather, BYTES, Space::Device(1)));
    assert!(!run(Name::Bcast, BYTES, Space::Device(1)));
    assert!(!run(Name::Bcast, BYTES / 2, Space::Device(1)));
    assert_eq!(*LOG.lock(), ["connect [0, 1] with 7", "start 65536", "start 32768"]);
}
