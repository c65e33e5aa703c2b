//! `host_data`, `atomic`, `init`, `shutdown` and `set`.

use super::grammar::Name;
use super::{Acc, Construct, Translator, grouped};
use crate::diagnostic::Result;
use diomp_loops::Meaning;

impl Translator<'_> {
    pub(super) fn host_data(&mut self, index: usize) -> Result<()> {
        let construct @ Construct { acc, setting, .. } = &self.constructs[index];
        let (mut clauses, outer) = (Vec::new(), self.visible(index)?);
        for (_, item) in acc.items("use_device") {
            if !item.is_plain {
                let hint = "copy it to a pointer variable, and name that";
                return Err(item.error("`use_device` takes variables, not their members", hint));
            } else if self.is_device_pointer(index, item.id(setting)) {
                continue;
            }
            let name = item.section.base.to_string();
            let is_member = matches!(setting.names.get(&item.root), None | Some(Meaning::Member));
            let is_pointer = item.is_pointer(setting) || is_member;
            let is_indexed =
                is_pointer || item.variable(setting).is_some_and(|it| it.shapes.len() > 1);
            // A section that starts past the pointer is found by its own start.
            let known = outer.iter().find(|it| {
                it.id == item.id(setting) && it.item.is_plain && it.item.root == item.root
            });
            let section = known
                .filter(|_| item.section.is_whole())
                .map_or(&item.section, |it| &it.item.section);
            if !acc.has("if_present") && !is_member {
                let probe = if is_indexed { section.empty() } else { name.clone() };
                clauses.push(("map(ompx_hold, present, alloc: ".into(), probe));
            }
            clauses.push((
                if is_pointer { "use_device_ptr(" } else { "use_device_addr(" }.into(),
                name,
            ));
        }
        if !clauses.is_empty() {
            let clauses = grouped(clauses)
                .into_iter()
                .chain(construct.acc.value("if").map(|it| format!("if({it})")));
            self.out.codes[index]
                .pragma(0, ["omp target data".into()].into_iter().chain(clauses).collect());
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, index: usize) -> Result<()> {
        let kind = self.constructs[index].acc.clauses.iter().map(|it| it.name.into());
        self.out.codes[index].pragma(0, ["omp atomic".into()].into_iter().chain(kind).collect());
        Ok(())
    }

    pub(super) fn manage_device(&mut self, index: usize) -> Result<()> {
        let acc = &self.constructs[index].acc;
        let ((verb, types), number) = (acc.device_action()?, acc.value("device_num"));
        let number = number.map_or("0, 0".into(), |it| format!("1, {}", it.operand()));
        let calls =
            types.iter().map(|kind| format!("ompx_acc_device(OMPX_ACC_{verb}, {kind}, {number})"));
        let queue = acc.value("default_async").map(|it| format!("acc_set_default_async({it})"));
        let calls = calls.chain(queue).collect::<Vec<_>>().join(", ");
        self.use_runtime(index, "choosing and starting devices");
        let statement = self.timing(index).0.guard(&calls);
        self.out.codes[index].line(0, statement);
        Ok(())
    }
}

impl Acc {
    /// For `init`, `shutdown` and `set`: the verb, and the types of device that it applies to.
    pub fn device_action(&self) -> Result<(&'static str, Vec<u8>)> {
        let types =
            self.clauses.iter().filter(|it| it.name == "device_type").map(|it| it.device_types());
        let mut types = types.collect::<Result<Vec<_>>>()?.concat();
        let verb = match self.name {
            Name::Init => "INIT",
            Name::Shutdown => "SHUTDOWN",
            _ if types.len() > 1 => {
                return Err(self.error("`set` takes one device type", "keep one"));
            }
            _ => "SET",
        };
        if types.is_empty() && (self.name != Name::Set || self.has("device_num")) {
            types.push(0);
        }
        Ok((verb, types))
    }
}
