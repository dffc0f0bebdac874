//! K's weight image: its regions, and the order of the elements in each.

use super::{Entry, Exit, Layer};
use crate::Matrix;
use crate::field::f16_at;
use crate::rows::rows;
use crate::stages::{bit, from_bits};

/// What a region holds. The names are those of `docs/contributors/k-network.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the document's table says what each is")]
pub enum Part {
    EmbedB,
    EmbedW,
    ExpandW,
    ExpandB,
    NormG,
    Qkv,
    Table,
    ProjB,
    ProjW,
    MlpG,
    Fc2B,
    Fc1W,
    Fc1B,
    Fc2W,
    MergeW,
    MergeB,
    HeadB,
    HeadW,
}

/// One f16 matrix of the image. A vector has one row.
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
    /// Its size.
    pub fn bytes(&self) -> usize {
        2 * self.rows * self.columns
    }

    /// The byte of element `(k, n)`, from the region's start.
    pub fn offset(&self, k: usize, n: usize) -> usize {
        if self.rows == 1 {
            return 2 * n;
        }
        let (a, b) = (k / 16, n / 16);
        let tile = match self.part {
            Part::Qkv | Part::ProjW | Part::Fc2W => a % 2 + 2 * b + self.columns / 8 * (a / 2),
            _ => a + self.rows / 16 * b,
        };
        let (outer, inner) = if self.part == Part::Table { (k, n) } else { (n, k) };
        let place = from_bits([outer % 8, bit(inner, 2), bit(inner, 1), bit(n, 3), bit(k, 3), bit(inner, 0)]);
        2 * (256 * tile + place)
    }
}

impl Layer {
    /// The regions of the weight image in storage order, with no gaps. Each head has its own `Qkv` and `Table`.
    pub fn regions(&self) -> Vec<Region> {
        use Part::*;
        let region = |part, rows, columns| Region { part, rows, columns };
        let (c, input, exit, heads) = (self.channels, self.input_channels, self.exit_columns(), self.heads);
        let (embeds, expands) = (self.entry == Entry::Embed, self.entry == Entry::Expand);
        let (merges, has_head) = (self.exit == Exit::Merge, self.exit == Exit::Head);
        include!("../../../../kernels/k/weights.def").to_vec()
    }
}

/// A weight image as logical matrices.
pub(crate) struct Weights(Vec<(Part, Matrix)>);

impl Weights {
    pub fn read(layer: &Layer, mut image: &[u8]) -> Self {
        let matrices = layer.regions().into_iter().map(|region| {
            let bytes = image.split_off(..region.bytes()).expect("the caller checked the image's size");
            (region.part, Matrix::from_fn(region.rows, region.columns, |k, n| f16_at(bytes, region.offset(k, n))))
        });
        Self(matrices.collect())
    }

    /// One matrix for each head.
    pub fn each(&self, part: Part) -> impl Iterator<Item = &Matrix> {
        self.0.iter().filter(move |(held, _)| *held == part).map(|(_, matrix)| matrix)
    }
}

impl std::ops::Index<Part> for Weights {
    type Output = Matrix;

    fn index(&self, part: Part) -> &Matrix {
        self.each(part).next().expect("a stage asks only for its layer's regions")
    }
}
