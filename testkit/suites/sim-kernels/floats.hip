// Floating-point cases, compiled without contraction. `cases.h` says how they are run.
#include "cases.h"

template <typename T> BOTH u64 order(T a, T b) {
    return all(a<b, a <= b, a == b, a != b, a> b, a >= b, __builtin_islessgreater(a, b), __builtin_isunordered(a, b));
}
template <typename T> BOTH u64 not_order(T a, T b) {
    return all(!(a < b), !(a <= b), !(a > b), !(a >= b), !__builtin_islessgreater(a, b), !__builtin_isunordered(a, b));
}
template <typename T> BOTH u64 classes(T a) {
    return all(__builtin_isfpclass(a, 0x2a4), __builtin_isfpclass(a, 0x158), __builtin_isfpclass(a, 0x0cf));
}
template <typename T> BOTH u64 rounded(T a) {
    return all(EACH(floor, a), EACH(ceil, a), EACH(trunc, a), EACH(roundeven, a));
}
template <typename T> BOTH T low(T a, T b) { return EACH(minimumnum, a, b); }
template <typename T> BOTH T high(T a, T b) { return EACH(maximumnum, a, b); }
template <typename T> BOTH T lowest(T a, T b) { return EACH(minimum, a, b); }
template <typename T> BOTH T highest(T a, T b) { return EACH(maximum, a, b); }
template <typename T> BOTH u64 extremes(T a, T b, T c) {
    return all(low(a, b), high(a, c), lowest(b, c), highest(a, b));
}
// gfx11 passes a signalling NaN on, and before an instruction with three sources Clang 22 does not make it quiet.
template <typename T> BOTH T quiet(T a) {
#ifdef __GFX11__
    a = a != a ? T(__builtin_nan("")) : a;
    asm("" : "+v"(a));
#endif
    return a;
}
template <typename T> BOTH u64 extremes3(T a, T b, T c) {
    a = quiet(a), b = quiet(b), c = quiet(c);
    return all(low(low(a, b), c), high(high(a, b), c), lowest(lowest(a, b), c), highest(highest(a, b), c));
}
template <typename T> BOTH u64 clamps(T a, T b, T c) {
    return all(low(high(a, b), c), high(low(a, b), c), lowest(highest(a, b), c), highest(lowest(a, b), c));
}
template <typename T> BOTH T median(T a, T b, T c) {
    return a != a || b != b || c != c ? low(low(a, b), c) : high(low(a, b), low(high(a, b), c));
}
// Converts only what fits, since C++ leaves the rest undefined.
template <typename To, typename T> BOTH To fitted(T a, f64 from, f64 to) { return a > from && a < to ? To(a) : 0; }

// The product is exact in an f64, and the sum so much wider than an f16 that its own rounding never shows.
BOTH inline f16 fma16(f16 a, f16 b, f16 c) { return GPU_OR(EACH(fma, a, b, c), f16(f64(a) * f64(b) + f64(c))); }
BOTH inline f16x2 fma16(f16x2 a, f16x2 b, f16x2 c) {
    return GPU_OR(EACH(fma, a, b, c), (f16x2{fma16(a.x, b.x, c.x), fma16(a.y, b.y, c.y)}));
}
BOTH inline f32 fma32(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }

BOTH inline f16 toward_zero(f32 a) {
    const f16 nearest = a;
    return EACH(abs, f32(nearest)) > EACH(abs, a) ? as<f16>(u16(as<u16>(nearest) - 1)) : nearest;
}

BOTH inline f32 from_e4m3(u8 code) {
    const int exponent = code >> 3 & 15, fraction = code & 7;
    const f32 size = exponent ? __builtin_ldexpf(8 + fraction, exponent - 10) : __builtin_ldexpf(fraction, -9);
    return (code & 127) == 127 ? __builtin_nanf("") : code & 128 ? -size : size;
}

// By search: the first code that is at least as near as the next, with ties to the even one.
BOTH inline u32 to_e4m3(f32 a) {
    u32 code = 0;
    for (; code < 127; ++code) {
        const f32 between = (from_e4m3(code) + (code == 126 ? 480 : from_e4m3(code + 1))) / 2;
        if (EACH(abs, a) < between || (EACH(abs, a) == between && code % 2 == 0))
            break;
    }
    return code | as<u32>(a) >> 24 & 128;
}

template <typename T> BOTH u64 split(T a) {
    int exponent = 0;
    const T fraction = sizeof(T) == 8 ? __builtin_frexp(a, &exponent) : __builtin_frexpf(a, &exponent);
    return all(fraction, __builtin_isfinite(a) ? exponent : 0);
}

// With half registers, Clang 22 crashes on an fp8 conversion into a scalar value.
BOTH inline u32 in_lanes(u32 value) {
#ifdef __HIP_DEVICE_COMPILE__
    asm("" : "+v"(value));
#endif
    return value;
}

// Near enough for what the card only approximates: the value rounded to a few bits, from inputs far from a tie.
BOTH inline i32 coarse(f32 a) { return i32(EACH(roundeven, a * 64)); }
BOTH inline f32 small(const Input& a) { return f32(a.u % 61 + 1) / 16; }

// clang-format off
CASE(arithmetic32, a.f + b.f, a.f - c.f, b.f * c.f, 3.5f - a.f, -a.f * EACH(abs, b.f), c.f * 0.15915494f, b.f + 4)
CASE(arithmetic16, a.h + b.h, a.h - c.h, b.h * c.h, f16(3.5) - a.h, -a.h * EACH(abs, b.h), a.hh.y * f16(0.5))
CASE(arithmetic64, a.d + b.d, a.d - c.d, b.d * c.d, 3.5 - a.d, -a.d * EACH(abs, b.d), c.d * 2, b.d + 0.1)
CASE(fused32, fma32(a.f, b.f, c.f), fma32(a.f, 1.7f, b.f), fma32(b.f, c.f, 1.7f), fma32(-a.f, c.f, EACH(abs, b.f)))
CASE(fused16, fma16(a.h, b.h, c.h), fma16(a.h, f16(1.7), b.h), fma16(b.h, c.h, f16(1.7)), fma16(-a.hh.y, c.h, b.hh.y))
CASE(fused64, __builtin_fma(a.d, b.d, c.d), __builtin_fma(a.d, -b.d, a.d * b.d))
CASE(divide32, a.f / b.f, 1 / c.f)
CASE(divide16, a.h / b.h)
CASE(divide64, a.d / b.d, 1 / c.d)
CASE(roots, __builtin_sqrtf(a.f), __builtin_sqrt(b.d), EACH(sqrt, c.h))
CASE(order32, order(a.f, b.f), not_order(a.f, c.f), classes(a.f), a.f < 0 ? -b.f : EACH(abs, c.f))
CASE(order16, order(a.h, b.h), not_order(a.h, c.hh.y), classes(a.h), a.h < 0 ? -b.h : c.hh.y)
CASE(order64, order(a.d, b.d), not_order(a.d, c.d), classes(a.d))
CASE(rounding, rounded(a.f), rounded(b.h), rounded(c.d), __builtin_roundf(a.f), EACH(copysign, a.f, b.f))
CASE(extremes, extremes(a.f, b.f, c.f), extremes(a.h, b.h, c.h), extremes(a.d, b.d, c.d), extremes(a.hh, b.hh, c.hh))
CASE(extremes3, extremes3(a.f, b.f, c.f), extremes3(a.h, b.h, c.h))
CASE(clamps, clamps(a.f, b.f, c.f), clamps(a.h, b.h, c.h))
CASE(medians, GPU_OR(__builtin_amdgcn_fmed3f(quiet(a.f), quiet(b.f), quiet(c.f)), median(a.f, b.f, c.f)) + 0.0f,
     GPU_OR(f16(__builtin_amdgcn_fmed3h(quiet(a.h), quiet(b.h), quiet(c.h))), median(a.h, b.h, c.h)) + f16(0))
CASE(unit_clamp, EACH(min, EACH(max, a.f * b.f, 0.0f), 1.0f) + 0.0f,
     EACH(min, EACH(max, f16(a.h + c.h), f16(0)), f16(1)) + f16(0), EACH(min, EACH(max, b.d * c.d, 0.0), 1.0) + 0.0)
CASE(precisions, f16(a.f), f32(b.h), f32(b.hh.y), f32(c.d), f64(a.f), f16(c.d), f64(a.h))
CASE(from_integers, f32(a.u), f32(a.i), f64(b.u), f64(b.i), f16(c.w), f16(c.s), f32(a.U), f64(b.I))
CASE(from_bytes, f32(u8(a.u)), f32(u8(a.u >> 8)), f32(u8(a.u >> 16)), f32(a.u >> 24))
CASE(to_integers, fitted<i32>(a.f, -2e9, 2e9), fitted<u32>(a.f, 0, 4e9), fitted<i32>(b.d, -2e9, 2e9),
     fitted<u32>(b.d, 0, 4e9), fitted<i16>(c.h, -3e4, 3e4), fitted<u16>(c.h, 0, 65e3), fitted<i64>(a.f, -9e18, 9e18))
CASE(exponents, __builtin_ldexpf(a.f, b.s % 300), __builtin_ldexp(a.d, c.s % 2200))
CASE(exponents16, GPU_OR(f16(__builtin_ldexpf16(a.h, b.s % 50)), f16(__builtin_ldexpf(a.h, b.s % 50))))
CASE(fractions, split(b.f), split(c.d))
CASE(packed, a.hh + b.hh, a.hh - c.hh, b.hh * c.hh, fma16(a.hh, b.hh, c.hh))
CASE(packed_selects, a.hh.yx * b.hh.xx, f16x2{-a.hh.y, a.hh.x} + c.hh, a.hh * f16(2), b.hh + f16x2{1, 0},
     c.hh * f16x2{0, 4}, a.hh + f16x2{1.25, -7}, fma16(-a.hh, b.hh.yy, f16x2{0.5, 0.5}), f16x2{a.h + b.h, a.h * c.h})
CASE(mixed, fma32(a.h, b.f, c.hh.y), fma32(-f32(a.hh.y), 1, b.f), fma32(EACH(abs, f32(b.h)), c.h, 2),
     f16(fma32(a.f, b.h, c.f)), f16x2{f16(fma32(a.h, b.f, c.h)), f16(fma32(a.hh.y, c.f, b.hh.y))})
CASE(truncated, GPU_OR(as<f16x2>(__builtin_amdgcn_cvt_pkrtz(a.f, b.f)), (f16x2{toward_zero(a.f), toward_zero(b.f)})))
#ifndef __GFX11__
CASE(from_fp8, GPU_OR(__builtin_amdgcn_cvt_f32_fp8(a.u, 0), from_e4m3(a.u)),
     GPU_OR(__builtin_amdgcn_cvt_f32_fp8(a.u, 1), from_e4m3(a.u >> 8)),
     GPU_OR(__builtin_amdgcn_cvt_f32_fp8(a.u, 2), from_e4m3(a.u >> 16)),
     GPU_OR(__builtin_amdgcn_cvt_f32_bf8(a.u, 3), f32(as<f16>(u16(a.u >> 24 << 8)))),
     GPU_OR(__builtin_amdgcn_cvt_pk_f32_fp8(b.u, false), (f32x2{from_e4m3(b.u), from_e4m3(b.u >> 8)})),
     GPU_OR(__builtin_amdgcn_cvt_pk_f32_fp8(b.u, true), (f32x2{from_e4m3(b.u >> 16), from_e4m3(b.u >> 24)})))
CASE(to_fp8,
     GPU_OR(u32(__builtin_amdgcn_cvt_pk_fp8_f32(a.f, b.f / 64, in_lanes(c.u), false)),
            c.u >> 16 << 16 | to_e4m3(b.f / 64) << 8 | to_e4m3(a.f)),
     GPU_OR(u32(__builtin_amdgcn_cvt_pk_fp8_f32(a.f * 32, -b.f, in_lanes(c.u), true)),
            c.w | to_e4m3(-b.f) << 24 | to_e4m3(a.f * 32) << 16))
#endif
CASE(dot, GPU_OR(__builtin_amdgcn_fdot2(f16x2{f16(i8(a.u)), f16(i8(b.u))}, -f16x2{f16(i8(c.u)), 3}, a.s, false),
                 f32(a.s - i8(a.u) * i8(c.u) - 3 * i8(b.u))))
CASE(transcendental, coarse(__builtin_exp2f(small(a))), coarse(__builtin_log2f(small(b))),
     coarse(__builtin_expf(small(c))),
     coarse(GPU_OR(__builtin_amdgcn_rsqf(small(a)), 1 / __builtin_sqrtf(small(a)))),
     coarse(GPU_OR(__builtin_amdgcn_sinf(small(b)), __builtin_sin(small(b) * 6.283185307179586))),
     coarse(GPU_OR(__builtin_amdgcn_cosf(small(c)), __builtin_cos(small(c) * 6.283185307179586))),
     GPU_OR(__builtin_amdgcn_fractf(-small(a)), __builtin_ceilf(small(a)) - small(a)))
CASE(transcendental16, EACH(exp2, f16(small(a))), EACH(log2, f16(small(b))),
     GPU_OR(f16(__builtin_amdgcn_rsqh(c.h)), f16(1 / __builtin_sqrt(c.h))),
     GPU_OR(f16(__builtin_amdgcn_rcph(a.h)), f16(1) / a.h))
// clang-format on
