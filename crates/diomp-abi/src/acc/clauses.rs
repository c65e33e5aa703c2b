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
const REGION: c_int = 3;

/// `ompx_acc_item_t`
#[repr(C)]
struct RawItem {
    action: c_int,
    rows: c_uint,
    section: RawSection,
}

/// What `ompx_acc_end` undoes.
enum Region {
    Data(AccData, Destination, Place),
    Staged(Block, Destination),
    /// The host has no copies.
    Nothing,
}

#[derive(Clone, Copy)]
struct Place {
    file: *const c_char,
    line: c_int,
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

impl RawItem {
    fn action(&self, is_structured: bool) -> Action {
        let [to, from, present, delete, is_zeroed, is_optional, is_pointer_only, implicit] =
            std::array::from_fn(|bit| self.action >> bit & 1 != 0);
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
    unsafe fn label(&self, place: Place, index: usize) -> &'static Label {
        static LABELS: Mutex<FxHashMap<(String, usize), &Label>> =
            Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
        // SAFETY: the translator's string.
        let written = unsafe { text(self.section.text) }.unwrap_or_default();
        let name = format!("`{written}` ({place})");
        LABELS.lock().entry((name, index)).or_insert_with_key(|key| {
            Box::leak(Box::new(Label::new(format!("`{written}`"), Some(key)).at(Some(place))))
        })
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
        let what = match verb {
            ENTER | REGION => "enter data",
            EXIT => "exit data",
            _ => "update",
        };
        let _span = place.span(what, on);
        let mut data = AccData::default();
        // SAFETY: the translator's array, of the program's own list items.
        unsafe {
            for (index, raw) in array("items", items, count)?.iter().enumerate() {
                let (variable, spans) = raw.section.parts();
                let (action, label) = (raw.action(verb == REGION), raw.label(place, index));
                data.add(AccItem { action, label, variable, spans, rows: raw.rows })?;
            }
        }
        let environment = runtime().environment(on.device);
        match verb {
            ENTER | REGION => data.enter(runtime(), environment, on.queue)?,
            EXIT => data.exit(environment, on.queue)?,
            _ => data.update(environment, on.queue)?,
        }
        Ok(Region::Data(data, on, place))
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
    match region.take().map_or(Region::Nothing, |region| *region) {
        Region::Data(data, on, place) => {
            let _span = place.span("exit data", on);
            data.exit(runtime().environment(on.device), on.queue)
                .or_end(format_args!("the end of the acc region at {place}"))
        }
        Region::Staged(block, on) => on.in_turn(move || runtime().memory().free(block)),
        Region::Nothing => {}
    }
}
