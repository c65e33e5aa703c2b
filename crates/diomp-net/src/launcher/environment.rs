//! What launchers say in environment variables, and how a rank keeps its children from taking
//! those words for their own. The variables stay, since an MPI library in the rank needs them.

use super::pmi::Address;
use diomp_base::{Error, Result};
use std::collections::HashMap;
use std::os::fd::RawFd;

const CHOICE: &str = "DIOMP_LAUNCHER";
/// The process that took the rank, and then `;NAME=value` for each of [`IDENTIFYING`].
const TAKEN: &str = "DIOMP_RANK_TAKEN";
/// A nested launcher gives these other values, and so makes them count again.
const IDENTIFYING: [&str; 6] = [
    "PMI_PORT",
    "PMI_SIZE",
    "PMIX_NAMESPACE",
    "OMPI_COMM_WORLD_SIZE",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
];
/// A nested launcher may well choose the same descriptor, so `PMI_FD` is marked in itself, by a
/// sign that `atoi` accepts and that no launcher writes.
const TAKEN_DESCRIPTOR: char = '+';

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Choice {
    Auto,
    Pmi,
    Pmix,
}

impl Choice {
    pub fn is_forced(self) -> bool {
        self != Self::Auto
    }
}

#[derive(Debug, PartialEq)]
pub enum Protocol {
    Pmi(Address),
    Pmix,
}

/// The variables as this process got them. An empty one counts as unset.
pub struct Environment {
    variables: HashMap<String, String>,
    process: u32,
}

impl Environment {
    pub fn of_this_process() -> Self {
        let variables = std::env::vars_os().filter(|(_, value)| !value.is_empty());
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = variables.map(|(name, value)| (text(name), text(value))).collect();
        Self { variables, process: std::process::id() }
    }

    /// None if the user wants no launcher.
    pub fn choice(&self) -> Result<Option<Choice>> {
        match self.get(CHOICE).unwrap_or("auto").trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Some(Choice::Auto)),
            "pmi" => Ok(Some(Choice::Pmi)),
            "pmix" => Ok(Some(Choice::Pmix)),
            "none" => Ok(None),
            other => Err(Error::argument(
                format!("{CHOICE}: {other:?} is not a protocol"),
                "Set it to auto, pmi, pmix or none",
            )),
        }
    }

    /// Of two launchers, one inside the other, the inner one is meant. Only hydra and `diomp run`
    /// pass descriptors on, so a `PMI_FD` that is still open is from the inner one.
    pub fn protocol(
        &self,
        choice: Choice,
        is_socket: impl Fn(RawFd) -> bool,
    ) -> Result<Option<Protocol>> {
        let descriptor = self.get("PMI_FD").filter(|text| !text.starts_with(TAKEN_DESCRIPTOR));
        let is_open = descriptor.and_then(|text| text.parse().ok()).is_some_and(is_socket);
        let port = self.untaken("PMI_PORT");
        let has_pmix = self.untaken("PMIX_NAMESPACE").is_some();

        let pmi = |address| Ok(Some(Protocol::Pmi(address)));
        if choice != Choice::Pmix {
            if is_open {
                let fd = self.number("PMI_FD")?;
                let (rank, size) = (self.number("PMI_RANK")?, self.number("PMI_SIZE")?);
                return pmi(Address::Descriptor { fd, rank, size });
            }
            if let Some(port) = port {
                return pmi(Address::Port { port: port.into(), id: self.number("PMI_ID")? });
            }
        }
        if choice != Choice::Pmi && has_pmix {
            return Ok(Some(Protocol::Pmix));
        }
        if let Some(text) = descriptor.filter(|_| choice != Choice::Pmix) {
            return Err(Error::system(
                "talk to the launcher",
                format_args!("PMI_FD is {text:?}, which is not a socket"),
                format!("Keep inherited descriptors open, or set {CHOICE}=none to run alone"),
            ));
        }
        if choice.is_forced() && self.get(TAKEN).is_none() {
            let needed =
                if choice == Choice::Pmi { "PMI_FD or PMI_PORT" } else { "PMIX_NAMESPACE" };
            return Err(Error::argument(
                format!("{CHOICE} is {}, and no launcher has set {needed}", self.variables[CHOICE]),
                format!("Use a launcher that speaks that protocol, or unset {CHOICE}"),
            ));
        }
        Ok(None)
    }

    /// How many tasks the launcher started with this one, and the variable that says so.
    pub fn tasks(&self) -> Option<(&'static str, usize)> {
        // After an exec the process is still one of the tasks, although its rank is gone.
        let is_the_taker = self.taken().next() == Some(&self.process.to_string());
        [
            ("OMPI_COMM_WORLD_SIZE", &["OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"]),
            ("PMI_SIZE", &["PMI_SIZE", "PMI_PORT"]),
            ("SLURM_STEP_NUM_TASKS", &["SLURM_JOB_ID", "SLURM_STEP_ID"]),
        ]
        .into_iter()
        .filter(|(_, identity)| {
            let is_new = identity.iter().any(|name| self.untaken(name).is_some());
            is_new || is_the_taker || self.get(TAKEN).is_none()
        })
        .find_map(|(name, _)| Some((name, self.get(name)?.parse().ok()?)))
    }

    /// # Safety
    /// No other thread uses the environment.
    pub unsafe fn mark_as_taken(&self) {
        for (name, value) in self.marks() {
            // SAFETY: the caller's contract.
            unsafe { std::env::set_var(name, value) };
        }
    }

    /// Points an MPI library in this process at a descriptor, where the launcher gave a port.
    ///
    /// # Safety
    /// No other thread uses the environment.
    pub unsafe fn offer_descriptor(fd: RawFd, rank: usize, size: usize) {
        // SAFETY: the caller's contract.
        unsafe {
            std::env::set_var("PMI_FD", format!("{TAKEN_DESCRIPTOR}{fd}"));
            std::env::set_var("PMI_RANK", rank.to_string());
            std::env::set_var("PMI_SIZE", size.to_string());
            Self::of_this_process().mark_as_taken();
        }
    }

    fn marks(&self) -> Vec<(&'static str, String)> {
        let mut marks = Vec::new();
        let entries = IDENTIFYING.iter().filter_map(|name| self.entry(name));
        let entries: Vec<_> = entries.collect();
        let is_child = self.get(TAKEN).is_some()
            && IDENTIFYING.iter().all(|name| self.untaken(name).is_none());
        if let Some(fd) = self.get("PMI_FD").filter(|text| !text.starts_with(TAKEN_DESCRIPTOR)) {
            marks.push(("PMI_FD", format!("{TAKEN_DESCRIPTOR}{fd}")));
        } else if is_child || entries.is_empty() {
            return marks;
        }
        marks.push((TAKEN, format!("{};{}", self.process, entries.join(";"))));
        marks
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    fn entry(&self, name: &str) -> Option<String> {
        Some(format!("{name}={}", self.get(name)?.replace(';', ",")))
    }

    fn taken(&self) -> impl Iterator<Item = &str> {
        self.get(TAKEN).into_iter().flat_map(|text| text.split(';'))
    }

    fn untaken(&self, name: &str) -> Option<&str> {
        let entry = self.entry(name)?;
        self.get(name).filter(|_| self.taken().all(|taken| taken != entry))
    }

    fn number<T: std::str::FromStr>(&self, name: &str) -> Result<T> {
        let text = self.get(name).unwrap_or_default();
        text.parse().map_err(|_| {
            let remedy = "Pass the launcher's variables on unchanged";
            Error::argument(format!("{name} is {text:?}, which is not a number"), remedy)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HYDRA: &str = "PMI_FD=5 PMI_RANK=1 PMI_SIZE=4";
    const HYDRA_PORT: &str = "PMI_PORT=here:99 PMI_ID=1";
    const OPEN_MPI: &str = "PMIX_NAMESPACE=77 PMIX_RANK=1 OMPI_COMM_WORLD_SIZE=4";
    const SRUN: &str = "SLURM_JOB_ID=3 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4";

    impl Environment {
        fn with(mut self, words: &str) -> Self {
            let pairs = words.split(' ').map(|word| word.split_once('=').unwrap());
            self.variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
            self
        }

        fn child(mut self) -> Self {
            let marks = self.marks().into_iter().map(|(name, value)| (name.into(), value));
            self.variables.extend(marks);
            Self { process: self.process + 1, ..self }
        }

        fn found(&self) -> Result<Option<Protocol>> {
            self.protocol(self.choice()?.unwrap(), |fd| fd == 5)
        }
    }

    fn under(words: &str) -> Environment {
        Environment { variables: HashMap::new(), process: 1 }.with(words)
    }

    #[test]
    fn a_child_is_alone_under_any_two_launchers() {
        for outer in [HYDRA, HYDRA_PORT, OPEN_MPI, SRUN] {
            for inner in [HYDRA, HYDRA_PORT, OPEN_MPI, SRUN, "DIOMP_LAUNCHER=pmix"] {
                let child = under(outer).with(inner).child();
                assert_eq!((child.found().unwrap(), child.tasks()), (None, None), "{inner}");
                let grandchild = child.child();
                assert_eq!((grandchild.found().unwrap(), grandchild.tasks()), (None, None));
            }
        }
    }

    #[test]
    fn a_nested_launcher_counts_even_with_the_same_numbers() {
        for outer in [HYDRA, HYDRA_PORT, OPEN_MPI, SRUN] {
            for inner in [HYDRA, "PMI_PORT=here:100 PMI_ID=1", "PMIX_NAMESPACE=78"] {
                let nested = under(outer).child().with(inner);
                assert_eq!(nested.found().unwrap(), under(inner).found().unwrap());
            }
        }
        let step = under(SRUN).child().with("SLURM_STEP_ID=1");
        assert_eq!(step.tasks(), Some(("SLURM_STEP_NUM_TASKS", 4)));
    }

    #[test]
    fn a_rank_that_calls_exec_is_not_alone() {
        let again = Environment { process: 1, ..under(HYDRA).child() };
        assert_eq!((again.found().unwrap(), again.tasks()), (None, Some(("PMI_SIZE", 4))));
    }

    #[test]
    fn the_inner_launcher_wins_unless_the_user_chooses() {
        let both = || under(OPEN_MPI).with(HYDRA);
        assert_eq!(both().found().unwrap(), under(HYDRA).found().unwrap());
        assert_eq!(both().with("PMI_FD=6").found().unwrap(), Some(Protocol::Pmix));
        assert_eq!(both().with("DIOMP_LAUNCHER=pmix").found().unwrap(), Some(Protocol::Pmix));
    }

    #[test]
    fn a_bad_variable_is_named() {
        for (words, name) in [
            ("DIOMP_LAUNCHER=pmi3", "pmi3"),
            ("DIOMP_LAUNCHER=pmix", "PMIX_NAMESPACE"),
            ("PMI_FD=6", "PMI_FD"),
            ("PMI_RANK=-1", "PMI_RANK"),
        ] {
            let message = under(HYDRA).with(words).found().unwrap_err().to_string();
            assert!(message.contains(name), "{message}");
        }
    }
}
