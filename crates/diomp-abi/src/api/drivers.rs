//! `ompx_register_driver`: a format that the program implements.

use super::{null, text};
use crate::failure::status;
use crate::process::runtime;
use diomp_runtime::{Error, Result};
use diomp_storage::format::{Body, Content, Format, Input, Limits, Output, Posix};
use diomp_storage::{Element, Meta, Pages};
use std::ffi::{c_char, c_int};
use std::io::Write;
use std::sync::Arc;

type Message = *const c_char;
type Append = unsafe extern "C" fn(&mut &mut (dyn Write + Send), *const u8, usize) -> c_int;

/// `ompx_driver_t`
#[repr(C)]
struct Description {
    name: *const c_char,
    extensions: *const c_char,
    driver: Driver,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Driver {
    measure: Option<unsafe extern "C" fn(*const u8, usize, &mut Meta, usize) -> Message>,
    decode: Option<unsafe extern "C" fn(*const u8, usize, &Meta, *mut u8, usize) -> Message>,
    encode: Option<
        unsafe extern "C" fn(
            *const u8,
            &Meta,
            Append,
            &mut &mut (dyn Write + Send),
            usize,
        ) -> Message,
    >,
    context: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompx_register_driver(description: Option<&Description>) -> c_int {
    let register = || {
        let Description { name, extensions, driver } = description.ok_or_else(|| null("driver"))?;
        // SAFETY: the contract in diomp/storage.h.
        let (name, extensions) = unsafe { (text(*name), text(*extensions).unwrap_or_default()) };
        if driver.measure.is_some() != driver.decode.is_some()
            || (driver.decode.is_none() && driver.encode.is_none())
        {
            let remedy = "Give `measure` and `decode`, or `encode`, or all three";
            return Err(Error::argument("the driver lacks a function", remedy));
        }
        let extensions: Vec<_> = extensions.split([' ', ',']).filter(|it| !it.is_empty()).collect();
        runtime().storage().register(
            &name.ok_or_else(|| null("name"))?,
            &extensions,
            Box::leak(Box::new(*driver)),
        )
    };
    status("ompx_register_driver", register())
}

impl Format for Driver {
    fn open(&self, input: Arc<dyn Input>, _: Element, _: &Limits) -> Result<Content> {
        let (measure, decode) = self.measure.zip(self.decode).ok_or_else(|| cannot("load"))?;
        let (mut file, mut meta, context) =
            (Pages::scratch(input.size() as usize)?, Meta::default(), self.context);
        let bytes = file.bytes_mut();
        input.read_at(0, bytes)?;
        // SAFETY: the contract in diomp/storage.h.
        unsafe { outcome(measure(bytes.as_ptr(), bytes.len(), &mut meta, context)) }?;
        let decode = move |data: &mut [u8]| {
            let bytes = file.bytes_mut();
            // SAFETY: as above; `data` has `meta.bytes`.
            unsafe {
                outcome(decode(bytes.as_ptr(), bytes.len(), &meta, data.as_mut_ptr(), context))
            }
        };
        Ok(Content { meta, body: Body::Encoded(Box::new(decode)) })
    }

    fn shape(&self, asked: &Meta, element: Element, section: Option<usize>) -> Result<Meta> {
        self.encode.ok_or_else(|| cannot("store"))?;
        // The driver will trust the shape, so a section must not stand in for its size.
        let bytes =
            asked.bytes_of_extents(element)?.filter(|_| section.is_some() || asked.bytes == 0);
        Posix.shape(asked, element, bytes.or(section))
    }

    fn create(&self, meta: &Meta, _: Element, _: &str, _: &Limits) -> Result<Output> {
        let (encode, meta, context) =
            (self.encode.ok_or_else(|| cannot("store"))?, *meta, self.context);
        Ok(Output::Encoded(Box::new(move |data, mut file| {
            // SAFETY: the contract in diomp/storage.h; `data` has `meta.bytes`.
            unsafe { outcome(encode(data.as_ptr(), &meta, append, &mut file, context)) }
        })))
    }
}

unsafe extern "C" fn append(
    file: &mut &mut (dyn Write + Send),
    bytes: *const u8,
    count: usize,
) -> c_int {
    // SAFETY: the contract in diomp/storage.h.
    (count > 0 && file.write_all(unsafe { std::slice::from_raw_parts(bytes, count) }).is_err())
        .into()
}

unsafe fn outcome(message: Message) -> Result<()> {
    // SAFETY: null, or the driver's string.
    unsafe { text(message) }.map_or(Ok(()), |message| {
        Err(Error::argument(
            format!("its driver says: {message}"),
            "Check the file and its metadata",
        ))
    })
}

fn cannot(action: &str) -> Error {
    Error::argument(format!("its driver cannot {action}"), "Name another driver")
}
