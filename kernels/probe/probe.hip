// Small kernels whose results a CPU can check, each resting on one more part of the GPU than the last.
// docs/contributors/kernels.md gives their arguments and launch shapes.
#include "device.h"
#include "wmma.h"

using namespace d4r;

constexpr u32 THREADS = 256;
constexpr u32 WAVES = THREADS / WAVE_SIZE;

D4R_DEVICE u32 element_id() { return group_id() * THREADS + thread_id(); }

// Launches, arguments and stores. Both steps are one-to-one, so a word in the wrong place always shows. The host
// surrounds `out` with guard words, which the spare threads of the last group must leave alone.
D4R_KERNEL(THREADS)
void probe_pattern(u32* out, u32 count, u32 seed) {
    const u32 i = element_id();
    if (i >= count)
        return;
    const u32 mixed = i * 0x9E3779B1u + seed;
    out[i] = mixed ^ (mixed >> 15);
}

// Loads and exact float arithmetic.
D4R_KERNEL(THREADS)
void probe_vector_add(f32* out, const f32* a, const f32* b, u32 count) {
    const u32 i = element_id();
    if (i < count)
        out[i] = a[i] + b[i];
}

// A float argument and the transcendental unit.
D4R_KERNEL(THREADS)
void probe_scale_add_exp(f32* out, const f32* a, const f32* b, u32 count, f32 scale) {
    const u32 i = element_id();
    if (i < count)
        out[i] = __builtin_expf(__builtin_fmaf(scale, a[i], b[i]));
}

// Shuffles, LDS and the barrier. One work-group sums one row.
D4R_KERNEL(THREADS)
void probe_row_sum(f32* out, const f32* rows, u32 columns, u32 pitch) {
    D4R_SHARED f32 wave_sums[WAVES];

    const f32* row = rows + u64{group_id()} * pitch;
    f32 sum = 0;
    for (u32 column = thread_id(); column < columns; column += THREADS)
        sum += row[column];
    sum = wave_sum(sum);
    if (lane_id() == 0)
        wave_sums[thread_id() / WAVE_SIZE] = sum;
    barrier();

    if (thread_id() == 0) {
        f32 total = 0;
        for (const f32 part : wave_sums)
            total += part;
        out[group_id()] = total;
    }
}

#ifdef D4R_HAS_WMMA
// The matrix unit and its lane layout. One wave takes one tile. C comes from memory, because a zero accumulator
// would hide a wrong layout of it.
D4R_KERNEL(WAVE_SIZE)
void probe_wmma(f32* d, const f16* a, const f16* b, const f32* c) {
    using namespace wmma;
    const u64 tile = u64{group_id()} * TILE * TILE;
    store_sums(d + tile, TILE, multiply_add(load_a(a + tile, TILE), load_b(b + tile, TILE), load_sums(c + tile, TILE)));
}
#endif
