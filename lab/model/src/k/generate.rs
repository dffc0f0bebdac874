//! K's seeded inputs: evenly spread values, one draw for each element in address order.

use super::{Attention, Layer, Part};
use crate::{F16, Field, Profile, SplitMix64};

/// Picks from values for `mild`, `hot` and `faint`.
fn by_profile(profile: Profile, [mild, hot, faint]: [f64; 3]) -> f64 {
    match profile {
        Profile::Hot => hot,
        Profile::Faint => faint,
        _ => mild,
    }
}

/// A region's centre, and its spread in each profile.
fn range(part: Part, attention: Attention) -> (f64, [f64; 3]) {
    use Part::*;
    match part {
        EmbedB | ExpandB => (0.0, [0.25, 0.25, 1.0 / 512.0]),
        EmbedW => (0.0, [0.5; 3]),
        ExpandW => (0.0, [0.125; 3]),
        NormG => (8.0, [2.0; 3]),
        Qkv => (0.0, [0.125, 0.25, 0.125]),
        Table if attention == Attention::Learned => (0.0, [2.0, 16.0, 2.0]),
        Table => (1.0 / 64.0, [0.125, 0.25, 0.125]),
        MlpG => (1.0, [0.5; 3]),
        Fc1B => (0.0, [0.5, 2.0, 0.5]),
        Fc2W | MergeW => (0.0, [0.0625; 3]),
        ProjB | ProjW | Fc2B | Fc1W | MergeB | HeadB | HeadW => (0.0, [0.25; 3]),
    }
}

fn fill(stream: &mut SplitMix64, bytes: usize, centre: f64, spread: f64) -> Vec<u8> {
    let mut value = || F16::from_f64(centre + spread * ((stream.draw() >> 48) as f64 / 32768.0 - 1.0));
    (0..bytes / 2).flat_map(|_| value().to_bits().to_le_bytes()).collect()
}

pub(crate) fn weight_image(layer: &Layer, profile: Profile, stream: &mut SplitMix64) -> Vec<u8> {
    let regions = layer.regions().into_iter().flat_map(|region| {
        let (centre, spreads) = range(region.part, layer.attention);
        fill(stream, region.bytes(), centre, by_profile(profile, spreads))
    });
    regions.collect()
}

pub(crate) fn activations(field: &Field, profile: Profile, stream: &mut SplitMix64) -> Vec<u8> {
    fill(stream, field.bytes(), 0.0, by_profile(profile, [1.0, 2.0, 1.0 / 128.0]))
}
