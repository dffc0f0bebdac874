//! The OCP 8-bit float e4m3, in its FN variant: no infinity, two NaN codes, and 448 as the largest magnitude.

use std::fmt;

use crate::F16;
use crate::f16::{code_magnitude, nearest_code};

/// An e4m3 code. It compares as a byte, so the two zeros differ.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct E4m3(u8);

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7F;

impl E4m3 {
    /// The value with this code.
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    /// The code.
    pub const fn to_bits(self) -> u8 {
        self.0
    }

    /// Rounds as PTX's `cvt.rn.satfinite` does: ties to even, saturating at 448, and every NaN to `0x7F`.
    pub fn from_f16(value: F16) -> Self {
        if value.is_nan() {
            return Self(NAN);
        }
        let sign = (value.to_bits() >> 8) as u8 & SIGN;
        Self(sign | nearest_code(value.abs().to_f64().min(448.0), 3, -6) as u8)
    }

    /// The exact value. Both NaN codes give `0x7FFF`, as on NVIDIA's hardware.
    pub fn to_f16(self) -> F16 {
        match self.0 & !SIGN {
            NAN => F16::from_bits(0x7FFF),
            code => {
                let magnitude = F16::from_f64(code_magnitude(code.into(), 3, -6));
                if self.0 & SIGN == 0 { magnitude } else { -magnitude }
            }
        }
    }
}

impl fmt::Debug for E4m3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:#04x})", self.to_f16().to_f32(), self.0)
    }
}
