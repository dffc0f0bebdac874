//! IEEE 754 binary16, with every operation rounded once: to nearest, ties to even, subnormals kept.
//!
//! Values pass through `f64`, never `f32`, where a second rounding would move rare results by one step.

use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

/// A binary16 value. It compares as a number: the two zeros are equal, and NaN equals nothing.
#[derive(Clone, Copy, Default)]
pub struct F16(u16);

const SIGN: u16 = 0x8000;

/// `2^exponent`, for an exponent in the normal range of `f64`.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The code nearest to `magnitude`, ties to even, in a format with `fraction` bits whose least normal is `2^least`.
/// Codes go on past the format's largest value.
pub(crate) fn nearest_code(magnitude: f64, fraction: i32, least: i32) -> u32 {
    let exponent = ((magnitude.to_bits() >> 52) as i32 - 1023).max(least);
    // The sum's last place is the format's step here, so the addition rounds, and the low bits count the steps.
    let steps = (magnitude + power_of_two(52 + exponent - fraction)).to_bits() as u32;
    (((exponent - least) as u32) << fraction) + steps
}

/// The magnitude of a finite `code`; the inverse of [`nearest_code`].
pub(crate) fn code_magnitude(code: u32, fraction: i32, least: i32) -> f64 {
    let binade = (code >> fraction).saturating_sub(1);
    f64::from(code - (binade << fraction)) * power_of_two(binade as i32 + least - fraction)
}

impl F16 {
    /// Plus zero.
    pub const ZERO: Self = Self(0);
    /// One half.
    pub const HALF: Self = Self(0x3800);
    /// One.
    pub const ONE: Self = Self(0x3C00);
    /// Two.
    pub const TWO: Self = Self(0x4000);
    /// The largest finite value, 65504.
    pub const MAX: Self = Self(0x7BFF);
    /// Plus infinity.
    pub const INFINITY: Self = Self(0x7C00);
    /// The quiet NaN with no payload.
    pub const NAN: Self = Self(0x7E00);

    /// The value with this bit pattern.
    pub const fn from_bits(bits: u16) -> Self {
        Self(bits)
    }

    /// The bit pattern.
    pub const fn to_bits(self) -> u16 {
        self.0
    }

    /// Rounds once. Overflow gives infinity; a NaN becomes quiet and keeps its sign and leading payload bits.
    pub fn from_f64(value: f64) -> Self {
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        if value.is_nan() {
            return Self(sign | Self::NAN.0 | (value.to_bits() >> 42) as u16 & 0x3FF);
        }
        Self(sign | nearest_code(value.abs().min(65536.0), 10, -14) as u16)
    }

    /// Rounds once, as [`F16::from_f64`] does.
    pub fn from_f32(value: f32) -> Self {
        Self::from_f64(value.into())
    }

    /// The exact value. A NaN becomes quiet and keeps its sign and payload.
    pub fn to_f64(self) -> f64 {
        let magnitude = match self.abs().0 {
            code @ ..0x7C00 => code_magnitude(code.into(), 10, -14),
            0x7C00 => f64::INFINITY,
            nan => f64::from_bits(0x7FF8 << 48 | u64::from(nan & 0x3FF) << 42),
        };
        f64::from_bits(magnitude.to_bits() | u64::from(self.0 & SIGN) << 48)
    }

    /// The exact value.
    pub fn to_f32(self) -> f32 {
        self.to_f64() as f32
    }

    /// The magnitude.
    pub const fn abs(self) -> Self {
        Self(self.0 & !SIGN)
    }

    /// Whether this is a NaN.
    pub const fn is_nan(self) -> bool {
        self.abs().0 > Self::INFINITY.0
    }

    /// Whether this is neither a NaN nor an infinity.
    pub const fn is_finite(self) -> bool {
        self.abs().0 < Self::INFINITY.0
    }

    /// `self * factor + addend` with one rounding.
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        // A sum too wide for `f64` either overflows f16 or lies far from every tie.
        Self::from_f64(self.to_f64() * factor.to_f64() + addend.to_f64())
    }

    /// The value limited to `[-limit, limit]`. A NaN stays.
    pub fn limited(self, limit: Self) -> Self {
        if self.abs() > limit { Self(self.0 & SIGN | limit.0) } else { self }
    }

    /// `1 / self`, correctly rounded.
    pub fn recip(self) -> Self {
        Self::from_f64(self.to_f64().recip())
    }

    /// `1 / sqrt(self)`, correctly rounded.
    pub fn recip_sqrt(self) -> Self {
        Self::from_f64(self.to_f64().sqrt().recip())
    }
}

macro_rules! rounded_operators {
    ($($trait:ident::$method:ident),*) => {$(
        impl $trait for F16 {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::from_f64(self.to_f64().$method(other.to_f64()))
            }
        }
    )*};
}

rounded_operators!(Add::add, Sub::sub, Mul::mul);

impl Neg for F16 {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }
}

impl PartialEq for F16 {
    fn eq(&self, other: &Self) -> bool {
        self.to_f64() == other.to_f64()
    }
}

impl PartialOrd for F16 {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.to_f64().partial_cmp(&other.to_f64())
    }
}

impl fmt::Debug for F16 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:#06x})", self.to_f32(), self.0)
    }
}
