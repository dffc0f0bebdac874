// K's arithmetic on fragments. All that differs between the strict and the fast build is in this file.
#pragma once

#include "layers.h"

namespace d4r::k {

using wmma::Fragment;
using wmma::Pair;

#ifdef D4R_FAST
constexpr bool FAST = true;
#else
constexpr bool FAST = false;
#endif

D4R_DEVICE Fragment splat(f16 value) { return value; }
D4R_DEVICE Fragment fma(Fragment a, Fragment b, Fragment c) { return __builtin_elementwise_fma(a, b, c); }
D4R_DEVICE Fragment times(Fragment x, f16 factor) {
    return wmma::from_pairs([&](u32 pair) { return wmma::pair_of(x, pair) * factor; });
}

// Clang's own would clear the two signs of a pair apart.
D4R_DEVICE Fragment magnitude(Fragment x) {
    return __builtin_bit_cast(Fragment, __builtin_bit_cast(Vector<u32, wmma::PAIRS>, x) & 0x7FFF7FFF);
}

// These pass a NaN on. The kind that drops it would first spend an instruction to quieten its operand.
D4R_DEVICE Fragment at_least(Fragment x, f16 low) { return __builtin_elementwise_maximum(x, splat(low)); }
D4R_DEVICE Fragment clamp(Fragment x, f16 limit) {
    return __builtin_elementwise_minimum(at_least(x, -limit), splat(limit));
}

// A clamp to [0, 1], which the instruction that forms x applies for free.
D4R_DEVICE Fragment saturate(Fragment x) {
    return __builtin_elementwise_min(__builtin_elementwise_max(x, splat(0)), splat(1));
}

// One tile of a matrix product, summed in steps of 16. The result has b's lines, and its k runs over a's lines.
//
// Strict: the matrix unit forms a step's sum in f32, and one instruction adds it to the f16 total and rounds. The
// unit's own f16 accumulator would round four times in a step. Fast: the total stays in f32 until the end.
class Chain {
  public:
    Chain() = default;
    D4R_DEVICE explicit Chain(Fragment start) : total(start) {}

    // Starts from `a + b`. In the fast build that needs no registers beside the f32 total.
    D4R_DEVICE Chain(Fragment a, Fragment b) {
        if constexpr (FAST)
            sums = wmma::wide_sum(a, b);
        else
            total = a + b;
    }

    D4R_DEVICE void step(Fragment a, Fragment b) {
        if constexpr (FAST)
            sums = wmma::multiply_add(a, b, sums);
        else
            total = wmma::round_sums(wmma::multiply_add(a, b, {}), total);
    }

    // The same operand, but usable only once this chain's steps so far are rounded. Strict steps do not depend on one
    // another, so the compiler would otherwise run many ahead, and spill to hold their f32 sums.
    D4R_DEVICE Fragment then(Fragment operand) const {
        if constexpr (!FAST)
            asm("" : "+v"(operand) : "v"(total));
        return operand;
    }

    D4R_DEVICE Fragment result() const { return FAST ? wmma::round_sums(sums, total) : total; }

    // The result of a chain over `Softmax::weights`.
    D4R_DEVICE Fragment result(f32 scale) const { return FAST ? wmma::round_sums(sums, total, scale) : total; }

  private:
    Fragment total = {};
    wmma::Sums sums = {};
};

// A chain with a bias and a residual, which is added `first` or to the result. The fast build always adds it first,
// to free its registers.
template <bool first> class ResidualChain : public Chain {
    static constexpr bool FIRST = first || FAST;

  public:
    ResidualChain() = default;
    D4R_DEVICE ResidualChain(Fragment bias, Fragment residual)
        : Chain(FIRST ? Chain(bias, residual) : Chain(bias)), residual(residual) {}

    D4R_DEVICE Fragment result() const { return FIRST ? Chain::result() : Chain::result() + residual; }

  private:
    Fragment residual = {};
};

// One over the length of each line, from its `tiles` tiles `x(0)`, `x(1)` and so on.
template <u32 tiles, typename Tile> D4R_DEVICE f16 inverse_length(Tile x) {
    const auto group = [&](u32 g) { return x(2 * g) * x(2 * g) + x(2 * g + 1) * x(2 * g + 1); };
    Fragment squares = group(0);
    if constexpr (tiles >= 4)
        squares += group(1);
    if constexpr (tiles >= 6)
        squares += tiles >= 8 ? group(2) + group(3) : group(2);
    if constexpr (tiles >= 10)
        squares += group(4);
    static_assert(tiles % 2 == 0 && tiles <= 10);
    return f16(__builtin_amdgcn_rsqf(wmma::tree_sum(squares)));
}

// The definition clamps x to [-2, 2], where the gate reaches 0 and 1. Past those points the parabola stays outside
// [0, 1] until GB * |x| is 1/4, and with the slope held from there on it never returns. So two saturations give
// the same bits.
D4R_DEVICE Fragment gelu(Fragment x) {
    constexpr f16 GA = 0.412109375, GB = 0.0810546875;
    const Fragment bend = saturate(magnitude(x) * f16(4 * GB));
    const Fragment slope = fma(bend, splat(-0.25), splat(GA));
    return x * saturate(FAST ? fma(x, slope, splat(0.5)) : x * slope + f16(0.5));
}

// The f16 instruction is not correctly rounded, so the strict build goes through f32.
D4R_DEVICE Fragment exponential(Fragment score) {
    constexpr f16 LIM = 21.640625, CUB = -0.000711917877197265625, OFF = -5.05078125;
    const Fragment t = clamp(score, LIM);
    const Fragment power = fma(t, fma(t * t, splat(CUB), splat(1)), splat(OFF));
    if constexpr (FAST)
        return __builtin_elementwise_exp2(power);
    wmma::Sums wide = wmma::wide_sum(power, {});
#pragma unroll
    for (u32 element = 0; element < wmma::SUMS_PER_LANE; ++element)
        wide[element] = __builtin_amdgcn_exp2f(wide[element]);
    return wmma::round_sums(wide, {});
}

// The attention weights of 16 queries. The fast build leaves them undivided, and scales their product with V instead.
struct Softmax {
    Fragment weights[TOKEN_TILES];
    f32 scale;

    template <typename Score> D4R_DEVICE explicit Softmax(Score score) {
#pragma unroll
        for (u32 keys = 0; keys < TOKEN_TILES; ++keys)
            weights[keys] = exponential(score(keys));
        scale = __builtin_amdgcn_rcpf(wmma::tree_sum((weights[0] + weights[1]) + (weights[2] + weights[3])));
        if constexpr (!FAST)
#pragma unroll
            for (Fragment& tile : weights)
                tile = times(tile, f16(scale));
    }
};

} // namespace d4r::k
