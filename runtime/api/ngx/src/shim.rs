//! The shim's exports, for programs that play a game's part. `docs/contributors/shim.md` describes them.

use std::ffi::{c_char, c_void};
use std::path::Path;

use d4r_loader::{Error, Library};

use crate::{CommonInfo, DiscoveryInfo, Handle, Requirement, Status};

type Raw = *mut c_void;

macro_rules! exports {
    ($($field:ident = $name:literal ($($argument:ty),*) -> $result:ty;)*) => {
        /// A loaded shim. It is never unloaded.
        #[derive(Clone, Copy, Debug)]
        pub struct Shim {
            $(#[doc = concat!("`", $name, "`.")]
            pub $field: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl Shim {
            /// Loads the DLL at an absolute path, and fails unless it has every export.
            pub fn open(path: &Path) -> Result<Self, Error> {
                let library = Library::load(path)?;
                // SAFETY: these are the exports' types.
                unsafe { Ok(Self { $($field: library.function($name)?,)* }) }
            }
        }
    };
}

#[cfg(feature = "hip-errors")]
impl Shim {
    /// [`Self::open`], with `d4r-hip`'s errors.
    pub fn load(path: &Path) -> Result<Self, d4r_hip::Error> {
        Ok(Self::open(path)?)
    }
}

exports! {
    init = "NVSDK_NGX_D3D12_Init" (u64, *const u16, Raw, *const CommonInfo, u32) -> Status;
    init_ext = "NVSDK_NGX_D3D12_Init_Ext" (u64, *const u16, Raw, u32, *const CommonInfo) -> Status;
    init_project = "NVSDK_NGX_D3D12_Init_ProjectID"
        (*const c_char, i32, *const c_char, *const u16, Raw, u32, *const CommonInfo) -> Status;
    requirements = "NVSDK_NGX_D3D12_GetFeatureRequirements" (Raw, *const DiscoveryInfo, *mut Requirement) -> Status;
    allocate = "NVSDK_NGX_D3D12_AllocateParameters" (*mut Raw) -> Status;
    capabilities = "NVSDK_NGX_D3D12_GetCapabilityParameters" (*mut Raw) -> Status;
    parameters = "NVSDK_NGX_D3D12_GetParameters" (*mut Raw) -> Status;
    destroy = "NVSDK_NGX_D3D12_DestroyParameters" (Raw) -> Status;
    scratch_size = "NVSDK_NGX_D3D12_GetScratchBufferSize" (u32, Raw, *mut usize) -> Status;
    create = "NVSDK_NGX_D3D12_CreateFeature" (Raw, u32, Raw, *mut *mut Handle) -> Status;
    evaluate = "NVSDK_NGX_D3D12_EvaluateFeature" (Raw, *const Handle, Raw, Raw) -> Status;
    evaluate_c = "NVSDK_NGX_D3D12_EvaluateFeature_C" (Raw, *const Handle, Raw, Raw) -> Status;
    release = "NVSDK_NGX_D3D12_ReleaseFeature" (*const Handle) -> Status;
    shutdown = "NVSDK_NGX_D3D12_Shutdown" () -> Status;
    shutdown_device = "NVSDK_NGX_D3D12_Shutdown1" (Raw) -> Status;
    version = "d4r_WindowsBackendVersion" () -> u32;
    install = "d4r_D3D12_InstallCommandBackend" (Raw) -> Status;
    evaluate_now = "d4r_D3D12_EvaluateAtBoundary" (Raw, *const Handle, Raw) -> Status;
    boundary = "d4r_D3D12_RecordDiagnosticBoundary" (Raw, Option<unsafe extern "C" fn(Raw, Raw)>, Raw) -> Status;
    live_recordings = "d4r_D3D12_LiveRecordings" () -> u64;
}
