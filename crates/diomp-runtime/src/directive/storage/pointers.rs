//! Gives a null pointer, or one without a section, an address of its own for a time.

use super::addresses::Tenure;
use super::item::Item;
use super::{Construct, StorageDirective};
use crate::directive::Variable;
use diomp_base::{Error, ErrorKind, Result};

impl StorageDirective {
    /// Before any pointer is set, so that no item mistakes another's address for its own.
    pub(super) fn find_present(&mut self) -> Result<()> {
        for item in &mut self.items {
            let (section, base) = (*item.section(), item.section().base());
            if let Variable::Object { .. } = section.variable {
                continue;
            }
            item.reserved = self.runtime.addresses.find(base);
            if item.reserved.as_ref().is_some_and(|it| it.tenure == Tenure::Kernel) {
                return Err(item.blame(Error::argument(
                    "another thread's `target` region has set its pointer",
                    "Give each thread a pointer of its own, as by declaring it inside the loop",
                )));
            }
            if section.bounds.is_some() {
                continue;
            }
            item.present =
                match self.environment.and_then(|it| it.extent(&(base..base.saturating_add(1)))) {
                    Some(extent) => Some(extent.host.end - base),
                    _ => item.reserved.as_ref().map(|reserved| reserved.range.end - base),
                };
            if item.present.is_none() && !self.construct.maps() {
                return Err(item.blame(Error::new(
                    ErrorKind::Mapping,
                    "it has no section, and points at nothing that is mapped",
                    "Map it first, or give it a section",
                )));
            }
        }
        Ok(())
    }

    pub(super) fn set_pointers(&mut self) -> Result<()> {
        let unset: Vec<_> =
            (0..self.items.len()).filter(|index| self.is_unset(&self.items[*index])).collect();
        for &index in &unset {
            let (item, section) = (&self.items[index], *self.items[index].section());
            let pointer =
                section.settable().filter(|_| self.construct.maps()).ok_or_else(|| {
                    item.blame(match self.construct.maps() {
                        true => Error::argument(
                            "its pointer needs an address, and is const",
                            "Drop the `const`, or allocate it and give a section",
                        ),
                        false => {
                            Error::new(ErrorKind::Mapping, "its pointer is null", "Map it first")
                        }
                    })
                })?;
            if self.changed_pointers.iter().any(|(other, _)| other.settable() == Some(pointer)) {
                continue;
            }
            // From element zero on, so that the pointer itself lies in the range.
            let sharers = || {
                unset
                    .iter()
                    .copied()
                    .filter(|other| self.items[*other].section().settable() == Some(pointer))
            };
            let (mut first, mut end) = (0, 0);
            for item in sharers().map(|other| &self.items[other]) {
                let (lead, bytes) = item.section().bounds.unwrap_or((0, item.host.len()));
                (first, end) = (first.min(lead), end.max(lead + bytes as isize));
            }
            let before = first.unsigned_abs().next_multiple_of(4096);
            let (sharers, stale): (Vec<_>, _) = (sharers().collect(), section.base());
            let skew = self.skew_for(&sharers).map(|skew| skew.wrapping_sub(before));
            let reserved =
                self.runtime.addresses.reserve(skew, before + end as usize, stale, self.tenure());
            let reserved = reserved.map_err(|error| item.blame(error))?;
            section.set_base(reserved.range.start + before);
            self.changed_pointers.push((section, stale));
            for other in sharers {
                let item = &mut self.items[other];
                (item.reserved, item.has_new_address) = (Some(reserved.clone()), true);
                if item.section().bounds.is_none() {
                    item.present = Some(end as usize);
                    item.host = 0..end as usize;
                }
            }
        }
        for item in &mut self.items {
            let range = item.section().range();
            item.host = range.start..range.end.max(range.start + item.host.len());
            if let Some(reserved) = item
                .reserved
                .as_ref()
                .filter(|it| item.host.end > it.range.end || item.host.start < it.range.start)
            {
                let (wanted, room) = (item.host.len(), reserved.range.len());
                let cause = format!(
                    "its {wanted} bytes reach outside the {room} that were first mapped for it"
                );
                return Err(item.blame(Error::new(
                    ErrorKind::Range,
                    cause,
                    "Check the bounds of the array section",
                )));
            }
        }
        Ok(())
    }

    fn is_unset(&self, item: &Item) -> bool {
        match (item.section().variable, item.section().bounds) {
            (Variable::Object { .. }, _) => false,
            (_, None) => item.present.is_none(),
            (_, Some((_, bytes))) => {
                (bytes > 0 || self.construct.maps())
                    && self.runtime.addresses.is_unset(item.section().base())
            }
        }
    }

    pub(super) fn tenure(&self) -> Tenure {
        match self.construct {
            Construct::Target if self.has_nowait => Tenure::Task,
            Construct::Target => Tenure::Kernel,
            Construct::Data => Tenure::DataRegion,
            _ => Tenure::Entered,
        }
    }

    pub(super) fn reset_pointers(mut self) {
        if !self.tenure().leaves_pointer_set() {
            self.changed_pointers.iter().for_each(|(section, before)| section.set_base(*before));
        }
        let sections: Vec<_> = self.items.drain(..).filter_map(|item| item.section).collect();
        for section in sections.iter().filter(|_| self.construct == Construct::ExitData) {
            if self.runtime.addresses.is_unset(section.base()) {
                section.set_base(0);
            }
        }
    }
}
