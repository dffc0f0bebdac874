//! The fast build stays near the strict result. It cannot be equal: one flipped code moves a whole window a little.

use d4r_harness::rdna3_targets;
use d4r_model::{Case, Comparison, Network, Shape};
use d4r_rig::device::{MatrixMode, Simulator};
use d4r_rig::{Rig, compare_chain};

use crate::{FAST, RDNA3_FAST, kernels, shapes, typical};

/// One wrong bias leaves under a fifth of a typical case's bytes equal.
fn is_near(comparison: &Comparison) -> bool {
    // Where results saturate, most values are near the peak, and so are their steps.
    let min_psnr = if comparison.peak == 448.0 { 27.0 } else { 30.0 };
    comparison.psnr() >= min_psnr && comparison.equal_share() >= 1.0 / 3.0
}

/// With `--nocapture`, prints the figures of docs/contributors/performance.md.
#[test]
fn every_profile_is_near_strict() {
    let simulator = Simulator::new(MatrixMode::Hardware, 1);
    for (folder, layer) in
        [FAST, RDNA3_FAST].into_iter().flat_map(|folder| Network::M.layers().map(move |layer| (folder, layer)))
    {
        let mut rig = Rig::new(&simulator, &kernels(folder));
        for profile in Network::M.profiles() {
            let case = Case::new(layer, Shape::new(14, 14, 2, 2), profile, 5).unwrap();
            let found = rig.compare(&case).unwrap();
            let (share, psnr) = (100.0 * found.equal_share(), found.psnr());
            println!(
                "{folder} {case}: {share:.1}% equal, {psnr:.1} dB, error up to {} of {}",
                found.largest_error, found.peak
            );
            assert!(is_near(&found), "{folder} {case}: {found}");
        }
    }
}

#[test]
fn every_shift_is_near_strict() {
    let simulator = Simulator::new(MatrixMode::Exact, 2);
    for target in ["gfx1201"].iter().chain(rdna3_targets()) {
        let mut rig = Rig::new(&simulator, &kernels(target).join("fast"));
        for (index, shape) in shapes().enumerate() {
            let layer = Network::M.layers().nth((index + index / 5) % 5).unwrap();
            let case = typical(layer, shape, index as u64);
            let comparison = rig.compare(&case).unwrap();
            assert!(is_near(&comparison), "{target} {case}: {comparison}");
        }
    }
}

#[test]
fn a_frame_of_ten_launches_is_near_strict_and_raises_its_flags() {
    let simulator = Simulator::new(MatrixMode::Exact, 3);
    let steps = Network::M.frame([64, 64], 0);
    let results = compare_chain(&mut Rig::new(&simulator, &kernels(FAST)), &steps, 3).unwrap();
    assert!(results.iter().all(|result| is_near(&result.comparison)), "{results:#?}");
    assert_eq!(results.iter().filter_map(|result| result.flags_raised).collect::<Vec<_>>(), [true; 6]);
}
