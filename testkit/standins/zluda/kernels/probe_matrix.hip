// Stands in for the translation of the doctor's matrix.ptx. With CLAMPS it is that of a card that obeys the clamp bit.

#include "device.h"

using namespace d4r;

D4R_KERNEL(32)
void probe_matrix(u32*, f16* data) {
    const u32 lane = thread_id();
#pragma nounroll
    for (u32 element = 0; element < 4; ++element) {
        f32 sum = data[lane * 16 + 12 + element];
#pragma nounroll
        for (u32 k = 0; k < 16; ++k) {
            const f16* a = data + (lane / 4 * 4 + k / 2 % 4) * 16 + element / 2 * 2 + k / 8 * 4;
            const f16* b = data + ((lane % 4 * 2 + element % 2) * 4 + k / 2 % 4) * 16 + 8 + k / 8 * 2;
            sum += f32(a[k % 2]) * f32(b[k % 2]);
        }
        data[lane * 16 + 12 + element] = CLAMPS ? __builtin_amdgcn_fmed3f(sum, 0, 1) : sum;
    }
}
