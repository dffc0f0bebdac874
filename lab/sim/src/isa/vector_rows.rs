//! The vector unit's instructions, each as what it does in one lane. A `Bit` is the lane's bit of a mask.

use super::meaning::Derived;
use super::operation::Route;
use super::row::Shape::{self, Accumulate, Compare, Costs, Literal, Mix, Packed, Saturating, Select};
use super::row::kind::*;
use super::row::{Row, VectorKernel, rows};
use crate::counts::Class;
use crate::float::single::{fract, max, maximum, min, minimum};
use crate::float::*;
use crate::matrix::{Product, dot2};

pub type VectorRow = Row<VectorKernel>;

const SLOW: Shape = Costs(Class::Transcendental);
const MULTIPLY: Shape = Costs(Class::Multiply32);

#[inline(always)]
fn i24(value: u32) -> i64 {
    ((value << 8) as i32 >> 8).into()
}

#[inline(always)]
fn u24(value: u32) -> u64 {
    (value & 0xff_ffff).into()
}

#[inline(always)]
fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

#[inline(always)]
fn middle<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
fn found(count: u32) -> u32 {
    if count == 32 { !0 } else { count }
}

/// Selectors 0 to 7 pick a byte, 8 to 11 the sign of a half, 12 zero and the rest all ones.
#[inline(always)]
fn permute(high: u32, low: u32, selectors: u32) -> u32 {
    let byte = |at: u32| {
        let selector = selectors >> at & 0xff;
        let picked = (if selector & 4 != 0 { high } else { low }) >> (selector % 4 * 8);
        let sign = ((if selector & 2 != 0 { high } else { low }) << (16 - selector % 2 * 16)) as i32 >> 31;
        let special = if selector < 12 {
            sign as u32
        } else if selector == 12 {
            0
        } else {
            !0
        };
        (if selector < 8 { picked } else { special } & 0xff) << at
    };
    byte(0) | byte(8) | byte(16) | byte(24)
}

/// The dot product of four bytes. The two low bits of `signs` say which side is signed.
#[inline(always)]
fn dot4(a: u32, b: u32, signs: u32) -> i32 {
    let byte = |word: u32, at: u32, sign| {
        if signs & sign != 0 { (word >> at) as i8 as i32 } else { (word >> at) as u8 as i32 }
    };
    [0, 8, 16, 24].iter().map(|&at| byte(a, at, 1) * byte(b, at, 2)).sum()
}

#[inline(always)]
fn unorm(value: f32) -> u16 {
    (f64::from(value) * 65535.0).round_ties_even() as u16
}

#[inline(always)]
fn snorm(value: f32) -> u16 {
    (f64::from(value).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16
}

pub static COMPARISONS: &[VectorRow] = rows! { vector:
    v_cmp_f16[Compare](a: F16, b: F16, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_f32[Compare](a: F32, b: F32, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_f64[Compare](a: F64, b: F64, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_i16[Compare](a: I16, b: I16, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_u16[Compare](a: U16, b: U16, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_i32[Compare](a: I32, b: I32, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_u32[Compare](a: U32, b: U32, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_i64[Compare](a: I64, b: I64, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_u64[Compare](a: U64, b: U64, accepted: Variant) -> Bit = compare(a, b, accepted);
    v_cmp_class_f16(a: Code16, classes: U16) -> Bit = in_class(a.into(), 5, 10, classes.into());
    v_cmp_class_f32(a: F32, classes: U32) -> Bit = in_class(a.to_bits().into(), 8, 23, classes);
    v_cmp_class_f64(a: F64, classes: U32) -> Bit = in_class(a.to_bits(), 11, 52, classes);
};

pub static UNARY: &[VectorRow] = rows! { vector:
    v_mov_b32(a: U32) -> U32 = a;
    v_cvt_i32_f64(a: F64) -> I32 = a as i32;
    v_cvt_f64_i32(a: I32) -> F64 = a.into();
    v_cvt_f32_i32(a: I32) -> F32 = a as f32;
    v_cvt_f32_u32(a: U32) -> F32 = a as f32;
    v_cvt_u32_f32(a: F32) -> U32 = a as u32;
    v_cvt_i32_f32(a: F32) -> I32 = a as i32;
    v_cvt_f16_f32(a: F32) -> F16 = a;
    v_cvt_f32_f16(a: F16) -> F32 = a;
    v_cvt_nearest_i32_f32(a: F32) -> I32 = (a + 0.5).floor() as i32;
    v_cvt_floor_i32_f32(a: F32) -> I32 = a.floor() as i32;
    v_cvt_f32_f64(a: F64) -> F32 = a as f32;
    v_cvt_f64_f32(a: F32) -> F64 = a.into();
    v_cvt_f32_ubyte0(a: U32) -> F32 = (a as u8).into();
    v_cvt_f32_ubyte1(a: U32) -> F32 = ((a >> 8) as u8).into();
    v_cvt_f32_ubyte2(a: U32) -> F32 = ((a >> 16) as u8).into();
    v_cvt_f32_ubyte3(a: U32) -> F32 = ((a >> 24) as u8).into();
    v_cvt_u32_f64(a: F64) -> U32 = a as u32;
    v_cvt_f64_u32(a: U32) -> F64 = a.into();
    v_trunc_f64(a: F64) -> F64 = a.trunc();
    v_ceil_f64(a: F64) -> F64 = a.ceil();
    v_rndne_f64(a: F64) -> F64 = a.round_ties_even();
    v_floor_f64(a: F64) -> F64 = a.floor();
    v_mov_b16[Select](a: U16) -> U16 = a;
    v_fract_f32(a: F32) -> F32 = fract(a);
    v_trunc_f32(a: F32) -> F32 = a.trunc();
    v_ceil_f32(a: F32) -> F32 = a.ceil();
    v_rndne_f32(a: F32) -> F32 = a.round_ties_even();
    v_floor_f32(a: F32) -> F32 = a.floor();
    v_exp_f32[SLOW](a: F32) -> F32 = flush(f64::from(a).exp2() as f32);
    v_log_f32[SLOW](a: F32) -> F32 = f64::from(flush(a)).log2() as f32;
    v_rcp_f32[SLOW](a: F32) -> F32 = flush(1.0 / flush(a));
    v_rcp_iflag_f32[SLOW](a: F32) -> F32 = flush(1.0 / flush(a));
    v_rsq_f32[SLOW](a: F32) -> F32 = (1.0 / f64::from(flush(a)).sqrt()) as f32;
    v_rcp_f64(a: F64) -> F64 = 1.0 / a;
    v_rsq_f64(a: F64) -> F64 = 1.0 / a.sqrt();
    v_sqrt_f32[SLOW](a: F32) -> F32 = flush(a).sqrt();
    v_sqrt_f64(a: F64) -> F64 = a.sqrt();
    v_sin_f32[SLOW](a: F32) -> F32 = sine(a.into());
    v_cos_f32[SLOW](a: F32) -> F32 = cosine(a.into());
    v_not_b32(a: U32) -> U32 = !a;
    v_bfrev_b32(a: U32) -> U32 = a.reverse_bits();
    v_clz_i32_u32(a: U32) -> U32 = found(a.leading_zeros());
    v_ctz_i32_b32(a: U32) -> U32 = found(a.trailing_zeros());
    v_cls_i32(a: I32) -> U32 = found((a ^ a >> 31).leading_zeros());
    v_frexp_exp_i32_f64(a: F64) -> I32 = frexp(a).1;
    v_frexp_mant_f64(a: F64) -> F64 = frexp(a).0;
    v_fract_f64(a: F64) -> F64 = double::fract(a);
    v_frexp_exp_i32_f32(a: F32) -> I32 = frexp(a.into()).1;
    v_frexp_mant_f32(a: F32) -> F32 = frexp(a.into()).0 as f32;
    v_cvt_f16_u16(a: U16) -> F16 = a.into();
    v_cvt_f16_i16(a: I16) -> F16 = a.into();
    v_cvt_u16_f16(a: F16) -> U16 = a as u16;
    v_cvt_i16_f16(a: F16) -> I16 = a as i16;
    v_rcp_f16[SLOW](a: F16) -> F16 = 1.0 / a;
    v_sqrt_f16[SLOW](a: F16) -> F16 = a.sqrt();
    v_rsq_f16[SLOW](a: F16) -> F16 = (1.0 / f64::from(a).sqrt()) as f32;
    v_log_f16[SLOW](a: F16) -> F16 = f64::from(a).log2() as f32;
    v_exp_f16[SLOW](a: F16) -> F16 = f64::from(a).exp2() as f32;
    v_frexp_mant_f16(a: F16) -> F16 = frexp(a.into()).0 as f32;
    v_frexp_exp_i16_f16(a: F16) -> I16 = frexp(a.into()).1 as i16;
    v_floor_f16(a: F16) -> F16 = a.floor();
    v_ceil_f16(a: F16) -> F16 = a.ceil();
    v_trunc_f16(a: F16) -> F16 = a.trunc();
    v_rndne_f16(a: F16) -> F16 = a.round_ties_even();
    v_fract_f16(a: F16) -> F16 = minimum(fract(a), 1.0 - power(-11));
    v_sin_f16[SLOW](a: F16) -> F16 = sine(a.into());
    v_cos_f16[SLOW](a: F16) -> F16 = cosine(a.into());
    v_sat_pk_u8_i16(a: U32) -> U16 = ((a as i16).clamp(0, 255) | ((a >> 16) as i16).clamp(0, 255) << 8) as u16;
    v_not_b16(a: U16) -> U16 = !a;
    v_cvt_i32_i16(a: I16) -> I32 = a.into();
    v_cvt_u32_u16(a: U16) -> U32 = a.into();
    v_cvt_f32_fp8(a: Byte) -> F32 = e4m3_to_f32(a);
    v_cvt_f32_bf8(a: Byte) -> F32 = e5m2_to_f32(a);
    v_cvt_pk_f32_fp8(a: U16) -> U64 = join(e4m3_to_f32((a >> 8) as u8).to_bits(), e4m3_to_f32(a as u8).to_bits());
    v_cvt_pk_f32_bf8(a: U16) -> U64 = join(e5m2_to_f32((a >> 8) as u8).to_bits(), e5m2_to_f32(a as u8).to_bits());
};

pub static BINARY: &[VectorRow] = rows! { vector:
    v_cndmask_b32[Select](a: U32, b: U32, c: Bit) -> U32 = if c { b } else { a };
    v_add_f64(a: F64, b: F64) -> F64 = a + b;
    v_add_f32(a: F32, b: F32) -> F32 = a + b;
    v_sub_f32(a: F32, b: F32) -> F32 = a - b;
    v_subrev_f32(a: F32, b: F32) -> F32 = b - a;
    v_mul_f64(a: F64, b: F64) -> F64 = a * b;
    v_mul_dx9_zero_f32(a: F32, b: F32) -> F32 = if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
    v_mul_f32(a: F32, b: F32) -> F32 = a * b;
    v_mul_i32_i24(a: U32, b: U32) -> U32 = (i24(a) * i24(b)) as u32;
    v_mul_hi_i32_i24(a: U32, b: U32) -> U32 = ((i24(a) * i24(b)) >> 32) as u32;
    v_mul_u32_u24(a: U32, b: U32) -> U32 = (u24(a) * u24(b)) as u32;
    v_mul_hi_u32_u24(a: U32, b: U32) -> U32 = ((u24(a) * u24(b)) >> 32) as u32;
    v_min_num_f64(a: F64, b: F64) -> F64 = double::min(a, b);
    v_max_num_f64(a: F64, b: F64) -> F64 = double::max(a, b);
    v_min_i32(a: I32, b: I32) -> I32 = a.min(b);
    v_max_i32(a: I32, b: I32) -> I32 = a.max(b);
    v_min_u32(a: U32, b: U32) -> U32 = a.min(b);
    v_max_u32(a: U32, b: U32) -> U32 = a.max(b);
    v_min_num_f32(a: F32, b: F32) -> F32 = min(a, b);
    v_max_num_f32(a: F32, b: F32) -> F32 = max(a, b);
    v_lshlrev_b32(a: U32, b: U32) -> U32 = b.wrapping_shl(a);
    v_lshrrev_b32(a: U32, b: U32) -> U32 = b.wrapping_shr(a);
    v_ashrrev_i32(a: U32, b: I32) -> I32 = b.wrapping_shr(a);
    v_and_b32(a: U32, b: U32) -> U32 = a & b;
    v_or_b32(a: U32, b: U32) -> U32 = a | b;
    v_xor_b32(a: U32, b: U32) -> U32 = a ^ b;
    v_xnor_b32(a: U32, b: U32) -> U32 = !(a ^ b);
    v_lshlrev_b64(a: U32, b: U64) -> U64 = b.wrapping_shl(a);
    v_add_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) =
        (a.wrapping_add(b).wrapping_add(c.into()), (a > !b) | (c & (a == !b)));
    v_sub_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) =
        (a.wrapping_sub(b).wrapping_sub(c.into()), (a < b) | (c & (a == b)));
    v_subrev_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) =
        (b.wrapping_sub(a).wrapping_sub(c.into()), (b < a) | (c & (a == b)));
    v_add_nc_u32(a: U32, b: U32) -> U32 = a.wrapping_add(b);
    v_add_nc_u32[Saturating](a: U32, b: U32) -> U32 = a.saturating_add(b);
    v_sub_nc_u32(a: U32, b: U32) -> U32 = a.wrapping_sub(b);
    v_sub_nc_u32[Saturating](a: U32, b: U32) -> U32 = a.saturating_sub(b);
    v_subrev_nc_u32(a: U32, b: U32) -> U32 = b.wrapping_sub(a);
    v_subrev_nc_u32[Saturating](a: U32, b: U32) -> U32 = b.saturating_sub(a);
    v_fmac_f32[Accumulate](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    v_fmamk_f32[Literal(1)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    v_fmaak_f32[Literal(2)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    v_cvt_pk_rtz_f16_f32(a: F32, b: F32) -> U32 = pack(f32_to_f16_toward_zero(a), f32_to_f16_toward_zero(b));
    v_min_num_f16(a: F16, b: F16) -> F16 = min(a, b);
    v_max_num_f16(a: F16, b: F16) -> F16 = max(a, b);
    v_add_f16(a: F16, b: F16) -> F16 = a + b;
    v_sub_f16(a: F16, b: F16) -> F16 = a - b;
    v_subrev_f16(a: F16, b: F16) -> F16 = b - a;
    v_mul_f16(a: F16, b: F16) -> F16 = a * b;
    v_fmac_f16[Accumulate](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    v_fmamk_f16[Literal(1)](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    v_fmaak_f16[Literal(2)](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    v_ldexp_f16(a: F16, b: I16) -> F16 = a * power(b.clamp(-64, 64).into());
};

pub static OTHERS: &[VectorRow] = rows! { vector:
    v_mad_i32_i24(a: U32, b: U32, c: U32) -> U32 = c.wrapping_add((i24(a) * i24(b)) as u32);
    v_mad_u32_u24(a: U32, b: U32, c: U32) -> U32 = c.wrapping_add((u24(a) * u24(b)) as u32);
    v_bfe_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_shr(b) & (1u32.wrapping_shl(c) - 1);
    v_bfe_i32(a: I32, b: U32, c: U32) -> I32 =
        if c & 31 == 0 { 0 } else { a.wrapping_shr(b).wrapping_shl(c.wrapping_neg()).wrapping_shr(c.wrapping_neg()) };
    v_bfi_b32(a: U32, b: U32, c: U32) -> U32 = a & b | !a & c;
    v_fma_f32(a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    v_fma_f64(a: F64, b: F64, c: F64) -> F64 = a.mul_add(b, c);
    v_alignbit_b32(a: U32, b: U32, c: U32) -> U32 = (join(a, b) >> (c & 31)) as u32;
    v_alignbyte_b32(a: U32, b: U32, c: U32) -> U32 = (join(a, b) >> (c % 4 * 8)) as u32;
    v_min3_i32(a: I32, b: I32, c: I32) -> I32 = a.min(b).min(c);
    v_min3_u32(a: U32, b: U32, c: U32) -> U32 = a.min(b).min(c);
    v_max3_i32(a: I32, b: I32, c: I32) -> I32 = a.max(b).max(c);
    v_max3_u32(a: U32, b: U32, c: U32) -> U32 = a.max(b).max(c);
    v_med3_i32(a: I32, b: I32, c: I32) -> I32 = middle(a, b, c);
    v_med3_u32(a: U32, b: U32, c: U32) -> U32 = middle(a, b, c);
    v_sad_u32(a: U32, b: U32, c: U32) -> U32 = a.abs_diff(b).wrapping_add(c);
    v_div_fixup_f32(a: F32, b: F32, c: F32) -> F32 = single::div_fixup(a, b, c);
    v_div_fixup_f64(a: F64, b: F64, c: F64) -> F64 = double::div_fixup(a, b, c);
    v_min3_num_f32(a: F32, b: F32, c: F32) -> F32 = min(min(a, b), c);
    v_max3_num_f32(a: F32, b: F32, c: F32) -> F32 = max(max(a, b), c);
    v_min3_num_f16(a: F16, b: F16, c: F16) -> F16 = min(min(a, b), c);
    v_max3_num_f16(a: F16, b: F16, c: F16) -> F16 = max(max(a, b), c);
    v_minimum3_f32(a: F32, b: F32, c: F32) -> F32 = minimum(minimum(a, b), c);
    v_maximum3_f32(a: F32, b: F32, c: F32) -> F32 = maximum(maximum(a, b), c);
    v_minimum3_f16(a: F16, b: F16, c: F16) -> F16 = minimum(minimum(a, b), c);
    v_maximum3_f16(a: F16, b: F16, c: F16) -> F16 = maximum(maximum(a, b), c);
    v_med3_num_f32(a: F32, b: F32, c: F32) -> F32 = median(a, b, c);
    v_med3_num_f16(a: F16, b: F16, c: F16) -> F16 = median(a, b, c);
    v_div_fmas_f32(a: F32, b: F32, c: F32, scaled: Bit) -> F32 = single::div_fmas(a, b, c, scaled);
    v_div_fmas_f64(a: F64, b: F64, c: F64, scaled: Bit) -> F64 = double::div_fmas(a, b, c, scaled);
    v_xor3_b32(a: U32, b: U32, c: U32) -> U32 = a ^ b ^ c;
    v_mad_u16(a: U16, b: U16, c: U16) -> U16 = a.wrapping_mul(b).wrapping_add(c);
    v_perm_b32(a: U32, b: U32, c: U32) -> U32 = permute(a, b, c);
    v_xad_u32(a: U32, b: U32, c: U32) -> U32 = (a ^ b).wrapping_add(c);
    v_lshl_add_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_shl(b).wrapping_add(c);
    v_add_lshl_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_add(b).wrapping_shl(c);
    v_fma_f16(a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    v_min3_i16(a: I16, b: I16, c: I16) -> I16 = a.min(b).min(c);
    v_min3_u16(a: U16, b: U16, c: U16) -> U16 = a.min(b).min(c);
    v_max3_i16(a: I16, b: I16, c: I16) -> I16 = a.max(b).max(c);
    v_max3_u16(a: U16, b: U16, c: U16) -> U16 = a.max(b).max(c);
    v_med3_i16(a: I16, b: I16, c: I16) -> I16 = middle(a, b, c);
    v_med3_u16(a: U16, b: U16, c: U16) -> U16 = middle(a, b, c);
    v_mad_i16(a: I16, b: I16, c: I16) -> I16 = a.wrapping_mul(b).wrapping_add(c);
    v_div_fixup_f16(a: F16, b: F16, c: F16) -> F16 = single::div_fixup(a, b, c);
    v_add3_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_add(b).wrapping_add(c);
    v_lshl_or_b32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_shl(b) | c;
    v_and_or_b32(a: U32, b: U32, c: U32) -> U32 = a & b | c;
    v_or3_b32(a: U32, b: U32, c: U32) -> U32 = a | b | c;
    v_mad_u32_u16(a: U16, b: U16, c: U32) -> U32 = (u32::from(a) * u32::from(b)).wrapping_add(c);
    v_mad_i32_i16(a: I16, b: I16, c: I32) -> I32 = (i32::from(a) * i32::from(b)).wrapping_add(c);
    v_cndmask_b16[Select](a: U16, b: U16, c: Bit) -> U16 = if c { b } else { a };
    v_maxmin_u32(a: U32, b: U32, c: U32) -> U32 = a.max(b).min(c);
    v_minmax_u32(a: U32, b: U32, c: U32) -> U32 = a.min(b).max(c);
    v_maxmin_i32(a: I32, b: I32, c: I32) -> I32 = a.max(b).min(c);
    v_minmax_i32(a: I32, b: I32, c: I32) -> I32 = a.min(b).max(c);
    v_dot2_f16_f16(a: Pair, b: Pair, c: F16, sums: Sums) -> F16 = dot2(Product::F16, a, b, c, sums);
    v_minmax_num_f32(a: F32, b: F32, c: F32) -> F32 = max(min(a, b), c);
    v_maxmin_num_f32(a: F32, b: F32, c: F32) -> F32 = min(max(a, b), c);
    v_minmax_num_f16(a: F16, b: F16, c: F16) -> F16 = max(min(a, b), c);
    v_maxmin_num_f16(a: F16, b: F16, c: F16) -> F16 = min(max(a, b), c);
    v_minimummaximum_f32(a: F32, b: F32, c: F32) -> F32 = maximum(minimum(a, b), c);
    v_maximumminimum_f32(a: F32, b: F32, c: F32) -> F32 = minimum(maximum(a, b), c);
    v_minimummaximum_f16(a: F16, b: F16, c: F16) -> F16 = maximum(minimum(a, b), c);
    v_maximumminimum_f16(a: F16, b: F16, c: F16) -> F16 = minimum(maximum(a, b), c);
    v_div_scale_f32(a: F32, b: F32, c: F32) -> (F32, Bit) = single::div_scale(a, b, c);
    v_div_scale_f64(a: F64, b: F64, c: F64) -> (F64, Bit) = double::div_scale(a, b, c);
    v_mad_co_u64_u32[MULTIPLY](a: U32, b: U32, c: U64) -> (U64, Bit) =
        ((u64::from(a) * u64::from(b)).wrapping_add(c), u64::from(a) * u64::from(b) > !c);
    v_mad_co_i64_i32[MULTIPLY](a: I32, b: I32, c: I64) -> (I64, Bit) =
        ((i64::from(a) * i64::from(b)).wrapping_add(c), c < -(i64::from(a) * i64::from(b)));
    v_add_co_u32(a: U32, b: U32) -> (U32, Bit) = (a.wrapping_add(b), a > !b);
    v_sub_co_u32(a: U32, b: U32) -> (U32, Bit) = (a.wrapping_sub(b), a < b);
    v_subrev_co_u32(a: U32, b: U32) -> (U32, Bit) = (b.wrapping_sub(a), b < a);
    v_add_nc_u16(a: U16, b: U16) -> U16 = a.wrapping_add(b);
    v_add_nc_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_add(b);
    v_sub_nc_u16(a: U16, b: U16) -> U16 = a.wrapping_sub(b);
    v_sub_nc_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_sub(b);
    v_mul_lo_u16(a: U16, b: U16) -> U16 = a.wrapping_mul(b);
    v_cvt_pk_i16_f32(a: F32, b: F32) -> U32 = pack(a as i16 as u16, b as i16 as u16);
    v_cvt_pk_u16_f32(a: F32, b: F32) -> U32 = pack(a as u16, b as u16);
    v_max_u16(a: U16, b: U16) -> U16 = a.max(b);
    v_max_i16(a: I16, b: I16) -> I16 = a.max(b);
    v_min_u16(a: U16, b: U16) -> U16 = a.min(b);
    v_min_i16(a: I16, b: I16) -> I16 = a.min(b);
    v_add_nc_i16(a: I16, b: I16) -> I16 = a.wrapping_add(b);
    v_add_nc_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_add(b);
    v_sub_nc_i16(a: I16, b: I16) -> I16 = a.wrapping_sub(b);
    v_sub_nc_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_sub(b);
    v_pack_b32_f16(a: Code16, b: Code16) -> U32 = pack(a, b);
    v_ldexp_f32(a: F32, b: I32) -> F32 = (f64::from(a) * power64(b.clamp(-400, 400))) as f32;
    v_bfm_b32(a: U32, b: U32) -> U32 = (1u32.wrapping_shl(a) - 1).wrapping_shl(b);
    v_bcnt_u32_b32(a: U32, b: U32) -> U32 = a.count_ones().wrapping_add(b);
    v_mbcnt_lo_u32_b32(a: U32, b: U32, lane: Lane) -> U32 = (a & !(!0 << lane)).count_ones().wrapping_add(b);
    v_mbcnt_hi_u32_b32(_upper_lanes: U32, b: U32) -> U32 = b;
    v_cvt_pk_norm_i16_f32(a: F32, b: F32) -> U32 = pack(snorm(a), snorm(b));
    v_cvt_pk_norm_u16_f32(a: F32, b: F32) -> U32 = pack(unorm(a), unorm(b));
    v_cvt_pk_u16_u32(a: U32, b: U32) -> U32 = a.min(0xffff) | b.min(0xffff) << 16;
    v_cvt_pk_i16_i32(a: I32, b: I32) -> U32 = pack(a.clamp(-32768, 32767) as u16, b.clamp(-32768, 32767) as u16);
    v_sub_nc_i32(a: I32, b: I32) -> I32 = a.wrapping_sub(b);
    v_sub_nc_i32[Saturating](a: I32, b: I32) -> I32 = a.saturating_sub(b);
    v_add_nc_i32(a: I32, b: I32) -> I32 = a.wrapping_add(b);
    v_add_nc_i32[Saturating](a: I32, b: I32) -> I32 = a.saturating_add(b);
    v_ldexp_f64(a: F64, b: I32) -> F64 = ldexp(a, b);
    v_mul_lo_u32[MULTIPLY](a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    v_mul_hi_u32[MULTIPLY](a: U32, b: U32) -> U32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    v_mul_hi_i32[MULTIPLY](a: I32, b: I32) -> I32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    v_lshlrev_b16(a: U16, b: U16) -> U16 = b << (a & 15);
    v_lshrrev_b16(a: U16, b: U16) -> U16 = b >> (a & 15);
    v_ashrrev_i16(a: U16, b: I16) -> I16 = b >> (a & 15);
    v_lshrrev_b64(a: U32, b: U64) -> U64 = b.wrapping_shr(a);
    v_ashrrev_i64(a: U32, b: I64) -> I64 = b.wrapping_shr(a);
    v_minimum_f64(a: F64, b: F64) -> F64 = double::minimum(a, b);
    v_maximum_f64(a: F64, b: F64) -> F64 = double::maximum(a, b);
    v_and_b16(a: U16, b: U16) -> U16 = a & b;
    v_or_b16(a: U16, b: U16) -> U16 = a | b;
    v_xor_b16(a: U16, b: U16) -> U16 = a ^ b;
    v_minimum_f32(a: F32, b: F32) -> F32 = minimum(a, b);
    v_maximum_f32(a: F32, b: F32) -> F32 = maximum(a, b);
    v_minimum_f16(a: F16, b: F16) -> F16 = minimum(a, b);
    v_maximum_f16(a: F16, b: F16) -> F16 = maximum(a, b);
    v_cvt_pk_fp8_f32(a: F32, b: F32, limit: Saturate) -> U16 = f32_to_e4m3(a, limit) | f32_to_e4m3(b, limit) << 8;
};

pub static PACKED: &[VectorRow] = rows! { vector:
    v_pk_mad_i16[Packed](a: I16, b: I16, c: I16) -> I16 = a.wrapping_mul(b).wrapping_add(c);
    v_pk_mul_lo_u16[Packed](a: U16, b: U16) -> U16 = a.wrapping_mul(b);
    v_pk_add_i16[Packed](a: I16, b: I16) -> I16 = a.wrapping_add(b);
    v_pk_add_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_add(b);
    v_pk_sub_i16[Packed](a: I16, b: I16) -> I16 = a.wrapping_sub(b);
    v_pk_sub_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_sub(b);
    v_pk_lshlrev_b16[Packed](a: U16, b: U16) -> U16 = b << (a & 15);
    v_pk_lshrrev_b16[Packed](a: U16, b: U16) -> U16 = b >> (a & 15);
    v_pk_ashrrev_i16[Packed](a: U16, b: I16) -> I16 = b >> (a & 15);
    v_pk_max_i16[Packed](a: I16, b: I16) -> I16 = a.max(b);
    v_pk_min_i16[Packed](a: I16, b: I16) -> I16 = a.min(b);
    v_pk_mad_u16[Packed](a: U16, b: U16, c: U16) -> U16 = a.wrapping_mul(b).wrapping_add(c);
    v_pk_add_u16[Packed](a: U16, b: U16) -> U16 = a.wrapping_add(b);
    v_pk_add_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_add(b);
    v_pk_sub_u16[Packed](a: U16, b: U16) -> U16 = a.wrapping_sub(b);
    v_pk_sub_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_sub(b);
    v_pk_max_u16[Packed](a: U16, b: U16) -> U16 = a.max(b);
    v_pk_min_u16[Packed](a: U16, b: U16) -> U16 = a.min(b);
    v_pk_fma_f16[Packed](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    v_pk_add_f16[Packed](a: F16, b: F16) -> F16 = a + b;
    v_pk_mul_f16[Packed](a: F16, b: F16) -> F16 = a * b;
    v_dot2_f32_f16(a: Pair, b: Pair, c: F32, sums: Sums) -> F32 = dot2(Product::F32, a, b, c, sums);
    v_dot2acc_f32_f16[Accumulate](a: Pair, b: Pair, c: F32, sums: Sums) -> F32 = dot2(Product::F32, a, b, c, sums);
    v_dot4_i32_iu8(a: U32, b: U32, c: I32, signs: Variant) -> I32 = c.wrapping_add(dot4(a, b, signs));
    v_dot4_u32_u8(a: U32, b: U32, c: I32) -> I32 = c.wrapping_add(dot4(a, b, 0));
    v_pk_min_num_f16[Packed](a: F16, b: F16) -> F16 = min(a, b);
    v_pk_max_num_f16[Packed](a: F16, b: F16) -> F16 = max(a, b);
    v_pk_minimum_f16[Packed](a: F16, b: F16) -> F16 = minimum(a, b);
    v_pk_maximum_f16[Packed](a: F16, b: F16) -> F16 = maximum(a, b);
    v_fma_mix_f32[Mix(false)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    // These two round to f32 and then to f16, as AMD's pseudocode and the compiler both have it.
    v_fma_mixlo_f16[Mix(false)](a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
    v_fma_mixhi_f16[Mix(true)](a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
};

/// gfx11's minima and maxima. In IEEE mode they pass a signalling NaN on, where gfx12's `_num` forms never do.
pub static IEEE: &[VectorRow] = rows! { vector:
    v_min_f64(a: F64, b: F64, on: Ieee) -> F64 = ieee::double(double::min(a, b), a, b, on);
    v_max_f64(a: F64, b: F64, on: Ieee) -> F64 = ieee::double(double::max(a, b), a, b, on);
    v_min_f32(a: F32, b: F32, on: Ieee) -> F32 = ieee::single(min(a, b), a, b, on);
    v_max_f32(a: F32, b: F32, on: Ieee) -> F32 = ieee::single(max(a, b), a, b, on);
    v_min3_f32(a: F32, b: F32, c: F32, on: Ieee) -> F32 = ieee::three(min, min, a, b, c, on);
    v_max3_f32(a: F32, b: F32, c: F32, on: Ieee) -> F32 = ieee::three(max, max, a, b, c, on);
    v_minmax_f32(a: F32, b: F32, c: F32, on: Ieee) -> F32 = ieee::three(min, max, a, b, c, on);
    v_maxmin_f32(a: F32, b: F32, c: F32, on: Ieee) -> F32 = ieee::three(max, min, a, b, c, on);
    v_med3_f32(a: F32, b: F32, c: F32, on: Ieee) -> F32 = ieee::median(a, b, c, on);
    v_min_f16(a: Raw16, b: Raw16, on: Ieee) -> F16 = ieee::single(min(a, b), a, b, on);
    v_max_f16(a: Raw16, b: Raw16, on: Ieee) -> F16 = ieee::single(max(a, b), a, b, on);
    v_min3_f16(a: Raw16, b: Raw16, c: Raw16, on: Ieee) -> F16 = ieee::three(min, min, a, b, c, on);
    v_max3_f16(a: Raw16, b: Raw16, c: Raw16, on: Ieee) -> F16 = ieee::three(max, max, a, b, c, on);
    v_minmax_f16(a: Raw16, b: Raw16, c: Raw16, on: Ieee) -> F16 = ieee::three(min, max, a, b, c, on);
    v_maxmin_f16(a: Raw16, b: Raw16, c: Raw16, on: Ieee) -> F16 = ieee::three(max, min, a, b, c, on);
    v_med3_f16(a: Raw16, b: Raw16, c: Raw16, on: Ieee) -> F16 = ieee::median(a, b, c, on);
    v_pk_min_f16[Packed](a: Raw16, b: Raw16, on: Ieee) -> F16 = ieee::single(min(a, b), a, b, on);
    v_pk_max_f16[Packed](a: Raw16, b: Raw16, on: Ieee) -> F16 = ieee::single(max(a, b), a, b, on);
};

/// Instructions that are another row, with other operands.
pub static DERIVED: &[(&str, (Derived, &str))] = &[
    ("v_swap_b32", (Derived::Swap, "v_mov_b32")),
    ("v_swap_b16", (Derived::Swap, "v_mov_b16")),
    ("v_pk_fmac_f16", (Derived::Accumulated, "v_pk_fma_f16")),
];

pub static EXCHANGES: &[(&str, Route)] = &[
    ("v_readfirstlane_b32", Route::ReadFirstLane),
    ("v_movreld_b32", Route::Relative(false, true)),
    ("v_movrels_b32", Route::Relative(true, false)),
    ("v_movrelsd_b32", Route::Relative(true, true)),
    ("v_permlane16_b32", Route::Row { other: false, per_lane: false }),
    ("v_permlanex16_b32", Route::Row { other: true, per_lane: false }),
    ("v_permlane16_var_b32", Route::Row { other: false, per_lane: true }),
    ("v_permlanex16_var_b32", Route::Row { other: true, per_lane: true }),
    ("v_readlane_b32", Route::ReadLane),
    ("v_writelane_b32", Route::WriteLane),
];

pub static MATRIX: &[(&str, Product)] = &[
    ("v_wmma_f32_16x16x16_f16", Product::F32),
    ("v_wmma_f16_16x16x16_f16", Product::F16),
    ("v_wmma_f32_16x16x16_fp8_fp8", Product::Fp8),
];
