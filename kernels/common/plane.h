// The tile layer for a network whose factors are e4m3. Its unit is a plane: 32 channels of 16 tokens.
//
// A plane of e4m3 values has three forms. `Codes` are its bytes, as in memory. `Rounded` is a result, and `Narrow` a
// factor. On gfx12 they are all the same.
#pragma once

#include "tile.h"

namespace d4r {

using wmma::decode;
using wmma::decode_wide;
using wmma::encode;
using wmma::narrow;
using wmma::Narrow;
using wmma::round_e4m3;
using wmma::Rounded;

// Each part holds neighbouring channels. `element` may run over both tiles.
constexpr u32 plane_k(u32 part, u32 element) {
    return element / ELEMENTS * TILE + part * ELEMENTS + element % ELEMENTS;
}
using PlaneLines = Order<plane_k>;

// 32 inputs by 32 outputs, as 16 outputs each.
struct Matrix {
    Narrow tiles[2];
};

template <u32 (*offset)(u32 k)> struct HalvesLoader : PlaneLines::Loader<Tile, offset> {
    using Tiles = PlaneLines::Loader<Tile, offset>;
    using Tiles::Tiles;

    D4R_DEVICE Halves operator()(Source base) const {
        return join(Tiles::operator()(base), Tiles::operator()(base + offset(TILE)));
    }
};

// The lane's token is the 32 bytes at `own`.
D4R_DEVICE Codes load_codes(Source base, u32 own) {
    return LaneOffset(own + plane_k(part(), 0)).load<Codes>(base, [](u32 word) {
        return plane_k(0, coded_element(word));
    });
}

D4R_DEVICE void store_codes(Target base, u32 own, Codes codes) {
    D4R_EACH(word, 4)
        store_word(base, own + plane_k(part(), 0), plane_k(0, coded_element(word)), codes[word]);
}

// Products. The whole wave must call these, and all that follows.

// The terms that `add(start)` adds, by themselves.
template <typename T, typename Add> D4R_DEVICE T terms_of(Add add) {
    return add((T)wmma::NARROW_START) - wmma::NARROW_START;
}

D4R_DEVICE Floats product(Narrow plane, const Matrix& matrix, Floats start) {
    return join(multiply_add(matrix.tiles[0], plane, start.lo), multiply_add(matrix.tiles[1], plane, start.hi));
}

// The same values with each tile transposed, which is how `blend` takes them.
D4R_DEVICE Floats transposed_product(Narrow plane, const Matrix& matrix, Floats start) {
    return join(multiply_add(plane, matrix.tiles[0], start.lo), multiply_add(plane, matrix.tiles[1], start.hi));
}

// The plane whose token i is the sum over j of token j times the share at line i and k = j.
D4R_DEVICE Floats blend(Factors transposed_low, Factors transposed_high, Factors shares) {
    return join(multiply_add(transposed_low, shares, Sums{}), multiply_add(transposed_high, shares, Sums{}));
}

// Work on one channel, which is the same in the whole wave.

constexpr u32 ROUNDED_PER_WORD = LENGTH<Halves> / WORDS<Rounded>, ROUNDED_BITS = 32 / ROUNDED_PER_WORD;

// A channel in which the planes differ for some token, or `PLANE` if they are equal.
D4R_DEVICE u32 differing_channel(Rounded a, Rounded b) {
    const auto bits = words_of(a) ^ words_of(b);
    const u32 lanes = __builtin_amdgcn_ballot_w32(__builtin_reduce_or(bits) != 0);
    if (__builtin_expect(lanes == 0, true))
        return PLANE;
    const u32 lane = __builtin_ctz(lanes);
    u32 channel = 0;
    D4R_EACH(word, WORDS<Rounded>)
        if (const u32 found = __builtin_amdgcn_readlane(bits[word], lane))
            channel = plane_k(0, wmma::rounded_element(word)) + __builtin_ctz(found) / ROUNDED_BITS;
    return plane_k(wmma::part(lane), 0) + channel;
}

// The channel's 16 values, placed as `blend` pairs them with the shares.
D4R_DEVICE Tile values_in(Halves transposed, u32 channel) {
    const u32 line = channel % TILE;
    return broadcast(channel < TILE ? transposed.lo : transposed.hi,
                     wmma::sum_row(wmma::lane_of(0, line / ELEMENTS), line % ELEMENTS));
}

// The plane with the channel set to `value`, which must be limited.
D4R_DEVICE Rounded with_channel(Rounded plane, u32 channel, f16 value) {
    const u32 rounded = words_of(round_e4m3((Floats)value))[0];
    const u32 mask = ((1u << ROUNDED_BITS) - 1) << (channel % ROUNDED_PER_WORD * ROUNDED_BITS);
    return from_words<Rounded>([&](u32 word) {
        const u32 old = words_of(plane)[word], first = plane_k(part(), wmma::rounded_element(word));
        return channel - channel % ROUNDED_PER_WORD == first ? (old & ~mask) | (rounded & mask) : old;
    });
}

} // namespace d4r
