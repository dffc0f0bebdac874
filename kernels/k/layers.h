// K's description, as the kernels read it. docs/contributors/k-network.md has the mathematics.
#pragma once

#include "rows.h"
#include "tile.h"

namespace d4r::k {

constexpr u32 WINDOW = 8; // tokens along a window's side
constexpr u32 TOKEN_TILES = WINDOW * WINDOW / TILE;
constexpr u32 HEAD_TILES = 2; // of a query, a key or a value

enum Attention { Positional, Learned };
enum Entry { Copy, Embed, Expand };
enum Exit { Store, Head, Merge };

struct Layer {
    const char* name;
    u32 level, channels, heads;
    Attention attention;
    Entry entry;
    u32 input_channels;
    Exit exit;
    u32 output_channels;

    // Whether the first residual is part of the projection's starting value.
    constexpr bool projects_onto_residual() const { return level == 0; }

    // The columns of the exit's matrix. Where the output comes in groups of 40 channels, each is padded to 48.
    constexpr u32 exit_columns() const { return output_channels % 40 ? output_channels : output_channels / 40 * 48; }
};

constexpr Rows<Layer> layers() {
    const auto rows = [] { return Rows<Layer>{}; };
    const auto layer = [](const char* name, u32 level, u32 c, u32 heads, Attention attention, Entry entry, u32 input,
                          Exit exit,
                          u32 output) { return Layer{name, level, c, heads, attention, entry, input, exit, output}; };
    return
#include "layers.def"
        ;
}

// clang-format off
enum Part {
    EmbedB, EmbedW, ExpandW, ExpandB, NormG, Qkv, Table, ProjB, ProjW, MlpG, Fc2B, Fc1W, Fc1B, Fc2W, MergeW, MergeB,
    HeadB, HeadW,
};
// clang-format on

struct Region {
    Part part;
    u32 rows, columns;

    constexpr u32 bytes() const { return 2 * rows * columns; }
};

constexpr Rows<Region> regions(const Layer& layer) {
    const auto rows = [] { return Rows<Region>{}; };
    const auto region = [](Part part, u32 rows, u32 columns) { return Region{part, rows, columns}; };
    const u32 c = layer.channels, input = layer.input_channels, exit = layer.exit_columns(), heads = layer.heads;
    const bool embeds = layer.entry == Embed, expands = layer.entry == Expand;
    const bool merges = layer.exit == Merge, has_head = layer.exit == Head;
    return
#include "weights.def"
        ;
}

struct Parameters {
    int width, height;
    Source input, skip;
    Target output, full;
    u64 ignored[2];
    int sx, sy;
    Source weights;
    u64 ignored_tail[13];
};
static_assert(sizeof(Parameters) == 176);

// Pairs that are 8 apart share two adjacent registers, because that is how DLSS stores its weights.
constexpr u32 tile_k(u32 part, u32 element) { return part * 4 + element / 2 % 2 * 8 + element / 4 * 2 + element % 2; }
using Lines = Order<tile_k>;

} // namespace d4r::k
