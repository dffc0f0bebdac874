//! K's shipped code objects in the simulator, with every check on and shuffled waves.
#![cfg(target_os = "linux")]

mod exact;
mod launches;
mod vectors;

use std::path::PathBuf;

use d4r_model::{Case, Layer, Profile, Shape};

const STRICT: &str = "gfx1201";
const FAST: &str = "gfx1201/fast";
const RDNA3_STRICT: &str = "gfx1100";
const RDNA3_FAST: &str = "gfx1150/fast";

fn kernels(folder: &str) -> PathBuf {
    d4r_harness::dist(&format!("kernels/{folder}"))
}

fn mild(layer: Layer, shape: Shape, seed: u64) -> Case {
    Case::new(layer, shape, Profile::Mild, seed).unwrap()
}
