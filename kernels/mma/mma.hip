// NVIDIA's matrix steps on AMD's WMMA, for translated kernels. This becomes bitcode that patched ZLUDA links in;
// runtime/ptx/src/rewrite/library/bitcode.ptx declares the same functions. The whole wave must call each step.
//
// In NVIDIA's layout lane 4g + t holds part t of line g in one register, and part t of line g + 8 in the next. In
// ours, each of a line's two lanes holds a half h of it: parts 2h and 2h + 1. A line is a row of A, C or D, or a column
// of B. We compute D's transpose, since WMMA then leaves neighbours within a row in one lane, as NVIDIA packs them.

#include "e4m3.h"
#include "wmma.h"

#ifndef D4R_HAS_WMMA
#error "this needs a matrix unit: gfx11 or gfx12"
#endif

#define D4R_EXPORT extern "C" __attribute__((always_inline, visibility("hidden")))

namespace {

using namespace d4r;
using wmma::Factors;
using wmma::Sums;
using Pair = Vector<u32, 2>;
using Quad = Vector<u32, 4>;

template <typename To, typename From> D4R_DEVICE To bits_as(From value) { return __builtin_bit_cast(To, value); }

D4R_DEVICE u32 from_lane(u32 lane, u32 value) { return __builtin_amdgcn_ds_bpermute(lane * 4, value); }
D4R_DEVICE Pair swapped_if(bool condition, Pair pair) { return condition ? pair.yx : pair; }
D4R_DEVICE Quad joined(Pair first, Pair second) { return {first.x, first.y, second.x, second.y}; }

// Half `h` of line `g` in the lanes' register `which`. Two lanes want one register each from the same two lanes, so in
// each of two rounds the odd source offers one register and the even source the other.
D4R_DEVICE Pair gather(u32 lane, Pair registers, u32 g, u32 which, u32 h) {
    const Pair offered = swapped_if(lane % 2, registers);
    const u32 source = 4 * g + 2 * h + which;
    return swapped_if(which, Pair{from_lane(source, offered.x), from_lane(source ^ 1, offered.y)});
}

// Sixteen rows, from NVIDIA's layout to ours.
D4R_DEVICE Pair rows(u32 lane, Pair registers, u32 h) {
    return gather(lane, registers, wmma::line(lane) % 8, wmma::line(lane) / 8, h);
}
D4R_DEVICE Pair rows(u32 lane, Pair registers) { return rows(lane, registers, wmma::part(lane)); }

// The way back.
D4R_DEVICE Pair to_nvidia(u32 lane, Pair parts) {
    const Pair offered = swapped_if(wmma::line(lane) / 8, parts);
    const auto source = [&](u32 which) { return wmma::lane_of(lane / 4 + which * 8, lane / 2 % 2); };
    return swapped_if(lane % 2,
                      Pair{from_lane(source(lane % 2), offered.x), from_lane(source(1 - lane % 2), offered.y)});
}

// A lane gets the sums of eight of WMMA's lines. B's columns take the first four of them, and those of a second B the
// others.
D4R_DEVICE u32 column_of(u32 lane) {
    return wmma::row_part(wmma::line(lane)) * 4 + wmma::row_element(wmma::line(lane)) % 4;
}

D4R_DEVICE Pair columns(u32 lane, u32 b, u32 h) {
    const u32 source = 4 * column_of(lane) + 2 * h;
    return {from_lane(source, b), from_lane(source + 1, b)};
}

D4R_DEVICE Pair columns(u32 lane, Pair both, u32 h) {
    return gather(lane, both, column_of(lane), wmma::row_element(wmma::line(lane)) / 4, h);
}

// `half(h)` gives four registers of f16.
template <typename Half> D4R_DEVICE Factors factors(u32 lane, Half half) {
    return wmma::factors_of(lane, [&](u32 h) { return bits_as<Tile>(half(h)); });
}

D4R_DEVICE Factors a_factors(u32 lane, Quad a) {
    return factors(lane, [&](u32 h) { return joined(rows(lane, a.xy, h), rows(lane, a.zw, h)); });
}

// The first and the last eight k, of one B or of two.
template <typename B> D4R_DEVICE Factors b_factors(u32 lane, B first, B last) {
    return factors(lane, [&](u32 h) { return joined(columns(lane, first, h), columns(lane, last, h)); });
}

D4R_DEVICE Sums widened(Pair first, Pair second = {}) {
    return __builtin_convertvector(bits_as<Tile>(joined(first, second)), Sums);
}

D4R_DEVICE Quad rounded(Sums sums) { return bits_as<Quad>(__builtin_convertvector(sums, Tile)); }

D4R_DEVICE Quad halves(Pair bytes) {
    return {e4m3::halves<false>(bytes.x), e4m3::halves<true>(bytes.x), e4m3::halves<false>(bytes.y),
            e4m3::halves<true>(bytes.y)};
}

template <bool NATIVE> D4R_DEVICE Sums add_bytes(u32 lane, u32 b, Pair a, Sums sums) {
#if D4R_MULTIPLIES_E4M3
    using Bytes = Vector<int, 2>;
    if constexpr (NATIVE)
        return __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(bits_as<Bytes>(columns(lane, b, wmma::part(lane))),
                                                                    bits_as<Bytes>(rows(lane, a)), sums);
#endif
    return wmma::multiply_add(factors(lane, [&](u32 h) { return halves(columns(lane, b, h)); }),
                              factors(lane, [&](u32 h) { return halves(rows(lane, a, h)); }), sums);
}

template <bool NATIVE> D4R_DEVICE Pair e4m3_step(u32 lane, Quad a, Pair b, Pair c) {
    Sums sums = widened(rows(lane, c));
    sums = add_bytes<NATIVE>(lane, b.x, a.xy, sums);
    sums = add_bytes<NATIVE>(lane, b.y, a.zw, sums);
    return to_nvidia(lane, rounded(sums).xy);
}

D4R_DEVICE Sums f16_step(u32 lane, Quad a, Pair b, Sums sums) {
    return wmma::multiply_add(b_factors<u32>(lane, b.x, b.y), a_factors(lane, a), sums);
}

} // namespace

// mma.m16n8k16 with f16 sums.
D4R_EXPORT Pair d4r_mma_f16(u32 lane, Quad a, Pair b, Pair c) {
    return to_nvidia(lane, rounded(f16_step(lane, a, b, widened(rows(lane, c)))).xy);
}

// mma.m16n8k16 with f32 sums. Even and odd columns are in registers of their own.
D4R_EXPORT Quad d4r_mma_f32(u32 lane, Quad a, Pair b, Quad c) {
    const Pair even = rows(lane, c.xz), odd = rows(lane, c.yw);
    const Vector<u32, 8> start = {even.x, odd.x, even.y, odd.y};
    const Quad sums = bits_as<Quad>(f16_step(lane, a, b, bits_as<Sums>(start)).lo);
    return joined(to_nvidia(lane, sums.xz), to_nvidia(lane, sums.yw)).xzyw;
}

// mma.m16n8k32 with e4m3 factors and f16 sums. Without instructions for e4m3, the two are the same.
D4R_EXPORT Pair d4r_mma_e4m3(u32 lane, Quad a, Pair b, Pair c) { return e4m3_step<false>(lane, a, b, c); }
D4R_EXPORT Pair d4r_mma_e4m3_native(u32 lane, Quad a, Pair b, Pair c) { return e4m3_step<true>(lane, a, b, c); }

// wmma.m16n16k16 with f16 sums: two steps that share A, in one instruction.
D4R_EXPORT Quad d4r_wmma_f16(u32 lane, Quad a, Quad b, Quad c) {
    const Factors both = b_factors<Pair>(lane, b.xz, b.yw);
    const Quad sums =
        rounded(wmma::multiply_add(both, a_factors(lane, a), widened(rows(lane, c.xy), rows(lane, c.zw))));
    return joined(to_nvidia(lane, sums.xy), to_nvidia(lane, sums.zw));
}

// cvt between e4m3x2 and f32 or f16x2. These concern only their own lane.
D4R_EXPORT u32 d4r_e4m3_of_floats(f32 high, f32 low) { return e4m3::pair(low, high); }
D4R_EXPORT u32 d4r_e4m3_of_halves(u32 halves) {
    const e4m3::Halves both = bits_as<e4m3::Halves>(halves);
    return e4m3::pair(both.x, both.y);
}
D4R_EXPORT u32 d4r_halves_of_e4m3(u32 pair) { return e4m3::halves<false>(pair); }
