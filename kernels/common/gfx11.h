// The matrix unit of RDNA3 and 3.5. A lane holds one part of a result's line, but the whole of a factor's, so both
// half-waves hold the same factors. There is no e4m3: such values are f16 here, which holds them exactly.
#pragma once

#include "fragment.h"

namespace d4r::wmma {

constexpr u32 line(u32 lane) { return lane % TILE; }
constexpr u32 part(u32 lane) { return lane / TILE; }
constexpr u32 lane_of(u32 line, u32 part) { return part * TILE + line; }

constexpr u32 FACTORS_PER_LANE = 16;
constexpr u32 factor_k(u32, u32 element) { return element; }

// Where a result keeps each of A's lines, and the reverse.
constexpr u32 sum_row(u32 lane, u32 element) { return element * 2 + part(lane); }
constexpr u32 row_part(u32 row) { return row % 2; }
constexpr u32 row_element(u32 row) { return row / 2; }

// Of one SIMD.
#if defined(__gfx1100__) || defined(__gfx1101__) || defined(__gfx1151__)
constexpr u32 REGISTERS = 1536;
#else
constexpr u32 REGISTERS = 1024;
#endif

using Factors = Vector<f16, FACTORS_PER_LANE>;

// From a source that can give any `part` of the lane's line.
template <typename Parts> D4R_DEVICE Factors factors_of(u32, Parts parts) { return join(parts(0), parts(1)); }

// The LDS unit fetches each part from the right lane, so nothing is selected.
D4R_DEVICE Factors factors(Tile tile) {
    return factors_of(lane_id(), [&](u32 part) {
        const u32 address = 4 * lane_of(line(lane_id()), part);
        return from_words<Tile>([&](u32 word) { return __builtin_amdgcn_ds_bpermute(address, words_of(tile)[word]); });
    });
}

D4R_DEVICE Sums multiply_add(Factors a, Factors b, Sums c) {
    return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c);
}

// A transcendental's result, safe to read in inline assembly. gfx1100 to gfx1103 do not wait for one by themselves,
// and Clang adds the wait only for the readers that it can see.
template <typename T> D4R_DEVICE T settled(T value) {
    asm("s_waitcnt_depctr 0xfff" : "+v"(value));
    return value;
}

// The error of a sum of 16 products, over the sum of their magnitudes. docs/contributors/performance.md derives half
// of it, with too little to spare for a model that no card of ours has checked.
constexpr f32 SUM_ERROR = 0x1p-19f;

// Planes of e4m3 values. Magnitudes above 464 do not convert, so limit them first.

#define D4R_MULTIPLIES_E4M3 0

using Rounded = Halves;
struct Narrow {
    Factors lo, hi;
};

constexpr u32 rounded_element(u32 word) { return 2 * word; }

// Adding 192 times x's power of two leaves just e4m3's three fraction bits, with ties to even. A zero loses its sign.
D4R_DEVICE Rounded round_e4m3(Halves x) {
    constexpr f16 SMALLEST_NORMAL = 0x1p-6;
    const Halves power = at_least(packed(__builtin_bit_cast(Halves, words_of(x) & 0x7C007C00)), SMALLEST_NORMAL);
    return fused(power, (Halves)-192, fused(power, (Halves)192, x));
}
D4R_DEVICE Rounded round_e4m3(Floats x) { return round_e4m3(truncate(x)); }

// In f16's fields, a code's bits stand for a value that is this much smaller.
constexpr f16 CODE_SCALE = 256;

D4R_DEVICE Codes encode(Halves x) {
    const auto high_bytes = (words_of(round_e4m3(x) * (1 / CODE_SCALE)) << 1 & 0x7FFF7FFF) | (words_of(x) & 0x80008000);
    return from_words<Codes>([&](u32 word) {
        const u32 pair = coded_element(word) / 2;
        return __builtin_amdgcn_perm(high_bytes[pair + 1], high_bytes[pair], 0x07050301);
    });
}
D4R_DEVICE Codes encode(Floats x) { return encode(truncate(x)); }

D4R_DEVICE Halves decode(Codes codes) {
    return from_words<Halves>([&](u32 pair) {
        const u32 word = codes[pair / PAIRS + pair % PAIRS / 2 * 2];
        const u32 high_bytes = __builtin_amdgcn_perm(word, word, pair % 2 ? 0x030C020C : 0x010C000C);
        const u32 shifted = __builtin_bit_cast(u32, __builtin_bit_cast(Vector<short, 2>, high_bytes) >> 1);
        return __builtin_bit_cast(HalfPair, shifted & 0xBF80BF80) * CODE_SCALE;
    });
}
D4R_DEVICE Floats decode_wide(Codes codes) { return widen(decode(codes)); }

D4R_DEVICE Narrow narrow(Rounded x) { return {factors(x.lo), factors(x.hi)}; }
D4R_DEVICE Narrow narrow(Codes codes) { return narrow(decode(codes)); }

// The unit errs a little even where f32 could hold the sum, and that breaks ties in the next rounding. While a sum
// stays between 32 and 64 its last bit is 2^-18, of which every product is a multiple, so the errors round away.
constexpr f32 NARROW_START = 48;

D4R_DEVICE Sums multiply_add(Narrow a, Narrow b, Sums c) {
    return multiply_add(a.hi, b.hi, multiply_add(a.lo, b.lo, c));
}

} // namespace d4r::wmma
