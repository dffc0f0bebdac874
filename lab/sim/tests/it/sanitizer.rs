//! Each check against a kernel that breaks it, and against the same kernel mended.

use d4r_sim::FaultKind::{self, *};
use d4r_sim::{Arguments, Checks, Family, Fault};

use crate::fixture::{Build, Gpu, object};

/// The kernel, then its fault in rising wave order: kind, start of the mnemonic, wave, lane, and words of the detail.
type Expected = (&'static str, FaultKind, &'static str, u32, Option<u32>, &'static str);

const FAULTS: &[Expected] = &[
    ("store_past_the_end", OutOfBounds, "global_store", 1, Some(31), "offset 256 do not fit the 256 bytes"),
    ("load_before_the_start", OutOfBounds, "global_load", 0, Some(0), "offset -4"),
    ("lds_past_the_end", OutOfBounds, "ds_store", 1, Some(31), "256 bytes of LDS"),
    ("scratch_past_the_end", OutOfBounds, "", 0, Some(9), "bytes of scratch"),
    ("misaligned_scalar_load", Misaligned, "s_load", 0, None, "low bits"),
    ("unwritten_register", Uninitialised, "global_store", 1, Some(5), "a register that nothing wrote"),
    ("unwritten_half", Uninitialised, "global_store", 0, Some(0), "stored to global memory"),
    ("unwritten_address", Uninitialised, "global_store", 0, Some(0), "is an address"),
    ("unwritten_branch", Uninitialised, "", 0, Some(0), "whether the lane runs"),
    ("unwritten_lds", Uninitialised, "global_store", 1, Some(11), "memory that nothing wrote"),
    ("unwritten_global", Uninitialised, "global_store", 0, Some(0), "memory that nothing wrote"),
    ("unwritten_factor", Uninitialised, "global_store", 0, Some(19), "stored to global memory"),
    ("inactive_permlane", Uninitialised, "global_store", 0, Some(16), "inactive lane"),
    ("inactive_shuffle", Uninitialised, "global_store", 0, Some(16), "inactive lane"),
    ("inactive_dpp", Uninitialised, "global_store", 0, Some(1), "inactive lane"),
    ("missing_fence", LdsRace, "ds_load", 1, Some(0), "wave 0 wrote"),
    ("overwrite_while_read", LdsRace, "ds_load", 0, Some(0), "wave 1 wrote"),
    ("shared_byte", LdsRace, "ds_store_b8", 1, Some(0), "wave 0 wrote within LDS bytes 0..1"),
    ("endless_wait", StepLimit, "", 0, None, "10000 instructions"),
    ("trap", Trap, "s_trap", 0, None, "stopped itself"),
    ("rounding_mode", Unsupported, "s_round_mode", 0, None, "f3, but only rounding"),
    ("flushed_subnormal", Unsupported, "v_add_f32", 0, Some(7), "meets a subnormal"),
    ("message", Trap, "s_sendmsg", 0, None, "message 1"),
];

const ON_GFX12: &[Expected] = &[
    ("early_global_load", MissingWait, "v_add_nc_u32", 0, None, "s_wait_loadcnt"),
    ("early_scalar_load", MissingWait, "s_not_b32", 0, None, "s_wait_kmcnt"),
    ("early_shuffle", MissingWait, "v_not_b32", 0, None, "s_wait_dscnt"),
    ("read_inside_split_barrier", Uninitialised, "global_store", 0, Some(0), "memory that nothing wrote"),
    ("skipped_barrier", Barrier, "s_barrier_wait", 0, None, "wave 1 has ended"),
];

const ON_GFX11: &[Expected] = &[
    ("early_global_load", MissingWait, "v_add_nc_u32", 0, None, "s_waitcnt vmcnt"),
    ("early_scalar_load", MissingWait, "s_not_b32", 0, None, "s_waitcnt lgkmcnt(0)"),
    ("early_shuffle", MissingWait, "v_not_b32", 0, None, "s_waitcnt lgkmcnt"),
    ("skipped_barrier", Barrier, "s_barrier", 0, None, "wave 1 has ended"),
    ("unreplicated_factor", Unreplicated, "v_wmma", 0, Some(16), "both half-waves"),
    ("early_product", Hazard, "v_wmma", 0, None, "v_nop"),
    ("early_exponential", Hazard, "v_add_f32", 0, None, "s_waitcnt_depctr"),
    ("exponential_five_back", Hazard, "v_add_f32", 0, None, "s_waitcnt_depctr"),
    ("exponential_behind_another", Hazard, "v_add_f32", 0, None, "s_waitcnt_depctr"),
];

/// A device of each family, with the faults that it knows.
fn gpus() -> [(Gpu, Vec<Expected>); 2] {
    [(Build::Plain, ON_GFX12), (Build::Rdna3, ON_GFX11)]
        .map(|(build, own)| (Gpu::new(&object("broken", build)), [FAULTS, own].concat()))
}

fn fault(gpu: &mut Gpu, kernel: &str) -> Option<Fault> {
    gpu.options.step_limit = 10_000;
    let (out, input) = (gpu.output(64), gpu.words(&(0..64).collect::<Vec<_>>()));
    let error = gpu.launch(kernel, 1, 64, &Arguments::new().pointer(out).pointer(input)).err()?;
    Some(error.fault().unwrap_or_else(|| panic!("{error}")).clone())
}

#[test]
fn each_fault_is_reported_at_its_place() {
    for (mut gpu, faults) in gpus() {
        assert_eq!(gpu.module.object().kernels().len(), 2 * faults.len());
        for &(name, kind, mnemonic, wave, lane, words) in &faults {
            let kernel = format!("broken_{name}");
            let fault = fault(&mut gpu, &kernel).unwrap_or_else(|| panic!("{kernel} passed"));
            assert_eq!((fault.kind, &fault.kernel, fault.wave, fault.lane), (kind, &kernel, wave, lane), "{fault}");
            let listed = gpu.module.object().listing().find(|listed| listed.address == fault.address).unwrap();
            assert!(listed.mnemonic.starts_with(mnemonic) && listed.mnemonic == fault.instruction, "{fault}");
            assert!(fault.to_string().contains(words), "{fault}");
        }
    }
}

#[test]
fn no_wave_order_hides_a_fault_or_invents_one() {
    for (mut gpu, faults) in gpus() {
        for shuffle in (0..20).map(Some).chain([None]) {
            gpu.options.shuffle = shuffle;
            for (name, ..) in &faults {
                assert_eq!(fault(&mut gpu, &format!("sound_{name}")), None, "seed {shuffle:?}");
                assert!(fault(&mut gpu, &format!("broken_{name}")).is_some(), "{name}, seed {shuffle:?}");
            }
        }
    }
}

#[test]
fn races_are_found_by_their_own_check_in_both_directions() {
    for (mut gpu, _) in gpus() {
        let split = (gpu.module.object().chip().family() == Family::Gfx12).then_some("read_inside_split_barrier");
        gpu.options.checks = Checks { races: true, ..Checks::NONE };
        for name in ["missing_fence", "overwrite_while_read", "shared_byte"].into_iter().chain(split) {
            let mut waves = [false; 2];
            for seed in 0..40 {
                gpu.options.shuffle = Some(seed);
                let fault = fault(&mut gpu, &format!("broken_{name}")).unwrap();
                assert_eq!(fault.kind, LdsRace, "{fault}");
                waves[fault.wave as usize] = true;
            }
            assert_eq!(waves, [true; 2], "the seeds never change who comes second in {name}");
        }
    }
}

#[test]
fn with_the_checks_off_only_the_fixed_ones_remain() {
    for (mut gpu, faults) in gpus() {
        gpu.options.checks = Checks::NONE;
        for &(name, kind, ..) in &faults {
            let expected = Some(kind).filter(|kind| {
                !matches!(kind, Uninitialised | MissingWait | LdsRace | Barrier | Hazard | Unreplicated)
            });
            assert_eq!(fault(&mut gpu, &format!("broken_{name}")).map(|fault| fault.kind), expected, "{name}");
        }
    }
}

#[test]
fn rdna35_has_the_matrix_hazard_but_not_the_transcendental_one() {
    let mut gpu = Gpu::new(&object("broken", Build::Rdna35));
    assert_eq!(fault(&mut gpu, "broken_early_exponential"), None);
    assert_eq!(fault(&mut gpu, "broken_early_product").unwrap().kind, Hazard);
}
