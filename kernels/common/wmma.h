// D = A * B + C on 16x16 tiles that are spread over one wave. This is the only header that knows which lane holds
// which element; gfx11 and gfx12 differ in that (docs/contributors/kernels.md has the table).
#pragma once

#include "device.h"

#if defined(__GFX11__) || defined(__GFX12__)
#define D4R_HAS_WMMA 1

namespace d4r::wmma {

constexpr u32 TILE = 16;

// A lane holds part of one line of a tile: a row of A, or a column of B, C and D.
constexpr u32 line(u32 lane) { return lane % TILE; }

#ifdef __GFX12__
// The half-waves take turns at k in runs of four. Any order that A and B share gives the product, but only this one
// has the hardware sum in rising k.
constexpr u32 FACTORS_PER_LANE = 8;
constexpr u32 factor_k(u32 lane, u32 element) { return element / 4 * 8 + lane / TILE * 4 + element % 4; }
constexpr u32 sum_row(u32 lane, u32 element) { return lane / TILE * 8 + element; }
#else
// Both half-waves hold every k, and must agree.
constexpr u32 FACTORS_PER_LANE = 16;
constexpr u32 factor_k(u32, u32 element) { return element; }
constexpr u32 sum_row(u32 lane, u32 element) { return element * 2 + lane / TILE; }
#endif
constexpr u32 SUMS_PER_LANE = 8;

using Factors = Vector<f16, FACTORS_PER_LANE>; // this lane's part of A or B
using Sums = Vector<f32, SUMS_PER_LANE>;       // this lane's part of C or D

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
    for (u32 element = 0; element < SUMS_PER_LANE; ++element)
        sums[element] = tile[sum_row(lane_id(), element) * pitch + line(lane_id())];
    return sums;
}

D4R_DEVICE void store_sums(f32* tile, u32 pitch, Sums sums) {
    for (u32 element = 0; element < SUMS_PER_LANE; ++element)
        tile[sum_row(lane_id(), element) * pitch + line(lane_id())] = sums[element];
}

// The whole wave must call this.
D4R_DEVICE Sums multiply_add(Factors a, Factors b, Sums c) {
#ifdef __GFX12__
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c);
#else
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c);
#endif
}

#ifdef __GFX12__
// Chained products. A fragment is a 16x16 f16 tile, addressed by line and k, that serves as A or as B. The lines are
// dealt to the lanes in the order in which a lane holds k, so `multiply_add(a, b, ...)`, once rounded, is again a
// fragment: its lines are b's and its k runs over a's lines. No value has to change lanes between two products.
using Fragment = Factors;
using Pair = Vector<f16, 2>; // one register of a fragment: an even k, and the next
constexpr u32 PAIRS = FACTORS_PER_LANE / 2;
constexpr u32 PARTS = 2; // the lanes that share a line

constexpr u32 part(u32 lane) { return lane / TILE; }

// A pair's first k is `part_k + pair_k`, and the two have no bit in common. Pairs that are 8 apart share two adjacent
// registers, because that is how DLSS stores its weights.
constexpr u32 part_k(u32 part) { return part * 4; }
constexpr u32 pair_k(u32 pair) { return pair % 2 * 8 + pair / 2 * 2; }
constexpr u32 fragment_line(u32 lane) { return part_k(lane / 8 % 2) | pair_k(lane / 2 % 4) | lane % 2; }

D4R_DEVICE Pair pair_of(Fragment fragment, u32 pair) {
    return __builtin_bit_cast(Pair, u32(__builtin_bit_cast(Vector<u32, PAIRS>, fragment)[pair]));
}

// The fragment whose pairs are `make(0)`, `make(1)` and so on.
template <typename Make> D4R_DEVICE Fragment from_pairs(Make make) {
    const auto word = [&](u32 pair) { return __builtin_bit_cast(u32, Pair(make(pair))); };
    return __builtin_bit_cast(Fragment, Vector<u32, PAIRS>{word(0), word(1), word(2), word(3)});
}

// The value of the other lane that holds this line. The whole wave must call this.
template <typename T> D4R_DEVICE T other_part(T value) {
    const u32 word = __builtin_bit_cast(u32, value);
    return __builtin_bit_cast(T, __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xFEDCBA98, true, false));
}

// Adds up each line by a fixed tree whose nodes all round: values whose k are 8 apart, then 2, then 4, then 1.
D4R_DEVICE f16 tree_sum(Fragment f) {
    const Pair own = (pair_of(f, 0) + pair_of(f, 1)) + (pair_of(f, 2) + pair_of(f, 3));
    const Pair both = own + other_part(own);
    return both[0] + both[1];
}

// `sums * scale + addend`, rounded to f16 by one instruction for each element. Clang would spend three. The low halves
// come first, so that no instruction waits for the one before it.
D4R_DEVICE Fragment round_sums(Sums sums, Fragment addend, f32 scale = 1) {
    Pair out[PAIRS];
    asm("v_fma_mixlo_f16 %0, %4, %16, %12 op_sel_hi:[0,0,1]\n"
        "v_fma_mixlo_f16 %1, %6, %16, %13 op_sel_hi:[0,0,1]\n"
        "v_fma_mixlo_f16 %2, %8, %16, %14 op_sel_hi:[0,0,1]\n"
        "v_fma_mixlo_f16 %3, %10, %16, %15 op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %0, %5, %16, %12 op_sel:[0,0,1] op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %1, %7, %16, %13 op_sel:[0,0,1] op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %2, %9, %16, %14 op_sel:[0,0,1] op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %3, %11, %16, %15 op_sel:[0,0,1] op_sel_hi:[0,0,1]"
        : "=&v"(out[0]), "=&v"(out[1]), "=&v"(out[2]), "=&v"(out[3])
        : "v"(sums[0]), "v"(sums[1]), "v"(sums[2]), "v"(sums[3]), "v"(sums[4]), "v"(sums[5]), "v"(sums[6]),
          "v"(sums[7]), "v"(pair_of(addend, 0)), "v"(pair_of(addend, 1)), "v"(pair_of(addend, 2)),
          "v"(pair_of(addend, 3)), "v"(scale));
    return from_pairs([&](u32 pair) { return out[pair]; });
}

// The reverse: `a + b` in f32, as the C of a product.
D4R_DEVICE Sums wide_sum(Fragment a, Fragment b) {
    Sums sums;
    for (u32 pair = 0; pair < PAIRS; ++pair) {
        const Pair x = pair_of(a, pair), y = pair_of(b, pair);
        f32 low, high;
        asm("v_fma_mix_f32 %0, %1, 1.0, %2 op_sel_hi:[1,0,1]" : "=v"(low) : "v"(x), "v"(y));
        asm("v_fma_mix_f32 %0, %1, 1.0, %2 op_sel:[1,0,1] op_sel_hi:[1,0,1]" : "=v"(high) : "v"(x), "v"(y));
        sums[2 * pair] = low, sums[2 * pair + 1] = high;
    }
    return sums;
}
#endif

} // namespace d4r::wmma

#endif
