//! Which flags a tube's work-group waits for. The simulator runs one launch at a time, so a flag that is down stays
//! down, and the wait shows as sleeps.

use d4r_model::{Role, Shape, TubeFlags};
use d4r_rig::device::{MatrixMode, Simulator};
use d4r_rig::{Buffer, Operands, Rig};
use d4r_sim::Options;

use crate::{FAST, RDNA3_STRICT, STRICT, kernels, tube, typical};

fn flags(simulator: &Simulator, count: usize, down: usize) -> Buffer {
    // Only a flag's own byte may count, and any value but zero.
    let flag = |index| if index == down { [&[0][..], &[1; 31]].concat() } else { [&[0x80][..], &[0; 31]].concat() };
    Buffer::new(simulator, Role::Input, &(0..count).flat_map(flag).collect::<Vec<_>>()).unwrap()
}

fn has_slept(simulator: &Simulator) -> bool {
    simulator.take_counts().by_opcode.contains_key("s_sleep")
}

#[test]
fn a_work_group_waits_for_its_four_flags_and_no_others() {
    let shape = Shape::new(24, 16, 0, 0);
    let simulator = Simulator::with_options(Options { only_group: Some([2, 1, 0]), ..Options::default() });
    let mut rig = Rig::new(&simulator, &kernels(STRICT));
    let operands = Operands::new(&simulator, tube(), shape, &typical(tube(), shape, 1).inputs()).unwrap();
    // The flags are 4 wide and 3 high. All but the first offset reach over an edge.
    let waits: [(_, &[usize]); 4] =
        [([-1, 0], &[5, 6, 9, 10]), ([1, -1], &[3, 7]), ([-3, 1], &[8]), ([0, -2], &[2, 3])];
    for (offset, expected) in waits {
        let awaited = (0..12).filter(|&down| {
            let wait = flags(&simulator, 12, down);
            rig.launch(&operands.launch(TubeFlags { wait: wait.address().0, size: [4, 3], offset, done: 0 })).unwrap();
            has_slept(&simulator)
        });
        assert_eq!(awaited.collect::<Vec<_>>(), expected, "{offset:?}");
    }
}

#[test]
fn a_flag_that_is_never_raised_only_delays_the_result() {
    let (simulator, shape) = (Simulator::new(MatrixMode::Exact, 1), Shape::new(8, 8, 0, 0));
    let inputs = typical(tube(), shape, 2).inputs();
    for folder in [STRICT, FAST, RDNA3_STRICT] {
        let mut rig = Rig::new(&simulator, &kernels(folder));
        let expected = rig.run(tube(), shape, &inputs).unwrap();
        assert!(!has_slept(&simulator));
        let (operands, wait) = (Operands::new(&simulator, tube(), shape, &inputs).unwrap(), flags(&simulator, 1, 0));
        rig.launch(&operands.launch(TubeFlags { wait: wait.address().0, size: [1, 1], ..TubeFlags::default() }))
            .unwrap();
        assert!(has_slept(&simulator) && operands.results(&inputs).unwrap() == expected, "{folder}");
    }
}
