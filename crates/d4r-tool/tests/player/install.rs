//! An install can always be undone, byte for byte.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;

use d4r_harness::dist;
use d4r_tool::dist::Sha256;
use d4r_tool::install::{Choices, Game, Plan};
use d4r_tool::supplies::Supplies;

use crate::machine::{Machine, Run, dll, dlss};

const TOP: &str = "Gämes/A game™ (2)";
const GAME: &str = "Gämes/A game™ (2)/Proto/binaries/WIN64";
const SUPPLIES: &str = "--dist dist --hip sdk --zluda zluda --ngx-core nvidia --dlss nvidia --optiscaler opti";
const INI: &str = "; mine, ü\r\n[dlss]\r\nenabled = auto\r\nOther=1\r\n\r\n[Menu]\r\nScale=2";

/// Each file's hash and whether it is read-only, and each folder.
type Tree = BTreeMap<String, Option<(String, bool)>>;

fn tree(folder: &Path) -> Tree {
    let mut found = Tree::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, about) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap());
        if about.is_dir() {
            found.extend(tree(&entry.path()).into_iter().map(|(path, file)| (format!("{name}/{path}"), file)));
        }
        found.insert(
            name,
            about
                .is_file()
                .then(|| (Sha256::of_file(&entry.path()).unwrap().to_string(), about.permissions().readonly())),
        );
    }
    found
}

fn utf16(text: &str) -> Vec<u8> {
    [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// An Unreal game that has another mod, and all that an install needs.
struct Player(Machine);

impl Player {
    fn new() -> Self {
        let machine = Machine::bare();
        machine.dist_with("dist", &[".dll", "gfx1201/pixel", "gfx1201/fast/rrlite_enc1", "gfx1036/"]);
        // Each of these DLLs imports msvcrt.dll, and none imports rocblas.dll.
        for file in [
            "sdk/bin/amdhip64_7.dll",
            "sdk/bin/AMD_comgr_3.dll",
            "sdk/bin/msvcrt.dll",
            "sdk/bin/rocblas.dll",
            "zluda/nvcuda.dll",
            "nvidia/_nvngx.dll",
        ] {
            machine.write(file, dll(file));
        }
        machine.write("nvidia/nvngx_dlss.dll", dlss([310, 7, 0, 0]));
        machine.write("opti/OptiScaler.dll", dll("OptiScaler d4r_WindowsBackendVersion"));
        for file in ["Proto.exe", "Engine/Binaries/Win64/Crash-Win64-Shipping.exe"] {
            machine.write(&format!("{TOP}/{file}"), "");
        }
        let player = Self(machine);
        for (file, bytes) in [
            ("Proto-Win64-Shipping.exe", vec![]),
            ("DXGI.dll", b"a shader mod".into()),
            ("optiscaler.INI", utf16(INI)),
            ("D4R/notes.txt", vec![1]),
        ] {
            player.write(file, bytes);
            player.protect(file);
        }
        player
    }

    fn file(&self, name: &str) -> std::path::PathBuf {
        self.0.path(GAME).join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.0.write(&format!("{GAME}/{name}"), bytes);
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.file(name)).unwrap()
    }

    fn protect(&self, name: &str) {
        let mut permissions = fs::metadata(self.file(name)).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(self.file(name), permissions).unwrap();
    }

    fn tree(&self) -> Tree {
        tree(&self.0.path(TOP))
    }

    fn run(&self, command: &str, line: &str) -> Run {
        self.0.finish(self.0.command().args([command, TOP]).args(line.split_whitespace()))
    }

    /// The same install or uninstall through the library, which is cut off before its `nth` change, as a kill would.
    fn cut_off(&self, install: Option<&str>, nth: usize) -> bool {
        let (game, path) = (Game::find(&self.0.path(TOP)).unwrap(), |name| Some(self.0.path(name)));
        let supplies = Supplies {
            dist: path("dist"),
            hip: path("sdk"),
            zluda: path("zluda"),
            ngx_core: path("nvidia"),
            dlss: path("nvidia"),
        };
        let plan = match install {
            Some(model) => Plan::install(
                &game,
                &Choices { supplies, optiscaler: path("opti"), model: model.parse().ok(), force: false },
            ),
            None if !self.file("d4r-backup").exists() => return false,
            None => Plan::uninstall(&game),
        };
        let mut changes = 0..;
        let mut count = || {
            if changes.next() == Some(nth) {
                resume_unwind(Box::new(()));
            }
        };
        catch_unwind(AssertUnwindSafe(|| plan.unwrap().apply(&mut count))).map(Result::unwrap).is_err()
    }
}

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
        "ForAll=13\r\nUseGenericAppIdWithDlss=false\r\n\r\n[Menu]\r\nScale=2\r\n",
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
        if steps % 3 == 0 {
            player.cut_off(Some("K"), usize::MAX);
            assert_eq!(
                Vec::from_iter(player.tree().into_iter().filter(|(path, _)| !path.contains("d4r-backup"))),
                installed
            );
        }
        restores("an install", steps);
        steps += 1;
    }
    assert!(steps > 40, "{steps}");
    for nth in (0..).take_while(|&nth| player.cut_off(None, nth)) {
        restores("an uninstall", nth);
        player.cut_off(Some("K"), usize::MAX);
    }

    // The second install changes three files, and drops one.
    for nth in 0.. {
        player.0.write("zluda/nvcuda.dll", dll("old"));
        player.0.write("sdk/bin/hiprtc0702.dll", dll(""));
        player.cut_off(Some("K"), usize::MAX);
        player.0.write("zluda/nvcuda.dll", dll("new"));
        fs::remove_file(player.0.path("sdk/bin/hiprtc0702.dll")).unwrap();
        let was_cut = player.cut_off(Some("M"), nth);
        assert!(
            was_cut
                || nth > 10
                    && player.read("D4R/zluda/zluda.dll") == dll("new")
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
fn wrong_input_is_named_and_changes_nothing() {
    let player = Player::new();
    let before = player.tree();
    player.run("install", "--dist dist").gives(2, &["also needs --optiscaler, --hip, --zluda, --ngx-core, --dlss"]);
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
    find("Gämes").gives(2, &["holds no executable; name the game's own", "Proto.exe"]);
    find(&format!("{TOP}/Proto.exe")).gives(1, &["WIN64: d4r is not installed here"]);
    player.0.write(&format!("{TOP}/Other/Binaries/Win64/Other-Win64-Shipping.exe"), "");
    find(TOP).gives(2, &["holds several Unreal games"]);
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
