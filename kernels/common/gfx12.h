// RDNA4's matrix unit. A lane holds one part of a line, in a factor as in a result, and factors may be e4m3.
#pragma once

#include "fragment.h"

namespace d4r::wmma {

constexpr u32 line(u32 lane) { return lane % TILE; }
constexpr u32 part(u32 lane) { return lane / TILE; }
constexpr u32 lane_of(u32 line, u32 part) { return part * TILE + line; }

// The half-waves take turns at k in runs of four. Any order that A and B share gives the product, but only this one
// has the hardware sum in rising k.
constexpr u32 FACTORS_PER_LANE = 8;
constexpr u32 factor_k(u32 lane, u32 element) { return element / 4 * 8 + part(lane) * 4 + element % 4; }

// Where a result keeps each of A's lines, and the reverse.
constexpr u32 sum_row(u32 lane, u32 element) { return part(lane) * 8 + element; }
constexpr u32 row_part(u32 row) { return row / 8; }
constexpr u32 row_element(u32 row) { return row % 8; }

// Of one SIMD.
constexpr u32 REGISTERS = 1536;

using Factors = Tile;

D4R_DEVICE Factors factors(Tile tile) { return tile; }

// The same from a source that can give any `part` of the lane's line.
template <typename Parts> D4R_DEVICE Factors factors_of(u32 lane, Parts parts) { return parts(part(lane)); }

D4R_DEVICE Sums multiply_add(Factors a, Factors b, Sums c) {
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c);
}

// The hardware itself waits for a transcendental's result.
template <typename T> D4R_DEVICE T settled(T value) { return value; }

// The error of a sum of 16 products, over the sum of their magnitudes. docs/contributors/performance.md derives it.
constexpr f32 SUM_ERROR = 0x1p-20f;

// Planes of e4m3 values. Magnitudes above 464 do not convert, so limit them first.

#define D4R_MULTIPLIES_E4M3 1

using Rounded = Codes;
using Narrow = Codes;

constexpr u32 rounded_element(u32 word) { return coded_element(word); }

D4R_DEVICE Codes encode(Floats x) {
    return from_words<Codes>([&](u32 word) {
        const u32 e = coded_element(word);
        const f32 first = x[e];
        // Each conversion keeps half of its register. Starting from a dead value saves clearing one.
        const int low = __builtin_amdgcn_cvt_pk_fp8_f32(first, x[e + 1], __builtin_bit_cast(int, first), false);
        return __builtin_amdgcn_cvt_pk_fp8_f32(x[e + 2], x[e + 3], low, true);
    });
}
D4R_DEVICE Codes encode(Halves x) { return encode(widen(x)); }

D4R_DEVICE Floats decode_wide(Codes codes) {
    Floats x;
    D4R_EACH(word, 4) {
        const auto low = __builtin_amdgcn_cvt_pk_f32_fp8(codes[word], false);
        const auto high = __builtin_amdgcn_cvt_pk_f32_fp8(codes[word], true);
        const u32 e = coded_element(word);
        x[e] = low[0], x[e + 1] = low[1], x[e + 2] = high[0], x[e + 3] = high[1];
    }
    return x;
}
D4R_DEVICE Halves decode(Codes codes) { return truncate(decode_wide(codes)); }

template <typename Plane> D4R_DEVICE Rounded round_e4m3(Plane x) { return encode(x); }

D4R_DEVICE Narrow narrow(Codes codes) { return codes; }

// What a sum of such products starts from, to be as exact as it can.
constexpr f32 NARROW_START = 0;

D4R_DEVICE Sums multiply_add(Narrow a, Narrow b, Sums c) {
    using Bytes = Vector<int, 2>;
    c = __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12((Bytes)a.lo, (Bytes)b.lo, c);
    return __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12((Bytes)a.hi, (Bytes)b.hi, c);
}

} // namespace d4r::wmma
