//! The strict build gives the reference's bytes.

use d4r_harness::rdna3_targets;
use d4r_model::{Case, Comparison, Network, Role, Shape, TubeFlags, Vector};
use d4r_rig::check::Subject;
use d4r_rig::device::{MatrixMode, Simulator};
use d4r_rig::{Buffer, Operands, Rig, compare_chain};

use crate::{RDNA3_STRICT, STRICT, kernels, shapes, typical};

fn check_vectors(folder: &str, matrix: MatrixMode, is_good: fn(&Comparison) -> bool) {
    let (simulator, path) = (Simulator::new(matrix, 1), kernels(folder));
    let mut vectors = Vector::built_in();
    vectors.retain(|vector| vector.case.layer().network() == Network::M);
    assert_eq!(vectors.len(), 30);
    for vector in &vectors {
        let verdict = Subject::Kernels(&simulator, &path).check(vector).unwrap();
        assert!(verdict.passed && is_good(&verdict.comparison), "{folder} {}: {}", vector.name, verdict.comparison);
    }
}

#[test]
fn all_vectors_are_equal_with_exact_matrices() {
    for target in [STRICT].iter().chain(rdna3_targets()) {
        check_vectors(target, MatrixMode::Exact, Comparison::is_equal);
    }
}

#[test]
fn all_vectors_are_equal_with_rdna4s_own_sums() {
    check_vectors(STRICT, MatrixMode::Hardware, Comparison::is_equal);
}

#[test]
fn rdna3s_own_sums_leave_95_in_100_bytes_of_each_vector_equal() {
    check_vectors(RDNA3_STRICT, MatrixMode::Hardware, |comparison| comparison.equal_share() >= 0.95);
}

#[test]
fn every_shift_is_equal_on_sizes_that_cut_windows() {
    for (shape, seed) in shapes().zip(100..) {
        let simulator = Simulator::new(MatrixMode::Exact, seed);
        let mut rigs = [STRICT, RDNA3_STRICT].map(|folder| (folder, Rig::new(&simulator, &kernels(folder))));
        for layer in Network::M.layers() {
            let case = typical(layer, shape, seed);
            let (inputs, expected) = (case.inputs(), case.reference());
            for (folder, rig) in &mut rigs {
                let found = rig.run(layer, shape, &inputs).unwrap();
                let comparison = Comparison::new(layer, shape, &expected, &found).unwrap();
                assert!(comparison.is_equal(), "{folder} {case}: {comparison}");
            }
        }
    }
}

#[test]
fn a_frame_of_ten_launches_is_equal_and_raises_its_flags() {
    let steps = Network::M.frame([96, 64], 0);
    for folder in [STRICT, RDNA3_STRICT] {
        let simulator = Simulator::new(MatrixMode::Exact, 2);
        let results = compare_chain(&mut Rig::new(&simulator, &kernels(folder)), &steps, 3).unwrap();
        assert!(results.iter().all(|result| result.comparison.is_equal()), "{folder}: {results:#?}");
        assert_eq!(results.len(), 10);
        assert_eq!(results.iter().filter_map(|result| result.flags_raised).collect::<Vec<_>>(), [true; 6]);
    }
}

#[test]
fn new_weights_at_an_old_address_give_new_results() {
    let (simulator, shape) = (Simulator::new(MatrixMode::Exact, 3), Shape::new(8, 8, 0, 0));
    let mut rig = Rig::new(&simulator, &kernels(STRICT));
    for layer in Network::M.layers() {
        let mut inputs = typical(layer, shape, 1).inputs();
        let operands = Operands::new(&simulator, layer, shape, &inputs).unwrap();
        let launch = operands.launch(TubeFlags::default());
        let [old, new] = [2, 3].map(|seed| {
            inputs.insert(Role::Weights, typical(layer, shape, seed).weights());
            operands.buffers[&Role::Weights].write(&inputs[&Role::Weights]).unwrap();
            rig.launch(&launch).unwrap();
            let found = operands.results(&inputs).unwrap();
            assert!(found == layer.reference(shape, &inputs).unwrap(), "{layer}, weights {seed}");
            found
        });
        assert!(old != new, "{layer}");
    }
}

#[test]
fn read_buffers_need_only_four_byte_alignment() {
    let (simulator, shape) = (Simulator::new(MatrixMode::Exact, 4), Shape::new(8, 8, 0, 0));
    for (folder, layer) in Network::M.layers().flat_map(|layer| [(STRICT, layer), (RDNA3_STRICT, layer)]) {
        let mut rig = Rig::new(&simulator, &kernels(folder));
        let case = typical(layer, shape, 4);
        let inputs = case.inputs();
        let operands = Operands::new(&simulator, layer, shape, &inputs).unwrap();
        let mut launch = operands.launch(TubeFlags::default());
        let mut moved = Vec::new();
        for (&role, bytes) in &inputs {
            let buffer = Buffer::new(&simulator, role, &[&[0xFF; 4], &bytes[..]].concat()).unwrap();
            let address = (buffer.address().0 + 4).to_le_bytes();
            launch.parameters[layer.address_offset(role)..][..8].copy_from_slice(&address);
            moved.push(buffer);
        }
        rig.launch(&launch).unwrap();
        assert!(operands.results(&inputs).unwrap() == case.reference(), "{folder} {layer}");
    }
}

/// Unscreened seeds, in which a step's f32 sum may be inexact. `D4R_M_SWEEP` is the number of rounds.
#[test]
#[ignore = "a long measurement for docs/contributors/performance.md"]
fn sweep() {
    let rounds: u64 = std::env::var("D4R_M_SWEEP").map_or(4, |rounds| rounds.parse().unwrap());
    for (folder, matrix) in
        [(STRICT, MatrixMode::Exact), (STRICT, MatrixMode::Hardware), (RDNA3_STRICT, MatrixMode::Exact)]
    {
        for profile in Network::M.profiles() {
            let (mut launches, mut missed, mut values, mut wrong) = (0, 0, 0, 0);
            for (shape, seed) in (0..rounds).flat_map(|_| shapes()).zip(1000..) {
                let simulator = Simulator::new(matrix, seed);
                let mut rig = Rig::new(&simulator, &kernels(folder));
                for layer in Network::M.layers() {
                    let comparison = rig.compare(&Case::new(layer, shape, profile, seed).unwrap()).unwrap();
                    (launches, missed) = (launches + 1, missed + usize::from(!comparison.is_equal()));
                    (values, wrong) = (values + comparison.values, wrong + comparison.values - comparison.equal);
                }
            }
            println!(
                "{folder} {matrix} {profile}: {missed} of {launches} launches differ, in {wrong} of {values} bytes"
            );
            assert!(wrong * 1000 < values);
        }
    }
}
