// M's weight image, read in place. Its order suits the matrix instructions as it is, so there is no preparation kernel
// and no converted copy that could go stale.
#pragma once

#include "field.h"

namespace d4r::m {

constexpr u32 STORED_TILE = 512;
constexpr u32 SCORE_BIAS_BYTES = 512;

// Where an output channel is stored in its group of 32.
constexpr u32 stored(u32 c) { return 16 * bit(c, 1) + 8 * bit(c, 4) + 4 * bit(c, 3) + 2 * bit(c, 2) + bit(c, 0); }

// 32x32 weights are two stored tiles, `SPAN` tiles apart.
template <u32 SPAN> D4R_DEVICE Matrix load_tiles(Source first) {
    return load_matrix(first, [](u32 k, u32 c) {
        const u32 n = stored(c);
        return SPAN * STORED_TILE * bit(n, 4) + 64 * (n % 8) + 8 * bit(n, 3) + 4 * (k & 12) + 4 * bit(k, 4) + k % 4;
    });
}

// A matrix with `STEPS` planes of inputs.
template <u32 STEPS> struct Weights {
    Source base;
    D4R_DEVICE Matrix operator()(u32 step, u32 plane = 0) const {
        return load_tiles<STEPS>(base + STORED_TILE * (2 * STEPS * plane + step));
    }
};

// Wq and Wv order their tiles the other way.
struct HeadWeights {
    Source base;
    D4R_DEVICE Matrix operator()(u32 step) const { return load_tiles<1>(base + 2 * STORED_TILE * step); }
};

// One f16 for each channel.
struct ChannelVector {
    Source base;
    D4R_DEVICE Halves operator()(u32 plane = 0) const {
        return load_halves<Halves>(base + 2 * PLANE * plane, [](u32 c, u32) { return 2 * stored(c); });
    }
};

// Rows are the attended tokens and columns the attending ones.
D4R_DEVICE HalfTile load_score_bias(Source base) {
    return load_halves<HalfTile>(base, [](u32 row, u32 column) {
        const u32 i = window_index(column), j = window_index(row);
        return 64 * (i % 8) + 4 * bit(i, 3) + 8 * (j & 6) + 8 * bit(j, 3) + 2 * bit(j, 0);
    });
}

// The regions, under the names of docs/contributors/m-network.md.
template <const Layer& L> struct Image {
    static constexpr u32 VECTOR = 2 * L.channels;
    static constexpr u32 SLICE = PLANE * L.channels; // a matrix of one head or chunk
    static constexpr u32 HEAD = 3 * SLICE + SCORE_BIAS_BYTES;
    static constexpr u32 CHUNK = 2 * SLICE + 2 * PLANE;

    static constexpr u32 BE = 4 * L.channels * L.low_channels;
    static constexpr u32 G1 = L.low_channels ? BE + 4 * VECTOR : 0;
    static constexpr u32 BO = G1 + VECTOR + L.heads * HEAD;
    static constexpr u32 CHUNKS = BO + 2 * VECTOR;
    static constexpr u32 WM = CHUNKS + L.chunks() * CHUNK + VECTOR;

    Source base;

    D4R_DEVICE Source head(u32 a) const { return base + G1 + VECTOR + a * HEAD; }
    // b2 lies between the first two chunks.
    D4R_DEVICE Source chunk(u32 m) const { return base + CHUNKS + (m * CHUNK + (m ? VECTOR : 0)); }

    D4R_DEVICE Weights<L.low_channels / PLANE> we() const { return {base}; }
    D4R_DEVICE ChannelVector be() const { return {base + BE}; }
    D4R_DEVICE ChannelVector g1() const { return {base + G1}; }
    D4R_DEVICE HeadWeights wq(u32 a) const { return {head(a)}; }
    D4R_DEVICE HeadWeights wv(u32 a) const { return {head(a) + SLICE}; }
    D4R_DEVICE HalfTile score_bias(u32 a) const { return load_score_bias(head(a) + 2 * SLICE); }
    D4R_DEVICE Weights<1> wo(u32 a) const { return {head(a) + 2 * SLICE + SCORE_BIAS_BYTES}; }
    D4R_DEVICE ChannelVector bo() const { return {base + BO}; }
    D4R_DEVICE ChannelVector g2() const { return {base + BO + VECTOR}; }
    D4R_DEVICE Weights<L.planes()> w1(u32 m) const { return {chunk(m)}; }
    D4R_DEVICE ChannelVector b1(u32 m) const { return {chunk(m) + SLICE}; }
    D4R_DEVICE Weights<1> w2(u32 m) const { return {chunk(m) + SLICE + 2 * PLANE}; }
    D4R_DEVICE ChannelVector b2() const { return {base + CHUNKS + CHUNK}; }
    D4R_DEVICE Weights<4 * L.planes()> wm() const { return {base + WM}; }
    D4R_DEVICE ChannelVector bm() const { return {base + WM + 4 * L.channels * L.merged_channels}; }
};

} // namespace d4r::m
