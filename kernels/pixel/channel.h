// One channel's code to and from f32. Every result is exactly defined, so it is the same on every target.
#pragma once

#include "device.h"

// A product that the compiler fused into a later sum would round differently.
#pragma clang fp contract(off)

namespace d4r::pixel {

using u8 = unsigned char;
using u16 = unsigned short;

// The f32 nearest to `code / MAX`. The reciprocal in two parts gives that for every code, without a division.
template <u32 MAX> D4R_DEVICE f32 fraction_of(f32 code) {
    constexpr f32 high = 1.0 / MAX;
    constexpr f32 low = 1.0 / MAX - high;
    return __builtin_fmaf(code, high, code * low);
}

// The integer nearest to `MAX * x`, for x in [0, 1]. From 2^23 up an f32's last place is 1, so the one rounding of the
// fused sum, or of a product that large, is the wanted one.
template <u32 MAX> D4R_DEVICE u32 steps_of(f32 x) {
    constexpr f32 BIAS = 1 << 23;
    if (MAX > BIAS && x > 0.5f)
        return x * MAX;
    return __builtin_fmaf(x, MAX, BIAS) - BIAS;
}

// Limits to [0, 1]; a NaN becomes 0. Comparisons, because min and max treat signalling NaNs differently by target.
D4R_DEVICE f32 saturate(f32 x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

template <u32 BITS> constexpr u32 ONES = (1u << BITS) - 1;

// The decoders ignore the bits above their own.
template <u32 BITS> D4R_DEVICE f32 from_unorm(u32 code) { return fraction_of<ONES<BITS>>(code & ONES<BITS>); }
template <u32 BITS> D4R_DEVICE u32 to_unorm(f32 x) { return steps_of<ONES<BITS>>(saturate(x)); }

template <u32 BITS> D4R_DEVICE f32 from_snorm(u32 code) {
    constexpr int ONE = ONES<BITS - 1>;
    const int steps = static_cast<int>(code << (32 - BITS)) >> (32 - BITS);
    return fraction_of<ONE>(steps < -ONE ? -ONE : steps);
}

template <u32 BITS> D4R_DEVICE u32 to_snorm(f32 x) {
    const u32 steps = to_unorm<BITS - 1>(__builtin_fabsf(x));
    return (x < 0 ? -steps : steps) & ONES<BITS>;
}

// A stored NaN is always the quiet one with no sign or payload.
constexpr u32 NAN32 = 0x7FC00000;
constexpr u32 NAN16 = 0x7E00;

D4R_DEVICE f32 from_f32(u32 code) { return __builtin_bit_cast(f32, code); }
D4R_DEVICE u32 to_f32(f32 x) { return __builtin_isnan(x) ? NAN32 : __builtin_bit_cast(u32, x); }

D4R_DEVICE f32 from_f16(u32 code) { return __builtin_bit_cast(f16, static_cast<u16>(code)); }
D4R_DEVICE u32 to_f16(f32 x) { return __builtin_isnan(x) ? NAN16 : __builtin_bit_cast(u16, static_cast<f16>(x)); }

// The 11-bit and 10-bit floats are the leading bits of an f16 without its sign.
template <u32 BITS> D4R_DEVICE f32 from_ufloat(u32 code) { return from_f16((code & ONES<BITS>) << (15 - BITS)); }

// Direct3D truncates here, so a finite value never becomes infinite.
template <u32 BITS> D4R_DEVICE u32 to_ufloat(f32 x) {
    const u32 truncated = __builtin_bit_cast(u32, __builtin_amdgcn_cvt_pkrtz(x, 0));
    return (__builtin_isnan(x) ? NAN16 : x > 0 ? truncated : 0) >> (15 - BITS);
}

} // namespace d4r::pixel
