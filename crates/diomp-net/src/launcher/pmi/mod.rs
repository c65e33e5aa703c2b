//! A client of PMI-1, the line protocol of `diomp run`, hydra and `srun --mpi=pmi2`.

mod connection;
mod exchange;
mod relay;
mod socket;

use super::environment::Environment;
use super::{Launcher, ending, mpi};
use connection::{Connection, unreachable_launcher};
use diomp_base::Result;
use exchange::{Exchange, Store};
pub use socket::is_socket;
use std::os::fd::RawFd;
use std::sync::Arc;

/// Slurm reads no longer request, whatever it says of its keys and values.
const LONGEST_LINE: usize = 1023;
/// Room for all of a `put` but the store's name and the value.
const PUT_WORDS: usize = 64;
/// Fits in a line beside any usual name of a store, so that launchers behave alike.
const LONGEST_VALUE: usize = 901;

#[derive(Debug, PartialEq)]
pub enum Address {
    Descriptor {
        fd: RawFd,
        rank: usize,
        size: usize,
    },
    /// `port` is `host:number`.
    Port {
        port: String,
        id: usize,
    },
}

pub struct Pmi {
    connection: Arc<Connection>,
    store: String,
    longest_value: usize,
    rank: usize,
    size: usize,
    exchanges: usize,
}

impl Pmi {
    /// # Safety
    /// No other thread uses the environment, or the launcher's socket.
    pub unsafe fn connect(address: Address) -> Result<Self> {
        let fd = match &address {
            Address::Descriptor { fd, .. } => *fd,
            Address::Port { port, .. } => socket::find_or_connect(port)?,
        };
        // SAFETY: the caller's contract.
        let (socket, to_mpi) = unsafe { socket::take_over(fd) }.map_err(unreachable_launcher)?;
        let connection = Arc::new(Connection::new(socket));
        let (rank, size) = match address {
            Address::Descriptor { rank, size, .. } => (rank, size),
            Address::Port { id, .. } => {
                let request = format!("cmd=initack pmiid={id}");
                let reply = connection.call_for_lines(&request, "initack", 4)?;
                let (rank, size) = (reply.get("rank")?, reply.get("size")?);
                // SAFETY: the caller's contract.
                unsafe { Environment::offer_descriptor(fd, rank, size) };
                (rank, size)
            }
        };
        if !mpi::is_initialized() {
            let request = "cmd=init pmi_version=1 pmi_subversion=1";
            connection.call(request, "response_to_init")?.check()?;
        }
        let store: String = connection.call("cmd=get_my_kvsname", "my_kvsname")?.get("kvsname")?;
        // It counts the null character of a C string.
        let limit: usize = connection.call("cmd=get_maxes", "maxes")?.get("vallen_max")?;
        let room = LONGEST_LINE.saturating_sub(PUT_WORDS + store.len());
        let longest_value = LONGEST_VALUE.min(room).min(limit.saturating_sub(1));
        if longest_value < 5 {
            return Err(unreachable_launcher("its store has no room for values"));
        }
        let launcher = connection.clone();
        crate::thread::spawn("diomp-watch", move || relay::run(&launcher, &to_mpi))?;
        Ok(Self { connection, store, longest_value, rank, size, exchanges: 0 })
    }
}

impl Store for Pmi {
    fn put(&self, key: &str, value: &str) -> Result<()> {
        let request = format!("cmd=put kvsname={} key={key} value={value}", self.store);
        self.connection.call(&request, "put_result")?.check()
    }

    fn get(&self, key: &str) -> Result<Option<String>> {
        let request = format!("cmd=get kvsname={} key={key}", self.store);
        let reply = self.connection.call(&request, "get_result")?;
        reply.is_success().then(|| reply.get("value")).transpose()
    }

    fn barrier(&self) -> Result<()> {
        self.connection.call("cmd=barrier_in", "barrier_out")?.check()
    }
}

impl Launcher for Pmi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    /// By the name of its store, since a variable might be from an outer launcher.
    fn is_ours(&self) -> bool {
        self.store.starts_with("diomp_")
    }

    fn allgather(&mut self, mine: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.exchanges += 1;
        let Self { exchanges: number, size, longest_value, .. } = *self;
        Exchange { store: self, number, size, longest_value }.allgather(self.rank, mine)
    }

    fn abort(&self, status: i32) {
        ending::begin_to_leave();
        if !self.is_ours() {
            ending::wait_until_output_is_read();
        }
        // If the launcher is gone, the job is ending anyway.
        let _ = self.connection.send(&format!("cmd=abort exitcode={status}"));
    }

    fn finalize(&self) -> Result<()> {
        ending::begin_to_leave();
        self.connection.call("cmd=finalize", "finalize_ack")?.check()
    }
}
