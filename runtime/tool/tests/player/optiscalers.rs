//! An OptiScaler that is there already, and the names that one can have.

use crate::pc::{PROVIDER, Pc, zip};
use crate::pe::{self, PE, Pe};

const OWN: &str = "[Upscalers]\nDx12Upscaler=xess\n[Menu]\nScale=2\n";

#[test]
fn one_that_takes_providers_is_used_under_any_name() {
    for (dll, ini) in [
        ("WinMM.dll", "OptiScaler.ini"),
        ("xinput1_3.dll", "OptiScaler.ini"),
        ("plugins/OptiScaler.asi", "plugins/OptiScaler.ini"),
    ] {
        let pc = Pc::new();
        pc.write(&format!("game/{dll}"), pe::stock("mine"));
        pc.write(&format!("game/{ini}"), OWN);
        let (pc, before) = pc.installed();
        assert!(pc.read(&format!("game/{dll}")) == pe::stock("mine") && !pc.has("game/dxgi.dll"));
        // A new `OptiScaler` folder would become its home, and hide its own libraries.
        assert!(
            pc.has("game/custom/d4r/dlss/nvngx.dll") && pc.has("game/plugins/d4r.asi") && !pc.has("game/OptiScaler")
        );
        assert!(pc.text(&format!("game/{ini}")).contains("Dx12Upscaler=d4r\nDx11Upscaler=d4r\n[Menu]\nScale=2"));
        pc.doctor().gate("game", "pass", &[dll]);
        pc.assert_uninstalls_to(&before);
    }
}

#[test]
fn one_that_is_too_old_is_named_and_a_newer_takes_its_name() {
    for name in ["version.dll", "xinput1_3.dll"] {
        let pc = Pc::new();
        pc.write(&format!("game/{name}"), pe::old_optiscaler());
        pc.install("game --from dl/nvidia").gives(2, &[&format!("{name} (too old for providers) is not used")]);
        let (pc, before) = pc.installed();
        assert!(pc.read(&format!("game/{name}")) == pe::stock("") && !pc.has("game/dxgi.dll"));
        pc.install("game --as dxgi.dll").gives(1, &["as a second one; uninstall first"]);
        pc.assert_uninstalls_to(&before);
    }
}

#[test]
fn a_second_one_is_named_by_install_and_fails_the_doctor() {
    let (pc, _) = Pc::new().installed();
    pc.write("game/winmm.dll", pe::old_optiscaler());
    pc.install("game").gives(0, &["winmm.dll is a second OptiScaler beside dxgi.dll"]);
    pc.doctor().gate("game", "fail", &["winmm.dll is a second OptiScaler"]);
    pc.install("game --as version.dll").gives(2, &["has an OptiScaler as winmm.dll"]);

    // No game loads this name, and the others only speak of OptiScaler.
    pc.remove("game/winmm.dll");
    pc.write("game/OptiScaler.dll", pe::stock(""));
    pc.write("game/fakenvapi.dll", pe::old_optiscaler());
    pc.write("game/winmm.dll", Pe { text: "OptiScaler", original_name: Some("SpecialK64.dll"), ..PE }.bytes());
    pc.doctor().gate("game", "pass", &[]);
}

#[test]
fn other_names_are_offered_and_a_name_can_change() {
    let pc = Pc::new();
    pc.write("game/dxgi.dll", "a shader mod");
    let before = pc.tree("game");
    pc.install("game --from dl").gives(0, &["another mod's", "`--as NAME` with one of version.dll, winmm.dll"]);
    pc.install("game --as Version.dll").gives(0, &["add version.dll", "restore dxgi.dll"]);
    pc.install("game").gives(0, &["no file needs to change"]);
    pc.doctor().gate("game", "pass", &["as version.dll"]);
    pc.remove("game/version.dll");
    pc.install("game").gives(0, &["add version.dll"]);
    pc.install("game --as ../evil.dll").gives(2, &["possible values: dxgi.dll, winmm.dll"]);
    pc.assert_uninstalls_to(&before);
}

#[test]
fn the_provider_follows_optiscalers_home() {
    for (keys, provider, plugin) in [
        ("[Libraries]\nOptiDllPath=.\\Mods\\opti\\", "mods/Opti", "mods/Opti/plugins"),
        ("[Libraries]\nOptiDllPath=nowhere", ".", "plugins"),
        ("[Libraries]\nOptiDllPath=auto\n[Plugins]\nPath=mods", "OptiScaler", "mods"),
    ] {
        let pc = Pc::new();
        ["game/mods/Opti/a.txt", "game/OptiScaler/libxess.dll"].into_iter().for_each(|file| pc.write(file, ""));
        pc.write("game/dxgi.dll", pe::stock("mine"));
        pc.write("game/OptiScaler.ini", keys);
        let (pc, before) = pc.installed();
        assert!(
            pc.has(&format!("game/{provider}/custom/d4r/dlss/nvngx.dll")) && pc.has(&format!("game/{plugin}/d4r.asi"))
        );
        pc.doctor().gate("game", "pass", &[]);
        pc.assert_uninstalls_to(&before);
    }
    let pc = Pc::new();
    for outside in ["..\\shared", "C:\\OptiScaler", "\\\\host\\share"] {
        pc.write("game/OptiScaler.ini", format!("[Libraries]\nOptiDllPath={outside}"));
        pc.install("game --from dl").gives(1, &["leads out of the executable's folder"]);
    }
    pc.write("game/OptiScaler.ini", "[Libraries]\nOptiDllPath=\"mods\"");
    pc.install("game --from dl --dry-run").gives(0, &["OptiDllPath=\"mods\" in OptiScaler.ini is no folder"]);
    pc.write("game/OptiScaler.ini", "[Plugins]\nPath=..\\plugins");
    pc.install("game --from dl").gives(0, &["plugin is left out"]);
    pc.doctor().gate("game", "warn", &["will not load d4r's plugin"]);
}

#[test]
fn a_home_that_has_moved_is_noticed_and_the_installation_follows() {
    let pc = Pc::new();
    pc.write("game/dxgi.dll", pe::stock("mine"));
    pc.write("game/plugins/other.asi", "");
    pc.install("game --from dl --model M").gives(0, &["will also load", "other.asi"]);
    pc.write("game/OptiScaler/libxess.dll", "");
    pc.doctor().gate(
        "game",
        "fail",
        &["looks for the provider in OptiScaler/custom/d4r/dlss, but it lies in custom/d4r/dlss"],
    );
    pc.install("game").gives(0, &[]);
    pc.doctor().gate("game", "pass", &[]);
    assert!(!pc.has("game/custom") && pc.text(&format!("{PROVIDER}/d4r.ini")).contains("Model=M"));
}

#[test]
fn ours_is_updated_by_a_download_or_by_the_player() {
    let (pc, _) = Pc::new().installed();
    pc.write("new.zip", zip(&[("OptiScaler.dll", pe::stock("2"))]));
    pc.install("game --from new.zip").gives(0, &["update dxgi.dll"]);
    pc.write("game/dxgi.dll", pe::stock("3"));
    pc.doctor().gate("game", "pass", &[]);
    pc.install("game").gives(0, &["no file needs to change"]);
    pc.write("game/dxgi.dll", pe::old_optiscaler());
    pc.doctor().gate("game", "fail", &["too old for providers"]);
}

#[test]
fn settings_that_the_menu_has_saved_are_checked_and_lose_only_our_keys() {
    let pc = Pc::new();
    pc.write("game/dxgi.dll", pe::stock("mine"));
    pc.write("game/OptiScaler.ini", OWN);
    let (pc, _) = pc.installed();
    let saved = pc.text("game/OptiScaler.ini").replace("Scale=2", "Scale=3").replace("=nofg", "=auto");
    pc.write(
        "game/OptiScaler.ini",
        saved.replace("Dx12Upscaler=d4r", "Dx12Upscaler=fsr21").replace("Hooks=false", "Hooks=auto"),
    );
    pc.doctor().gate("game", "fail", &["Dx12Upscaler=d4r, and has fsr21", "UseNtdllHooks=false"]);
    pc.write("game/OptiScaler.ini", saved);
    pc.doctor().gate("game", "pass", &[]);
    pc.run("uninstall game").gives(0, &["with your changes and without d4r's"]);
    let ini = pc.text("game/OptiScaler.ini");
    assert!(
        ini.starts_with("[Upscalers]\nDx12Upscaler=xess\nDx11Upscaler=auto\n[Menu]\nScale=3") && !ini.contains("false"),
        "{ini}"
    );
}

#[test]
fn a_parked_copy_is_only_a_source_and_an_odd_name_gets_a_warning() {
    for name in ["dxgi - Copy.dll", "dxgi_old.dll", "winmm2.dll", "OptiScaler.dll"] {
        let pc = Pc::new();
        pc.write(&format!("game/{name}"), pe::stock("mine"));
        let (pc, before) = pc.installed();
        assert!(pc.read("game/dxgi.dll") == pe::stock("mine"));
        pc.doctor().gate("game", "pass", &["as dxgi.dll"]);
        pc.assert_uninstalls_to(&before);
    }
    let pc = Pc::new();
    pc.write("game/mod.dll", pe::stock("mine"));
    pc.install("game --from dl").gives(0, &["nothing shows that the game loads mod.dll"]);
}

#[test]
fn what_is_passed_over_or_turned_off_is_named() {
    let pc = Pc::new();
    pc.write("game/dxgi.dll", pe::stock("mine"));
    pc.write("game/OptiScaler.ini", "[FrameGen]\nEnabled=true\n[DLSS]\nRenderPresetForAll=13");
    let words = ["the game has your own OptiScaler", "Enabled in OptiScaler.ini changes from true", "from 13 to 0"];
    pc.install("game --from dl").gives(0, &words);
    assert!(!pc.install("game").gives(0, &[]).err.contains("OptiScaler"));
}

#[test]
fn saved_settings_that_d4r_had_added_name_no_provider_afterwards() {
    let (pc, _) = Pc::new().installed();
    pc.write("game/OptiScaler.ini", pc.text("game/OptiScaler.ini") + "[Menu]\r\nScale=3");
    pc.run("uninstall game").gives(0, &[]);
    assert!(pc.text("game/OptiScaler.ini").ends_with("Scale=3") && !pc.text("game/OptiScaler.ini").contains("d4r"));
}
