//! How far two results are apart.

use std::fmt;

use d4r_model::F16;

/// What a result's bytes mean.
#[derive(Clone, Copy)]
pub enum Lane {
    /// Integers of this many bytes. Distances are differences.
    Integer(usize),
    /// Fields of 10, 10, 10 and 2 bits.
    Packed,
    /// Distances are in units of the last place, taken at no less than this magnitude.
    Half(f64),
    /// Likewise.
    Float(f64),
}

/// The outcome of a comparison.
#[derive(Default)]
pub struct Distance {
    /// How many values there are.
    pub values: usize,
    /// How many differ, other than in a NaN's code.
    pub different: usize,
    /// How many are NaN on both sides, with different codes.
    pub nan_codes: usize,
    /// Infinite where only one side is finite, or where zeros differ in sign.
    pub largest: f64,
    /// The codes that are furthest apart.
    pub worst: (u32, u32),
}

impl Lane {
    fn codes(self, bytes: &[u8]) -> Vec<u32> {
        let integers = |size| bytes.chunks(size).map(|code| code.iter().rfold(0, |sum, &byte| sum << 8 | byte as u32));
        match self {
            Self::Integer(size) => integers(size).collect(),
            Self::Packed => integers(4).flat_map(|word| [0, 10, 20, 30].map(|shift| word >> shift & 1023)).collect(),
            Self::Half(_) => integers(2).collect(),
            Self::Float(_) => integers(4).collect(),
        }
    }

    /// `None` for two NaNs.
    fn between(self, left: u32, right: u32) -> Option<f64> {
        let ([left, right], floor, fraction_bits) = match self {
            Self::Integer(size) => {
                let difference = (left.wrapping_sub(right) << (32 - 8 * size)) as i32 >> (32 - 8 * size);
                return Some(difference.unsigned_abs().into());
            }
            Self::Packed => return Some(left.abs_diff(right).into()),
            Self::Half(floor) => {
                ([left, right].map(|code| F16::from_bits(code as u16).to_f64()), floor.max(0.5_f64.powi(14)), 10.0)
            }
            Self::Float(floor) => {
                ([left, right].map(|code| f32::from_bits(code).into()), floor.max(f32::MIN_POSITIVE.into()), 23.0)
            }
        };
        let unit = (left.abs().max(right.abs()).max(floor).log2().floor() - fraction_bits).exp2();
        match (left - right).abs() / unit {
            _ if left.is_nan() && right.is_nan() => None,
            // A sum's zero may come with either sign, as a rounding error would.
            0.0 if floor >= 0.5_f64.powi(10) => Some(0.0),
            distance if distance > 0.0 => Some(distance),
            _ => Some(f64::INFINITY),
        }
    }

    /// Compares two results of one length.
    pub fn compare(self, left: &[u8], right: &[u8]) -> Distance {
        assert_eq!(left.len(), right.len());
        let (left, right) = (self.codes(left), self.codes(right));
        let mut outcome = Distance { values: left.len(), ..Distance::default() };
        for (left, right) in left.into_iter().zip(right).filter(|(left, right)| left != right) {
            match self.between(left, right) {
                None => outcome.nan_codes += 1,
                Some(distance) => {
                    outcome.different += 1;
                    if distance > outcome.largest {
                        (outcome.largest, outcome.worst) = (distance, (left, right));
                    }
                }
            }
        }
        outcome
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { values, different, nan_codes, largest, worst: (left, right) } = self;
        match different {
            0 => write!(formatter, "bit-equal in {values} values")?,
            _ => write!(formatter, "{different} of {values} differ, by up to {largest:.2} ({left:#x}, {right:#x})")?,
        }
        if *nan_codes > 0 { write!(formatter, "; {nan_codes} NaNs have other codes") } else { Ok(()) }
    }
}
