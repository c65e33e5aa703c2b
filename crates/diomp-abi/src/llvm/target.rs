//! What each of a binary's device images was built for.

use super::types::Binary;
use diomp_runtime::gpu::Vendor;

const ELF: &[u8] = b"\x7fELF";
/// Where an ELF header has its ABI's version, its machine and its own version.
const ABI_AT: usize = 8;
const MACHINE_AT: usize = 18;
const VERSION_AT: usize = 20;
const FLAGS_AT: usize = 48;
const MACHINES: [(u16, Vendor); 2] = [(190, Vendor::Cuda), (224, Vendor::Hip)];
/// An image is wrapped in a header, which names its triple and architecture.
const LONGEST_WRAPPER: usize = 4096;

pub struct Target {
    /// None for the CPU device.
    pub vendor: Option<Vendor>,
    /// As in `sm_90`.
    pub architecture: Option<String>,
    /// The CUDA release that assembled it, as 12060 for 12.6.
    pub toolkit: Option<i32>,
    pub bytes: &'static [u8],
    pub is_bitcode: bool,
}

impl Target {
    /// # Safety
    /// `binary` is the compiler's, and the results do not outlive it.
    pub unsafe fn all_of(binary: &Binary) -> Vec<Self> {
        let target = |index| {
            // SAFETY: the descriptor lists that many images, each a range of bytes.
            Self::of(unsafe {
                let image = &*binary.images.add(index);
                std::slice::from_raw_parts(image.start, image.end.offset_from_unsigned(image.start))
            })
        };
        (0..binary.image_count as usize).map(target).collect()
    }

    fn of(bytes: &'static [u8]) -> Self {
        let start = &bytes[..bytes.len().min(LONGEST_WRAPPER)];
        let at = start.windows(VERSION_AT + 1).position(|header| header.starts_with(ELF));
        let (wrapper, header) = start.split_at(at.unwrap_or(start.len()));
        let text = |first: &[u8]| wrapper.split(|byte| *byte == 0).find(|it| it.starts_with(first));
        let vendor = match header {
            // Bitcode, which libomptarget compiles.
            [] => text(b"nvptx").map(|_| Vendor::Cuda).or(text(b"amdgcn").map(|_| Vendor::Hip)),
            _ => {
                let machine = u16::from_le_bytes([header[MACHINE_AT], header[MACHINE_AT + 1]]);
                MACHINES.iter().find(|(number, _)| *number == machine).map(|(_, vendor)| *vendor)
            }
        };
        // Up to this version of the ABI, CUDA puts its release there, as 126 for 12.6.
        let tells = vendor == Some(Vendor::Cuda) && header.get(ABI_AT).is_some_and(|abi| *abi <= 7);
        let release = tells.then(|| i32::from(header[VERSION_AT]));
        let named =
            text(b"sm_").or(text(b"gfx")).map(|it| String::from_utf8_lossy(it).into_owned());
        Self {
            vendor,
            architecture: named.or_else(|| architecture_of(vendor?, &bytes[wrapper.len()..])),
            toolkit: release.map(|release| release / 10 * 1000 + release % 10 * 10),
            bytes,
            is_bitcode: header.is_empty(),
        }
    }
}

/// For an ELF file that has no wrapper.
fn architecture_of(vendor: Vendor, file: &[u8]) -> Option<String> {
    const AMD: &[u8] = b"amdhsa--";
    if vendor == Vendor::Cuda {
        let at = FLAGS_AT + usize::from(*file.get(ABI_AT)? > 7);
        return file.get(at).map(|number| format!("sm_{number}"));
    }
    let start = file.windows(AMD.len()).position(|it| it == AMD)? + AMD.len();
    let name = file[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric());
    Some(name.map(|byte| char::from(*byte)).collect())
}
