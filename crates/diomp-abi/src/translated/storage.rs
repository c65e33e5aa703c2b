//! The calls before and after a directive whose list items have locations.

use super::handles::{Handle, Open};
use super::{RawSection, element, text};
use crate::failure::OrEnd;
use crate::llvm::{devices, task};
use crate::process::runtime;
use diomp_base::Strategy;
use diomp_runtime::directive::{Construct, File, Place, StorageDirective};
use diomp_runtime::{Error, Result};
use diomp_storage::{Element, Location, Request};
use diomp_trace::Site;
use std::ffi::{CStr, c_char, c_int, c_long};
use std::ptr::null;

const LOAD: c_int = 1;
const STORE: c_int = 2;
const HOST: c_int = 4;
const HOSTONLY: c_int = 8;
const OFFSET: c_int = 16;
const WHOLE: c_int = 32;
const SMART: c_int = 64;

/// `ompx_text_t`
#[repr(C)]
struct Text {
    start: *const c_char,
    bytes: usize,
}

impl Text {
    unsafe fn location(&self) -> Result<Location> {
        // SAFETY: the program's own string, of that length or ended by a zero.
        Location::parse(unsafe {
            match self.bytes {
                0 => &[],
                _ if self.start.is_null() => {
                    return Err(Error::argument(
                        "its location is a null pointer",
                        "Give a path or a URL",
                    ));
                }
                usize::MAX => CStr::from_ptr(self.start).to_bytes(),
                bytes => std::slice::from_raw_parts(self.start.cast(), bytes),
            }
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_io_begin(
    construct: *const c_char,
    has_nowait: c_int,
    device: c_int,
    condition: c_int,
    file: *const c_char,
    line: c_int,
) -> Handle {
    // SAFETY: string literals.
    let [name, file] = [construct, file].map(|it| unsafe { text(it) }.unwrap_or_default());
    begin(&name, has_nowait != 0, (condition != 0).then_some(device), &file, line)
}

/// `device` is None under a false condition.
pub fn begin(
    name: &str,
    has_nowait: bool,
    device: Option<c_int>,
    file: &str,
    line: c_int,
) -> Handle {
    let place = format!("{name} at {file}:{line}");
    let construct = match name {
        "target data" => Construct::Data,
        "target enter data" => Construct::EnterData,
        "target exit data" => Construct::ExitData,
        "target update" => Construct::Update,
        _ => Construct::Target,
    };
    let device = device.and_then(|it| devices::of_directive(null(), it.into()).or_end(&place));
    let directive = Some(StorageDirective::new(runtime(), construct, has_nowait, device));
    Handle::new(Open {
        directive,
        place,
        site: Site::line(|| format!("{file}:{line}")),
        construct,
        is_on_host: device.is_none(),
        has_nowait,
        has_run: false,
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_io_file(
    io: Handle,
    item: *const c_char,
    element_code: usize,
    flags: c_int,
    driver: *const c_char,
    location: Text,
    offset: c_long,
    metadata: usize,
    strategy: *const c_char,
) {
    // SAFETY: string literals, or null.
    let [item, driver, strategy] = [item, driver, strategy].map(|it| unsafe { text(it) });
    let (item, element) = (item.unwrap_or_default(), element(element_code));
    // SAFETY: the program's own string.
    let location = unsafe { location.location() };
    let written = Written { item, element, flags, driver, location, offset, metadata, strategy };
    // SAFETY: the program's own list item and metadata.
    unsafe { add(io, written) }
}

/// What a directive says of an item.
pub struct Written {
    pub item: String,
    pub element: Element,
    pub flags: c_int,
    pub driver: Option<String>,
    pub location: Result<Location>,
    pub offset: c_long,
    pub metadata: usize,
    pub strategy: Option<String>,
}

/// # Safety
/// As for [`StorageDirective::add`].
pub unsafe fn add(io: Handle, written: Written) {
    let Written { item, element, flags, driver, location, offset, metadata, strategy } = written;
    let has = |flag| flags & flag != 0;
    let describe = || {
        let location = location?;
        let offset = u64::try_from(offset).map_err(|_| {
            let cause = format!("its offset in {location} is negative, {offset}");
            Error::argument(cause, "Check it for overflow; compute it as a `long`")
        })?;
        let usual = runtime().storage().settings().strategy;
        Ok(File {
            text: item.clone(),
            request: Request { location, driver, element, offset: has(OFFSET).then_some(offset) },
            loads: has(LOAD),
            stores: has(STORE),
            place: match (has(HOST | SMART), has(HOSTONLY)) {
                (_, true) => Place::Host,
                (true, _) => Place::Both,
                _ => Place::Device,
            },
            has_section: !has(WHOLE),
            is_smart: has(SMART),
            metadata: (metadata != 0).then_some(metadata),
            strategy: strategy.map_or(Ok(usual), |name| Strategy::parse(&name))?,
        })
    };
    let file = describe().map_err(|error: Error| error.about(format_args!("`{item}`")));
    // SAFETY: the caller's contract.
    io.run(|directive| file.map(|file| unsafe { directive.add(file) }));
}

#[unsafe(no_mangle)]
extern "C" fn ompx_io_opens_now(io: Handle) -> c_int {
    io.run(|directive| Ok(directive.opens_now().into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_io_open(io: Handle) {
    io.run(|directive| if directive.opens_now() { directive.open() } else { Ok(()) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_io_place(io: Handle, section: &RawSection, step: usize) {
    // SAFETY: translated code made it.
    io.run(|directive| directive.place(unsafe { section.section() }, step));
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_io_ready(io: Handle) -> c_int {
    io.run(|directive| directive.ready().map(|()| 1))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_io_length(io: Handle, item: c_int) -> usize {
    io.run(|directive| Ok(directive.length(item as usize)))
}

#[unsafe(no_mangle)]
pub extern "C" fn ompx_io_end(io: Handle) -> Handle {
    if io.is_deferred() {
        return Handle(0);
    }
    if io.with(|open| open.has_nowait) {
        task::wait_for(io.0);
    }
    io.with(|open| {
        let ended = match open.directive.take() {
            Some(directive) if open.is_on_host || open.has_run => directive.end(),
            _ => Err(Error::argument(
                "the compiled directive never called the runtime, so nothing was loaded or stored",
                "Compile this file with `diomp cc`, and with offloading on",
            )),
        };
        ended.or_end(&open.place);
    });
    io.close();
    Handle(0)
}
