// What the checks and the stand-in shim share, through the shim's export `script`.
#pragma once

#include <dxgi1_4.h>

#include <cstdint>

struct Script {
    LUID supported;
    uint32_t result;
    bool leavesVerdict;
    void (*duringInstall)(void* device);
};
