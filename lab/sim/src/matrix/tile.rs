//! Whole matrix products, written so that the loops along a row vectorise.
//!
//! An element that this cannot vouch for comes out as a NaN or an infinity, and the caller redoes it.

use super::{Product, Summation, TILE, Tile, exponent};
use crate::cpu::vectorised;
use crate::float::double::sum_to_odd;
use crate::float::{power, power64};

#[inline(always)]
pub fn multiply(product: Product, summation: Summation, [a, b, c]: [&Tile; 3], d: &mut Tile) {
    match (summation, product) {
        (Summation::Exact, Product::F32) => exact_f32(a, b, c, d),
        (Summation::Exact, Product::F16) => exact_f16(a, b, c, d),
        (Summation::Exact, Product::Fp8) => exact_fp8(a, b, c, d),
        (Summation::Gfx11, Product::F32) => gfx11_f32(a, b, c, d),
        (Summation::Gfx11, Product::F16) => gfx11_f16(a, b, c, d),
        (Summation::Gfx11, Product::Fp8) => unreachable!("gfx11 has no opcode for fp8"),
        (Summation::Gfx12, Product::F32) => gfx12_f32(a, b, c, d),
        (Summation::Gfx12, Product::F16) => gfx12_f16(a, b, c, d),
        (Summation::Gfx12, Product::Fp8) => gfx12_fp8(a, b, c, d),
    }
}

macro_rules! instances {
    ($($name:ident = $mode:expr, $product:ident;)*) => {$(
        vectorised! {
            fn $name(a: &Tile, b: &Tile, c: &Tile, d: &mut Tile) {
                $mode(Product::$product, a, b, c, d)
            }
        }
    )*};
}
instances! {
    exact_f32 = exact, F32;
    exact_f16 = exact, F16;
    exact_fp8 = exact, Fp8;
    gfx11_f32 = gfx11, F32;
    gfx11_f16 = gfx11, F16;
    gfx12_f32 = gfx12::<2>, F32;
    gfx12_f16 = gfx12::<2>, F16;
    gfx12_fp8 = gfx12::<4>, Fp8;
}

/// Rounds to f16's precision. Overflow gives a NaN.
#[inline(always)]
fn round_to_f16(value: f64) -> f32 {
    // Adding this pushes all bits below f16's unit out of an f64.
    let binade = f64::from_bits(value.to_bits() & 0x7ff << 52);
    let pusher = (if binade > power64(-14) { binade } else { power64(-14) }) * (1.5 * power64(42));
    let rounded = (value + pusher - pusher) as f32;
    if rounded.abs() <= 65504.0 { rounded } else { f32::NAN }
}

/// For each line of factors, how many binades its non-zero values are apart.
#[inline(always)]
fn spans(factors: &Tile) -> [i32; TILE] {
    let mut spans = [0; TILE];
    for (x, span) in spans.iter_mut().enumerate() {
        let (mut highest, mut lowest) = (0, u32::MAX);
        for row in factors {
            // Without its sign, and with zero wrapped around to the top.
            let size = row[x].to_bits() << 1;
            (highest, lowest) = (highest.max(size), lowest.min(size.wrapping_sub(1)));
        }
        let scale = |size: u32| ((size >> 24) as i32 - 127).max(-14);
        *span = scale(highest) - scale(lowest.wrapping_add(1));
    }
    spans
}

#[inline(always)]
fn doubled(tile: &Tile) -> [[f64; TILE]; TILE] {
    let mut wide = [[0.0; TILE]; TILE];
    for (wide, &narrow) in wide.as_flattened_mut().iter_mut().zip(tile.as_flattened()) {
        *wide = narrow.into();
    }
    wide
}

#[inline(always)]
fn exact(product: Product, a: &Tile, b: &Tile, c: &Tile, d: &mut Tile) {
    // An f64 holds 53 bits: 22 of a product, 4 of carries, and this many between the largest product and the smallest.
    const ROOM: i32 = 27;
    let (wide_a, wide_b) = (doubled(a), doubled(b));
    let mut sums = [[0.0; TILE]; TILE];
    for (i, sums) in sums.iter_mut().enumerate() {
        let mut row = [0.0; TILE];
        for k in 0..TILE {
            for j in 0..TILE {
                row[j] += wide_a[k][i] * wide_b[k][j];
            }
        }
        *sums = row;
    }
    for ((d, &c), &sum) in d.as_flattened_mut().iter_mut().zip(c.as_flattened()).zip(sums.as_flattened()) {
        let sum = sum_to_odd(sum, c.into());
        *d = if product == Product::F16 { round_to_f16(sum) } else { sum as f32 };
    }
    if product != Product::Fp8 {
        let (span_a, span_b) = (spans(a), spans(b));
        let widest = span_b.iter().fold(0, |widest, &span| span.max(widest));
        for (row, span_a) in d.iter_mut().zip(span_a).filter(|(_, span)| span + widest > ROOM) {
            for j in 0..TILE {
                row[j] = if span_a + span_b[j] <= ROOM { row[j] } else { f32::NAN };
            }
        }
    }
}

/// Factors made ready for a card's steps.
struct Factors {
    /// Zero in place of what is not finite.
    values: Tile,
    /// So low for a zero that its products never set a group's scale.
    scales: [[i32; TILE]; TILE],
    /// For each line NaN if it has a value that is not finite, and otherwise +0.
    poison: [f32; TILE],
}

impl Factors {
    #[inline(always)]
    fn new(product: Product, tile: &Tile) -> Self {
        let mut factors = Self { values: *tile, scales: [[0; TILE]; TILE], poison: [0.0; TILE] };
        for (values, scales) in factors.values.iter_mut().zip(&mut factors.scales) {
            for x in 0..TILE {
                factors.poison[x] += values[x] * 0.0;
                values[x] = if values[x].is_finite() { values[x] } else { 0.0 };
                scales[x] =
                    if values[x] == 0.0 { -1000 } else { exponent(values[x]).max(product.lowest_factor_scale()) };
            }
        }
        factors
    }
}

/// # Safety
/// The value must be finite and within the range of an i32.
#[inline(always)]
unsafe fn floor(value: f32) -> i32 {
    // SAFETY: the caller's promise. A checked conversion would not vectorise.
    unsafe { value.floor().to_int_unchecked() }
}

#[inline(always)]
fn gfx11(product: Product, a: &Tile, b: &Tile, c: &Tile, d: &mut Tile) {
    /// The unit of two zero products. They leave the sum as it is: at most two units off is within its rounding.
    const EMPTY: i32 = -94;
    let (a, b) = (Factors::new(product, a), Factors::new(product, b));
    for (d, &c) in d.as_flattened_mut().iter_mut().zip(c.as_flattened()) {
        *d = crate::float::flush(c);
    }
    for k in (0..TILE).step_by(2) {
        for (i, row) in d.iter_mut().enumerate() {
            for (j, sum) in row.iter_mut().enumerate() {
                let scale = |k: usize| a.scales[k][i] - 24 + b.scales[k][j];
                let (c, top) = (if sum.is_finite() { *sum } else { 0.0 }, scale(k).max(scale(k + 1)).max(EMPTY));
                let g = top.max(exponent(c) - 26).max(if product == Product::F16 { -40 } else { EMPTY });
                let count = |term: f32| {
                    // SAFETY: each term is finite, and below 2^27 of the step's unit.
                    let units: i32 = unsafe { (term.abs() * power(-g)).to_int_unchecked() };
                    units ^ (term.to_bits() ^ c.to_bits()) as i32 >> 31
                };
                let total =
                    count(c) + count(a.values[k][i] * b.values[k][j]) + count(a.values[k + 1][i] * b.values[k + 1][j]);
                let unit = power(g).copysign(c);
                let rounded = match product {
                    Product::F16 => round_to_f16(f64::from(total) * f64::from(unit)),
                    _ => total as f32 * unit,
                };
                *sum = if top != EMPTY && sum.is_finite() { rounded } else { *sum } + 0.0;
            }
        }
    }
    poison(&a, &b, d);
}

#[inline(always)]
fn gfx12<const GROUP: usize>(product: Product, a: &Tile, b: &Tile, c: &Tile, d: &mut Tile) {
    /// The unit of a group without products. It is below every other group's, and its inverse is still an f32.
    const EMPTY: i32 = -94;
    let (a, b) = (Factors::new(product, a), Factors::new(product, b));
    let lowest = product.lowest_sum_scale();
    *d = *c;
    for step in (0..TILE).step_by(2 * GROUP) {
        for (i, row) in d.iter_mut().enumerate() {
            for (j, sum) in row.iter_mut().enumerate() {
                let (mut scales, mut units) = ([EMPTY; 2], [0; 2]);
                for group in 0..2 {
                    let first = step + group * GROUP;
                    for k in 0..GROUP {
                        scales[group] = scales[group].max(a.scales[first + k][i] - 24 + b.scales[first + k][j]);
                    }
                    for k in 0..GROUP {
                        let product = a.values[first + k][i] * b.values[first + k][j];
                        // SAFETY: the factors are finite, and their product is below 2^26 of the group's unit.
                        units[group] += unsafe { floor(product * power(-scales[group])) };
                    }
                }
                let (c, top) = (if sum.is_finite() { *sum } else { 0.0 }, scales[0].max(scales[1]));
                let g = top.max(exponent(c).max(lowest) - 26);
                let scaled = c * power(-g);
                let dropped = scaled.abs() < 1.0 && (product != Product::F16 || g > lowest);
                // SAFETY: C is finite, and below 2^27 of the step's unit.
                let own = unsafe { floor(if dropped { 0.0 } else { scaled }) };
                let total = own + (units[0] >> (g - scales[0]).min(31)) + (units[1] >> (g - scales[1]).min(31));
                let rounded = match product {
                    Product::F16 => round_to_f16(f64::from(total) * f64::from(power(g))),
                    _ => total as f32 * power(g),
                };
                *sum = if top != EMPTY && sum.is_finite() { rounded } else { *sum };
            }
        }
    }
    poison(&a, &b, d);
}

#[inline(always)]
fn poison(a: &Factors, b: &Factors, d: &mut Tile) {
    for (row, poison) in d.iter_mut().zip(a.poison) {
        for (sum, column) in row.iter_mut().zip(b.poison) {
            *sum += poison + column;
        }
    }
}
