// D = A * B + C on 16x16 tiles that are spread over one wave, all of whose lanes must take part. Only the header of
// the GPU's family knows which lane holds which element; docs/contributors/kernels.md lists what each one provides.
#pragma once

#include "device.h"

#if defined(__GFX11__) || defined(__GFX12__)
#define D4R_HAS_WMMA 1

#ifdef __GFX12__
#include "gfx12.h"
#else
#include "gfx11.h"
#endif

namespace d4r::wmma {

using d4r::Sums;
using d4r::TILE;

D4R_DEVICE Factors load_factors(const f16* tile, u32 line_step, u32 k_step) {
    Factors factors;
    for (u32 element = 0; element < FACTORS_PER_LANE; ++element)
        factors[element] = tile[line(lane_id()) * line_step + factor_k(lane_id(), element) * k_step];
    return factors;
}

// Tiles in memory are row-major, with `pitch` elements from one row to the next.
D4R_DEVICE Factors load_a(const f16* tile, u32 pitch) { return load_factors(tile, pitch, 1); }
D4R_DEVICE Factors load_b(const f16* tile, u32 pitch) { return load_factors(tile, 1, pitch); }

D4R_DEVICE Sums load_sums(const f32* tile, u32 pitch) {
    Sums sums;
    for (u32 element = 0; element < ELEMENTS; ++element)
        sums[element] = tile[sum_row(lane_id(), element) * pitch + line(lane_id())];
    return sums;
}

D4R_DEVICE void store_sums(f32* tile, u32 pitch, Sums sums) {
    for (u32 element = 0; element < ELEMENTS; ++element)
        tile[sum_row(lane_id(), element) * pitch + line(lane_id())] = sums[element];
}

} // namespace d4r::wmma

#endif
