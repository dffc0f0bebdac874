//! `R9G9B9E5`, whose fields are three mantissas and one exponent. A channel is its mantissa times 2^(exponent - 24).

use super::Rgba;

fn step(exponent: i32) -> f64 {
    2_f64.powi(exponent - 24)
}

pub fn values([r, g, b, exponent]: Rgba) -> Rgba {
    let value = |mantissa| (f64::from(mantissa) * step(exponent as i32)) as f32;
    [value(r), value(g), value(b), 1.0]
}

/// Takes the lowest exponent at which every mantissa fits.
pub fn fields([r, g, b, _]: Rgba) -> Rgba {
    let limited = [r, g, b].map(|value| if value > 0.0 { f64::from(value).min(511.0 * step(31)) } else { 0.0 });
    let mantissas = |exponent| limited.map(|value| (value / step(exponent)).round() as f32);
    let fits = |&exponent: &i32| mantissas(exponent).iter().all(|&mantissa| mantissa < 512.0);
    let exponent = (0..32).find(fits).expect("the values are limited");
    let [r, g, b] = mantissas(exponent);
    [r, g, b, exponent as f32]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_channel_chooses_the_exponent() {
        assert_eq!(fields([1.0, 0.5, 0.001, 9.0]), [256.0, 128.0, 0.0, 16.0]);
        assert_eq!(fields([0.9995, f32::NAN, -1.0, 0.0]), [256.0, 0.0, 0.0, 16.0]);
        assert_eq!(values(fields([f32::INFINITY, 100.0, 6e-8, 0.0])), [65408.0, 128.0, 0.0, 1.0]);
        assert_eq!(fields([6e-8, 0.0, 0.0, 0.0]), [1.0, 0.0, 0.0, 0.0]);
    }
}
