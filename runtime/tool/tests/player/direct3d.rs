//! The gates that need Direct3D 12, on Wine's, with the shipped DLLs.

use std::fs;
use std::process::Command;

use d4r_harness::{dist, output_of, standin};

use crate::machine::{Machine, dll, dlss};

const NVIDIA: &str = "--ngx-core nvidia --dlss nvidia --size 128x128";

fn machine() -> Machine {
    Machine::with_hip("gfx1036,gfx1201").with_zluda().with_dlss()
}

#[test]
fn the_whole_chain_passes_and_the_zip_has_nothing_of_nvidias() {
    // No code object stands in for the translations, so the pictures agree only if the layers do not show.
    let machine = machine().env("STANDIN_NGX_FAULT", "no-blue");
    let captures = machine.path("captures");
    let machine = machine.env("D4R_CUDA_REPLAY_DUMP_DIR", &captures);
    let run = machine.doctor(&format!("--only files,adapters,maps,pixels,translated --model M {NVIDIA}"));
    run.gives(0, &["The frames ran, but not on a real card"]);
    run.gate("files", "pass", &["310.7.0.0"]);
    run.gate("maps", "pass", &["left 0 more handles open, and 0 MiB less free"]);
    run.gate("frames", "pass", &["\"native_launches\":40", "\"translated_launches\":0"]);
    run.gate("translated", "pass", &["\"native_launches\":0", "\"translated_launches\":40", "agree"]);

    let files = run.zip();
    let preview = png::Decoder::new(std::io::Cursor::new(&files["frames/frame-4.png"])).read_info().unwrap();
    assert_eq!(preview.info().size(), (128, 128));
    assert!(files.contains_key("frames/d4r_nvngx.log") && !captures.exists());
    for (name, bytes) in files {
        assert!([".json", ".txt", ".log", ".png"].iter().any(|end| name.ends_with(end)), "{name}");
        assert!(![".entry", "Quill"].iter().any(|text| String::from_utf8_lossy(&bytes).contains(text)), "{name}");
    }
}

#[test]
fn each_fault_of_sharing_has_its_verdict() {
    let with = |fault| machine().env("STANDIN_HIP_FAULT", fault).doctor("--only maps");
    with("leak").gate("maps", "warn", &["left 64 more handles open, and 256 MiB less free", "TheRock"]);
    with("lost-signal").gate("interop", "fail", &["the shared fence was still at 1 and not at 2"]);
    let run = machine().env("STANDIN_HIP_FAIL", "hipImportExternalMemory").doctor("--only maps");
    run.gate("interop", "fail", &["hipImportExternalMemory"]);
    machine().env("STANDIN_HIP_FAULT", format!("flip:{}", 259 * 17 * 8)).doctor("--only pixels").gate(
        "pixels",
        "fail",
        &["colour in R32G32B32A32_FLOAT is wrong from pixel 0, 0 on"],
    );
}

#[test]
fn a_shim_that_is_not_one_or_splits_nothing_fails_its_gate() {
    let machine = Machine::bare();
    machine.dist_with("dist", &["d4r_nvngx.dll"]);
    machine.write("dist/bin/d4r_nvngx.dll", dll(""));
    machine.doctor("--dist dist --only lists").gate("lists", "fail", &["NVSDK_NGX_D3D12_Init"]);
    machine.put(&standin("standin_shim"), &machine.path("dist/bin/d4r_nvngx.dll"));
    machine.doctor("--dist dist --only lists").gate("lists", "fail", &["round 1: the parts did not each run once"]);
}

#[test]
fn a_system_without_dxgi_fails_its_gate() {
    // Wine withholds a DLL from the programs of one name, so no other test is touched.
    let key = r"HKCU\Software\Wine\AppDefaults\without-dxgi.exe\DllOverrides";
    output_of(Command::new("reg").args(["add", key, "/v", "dxgi", "/d", "", "/f"]));
    let machine = Machine::bare();
    machine.put(&dist("bin/d4r.exe"), &machine.path("without-dxgi.exe"));
    let mut command = Command::new(machine.path("without-dxgi.exe"));
    let run = machine.finish(command.args(["doctor", "--only", "system", "--out"]).arg(machine.path("out")));
    run.gives(1, &["FAIL system", "remedy:"]).gate("system", "fail", &["dxgi.dll"]);
}

#[test]
fn on_a_laptop_the_card_is_matched_and_the_games_adapter_is_a_warning() {
    let run = machine().env("STANDIN_HIP_D3D12", "laptop").doctor("--only adapters,interop");
    run.gate("adapters", "warn", &["HIP device 1 is found", "games start on Integrated (stand-in), not on llvmpipe"]);
    run.gate("interop", "pass", &["llvmpipe"]);
}

#[test]
fn a_compiler_from_another_hip_is_a_warning() {
    let with = |compiler: &str| {
        let machine = Machine::with_hip("gfx1201");
        machine.write(compiler, dll(""));
        let compiler = machine.path(compiler);
        machine.env("STANDIN_HIP_COMPILER", compiler).doctor("--only runtime")
    };
    with(r"hip\bin\amd_comgr0702.dll").gate("runtime", "pass", &[]);
    with(r"sdk\bin\amd_comgr0702.dll").gate("runtime", "warn", &["two HIP installations are mixed", "amd_comgr0702"]);
}

#[test]
fn each_fault_of_dlss_has_its_verdict() {
    let with = |fault, line| machine().env("STANDIN_NGX_FAULT", fault).doctor(&format!("--only {line} {NVIDIA}"));
    with("unavailable", "ngx").gate("ngx", "fail", &["the core has no DLSS"]);
    with("flat", "frames --model E").gate("frames", "fail", &["frame 1 is one flat colour"]);
    with("drift", "frames --model E").gate("frames", "fail", &["frame 1 differs between the two orders"]);
    with("nan", "frames --model E").gate("frames", "fail", &["frame 1 has 1 pixels that are not finite"]);
    let crashing = machine().env("STANDIN_NGX_FAULT", "crash:EvaluateFeature");
    let run = crashing.doctor(&format!("--only frames --model E {NVIDIA}"));
    run.gate("frames", "fail", &["crashed with 0xC0000005 while evaluating frame 1"]);
    assert!(run.folder("frames").join("crash.dmp").exists() && !run.zip().contains_key("frames/crash.dmp"));
    with("", "translated --model M").gate("translated", "fail", &["native and translated frames differ"]);
}

#[test]
fn an_installed_game_is_tested_as_it_stands() {
    let machine = machine();
    machine.write("game/Game.exe", "");
    machine.write("OptiScaler.dll", dll("OptiScaler d4r_WindowsBackendVersion"));
    let mut install = machine.command();
    install
        .args("install game --optiscaler . --ngx-core nvidia --dlss nvidia --zluda".split(' '))
        .arg(standin("standin_zluda"));
    machine.finish(&mut install).gives(0, &[]);
    let run = machine.doctor("--game game --only game,frames --size 128x128");
    run.gives(0, &["16 layers are listed", "44 native launches and 0 translated"]);
    assert!(run.zip().contains_key("played/d4r.ini"));

    fs::write(machine.path("game/d4r/native/d4r-kernels.txt"), "").unwrap();
    machine.write("game/OptiScaler.ini", "[Hotfix]\nExtendedStateRestore=true");
    machine.write("game/d4r/d4r.ini", "[DLSS]\nModel=M");
    let run = machine.doctor("--game game --only game,frames --size 128x128");
    run.gate("game", "fail", &["lacks [Upscalers] Dx12Upscaler=dlss", "ExtendedStateRestore=false", "will be slow"]);
    run.gate("frames", "fail", &["0 launches of model M were native, not 40"]);

    machine.write("nvidia/nvngx_dlss.dll", dlss([311, 0, 0, 0]));
    machine.doctor(&format!("--only frames {NVIDIA}")).gate("frames", "fail", &["its version is 311.0.0.0", "--force"]);
}
