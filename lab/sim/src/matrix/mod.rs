//! The arithmetic of the matrix instructions, `D = A * B + C` on 16x16 tiles: exact, and as each family sums.
//!
//! `element` states each way for one element of D and any input. `tile` is the same for a whole tile of ordinary
//! values at a time, and leaves the rest to `element`. `docs/contributors/simulator.md` has the mathematics.

mod element;
mod tile;

use crate::chip::Family;
use crate::float::{f16_to_f32, f32_to_f16, halves};
use crate::options::MatrixMode;

pub const TILE: usize = 16;

/// A is held as `[k][i]`, B as `[k][j]`, and C and D as `[i][j]`. Narrow values are widened, NaN bits and all.
pub type Tile = [[f32; TILE]; TILE];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    /// f16 factors, f32 sums.
    F32,
    /// f16 factors, f16 sums.
    F16,
    /// e4m3 factors, f32 sums.
    Fp8,
}

impl Product {
    pub const fn factor_registers(self, family: Family) -> usize {
        match (family, self) {
            (Family::Gfx11, _) => 8,
            (Family::Gfx12, Self::Fp8) => 2,
            (Family::Gfx12, _) => 4,
        }
    }

    pub const fn sum_registers(self, family: Family) -> usize {
        if matches!((family, self), (Family::Gfx12, Self::F16)) { 4 } else { 8 }
    }

    /// How many products gfx12 sums at one scale. A step takes two such groups.
    const fn group(self) -> usize {
        if matches!(self, Self::Fp8) { 4 } else { 2 }
    }

    /// The exponent of the smallest normal factor.
    const fn lowest_factor_scale(self) -> i32 {
        if matches!(self, Self::Fp8) { -6 } else { -14 }
    }

    /// The exponent of the smallest normal sum.
    const fn lowest_sum_scale(self) -> i32 {
        if matches!(self, Self::F16) { -14 } else { -126 }
    }
}

/// How products are added up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summation {
    Exact,
    Gfx11,
    Gfx12,
}

impl Summation {
    pub fn new(mode: MatrixMode, family: Family) -> Self {
        match (mode, family) {
            (MatrixMode::Exact, _) => Self::Exact,
            (MatrixMode::Hardware, Family::Gfx11) => Self::Gfx11,
            (MatrixMode::Hardware, Family::Gfx12) => Self::Gfx12,
        }
    }

    /// The inverse of a cast to an integer.
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        [Self::Exact, Self::Gfx11, Self::Gfx12][bits.min(2) as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub product: Product,
    pub summation: Summation,
    /// MODE.FP16_OVFL.
    pub saturate: bool,
}

/// The exponent field of an f32, without its bias.
#[inline(always)]
fn exponent(value: f32) -> i32 {
    (value.to_bits() >> 23 & 0xff) as i32 - 127
}

impl Arithmetic {
    #[inline(always)]
    pub fn multiply(self, a: &Tile, b: &Tile, c: &Tile, d: &mut Tile) {
        tile::multiply(self.product, self.summation, [a, b, c], d);
        if !d.as_flattened().iter().fold(true, |finite, value| finite & value.is_finite()) {
            self.redo(a, b, c, d);
        }
    }

    #[cold]
    fn redo(self, a: &Tile, b: &Tile, c: &Tile, d: &mut Tile) {
        for (i, row) in d.iter_mut().enumerate() {
            for (j, value) in row.iter_mut().enumerate().filter(|(_, value)| !value.is_finite()) {
                *value = self.element(&a.map(|k| k[i]), &b.map(|k| k[j]), c[i][j]);
            }
        }
    }

    fn round_f16(self, value: f32) -> f32 {
        f16_to_f32(f32_to_f16(if self.saturate { crate::float::saturate_f16(value) } else { value }))
    }
}

/// `v_dot2`, which is one step of a matrix product. An f16 that overflows comes out finite and too large, so that
/// writing it gives what MODE asks for.
pub fn dot2(product: Product, a: u32, b: u32, c: f32, summation: Summation) -> f32 {
    let step = |saturate| Arithmetic { product, summation, saturate }.element(&halves(a), &halves(b), c);
    match step(false) {
        sum if product == Product::F16 && sum.is_infinite() => 2.0 * step(true),
        sum => sum,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::e4m3_to_f32;

    /// Codes whose exponent fields are cut down by `mask`, with some zeros among them.
    fn tile(random: &mut fastrand::Rng, value: impl Fn(u32) -> f32) -> Tile {
        [(); TILE].map(|()| [(); TILE].map(|()| if random.u8(..8) == 0 { 0.0 } else { value(random.u32(..)) }))
    }

    #[test]
    fn whole_tiles_equal_single_elements() {
        crate::cpu::detect();
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..1800 {
            let product = [Product::F32, Product::F16, Product::Fp8][round % 3];
            let summation = match Summation::from_bits(round as u32 / 3 % 3) {
                Summation::Gfx11 if product == Product::Fp8 => continue,
                summation => summation,
            };
            let arithmetic = Arithmetic { product, summation, saturate: random.bool() };
            // Bits to keep and bits to set: anything, small, tiny, near one, and so coarse that sums tie and cancel.
            let ranges = [(0xffff, 0), (0xbfff, 0), (0x87ff, 0), (0x8fff, 0x3000), (0xbe00, 0), (0x8400, 0x3800)];
            let mut half = || random.choice(ranges).unwrap();
            let [a, b, c] = [half(), half(), half()].map(|(keep, set)| move |code: u32| code as u16 & keep | set);
            let widen =
                |code: u16| if product == Product::Fp8 { e4m3_to_f32((code >> 8) as u8) } else { f16_to_f32(code) };
            let (a, b) = (tile(&mut random, |code| widen(a(code))), tile(&mut random, |code| widen(b(code))));
            let c = tile(&mut random, |code| match (product, round / 9 % 3) {
                (Product::F16, _) | (_, 0) => f16_to_f32(c(code)),
                (_, 1) => f32::from_bits(code & 0x87ff_ffff | 0x3800_0000),
                _ => f32::from_bits(code),
            });
            let mut d = c;
            arithmetic.multiply(&a, &b, &c, &mut d);
            for (i, j) in (0..TILE).flat_map(|i| (0..TILE).map(move |j| (i, j))) {
                let expected = arithmetic.element(&a.map(|k| k[i]), &b.map(|k| k[j]), c[i][j]);
                assert_eq!(d[i][j].to_bits(), expected.to_bits(), "round {round}, element {i}, {j}");
            }
        }
    }
}
