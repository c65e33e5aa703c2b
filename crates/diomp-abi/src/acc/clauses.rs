//! Data clauses that the translator could not turn into `map` clauses.

use crate::api::{array, text};
use crate::failure::OrEnd;
use crate::llvm::devices::{Destination, destination};
use crate::process::runtime;
use crate::translated::RawSection;
use diomp_map::Modifiers;
use diomp_runtime::directive::{AccData, AccItem, Action};
use diomp_runtime::{Block, Label, Layout, Result, Space};
use diomp_trace::{Activity, Kind, Party, Site, span};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::{c_char, c_int, c_uint};
use std::fmt;

const ENTER: c_int = 0;
const EXIT: c_int = 1;
pub const UPDATE: c_int = 2;
pub const REGION: c_int = 3;

/// `ompx_acc_item_t`
#[repr(C)]
struct RawItem {
    action: c_int,
    rows: c_uint,
    section: RawSection,
}

/// What `ompx_acc_end` undoes.
pub enum Region {
    Data(AccData, Destination, Place),
    Staged(Block, Destination),
    /// The host has no copies.
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub file: *const c_char,
    pub line: c_int,
}

impl Place {
    fn span(self, what: &'static str, on: Destination) -> diomp_trace::Span {
        let party = Party::Device(on.device as u32);
        span(|| Activity {
            site: Site::line(|| self),
            party,
            ..Activity::new(Kind::Construct, what)
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: `__FILE__`.
        write!(f, "{}:{}", unsafe { text(self.file) }.unwrap_or_default(), self.line)
    }
}

pub fn action(flags: c_int, is_structured: bool) -> Action {
    let [to, from, present, delete, is_zeroed, is_optional, is_pointer_only, implicit] =
        std::array::from_fn(|bit| flags >> bit & 1 != 0);
    let modifiers = Modifiers {
        to,
        from,
        present,
        delete,
        implicit,
        hold: is_structured,
        ..Modifiers::default()
    };
    Action { modifiers, is_zeroed, is_optional, is_pointer_only }
}

/// By its text, since a library's strings may go, and others come to their addresses.
pub fn label(written: &str, place: Place, index: usize) -> &'static Label {
    static LABELS: Mutex<FxHashMap<(String, usize), &Label>> =
        Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
    let name = format!("`{written}` ({place})");
    LABELS.lock().entry((name, index)).or_insert_with_key(|key| {
        Box::leak(Box::new(Label::new(format!("`{written}`"), Some(key)).at(Some(place))))
    })
}

/// Takes the actions of a directive, and returns what ends it if that has a region.
pub fn perform(verb: c_int, place: Place, on: Destination, mut data: AccData) -> Result<Region> {
    let what = match verb {
        ENTER | REGION => "enter data",
        EXIT => "exit data",
        _ => "update",
    };
    let _span = place.span(what, on);
    let environment = runtime().environment(on.device);
    match verb {
        ENTER | REGION => data.enter(runtime(), environment, on.queue)?,
        EXIT => data.exit(environment, on.queue)?,
        _ => data.update(environment, on.queue)?,
    }
    Ok(if verb == REGION { Region::Data(data, on, place) } else { Region::Nothing })
}

impl Region {
    pub fn end(self) {
        match self {
            Self::Data(data, on, place) => {
                let _span = place.span("exit data", on);
                data.exit(runtime().environment(on.device), on.queue)
                    .or_end(format_args!("the end of the acc region at {place}"))
            }
            Self::Staged(block, on) => on.in_turn(move || runtime().memory().free(block)),
            Self::Nothing => {}
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_data(
    verb: c_int,
    file: *const c_char,
    line: c_int,
    device: c_int,
    count: usize,
    items: *const RawItem,
) -> Option<Box<Region>> {
    let place = Place { file, line };
    let run = || -> Result<Region> {
        let Some(on) = destination(std::ptr::null(), device.into())? else {
            return Ok(Region::Nothing);
        };
        let mut data = AccData::default();
        // SAFETY: the translator's array, of the program's own list items.
        unsafe {
            for (index, raw) in array("items", items, count)?.iter().enumerate() {
                let (variable, spans) = raw.section.parts();
                let label = label(&text(raw.section.text).unwrap_or_default(), place, index);
                let action = action(raw.action, verb == REGION);
                data.add(AccItem { action, label, variable, spans, rows: raw.rows })?;
            }
        }
        perform(verb, place, on, data)
    };
    let region = run().or_end(format_args!("the acc directive at {place}"));
    (verb == REGION).then(|| region.into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_stage(
    device: c_int,
    host: usize,
    bytes: usize,
    region: &mut Option<Box<Region>>,
) -> usize {
    let mut stage = || {
        let Some(on) = destination(std::ptr::null(), device.into())? else { return Ok(host) };
        let block =
            runtime().memory().allocate(Space::Device(on.device), Layout::of_size(bytes.max(1)))?;
        let address = block.address();
        // SAFETY: the program's section, into a block of that size.
        unsafe { runtime().environment(on.device).upload(address, host..host + bytes) };
        *region = Some(Region::Staged(block, on).into());
        Ok(address)
    };
    stage().or_end("firstprivate")
}

#[unsafe(no_mangle)]
extern "C" fn ompx_acc_end(region: &mut Option<Box<Region>>) {
    if let Some(region) = region.take() {
        region.end();
    }
}
