//! The guided run.

use std::io::Write;
use std::process::Stdio;

use crate::machine::Run;
use crate::pc::Pc;
use crate::pe;
use crate::stores::{STEAM, add_to_steam};

/// Runs the guide on answers that are separated by `|`.
fn guide(pc: &Pc, answers: &str) -> Run {
    pc.write("answers", answers.replace('|', "\r\n") + "\r\n");
    let answers = std::fs::File::open(pc.0.path("answers")).unwrap();
    pc.0.finish(pc.0.command().args(["guide", "--dist", "dist"]).stdin(answers))
}

#[test]
fn it_asks_its_way_from_a_listed_game_to_an_installation_and_back() {
    let pc = Pc::new();
    add_to_steam(&pc, STEAM, 1, "Alpha");
    let folder = format!("{STEAM}/steamapps/common/g1");
    pc.write(&format!("{folder}/bin/dxgi.dll"), "a shader mod");
    pc.write("Downloads/readme.txt", "");
    let (before, dragged) = (pc.tree(&folder), format!("\"{}\"", pc.0.path("dl").display()));
    guide(&pc, &format!("1|1||{dragged}|n"))
        .gives(0, &["1. Alpha Steam not installed", "also needs", "Nothing was changed"]);
    assert_eq!(pc.tree(&folder), before);

    guide(&pc, &format!("99||1|x|1|nowhere|{dragged}|maybe||n"))
        .gives(0, &["load OptiScaler as winmm.dll", "nowhere does not exist", "Done."]);
    assert!(pc.read(&format!("{folder}/bin/winmm.dll")) == pe::stock(""));
    guide(&pc, "1|2|y|n").gives(0, &["no file needs to change"]);
    guide(&pc, "1|4|1|y|n").gives(0, &["add version.dll", "remove winmm.dll"]);
    guide(&pc, "1|5|y").gives(0, &["remove version.dll", "Done."]);
    assert_eq!(pc.tree(&folder), before);
}

#[test]
fn it_asks_which_program_is_the_game_and_stops_when_the_answers_do() {
    let pc = Pc::new();
    pc.write("game/mp/Other.exe", pe::program(&["d3d12.dll"]));
    guide(&pc, "game|2|dl").gives(2, &["Which of these is the game", "got no answer"]);
    assert!(!pc.has("game/mp/dxgi.dll"));
    guide(&pc, "game|2|dl|y|n").gives(0, &[]);
    assert!(pc.has("game/mp/dxgi.dll"));
}

#[test]
fn in_a_shell_no_arguments_still_give_the_help() {
    let pc = Pc::new();
    let mut child = pc.0.command().stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(b"game\n");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("Usage:"));
}

/// Explorer gives the program a console of its own.
#[cfg(windows)]
#[test]
fn from_explorer_it_guides_and_its_window_waits_even_after_an_error() {
    use std::io::Read;
    use std::os::windows::process::CommandExt;

    const CREATE_NEW_CONSOLE: u32 = 0x10;
    let pc = Pc::new();
    let (dropped, not_a_game) = (pc.0.path("game"), pc.0.path("dl"));
    for (argument, answers, words, status) in [
        (None, "game\ndl\nn\n", "Nothing was changed", 0),
        (Some(dropped), "dl\ny\nn\n", "Done.", 0),
        (Some(not_a_game), "", "d4r", 2),
    ] {
        let mut command = pc.0.command();
        command.args(argument).creation_flags(CREATE_NEW_CONSOLE).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let (mut input, mut shown) = (child.stdin.take().unwrap(), Vec::new());
        input.write_all(answers.as_bytes()).unwrap();
        while !shown.ends_with(b"Press Enter to close this window.") {
            let mut byte = [0];
            child.stdout.as_mut().unwrap().read_exact(&mut byte).expect("it asks before it ends");
            shown.extend(byte);
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
        assert!(child.try_wait().unwrap().is_none() && String::from_utf8_lossy(&shown).contains(words));
        input.write_all(b"\n").unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
}
