//! NVAPI's codes and structures on x64. Padding is spelled out, so that every byte a caller gets is defined.

#![forbid(unsafe_code)]

/// The `NvAPI_Status` values other than 0, which is success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Failure {
    Error = -1,
    NotInitialized = -4,
    InvalidArgument = -5,
    IncompatibleStructVersion = -9,
    ExpectedLogicalGpuHandle = -100,
    ExpectedPhysicalGpuHandle = -101,
}

pub type Answer<T = ()> = Result<T, Failure>;

/// An opaque handle to a physical or logical GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub usize);

/// The first word of a structure: its size, and its revision in the upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Version(pub u32);

impl Version {
    pub const fn of<T>(revision: u32) -> Self {
        Self(size_of::<T>() as u32 | revision << 16)
    }

    /// Checks the size with the revision, so a caller's shorter structure is never written past.
    pub fn require<T>(self, revisions: &[u32]) -> Answer<Self> {
        let known = revisions.iter().any(|&revision| self == Self::of::<T>(revision));
        known.then_some(self).ok_or(Failure::IncompatibleStructVersion)
    }
}

/// `NvAPI_ShortString`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct ShortString(pub [u8; 64]);

impl ShortString {
    /// Cuts long text between characters, and always leaves a terminator.
    pub fn new(text: &str) -> Self {
        let mut bytes = [0; 64];
        let length = text.floor_char_boundary(bytes.len() - 1);
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Self(bytes)
    }
}

/// `NV_GPU_ARCH_INFO`.
#[derive(Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ArchInfo {
    pub version: Version,
    pub architecture: u32,
    pub implementation: u32,
    pub revision: u32,
}

/// `NV_LOGICAL_GPU_DATA`.
#[derive(Debug, PartialEq, Eq)]
#[repr(C)]
pub struct LogicalGpuData {
    pub version: Version,
    pub padding: u32,
    /// The caller's buffer for the LUID.
    pub luid: *mut [u8; 8],
    pub count: u32,
    pub more_padding: u32,
    pub handles: [Handle; 64],
    pub reserved: [u32; 8],
}

/// `NV_DISPLAY_DRIVER_VERSION`.
#[derive(Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DisplayDriverVersion {
    pub version: Version,
    pub driver: u32,
    pub change_list: u32,
    pub branch: ShortString,
    pub adapter: ShortString,
}

/// `NV_COMPUTE_GPU`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ComputeGpu {
    pub handle: Handle,
    pub flags: u32,
    pub padding: u32,
}

/// `NV_COMPUTE_GPU_TOPOLOGY`, whose revisions differ in where the entries are.
#[derive(Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ComputeTopology<Entries> {
    pub version: Version,
    pub count: u32,
    pub entries: Entries,
}

/// Revision 1 holds its entries.
pub type InlineTopology = ComputeTopology<[ComputeGpu; 8]>;
/// Revision 2 points at the caller's.
pub type IndirectTopology = ComputeTopology<*mut ComputeGpu>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_give_the_published_version_words() {
        assert_eq!(Version::of::<ArchInfo>(2).0, 0x0002_0010);
        assert_eq!(Version::of::<LogicalGpuData>(1).0, 0x0001_0238);
        assert_eq!(Version::of::<DisplayDriverVersion>(1).0, 0x0001_008C);
        assert_eq!(Version::of::<InlineTopology>(1).0, 0x0001_0088);
        assert_eq!(Version::of::<IndirectTopology>(2).0, 0x0002_0010);
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(ShortString::new(&"x".repeat(64)).0[61..], *b"xx\0");
        assert_eq!(ShortString::new(&"é".repeat(40)).0[60..], *b"\xc3\xa9\0\0");
    }
}
