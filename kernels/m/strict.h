// The strict arithmetic: values are f16, and every operator is one rounding of docs/contributors/m-network.md.
#pragma once

#include "exact_blend.h"

namespace d4r::m {

using Values = Halves;

D4R_DEVICE Values from_halves(Halves x) { return x; }
D4R_DEVICE Values from_codes(Codes x) { return truncate(decode(x)); }
D4R_DEVICE Halves to_halves(Values x) { return x; }
D4R_DEVICE Codes quantise(Values x, f16 limit = E4M3_MAX) { return encode(widen(limited(x, limit))); }

// Only scalar work and loads may move across this. Otherwise Clang starts a whole chain's products at once, and spills.
D4R_DEVICE void keep_order() {
    constexpr int SCALAR = 0x4, GLOBAL = 0x10 | 0x20, LDS_READ = 0x100;
    __builtin_amdgcn_sched_barrier(SCALAR | GLOBAL | LDS_READ);
}

// One step of a chain. `product(start)` adds 32 terms to `start`.
template <typename Product> D4R_DEVICE Values step(Values sum, Product product) {
    sum = rounded_sum(product(Floats{}), 1, sum);
    keep_order();
    return sum;
}

// The same for a sum that a loop carries. Clang would write to new registers and copy them back.
template <typename Product> D4R_DEVICE void step_in_place(Values& sum, Product product) {
    const Floats terms = product(Floats{});
    auto pairs = (Vector<u32, VALUES_PER_LANE / 2>)sum;
    each<VALUES_PER_LANE>([&](u32 i) {
        u32 pair = pairs[i / 2];
        if (i % 2 == 0)
            asm("v_fma_mixlo_f16 %0, %1, 1.0, %0 op_sel_hi:[0,0,1]" : "+v"(pair) : "v"(terms[i]));
        else
            asm("v_fma_mixhi_f16 %0, %1, 1.0, %0 op_sel:[0,0,1] op_sel_hi:[0,0,1]" : "+v"(pair) : "v"(terms[i]));
        pairs[i / 2] = pair;
    });
    sum = (Values)pairs;
}

template <u32 PLANES> D4R_DEVICE f16 norm_scale(const Values (&x)[PLANES]) {
    const auto squares = [&](u32 plane) { return add_bit_1(x[plane] * x[plane]); };
    auto sums = squares(0) + squares(1);
    if constexpr (PLANES == 3)
        sums += squares(2);
    if constexpr (PLANES == 4)
        sums += squares(2) + squares(3);
    return (f16)inverse_length(add_bits_2_3_0(add_bit_4(sums)));
}

D4R_DEVICE Codes normalise(Values x, f16 scale, Halves gain) { return quantise(x * (scale * gain)); }

D4R_DEVICE Codes attend(Halves values, HalfTile shares) { return exact_blend(values, shares); }

// The slope is exactly 1/4 from |z| = 2 on, so limiting the factor does the work of limiting z. No result is far below
// zero, which leaves one side to saturate.
D4R_DEVICE Codes activate(Values z) {
    const Values slope = GELU_OFFSET + packed(-GELU_SLOPE * at_most(magnitude(z), 2));
    return encode(widen(at_most(z * within_unit((f16)0.5 + z * slope), E4M3_MAX)));
}

} // namespace d4r::m
