//! Ids that the DLL does not implement, with and without ZLUDA's NVAPI behind it.

use d4r_harness::{Process, dist, standin};

use crate::client::*;

const ONLY_IN_ZLUDA: u32 = 0x36E39E6B;
const FAKE_NVAPI_MARKER: u32 = 0x21382138;

/// The backend has our DLL's own file name, as it does in a game's folder.
fn with_backend(library: &std::path::Path) -> Process {
    let process = machine();
    let backend = process.folder().join(r"zluda\nvapi64.dll");
    process.copy(library, &backend);
    process.env("D4R_NVAPI_BACKEND", backend)
}

fn assert_unused(process: Process, reason: &str) {
    process.run(|| {
        assert!(query(ONLY_IN_ZLUDA).is_none());
        assert!(log().contains(reason), "{}", log());
        start();
    });
}

#[test]
fn an_unknown_id_is_null_and_logged_once() {
    machine().run(|| {
        for id in [ONLY_IN_ZLUDA, 0, ONLY_IN_ZLUDA, FAKE_NVAPI_MARKER] {
            assert!(query(id).is_none());
        }
        assert_logged_once("unknown id 0x36E39E6B: null\n");
        assert_logged_once("unknown id 0x00000000: null\n");
    });
}

#[test]
fn only_unknown_ids_reach_the_backend() {
    with_backend(&standin("standin_zluda_nvapi")).run(|| {
        assert_eq!([call(ONLY_IN_ZLUDA, 0, 0), call(ONLY_IN_ZLUDA, 0, 0)], [7001; 2], "it is initialised once");
        assert_logged_once("unknown id 0x36E39E6B: forwarded");
        assert!(query(0x1234_5678).is_none());
        assert_logged_once("unknown id 0x12345678: null, from the backend too");
        assert!(query(FAKE_NVAPI_MARKER).is_none());
        assert_eq!(call(UNLOAD, 0, 0), 0);
    });
}

#[test]
fn a_relative_backend_is_not_used() {
    assert_unused(machine().env("D4R_NVAPI_BACKEND", "nvapi64.dll"), "nvapi64.dll is not an absolute path");
}

#[test]
fn a_backend_that_is_no_nvapi_is_not_used() {
    assert_unused(with_backend(&standin("standin_hip")), "does not export nvapi_QueryInterface");
}

#[test]
fn the_dll_is_not_its_own_backend() {
    assert_unused(machine().env("D4R_NVAPI_BACKEND", dist("bin/nvapi64.dll")), "is this DLL itself");
}

#[test]
fn a_copy_of_the_dll_as_backend_ends_the_chain() {
    assert_unused(with_backend(&dist("bin/nvapi64.dll")), "is this DLL itself");
}
