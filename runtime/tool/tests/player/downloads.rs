//! `--from`: parts are found by their content, checked, and remembered.

use crate::pc::{KNOWN, PROVIDER, Pc, seven_zip, zip};
use crate::pe::{self, PE, Pe};

fn installed(pc: &Pc, file: &str) -> Vec<u8> {
    pc.read(&format!("{PROVIDER}/{file}"))
}

#[test]
fn the_downloads_become_a_provider_and_are_only_read() {
    let pc = Pc::new();
    let (before, everything) = (pc.tree("game"), pc.tree(""));
    pc.install("game --from dl --dry-run").gives(0, &["Nothing was changed"]);
    assert_eq!(pc.tree(""), everything, "a dry run remembers nothing either");

    let downloads = pc.tree("dl");
    pc.install("game --from dl").gives(
        0,
        &["OptiScaler.dll (takes providers)", "not the known hash of that version", "AMD's driver", "are remembered"],
    );
    let files = Vec::from_iter(pc.tree("game").into_iter().filter_map(|(path, file)| file.map(|_| path)));
    let expected = "Game.exe OptiScaler.ini ~/d4r.ini ~/native/d4r-kernels.txt ~/native/gfx1201/one.hsaco ~/nvapi64.dll \
        ~/nvngx.dll ~/nvngx_dlss.dll ~/vendor/_nvngx.dll ~/vendor/nvngx_dlss.dll ~/zluda/nvcuda.dll ~/zluda/zluda.dll \
        OptiScaler/plugins/d4r.asi d4r-backup/journal.json dxgi.dll";
    assert_eq!(files.join(" "), expected.replace('~', "OptiScaler/custom/d4r/dlss"));
    assert!(pc.read("game/dxgi.dll") == pe::stock("") && installed(&pc, "nvngx.dll") == b"bin/d4r_nvngx.dll");
    assert!(installed(&pc, "vendor/_nvngx.dll") == pe::core() && installed(&pc, "nvngx_dlss.dll") == pe::dlss(KNOWN));
    let ini = pc.text("game/OptiScaler.ini");
    assert!(ini.starts_with("; as it comes\r\n[Upscalers]\r\nDx12Upscaler=d4r\r\nDx11Upscaler=d4r\r\n"), "{ini}");
    for line in ["UseNtdllHooks=false", "LoadAsiPlugins=true", "RestoreComputeSignature=false", "RenderPresetForAll=0"]
    {
        assert!(ini.contains(line), "{ini}");
    }
    pc.doctor().gate("game", "pass", &["as dxgi.dll", "\"route\":\"provider\"", "16 layers"]);
    pc.install("game --from dl").gives(0, &["no file needs to change"]);
    pc.install("game").gives(0, &["no file needs to change"]);
    pc.assert_uninstalls_to(&before);
    assert_eq!(pc.tree("dl"), downloads);
}

#[test]
fn names_count_for_nothing_and_look_alikes_are_passed_over() {
    let pc = Pc::new();
    pc.remove("dl");
    let tracer = Pe { text: "zluda ZLUDA_LOG_DIR", exports: &["cuInit"], ..PE }.bytes();
    let nvidias = Pe { text: "NVIDIA Corporation", exports: &["cuInit"], ..PE }.bytes();
    let talker = Pe { text: "OptiScaler OptiPluginInit", original_name: Some("ReShade64.dll"), ..PE }.bytes();
    let plugin = Pe { text: "OptiScaler", exports: &["OptiPluginInit"], ..PE }.bytes();
    let inner = seven_zip(&[("a.txt", vec![7; 9000]), ("../../x/one", pe::stock(""))]);
    pc.write("dl/artefact.bin", zip(&[("old/OptiScaler.dll", pe::old_optiscaler()), ("inner.7z", inner)]));
    pc.write("dl/z (1).zip", zip(&[("a/nvcuda.dll", tracer), ("/b/two.dat", pe::zluda("")), ("nvcuda.dll", nvidias)]));
    let driver = seven_zip(&[("Display.Driver/a.dll", pe::program(&[])), ("Display.Driver/_nvngx.dll", pe::core())]);
    pc.write(
        "dl/617.14-desktop.exe",
        [Pe { text: "7z\u{BC}", ..PE }.bytes(), b"7z\xBC\xAF\x27\x1C".into(), driver].concat(),
    );
    pc.write("dl/a/b/c/three.DLL", pe::dlss(KNOWN));
    pc.write("dl/nvngx_dlssd.dll", pe::dlss([310, 9, 1, 0]));
    pc.write("dl/nvngx_dlss.dll", pe::dlss([311, 0, 0, 0]));
    pc.write("dl/A.dll", talker);
    pc.write("dl/A.asi", plugin);
    for file in ["nvcuda.dll", "d4r_nvngx.dll", "nvapi64.dll", "d4r.asi", "d4r.exe"] {
        pc.0.put(&d4r_harness::dist(&format!("bin/{file}")), &pc.0.path(&format!("dl/d4r/{file}")));
    }
    pc.install("game --from dl").gives(0, &["nvcuda.dll: by its content, it is not ZLUDA"]);
    assert!(pc.read("game/dxgi.dll") == pe::stock("") && installed(&pc, "zluda/zluda.dll") == pe::zluda(""));
    assert!(installed(&pc, "vendor/_nvngx.dll") == pe::core() && installed(&pc, "nvngx_dlss.dll") == pe::dlss(KNOWN));
    assert!(!pc.has("x") && !pc.has("dl/b"));
}

#[test]
fn all_that_is_missing_is_listed_at_once_with_the_reasons() {
    let pc = Pc::new();
    let (seven, zipped) = (pc.read("dl/OptiScaler_nightly.7z"), pc.read("dl/zluda-windows.zip"));
    pc.write("dl/OptiScaler_nightly.7z", &seven[..seven.len() - 30]);
    pc.write("dl/zluda-windows.zip", &zipped[..zipped.len() / 2]);
    pc.write("dl/stable.zip", zip(&[("OptiScaler.dll", pe::old_optiscaler())]));
    pc.write("dl/nvidia/_nvngx.dll", "<html>");
    pc.remove("dl/nvidia/nvngx_dlss.dll");
    pc.write("game/nvngx_dlss.dll", pe::dlss([3, 7, 10, 0]));
    let before = pc.tree("");
    pc.install("game --from dl").gives(
        2,
        &[
            "OptiScaler (--optiscaler): a nightly",
            "ZLUDA (--zluda): the Windows ZIP",
            "core (--ngx-core): _nvngx.dll 32.0.16.1714",
            "DLSS (--dlss): nvngx_dlss.dll 310.7.0",
            "OptiScaler_nightly.7z: it cannot be read",
            "zluda-windows.zip: it cannot be read",
            "OptiScaler.dll (too old for providers) is not used",
            "_nvngx.dll: it is not a DLL",
            "(version 3.7.10.0, and not a known hash) is not used",
        ],
    );
    pc.install("game --from nowhere").gives(2, &["`--from`:", "does not exist"]);
    assert_eq!(pc.tree(""), before);
}

#[test]
fn a_dll_with_no_readable_exports_is_judged_by_its_text_and_not_its_name() {
    let pc = Pc::new();
    pc.write("dl/zluda-windows.zip", zip(&[("nvcuda.dll", PE.bytes())]));
    pc.install("game --from dl").gives(2, &["by its content, it is not ZLUDA"]);
    pc.write("dl/a.dll", Pe { text: "ZLUDA", ..PE }.bytes());
    pc.install("game --from dl --dry-run").gives(0, &["a.dll (no hash"]);
    pc.write("dl/b.dll", pe::zluda(""));
    pc.install("game --from dl --dry-run").gives(0, &["b.dll (no hash"]);
}

#[test]
fn a_member_with_a_wrong_checksum_is_not_installed() {
    let pc = Pc::new();
    let mut archive = pc.read("dl/zluda-windows.zip");
    // The checksum, in the member's header and in the directory.
    for at in [14, memchr::memmem::find(&archive, b"PK\x01\x02").unwrap() + 16] {
        archive[at] ^= 1;
    }
    pc.write("dl/zluda-windows.zip", archive);
    pc.install("game --from dl").gives(2, &["ZLUDA (--zluda)", "zluda-windows.zip: it cannot be read"]);
}

#[test]
fn a_dll_that_is_cut_off_is_refused_wherever_it_comes_from() {
    let pc = Pc::new();
    let cut = |bytes: Vec<u8>, lost: usize| bytes[..bytes.len() - lost].to_vec();
    pc.write("sdk/bin/amdhip64_7.dll", pe::program(&[]));
    for (option, file, bytes) in [
        ("--zluda cut", "cut/nvcuda.dll", cut(pe::zluda(""), 1)),
        ("--optiscaler cut", "cut/OptiScaler.dll", cut(pe::stock(""), 3000)),
        ("--ngx-core cut", "cut/_nvngx.dll", cut(pe::core(), 100)),
        ("--dlss cut", "cut/nvngx_dlss.dll", pe::dlss(KNOWN)[..2000].into()),
        ("--hip sdk", "sdk/bin/amd_comgr_3.dll", cut(pe::program(&[]), 2000)),
    ] {
        pc.write(file, bytes);
        pc.install(&format!("game --from dl {option}")).gives(1, &["it is cut short, at"]);
    }
    pc.write("dl/zluda-windows.zip", zip(&[("nvcuda.dll", cut(pe::zluda(""), 1))]));
    pc.write("dl/nvidia/_nvngx.dll", Pe { machine: pe::X86, ..PE }.bytes());
    pc.install("game --from dl").gives(2, &["nvcuda.dll: it is cut short", "_nvngx.dll: it is not a DLL for 64-bit"]);
    assert_eq!(pc.tree("game").len(), 1);
}

#[test]
fn the_games_dlss_is_taken_if_its_version_is_known() {
    let pc = Pc::new();
    let own = "game/Engine/Plugins/Runtime/Nvidia/DLSS/Binaries/ThirdParty/Win64/NVNGX_DLSS.dll";
    pc.write(own, pe::dlss([3, 1, 0, 0]));
    let (pc, before) = pc.installed();
    assert!(installed(&pc, "vendor/nvngx_dlss.dll") == pe::dlss(KNOWN));
    pc.assert_uninstalls_to(&before);

    pc.remove("dl/nvidia/nvngx_dlss.dll");
    pc.write(own, pe::dlss([310, 9, 1, 0]));
    let (pc, before) = pc.installed();
    assert!(installed(&pc, "vendor/nvngx_dlss.dll") == pe::dlss([310, 9, 1, 0]));
    pc.assert_uninstalls_to(&before);
}

#[test]
fn the_next_game_needs_no_downloads() {
    let (pc, _) = Pc::new().installed();
    pc.remove("dl");
    pc.write("next/Next.exe", pe::program(&[]));
    pc.install("next").gives(0, &["ZLUDA remembered"]);
    assert!(pc.read("next/dxgi.dll") == pe::stock("") && pc.text("next/OptiScaler.ini").starts_with("; as it comes"));

    // A new download replaces the remembered one, unless it is worse.
    pc.write("dl/new.zip", zip(&[("nvcuda.dll", pe::zluda("2")), ("nvngx_dlss.dll", pe::dlss([311, 0, 0, 0]))]));
    pc.install("game --from dl/new.zip")
        .gives(0, &["update OptiScaler/custom/d4r/dlss/zluda/zluda.dll", "is not used"]);
    pc.install("next").gives(0, &["no file needs to change"]);
    pc.run("uninstall next").gives(0, &[]);
    pc.install("next").gives(0, &["DLSS remembered (version 310.7.0.0"]);
    assert!(pc.read("next/OptiScaler/custom/d4r/dlss/zluda/zluda.dll") == pe::zluda("2"));
    assert_eq!(pc.tree("data/d4r/parts").len(), 6, "four parts, OptiScaler's settings and the list");

    pc.install("game --from dl --force").gives(0, &["may give a wrong picture"]);
    pc.install("game").gives(0, &["no file needs to change"]);
}

#[test]
fn a_damaged_part_is_repaired_from_memory_and_a_damaged_memory_is_named() {
    let (pc, _) = Pc::new().installed();
    pc.write(&format!("{PROVIDER}/zluda/zluda.dll"), pe::zluda("flipped"));
    pc.remove(&format!("{PROVIDER}/vendor"));
    pc.write("game/dxgi.dll", &pe::stock("")[..900]);
    pc.doctor().gate("game", "fail", &["is missing"]);
    pc.install("game").gives(0, &["replace OptiScaler/custom/d4r/dlss/zluda/zluda.dll"]);
    pc.doctor().gate("game", "pass", &[]);

    pc.write("next/Next.exe", "");
    pc.write(&format!("data/d4r/parts/{}", d4r_tool::dist::Sha256::of(&pe::core())), "x");
    pc.install("next").gives(2, &["also needs: NVIDIA's core", "remembered file of NVIDIA's core has changed"]);
    pc.write("data/d4r/parts/parts.json", "{");
    pc.install("next").gives(2, &["parts.json: it is damaged"]);
    pc.install("next --from dl").gives(0, &["are remembered"]);
    pc.write("data/d4r/parts/parts.json", r#"{"format": 2}"#);
    pc.install("next --from dl").gives(0, &["not remembered", "needs a later d4r"]);
    assert_eq!(pc.text("data/d4r/parts/parts.json"), r#"{"format": 2}"#);
}

#[test]
fn a_list_of_remembered_parts_in_format_1_opens() {
    let pc = Pc::new();
    let hash = d4r_tool::dist::Sha256::of(&pe::zluda("kept"));
    pc.write(&format!("data/d4r/parts/{hash}"), pe::zluda("kept"));
    pc.write("data/d4r/parts/parts.json", format!(r#"{{"format": 1, "parts": {{"zluda": {{"sha256": "{hash}"}}}}}}"#));
    pc.remove("dl/zluda-windows.zip");
    let (pc, _) = pc.installed();
    assert!(installed(&pc, "zluda/zluda.dll") == pe::zluda("kept"));
}
