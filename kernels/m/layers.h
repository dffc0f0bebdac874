// M's five layers and their parameter block. docs/contributors/m-network.md defines them.
#pragma once

#include "wmma_fp8.h"

namespace d4r::m {

using namespace wmma::fp8;

#ifdef D4R_FAST
constexpr bool FAST = true;
#else
constexpr bool FAST = false;
#endif

// A work-group has 8x8 tokens: four windows of 4x4.
constexpr u32 GROUP_SIDE = 8;
constexpr u32 GROUP_WINDOWS = 4;

struct Layer {
    u32 channels;
    u32 heads;
    u32 low_channels;    // of a decoder's input, or 0
    u32 merged_channels; // of an encoder's second result, or 0
    u32 windows;         // that one wave takes through the layer; they share each fragment of the weights

    constexpr u32 planes() const { return channels / PLANE; }
    constexpr u32 chunks() const { return 4 * planes(); }
    constexpr u32 waves() const { return GROUP_WINDOWS / windows; }
    constexpr bool is_tube() const { return low_channels == 0 && merged_channels == 0; }
};

// The fast build's accumulators are twice as large, so its wider layers have no registers for a second window.
constexpr Layer enc1{64, 2, 0, 96, 2};
constexpr Layer enc2{96, 4, 0, 128, FAST ? 1 : 2};
constexpr Layer enc3_tube{128, 4, 0, 0, FAST ? 1 : 2};
constexpr Layer dec2{96, 4, 128, 0, FAST ? 1 : 2};
constexpr Layer dec1{64, 2, 96, 0, 2};

struct Parameters {
    Source weights;
    int sx, sy, width, height;
    Source input, skip;
    Target output, merged;
};

struct TubeParameters : Parameters {
    int flag_columns, flag_rows, fx, fy;
    Source wait_flags;
    Target done_flags;
};

static_assert(sizeof(Parameters) == 56 && sizeof(TubeParameters) == 88);

constexpr u32 bit(u32 value, u32 index) { return value >> index & 1; }

// Calls `body(0)` to `body(N - 1)` with no loop left, so that arrays of fragments stay in registers.
template <u32 N, typename Body> D4R_DEVICE void each(Body body) {
#pragma unroll
    for (u32 i = 0; i < N; ++i)
        body(i);
}

} // namespace d4r::m
