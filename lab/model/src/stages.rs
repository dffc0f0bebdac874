//! What the two networks' stages have in common: the activation, and the record of a window's results.

use crate::{F16, Matrix, Role};

const GELU_LINEAR: F16 = F16::from_bits(0x3698);
const GELU_SQUARE: F16 = F16::from_bits(0x2D30);

/// Both networks' approximation of GELU. It has five roundings, and none may be fused.
pub fn gelu(x: F16) -> F16 {
    let u = x.limited(F16::TWO);
    x * (F16::HALF + u * (GELU_LINEAR - GELU_SQUARE * u.abs()))
}

/// All that one window computes.
#[derive(Clone, Debug)]
pub struct Trace {
    /// The intermediate results, named as in the network's document. Row `8 * y + x` is the window's token `(x, y)`.
    pub stages: Vec<(&'static str, Matrix)>,
    /// The rows that go to each written buffer.
    pub stores: Vec<(Role, Matrix)>,
}

/// Bit `index` of `value`.
pub(crate) fn bit(value: usize, index: u32) -> usize {
    value >> index & 1
}

/// The number with these bits, the highest first.
pub(crate) fn from_bits<const N: usize>(bits: [usize; N]) -> usize {
    bits.into_iter().fold(0, |number, bit| 2 * number + bit)
}

/// One level of a summation tree: adds the values whose indices differ only in bit `index`, and closes the gaps.
pub(crate) fn add_across(values: &[F16], index: u32) -> Vec<F16> {
    (0..values.len()).filter(|&i| bit(i, index) == 0).map(|i| values[i] + values[i + (1 << index)]).collect()
}

/// Adds groups of 16 values to one another: neighbours in pairs, an odd one out last, and so on until one is left.
pub(crate) fn add_groups(values: Vec<F16>) -> Vec<F16> {
    if values.len() == 16 {
        return values;
    }
    let level = values.chunks(32).flat_map(|pair| if pair.len() == 32 { add_across(pair, 4) } else { pair.to_vec() });
    add_groups(level.collect())
}
