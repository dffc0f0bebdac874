//! NVIDIA's matrix steps on the CPU, in the fragment layouts of the PTX manual. Sums are exact, and rounded once.

use d4r_model::{E4m3, F16};

use crate::Registers;
pub use crate::inputs::{Factor, Range, Sum};

/// A is in `%r0` to `%r3`, B from `%r4`, and C from `%r8`.
#[derive(Clone, Copy)]
pub struct Step {
    /// The type of A and B.
    pub factor: Factor,
    /// The type of C and D.
    pub sum: Sum,
    /// How many registers a tile of B has: 1 for `m16n8k8`, and otherwise 2.
    pub depth: usize,
    /// How many tiles of eight columns: 2 for `wmma`.
    pub tiles: usize,
}

fn values(word: u32, factor: Factor) -> Vec<f64> {
    match factor {
        Factor::F16 => [word, word >> 16].map(|half| F16::from_bits(half as u16).to_f64()).into(),
        Factor::E4m3 => word.to_le_bytes().map(|byte| E4m3::from_bits(byte).to_f16().to_f64()).into(),
        Factor::E5m2 => word.to_le_bytes().map(|byte| F16::from_bits(u16::from(byte) << 8).to_f64()).into(),
    }
}

impl Step {
    /// Each lane's `%o0` to `%o3`, for the 32 lanes of a warp.
    pub fn exact(self, warp: &[Registers]) -> Vec<[u32; 4]> {
        let line = |line: usize, register: &dyn Fn(usize) -> usize| -> Vec<f64> {
            let holders = (0..self.depth).flat_map(|part| (0..4).map(move |t| (part, 4 * line + t)));
            holders.flat_map(|(part, lane)| values(warp[lane][register(part)], self.factor)).collect()
        };
        let lane = |lane: usize| {
            let mut d = [0; 4];
            for element in 0..4 * self.tiles {
                let (tile, lower, odd) = (element / 4, element / 2 % 2, element % 2);
                let row = line(lane / 4, &|part| 2 * part + lower);
                let column = line(lane % 4 * 2 + odd, &|part| 4 + 2 * tile + part);
                let add = |c: f64| row.iter().zip(&column).fold(c, |sum, (a, b)| sum + a * b);
                if self.sum == Sum::F32 {
                    d[element] = (add(f32::from_bits(warp[lane][8 + element]).into()) as f32).to_bits();
                } else {
                    let sum = add(values(warp[lane][8 + element / 2], Factor::F16)[odd]);
                    d[element / 2] |= u32::from(F16::from_f64(sum).to_bits()) << (16 * odd);
                }
            }
            d
        };
        (0..32).map(lane).collect()
    }
}
