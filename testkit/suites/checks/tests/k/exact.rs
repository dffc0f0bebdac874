//! Weights that leave the matrix unit nothing to round. With them the strict build has no excuse for a different bit.

use d4r_model::k::{Attention, LAYERS, Part, Region};
use d4r_model::{Buffers, Case, Comparison, F16, Layer, Network, Role, Shape, SplitMix64};
use d4r_rig::Rig;
use d4r_rig::device::{MatrixMode, Simulator};

use crate::{FAST, RDNA3_STRICT, STRICT, kernels, mild};

/// Replaces the weights for which `value(region, k, n)` gives something.
fn edit_weights(inputs: &mut Buffers, layer: Layer, mut value: impl FnMut(&Region, usize, usize) -> Option<f64>) {
    let Layer::K(layer) = layer else { unreachable!("only K's layers come here") };
    let mut image = &mut inputs.get_mut(&Role::Weights).unwrap()[..];
    for region in layer.regions() {
        let bytes = image.split_off_mut(..region.bytes()).unwrap();
        for (k, n) in (0..region.rows).flat_map(|k| (0..region.columns).map(move |n| (k, n))) {
            if let Some(value) = value(&region, k, n) {
                bytes[region.offset(k, n)..][..2].copy_from_slice(&F16::from_f64(value).to_bits().to_le_bytes());
            }
        }
    }
}

fn compare(folder: &str, layer: Layer, shape: Shape, inputs: &Buffers) -> Comparison {
    // gfx11's own sums are inexact even with one term.
    let simulator = Simulator::new(if folder == RDNA3_STRICT { MatrixMode::Exact } else { MatrixMode::Hardware }, 40);
    let found = Rig::new(&simulator, &kernels(folder)).run(layer, shape, inputs).unwrap();
    Comparison::new(layer, shape, &layer.reference(shape, inputs).unwrap(), &found).unwrap()
}

/// Each step of each product has one term, whose weight is a power of two. Only a learned layer's two attention
/// products still have sums, and a slip in one of those reaches a single token.
#[test]
fn with_one_term_in_each_step_the_strict_build_equals_the_reference() {
    // Four windows, since in one a second slip would already be 3% of the values.
    let shape = Shape::new(16, 16, 0, 0);
    for (row, seed) in LAYERS.iter().zip(0..) {
        for profile in Network::K.profiles() {
            let (layer, learned) = (Layer::K(row), row.attention == Attention::Learned);
            let mut inputs = Case::new(layer, shape, profile, seed).unwrap().inputs();
            let mut random = SplitMix64::new(seed);
            edit_weights(&mut inputs, layer, |region, k, n| {
                let is_table = region.part == Part::Table;
                let (summed, kept) = if is_table { (n, k) } else { (k, n) };
                let weight = [0.5, -0.5, 0.25, -0.25][random.draw() as usize % 4];
                let is_factor = region.rows > 1 && !(is_table && learned);
                is_factor.then_some(if (summed + 3 * kept + summed / 16) % 16 == 0 { weight } else { 0.0 })
            });
            for folder in [STRICT, RDNA3_STRICT] {
                let strict = compare(folder, layer, shape, &inputs);
                let least = if learned { 0.97 } else { 1.0 };
                assert!(strict.equal_share() >= least, "{folder} {layer} {profile}: {strict}");
            }
            if profile == Network::K.profiles()[0] {
                let fast = compare(FAST, layer, shape, &inputs);
                assert!(fast.equal_share() < 0.65, "this test cannot tell loose arithmetic in {layer}: {fast}");
            }
        }
    }
}

/// The kernels use a shorter formula. Here 31 channels of each token go through it, into channels that held 0.
#[test]
fn the_activation_is_exact_for_every_finite_value() {
    let (layer, shape) = (Network::K.layer("enc1").unwrap(), Shape::new(64, 32, 0, 0));
    let mut inputs = mild(layer, shape, 1).inputs();
    edit_weights(&mut inputs, layer, |region, k, n| {
        let is_one = match region.part {
            Part::MlpG => true,
            Part::Fc1W => k == n && k < 31,
            Part::Fc2W => k + 32 == n,
            _ => false,
        };
        Some(f64::from(u8::from(is_one)))
    });
    let mut values = (0..=u16::MAX).map(F16::from_bits).filter(|value| value.is_finite());
    for (index, bytes) in inputs.get_mut(&Role::Input).unwrap().chunks_mut(2).enumerate() {
        let value = match index % 64 {
            ..31 => values.next().unwrap(),
            31 => F16::ONE, // keeps the token's length from 0
            _ => F16::ZERO,
        };
        bytes.copy_from_slice(&value.to_bits().to_le_bytes());
    }
    assert!(values.next().is_none());
    for folder in [STRICT, RDNA3_STRICT] {
        let comparison = compare(folder, layer, shape, &inputs);
        assert!(comparison.is_equal(), "{folder}: {comparison}");
    }
}
