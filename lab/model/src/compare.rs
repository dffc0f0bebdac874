//! How far a launch's result is from the expected one, and whether that is near enough.

use std::fmt;

use crate::{Buffers, Error, F16, Layer, Network, Role, Shape};

/// A value that differs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    /// The buffer.
    pub role: Role,
    /// The token's column and row in that buffer.
    pub token: [usize; 2],
    /// The channel.
    pub channel: usize,
    /// What it should be.
    pub expected: F16,
    /// What it is.
    pub found: F16,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { role, token: [x, y], channel, expected, found } = self;
        write!(
            f,
            "{role}, token ({x}, {y}), channel {channel}: expected {}, found {}",
            expected.to_f32(),
            found.to_f32()
        )
    }
}

/// A comparison over all written buffers of one launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The layer.
    pub layer: Layer,
    /// The number of values.
    pub values: usize,
    /// How many are equal. K's two zeros are equal; M's are not. NaN and infinity never are.
    pub equal: usize,
    /// The first that is not, by buffer, row, column and channel.
    pub first_mismatch: Option<Mismatch>,
    /// The one with the largest error.
    pub worst_mismatch: Option<Mismatch>,
    /// The largest absolute error; infinite if a value is not finite.
    pub largest_error: f64,
    /// The largest expected magnitude, or 1 if that is more.
    pub peak: f64,
    squared_error: f64,
}

impl Comparison {
    /// The least PSNR of a K kernel, in decibels.
    pub const MIN_PSNR: f64 = 60.0;
    /// A K kernel's largest error as a share of the peak. The peak is at least 1, so the floor of 0.001 never binds.
    pub const MAX_RELATIVE_ERROR: f64 = 0.005;

    /// Compares the buffers that `layer` writes.
    pub fn new(layer: Layer, shape: Shape, expected: &Buffers, found: &Buffers) -> Result<Self, Error> {
        let mut comparison = Self {
            layer,
            values: 0,
            equal: 0,
            first_mismatch: None,
            worst_mismatch: None,
            largest_error: 0.0,
            peak: 1.0,
            squared_error: 0.0,
        };
        for (role, field) in layer.outputs(shape) {
            let [expected, found] = [expected, found].map(|buffers| match buffers.get(&role) {
                Some(buffer) if buffer.len() == field.bytes() => Ok(buffer),
                other => Err(Error::Size { role, found: other.map_or(0, Vec::len), needed: field.bytes() }),
            });
            let buffers = [expected?, found?];
            for (x, y) in (0..field.height).flat_map(|y| (0..field.width).map(move |x| (x, y))) {
                for channel in 0..field.channels {
                    let [expected, found] = buffers.map(|buffer| field.read(buffer, x, y, channel));
                    comparison.add(Mismatch { role, token: [x, y], channel, expected, found });
                }
            }
        }
        Ok(comparison)
    }

    fn add(&mut self, pair: Mismatch) {
        let (expected, found) = (pair.expected.to_f64(), pair.found.to_f64());
        let error = if expected.is_finite() && found.is_finite() { (expected - found).abs() } else { f64::INFINITY };
        self.values += 1;
        self.peak = if expected.is_finite() { self.peak.max(expected.abs()) } else { self.peak };
        if error == 0.0 && (self.layer.network() == Network::K || expected.to_bits() == found.to_bits()) {
            self.equal += 1;
            return;
        }
        self.first_mismatch.get_or_insert(pair);
        self.squared_error += error * error;
        if self.worst_mismatch.is_none() || error > self.largest_error {
            (self.worst_mismatch, self.largest_error) = (Some(pair), error);
        }
    }

    /// Whether every value is equal, as is required of a reference and of an M kernel.
    pub fn is_equal(&self) -> bool {
        self.equal == self.values
    }

    /// The share of equal values, from 0 to 1. Unlike the limits, it tells strict arithmetic from loose.
    pub fn equal_share(&self) -> f64 {
        self.equal as f64 / self.values as f64
    }

    /// The peak over the root mean square of the error, in decibels; infinite if there is no error.
    pub fn psnr(&self) -> f64 {
        20.0 * (self.peak / (self.squared_error / self.values as f64).sqrt()).log10()
    }

    /// Whether a kernel may give this result: within both limits for K, and equal for M.
    pub fn is_acceptable(&self) -> bool {
        match self.layer.network() {
            Network::K => self.psnr() >= Self::MIN_PSNR && self.largest_error <= Self::MAX_RELATIVE_ERROR * self.peak,
            Network::M => self.is_equal(),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded down, so that 100% means every value.
        let share = (self.equal * 10_000 / self.values) as f64 / 100.0;
        write!(f, "{share:.2}% equal, PSNR {:.1} dB, largest error {:.6}", self.psnr(), self.largest_error)?;
        if let Some(first) = &self.first_mismatch {
            write!(f, "; first of {} in {} {first}", self.values - self.equal, self.layer)?;
        }
        Ok(())
    }
}
