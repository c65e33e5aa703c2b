//! The calls around a loop that uses `ompx_smart` data.

use crate::api::array;
use crate::failure::{OrEnd, status};
use crate::llvm::devices;
use crate::process::runtime;
use diomp_base::Return;
use diomp_map::SmartMark;
use diomp_runtime::Error;
use diomp_smart::{Access, Affine, HostLoop, Loop, Nest, Place, Tiles};
use diomp_trace::{Activity, Kind, Span, span};
use std::ffi::{CStr, c_char, c_int};
use std::fmt;
use std::ptr::null;

// A marker's top byte says what it is, and its low 48 bits are an address.
const KIND_BITS: usize = 0xff << 56;
const ADDRESS_BITS: usize = (1 << 48) - 1;
/// As `OMPX_SMART_MARK` makes it, with the size of an element in the byte between.
const SECTION: usize = 0x7c << 56;
const TILE: usize = 0x7b << 56;

const READS: i64 = 1;
const WRITES: i64 = 2;
const CERTAIN: i64 = 4;
const UNKNOWN: i64 = 8;
const VARIABLE: i64 = 16;
const CAN_SPLIT: c_int = 1;
const TOUCHES_ANYTHING: c_int = 2;

/// `ompx_access_t`
#[repr(C)]
struct RawAccess {
    base: usize,
    flags: i64,
    in_loop: i64,
    bytes: usize,
    skews_by: i64,
    offset: Affine,
    skew_constant: i64,
    skew_factor: i64,
}

/// `ompx_nest_t`
#[repr(C)]
struct RawNest {
    file: *const c_char,
    line: c_int,
    flags: c_int,
    loops: *const Loop,
    loop_count: usize,
    accesses: *mut RawAccess,
    access_count: usize,
    /// The counter's first and last values in the tile.
    first: i64,
    last: i64,
    marker: usize,
    state: Option<Box<State>>,
}

#[derive(Default)]
struct State {
    host: HostLoop,
    tiles: Option<Tiles<'static>>,
    shifts: Vec<(usize, usize)>,
}

/// Names a directive only when a message needs it.
struct Target {
    file: *const c_char,
    line: c_int,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: a string literal.
        let file = unsafe { CStr::from_ptr(self.file) };
        write!(f, "target at {}:{}", file.to_string_lossy(), self.line)
    }
}

impl RawNest {
    #[inline]
    fn span(&self, what: &'static str) -> Span {
        span(|| Activity {
            // SAFETY: a string literal.
            site: unsafe { super::site(self.file, self.line) },
            ..Activity::new(Kind::Construct, what)
        })
    }

    /// # Safety
    /// Translated code made it, and keeps it until the result is dropped.
    unsafe fn nest(&self) -> Nest<'static> {
        // SAFETY: the caller's contract.
        let (file, loops, accesses) = unsafe {
            let loops = array("loops", self.loops, self.loop_count).unwrap_or_default();
            (
                CStr::from_ptr(self.file),
                loops,
                array("accesses", self.accesses, self.access_count).unwrap_or_default(),
            )
        };
        let access = |raw: &RawAccess| {
            let has = |flag| raw.flags & flag != 0;
            let place = Place {
                in_loop: raw.in_loop.try_into().ok(),
                offset: raw.offset,
                bytes: raw.bytes,
                is_certain: has(CERTAIN),
                skews_by: raw.skews_by.try_into().ok(),
            };
            let place = Some(place).filter(|_| !has(UNKNOWN));
            Access {
                base: raw.base,
                is_variable: has(VARIABLE),
                may_read: has(READS),
                may_write: has(WRITES),
                place,
            }
        };
        Nest {
            file: file.to_str().unwrap_or("?"),
            line: self.line as u32,
            loops,
            accesses: accesses.iter().map(access).collect(),
            can_split: self.flags & CAN_SPLIT != 0,
            touches_anything: self.flags & TOUCHES_ANYTHING != 0,
        }
    }
}

pub fn mark(marker: usize) -> Option<SmartMark> {
    let mark =
        SmartMark { begin: marker & ADDRESS_BITS, element_size: (marker >> 48 & 0xff).max(1) };
    (marker & KIND_BITS == SECTION).then_some(mark)
}

/// None if the kernel is an ordinary one.
///
/// # Safety
/// `marker` is a list item of the kernel that is being launched.
pub unsafe fn windows(marker: usize) -> Option<Vec<(usize, usize)>> {
    // SAFETY: `ompx_next_tile` made it of the state, which lasts until the loop's end.
    let state = (marker & KIND_BITS == TILE)
        .then(|| unsafe { &*((marker & ADDRESS_BITS) as *const State) })?;
    state.tiles.as_ref().map(|_| state.shifts.clone())
}

#[unsafe(no_mangle)]
extern "C" fn ompx_smart_is_on_a_device() -> c_int {
    diomp_smart::any_on_a_device().into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_host_loop(raw: &mut RawNest) {
    let _span = raw.span("prepare host loop");
    // SAFETY: translated code made it.
    let (nest, mut host) = (unsafe { raw.nest() }, HostLoop::default());
    runtime().environments().for_each(|(_, environment)| host.prepare(environment.smart(), &nest));
    if !host.is_finished() {
        raw.state = Some(Box::new(State { host, ..State::default() }));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_next_tile(raw: &mut RawNest, device: c_int, condition: c_int) -> c_int {
    let _span = raw.span("next tile");
    let place = Target { file: raw.file, line: raw.line };
    // SAFETY: translated code made it.
    let outermost = (raw.loop_count > 0).then(|| unsafe { *raw.loops });
    if raw.marker == 0 {
        let device = (condition != 0)
            .then(|| devices::of_directive(null(), device.into()).or_end(&place))
            .flatten();
        let mut state = Box::new(State::default());
        // SAFETY: as above; `ompx_end_loop` drops the state.
        let nest = unsafe { raw.nest() };
        // To any other device, it is as if the host ran the loop.
        for (_, other) in runtime().environments().filter(|(number, _)| Some(*number) != device) {
            state.host.prepare(other.smart(), &nest);
        }
        let environment = device.map(|device| runtime().environment(device));
        if nest.touches_anything {
            environment.inspect(|environment| environment.smart().note_unknown_writes());
        } else {
            state.tiles = environment.map(|environment| environment.tiles(nest).or_end(&place));
        }
        (raw.first, raw.last) =
            outermost.map_or((0, 0), |it| (it.first.constant, it.last.constant));
        raw.marker = TILE | &raw const *state as usize;
        if raw.state.insert(state).tiles.is_none() {
            return 1;
        }
    }
    let Some(state) = &mut raw.state else { return 0 };
    let Some(tile) = state.tiles.as_mut().and_then(|tiles| tiles.advance().or_end(&place)) else {
        return 0;
    };
    if let Some((iterations, outermost)) = tile.iterations.zip(outermost) {
        let counter = |iteration: u64| outermost.first.constant + iteration as i64 * outermost.step;
        (raw.first, raw.last) = (counter(iterations.start), counter(iterations.end - 1));
    }
    for (index, skew) in tile.skews.iter().enumerate() {
        // SAFETY: there is a skew for each access.
        let access = unsafe { &mut *raw.accesses.add(index) };
        (access.skew_constant, access.skew_factor) = (skew.constant, skew.factor);
    }
    state.shifts = tile.shifts;
    1
}

#[unsafe(no_mangle)]
extern "C" fn ompx_end_loop(raw: &mut RawNest) {
    if let Some(state) = raw.state.take() {
        let _span = raw.span("end of loop");
        state.host.finish();
    }
}

#[unsafe(no_mangle)]
extern "C" fn ompx_set_smart_return(when: c_int) -> c_int {
    let setting = Return::ALL.into_iter().find(|it| *it as c_int == when);
    let result = match setting {
        None if when != 0 => Err(Error::argument(
            format!("{when} is not a time to return output"),
            "Pass one of OMPX_RETURN_*",
        )),
        _ => Ok(setting),
    };
    status("ompx_set_smart_return", result.map(diomp_smart::set_return))
}
