//! What a translated directive calls: begin, then its clauses, run, and after its region, end.

use crate::acc::clauses::{self, Place, REGION, Region, UPDATE};
use crate::acc::devices::{self, numbered_like_current};
use crate::acc::queues::{self, NO_VALUE, SYNC};
use crate::failure::OrEnd;
use crate::flang::descriptor::Descriptor;
use crate::llvm::devices::{Destination, device_count, number_of};
use crate::process::runtime;
use crate::translated::fortran::values::{characters, small_integer, text};
use diomp_map::Modifiers;
use diomp_runtime::directive::{AccData, AccItem, Action, Variable};
use diomp_runtime::{Error, Label, Result};
use parking_lot::Mutex;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int};
use std::ops::Range;

struct Directive {
    verb: c_int,
    place: Place,
    queue: c_int,
    data: AccData,
    items: usize,
    /// The first elements of its items that have gaps.
    with_gaps: Vec<usize>,
    /// None is the host, as under a false condition.
    on: Option<Destination>,
    region: Region,
}

impl Directive {
    fn next_label(&mut self, name: Descriptor) -> &'static Label {
        let label = clauses::label(&text(&name), self.place, self.items);
        self.items += 1;
        label
    }
}

thread_local!(static OPEN: RefCell<Vec<Directive>> = const { RefCell::new(Vec::new()) });

/// On the innermost directive. An error ends the job.
fn with<T>(work: impl FnOnce(&mut Directive) -> Result<T>) -> T {
    OPEN.with_borrow_mut(|open| {
        let directive = open.last_mut().expect("translated code begins a directive first");
        let place = directive.place;
        work(directive).or_end(format_args!("the acc directive at {place}"))
    })
}

/// With the zero that Fortran's strings lack.
fn kept(file: &[u8]) -> &'static CStr {
    static FILES: Mutex<BTreeMap<&[u8], &CStr>> = Mutex::new(BTreeMap::new());
    let mut files = FILES.lock();
    files.get(file).copied().unwrap_or_else(|| {
        let name: &CStr = Box::leak(CString::new(file).unwrap_or_default().into());
        files.insert(name.to_bytes(), name);
        name
    })
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_begin(verb: c_int, file: Descriptor, line: c_int) {
    let place = Place { file: kept(characters(&file)).as_ptr(), line };
    let (data, region) = (AccData::default(), Region::Nothing);
    let directive = Directive {
        verb,
        place,
        queue: SYNC,
        data,
        items: 0,
        with_gaps: Vec::new(),
        on: None,
        region,
    };
    OPEN.with_borrow_mut(|open| open.push(directive));
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_async(queue: Option<Descriptor>) {
    with(|directive| {
        directive.queue = queue.map_or(Ok(NO_VALUE), |it| small_integer("async", it))?;
        Ok(())
    })
}

/// For all queues if none is given.
#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_wait(queue: Option<Descriptor>, device: Option<Descriptor>) {
    with(|directive| {
        let other = queue.map(|it| small_integer("wait", it)).transpose()?;
        let device = device.map(|it| numbered_like_current(small_integer("devnum", it)?));
        let others = other.as_ref().map(std::slice::from_ref);
        queues::wait(directive.queue, device.transpose()?.flatten(), others).map(drop)
    })
}

/// `data` is absent if it is not allocated or associated, or an absent argument itself.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_item(data: Option<Descriptor>, flags: &c_int, name: Descriptor) {
    with(|directive| {
        let label = directive.next_label(name);
        let Some(data) = data.filter(|it| it.address() != 0) else { return Ok(()) };
        let action = clauses::action(*flags, directive.verb == REGION);
        let is_update = directive.verb == UPDATE;
        let mut add = |range: Range<usize>, action| {
            let variable = Variable::Object { address: range.start, bytes: range.len() };
            // SAFETY: the program's own list item.
            unsafe { directive.data.add(AccItem { action, label, variable, spans: &[], rows: 0 }) }
        };
        let (start, modifiers) = (data.address(), action.modifiers);
        let moves = modifiers.to || modifiers.from;
        match data.elements().map(|count| count * data.element_bytes()) {
            Some(0) => Ok(()),
            Some(bytes) if data.is_contiguous() => add(start..start + bytes, action),
            Some(_) => {
                // One mapping covers the gaps too, so that strides mean the same on the device.
                let still = Modifiers { to: false, from: false, ..modifiers };
                directive.with_gaps.push(start);
                if !is_update {
                    add(covering(data), Action { modifiers: still, ..action })?;
                }
                let action = Action { is_zeroed: false, ..action };
                runs(data).take_while(|_| moves).try_for_each(|run| add(run, action))
            }
            None if modifiers.present && !moves => add(start..start + data.element_bytes(), action),
            None => Err(Error::argument(
                format!("{label} is an array of assumed size"),
                "Give it a section with an upper bound",
            )),
        }
    })
}

/// Only `class(*)` takes any type, and `bind(c)` forbids it. So flang chooses the symbol, which
/// depends on `-funderscoring`.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_item_(data: Option<Descriptor>, flags: &c_int, name: Descriptor) {
    // SAFETY: the same arguments.
    unsafe { ompx_acc_item(data, flags, name) }
}

/// For an item that is `data`, all or part of the allocatable or pointer `component` of `holder`.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_member(
    holder: Descriptor,
    component: Option<Descriptor>,
    data: Option<Descriptor>,
    flags: &c_int,
    name: Descriptor,
) {
    with(|directive| {
        let label = directive.next_label(name);
        let Some((component, data)) = component.filter(|it| it.address() != 0).zip(data) else {
            return Ok(());
        };
        let action = clauses::action(*flags, directive.verb == REGION);
        for descriptor in holder.members_like(component) {
            // SAFETY: a part of the program's own structure.
            unsafe { directive.data.add_descriptor(descriptor, data.address(), (action, label)) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_acc_member_(
    holder: Descriptor,
    component: Option<Descriptor>,
    data: Option<Descriptor>,
    flags: &c_int,
    name: Descriptor,
) {
    // SAFETY: the same arguments.
    unsafe { ompx_acc_member(holder, component, data, flags, name) }
}

/// Whether a directive of this thread has mapped the array that starts there, with its gaps.
pub fn covers_gaps(address: usize) -> bool {
    OPEN.with_borrow(|open| open.iter().any(|it| it.with_gaps.contains(&address)))
}

/// From the lowest element of a section that is not empty to the end of its highest.
fn covering(data: Descriptor) -> Range<usize> {
    let reaches = || data.extents().iter().map(|it| (it.count - 1) * it.stride_bytes);
    let end_at = |reach: isize| data.address().wrapping_add_signed(reach);
    let (down, up) = (reaches().filter(|it| *it < 0), reaches().filter(|it| *it > 0));
    end_at(down.sum())..end_at(up.sum()) + data.element_bytes()
}

/// The contiguous parts of a section.
fn runs(data: Descriptor) -> impl Iterator<Item = Range<usize>> {
    let (mut bytes, mut outer) = (data.element_bytes(), data.extents().to_vec());
    while outer.first().is_some_and(|it| it.count == 1 || it.stride_bytes == bytes as isize) {
        bytes *= outer.remove(0).count as usize;
    }
    (0..outer.iter().map(|it| it.count).product()).map(move |mut index: isize| {
        let mut start = data.address();
        for extent in &outer {
            start = start.wrapping_add_signed(index % extent.count * extent.stride_bytes);
            index /= extent.count;
        }
        start..start + bytes
    })
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_run() {
    with(|directive| {
        let Some(on) = queues::destination(directive.queue)? else { return Ok(()) };
        directive.on = Some(on);
        if directive.items > 0 {
            let data = std::mem::take(&mut directive.data);
            directive.region = clauses::perform(directive.verb, directive.place, on, data)?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_place() -> c_int {
    let number = |on: Destination| on.queue.map_or(on.device as c_int, number_of);
    with(|directive| Ok(directive.on.map_or_else(device_count, number)))
}

/// Where the first element would be on the device. What is not there keeps its address.
#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_address(array: Descriptor) -> usize {
    with(|directive| {
        let host = array.contiguous("use_device")?;
        let bytes = array.elements().unwrap_or(0) * array.element_bytes();
        let Some(on) = directive.on else { return Ok(host) };
        let environment = runtime().environment(on.device);
        environment.make_whole(host, bytes)?;
        let copy =
            environment.translate(host, bytes).inspect(|it| environment.note_handed_out(*it));
        Ok(copy.unwrap_or(host))
    })
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_end() {
    if let Some(directive) = OPEN.with_borrow_mut(Vec::pop) {
        directive.region.end();
    }
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_device(verb: c_int, kind: c_int, number: Option<Descriptor>) {
    let number = number.map(|it| small_integer("device_num", it).or_end("an acc directive"));
    devices::ompx_acc_device(verb, kind, number.is_some().into(), number.unwrap_or(0));
}

#[unsafe(no_mangle)]
extern "C" fn __diomp_acc_default_async(queue: Descriptor) {
    queues::acc_set_default_async(small_integer("default_async", queue).or_end("acc set"));
}
