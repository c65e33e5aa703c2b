//! The launchers and MPI libraries that a site may have, each on two hosts of its own.

use crate::hosts::run;
use crate::slurm::Slurm;
use crate::{Build, Host, Hosts, Placement, Program, Run, diomp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mpi {
    Mpich,
    OpenMpi,
}

impl Mpi {
    /// What its compiler wrapper would add: `-I`, `-L` and `-l`.
    pub fn flags(self) -> Vec<String> {
        let wrapper = if self == Self::Mpich { "mpicc.mpich" } else { "mpicc.openmpi" };
        let line = Run::new(wrapper).arg("-show").run().success();
        let is_wanted = |flag: &&str| matches!(flag.get(..2), Some("-I" | "-L" | "-l"));
        line.split_whitespace().filter(is_wanted).map(String::from).collect()
    }
}

impl Build {
    pub fn mpi(self, mpi: Mpi) -> Self {
        self.args(mpi.flags())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Launcher {
    /// Puts every rank on the first host.
    Diomp,
    Hydra,
    /// Hydra with `PMI_PORT` in the place of `PMI_FD`.
    HydraPort,
    OpenMpi,
    /// `srun --mpi=...`
    Srun(&'static str),
}

pub struct Site {
    // Dropped first, while its hosts are there.
    slurm: Option<Slurm>,
    pub hosts: Hosts,
    pub launcher: Launcher,
}

impl Site {
    pub fn new(launcher: Launcher) -> Self {
        let hosts = Hosts::new();
        let slurm = matches!(launcher, Launcher::Srun(_)).then(|| Slurm::start(&hosts));
        Self { slurm, hosts, launcher }
    }

    pub fn launch(&self, program: &Program, placement: impl Into<Placement>) -> Run {
        self.launcher(placement).arg(&program.path)
    }

    /// Add any options of the launcher, then the program.
    pub fn launcher(&self, placement: impl Into<Placement>) -> Run {
        let (hosts, placement) = (&self.hosts, placement.into());
        let launcher = match (self.launcher, &self.slurm) {
            (Launcher::Srun(protocol), Some(slurm)) => {
                run(slurm.srun_words(hosts, placement)).arg(format!("--mpi={protocol}"))
            }
            (Launcher::Hydra, _) => run(hosts.hydra_words(placement)),
            (Launcher::HydraPort, _) => run(hosts.hydra_words(placement)).arg("-pmi-port"),
            (Launcher::OpenMpi, _) => run(hosts.open_mpi_words(placement)),
            _ => hosts.command_on(Host::A, diomp()).args([
                "run",
                "-n",
                &placement.ranks().to_string(),
            ]),
        };
        // This keeps MPICH to one host. Over TCP its MPI_Finalize may hang, even without diomp.
        launcher
            .env("UCX_TLS", "self,posix")
            .env("OMPI_MCA_pml", "ob1")
            .env("OMPI_MCA_btl", "self,tcp,vader")
            .env("OMPI_MCA_mpi_yield_when_idle", "1")
    }
}
