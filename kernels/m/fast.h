// The fast arithmetic: values stay in f32 between the roundings to e4m3, and P/V is a plain matrix product.
#pragma once

#include "numbers.h"

namespace d4r::m {

using Values = Floats;

D4R_DEVICE Values from_halves(Halves x) { return widen(x); }
D4R_DEVICE Values from_codes(Codes x) { return decode_wide(x); }
D4R_DEVICE Halves to_halves(Values x) { return truncate(x); }

// One step of a chain. `product(start)` adds 32 terms to `start`.
template <typename Product> D4R_DEVICE Values step(Values sum, Product product) {
    sum = product(sum);
    if constexpr (!D4R_MULTIPLIES_E4M3)
        finish(sum), keep_order();
    return sum;
}
template <typename Product> D4R_DEVICE void step_in_place(Values& sum, Product product) { sum = step(sum, product); }

// The sum passes through f16, so that a token which overflows the strict norm gives zero here too.
template <u32 PLANES> D4R_DEVICE f32 norm_scale(const Values (&x)[PLANES]) {
    Values squares = x[0] * x[0];
    D4R_EACH(plane, PLANES - 1)
        squares = fused(x[plane + 1], x[plane + 1], squares);
    const auto eight = squares.lo + squares.hi;
    const auto four = eight.lo + eight.hi;
    const auto two = four.lo + four.hi;
    return inverse_length((f16)add_parts(two.x + two.y));
}

D4R_DEVICE Rounded normalise(Values x, f32 scale, Halves gain) {
    return round_e4m3(limited(wide_product(x * scale, gain), E4M3_MAX));
}

D4R_DEVICE Rounded attend(Halves values, Tile shares) {
    return round_e4m3(limited(blend(factors(values.lo), factors(values.hi), factors(shares)), E4M3_MAX));
}

// As in strict.h, with each multiply and add fused. Packed f16 halves the work, up to a conversion that wants f32.
D4R_DEVICE Rounded activate(Values sums) {
    const Halves z = truncate(sums);
    const Halves slope = fused(at_most(magnitude(z), 2), (Halves)-GELU_SLOPE, (Halves)GELU_OFFSET);
    const Halves value = at_most(z, E4M3_MAX), gate = within_unit(fused(z, slope, (Halves)0.5));
    return D4R_MULTIPLIES_E4M3 ? round_e4m3(wide_product(value, gate)) : round_e4m3(value * gate);
}

} // namespace d4r::m
