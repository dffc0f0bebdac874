//! The GPU's floating-point formats and rules, one value at a time. Branches are selects, so that loops vectorise.

/// 2 to the power of a normal f32 exponent.
#[inline(always)]
pub const fn power(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

/// 2 to the power of a normal f64 exponent.
#[inline(always)]
pub const fn power64(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The value of a finite code, less its sign, in a format with that many fraction bits and that bias.
#[inline(always)]
fn magnitude(code: u32, fraction: i32, bias: i32) -> f32 {
    let normal = f32::from_bits((code << (23 - fraction)) + ((127 - bias as u32) << 23));
    if code >> fraction == 0 { code as i32 as f32 * power(1 - bias - fraction) } else { normal }
}

/// The nearest such code to a magnitude, ties to even, as if the exponent had no upper end.
#[inline(always)]
fn nearest_code(value: f32, fraction: i32, bias: i32) -> u32 {
    let (bits, dropped) = (value.to_bits(), 23 - fraction);
    let rounded = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    // Adding this pushes all bits below the subnormal unit out of an f32.
    let pusher = power(24 - bias - fraction);
    let subnormal = (value + pusher).to_bits().wrapping_sub(pusher.to_bits());
    if value < power(1 - bias) { subnormal } else { rounded.wrapping_sub((127 - bias as u32) << fraction) }
}

#[inline(always)]
pub fn f16_to_f32(code: u16) -> f32 {
    let (sign, rest) = (u32::from(code & 0x8000) << 16, u32::from(code & 0x7fff));
    let special = 0x7f80_0000 | rest << 13 | if rest > 0x7c00 { 0x40_0000 } else { 0 };
    f32::from_bits(sign | if rest >= 0x7c00 { special } else { magnitude(rest, 10, 15).to_bits() })
}

#[inline(always)]
pub fn f32_to_f16(value: f32) -> u16 {
    let nan = 0x7e00 | (value.to_bits() >> 13 & 0x3ff);
    let rest = if value.is_nan() { nan } else { nearest_code(value.abs(), 10, 15).min(0x7c00) };
    (value.to_bits() >> 16 & 0x8000 | rest) as u16
}

#[inline(always)]
pub fn f32_to_f16_toward_zero(value: f32) -> u16 {
    let nearest = f32_to_f16(value);
    nearest - u16::from(f16_to_f32(nearest).abs() > value.abs())
}

/// What MODE.FP16_OVFL does to a result before it is rounded to f16.
#[inline(always)]
pub fn saturate_f16(value: f32) -> f32 {
    if value.is_finite() { value.clamp(-65504.0, 65504.0) } else { value }
}

#[inline(always)]
pub fn e4m3_to_f32(code: u8) -> f32 {
    let rest = u32::from(code & 0x7f);
    f32::from_bits(
        u32::from(code & 0x80) << 24 | if rest == 0x7f { 0x7fc0_0000 } else { magnitude(rest, 3, 7).to_bits() },
    )
}

/// Overflow gives NaN, unless `saturate` is set and the value is finite.
#[inline(always)]
pub fn f32_to_e4m3(value: f32, saturate: bool) -> u16 {
    let limit = if saturate && value.is_finite() { 0x7e } else { 0x7f };
    (value.to_bits() >> 24 & 0x80 | nearest_code(value.abs(), 3, 7).min(limit)) as u16
}

#[inline(always)]
pub fn e5m2_to_f32(code: u8) -> f32 {
    f16_to_f32(u16::from(code) << 8)
}

/// Both f16 halves of a word, the low one first.
#[inline(always)]
pub fn halves(pair: u32) -> [f32; 2] {
    [f16_to_f32(pair as u16), f16_to_f32((pair >> 16) as u16)]
}

/// The transcendental unit has no f32 subnormals, whatever MODE says.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < f32::MIN_POSITIVE { 0f32.copysign(value) } else { value }
}

/// An f32 that rounds to f16 as the exact `a * b + c` of three f16 values does.
#[inline(always)]
pub fn fma_f16(a: f32, b: f32, c: f32) -> f32 {
    single::sum_to_odd(a * b, c)
}

/// An f32 that rounds to f16 as `value` does.
#[inline(always)]
pub fn f64_to_odd_f32(value: f64) -> f32 {
    let nearest = value as f32;
    single::to_odd(nearest, (value - f64::from(nearest)) as f32)
}

/// The sine of an angle in turns, exact at every quarter turn.
pub fn sine(turns: f64) -> f32 {
    let near = turns - turns.round_ties_even();
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    (if turns == 0.0 { turns } else { folded * std::f64::consts::TAU }).sin() as f32
}

pub fn cosine(turns: f64) -> f32 {
    sine(0.25 - (turns - turns.round_ties_even()).abs())
}

/// `value * 2^exponent`, rounded once.
pub fn ldexp(value: f64, exponent: i32) -> f64 {
    let (fraction, own) = frexp(value);
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    fraction * power64(total / 2) * power64(total - total / 2)
}

/// A fraction in [0.5, 1) and its exponent. Zero, infinity and NaN come back as they are, with exponent 0.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (bits, shift) = if value.is_normal() { (value.to_bits(), 0) } else { ((value * power64(64)).to_bits(), 64) };
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - shift)
}

/// Whether a code with that many exponent and fraction bits is in one of the classes of `v_cmp_class`.
#[inline(always)]
pub fn in_class(code: u64, exponent_bits: u32, fraction_bits: u32, classes: u32) -> bool {
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let rest = code & ((1 << (exponent_bits + fraction_bits)) - 1);
    let size = u32::from(rest != 0) + u32::from(rest >> fraction_bits != 0) + u32::from(rest == infinity);
    let signed = if rest == code { 6 + size } else { 5 - size };
    classes >> if rest > infinity { (rest >> (fraction_bits - 1) & 1) as u32 } else { signed } & 1 != 0
}

/// The low bits of a comparison's opcode say which outcomes it accepts: less, equal, greater and unordered.
#[inline(always)]
pub fn compare<T: PartialOrd>(a: T, b: T, accepted: u32) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let accepts = |outcome: u32| accepted & outcome != 0;
    less & accepts(1) | equal & accepts(2) | greater & accepts(4) | !(less | equal | greater) & accepts(8)
}

/// Rules that f32 and f64 share. `$scale` and `$gap` are the constants of the division helpers.
macro_rules! rules {
    ($module:ident, $float:ident, $power:ident, $scale:literal, $gap:literal) => {
        pub mod $module {
            const FRACTION: i32 = $float::MANTISSA_DIGITS as i32 - 1;
            const UP: $float = super::$power($scale);
            const DOWN: $float = super::$power(-$scale);

            /// Moves a rounded result to its odd neighbour if it was inexact, so that a second, coarser rounding
            /// gives what one rounding would have.
            #[inline(always)]
            pub fn to_odd(rounded: $float, error: $float) -> $float {
                let away = error.is_sign_negative() != rounded.is_sign_negative();
                let odd = rounded.to_bits().wrapping_sub(away.into()) | 1;
                if error.abs() > 0.0 && rounded.is_finite() { $float::from_bits(odd) } else { rounded }
            }

            #[inline(always)]
            pub fn sum_to_odd(a: $float, b: $float) -> $float {
                let sum = a + b;
                let share = sum - a;
                to_odd(sum, (a - (sum - share)) + (b - share))
            }

            /// The minimum that prefers a number to a NaN. As in all four, -0 is below +0.
            #[inline(always)]
            pub fn min(a: $float, b: $float) -> $float {
                let both = $float::from_bits(a.to_bits() | b.to_bits());
                if a == b {
                    both
                } else if a < b || b.is_nan() {
                    a
                } else {
                    b
                }
            }

            #[inline(always)]
            pub fn max(a: $float, b: $float) -> $float {
                -min(-a, -b)
            }

            /// The minimum that passes a NaN on.
            #[inline(always)]
            pub fn minimum(a: $float, b: $float) -> $float {
                if a.is_nan() || b.is_nan() { a + b } else { min(a, b) }
            }

            #[inline(always)]
            pub fn maximum(a: $float, b: $float) -> $float {
                if a.is_nan() || b.is_nan() { a + b } else { max(a, b) }
            }

            /// The clamp modifier.
            #[inline(always)]
            pub fn clamp(value: $float) -> $float {
                if value > 0.0 { value.min(1.0) } else { 0.0 }
            }

            #[inline(always)]
            pub fn fract(value: $float) -> $float {
                minimum(value - value.floor(), 1.0 - $float::EPSILON / 2.0)
            }

            fn exponent(value: $float) -> i32 {
                (value.abs().to_bits() >> FRACTION) as i32
            }

            /// Scales one side of a division away from the ends of the range. The flag says that the two sides get
            /// different factors, which `div_fmas` then undoes.
            pub fn div_scale(value: $float, denominator: $float, numerator: $float) -> ($float, bool) {
                let only = |side: $float, factor| (if value == side { value * factor } else { value }, true);
                let tiny_reciprocal = denominator.abs() > 1.0 / $float::MIN_POSITIVE;
                let tiny_quotient = (numerator / denominator).abs() < $float::MIN_POSITIVE;
                match () {
                    _ if numerator == 0.0 || denominator == 0.0 => ($float::NAN, false),
                    _ if exponent(numerator) - exponent(denominator) >= $gap => only(denominator, UP),
                    _ if denominator.is_subnormal() => (value * UP, false),
                    _ if tiny_reciprocal && tiny_quotient => only(denominator, DOWN),
                    _ if tiny_reciprocal => (value * DOWN, false),
                    _ if tiny_quotient => only(numerator, UP),
                    _ if exponent(numerator) <= FRACTION + 1 => (value * UP, false),
                    _ => (value, false),
                }
            }

            /// A fused multiply-add that is scaled back before its one rounding.
            #[inline(always)]
            pub fn div_fmas(a: $float, b: $float, c: $float, scaled: bool) -> $float {
                let sum = a.mul_add(b, c);
                if !scaled || c.abs() >= 1.0 {
                    return if scaled { sum * UP } else { sum };
                }
                // A subnormal result is a second rounding, so a tie may have been made by the first.
                let (result, unit) = (sum * DOWN, $float::from_bits(1));
                let (lost, lost_before) = (sum - result * UP, a.mul_add(b, c - sum));
                let false_tie = lost.abs() * 2.0 == unit * UP && lost_before * lost.signum() > 0.0;
                if false_tie { result + unit.copysign(lost) } else { result }
            }

            #[inline(always)]
            pub fn div_fixup(quotient: $float, denominator: $float, numerator: $float) -> $float {
                let ordinary = |value: $float| value.is_finite() && value != 0.0;
                let underflows = exponent(numerator) - exponent(denominator) < $float::MIN_EXP - FRACTION - 2;
                let size = if underflows { 0.0 } else { min(quotient.abs(), $float::INFINITY) };
                let sign = numerator.signum() * denominator.signum();
                if ordinary(numerator) && ordinary(denominator) { size.copysign(sign) } else { numerator / denominator }
            }
        }
    };
}
rules!(single, f32, power, 64, 96);
rules!(double, f64, power64, 128, 768);

#[inline(always)]
pub fn median(a: f32, b: f32, c: f32) -> f32 {
    use single::{max, min};
    if a.is_nan() || b.is_nan() || c.is_nan() { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// The rules of gfx11's minima and maxima. `on` is MODE.IEEE.
pub mod ieee {
    /// An f16 as an f32 that still signals if it did.
    #[inline(always)]
    pub fn widen(code: u16) -> f32 {
        let signals = code & 0x7e00 == 0x7c00;
        f32::from_bits(super::f16_to_f32(code).to_bits() & if signals { !0x40_0000 } else { !0 })
    }

    /// `result`, or a quiet NaN if `a` or `b` signals.
    #[inline(always)]
    pub fn single(result: f32, a: f32, b: f32, on: bool) -> f32 {
        let signals = |value: f32| value.is_nan() & (value.to_bits() & 1 << 22 == 0);
        if on & (signals(a) | signals(b)) { f32::NAN } else { result }
    }

    #[inline(always)]
    pub fn double(result: f64, a: f64, b: f64, on: bool) -> f64 {
        let signals = |value: f64| value.is_nan() & (value.to_bits() & 1 << 51 == 0);
        if on & (signals(a) | signals(b)) { f64::NAN } else { result }
    }

    #[inline(always)]
    pub fn three(
        first: impl Fn(f32, f32) -> f32,
        then: impl Fn(f32, f32) -> f32,
        a: f32,
        b: f32,
        c: f32,
        on: bool,
    ) -> f32 {
        let inner = single(first(a, b), a, b, on);
        single(then(inner, c), inner, c, on)
    }

    #[inline(always)]
    pub fn median(a: f32, b: f32, c: f32, on: bool) -> f32 {
        use super::single::min;
        if a.is_nan() | b.is_nan() | c.is_nan() { three(min, min, a, b, c, on) } else { super::median(a, b, c) }
    }
}
