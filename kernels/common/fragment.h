// A lane's share of a tile, and the operations on it that need no knowledge of the layout.
//
// A tile has 16 lines of 16 values, which are indexed by k. Two lanes share each line, and each holds one part of it:
// eight elements.
#pragma once

#include "device.h"

// The strict arithmetic rounds every product on its own.
#pragma clang fp contract(off)

namespace d4r {

constexpr u32 TILE = 16;
constexpr u32 PARTS = 2;
constexpr u32 ELEMENTS = TILE / PARTS;
constexpr u32 PAIRS = ELEMENTS / 2;

using HalfPair = Vector<f16, 2>; // one register
using Tile = Vector<f16, ELEMENTS>;
using Sums = Vector<f32, ELEMENTS>;

// A plane is two tiles with the same lines, so that k runs to 32.
constexpr u32 PLANE = 2 * TILE;
using Halves = Vector<f16, 2 * ELEMENTS>;
using Floats = Vector<f32, 2 * ELEMENTS>;
using Codes = Vector<u32, 4>; // in e4m3

// The first of the four elements in a word of `Codes`. The tiles take turns, as they do in M's weights.
constexpr u32 coded_element(u32 word) { return word % 2 * ELEMENTS + word / 2 * 4; }

template <typename T> constexpr u32 WORDS = sizeof(T) / 4;
template <typename T> using Words = Vector<u32, WORDS<T>>;
template <typename T> constexpr u32 LENGTH = __builtin_vectorelements(T);

template <typename T> D4R_DEVICE Words<T> words_of(T x) { return __builtin_bit_cast(Words<T>, x); }

// The value whose registers are `make(0)`, `make(1)` and so on.
template <typename T, typename Make> D4R_DEVICE T from_words(Make make) {
    Words<T> words;
    D4R_EACH(word, WORDS<T>)
        words[word] = __builtin_bit_cast(u32, make(word));
    return __builtin_bit_cast(T, words);
}

template <typename T> D4R_DEVICE HalfPair pair_of(T x, u32 pair) {
    return __builtin_bit_cast(HalfPair, u32(words_of(x)[pair]));
}

template <typename T, int N> D4R_DEVICE Vector<T, 2 * N> join(Vector<T, N> low, Vector<T, N> high) {
    Vector<T, 2 * N> both;
    both.lo = low, both.hi = high;
    return both;
}

constexpr f16 from_bits(unsigned short bits) { return __builtin_bit_cast(f16, bits); }

// One instruction each where the compiler may assume that there is no NaN. Elsewhere the kind that drops a NaN first
// spends another to quieten its operand, so gfx12's kind that passes it on is better.
#ifdef __GFX12__
template <typename T> D4R_DEVICE T at_most(T x, f16 bound) { return __builtin_elementwise_minimum(x, (T)bound); }
template <typename T> D4R_DEVICE T at_least(T x, f16 bound) { return __builtin_elementwise_maximum(x, (T)bound); }
#else
template <typename T> D4R_DEVICE T at_most(T x, f16 bound) { return __builtin_elementwise_min(x, (T)bound); }
template <typename T> D4R_DEVICE T at_least(T x, f16 bound) { return __builtin_elementwise_max(x, (T)bound); }
#endif
template <typename T> D4R_DEVICE T limited(T x, f16 bound) { return at_most(at_least(x, -bound), bound); }

// Free: it becomes a modifier of the instruction that gives `x`.
template <typename T> D4R_DEVICE T within_unit(T x) {
    return __builtin_elementwise_min(__builtin_elementwise_max(x, (T)0), (T)1);
}

template <typename T> D4R_DEVICE T fused(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }

// HalfPair by pair, or Clang would first copy the factor into every register.
template <typename T> D4R_DEVICE T times(T x, f16 factor) {
    return from_words<T>([&](u32 pair) { return pair_of(x, pair) * factor; });
}

// Keeps each pair in one register from here on. Clang would otherwise compute some halves twice.
template <typename T> D4R_DEVICE T packed(T x) {
    return from_words<T>([&](u32 pair) {
        u32 word = words_of(x)[pair];
        asm("" : "+v"(word));
        return word;
    });
}

// Clang's own would clear the two signs of a pair apart.
template <typename T> D4R_DEVICE T magnitude(T x) { return packed(__builtin_bit_cast(T, words_of(x) & 0x7FFF7FFF)); }

// A constant that the compiler cannot see through. `v_fma_mix` converts, adds and rounds in one instruction, but Clang
// picks it only for a multiply-add that it cannot fold.
D4R_DEVICE f32 opaque(f32 value) {
    asm("" : "+s"(value));
    return value;
}

// `a * b + c` in f32, whatever the operands' types.
template <typename A, typename B, typename C> D4R_DEVICE Vector<f32, LENGTH<A>> wide_fused(A a, B b, C c) {
    Vector<f32, LENGTH<A>> wide;
    D4R_EACH(i, LENGTH<A>)
        wide[i] = fused((f32)a[i], (f32)b[i], (f32)c[i]);
    return wide;
}

template <typename A, typename B> D4R_DEVICE auto wide_sum(A a, B b) {
    return wide_fused(a, (Vector<f32, LENGTH<A>>)opaque(1), b);
}

template <typename A, typename B> D4R_DEVICE auto wide_product(A a, B b) {
    return wide_fused(a, b, (Vector<f32, LENGTH<A>>)opaque(-0.0f));
}

// The plain conversion would need a shift for each upper half.
template <int N> D4R_DEVICE Vector<f32, N> widen(Vector<f16, N> x) {
    Vector<f32, N> wide;
    D4R_EACH(i, N)
        wide[i] = i % 2 ? fused((f32)x[i], opaque(1), opaque(-0.0f)) : (f32)x[i];
    return wide;
}

// `a * scale + b`, rounded to f16.
template <int N, typename B> D4R_DEVICE Vector<f16, N> rounded_sum(Vector<f32, N> a, f32 scale, B b) {
    Vector<f16, N> sum;
    D4R_EACH(i, N)
        sum[i] = (f16)fused((f32)a[i], scale, (f32)b[i]);
    return packed(sum);
}

// Two values an instruction, rounding toward zero.
D4R_DEVICE Halves truncate(Floats x) {
    return from_words<Halves>([&](u32 pair) { return __builtin_amdgcn_cvt_pkrtz(x[2 * pair], x[2 * pair + 1]); });
}

} // namespace d4r
