//! The server side of PMI-1, MPICH's start-up protocol: lines of `key=value` words. No I/O here.

use std::collections::HashMap;

const NAME_MAX: usize = 256;
const KEY_MAX: usize = 64;
const VALUE_MAX: usize = 1024;
/// No valid request is longer.
pub const REQUEST_MAX: usize = 4096;

#[derive(Debug, PartialEq)]
pub enum Answer {
    Reply(String),
    /// The last rank reached the barrier.
    ReplyToAll(String),
    Wait,
    Abort(i32),
    /// What the rank did wrong, as a predicate.
    Invalid(String),
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// Between `init` and `finalize`.
    is_active: bool,
    has_joined: bool,
    in_barrier: bool,
}

pub struct Server {
    name: String,
    members: Vec<Member>,
    store: HashMap<String, String>,
}

impl Server {
    pub fn new(name: String, ranks: usize) -> Self {
        // MPICH reads this to learn that all ranks share one machine.
        let mapping = ("PMI_process_mapping".to_owned(), format!("(vector,(0,1,{ranks}))"));
        Self { name, members: vec![Member::default(); ranks], store: HashMap::from([mapping]) }
    }

    pub fn is_active(&self, rank: usize) -> bool {
        self.members[rank].is_active
    }

    pub fn in_barrier(&self, rank: usize) -> bool {
        self.members[rank].in_barrier
    }

    pub fn joins_again(&self, rank: usize, request: &str) -> bool {
        self.members[rank].has_joined && request.split_whitespace().any(|word| word == "cmd=init")
    }

    pub fn answer(&mut self, rank: usize, request: &str) -> Answer {
        let field = |name: &str| {
            let mut pairs = request.split_whitespace().filter_map(|word| word.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
        };
        Answer::Reply(match (field("cmd"), field("key"), field("value")) {
            (Some("init"), ..) => {
                let is_known = field("pmi_version") == Some("1");
                self.members[rank].is_active = is_known;
                self.members[rank].has_joined |= is_known;
                let rc = if is_known { 0 } else { -1 };
                format!("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc={rc}")
            }
            (Some("get_maxes"), ..) => format!(
                "cmd=maxes kvsname_max={NAME_MAX} keylen_max={KEY_MAX} vallen_max={VALUE_MAX}"
            ),
            (Some("get_appnum"), ..) => "cmd=appnum appnum=0".into(),
            (Some("get_my_kvsname"), ..) => format!("cmd=my_kvsname kvsname={}", self.name),
            (Some("get_universe_size"), ..) => {
                format!("cmd=universe_size size={}", self.members.len())
            }
            (Some("put"), Some(key), Some(value)) => {
                if key.len() > KEY_MAX || value.len() > VALUE_MAX {
                    "cmd=put_result rc=-1 msg=key_or_value_too_long".into()
                } else {
                    self.store.insert(key.to_owned(), value.to_owned());
                    "cmd=put_result rc=0 msg=success".into()
                }
            }
            (Some("get"), Some(key), _) => match self.store.get(key) {
                Some(value) => format!("cmd=get_result rc=0 msg=success value={value}"),
                None => "cmd=get_result rc=-1 msg=key_not_found value=unknown".into(),
            },
            (Some("barrier_in"), ..) => return self.enter_barrier(rank),
            (Some("abort"), ..) => {
                return Answer::Abort(field("exitcode").and_then(|c| c.parse().ok()).unwrap_or(1));
            }
            (Some("finalize"), ..) => {
                self.members[rank].is_active = false;
                "cmd=finalize_ack".into()
            }
            _ => {
                let start: String = request.chars().take(80).collect();
                return Answer::Invalid(format!("sent the unknown request {start:?}"));
            }
        })
    }

    fn enter_barrier(&mut self, rank: usize) -> Answer {
        self.members[rank].in_barrier = true;
        if !self.members.iter().all(|member| member.in_barrier) {
            return Answer::Wait;
        }
        self.members.iter_mut().for_each(|member| member.in_barrier = false);
        Answer::ReplyToAll("cmd=barrier_out".into())
    }
}
