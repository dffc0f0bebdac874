//! The library that kernel tests use: repeated launches, preparation keys, and chains.

use d4r_model::{Network, Role, Shape, Source, Step, TubeFlags};
use d4r_tool::device::{MatrixMode, Simulator};
use d4r_tool::{Operands, Rig, compare_chain};

use crate::fixture::{Fixture, case, dec5, tube};

#[test]
fn new_weights_at_an_old_address_count_unless_the_kernel_has_a_key() {
    for (key, preparations) in [(&[][..], 2u32), (&["KEY_AT=65"], 1), (&["KEY_AT=65", "KEY_SLOTS=4"], 1)] {
        let (fixture, simulator) = (Fixture::new(), Simulator::new(MatrixMode::Exact, 1));
        let mut rig = Rig::new(&simulator, &fixture.kernel(dec5(), &[&["PREP", "MASK"], key].concat()).path("kernels"));
        let case = case(dec5(), Shape::new(9, 8, 1, 0));
        let mut inputs = case.inputs();
        let operands = Operands::new(&simulator, dec5(), case.shape(), &inputs).unwrap();
        assert_eq!(operands.buffers[&Role::Input].address().0 % 32, 16);

        let results = [0, 1].map(|first_weight| {
            inputs.get_mut(&Role::Weights).unwrap()[..4].fill(first_weight);
            operands.buffers[&Role::Weights].write(&inputs[&Role::Weights]).unwrap();
            rig.launch(&operands.launch(TubeFlags::default())).unwrap();
            operands.results(&inputs).unwrap().remove(&Role::Output).unwrap()
        });
        assert_eq!(results[0], inputs[&Role::Input]);
        assert_eq!(results[1] == results[0], preparations == 1);
        let counted = rig.kernel(dec5()).unwrap().program().global("preparations").unwrap();
        assert_eq!(counted.unwrap(), preparations.to_le_bytes());
    }
}

#[test]
fn a_chain_feeds_each_launch_from_the_last_and_checks_the_flags() {
    let mut steps: Vec<Step> = Network::M.frame([64, 128], 0)[2..5].into();
    for (index, step) in steps.iter_mut().enumerate() {
        step.input = index.checked_sub(1).map(|step| Source { step, role: Role::Output });
    }
    for (macros, raised) in [(&[][..], true), (&["FAULT=if(p.done_flags)p.done_flags[1]=1"], false)] {
        let (fixture, simulator) = (Fixture::new(), Simulator::new(MatrixMode::Exact, 1));
        let mut rig = Rig::new(&simulator, &fixture.kernel(tube(), macros).path("kernels"));
        let results = compare_chain(&mut rig, &steps, 42).unwrap();
        assert_eq!(results.iter().map(|result| result.flags_raised).collect::<Vec<_>>(), [Some(raised); 3]);

        // The kernel only copies, so the first input arrives at the end, and the reference disagrees.
        let first = case(tube(), steps[0].shape);
        let miss = results[2].comparison.first_mismatch.unwrap();
        let (field, [x, y]) = (tube().fields(first.shape())[0].1, miss.token);
        assert_eq!(miss.found, field.read(&first.inputs()[&Role::Input], x, y, miss.channel));
        assert_eq!(results[0].comparison, rig.compare(&first).unwrap());
        assert!(!results[2].is_acceptable());
    }
}
