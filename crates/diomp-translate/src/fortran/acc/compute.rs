//! Writes a compute construct: the calls for its data, its kernels, and their loops' directives.
//!
//! A kernel is one gang, whose threads share each parallel loop. On a GPU, a kernel that is one such
//! loop gets all teams instead, and a construct is cut into several kernels to that end.

use super::data::{END, ON_DEVICE};
use super::region::{Region, changes, variables};
use super::schedule::Loop;
use super::{Translator, omp};
use crate::Device;
use crate::acc::data::{ATTACH, action};
use crate::acc::grammar::Name;
use crate::acc::grouped;
use crate::diagnostic::Result;
use crate::fortran::meaning::{Kind, Path, Symbol, Type};
use crate::fortran::text::{split, tokenize};
use std::ops::Range;

pub(super) type Clauses = Vec<(String, String)>;

fn named<'a: 'b, 'b>(clauses: impl IntoIterator<Item = &'b (String, &'a Symbol)>) -> Vec<String> {
    grouped(clauses.into_iter().map(|it| (it.0.clone(), it.1.name.clone())))
}

impl<'a> Translator<'a, '_> {
    pub(super) fn compute(&mut self, index: usize) -> Result<()> {
        let region = self.region(index)?;
        let entries = [self.entries(index)?, self.implied(&region)?].concat();
        let calls = self.calls(index, "region", Some(region.acc), &entries);
        self.out.edits.replace(index, calls);
        self.close(index, vec![END.into()]);
        let schedule = region.schedule(self.device);
        self.out.notes.extend(schedule.notes);
        for range in self.kernels(&region, &schedule.loops) {
            let loops: Vec<_> =
                schedule.loops.iter().filter(|it| range.contains(&it.head)).collect();
            self.kernel(&region, range, &loops)?;
        }
        Ok(())
    }

    /// A loop of a routine, unless it is in a construct that has seen to it.
    pub(super) fn orphaned_loop(&mut self, index: usize) -> Result<()> {
        if self.around(index).any(|it| it.has_loop || it.name.is_compute()) {
            return Ok(());
        }
        let region = self.region(index)?;
        let mut loops = Vec::new();
        if self.routine_of(index).is_some_and(|it| it.1.has("gang")) {
            let schedule = region.schedule(self.device);
            self.out.notes.extend(schedule.notes);
            loops.extend(schedule.loops.into_iter().filter(|it| self.new_counters(it).is_empty()));
        }
        self.keep_apart(&region, &region.range, &loops.iter().collect::<Vec<_>>());
        loops.iter().for_each(|it| self.write_loop(it, "parallel do", named(&it.sharing.clauses)));
        Ok(())
    }

    /// The statements of each kernel.
    fn kernels(&self, region: &Region, loops: &[Loop]) -> Vec<Range<usize>> {
        let source = self.source;
        let is_parallel = |index: usize| loops.iter().any(|it| it.head == index);
        let statements =
            || source.outermost(region.range.clone()).filter(|it| source[*it].kind != Kind::Acc);
        // A gang's own variables would not last from one kernel to the next.
        let keeps_nothing = |own: &Loop| {
            let changed =
                variables(region.within(&source.whole(own.head)).filter(|it| changes(it)));
            let is_own =
                |it: &&Symbol| region.is_private(it) || (it.is_scalar() && !region.is_shared(it));
            !changed
                .into_iter()
                .filter(is_own)
                .any(|it| region.is_needed_after(source.whole(own.head), it))
        };
        let can_be_cut = match region.acc.name {
            Name::Kernels => region.range.clone().all(|it| source[it].targets().is_empty()),
            _ => statements().all(is_parallel) && loops.iter().all(keeps_nothing),
        };
        let mut kernels: Vec<Range<usize>> = Vec::new();
        let (mut start, mut was_parallel) = (region.range.start, true);
        for index in statements() {
            let is_apart =
                self.device != Device::Cpu && can_be_cut && (was_parallel || is_parallel(index));
            match kernels.last_mut().filter(|_| !is_apart) {
                Some(last) => last.end = source[index].end + 1,
                None => kernels.push(start..source[index].end + 1),
            }
            (start, was_parallel) = (source[index].end + 1, is_parallel(index));
        }
        kernels
    }

    fn kernel(
        &mut self,
        region: &Region<'a>,
        range: Range<usize>,
        loops: &[&Loop<'a>],
    ) -> Result<()> {
        let source = self.source;
        let statements: Vec<_> =
            source.outermost(range.clone()).filter(|it| source[*it].kind != Kind::Acc).collect();
        let gangs = self.separate_gangs(region, loops);
        let has_last_values =
            |it: &Loop| it.sharing.clauses.iter().any(|it| it.0 == "lastprivate(");
        let has_teams = self.device != Device::Cpu
            && gangs.is_none()
            && matches!(loops, [only] if statements == [only.head] && !has_last_values(only));

        let mut counters: Vec<_> = loops.iter().flat_map(|it| self.new_counters(it)).collect();
        counters.sort_by(|a, b| a.1.cmp(&b.1));
        counters.dedup_by(|a, b| a.1 == b.1);
        let mut clauses = self.target_clauses(region, &range)?;
        let mut locals = self.stand_ins(region, &range, &mut clauses);
        locals
            .declarations
            .extend(counters.iter().map(|(of_type, name)| format!("{of_type} :: {name}")));
        let (mut opening, mut closing) = locals.into_lines();
        let mut checks: Vec<_> =
            range.clone().map(|it| (it, self.shape_checks(region, it))).collect();
        // Nothing may stand between `target` and `teams`.
        opening.extend(
            checks.extract_if(.., |it| has_teams && it.0 == statements[0]).flat_map(|it| it.1),
        );
        opening.push(omp("target", grouped(clauses).into_iter().chain([ON_DEVICE.into()])));
        closing.insert(0, omp("end target", []));
        if let Some(clauses) = &gangs {
            opening.push(omp("parallel", clauses.clone()));
            closing.insert(0, omp("end parallel", []));
        }
        // OpenMP would take a `block` for all of the region.
        opening.extend((source[statements[0]].kind == Kind::Block).then(|| "continue".into()));
        self.out.edits.before(range.start, opening);
        self.out.edits.after(range.end - 1, closing);
        for (index, lines) in checks.into_iter().filter(|it| !it.1.is_empty()) {
            self.out.edits.before(index, lines);
        }

        let loops: Vec<_> = loops
            .iter()
            .copied()
            .filter(|it| gangs.is_none() || region.is_for_gangs(it.head))
            .collect();
        self.keep_apart(region, &range, &loops);
        for own in loops {
            let is_the_loops = |it: &&(String, &Symbol)| {
                it.0 == "private(" || (region.is_shared(it.1) && region.reduction(it.1).is_none())
            };
            let (name, clauses) = match () {
                _ if gangs.is_some() => {
                    ("do", named(own.sharing.clauses.iter().filter(is_the_loops)))
                }
                _ if has_teams => (
                    "teams distribute parallel do",
                    [sizes(region), named(&own.sharing.clauses)].concat(),
                ),
                _ => ("parallel do", named(&own.sharing.clauses)),
            };
            self.write_loop(own, name, clauses);
        }
        Ok(())
    }

    /// How the kernel finds its variables. flang passes other scalars by value, and finds the rest.
    fn target_clauses(&self, region: &Region, range: &Range<usize>) -> Result<Clauses> {
        let mut clauses = Clauses::new();
        for variable in variables(region.within(range)) {
            let accesses = || region.within(range).filter(|it| it.variable.is(variable));
            let is_changed = accesses().any(changes);
            let opening = match region.gang_clause(variable) {
                _ if variable.is_guessed => continue,
                _ if self.is_device_pointer(region.index, &variable.name) => "has_device_addr(",
                _ if variable.is_scalar()
                    && (region.is_private(variable)
                        || accesses().all(|it| region.is_private_at(it))) =>
                {
                    continue;
                }
                Some("firstprivate") => "firstprivate(",
                Some(_) => "private(",
                None if accesses().all(|it| region.is_private_at(it)) => "private(",
                None if variable.is_scalar() => {
                    match (region.is_shared(variable) || region.is_kernels(), is_changed) {
                        (true, true) if region.is_needed_after(range.clone(), variable) => {
                            "map(tofrom: "
                        }
                        (true, _) if !region.is_counter(variable, range) => "map(to: ",
                        _ => continue,
                    }
                }
                None => {
                    let parts = accesses()
                        .map(|it| region.separate_parts(it))
                        .collect::<Result<Vec<_>>>()?
                        .concat();
                    let pointers: Vec<_> =
                        parts.into_iter().filter(|it| it.1).map(|it| it.0).collect();
                    let is_text = variable.of_type == Type::Character && variable.rank == 0;
                    let whole = (is_text || !pointers.is_empty()).then(|| variable.name.clone());
                    let items =
                        whole.into_iter().chain(pointers).chain(own_section(region, variable));
                    clauses.extend(items.map(|it| ("map(alloc: ".into(), it)));
                    continue;
                }
            };
            clauses.push((opening.into(), variable.name.clone()));
        }
        Ok(clauses)
    }

    /// The clauses for a `parallel` whose threads are the gangs, if their number would show: in a
    /// reduction or an atomic statement that is in no gang loop.
    fn separate_gangs(&self, region: &Region<'a>, loops: &[&Loop]) -> Option<Vec<String>> {
        let (source, acc) = (self.source, region.acc);
        let count = product(region, &["num_gangs"]).filter(|_| acc.name == Name::Parallel)?;
        let is_shared_out = |index: usize| {
            loops
                .iter()
                .any(|it| region.is_for_gangs(it.head) && source.whole(it.head).contains(&index))
        };
        let mut repeated =
            region.accesses.iter().filter(|it| changes(it) && !is_shared_out(it.statement));
        let shows = repeated
            .any(|it| region.reduction(it.variable).is_some() || source.is_atomic(it.statement));
        let mut gang_loops = region
            .loops(region.range.clone())
            .filter(|it| region.is_for_gangs(it.0) && !it.1.has("seq"));
        // Each gang would run all of a loop that stays sequential, or that is in a routine.
        let is_whole = gang_loops.all(|it| is_shared_out(it.0))
            && source.effects(region.range.clone()).calls.iter().all(|it| is_shared_out(it.1));
        let opening = |variable: &Symbol| match region.reduction(variable) {
            Some(operator) => Some(format!("reduction({operator}: ")),
            None if region.is_counter(variable, &region.range) => Some("private(".into()),
            None if region.is_private(variable)
                || (variable.is_scalar() && !region.is_shared(variable)) =>
            {
                Some("firstprivate(".into())
            }
            None => region
                .accesses
                .iter()
                .filter(|it| it.variable.is(variable))
                .all(|it| region.is_private_at(it))
                .then(|| "private(".into()),
        };
        let changed = variables(region.accesses.iter().filter(|it| changes(it)));
        let clauses =
            grouped(changed.into_iter().filter_map(|it| Some((opening(it)?, it.name.clone()))));
        (shows && is_whole).then(|| [vec![format!("num_threads({count})")], clauses].concat())
    }
}

/// The section that the construct's own clause has of an array. Others of it may be on the device.
fn own_section(region: &Region, variable: &Symbol) -> Option<String> {
    let is_mapped = |clause| {
        action(region.acc, clause).is_some_and(|it| it & ATTACH == 0) && clause.name != "no_create"
    };
    let mut items =
        region.acc.all_items().filter(|it| it.1.root == variable.name && is_mapped(it.0));
    let text = items.next().filter(|_| items.next().is_none())?.1.section.text.to_string();
    let tokens = tokenize(&text);
    let path = Path::whole(&tokens).filter(|it| it.parts.len() == 1 && !variable.is_optional)?;
    let has_stride = path.subscripts().iter().any(|it| split(it, ":").len() > 2);
    (!path.subscripts().is_empty() && variable.rank > 0 && !has_stride).then_some(text)
}

fn product(region: &Region, clauses: &[&str]) -> Option<String> {
    let values = clauses.iter().filter_map(|it| region.acc.find(it)).flat_map(|it| &it.values);
    values.map(|it| it.1.operand()).reduce(|all, one| format!("{all} * {one}"))
}

fn sizes(region: &Region) -> Vec<String> {
    let gangs = product(region, &["num_gangs"]).map(|it| format!("num_teams({it})"));
    let threads =
        product(region, &["num_workers", "vector_length"]).map(|it| format!("thread_limit({it})"));
    gangs.into_iter().chain(threads).collect()
}
