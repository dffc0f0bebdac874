//! M's shipped code objects in the simulator, with every check on and shuffled waves.
#![cfg(target_os = "linux")]

mod fast;
mod flags;
mod stages;
mod strict;

use std::path::PathBuf;

use d4r_model::{Case, Layer, Network, Profile, Shape};

const STRICT: &str = "gfx1201";
const FAST: &str = "gfx1201/fast";
const RDNA3_STRICT: &str = "gfx1100";
const RDNA3_FAST: &str = "gfx1150/fast";

fn kernels(folder: &str) -> PathBuf {
    d4r_harness::dist(&format!("kernels/{folder}"))
}

fn tube() -> Layer {
    Network::M.layer("enc3_tube").unwrap()
}

fn typical(layer: Layer, shape: Shape, seed: u64) -> Case {
    Case::new(layer, shape, Profile::Typical, seed).unwrap()
}

/// All sixteen legal shifts, each with another size. The sizes have every even remainder by 8.
fn shapes() -> impl Iterator<Item = Shape> {
    (0..16).map(|i| Shape::new(8 + 2 * (i % 5), 8 + 2 * ((i + i / 4) % 4), 2 * (i % 4), 2 * (i / 4)))
}
