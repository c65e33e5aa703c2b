//! Subscripts as sums of loop counters, and whether two iterations can give them the same value.

use super::{Counted, NodeId, Shape, Touch, Tree, VariableId};
use crate::clang::Kind;
use crate::sum::Sum;

/// How many variables may stand between a subscript and the counters.
const MAX_SUBSTITUTIONS: usize = 8;

/// The loop in question, and those in it around some access. Each is a counter of the sums.
pub(super) struct Nest<'t> {
    tree: &'t Tree,
    pub loops: Vec<Counted>,
}

/// A subscript, and the least and greatest value of each counter of its nest.
pub(super) struct Subscript {
    pub value: Sum,
    pub ranges: Vec<Option<(Sum, Sum)>>,
    /// Those of the loops around the nest.
    outer_ranges: Vec<(Sum, Sum)>,
}

impl Tree {
    /// Whether it names no variable that `body` changes or declares, nor the loop's counter. What
    /// it loads from memory is the concern of those accesses.
    pub(super) fn is_invariant(&self, node: NodeId, body: NodeId) -> bool {
        let the_loop = self[body].parent;
        let is_fixed = |read: &Touch| {
            !read.variable.is_some_and(|it| self.is_declared_in(it, the_loop))
                && self.changes_of(the_loop, read).next().is_none()
        };
        self.touches(node).iter().all(is_fixed) && self.has_no_effect(node)
    }
}

impl<'t> Nest<'t> {
    pub fn around(tree: &'t Tree, outer: &Counted, access: NodeId) -> Self {
        let inner = tree.ancestors(access).take_while(|it| *it != outer.node);
        let inner = inner.filter(|it| tree[*it].kind == Kind::For);
        let inner = inner.filter_map(|it| tree.counted(it).ok()).filter(|it| it.body <= access);
        let mut loops: Vec<_> = inner.chain([outer.clone()]).collect();
        loops.reverse();
        Self { tree, loops }
    }

    pub fn subscript(&self, index: Option<NodeId>) -> Option<Subscript> {
        let value = index.map_or(Some(Sum::default()), |it| self.sum(it, 0))?;
        let tree = self.tree;
        let still_holds = |it: &Counted| {
            let is_plain = |part| tree.touches(part).iter().all(|it| it.steps.is_empty());
            [it.first, it.limit]
                .into_iter()
                .all(|part| is_plain(part) && tree.is_invariant(part, it.body))
        };
        let outer = tree.ancestors(self.loops[0].node).filter_map(|it| tree.counted(it).ok());
        let outer_ranges = outer.filter(still_holds).filter_map(|it| self.range(&it)).collect();
        let ranges = self.loops.iter().map(|it| self.range(it)).collect();
        Some(Subscript { value, ranges, outer_ranges })
    }

    fn range(&self, counted: &Counted) -> Option<(Sum, Sum)> {
        let (first, limit) = (self.sum(counted.first, 0)?, self.sum(counted.limit, 0)?);
        let short = Sum::constant(i64::from(!counted.is_inclusive));
        Some(if counted.counts_up {
            (first, limit.minus(&short)?)
        } else {
            (limit.plus(&short)?, first)
        })
    }

    fn sum(&self, node: NodeId, depth: usize) -> Option<Sum> {
        let (tree, it) = (self.tree, &self.tree[node]);
        if let Some(value) = it.constant {
            return Some(Sum::constant(value));
        } else if !matches!(it.shape, Shape::Integer | Shape::Other) {
            return None;
        }
        let part = |node| self.sum(node, depth);
        let known = || match (it.kind, it.operator, &tree.children(node)[..]) {
            (Kind::Binary, "+", &[a, b]) => part(a)?.plus(&part(b)?),
            (Kind::Binary, "-", &[a, b]) => part(a)?.minus(&part(b)?),
            (Kind::Binary, "*", &[a, b]) => part(a)?.times(&part(b)?),
            (Kind::Binary, "<<", &[a, b]) => {
                let bits = tree[b].constant.filter(|it| (0..31).contains(it))?;
                part(a)?.times(&Sum::constant(1 << bits))
            }
            (Kind::Unary, "-", &[a]) => Sum::default().minus(&part(a)?),
            (Kind::Cast, _, &[a]) if !it.is_narrow() => part(a),
            (Kind::Name, ..) => self.named(node, it.variable?, depth),
            _ => None,
        };
        let is_symbol = || tree.is_invariant(node, self.loops[0].body);
        known().or_else(|| is_symbol().then(|| Sum::symbol(tree.fingerprint(node))))
    }

    fn named(&self, name: NodeId, variable: VariableId, depth: usize) -> Option<Sum> {
        let (tree, body) = (self.tree, self.loops[0].body);
        let counts = |it: &Counted| it.counter == variable && tree.within(it.body).contains(&name);
        if let Some(index) = self.loops.iter().rposition(counts) {
            return Some(Sum::counter(index));
        }
        // The one value that the loop gives it, if that comes first in a block around the name.
        let declared =
            tree.variables[variable].declaration.filter(|it| tree.within(body).contains(it));
        let changes = tree.mentions(body, variable).filter(|it| tree.is_changed_at(*it));
        let initialised = declared.filter(|it| tree[*it].end > it + 1);
        let [setter] = initialised.into_iter().chain(changes).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (statement, is_declaration) = (tree[setter].parent, Some(setter) == declared);
        let value = tree.children(if is_declaration { setter } else { statement }).pop()?;
        let block = tree[statement].parent;
        let is_before = tree[block].kind == Kind::Block
            && (tree[value].end..tree[block].end).contains(&name)
            && (is_declaration || tree[statement].operator == "=");
        let it = &tree.variables[variable];
        (is_before && !tree[name].is_narrow() && !it.is_static && !it.is_reference).then_some(())?;
        (depth < MAX_SUBSTITUTIONS).then(|| self.sum(value, depth + 1))?
    }
}

impl Subscript {
    /// Whether it differs from `other` in any two different iterations, `step` or more apart.
    pub fn never_meets(&self, other: &Self, step: i64) -> bool {
        let stride = self.value.coefficient(Some(0));
        if stride != other.value.coefficient(Some(0)) {
            return false;
        }
        let is_flat = |it: &Self| it.value.deepest_counter().unwrap_or(0) == 0;
        let gap = self.value.minus(&other.value).and_then(|it| it.as_constant());
        if let (true, Some(stride), Some(gap)) =
            (is_flat(self) && is_flat(other), stride.as_constant(), gap)
        {
            let pace = stride.checked_mul(step);
            return if stride == 0 {
                gap != 0
            } else {
                gap == 0 || pace.is_some_and(|it| gap % it != 0)
            };
        }
        let strides = (1..self.ranges.len()).map(|inner| self.value.coefficient(Some(inner)));
        let mut periods = [None].into_iter().chain(strides.map(Some));
        periods.any(|period| self.keeps_to_its_lane(other, step, period.as_ref()).is_some())
    }

    /// Each iteration's values, modulo the period, lie in an interval of their own.
    fn keeps_to_its_lane(&self, other: &Self, step: i64, period: Option<&Sum>) -> Option<()> {
        // Both accesses happen, so each loop around them has an iteration.
        let ranges = self.ranges.iter().chain(&other.ranges).flatten().chain(&self.outer_ranges);
        let facts: Vec<_> = ranges.filter_map(|(least, most)| most.minus(least)).collect();
        let exceeds = |a: &Sum, b: &Sum| {
            a.minus(b)?.minus(&Sum::constant(1))?.is_never_negative(&facts).then_some(())
        };
        let stride = self.value.coefficient(Some(0));
        let size = stride.magnitude(&facts)?;
        let (one, two) = (self.spread(period, &facts)?, other.spread(period, &facts)?);
        for width in [one.1.minus(&two.0)?, two.1.minus(&one.0)?] {
            exceeds(&size.times(&Sum::constant(step))?, &width)?;
            if let Some(period) = period {
                let (least, most) = self.ranges[0].as_ref()?;
                exceeds(period, &size.times(&most.minus(least)?)?.plus(&width)?)?;
            }
        }
        Some(())
    }

    /// The least and greatest value of what the outermost counter does not give.
    fn spread(&self, period: Option<&Sum>, facts: &[Sum]) -> Option<(Sum, Sum)> {
        let term =
            |sum: &Sum, counter| sum.coefficient(Some(counter)).times(&Sum::counter(counter));
        let mut rest = self.value.minus(&term(&self.value, 0)?)?;
        for inner in 1..self.ranges.len() {
            if period.is_some_and(|it| rest.coefficient(Some(inner)).is_multiple_of(it)) {
                rest = rest.minus(&term(&rest, inner)?)?;
            }
        }
        let bound = |wants_most: bool| {
            let mut sum = rest.clone();
            while let Some(inner) = sum.deepest_counter() {
                let (least, most) = self.ranges[inner].as_ref().filter(|_| inner > 0)?;
                let factor = sum.coefficient(Some(inner));
                let grows = factor.magnitude(facts)? == factor;
                let end = if grows == wants_most { most } else { least };
                (end.deepest_counter() < Some(inner)).then_some(())?;
                sum = sum.minus(&term(&sum, inner)?)?.plus(&factor.times(end)?)?;
            }
            Some(sum)
        };
        Some((bound(false)?, bound(true)?))
    }
}
