// Checks of OptiScaler's overlay headers. The folders `shim`, `newer` and `unmarked` lie beside this program.
#include <d4r/Backend.h>

#include "shim.h"

#include <cstdio>

using d4r::Backend;
using d4r::LexicalPath;

static int failures = 0;

static void Check(bool holds, const char* condition, int line) {
    if (!holds) {
        std::fprintf(stderr, "checks.cpp:%d: %s\n", line, condition);
        failures++;
    }
}

#define CHECK(condition) Check(condition, #condition, __LINE__)

static bool Below(const wchar_t* path, const wchar_t* base) { return LexicalPath(path).IsBelow(LexicalPath(base)); }

static void Paths() {
    CHECK(Below(LR"(C:\Game\streamline\sl.dll)", LR"(C:\Game\streamline)"));
    CHECK(Below(LR"(c:/GAME//./x/../Streamline/sl.dll)", LR"(C:\Game\streamline\)"));
    CHECK(Below(L"C:\\\u00C9T\u00C9\\a.dll", L"c:\\\u00E9t\u00E9"));
    CHECK(Below(LR"(\\?\C:\Game\a.dll)", LR"(C:\Game)"));
    CHECK(Below(LR"(\\?\UNC\host\share\a.dll)", LR"(\\host\share)"));
    CHECK(Below(LR"(C:\..\..\Game\a.dll)", LR"(C:\Game)"));
    CHECK(Below(LR"(..\bin\a.dll)", LR"(..\bin)"));
    CHECK(!Below(LR"(C:\Game)", LR"(C:\Game\)"));
    CHECK(!Below(LR"(C:\Game)", LR"(C:\Game\bin)"));
    CHECK(!Below(LR"(C:\Games\a.dll)", LR"(C:\Game)"));
    CHECK(!Below(LR"(C:\Game\..\a.dll)", LR"(C:\Game)"));
    CHECK(!Below(LR"(D:\Game\a.dll)", LR"(C:\Game)"));
    CHECK(!Below(LR"(\\Game\bin\a.dll)", LR"(\Game)"));
    CHECK(!Below(LR"(..\..\a.dll)", L".."));
    CHECK(!Below(L"a.dll", LR"(C:\Game)"));
    CHECK(!Below(L"a.dll", L""));
    CHECK(!Below(L"", LR"(C:\Game)"));
}

static int loads = 0;

static HMODULE Load(LPCWSTR name, HANDLE file, DWORD flags) {
    loads++;
    return LoadLibraryExW(name, file, flags);
}

static bool Refuses(Backend& backend, const std::wstring& folder, const char* reason) {
    return backend.Start(folder, Load).find(reason) != std::string::npos && !backend.Active();
}

static void Refusals(const std::wstring& root, IDXGIFactory4* factory, LUID luid) {
    Backend backend;
    CHECK(Refuses(backend, root + L"shim", "AllowExternalBackend"));
    backend.Allow(true);
    for (const auto* folder : {L"", L"shim", LR"(.\shim)", LR"(\shim)", L"Z:shim"})
        CHECK(Refuses(backend, folder, "absolute"));
    CHECK(loads == 0);
    CHECK(Refuses(backend, root + L"missing", "Windows error 126"));
    CHECK(Refuses(backend, root + L"unmarked", "lacks d4r_WindowsBackendVersion"));
    CHECK(Refuses(backend, root + L"newer", "version 2"));
    CHECK(backend.Allowed());
    CHECK(!backend.LoadsUnchanged(L"nvapi64.dll"));
    CHECK(!backend.Supports(factory, luid));
    CHECK(!backend.InstallCommandBackend(nullptr));
    CHECK(GetModuleHandleW(L"_nvngx.dll") == nullptr);
}

static void Exemptions(const Backend& backend, const std::wstring& root) {
    CHECK(backend.LoadsUnchanged(root + LR"(SHIM\NVAPI64.DLL)"));
    CHECK(backend.LoadsUnchanged(root + L"shim/vendor/_nvngx.dll"));
    // These are the game's loads.
    for (const auto* name :
         {L"nvapi64", L"nvapi64.dll", LR"(C:\Windows\System32\nvapi64.dll)", LR"(C:\d4r\nvapi64.dll)"})
        CHECK(!backend.LoadsUnchanged(name));
    CHECK(!backend.LoadsUnchanged(root + L"nvapi64.dll"));
    SetEnvironmentVariableW(L"D4R_NVAPI_DLL", LR"(C:\d4r\nvapi64.dll)");
    CHECK(backend.LoadsUnchanged(LR"(C:\d4r\nvapi64.dll)") && !backend.LoadsUnchanged(L"nvapi64.dll"));
    SetEnvironmentVariableW(L"D4R_NGX_CORE", nullptr);
    CHECK(!backend.LoadsUnchanged(LR"(C:\Game\vendor\_nvngx.dll)"));
    CHECK(!backend.LoadsUnchanged(L""));
    SetEnvironmentVariableW(L"D4R_NGX_CORE", L"C:/Game/Vendor/_nvngx.dll");
    CHECK(backend.LoadsUnchanged(LR"(c:\game\vendor\_nvngx.dll)"));
    CHECK(!backend.LoadsUnchanged(LR"(c:\game\_nvngx.dll)"));
    // The game's own request for NGX must still reach OptiScaler.
    SetEnvironmentVariableW(L"D4R_NGX_CORE", L"_nvngx.dll");
    CHECK(!backend.LoadsUnchanged(L"_nvngx.dll"));
}

static void Capability(Backend& backend, Script& script, IDXGIFactory4* factory, LUID luid) {
    const LUID other = {luid.LowPart, luid.HighPart + 1};
    script = {luid, 1, false, nullptr};
    CHECK(backend.Supports(factory, luid));
    CHECK(!backend.Supports(factory, other));
    script = {other, 1, false, nullptr};
    CHECK(!backend.Supports(factory, luid));
    script = {luid, 0xBAD00002, false, nullptr};
    CHECK(!backend.Supports(factory, luid));
    script = {luid, 1, true, nullptr};
    CHECK(!backend.Supports(factory, luid));
}

static void Installation(Backend& backend, Script& script) {
    static void* seen = nullptr;
    script.duringInstall = [](void* device) {
        seen = device;
        CHECK(Backend::Installing());
        const auto elsewhere = [](void*) -> DWORD {
            CHECK(!Backend::Installing());
            return 0;
        };
        const HANDLE thread = CreateThread(nullptr, 0, elsewhere, nullptr, 0, nullptr);
        CHECK(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0);
        CloseHandle(thread);
    };
    auto* device = reinterpret_cast<ID3D12Device*>(&script);
    script.result = 1;
    CHECK(backend.InstallCommandBackend(device) && seen == device);
    script.result = 0;
    CHECK(!backend.InstallCommandBackend(device));
    CHECK(!Backend::Installing());
}

static bool AnotherThreadGetsATurn() {
    const auto tryIt = [](void*) -> DWORD { return d4r::ExternalBackend().TakeHookingTurn(20).Held(); };
    const HANDLE thread = CreateThread(nullptr, 0, tryIt, nullptr, 0, nullptr);
    DWORD held = 0;
    CHECK(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && GetExitCodeThread(thread, &held));
    CloseHandle(thread);
    return held != 0;
}

static void HookingTurns(const Backend& backend) {
    {
        const auto turn = backend.TakeHookingTurn();
        CHECK(turn.Held() && backend.TakeHookingTurn(0).Held());
        CHECK(!AnotherThreadGetsATurn());
    }
    CHECK(AnotherThreadGetsATurn());
}

static int falseVerdicts = 0;

static void HookNgxApi(HMODULE) { falseVerdicts++; }

#include <d4r/NoFalseVerdicts.h>

int main() {
    std::wstring root(32768, L'\0');
    GetModuleFileNameW(nullptr, root.data(), DWORD(root.size()));
    root.resize(root.rfind(L'\\') + 1);

    IDXGIFactory4* factory = nullptr;
    IDXGIAdapter* adapter = nullptr;
    DXGI_ADAPTER_DESC description;
    if (FAILED(CreateDXGIFactory1(IID_PPV_ARGS(&factory))) || FAILED(factory->EnumAdapters(0, &adapter)) ||
        FAILED(adapter->GetDesc(&description))) {
        std::fputs("DXGI lists no adapter\n", stderr);
        return 1;
    }
    const LUID luid = description.AdapterLuid;

    Paths();
    Refusals(root, factory, luid);

    Backend& backend = d4r::ExternalBackend();
    HookNgxApi(nullptr);
    CHECK(falseVerdicts == 1 && !backend.TakeHookingTurn().Held());
    backend.Allow(true);
    CHECK(backend.Start(root + L"shim\\", Load).empty() && backend.Active());
    Exemptions(backend, root);
    HookingTurns(backend);
    HookNgxApi(nullptr);
    CHECK(falseVerdicts == 1);
    CHECK(GetModuleHandleW(L"_nvngx.dll") == nullptr);

    // The first question loads the shim for good.
    loads = 0;
    CHECK(!backend.Supports(factory, luid));
    auto* script = reinterpret_cast<Script*>(GetProcAddress(GetModuleHandleW(L"_nvngx.dll"), "script"));
    CHECK(script != nullptr);
    if (script != nullptr) {
        Capability(backend, *script, factory, luid);
        Installation(backend, *script);
    }
    CHECK(loads == 1);

    if (failures == 0)
        std::puts("every check passed");
    return failures != 0;
}
