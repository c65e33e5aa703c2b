//! How calls on global memory are described to the trace.

use crate::{Arguments, Runtime};
use diomp_ccl::Group;
use diomp_segment::Found;
use diomp_trace::{Activity, Kind, Party, Span, span};

const NEAR: &str = "shared memory";
const FAR: &str = "network";

impl Runtime {
    /// A call on `bytes` of `rank`'s buffer that `address` names. A route that needs a GPU is set
    /// where it is chosen.
    #[inline(always)]
    pub(crate) fn span_on(
        &'static self,
        (kind, what): (Kind, &'static str),
        rank: i32,
        address: usize,
        bytes: usize,
    ) -> Span {
        span(move || {
            let subject = self.name_of_own(address);
            let (party, route) = match self.check_rank(rank) {
                Ok(rank) if self.job.is_near(rank) => (Party::Rank(rank as u32), NEAR),
                Ok(rank) => (Party::Rank(rank as u32), FAR),
                Err(_) => (Party::Nobody, ""),
            };
            Activity { subject, route, bytes, party, ..Activity::new(kind, what) }
        })
    }

    /// The name of the buffer that a remote argument stands for. The argument is not resolved, as
    /// that would bring a smart section to the device even for a call that moves nothing.
    pub(crate) fn name_of_own(&self, address: usize) -> &'static str {
        let mapped = || {
            let is_default = |device| (self.host.default_device)() == Some(device);
            self.environments()
                .filter_map(|(device, it)| Some((device, it.label_at(address)?.name())))
                .reduce(|first, other| if is_default(other.0) { other } else { first })
        };
        self.name_at(address).or_else(|| Some(mapped()?.1)).unwrap_or_default()
    }

    /// The name of the buffer that holds `address`, if that is global memory.
    pub(crate) fn name_at(&self, address: usize) -> Option<&'static str> {
        match self.memory.find(address) {
            Found::Buffer(buffer) => Some(buffer.label.name()),
            Found::Gap(_) => None,
        }
    }

    /// A collective call that moves none of the program's data.
    pub(crate) fn meeting(&self, what: &'static str, group: &Group) -> Activity {
        Activity {
            route: if group.is_on_one_node() { NEAR } else { FAR },
            party: Party::Members(group.size() as u32),
            ..Activity::new(Kind::Collective, what)
        }
    }

    pub(crate) fn describe_collective(&self, group: &Group, arguments: &Arguments) -> Activity {
        let mut buffers = arguments.buffers.iter().flatten().flat_map(|own| [own.src, own.dst]);
        Activity {
            subject: buffers.find_map(|at| self.name_at(at)).unwrap_or_default(),
            bytes: arguments.call(group).map_or(0, |call| call.block),
            ..self.meeting(arguments.name.text(), group)
        }
    }
}
