//! Start-up, exports, `cuGetProcAddress` and the log.

use std::ffi::{CStr, c_char};

use d4r_harness::standin;
use nvcuda::ENTRY_POINTS;

use crate::client::*;

#[test]
fn both_routes_give_our_functions_with_v2_meanings() {
    machine().run(|| {
        assert_eq!((counts(), log()), ([0, 0], String::new()), "loading starts nothing");
        for entry in ENTRY_POINTS {
            for name in [entry.name].into_iter().chain(entry.alias) {
                export(name);
                for (version, flags) in [(2000, 0), (11030, 1), (11030, 2)] {
                    assert_eq!(look_up(name, version, flags), (0, export(entry.name), 0), "{name}");
                }
            }
        }
        assert_eq!(look_up("cuGetProcAddress", 12000, 0).1, export("cuGetProcAddress_v2"));
        assert_eq!(zluda_calls(""), 0);

        start();
        let mut address = u64::MAX;
        assert_eq!(call(export("cuMemAlloc"), &[&raw mut address as u64, 64]) as i32, 0);
        assert_eq!(download(address, 64), [0; 64]);
        assert_eq!(zluda_calls("stub"), 0);
    });
}

#[test]
fn other_names_go_to_the_backend_unless_they_could_take_our_handles() {
    machine().run(|| {
        assert_eq!(look_up("cuImportExternalMemory", 12000, 0), (0, zluda_export("cuImportExternalMemory"), 0));
        assert_eq!(look_up("cuNothing", 12000, 0), (500, 0, 1));
        assert_logged("no cuNothing in version 12000");
        assert_eq!((cu!(cuFuncGetName(0, 0)), zluda_calls("stub")), (801, 0));
        assert_eq!(cu!(cuGetProcAddress(0, 0, 0, 0)), 1);

        assert_ne!(made!(cuGetExportTable([0xAB_u8; 16].as_ptr())).unwrap(), 0);
        assert_logged(&format!("private table {} is forwarded", "ab".repeat(16)));
        assert_eq!(cu!(cuCtxGetLimit(0, 0)), 801);
        assert_logged("the backend has no cuCtxGetLimit");
    });
}

fn assert_cannot_start(reason: &str) {
    assert_eq!([cu!(cuInit(0)), cu!(cuCtxSynchronize())], [3; 2]);
    let mut text = std::ptr::null::<c_char>();
    ok!(cuGetErrorString(3, &raw mut text));
    // SAFETY: the call succeeded, so this is static text.
    assert!(unsafe { CStr::from_ptr(text) }.to_str().unwrap().contains("could not load ZLUDA"));
    assert_logged(reason);
}

#[test]
fn without_a_backend_every_call_fails_and_the_log_says_why() {
    machine().env("D4R_CUDA_BACKEND", "").run(|| assert_cannot_start("set D4R_CUDA_BACKEND"));
}

#[test]
fn the_layer_refuses_itself_as_its_backend() {
    machine().env("D4R_CUDA_BACKEND", layer_file()).run(|| assert_cannot_start("is this layer itself"));
}

#[test]
fn a_backend_must_be_a_cuda_driver() {
    machine().env("D4R_CUDA_BACKEND", standin("standin_hip")).run(|| assert_cannot_start("is not a CUDA driver"));
}

#[cfg(windows)]
#[test]
fn zluda_is_found_in_the_layout_of_a_dist() {
    let process = machine();
    let (layer, zluda) = (process.folder().join(r"bin\nvcuda.dll"), process.folder().join(r"zluda\zluda.dll"));
    process.copy(&layer_file(), &layer);
    process.copy(&standin("standin_zluda"), &zluda);
    process.env("LAYER", layer).env("D4R_CUDA_BACKEND", "").run(|| {
        start();
        assert_logged(&format!("the backend is {}", zluda.display()));
    });
}

#[test]
fn the_trace_has_every_call_with_its_arguments() {
    machine().env("D4R_CUDA_TRACE", "1").run(|| {
        assert_eq!([cu!(cuInit(0)), cu!(cuInit(0)), cu!(cuInit(7))], [0, 0, 1]);
        assert_eq!(log().matches("cuInit(0): OK").count(), 2);
        assert_logged("cuInit(7): error 1 (from the backend's cuInit)");
        assert_logged("cuGetProcAddress_v2(\"cuInit\", 0x");
    });
}

#[test]
fn zero_means_off_and_a_bad_setting_is_logged() {
    let off = ["D4R_CUDA_TRACE", "D4R_QUIET_API", "D4R_ZLUDA_NATIVE_DIR", "D4R_ZLUDA_VERBOSE", "D4R_CUDA_MAX_THREADS"];
    let process = off.into_iter().fold(machine(), |process, name| process.env(name, "0"));
    let process = process.env("D4R_ZLUDA_DUMP_PTX_DIR", "here").env("D4R_CUDA_REPLAY_DUMP_LIMIT", "few");
    process.env("D4R_ZLUDA_WAVE64", "1").run(|| {
        use crate::programs::*;
        start();
        assert_eq!(launch_probe(kernel(load(&probe_module()).unwrap(), PROBE).unwrap(), 0, 0, 0), 0);
        assert_eq!(zluda_says("standin_zluda_last_text"), probe_module());
        for line in ["cuInit: OK", "here is not an absolute path", "few is not a whole", "WAVE64 has no effect"] {
            assert_logged(line);
        }
        assert!(!["cuInit(", "launch of", "translated"].iter().any(|text| log().contains(text)), "{}", log());
    });
}
