// Instructions that only gfx11 has, or that mean something else there.
#include "assembly.h"

BOTH inline bool signals(f32 a) { return a != a && !(as<u32>(a) >> 22 & 1); }
BOTH inline bool signals(f16 a) { return a != a && !(as<u16>(a) >> 9 & 1); }
BOTH inline bool signals(f64 a) { return a != a && !(as<u64>(a) >> 51 & 1); }
// In IEEE mode a signalling NaN wins, and a quiet one loses. -0 is below +0.
template <typename T> BOTH T least(T a, T b) {
    return signals(a) || signals(b) ? T(__builtin_nan("")) : b != b || a < b || (a == b && 1 / f64(a) < 0) ? a : b;
}
template <typename T> BOTH T most(T a, T b) { return -least<T>(-a, -b); }

// clang-format off
SCALAR_CASE(immediates, SCC("s_cmpk_eq_i32 %1, -2", a.i == -2), SCC("s_cmpk_lg_i32 %1, -1", a.i != -1),
            SCC("s_cmpk_gt_i32 %1, -256", a.i > -256), SCC("s_cmpk_ge_i32 %1, 256", a.i >= 256),
            SCC("s_cmpk_lt_i32 %1, -256", a.i < -256), SCC("s_cmpk_le_i32 %1, 256", a.i <= 256),
            SCC("s_cmpk_eq_u32 %1, 0xffff", a.u == 0xffff), SCC("s_cmpk_lg_u32 %1, 0x8000", a.u != 0x8000),
            SCC("s_cmpk_gt_u32 %1, 0x8000", a.u > 0x8000), SCC("s_cmpk_ge_u32 %1, 0x8000", a.u >= 0x8000),
            SCC("s_cmpk_lt_u32 %1, 0xffff", a.u < 0xffff), SCC("s_cmpk_le_u32 %1, 0xffff", a.u <= 0xffff))
CASE(extremes32, F32("v_min_f32 %0, %1, %2", least(a.f, b.f)), F32("v_max_f32 %0, %1, %2", most(a.f, b.f)),
     F32("v_min3_f32 %0, %1, %2, %3", least(least(a.f, b.f), c.f)),
     F32("v_max3_f32 %0, %1, %2, %3", most(most(a.f, b.f), c.f)),
     F32("v_minmax_f32 %0, %1, %2, %3", most(least(a.f, b.f), c.f)),
     F32("v_maxmin_f32 %0, %1, %2, %3", least(most(a.f, b.f), c.f)))
CASE(extremes16, F16("v_pk_min_f16 %0, %1, %2", least(a.h, b.h)),
     F16("v_pk_max_f16 %0, %1, %2\n v_lshrrev_b32 %0, 16, %0", most(a.hh.y, b.hh.y)))
CASE(extremes64, F64("v_min_f64 %0, %1, %2", least(a.d, b.d)), F64("v_max_f64 %0, %1, %2", most(a.d, b.d)))
// A constant is one factor, but both in a dual-issue pair. The clamp bit does nothing.
CASE(dots, F32("v_mov_b32 v40, 0x42004400\n v_mov_b32 %0, 1.0\n v_dot2acc_f32_f16 %0, 2.0, v40", 9),
     F32("v_mov_b32 v40, 0x42004400\n v_dot2_f32_f16 %0, v40, v40, 1.0 clamp", 26),
     F32("v_mov_b32 v40, 0x42004400\n v_mov_b32 v42, 1.0\n"
         "v_dual_dot2acc_f32_f16 v42, 2.0, v40 :: v_dual_mov_b32 v43, 0\n v_mov_b32 %0, v42", 15))
// clang-format on
