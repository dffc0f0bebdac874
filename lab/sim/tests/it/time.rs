//! The time model, on kernels whose time can be worked out by hand.

use d4r_sim::time::{Card, Estimate, Trace};
use d4r_sim::{Allocation, Arguments, Options};

use crate::fixture::{Build, Gpu, object};

fn trace(build: Build, kernel: &str, stride: u32, is_streamed: bool, lds_bytes: u32) -> Trace {
    let mut gpu = Gpu::new(&object("timed", build));
    let input = Allocation { address: gpu.words(&[0; 256]), size: 1024 };
    let shape = [[1; 3], [if kernel == "banks" { 32 } else { 128 }, 1, 1]];
    let (arguments, streamed) = (Arguments::new().pointer(input.address).u32(stride), is_streamed.then_some(input));
    let options = Options { dynamic_lds_bytes: lds_bytes, ..Options::default() };
    gpu.device.trace(&gpu.module, kernel, shape, &arguments, streamed.as_slice(), &options).unwrap()
}

fn card(name: &str) -> Card {
    Card::named(name).unwrap()
}

/// The cycles of the busiest processor.
fn cycles(card: &Card, estimate: Estimate) -> f64 {
    estimate.compute.as_secs_f64() * 0.85 * card.gigahertz * 1e9
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.06, "{found} is not near {expected}");
}

#[test]
fn lanes_that_want_other_words_of_one_bank_conflict() {
    // For 16 bytes a lane there are four turns of eight lanes, and for 4 bytes one of 32.
    for (stride, wide, narrow) in
        [(0, 0, 0), (16, 0, 3), (128, 4 * 7, 31), (144, 0, 3), (256, 4 * 7, 31), (64, 4 * 3, 15)]
    {
        let found: Vec<_> = trace(Build::Plain, "banks", stride, false, 8192).conflicts().into_values().collect();
        assert_eq!(found, [wide, narrow].into_iter().filter(|&cycles| cycles != 0).collect::<Vec<_>>(), "{stride}");
    }
}

#[test]
fn a_full_card_is_bound_by_its_issue_and_a_lone_wave_by_its_path() {
    for (build, name, each) in
        [(Build::Plain, "RX 9070 XT", 16.0), (Build::Rdna3, "780M", 32.0), (Build::Rdna3, "steam deck", 72.0)]
    {
        let (trace, card) = (trace(build, "products", 0, false, 0), card(name));
        let on = |groups| cycles(&card, trace.estimate(&card, groups).unwrap());
        assert_near(on(1), 1000.0 * (each + 4.0));
        assert_eq!(on(1), on((card.simds / 4).into()));
        // This many are extrapolated.
        assert_near(on(100 * u64::from(card.simds)), 400.0 * 1000.0 * each);
    }
}

#[test]
fn loads_cost_their_latency_unless_they_are_fetched_ahead_or_other_waves_hide_it() {
    for (build, name) in [(Build::Plain, "gfx1201"), (Build::Rdna3, "AMD Radeon RX 7900 XTX")] {
        let card = card(name);
        let estimate = |kernel, rounds: u32, is_streamed, lds_bytes| {
            trace(build, kernel, 0, is_streamed, lds_bytes).estimate(&card, (rounds * card.simds / 4).into()).unwrap()
        };
        // The arguments come from memory too.
        assert_near(estimate("loads_in_turn", 1, false, 0).path.loads as f64, 9.0 * 700.0);
        assert_near(estimate("loads_ahead", 1, false, 0).path.loads as f64, 2.0 * 700.0);
        assert_near(cycles(&card, estimate("loads_in_turn", 16, false, 0)), 9.0 * 700.0);
        // With room for two work-groups, later ones find common data in a cache, but not their own.
        let (common, own) = (estimate("loads_in_turn", 16, false, 65536), estimate("loads_in_turn", 16, true, 65536));
        assert_eq!((own.resident, own.groups_each), (2, 16));
        assert_near(cycles(&card, common), 9.0 * 700.0 + 7.0 * (8.0 * 300.0 + 40.0));
        assert_near(cycles(&card, own), 9.0 * 700.0 + 7.0 * (8.0 * 700.0 + 40.0));
        let bytes = f64::from(16 * card.simds / 4 * 1024);
        assert_near(own.memory.as_secs_f64() * 0.7 * card.gigabytes_a_second * 1e9, bytes);
        assert!(common.memory.is_zero() && (own.time - own.compute).as_nanos() == 6500);
    }
}

#[test]
fn a_barrier_makes_waves_wait_for_the_slowest() {
    for (build, name) in [(Build::Plain, "9070xt"), (Build::Rdna3, "Radeon 8060S")] {
        let estimate = trace(build, "relay", 0, false, 0).estimate(&card(name), 1).unwrap();
        assert_near(cycles(&card(name), estimate), 4000.0);
        assert_near(estimate.path.barriers as f64, 3000.0);
    }
}

#[test]
fn a_card_of_another_family_gives_no_estimate() {
    assert_eq!(trace(Build::Plain, "relay", 0, false, 0).estimate(&card("RX 7700 XT"), 1), None);
    assert_eq!([Card::named("RX 9070"), Card::named("")], [None; 2]);
}
