// A stand-in for a layer's kernel, to test the path that launches it. It has the layer's interface, but only copies
// `input` to `output`, so it suits the two layers whose buffers are alike: K's dec5 and, with TUBE, M's enc3_tube.
//
// | Macro | Effect |
// |---|---|
// | NAME | the kernel's name |
// | GRID_X | exports `d4r_grid_x`, and shares the windows out among that many work-groups |
// | PREP | adds a preparation kernel, which keeps the weights' first word; the copy is XORed with it if MASK is set |
// | KEY_AT, KEY_SLOTS | exports `d4r_prep_key_at` and `d4r_prep_key_slots` |
// | FAULT | a statement that the first thread runs last |
// | SKIP | a condition under which a word is not written |

#include "device.h"

using namespace d4r;

#define EXPORT extern "C" __attribute__((device, used))
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

#ifndef SKIP
#define SKIP false
#endif

constexpr u32 WAVES = 2;
constexpr u32 THREADS = WAVES * WAVE_SIZE;

#ifdef TUBE
struct Parameters {
    u32* weights;
    u32 sx, sy, width, height;
    u32 *input, *skip, *output, *merged;
    int flag_columns, flag_rows, fx, fy;
    unsigned char *wait_flags, *done_flags;
};
constexpr u32 PLANES = 4, WORDS = 8;
#else
struct Parameters {
    u32 width, height;
    u32 *input, *skip, *output, *full;
    u64 ignored[2];
    u32 sx, sy;
    u32* weights;
    u64 also_ignored[13];
};
constexpr u32 PLANES = 1, WORDS = 80;
#endif

EXPORT const u32 d4r_block_z = WAVES;
#ifdef GRID_X
EXPORT const u32 d4r_grid_x = GRID_X;
#endif
#ifdef KEY_AT
EXPORT const u32 d4r_prep_key_at = KEY_AT;
#endif
#ifdef KEY_SLOTS
EXPORT const u32 d4r_prep_key_slots = KEY_SLOTS;
#endif

#ifdef PREP
EXPORT const u32 d4r_prep_blocks = 3;
EXPORT u32 first_weight = 0;
EXPORT u32 preparations = 0;

// Only the last thread works, so a grid or block that is too small shows.
D4R_KERNEL(128)
void JOIN(NAME, _prep)(Parameters p) {
    if (group_id() == 2 && thread_id() == 127) {
        first_weight = p.weights[0];
        preparations += 1;
    }
}
#endif

D4R_DEVICE void copy_window(const Parameters& p, u32 bx, u32 by, u32 token) {
    const u32 x = 8 * bx - p.sx + token % 8, y = 8 * by - p.sy + token / 8;
    if (x >= p.width || y >= p.height)
        return;
#ifdef MASK
    const u32 mask = first_weight;
#else
    const u32 mask = 0;
#endif
#pragma nounroll
    for (u32 index = 0; index < PLANES * WORDS; ++index) {
        const u32 word = ((index / WORDS * p.height + y) * p.width + x) * WORDS + index % WORDS;
        if (!(SKIP))
            p.output[word] = p.input[word] ^ mask;
    }
}

D4R_KERNEL(THREADS)
void NAME(Parameters p) {
    const u32 token = WAVE_SIZE * __builtin_amdgcn_workitem_id_z() + thread_id();
    const u32 bx = group_id(), by = __builtin_amdgcn_workgroup_id_y(), columns = (p.width + p.sx + 7) / 8;
#ifdef GRID_X
    for (u32 row = bx; 8 * row < p.height + p.sy; row += GRID_X)
        for (u32 column = 0; column < columns; ++column)
            copy_window(p, column, row, token);
#else
    copy_window(p, bx, by, token);
#endif
#ifdef TUBE
    // Launches run in order, so the flags are up already. One that is down keeps this group's flag down too.
    bool ready = true;
    for (int corner = 0; p.wait_flags && corner < 4; ++corner) {
        const int a = bx + p.fx + corner % 2, b = by + p.fy + corner / 2;
        if (a >= 0 && a < p.flag_columns && b >= 0 && b < p.flag_rows)
            ready &= p.wait_flags[32 * (b * p.flag_columns + a)] == 1;
    }
    if (p.done_flags && ready && token == 0)
        p.done_flags[32 * (by * columns + bx)] = 1;
#endif
#ifdef FAULT
    if (bx == 0 && by == 0 && token == 0)
        FAULT;
#endif
}
