// The strict arithmetic: values are f16, and every operator is one rounding of docs/contributors/m-network.md.
#pragma once

#include "exact_blend.h"

namespace d4r::m {

using Values = Halves;

D4R_DEVICE Values from_halves(Halves x) { return x; }
D4R_DEVICE Values from_codes(Codes x) { return decode(x); }
D4R_DEVICE Halves to_halves(Values x) { return x; }

// One step of a chain. `product(start)` adds 32 terms to `start`.
template <typename Product> D4R_DEVICE Values step(Values sum, Product product) {
    const Floats terms = terms_of<Floats>(product);
    sum = join(round_sums(terms.lo, sum.lo), round_sums(terms.hi, sum.hi));
    keep_order();
    return sum;
}

// The same for a sum that a loop carries.
template <typename Product> D4R_DEVICE void step_in_place(Values& sum, Product product) {
    const Floats terms = terms_of<Floats>(product);
    sum = join(round_sums_in_place(terms.lo, sum.lo), round_sums_in_place(terms.hi, sum.hi));
    if constexpr (!D4R_MULTIPLIES_E4M3)
        finish(sum), keep_order();
}

template <u32 PLANES> D4R_DEVICE f16 norm_scale(const Values (&x)[PLANES]) {
    const auto squares = [&](u32 plane) {
        const Halves all = x[plane] * x[plane];
        return join(add_bit_1(all.lo), add_bit_1(all.hi));
    };
    auto sums = squares(0) + squares(1);
    if constexpr (PLANES == 3)
        sums += squares(2);
    if constexpr (PLANES == 4)
        sums += squares(2) + squares(3);
    const auto tiles = sums.lo + sums.hi;
    return (f16)inverse_length(add_line(tiles.lo, tiles.hi));
}

D4R_DEVICE Rounded normalise(Values x, f16 scale, Halves gain) {
    return round_e4m3(limited(x * times(gain, scale), E4M3_MAX));
}

D4R_DEVICE Rounded attend(Halves values, Tile shares) { return exact_blend(values, shares); }

// The slope is exactly 1/4 from |z| = 2 on, so limiting the factor does the work of limiting z. No result is far below
// zero, which leaves one side to saturate.
D4R_DEVICE Rounded activate(Values z) {
    const Values slope = GELU_OFFSET + packed(-GELU_SLOPE * at_most(magnitude(z), 2));
    return round_e4m3(at_most(z * within_unit((f16)0.5 + z * slope), E4M3_MAX));
}

} // namespace d4r::m
