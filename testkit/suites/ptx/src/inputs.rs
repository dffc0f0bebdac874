//! Seeded inputs, rich in the values where arithmetic goes wrong.

use d4r_model::F16;
use fastrand::Rng;

/// One thread's inputs.
pub type Registers = [u32; 12];

/// What the threads get.
#[derive(Clone, Copy)]
pub enum Inputs {
    /// Random bits.
    Bits,
    /// Every 16-bit code, in both halves of `%r0`.
    EveryHalf,
    /// Pairs of any f16.
    Halves,
    /// Any f32, and many at or next to a tie between narrower values.
    Floats,
    /// f32 in and around -1 to 1, with ties of the normalised formats and special values.
    Fractions,
    /// Any f32, and many at or next to a whole number and a half, or a whole number.
    NearHalves,
    /// Three coordinates from -0.25 to 1.25 times this size, and a level.
    Coordinates(f32),
    /// Factors in `%r0` to `%r7` and sums after them.
    Matrix(Factor, Sum, Range),
}

/// The type of A and B.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Factor {
    F16,
    E4m3,
    E5m2,
}

/// The type of C and D.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Sum {
    F16,
    F32,
}

/// The size of a matrix's values.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Range {
    /// Below 2, with a NaN, an infinity, a zero or a subnormal now and then.
    Ordinary,
    /// The first half of the factors and all sums are subnormal.
    Subnormal,
}

const SPECIAL_HALVES: [u16; 8] = [0, 1, 0x3FF, 0x400, 0x3C00, 0x7BFF, 0x7C00, 0x7E01];
const SPECIAL_FLOATS: [u32; 8] = [0, 1, 0x7F_FFFF, 0x3F80_0000, 0x7F7F_FFFF, 0x7F80_0000, 0x7F80_0001, 0x7FC0_0000];

fn pick<T: Copy>(random: &mut Rng, values: &[T]) -> T {
    values[random.usize(..values.len())]
}

fn pair(mut half: impl FnMut() -> u16) -> u32 {
    u32::from(half()) | u32::from(half()) << 16
}

fn any_half(random: &mut Rng) -> u16 {
    let magnitude = match random.u8(..4) {
        0 => pick(random, &SPECIAL_HALVES),
        1 => random.u16(..0x4000),
        _ => random.u16(..0x8000),
    };
    magnitude | random.u16(..2) << 15
}

fn any_float(random: &mut Rng) -> u32 {
    let magnitude = match random.u8(..8) {
        0 => pick(random, &SPECIAL_FLOATS),
        1 | 2 => random.u32(..1 << 31),
        3 | 4 => random.u32(0x3600_0000..0x4800_0000),
        _ => (random.u32(0x3600_0000..0x4800_0000) & !0x7_FFFF) + random.u32(..3) - 1,
    };
    magnitude | random.u32(..2) << 31
}

fn fraction(random: &mut Rng) -> u32 {
    let steps = pick(random, &[3.0, 127.0, 255.0, 1023.0, 32767.0, 65535.0]);
    let value = random.f32() * 2.4 - 1.2;
    match random.u8(..8) {
        0 => any_float(random),
        1 => ((value * steps * 2.0).round() / (steps * 2.0)).to_bits(),
        _ => value.to_bits(),
    }
}

fn near_half(random: &mut Rng) -> u32 {
    let halves = random.u32(..) >> random.u32(6..32);
    let near = ((halves as f32 / 2.0).to_bits() + random.u32(..3)).saturating_sub(1) | random.u32(..2) << 31;
    if random.u8(..4) == 0 { any_float(random) } else { near }
}

fn matrix_half(random: &mut Rng, is_subnormal: bool) -> u16 {
    let magnitude = match random.u16(..512) {
        _ if is_subnormal => random.u16(..0x400),
        0 => pick(random, &[0, 1, 0x3FF, 0x7C00, 0x7E01]),
        _ => F16::from_f32(random.f32() * 2.0).to_bits(),
    };
    magnitude | random.u16(..2) << 15
}

fn matrix_word(random: &mut Rng, register: usize, factor: Factor, sum: Sum, range: Range) -> u32 {
    let is_subnormal = range == Range::Subnormal && !(4..8).contains(&register);
    let (special, subnormals) = if factor == Factor::E4m3 { (0x7F, 8) } else { (0x7C, 4) };
    match register {
        8.. if sum == Sum::F32 => F16::from_bits(matrix_half(random, is_subnormal)).to_f32().to_bits(),
        _ if register >= 8 || factor == Factor::F16 => pair(|| matrix_half(random, is_subnormal)),
        _ => u32::from_le_bytes([(); 4].map(|()| {
            let magnitude = match random.u16(..2048) {
                _ if is_subnormal => random.u8(..subnormals),
                0 => random.u8(special..0x80),
                _ => random.u8(..0x40),
            };
            magnitude | random.u8(..2) << 7
        })),
    }
}

impl Inputs {
    /// The same registers on every call.
    pub fn generate(self, threads: usize) -> Vec<Registers> {
        let random = &mut Rng::with_seed(7);
        let mut word = |thread: usize, register: usize| match self {
            Self::Bits => random.u32(..),
            // An odd multiplier permutes the codes, and each round of them meets other partners.
            Self::EveryHalf => (thread & 0xFFFF | (thread * 40503 + (thread >> 16) * 9973) << 16) as u32,
            Self::Halves => pair(|| any_half(random)),
            Self::Floats => any_float(random),
            Self::Fractions => fraction(random),
            Self::NearHalves => near_half(random),
            Self::Coordinates(_) if register == 3 => (random.f32() * 3.0).to_bits(),
            Self::Coordinates(size) => ((random.f32() * 1.5 - 0.25) * size).to_bits(),
            Self::Matrix(factor, sum, range) => matrix_word(random, register, factor, sum, range),
        };
        (0..threads).map(|thread| std::array::from_fn(|register| word(thread, register))).collect()
    }
}
