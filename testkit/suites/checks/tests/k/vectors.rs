//! The 44 cases whose results another model computed.

use std::sync::LazyLock;

use d4r_harness::rdna3_targets;
use d4r_model::{Buffers, Comparison, Network, Vector};
use d4r_rig::Rig;
use d4r_rig::device::{MatrixMode, Simulator};

use crate::{FAST, RDNA3_STRICT, STRICT, kernels};

type Prepared = (Vector, Buffers, Buffers);

/// With their inputs and expected results.
static VECTORS: LazyLock<Vec<Prepared>> = LazyLock::new(|| {
    let vectors = Vector::built_in().into_iter().filter(|vector| vector.case.layer().network() == Network::K);
    let prepare = |vector: Vector| {
        let (inputs, expected) = (vector.inputs().unwrap(), vector.expected().unwrap());
        (vector, inputs, expected)
    };
    vectors.map(prepare).collect()
});

/// Requires K's limits of every case, and gives the median share of equal values.
fn median_share(folder: &str, matrix: MatrixMode) -> f64 {
    let simulator = Simulator::new(matrix, 3);
    let mut rig = Rig::new(&simulator, &kernels(folder));
    let share = |(vector, inputs, expected): &Prepared| {
        let (layer, shape) = (vector.case.layer(), vector.case.shape());
        let comparison = Comparison::new(layer, shape, expected, &rig.run(layer, shape, inputs).unwrap()).unwrap();
        assert!(comparison.is_acceptable(), "{folder} {}: {comparison}", vector.name);
        comparison.equal_share()
    };
    let mut shares: Vec<f64> = VECTORS.iter().map(share).collect();
    assert_eq!(shares.len(), 44);
    shares.sort_by(f64::total_cmp);
    shares[21].midpoint(shares[22])
}

/// The low end of the strict rows in `docs/contributors/k-network.md`.
const STRICT_SHARE: f64 = 0.68;

#[test]
fn the_strict_build_is_strict_with_exact_matrix_steps() {
    let share = median_share(STRICT, MatrixMode::Exact);
    assert!(share >= STRICT_SHARE, "{share}");
}

#[test]
fn the_strict_build_is_strict_with_the_hardwares_matrix_steps() {
    let share = median_share(STRICT, MatrixMode::Hardware);
    assert!(share >= STRICT_SHARE, "{share}");
}

#[test]
fn the_fast_build_is_within_the_limits_but_not_strict() {
    let share = median_share(FAST, MatrixMode::Exact);
    assert!(share < STRICT_SHARE, "{share}");
}

#[test]
fn every_rdna3_target_is_strict_in_one_build_and_within_the_limits_in_both() {
    for target in rdna3_targets() {
        let [strict, fast] = ["", "/fast"].map(|build| median_share(&format!("{target}{build}"), MatrixMode::Exact));
        assert!(fast < STRICT_SHARE && STRICT_SHARE <= strict, "{target}: {strict}, {fast}");
    }
}

#[test]
fn rdna3s_own_sums_stay_within_the_limits() {
    let share = median_share(RDNA3_STRICT, MatrixMode::Hardware);
    assert!(share >= STRICT_SHARE, "{share}");
}
