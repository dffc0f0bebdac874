//! One element of a matrix product, for any input, written to be read beside the documentation.

use super::{Arithmetic, Product, Summation, exponent};
use crate::float::double::sum_to_odd;
use crate::float::{f64_to_odd_f32, power64};

/// Every product of two f16 is a multiple of 2 to the power of minus this.
const PRODUCT_BITS: i32 = 48;

impl Arithmetic {
    pub(super) fn element(self, a: &[f32], b: &[f32], c: f32) -> f32 {
        type Step = fn(Arithmetic, &[f32], &[f32], f32) -> f64;
        let (length, step): (usize, Step) = match self.summation {
            Summation::Exact => (a.len(), |_, a, b, c| exact_sum(a, b, c)),
            Summation::Gfx11 => (2, Self::gfx11_step),
            Summation::Gfx12 => (2 * self.product.group(), Self::gfx12_step),
        };
        let steps = a.chunks(length).zip(b.chunks(length));
        steps.fold(c, |c, (a, b)| self.special(a, b, c).unwrap_or_else(|| self.round(step(self, a, b, c))))
    }

    /// The result if a NaN or an infinity takes part.
    fn special(self, a: &[f32], b: &[f32], c: f32) -> Option<f32> {
        const INVALID: f32 = f32::from_bits(0xffc0_0000);
        let nan_factor = f32::from_bits(if self.product == Product::F16 { 0xffc7_a000 } else { 0xffc0_0a3d });
        let products: f32 = a.iter().zip(b).map(|(a, b)| a * b).sum();
        match () {
            _ if products.is_finite() && c.is_finite() => None,
            _ if a.iter().chain(b).any(|factor| factor.is_nan()) => Some(nan_factor),
            _ if products.is_nan() => Some(INVALID),
            _ if c.is_nan() => Some(f32::from_bits(c.to_bits() | 0x40_0000)),
            _ if (products + c).is_nan() => Some(INVALID),
            _ => Some(products + c),
        }
    }

    /// One finite step of gfx11, before its rounding. Every value here is exact in an f64.
    fn gfx11_step(self, a: &[f32], b: &[f32], c: f32) -> f64 {
        let scale = |factor: f32| exponent(factor).max(self.product.lowest_factor_scale());
        let size = if c.is_subnormal() { 0.0 } else { c.abs() };
        let pairs = a.iter().zip(b);
        let scales = pairs.clone().filter(|&(a, b)| a * b != 0.0).map(|(&a, &b)| scale(a) + scale(b) - 24);
        let Some(g) = scales.chain((size != 0.0).then(|| exponent(c) - 26)).max() else { return 0.0 };
        let g = if self.product == Product::F16 { g.max(-40) } else { g };
        let units = |term: f32| (f64::from(term.abs()) * power64(-g)).floor();
        // A product with the other sign is negated by inverting its bits, so even a zero then counts -1.
        let count =
            |term: f32| if term.is_sign_negative() == c.is_sign_negative() { units(term) } else { -units(term) - 1.0 };
        let total = units(size) + pairs.map(|(a, b)| count(a * b)).sum::<f64>();
        total * power64(g).copysign(c.into())
    }

    /// The same for gfx12.
    fn gfx12_step(self, a: &[f32], b: &[f32], c: f32) -> f64 {
        let scale = |factor: f32| exponent(factor).max(self.product.lowest_factor_scale());
        let mut groups = [None; 2];
        for (group, (a, b)) in groups.iter_mut().zip(a.chunks(self.product.group()).zip(b.chunks(self.product.group())))
        {
            let products = || a.iter().zip(b).filter(|&(a, b)| a * b != 0.0);
            *group = products().map(|(&a, &b)| scale(a) + scale(b) - 24).max().map(|g| {
                let units: f64 = products().map(|(a, b)| (f64::from(a * b) * power64(-g)).floor()).sum();
                (g, units * power64(g))
            });
        }
        let lowest = self.product.lowest_sum_scale();
        let g = groups.iter().flatten().fold(exponent(c).max(lowest) - 26, |g, group| g.max(group.0));
        let c = f64::from(c) * power64(-g);
        let own = if c.abs() < 1.0 && g > lowest { 0.0 } else { c.floor() };
        groups.iter().flatten().fold(own, |units, group| units + (group.1 * power64(-g)).floor()) * power64(g)
    }

    fn round(self, value: f64) -> f32 {
        let rounded = if self.product == Product::F16 { self.round_f16(f64_to_odd_f32(value)) } else { value as f32 };
        rounded + 0.0
    }
}

/// An f64 that rounds to f32 or f16 as the exact sum does.
fn exact_sum(a: &[f32], b: &[f32], c: f32) -> f64 {
    let in_units = |value: f32| f64::from(value) * power64(PRODUCT_BITS);
    let products: i128 = a.iter().zip(b).map(|(a, b)| in_units(a * b) as i128).sum();
    let c = in_units(c);
    let sum = if products.unsigned_abs() < 1 << 53 || c.abs() >= power64(120) {
        // The products' sum is exact in an f64, or else far too small to move C.
        sum_to_odd(products as f64, c)
    } else {
        // If C has bits below the unit, it is too small to cancel, so they only matter as a sticky bit.
        let total = products + c.floor() as i128;
        let dropped = 50u32.max(128 - total.unsigned_abs().leading_zeros()) - 50;
        let sticky = c.fract() != 0.0 || total & !(-1 << dropped) != 0;
        (total >> dropped | i128::from(sticky)) as f64 * power64(dropped as i32)
    };
    sum * power64(-PRODUCT_BITS)
}
