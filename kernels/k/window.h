// Where a work-group's tokens and patches lie, in the buffers and in LDS.
#pragma once

#include "layers.h"

namespace d4r::k {

// Where the lane's token or patch is read.
template <typename T> struct Reader {
    Source base; // near the window, which keeps the lane's offset small in a buffer of any size
    Lines::Loader<T, dense_offset> loader;

    D4R_DEVICE T load(u32 tile) const { return loader(base + tile * 2 * TILE); }
};

// Where it is written. A position outside the buffer is dropped.
struct Writer {
    Target base;
    u32 own;
    bool inside;

    // The first `channels` channels of `tile(0)`, `tile(1)` and so on.
    template <u32 channels, typename Tiles> D4R_DEVICE void store(Tiles tile) const {
        static_assert(channels % 8 == 0, "every lane holds the same share of each 8 channels");
        if (!inside)
            return;
        D4R_EACH(index, (channels + TILE - 1) / TILE * PAIRS) {
            const u32 n = index / PAIRS, pair = index % PAIRS, channel = n * TILE + tile_k(0, 2 * pair);
            if (channel < channels)
                store_word(base, own + 2 * tile_k(part(), 0), 2 * channel, words_of(tile(n))[pair]);
        }
    }
};

// The work-group's window on the grid of tokens (`side` 8) or of patches (`side` 4).
template <u32 side> struct Window {
    int width, height, left, top;

    D4R_DEVICE explicit Window(const Parameters& launch) {
        constexpr u32 scale = WINDOW / side;
        width = launch.width / scale, height = launch.height / scale;
        left = group_id() * side - launch.sx / scale;
        top = __builtin_amdgcn_workgroup_id_y() * side - launch.sy / scale;
    }

    // The lane's place in the window's `tile`th 16 positions.
    template <typename T = Tile> D4R_DEVICE Reader<T> reader(Source buffer, u32 channels, u32 tile = 0) const {
        const int x = left + position() % side, y = top + tile * (TILE / side) + position() / side;
        const int first_row = __builtin_elementwise_max(top - int(side), 0);
        const u32 index = times(reflect(y, height) - first_row, width) + reflect(x, width);
        return {buffer + u64(first_row) * width * channels * 2,
                Lines::Loader<T, dense_offset>(times(index, channels * 2))};
    }

    D4R_DEVICE Writer writer(Target buffer, u32 channels, u32 tile = 0) const {
        const int first_row = top + tile * (TILE / side);
        const u32 x = position() % side, y = position() / side;
        const bool inside = left + x < u32(width) && first_row + y < u32(height);
        return {buffer + (u64(first_row) * width + left) * channels * 2, times(times(y, width) + x, channels * 2),
                inside};
    }

  private:
    // Patches never become a product's k, so they may lie in the order of the lanes.
    static D4R_DEVICE u32 position() { return side == WINDOW ? Lines::line() : slot(); }

    // A 24-bit multiply takes a quarter of the time.
    static D4R_DEVICE u32 times(u32 a, u32 b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
};

using TokenWindow = Window<WINDOW>;
using PatchWindow = Window<WINDOW / 2>;

// Where `SharedPatches` keeps the lane's token of the window's `tile`th 16.
D4R_DEVICE u32 token_slot(u32 tile) {
    const u32 x = Lines::line() % WINDOW, y = Lines::line() / WINDOW;
    return corner_slot(tile * (WINDOW / 2) + x / 2, 2 * y + x % 2);
}

// 16 channels of all the window's tokens.
using SharedTokens = SharedLines<>[TOKEN_TILES];

} // namespace d4r::k
