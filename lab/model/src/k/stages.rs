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
    let z = if layer.projects_onto_residual() {
        o.product(&weights[ProjW], Some(&x.zip(&weights[ProjB], |x, bias| bias + x)), STEP)
    } else {
        linear(&o, ProjW, ProjB).zip(&x, |projected, x| projected + x)
    };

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

/// The sum of the norm and of the softmax: a fixed tree whose nodes all round.
fn tree_sum(values: &[F16]) -> F16 {
    let sixteen = add_groups(add_across(values, 4));
    // Bits 3, 1, 2 and 0 of the index; each level renumbers the bits above it.
    [3, 1, 1, 0].into_iter().fold(sixteen, |sums, bit| add_across(&sums, bit))[0]
}

/// Divides a token by its length, and applies the gain.
fn normalise(token: &[F16], gain: &[F16]) -> Vec<F16> {
    let squares: Vec<F16> = token.iter().map(|&x| x * x).collect();
    let scale = tree_sum(&squares).recip_sqrt();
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
    let scale = tree_sum(&powers).recip();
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

#[cfg(test)]
mod tests {
    use super::{F16, tree_sum};

    /// The last two rows tell the tree from a running sum, and from any that folds the index's bits in another order.
    #[test]
    fn the_row_sum_gives_its_check_values() {
        let sum = |bits: fn(u32) -> u32| {
            let sum = tree_sum(&(0..64).map(|j| F16::from_bits(bits(j) as u16)).collect::<Vec<_>>());
            [sum, sum.recip()].map(F16::to_bits)
        };
        assert_eq!(sum(|_| 0x0017), [0x05C0, 0x7191]);
        assert_eq!(sum(|_| 0x6130), [0x7930, 0x018B]);
        assert_eq!(sum(|j| if j == 0 { 0x3C00 } else { 0x1000 }), [0x3C1F, 0x3BC4]);
        assert_eq!(sum(|j| 0x2800 + 311 * j * j % 4096), [0x4A22, 0x2D38]);
        assert_eq!(sum(|j| 0x2800 + 345 * j * j % 4096), [0x4887, 0x2F11]);
    }
}
