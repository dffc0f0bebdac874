// Kernels whose time can be worked out by hand.
#include "device.h"
#include "waits.h"
#include "wmma.h"

using namespace d4r;

// One access of each width, with `stride` bytes from lane to lane.
D4R_KERNEL(32)
void banks(const u32*, u32 stride) {
    Vector<u32, 4> words;
    asm volatile("ds_load_b128 %0, %1\n" WAIT_LDS("0") : "=&v"(words) : "v"(lane_id() * stride));
    asm volatile("ds_store_b32 %0, %0" ::"v"(lane_id() * stride));
}

// A thousand products, each on the sums of the one before.
D4R_KERNEL(128)
void products(const u32*, u32) {
    wmma::Sums sums(0);
    asm volatile(".rept 1000\n v_wmma_f32_16x16x16_f16 %0, %1, %1, %0\n .endr" : "+&v"(sums) : "v"(wmma::Factors(0)));
}

// Eight lines, each waited for by itself or all at once.
#define LOADS(name, each)                                                                                              \
    D4R_KERNEL(128)                                                                                                    \
    void name(const u32* in, u32) {                                                                                    \
        u32 word;                                                                                                      \
        asm volatile(".irp line, 0, 1, 2, 3, 4, 5, 6, 7\n global_load_b32 %0, %1, %2 offset:128 * \\line\n" each       \
                     ".endr\n" WAIT_LOADS("0")                                                                         \
                     : "=&v"(word)                                                                                     \
                     : "v"(4 * lane_id()), "s"(in));                                                                   \
    }
LOADS(loads_in_turn, WAIT_LOADS("0"))
LOADS(loads_ahead, "")

// Each of four waves does a thousand cycles of work, while the others wait at a barrier.
D4R_KERNEL(128)
void relay(const u32*, u32) {
    for (u32 wave = 0; wave < 4; ++wave) {
        if (__builtin_amdgcn_readfirstlane(thread_id()) == 32 * wave)
            asm volatile(".rept 1000\n v_nop\n .endr");
        barrier();
    }
}
