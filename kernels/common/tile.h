// The tile layer under both networks: chained products, loads, and exchanges between lanes and waves.
//
// `multiply_add(a, b, ...)`, once rounded, is again a tile: it has b's lines, and its k runs over a's lines. So with
// weights as `a` and a token to each line of `b`, a result is the next product's `b`.
#pragma once

#include "wmma.h"

#ifndef D4R_HAS_WMMA
#error "the networks need a matrix unit: gfx11 or gfx12"
#endif

namespace d4r {

using wmma::Factors;
using wmma::factors;
using wmma::multiply_add;

#ifdef D4R_FAST
constexpr bool FAST = true;
#else
constexpr bool FAST = false;
#endif

// The registers of a factor over those of a result.
constexpr u32 FACTOR_PARTS = WORDS<Factors> / WORDS<Tile>;

// The lane's place among the 16 that hold different lines, and its part of the line.
D4R_DEVICE u32 slot() { return wmma::line(lane_id()); }
D4R_DEVICE u32 part() { return wmma::part(lane_id()); }

// The first part that the lane holds of a `Tile` or of `Factors`.
template <typename T> D4R_DEVICE u32 first_part() { return WORDS<T> == WORDS<Tile> ? part() : 0; }

// Keeps the compiler from moving work across this point. It would start later loads early, which costs more registers
// than there are, or put off a load that is early on purpose.
D4R_DEVICE void finish_step() {
    asm volatile("" ::: "memory");
    __builtin_amdgcn_sched_barrier(0);
}

// Likewise for the arithmetic that gives `value`, which Clang may otherwise put off until its first use.
template <typename T> D4R_DEVICE void finish(T& value) { asm volatile("" : "+v"(value)); }

// Global memory. Only four-byte alignment is assumed; the compiler joins neighbouring words into wide accesses.

using Source = const __attribute__((address_space(1))) unsigned char*;
using Target = __attribute__((address_space(1))) unsigned char*;

// An address has three parts: one that the whole wave shares, the lane's own, and a constant, which an instruction
// adds for free.
class LaneOffset {
    mutable u32 own;

  public:
    D4R_DEVICE explicit LaneOffset(u32 own) : own(own) {}

    // Each register comes from `constant(word)`.
    template <typename T, typename Constant> D4R_DEVICE T load(Source shared, Constant constant) const {
        // Clang would add these two ahead of time, and hold the sum in two registers for each place that is read.
        asm("" : "+s"(shared), "+v"(own));
        return from_words<T>(
            [&](u32 word) { return *(const __attribute__((address_space(1))) u32*)(shared + own + constant(word)); });
    }
};

D4R_DEVICE void store_word(Target shared, u32 own, u32 constant, u32 word) {
    *(__attribute__((address_space(1))) u32*)(shared + own + constant) = word;
}

// A network's choice of the k that each part and element holds, so that its weights can be read as they are stored.
// `K` only moves bits, and keeps an even element and the next together. The lines are dealt to the lanes so that a
// result has that order again.
template <u32 (*K)(u32 part, u32 element)> struct Order {
    static constexpr u32 line_in(u32 slot) { return K(wmma::row_part(slot), wmma::row_element(slot)); }
    static D4R_DEVICE u32 line() { return line_in(slot()); }

    // Loads a `Tile` or `Factors`. `offset(k)` counts bytes, and must give each bit of k a stride of its own.
    template <typename T, u32 (*offset)(u32 k)> struct Loader : LaneOffset {
        D4R_DEVICE explicit Loader(u32 line_offset = 0) : LaneOffset(line_offset + offset(K(first_part<T>(), 0))) {}

        D4R_DEVICE T operator()(Source base) const {
            return load<T>(base, [](u32 word) { return offset(K(word / PAIRS, word % PAIRS * 2)); });
        }
    };
};

constexpr u32 dense_offset(u32 k) { return 2 * k; }

// Rounding a product's sums onto an f16 total, with one instruction for each element. Clang would spend three.

// `sums * scale + total`. The low halves come first, so that no instruction waits for the one before it.
D4R_DEVICE Tile round_sums(Sums sums, Tile total, f32 scale = 1) {
    u32 out[PAIRS];
    const auto in = words_of(total);
    asm("v_fma_mixlo_f16 %0, %4, %16, %12 op_sel_hi:[0,0,1]\n"
        "v_fma_mixlo_f16 %1, %6, %16, %13 op_sel_hi:[0,0,1]\n"
        "v_fma_mixlo_f16 %2, %8, %16, %14 op_sel_hi:[0,0,1]\n"
        "v_fma_mixlo_f16 %3, %10, %16, %15 op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %0, %5, %16, %12 op_sel:[0,0,1] op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %1, %7, %16, %13 op_sel:[0,0,1] op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %2, %9, %16, %14 op_sel:[0,0,1] op_sel_hi:[0,0,1]\n"
        "v_fma_mixhi_f16 %3, %11, %16, %15 op_sel:[0,0,1] op_sel_hi:[0,0,1]"
        : "=&v"(out[0]), "=&v"(out[1]), "=&v"(out[2]), "=&v"(out[3])
        : "v"(sums[0]), "v"(sums[1]), "v"(sums[2]), "v"(sums[3]), "v"(sums[4]), "v"(sums[5]), "v"(sums[6]),
          "v"(sums[7]), "v"(in[0]), "v"(in[1]), "v"(in[2]), "v"(in[3]), "v"(scale));
    return from_words<Tile>([&](u32 pair) { return out[pair]; });
}

// The same in the total's own registers, for a loop that takes one step in each turn.
D4R_DEVICE Tile round_sums_in_place(Sums sums, Tile total) {
    return from_words<Tile>([&](u32 pair) {
        u32 word = words_of(total)[pair];
        asm("v_fma_mixlo_f16 %0, %1, 1.0, %0 op_sel_hi:[0,0,1]" : "+v"(word) : "v"(sums[2 * pair]));
        asm("v_fma_mixhi_f16 %0, %1, 1.0, %0 op_sel:[0,0,1] op_sel_hi:[0,0,1]" : "+v"(word) : "v"(sums[2 * pair + 1]));
        return word;
    });
}

// Exchanges between lanes. The whole wave must call these.

// The value of the other lane that holds this line.
template <typename T> D4R_DEVICE T other_part(T value) {
    static_assert(wmma::lane_of(0, 1) == 16, "the instruction swaps the half-waves");
    const u32 word = __builtin_bit_cast(u32, value);
    return __builtin_bit_cast(T, __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xFEDCBA98, true, false));
}

template <typename T> D4R_DEVICE T add_parts(T value) { return value + other_part(value); }

// The end of both networks' summation trees: a part's two last pairs, then the parts, then the pair's halves.
D4R_DEVICE f16 add_line(HalfPair first, HalfPair second) {
    const HalfPair both = add_parts(first + second);
    return both.x + both.y;
}

// The tile whose every line is the one in `slot`.
D4R_DEVICE Tile broadcast(Tile tile, u32 slot) {
    return from_words<Tile>(
        [&](u32 word) { return __builtin_amdgcn_ds_bpermute(4 * wmma::lane_of(slot, part()), words_of(tile)[word]); });
}

// Exchanges between waves.

// Lines in LDS, as parts of 16 bytes. Neighbouring lanes take neighbouring slots, and so different banks.
template <typename T = Tile, u32 SLOTS = TILE> struct SharedLines {
    T parts[PARTS][SLOTS];

    D4R_DEVICE T& at(u32 index = slot()) { return parts[part()][index]; }

    D4R_DEVICE Factors factors(u32 index = slot()) const {
        return wmma::factors_of(lane_id(), [&](u32 part) { return parts[part][index]; });
    }
};

constexpr u32 CORNERS = 4;

// 64 tokens as 16 patches of 2x2, for a change of resolution.
template <typename T = Tile> using SharedPatches = SharedLines<T, CORNERS * TILE>;

// Where they keep corner `2 * dy + dx` of a patch. The corners shuffle their patches, so that the lanes take different
// banks whether they hold neighbouring patches or neighbouring tokens.
constexpr u32 corner_slot(u32 patch, u32 corner) { return corner * TILE + (patch ^ corner % 2 * 4 ^ corner / 2 * 11); }

// Reads beyond an edge take the mirror image, in which the edge is not repeated.
D4R_DEVICE int reflect(int position, int size) {
    const int distance = __builtin_elementwise_abs(position);
    return __builtin_elementwise_min(distance, 2 * (size - 1) - distance);
}

// How many waves a SIMD can hold. Four SIMDs share 128 KiB of LDS.
constexpr u32 occupancy(u32 group_waves, u32 registers, u32 lds_bytes) {
    const u32 by_registers = wmma::REGISTERS / registers, by_lds = (128 << 10) / lds_bytes * group_waves / 4;
    return by_registers < by_lds ? by_registers : by_lds;
}

} // namespace d4r

// A layer's entry point, for work-groups of 32 x 1 x `waves`, and the symbol that tells the loader so. Clang's
// scheduler fills all the `registers` that it is given.
#define D4R_LAYER(waves, registers, lds_bytes)                                                                         \
    extern "C" {                                                                                                       \
    __attribute__((device, used)) d4r::u32 d4r_block_z = waves;                                                        \
    }                                                                                                                  \
    D4R_KERNEL((waves) * d4r::WAVE_SIZE)                                                                               \
    __attribute__((amdgpu_waves_per_eu(d4r::occupancy(waves, registers, lds_bytes))))
