//! An install can always be undone, byte for byte.

use std::fs;

use d4r_harness::dist;
use d4r_tool::dist::Sha256;

use crate::game::*;
use crate::machine::{dll, dlss};

#[test]
fn an_unreal_game_gets_the_layout_and_is_restored() {
    let player = Player::new();
    player.0.write(&format!("{TOP}/EasyAntiCheat/Settings.json"), "");
    let (before, supplies) = (player.tree(), tree(&player.0.path("nvidia")));
    let plan = [
        "replace DXGI.dll, which is backed up",
        "add D4R/_nvngx.dll",
        "add 2 of the kernels",
        "another mod's",
        "anti-cheat",
    ];
    player.run("install", &format!("{SUPPLIES} --dry-run")).gives(0, &plan).gives(0, &["Nothing was changed"]);
    assert_eq!(player.tree(), before);

    player.run("install", &format!("{SUPPLIES} --model m")).gives(0, &plan);
    let files = Vec::from_iter(tree(&player.file("D4R")).into_iter().filter_map(|(path, file)| file.map(|_| path)));
    let expected = "_nvngx.dll d4r.ini hip/bin/amd_comgr_3.dll hip/bin/amdhip64_7.dll hip/bin/msvcrt.dll native/d4r-kernels.txt \
        native/gfx1201/fast/rrlite_enc1_4x4.hsaco native/gfx1201/pixel.hsaco notes.txt nvapi64.dll nvngx_dlss.dll \
        vendor/_nvngx.dll vendor/nvngx_dlss.dll zluda/nvcuda.dll zluda/zluda.dll";
    assert_eq!(files.join(" "), expected);
    assert!(player.read("D4R/_nvngx.dll") == fs::read(dist("bin/d4r_nvngx.dll")).unwrap());
    assert!(
        player.read("D4R/zluda/zluda.dll") == dll("zluda/nvcuda.dll")
            && player.read("D4R/vendor/nvngx_dlss.dll") == dlss([310, 7, 0, 0])
    );
    let list = String::from_utf8(player.read("D4R/native/d4r-kernels.txt")).unwrap();
    assert_eq!(d4r_ptx::KernelList::parse(&list).unwrap().iter().count(), 16);
    assert!(String::from_utf8(player.read("D4R/d4r.ini")).unwrap().contains("\r\nModel=M\r\n"));

    let ini = d4r_settings::ini::Text::decode(&player.read("optiscaler.INI")).unwrap();
    let text = String::from_utf8(ini.bytes).unwrap();
    assert_eq!(player.read("optiscaler.INI"), utf16(&text));
    assert!(
        text.starts_with("; mine, ü\r\n[dlss]\r\nenabled = true\r\nOther=1\r\nAllowExternalBackend=true\r\n"),
        "{text}"
    );
    for lines in [
        "Override=true\r\nRenderPresetForAll=0\r\n\r\n[Menu]\r\nScale=2\r\n",
        "\\binaries\\WIN64\\d4r\r\n",
        "\\d4r\\vendor\r\n",
        "FGInput=nofg",
    ] {
        assert!(text.contains(lines), "{text}");
    }
    assert_eq!((text.matches('=').count(), text.matches('\n').count()), (19, text.matches("\r\n").count()));

    player.run("install", "--dist dist").gives(0, &["no file needs to change"]);
    player.write("D4R/d4r_nvngx.log", "played");
    player.write("OptiScaler.log", "played");
    player.protect("D4R/nvapi64.dll");
    player.run("uninstall", "").gives(0, &["restore DXGI.dll", "remove OptiScaler.log"]);
    assert_eq!((player.tree(), tree(&player.0.path("nvidia"))), (before, supplies));
    player.run("uninstall", "").gives(1, &["d4r is not installed here"]);
}

#[test]
fn a_run_that_is_killed_at_any_step_is_undone_or_finished_by_the_next() {
    let player = Player::new();
    player.shrink();
    let before = player.tree();
    let restores = |what: &str, nth| {
        assert!(!player.cut_off(None, usize::MAX));
        assert_eq!(player.tree(), before, "{what} was cut off at {nth}");
    };
    player.cut_off(Some("K"), usize::MAX);
    let installed = Vec::from_iter(player.tree().into_iter().filter(|(path, _)| !path.contains("d4r-backup")));
    restores("nothing", 0);

    let mut steps = 0;
    while player.cut_off(Some("K"), steps) {
        restores("an install", steps);
        player.cut_off(Some("K"), steps);
        player.cut_off(Some("K"), usize::MAX);
        assert!(
            Vec::from_iter(player.tree().into_iter().filter(|(path, _)| !path.contains("d4r-backup"))) == installed,
            "{steps}"
        );
        restores("a repeated install", steps);
        steps += 1;
    }
    assert!(steps > 40, "{steps}");
    for nth in (0..).take_while(|&nth| player.cut_off(None, nth)) {
        restores("an uninstall", nth);
        player.cut_off(Some("K"), usize::MAX);
    }

    // The second install changes three files, and drops one.
    for nth in 0.. {
        player.0.write("zluda/nvcuda.dll", tiny_dll("old"));
        player.0.write("sdk/bin/hiprtc0702.dll", tiny_dll(""));
        player.cut_off(Some("K"), usize::MAX);
        player.0.write("zluda/nvcuda.dll", tiny_dll("new"));
        fs::remove_file(player.0.path("sdk/bin/hiprtc0702.dll")).unwrap();
        let was_cut = player.cut_off(Some("M"), nth);
        assert!(
            was_cut
                || nth > 10
                    && player.read("D4R/zluda/zluda.dll") == tiny_dll("new")
                    && !player.file("D4R/hip/bin/hiprtc0702.dll").exists()
        );
        restores("a second install", nth);
        if !was_cut {
            break;
        }
    }
}

/// A limit on the size of files stands for the full disk. Unless its signal is ignored, it kills the process.
#[cfg(unix)]
#[test]
fn a_full_disk_changes_nothing_and_a_kill_while_writing_leaves_only_drafts() {
    let player = Player::new();
    let before = player.tree();
    let limited = |trap| {
        let script = format!("{trap} ulimit -c 0 -f 64; exec \"$0\" install \"$1\" {SUPPLIES}");
        player.0.finish(std::process::Command::new("bash").current_dir(player.0.path("")).args([
            "-c",
            &script,
            env!("CARGO_BIN_EXE_d4r"),
            TOP,
        ]))
    };
    limited("trap '' XFSZ;").gives(1, &["error: cannot write", "File too large"]);
    assert_eq!(player.tree(), before);
    limited("").gives(-1, &[]);
    assert_ne!(player.tree(), before);
    player.run("uninstall", "").gives(0, &[]);
    assert_eq!(player.tree(), before);
}

#[test]
fn a_file_that_was_updated_since_is_kept_and_so_is_the_one_before() {
    let player = Player::new();
    player.run("install", SUPPLIES).gives(0, &[]);
    player.write("DXGI.dll", "the game's update");
    player.write("D4R/d4r.ini", "[DLSS]\nModel=E");
    player
        .run("uninstall", "")
        .gives(0, &["keep DXGI.dll, which is not as d4r left it", "kept as DXGI.dll.before-d4r"]);
    let files =
        ["DXGI.dll", "DXGI.dll.before-d4r", "D4R/d4r.ini"].map(|name| String::from_utf8(player.read(name)).unwrap());
    assert_eq!(files, ["the game's update", "a shader mod", "[DLSS]\nModel=E"]);

    player.run("install", SUPPLIES).gives(0, &[]);
    player.write("DXGI.dll", "another update");
    player.run("install", SUPPLIES).gives(0, &["replace DXGI.dll"]);
    player.run("uninstall", "").gives(0, &["restore DXGI.dll"]);
    let files =
        ["DXGI.dll", "DXGI.dll.before-d4r-2", "D4R/d4r.ini"].map(|name| String::from_utf8(player.read(name)).unwrap());
    assert_eq!(files, ["another update", "the game's update", "[DLSS]\nModel=E"]);
    assert!(!player.file("d4r-backup").exists());
}

#[test]
fn a_repair_does_not_make_the_damage_the_original_and_a_lost_backup_is_named() {
    let player = Player::new();
    let before = player.tree();
    player.run("install", SUPPLIES).gives(0, &[]);
    player.write("DXGI.dll", &player.read("DXGI.dll")[..100]);
    player.write("D4R/nvapi64.dll", "x");
    let doctor = |line: &str| {
        player
            .0
            .finish(player.0.command().args(["doctor", "--only", "game", "--game", TOP]).args(line.split_whitespace()))
    };
    doctor("").gives(1, &["not as they were installed: D4R/nvapi64.dll, DXGI.dll"]);
    player.run("install", SUPPLIES).gives(0, &[]);
    doctor("--dist dist").gives(0, &["PASS game"]);
    player.run("uninstall", "").gives(0, &["that version is kept as DXGI.dll.changed"]);
    ["DXGI.dll.changed", "D4R/nvapi64.dll.changed"]
        .into_iter()
        .for_each(|name| fs::remove_file(player.file(name)).unwrap());
    assert_eq!(player.tree(), before);

    player.run("install", SUPPLIES).gives(0, &[]);
    fs::rename(player.file("d4r-backup/DXGI.dll.1.bak"), player.0.path("quarantine")).unwrap();
    player.run("uninstall", "").gives(0, &["remove DXGI.dll", "the backup of DXGI.dll is gone"]);
}

#[test]
fn a_full_dist_brings_its_upstreams_and_only_its_own_hip_takes_the_sdks_compiler() {
    let Player(machine) = Player::new();
    let mut sums = fs::read_to_string(machine.path("dist/SHA256SUMS")).unwrap();
    for (file, bytes) in [
        ("zluda/zluda.dll", dll("patched ZLUDA")),
        ("hip/bin/amdhip64_7.dll", dll("patched HIP")),
        ("optiscaler/OptiScaler.dll", dll("OptiScaler d4r_WindowsBackendVersion")),
        ("optiscaler/OptiScaler.ini", b"[Menu]\nScale=auto\n".into()),
    ] {
        sums += &format!("\n{}  {file}", Sha256::of(&bytes));
        machine.write(&format!("dist/{file}"), bytes);
    }
    machine.write("dist/SHA256SUMS", sums);
    ["dist/rock/bin/amdhip64_7.dll", "dist/rock/bin/amd_comgr_4.dll"]
        .into_iter()
        .for_each(|file| machine.write(file, dll(file)));
    machine.write("plain/Game.exe", "");
    let sdk = machine.path("sdk");
    let (machine, line) = (machine.env("HIP_PATH", sdk), "install plain --dist dist --ngx-core nvidia --dlss nvidia");
    let run = |line: &str| machine.finish(machine.command().args(line.split(' ')));
    let read = |file: &str| fs::read(machine.path("plain").join(file)).unwrap();

    assert_eq!(run(line).gives(0, &["add d4r/hip/bin/amd_comgr_3.dll"]).err, "");
    assert!(
        read("d4r/zluda/zluda.dll") == dll("patched ZLUDA") && read("d4r/hip/bin/amdhip64_7.dll") == dll("patched HIP")
    );
    assert!(read("OptiScaler.ini").starts_with(b"[Menu]\nScale=auto\n\n[Upscalers]\nDx12Upscaler=dlss\n"));
    run(&format!("{line} --hip dist/rock"))
        .gives(0, &["add d4r/hip/bin/amd_comgr_4.dll", "remove d4r/hip/bin/amd_comgr_3.dll"]);
    run("uninstall plain").gives(0, &[]);
    assert_eq!(Vec::from_iter(tree(&machine.path("plain")).into_keys()), ["Game.exe"]);
}

#[test]
fn a_launcher_is_suspected_and_an_upgrade_keeps_a_forced_list() {
    let player = Player::new();
    ["other/launcher.exe", "other/BattlEye/x", "other/bin/x64/game.exe"]
        .into_iter()
        .for_each(|file| player.0.write(file, ""));
    player.0.write("nvidia/nvngx_dlss.dll", dlss([311, 0, 0, 0]));
    let run = |line: &str| player.0.finish(player.0.command().args(line.split_whitespace()));
    run(&format!("install other {SUPPLIES} --dry-run")).gives(0, &["may hold only a launcher", "game.exe is the game"]);
    run(&format!("install other/bin/x64/game.exe {SUPPLIES} --force"))
        .gives(0, &["anti-cheat", "may give a wrong picture"]);
    run("install other/bin/x64 --dist dist").gives(0, &["no file needs to change"]);
    run("uninstall other").gives(0, &["remove dxgi.dll"]);
}

#[test]
fn wrong_input_is_named_and_changes_nothing() {
    let player = Player::new();
    let before = player.tree();
    player.run("install", "--dist dist").gives(2, &["(--optiscaler)", "(--zluda)", "(--ngx-core)", "(--dlss)"]);
    let with = |file: &str, bytes: Vec<u8>, status, words: &str| {
        let kept = fs::read(player.0.path(file)).unwrap();
        player.0.write(file, bytes);
        player
            .run("install", &format!("{SUPPLIES} {}", if status == 0 { "--dry-run" } else { "" }))
            .gives(status, &[words]);
        player.0.write(file, kept);
    };
    with("dist/bin/nvcuda.dll", vec![], 1, "bin/nvcuda.dll has changed");
    with("nvidia/_nvngx.dll", b"<html>".into(), 1, "not a DLL for 64-bit Windows");
    with("nvidia/_nvngx.dll", fs::read(dist("bin/d4r_nvngx.dll")).unwrap(), 1, "d4r's own DLLs, not NVIDIA's core");
    with("zluda/nvcuda.dll", fs::read(dist("bin/nvcuda.dll")).unwrap(), 1, "d4r's own DLLs, not ZLUDA");
    with("nvidia/nvngx_dlss.dll", dll(""), 1, "holds no PTX module");
    with("nvidia/nvngx_dlss.dll", dlss([311, 0, 0, 0]), 0, "all its kernels will be translated");
    with("opti/OptiScaler.dll", dll("OptiScaler"), 0, "lacks d4r's patches");
    assert_eq!(player.tree(), before);

    let find = |path: &str| player.0.finish(player.0.command().args(["uninstall", path]));
    find("nowhere").gives(2, &["is neither a game's folder nor its executable"]);
    find(&format!("{TOP}/Proto.exe")).gives(1, &["WIN64: d4r is not installed here"]);
    player.0.write(&format!("{TOP}/Other/Binaries/Win64/Other-Win64-Shipping.exe"), "");
    find(TOP).gives(2, &["it is not clear which program is the game", "Other-Win64-Shipping.exe"]);
}

#[test]
fn a_journal_of_format_1_opens_and_a_doubtful_one_is_left_alone() {
    let player = Player::new();
    let before = player.tree();
    fs::create_dir(player.file("d4r-backup")).unwrap();
    fs::rename(player.file("DXGI.dll"), player.file("d4r-backup/DXGI.dll.1.bak")).unwrap();
    ["DXGI.dll", "D4R/native/d4r-kernels.txt", "OptiScaler.log"]
        .into_iter()
        .for_each(|file| player.write(file, "ours"));
    let sample = include_str!("journal-1.json");
    player.run("uninstall", "").gives(1, &["it is missing, but its folder holds other files"]);
    for (from, to, words) in [
        ("\"format\": 1", "\"format\": 2", "needs a later d4r"),
        ("D4R/native/d4r", "../d4r", "not a path in the game's folder"),
        ("]", "", "damaged"),
    ] {
        player.write("d4r-backup/journal.json", sample.replace(from, to));
        let installed = player.tree();
        player.run("uninstall", "").gives(1, &[words]);
        player.run("install", SUPPLIES).gives(1, &[words]);
        assert_eq!(player.tree(), installed);
    }
    player.write("d4r-backup/journal.json", sample);
    let lock = fs::File::create(player.file("d4r-backup/lock")).unwrap();
    lock.lock().unwrap();
    player.run("uninstall", "").gives(1, &["another d4r is at work here"]);
    drop(lock);
    player.run("uninstall", "").gives(0, &[]);
    assert_eq!(player.tree(), before);
}
