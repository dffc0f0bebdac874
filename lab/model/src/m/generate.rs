//! M's seeded inputs: bell-shaped values, one draw for each element in address order.

use super::{Layer, Part};
use crate::f16::power_of_two;
use crate::{E4m3, F16, Field, Profile, SplitMix64};

/// Picks from values for `typical`, `wide` and `hot`.
fn by_profile<T>(profile: Profile, [typical, wide, hot]: [T; 3]) -> T {
    match profile {
        Profile::Wide => wide,
        Profile::Hot => hot,
        _ => typical,
    }
}

/// A region's scale in each profile, as a power of two.
fn exponents(part: Part) -> [i32; 3] {
    use Part::*;
    match part {
        G1 | G2 => [1, 2, 8],
        We => [-3, -1, -3],
        Be => [-2, -8, -2],
        Wq => [-4, -3, -3],
        Wv => [-3, -3, -2],
        B => [3, 4, 13],
        Wo => [-4, -4, -10],
        Bo | B2 => [-2, -6, -2],
        W1 => [-3, -3, -3],
        B1 => [-2, -2, 4],
        W2 => [-4, 4, -9],
        Wm => [-3, -9, -6],
        Bm => [-2, -2, -2],
    }
}

fn draw(stream: &mut SplitMix64, mean: f64, exponent: i32) -> F16 {
    let z = stream.draw();
    let quarters: u64 = (0..4).map(|quarter| z >> (16 * quarter) & 0xFFFF).sum();
    F16::from_f64(mean + (quarters as f64 - 131_070.0) * power_of_two(exponent - 15))
}

pub(crate) fn weight_image(layer: &Layer, profile: Profile, stream: &mut SplitMix64) -> Vec<u8> {
    let mut image = Vec::new();
    for region in layer.regions() {
        let is_gain = matches!(region.part, Part::G1 | Part::G2);
        let mean = if is_gain { by_profile(profile, [8.0, 8.0, 1536.0]) } else { 0.0 };
        for _ in 0..region.rows * region.columns {
            let value = draw(stream, mean, by_profile(profile, exponents(region.part)));
            if region.is_f16() {
                image.extend(value.to_bits().to_le_bytes());
            } else {
                image.push(E4m3::from_f16(value).to_bits());
            }
        }
    }
    image
}

pub(crate) fn activations(field: &Field, profile: Profile, stream: &mut SplitMix64) -> Vec<u8> {
    let (largest, scales) = by_profile(profile, [(0, 1), (6, 17), (0, 1)]);
    let exponent = |offset: usize| largest - (offset / 32 % (field.width * field.height) % scales) as i32;
    (0..field.bytes()).map(|offset| E4m3::from_f16(draw(stream, 0.0, exponent(offset))).to_bits()).collect()
}
