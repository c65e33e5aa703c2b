//! OpenACC's data actions, for the list items that a `map` clause cannot express: a section behind
//! a member or a row of pointers, `attach`, `zero`, and `no_create` of a whole variable.

use super::{Section, Span, Variable};
use crate::Runtime;
use diomp_base::Result;
use diomp_map::{DataEnvironment, Item, Items, Modifiers, Origin, Reach, Role};
use diomp_queue::Queue;
use diomp_segment::Label;
use std::ops::Range;

const POINTER: usize = size_of::<usize>();

#[derive(Clone, Copy, Default)]
pub struct Action {
    pub modifiers: Modifiers,
    pub is_zeroed: bool,
    /// `no_create`: it counts only if it is present.
    pub is_optional: bool,
    /// `attach` or `detach`: the item is a pointer, and nothing is mapped.
    pub is_pointer_only: bool,
}

pub struct AccItem<'a> {
    pub action: Action,
    pub label: &'static Label,
    pub variable: Variable,
    pub spans: &'a [Span],
    /// Bit `d` is set if dimension `d` subscripts a pointer that the one before it holds.
    pub rows: u32,
}

struct Pointer {
    address: usize,
    value: usize,
    /// An address in the section that it leads to.
    inside: usize,
}

/// The items of one directive, with their bounds evaluated and their rows followed.
#[derive(Default)]
pub struct AccData {
    items: Vec<Item>,
    optional: Vec<Item>,
    zeroed: Vec<Origin>,
    pointers: Vec<Pointer>,
    /// What follows a pointer in a Fortran descriptor. The device gets it with each attachment.
    bounds: Vec<Item>,
    finalizes: bool,
}

impl AccData {
    /// # Safety
    /// The item is the program's, and valid as for [`Items::new`] until the last copy is made.
    pub unsafe fn add(&mut self, item: AccItem) -> Result<()> {
        let inner = (1..item.spans.len()).find(|dimension| item.rows >> dimension & 1 != 0);
        let (own, rest) = item.spans.split_at(inner.unwrap_or(item.spans.len()));
        // SAFETY: the caller's contract.
        let section = unsafe { Section::new(item.variable, own) };
        let section = section.map_err(|error| error.about(item.label))?;
        let (base, range, action) = (section.base(), section.range(), item.action);
        self.finalizes |= action.modifiers.delete;
        if let Variable::Pointer { address, .. } = item.variable {
            if base == 0 {
                return Ok(());
            }
            self.pointers.push(Pointer { address, value: base, inside: range.start });
        }
        if action.is_pointer_only {
            return Ok(());
        }
        let mut modifiers = action.modifiers;
        if !rest.is_empty() {
            // The rows are attached, and their pointers are the host's own concern.
            (modifiers.to, modifiers.from) = (false, false);
        } else if action.is_zeroed {
            let host = range.clone();
            self.zeroed.push(Origin { host, is_zeroed: true, lent: None, keep: Vec::new() });
        }
        let (begin, size, label) = (range.start, range.len(), item.label);
        let list = if action.is_optional { &mut self.optional } else { &mut self.items };
        list.push(Item { base, begin, size, role: Role::Data, modifiers, label });
        if rest.is_empty() {
            return Ok(());
        }
        range.step_by(POINTER).try_for_each(|address| {
            let variable = Variable::Pointer { address, is_const: true };
            let rows = item.rows >> own.len();
            // SAFETY: one of the pointers in the program's section.
            unsafe { self.add(AccItem { variable, spans: rest, rows, ..item }) }
        })
    }

    /// Attaches or detaches a Fortran component. `inside` is an address in the section that is meant.
    ///
    /// # Safety
    /// `descriptor` is the program's, starts with its pointer, and is valid as an item of [`Self::add`].
    pub unsafe fn add_descriptor(
        &mut self,
        descriptor: Range<usize>,
        inside: usize,
        (action, label): (Action, &'static Label),
    ) {
        // SAFETY: the caller's contract.
        let value = unsafe { (descriptor.start as *const usize).read() };
        self.pointers.push(Pointer { address: descriptor.start, value, inside });
        self.finalizes |= action.modifiers.delete;
        let (begin, size) = (descriptor.start + POINTER, descriptor.len() - POINTER);
        let modifiers = Modifiers { to: true, ..Modifiers::default() };
        self.bounds.push(Item { base: begin, begin, size, role: Role::Data, modifiers, label });
    }

    fn items(&self, queue: Option<Queue>) -> Items<'_> {
        // SAFETY: the contract of `add`. No origin lends memory.
        unsafe { Items::new(&self.items).with_origins(&self.zeroed).on(queue) }
    }

    pub fn enter(
        &mut self,
        runtime: &Runtime,
        environment: &DataEnvironment,
        queue: Option<Queue>,
    ) -> Result<()> {
        let is_present = |item: &Item| environment.holds(&(item.begin..item.begin + item.size));
        self.items.extend(self.optional.extract_if(.., |item| is_present(item)));
        environment.note_absent(&self.optional, true);
        runtime.gather_for(environment, self.items(queue));
        environment.enter(self.items(queue), Reach::EveryRank)?;
        self.pointers.iter().try_for_each(|pointer| {
            environment.attach_counted((pointer.address, pointer.value), pointer.inside, queue)
        })?;
        if self.bounds.is_empty() {
            return Ok(());
        }
        // SAFETY: the contract of `add_descriptor`.
        environment.update(unsafe { Items::new(&self.bounds).on(queue) })
    }

    pub fn exit(&self, environment: &DataEnvironment, queue: Option<Queue>) -> Result<()> {
        for pointer in &self.pointers {
            environment.detach((pointer.address, pointer.value), self.finalizes, queue);
        }
        environment.note_absent(&self.optional, false);
        environment.exit(self.items(queue))
    }

    pub fn update(&self, environment: &DataEnvironment, queue: Option<Queue>) -> Result<()> {
        environment.update(self.items(queue))
    }
}
