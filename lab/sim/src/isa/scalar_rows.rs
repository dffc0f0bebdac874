//! The scalar unit's instructions. A `Bit` is SCC.

use super::operand::special::{EXEC, SCC, VCC};
use super::operation::{Control, Machine, Wait};
use super::row::Shape::{Accumulate, Compare, Literal};
use super::row::kind::*;
use super::row::{Row, ScalarKernel, rows};
use crate::float::single::{max, maximum, min, minimum};
use crate::float::{compare, f32_to_f16_toward_zero, flush, fma_f16, halves, ieee};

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

pub static BINARY: &[ScalarRow] = rows! { scalar:
    s_add_co_u32(a: U32, b: U32) -> (U32, Bit) = a.overflowing_add(b);
    s_sub_co_u32(a: U32, b: U32) -> (U32, Bit) = a.overflowing_sub(b);
    s_add_co_i32(a: I32, b: I32) -> (I32, Bit) = a.overflowing_add(b);
    s_sub_co_i32(a: I32, b: I32) -> (I32, Bit) = a.overflowing_sub(b);
    s_add_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) = a.carrying_add(b, c);
    s_sub_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) = a.borrowing_sub(b, c);
    s_absdiff_i32(a: I32, b: I32) -> (I32, Bit) = tested(a.wrapping_sub(b).wrapping_abs());
    s_lshl_b32(a: U32, b: U32) -> (U32, Bit) = tested(a.wrapping_shl(b));
    s_lshl_b64(a: U64, b: U32) -> (U64, Bit) = tested(a.wrapping_shl(b));
    s_lshr_b32(a: U32, b: U32) -> (U32, Bit) = tested(a.wrapping_shr(b));
    s_lshr_b64(a: U64, b: U32) -> (U64, Bit) = tested(a.wrapping_shr(b));
    s_ashr_i32(a: I32, b: U32) -> (I32, Bit) = tested(a.wrapping_shr(b));
    s_ashr_i64(a: I64, b: U32) -> (I64, Bit) = tested(a.wrapping_shr(b));
    s_lshl1_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 1) + u64::from(b));
    s_lshl2_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 2) + u64::from(b));
    s_lshl3_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 3) + u64::from(b));
    s_lshl4_add_u32(a: U32, b: U32) -> (U32, Bit) = carried((u64::from(a) << 4) + u64::from(b));
    s_min_i32(a: I32, b: I32) -> (I32, Bit) = (a.min(b), a < b);
    s_min_u32(a: U32, b: U32) -> (U32, Bit) = (a.min(b), a < b);
    s_max_i32(a: I32, b: I32) -> (I32, Bit) = (a.max(b), a >= b);
    s_max_u32(a: U32, b: U32) -> (U32, Bit) = (a.max(b), a >= b);
    s_and_b32(a: U32, b: U32) -> (U32, Bit) = tested(a & b);
    s_and_b64(a: U64, b: U64) -> (U64, Bit) = tested(a & b);
    s_or_b32(a: U32, b: U32) -> (U32, Bit) = tested(a | b);
    s_or_b64(a: U64, b: U64) -> (U64, Bit) = tested(a | b);
    s_xor_b32(a: U32, b: U32) -> (U32, Bit) = tested(a ^ b);
    s_xor_b64(a: U64, b: U64) -> (U64, Bit) = tested(a ^ b);
    s_nand_b32(a: U32, b: U32) -> (U32, Bit) = tested(!(a & b));
    s_nand_b64(a: U64, b: U64) -> (U64, Bit) = tested(!(a & b));
    s_nor_b32(a: U32, b: U32) -> (U32, Bit) = tested(!(a | b));
    s_nor_b64(a: U64, b: U64) -> (U64, Bit) = tested(!(a | b));
    s_xnor_b32(a: U32, b: U32) -> (U32, Bit) = tested(!(a ^ b));
    s_xnor_b64(a: U64, b: U64) -> (U64, Bit) = tested(!(a ^ b));
    s_and_not1_b32(a: U32, b: U32) -> (U32, Bit) = tested(a & !b);
    s_and_not1_b64(a: U64, b: U64) -> (U64, Bit) = tested(a & !b);
    s_or_not1_b32(a: U32, b: U32) -> (U32, Bit) = tested(a | !b);
    s_or_not1_b64(a: U64, b: U64) -> (U64, Bit) = tested(a | !b);
    s_bfe_u32(a: U32, b: U32) -> (U32, Bit) = tested(field(a.wrapping_shr(b).into(), b, false) as u32);
    s_bfe_i32(a: I32, b: U32) -> (I32, Bit) = tested(field(a.wrapping_shr(b).into(), b, true) as i32);
    s_bfe_u64(a: U64, b: U32) -> (U64, Bit) = tested(field(a.wrapping_shr(b).into(), b, false) as u64);
    s_bfe_i64(a: I64, b: U32) -> (I64, Bit) = tested(field(a.wrapping_shr(b).into(), b, true) as i64);
    s_bfm_b32(a: U32, b: U32) -> U32 = (1u32.wrapping_shl(a) - 1).wrapping_shl(b);
    s_bfm_b64(a: U32, b: U32) -> U64 = (1u64.wrapping_shl(a) - 1).wrapping_shl(b);
    s_mul_i32(a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    s_mul_hi_u32(a: U32, b: U32) -> U32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    s_mul_hi_i32(a: I32, b: I32) -> I32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    s_cselect_b32(a: U32, b: U32, c: Bit) -> U32 = if c { a } else { b };
    s_cselect_b64(a: U64, b: U64, c: Bit) -> U64 = if c { a } else { b };
    s_pack_ll_b32_b16(a: U32, b: U32) -> U32 = a & 0xffff | b << 16;
    s_pack_lh_b32_b16(a: U32, b: U32) -> U32 = a & 0xffff | b & !0xffff;
    s_pack_hh_b32_b16(a: U32, b: U32) -> U32 = a >> 16 | b & !0xffff;
    s_pack_hl_b32_b16(a: U32, b: U32) -> U32 = a >> 16 | b << 16;
    s_add_f32(a: F32, b: F32) -> F32 = a + b;
    s_sub_f32(a: F32, b: F32) -> F32 = a - b;
    s_min_num_f32(a: F32, b: F32) -> F32 = min(a, b);
    s_max_num_f32(a: F32, b: F32) -> F32 = max(a, b);
    s_mul_f32(a: F32, b: F32) -> F32 = a * b;
    s_fmaak_f32[Literal(2)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    s_fmamk_f32[Literal(1)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    s_fmac_f32[Accumulate](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    s_cvt_pk_rtz_f16_f32(a: F32, b: F32) -> U32 =
        u32::from(f32_to_f16_toward_zero(a)) | u32::from(f32_to_f16_toward_zero(b)) << 16;
    s_add_f16(a: F16, b: F16) -> F16 = a + b;
    s_sub_f16(a: F16, b: F16) -> F16 = a - b;
    s_min_num_f16(a: F16, b: F16) -> F16 = min(a, b);
    s_max_num_f16(a: F16, b: F16) -> F16 = max(a, b);
    s_mul_f16(a: F16, b: F16) -> F16 = a * b;
    s_fmac_f16[Accumulate](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    s_minimum_f32(a: F32, b: F32) -> F32 = minimum(a, b);
    s_maximum_f32(a: F32, b: F32) -> F32 = maximum(a, b);
    s_minimum_f16(a: F16, b: F16) -> F16 = minimum(a, b);
    s_maximum_f16(a: F16, b: F16) -> F16 = maximum(a, b);
    s_min_f32(a: F32, b: F32, on: Ieee) -> F32 = ieee::single(min(a, b), a, b, on);
    s_max_f32(a: F32, b: F32, on: Ieee) -> F32 = ieee::single(max(a, b), a, b, on);
    s_min_f16(a: Raw16, b: Raw16, on: Ieee) -> F16 = ieee::single(min(a, b), a, b, on);
    s_max_f16(a: Raw16, b: Raw16, on: Ieee) -> F16 = ieee::single(max(a, b), a, b, on);
    s_add_nc_u64(a: U64, b: U64) -> U64 = a.wrapping_add(b);
    s_sub_nc_u64(a: U64, b: U64) -> U64 = a.wrapping_sub(b);
    s_mul_u64(a: U64, b: U64) -> U64 = a.wrapping_mul(b);
};

pub static UNARY: &[ScalarRow] = rows! { scalar:
    s_mov_b32(a: U32) -> U32 = a;
    s_mov_b64(a: U64) -> U64 = a;
    s_cmov_b32[Accumulate](a: U32, c: Bit, old: U32) -> U32 = if c { a } else { old };
    s_cmov_b64[Accumulate](a: U64, c: Bit, old: U64) -> U64 = if c { a } else { old };
    s_brev_b32(a: U32) -> U32 = a.reverse_bits();
    s_brev_b64(a: U64) -> U64 = a.reverse_bits();
    s_ctz_i32_b32(a: U32) -> U32 = found(a.trailing_zeros(), 32);
    s_ctz_i32_b64(a: U64) -> U32 = found(a.trailing_zeros(), 64);
    s_clz_i32_u32(a: U32) -> U32 = found(a.leading_zeros(), 32);
    s_clz_i32_u64(a: U64) -> U32 = found(a.leading_zeros(), 64);
    s_cls_i32(a: I32) -> U32 = found((a ^ a >> 31).leading_zeros(), 32);
    s_cls_i32_i64(a: I64) -> U32 = found((a ^ a >> 63).leading_zeros(), 64);
    s_sext_i32_i8(a: U32) -> I32 = (a as i8).into();
    s_sext_i32_i16(a: U32) -> I32 = (a as i16).into();
    s_bitset0_b32[Accumulate](a: U32, old: U32) -> U32 = old & !1u32.wrapping_shl(a);
    s_bitset0_b64[Accumulate](a: U32, old: U64) -> U64 = old & !1u64.wrapping_shl(a);
    s_bitset1_b32[Accumulate](a: U32, old: U32) -> U32 = old | 1u32.wrapping_shl(a);
    s_bitset1_b64[Accumulate](a: U32, old: U64) -> U64 = old | 1u64.wrapping_shl(a);
    s_abs_i32(a: I32) -> (I32, Bit) = tested(a.wrapping_abs());
    s_bcnt0_i32_b32(a: U32) -> (U32, Bit) = tested(a.count_zeros());
    s_bcnt0_i32_b64(a: U64) -> (U32, Bit) = tested(a.count_zeros());
    s_bcnt1_i32_b32(a: U32) -> (U32, Bit) = tested(a.count_ones());
    s_bcnt1_i32_b64(a: U64) -> (U32, Bit) = tested(a.count_ones());
    s_not_b32(a: U32) -> (U32, Bit) = tested(!a);
    s_not_b64(a: U64) -> (U64, Bit) = tested(!a);
    s_and_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a & exec);
    s_or_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a | exec);
    s_xor_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a ^ exec);
    s_nand_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !(a & exec));
    s_nor_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !(a | exec));
    s_xnor_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !(a ^ exec));
    s_and_not0_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !a & exec);
    s_or_not0_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, !a | exec);
    s_and_not1_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a & !exec);
    s_or_not1_saveexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(exec, a | !exec);
    s_and_not0_wrexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(!a & exec, !a & exec);
    s_and_not1_wrexec_b32(a: U32, exec: Exec) -> (U32, Exec, Bit) = saved(a & !exec, a & !exec);
    s_ceil_f32(a: F32) -> F32 = a.ceil();
    s_floor_f32(a: F32) -> F32 = a.floor();
    s_trunc_f32(a: F32) -> F32 = a.trunc();
    s_rndne_f32(a: F32) -> F32 = a.round_ties_even();
    s_cvt_f32_i32(a: I32) -> F32 = a as f32;
    s_cvt_f32_u32(a: U32) -> F32 = a as f32;
    s_cvt_i32_f32(a: F32) -> I32 = a as i32;
    s_cvt_u32_f32(a: F32) -> U32 = a as u32;
    s_cvt_f16_f32(a: F32) -> F16 = a;
    s_cvt_f32_f16(a: F16) -> F32 = a;
    s_cvt_hi_f32_f16(a: U32) -> F32 = halves(a)[1];
    s_ceil_f16(a: F16) -> F16 = a.ceil();
    s_floor_f16(a: F16) -> F16 = a.floor();
    s_trunc_f16(a: F16) -> F16 = a.trunc();
    s_rndne_f16(a: F16) -> F16 = a.round_ties_even();
};

pub static COMPARISONS: &[ScalarRow] = rows! { scalar:
    s_cmp_eq_i32(a: I32, b: I32) -> Bit = a == b;
    s_cmp_lg_i32(a: I32, b: I32) -> Bit = a != b;
    s_cmp_gt_i32(a: I32, b: I32) -> Bit = a > b;
    s_cmp_ge_i32(a: I32, b: I32) -> Bit = a >= b;
    s_cmp_lt_i32(a: I32, b: I32) -> Bit = a < b;
    s_cmp_le_i32(a: I32, b: I32) -> Bit = a <= b;
    s_cmp_eq_u32(a: U32, b: U32) -> Bit = a == b;
    s_cmp_lg_u32(a: U32, b: U32) -> Bit = a != b;
    s_cmp_gt_u32(a: U32, b: U32) -> Bit = a > b;
    s_cmp_ge_u32(a: U32, b: U32) -> Bit = a >= b;
    s_cmp_lt_u32(a: U32, b: U32) -> Bit = a < b;
    s_cmp_le_u32(a: U32, b: U32) -> Bit = a <= b;
    s_bitcmp0_b32(a: U32, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 0;
    s_bitcmp1_b32(a: U32, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 1;
    s_bitcmp0_b64(a: U64, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 0;
    s_bitcmp1_b64(a: U64, b: U32) -> Bit = a.wrapping_shr(b) & 1 == 1;
    s_cmp_eq_u64(a: U64, b: U64) -> Bit = a == b;
    s_cmp_lg_u64(a: U64, b: U64) -> Bit = a != b;
    s_cmp_f32[Compare](a: F32, b: F32, accepted: Variant) -> Bit = compare(a, b, accepted);
    s_cmp_f16[Compare](a: F16, b: F16, accepted: Variant) -> Bit = compare(a, b, accepted);
};

/// The first source is the sign-extended immediate.
pub static IMMEDIATE: &[ScalarRow] = rows! { scalar:
    s_movk_i32(k: I32) -> I32 = k;
    s_cmovk_i32[Accumulate](k: I32, c: Bit, old: I32) -> I32 = if c { k } else { old };
    s_addk_co_i32[Accumulate](k: I32, old: I32) -> (I32, Bit) = old.overflowing_add(k);
    s_mulk_i32[Accumulate](k: I32, old: I32) -> I32 = old.wrapping_mul(k);
    s_cmpk_eq_i32[Accumulate](k: I32, old: I32) -> Bit = old == k;
    s_cmpk_lg_i32[Accumulate](k: I32, old: I32) -> Bit = old != k;
    s_cmpk_gt_i32[Accumulate](k: I32, old: I32) -> Bit = old > k;
    s_cmpk_ge_i32[Accumulate](k: I32, old: I32) -> Bit = old >= k;
    s_cmpk_lt_i32[Accumulate](k: I32, old: I32) -> Bit = old < k;
    s_cmpk_le_i32[Accumulate](k: I32, old: I32) -> Bit = old <= k;
    s_cmpk_eq_u32[Accumulate](k: U32, old: U32) -> Bit = old == k & 0xffff;
    s_cmpk_lg_u32[Accumulate](k: U32, old: U32) -> Bit = old != k & 0xffff;
    s_cmpk_gt_u32[Accumulate](k: U32, old: U32) -> Bit = old > k & 0xffff;
    s_cmpk_ge_u32[Accumulate](k: U32, old: U32) -> Bit = old >= k & 0xffff;
    s_cmpk_lt_u32[Accumulate](k: U32, old: U32) -> Bit = old < k & 0xffff;
    s_cmpk_le_u32[Accumulate](k: U32, old: U32) -> Bit = old <= k & 0xffff;
};

/// The transcendental unit's instructions on scalar registers, which are encoded as VOP3.
pub static TRANSCENDENTAL: &[ScalarRow] = rows! { scalar:
    v_s_exp_f32(a: F32) -> F32 = flush(f64::from(a).exp2() as f32);
    v_s_exp_f16(a: F16) -> F16 = f64::from(a).exp2() as f32;
    v_s_log_f32(a: F32) -> F32 = f64::from(flush(a)).log2() as f32;
    v_s_log_f16(a: F16) -> F16 = f64::from(a).log2() as f32;
    v_s_rcp_f32(a: F32) -> F32 = flush(1.0 / flush(a));
    v_s_rcp_f16(a: F16) -> F16 = 1.0 / a;
    v_s_rsq_f32(a: F32) -> F32 = (1.0 / f64::from(flush(a)).sqrt()) as f32;
    v_s_rsq_f16(a: F16) -> F16 = (1.0 / f64::from(a).sqrt()) as f32;
    v_s_sqrt_f32(a: F32) -> F32 = flush(a).sqrt();
    v_s_sqrt_f16(a: F16) -> F16 = a.sqrt();
};

pub static MACHINE: &[(&str, Machine)] = &[
    ("s_movrels_b32", Machine::ReadRelative),
    ("s_movrels_b64", Machine::ReadRelative),
    ("s_movreld_b32", Machine::WriteRelative),
    ("s_movreld_b64", Machine::WriteRelative),
    ("s_getpc_b64", Machine::GetPc),
    ("s_setpc_b64", Machine::Jump),
    ("s_swappc_b64", Machine::Jump),
    ("s_getreg_b32", Machine::GetMode),
    ("s_setreg_b32", Machine::SetMode),
    ("s_setreg_imm32_b32", Machine::SetMode),
    ("s_sendmsg_rtn_b32", Machine::Clock),
    ("s_sendmsg_rtn_b64", Machine::Clock),
];

pub static CONTROL: &[(&str, Control)] = &[
    ("s_nop", Control::Nothing),
    ("s_sleep", Control::Sleep),
    ("s_clause", Control::Nothing),
    ("s_delay_alu", Control::Nothing),
    ("s_wait_alu", Control::WaitAlu),
    ("s_wait_idle", Control::Wait(Wait::Idle)),
    ("s_trap", Control::Trap),
    ("s_round_mode", Control::SetMode(0)),
    ("s_denorm_mode", Control::SetMode(4)),
    ("s_barrier", Control::Barrier),
    ("s_barrier_signal", Control::BarrierSignal),
    ("s_barrier_wait", Control::BarrierWait),
    ("s_code_end", Control::Trap),
    ("s_branch", Control::Branch),
    ("s_cbranch_scc0", Control::BranchIf(SCC as u8, false)),
    ("s_cbranch_scc1", Control::BranchIf(SCC as u8, true)),
    ("s_cbranch_vccz", Control::BranchIf(VCC as u8, false)),
    ("s_cbranch_vccnz", Control::BranchIf(VCC as u8, true)),
    ("s_cbranch_execz", Control::BranchIf(EXEC as u8, false)),
    ("s_cbranch_execnz", Control::BranchIf(EXEC as u8, true)),
    ("s_endpgm", Control::End),
    ("s_wakeup", Control::Nothing),
    ("s_setprio", Control::Nothing),
    ("s_sendmsg", Control::Message),
    ("s_icache_inv", Control::Nothing),
    ("s_wait_loadcnt", Control::Wait(Wait::Load)),
    ("s_wait_storecnt", Control::Nothing),
    ("s_wait_samplecnt", Control::Nothing),
    ("s_wait_bvhcnt", Control::Nothing),
    ("s_wait_expcnt", Control::Nothing),
    ("s_wait_dscnt", Control::Wait(Wait::Lds)),
    ("s_wait_kmcnt", Control::Wait(Wait::Scalar)),
    ("s_wait_loadcnt_dscnt", Control::Wait(Wait::LoadAndLds)),
    ("s_wait_storecnt_dscnt", Control::Wait(Wait::Lds)),
    ("s_waitcnt", Control::Wait(Wait::All)),
    ("s_waitcnt_lgkmcnt", Control::Wait(Wait::LdsAndScalar)),
    ("v_nop", Control::Nothing),
    ("global_inv", Control::Invalidate { counted: true }),
    ("buffer_gl0_inv", Control::Invalidate { counted: false }),
    ("global_wb", Control::WriteBack),
];
