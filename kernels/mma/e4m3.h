// Pairs of e4m3 values, in the low 16 bits of a word, to and from wider types. RDNA4 has instructions for this.
// A result's upper bits mean nothing: for zeros LLVM would add a `range` attribute, which older versions refuse.
#pragma once

#include "device.h"

namespace d4r::e4m3 {

using Halves = Vector<f16, 2>;

constexpr f32 LARGEST = 448;

#ifdef __GFX12__

// The pair in the word's low or high half. Every e4m3 is an f16, so the direction of rounding does not matter.
template <bool HIGH> D4R_DEVICE u32 halves(u32 bytes) {
    const auto floats = __builtin_amdgcn_cvt_pk_f32_fp8(bytes, HIGH);
    return __builtin_bit_cast(u32, __builtin_amdgcn_cvt_pkrtz(floats[0], floats[1]));
}

D4R_DEVICE f32 clamped(f32 x) { return __builtin_amdgcn_fmed3f(x, -LARGEST, LARGEST); }
D4R_DEVICE f32 clamped(f16 x) { return __builtin_amdgcn_fmed3h(x, f16(-LARGEST), f16(LARGEST)); }

// As `cvt.rn.satfinite`. The instruction gives 0xFF for a NaN, but the wanted 0x7F for an overflow.
template <typename T> D4R_DEVICE u32 pair(T low, T high) {
    const auto ready = [](T x) { return x != x ? 4 * LARGEST : clamped(x); };
    return __builtin_amdgcn_cvt_pk_fp8_f32(ready(low), ready(high), 0, false);
}

#else

// In f16's fields the same bits are 256 times too small.
template <bool HIGH> D4R_DEVICE u32 halves(u32 word) {
    const u32 bytes = __builtin_amdgcn_perm(0, word, HIGH ? 0x0C030C02 : 0x0C010C00);
    const u32 magnitude = bytes & 0x007F007F;
    const u32 nan = (magnitude + 0x00010001 & 0x00800080) << 7;
    const u32 small = magnitude << 7 | nan | (bytes & 0x00800080) << 8;
    return __builtin_bit_cast(u32, __builtin_bit_cast(Halves, small) * f16(256));
}

// Adding 2^20 times the value's power of two, at least 2^-6, rounds it to three fraction bits, which are then the sum's
// last. A carry out of them raises the exponent, as it should. The limits compare bits, since LLVM 22 crashes on a
// float minimum in a `strictfp` caller.
D4R_DEVICE u32 pair(f32 low, f32 high) {
    const auto bits = [](f32 x) { return __builtin_bit_cast(u32, x); };
    const auto value = [](u32 bits) { return __builtin_bit_cast(f32, bits); };
    const auto code = [&](f32 x) -> u32 {
        const u32 magnitude = bits(__builtin_fabsf(x)), size = __builtin_elementwise_min(magnitude, bits(LARGEST));
        const u32 exponent = __builtin_elementwise_max(size, bits(0x1p-6f)) >> 23;
        const u32 steps = bits(value(size) + value((exponent + 20) << 23)) & 0x1F;
        return magnitude > bits(__builtin_inff()) ? 0x7F : ((exponent - 121) * 8 + steps) | (bits(x) >> 24 & 0x80);
    };
    // With a shift, Clang would note the result's range in an attribute that ZLUDA's LLVM does not know.
    return __builtin_amdgcn_perm(code(high), code(low), 0x0C0C0400);
}

#endif

} // namespace d4r::e4m3
