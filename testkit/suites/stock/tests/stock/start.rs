//! From the downloads to the first frame.

use std::fs;

use crate::game::{as_the_game, export, is_loaded, load};
use crate::pc::{PROVIDER, Pc};
use crate::scene::{Renderer, Shown};

#[test]
fn the_downloads_play_from_the_first_frame_and_the_doctor_counts_them() {
    as_the_game(|ngx| {
        assert!(export::<fn()>(ngx.0, c"NVSDK_NGX_CUDA_Init").is_none());
        let mut renderer = Renderer::new(ngx.init());
        assert!(!is_loaded("amdhip64_7.dll"), "the plugin starts no HIP");
        // Only with the plugin has the shim seen the first list from its start.
        renderer.binds_again = false;
        assert_eq!([renderer.play(), renderer.play()], [Shown::Dlss, Shown::Dlss]);
        assert_eq!(load("nvapi64.dll"), ngx.0, "the game keeps OptiScaler's NVAPI");
    });
    let pc = Pc::installed("M", "");
    pc.doctor("provider,played", 0).has(&["the plugin hands it a new device", "not run in this game yet"]);
    pc.play().has(&["loaded the plugin", "dlss\\nvngx.dll"]).lacks("NvAPI_");
    pc.core().has(&["Init driver app=0xabc", "Create Quality preset=13"]);
    pc.log(&format!("{PROVIDER}/d4r_nvapi.log")).has(&["NvAPI_GPU_GetArchInfo"]);
    pc.log(&format!("{PROVIDER}/d4r_cuda.log")).has(&["rrlite_enc1_4x4"]).lacks("is translated");
    pc.doctor("played,frames", 0).has(&["PASS played DLSS ran 2 frames", "40 native launches"]);

    pc.d4r(&["uninstall", "A Gäme"], 0);
    let left = fs::read_dir(pc.path("A Gäme")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(left), ["Game.exe", "Plugins"]);
}

#[test]
fn without_the_plugin_the_open_list_is_taken_up() {
    as_the_game(|ngx| {
        let mut renderer = Renderer::new(ngx.init());
        assert_eq!([(); 3].map(|()| renderer.play()), [Shown::Dlss, Shown::Dlss, Shown::Dlss]);
    });
    let pc = Pc::installed("E", "");
    fs::remove_file(pc.path("A Gäme/OptiScaler/plugins/d4r.asi")).unwrap();
    pc.play().lacks("loaded the plugin");
    pc.doctor("game,played", 0).has(&["will not load d4r's plugin", "DLSS ran 3 frames"]);
}

#[test]
fn the_loads_get_past_each_kind_of_hook() {
    as_the_game(|ngx| {
        assert_eq!(Renderer::new(ngx.init_project()).play(), Shown::Dlss);
        assert_eq!(load("nvapi64"), ngx.0);
    });
    let pc = Pc::installed("E", "");
    for (from, to) in
        [("UseNtdllHooks=false", "UseNtdllHooks=auto"), ("HookOriginalNvngxOnly=true", "HookOriginalNvngxOnly=auto")]
    {
        pc.edit_settings(from, to);
        pc.play().has(&["nvngx.dll with OptiScaler", "the stand-in core starts"]).lacks("NvAPI_");
    }
    pc.core().has(&["0F71CA1E-5CA1-E42A-AC1E-5CA1E0A11E55"]);
}

#[test]
fn a_hip_that_gives_no_luid_plays_and_passes_the_doctor() {
    as_the_game(|ngx| assert_eq!(Renderer::new(ngx.init()).play(), Shown::Dlss));
    let pc = Pc::installed("E", "").with("STANDIN_HIP_NO_LUID", "1");
    pc.play();
    pc.doctor("adapters,interop", 0).has(&["though HIP gives no LUID", "PASS interop"]);
}

#[test]
fn a_substitute_does_not_go_unnoticed() {
    as_the_game(|ngx| assert_eq!(Renderer::new(ngx.init()).play(), Shown::Untouched));
    let pc = Pc::installed("E", "").with("STANDIN_NGX_FAULT", "unavailable");
    pc.start_game().has(&["chose the substitute FSR"]);
    pc.doctor("played", 1).has(&["DLSS did not run", "took another upscaler", "the core has no DLSS"]);

    let pc = pc.with("STANDIN_NGX_FAULT", "refuse:CreateFeature");
    pc.start_game().has(&["chose the substitute FSR"]);
    pc.doctor("played", 1).has(&["took another upscaler; the log says: CreateFeature"]);

    // The menu has saved the substitute.
    pc.edit_settings("Dx12Upscaler=d4r", "Dx12Upscaler=fsr21");
    pc.start_game().lacks("loaded the provider");
    pc.doctor("game,played", 1).has(&["and has fsr21", "never called d4r"]);
}

#[test]
fn under_another_name_the_shim_would_lose_to_its_neighbour() {
    as_the_game(|ngx| assert_eq!(Renderer::new(ngx.init()).play(), Shown::Untouched));
    let pc = Pc::installed("E", "");
    fs::rename(pc.path(PROVIDER).join("nvngx.dll"), pc.path(PROVIDER).join("shim.dll")).unwrap();
    pc.start_game().has(&["dlss\\nvapi64.dll", "chose the substitute"]);
    pc.doctor("game,played", 1).has(&["nvngx.dll is missing", "DLSS did not run"]);
}
