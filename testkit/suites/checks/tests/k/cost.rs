//! Resources and modelled cycles.

use std::fs;
use std::process::Command;

use d4r_harness::output_of;
use d4r_model::Network;
use d4r_rig::cost::{FrameCost, LayerCost};
use d4r_sim::CodeObject;

use crate::{FAST, STRICT, kernels};

#[test]
fn a_frame_stays_near_the_matrix_limit() {
    for (folder, limit) in [(STRICT, 2.25), (FAST, 1.6)] {
        let measure = |layer| LayerCost::measure(&kernels(folder), layer).unwrap();
        let layers: Vec<_> = Network::K.layers().map(measure).collect();
        for cost in &layers {
            assert!(cost.preparation.is_none(), "{folder} {}", cost.layer);
            assert!(cost.window.waves_per_simd() >= 4.0, "{folder} {}", cost.layer);
        }
        let ratio = FrameCost::new(Network::K, &layers).unwrap().ratio();
        assert!((1.0..=limit).contains(&ratio), "{folder}: {ratio}");
    }
}

#[test]
fn no_kernel_spills_or_uses_scratch() {
    for folder in ["gfx1200", "gfx1200/fast", STRICT, FAST] {
        for layer in Network::K.layers() {
            let path = kernels(folder).join(layer.entry() + ".hsaco");
            let notes = output_of(Command::new("llvm-readelf-22").arg("--notes").arg(&path));
            let value = |key| notes.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap().trim();
            let scratch = [".vgpr_spill_count:", ".sgpr_spill_count:", ".private_segment_fixed_size:"].map(value);
            assert_eq!(scratch, ["0"; 3], "{folder} {layer}");
            assert_eq!(value(".kernarg_segment_size:"), "176", "{folder} {layer}");
            assert!(CodeObject::read(&path).unwrap().kernels()[0].vgprs <= 192, "{folder} {layer}");
        }
    }
}

/// So what the other tests show for gfx1201 holds for gfx1200.
#[test]
fn both_targets_have_the_same_instructions() {
    let scratch = tempfile::tempdir().unwrap();
    for build in ["", "/fast"] {
        for layer in Network::K.layers() {
            let [first, second] = ["gfx1200", "gfx1201"].map(|target| {
                let object = kernels(&format!("{target}{build}/{}.hsaco", layer.entry()));
                let copy = scratch.path().join(target);
                output_of(
                    Command::new("llvm-objcopy-22").args(["-Obinary", "-j.text", "-j.rodata"]).args([&object, &copy]),
                );
                fs::read(copy).unwrap()
            });
            assert!(!first.is_empty() && first == second, "{layer}{build}");
        }
    }
}
