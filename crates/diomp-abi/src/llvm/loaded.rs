//! The CPU device's images. Its plug-in writes each to a file, loads that, and never removes it.

use std::ffi::{CStr, CString, c_int, c_void};

pub fn is_in_device_image(address: usize) -> bool {
    super::stock::library_of(address).is_some_and(Image::is_at)
}

#[derive(PartialEq)]
pub struct Image(CString);

impl Image {
    pub fn is_at(path: &CStr) -> bool {
        let random = path.to_bytes().strip_prefix(b"/tmp/tmpfile_").unwrap_or_default();
        random.len() == 6 && random.iter().all(u8::is_ascii_alphanumeric)
    }

    /// All that this process has loaded.
    pub fn all() -> Vec<Self> {
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            all: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a valid record with a name, and the list given below.
            let (path, all) =
                unsafe { (CStr::from_ptr((*info).dlpi_name), &mut *all.cast::<Vec<Image>>()) };
            if Image::is_at(path) {
                all.push(Image(path.to_owned()));
            }
            0
        }
        let mut all = Vec::new();
        // SAFETY: the callback takes this list.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
        all
    }

    /// An address that holds while the plug-in keeps the image loaded.
    pub fn symbol(&self, name: &CStr) -> Option<usize> {
        // SAFETY: with `RTLD_NOLOAD` no code is loaded, and the plug-in's reference outlasts ours.
        unsafe {
            let library = libc::dlopen(self.0.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if library.is_null() {
                return None;
            }
            let address = libc::dlsym(library, name.as_ptr()) as usize;
            libc::dlclose(library);
            (address != 0).then_some(address)
        }
    }

    pub fn remove_file(&self) {
        let _ = std::fs::remove_file(&*self.0.to_string_lossy());
    }
}
