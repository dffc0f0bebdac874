// A stand-in for the shim's three exports that OptiScaler's overlay calls. Without VERSION it has no marker.
#include "shim.h"

#define EXPORT __declspec(dllexport)

extern "C" {

EXPORT Script script;

#ifdef VERSION
EXPORT uint32_t d4r_WindowsBackendVersion() { return VERSION; }
#endif

// The structures are read as words, so that a wrong layout in the overlay shows.
EXPORT uint32_t NVSDK_NGX_D3D12_GetFeatureRequirements(IDXGIAdapter* adapter, const uint32_t* discovery,
                                                       uint32_t* requirement) {
    DXGI_ADAPTER_DESC description;
    if (FAILED(adapter->GetDesc(&description)) || discovery[0] != 0x15 || discovery[2] != 0 || discovery[4] == 0)
        return 0xBAD00005;
    const LUID luid = description.AdapterLuid;
    const bool ours = luid.LowPart == script.supported.LowPart && luid.HighPart == script.supported.HighPart;
    if (!script.leavesVerdict)
        requirement[0] = discovery[1] != 1 ? 16 : ours ? 0 : 4;
    return script.result;
}

EXPORT uint32_t d4r_D3D12_InstallCommandBackend(void* device) {
    script.duringInstall(device);
    return script.result;
}
}
