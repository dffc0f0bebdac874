// SPDX-License-Identifier: GPL-3.0-only
// An external DLSS backend: d4r's shim, installed as `_nvngx.dll` in NvngxPath.
//
// The patches only call into this file. It needs nothing of OptiScaler's, so it is tested alone, and it is a header
// so that the project file needs no patch. Allow and Start run in DllMain, before any other thread uses the backend.
#pragma once

#include "Paths.h"
#include "Turn.h"

#include <dxgi1_4.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

struct ID3D12Device;

namespace d4r {

class Backend {
  public:
    // Like LoadLibraryExW, but past OptiScaler's hooks, which answer any `_nvngx.dll` with OptiScaler itself.
    using Loader = HMODULE (*)(LPCWSTR, HANDLE, DWORD);

    // Takes `[DLSS] AllowExternalBackend`.
    void Allow(bool setting) { allowed = setting; }

    // The user asked for the backend, so no other upscaler may take DLSS's place, even if Start refused it.
    bool Allowed() const { return allowed; }

    // Start accepted the backend.
    bool Active() const { return !file.empty(); }

    // Checks the shim's marker. Gives the reason for a refusal, or nothing.
    std::string Start(const std::wstring& folder, Loader loader) {
        if (!allowed)
            return "[DLSS] AllowExternalBackend is not set";
        if (!LexicalPath(folder).IsAbsolute())
            return "[Libraries] NvngxPath must be the absolute path of the folder that holds _nvngx.dll";
        const auto prefix = folder + (folder.ends_with(L'\\') || folder.ends_with(L'/') ? L"" : L"\\");
        const auto candidate = prefix + L"_nvngx.dll";
        const HMODULE library = loader(candidate.c_str(), nullptr, 0);
        if (library == nullptr)
            return "cannot load _nvngx.dll from NvngxPath: Windows error " + std::to_string(GetLastError());
        const auto marker = Export<uint32_t()>(library, "d4r_WindowsBackendVersion");
        const uint32_t version = marker != nullptr ? marker() : 0;
        // If it stayed, OptiScaler would find it in memory and start NGX while still in DllMain.
        FreeLibrary(library);
        if (marker == nullptr)
            return "_nvngx.dll in NvngxPath is not d4r's shim: it lacks d4r_WindowsBackendVersion";
        if (version != 1)
            return "_nvngx.dll in NvngxPath has interface version " + std::to_string(version) + ", not 1";
        file = candidate;
        installed = {prefix + L"nvapi64.dll", prefix + L"vendor\\_nvngx.dll"};
        load = loader;
        return {};
    }

    // Whether OptiScaler must not redirect this library: d4r's NVAPI or the user's own core, by the path that the shim
    // gives. Any other load of those names is the game's, which needs OptiScaler's NVAPI before it offers DLSS.
    bool LoadsUnchanged(std::wstring_view library) const {
        const LexicalPath path(library);
        const auto is = [&](const std::wstring& other) { return path.Is(LexicalPath(other)); };
        // The variables are for a launcher that names the files in an installation's place.
        return Active() && path.IsAbsolute() &&
               (is(installed[0]) || is(installed[1]) || is(Variable(L"D4R_NVAPI_DLL")) ||
                is(Variable(L"D4R_NGX_CORE")));
    }

    // Asks the shim whether this adapter runs super resolution. That loads HIP, so never call it in DllMain.
    bool Supports(IDXGIFactory4* factory, LUID luid) {
        using Query = uint32_t(IDXGIAdapter*, const Discovery*, Requirement*);
        const auto query = Export<Query>(Shim(), "NVSDK_NGX_D3D12_GetFeatureRequirements");
        IDXGIAdapter* adapter = nullptr;
        if (query == nullptr || FAILED(factory->EnumAdapterByLuid(luid, IID_PPV_ARGS(&adapter))))
            return false;
        const Discovery discovery;
        Requirement requirement;
        const uint32_t result = query(adapter, &discovery, &requirement);
        adapter->Release();
        return result == NgxSuccess && requirement.verdict == 0;
    }

    // Lets the shim hook the device, before the game creates the lists and signatures that it must know.
    bool InstallCommandBackend(ID3D12Device* device) {
        const auto install = Export<uint32_t(ID3D12Device*)>(Shim(), "d4r_D3D12_InstallCommandBackend");
        if (install == nullptr)
            return false;
        installing = true;
        const uint32_t result = install(device);
        installing = false;
        return result == NgxSuccess;
    }

    // Keeps other threads from hooking a device for as long as the result lives.
    Turn TakeHookingTurn(DWORD patience = 5000) const { return Turn(Active() ? hooking : nullptr, patience); }

    // This thread is inside InstallCommandBackend, whose D3D12 calls can lead back into OptiScaler's hooks.
    static bool Installing() { return installing; }

  private:
    static constexpr uint32_t NgxSuccess = 1;

    // NGX's NVSDK_NGX_FeatureDiscoveryInfo, for super resolution under OptiScaler's generic application id.
    struct Discovery {
        uint32_t sdkVersion = 0x15;
        uint32_t feature = 1;
        uint32_t idKind = 0;
        uint64_t id[3] = {0x24480451};
        const wchar_t* dataPath = L".";
        const void* commonInfo = nullptr;
    };

    // NGX's NVSDK_NGX_FeatureRequirement. A verdict that nobody wrote is not "supported".
    struct Requirement {
        uint32_t verdict = 1;
        uint32_t architecture = 0;
        char system[255] = {};
    };

    static_assert(sizeof(Discovery) == 56 && sizeof(Requirement) == 264);

    template <class Function> static Function* Export(HMODULE library, const char* name) {
        const auto address = library != nullptr ? GetProcAddress(library, name) : nullptr;
        return reinterpret_cast<Function*>(reinterpret_cast<void*>(address));
    }

    static std::wstring Variable(const wchar_t* name) {
        std::wstring value(GetEnvironmentVariableW(name, nullptr, 0), L'\0');
        const DWORD length = GetEnvironmentVariableW(name, value.data(), DWORD(value.size()));
        value.resize(length < value.size() ? length : 0);
        return value;
    }

    // Never freed, since its hooks stay. No lock either: one held during a load can deadlock with the loader's.
    HMODULE Shim() {
        if (Active() && shim == nullptr)
            shim = load(file.c_str(), nullptr, 0);
        return shim;
    }

    std::atomic<bool> allowed = false;
    std::wstring file;
    std::array<std::wstring, 2> installed;
    const HANDLE hooking = CreateMutexW(nullptr, FALSE, nullptr);
    Loader load = nullptr;
    std::atomic<HMODULE> shim = nullptr;
    inline static thread_local bool installing = false;
};

// Built on first use, since OptiScaler may read its settings while other globals are still being built.
inline Backend& ExternalBackend() {
    static Backend backend;
    return backend;
}

} // namespace d4r
