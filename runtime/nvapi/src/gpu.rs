//! The one GPU that this NVAPI shows, and every answer about it.

#![forbid(unsafe_code)]

use d4r_hip::Device;

use crate::abi::*;

/// Callers only pass handles back, so any two distinct values that are not null will do.
pub const PHYSICAL: Handle = Handle(0xD4_0100);
pub const LOGICAL: Handle = Handle(0xD4_0200);
const GPU_ID: u32 = 1;

/// ZLUDA's answers, which are newer than any driver that DLSS asks for.
pub const DRIVER_VERSION: u32 = 99999;
pub const DRIVER_BRANCH: &str = "r999_99";
const COMPUTE_FLAGS: u32 = 0x0021_001B;

/// DLSS picks its weights by architecture, and Ada's belong to the sm_89 PTX that d4r runs.
const ARCHITECTURE_AD100: u32 = 0x190;
const IMPLEMENTATION_AD102: u32 = 2;
const REVISION_A1: u32 = 0x11;

/// How a caller wants its list of compute GPUs.
#[derive(Debug, PartialEq, Eq)]
pub enum Topology {
    Inline(InlineTopology),
    Indirect(ComputeGpu),
}

#[derive(Debug)]
pub struct Gpu(pub Device);

fn require(given: Handle, ours: Handle) -> Answer {
    let wrong = if ours == LOGICAL { Failure::ExpectedLogicalGpuHandle } else { Failure::ExpectedPhysicalGpuHandle };
    if given == ours { Ok(()) } else { Err(wrong) }
}

/// An array of `first` and then zeros.
fn only<T: Copy + Default, const N: usize>(first: T) -> [T; N] {
    std::array::from_fn(|index| if index == 0 { first } else { T::default() })
}

impl Gpu {
    pub fn arch_info(&self, physical: Handle, version: Version) -> Answer<ArchInfo> {
        require(physical, PHYSICAL)?;
        Ok(ArchInfo {
            version: version.require::<ArchInfo>(&[1, 2])?,
            architecture: ARCHITECTURE_AD100,
            implementation: IMPLEMENTATION_AD102,
            revision: REVISION_A1,
        })
    }

    pub fn luid(&self, physical: Handle) -> Answer<[u8; 8]> {
        require(physical, PHYSICAL).map(|()| self.0.luid.0)
    }

    pub fn logical_handle(&self, physical: Handle) -> Answer<Handle> {
        require(physical, PHYSICAL).map(|()| LOGICAL)
    }

    /// All but the pointer, which is the caller's.
    pub fn logical_data(&self, logical: Handle, version: Version) -> Answer<LogicalGpuData> {
        require(logical, LOGICAL)?;
        Ok(LogicalGpuData {
            version: version.require::<LogicalGpuData>(&[1])?,
            padding: 0,
            luid: std::ptr::null_mut(),
            count: 1,
            more_padding: 0,
            handles: only(PHYSICAL),
            reserved: [0; 8],
        })
    }

    pub fn id(&self, physical: Handle) -> Answer<u32> {
        require(physical, PHYSICAL).map(|()| GPU_ID)
    }

    pub fn handle_of(&self, id: u32) -> Answer<Handle> {
        (id == GPU_ID).then_some(PHYSICAL).ok_or(Failure::InvalidArgument)
    }

    pub fn display_driver(&self, version: Version) -> Answer<DisplayDriverVersion> {
        Ok(DisplayDriverVersion {
            version: version.require::<DisplayDriverVersion>(&[1])?,
            driver: DRIVER_VERSION,
            change_list: 0,
            branch: ShortString::new(DRIVER_BRANCH),
            adapter: ShortString::new(&self.0.name),
        })
    }

    pub fn topology(&self, version: Version) -> Answer<Topology> {
        let entry = ComputeGpu { handle: PHYSICAL, flags: COMPUTE_FLAGS, padding: 0 };
        if version == Version::of::<InlineTopology>(1) {
            return Ok(Topology::Inline(ComputeTopology { version, count: 1, entries: only(entry) }));
        }
        version.require::<IndirectTopology>(&[2]).map(|_| Topology::Indirect(entry))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu() -> Gpu {
        Gpu(Device { name: "Radeon".into(), luid: d4r_hip::Luid(*b"12345678"), ..Device::default() })
    }

    /// Tries every size up to 1 KiB with every revision up to 7.
    fn accepted<T>(answer: impl Fn(Version) -> Answer<T>) -> Vec<u32> {
        let versions = (0..8).flat_map(|revision| (0..=1024).map(move |size| size | revision << 16));
        let accepts = |&version: &u32| {
            answer(Version(version)).map_err(|failure| assert_eq!(failure, Failure::IncompatibleStructVersion)).is_ok()
        };
        versions.filter(accepts).collect()
    }

    #[test]
    fn only_the_published_versions_are_accepted() {
        let gpu = gpu();
        assert_eq!(accepted(|version| gpu.arch_info(PHYSICAL, version)), [0x0001_0010, 0x0002_0010]);
        assert_eq!(accepted(|version| gpu.logical_data(LOGICAL, version)), [0x0001_0238]);
        assert_eq!(accepted(|version| gpu.display_driver(version)), [0x0001_008C]);
        assert_eq!(accepted(|version| gpu.topology(version)), [0x0001_0088, 0x0002_0010]);
    }

    #[test]
    fn the_handles_lead_to_each_other_and_to_the_device() {
        let gpu = gpu();
        let data = gpu.logical_data(gpu.logical_handle(PHYSICAL).unwrap(), Version(0x0001_0238)).unwrap();
        assert_eq!((data.count, &data.handles[..2]), (1, &[PHYSICAL, Handle(0)][..]));
        assert_eq!(gpu.handle_of(gpu.id(PHYSICAL).unwrap()), Ok(PHYSICAL));
        assert_eq!(gpu.luid(PHYSICAL), Ok(*b"12345678"));
        assert_eq!(gpu.display_driver(Version(0x0001_008C)).unwrap().adapter, ShortString::new("Radeon"));
    }

    #[test]
    fn a_handle_of_the_wrong_kind_is_refused() {
        let gpu = gpu();
        let failures = [
            gpu.arch_info(LOGICAL, Version(0x0002_0010)).err(),
            gpu.luid(Handle(0)).err(),
            gpu.logical_handle(LOGICAL).err(),
            gpu.logical_data(PHYSICAL, Version(0x0001_0238)).err(),
            gpu.id(LOGICAL).err(),
            gpu.handle_of(0).err(),
        ];
        assert_eq!(failures.map(|failure| failure.unwrap() as i32), [-101, -101, -101, -100, -101, -5]);
    }
}
