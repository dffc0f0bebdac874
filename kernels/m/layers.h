// M's description, as the kernels read it. docs/contributors/m-network.md has the mathematics.
#pragma once

#include "plane.h"
#include "rows.h"

namespace d4r::m {

// A work-group has 8x8 tokens: four windows of 4x4.
constexpr u32 GROUP_SIDE = 8;
constexpr u32 GROUP_WINDOWS = 4;

struct Layer {
    const char* name;
    u32 channels, heads;
    u32 low_channels;    // of a decoder's input, or 0
    u32 merged_channels; // of an encoder's second result, or 0

    constexpr u32 planes() const { return channels / PLANE; }
    constexpr u32 chunks() const { return 4 * planes(); }
    constexpr bool is_tube() const { return low_channels == 0 && merged_channels == 0; }
};

constexpr Rows<Layer> layers() {
    const auto rows = [] { return Rows<Layer>{}; };
    const auto layer = [](const char* name, u32 c, u32 heads, u32 low, u32 merged) {
        return Layer{name, c, heads, low, merged};
    };
    return
#include "layers.def"
        ;
}

enum Part { We, Be, G1, Wq, Wv, B, Wo, Bo, G2, W1, B1, W2, B2, Wm, Bm };

struct Region {
    Part part;
    u32 rows, columns;

    // Vectors and the score bias are f16, and the other matrices e4m3.
    constexpr u32 bytes() const { return rows * columns * (rows == 1 || part == B ? 2 : 1); }
};

constexpr Rows<Region> regions(const Layer& layer) {
    const auto rows = [] { return Rows<Region>{}; };
    const auto region = [](Part part, u32 rows, u32 columns) { return Region{part, rows, columns}; };
    const u32 c = layer.channels, low = layer.low_channels, merged = layer.merged_channels, heads = layer.heads;
    const bool expands = low != 0, merges = merged != 0;
    return
#include "weights.def"
        ;
}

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

// Which of a plane's 16 tokens this lane works on.
D4R_DEVICE u32 token() { return PlaneLines::line(); }

} // namespace d4r::m
