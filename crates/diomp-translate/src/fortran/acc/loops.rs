//! Writes the directives of a kernel's loops, and the loops that OpenMP needs in another form.

use super::region::{Region, variables};
use super::schedule::Loop;
use super::{Translator, arrays, omp};
use crate::acc::clause_of;
use crate::acc::grammar::Name;
use crate::fortran::meaning::{Head, Kind, Mode, Symbol};
use crate::fortran::text::{letters, quoted};
use crate::source::join;
use std::ops::Range;

impl Translator<'_, '_> {
    /// A sequential loop's private variable is its kernel's or its parallel loop's, unless that has
    /// another use for it. Then a team of one thread gives the loop its own.
    pub(super) fn keep_apart(&mut self, region: &Region, range: &Range<usize>, parallel: &[&Loop]) {
        let source = self.source;
        for (head, _) in region.loops(range.clone()) {
            let outer = parallel.iter().find(|it| source.whole(it.head).contains(&head));
            let depth = |outer: &Loop| {
                (outer.head..head)
                    .filter(|it| source[*it].kind == Kind::Do && source[*it].end > head)
                    .count()
            };
            if outer.is_some_and(|it| depth(it) < it.collapsed) {
                continue;
            }
            let owner = outer.map_or(range.clone(), |it| source.whole(it.head));
            let is_exposed = |variable: &&Symbol| {
                let is_alone = region
                    .within(&owner)
                    .filter(|it| it.variable.is(variable))
                    .all(|it| region.is_private_within(owner.start, it));
                let is_hoisted = is_alone && (outer.is_some() || region.acc.name.is_compute());
                let is_dead = (variable.is_scalar() || region.acc.name == Name::Loop)
                    && !region.is_needed_after(source.whole(head), variable);
                region.privatizes(head, variable) && !is_hoisted && !is_dead
            };
            let exposed =
                variables(region.within(&source.body(head))).into_iter().filter(is_exposed);
            if let Some(private) =
                clause_of("private(", &exposed.map(|it| it.name.clone()).collect::<Vec<_>>())
            {
                self.out
                    .edits
                    .before(head, vec![omp("parallel", ["num_threads(1)".into(), private])]);
                self.out.edits.after(source[head].end, vec![omp("end parallel", [])]);
            }
        }
    }

    /// The counters that only the loop declares, each after its type.
    pub(super) fn new_counters(&self, own: &Loop) -> Vec<(String, String)> {
        let Some(head) = Head::of(&self.source[own.head]).filter(|it| !it.of_type.is_empty())
        else {
            let counters = own.spread.iter().flat_map(|it| &it.counters);
            return counters.map(|it| ("integer(8)".into(), it.clone())).collect();
        };
        let is_new = |name: &&String| self.source.find(own.head, name).is_none();
        head.ranges
            .iter()
            .map(|it| &it.0.text)
            .filter(is_new)
            .map(|it| (join(head.of_type), it.clone()))
            .collect()
    }

    /// Statements that stop the program if that at `index` would allocate one of the host's arrays.
    pub(super) fn shape_checks(&self, region: &Region, index: usize) -> Vec<String> {
        let statement = index..index + 1;
        let mut targets = region.within(&statement).filter(|it| it.mode == Mode::Set);
        let is_plain = self.source[index].kind == Kind::Assignment && !region.is_masked(index);
        let spread = targets
            .any(|it| is_plain && !region.is_private(it.variable) && !region.is_private_at(it))
            .then(|| arrays::spread(self.source, index)?.ok());
        let Some((array, conditions)) = spread.flatten().and_then(|it| it.reallocation) else {
            return Vec::new();
        };
        let (file, line) = self.out.program.origin(self.source[index].span.start);
        let message = quoted(&format!(
            "{}:{line}: a kernel cannot allocate `{array}`. Give it this assignment's shape first",
            letters(file)
        ));
        conditions.iter().map(|it| format!("if ({it}) error stop {message}")).collect()
    }

    pub(super) fn write_loop(&mut self, own: &Loop, name: &str, mut clauses: Vec<String>) {
        let statement = &self.source[own.head];
        clauses.splice(0..0, (own.collapsed > 1).then(|| format!("collapse({})", own.collapsed)));
        self.out.edits.before(own.head, vec![omp(name, clauses)]);
        let ends = |count: usize| vec!["end do".to_owned(); count];
        if let Some(spread) = &own.spread {
            let lines = [
                spread.heads.clone(),
                vec![format!("  {}", spread.assignment)],
                ends(spread.heads.len()),
            ];
            self.out.edits.replace(own.head, lines.concat());
        } else if let Some(head) = Head::of(statement).filter(|it| it.is_concurrent) {
            let bounds =
                |bounds: &[&[_]]| bounds.iter().map(|it| join(it)).collect::<Vec<_>>().join(", ");
            let mut heads: Vec<_> = head
                .ranges
                .iter()
                .map(|it| format!("do {} = {}", it.0.text, bounds(&it.1)))
                .collect();
            let (last, name) = (heads.len() - 1, &statement.name);
            if !name.is_empty() {
                heads[last].insert_str(0, &format!("{name}: "));
            }
            heads[0] = statement.labelled(&heads[0]);
            heads.extend(
                (!head.mask.is_empty()).then(|| format!("if (.not. ({})) cycle", join(head.mask))),
            );
            self.out.edits.replace(own.head, heads);
            let end = &self.source[statement.end];
            self.out
                .edits
                .replace(statement.end, [vec![end.labelled(&end.text)], ends(last)].concat());
        }
    }
}
