//! Loading, `Init` in its forms, requirements, parameter objects and settings.

use std::ffi::{CStr, c_char, c_void};
use std::fs;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use d4r_harness::{dist, hip_runtime_in};
use d4r_ngx::{
    CommonInfo, D3d11Resource, D3d12Resource, DiscoveryInfo, Parameters, Pointer, Requirement, Shim, Status,
};
use libloading::os::windows::Library;
use windows::Win32::System::Diagnostics::ToolHelp::*;
use windows::core::{HSTRING, Interface};

use crate::game::*;
use crate::scene::Scene;

fn threads() -> usize {
    let snapshot = call!(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)).unwrap();
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    let owners =
        std::iter::from_fn(|| call!(Thread32Next(snapshot, &mut entry)).ok().map(|()| entry.th32OwnerProcessID));
    owners.filter(|&owner| owner == std::process::id()).count()
}

#[test]
fn loading_and_the_marker_start_nothing() {
    installed("nonsense", |layout| {
        let is_loaded = |name| Library::open_already_loaded(name).is_ok();
        let before = (threads(), std::env::vars_os().count(), ["d3d12.dll", "dxgi.dll"].map(is_loaded));
        let library = call!(Library::new(layout.shim())).unwrap();
        assert_eq!(call!(library.get::<extern "C" fn() -> u32>(b"d4r_WindowsBackendVersion")).unwrap()(), 1);
        assert_eq!((threads(), std::env::vars_os().count(), ["d3d12.dll", "dxgi.dll"].map(is_loaded)), before);
        assert!(before.0 > 0 && !is_loaded("amdhip64_7.dll") && !layout.folder.join("d4r_nvngx.log").exists());
        library.close().unwrap();
        assert!(!is_loaded("_nvngx.dll"));
    });
}

#[test]
fn msvcs_vtable_is_ours_in_both_directions() {
    installed("", |layout| {
        let file = layout.folder.join("caller.dll");
        fs::write(&file, msvc_caller::DLL).unwrap();
        let (caller, shim, mut ours) =
            (call!(Library::new(file)).unwrap(), Shim::load(&layout.shim()).unwrap(), null_mut());
        assert_eq!(call!((shim.allocate)(&mut ours)), OK);
        let use_object = call!(caller.get::<extern "C" fn(*mut c_void) -> i32>(b"use_object")).unwrap();
        assert_eq!(use_object(ours), 0, "that line of caller.cpp");

        let strict = call!(caller.get::<extern "C" fn() -> *mut c_void>(b"strict_object")).unwrap()();
        let kind = call!(caller.get::<extern "C" fn() -> i32>(b"strict_kind")).unwrap();
        let (theirs, mut kinds) = (call!(Parameters::from_raw(strict)).unwrap(), Vec::new());
        macro_rules! each {
            ($($value:expr),*) => {$(
                theirs.set(c"key", $value);
                assert_eq!(theirs.get(c"key"), Some($value));
                kinds.push(kind());
            )*};
        }
        each!(u64::MAX - 1, 1.25_f32, 0.1_f64, 7_u32, -7_i32, D3d11Resource(11), D3d12Resource(12), Pointer(1 << 40));
        assert_eq!(kinds, Vec::from_iter(0..8));

        let destroy = |object| call!((shim.destroy)(object));
        assert_eq!(
            [strict, ours, ours, null_mut()].map(destroy).map(|status| status == OK),
            [false, true, false, false]
        );
    });
}

#[test]
fn the_form_of_init_is_the_chosen_one_and_never_guessed() {
    installed("", |layout| {
        let game = Game::new(layout);
        for (chosen, actual, status) in [
            ("driver", "driver", OK),
            ("sdk", "driver", Status::OUT_OF_DATE),
            ("driver", "sdk", Status::INVALID_PARAMETER),
            ("sdk", "sdk", OK),
        ] {
            set_env("D4R_NGX_INIT", chosen);
            set_env("STANDIN_NGX_FORM", actual);
            assert_eq!((game.init(), game.shutdown(), game.held()), (status, OK, [0; 4]), "{chosen} for {actual}");
        }
        game.assert_core_heard(
            "Init driver app=0x24480451 version=0x15\nShutdown\nInit sdk app=0x24480451 version=0x15\n",
        );
        game.assert_logged("Init_Ext: the core's Init, in the SDK's form: 0xBAD0000C (OutOfDate)");

        // The core's own export has the version in the place of the common information.
        let version = std::ptr::without_provenance(0x14);
        assert_eq!(call!((game.shim.init)(6, game.data().as_ptr(), game.gpu.raw.as_raw(), version, 0xDEAD)), OK);
        game.assert_core_heard("app=0x6 version=0x14");
        assert_eq!(game.shutdown(), OK);

        let info = CommonInfo::default();
        assert_eq!(call!((game.shim.init)(7, game.data().as_ptr(), game.gpu.raw.as_raw(), &info, 0x13)), OK);
        assert_eq!(game.init(), OK, "a repeat");
        assert_eq!((call!((game.shim.shutdown_device)(game.gpu.raw.as_raw())), game.held()), (OK, [0; 4]));
        game.assert_core_heard(&format!("app=0x7 version=0x13\nsearch {}\nShutdown", game.layout.vendor().display()));
    });
}

#[test]
fn a_project_keeps_its_identity_its_paths_and_its_log() {
    static LEVEL: AtomicU32 = AtomicU32::new(0);
    extern "C" fn log(_: *const c_char, level: u32, _: u32) {
        LEVEL.store(level, Relaxed);
    }
    installed("", |layout| {
        let game = Game::new(layout);
        let init = |id: &CStr, version| {
            let folder = HSTRING::from(r"C:\the game's");
            let info = CommonInfo {
                paths: &folder.as_ptr(),
                path_count: 1,
                log: Some(log),
                log_level: 2,
                ..Default::default()
            };
            call!((game.shim.init_project)(
                id.as_ptr(),
                1,
                c"5.4".as_ptr(),
                game.data().as_ptr(),
                game.gpu.raw.as_raw(),
                version,
                &info
            ))
        };
        assert_eq!(init(c"", 0x15), Status::INVALID_PARAMETER);
        assert_eq!((init(c"old", 0x13), game.shutdown(), LEVEL.load(Relaxed)), (OK, OK, 0), "too old to have a log");
        assert_eq!((init(c"a-b", 0x99), game.shutdown(), LEVEL.load(Relaxed)), (OK, OK, 2));
        let vendor = game.layout.vendor();
        game.assert_core_heard(&format!(
            "project=\"a-b\" engine=1 \"5.4\" version=0x15\nsearch {}\nsearch C:\\the game's\n",
            vendor.display()
        ));
    });
}

#[test]
fn requirements_go_by_the_luid_and_need_no_init() {
    installed("", |layout| {
        let game = Game::new(layout);
        let ask = |feature| {
            let (asked, mut answer) = (DiscoveryInfo { feature, ..Default::default() }, Requirement::new(99));
            assert_eq!(
                call!((game.shim.requirements)(
                    d4r_direct3d::Gpu::open().unwrap().adapter().unwrap().as_raw(),
                    &asked,
                    &mut answer
                )),
                OK
            );
            assert!(answer.os_version.starts_with(b"10.0.22000.0\0"));
            answer.verdict
        };
        assert_eq!([ask(1), ask(11), ask(13)], [0, 16, 16]);
        assert!(Library::open_already_loaded("nvcuda.dll").is_err());
        // Now the adapter is the built-in graphics.
        set_env("STANDIN_HIP_DEVICES", "gfx1201,gfx1036");
        assert_eq!((ask(1), game.init()), (4, Status::FEATURE_NOT_SUPPORTED));
        set_env("STANDIN_HIP_DEVICES", "gfx1201");
        set_env("HSA_OVERRIDE_GFX_VERSION", "12.0.1");
        assert_eq!((ask(1), game.init()), (4, Status::PLATFORM_ERROR));
        game.assert_logged("HSA_OVERRIDE_GFX_VERSION");
        assert_eq!(call!((game.shim.requirements)(null_mut(), null(), null_mut())), Status::INVALID_PARAMETER);
    });
}

#[test]
fn capabilities_are_the_cores_and_its_callback_runs_on_our_object() {
    installed("", |layout| {
        let (game, mut raw) = (Game::new(layout), null_mut());
        assert_eq!(call!((game.shim.capabilities)(&mut raw)), Status::NOT_INITIALIZED);
        for (fault, status) in [("unavailable", Status::FEATURE_NOT_SUPPORTED), ("outdated", Status::OUT_OF_DATE)] {
            set_env("STANDIN_NGX_FAULT", fault);
            assert_eq!((game.init(), game.held()), (status, [0; 4]));
        }
        game.assert_logged("the core has no DLSS: Available=0, FeatureInitResult=0xBAD00004");
        set_env("STANDIN_NGX_FAULT", "");
        assert_eq!(game.init(), OK);
        for give in [game.shim.capabilities, game.shim.parameters] {
            assert_eq!(call!(give(&mut raw)), OK);
            let object = call!(Parameters::from_raw(raw)).unwrap();
            let keys = [
                c"SuperSampling.Available",
                c"SuperSampling.NeedsUpdatedDriver",
                c"SuperSampling.MinDriverVersionMajor",
            ];
            assert_eq!(keys.map(|key| object.get::<i32>(key)), [1, 0, 512].map(Some));
            let callback = object.get::<Pointer>(c"DLSSOptimalSettingsCallback").unwrap().0;
            object.set(c"Width", 3840_u32);
            assert_eq!(call!(std::mem::transmute::<usize, extern "C" fn(*mut c_void) -> Status>(callback))(raw), OK);
            assert_eq!(object.get(c"OutWidth"), Some(1920_u32));
        }
        let first = raw;
        assert_eq!((call!((game.shim.parameters)(&mut raw)), raw), (OK, first), "there is one such object");
        let mut size = 1;
        assert_eq!((call!((game.shim.scratch_size)(1, raw, &mut size)), size), (OK, 0));
        let kept = game.parameters();
        kept.set(c"key", 1);
        assert_eq!(
            (game.shutdown(), kept.get::<i32>(c"key"), call!((game.shim.destroy)(kept.as_raw()))),
            (OK, None, OK)
        );
    });
}

#[test]
fn the_environment_wins_over_the_ini_whose_mistakes_are_logged() {
    installed("[DLSS]\nModel=M\nShowWatermark=on\nBiasMask=perhaps", |layout| {
        set_env("D4R_MODEL", "game");
        set_env("HIP_PATH", r"C:\another HIP");
        set_env("STANDIN_HIP_VERSION", "70260201");
        fs::remove_file(layout.dlss_beside_shim()).unwrap();
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 6);
        let feature =
            game.create(scene.size, scene.output_size, |to| to.set(c"DLSS.Hint.Render.Preset.Performance", 6));
        scene.assert_plays(&game, feature.unwrap(), 0);
        game.assert_core_heard("Disable.Watermark=0");
        game.assert_logged("d4r.ini, line 4, \"BiasMask=perhaps\": it must be true or false");
        game.assert_logged("warning: HIP 7.2.60201 leaks each shared buffer");
        game.assert_logged("nvngx_dlss.dll, which is missing");
        assert_eq!(std::env::var_os("HIP_PATH").unwrap(), r"C:\another HIP");
    });
}

#[test]
fn a_launcher_can_name_every_file_and_each_missing_one_is_named() {
    installed("[DLSS]\nModel=M", |layout| {
        layout.environment().into_iter().for_each(|(name, path)| set_env(name, path));
        set_env("D4R_ZLUDA_NATIVE_DIR", layout.native());
        let game = Game { shim: Shim::load(&dist("bin/d4r_nvngx.dll")).unwrap(), ..Game::new(layout.clone()) };
        let pixel = layout.native().join(r"gfx1201\pixel.hsaco");
        for file in
            [hip_runtime_in(&layout.hip_root()), pixel, layout.cuda(), layout.nvapi(), layout.dlss(), layout.core()]
        {
            let (away, name) = (file.with_extension("away"), file.file_name().unwrap().to_str().unwrap());
            fs::rename(&file, &away).unwrap();
            assert_eq!(game.init(), Status::PLATFORM_ERROR, "{name}");
            assert!(game.log().lines().last().unwrap().contains(name), "{name}: {}", game.log());
            fs::rename(&away, &file).unwrap();
        }
        set_env("D4R_NGX_CORE", "_nvngx.dll");
        assert_eq!(game.init(), Status::PLATFORM_ERROR);
        game.assert_logged("D4R_NGX_CORE must be an absolute path");
        set_env("D4R_NGX_CORE", layout.core());
        assert_eq!(game.init(), OK, "{}", game.log());
        let scene = Scene::usual(&game, 0);
        scene.assert_plays(&game, scene.feature(&game).unwrap(), 0);
    });
}
