//! Both networks' resources, modelled cycles and estimated times. docs/contributors/performance.md has the figures.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use d4r_harness::{dist, output_of, rdna3_targets};
use d4r_model::{Layer, Network};
use d4r_rig::cost::{FrameCost, LayerCost};
use d4r_rig::estimate::{Card, LayerTrace};
use d4r_sim::CodeObject;

const BUILDS: [&str; 2] = ["", "fast"];

fn kernels(target: &str, build: &str) -> PathBuf {
    dist(&format!("kernels/{target}")).join(build)
}

fn object(target: &str, build: &str, layer: Layer) -> PathBuf {
    kernels(target, build).join(layer.entry() + ".hsaco")
}

/// Requires a frame's ratio to be at most `limits`, which are for the strict and the fast build.
fn check_ratios(target: &str, network: Network, limits: [f64; 2], least_waves: f64) {
    for (build, limit) in BUILDS.into_iter().zip(limits) {
        let measure = |layer| LayerCost::measure(&kernels(target, build), layer).unwrap();
        let layers: Vec<_> = network.layers().map(measure).collect();
        for cost in &layers {
            assert!(cost.preparation.is_none(), "{target} {build} {}", cost.layer);
            assert!(cost.window.waves_per_simd() >= least_waves, "{target} {build} {}", cost.layer);
        }
        let ratio = FrameCost::new(network, &layers).unwrap().ratio();
        assert!((1.0..=limit).contains(&ratio), "{target} {build} {network}: {ratio}");
    }
}

#[test]
fn a_frame_stays_near_the_matrix_limit_on_rdna4() {
    check_ratios("gfx1201", Network::K, [1.94, 1.53], 4.0);
    check_ratios("gfx1201", Network::M, [2.43, 1.79], 8.0);
}

#[test]
fn a_frame_stays_near_the_matrix_limit_on_rdna3() {
    for target in rdna3_targets() {
        check_ratios(target, Network::K, [1.8, 1.5], 4.0);
        check_ratios(target, Network::M, [2.0, 1.8], 4.0);
    }
}

#[test]
fn no_kernel_spills_or_uses_scratch() {
    for target in ["gfx1200", "gfx1201"].iter().chain(rdna3_targets()) {
        for (build, layer) in BUILDS.into_iter().flat_map(|build| Layer::all().map(move |layer| (build, layer))) {
            let object = CodeObject::read(object(target, build, layer)).unwrap();
            assert_eq!(object.chip().name(), *target);
            let [kernel] = object.kernels() else { panic!("{target} {build} {layer} is not one kernel") };
            assert_eq!(
                (kernel.scratch_bytes, kernel.vgpr_spills, kernel.sgpr_spills),
                (0, 0, 0),
                "{target} {kernel:?}"
            );
        }
    }
}

#[test]
fn no_access_to_lds_has_a_bank_conflict() {
    for (target, build) in
        ["gfx1201"].iter().chain(rdna3_targets()).flat_map(|target| BUILDS.map(|build| (target, build)))
    {
        for layer in Layer::all() {
            let conflicts = LayerTrace::measure(&kernels(target, build), layer).unwrap().conflicts();
            assert!(conflicts.is_empty(), "{target} {build} {layer}: {conflicts:x?}");
        }
    }
}

/// The limits are half of what four waves a window take, each with 16 tokens and no weights fetched ahead.
#[test]
fn ks_deep_layers_hide_their_latency() {
    let (card, frame) = (Card::named("RX 9070 XT").unwrap(), Network::K.frame([2560, 1440], 0));
    for (build, limit) in BUILDS.into_iter().zip([168.0, 155.0]) {
        let deep = frame.iter().filter(|step| matches!(step.layer, Layer::K(layer) if layer.level >= 3));
        let times = deep.map(|step| {
            let trace = LayerTrace::measure(&kernels("gfx1201", build), step.layer).unwrap();
            trace.estimate_step(&card, step, &frame).unwrap().time().as_secs_f64() * 1e6
        });
        let microseconds: Vec<_> = times.collect();
        assert!(microseconds.len() == 5 && microseconds.iter().sum::<f64>() <= limit, "{build}: {microseconds:?}");
    }
}

/// So what the other tests show for gfx1201 holds for gfx1200.
#[test]
fn both_rdna4_targets_have_the_same_instructions() {
    let scratch = tempfile::tempdir().unwrap();
    for build in BUILDS {
        for layer in Layer::all() {
            let [first, second] = ["gfx1200", "gfx1201"].map(|target| {
                let object = object(target, build, layer);
                let copy = scratch.path().join(target);
                output_of(
                    Command::new("llvm-objcopy-22").args(["-Obinary", "-j.text", "-j.rodata"]).args([&object, &copy]),
                );
                fs::read(copy).unwrap()
            });
            assert!(!first.is_empty() && first == second, "{layer} {build}");
        }
    }
}
