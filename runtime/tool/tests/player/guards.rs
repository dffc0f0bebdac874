//! `uninstall` believes a journal only as far as it can check it, and stays inside the game.

use std::fs;

use d4r_tool::dist::Sha256;
use serde_json::{Value, json};

use crate::pc::Pc;
use crate::pe;

const JOURNAL: &str = "game/d4r-backup/journal.json";

fn with_a_mod() -> Pc {
    let pc = Pc::new();
    pc.write("game/dxgi.dll", "a shader mod");
    pc.installed().0
}

fn edit_journal(pc: &Pc, original: &[u8], edit: impl FnOnce(&mut Value)) {
    let mut journal = serde_json::from_slice(original).unwrap();
    edit(&mut journal);
    pc.write(JOURNAL, journal.to_string());
}

fn entry_for(pc: &Pc, file: &str) -> Value {
    json!({"ours": [Sha256::of(&pc.read(&format!("game/{file}")))], "replaced": [], "changed": []})
}

#[test]
fn a_backup_that_has_changed_is_set_aside_and_not_restored() {
    for damage in ["", "a shader mud"] {
        let pc = with_a_mod();
        pc.write("game/d4r-backup/dxgi.dll.1.bak", damage);
        pc.run("uninstall game")
            .gives(0, &["warning: a backup of dxgi.dll has lost its recorded hash", "remove dxgi.dll"]);
        assert_eq!(Vec::from_iter(pc.tree("game").into_keys()), ["Game.exe", "dxgi.dll.damaged"]);
        assert_eq!(pc.text("game/dxgi.dll.damaged"), damage);
    }
    let pc = with_a_mod();
    pc.write("game/d4r-backup/dxgi.dll.1.bak", "");
    pc.install("game --as winmm.dll").gives(0, &["has lost its recorded hash"]);
    assert!(!pc.has("game/dxgi.dll"));
}

#[test]
fn a_journal_that_lists_what_d4r_never_makes_changes_nothing() {
    let pc = with_a_mod();
    ["game/saves/1.sav", "game/d4r/notes.txt", "game/saves/d4r_nvngx.log"]
        .into_iter()
        .for_each(|file| pc.write(file, "mine"));
    fs::create_dir(pc.0.path("game/screenshots")).unwrap();
    let original = pc.read(JOURNAL);
    let refused = |edit: &dyn Fn(&mut Value)| {
        edit_journal(&pc, &original, edit);
        let before = pc.tree("game");
        pc.run("uninstall game").gives(1, &["it is damaged"]);
        pc.install("game").gives(1, &["it is damaged"]);
        assert_eq!(pc.tree("game"), before);
    };
    for file in ["Game.exe", "saves/1.sav", "d4r/notes.txt", "saves/d4r_nvngx.log", "d4r-backup/dxgi.dll.1.bak"] {
        refused(&|journal| journal["logs"] = json!([file]));
        refused(&|journal| journal["files"][file] = entry_for(&pc, file));
    }
    refused(&|journal| journal["folders"] = json!(["screenshots"]));
    for name in ["journal.json", "../Game.exe", "drafts/1.bak"] {
        refused(&|journal| journal["files"]["dxgi.dll"]["replaced"][0]["name"] = name.into());
    }
}

#[test]
fn a_games_own_dll_is_kept_even_if_the_journal_claims_it() {
    let pc = with_a_mod();
    pc.write("game/Engine.dll", pe::program(&[]));
    edit_journal(&pc, &pc.read(JOURNAL), |journal| journal["files"]["Engine.dll"] = entry_for(&pc, "Engine.dll"));
    pc.run("uninstall game").gives(0, &["keep Engine.dll"]);
    assert!(pc.has("game/Engine.dll"));
}

#[test]
fn files_that_a_player_has_put_into_our_folders_stay() {
    let pc = with_a_mod();
    let own = [
        "game/d4r-backup/drafts/mine.txt",
        "game/OptiScaler/plugins/other.asi",
        "game/OptiScaler/custom/d4r/dlss/a.log",
    ];
    own.into_iter().for_each(|file| pc.write(file, "mine"));
    pc.run("uninstall game").gives(0, &["restore dxgi.dll"]);
    assert!(own.into_iter().all(|file| pc.text(file) == "mine"));
}

/// Wine makes no links.
#[cfg(unix)]
mod links {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::pc::PROVIDER;

    /// Moves a folder out of the game, and leaves a link to it.
    fn move_out(pc: &Pc, folder: &str) {
        fs::rename(pc.0.path(folder), pc.0.path("outside")).unwrap();
        symlink(pc.0.path("outside"), pc.0.path(folder)).unwrap();
    }

    #[test]
    fn nothing_is_removed_or_written_through_a_linked_folder() {
        for folder in ["game/OptiScaler", PROVIDER, &format!("{PROVIDER}/zluda")] {
            let pc = with_a_mod();
            pc.write(&format!("{PROVIDER}/d4r_nvngx.log"), "played");
            move_out(&pc, folder);
            let outside = pc.tree("outside");
            pc.write_dist("2");
            pc.install("game").gives(1, &["it is a link"]);
            pc.run("uninstall game").gives(0, &["is a link, so what it leads to is left"]);
            assert_eq!((pc.tree("outside"), pc.text("game/dxgi.dll")), (outside, "a shader mod".into()));
        }
    }

    #[test]
    fn a_linked_store_or_lock_stops_both_commands() {
        let pc = with_a_mod();
        pc.write("save", "mine");
        symlink(pc.0.path("save"), pc.0.path("game/d4r-backup/lock")).unwrap();
        pc.run("uninstall game").gives(1, &["lock: it is a link"]);
        assert_eq!(pc.text("save"), "mine");
        pc.remove("game/d4r-backup/lock");
        move_out(&pc, "game/d4r-backup");
        pc.run("uninstall game").gives(1, &["d4r-backup: it is a link"]);
        pc.install("game").gives(1, &["d4r-backup: it is a link"]);
    }

    #[test]
    fn a_linked_file_is_moved_as_a_link() {
        let pc = Pc::new();
        pc.write("mods/shader.dll", "a shader mod");
        symlink("../mods/shader.dll", pc.0.path("game/dxgi.dll")).unwrap();
        let (pc, _) = pc.installed();
        symlink("../mods/shader.dll", pc.0.path("game/OptiScaler.log")).unwrap();
        assert_eq!(pc.run("uninstall game").gives(0, &["restore dxgi.dll"]).err, "");
        assert!(pc.0.path("game/dxgi.dll").is_symlink() && pc.text("mods/shader.dll") == "a shader mod");
    }
}
