//! The inputs of the probe kernels, and their results on the CPU. HIP and Vulkan are held to the same ones.

use d4r_model::SplitMix64;

use super::Stop;

/// How many rounds a gate runs, each with other sizes and values.
pub const ROUNDS: u32 = 32;

/// The threads of a work-group. No count is a multiple of it.
pub const THREADS: u32 = 256;

/// One round's inputs, as `docs/kernels.md` names them.
pub struct Round {
    /// From 0.
    pub number: u32,
    /// The length of `a`, `b`, and the results of the kernels that work on single elements.
    pub count: u32,
    pub seed: u32,
    pub a: Vec<f32>,
    pub b: Vec<f32>,
    pub scale: f32,
    /// `row_count` rows, `pitch` values apart. Each has `columns` values, and then NaN.
    pub rows: Vec<f32>,
    pub row_count: u32,
    pub columns: u32,
    pub pitch: u32,
}

impl Round {
    pub fn new(number: u32) -> Self {
        let mut random = SplitMix64::new(number.into());
        let (count, seed) = (4099 - 118 * (number % ROUNDS), random.draw() as u32);
        let (row_count, columns) = (2 + number % 4, 1 + 34 * (number % ROUNDS));
        let pitch = columns + 7;
        // From -4 to 4, with this many random bits.
        let mut value = |bits: u32| ((random.draw() >> (64 - bits)) as f64 / (1_u64 << (bits - 3)) as f64 - 4.0) as f32;
        let [a, b] = [(); 2].map(|()| (0..count).map(|_| value(48)).collect());
        // So few bits make a row's sum exact in any order, and so at any subgroup size.
        let rows = (0..row_count * pitch).map(|at| if at % pitch < columns { value(11) } else { f32::NAN }).collect();
        Self { number, count, seed, a, b, scale: value(24) / 2.0, rows, row_count, columns, pitch }
    }

    /// Every word must be equal.
    pub fn check_pattern(&self, found: &[u32]) -> Result<(), Stop> {
        let mixed = (0..self.count).map(|index| index.wrapping_mul(0x9E37_79B1).wrapping_add(self.seed));
        self.check("the integer pattern", found, mixed.map(|word| (f64::from(word ^ word >> 15), 0.0)))
    }

    /// Every sum must be equal.
    pub fn check_vector_add(&self, found: &[f32]) -> Result<(), Stop> {
        self.check("vector add", found, self.a.iter().zip(&self.b).map(|(a, b)| (f64::from(a + b), 0.0)))
    }

    /// Every value must be within Vulkan's limit for `exp`, 3 + 2|x| units in the last place, with `x` fused or not.
    pub fn check_scale_add_exp(&self, found: &[f32]) -> Result<(), Stop> {
        let expected = self.a.iter().zip(&self.b).map(|(&a, &b)| {
            let product = f64::from(self.scale) * f64::from(a);
            let x = product + f64::from(b);
            let units = 3.0 + 2.0 * x.abs() + (product.abs() + x.abs()) / 2.0;
            (x.exp(), x.exp() * units * f64::from(f32::EPSILON))
        });
        self.check("scale-add-exp", found, expected)
    }

    /// Every sum must be equal.
    pub fn check_row_sum(&self, found: &[f32]) -> Result<(), Stop> {
        let rows = self.rows.chunks(self.pitch as usize).map(|row| &row[..self.columns as usize]);
        self.check("the row sum", found, rows.map(|row| (row.iter().copied().map(f64::from).sum(), 0.0)))
    }

    /// `expected` gives each value with its tolerance.
    fn check<T: Copy + Into<f64>>(
        &self,
        kernel: &str,
        found: &[T],
        expected: impl ExactSizeIterator<Item = (f64, f64)>,
    ) -> Result<(), Stop> {
        let wrong = |how| Err(Stop::fail(format!("{kernel} is wrong in round {}: {how}", self.number + 1)));
        if found.len() != expected.len() {
            return wrong(format!("it gave {} values, not {}", found.len(), expected.len()));
        }
        for (index, (&found, (expected, tolerance))) in found.iter().zip(expected).enumerate() {
            let found: f64 = found.into();
            if found.is_nan() || (found - expected).abs() > tolerance {
                return wrong(format!("value {index} is {found}, not {expected}"));
            }
        }
        Ok(())
    }
}
