//! Which clauses each OpenACC directive takes, and what each clause holds.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Parallel,
    Serial,
    Kernels,
    Loop,
    Data,
    EnterData,
    ExitData,
    HostData,
    Update,
    Wait,
    Atomic,
    Cache,
    Declare,
    Routine,
    Init,
    Shutdown,
    Set,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
}

pub const FORTRAN_OPERATORS: [&str; 12] =
    ["+", "-", "*", "max", "min", "iand", "ior", "ieor", ".and.", ".or.", ".eqv.", ".neqv."];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Nothing,
    /// Between this few and this many. With none, it has no parentheses.
    Values(usize, usize),
    Items,
}

pub const DIRECTIVES: [(&str, Name); 17] = [
    ("parallel", Name::Parallel),
    ("serial", Name::Serial),
    ("kernels", Name::Kernels),
    ("loop", Name::Loop),
    ("data", Name::Data),
    ("enter", Name::EnterData),
    ("exit", Name::ExitData),
    ("host_data", Name::HostData),
    ("update", Name::Update),
    ("wait", Name::Wait),
    ("atomic", Name::Atomic),
    ("cache", Name::Cache),
    ("declare", Name::Declare),
    ("routine", Name::Routine),
    ("init", Name::Init),
    ("shutdown", Name::Shutdown),
    ("set", Name::Set),
];

const STRUCTURED: &str = "copy copyin copyout create no_create present deviceptr attach default \
    if async wait device_type";
pub const SIZES: &str = "num_gangs num_workers vector_length";
const LOOP: &str = "collapse gang worker vector seq auto independent tile private reduction \
    device_type";
/// The clauses that may follow `device_type`.
pub const PER_DEVICE: &str = "async wait num_gangs num_workers vector_length collapse gang worker \
    vector seq auto independent tile bind";

impl Name {
    pub fn is_compute(self) -> bool {
        matches!(self, Self::Parallel | Self::Serial | Self::Kernels)
    }

    pub fn takes_statement(self) -> bool {
        self.is_compute() || matches!(self, Self::Loop | Self::Data | Self::HostData | Self::Atomic)
    }

    pub fn clauses(self, has_loop: bool) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Parallel => &[STRUCTURED, SIZES, "self private firstprivate reduction"],
            Self::Serial => &[STRUCTURED, "self private firstprivate reduction"],
            Self::Kernels => &[STRUCTURED, SIZES, "self"],
            Self::Loop | Self::Cache => &[],
            Self::Data => &[STRUCTURED],
            Self::EnterData => &["copyin create attach if async wait"],
            Self::ExitData => &["copyout delete detach finalize if async wait"],
            Self::HostData => &["use_device if if_present"],
            Self::Update => &["self host device if if_present async wait device_type"],
            Self::Wait => &["async if"],
            Self::Atomic => &["read write update capture"],
            Self::Declare => &["copy copyin copyout create present deviceptr device_resident link"],
            Self::Routine => &["gang worker vector seq bind nohost device_type"],
            Self::Init | Self::Shutdown => &["device_type device_num if"],
            Self::Set => &["default_async device_type device_num if"],
        };
        let lists = own.iter().chain(has_loop.then_some(&LOOP));
        let mut names = Vec::new();
        for name in lists.flat_map(|list| list.split_whitespace()) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }

    /// It needs one of these.
    pub fn required(self) -> &'static str {
        match self {
            Self::EnterData => "copyin create attach",
            Self::ExitData => "copyout delete detach",
            Self::HostData => "use_device",
            Self::Update => "self host device",
            Self::Declare => "copy copyin copyout create present deviceptr device_resident link",
            Self::Set => "default_async device_type device_num",
            _ => "",
        }
    }

    /// What `clause` holds on this directive, and the words that may come before a colon in it.
    pub fn form_of(self, clause: &str) -> (Holds, &'static [&'static str]) {
        use Holds::*;
        match clause {
            "self" if self != Self::Update => (Values(0, 1), &[]),
            "worker" | "vector" if self == Self::Routine => (Nothing, &[]),
            "seq" | "auto" | "independent" | "finalize" | "if_present" | "nohost" | "read"
            | "write" | "update" | "capture" => (Nothing, &[]),
            "async" | "routine" => (Values(0, 1), &[]),
            "gang" => (Values(0, 3), &["num", "static", "dim"]),
            "worker" => (Values(0, 1), &["num"]),
            "vector" => (Values(0, 1), &["length"]),
            "wait" => (Values(0, usize::MAX), &["devnum", "queues"]),
            "collapse" => (Values(1, 1), &["force"]),
            "num_gangs" => (Values(1, 3), &[]),
            "tile" | "device_type" => (Values(1, usize::MAX), &[]),
            "if" | "default" | "num_workers" | "vector_length" | "bind" | "device_num"
            | "default_async" => (Values(1, 1), &[]),
            "reduction" => (Items, &["+", "-", "*", "max", "min", "&", "|", "^", "&&", "||"]),
            "copyin" | "cache" => (Items, &["readonly"]),
            "copyout" | "create" => (Items, &["zero"]),
            _ => (Items, &[]),
        }
    }
}

/// Older names mean the same since OpenACC 2.5.
pub fn current_name(clause: &str) -> &str {
    let short = clause.strip_prefix("present_or_").or(clause.strip_prefix('p'));
    match short {
        Some(name @ ("copy" | "copyin" | "copyout" | "create")) => name,
        _ if clause == "dtype" => "device_type",
        _ => clause,
    }
}

/// Of each group, a directive has one at most.
pub const EXCLUSIVE: [&[&str]; 5] = [
    &["seq", "auto", "independent"],
    &["seq", "gang"],
    &["seq", "worker"],
    &["seq", "vector"],
    &["read", "write", "update", "capture"],
];

/// The names in `device_type`, with their values of `acc_device_t`.
pub const DEVICE_TYPES: [(&str, u8); 7] = [
    ("*", 0),
    ("default", 1),
    ("host", 2),
    ("not_host", 3),
    ("nvidia", 4),
    ("radeon", 5),
    ("multicore", 6),
];
