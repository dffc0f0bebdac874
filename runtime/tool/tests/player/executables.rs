//! The real executable is found by evidence, and what is not clear is listed.

use d4r_tool::install::Game;

use crate::machine::Machine;
use crate::pc::Pc;
use crate::pe::{self, PE, Pe};

/// A game in `G`. Each word is a file, with what it is after a colon: `12`, `11` or `vk` for what it imports, `64` for
/// nothing, `32` or `32-11` for x86, and `engine` for an import of `Engine.dll`. Other files are empty.
fn lay_out(files: &str) -> Machine {
    let machine = Machine::bare();
    for word in files.split_whitespace() {
        let (file, kind) = word.split_once(':').unwrap_or((word, ""));
        let bytes = match kind {
            "12" => pe::program(&["KERNEL32.dll", "D3D12.dll"]),
            "11" => pe::program(&["d3d11.dll"]),
            "vk" => pe::program(&["vulkan-1.dll"]),
            "64" => pe::program(&[]),
            "engine" => pe::program(&["Engine.dll"]),
            "32" => Pe { machine: pe::X86, ..PE }.bytes(),
            "32-11" => Pe { machine: pe::X86, imports: &["d3d11.dll"], ..PE }.bytes(),
            _ => Vec::new(),
        };
        machine.write(&format!("G/{file}"), bytes);
    }
    machine
}

/// The folder that is found below `G` and the warnings, or else the error.
fn find(files: &str, given: &str) -> Result<(String, String), String> {
    let machine = lay_out(files);
    let game = Game::find(&machine.path("G").join(given)).map_err(|error| error.to_string())?;
    let folder = game.folder.iter().skip_while(|name| *name != "G").skip(1).map(|name| name.to_str().unwrap());
    Ok((Vec::from_iter(folder).join("/"), game.warnings().join("\n")))
}

#[test]
fn evidence_leads_past_launchers_and_tools() {
    for (files, folder) in [
        ("Launcher.exe game/main_dx12.exe game/nvngx_dlss.dll", "game"),
        ("Launcher.exe Client/Proj/Binaries/Win64/Proj-Win64-Shipping.exe", "Client/Proj/Binaries/Win64"),
        ("Play.exe:64 a/b/c/d/e/f/Real.EXE:12", "a/b/c/d/e/f"),
        ("Play.exe:32 retail/real.exe:64", "retail"),
        ("Launcher.exe:64 retail/real.exe:64 _CommonRedist/vc_redist.x64.exe:64", "retail"),
        ("Launcher.exe:11 nvngx_dlss.dll data/real.exe:12", "data"),
        ("start.exe:32-11 bin/x64/w3.exe:11 bin/x64_dx12/w3.exe:12", "bin/x64_dx12"),
        ("Win32/game.exe:32-11 Win64/game.exe:11", "Win64"),
        ("Play.exe:64 Client/game.exe:engine Client/engine.dll:12 Client/UnityCrashHandler64.exe:64", "Client"),
        ("game.exe:12 nvngx_dlss.dll tools/editor.exe:12", ""),
        ("game.exe:64 nvngx_dlss.dll cef/Web-Helper.exe:12", ""),
        ("P.exe:64 P/Binaries/WinGDK/P.exe Engine/Binaries/Win64/CrashReportClient.exe:12", "P/Binaries/WinGDK"),
        ("P.exe:64 Engine/Binaries/Win64/FactoryGame-Win64-Shipping.exe:12", "Engine/Binaries/Win64"),
        ("bin/x64/only.exe", "bin/x64"),
    ] {
        assert_eq!(find(files, ""), Ok((folder.into(), String::new())), "{files}");
    }
}

#[test]
fn what_is_not_clear_is_listed_with_its_evidence() {
    for (files, words) in [
        ("Launcher.exe:32 sp/one.exe:12 mp/two.exe:12", "two.exe (uses Direct3D 12)"),
        ("a/one.exe:12 b/two.exe:64 b/nvngx_dlss.dll", "two.exe (has DLSS beside it)"),
        ("a/one.exe:64 b/two.exe:64", "name one of these"),
        ("old.exe:32-11 tools/pack.exe:64", "old.exe (is 32-bit"),
        ("readme.txt", "holds no executable"),
    ] {
        assert!(find(files, "").is_err_and(|error| error.contains(words)), "{files}: {:?}", find(files, ""));
    }
}

#[test]
fn a_named_executable_is_believed_unless_it_is_certainly_a_launcher() {
    let two = "Play.exe:64 old.exe:32 sp/one.exe:12 sp/nvngx_dlss.dll mp/two.exe:11";
    assert_eq!(find(two, "mp/two.exe"), Ok(("mp".into(), String::new())));
    assert_eq!(find(two, "old.exe").unwrap().0, "sp");
    assert!(
        find(two, "Play.exe")
            .is_ok_and(|(folder, warning)| folder.is_empty() && warning.contains("one.exe is the game"))
    );
    assert_eq!(find("P.exe P/Binaries/Win64/P-Win64-Shipping.exe", "P.exe").unwrap().0, "P/Binaries/Win64");
    assert!(find("Play.exe:64 data/real.exe:64", "").unwrap().1.contains("real.exe is the game"));
    assert!(find("game.exe:vk", "").unwrap().1.contains("only Vulkan"));
}

#[test]
fn a_game_that_cannot_load_a_64_bit_dll_is_refused() {
    let pc = Pc::new();
    pc.write("game/CrashHandler64.exe", pe::program(&[]));
    for (machine, given, words) in [
        (pe::X86, "game", "a 32-bit program"),
        (pe::X86, "game/Game.exe", "a 32-bit program"),
        (pe::ARM64, "game", "not a program for x64"),
    ] {
        pc.write("game/Game.exe", Pe { machine, ..PE }.bytes());
        pc.install(&format!("{given} --from dl")).gives(1, &["Game.exe: it is", words]);
    }
    assert_eq!(pc.tree("game").len(), 2);
}

#[test]
fn an_installation_is_found_again_from_the_top_even_with_its_executable_gone() {
    let pc = Pc::new();
    pc.write("game/mp/Other.exe", pe::program(&["d3d12.dll"]));
    pc.install("game --from dl").gives(2, &["it is not clear which program is the game"]);
    pc.install("game/mp --from dl").gives(0, &[]);
    pc.install("game").gives(0, &["no file needs to change"]);
    pc.remove("game/mp/Other.exe");
    pc.run("uninstall game").gives(0, &[]);
    assert!(pc.tree("game/mp").is_empty());
}
