//! The structures of `nvsdk_ngx_defs.h`, for 64-bit Windows.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

/// The version of the interface that d4r speaks.
pub const SDK_VERSION: u32 = 0x15;
/// The number of the one feature that d4r has.
pub const SUPER_SAMPLING: u32 = 1;
/// The creation flag for motion vectors at the render size. Without it they have the output's.
pub const MOTION_AT_RENDER_SIZE: i32 = 2;
/// The creation flag with which DLSS measures the exposure itself.
pub const AUTO_EXPOSURE: i32 = 64;

/// What a feature's handle points at.
#[derive(Debug)]
#[repr(C)]
pub struct Handle {
    /// The feature's number, which callers compare.
    pub id: u32,
}

/// Takes a message, its level and its feature, on any thread.
pub type LogCallback = unsafe extern "C" fn(*const c_char, u32, u32);

/// `NVSDK_NGX_FeatureCommonInfo`. A caller older than [`Self::LOGGING_SINCE`] has no members after `internal`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CommonInfo {
    /// The folders that are searched for features.
    pub paths: *const *const u16,
    /// How many there are.
    pub path_count: u32,
    /// NGX's own.
    pub internal: *mut c_void,
    /// Where messages go.
    pub log: Option<LogCallback>,
    /// 0 off, 1 on, 2 verbose.
    pub log_level: u32,
    /// Not 0 if messages go only to `log`.
    pub only_this_log: u8,
}

impl CommonInfo {
    /// The first SDK version that has the members for logging.
    pub const LOGGING_SINCE: u32 = 0x14;
}

/// `NVSDK_NGX_FeatureDiscoveryInfo`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct DiscoveryInfo {
    /// The caller's SDK version.
    pub sdk_version: u32,
    /// The feature that is asked about.
    pub feature: u32,
    /// 0 for an app id, 1 for a project.
    pub identity_kind: u32,
    /// The app id; or the project id's address, the engine type, and the engine version's address.
    pub identity: [u64; 3],
    /// The folder for NGX's logs.
    pub data_path: *const u16,
    /// Search paths and logging.
    pub common: *const CommonInfo,
}

/// `NVSDK_NGX_FeatureRequirement`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Requirement {
    /// [`Self::SUPPORTED`], or bits that say why not.
    pub verdict: u32,
    /// The oldest NVIDIA architecture that will do.
    pub architecture: u32,
    /// The oldest Windows that will do, as text with a terminator.
    pub os_version: [u8; 255],
}

impl Requirement {
    /// The feature can run on the adapter.
    pub const SUPPORTED: u32 = 0;
    /// It cannot run on this adapter.
    pub const ADAPTER_UNSUPPORTED: u32 = 4;
    /// There is no such feature here.
    pub const NOT_IMPLEMENTED: u32 = 16;

    /// An answer that asks for Windows 11, and for no NVIDIA architecture.
    pub fn new(verdict: u32) -> Self {
        const WINDOWS_11: &[u8] = b"10.0.22000.0";
        let mut os_version = [0; 255];
        os_version[..WINDOWS_11.len()].copy_from_slice(WINDOWS_11);
        Self { verdict, architecture: 0, os_version }
    }
}

const _: () = {
    assert!(size_of::<CommonInfo>() == 40 && offset_of!(CommonInfo, log) == 24);
    assert!(offset_of!(CommonInfo, only_this_log) == 36);
    assert!(size_of::<DiscoveryInfo>() == 56 && offset_of!(DiscoveryInfo, identity) == 16);
    assert!(size_of::<Requirement>() == 264 && offset_of!(Requirement, os_version) == 8);
};
