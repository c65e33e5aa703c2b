//! What an address means: which of this rank's buffers or device copies it stands for.

use crate::Runtime;
use crate::cache::{CACHE, Cache, Window, local_key};
use crate::medium::Medium;
use diomp_base::ranges::intersection;
use diomp_base::{Error, ErrorKind, Result, layout};
use diomp_device::gpu;
use diomp_map::Presence;
use diomp_segment::{Buffer, Found, Label, Space, Witness};
use std::ops::Range;

/// What the data environments say about a host address.
struct HostView {
    /// The answer is the same throughout this range. Empty if it depends on the default device.
    valid: Range<usize>,
    copy: Option<DeviceCopy>,
}

struct DeviceCopy {
    device: usize,
    host: Range<usize>,
    address: usize,
    label: &'static Label,
    declared: bool,
}

impl Runtime {
    /// The window for the local argument of a call. With `mapped_on` set, the call is about device
    /// copies, so a mapped host address means its copy.
    #[inline]
    pub(crate) fn local(
        &'static self,
        mapped_on: Option<usize>,
        address: usize,
        bytes: usize,
    ) -> Result<Window> {
        let window =
            CACHE.with(|cache| match cache.local.get(local_key(mapped_on), address, bytes) {
                Some(window) => Ok(window),
                None => self.find_local(cache, mapped_on, address, bytes),
            })?;
        Ok(match window.medium {
            Medium::Unknown => Window { medium: Medium::of(gpu::holder(address)?), ..window },
            _ => window,
        })
    }

    /// The published buffer of this rank that `address` names, and the window onto it.
    pub(crate) fn own_buffer(&'static self, address: usize) -> Result<(Buffer, Window)> {
        let gap = match self.memory.find(address) {
            Found::Buffer(buffer) => return Ok((buffer, self.window_onto(&buffer))),
            Found::Gap(gap) => gap,
        };
        let view = self.host_view(address, None)?;
        let Some(copy) = view.copy else { return Err(self.not_global(address)) };
        let Found::Buffer(buffer) = self.memory.find(copy.address) else {
            let why = if copy.declared {
                "is a `declare target` variable, which is"
            } else {
                "was not mapped by `target data` or `target enter data`, so it is"
            };
            return Err(Error::new(
                ErrorKind::NoMatch,
                format!("{} {why} not global memory", copy.label),
                "Use a buffer mapped by `target data` or `target enter data`, or from ompx_target_alloc",
            ));
        };
        Ok((buffer, self.window_onto_copy(&copy).within(intersection(&view.valid, &gap))))
    }

    fn window_onto(&'static self, buffer: &Buffer) -> Window {
        let published = buffer.name.and_then(|name| self.memory.directory().buffer(name));
        Window {
            start: buffer.address,
            span: buffer.size + 1,
            target: buffer.address,
            room: buffer.size,
            space: buffer.space,
            mapped_on: None,
            far: None,
            medium: Medium::of(self.gpu_of(buffer.space)),
            witness: published.map_or(Witness::ALWAYS, |(_, witness)| witness),
        }
    }

    fn not_global(&self, address: usize) -> Error {
        let why = if address == 0 {
            "it is a null pointer"
        } else if self.memory.space_of(address).is_some() {
            "it was unmapped or freed, lies outside its buffer, or was mapped by `target` alone"
        } else if self.environments().next().is_none() {
            "it is not mapped, it is a `declare target` variable, or OMP_TARGET_OFFLOAD disables maps"
        } else if self.environments().any(|(_, environment)| environment.is_unified()) {
            "under `requires unified_shared_memory` a map makes no device copy"
        } else {
            "it is not mapped, or it is a `declare target` variable"
        };
        Error::new(
            ErrorKind::NoMatch,
            format!("address {address:#x} is not global memory: {why}"),
            "Pass an address in your own buffer from `target data`, `target enter data`, omp_target_alloc, ompx_alloc or ompx_target_alloc",
        )
    }

    #[cold]
    fn find_local(
        &'static self,
        cache: &Cache,
        mapped_on: Option<usize>,
        address: usize,
        bytes: usize,
    ) -> Result<Window> {
        let version = layout::version();
        if address == 0 {
            return Err(Error::argument(
                "the local buffer is a null pointer",
                "Pass a valid address",
            ));
        }
        self.note_handed_out(address);
        let view = match mapped_on {
            Some(device) => self.host_view(address, Some(device))?,
            None => HostView { valid: 0..usize::MAX, copy: None },
        };
        if view.copy.is_none() && bytes > view.valid.end - address && view.valid.end < usize::MAX {
            return Err(Error::new(
                ErrorKind::Range,
                format!("the local buffer, {bytes} bytes at {address:#x}, is only partly mapped"),
                "Map all of it, or transfer only the mapped part",
            ));
        }
        let limit = if view.copy.is_none() { view.valid.end } else { usize::MAX };
        let (window, label) = match (view.copy, self.memory.find(address)) {
            (Some(copy), _) => (self.window_onto_copy(&copy), Some(copy.label)),
            (None, Found::Buffer(buffer)) => (self.window_onto(&buffer), Some(buffer.label)),
            (None, Found::Gap(gap)) => {
                let medium = if gpu::all().is_empty() { Medium::Host } else { Medium::Unknown };
                (Window { medium, ..Window::onto_itself(gap.start.max(1)..gap.end) }, None)
            }
        };
        if !window.fits(address, bytes) {
            let whose =
                label.map_or("the address space".into(), |l| format!("the local buffer {l}"));
            return Err(past_the_end(bytes, address - window.start, &whose, window.room));
        }
        let window = Window { room: window.room.min(limit - window.start), ..window };
        cache.local.put(local_key(mapped_on), version, window.within(view.valid));
        Ok(window)
    }

    fn window_onto_copy(&'static self, copy: &DeviceCopy) -> Window {
        let witness = match self.memory.find(copy.address) {
            Found::Buffer(buffer) => self.window_onto(&buffer).witness,
            Found::Gap(_) => Witness::ALWAYS,
        };
        Window {
            start: copy.host.start,
            span: copy.host.len(),
            target: copy.address,
            room: copy.host.len(),
            space: Space::Device(copy.device),
            mapped_on: Some(copy.device),
            far: None,
            medium: Medium::of(self.gpu_of(Space::Device(copy.device))),
            witness,
        }
    }

    /// Of several copies, the one on `preferred` counts, or else the one on the default device.
    fn host_view(&self, address: usize, preferred: Option<usize>) -> Result<HostView> {
        let mut valid = 0..usize::MAX;
        let mut copies = Vec::new();
        for (device, environment) in self.environments() {
            match environment.presence(address)? {
                Presence::Absent(gap) => valid = intersection(&valid, &gap),
                Presence::Mapped { host, device: address, label, declared } => {
                    valid = intersection(&valid, &host);
                    copies.push(DeviceCopy { device, host, address, label, declared });
                }
            }
        }
        if copies.len() < 2 {
            return Ok(HostView { valid, copy: copies.pop() });
        }
        let (label, devices) = (copies[0].label, [copies[0].device, copies[1].device]);
        let chosen = preferred.or_else(self.host.default_device);
        let Some(copy) = copies.into_iter().find(|copy| Some(copy.device) == chosen) else {
            return Err(Error::argument(
                format!(
                    "{label} is mapped on devices {} and {}, so its host address is ambiguous",
                    devices[0], devices[1]
                ),
                "Pass a device address from omp_get_mapped_ptr, or make one of them the default device",
            ));
        };
        Ok(HostView { valid: if preferred.is_some() { valid } else { 0..0 }, copy: Some(copy) })
    }
}

pub(crate) fn past_the_end(bytes: usize, offset: usize, whose: &str, size: usize) -> Error {
    Error::new(
        ErrorKind::Range,
        format!(
            "{bytes} bytes at offset {offset} run past the end of {whose}, which has {size} bytes"
        ),
        "Transfer fewer bytes, or make that buffer larger",
    )
}
