//! Matrices of f16 values, and the stepped product that both networks are built from.

use std::ops::{Index, Range};

use crate::F16;
use crate::f16::power_of_two;

/// A row-major matrix. A vector is a matrix of one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    columns: usize,
    values: Vec<F16>,
}

impl Matrix {
    /// The matrix whose element at a row and a column is `element(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut element: impl FnMut(usize, usize) -> F16) -> Self {
        Self { columns, values: (0..rows * columns).map(|index| element(index / columns, index % columns)).collect() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row.
    pub fn row(&self, row: usize) -> &[F16] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub(crate) fn map(&self, function: impl Fn(F16) -> F16) -> Self {
        Self { columns: self.columns, values: self.values.iter().copied().map(function).collect() }
    }

    /// Combines like elements. A vector as `other` goes with every row.
    pub(crate) fn zip(&self, other: &Self, function: impl Fn(F16, F16) -> F16) -> Self {
        let pairs = self.values.iter().zip(other.values.iter().cycle());
        Self { columns: self.columns, values: pairs.map(|(&left, &right)| function(left, right)).collect() }
    }

    /// Replaces each row by a function of it.
    pub(crate) fn map_rows(&self, function: impl Fn(&[F16]) -> Vec<F16>) -> Self {
        Self { columns: self.columns, values: self.values.chunks(self.columns).flat_map(function).collect() }
    }

    pub(crate) fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows(), |row, column| self[(column, row)])
    }

    pub(crate) fn slice(&self, columns: Range<usize>) -> Self {
        Self::from_fn(self.rows(), columns.len(), |row, column| self[(row, columns.start + column)])
    }

    /// Matrices of one size, set side by side.
    pub(crate) fn beside(parts: &[Self]) -> Self {
        let width = parts[0].columns;
        Self::from_fn(parts[0].rows(), width * parts.len(), |row, column| parts[column / width][(row, column % width)])
    }

    /// Matrices of one width, each below the one before.
    pub(crate) fn stacked(parts: &[Self]) -> Self {
        Self { columns: parts[0].columns, values: parts.iter().flat_map(|part| part.values.iter().copied()).collect() }
    }

    /// `start + self * other`. The accumulator is f16: each `step` products are added to it exactly, and rounded once.
    /// `start` is a matrix, a vector for every row, or nothing for zero.
    pub fn product(&self, other: &Self, start: Option<&Self>, step: usize) -> Self {
        assert_eq!(self.columns, other.rows(), "the inner sizes of a product must agree");
        let columns = other.columns;
        let right: Vec<f64> = other.values.iter().map(|value| value.to_f64()).collect();
        let first = |row, column| start.map_or(F16::ZERO, |start| start[(row % start.rows(), column)]);
        let mut result = Self::from_fn(self.rows(), columns, first);
        let mut sums = ExactSums::new(columns);
        for (left, accumulators) in self.values.chunks(self.columns).zip(result.values.chunks_mut(columns)) {
            for (left, right) in left.chunks(step).zip(right.chunks(step * columns)) {
                sums.add(accumulators.iter().map(|value| value.to_f64()));
                for (factor, right) in left.iter().map(|value| value.to_f64()).zip(right.chunks(columns)) {
                    sums.add(right.iter().map(|value| factor * value));
                }
                sums.round_into(accumulators);
            }
        }
        result
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = F16;

    fn index(&self, (row, column): (usize, usize)) -> &F16 {
        &self.values[row * self.columns + column]
    }
}

/// Exact sums of up to 256 products of two f16 values. Those span 80 bits, which one `f64` cannot hold, so each term is
/// cut at 2^-8 and the two parts are summed apart.
struct ExactSums {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl ExactSums {
    /// Adding this and taking it away again rounds a term to a multiple of 2^-8.
    const CUT: f64 = 1.5 * power_of_two(44);

    fn new(count: usize) -> Self {
        Self { high: vec![0.0; count], low: vec![0.0; count] }
    }

    /// Adds one term to each sum.
    fn add(&mut self, terms: impl Iterator<Item = f64>) {
        for ((high, low), term) in self.high.iter_mut().zip(&mut self.low).zip(terms) {
            let part = (term + Self::CUT) - Self::CUT;
            *high += part;
            *low += term - part;
        }
    }

    /// Rounds each sum once, and starts again from zero. A sum of exactly zero is plus zero.
    fn round_into(&mut self, results: &mut [F16]) {
        for ((high, low), result) in self.high.iter_mut().zip(&mut self.low).zip(results) {
            let (high, low) = (std::mem::take(high), std::mem::take(low));
            let sum = if high.is_finite() { high + low } else { high };
            let lost = low - (sum - high);
            // An inexact sum moves to its odd neighbour, which is no tie of f16, so the next rounding is right.
            *result = F16::from_f64(match sum.to_bits() % 2 {
                0 if lost > 0.0 => sum.next_up(),
                0 if lost < 0.0 => sum.next_down(),
                _ => sum,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dot(left: &[f64], right: &[f64], step: usize) -> f64 {
        let row = |values: &[f64]| Matrix::from_fn(1, values.len(), |_, column| F16::from_f64(values[column]));
        row(left).product(&row(right).transposed(), None, step)[(0, 0)].to_f64()
    }

    #[test]
    fn a_term_far_below_binary64s_reach_breaks_a_tie() {
        let tiny = power_of_two(-24);
        assert_eq!(dot(&[2048.0, 1.0, 0.0], &[1.0, 1.0, tiny], 16), 2048.0);
        assert_eq!(dot(&[2048.0, 1.0, tiny], &[1.0, 1.0, tiny], 16), 2050.0);
        assert_eq!(dot(&[2048.0, 3.0, -tiny], &[1.0, 1.0, tiny], 16), 2050.0);
        assert_eq!(dot(&[65504.0, tiny, -65504.0], &[65504.0, 1.0, 65504.0], 16), tiny);
    }

    #[test]
    fn the_accumulator_rounds_after_each_step() {
        let (left, right) = ([2048.0, 1.0, 1.0, 0.0], [1.0; 4]);
        assert_eq!((dot(&left, &right, 2), dot(&left, &right, 4)), (2048.0, 2050.0));
        assert_eq!(dot(&[65504.0, 65504.0, -65504.0, 0.0], &right, 2), f64::INFINITY);
    }
}
