//! When and where a directive takes effect: `if`, `self`, `async` and `wait`.

use super::directive::{Acc, literal};
use super::{Translator, clause_of};
use crate::diagnostic::Result;
use crate::syntax::Opaque;

/// Queues whose numbers fall on one element run in order, which is slower but right. It is weak,
/// so that all files of a program share it, and guarded, since a header may have it too.
const TASK_QUEUES: &str = "#ifndef ACC_QUEUES
#define ACC_QUEUES 65
__attribute__((weak)) char acc_queues[ACC_QUEUES]; /* for depend clauses */
#endif";
const NUMBERED_QUEUES: usize = 64;

#[derive(Clone, Default)]
pub struct Timing {
    pub condition: Option<String>,
    /// A number that stands for a queue of the runtime.
    device: Option<String>,
    /// `nowait` and `depend`.
    for_task: Vec<String>,
}

impl Timing {
    pub fn clauses(&self, modifier: &str) -> Vec<String> {
        let condition = self.condition.iter().map(|it| format!("if({modifier}{it})"));
        let device = self.device.iter().map(|it| format!("device({it})"));
        condition.chain(device).chain(self.for_task.iter().cloned()).collect()
    }

    pub fn device(&self) -> &str {
        self.device.as_deref().unwrap_or("OMPX_DEFAULT_DEVICE")
    }

    pub fn is_task(&self) -> bool {
        !self.for_task.is_empty()
    }

    /// `call` as a statement that runs only under the condition.
    pub fn guard(&self, call: &str) -> String {
        self.condition.as_ref().map_or(format!("{call};"), |it| format!("if ({it}) {{ {call}; }}"))
    }
}

pub struct Waits<'a> {
    pub is_for_all: bool,
    pub device: Option<&'a Opaque>,
    pub queues: Vec<&'a Opaque>,
}

impl<'a> Waits<'a> {
    pub fn of(acc: &'a Acc) -> Self {
        let clauses = || acc.clauses.iter().filter(|it| it.name == "wait");
        let values = || clauses().flat_map(|it| &it.values);
        Self {
            is_for_all: clauses().any(|it| it.values.is_empty()),
            device: values().find(|it| it.0 == "devnum").map(|it| &it.1),
            queues: values().filter(|it| it.0 != "devnum").map(|it| &it.1).collect(),
        }
    }
}

fn condition(acc: &Acc) -> Option<String> {
    let own = acc.find("self").filter(|it| it.items.is_empty());
    let elsewhere =
        own.map(|it| it.values.first().map_or("0".into(), |it| format!("!{}", it.1.operand())));
    match (acc.value("if"), elsewhere) {
        (Some(given), Some(elsewhere)) => Some(format!("{} && {elsewhere}", given.operand())),
        (given, elsewhere) => given.map(Opaque::to_string).or(elsewhere),
    }
}

fn task_queue(number: Option<&Opaque>) -> String {
    match number.map(|it| (it, literal(it))) {
        None => format!("acc_queues[{NUMBERED_QUEUES}]"),
        Some((_, Some(number))) => format!("acc_queues[{}]", number % NUMBERED_QUEUES),
        Some((number, None)) => {
            format!("acc_queues[(unsigned){} % {NUMBERED_QUEUES}]", number.operand())
        }
    }
}

impl Translator<'_> {
    /// With the number of braces that it has opened.
    pub(super) fn timing(&mut self, index: usize) -> (Timing, usize) {
        let acc = &self.constructs[index].acc;
        let mut timing = Timing { condition: condition(acc), ..Timing::default() };
        let waits = Waits::of(acc);
        if !acc.has("async") && !acc.has("wait") {
            return (timing, 0);
        } else if !self.queues_are_tasks || waits.device.is_some() {
            self.use_runtime(index, "its queues");
            timing.device = Some(runtime_queue(acc, &waits));
            return (timing, 0);
        }
        self.out.prologue = Some(TASK_QUEUES);
        let own = acc.has("async").then(|| task_queue(acc.value("async")));
        let others = waits.queues.iter().map(|it| task_queue(Some(it)));
        let others: Vec<_> = others.filter(|it| Some(it) != own.as_ref()).collect();
        timing
            .for_task
            .extend(own.iter().flat_map(|it| ["nowait".into(), format!("depend(inout: {it})")]));
        timing.for_task.extend(clause_of("depend(in: ", &others));
        let braces = usize::from(waits.is_for_all && acc.name.takes_statement());
        if waits.is_for_all {
            let code = &mut self.out.codes[index];
            (0..braces).for_each(|_| code.line(0, "{"));
            code.pragma(0, vec!["omp taskwait".into()]);
        }
        (timing, braces)
    }

    /// Puts its values in variables, for a construct that uses them more than once. It returns the
    /// number of braces that it has opened.
    pub(super) fn hoist(&mut self, index: usize, timing: &mut Timing) -> usize {
        let (tag, mut lines) = (&self.constructs[index].tag, Vec::new());
        for (value, name) in [(&mut timing.condition, "if"), (&mut timing.device, "queue")] {
            if let Some(text) = value {
                let first = if name == "if" { format!("({text}) ? 1 : 0") } else { text.clone() };
                *text = format!("ompx_{name}_{tag}");
                lines.push(format!("const int {text} = {first};"));
            }
        }
        let (braces, code) = (usize::from(!lines.is_empty()), &mut self.out.codes[index]);
        (0..braces).for_each(|_| code.line(0, "{"));
        code.lines(0, lines);
        braces
    }

    pub(super) fn wait(&mut self, index: usize) -> Result<()> {
        let (acc, (timing, _)) = (&self.constructs[index].acc, self.timing(index));
        let code = &mut self.out.codes[index];
        if let Some(call) = &timing.device {
            code.line(0, timing.guard(&format!("(void){call}")));
        } else if !Waits::of(acc).is_for_all {
            // To wait under a false condition too is slower, but right.
            let depends = timing.for_task.into_iter().filter(|it| it != "nowait");
            let name = if acc.has("async") { "omp task" } else { "omp taskwait" };
            code.pragma(0, [name.into()].into_iter().chain(depends).collect());
            code.lines(0, acc.has("async").then(|| "{}".into()).into_iter().collect());
        }
        Ok(())
    }
}

fn runtime_queue(acc: &Acc, waits: &Waits) -> String {
    let unnamed = if acc.has("async") { "OMPX_ACC_NOVAL" } else { "OMPX_ACC_SYNC" };
    let own = acc.value("async").map_or(unnamed.into(), Opaque::operand);
    let device = waits.device.map_or("-1".into(), Opaque::operand);
    let queues: Vec<_> = waits.queues.iter().map(|it| format!("(int){}", it.operand())).collect();
    match queues.len() {
        _ if waits.is_for_all => format!("OMPX_ACC_WAIT_ALL({own}, {device})"),
        0 => format!("OMPX_ACC_ASYNC({own})"),
        count => format!("OMPX_ACC_WAIT({own}, {device}, {count}, {})", queues.join(", ")),
    }
}
