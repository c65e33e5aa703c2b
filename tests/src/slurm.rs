//! A private Slurm cluster on the two hosts, from the packages that `./dev test` unpacks.

use crate::hosts::run;
use crate::{Host, Hosts, Job, Placement};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const UNPACKED: &str = "/usr/local/lib/diomp/slurm/usr";
/// The most ranks on one host.
const SLOTS: usize = 64;

pub(crate) struct Slurm {
    folder: PathBuf,
    _daemons: Vec<Job>,
}

impl Slurm {
    pub fn start(hosts: &Hosts) -> Self {
        assert!(Path::new(UNPACKED).is_dir(), "{UNPACKED} is missing. Run `./dev test`");
        assert!(rustix::process::geteuid().is_root(), "Slurm needs root. Run `sudo ./dev test`");
        let mut slurm = Self { folder: hosts.folder().join("slurm"), _daemons: Vec::new() };
        slurm.configure(hosts);
        let at = |name: &str| slurm.folder.join(name).display().to_string();
        // In their own folder, because a daemon that is killed may leave a core file.
        let command = |host, name| run(slurm.words(hosts, host, name)).current_dir(&slurm.folder);

        command(Host::A, "sbin/mungekey").args(["--keyfile", &at("key")]).run().success();
        // Forced, since it distrusts a folder inside /tmp.
        let munge = command(Host::A, "sbin/munged")
            .args(["--foreground", "--force", "--key-file", &at("key"), "--socket", &at("munge")])
            .args(["--pid-file", &at("munge.pid"), "--seed-file", &at("seed")]);
        let mut daemons = vec![munge.start()];
        slurm.wait_until("munged", || slurm.folder.join("munge.pid").exists());

        daemons.push(command(Host::A, "sbin/slurmctld-wlm").arg("-D").start());
        slurm.wait_until("slurmctld", || slurm.logs().contains("Running as primary"));
        for host in [Host::A, Host::B] {
            let step_daemon = format!("{UNPACKED}/sbin/slurmstepd-wlm");
            daemons.push(command(host, "sbin/slurmd-wlm").args(["-D", "-d", &step_daemon]).start());
        }
        let states = || command(Host::A, "bin/sinfo").args(["-hNo", "%t"]).run().stdout;
        slurm.wait_until("slurmd", || states() == "idle\nidle\n");
        slurm._daemons = daemons;
        slurm
    }

    fn configure(&self, hosts: &Hosts) {
        let [a, b] = [Host::A, Host::B].map(|host| hosts.name(host));
        let (folder, plugins) = (self.folder.display(), plugins());
        let main = format!(
            "ClusterName=test
             SlurmctldHost={a}
             SlurmUser=root
             AuthInfo=socket={folder}/munge
             PluginDir={plugins}
             PlugStackConfig=/dev/null
             MailProg=/bin/true
             StateSaveLocation={folder}/state
             SlurmdSpoolDir={folder}/%n
             TmpFS={folder}/%n
             SlurmctldPidFile={folder}/slurmctld.pid
             SlurmdPidFile={folder}/%n.pid
             SlurmctldLogFile={folder}/slurmctld.log
             SlurmdLogFile={folder}/%n.log
             ProctrackType=proctrack/linuxproc
             TaskPlugin=task/none
             SlurmdParameters=config_overrides
             NodeName={a},{b} CPUs={SLOTS}
             PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE:64
            "
        );
        fs::create_dir(&self.folder).expect("create Slurm's folder");
        fs::write(self.folder.join("slurm.conf"), main).expect("configure Slurm");
        // Nothing above uses control groups, but the plug-in for version 2 would make some.
        fs::write(self.folder.join("cgroup.conf"), "CgroupPlugin=cgroup/v1\n").expect("configure");
    }

    /// A command line that starts `srun` on A. Add any options, then the program.
    pub fn srun_words(&self, hosts: &Hosts, placement: Placement) -> Vec<String> {
        let [on_a, on_b] = placement.counts();
        assert!(on_a >= on_b, "srun cannot put more ranks on the second host");
        let options = [
            format!("--nodes={}", if on_b == 0 { 1 } else { 2 }),
            format!("--ntasks={}", placement.ranks()),
            match placement {
                Placement::Blocks(_) => format!("--distribution=plane={on_a}"),
                Placement::RoundRobin(_) => "--distribution=cyclic".into(),
            },
        ];
        [self.words(hosts, Host::A, "bin/srun"), options.into()].concat()
    }

    fn words(&self, hosts: &Hosts, host: Host, program: &str) -> Vec<String> {
        let command = [
            "env".into(),
            format!("SLURM_CONF={}/slurm.conf", self.folder.display()),
            format!("LD_LIBRARY_PATH={}", plugins()),
            format!("{UNPACKED}/{program}"),
        ];
        [hosts.prefix(host), command.into()].concat()
    }

    fn logs(&self) -> String {
        let files = fs::read_dir(&self.folder).expect("list Slurm's files").flatten();
        let logs = files.filter(|file| file.path().extension().is_some_and(|end| end == "log"));
        logs.filter_map(|file| fs::read_to_string(file.path()).ok()).collect()
    }

    fn wait_until(&self, daemon: &str, is_up: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_up() {
            assert!(Instant::now() < deadline, "{daemon} did not start:\n{}", self.logs());
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn plugins() -> String {
    format!("{UNPACKED}/lib/{}-linux-gnu/slurm-wlm", std::env::consts::ARCH)
}
