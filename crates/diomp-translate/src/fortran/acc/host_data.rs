//! `host_data`. flang's `use_device_addr` gives a wrong address for an array that has a descriptor,
//! so an array's name is associated with a pointer to the device's copy instead.

use super::data::{END, ON_DEVICE};
use super::{Translator, omp};
use crate::acc::clause_of;
use crate::acc::data::{IMPLICIT, PRESENT};
use crate::diagnostic::Result;
use crate::fortran::meaning::Symbol;

impl Translator<'_, '_> {
    pub(super) fn host_data(&mut self, index: usize) -> Result<()> {
        let acc = self.acc(index);
        let (mut entries, mut plain, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        for (_, item) in acc.items("use_device") {
            if !item.is_plain {
                let hint = "set a pointer to it, and name that";
                return Err(item.error("`use_device` takes variables, not their components", hint));
            }
            for text in self.expanded(index, item)? {
                let name = text.split('(').next().unwrap_or_default().trim().to_owned();
                if self.is_device_pointer(index, &name) {
                    continue;
                }
                entries.extend((!acc.has("if_present")).then_some((text, PRESENT | IMPLICIT)));
                let variable = self.source.find(index, &name);
                let array = variable.filter(|it| it.rank > 0 && !it.is_assumed_size);
                match array.and_then(|it| Some((it, it.declared_type(&it.name)?))) {
                    Some(array) => arrays.push(array),
                    None if variable.is_some_and(Symbol::is_indirect) => {
                        let message = format!("`use_device` cannot take `{name}`");
                        return Err(item.error(message, "make it an array with a declared type"));
                    }
                    None => plain.push(name),
                }
            }
        }
        let mut opening = self.calls(index, "region", Some(acc), &entries);
        let mut closing = vec![END.to_owned()];
        if !arrays.is_empty() {
            opening.extend(associations(&arrays));
            closing.splice(0..0, ["end associate".into(), "end block".into()]);
        }
        if let Some(clause) = clause_of("use_device_addr(", &plain) {
            opening.push(omp("target data", [clause, ON_DEVICE.into()]));
            closing.insert(0, omp("end target data", []));
        }
        self.out.edits.replace(index, opening);
        self.close(index, closing);
        Ok(())
    }
}

/// Each array comes with its type.
fn associations(arrays: &[(&Symbol, String)]) -> Vec<String> {
    let (mut declarations, mut statements, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
    for (number, (Symbol { name, rank, .. }, of_type)) in (1..).zip(arrays) {
        let (copy, shape) = (format!("ompx_copy_{number}"), vec![":"; *rank].join(", "));
        let bounds: Vec<_> = (1..=*rank).map(|it| format!("lbound({name}, {it}, 8):")).collect();
        declarations.push(format!("{of_type}, pointer, contiguous :: {copy}({shape})"));
        statements.push(format!(
            "call ompx_f_pointer(ompx_acc_address({name}), {copy}, shape({name}, 8))"
        ));
        statements.push(format!("{copy}({}) => {copy}", bounds.join(", ")));
        pairs.push(format!("{name} => {copy}"));
    }
    statements.push(format!("associate ({})", pairs.join(", ")));
    [vec!["block".into()], declarations, statements].concat()
}
