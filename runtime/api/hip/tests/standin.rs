//! The loader against the stand-in HIP, on Linux and under Wine.

use std::fs;
use std::path::Path;

use d4r_harness::{Process, hip_runtime_in};
use d4r_hip::{Error, Luid, Runtime, Target, root_from_env};

fn load() -> Runtime {
    Runtime::load(&root_from_env().unwrap()).unwrap()
}

#[test]
fn devices_are_identified_by_their_arch_name() {
    Process::with_hip("gfx90a:sramecc+:xnack-,gfx1036,gfx1201").run(|| {
        let devices = load().devices().unwrap();
        let targets = devices.iter().map(|device| device.target().unwrap());
        assert_eq!(targets.map(Target::wave_size).collect::<Vec<_>>(), [64, 32, 32]);

        let device = load().dlss_device().unwrap();
        assert_eq!(device, devices[2]);
        assert_eq!((device.ordinal, device.target()), (2, Some(Target::GFX1201)));
        assert_eq!((device.luid, device.node_mask), (Luid([0x12, 2, 3, 4, 5, 6, 7, 8]), 1));
        assert_eq!(device.luid.to_string(), "0807060504030212");
        assert_eq!(device.to_string(), "AMD Radeon RX 9070 XT (stand-in 2) (gfx1201, PCI 0001:05:1f)");
    });
}

#[test]
fn no_device_is_an_empty_list() {
    Process::with_hip("").run(|| {
        assert_eq!(load().devices().unwrap(), []);
        assert!(matches!(load().dlss_device(), Err(Error::NoDevice)));
    });
}

#[test]
fn a_failed_call_is_named() {
    Process::with_hip("gfx1201").run(|| {
        for function in ["hipInit", "hipGetDeviceCount", "hipGetDevicePropertiesR0600"] {
            // SAFETY: no other thread of this process uses the environment.
            unsafe { std::env::set_var("STANDIN_HIP_FAIL", function) };
            let error = load().devices().unwrap_err().to_string();
            assert_eq!(error, format!("{function} failed with 999 (hipErrorUnknown)"));
        }
    });
}

#[test]
fn a_spoofed_target_is_listed_but_never_chosen() {
    Process::with_hip("gfx1201").env("HSA_OVERRIDE_GFX_VERSION", "12.0.1").run(|| {
        assert_eq!(load().devices().unwrap().len(), 1);
        assert!(matches!(load().dlss_device(), Err(Error::Spoofed)));
    });
}

#[test]
fn our_root_comes_before_amds() {
    let process = Process::new().env("D4R_HIP_ROOT", "ours").env("HIP_PATH", "amds");
    process.run(|| assert_eq!(root_from_env().unwrap(), Path::new("ours")));
}

#[test]
fn an_empty_root_counts_as_unset() {
    let process = Process::new().env("D4R_HIP_ROOT", "").env("HIP_PATH", "amds");
    process.run(|| assert_eq!(root_from_env().unwrap(), Path::new("amds")));
}

#[test]
fn no_root_is_an_error() {
    Process::new().run(|| assert!(matches!(root_from_env(), Err(Error::NoRoot))));
}

#[test]
fn a_relative_root_is_refused_even_if_it_holds_a_runtime() {
    Process::with_hip("gfx1201").run(|| {
        std::env::set_current_dir(root_from_env().unwrap()).unwrap();
        assert!(hip_runtime_in(Path::new(".")).exists());
        assert!(matches!(Runtime::load(Path::new(".")), Err(Error::Relative(_))));
    });
}

#[test]
fn a_missing_or_broken_runtime_is_named() {
    let root = tempfile::tempdir().unwrap();
    let file = hip_runtime_in(root.path());
    assert!(matches!(Runtime::load(root.path()), Err(Error::Missing(path)) if path == file));

    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(&file, "not a library").unwrap();
    assert!(matches!(Runtime::load(root.path()), Err(Error::Load { path, .. }) if path == file));
}
