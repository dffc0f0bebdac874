//! The geometry that both networks share: a shifted grid of 8×8 windows, each also 16 patches of 2×2 tokens.
//!
//! Reads beyond an edge reflect, and writes beyond it are dropped.

use std::fmt;

use crate::{Field, Matrix};

/// The size and shift of a launch, in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// `W`: the width of the grid on which attention runs.
    pub width: u32,
    /// `H`: its height.
    pub height: u32,
    /// How far the windows are moved to the left.
    pub sx: u32,
    /// How far they are moved up.
    pub sy: u32,
}

impl Shape {
    /// A shape from `W`, `H`, `sx` and `sy`.
    pub const fn new(width: u32, height: u32, sx: u32, sy: u32) -> Self {
        Self { width, height, sx, sy }
    }

    /// The launch grid: one work-group for each window.
    pub fn grid(self) -> [u32; 3] {
        [(self.width + self.sx).div_ceil(8), (self.height + self.sy).div_ceil(8), 1]
    }

    /// The number of windows.
    pub fn windows(self) -> u64 {
        self.grid().into_iter().map(u64::from).product()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}-s{}{}", self.width, self.height, self.sx, self.sy)
    }
}

/// The tokens of one work-group. Its matrices have a row for each token or patch, in reading order.
pub(crate) struct Window {
    shape: Shape,
    origin: [i64; 2],
}

impl Window {
    pub fn new(shape: Shape, bx: u32, by: u32) -> Self {
        Self { shape, origin: [8 * i64::from(bx) - i64::from(shape.sx), 8 * i64::from(by) - i64::from(shape.sy)] }
    }

    /// The window's positions in `field`: 64 tokens, or 16 patches if the field has half the size.
    fn positions(&self, field: &Field) -> Vec<[i64; 2]> {
        let scale = (self.shape.width as usize / field.width) as i64;
        let (side, [x, y]) = (8 / scale, self.origin.map(|origin| origin / scale));
        (0..side * side).map(|index| [x + index % side, y + index / side]).collect()
    }

    pub fn load(&self, field: &Field, buffer: &[u8]) -> Matrix {
        let positions = self.positions(field);
        Matrix::from_fn(positions.len(), field.channels, |row, channel| {
            let [x, y] = positions[row];
            field.read(buffer, reflect(x, field.width), reflect(y, field.height), channel)
        })
    }

    pub fn store(&self, field: &Field, buffer: &mut [u8], values: &Matrix) {
        for (row, [x, y]) in self.positions(field).into_iter().enumerate() {
            if (0..field.width as i64).contains(&x) && (0..field.height as i64).contains(&y) {
                for (channel, &value) in values.row(row).iter().enumerate() {
                    field.write(buffer, x as usize, y as usize, channel, value);
                }
            }
        }
    }
}

/// Mirrors about the edge token, which is not repeated.
fn reflect(position: i64, size: usize) -> usize {
    let position = position.unsigned_abs() as usize;
    if position < size { position } else { 2 * (size - 1) - position }
}

/// 64 tokens become 16 patches, each with its four corners side by side.
pub(crate) fn patches_of(tokens: &Matrix) -> Matrix {
    let channels = tokens.columns();
    Matrix::from_fn(16, 4 * channels, |patch, column| {
        let corner = column / channels;
        let (x, y) = (2 * (patch % 4) + corner % 2, 2 * (patch / 4) + corner / 2);
        tokens[(8 * y + x, column % channels)]
    })
}

/// The inverse of [`patches_of`].
pub(crate) fn tokens_of(patches: &Matrix) -> Matrix {
    let channels = patches.columns() / 4;
    Matrix::from_fn(64, channels, |token, channel| {
        let (x, y) = (token % 8, token / 8);
        patches[(4 * (y / 2) + x / 2, (2 * (y % 2) + x % 2) * channels + channel)]
    })
}
