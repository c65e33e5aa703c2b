//! A loop that runs on a device: in one piece if its windows fit, and otherwise tile by tile.

use crate::held::{Held, missing};
use crate::nest::{Footprint, Nest, Skew};
use crate::pager::Trail;
use crate::plan::{Part, Plan, Step};
use crate::returns;
use crate::runs::Runs;
use crate::shape::Shape;
use crate::window::Window;
use crate::{Smart, overlap};
use diomp_base::{Result, Return};
use diomp_segment::Block;
use std::ops::Range;
use std::time::Instant;

/// What one launch of the kernel gets.
#[derive(Default)]
pub struct Tile {
    /// Of the outermost loop. None is all of them.
    pub iterations: Option<Range<u64>>,
    /// For each base that points into a window, what to add to it.
    pub shifts: Vec<(usize, usize)>,
    /// For each access.
    pub skews: Vec<Skew>,
}

pub struct Tiles<'a> {
    plan: Plan<'a>,
    running: Option<Running>,
    /// The tile after the running one, with each part's window if it is being filled already.
    next: Option<(Step, Vec<Option<Filling>>)>,
    /// For each part, if the loop is tiled.
    trails: Vec<Trail>,
}

type Filling = (Window, Block);

struct Running {
    /// For each part.
    written: Vec<Runs>,
    started: Instant,
}

impl<'a> Tiles<'a> {
    /// `make_whole` is given an address in each section that the kernel cannot use a window of.
    pub fn new(
        smart: &'static Smart,
        nest: Nest<'a>,
        make_whole: impl Fn(usize) -> Result<()>,
    ) -> Result<Self> {
        let plan = Plan::new(smart, nest, make_whole)?;
        let mut tiles = Self { plan, running: None, next: None, trails: Vec::new() };
        tiles.start().map(|()| tiles)
    }

    fn start(&mut self) -> Result<()> {
        let Self { plan, next, trails, .. } = self;
        *next = Some((plan.first_step()?, Vec::new()));
        for Part { section, accesses } in plan.parts.iter().filter(|_| plan.is_tiled()) {
            let writes = accesses.iter().any(|access| plan.nest.accesses[*access].may_write);
            if let Some(pager) = section.pager.get().filter(|_| writes) {
                pager.prepare_to_write().map_err(|error| error.about(section.label))?;
            }
            trails.push(Trail::default());
        }
        Ok(())
    }

    /// Call it after each tile's kernel has ended, until it gives None.
    pub fn advance(&mut self) -> Result<Option<Tile>> {
        if let Some(running) = self.running.take() {
            self.record(running);
        }
        let Some((mut step, ready)) = self.next.take() else { return Ok(None) };
        let mut ready = ready.into_iter();
        let skews = vec![Skew::default(); self.plan.nest.accesses.len()];
        let mut tile = Tile { iterations: step.iterations.clone(), shifts: Vec::new(), skews };
        // All give up what they no longer need before any allocates.
        for (part, wanted) in self.plan.parts.iter().zip(&step.parts) {
            let mut held = part.section.hold();
            match (ready.next().flatten(), &wanted.shape) {
                (Some((window, block)), _) => {
                    // The copies that fill it are the last in the queue.
                    held.wait();
                    held.retire(true);
                    held.replace(window, Some(block), true);
                }
                (None, Some(shape))
                    if !(held.has_shape(shape)
                        || (step.keeps_old_windows && held.can_grow_to(shape))) =>
                {
                    held.retire(false);
                    if held.spare_for(shape).is_none() {
                        held.free_retired();
                    }
                }
                // An earlier tile's output may be on its way to where this one reads.
                _ if self.plan.overlaps => held.wait(),
                _ => {}
            }
        }
        if self.open_windows(&step).is_err() {
            // Spare or oversized memory is in the way, and the plan counts only on the least.
            for (part, wanted) in self.plan.parts.iter().zip(&mut step.parts) {
                part.section.hold().evict();
                wanted.shape = Some(wanted.need.least());
            }
            match self.open_windows(&step) {
                Err(error) if !self.plan.is_tiled() => {
                    // Another process may have taken the room since it was measured.
                    self.start()?;
                    return if self.plan.is_tiled() { self.advance() } else { Err(error) };
                }
                opened => opened?,
            }
        }
        self.extend_trails(&step);
        let mut written = Vec::new();
        for (part, wanted) in self.plan.parts.iter().zip(&step.parts) {
            let mut held = part.section.hold();
            if wanted.need.linear.is_empty() {
                written.push(Runs::default());
                continue;
            }
            let touched = held.touched(&wanted.footprints);
            held.state.idle_loops = 0;
            held.send(&touched.needed, false);
            if std::mem::take(&mut held.state.returns_beside_next) {
                let finished = held.window().dirty.without(&touched.written);
                held.send_back(&finished, true);
            }
            self.aim(&mut tile, part, &wanted.footprints, held.window());
            written.push(touched.written);
        }
        self.next = self.plan.step_after(&step)?.map(|next| (next, Vec::new()));
        if self.plan.overlaps {
            self.fill_ahead(&step);
        }
        self.running = Some(Running { written, started: Instant::now() });
        Ok(Some(tile))
    }

    /// For a loop that is left early. The running tile counts as written, and no copy goes on.
    pub fn abandon(&mut self) {
        let fillings = self.next.take().map_or(Vec::new(), |(_, fillings)| fillings);
        if let Some(running) = self.running.take() {
            self.record(running);
        }
        let mut blocks = fillings.into_iter().map(|filling| Some(filling?.1));
        for part in &self.plan.parts {
            let mut held = part.section.hold();
            held.wait();
            held.state.retired.extend(blocks.next().flatten());
        }
    }

    fn open_windows(&self, step: &Step) -> Result<()> {
        let parts = self.plan.parts.iter().zip(&step.parts);
        for (part, wanted) in parts.filter(|(_, wanted)| !wanted.need.linear.is_empty()) {
            let mut held = part.section.hold();
            if let Some(shape) = wanted.shape.as_ref().filter(|shape| !held.has_shape(shape)) {
                let (window, block) =
                    held.open(shape.clone()).map_err(|error| error.about(part.section.label))?;
                held.wait();
                held.replace(window, Some(block), false);
            }
        }
        Ok(())
    }

    fn extend_trails(&mut self, step: &Step) {
        for ((trail, part), wanted) in self.trails.iter_mut().zip(&self.plan.parts).zip(&step.parts)
        {
            if let (Some(pager), Some(Shape::Linear(range))) =
                (part.section.pager.get(), &wanted.shape)
            {
                let address = |element| part.section.host.start + element * part.section.home.size;
                trail.extend(address(range.start)..address(range.end), &**pager);
            }
        }
    }

    fn aim(&self, tile: &mut Tile, part: &Part, footprints: &[Footprint], window: &Window) {
        let bases = part.accesses.iter().map(|access| self.plan.nest.accesses[*access].base);
        tile.shifts.extend(bases.map(|base| (base, window.shift())));
        footprints
            .iter()
            .for_each(|footprint| tile.skews[footprint.access] = window.shape.skew(footprint));
    }

    /// Double buffering: the next tile's windows fill while this one's kernel runs.
    fn fill_ahead(&mut self, running: &Step) {
        let Some((next, ready)) = &mut self.next else { return };
        for ((part, now), then) in self.plan.parts.iter().zip(&running.parts).zip(&next.parts) {
            let mut held = part.section.hold();
            let length = part.section.home.length;
            let changes =
                |it: &Footprint| it.writes && overlap(&it.lattice.hull(length), &then.need.linear);
            let is_clean = held.state.window.as_ref().is_none_or(|window| window.dirty.is_empty());
            let shape =
                then.shape.clone().filter(|_| is_clean && !now.footprints.iter().any(changes));
            ready.push(shape.and_then(|shape| fill(&mut held, shape, &then.footprints)));
        }
    }

    fn record(&mut self, Running { written, started }: Running) {
        let kernel = started.elapsed();
        for (part, written) in self.plan.parts.iter().zip(written) {
            let mut held = part.section.hold();
            if !written.is_empty() {
                // A tile's output leaves with its window.
                let choice = self
                    .next
                    .is_none()
                    .then(|| returns::choose(&mut held, &self.plan.nest, &written, kernel));
                held.window().valid.add(&written);
                held.window().dirty.add(&written);
                held.state.returns_beside_next = choice == Some(Return::Async);
                if choice == Some(Return::Sync) {
                    held.send_back(&written, false);
                }
            }
            if self.next.is_none() {
                // No copy may run beside the host's own code, which is free to write there.
                held.wait();
            }
            if self.next.is_none() && (!self.plan.is_tiled() || self.plan.overlaps) {
                held.free_retired();
            }
        }
    }
}

/// None if there is no room after all. The tile is then loaded in its turn.
fn fill(held: &mut Held, shape: Shape, footprints: &[Footprint]) -> Option<Filling> {
    let (mut window, block) = held.open(shape).ok()?;
    window.better_grid(footprints).map(|grid| window.renumber(grid));
    let needed = window.touched(footprints).needed;
    held.copy(missing(&mut window, &needed), true);
    Some((window, block))
}
