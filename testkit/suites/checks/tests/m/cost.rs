//! Resources, and the modelled cost of a frame.

use d4r_model::Network;
use d4r_rig::cost::{FrameCost, LayerCost};

use crate::{TARGETS, kernels};

#[test]
fn each_build_meets_its_ratio_without_scratch_or_preparation() {
    for target in TARGETS {
        for (build, limit) in [("", 3.0), ("fast", 2.0)] {
            let folder = kernels(target).join(build);
            let costs: Vec<_> = Network::M.layers().map(|layer| LayerCost::measure(&folder, layer).unwrap()).collect();
            for cost in &costs {
                let kernel = &cost.window.kernel;
                assert_eq!((kernel.scratch_bytes, kernel.vgpr_spills, kernel.sgpr_spills), (0, 0, 0), "{kernel:?}");
                assert!(kernel.vgprs <= 192 && cost.window.waves_per_simd() >= 8.0, "{kernel:?}");
                assert!(cost.preparation.is_none(), "{kernel:?}");
            }
            let ratio = FrameCost::new(Network::M, &costs).unwrap().ratio();
            assert!(ratio <= limit, "{target} {build}: {ratio}");
        }
    }
}
