//! One channel's code to and from `f32`, by Direct3D's conversion rules with no tolerance taken.

use crate::F16;

/// How a channel stores its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    /// So many bits, from 0 to 1 in equal steps.
    Unorm(u32),
    /// 16 bits of two's complement, from -1 to 1. The two lowest codes both mean -1.
    Snorm16,
    /// 8 bits on the sRGB curve.
    Srgb,
    /// The leading 11 or 10 bits of an f16 without its sign.
    Ufloat(u32),
    /// binary16.
    Float16,
    /// binary32.
    Float32,
    /// Like [`Self::Snorm16`], in 8 bits.
    Snorm8,
    /// A whole number of so many bits, which has its meaning only with the pixel's other fields.
    Field(u32),
}

impl Coding {
    /// The code's width.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Unorm(bits) | Self::Ufloat(bits) | Self::Field(bits) => bits,
            Self::Srgb | Self::Snorm8 => 8,
            Self::Snorm16 | Self::Float16 => 16,
            Self::Float32 => 32,
        }
    }

    /// The highest code.
    pub const fn ones(self) -> u32 {
        u32::MAX >> (32 - self.bits())
    }

    /// The `f32` nearest to what a code means.
    pub fn decode(self, code: u32) -> f32 {
        let fraction = f64::from(code) / f64::from(self.ones());
        match self {
            Self::Unorm(_) => fraction as f32,
            Self::Snorm16 => (f64::from(code as i16) / self.signed_one()).max(-1.0) as f32,
            Self::Snorm8 => (f64::from(code as i8) / self.signed_one()).max(-1.0) as f32,
            Self::Field(_) => code as f32,
            Self::Srgb if fraction <= 0.04045 => (fraction / 12.92) as f32,
            Self::Srgb => ((fraction + 0.055) / 1.055).powf(2.4) as f32,
            Self::Ufloat(bits) => Self::Float16.decode(code << (15 - bits)),
            Self::Float16 => F16::from_bits(code as u16).to_f32(),
            Self::Float32 => f32::from_bits(code),
        }
    }

    /// The code for a value: the nearest, except that [`Coding::Ufloat`] truncates.
    pub fn encode(self, value: f32) -> u32 {
        if value.is_nan() {
            return self.nan();
        }
        let unit = f64::from(value).clamp(0.0, 1.0);
        let steps = |fraction: f64| (fraction * f64::from(self.ones())).round() as u32;
        match self {
            Self::Unorm(_) => steps(unit),
            Self::Snorm16 | Self::Snorm8 => {
                (f64::from(value).clamp(-1.0, 1.0) * self.signed_one()).round() as i32 as u32 & self.ones()
            }
            Self::Field(_) => (value.round() as u32).min(self.ones()),
            Self::Srgb if unit <= 0.0031308 => steps(unit * 12.92),
            Self::Srgb => steps(1.055 * unit.powf(1.0 / 2.4) - 0.055),
            Self::Ufloat(_) if value <= 0.0 => 0,
            Self::Ufloat(bits) => {
                let nearest = F16::from_f32(value);
                let truncated = nearest.to_bits() - u16::from(nearest.to_f32() > value);
                u32::from(truncated) >> (15 - bits)
            }
            Self::Float16 => F16::from_f32(value).to_bits().into(),
            Self::Float32 => value.to_bits(),
        }
    }

    fn signed_one(self) -> f64 {
        f64::from(self.ones() / 2)
    }

    /// Floats store the quiet NaN with no sign or payload, and the others zero.
    fn nan(self) -> u32 {
        match self {
            Self::Unorm(_) | Self::Snorm16 | Self::Snorm8 | Self::Srgb | Self::Field(_) => 0,
            Self::Ufloat(bits) => Self::Float16.nan() >> (15 - bits),
            Self::Float16 => F16::NAN.to_bits().into(),
            Self::Float32 => 0x7FC0_0000,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Coding::*;

    #[test]
    fn values_encode_by_the_rules() {
        let cases = [
            (Unorm(8), &[(0.5, 128), (0.499, 127), (-1.0, 0), (2.0, 255), (f32::NAN, 0)][..]),
            (Unorm(24), &[(1.0, 0xFF_FFFF), (0.5, 0x80_0000)]),
            (Snorm16, &[(-2.0, 0x8001), (1.0, 0x7FFF), (-0.5, 0xC000), (-0.0, 0), (f32::NAN, 0)]),
            (Snorm8, &[(-2.0, 0x81), (1.0, 0x7F), (-0.5, 0xC0), (f32::NAN, 0)]),
            (Srgb, &[(0.5, 188), (0.18, 118), (0.001, 3), (1.0, 255)]),
            (Ufloat(11), &[(1.0, 0x3C0), (1.9999, 0x3FF), (1e30, 0x7BF), (f32::INFINITY, 0x7C0), (-1.0, 0)]),
            (Ufloat(10), &[(65504.0, 0x3DF), (f32::NEG_INFINITY, 0), (-f32::NAN, 0x3F0), (2e-6, 1), (1.9e-6, 0)]),
            (Float16, &[(1.9999, 0x4000), (65520.0, 0x7C00), (-0.0, 0x8000), (-f32::NAN, 0x7E00)]),
        ];
        for (coding, pairs) in cases {
            for &(value, code) in pairs {
                assert_eq!(coding.encode(value), code, "{value} as {coding:?}");
            }
        }
    }

    #[test]
    fn every_code_of_a_number_survives_decoding_and_encoding() {
        for coding in [Unorm(2), Unorm(8), Unorm(10), Unorm(16), Snorm16, Srgb, Ufloat(10), Ufloat(11), Float16] {
            for code in (0..=coding.ones()).filter(|&code| !coding.decode(code).is_nan()) {
                let expected = if (coding, code) == (Snorm16, 0x8000) { 0x8001 } else { code };
                assert_eq!(coding.encode(coding.decode(code)), expected, "{coding:?}");
            }
        }
    }
}
