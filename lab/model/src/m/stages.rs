//! One work-group of an M layer in strict arithmetic. Every operator on [`F16`] is one rounding, and so is [`q`].

use super::Part::{self, *};
use super::{Layer, Weights};
use crate::stages::{add_across, add_groups, bit, from_bits};
use crate::window::{patches_of, tokens_of};
use crate::{E4m3, F16, Matrix, Role, Trace, gelu};

/// The accumulator of a product rounds after this many terms.
const STEP: usize = 32;

const NORM_EPSILON: F16 = F16::from_bits(0x0800);
const SCORE_SCALE: F16 = F16::from_bits(0x2466);
const SCORE_LIMIT: F16 = F16::from_bits(0x3873);
const SCORE_LINEAR: F16 = F16::from_bits(0x3B6B);
const SCORE_OFFSET: F16 = F16::from_bits(0x3D80);
const MERGE_LIMIT: F16 = F16::from_bits(0x4648);

/// Rounds to the nearest e4m3 value.
fn q(value: F16) -> F16 {
    E4m3::from_f16(value).to_f16()
}

/// Runs the layer on the work-group's `input` and `skip` rows.
pub(crate) fn window(layer: &Layer, weights: &Weights, load: impl Fn(Role) -> Matrix) -> Trace {
    let chain = |start: Option<&Matrix>, rows: &Matrix, matrix: Part| rows.product(&weights[matrix], start, STEP);
    let biased = |rows: &Matrix, bias: Part| rows.zip(&weights[bias], |value, bias| value + bias);
    let norm = |rows: &Matrix, gain: Part| rows.map_rows(|token| normalise(token, weights[gain].row(0)));

    let mut x0 = load(Role::Input);
    if layer.low_channels.is_some() {
        x0 = tokens_of(&chain(Some(&weights[Be]), &x0, We)).zip(&load(Role::Skip), |up, skip| q(up) + skip);
    }
    let n1 = norm(&x0, G1);

    let (queries, values) = (chain(None, &n1, Wq).map(q), chain(None, &n1, Wv));
    let heads = (0..layer.heads).map(|head| {
        let of_head = |matrix: &Matrix, width: usize| matrix.slice(head * width..(head + 1) * width);
        attend(&of_head(&queries, 32), &of_head(&values, 32), &of_head(&weights[B], 16))
    });
    let o = Matrix::beside(&heads.collect::<Vec<_>>()).map(q);
    let x1 = chain(Some(&biased(&x0, Bo)), &o, Wo);

    let n2 = norm(&x1, G2);
    let u = chain(Some(&weights[B1]), &n2, W1).map(|z| q(gelu(z)));
    let x2 = chain(Some(&biased(&x1, B2)), &u, W2);

    let output = x2.map(q);
    let merged = layer.merged_channels.map(|_| {
        (Role::Merged, chain(Some(&weights[Bm]), &patches_of(&output), Wm).map(|value| q(value.limited(MERGE_LIMIT))))
    });
    let stages = [("x0", x0), ("n1", n1), ("Q", queries), ("V", values), ("O", o), ("x1", x1), ("n2", n2), ("U", u)];
    Trace {
        stages: stages.into_iter().chain([("x2", x2)]).collect(),
        stores: [(Role::Output, output)].into_iter().chain(merged).collect(),
    }
}

/// Divides a token by its length, applies the gain, and rounds to e4m3.
fn normalise(token: &[F16], gain: &[F16]) -> Vec<F16> {
    let squares: Vec<F16> = token.iter().map(|&x| x * x).collect();
    let sixteen = add_groups(add_across(&squares, 1));
    // Bits 4, 2, 3 and 0 of the channel; each level renumbers the bits above it.
    let scale = (tree(sixteen) + NORM_EPSILON).recip_sqrt();
    token.iter().zip(gain).map(|(&x, &gain)| q(x * (scale * gain))).collect()
}

/// Adds 16 values across bits 3, 1, 2 and 0 of their index.
fn tree(sixteen: Vec<F16>) -> F16 {
    [3, 1, 1, 0].into_iter().fold(sixteen, |sums, bit| add_across(&sums, bit))[0]
}

/// One head over the work-group's four quadrants of 4×4 tokens. The queries also serve as keys.
fn attend(queries: &Matrix, values: &Matrix, bias: &Matrix) -> Matrix {
    let quadrants: Vec<Matrix> = (0..4)
        .map(|quadrant| {
            let token = |i: usize| 8 * (4 * (quadrant / 2) + i / 4) + 4 * (quadrant % 2) + i % 4;
            let [queries, values] = [queries, values].map(|all| Matrix::from_fn(16, 32, |i, d| all[(token(i), d)]));
            queries.product(&queries.transposed(), Some(bias), STEP).map_rows(softmax).product(&values, None, STEP)
        })
        .collect();
    Matrix::from_fn(64, 32, |t, d| quadrants[from_bits([bit(t, 5), bit(t, 2)])][(4 * (t / 8 % 4) + t % 4, d)])
}

fn softmax(scores: &[F16]) -> Vec<F16> {
    let powers: Vec<F16> = scores.iter().copied().map(exp).collect();
    let scale = tree(powers.clone()).recip();
    powers.into_iter().map(|power| power * scale).collect()
}

/// Stands in for an exponential: a cubic with values between 1 and 2, whose fraction bits move into the exponent.
fn exp(score: F16) -> F16 {
    let t = (score * SCORE_SCALE).limited(SCORE_LIMIT);
    let p = t.mul_add(t.mul_add(-t, SCORE_LINEAR), SCORE_OFFSET);
    F16::from_bits(p.to_bits().wrapping_sub(F16::ONE.to_bits()) << 5)
}
