// NVIDIA's matrix steps on RDNA4's WMMA, for translated kernels. This becomes bitcode that patched ZLUDA links in;
// runtime/ptx/src/rewrite/library/bitcode.ptx declares the same functions. The whole wave must call each step.
//
// In NVIDIA's layout lane 4g + t holds part t of line g in one register, and part t of line g + 8 in the next. In
// AMD's, lane x + 16h holds parts 2h and 2h + 1 of line x. A line is a row of A, C or D, or a column of B. We compute
// D's transpose, since WMMA then leaves neighbours within a row in one lane, as NVIDIA packs them.

#include "e4m3.h"
#include "wmma.h"

#ifndef __GFX12__
#error "this needs the WMMA layout of gfx12"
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

// Parts 2h and 2h + 1 of line `g` in the lanes' register `which`. Two lanes want one register each from the same two
// lanes, so in each of two rounds the odd source offers one register and the even source the other.
D4R_DEVICE Pair gather(u32 lane, Pair registers, u32 g, u32 which) {
    const Pair offered = swapped_if(lane % 2, registers);
    const u32 source = 4 * g + lane / 16 * 2 + which;
    return swapped_if(which, Pair{from_lane(source, offered.x), from_lane(source ^ 1, offered.y)});
}

// Sixteen rows, from NVIDIA's layout to AMD's.
D4R_DEVICE Pair rows(u32 lane, Pair registers) { return gather(lane, registers, lane % 8, lane / 8 % 2); }

// The way back.
D4R_DEVICE Pair to_nvidia(u32 lane, Pair parts) {
    const Pair offered = swapped_if(lane / 8 % 2, parts);
    const u32 source = lane / 4 + lane % 2 * 8 + lane / 2 % 2 * 16;
    return swapped_if(lane % 2, Pair{from_lane(source, offered.x), from_lane(source ^ 8, offered.y)});
}

// A half-wave gets the sums of eight of WMMA's lines. B's columns take the first four of them, and those of a second B
// the others.
D4R_DEVICE u32 column_of(u32 lane) { return lane / 8 % 2 * 4 + lane % 4; }

D4R_DEVICE Pair columns(u32 lane, u32 b) {
    const u32 source = 4 * column_of(lane) + lane / 16 * 2;
    return {from_lane(source, b), from_lane(source + 1, b)};
}

D4R_DEVICE Pair columns(u32 lane, u32 b, u32 second_b) {
    return gather(lane, Pair{b, second_b}, column_of(lane), lane / 4 % 2);
}

D4R_DEVICE Factors rows(u32 lane, Quad a) { return bits_as<Factors>(joined(rows(lane, a.xy), rows(lane, a.zw))); }
D4R_DEVICE Factors columns(u32 lane, Pair b) {
    return bits_as<Factors>(joined(columns(lane, b.x), columns(lane, b.y)));
}

D4R_DEVICE Sums widened(Pair first, Pair second = {}) {
    return __builtin_convertvector(bits_as<Factors>(joined(first, second)), Sums);
}

D4R_DEVICE Quad rounded(Sums sums) { return bits_as<Quad>(__builtin_convertvector(sums, Factors)); }

D4R_DEVICE Factors halves(Pair bytes) {
    return bits_as<Factors>(Quad{e4m3::halves<false>(bytes.x), e4m3::halves<true>(bytes.x),
                                 e4m3::halves<false>(bytes.y), e4m3::halves<true>(bytes.y)});
}

template <bool NATIVE> D4R_DEVICE Sums add_bytes(Pair b, Pair a, Sums sums) {
    using Bytes = Vector<int, 2>;
    if constexpr (NATIVE)
        return __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(bits_as<Bytes>(b), bits_as<Bytes>(a), sums);
    return wmma::multiply_add(halves(b), halves(a), sums);
}

template <bool NATIVE> D4R_DEVICE Pair e4m3_step(u32 lane, Quad a, Pair b, Pair c) {
    Sums sums = widened(rows(lane, c));
    sums = add_bytes<NATIVE>(columns(lane, b.x), rows(lane, a.xy), sums);
    sums = add_bytes<NATIVE>(columns(lane, b.y), rows(lane, a.zw), sums);
    return to_nvidia(lane, rounded(sums).xy);
}

} // namespace

// mma.m16n8k16 with f16 sums.
D4R_EXPORT Pair d4r_mma_f16(u32 lane, Quad a, Pair b, Pair c) {
    return to_nvidia(lane, rounded(wmma::multiply_add(columns(lane, b), rows(lane, a), widened(rows(lane, c)))).xy);
}

// mma.m16n8k16 with f32 sums. Even and odd columns are in registers of their own.
D4R_EXPORT Quad d4r_mma_f32(u32 lane, Quad a, Pair b, Quad c) {
    const Pair even = rows(lane, c.xz), odd = rows(lane, c.yw);
    const Vector<u32, 8> start = {even.x, odd.x, even.y, odd.y};
    const Quad sums = bits_as<Quad>(wmma::multiply_add(columns(lane, b), rows(lane, a), bits_as<Sums>(start)).lo);
    return joined(to_nvidia(lane, sums.xz), to_nvidia(lane, sums.yw)).xzyw;
}

// mma.m16n8k32 with e4m3 factors and f16 sums.
D4R_EXPORT Pair d4r_mma_e4m3(u32 lane, Quad a, Pair b, Pair c) { return e4m3_step<false>(lane, a, b, c); }
D4R_EXPORT Pair d4r_mma_e4m3_native(u32 lane, Quad a, Pair b, Pair c) { return e4m3_step<true>(lane, a, b, c); }

// wmma.m16n16k16 with f16 sums: two steps that share A, in one instruction.
D4R_EXPORT Quad d4r_wmma_f16(u32 lane, Quad a, Quad b, Quad c) {
    const Factors both = bits_as<Factors>(joined(columns(lane, b.x, b.z), columns(lane, b.y, b.w)));
    const Quad sums = rounded(wmma::multiply_add(both, rows(lane, a), widened(rows(lane, c.xy), rows(lane, c.zw))));
    return joined(to_nvidia(lane, sums.xy), to_nvidia(lane, sums.zw));
}

// cvt between e4m3x2 and f32 or f16x2. These concern only their own lane.
D4R_EXPORT u32 d4r_e4m3_of_floats(f32 high, f32 low) { return e4m3::pair(low, high); }
D4R_EXPORT u32 d4r_e4m3_of_halves(u32 halves) {
    const e4m3::Halves both = bits_as<e4m3::Halves>(halves);
    return e4m3::pair(both.x, both.y);
}
D4R_EXPORT u32 d4r_halves_of_e4m3(u32 pair) { return e4m3::halves<false>(pair); }
