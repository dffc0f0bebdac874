// M's constants, and the operations that both arithmetics use.
#pragma once

#include "layers.h"

namespace d4r::m {

constexpr f16 NORM_EPSILON = from_bits(0x0800);
constexpr f16 SCORE_SCALE = from_bits(0x2466);
constexpr f16 SCORE_LIMIT = from_bits(0x3873);
constexpr f16 SCORE_LINEAR = from_bits(0x3B6B);
constexpr f16 SCORE_OFFSET = from_bits(0x3D80);
constexpr f16 GELU_OFFSET = from_bits(0x3698);
constexpr f16 GELU_SLOPE = from_bits(0x2D30);
constexpr f16 MERGE_LIMIT = from_bits(0x4648);
constexpr f16 E4M3_MAX = 448;

// Only scalar work and loads may move across this. Otherwise Clang starts a whole chain's products at once, and spills.
// Widened weights in LDS are too large to load ahead.
D4R_DEVICE void keep_order() {
    constexpr int SCALAR = 0x4, GLOBAL = 0x10 | 0x20, LDS_READ = 0x100;
    __builtin_amdgcn_sched_barrier(SCALAR | GLOBAL | (D4R_MULTIPLIES_E4M3 ? LDS_READ : 0));
}

// The first level of the rounded trees, which adds the values whose k differ in bit 1. `add_line` takes bits 2, 3 and
// 0.
D4R_DEVICE Vector<f16, 4> add_bit_1(Tile tile) { return tile.s0145 + tile.s2367; }

// The share that each token (a line) takes of each other.
D4R_DEVICE Tile attention_shares(Narrow queries, Tile bias) {
    const auto add = [&](Sums start) { return multiply_add(queries, queries, start); };
    const Tile scores = round_sums(FAST ? add(Sums{}) : terms_of<Sums>(add), bias);
    const Tile t = limited(scores * SCORE_SCALE, SCORE_LIMIT);
    const Tile p = fused(t, fused(t, -t, (Tile)SCORE_LINEAR), (Tile)SCORE_OFFSET);
    // The shift leaves a bit of p's exponent in the sign, so these are the powers negated. The division cancels that.
    const auto powers = (Tile)((Vector<unsigned short, ELEMENTS>)p << 5);
    const auto sums = add_bit_1(powers);
    return times(powers, (f16)__builtin_amdgcn_rcpf(add_line(sums.lo, sums.hi)));
}

// In f32 these reciprocals round to the correct f16. An infinite sum gives zero.
D4R_DEVICE f32 inverse_length(f16 sum_of_squares) { return __builtin_amdgcn_rsqf(sum_of_squares + NORM_EPSILON); }

} // namespace d4r::m
