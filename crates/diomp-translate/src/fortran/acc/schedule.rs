//! Decides which loops of a region run in parallel: the outermost that can. All others run in order.

use super::arrays::{self, Spread};
use super::region::Region;
use super::sharing::Sharing;
use crate::Device;
use crate::acc::directive::literal;
use crate::acc::grammar::Name;
use crate::diagnostic::Diagnostic;
use crate::fortran::meaning::{Head, Kind, Mode};

pub(super) struct Loop<'a> {
    /// A `do`, or an assignment to an array.
    pub head: usize,
    /// The number of loops whose iterations the threads share.
    pub collapsed: usize,
    pub sharing: Sharing<'a>,
    pub spread: Option<Spread>,
}

pub(super) struct Schedule<'a> {
    pub loops: Vec<Loop<'a>>,
    pub notes: Vec<Diagnostic>,
}

impl<'a> Region<'a> {
    pub fn schedule(&self, device: Device) -> Schedule<'a> {
        let mut schedule = Schedule { loops: Vec::new(), notes: Vec::new() };
        let mut index = self.range.start;
        while index < self.range.end && self.acc.name != Name::Serial {
            let statement = &self.source[index];
            let verdict = match statement.kind {
                Kind::Do => self.verdict(index).map(|it| it.map(|sharing| (sharing, None))),
                Kind::Assignment if self.is_kernels() && !self.is_masked(index) => {
                    arrays::spread(self.source, index)
                        .map(|it| it.map(|spread| (Sharing::default(), Some(spread))))
                }
                _ => None,
            };
            let what = if statement.kind == Kind::Do { "loop" } else { "assignment" };
            let note = |message: String, hint| {
                Diagnostic::new(statement.span.clone(), format!("this {what} {message}"), hint)
            };
            match verdict {
                Some(Ok((mut sharing, spread))) => {
                    schedule.notes.append(&mut sharing.notes);
                    schedule.notes.push(note("runs in parallel".into(), "").remark());
                    let collapsed = match (&spread, device) {
                        (Some(_), Device::Cpu) => 1,
                        (Some(spread), _) => spread.heads.len(),
                        (None, _) => self.collapsed(index, device),
                    };
                    schedule.loops.push(Loop { head: index, collapsed, sharing, spread });
                    index = statement.end;
                }
                Some(Err(reason)) => {
                    let is_concurrent = Head::of(statement).is_some_and(|it| it.is_concurrent);
                    let can_be_told = statement.kind == Kind::Do
                        && !self.is_independent(index)
                        && self.sharing(index, true).is_ok();
                    let hint = if can_be_told {
                        "if its iterations are independent, write `loop independent`"
                    } else {
                        ""
                    };
                    let note = note(format!("stays sequential: {reason}"), hint);
                    let is_inner = (self.range.start..index)
                        .any(|it| self.source[it].kind == Kind::Do && self.source[it].end > index);
                    schedule.notes.push(if is_inner && !self.is_independent(index) {
                        note.remark()
                    } else {
                        note.fallback()
                    });
                    // No directive may stand in it.
                    index = if is_concurrent { statement.end } else { index };
                }
                None => {}
            }
            index += 1;
        }
        schedule
    }

    pub fn is_masked(&self, index: usize) -> bool {
        (self.range.start..index)
            .any(|it| self.source[it].kind == Kind::Masked && self.source[it].end > index)
    }

    /// Whether the program says so.
    fn is_independent(&self, head: usize) -> bool {
        let is_concurrent = Head::of(&self.source[head]).is_some_and(|it| it.is_concurrent);
        is_concurrent
            || self
                .directive_of(head)
                .is_some_and(|it| it.has("independent") || !(self.is_kernels() || it.has("auto")))
    }

    /// None for a loop that is meant to run in order.
    fn verdict(&self, head: usize) -> Option<Result<Sharing<'a>, String>> {
        let directive = self.directive_of(head);
        let has_one_gang = self.acc.value("num_gangs").and_then(literal) == Some(1)
            && self.acc.find("num_gangs").is_some_and(|it| it.values.len() == 1);
        let is_in_order = match directive {
            Some(it) => {
                it.has("seq")
                    || (has_one_gang && it.has("gang") && !it.has("worker") && !it.has("vector"))
            }
            None => !self.is_kernels() && !self.is_independent(head),
        };
        (!is_in_order).then(|| self.sharing(head, self.is_independent(head)))
    }

    /// The CPU device keeps the last loop of a nest for its vector units. A GPU takes all it can.
    fn collapsed(&self, head: usize, device: Device) -> usize {
        let directive = self.directive_of(head);
        let tiles = directive.and_then(|it| it.find("tile")).map(|it| it.values.len());
        let stated =
            directive.and_then(|it| it.value("collapse")).and_then(literal).or(tiles).unwrap_or(1);
        let concurrent = Head::of(&self.source[head]).map_or(1, |it| it.ranges.len());
        let (mut nest, mut count) = (vec![head], concurrent);
        while let Some(inner) = self.tightly_inside(&nest) {
            let is_stated = nest.len() < stated && self.is_independent(head);
            let is_wanted = nest.len() < stated || device != Device::Cpu;
            if !(is_stated || (is_wanted && matches!(self.verdict(inner), Some(Ok(_))))) {
                break;
            }
            nest.push(inner);
            count += 1;
        }
        match device {
            Device::Cpu if count >= stated.max(concurrent) => (count - 1).max(1),
            _ => count,
        }
    }

    /// The loop that is all of the body of the last of `nest`, if its bounds are the same each time.
    fn tightly_inside(&self, nest: &[usize]) -> Option<usize> {
        let (source, outer) = (self.source, *nest.last()?);
        let is_plain = |head: usize| Head::of(&source[head]).is_some_and(|it| !it.is_concurrent);
        let is_filler = |it: &usize| {
            matches!(source[*it].kind, Kind::Acc | Kind::Continue) && source[*it].label.is_none()
        };
        let [inner] = source
            .outermost(source.body(outer))
            .filter(|it| !is_filler(it) && !self.ends_loop(*it, outer))
            .collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let whole = source.whole(nest[0]);
        let is_fixed =
            !self.within(&whole).any(|it| it.mode == Mode::Set && self.is_in_bounds(inner, it));
        let is_closed = source.way_out(source.body(inner), Some(inner)).is_none();
        (is_plain(outer)
            && is_plain(inner)
            && is_fixed
            && is_closed
            && source.effects(inner..inner + 1).calls.is_empty())
        .then_some(inner)
    }

    /// Whether it is the `continue` at a loop's label.
    fn ends_loop(&self, index: usize, head: usize) -> bool {
        self.source[index].kind == Kind::Continue
            && self.source[index].label == self.source[head].last_label
    }
}
