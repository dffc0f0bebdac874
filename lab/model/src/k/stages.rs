//! One window of a K layer in strict arithmetic. Every operator on [`F16`] is one rounding.

use super::Part::{self, *};
use super::{Attention, Entry, Exit, Layer, Weights};
use crate::stages::{add_across, add_groups};
use crate::window::{patches_of, tokens_of};
use crate::{F16, Matrix, Role, Trace, gelu};

/// The accumulator of a product rounds after this many terms.
const STEP: usize = 16;

const SCORE_LIMIT: F16 = F16::from_bits(0x4D69);
const SCORE_CUBE: F16 = F16::from_bits(0x91D5);
const SCORE_OFFSET: F16 = F16::from_bits(0xC50D);

/// Runs the layer on the window's `input` and `skip` rows.
pub(crate) fn window(layer: &Layer, weights: &Weights, load: impl Fn(Role) -> Matrix) -> Trace {
    let linear = |rows: &Matrix, matrix: Part, bias: Part| rows.product(&weights[matrix], Some(&weights[bias]), STEP);

    let input = load(Role::Input);
    let x = match layer.entry {
        Entry::Copy => input,
        Entry::Embed => linear(&input, EmbedW, EmbedB).map(|value| if value < F16::ZERO { F16::ZERO } else { value }),
        Entry::Expand => tokens_of(&linear(&input, ExpandW, ExpandB)).zip(&load(Role::Skip), |up, skip| up + skip),
    };
    let n = x.map_rows(|token| normalise(token, weights[NormG].row(0)));

    let heads = weights.each(Qkv).zip(weights.each(Table));
    let o = Matrix::beside(&heads.map(|(qkv, table)| attend(layer.attention, &n, qkv, table)).collect::<Vec<_>>());
    let z = linear(&o, ProjW, ProjB).zip(&x, |projected, x| projected + x);

    let f = linear(&z.zip(&weights[MlpG], |z, gain| z * gain), Fc1W, Fc1B);
    let y = f.map(gelu).product(&weights[Fc2W], Some(&z.zip(&weights[Fc2B], |z, bias| z + bias)), STEP);

    let stores = match layer.exit {
        Exit::Store => vec![(Role::Output, y.clone())],
        Exit::Head => vec![(Role::Output, unpadded(layer, linear(&y, HeadW, HeadB)))],
        Exit::Merge => {
            vec![(Role::Full, y.clone()), (Role::Output, unpadded(layer, linear(&patches_of(&y), MergeW, MergeB)))]
        }
    };
    Trace { stages: vec![("X", x), ("N", n), ("O", o), ("Z", z), ("F", f), ("Y", y)], stores }
}

/// Divides a token by its length, and applies the gain.
fn normalise(token: &[F16], gain: &[F16]) -> Vec<F16> {
    let squares: Vec<F16> = token.iter().map(|&x| x * x).collect();
    let sixteen = add_groups(add_across(&squares, 4));
    // Bits 3, 1, 2 and 0 of the channel; each level renumbers the bits above it.
    let scale = [3, 1, 1, 0].into_iter().fold(sixteen, |sums, bit| add_across(&sums, bit))[0].recip_sqrt();
    token.iter().zip(gain).map(|(&x, &gain)| x * (scale * gain)).collect()
}

/// One head's 32 columns of the attention's result.
fn attend(attention: Attention, n: &Matrix, qkv: &Matrix, table: &Matrix) -> Matrix {
    let project = |first: usize| n.product(&qkv.slice(first..first + 32), None, STEP);
    let p = match attention {
        Attention::Positional => table,
        Attention::Learned => &project(0).product(&project(32).transposed(), Some(table), STEP).map_rows(softmax),
    };
    p.product(&project(64), None, STEP)
}

fn softmax(scores: &[F16]) -> Vec<F16> {
    let powers: Vec<F16> = scores.iter().copied().map(exp).collect();
    // The terms span 40 bits, so this sum is exact.
    let scale = F16::from_f64(powers.iter().map(|power| power.to_f64()).sum()).recip();
    powers.into_iter().map(|power| power * scale).collect()
}

/// The softmax's exponential: two to the power of a cubic in the clamped score.
pub fn exp(score: F16) -> F16 {
    let t = score.limited(SCORE_LIMIT);
    F16::from_f64(t.mul_add((t * t).mul_add(SCORE_CUBE, F16::ONE), SCORE_OFFSET).to_f64().exp2())
}

/// Drops the last 8 of every 48 columns, where the exit has padding.
fn unpadded(layer: &Layer, rows: Matrix) -> Matrix {
    if rows.columns() == layer.output_channels {
        return rows;
    }
    Matrix::from_fn(rows.rows(), layer.output_channels, |row, channel| rows[(row, channel / 40 * 48 + channel % 40)])
}
