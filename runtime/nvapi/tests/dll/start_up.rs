//! `NvAPI_Initialize`: finding HIP and the card, from many threads, and each way that it fails.

use std::sync::Barrier;
use std::thread;

use d4r_harness::{Process, hip_runtime_in, standin};
use d4r_hip::library::Library;

use crate::client::*;

fn hip_init_calls() -> u32 {
    let hip = Library::load(&hip_runtime_in(&path_in("D4R_HIP_ROOT"))).unwrap();
    // SAFETY: that is the export's type.
    unsafe { hip.function::<extern "C" fn() -> u32>("standin_init_calls") }.unwrap()()
}

fn assert_fails(process: Process, reason: &str) {
    process.run(|| {
        assert_eq!(call(INITIALIZE, 0, 0), -1);
        assert_eq!(call(ENUM_PHYSICAL, 0, 0), -4);
        assert_logged_once(reason);
    });
}

#[test]
fn loading_and_querying_start_nothing() {
    machine().run(|| {
        assert!(query(INITIALIZE).is_some());
        assert!(libloading::os::windows::Library::open_already_loaded("amdhip64_7.dll").is_err());
        assert!(!path_in("D4R_DIAG_DIR").exists());
    });
}

#[test]
fn racing_threads_start_hip_once() {
    machine().run(|| {
        let line = Barrier::new(16);
        let handles: Vec<_> = thread::scope(|scope| {
            let racer = || {
                query(INITIALIZE);
                line.wait();
                start()
            };
            let racers: Vec<_> = (0..16).map(|_| scope.spawn(racer)).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(handles, [start(); 16]);
        assert_eq!(hip_init_calls(), 1);
        assert_logged_once("(gfx1201, PCI 0001:04:1f), LUID 0807060504030211");
    });
}

#[test]
fn one_callers_unload_does_not_stop_another() {
    machine().run(|| {
        let (physical, logical) = start();
        assert_eq!(call(UNLOAD, 0, 0), 0);
        assert_eq!(call(ADAPTER_ID, physical, Buffer::new(8).address()), 0);
        assert_eq!(start(), (physical, logical));
    });
}

#[test]
fn a_failure_can_be_retried() {
    machine().env("STANDIN_HIP_FAIL", "hipInit").run(|| {
        assert_eq!(call(INITIALIZE, 0, 0), -1);
        assert_logged_once("hipInit failed with 999 (hipErrorUnknown)");
        // SAFETY: Windows locks the environment itself.
        unsafe { std::env::remove_var("STANDIN_HIP_FAIL") };
        start();
    });
}

#[test]
fn hip_path_serves_with_a_trailing_separator_or_forward_slashes() {
    let process = machine();
    let root = format!("{}/hip/", process.folder().display()).replace('\\', "/");
    process.env("D4R_HIP_ROOT", "").env("HIP_PATH", root).run(|| assert_eq!(call(INITIALIZE, 0, 0), 0));
}

#[test]
fn hip_is_never_searched_for() {
    let process = machine();
    let bin = process.folder().join(r"hip\bin");
    assert_fails(process.env("D4R_HIP_ROOT", "").env("PATH", bin), "set D4R_HIP_ROOT");
}

#[test]
fn a_relative_root_fails() {
    assert_fails(machine().env("D4R_HIP_ROOT", "hip"), "is not an absolute path");
}

#[test]
fn a_root_without_hip_fails() {
    assert_fails(machine().env("D4R_HIP_ROOT", r"C:\nowhere"), r"C:\nowhere\bin\amdhip64_7.dll does not exist");
}

#[test]
fn a_library_that_is_not_hip_fails() {
    let process = machine();
    process.copy(&standin("standin_zluda_nvapi"), &hip_runtime_in(&process.folder().join("hip")));
    assert_fails(process, "does not export hipInit");
}

#[test]
fn no_device_fails() {
    assert_fails(machine().env("STANDIN_HIP_DEVICES", ""), "HIP finds no device");
}

#[test]
fn rdna2_fails_whatever_its_name() {
    assert_fails(
        machine().env("STANDIN_HIP_DEVICES", "gfx1030"),
        "HIP finds AMD Radeon RX 9070 XT (stand-in 0) (gfx1030, PCI 0001:03:1f): RDNA2 is not supported",
    );
}

#[test]
fn an_rdna3_card_is_taken_before_built_in_graphics() {
    machine().env("STANDIN_HIP_DEVICES", "gfx1103,gfx1101").run(|| {
        start();
        assert_logged_once("using AMD Radeon RX 9070 XT (stand-in 1) (gfx1101");
    });
}

#[test]
fn a_spoofed_target_fails() {
    assert_fails(machine().env("HSA_OVERRIDE_GFX_VERSION", "12.0.1"), "HSA_OVERRIDE_GFX_VERSION is set");
}

#[test]
fn quiet_hides_successful_calls() {
    machine().env("D4R_QUIET_API", "1").run(|| {
        start();
        assert_logged_once("using ");
        assert!(!log().contains(": OK"));
    });
}

#[test]
fn quiet_set_to_zero_is_off() {
    machine().env("D4R_QUIET_API", "0").run(|| {
        start();
        assert_logged_once("NvAPI_Initialize: OK");
    });
}

#[test]
fn a_log_that_cannot_be_written_fails_no_call() {
    let process = machine();
    let file = hip_runtime_in(&process.folder().join("hip"));
    process.env("D4R_DIAG_DIR", file).run(|| assert_eq!(call(INITIALIZE, 0, 0), 0));
}
