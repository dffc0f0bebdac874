//! M's weight image: its regions, and the order of the elements in each.

use super::Layer;
use crate::field::f16_at;
use crate::rows::rows;
use crate::stages::{bit, from_bits};
use crate::{E4m3, Matrix};

/// What a region holds. The names are those of `docs/contributors/m-network.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the document's table says what each is")]
pub enum Part {
    We,
    Be,
    G1,
    Wq,
    Wv,
    B,
    Wo,
    Bo,
    G2,
    W1,
    B1,
    W2,
    B2,
    Wm,
    Bm,
}

/// One matrix of the image. A vector has one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// What it holds.
    pub part: Part,
    /// The size of the input index.
    pub rows: usize,
    /// The size of the output index.
    pub columns: usize,
}

impl Region {
    /// Vectors and the score bias are f16; the other matrices are e4m3.
    pub fn is_f16(&self) -> bool {
        self.rows == 1 || self.part == Part::B
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.rows * self.columns * if self.is_f16() { 2 } else { 1 }
    }

    /// The byte of the logical element `(k, c)`, from the region's start.
    pub fn offset(&self, k: usize, c: usize) -> usize {
        if self.part == Part::B {
            return 2 * from_bits([k % 8, bit(c, 2), bit(c, 1), bit(c, 3), bit(k, 3), bit(c, 0)]);
        }
        let n = from_bits([c / 32, bit(c, 1), bit(c, 4), bit(c, 3), bit(c, 2), bit(c, 0)]);
        if self.rows == 1 {
            return 2 * n;
        }
        let tile = match self.part {
            Part::Wq | Part::Wv => 2 * (k / 32) + n / 16,
            _ => self.rows / 32 * (n / 16) + k / 32,
        };
        512 * tile + from_bits([n % 8, bit(k, 3), bit(k, 2), bit(n, 3), bit(k, 4), bit(k, 1), bit(k, 0)])
    }
}

impl Layer {
    /// The regions of the weight image in storage order, with no gaps. Heads and MLP chunks each have their own.
    pub fn regions(&self) -> Vec<Region> {
        use Part::*;
        let region = |part, rows, columns| Region { part, rows, columns };
        let (c, heads) = (self.channels, self.heads);
        let (low, merged) = (self.low_channels.unwrap_or(0), self.merged_channels.unwrap_or(0));
        let (expands, merges) = (low != 0, merged != 0);
        include!("../../../../kernels/m/weights.def").to_vec()
    }
}

/// A weight image as logical matrices, with the pieces of the heads and the chunks joined.
pub(crate) struct Weights(Vec<(Part, Matrix)>);

impl Weights {
    pub fn read(layer: &Layer, mut image: &[u8]) -> Self {
        let mut pieces: Vec<(Part, Vec<Matrix>)> = Vec::new();
        for region in layer.regions() {
            let bytes = image.split_off(..region.bytes()).expect("the caller checked the image's size");
            let piece = Matrix::from_fn(region.rows, region.columns, |k, c| {
                let offset = region.offset(k, c);
                if region.is_f16() { f16_at(bytes, offset) } else { E4m3::from_bits(bytes[offset]).to_f16() }
            });
            match pieces.iter_mut().find(|(part, _)| *part == region.part) {
                Some((_, earlier)) => earlier.push(piece),
                None => pieces.push((region.part, vec![piece])),
            }
        }
        let joined = pieces.into_iter().map(|(part, pieces)| match part {
            Part::Wo | Part::W2 => (part, Matrix::stacked(&pieces)),
            _ => (part, Matrix::beside(&pieces)),
        });
        Self(joined.collect())
    }
}

impl std::ops::Index<Part> for Weights {
    type Output = Matrix;

    fn index(&self, part: Part) -> &Matrix {
        &self.0.iter().find(|(held, _)| *held == part).expect("a stage asks only for its layer's regions").1
    }
}
