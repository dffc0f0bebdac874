//! The shim as a stock OptiScaler's provider, with the driver's HIP. `testkit/suites/stock` has the whole chain.

use std::ffi::c_void;
use std::fs;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use d4r_d3d12::List;
use d4r_harness::{dist, hip_runtime_in};
use d4r_ngx::{Shim, Status};
use d4r_settings::{Layout, Tally};
use libloading::os::windows::Library;
use minhook::MinHook;
use windows::Wdk::Graphics::Direct3D::{D3DKMT_QUERYADAPTERINFO, KMTQAITYPE_ADAPTERADDRESS};
use windows::Win32::Foundation::UNICODE_STRING;
use windows::core::Interface;

use crate::game::*;
use crate::scene::Scene;

const E: &str = "[DLSS]\nModel=E";

/// Hooks a system function, and gives its original.
fn hook<F>(library: &str, name: &str, replacement: *const ()) -> F {
    let library = std::mem::ManuallyDrop::new(call!(Library::new(library)).unwrap());
    let function = *call!(library.get::<*mut c_void>(name.as_bytes())).unwrap();
    let original = call!(MinHook::create_hook(function, replacement.cast_mut().cast())).unwrap();
    call!(MinHook::queue_enable_hook(function)).unwrap();
    call!(std::mem::transmute_copy(&original))
}

fn loaded(file: &Path) -> isize {
    call!(Library::new(file)).unwrap().into_raw()
}

#[test]
fn a_provider_finds_its_installation_takes_the_drivers_hip_and_leaves_the_environment_alone() {
    installed_in(Layout::of_provider, E, |layout| {
        let (windows, own) = (layout.folder.join("Windows"), hip_runtime_in(&layout.hip_root()));
        fs::rename(layout.shim(), layout.provider_shim()).unwrap();
        fs::remove_file(layout.ini()).unwrap();
        fs::create_dir_all(windows.join("System32")).unwrap();
        fs::rename(&own, windows.join(r"System32\amdhip64_7.dll")).unwrap();
        fs::remove_dir_all(layout.hip_root()).unwrap();
        let game = Game { shim: Shim::load(&layout.provider_shim()).unwrap(), gpu: d4r_d3d12::Gpu::open(), layout };
        assert_eq!(game.init(), Status::PLATFORM_ERROR);
        game.assert_logged("update AMD's display driver");
        assert_eq!(Tally::last_in(&game.log()), Some(Tally::default()));

        set_env("SystemRoot", &windows);
        set_env("HIP_PATH", r"C:\an SDK");
        let environment = || Vec::from_iter(std::env::vars_os().filter(|(name, _)| name != "ZLUDA_CACHE_DIR"));
        let before = environment();
        assert_eq!(game.init(), OK, "{}", game.log());
        let scene = Scene::usual(&game, 11);
        assert_eq!(scene.play(&game, scene.feature(&game).unwrap(), 0).status, OK);
        assert_eq!((game.launches(), game.shutdown(), environment()), ([11, 0], OK, before));
        assert!(std::env::var("ZLUDA_CACHE_DIR").unwrap().ends_with(r"d4r\cache"));
        game.assert_logged(r"System32\amdhip64_7.dll");
        assert_eq!(Tally::last_in(&game.log()), Some(Tally { ran: 1, failed: 0 }));
        assert!(Layout::LOGS.iter().all(|log| game.layout.folder.join(log).exists()));
    });
}

#[test]
fn a_named_hips_compiler_is_loaded_from_beside_it() {
    installed(E, |layout| {
        fs::copy(dist("bin/nvapi64.dll"), layout.hip_root().join(r"bin\amd_comgr_3.dll")).unwrap();
        set_env("STANDIN_HIP_COMPILER", "amd_comgr_3.dll");
        Game::started(layout);
    });
}

#[test]
fn the_core_gets_our_nvapi_and_the_game_keeps_the_one_that_came_first() {
    installed(E, |layout| {
        let theirs = layout.folder.with_file_name("nvapi64.dll");
        fs::copy(d4r_harness::standin("standin_dllmain"), &theirs).unwrap();
        let theirs = loaded(&theirs);
        let game = Game::started(layout);
        assert_eq!(loaded("nvapi64.dll".as_ref()), theirs);
        assert!(!game.log().contains("warning"), "{}", game.log());
    });
}

#[test]
fn a_load_that_another_mod_answers_with_itself_is_repeated_or_refused() {
    type Load = extern "system" fn(usize, usize, &UNICODE_STRING, &mut isize) -> i32;
    static ORIGINAL: OnceLock<Load> = OnceLock::new();
    static IMPOSTOR: OnceLock<isize> = OnceLock::new();
    extern "system" fn load(search: usize, flags: usize, name: &UNICODE_STRING, out: &mut isize) -> i32 {
        let text = String::from_utf16_lossy(call!(std::slice::from_raw_parts(name.Buffer.0, name.Length as usize / 2)));
        // OptiScaler tests only the end of a name.
        let text = if std::env::var_os("THOROUGH").is_some() { text.trim_end_matches('.') } else { &text };
        if !text.ends_with("nvngx.dll") && !text.ends_with("nvapi64.dll") {
            return ORIGINAL.wait()(search, flags, name, out);
        }
        *out = *IMPOSTOR.wait();
        0
    }
    installed(E, |layout| {
        let game = Game::new(layout);
        IMPOSTOR.get_or_init(|| loaded(&d4r_harness::standin("standin_dllmain")));
        ORIGINAL.get_or_init(|| hook("ntdll.dll", "LdrLoadDll", load as _));
        call!(MinHook::apply_queued()).unwrap();
        assert_eq!((game.init(), game.shutdown()), (OK, OK), "{}", game.log());
        set_env("THOROUGH", "1");
        assert_eq!(game.init(), Status::PLATFORM_ERROR);
        game.assert_logged("nvapi64.dll: another mod gave ");
    });
}

#[test]
fn a_hip_with_no_luid_is_matched_by_pci_address() {
    static BUS: AtomicU32 = AtomicU32::new(0);
    static ORIGINAL: OnceLock<extern "system" fn(&D3DKMT_QUERYADAPTERINFO) -> i32> = OnceLock::new();
    /// Wine does not answer this query.
    extern "system" fn query(asked: &D3DKMT_QUERYADAPTERINFO) -> i32 {
        if asked.Type != KMTQAITYPE_ADAPTERADDRESS || BUS.load(SeqCst) == 0 {
            return ORIGINAL.wait()(asked);
        }
        call!(asked.pPrivateDriverData.cast::<[u32; 3]>().write([BUS.load(SeqCst), 0x1f, 0]));
        0
    }
    installed(E, |layout| {
        set_env("STANDIN_HIP_NO_LUID", "1");
        set_env("STANDIN_HIP_DEVICES", "gfx1036,gfx1201,gfx1201");
        let game = Game::new(layout);
        ORIGINAL.get_or_init(|| hook("gdi32.dll", "D3DKMTQueryAdapterInfo", query as _));
        call!(MinHook::apply_queued()).unwrap();
        let unsupported = Status::FEATURE_NOT_SUPPORTED;
        for (bus, status, words) in [
            (3, unsupported, "RDNA2 is not supported"),
            (9, unsupported, "is not a card"),
            (5, OK, "(stand-in 2)"),
            (0, OK, "(stand-in 1)"),
        ] {
            BUS.store(bus, SeqCst);
            assert_eq!((game.init(), game.shutdown()), (status, OK), "bus {bus}: {}", game.log());
            game.assert_logged(words);
        }
        assert!(read(&game.layout.folder.join("d4r_nvapi.log")).contains("using AMD Radeon RX 9070 XT (stand-in 2)"));
    });
}

/// Changes the settings again and again on a HIP that leaks, which must then have mapped this many buffers.
fn assert_maps(version: &str, buffers: u64) {
    installed(E, |layout| {
        set_env("STANDIN_HIP_FAULT", "leak");
        set_env("STANDIN_HIP_VERSION", version);
        let game = Game::new(layout);
        let mapped = [[16, 12], [8, 6], [20, 16], [12, 10]].map(|size| {
            assert_eq!(game.init(), OK);
            for format in ["R16G16B16A16_FLOAT", "R8G8B8A8_UNORM"] {
                let scene = Scene::new(&game, 5, size, [24, 18], &[format, "R32_FLOAT", "R16G16_FLOAT", format]);
                let feature = scene.feature(&game).unwrap();
                scene.assert_plays(&game, feature, 0);
                assert_eq!(game.release(feature), OK);
            }
            assert_eq!(game.shutdown(), OK);
            count_of(
                &hip_runtime_in(&game.layout.hip_root()),
                "standin_hip_calls_of",
                c"hipExternalMemoryGetMappedBuffer",
            )
        });
        assert_eq!(mapped, [buffers; 4]);
    });
}

#[test]
fn a_hip_that_is_known_to_leak_maps_each_buffer_once() {
    assert_maps("70260201", 4);
}

#[test]
fn any_other_hip_that_leaks_is_found_out_by_one_trial() {
    assert_maps("71726386", 3 + 4);
}

#[test]
fn a_removed_device_is_let_go_with_no_call_and_the_next_creation_starts_afresh() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let old = scene.feature(&game).unwrap();
        scene.assert_plays(&game, old, 0);
        game.set_removed(true);
        game.await_logged("the D3D12 device was removed");
        assert_eq!(game.held()[..3], [0; 3]);
        assert_eq!(scene.feature(&game).err(), Some(Status::PLATFORM_ERROR), "no list, so no device");

        let again = Game::new(game.layout.clone());
        let (fresh, list) = (Scene::usual(&again, 5), List::new(&again.gpu.raw, scene.kind, None));
        let new = again.create_on(list.raw.as_raw(), fresh.size, fresh.output_size, |_| ()).unwrap();
        fresh.assert_plays(&again, new, 1);
        assert_eq!(game.journal().matches("Init driver app=0x24480451").count(), 2);
        assert_eq!([again.release(old), again.shutdown()], [OK; 2]);
        let after_shutdown = again.create_on(list.raw.as_raw(), fresh.size, fresh.output_size, |_| ());
        assert_eq!(after_shutdown.err(), Some(Status::NOT_INITIALIZED));
    });
}

#[test]
fn a_creation_on_an_adapter_that_cannot_run_leaves_the_next_on_the_right_one_working() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let other = fake_d3d12::Fake::on(windows::Win32::Foundation::LUID { LowPart: 0x7777, HighPart: 7 });
        let (wrong, right) = (fake_d3d12::List::new(&other, scene.kind), List::new(&game.gpu.raw, scene.kind, None));
        let create = |list| game.create_on(list, scene.size, scene.output_size, |_| ());
        assert!(create(wrong.as_raw()).is_err(), "{}", game.log());
        scene.assert_plays(&game, create(right.raw.as_raw()).unwrap(), 0);
        game.assert_logged("NGX has started again");
    });
}
