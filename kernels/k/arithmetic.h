// K's arithmetic on tiles. All that differs between the strict and the fast build is in this file.
#pragma once

#include "layers.h"

namespace d4r::k {

// One tile of a matrix product, summed in steps of 16. The result has b's lines, and its k runs over a's lines.
//
// Strict: the matrix unit forms a step's sum in f32, and one instruction adds it to the f16 total and rounds. The
// unit's own f16 accumulator would round several times in a step. Fast: the total stays in f32 until the end.
class Chain {
  public:
    Chain() = default;
    D4R_DEVICE explicit Chain(Tile start) : total(start) {}

    // Starts from `a + b`. In the fast build that needs no registers beside the f32 total.
    D4R_DEVICE Chain(Tile a, Tile b) {
        if constexpr (FAST)
            sums = wide_sum(a, b);
        else
            total = a + b;
    }

    D4R_DEVICE void step(Factors a, Factors b) {
        if constexpr (FAST)
            sums = multiply_add(a, b, sums);
        else
            total = round_sums(multiply_add(a, b, {}), total);
    }

    // The same operand, but usable only once this chain's steps so far are rounded. Strict steps do not depend on one
    // another, so the compiler would otherwise run many ahead, and spill to hold their f32 sums.
    template <typename T> D4R_DEVICE T then(T operand) const {
        if constexpr (!FAST)
            asm("" : "+v"(operand) : "v"(total));
        return operand;
    }

    D4R_DEVICE void finish() { FAST ? d4r::finish(sums) : d4r::finish(total); }

    // `scale` is that of a chain over `Softmax::weights`.
    D4R_DEVICE Tile result(f32 scale = 1) const { return FAST ? round_sums(sums, total, scale) : total; }

  private:
    Tile total = {};
    Sums sums = {};
};

// A chain with a bias and a residual, which is added `first` or to the result. The fast build always adds it first,
// to free its registers.
template <bool first> class ResidualChain : public Chain {
    static constexpr bool FIRST = first || FAST;

  public:
    ResidualChain() = default;
    D4R_DEVICE ResidualChain(Tile bias, Tile residual)
        : Chain(FIRST ? Chain(bias, residual) : Chain(bias)), residual(residual) {}

    D4R_DEVICE Tile result() const { return FIRST ? Chain::result() : Chain::result() + residual; }

  private:
    Tile residual = {};
};

// Adds up each line of `x(0)` to `x(tiles - 1)` by the fixed tree whose nodes all round.
template <u32 tiles, typename Tiles> D4R_DEVICE f16 tree_sum(Tiles x) {
    static_assert(tiles % 2 == 0 && tiles <= 10);
    const auto group = [&](u32 g) { return x(2 * g) + x(2 * g + 1); };
    Tile sum = group(0);
    if constexpr (tiles >= 4)
        sum += group(1);
    if constexpr (tiles >= 6)
        sum += tiles >= 8 ? group(2) + group(3) : group(2);
    if constexpr (tiles >= 10)
        sum += group(4);
    return add_line(pair_of(sum, 0) + pair_of(sum, 1), pair_of(sum, 2) + pair_of(sum, 3));
}

// One over the length of each line, from its squares.
template <u32 tiles, typename Tiles> D4R_DEVICE f16 inverse_length(Tiles squares) {
    return f16(__builtin_amdgcn_rsqf(tree_sum<tiles>(squares)));
}

// The definition clamps x to [-2, 2], where the gate reaches 0 and 1. Past those points the parabola stays outside
// [0, 1] until GB * |x| is 1/4, and with the slope held from there on it never returns. So two saturations give
// the same bits.
D4R_DEVICE Tile gelu(Tile x) {
    constexpr f16 GA = 0.412109375, GB = 0.0810546875;
    const Tile bend = within_unit(magnitude(x) * f16(4 * GB));
    const Tile slope = fused(bend, (Tile)-0.25, (Tile)GA);
    return x * within_unit(FAST ? fused(x, slope, (Tile)0.5) : x * slope + f16(0.5));
}

// The f16 instruction is not correctly rounded, so the strict build goes through f32.
D4R_DEVICE Tile exponential(Tile score) {
    constexpr f16 LIM = 21.640625, CUB = -0.000711917877197265625, OFF = -5.05078125;
    const Tile t = limited(score, LIM);
    const Tile power = fused(t, fused(t * t, (Tile)CUB, (Tile)1), (Tile)OFF);
    if constexpr (FAST)
        return __builtin_elementwise_exp2(power);
    Sums wide = widen(power);
    D4R_EACH(element, ELEMENTS)
        wide[element] = __builtin_amdgcn_exp2f(wide[element]);
    return round_sums(wmma::settled(wide), {});
}

// The attention weights of 16 queries. The fast build leaves them undivided, and scales their product with V instead.
struct Softmax {
    Tile weights[TOKEN_TILES];
    f32 scale;

    template <typename Score> D4R_DEVICE explicit Softmax(Score score) {
        D4R_EACH(keys, TOKEN_TILES)
            weights[keys] = exponential(score(keys));
        scale = __builtin_amdgcn_rcpf(tree_sum<TOKEN_TILES>([&](u32 keys) { return weights[keys]; }));
        if constexpr (FAST)
            scale = wmma::settled(scale);
        else
            D4R_EACH(keys, TOKEN_TILES)
                weights[keys] = times(weights[keys], f16(scale));
    }
};

} // namespace d4r::k
