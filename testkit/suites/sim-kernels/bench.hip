// Loops that each lean on one part of the simulator. `in` has 4096 words of small f16 pairs.
#include "device.h"

using namespace d4r;

using Pair = Vector<f16, 2>;
using Singles = Vector<f32, 8>;

// Eight independent chains, as a real kernel has.
template <typename T, typename Step> D4R_DEVICE void chains(T* out, const T* in, u32 rounds, Step step) {
    T values[8];
    for (u32 at = 0; at < 8; ++at)
        values[at] = in[thread_id() + 32 * at];
    for (u32 round = 0; round < rounds; ++round)
        for (u32 at = 0; at < 8; ++at)
            values[at] = step(values[at], values[(at + 3) % 8]);
    for (u32 at = 0; at < 8; ++at)
        out[thread_id() + 128 * at] = values[at];
}

D4R_KERNEL(128)
void ordinary(u32* out, const u32* in, u32 rounds) {
    chains(out, in, rounds, [](u32 a, u32 b) {
        const f32 x = __builtin_bit_cast(f32, a & 0x007fffff | 0x3f800000), y = f32(int(b) >> 9);
        return (__builtin_bit_cast(u32, __builtin_fmaf(x, y, x) * x) ^ b << 3) + (a < b ? a : 77);
    });
}

D4R_KERNEL(128)
void packed_f16(Pair* out, const Pair* in, u32 rounds) {
    chains(out, in, rounds, [](Pair a, Pair b) {
        return __builtin_elementwise_min(__builtin_elementwise_fma(a, b, a) * f16(0.75), b + f16(1));
    });
}

D4R_KERNEL(128)
void memory(Vector<u32, 4>* out, const Vector<u32, 4>* in, u32 rounds) {
    D4R_SHARED Vector<u32, 4> cells[128];
    Vector<u32, 4> sum = 0;
    for (u32 round = 0; round < rounds; ++round) {
        cells[thread_id()] = in[thread_id() + round % 8 * 128];
        barrier();
        for (u32 at = 1; at < 5; ++at)
            sum ^= cells[thread_id() ^ 25 * at];
        barrier();
    }
    out[thread_id()] = sum;
}

template <typename Factors, typename Product>
D4R_DEVICE void products(Singles* out, const Factors* in, u32 rounds, Product product) {
    // On gfx11 both half-waves must hold the same factors.
    const Factors a = in[thread_id() & ~16], b = in[(thread_id() & ~16) + 128];
    Singles sums = 0;
#pragma unroll 16
    for (u32 round = 0; round < rounds; ++round)
        sums = product(a, b, sums);
    out[thread_id()] = sums;
}

#ifdef __GFX11__
D4R_KERNEL(128)
void wmma_f16(Singles* out, const Vector<f16, 16>* in, u32 rounds) {
    products(out, in, rounds, [](auto... x) { return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x...); });
}
#else
D4R_KERNEL(128)
void wmma_f16(Singles* out, const Vector<f16, 8>* in, u32 rounds) {
    products(out, in, rounds, [](auto... x) { return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x...); });
}

D4R_KERNEL(128)
void wmma_fp8(Singles* out, const Vector<int, 2>* in, u32 rounds) {
    products(out, in, rounds, [](auto... x) { return __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(x...); });
}
#endif
