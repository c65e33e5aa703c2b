//! The standard directive, inside a loop of one pass that describes its files to the runtime.
//!
//! The directive still maps every item, so the compiler treats it like any other. It also names
//! the description, as a section of length zero. The runtime therefore loads and stores in the
//! directive's own calls, on its device and, with `nowait`, in its task.

use super::item::{Item, Metadata};
use super::{Construct, MotionClause, StorageDirective};
use crate::code::{Code, quoted};
use crate::syntax::Section;

const BODY: usize = 7;

impl StorageDirective {
    /// `prefix` stands just before the directive, once pointers are set, and `added` are more clauses.
    pub fn emit_with(
        &self,
        tag: &str,
        prefix: Option<String>,
        mut added: Vec<String>,
        code: &mut Code,
    ) {
        let io = format!("ompx_io_{tag}");
        // Evaluated once, as the runtime and the directive must agree on them.
        let mut variables = String::new();
        let (mut condition, mut device) = ("1".to_owned(), "OMPX_DEFAULT_DEVICE".to_owned());
        if let Some((modifier, value)) = &self.condition {
            condition = format!("ompx_if_{tag}");
            variables += &format!("{condition} = ({value}) ? 1 : 0, ");
            let colon = if modifier.is_empty() { "" } else { ": " };
            added.push(format!("if({modifier}{colon}{condition})"));
            if self.has_default && modifier.is_empty() {
                added.push(format!("firstprivate({condition})"));
            }
        }
        if let Some(value) = &self.device {
            device = format!("ompx_device_{tag}");
            variables += &format!("{device} = OMPX_AS(int, {}), ", value.operand());
            added.push(format!("device({device})"));
        }

        let (construct, nowait) = (quoted(self.construct.name()), u8::from(self.has_nowait));
        code.line(0, format!("for (int {variables}*{io} = OMPX_IO_BEGIN({construct}, {nowait}, {device}, {condition});"));
        code.line(5, format!("{io} && __extension__({{"));
        self.describe(&io, code);
        code.line(5, "});");
        let open = if self.construct.is_standalone() { " {" } else { "" };
        code.line(5, format!("{io} = ompx_io_end({io})){open}"));
        code.lines(0, prefix.into_iter().collect());
        code.pragma(0, self.standard_clauses(&io, added));
        if self.construct.is_standalone() {
            code.line(0, "}");
        }
    }

    /// Sections come after the files' headers, as their bounds may use the metadata.
    fn describe(&self, io: &str, code: &mut Code) {
        self.items().for_each(|item| item.describe_file(io, code));
        if !self.dependences.is_empty() {
            code.line(BODY, format!("if (ompx_io_opens_now({io})) {{"));
            let dependences = self.dependences.iter().map(ToString::to_string);
            code.pragma(
                BODY + 2,
                ["omp task if(0)".into()].into_iter().chain(dependences).collect(),
            );
            code.line(BODY + 2, "{}");
            code.line(BODY, "}");
        }
        code.line(BODY, format!("ompx_io_open({io});"));
        for (index, item) in self.items().enumerate() {
            let name = format!("ompx_item_{index}");
            code.lines(BODY, item.section.declare(&name));
            let step = item.section.subscripted(1);
            code.line(BODY, format!("ompx_io_place({io}, &{name}, sizeof {step});"));
        }
        code.line(BODY, format!("ompx_io_ready({io});"));
    }

    fn standard_clauses(&self, io: &str, added: Vec<String>) -> Vec<String> {
        let section = |index, section: &Section| match section.is_whole() {
            true if section.is_dereference => {
                format!("({})[0:ompx_io_length({io}, {index})]", section.base)
            }
            true => format!("{}[0:ompx_io_length({io}, {index})]", section.base),
            false => section.text.to_string(),
        };
        let mut clauses = vec![self.unchanged.to_string()];
        clauses.extend(self.data_clauses(&format!("{io}[0:0]"), section));
        clauses.extend(added);
        clauses.extend(self.dependences.iter().map(ToString::to_string));
        if self.has_nowait {
            // What `ompx_io_end` waits for, if the region falls to the host.
            clauses.push(format!("depend(out: {io}[0])"));
        }
        clauses
    }

    /// Those that map the items, their metadata and the `marker`. `section` writes the item of an
    /// index.
    pub fn data_clauses(
        &self,
        marker: &str,
        section: impl Fn(usize, &Section) -> String,
    ) -> Vec<String> {
        let (mut clauses, mut first_index) = (Vec::new(), 0);
        for motion in &self.motions {
            clauses.extend(motion.rest.as_ref().map(ToString::to_string));
            clauses.extend(motion.without_transfers(self.construct, first_index, &section));
            first_index += motion.items.len();
        }
        let mut metadata = Vec::new();
        for meta in self.items().filter_map(|item| item.metadata.as_ref()) {
            let variable = meta.variable.to_string();
            if meta.is_on_device && !metadata.contains(&variable) {
                metadata.push(variable);
            }
        }
        // A standalone directive has no region to read it in, and would leave it mapped.
        if !metadata.is_empty() && !self.construct.is_standalone() {
            clauses.push(format!("map(always, to: {})", metadata.join(", ")));
        }
        clauses.push(match self.construct {
            Construct::Update => format!("to({marker})"),
            construct => format!("map({}: {marker})", map_type_without_transfer(construct)),
        });
        clauses
    }
}

impl MotionClause {
    fn without_transfers(
        &self,
        construct: Construct,
        first_index: usize,
        section: impl Fn(usize, &Section) -> String,
    ) -> Option<String> {
        let mapped = (first_index..).zip(&self.items).filter(|(_, item)| item.is_on_device());
        let sections: Vec<_> = mapped.map(|(index, item)| section(index, &item.section)).collect();
        let modifiers: String = self.modifiers.iter().map(|name| format!("{name}, ")).collect();
        // A smart item's file is behind the host's array, so the mapping does the transfers.
        let map_type = match self.items.iter().find(|item| item.is_smart).map(|item| item.motion) {
            None => map_type_without_transfer(construct),
            Some(_) if construct == Construct::ExitData => "from",
            Some(motion) if motion.stores => "tofrom",
            Some(_) => "to",
        };
        (construct != Construct::Update && !sections.is_empty())
            .then(|| format!("map({modifiers}{map_type}: {})", sections.join(", ")))
    }
}

fn map_type_without_transfer(construct: Construct) -> &'static str {
    if construct == Construct::ExitData { "release" } else { "alloc" }
}

impl Item {
    /// As the runtime's header names them.
    pub fn flags(&self) -> Vec<String> {
        let flags = [
            self.motion.loads.then_some("LOAD".to_owned()),
            self.motion.stores.then_some("STORE".to_owned()),
            self.place.clone(),
            self.offset.as_ref().map(|_| "OFFSET".to_owned()),
            self.section.is_whole().then_some("WHOLE".to_owned()),
            self.is_smart.then_some("SMART".to_owned()),
        ];
        flags.iter().flatten().map(|it| format!("OMPX_IO_{}", it.to_uppercase())).collect()
    }

    fn describe_file(&self, io: &str, code: &mut Code) {
        let (text, base) = (&self.section.text, self.section.base.operand());
        let message =
            quoted(&format!("`{text}` has a location, so it must be of an array or a pointer"));
        code.line(BODY, format!("OMPX_REQUIRE(OMPX_IS_INDEXED({base}), {message});"));
        // C would only warn of these, and the runtime would then overrun the variable.
        let location = self.location.operand();
        let message = quoted(&format!("the location `{}` must be a string", self.location));
        if !location.starts_with('"') {
            code.line(BODY, format!("OMPX_REQUIRE(OMPX_IS_TEXT({location}), {message});"));
        }
        if let Some(Metadata { variable, .. }) = &self.metadata {
            let message =
                quoted(&format!("`{variable}` must be an `ompx_meta_t` that is not const"));
            code.line(
                BODY,
                format!("OMPX_REQUIRE(OMPX_IS_META({}), {message});", variable.operand()),
            );
        }

        let or_null = |value: Option<String>| value.unwrap_or("OMPX_NULL".into());
        code.line(
            BODY,
            format!(
                "OMPX_IO_FILE({io}, {}, {}, {}, {},",
                quoted(&text.to_string()),
                self.section.subscripted(1),
                self.flags().join(" | "),
                or_null(self.driver.clone()),
            ),
        );
        code.line(
            BODY + "OMPX_IO_FILE(".len(),
            format!(
                "{location}, {}, {}, {});",
                self.offset.as_ref().map_or("0".into(), |offset| offset.operand()),
                or_null(self.metadata.as_ref().map(|meta| format!("&{}", meta.variable.operand()))),
                or_null(self.strategy.as_deref().map(quoted)),
            ),
        );
    }
}
