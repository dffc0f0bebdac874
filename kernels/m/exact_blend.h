// P/V with the result of the exact sum, rounded to f16 and then to e4m3. The matrix unit gives an estimate and a bound
// on its error; a channel is summed exactly only if the two ends round differently. docs/contributors/performance.md
// derives the bound.
#pragma once

#include "numbers.h"

namespace d4r::m {

constexpr f16 SMALLEST_NORMAL = from_bits(0x0400);

// The sum over the token's lanes of a * b, in a form that rounds to the same e4m3 value through f16.
D4R_DEVICE f32 exact_dot(Tile a, Tile b) {
    // A term is exact in f32, below 2^17 and a multiple of 2^-48. It splits into three digits of base 2^24.
    int digits[3] = {};
    D4R_EACH(i, ELEMENTS) {
        f32 rest = (f32)a[i] * (f32)b[i];
        D4R_EACH(place, 3) {
            const int digit = (int)rest;
            digits[place] += digit;
            rest = (rest - (f32)digit) * 0x1p24f;
        }
    }
    D4R_EACH(place, 3)
        digits[place] = add_parts(digits[place]);

    // Round to odd, which keeps the side of every coarser boundary: to 2^-25 first, and to 2^-13 if f32 needs it.
    const auto to_odd = [](auto n, u32 bits) { return n >> bits | ((n & ((1 << bits) - 1)) != 0); };
    const long long sum = digits[0] * (1ll << 25) + digits[1] * 2 + to_odd(digits[2], 23);
    const bool fits = -(1 << 24) < sum && sum < 1 << 24;
    return fits ? (f32)(int)sum * 0x1p-25f : (f32)(int)to_odd(sum, 12) * 0x1p-13f;
}

// The sign of a zero may differ from the definition's. The next product cannot tell.
D4R_DEVICE Rounded exact_blend(Halves values, Tile shares) {
    const Factors first = factors(values.lo), second = factors(values.hi), p = factors(shares);
    const Floats estimate = limited(blend(first, second, p), E4M3_MAX);
    // The hardware aligns a subnormal factor as if it were the smallest normal one.
    const Floats size = blend(magnitude(first), magnitude(second), at_least(p, SMALLEST_NORMAL));
    Rounded low = round_e4m3(rounded_sum(size, opaque(-wmma::SUM_ERROR), estimate));
    Rounded high = round_e4m3(rounded_sum(size, opaque(wmma::SUM_ERROR), estimate));

    for (u32 channel; (channel = differing_channel(low, high)) != PLANE;) {
        const f16 exact = (f16)limited(exact_dot(values_in(values, channel), shares), E4M3_MAX);
        low = with_channel(low, channel, exact);
        high = with_channel(high, channel, exact);
    }
    return low;
}

} // namespace d4r::m
