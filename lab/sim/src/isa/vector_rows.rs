//! The vector unit's instructions, each as what it does in one lane. A `Bit` is the lane's bit of a mask.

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

pub static VOPC: &[VectorRow] = rows! { vector:
    0 f16[Compare](a: F16, b: F16, accepted: Variant) -> Bit = compare(a, b, accepted);
    16 f32[Compare](a: F32, b: F32, accepted: Variant) -> Bit = compare(a, b, accepted);
    32 f64[Compare](a: F64, b: F64, accepted: Variant) -> Bit = compare(a, b, accepted);
    48 i16[Compare](a: I16, b: I16, accepted: Variant) -> Bit = compare(a, b, accepted);
    56 u16[Compare](a: U16, b: U16, accepted: Variant) -> Bit = compare(a, b, accepted);
    64 i32[Compare](a: I32, b: I32, accepted: Variant) -> Bit = compare(a, b, accepted);
    72 u32[Compare](a: U32, b: U32, accepted: Variant) -> Bit = compare(a, b, accepted);
    80 i64[Compare](a: I64, b: I64, accepted: Variant) -> Bit = compare(a, b, accepted);
    88 u64[Compare](a: U64, b: U64, accepted: Variant) -> Bit = compare(a, b, accepted);
    125 v_cmp_class_f16(a: Code16, classes: U16) -> Bit = in_class(a.into(), 5, 10, classes.into());
    126 v_cmp_class_f32(a: F32, classes: U32) -> Bit = in_class(a.to_bits().into(), 8, 23, classes);
    127 v_cmp_class_f64(a: F64, classes: U32) -> Bit = in_class(a.to_bits(), 11, 52, classes);
};

pub static VOP1: &[VectorRow] = rows! { vector:
    1 v_mov_b32(a: U32) -> U32 = a;
    3 v_cvt_i32_f64(a: F64) -> I32 = a as i32;
    4 v_cvt_f64_i32(a: I32) -> F64 = a.into();
    5 v_cvt_f32_i32(a: I32) -> F32 = a as f32;
    6 v_cvt_f32_u32(a: U32) -> F32 = a as f32;
    7 v_cvt_u32_f32(a: F32) -> U32 = a as u32;
    8 v_cvt_i32_f32(a: F32) -> I32 = a as i32;
    10 v_cvt_f16_f32(a: F32) -> F16 = a;
    11 v_cvt_f32_f16(a: F16) -> F32 = a;
    12 v_cvt_nearest_i32_f32(a: F32) -> I32 = (a + 0.5).floor() as i32;
    13 v_cvt_floor_i32_f32(a: F32) -> I32 = a.floor() as i32;
    15 v_cvt_f32_f64(a: F64) -> F32 = a as f32;
    16 v_cvt_f64_f32(a: F32) -> F64 = a.into();
    17 v_cvt_f32_ubyte0(a: U32) -> F32 = (a as u8).into();
    18 v_cvt_f32_ubyte1(a: U32) -> F32 = ((a >> 8) as u8).into();
    19 v_cvt_f32_ubyte2(a: U32) -> F32 = ((a >> 16) as u8).into();
    20 v_cvt_f32_ubyte3(a: U32) -> F32 = ((a >> 24) as u8).into();
    21 v_cvt_u32_f64(a: F64) -> U32 = a as u32;
    22 v_cvt_f64_u32(a: U32) -> F64 = a.into();
    23 v_trunc_f64(a: F64) -> F64 = a.trunc();
    24 v_ceil_f64(a: F64) -> F64 = a.ceil();
    25 v_rndne_f64(a: F64) -> F64 = a.round_ties_even();
    26 v_floor_f64(a: F64) -> F64 = a.floor();
    28 v_mov_b16[Select](a: U16) -> U16 = a;
    32 v_fract_f32(a: F32) -> F32 = fract(a);
    33 v_trunc_f32(a: F32) -> F32 = a.trunc();
    34 v_ceil_f32(a: F32) -> F32 = a.ceil();
    35 v_rndne_f32(a: F32) -> F32 = a.round_ties_even();
    36 v_floor_f32(a: F32) -> F32 = a.floor();
    37 v_exp_f32[SLOW](a: F32) -> F32 = flush(f64::from(a).exp2() as f32);
    39 v_log_f32[SLOW](a: F32) -> F32 = f64::from(flush(a)).log2() as f32;
    42 v_rcp_f32[SLOW](a: F32) -> F32 = flush(1.0 / flush(a));
    43 v_rcp_iflag_f32[SLOW](a: F32) -> F32 = flush(1.0 / flush(a));
    46 v_rsq_f32[SLOW](a: F32) -> F32 = (1.0 / f64::from(flush(a)).sqrt()) as f32;
    47 v_rcp_f64(a: F64) -> F64 = 1.0 / a;
    49 v_rsq_f64(a: F64) -> F64 = 1.0 / a.sqrt();
    51 v_sqrt_f32[SLOW](a: F32) -> F32 = flush(a).sqrt();
    52 v_sqrt_f64(a: F64) -> F64 = a.sqrt();
    53 v_sin_f32[SLOW](a: F32) -> F32 = sine(a.into());
    54 v_cos_f32[SLOW](a: F32) -> F32 = cosine(a.into());
    55 v_not_b32(a: U32) -> U32 = !a;
    56 v_bfrev_b32(a: U32) -> U32 = a.reverse_bits();
    57 v_clz_i32_u32(a: U32) -> U32 = found(a.leading_zeros());
    58 v_ctz_i32_b32(a: U32) -> U32 = found(a.trailing_zeros());
    59 v_cls_i32(a: I32) -> U32 = found((a ^ a >> 31).leading_zeros());
    60 v_frexp_exp_i32_f64(a: F64) -> I32 = frexp(a).1;
    61 v_frexp_mant_f64(a: F64) -> F64 = frexp(a).0;
    62 v_fract_f64(a: F64) -> F64 = double::fract(a);
    63 v_frexp_exp_i32_f32(a: F32) -> I32 = frexp(a.into()).1;
    64 v_frexp_mant_f32(a: F32) -> F32 = frexp(a.into()).0 as f32;
    80 v_cvt_f16_u16(a: U16) -> F16 = a.into();
    81 v_cvt_f16_i16(a: I16) -> F16 = a.into();
    82 v_cvt_u16_f16(a: F16) -> U16 = a as u16;
    83 v_cvt_i16_f16(a: F16) -> I16 = a as i16;
    84 v_rcp_f16[SLOW](a: F16) -> F16 = 1.0 / a;
    85 v_sqrt_f16[SLOW](a: F16) -> F16 = a.sqrt();
    86 v_rsq_f16[SLOW](a: F16) -> F16 = (1.0 / f64::from(a).sqrt()) as f32;
    87 v_log_f16[SLOW](a: F16) -> F16 = f64::from(a).log2() as f32;
    88 v_exp_f16[SLOW](a: F16) -> F16 = f64::from(a).exp2() as f32;
    89 v_frexp_mant_f16(a: F16) -> F16 = frexp(a.into()).0 as f32;
    90 v_frexp_exp_i16_f16(a: F16) -> I16 = frexp(a.into()).1 as i16;
    91 v_floor_f16(a: F16) -> F16 = a.floor();
    92 v_ceil_f16(a: F16) -> F16 = a.ceil();
    93 v_trunc_f16(a: F16) -> F16 = a.trunc();
    94 v_rndne_f16(a: F16) -> F16 = a.round_ties_even();
    95 v_fract_f16(a: F16) -> F16 = minimum(fract(a), 1.0 - power(-11));
    96 v_sin_f16[SLOW](a: F16) -> F16 = sine(a.into());
    97 v_cos_f16[SLOW](a: F16) -> F16 = cosine(a.into());
    98 v_sat_pk_u8_i16(a: U32) -> U16 = ((a as i16).clamp(0, 255) | ((a >> 16) as i16).clamp(0, 255) << 8) as u16;
    105 v_not_b16(a: U16) -> U16 = !a;
    106 v_cvt_i32_i16(a: I16) -> I32 = a.into();
    107 v_cvt_u32_u16(a: U16) -> U32 = a.into();
    108 v_cvt_f32_fp8(a: Byte) -> F32 = e4m3_to_f32(a);
    109 v_cvt_f32_bf8(a: Byte) -> F32 = e5m2_to_f32(a);
    110 v_cvt_pk_f32_fp8(a: U16) -> U64 = join(e4m3_to_f32((a >> 8) as u8).to_bits(), e4m3_to_f32(a as u8).to_bits());
    111 v_cvt_pk_f32_bf8(a: U16) -> U64 = join(e5m2_to_f32((a >> 8) as u8).to_bits(), e5m2_to_f32(a as u8).to_bits());
};

pub static VOP2: &[VectorRow] = rows! { vector:
    1 v_cndmask_b32[Select](a: U32, b: U32, c: Bit) -> U32 = if c { b } else { a };
    2 v_add_f64(a: F64, b: F64) -> F64 = a + b;
    3 v_add_f32(a: F32, b: F32) -> F32 = a + b;
    4 v_sub_f32(a: F32, b: F32) -> F32 = a - b;
    5 v_subrev_f32(a: F32, b: F32) -> F32 = b - a;
    6 v_mul_f64(a: F64, b: F64) -> F64 = a * b;
    7 v_mul_dx9_zero_f32(a: F32, b: F32) -> F32 = if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
    8 v_mul_f32(a: F32, b: F32) -> F32 = a * b;
    9 v_mul_i32_i24(a: U32, b: U32) -> U32 = (i24(a) * i24(b)) as u32;
    10 v_mul_hi_i32_i24(a: U32, b: U32) -> U32 = ((i24(a) * i24(b)) >> 32) as u32;
    11 v_mul_u32_u24(a: U32, b: U32) -> U32 = (u24(a) * u24(b)) as u32;
    12 v_mul_hi_u32_u24(a: U32, b: U32) -> U32 = ((u24(a) * u24(b)) >> 32) as u32;
    13 v_min_num_f64(a: F64, b: F64) -> F64 = double::min(a, b);
    14 v_max_num_f64(a: F64, b: F64) -> F64 = double::max(a, b);
    17 v_min_i32(a: I32, b: I32) -> I32 = a.min(b);
    18 v_max_i32(a: I32, b: I32) -> I32 = a.max(b);
    19 v_min_u32(a: U32, b: U32) -> U32 = a.min(b);
    20 v_max_u32(a: U32, b: U32) -> U32 = a.max(b);
    21 v_min_num_f32(a: F32, b: F32) -> F32 = min(a, b);
    22 v_max_num_f32(a: F32, b: F32) -> F32 = max(a, b);
    24 v_lshlrev_b32(a: U32, b: U32) -> U32 = b.wrapping_shl(a);
    25 v_lshrrev_b32(a: U32, b: U32) -> U32 = b.wrapping_shr(a);
    26 v_ashrrev_i32(a: U32, b: I32) -> I32 = b.wrapping_shr(a);
    27 v_and_b32(a: U32, b: U32) -> U32 = a & b;
    28 v_or_b32(a: U32, b: U32) -> U32 = a | b;
    29 v_xor_b32(a: U32, b: U32) -> U32 = a ^ b;
    30 v_xnor_b32(a: U32, b: U32) -> U32 = !(a ^ b);
    31 v_lshlrev_b64(a: U32, b: U64) -> U64 = b.wrapping_shl(a);
    32 v_add_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) =
        (a.wrapping_add(b).wrapping_add(c.into()), (a > !b) | (c & (a == !b)));
    33 v_sub_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) =
        (a.wrapping_sub(b).wrapping_sub(c.into()), (a < b) | (c & (a == b)));
    34 v_subrev_co_ci_u32(a: U32, b: U32, c: Bit) -> (U32, Bit) =
        (b.wrapping_sub(a).wrapping_sub(c.into()), (b < a) | (c & (a == b)));
    37 v_add_nc_u32(a: U32, b: U32) -> U32 = a.wrapping_add(b);
    37 v_add_nc_u32[Saturating](a: U32, b: U32) -> U32 = a.saturating_add(b);
    38 v_sub_nc_u32(a: U32, b: U32) -> U32 = a.wrapping_sub(b);
    38 v_sub_nc_u32[Saturating](a: U32, b: U32) -> U32 = a.saturating_sub(b);
    39 v_subrev_nc_u32(a: U32, b: U32) -> U32 = b.wrapping_sub(a);
    39 v_subrev_nc_u32[Saturating](a: U32, b: U32) -> U32 = b.saturating_sub(a);
    43 v_fmac_f32[Accumulate](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    44 v_fmamk_f32[Literal(1)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    45 v_fmaak_f32[Literal(2)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    47 v_cvt_pk_rtz_f16_f32(a: F32, b: F32) -> U32 = pack(f32_to_f16_toward_zero(a), f32_to_f16_toward_zero(b));
    48 v_min_num_f16(a: F16, b: F16) -> F16 = min(a, b);
    49 v_max_num_f16(a: F16, b: F16) -> F16 = max(a, b);
    50 v_add_f16(a: F16, b: F16) -> F16 = a + b;
    51 v_sub_f16(a: F16, b: F16) -> F16 = a - b;
    52 v_subrev_f16(a: F16, b: F16) -> F16 = b - a;
    53 v_mul_f16(a: F16, b: F16) -> F16 = a * b;
    54 v_fmac_f16[Accumulate](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    55 v_fmamk_f16[Literal(1)](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    56 v_fmaak_f16[Literal(2)](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    59 v_ldexp_f16(a: F16, b: I16) -> F16 = a * power(b.clamp(-64, 64).into());
};

pub static VOP3: &[VectorRow] = rows! { vector:
    522 v_mad_i32_i24(a: U32, b: U32, c: U32) -> U32 = c.wrapping_add((i24(a) * i24(b)) as u32);
    523 v_mad_u32_u24(a: U32, b: U32, c: U32) -> U32 = c.wrapping_add((u24(a) * u24(b)) as u32);
    528 v_bfe_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_shr(b) & (1u32.wrapping_shl(c) - 1);
    529 v_bfe_i32(a: I32, b: U32, c: U32) -> I32 =
        if c & 31 == 0 { 0 } else { a.wrapping_shr(b).wrapping_shl(c.wrapping_neg()).wrapping_shr(c.wrapping_neg()) };
    530 v_bfi_b32(a: U32, b: U32, c: U32) -> U32 = a & b | !a & c;
    531 v_fma_f32(a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    532 v_fma_f64(a: F64, b: F64, c: F64) -> F64 = a.mul_add(b, c);
    534 v_alignbit_b32(a: U32, b: U32, c: U32) -> U32 = (join(a, b) >> (c & 31)) as u32;
    535 v_alignbyte_b32(a: U32, b: U32, c: U32) -> U32 = (join(a, b) >> (c % 4 * 8)) as u32;
    538 v_min3_i32(a: I32, b: I32, c: I32) -> I32 = a.min(b).min(c);
    539 v_min3_u32(a: U32, b: U32, c: U32) -> U32 = a.min(b).min(c);
    541 v_max3_i32(a: I32, b: I32, c: I32) -> I32 = a.max(b).max(c);
    542 v_max3_u32(a: U32, b: U32, c: U32) -> U32 = a.max(b).max(c);
    544 v_med3_i32(a: I32, b: I32, c: I32) -> I32 = middle(a, b, c);
    545 v_med3_u32(a: U32, b: U32, c: U32) -> U32 = middle(a, b, c);
    549 v_sad_u32(a: U32, b: U32, c: U32) -> U32 = a.abs_diff(b).wrapping_add(c);
    551 v_div_fixup_f32(a: F32, b: F32, c: F32) -> F32 = single::div_fixup(a, b, c);
    552 v_div_fixup_f64(a: F64, b: F64, c: F64) -> F64 = double::div_fixup(a, b, c);
    553 v_min3_num_f32(a: F32, b: F32, c: F32) -> F32 = min(min(a, b), c);
    554 v_max3_num_f32(a: F32, b: F32, c: F32) -> F32 = max(max(a, b), c);
    555 v_min3_num_f16(a: F16, b: F16, c: F16) -> F16 = min(min(a, b), c);
    556 v_max3_num_f16(a: F16, b: F16, c: F16) -> F16 = max(max(a, b), c);
    557 v_minimum3_f32(a: F32, b: F32, c: F32) -> F32 = minimum(minimum(a, b), c);
    558 v_maximum3_f32(a: F32, b: F32, c: F32) -> F32 = maximum(maximum(a, b), c);
    559 v_minimum3_f16(a: F16, b: F16, c: F16) -> F16 = minimum(minimum(a, b), c);
    560 v_maximum3_f16(a: F16, b: F16, c: F16) -> F16 = maximum(maximum(a, b), c);
    561 v_med3_num_f32(a: F32, b: F32, c: F32) -> F32 = median(a, b, c);
    562 v_med3_num_f16(a: F16, b: F16, c: F16) -> F16 = median(a, b, c);
    567 v_div_fmas_f32(a: F32, b: F32, c: F32, scaled: Bit) -> F32 = single::div_fmas(a, b, c, scaled);
    568 v_div_fmas_f64(a: F64, b: F64, c: F64, scaled: Bit) -> F64 = double::div_fmas(a, b, c, scaled);
    576 v_xor3_b32(a: U32, b: U32, c: U32) -> U32 = a ^ b ^ c;
    577 v_mad_u16(a: U16, b: U16, c: U16) -> U16 = a.wrapping_mul(b).wrapping_add(c);
    580 v_perm_b32(a: U32, b: U32, c: U32) -> U32 = permute(a, b, c);
    581 v_xad_u32(a: U32, b: U32, c: U32) -> U32 = (a ^ b).wrapping_add(c);
    582 v_lshl_add_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_shl(b).wrapping_add(c);
    583 v_add_lshl_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_add(b).wrapping_shl(c);
    584 v_fma_f16(a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    586 v_min3_i16(a: I16, b: I16, c: I16) -> I16 = a.min(b).min(c);
    587 v_min3_u16(a: U16, b: U16, c: U16) -> U16 = a.min(b).min(c);
    589 v_max3_i16(a: I16, b: I16, c: I16) -> I16 = a.max(b).max(c);
    590 v_max3_u16(a: U16, b: U16, c: U16) -> U16 = a.max(b).max(c);
    592 v_med3_i16(a: I16, b: I16, c: I16) -> I16 = middle(a, b, c);
    593 v_med3_u16(a: U16, b: U16, c: U16) -> U16 = middle(a, b, c);
    595 v_mad_i16(a: I16, b: I16, c: I16) -> I16 = a.wrapping_mul(b).wrapping_add(c);
    596 v_div_fixup_f16(a: F16, b: F16, c: F16) -> F16 = single::div_fixup(a, b, c);
    597 v_add3_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_add(b).wrapping_add(c);
    598 v_lshl_or_b32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_shl(b) | c;
    599 v_and_or_b32(a: U32, b: U32, c: U32) -> U32 = a & b | c;
    600 v_or3_b32(a: U32, b: U32, c: U32) -> U32 = a | b | c;
    601 v_mad_u32_u16(a: U16, b: U16, c: U32) -> U32 = (u32::from(a) * u32::from(b)).wrapping_add(c);
    602 v_mad_i32_i16(a: I16, b: I16, c: I32) -> I32 = (i32::from(a) * i32::from(b)).wrapping_add(c);
    605 v_cndmask_b16[Select](a: U16, b: U16, c: Bit) -> U16 = if c { b } else { a };
    610 v_maxmin_u32(a: U32, b: U32, c: U32) -> U32 = a.max(b).min(c);
    611 v_minmax_u32(a: U32, b: U32, c: U32) -> U32 = a.min(b).max(c);
    612 v_maxmin_i32(a: I32, b: I32, c: I32) -> I32 = a.max(b).min(c);
    613 v_minmax_i32(a: I32, b: I32, c: I32) -> I32 = a.min(b).max(c);
    614 v_dot2_f16_f16(a: Pair, b: Pair, c: F16, hardware: Hardware) -> F16 = dot2(Product::F16, a, b, c, hardware);
    616 v_minmax_num_f32(a: F32, b: F32, c: F32) -> F32 = max(min(a, b), c);
    617 v_maxmin_num_f32(a: F32, b: F32, c: F32) -> F32 = min(max(a, b), c);
    618 v_minmax_num_f16(a: F16, b: F16, c: F16) -> F16 = max(min(a, b), c);
    619 v_maxmin_num_f16(a: F16, b: F16, c: F16) -> F16 = min(max(a, b), c);
    620 v_minimummaximum_f32(a: F32, b: F32, c: F32) -> F32 = maximum(minimum(a, b), c);
    621 v_maximumminimum_f32(a: F32, b: F32, c: F32) -> F32 = minimum(maximum(a, b), c);
    622 v_minimummaximum_f16(a: F16, b: F16, c: F16) -> F16 = maximum(minimum(a, b), c);
    623 v_maximumminimum_f16(a: F16, b: F16, c: F16) -> F16 = minimum(maximum(a, b), c);
    764 v_div_scale_f32(a: F32, b: F32, c: F32) -> (F32, Bit) = single::div_scale(a, b, c);
    765 v_div_scale_f64(a: F64, b: F64, c: F64) -> (F64, Bit) = double::div_scale(a, b, c);
    766 v_mad_co_u64_u32[MULTIPLY](a: U32, b: U32, c: U64) -> (U64, Bit) =
        ((u64::from(a) * u64::from(b)).wrapping_add(c), u64::from(a) * u64::from(b) > !c);
    767 v_mad_co_i64_i32[MULTIPLY](a: I32, b: I32, c: I64) -> (I64, Bit) =
        ((i64::from(a) * i64::from(b)).wrapping_add(c), c < -(i64::from(a) * i64::from(b)));
    768 v_add_co_u32(a: U32, b: U32) -> (U32, Bit) = (a.wrapping_add(b), a > !b);
    769 v_sub_co_u32(a: U32, b: U32) -> (U32, Bit) = (a.wrapping_sub(b), a < b);
    770 v_subrev_co_u32(a: U32, b: U32) -> (U32, Bit) = (b.wrapping_sub(a), b < a);
    771 v_add_nc_u16(a: U16, b: U16) -> U16 = a.wrapping_add(b);
    771 v_add_nc_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_add(b);
    772 v_sub_nc_u16(a: U16, b: U16) -> U16 = a.wrapping_sub(b);
    772 v_sub_nc_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_sub(b);
    773 v_mul_lo_u16(a: U16, b: U16) -> U16 = a.wrapping_mul(b);
    774 v_cvt_pk_i16_f32(a: F32, b: F32) -> U32 = pack(a as i16 as u16, b as i16 as u16);
    775 v_cvt_pk_u16_f32(a: F32, b: F32) -> U32 = pack(a as u16, b as u16);
    777 v_max_u16(a: U16, b: U16) -> U16 = a.max(b);
    778 v_max_i16(a: I16, b: I16) -> I16 = a.max(b);
    779 v_min_u16(a: U16, b: U16) -> U16 = a.min(b);
    780 v_min_i16(a: I16, b: I16) -> I16 = a.min(b);
    781 v_add_nc_i16(a: I16, b: I16) -> I16 = a.wrapping_add(b);
    781 v_add_nc_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_add(b);
    782 v_sub_nc_i16(a: I16, b: I16) -> I16 = a.wrapping_sub(b);
    782 v_sub_nc_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_sub(b);
    785 v_pack_b32_f16(a: Code16, b: Code16) -> U32 = pack(a, b);
    796 v_ldexp_f32(a: F32, b: I32) -> F32 = (f64::from(a) * power64(b.clamp(-400, 400))) as f32;
    797 v_bfm_b32(a: U32, b: U32) -> U32 = (1u32.wrapping_shl(a) - 1).wrapping_shl(b);
    798 v_bcnt_u32_b32(a: U32, b: U32) -> U32 = a.count_ones().wrapping_add(b);
    799 v_mbcnt_lo_u32_b32(a: U32, b: U32, lane: Lane) -> U32 = (a & !(!0 << lane)).count_ones().wrapping_add(b);
    800 v_mbcnt_hi_u32_b32(_upper_lanes: U32, b: U32) -> U32 = b;
    801 v_cvt_pk_norm_i16_f32(a: F32, b: F32) -> U32 = pack(snorm(a), snorm(b));
    802 v_cvt_pk_norm_u16_f32(a: F32, b: F32) -> U32 = pack(unorm(a), unorm(b));
    803 v_cvt_pk_u16_u32(a: U32, b: U32) -> U32 = a.min(0xffff) | b.min(0xffff) << 16;
    804 v_cvt_pk_i16_i32(a: I32, b: I32) -> U32 = pack(a.clamp(-32768, 32767) as u16, b.clamp(-32768, 32767) as u16);
    805 v_sub_nc_i32(a: I32, b: I32) -> I32 = a.wrapping_sub(b);
    805 v_sub_nc_i32[Saturating](a: I32, b: I32) -> I32 = a.saturating_sub(b);
    806 v_add_nc_i32(a: I32, b: I32) -> I32 = a.wrapping_add(b);
    806 v_add_nc_i32[Saturating](a: I32, b: I32) -> I32 = a.saturating_add(b);
    811 v_ldexp_f64(a: F64, b: I32) -> F64 = ldexp(a, b);
    812 v_mul_lo_u32[MULTIPLY](a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    813 v_mul_hi_u32[MULTIPLY](a: U32, b: U32) -> U32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    814 v_mul_hi_i32[MULTIPLY](a: I32, b: I32) -> I32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    824 v_lshlrev_b16(a: U16, b: U16) -> U16 = b << (a & 15);
    825 v_lshrrev_b16(a: U16, b: U16) -> U16 = b >> (a & 15);
    826 v_ashrrev_i16(a: U16, b: I16) -> I16 = b >> (a & 15);
    829 v_lshrrev_b64(a: U32, b: U64) -> U64 = b.wrapping_shr(a);
    830 v_ashrrev_i64(a: U32, b: I64) -> I64 = b.wrapping_shr(a);
    833 v_minimum_f64(a: F64, b: F64) -> F64 = double::minimum(a, b);
    834 v_maximum_f64(a: F64, b: F64) -> F64 = double::maximum(a, b);
    866 v_and_b16(a: U16, b: U16) -> U16 = a & b;
    867 v_or_b16(a: U16, b: U16) -> U16 = a | b;
    868 v_xor_b16(a: U16, b: U16) -> U16 = a ^ b;
    869 v_minimum_f32(a: F32, b: F32) -> F32 = minimum(a, b);
    870 v_maximum_f32(a: F32, b: F32) -> F32 = maximum(a, b);
    871 v_minimum_f16(a: F16, b: F16) -> F16 = minimum(a, b);
    872 v_maximum_f16(a: F16, b: F16) -> F16 = maximum(a, b);
    873 v_cvt_pk_fp8_f32(a: F32, b: F32, limit: Saturate) -> U16 = f32_to_e4m3(a, limit) | f32_to_e4m3(b, limit) << 8;
};

pub static VOP3P: &[VectorRow] = rows! { vector:
    0 v_pk_mad_i16[Packed](a: I16, b: I16, c: I16) -> I16 = a.wrapping_mul(b).wrapping_add(c);
    1 v_pk_mul_lo_u16[Packed](a: U16, b: U16) -> U16 = a.wrapping_mul(b);
    2 v_pk_add_i16[Packed](a: I16, b: I16) -> I16 = a.wrapping_add(b);
    2 v_pk_add_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_add(b);
    3 v_pk_sub_i16[Packed](a: I16, b: I16) -> I16 = a.wrapping_sub(b);
    3 v_pk_sub_i16[Saturating](a: I16, b: I16) -> I16 = a.saturating_sub(b);
    4 v_pk_lshlrev_b16[Packed](a: U16, b: U16) -> U16 = b << (a & 15);
    5 v_pk_lshrrev_b16[Packed](a: U16, b: U16) -> U16 = b >> (a & 15);
    6 v_pk_ashrrev_i16[Packed](a: U16, b: I16) -> I16 = b >> (a & 15);
    7 v_pk_max_i16[Packed](a: I16, b: I16) -> I16 = a.max(b);
    8 v_pk_min_i16[Packed](a: I16, b: I16) -> I16 = a.min(b);
    9 v_pk_mad_u16[Packed](a: U16, b: U16, c: U16) -> U16 = a.wrapping_mul(b).wrapping_add(c);
    10 v_pk_add_u16[Packed](a: U16, b: U16) -> U16 = a.wrapping_add(b);
    10 v_pk_add_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_add(b);
    11 v_pk_sub_u16[Packed](a: U16, b: U16) -> U16 = a.wrapping_sub(b);
    11 v_pk_sub_u16[Saturating](a: U16, b: U16) -> U16 = a.saturating_sub(b);
    12 v_pk_max_u16[Packed](a: U16, b: U16) -> U16 = a.max(b);
    13 v_pk_min_u16[Packed](a: U16, b: U16) -> U16 = a.min(b);
    14 v_pk_fma_f16[Packed](a: F16, b: F16, c: F16) -> F16 = fma_f16(a, b, c);
    15 v_pk_add_f16[Packed](a: F16, b: F16) -> F16 = a + b;
    16 v_pk_mul_f16[Packed](a: F16, b: F16) -> F16 = a * b;
    19 v_dot2_f32_f16(a: Pair, b: Pair, c: F32, hardware: Hardware) -> F32 = dot2(Product::F32, a, b, c, hardware);
    22 v_dot4_i32_iu8(a: U32, b: U32, c: I32, signs: Variant) -> I32 = c.wrapping_add(dot4(a, b, signs));
    23 v_dot4_u32_u8(a: U32, b: U32, c: I32) -> I32 = c.wrapping_add(dot4(a, b, 0));
    27 v_pk_min_num_f16[Packed](a: F16, b: F16) -> F16 = min(a, b);
    28 v_pk_max_num_f16[Packed](a: F16, b: F16) -> F16 = max(a, b);
    29 v_pk_minimum_f16[Packed](a: F16, b: F16) -> F16 = minimum(a, b);
    30 v_pk_maximum_f16[Packed](a: F16, b: F16) -> F16 = maximum(a, b);
    32 v_fma_mix_f32[Mix(false)](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    // These two round to f32 and then to f16, as AMD's pseudocode and the compiler both have it.
    33 v_fma_mixlo_f16[Mix(false)](a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
    34 v_fma_mixhi_f16[Mix(true)](a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
};

/// Each half of a dual-issue pair does what the row with that VOP3 opcode does.
pub static VOPD: &[(u32, &str, u32)] = &[
    (0, "v_dual_fmac_f32", 256 + 43),
    (1, "v_dual_fmaak_f32", 256 + 45),
    (2, "v_dual_fmamk_f32", 256 + 44),
    (3, "v_dual_mul_f32", 256 + 8),
    (4, "v_dual_add_f32", 256 + 3),
    (5, "v_dual_sub_f32", 256 + 4),
    (6, "v_dual_subrev_f32", 256 + 5),
    (7, "v_dual_mul_dx9_zero_f32", 256 + 7),
    (8, "v_dual_mov_b32", 384 + 1),
    (9, "v_dual_cndmask_b32", 256 + 1),
    (10, "v_dual_max_num_f32", 256 + 22),
    (11, "v_dual_min_num_f32", 256 + 21),
    (16, "v_dual_add_nc_u32", 256 + 37),
    (17, "v_dual_lshlrev_b32", 256 + 24),
    (18, "v_dual_and_b32", 256 + 27),
];

/// By VOP3 opcode.
pub static EXCHANGES: &[(u32, &str, Route)] = &[
    (384 + 2, "v_readfirstlane_b32", Route::ReadFirstLane),
    (384 + 66, "v_movreld_b32", Route::Relative(false, true)),
    (384 + 67, "v_movrels_b32", Route::Relative(true, false)),
    (384 + 68, "v_movrelsd_b32", Route::Relative(true, true)),
    (603, "v_permlane16_b32", Route::Row { other: false, per_lane: false }),
    (604, "v_permlanex16_b32", Route::Row { other: true, per_lane: false }),
    (783, "v_permlane16_var_b32", Route::Row { other: false, per_lane: true }),
    (784, "v_permlanex16_var_b32", Route::Row { other: true, per_lane: true }),
    (864, "v_readlane_b32", Route::ReadLane),
    (865, "v_writelane_b32", Route::WriteLane),
];

pub static MATRIX: &[(u32, &str, Product)] = &[
    (64, "v_wmma_f32_16x16x16_f16", Product::F32),
    (66, "v_wmma_f16_16x16x16_f16", Product::F16),
    (70, "v_wmma_f32_16x16x16_fp8_fp8", Product::Fp8),
];
