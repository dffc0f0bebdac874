// Converts pitched images between a game's formats and NGX's, and scans them for NaN and infinity.
// One thread takes one pixel, and the grid's y is the row. runtime/pixel builds the launches.
#include "format.h"

using namespace d4r;
using namespace d4r::pixel;

constexpr u32 THREADS = 128;

struct Conversion {
    Surface from, to;
    u32 width, height;
};

struct Findings {
    u32 with_nan, with_infinity;
};

struct Scan {
    Surface image;
    u64 findings;
    u32 width, height;
};

D4R_DEVICE u32 column() { return group_id() * THREADS + thread_id(); }
D4R_DEVICE u32 row() { return __builtin_amdgcn_workgroup_id_y(); }

D4R_KERNEL(THREADS)
void pixel_convert(Conversion job) {
    const u32 x = column(), y = row();
    if (x < job.width && y < job.height)
        store(job.to, x, y, load(job.from, x, y));
}

// Adds to the counts, so a clean image costs no write.
D4R_KERNEL(THREADS)
void pixel_scan(Scan job) {
    const u32 x = column(), y = row();
    if (x >= job.width || y >= job.height)
        return;
    const Rgba pixel = load(job.image, x, y);
    bool nan = false, infinity = false;
    for (u32 channel = 0; channel < 4; ++channel) {
        nan |= __builtin_isnan(pixel[channel]);
        infinity |= __builtin_isinf(pixel[channel]);
    }
    auto* const findings = reinterpret_cast<Global<Findings>*>(job.findings);
    if (nan)
        __hip_atomic_fetch_add(&findings->with_nan, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    if (infinity)
        __hip_atomic_fetch_add(&findings->with_infinity, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
