//! Seeded launches. The rig gives each one stale outputs, guards around its buffers and junk in the ignored bytes.

use std::env;

use d4r_model::{Case, Comparison, Layer, Network, Role, Shape, Step, TubeFlags};
use d4r_rig::device::{MatrixMode, Simulator};
use d4r_rig::{Operands, Rig, compare_chain};

use crate::{FAST, RDNA3_FAST, RDNA3_STRICT, STRICT, kernels, mild};

/// Every legal shift, each with another size. The sizes have every legal remainder by 8.
fn shapes(layer: Layer) -> Vec<Shape> {
    let step = if layer.accepts(Shape::new(9, 9, 1, 1)) { 1 } else { 2 };
    let count = 8 / step;
    let shape = |i: u32| {
        let (column, row) = (i % count, i / count);
        let (width, height) = ((column + row + 1) % count, (column + 2 * row + 1) % count);
        Shape::new(8 + step * width, 8 + step * height, step * column, step * row)
    };
    (0..count * count).map(shape).collect()
}

/// The layers share their address arithmetic, so each takes only some of the shifts, and together they take all of
/// them. With `D4R_SWEEP` set, each takes every shift, on both families, in both builds and both matrix modes.
#[test]
fn every_shift_and_odd_size_is_within_the_limits() {
    let sweep = env::var_os("D4R_SWEEP").is_some();
    let (exact, hardware) = (MatrixMode::Exact, MatrixMode::Hardware);
    let runs = [(STRICT, exact), (FAST, hardware), (RDNA3_STRICT, exact), (RDNA3_FAST, hardware)];
    let more = runs.map(|(folder, matrix)| (folder, if matrix == exact { hardware } else { exact }));
    for (run, (folder, matrix)) in runs.into_iter().chain(more.into_iter().filter(|_| sweep)).enumerate() {
        let simulator = Simulator::new(matrix, 10 + run as u64);
        let mut rig = Rig::new(&simulator, &kernels(folder));
        let mut results = Vec::new();
        for (row, layer) in Network::K.layers().enumerate() {
            let shapes = shapes(layer);
            // Nine steps along an 8×8 table of shifts reach each value of sx and of sy.
            let stride = if shapes.len() == 64 { 9 } else { 10 };
            let first = if shapes.len() == 64 { 0 } else { (row - usize::from(row > 5) + 5 * run) % stride };
            let chosen = shapes.into_iter().enumerate().filter(|(index, _)| sweep || index % stride == first);
            for (index, shape) in chosen.filter(|_| sweep || run % 2 == 0 || stride == 10) {
                let profile = Network::K.profiles()[results.len() % 3];
                let case = Case::new(layer, shape, profile, (1000 * row + index) as u64).unwrap();
                let comparison = rig.compare(&case).unwrap();
                assert!(comparison.is_acceptable(), "{folder} {matrix} {case}: {comparison}");
                results.push((profile, comparison));
            }
        }
        for profile in Network::K.profiles() {
            let all = results.iter().filter(|result| result.0 == profile).map(|result| &result.1);
            println!("{folder} {matrix} {profile}: {}", summary(all.collect()));
        }
    }
}

fn summary(mut all: Vec<&Comparison>) -> String {
    all.sort_by(|a, b| a.equal_share().total_cmp(&b.equal_share()));
    let psnr = all.iter().map(|one| one.psnr()).fold(f64::INFINITY, f64::min);
    let error = all.iter().map(|one| one.largest_error / one.peak).fold(0.0, f64::max);
    let share = 100.0 * all[all.len() / 2].equal_share();
    format!("{} cases, lowest PSNR {psnr:.1} dB, largest error {error:.4} of the peak, {share:.1}% equal", all.len())
}

fn run_chain(folder: &str, steps: &[Step]) {
    let simulator = Simulator::new(MatrixMode::Exact, 20);
    let results = compare_chain(&mut Rig::new(&simulator, &kernels(folder)), steps, 500).unwrap();
    assert_eq!(results.len(), 11);
    for (step, result) in steps.iter().zip(results) {
        assert!(result.is_acceptable(), "{folder} {}: {}", step.layer, result.comparison);
    }
}

/// The deepest level cannot be less than 8×8, so this smallest frame has 256×256 tokens at the top.
#[test]
fn the_eleven_launches_run_as_a_chain() {
    let steps = Network::K.frame([1024, 1024], 1);
    run_chain(STRICT, &steps);
    if env::var_os("D4R_SWEEP").is_some() {
        [FAST, RDNA3_STRICT, RDNA3_FAST].into_iter().for_each(|folder| run_chain(folder, &steps));
    }
}

#[test]
fn new_weights_at_an_old_address_give_new_results() {
    let (simulator, shape) = (Simulator::new(MatrixMode::Exact, 30), Shape::new(8, 8, 0, 0));
    for folder in [STRICT, FAST, RDNA3_STRICT] {
        let mut rig = Rig::new(&simulator, &kernels(folder));
        for layer in Network::K.layers() {
            let mut inputs = mild(layer, shape, 1).inputs();
            let operands = Operands::new(&simulator, layer, shape, &inputs).unwrap();
            let launch = operands.launch(TubeFlags::default());
            rig.launch(&launch).unwrap();
            let old = operands.results(&inputs).unwrap();

            inputs.insert(Role::Weights, mild(layer, shape, 2).weights());
            operands.buffers[&Role::Weights].write(&inputs[&Role::Weights]).unwrap();
            rig.launch(&launch).unwrap();
            let expected = layer.reference(shape, &inputs).unwrap();
            let [old, new] = [old, operands.results(&inputs).unwrap()]
                .map(|found| Comparison::new(layer, shape, &expected, &found).unwrap());
            assert!(new.is_acceptable() && !old.is_acceptable(), "{folder} {layer}: {new}");
        }
    }
}
