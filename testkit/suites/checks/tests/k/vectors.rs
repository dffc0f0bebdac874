//! The 44 cases whose results another model computed.

use d4r_model::{Comparison, Network, Vector};
use d4r_rig::Rig;
use d4r_rig::device::{MatrixMode, Simulator};

use crate::{FAST, STRICT, kernels};

/// Requires K's limits of every case, and gives the median share of equal values.
fn median_share(folder: &str, matrix: MatrixMode) -> f64 {
    let simulator = Simulator::new(matrix, 3);
    let mut rig = Rig::new(&simulator, &kernels(folder));
    let vectors = Vector::built_in().into_iter().filter(|vector| vector.case.layer().network() == Network::K);
    let share = |vector: Vector| {
        let (layer, shape) = (vector.case.layer(), vector.case.shape());
        let found = rig.run(layer, shape, &vector.inputs().unwrap()).unwrap();
        let comparison = Comparison::new(layer, shape, &vector.expected().unwrap(), &found).unwrap();
        assert!(comparison.is_acceptable(), "{folder} {}: {comparison}", vector.name);
        comparison.equal_share()
    };
    let mut shares: Vec<f64> = vectors.map(share).collect();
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
