//! `scripts/test` and `.ci/run`: what each part installs, builds and runs.

use crate::machine::Machine;
use crate::{ADD_TARGET, stand_in_for_downloads};

fn machine() -> Machine {
    let machine = Machine::with_rustup(ADD_TARGET);
    stand_in_for_downloads(&machine);
    machine
}

#[test]
fn the_forges_part_needs_no_wine_no_windows_target_and_no_dist() {
    let outcome = machine().run("scripts/test forge");
    outcome.assert(0, &["git-lfs", "CycloneDX", "-p forge --no-run\n", "--no-fail-fast -p forge\n"]);
    outcome.assert_lacks(&["Wine", "xvfb", "HIP", "windows-gnu", "llvm-22", "+ d4r-forge build", "-p sim", "-p hip"]);
}

#[test]
fn the_kernels_part_builds_only_code_objects() {
    let outcome = machine().run("scripts/test kernels");
    outcome.assert(0, &["llvm-22", "+ d4r-forge build --profile kernels\n", "-fail-fast -p sim -p pixel -p checks\n"]);
    outcome.assert_lacks(&["Wine", "mingw", "windows-gnu", "git-lfs", "-fail-fast -p forge", "+ d4r-forge dist"]);
}

#[test]
fn the_runtimes_part_finds_its_crates_by_folder() {
    let outcome = machine().run("scripts/test runtime >&2");
    let (on_linux, under_wine) = ("-fail-fast -p hip -p overlays -p stock\n", "-gnu -p hip -p pixel -p stock\n");
    outcome.assert(0, &["Wine 10", "+ d4r-forge build\n", on_linux, under_wine, "+ d4r-forge dist --allow-dirty\n"]);
    outcome.assert_lacks(&["git-lfs", "CycloneDX", "-fail-fast -p forge", "-p sim", "--ignored"]);
}

#[test]
fn the_forge_of_scripts_build_is_not_compiled_again_to_lay_out_a_dist() {
    let machine = machine();
    let after = |profile| machine.run(&format!("touch -d '+1 hour' target/{profile}/d4r-forge; scripts/test kernels"));
    after("release").assert(0, &["+ cargo build --release --locked -p d4r-forge\n"]).assert_lacks(&["--bins"]);
    machine.run("rm target/release/d4r-forge").assert(0, &[]);
    after("debug").assert(0, &["-p forge --bins"]).assert_lacks(&["--release"]);
}

#[test]
fn an_unknown_part_is_refused_before_anything_is_installed() {
    for part in ["kernel", "'forge runtime'", "''", "--help"] {
        let outcome = machine().run(&format!("scripts/test forge {part}"));
        outcome.assert(1, &["there is no part", "forge runtime kernels"]).assert_lacks(&["+ "]);
    }
}

#[test]
fn a_failure_in_any_set_of_tests_fails_the_script_once_all_have_run() {
    let machine = machine();
    for (pattern, place) in [
        ("*-p forge", "of the forge"),
        ("*-fast -p sim*stock", "on Linux"),
        ("*--ignored*", "on AMD's captures"),
        ("*--target x86*", "under Wine"),
    ] {
        let outcome = machine.run(&format!("echo '{pattern}' >~/failing; D4R_WMMA_CAPTURES=~ scripts/test >&2"));
        let sets = ["-p forge\n", "-p overlays -p stock\n", "--ignored", "-p pixel -p stock\n"];
        outcome.assert(1, &sets).assert(1, &[&format!("tests failed {place}\n")]).assert_lacks(&["+ d4r-forge dist"]);
    }
}

#[test]
fn the_test_on_captures_reads_as_skipped_unless_it_is_required() {
    let machine = machine();
    machine.run("scripts/test kernels").assert(0, &["skipped: the test on AMD's"]).assert_lacks(&["--ignored"]);
    machine.run("D4R_WMMA_CAPTURES=nowhere scripts/test kernels").assert(1, &["no WMMA captures in nowhere"]);
    // A filter that matches nothing passes, as far as cargo is concerned.
    machine.run("CAPTURE_TESTS=0 D4R_WMMA_CAPTURES=~ scripts/test kernels").assert(1, &["failed on AMD's captures"]);

    for script in ["lint", "test-forge-wine", "test-forge-install"] {
        machine.script(&format!("project/scripts/{script}"), "");
    }
    machine.run(".ci/run").assert(0, &["skipped: the test on AMD's"]);
    machine.run("mkdir ../shared; .ci/run").assert(1, &["no WMMA captures in ../shared"]);
    machine
        .run("mkdir -p ../shared/vectors/gfx1201-wmma; .ci/run")
        .assert(1, &["captures in ../shared/vectors/gfx1100"]);
    let outcome = machine.run("mkdir -p ../shared/vectors/gfx1100-wmma; .ci/run");
    outcome.assert(0, &["--ignored", "equals_a_gfx1201", "equals_a_gfx1100"]).assert_lacks(&["skipped"]);
}

#[test]
fn ci_runs_the_tests_the_trials_and_the_linters_and_fails_with_any() {
    let machine = machine();
    let scripts = ["test", "test-forge-wine", "test-forge-install", "lint"];
    for failing in scripts.map(Some).into_iter().chain([None]) {
        for script in scripts {
            let status = i32::from(failing == Some(script));
            machine.script(&format!("project/scripts/{script}"), &format!("echo ran {script}; exit {status}"));
        }
        let verdict = failing.map(|script| format!("failed: scripts/{script}\n")).unwrap_or_default();
        let steps = ["ran test\n", "ran test-forge-wine", "ran test-forge-install", "ran lint", &verdict];
        machine.run(".ci/run >&2").assert(failing.is_some().into(), &steps);
    }
}

#[test]
fn the_newer_forge_says_whether_a_dist_is_current() {
    let machine = machine();
    for profile in ["debug", "release"] {
        let rows = format!("printf 'component  k  ready\\ndist  runtime  stale  says {profile}\\n'");
        machine.script(&format!("project/target/{profile}/d4r-forge"), &rows);
    }
    for (older, newer) in [("debug", "release"), ("release", "debug")] {
        let ages = format!("touch -d '-1 hour' target/{older}/d4r-forge; touch target/{newer}/d4r-forge");
        let outcome = machine.run(&format!("{ages}; scripts/lib/dist-states >&2"));
        assert_eq!(outcome.text, format!("dist  runtime  stale  says {newer}\n"));
    }
}
