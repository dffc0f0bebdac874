//! The inputs of the probe kernels, and their results on the CPU. HIP and Vulkan are held to the same ones.

use d4r_model::SplitMix64;

use super::Stop;
use crate::poison;

/// How many rounds a gate runs, each with other sizes and values.
pub const ROUNDS: u32 = 32;

/// The threads of a work-group. No count is a multiple of it.
pub const THREADS: u32 = 256;

/// The bytes on each side of a result that a kernel must leave alone.
const GUARD: usize = 1024;

/// A kernel's name, its count of work-groups and its argument block.
pub type Launch<'a> = (&'a str, u32, &'a [u8]);

/// Something that runs the probe kernels.
pub trait Prober {
    /// Memory that kernels can reach.
    type Memory;

    /// New memory with these bytes, and its address.
    fn upload(&self, bytes: &[u8]) -> Result<(Self::Memory, u64), Stop>;

    /// Runs a kernel, and then fills `bytes` from `memory`.
    fn run(&self, launch: Launch, memory: &mut Self::Memory, bytes: &mut [u8]) -> Result<(), Stop>;

    /// The `count` words that a kernel writes between guards. Its arguments are the result, `inputs` and `numbers`.
    fn words(
        &self,
        (kernel, groups): (&str, u32),
        inputs: &[&[u8]],
        numbers: &[u32],
        count: u32,
    ) -> Result<Vec<u32>, Stop> {
        let before = poison(count as usize * 4 + 2 * GUARD, count.into());
        let ((mut result, address), mut after) = (self.upload(&before)?, before.clone());
        let inputs = inputs.iter().map(|bytes| self.upload(bytes)).collect::<Result<Vec<_>, _>>()?;
        let addresses = [address + GUARD as u64].into_iter().chain(inputs.iter().map(|input| input.1));
        let arguments =
            addresses.flat_map(u64::to_le_bytes).chain(numbers.iter().flat_map(|number| number.to_le_bytes()));
        self.run((kernel, groups, &Vec::from_iter(arguments)), &mut result, &mut after)?;
        let inside = GUARD..before.len() - GUARD;
        match (0..before.len()).find(|at| !inside.contains(at) && before[*at] != after[*at]) {
            Some(at) => {
                Err(Stop::fail(format!("{kernel} wrote outside its result, at byte {}", at as isize - GUARD as isize)))
            }
            None => Ok(after[inside].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()),
        }
    }
}

pub fn bytes_of(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn floats(words: Vec<u32>) -> Vec<f32> {
    words.into_iter().map(f32::from_bits).collect()
}

/// One round's inputs, as `docs/contributors/kernels.md` names them.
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

    /// Runs the three kernels that work on floats, and checks their results.
    pub fn run_floats(&self, prober: &impl Prober) -> Result<(), Stop> {
        let ([a, b, rows], count, groups) =
            ([&self.a, &self.b, &self.rows].map(|values| bytes_of(values)), self.count, self.count.div_ceil(THREADS));
        self.check_vector_add(&floats(prober.words(("probe_vector_add", groups), &[&a, &b], &[count], count)?))?;
        let numbers = [count, self.scale.to_bits()];
        self.check_scale_add_exp(&floats(prober.words(
            ("probe_scale_add_exp", groups),
            &[&a, &b],
            &numbers,
            count,
        )?))?;
        let (launch, numbers) = (("probe_row_sum", self.row_count), [self.columns, self.pitch]);
        self.check_row_sum(&floats(prober.words(launch, &[&rows], &numbers, self.row_count)?))
    }

    /// Runs the integer kernel. Every word must be equal.
    pub fn run_pattern(&self, prober: &impl Prober) -> Result<(), Stop> {
        let found = &prober.words(
            ("probe_pattern", self.count.div_ceil(THREADS)),
            &[],
            &[self.count, self.seed],
            self.count,
        )?;
        let mixed = (0..self.count).map(|index| index.wrapping_mul(0x9E37_79B1).wrapping_add(self.seed));
        self.check("the integer pattern", found, mixed.map(|word| (f64::from(word ^ word >> 15), 0.0)))
    }

    /// Every sum must be equal.
    pub fn check_vector_add(&self, found: &[f32]) -> Result<(), Stop> {
        self.check("vector add", found, self.a.iter().zip(&self.b).map(|(a, b)| (f64::from(a + b), 0.0)))
    }

    /// Every value must be within Vulkan's limit for `exp`, 3 + 2|x| units in the last place, with `x` fused or not.
    fn check_scale_add_exp(&self, found: &[f32]) -> Result<(), Stop> {
        let expected = self.a.iter().zip(&self.b).map(|(&a, &b)| {
            let product = f64::from(self.scale) * f64::from(a);
            let x = product + f64::from(b);
            let units = 3.0 + 2.0 * x.abs() + (product.abs() + x.abs()) / 2.0;
            (x.exp(), x.exp() * units * f64::from(f32::EPSILON))
        });
        self.check("scale-add-exp", found, expected)
    }

    /// Every sum must be equal.
    fn check_row_sum(&self, found: &[f32]) -> Result<(), Stop> {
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
