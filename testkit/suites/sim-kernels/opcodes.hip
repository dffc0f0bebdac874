// Instructions that the compiler seldom picks, each named in assembly beside its meaning in C++.
#include "assembly.h"

// Gives what EXEC becomes from b, and the old EXEC or the new one as the instruction saves it.
#define EXEC(name, saved, ...)                                                                                         \
    S32("s_mov_b32 vcc_lo, exec_lo\n s_mov_b32 exec_lo, %2\n " name " %0, %1\n s_lshl1_add_u32 %0, %0, exec_lo\n"      \
        "s_mov_b32 exec_lo, vcc_lo",                                                                                   \
        2 * (saved) + (__VA_ARGS__))

BOTH inline f64 within(f64 a, f64 from, f64 to) { return a != a ? 0 : a < from ? from : a > to ? to : a; }
BOTH inline u32 pair(i32 low, i32 high) { return u16(low) | u32(high) << 16; }
BOTH inline i32 norm(f32 a, f64 from, f64 scale) { return EACH(roundeven, within(a, from, 1) * scale); }
BOTH inline i32 leading_signs(i64 a, i32 spare) { return a == 0 || a == -1 ? -1 : __builtin_clrsbll(a) + 1 - spare; }
BOTH inline f64 fraction(f64 a, f64 below_one) { return EACH(minimum, a - EACH(floor, a), below_one); }
BOTH inline f32 split(f32 a, bool wants_exponent) {
    int exponent = 0;
    const f32 rest = __builtin_isfinite(a) ? __builtin_frexpf(a, &exponent) : a;
    return wants_exponent ? exponent : rest;
}

// clang-format off
SCALAR_CASE(logic32, S32("s_nand_b32 %0, %1, %2", ~(a.u & b.u)), S32("s_nor_b32 %0, %1, %2", ~(a.u | b.u)),
            S32("s_xnor_b32 %0, %1, %2", ~(a.u ^ b.u)), SCC("s_xor_b32 %0, %1, %2", a.u != b.u))
SCALAR_CASE(logic64, S64("s_nand_b64 %0, %1, %2", ~(a.U & b.U)), S64("s_nor_b64 %0, %1, %2", ~(a.U | b.U)),
            S64("s_xnor_b64 %0, %1, %2", ~(a.U ^ b.U)))
SCALAR_CASE(scaled, S32("s_lshl1_add_u32 %0, %1, %2", 2 * a.u + b.u), S32("s_lshl2_add_u32 %0, %1, %2", 4 * a.u + b.u),
            S32("s_lshl4_add_u32 %0, %1, %2", 16 * a.u + b.u),
            SCC("s_lshl2_add_u32 %0, %1, %2", 4ull * a.u + b.u > ~0u),
            S32("s_absdiff_i32 %0, %1, %2", i32(a.u - b.u) < 0 ? b.u - a.u : a.u - b.u))
SCALAR_CASE(single_bits, S32("s_bitset1_b32 %0, %1", c.u | 1u << a.u % 32),
            S64("s_bitset1_b64 %0, 41", c.U | 1ull << 41), S64("s_bitset0_b64 %0, 35", c.U & ~(1ull << 35)),
            SCC("s_bitcmp1_b32 %1, %2", a.u >> b.u % 32 & 1),
            S64("s_bitcmp1_b64 %1, 40\n s_cselect_b64 %0, %2, %3", a.U >> 40 & 1 ? b.U : c.U),
            S64("s_bitcmp0_b64 %1, 33\n s_cmov_b64 %0, %2", a.U >> 33 & 1 ? c.U : b.U))
SCALAR_CASE(moves, S32("s_cmp_eq_i32 %1, %2\n s_cmov_b32 %0, %1", a.u == b.u ? a.u : c.u),
            S32("s_cmp_lg_i32 %1, %2\n s_cmovk_i32 %0, -300", a.u != b.u ? -300 : c.u),
            S32("s_pack_lh_b32_b16 %0, %1, %2", pair(a.u, b.u >> 16)), S32("s_sext_i32_i8 %0, %1", i8(a.u)))
SCALAR_CASE(counts, S32("s_bcnt0_i32_b32 %0, %1", __builtin_popcount(~a.u)),
            S32("s_cls_i32 %0, %1", leading_signs(a.i, 32)),
            S64("s_bcnt0_i32_b64 vcc_lo, %1\n s_cls_i32_i64 vcc_hi, %2\n s_mov_b64 %0, vcc",
                __builtin_popcountll(~a.U) | u64(leading_signs(b.I, 0)) << 32))
SCALAR_CASE(masks, S32("s_bfm_b32 %0, %1, %2", ((1u << a.u % 32) - 1) << b.u % 32),
            S64("s_bfm_b64 %0, 37, 9", ((1ull << 37) - 1) << 9), S64("s_bfe_u64 %0, %1, 0x280011", a.U << 7 >> 24))
SCALAR_CASE(saved_exec, EXEC("s_or_saveexec_b32", b.u, a.u | b.u), EXEC("s_xor_saveexec_b32", b.u, a.u ^ b.u),
            EXEC("s_nand_saveexec_b32", b.u, ~(a.u & b.u)), EXEC("s_nor_saveexec_b32", b.u, ~(a.u | b.u)),
            EXEC("s_xnor_saveexec_b32", b.u, ~(a.u ^ b.u)), EXEC("s_and_not0_saveexec_b32", b.u, ~a.u & b.u),
            EXEC("s_or_not0_saveexec_b32", b.u, ~a.u | b.u), EXEC("s_or_not1_saveexec_b32", b.u, a.u | ~b.u),
            EXEC("s_and_not0_wrexec_b32", ~a.u & b.u, ~a.u & b.u),
            EXEC("s_and_not1_wrexec_b32", a.u & ~b.u, a.u & ~b.u))
SCALAR_CASE(scalar_floats, as<f32>(S32("s_fmamk_f32 %0, %1, 0x40400000, %2", as<u32>(__builtin_fmaf(a.f, 3, b.f)))),
            as<f16>(u16(S32("v_s_exp_f16 %0, %1", as<u16>(f16(f32(__builtin_exp2(a.h))))))),
            as<f16>(u16(S32("v_s_log_f16 %0, -%2", as<u16>(f16(f32(__builtin_log2(-b.h))))))))

CASE(reversed, V32("v_subrev_nc_u32 %0, %1, %2", b.u - a.u), V32("v_subrev_co_u32 %0, vcc_lo, %1, %2", b.u - a.u),
     F32("v_subrev_f32 %0, %1, %2", b.f - a.f), F16("v_subrev_f16_e64 %0, %1, %2", b.h - a.h),
     V32("v_swap_b32 %0, %1\n v_not_b32 %1, %1\n v_swap_b32 %0, %1", ~c.u))
CASE(logic, V32("v_xnor_b32 %0, %1, %2", ~(a.u ^ b.u)), V16("v_and_b16 %0, %1, %2", a.w & b.w),
     V16("v_not_b16_e64 %0, %1", ~a.w), V32("v_bfm_b32 %0, %1, %2", ((1u << a.u % 32) - 1) << b.u % 32),
     V32("v_cls_i32 %0, %1", leading_signs(a.i, 32)), V32("v_mbcnt_hi_u32_b32 %0, -1, %2", b.u),
     V32("v_sad_u32 %0, %1, %2, %3", (a.u < b.u ? b.u - a.u : a.u - b.u) + c.u))
CASE(multiply_add, V16("v_mad_u16 %0, %1, %2, %3", u32{a.w} * b.w + c.w),
     V32("v_mad_i16 %0, %1, %2, %3 op_sel:[1,0,0,1]", pair(c.u, a.ss.y * b.s + c.s)),
     V32("v_mad_u32_u16 %0, %1, %2, %3", u32{a.w} * b.w + c.u), V32("v_mad_i32_i16 %0, %1, %2, %3", a.s * b.s + c.u),
     V32("v_pk_mad_i16 %0, %1, %2, %3", as<u32>(a.ww * b.ww + c.ww)))
CASE(fused, F16("v_fmac_f16 %0, %1, %2", f64(a.h) * f64(b.h) + f64(c.h)),
     F16("v_pk_fmac_f16 %0, %1, %2\n v_lshrrev_b32 %0, 16, %0", f64(a.hh.y) * f64(b.hh.y) + f64(c.hh.y)),
     F32("v_mul_dx9_zero_f32 %0, %1, %2", a.f == 0 || b.f == 0 ? 0 : a.f * b.f))
CASE(widened, V32("v_cvt_i32_i16 %0, %1", a.s), V32("v_cvt_u32_u16 %0, %1", a.w),
     V16("v_sat_pk_u8_i16 %0, %1", i32(within(a.s, 0, 255)) | i32(within(a.ss.y, 0, 255)) << 8))
CASE(saturated, V32("v_cvt_i32_f32 %0, %1", i32(within(a.f, -0x1p31, 0x1p31 - 1))),
     V32("v_cvt_u32_f32 %0, %1", within(a.f, 0, 0x1p32 - 1)),
     V32("v_cvt_floor_i32_f32 %0, %1", i32(within(EACH(floor, a.f), -0x1p31, 0x1p31 - 1))),
     V32("v_cvt_nearest_i32_f32 %0, %1", i32(within(EACH(floor, a.f + 0.5f), -0x1p31, 0x1p31 - 1))),
     V32("v_cvt_pk_i16_f32 %0, %1, %2", pair(within(a.f, -32768, 32767), within(b.f, -32768, 32767))),
     V32("v_cvt_pk_u16_f32 %0, %1, %2", pair(within(a.f, 0, 65535), within(b.f, 0, 65535))))
CASE(normalised, V32("v_cvt_pk_norm_i16_f32 %0, %1, %2", pair(norm(a.f, -1, 32767), norm(b.f, -1, 32767))),
     V32("v_cvt_pk_norm_u16_f32 %0, %1, %2", pair(norm(a.f, 0, 65535), norm(b.f, 0, 65535))))
CASE(parts, F16("v_fract_f16 %0, %1", fraction(a.h, 1 - 0x1p-11)),
     F64("v_fract_f64 %0, %1", fraction(a.d, 1 - 0x1p-53)),
     F16("v_frexp_mant_f16 %0, %1", split(a.h, false)), V16("v_frexp_exp_i16_f16 %0, %1", i32(split(a.h, true))),
     F64("v_sqrt_f64 %0, %2", __builtin_sqrt(b.d)))
// clang-format on
