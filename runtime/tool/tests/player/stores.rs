//! `d4r games`, and games by their names.

use serde_json::{Value, json};

use crate::pc::{KNOWN, Pc};
use crate::pe::{self, PE, Pe};

pub const STEAM: &str = if cfg!(windows) { "programs/Steam" } else { ".local/share/Steam" };
const EPIC: &str = "shared/Epic/EpicGamesLauncher/Data/Manifests";

pub fn add_game(pc: &Pc, folder: &str) {
    pc.write(&format!("{folder}/bin/Game.exe"), pe::program(&["d3d12.dll"]));
    pc.write(&format!("{folder}/bin/nvngx_dlss.dll"), pe::dlss(KNOWN));
}

pub fn add_to_steam(pc: &Pc, library: &str, id: u32, name: &str) {
    let manifest = format!(
        "\"AppState\"\r\n{{\r\n\t\"appid\"\t\t\"{id}\"\r\n\t\"name\"\t\t{name:?}\r\n\t\"LauncherPath\"\t\"\"\r\n\t\"installdir\"\t\t\"G{id}\"\r\n\t\"UserConfig\"\r\n\t{{\r\n\t\t\"name\"\t\"other\"\r\n\t}}\r\n}}\r\n"
    );
    pc.write(&format!("{library}/steamapps/appmanifest_{id}.acf"), manifest);
    add_game(pc, &format!("{library}/steamapps/common/g{id}"));
}

fn add_to_epic(pc: &Pc, id: &str, name: &str, folder: &str, main: &str) {
    let item =
        json!({"DisplayName": name, "InstallLocation": pc.0.path(folder), "AppName": id, "MainGameAppName": main});
    pc.write(&format!("{EPIC}/{id}.item"), format!("\u{FEFF}{item:#}"));
}

/// Each game's name, store and state. Under Wine, all tests share the registry, and so GOG's games.
fn listed(pc: &Pc) -> Vec<String> {
    let list: Value = serde_json::from_str(&pc.run("games --dist dist --format json").gives(0, &[]).out).unwrap();
    let own = list["games"].as_array().unwrap().iter().filter(|game| game["store"] != "GOG");
    own.map(|game| ["name", "store", "state"].map(|key| game[key].as_str().unwrap()).join(", ")).collect()
}

#[test]
fn games_with_dlss_are_listed_with_their_states() {
    let pc = Pc::new();
    let path = |folder| format!("{:?}", pc.0.path(folder).to_str().unwrap());
    let (new, old) = (format!("\"1\" {{ \"path\" {} }}", path("second")), format!("\"2\" {}", path("third")));
    let list = format!(
        "\u{FEFF}\"libraryfolders\"\n{{\n\"contentstatsid\" \"5\"\n{new}\n{old}\n\"3\" {}\n\"4\" {}\n}}",
        path("unplugged"),
        path(STEAM)
    );
    pc.write(&format!("{STEAM}/steamapps/libraryfolders.vdf"), list);
    for (library, id, name) in [
        (STEAM, 1, "Alpha™: \"One\""),
        ("second", 2, "beta"),
        ("third", 3, "Gamma"),
        (STEAM, 4, "Plain"),
        (STEAM, 5, "Gone"),
    ] {
        add_to_steam(&pc, library, id, name);
    }
    pc.remove(&format!("{STEAM}/steamapps/common/g4/bin/nvngx_dlss.dll"));
    pc.remove(&format!("{STEAM}/steamapps/common/g5"));
    pc.write(&format!("{STEAM}/steamapps/appmanifest_0.acf"), "\"AppState\" { \"name");
    pc.write("third/steamapps/common/g3/bin/Game.exe", Pe { machine: pe::X86, ..PE }.bytes());
    add_game(&pc, "epic/delta");
    add_to_epic(&pc, "a", "Delta's add-on", "epic/delta", "d");
    add_to_epic(&pc, "d", "Delta\u{1B}[2J", "epic/delta", "d");
    pc.write(&format!("{EPIC}/0.item"), "{");
    pc.run("games")
        .gives(0, &["beta Steam not installed", "appmanifest_0.acf: it is not in Steam's format", "0.item:"]);

    let install = |name: &str| pc.0.finish(pc.0.command().args(["install", name, "--dist", "dist", "--from", "dl"]));
    for name in ["alpha one", "BETA"] {
        install(name).gives(0, &[]);
    }
    pc.remove("second/steamapps/common/g2/bin/dxgi.dll");
    let expected = [
        "Alpha™: \"One\", Steam, installed",
        "beta, Steam, broken",
        "Delta [2J, Epic, not installed",
        "Gamma, Steam, unsuitable",
    ];
    assert_eq!(listed(&pc), expected);
    pc.write_dist("2");
    assert!(listed(&pc)[0].ends_with("installed, from another dist"));
    pc.0.doctor("--dist dist --game AlphaOne --only game").gate("game", "warn", &["not this dist's"]);
    pc.run("uninstall beta").gives(0, &[]);

    install("alph").gives(2, &["no game or folder is named \"alph\"", "Alpha™"]);
    add_game(&pc, "epic/beta");
    add_to_epic(&pc, "b", "Beta", "epic/beta", "");
    install("BETA").gives(2, &["several games are named", "beta (Steam)", "Beta (Epic)"]);
    install("Omega").gives(2, &["nor a name that `d4r games` lists"]);
}

#[cfg(windows)]
#[test]
fn gogs_games_come_from_the_registry() {
    const GAMES: &str = r"SOFTWARE\WOW6432Node\GOG.com\Games";
    let pc = Pc::new();
    add_game(&pc, "gog");
    for (id, name, depends_on) in [("1", "Zeta: Expansion", "2"), ("2", "Zeta", "")] {
        let key = windows_registry::LOCAL_MACHINE.create(format!(r"{GAMES}\{id}")).unwrap();
        for (value, text) in
            [("gameName", name), ("path", pc.0.path("gog").to_str().unwrap()), ("dependsOn", depends_on)]
        {
            key.set_string(value, text).unwrap();
        }
    }
    let (before, installed) = (pc.run("games"), pc.install("zeta --from dl"));
    windows_registry::LOCAL_MACHINE.remove_tree(GAMES).unwrap();
    before.gives(0, &["Zeta GOG not installed"]);
    installed.gives(0, &[]);
    assert!(pc.has("gog/bin/dxgi.dll"));
}
