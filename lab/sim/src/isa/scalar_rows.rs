//! The scalar unit's instructions. A `Bit` is SCC.

use super::operand::special::{EXEC, SCC, VCC};
use super::operation::{Control, Counter, Machine};
use super::row::Shape::{Accumulate, Compare, Literal};
use super::row::kind::*;
use super::row::{Row, ScalarKernel, rows};
use crate::float::single::{max, maximum, min, minimum};
use crate::float::{compare, f32_to_f16_toward_zero, flush, fma_f16, halves};

pub type ScalarRow = Row<ScalarKernel>;

/// A result, with SCC set if it is not zero.
fn tested<T: Copy + Default + PartialEq>(value: T) -> (T, bool) {
    (value, value != T::default())
}

fn carried(sum: u64) -> (u32, bool) {
    (sum as u32, sum >> 32 != 0)
}

fn saved(old: u32, new: u32) -> (u32, u32, bool) {
    (old, new, new != 0)
}

/// The field of that width, from a value that is already shifted down.
fn field(value: i128, control: u32, signed: bool) -> i128 {
    match control >> 16 & 0x7f {
        0 => 0,
        width if signed => value << (128 - width) >> (128 - width),
        width => value & !(-1 << width),
    }
}

/// A count of bits up to the first that is set, or -1 if none is.
fn found(count: u32, width: u32) -> u32 {
    if count == width { !0 } else { count }
}

pub static SOP2: &[ScalarRow] = rows! { scalar:
    0 s_add_co_u32(a: U32, b: U32) -> (U32, Bit) = a.overflowing_add(b);
    1 s_sub_co_u32(a: U32, b: U32) -> (U32, Bit) = a.overflowing_sub(b);
    2 s_add_co_i32(a: I32, b: I32) -> (I32, Bit) = a.overflowing_add(b);
    3 s_sub_co_i32(a: I32, b: I32) -> (I32, Bit) = a.overflowing_sub(b);
    4 s_add_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) = a.carrying_add(b, c);
    5 s_sub_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) = a.borrowing_sub(b, c);
    6 s_absdiff_i32(a: I32, b: I32) -> (I32, Bit) = tested(a.wrapping_sub(b).wrapping_abs());
    8 s_lshl_b32(a: U32, b: U32) -> (U32, Bit) = tested(a.wrapping_shl(b));
    9 s_lshl_b64(a: U64, b: U32) -> (U64, Bit) = tested(a.wrapping_shl(b));
    10 s_lshr_b32(a: U32, b: U32) -> (U32, Bit) = tested(a.wrapping_shr(b));
    11 s_lshr_b64(a: U64, b: U32) -> (U64, Bit) = tested(a.wrapping_shr(b));
    12 s_ashr_i32(a: I32, b: U32) -> (I32, Bit) = tested(a.wrapping_shr(b));
    13 s_ashr_i64(a: I64, b: U32) -> (I64, Bit) = tested(a.wrapping_shr(b));
    14 s_lshl1_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 1) + u64::from(b));
    15 s_lshl2_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 2) + u64::from(b));
    16 s_lshl3_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 3) + u64::from(b));
    17 s_lshl4_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 4) + u64::from(b));
    18 s_min_i32(a: I32, b: I32) -> (I32, Bit) = (a.min(b), a < b);
    19 s_min_u32(a: U32, b: U32) -> (U32, Bit) = (a.min(b), a < b);
    20 s_max_i32(a: I32, b: I32) -> (I32, Bit) = (a.max(b), a >= b);
    21 s_max_u32(a: U32, b: U32) -> (U32, Bit) = (a.max(b), a >= b);
    22 s_and_b32(a: U32, b: U32) -> (U32, Bit) = tested(a & b);
    23 s_and_b64(a: U64, b: U64) -> (U64, Bit) = tested(a & b);
    24 s_or_b32(a: U32, b: U32) -> (U32, Bit) = tested(a | b);
    25 s_or_b64(a: U64, b: U64) -> (U64, Bit) = tested(a | b);
    26 s_xor_b32(a: U32, b: U32) -> (U32, Bit) = tested(a ^ b);
    27 s_xor_b64(a: U64, b: U64) -> (U64, Bit) = tested(a ^ b);
    28 s_nand_b32(a: U32, b: U32) -> (U32, Bit) = tested(!(a & b));
    29 s_nand_b64(a: U64, b: U64) -> (U64, Bit) = tested(!(a & b));
    30 s_nor_b32(a: U32, b: U32) -> (U32, Bit) = tested(!(a | b));
    31 s_nor_b64(a: U64, b: U64) -> (U64, Bit) = tested(!(a | b));
    32 s_xnor_b32(a: U32, b: U32) -> (U32, Bit) = tested(!(a ^ b));
    33 s_xnor_b64(a: U64, b: U64) -> (U64, Bit) = tested(!(a ^ b));
    34 s_and_not1_b32(a: U32, b: U32) -> (U32, Bit) = tested(a & !b);
    35 s_and_not1_b64(a: U64, b: U64) -> (U64, Bit) = tested(a & !b);
    36 s_or_not1_b32(a: U32, b: U32) -> (U32, Bit) = tested(a | !b);
    37 s_or_not1_b64(a: U64, b: U64) -> (U64, Bit) = tested(a | !b);
    38 s_bfe_u32(a: U32, b: U32) -> (U32, Bit) = tested(field(a.wrapping_shr(b).into(), b, false) as u32);
    39 s_bfe_i32(a: I32, b: U32) -> (I32, Bit) = tested(field(a.wrapping_shr(b).into(), b, true) as i32);
    40 s_bfe_u64(a: U64, b: U32) -> (U64, Bit) = tested(field(a.wrapping_shr(b).into(), b, false) as u64);
    41 s_bfe_i64(a: I64, b: U32) -> (I64, Bit) = tested(field(a.wrapping_shr(b).into(), b, true) as i64);
    42 s_bfm_b32(a: U32, b: U32) -> U32 = (1u32.wrapping_shl(a) - 1).wrapping_shl(b);
    43 s_bfm_b64(a: U32, b: U32) -> U64 = (1u64.wrapping_shl(a) - 1).wrapping_shl(b);
    44 s_mul_i32(a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    45 s_mul_hi_u32(a: U32, b: U32) -> U32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    46 s_mul_hi_i32(a: I32, b: I32) -> I32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    48 s_cselect_b32(a: U32, b: U32, c: Bit) -> U32 = if c { a } else { b };
    49 s_cselect_b64(a: U64, b: U64, c: Bit) -> U64 = if c { a } else { b };
    50 s_pack_ll_b32_b16(a: U32, b: U32) -> U32 = a & 0xffff | b << 16;
    51 s_pack_lh_b32_b16(a: U32, b: U32) -> U32 = a & 0xffff | b & !0xffff;
    52 s_pack_hh_b32_b16(a: U32, b: U32) -> U32 = a >> 16 | b & !0xffff;
    53 s_pack_hl_b32_b16(a: U32, b: U32) -> U32 = a >> 16 | b << 16;
    64 s_add_f32(a: F32, b: F32) -> F32 = a + b;
    65 s_sub_f32(a: F32, b: F32) -> F32 = a - b;
    66 s_min_num_f32(a: F32, b: F32) -> F32 = min(a, b);
    67 s_max_num_f32(a: F32, b: F32) -> F32 = max(a, b);
    68 s_mul_f32(a: F32, b: F32) -> F32 = a * b;
    69 s_fmaak_f32[Literal(2)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    70 s_fmamk_f32[Literal(1)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    71 s_fmac_f32[Accumulate](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    72 s_cvt_pk_rtz_f16_f32(a: F32, b: F32) -> U32 =
        u32::from(f32_to_f16_toward_zero(a)) | u32::from(f32_to_f16_toward_zero(b)) << 16;
    73 s_add_f16(a: F16, b: F16) -> F16 = a + b;
    74 s_sub_f16(a: F16, b: F16) -> F16 = a - b;
    75 s_min_num_f16(a: F16, b: F16) -> F16 = min(a, b);
    76 s_max_num_f16(a: F16, b: F16) -> F16 = max(a, b);
    77 s_mul_f16(a: F16, b: F16) -> F16 = a * b;
    78 s_fmac_f16[Accumulate](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    79 s_minimum_f32(a: F32, b: F32) -> F32 = minimum(a, b);
    80 s_maximum_f32(a: F32, b: F32) -> F32 = maximum(a, b);
    81 s_minimum_f16(a: F16, b: F16) -> F16 = minimum(a, b);
    82 s_maximum_f16(a: F16, b: F16) -> F16 = maximum(a, b);
    83 s_add_nc_u64(a: U64, b: U64) -> U64 = a.wrapping_add(b);
    84 s_sub_nc_u64(a: U64, b: U64) -> U64 = a.wrapping_sub(b);
    85 s_mul_u64(a: U64, b: U64) -> U64 = a.wrapping_mul(b);
};

pub static SOP1: &[ScalarRow] = rows! { scalar:
    0 s_mov_b32(a: U32) -> U32 = a;
    1 s_mov_b64(a: U64) -> U64 = a;
    2 s_cmov_b32[Accumulate](a: U32, c: Bit, old: U32) -> U32 = if c { a } else { old };
    3 s_cmov_b64[Accumulate](a: U64, c: Bit, old: U64) -> U64 = if c { a } else { old };
    4 s_brev_b32(a: U32) -> U32 = a.reverse_bits();
    5 s_brev_b64(a: U64) -> U64 = a.reverse_bits();
    8 s_ctz_i32_b32(a: U32) -> U32 = found(a.trailing_zeros(), 32);
    9 s_ctz_i32_b64(a: U64) -> U32 = found(a.trailing_zeros(), 64);
    10 s_clz_i32_u32(a: U32) -> U32 = found(a.leading_zeros(), 32);
    11 s_clz_i32_u64(a: U64) -> U32 = found(a.leading_zeros(), 64);
    12 s_cls_i32(a: I32) -> U32 = found((a ^ a >> 31).leading_zeros(), 32);
    13 s_cls_i32_i64(a: I64) -> U32 = found((a ^ a >> 63).leading_zeros(), 64);
    14 s_sext_i32_i8(a: U32) -> I32 = (a as i8).into();
    15 s_sext_i32_i16(a: U32) -> I32 = (a as i16).into();
    16 s_bitset0_b32[Accumulate](a: U32, old: U32) -> U32 = old & !1u32.wrapping_shl(a);
    17 s_bitset0_b64[Accumulate](a: U32, old: U64) -> U64 = old & !1u64.wrapping_shl(a);
    18 s_bitset1_b32[Accumulate](a: U32, old: U32) -> U32 = old | 1u32.wrapping_shl(a);
    19 s_bitset1_b64[Accumulate](a: U32, old: U64) -> U64 = old | 1u64.wrapping_shl(a);
    21 s_abs_i32(a: I32) -> (I32, Bit) = tested(a.wrapping_abs());
    22 s_bcnt0_i32_b32(a: U32) -> (U32, Bit) = tested(a.count_zeros());
    23 s_bcnt0_i32_b64(a: U64) -> (U32, Bit) = tested(a.count_zeros());
    24 s_bcnt1_i32_b32(a: U32) -> (U32, Bit) = tested(a.count_ones());
    25 s_bcnt1_i32_b64(a: U64) -> (U32, Bit) = tested(a.count_ones());
    30 s_not_b32(a: U32) -> (U32, Bit) = tested(!a);
    31 s_not_b64(a: U64) -> (U64, Bit) = tested(!a);
    32 s_and_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a & exec);
    34 s_or_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a | exec);
    36 s_xor_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a ^ exec);
    38 s_nand_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !(a & exec));
    40 s_nor_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !(a | exec));
    42 s_xnor_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !(a ^ exec));
    44 s_and_not0_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !a & exec);
    46 s_or_not0_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !a | exec);
    48 s_and_not1_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a & !exec);
    50 s_or_not1_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a | !exec);
    52 s_and_not0_wrexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(!a & exec, !a & exec);
    54 s_and_not1_wrexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(a & !exec, a & !exec);
    96 s_ceil_f32(a: F32) -> F32 = a.ceil();
    97 s_floor_f32(a: F32) -> F32 = a.floor();
    98 s_trunc_f32(a: F32) -> F32 = a.trunc();
    99 s_rndne_f32(a: F32) -> F32 = a.round_ties_even();
    100 s_cvt_f32_i32(a: I32) -> F32 = a as f32;
    101 s_cvt_f32_u32(a: U32) -> F32 = a as f32;
    102 s_cvt_i32_f32(a: F32) -> I32 = a as i32;
    103 s_cvt_u32_f32(a: F32) -> U32 = a as u32;
    104 s_cvt_f16_f32(a: F32) -> F16 = a;
    105 s_cvt_f32_f16(a: F16) -> F32 = a;
    106 s_cvt_hi_f32_f16(a: U32) -> F32 = halves(a)[1];
    107 s_ceil_f16(a: F16) -> F16 = a.ceil();
    108 s_floor_f16(a: F16) -> F16 = a.floor();
    109 s_trunc_f16(a: F16) -> F16 = a.trunc();
    110 s_rndne_f16(a: F16) -> F16 = a.round_ties_even();
};

pub static SOPC: &[ScalarRow] = rows! { scalar:
    0 s_cmp_eq_i32(a: I32, b: I32) -> Bit = a == b;
    1 s_cmp_lg_i32(a: I32, b: I32) -> Bit = a != b;
    2 s_cmp_gt_i32(a: I32, b: I32) -> Bit = a > b;
    3 s_cmp_ge_i32(a: I32, b: I32) -> Bit = a >= b;
    4 s_cmp_lt_i32(a: I32, b: I32) -> Bit = a < b;
    5 s_cmp_le_i32(a: I32, b: I32) -> Bit = a <= b;
    6 s_cmp_eq_u32(a: U32, b: U32) -> Bit = a == b;
    7 s_cmp_lg_u32(a: U32, b: U32) -> Bit = a != b;
    8 s_cmp_gt_u32(a: U32, b: U32) -> Bit = a > b;
    9 s_cmp_ge_u32(a: U32, b: U32) -> Bit = a >= b;
    10 s_cmp_lt_u32(a: U32, b: U32) -> Bit = a < b;
    11 s_cmp_le_u32(a: U32, b: U32) -> Bit = a <= b;
    12 s_bitcmp0_b32(a: U32, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 0;
    13 s_bitcmp1_b32(a: U32, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 1;
    14 s_bitcmp0_b64(a: U64, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 0;
    15 s_bitcmp1_b64(a: U64, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 1;
    16 s_cmp_eq_u64(a: U64, b: U64) -> Bit = a == b;
    17 s_cmp_lg_u64(a: U64, b: U64) -> Bit = a != b;
    64 f32[Compare](a: F32, b: F32, accepted: Variant) -> Bit = compare(a, b, accepted);
    80 f16[Compare](a: F16, b: F16, accepted: Variant) -> Bit = compare(a, b, accepted);
};

/// The first source is the sign-extended immediate.
pub static SOPK: &[ScalarRow] = rows! { scalar:
    0 s_movk_i32(k: I32) -> I32 = k;
    2 s_cmovk_i32[Accumulate](k: I32, c: Bit, old: I32) -> I32 = if c { k } else { old };
    15 s_addk_co_i32[Accumulate](k: I32, old: I32) -> (I32, Bit) = old.overflowing_add(k);
    16 s_mulk_i32[Accumulate](k: I32, old: I32) -> I32 = old.wrapping_mul(k);
};

/// The transcendental unit's instructions on scalar registers, which are encoded as VOP3.
pub static TRANSCENDENTAL: &[ScalarRow] = rows! { scalar:
    640 v_s_exp_f32(a: F32) -> F32 = flush(f64::from(a).exp2() as f32);
    641 v_s_exp_f16(a: F16) -> F16 = f64::from(a).exp2() as f32;
    642 v_s_log_f32(a: F32) -> F32 = f64::from(flush(a)).log2() as f32;
    643 v_s_log_f16(a: F16) -> F16 = f64::from(a).log2() as f32;
    644 v_s_rcp_f32(a: F32) -> F32 = flush(1.0 / flush(a));
    645 v_s_rcp_f16(a: F16) -> F16 = 1.0 / a;
    646 v_s_rsq_f32(a: F32) -> F32 = (1.0 / f64::from(flush(a)).sqrt()) as f32;
    647 v_s_rsq_f16(a: F16) -> F16 = (1.0 / f64::from(a).sqrt()) as f32;
    648 v_s_sqrt_f32(a: F32) -> F32 = flush(a).sqrt();
    649 v_s_sqrt_f16(a: F16) -> F16 = a.sqrt();
};

pub static SOP1_MACHINE: &[(u32, &str, Machine)] = &[
    (64, "s_movrels_b32", Machine::ReadRelative),
    (65, "s_movrels_b64", Machine::ReadRelative),
    (66, "s_movreld_b32", Machine::WriteRelative),
    (67, "s_movreld_b64", Machine::WriteRelative),
    (71, "s_getpc_b64", Machine::GetPc),
    (72, "s_setpc_b64", Machine::Jump),
    (73, "s_swappc_b64", Machine::Jump),
    (76, "s_sendmsg_rtn_b32", Machine::Clock),
    (77, "s_sendmsg_rtn_b64", Machine::Clock),
];

pub static SOPP: &[(u32, &str, Control)] = &[
    (0, "s_nop", Control::Nothing),
    (3, "s_sleep", Control::Sleep),
    (5, "s_clause", Control::Nothing),
    (7, "s_delay_alu", Control::Nothing),
    (8, "s_wait_alu", Control::Nothing),
    (10, "s_wait_idle", Control::WaitIdle),
    (16, "s_trap", Control::Trap),
    (17, "s_round_mode", Control::SetMode(0)),
    (18, "s_denorm_mode", Control::SetMode(4)),
    (20, "s_barrier_wait", Control::BarrierWait),
    (31, "s_code_end", Control::Trap),
    (32, "s_branch", Control::Branch),
    (33, "s_cbranch_scc0", Control::BranchIf(SCC as u8, false)),
    (34, "s_cbranch_scc1", Control::BranchIf(SCC as u8, true)),
    (35, "s_cbranch_vccz", Control::BranchIf(VCC as u8, false)),
    (36, "s_cbranch_vccnz", Control::BranchIf(VCC as u8, true)),
    (37, "s_cbranch_execz", Control::BranchIf(EXEC as u8, false)),
    (38, "s_cbranch_execnz", Control::BranchIf(EXEC as u8, true)),
    (48, "s_endpgm", Control::End),
    (52, "s_wakeup", Control::Nothing),
    (53, "s_setprio", Control::Nothing),
    (54, "s_sendmsg", Control::Nothing),
    (60, "s_icache_inv", Control::Nothing),
    (64, "s_wait_loadcnt", Control::Wait(Counter::Load)),
    (65, "s_wait_storecnt", Control::Nothing),
    (66, "s_wait_samplecnt", Control::Nothing),
    (67, "s_wait_bvhcnt", Control::Nothing),
    (68, "s_wait_expcnt", Control::Nothing),
    (70, "s_wait_dscnt", Control::Wait(Counter::Lds)),
    (71, "s_wait_kmcnt", Control::Wait(Counter::Scalar)),
    (72, "s_wait_loadcnt_dscnt", Control::WaitLoadAndLds),
    (73, "s_wait_storecnt_dscnt", Control::Wait(Counter::Lds)),
];
