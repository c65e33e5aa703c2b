//! Two hosts on this machine: network namespaces on a veth pair, each with its own host name and
//! `/dev/shm`. They share the files and process ids of the machine, and cannot reach its network.

use crate::{Program, Run};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use std::ffi::OsStr;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const NEEDS: &str = "Two hosts need iproute2, and root or unprivileged user namespaces";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    A,
    B,
}

/// `[2, 1]` converts to `Blocks([2, 1])`.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// So many ranks on A, then so many on B.
    Blocks([usize; 2]),
    /// So many in all: the even ranks on A and the odd ones on B.
    RoundRobin(usize),
}

impl From<[usize; 2]> for Placement {
    fn from(ranks: [usize; 2]) -> Self {
        Self::Blocks(ranks)
    }
}

impl Placement {
    pub fn ranks(self) -> usize {
        self.counts().iter().sum()
    }

    pub(crate) fn counts(self) -> [usize; 2] {
        match self {
            Self::Blocks(counts) => counts,
            Self::RoundRobin(ranks) => [ranks.div_ceil(2), ranks / 2],
        }
    }
}

/// Keep it until its jobs have ended: dropping it kills whatever runs on either host.
pub struct Hosts {
    /// A process keeps each host alive. It reads a pipe from this one, so never outlives it.
    keepers: Vec<Child>,
    names: [String; 2],
    folder: TempDir,
}

impl Hosts {
    /// The name of the link, on both hosts.
    pub const INTERFACE: &str = "link0";
    /// From the range that RFC 5737 keeps out of real networks.
    pub const ADDRESSES: [&str; 2] = ["192.0.2.1", "192.0.2.2"];

    #[expect(clippy::new_without_default, reason = "it starts processes")]
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("hosts-").tempdir().expect("create a folder");
        let unique = folder.path().file_name().unwrap().to_string_lossy().to_lowercase();
        let names = ["a", "b"].map(|host| format!("{unique}-{host}"));
        let table = format!(
            "127.0.0.1 localhost\n{} {}\n{} {}\n",
            Self::ADDRESSES[0],
            names[0],
            Self::ADDRESSES[1],
            names[1]
        );
        fs::write(folder.path().join("hosts"), table).expect("write the table of hosts");
        let mut hosts = Self { keepers: Vec::new(), names, folder };
        hosts.create(Host::A);
        hosts.create(Host::B);

        let (link, b) = (Self::INTERFACE, hosts.keepers[1].id());
        hosts.ip(Host::A, &format!("link add name {link} type veth peer name {link} netns {b}"));
        for host in [Host::A, Host::B] {
            let address = Self::ADDRESSES[host as usize];
            hosts.ip(host, &format!("address add {address}/24 dev {link}"));
            // Without IPv6, whose addresses appear late and would make runs differ.
            hosts.shell(
                host,
                "f=/proc/sys/net/ipv6/conf/all/disable_ipv6; [ ! -e $f ] || echo 1 >$f",
            );
            hosts.ip(host, "link set dev lo up");
            hosts.ip(host, &format!("link set dev {link} up"));
        }
        // The kernel sees the carrier up to a second late, unless somebody asks.
        for host in [Host::A, Host::B] {
            hosts.shell(
                host,
                &format!("until ip link show {link} | grep -q 'state UP'; do :; done"),
            );
        }
        hosts
    }

    fn create(&mut self, host: Host) {
        let words = match host {
            Host::A if geteuid().is_root() => vec!["unshare".into()],
            Host::A => ["unshare", "--user", "--map-root-user"].map(String::from).into(),
            // From within A, so that one user namespace owns both.
            Host::B => [self.prefix(Host::A), vec!["unshare".into()]].concat(),
        };
        // A new /sys lists the host's own interfaces.
        let script = "hostname \"$0\" && mount --bind \"$1\" /etc/hosts && \
                      mount -t tmpfs tmpfs /dev/shm && mount -t sysfs sysfs /sys && \
                      echo ready && exec cat";
        let mut keeper = Command::new(&words[0])
            .args(&words[1..])
            .args(["--net", "--uts", "--ipc", "--mount", "sh", "-c", script, self.name(host)])
            .arg(self.folder().join("hosts"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run unshare: {error}. {NEEDS}."));
        let mut line = String::new();
        let _ = BufReader::new(keeper.stdout.as_mut().unwrap()).read_line(&mut line);
        if line != "ready\n" {
            let why = keeper.wait_with_output().expect("wait for unshare").stderr;
            panic!("cannot create a host: {}. {NEEDS}.", String::from_utf8_lossy(&why).trim());
        }
        self.keepers.push(keeper);
        let link = self.folder().join(self.name(host));
        std::os::unix::fs::symlink(self.keeper(host), link).expect("link to the host");
    }

    fn keeper(&self, host: Host) -> PathBuf {
        format!("/proc/{}", self.keepers[host as usize].id()).into()
    }

    pub fn name(&self, host: Host) -> &str {
        &self.names[host as usize]
    }

    /// For scratch files. Both hosts see it, and it goes with them.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The words to put before a command, to run it on `host` with the same process id.
    pub fn prefix(&self, host: Host) -> Vec<String> {
        let script = crate::repository().join("tests/programs/launchers/enter.sh");
        vec![script.display().to_string(), self.keeper(host).display().to_string()]
    }

    pub fn command_on(&self, host: Host, program: impl AsRef<OsStr>) -> Run {
        run(self.prefix(host)).arg(program)
    }

    /// Runs under MPICH's launcher.
    pub fn hydra(&self, program: &Program, placement: impl Into<Placement>) -> Run {
        run(self.hydra_words(placement)).arg(&program.path)
    }

    /// Runs under Open MPI's launcher.
    pub fn open_mpi(&self, program: &Program, placement: impl Into<Placement>) -> Run {
        run(self.open_mpi_words(placement)).arg(&program.path)
    }

    /// A command line that starts `mpiexec.hydra` on A. Add any options, then the program.
    pub fn hydra_words(&self, placement: impl Into<Placement>) -> Vec<String> {
        let placement = placement.into();
        let slots = match placement {
            Placement::Blocks(counts) => self.slots(counts),
            // Hydra goes round the list until every rank has a place.
            Placement::RoundRobin(_) => self.slots([1, 1]),
        };
        self.launcher_words(&[
            &["mpiexec.hydra", "-iface", Self::INTERFACE],
            &["-launcher", "rsh", "-launcher-exec", &rsh()],
            &["-hosts", &slots, "-n", &placement.ranks().to_string()],
        ])
    }

    /// The same for `mpirun.openmpi`. Ranks are not bound, as both hosts have the same cores.
    pub fn open_mpi_words(&self, placement: impl Into<Placement>) -> Vec<String> {
        let placement = placement.into();
        let order = if matches!(placement, Placement::RoundRobin(_)) { "node" } else { "slot" };
        self.launcher_words(&[
            &["OMPI_MCA_hwloc_base_binding_policy=none", "mpirun.openmpi", "--allow-run-as-root"],
            &["--mca", "plm_rsh_agent", &rsh()],
            &["--mca", "orte_tmpdir_base", &self.folder().display().to_string()],
            &["--host", &self.slots(placement.counts()), "--map-by", order],
            &["-n", &placement.ranks().to_string()],
        ])
    }

    fn launcher_words(&self, words: &[&[&str]]) -> Vec<String> {
        let folder = format!("HOSTS_FOLDER={}", self.folder().display());
        let words = words.concat().into_iter().map(String::from);
        self.prefix(Host::A).into_iter().chain(["env".into(), folder]).chain(words).collect()
    }

    fn slots(&self, counts: [usize; 2]) -> String {
        let used = self.names.iter().zip(counts).filter(|(_, count)| *count > 0);
        used.map(|(name, count)| format!("{name}:{count}")).collect::<Vec<_>>().join(",")
    }

    /// Like a pulled cable: no connection is closed, and the launcher's traffic stops too.
    pub fn cut_link(&self) {
        self.ip(Host::B, &format!("link set dev {} down", Self::INTERFACE));
    }

    /// What is in `/dev/shm` on either host.
    pub fn shared_memory_files(&self) -> Vec<PathBuf> {
        let list = |host| fs::read_dir(self.keeper(host).join("root/dev/shm")).expect("list files");
        [Host::A, Host::B].into_iter().flat_map(list).flatten().map(|file| file.path()).collect()
    }

    /// Whatever runs on either host. A zombie has left its host.
    pub fn processes(&self) -> Vec<Pid> {
        let network = |pid: u32| Some(fs::metadata(format!("/proc/{pid}/ns/net")).ok()?.ino());
        let keepers: Vec<_> = self.keepers.iter().map(Child::id).collect();
        let ours: Vec<_> = keepers.iter().copied().filter_map(network).collect();
        let entries = fs::read_dir("/proc").expect("list the processes").flatten();
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(|pid| !keepers.contains(pid))
            .filter(|&pid| network(pid).is_some_and(|network| ours.contains(&network)))
            .filter_map(|pid| Pid::from_raw(pid as i32))
            .collect()
    }

    fn ip(&self, host: Host, arguments: &str) {
        self.shell(host, &format!("ip {arguments}"));
    }

    fn shell(&self, host: Host, script: &str) {
        let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
        let outcome = self.command_on(host, "sh").args(["-c", &script]).run();
        assert!(outcome.status.success(), "{NEEDS}: {outcome}");
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        // Again and again, since a process may fork before it is hit.
        while let left @ [_, ..] = &self.processes()[..] {
            for &pid in left {
                let _ = kill_process(pid, Signal::KILL);
            }
        }
        for keeper in &mut self.keepers {
            let _ = keeper.kill();
            let _ = keeper.wait();
        }
    }
}

fn rsh() -> String {
    crate::repository().join("tests/programs/launchers/rsh.sh").display().to_string()
}

pub(crate) fn run(words: Vec<String>) -> Run {
    Run::new(&words[0]).args(&words[1..])
}
