// K's eleven layers, and where each keeps its weights. docs/contributors/k-network.md has the mathematics.
#pragma once

#include "wmma.h"

// The strict arithmetic rounds every product on its own.
#pragma clang fp contract(off)

namespace d4r::k {

using wmma::TILE;

constexpr u32 WINDOW = 8;               // tokens along a window's side
constexpr u32 TOKENS = WINDOW * WINDOW; // tokens in a window
constexpr u32 CORNERS = 4;              // tokens in a patch
constexpr u32 HEAD_WIDTH = 32;          // channels of a query, a key or a value
constexpr u32 HEAD_TILES = HEAD_WIDTH / TILE;
constexpr u32 TILE_ELEMENTS = TILE * TILE;
constexpr u32 TOKEN_TILES = TOKENS / TILE;

enum class Attention { Positional, Learned };
enum class Entry { Copy, Embed, Expand };
enum class Exit { Store, Head, Merge };

struct Layer {
    u32 channels;
    u32 heads;
    Attention attention;
    Entry entry;
    u32 input_channels;
    Exit exit;
    u32 output_channels;
    // The waves that share a window's tokens. With fewer, each weight fragment serves more tokens, so this is the
    // least number with which a wave's tokens still fit its registers.
    u32 waves;

    constexpr u32 threads() const { return waves * WAVE_SIZE; }

    // Whether the first residual is part of the projection's starting value, as it is in the two outermost layers.
    constexpr bool projects_onto_residual() const { return entry == Entry::Embed || exit == Exit::Head; }

    // The columns of the exit's matrix. Where the output comes in groups of 40 channels, each is padded to 48.
    constexpr u32 exit_columns() const { return output_channels % 40 ? output_channels : output_channels / 40 * 48; }
};

// clang-format off
constexpr Layer enc0{ 32, 2, Attention::Positional, Entry::Embed,   16, Exit::Merge,  64, 1};
constexpr Layer enc1{ 64, 2, Attention::Positional, Entry::Copy,    64, Exit::Merge,  64, 2};
constexpr Layer enc2{ 64, 2, Attention::Learned,    Entry::Copy,    64, Exit::Merge,  96, 2};
constexpr Layer enc3{ 96, 4, Attention::Learned,    Entry::Copy,    96, Exit::Merge, 128, 4};
constexpr Layer enc4{128, 4, Attention::Learned,    Entry::Copy,   128, Exit::Merge, 160, 4};
constexpr Layer dec5{160, 8, Attention::Learned,    Entry::Copy,   160, Exit::Store, 160, 4};
constexpr Layer dec4{128, 4, Attention::Learned,    Entry::Expand, 160, Exit::Store, 128, 4};
constexpr Layer dec3{ 96, 4, Attention::Learned,    Entry::Expand, 128, Exit::Store,  96, 4};
constexpr Layer dec2{ 64, 2, Attention::Learned,    Entry::Expand,  96, Exit::Store,  64, 2};
constexpr Layer dec1{ 64, 2, Attention::Learned,    Entry::Expand,  64, Exit::Store,  64, 2};
constexpr Layer dec0{ 32, 2, Attention::Positional, Entry::Expand,  64, Exit::Head,   40, 2};
// clang-format on

// Where each region of a weight image starts, in elements.
struct Regions {
    u32 entry_w = 0, entry_b = 0, norm_g = 0, qkv = 0, table = 0, proj_b = 0, proj_w = 0, mlp_g = 0, fc2_b = 0;
    u32 fc1_w = 0, fc1_b = 0, fc2_w = 0, exit_w = 0, exit_b = 0, end = 0;

    constexpr explicit Regions(const Layer& layer) {
        const u32 c = layer.channels, width = layer.heads * HEAD_WIDTH, exit = layer.exit_columns();
        if (layer.entry == Entry::Embed)
            entry_b = take(c), entry_w = take(layer.input_channels * c);
        if (layer.entry == Entry::Expand)
            entry_w = take(layer.input_channels * CORNERS * c), entry_b = take(CORNERS * c);
        norm_g = take(c), qkv = take(c * 3 * width), table = take(layer.heads * TOKENS * TOKENS);
        proj_b = take(c), proj_w = take(width * c);
        mlp_g = take(c), fc2_b = take(c), fc1_w = take(c * 4 * c), fc1_b = take(4 * c), fc2_w = take(4 * c * c);
        if (layer.exit == Exit::Merge)
            exit_w = take(CORNERS * c * exit), exit_b = take(exit);
        if (layer.exit == Exit::Head)
            exit_b = take(exit), exit_w = take(c * exit);
    }

  private:
    constexpr u32 take(u32 elements) { return (end += elements) - elements; }
};

} // namespace d4r::k
