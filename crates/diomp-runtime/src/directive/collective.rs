//! `#pragma ompx target device_bcast` and its kin: collectives on the devices' copies.

use super::Section;
use crate::{Arguments, Buffers, Group, Name, Runtime, Space};
use diomp_base::{Element, Error, ErrorKind, Result};
use diomp_map::Presence;

pub struct Operand {
    pub text: String,
    pub section: Section,
    pub element_size: usize,
    /// None if it cannot be reduced.
    pub element: Option<Element>,
}

pub struct Collective {
    pub name: Name,
    /// The code of a reduction's operation.
    pub operator: Option<i32>,
    pub root: i32,
    pub data: Operand,
    /// None is in place.
    pub into: Option<Operand>,
}

impl Runtime {
    /// `device_of` takes a member's device number, and gives None for the host.
    ///
    /// # Safety
    /// Operands that stay on the host are valid for what the call does with them.
    pub unsafe fn collective_on_copies(
        &'static self,
        group: &Group,
        call: &Collective,
        device_of: impl Fn(i32) -> Result<Option<usize>>,
    ) -> Result<()> {
        // SAFETY: the buffers are mapped copies, or the caller vouches for them.
        unsafe { self.collective(group, self.arguments_of(group, call, device_of)?) }
    }

    /// As [`Self::collective_on_copies`] passes them.
    pub fn arguments_of(
        &'static self,
        group: &Group,
        call: &Collective,
        device_of: impl Fn(i32) -> Result<Option<usize>>,
    ) -> Result<Arguments> {
        let Collective { name, data, root, .. } = call;
        let root = group.check_index(*root).map_err(|error| error.about("the root"))?;
        let block = call.block(group.size(), group.local_members().any(|member| member == root))?;
        let buffers_of = |member: usize| {
            let device = device_of(group.members()[member].device)?;
            let copy = |operand: &Operand| {
                self.copy_of(operand, device).map_err(|it| it.about(operand.shown()))
            };
            // Members other than the root need not have mapped what only it uses.
            let only_root = |names: &[Name], operand| match names.contains(name) && member != root {
                true => Ok(0),
                false => copy(operand),
            };
            let Some(into) = &call.into else {
                let whole = copy(data)?;
                let own = whole + member * block;
                return Ok(match name {
                    Name::Allgather | Name::Gather => Buffers { src: own, dst: whole },
                    Name::Scatter | Name::ReduceScatter => Buffers { src: whole, dst: own },
                    _ => Buffers { src: whole, dst: whole },
                });
            };
            let src = only_root(&[Name::Scatter], data)?;
            Ok(Buffers { src, dst: only_root(&[Name::Reduce, Name::Gather], into)? })
        };
        let buffers = Ok(group.local_members().map(buffers_of).collect::<Result<_>>()?);
        let reduction = call
            .operator
            .map(|operator| data.reduced().map(|it| (it as i32, operator)))
            .transpose()?;
        let count = if reduction.is_some() { block / data.element_size } else { block };
        Ok(Arguments { name: *name, buffers, count, reduction, root: root as i32 })
    }

    fn copy_of(&'static self, operand: &Operand, device: Option<usize>) -> Result<usize> {
        let host = operand.section.range();
        let Some(device) = device.filter(|_| !host.is_empty()) else { return Ok(host.start) };
        let environment = self.environment(device);
        let fault = match environment.presence(host.start)? {
            Presence::Mapped { host: mapped, device, .. } if host.end <= mapped.end => {
                return Ok(device + (host.start - mapped.start));
            }
            Presence::Mapped { .. } => "is only partly mapped",
            // As from `omp_target_alloc`.
            _ if matches!(self.memory.space_of(host.start), Some(Space::Device(_))) => {
                return Ok(host.start);
            }
            _ if environment.is_unified() => return Ok(host.start),
            Presence::Absent(_) => "is not mapped",
        };
        let cause = format!("it {fault} on device {device}");
        Err(Error::new(
            ErrorKind::Mapping,
            cause,
            "Put the directive inside a `target data` that maps it",
        ))
    }
}

impl Collective {
    /// The bytes that one member gives to or gets from another.
    fn block(&self, members: usize, has_root: bool) -> Result<usize> {
        let (name, data) = (self.name, &self.data);
        let Some(into) = &self.into else {
            let is_split = !matches!(name, Name::Bcast | Name::Reduce | Name::Allreduce);
            return data.share(if is_split { members } else { 1 });
        };
        if (into.element_size, into.element) != (data.element_size, data.element) {
            let cause = format!("{} and {} differ in type", data.shown(), into.shown());
            return Err(Error::argument(cause, "Give arrays of one type"));
        }
        let (each, all, times) = match name {
            Name::Allgather | Name::Gather => (data, into, members),
            Name::Scatter | Name::ReduceScatter => (into, data, members),
            _ => (data, into, 1),
        };
        let matters = has_root || !matches!(name, Name::Reduce | Name::Gather | Name::Scatter);
        if matters && each.count().checked_mul(times) != Some(all.count()) {
            let (wanted, found) = (each.count().saturating_mul(times), all.count());
            let cause = format!(
                "{}: expected {wanted} elements to go with {}, found {found}",
                all.shown(),
                each.shown()
            );
            return Err(Error::new(ErrorKind::Range, cause, "Check the lengths of the sections"));
        }
        each.share(if name == Name::Alltoall { members } else { 1 })
    }
}

impl Operand {
    fn count(&self) -> usize {
        self.section.range().len() / self.element_size
    }

    /// The bytes of one of `parts` equal parts.
    fn share(&self, parts: usize) -> Result<usize> {
        if self.count().is_multiple_of(parts) {
            return Ok(self.count() / parts * self.element_size);
        }
        let cause = format!(
            "{}: {} elements do not divide among {parts} members",
            self.shown(),
            self.count()
        );
        Err(Error::new(ErrorKind::Range, cause, "Give a section with one block for each member"))
    }

    fn reduced(&self) -> Result<Element> {
        self.element.ok_or_else(|| {
            let cause = format!("{} has a type that cannot be reduced", self.shown());
            Error::argument(cause, "Use integers or floating-point numbers of up to 64 bits")
        })
    }

    fn shown(&self) -> String {
        format!("`{}`", self.text)
    }
}
