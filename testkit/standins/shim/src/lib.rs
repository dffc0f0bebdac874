//! A stand-in for a shim whose hooks see nothing, as on a driver that goes round them: every call succeeds, and no
//! list is split.

/// The exports ignore their arguments, which the C calling convention allows.
macro_rules! succeeding {
    ($($name:ident)*) => {$(
        /// Gives NGX's success.
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() -> u32 {
            1
        }
    )*};
}

succeeding! {
    NVSDK_NGX_D3D12_Init NVSDK_NGX_D3D12_Init_Ext NVSDK_NGX_D3D12_Init_ProjectID NVSDK_NGX_D3D12_GetFeatureRequirements
    NVSDK_NGX_D3D12_AllocateParameters NVSDK_NGX_D3D12_GetCapabilityParameters NVSDK_NGX_D3D12_GetParameters
    NVSDK_NGX_D3D12_DestroyParameters NVSDK_NGX_D3D12_GetScratchBufferSize NVSDK_NGX_D3D12_CreateFeature
    NVSDK_NGX_D3D12_EvaluateFeature NVSDK_NGX_D3D12_EvaluateFeature_C NVSDK_NGX_D3D12_ReleaseFeature
    NVSDK_NGX_D3D12_Shutdown NVSDK_NGX_D3D12_Shutdown1 d4r_WindowsBackendVersion d4r_D3D12_InstallCommandBackend
    d4r_D3D12_EvaluateAtBoundary d4r_D3D12_RecordDiagnosticBoundary
}

/// Nothing is ever recorded.
#[unsafe(no_mangle)]
pub extern "C" fn d4r_D3D12_LiveRecordings() -> u64 {
    0
}
