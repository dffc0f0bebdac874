//! The set-up logic of `scripts/`, over stand-in commands. Nothing real is installed, and no network is used.
#![cfg(target_os = "linux")]

mod machine;
mod parts;

use std::fs;

use machine::Machine;

const WINDOWS_LIB: &str = "sysroot/lib/rustlib/x86_64-pc-windows-gnu/lib";
const ADD_TARGET: &str = "d=~/sysroot/lib/rustlib/$3/lib; mkdir -p \"$d\"; touch \"$d\"/libstd-0.rlib";

/// Replaces the downloads with recorded calls. The HIP one fails half-way while `~/broken` exists.
fn stand_in_for_downloads(machine: &Machine) {
    let file = machine.path("project/scripts/lib/tools.sh");
    let installers = r#"
        install_cyclonedx() { :; }
        install_nginx() { :; }
        install_cuda() { :; }
        install_ockl() { :; }
        install_wine() { say "+ install_wine"; }
        install_hip() { say "+ install_hip"; [[ ! -e $1/half ]]; touch "$1/half"; [[ ! -e ~/broken ]]; say "+ done"; }
    "#;
    fs::write(&file, fs::read_to_string(&file).unwrap() + installers).unwrap();
}

#[test]
fn a_fresh_machine_is_told_first_and_set_up_once() {
    let machine = Machine::fresh();
    let packages = "gcc git cargo-web gcc-mingw-w64-x86-64-win32 clang-22 lld-22 glslang-tools rust-web-src\n";
    let steps = [packages, "library for x86_64", "+ apt-get update", packages, "from source", "+ d4r-forge build -j 1"];
    machine.run("scripts/build -j 1").assert(0, &steps);
    assert!(machine.path(WINDOWS_LIB).join("rsend.o").exists());
    let again = machine.run("scripts/build");
    assert_eq!(again.text, "+ cargo build --release --locked -p d4r-forge\n+ d4r-forge build\n");
}

#[test]
fn a_compiler_upgrade_renews_the_library_that_was_built_here() {
    let machine = Machine::fresh();
    machine.run("scripts/build").assert(0, &["from source"]);
    machine.run("sed -i s/1.200.0/1.201.0/ ~/available/rustc; scripts/build").assert(0, &["Missing", "from source"]);
    assert_eq!(machine.run("scripts/build").assert(0, &[]).count("Missing"), 0);
}

#[test]
fn the_test_script_installs_everything_in_one_go_and_nothing_twice() {
    let machine = Machine::with_rustup(ADD_TARGET);
    stand_in_for_downloads(&machine);
    let first = machine.run("scripts/test");
    first.assert(0, &["git-lfs", "Wine 10", "+ apt-get install", "+ rustup target add", "+ install_wine", "+ done"]);
    assert_eq!([first.count("Missing"), first.count("+ apt-get install"), first.count("cargo-web")], [1, 1, 0]);

    fs::remove_file(machine.path("bin/zstd")).unwrap();
    machine.run("scripts/test").assert(0, &["Missing, and to be installed:\n  Debian packages: zstd\n+ apt-get"]);
    let third = machine.run("scripts/test >&2");
    third.assert(0, &["-p forge", "+ d4r-forge build", "--target x86_64-pc-windows-gnu"]);
    assert_eq!([third.count("Missing"), third.count("+ apt-get"), third.count("+ install")], [0; 3]);
}

#[test]
fn an_interrupted_tool_is_redone_from_nothing_and_a_finished_one_is_kept() {
    let machine = Machine::with_rustup(ADD_TARGET);
    stand_in_for_downloads(&machine);
    let broken = machine.run("touch ~/broken; scripts/test");
    assert_eq!(broken.assert(1, &["+ install_wine", "+ install_hip"]).count("+ cargo"), 0);
    let repaired = machine.run("rm ~/broken; scripts/test");
    assert_eq!(repaired.assert(0, &["+ install_hip", "+ done"]).count("+ install_wine"), 0);
}

#[test]
fn two_runs_at_once_install_a_tool_once() {
    let machine = Machine::fresh();
    machine.use_real("sleep");
    let line = r#"source scripts/lib/setup.sh; install_hip() { say "+ install_hip"; sleep 0.2; }
        install_tool hip & install_tool hip; wait $!"#;
    assert_eq!(machine.run(line).assert(0, &[]).count("+ install_hip"), 1);
}

#[test]
fn a_plain_user_goes_through_sudo_for_apt_alone() {
    let machine = Machine::with_rustup(ADD_TARGET);
    machine.script("bin/id", "echo 1000");
    machine.recorded("sudo", r#"[[ $1 == -n ]] || "$@""#);
    let outcome = machine.run("scripts/build");
    outcome
        .assert(0, &["Missing", "+ sudo apt-get update", "+ sudo env DEBIAN_FRONTEND=noninteractive apt-get install"]);
    assert_eq!(outcome.count("+ sudo"), 2);
}

#[test]
fn without_root_or_apt_everything_missing_is_listed_and_nothing_is_done() {
    let no_sudo = |machine: &Machine| machine.script("bin/id", "echo 1000");
    let refusing_sudo = |machine: &Machine| {
        machine.script("bin/id", "echo 1000");
        machine.script("bin/sudo", "exit 1");
    };
    let no_apt = |machine: &Machine| fs::remove_file(machine.path("bin/apt-get")).unwrap();
    let cases: [(fn(&Machine), _); 3] =
        [(no_sudo, "needs root or sudo"), (refusing_sudo, "needs root or sudo"), (no_apt, "no apt-get")];
    for (change, reason) in cases {
        let machine = Machine::fresh();
        change(&machine);
        let listed = ["cargo-web", "clang-22", "minisign", "libfontconfig1", "standard library", "Wine", "HIP"];
        let outcome = machine.run("scripts/test");
        outcome.assert(1, &listed).assert(1, &["HIP", "error: ", reason, "hint: "]);
        assert_eq!(outcome.count("+ "), 0);
        assert!(!machine.path(".cache").exists());
    }
}

#[test]
fn without_rustups_target_the_library_is_built_from_conda_forges_sources() {
    let machine = Machine::with_rustup("exit 1");
    machine.run("scripts/build").assert(1, &["+ rustup target add", "sources of Rust 1.200.0 are missing"]);

    machine.recorded("micromamba", "mkdir -p \"$4\"/lib/rustlib/src/rust/library");
    machine.run("touch ~/broken; scripts/build").assert(1, &["rust-src=1.200.0", "sysroot/Cargo.toml"]);
    assert!(!machine.path(WINDOWS_LIB).exists());
    machine.run("rm ~/broken; scripts/build").assert(0, &["from source", "rust-src=1.200.0", "+ d4r-forge"]);
    assert!(machine.path(WINDOWS_LIB).join("libstd-0.rlib").exists());
}

#[test]
fn an_old_rust_is_replaced_from_debian_but_rustups_is_left_to_its_owner() {
    let machine = Machine::with_rustup(ADD_TARGET);
    machine.script("bin/rustc", "echo rustc 1.63.0");
    assert_eq!(machine.run("scripts/build").assert(1, &["not Rust 1.", "rustup update"]).count("+ "), 0);
    machine.run("rm ~/bin/rustup; scripts/build").assert(0, &["+ apt-get install", "cargo-web", "+ d4r-forge"]);
}

#[test]
fn the_mirror_comes_from_apts_sources_in_either_format() {
    let one_line = "deb http://127.0.0.1/vendor bookworm main\ndeb http://127.0.0.1/debian bookworm main\n";
    let stanza = "Types: deb\nURIs: http://127.0.0.1/debian\nSuites: bookworm bookworm-updates\nComponents: main\n";
    for (file, sources, status, expected) in [
        ("a.list", one_line, 0, "http://127.0.0.1/debian/\n"),
        ("a.sources", stanza, 0, "http://127.0.0.1/debian/\n"),
        ("a.list", "", 1, "set D4R_DEBIAN_MIRROR"),
    ] {
        // The real apt only reads these files: `indextargets` fetches nothing.
        let machine = Machine::fresh();
        machine.use_real("apt-get");
        let apt = machine.path("apt");
        fs::create_dir(&apt).unwrap();
        fs::write(apt.join(file), sources).unwrap();
        let settings = ["Etc", "Etc::SourceParts", "State::Lists", "Cache"].map(|key| format!("Dir::{key} {apt:?};\n"));
        fs::write(machine.path("apt.conf"), settings.concat()).unwrap();
        let line = "export APT_CONFIG=~/apt.conf; source scripts/lib/setup.sh; debian_mirror >&2";
        machine.run(line).assert(status, &[expected]);
    }
}

/// A machine whose Wine is `body`, and which permits no namespaces.
fn with_wine(body: &str) -> Machine {
    let machine = Machine::fresh();
    machine.script(".cache/d4r/tools/wine/usr/lib/wine/wine64", body);
    machine.script(".cache/d4r/tools/wine/usr/lib/wine/wineserver", "echo \"+ wineserver $*\" >&2");
    machine.script("bin/Xvfb", "echo $$ >~/xvfb.pid; echo 42; exec sleep 60");
    machine.use_real("sleep");
    fs::write(machine.path(".cache/d4r/tools/wine/.complete"), "").unwrap();
    fs::write(machine.path("libraries"), "\tlibfontconfig.so.1 (libc6,x86-64)\n").unwrap();
    machine
}

#[test]
fn wine_gets_its_arguments_and_gives_its_status() {
    let machine = with_wine(r#"printf '[%s]' "$@" >&2; exit 7"#);
    machine.run("scripts/wine a.exe 'b c'").assert(7, &["[a.exe][b c]", "+ wineserver --kill"]);
}

#[test]
fn wine_never_sees_tmpdir() {
    with_wine(r#"echo "[${TMPDIR-unset}]" >&2"#).run("TMPDIR=~ scripts/wine a.exe").assert(0, &["[unset]"]);
}

#[test]
fn wine_has_a_display_of_its_own_for_the_length_of_the_run() {
    let machine = with_wine(r#"kill -0 "$(<~/xvfb.pid)" && echo "on $DISPLAY" >&2"#);
    machine.run("DISPLAY=:0 scripts/wine a.exe").assert(0, &["on :42"]);
    machine.run(r#"kill -0 "$(<~/xvfb.pid)""#).assert(1, &["No such process"]);
    machine.script("bin/Xvfb", "exit 1");
    machine.run("scripts/wine a.exe").assert(1, &["Xvfb did not start", "xvfb.log"]);
}

#[test]
fn a_test_under_wine_is_told_whether_the_dist_is_current() {
    let machine = with_wine(r#"echo "[${HARNESS_DISTS:-}]" >&2"#);
    machine.run("rm target/debug/d4r-forge").assert(0, &[]);
    machine.script("project/target/release/d4r-forge", "echo dist runtime stale");
    machine.run("HARNESS_DISTS=old scripts/wine target/deps/a.exe").assert(0, &["[dist runtime stale]"]);
}

#[test]
fn wine_is_stopped_at_its_time_limit() {
    let machine = with_wine("exec sleep 60");
    machine.run("D4R_WINE_SECONDS=0.2 scripts/wine a.exe").assert(1, &["time limit", "+ wineserver --kill"]);
}

#[test]
fn wine_is_not_started_without_fontconfig_or_a_finished_install() {
    for (file, reason) in [("libraries", "forks without end"), (".cache/d4r/tools/wine/.complete", "not installed")] {
        let machine = with_wine("echo + wine >&2");
        fs::remove_file(machine.path(file)).unwrap();
        assert_eq!(machine.run("scripts/wine a.exe").assert(1, &[reason, "scripts/test"]).count("+ wine"), 0);
    }
}

#[test]
fn dlltool_makes_an_import_library_in_a_folder_with_spaces() {
    let machine = Machine::fresh();
    let dlltool = r#"printf 'EXPORTS\nSleep\n' >a.def
        x86_64-w64-mingw32-dlltool -d "$PWD/a.def" -D a.dll -l "$PWD/a.lib" --temp-prefix "$PWD/a.dll"; grep Sleep a.lib"#;
    assert_ne!(machine.run(&format!("PATH=/usr/bin; {dlltool}")).status, 0, "the wrapper is no longer needed");
    machine.run(&format!("PATH=/usr/bin; source scripts/lib/setup.sh; {dlltool}")).assert(0, &[]);
}
