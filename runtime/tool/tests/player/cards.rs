//! Which cards an install accepts, and whose kernels it copies.

use std::fs;

use d4r_harness::{hip_runtime_in, standin};
use d4r_tool::dist::Sha256;

use crate::game::{Player, SUPPLIES};

/// A player whose HIP finds `devices`. The dist has layers for `served`, and only the diagnostic kernels for others.
fn player(devices: &str, served: &[&str]) -> Player {
    let player = Player::new();
    player.shrink();
    player.0.put(&standin("standin_hip"), &hip_runtime_in(&player.0.path("sdk")));
    let mut files = Vec::from(["d4r_nvngx", "nvcuda", "nvapi64"].map(|name| format!("bin/{name}.dll")));
    for target in ["gfx1030", "gfx1100", "gfx1103", "gfx1200", "gfx1201"] {
        let names = ["probe", "pixel"].into_iter().chain(served.contains(&target).then_some("fast/layer"));
        files.extend(names.map(|name| format!("kernels/{target}/{name}.hsaco")));
    }
    files.iter().for_each(|file| player.0.write(&format!("dist/{file}"), file));
    let sums = files.iter().map(|file| format!("{}  {file}\n", Sha256::of(file.as_bytes())));
    player.0.write("dist/SHA256SUMS", sums.collect::<String>());
    Player(player.0.env("STANDIN_HIP_DEVICES", devices))
}

const RDNA4: [&str; 2] = ["gfx1200", "gfx1201"];
const ALL: [&str; 4] = ["gfx1100", "gfx1103", "gfx1200", "gfx1201"];

/// Installs, and gives the targets whose kernels the game then has.
#[track_caller]
fn install(player: &Player, options: &str, words: &str) -> String {
    player.run("install", &format!("{SUPPLIES} {options}")).gives(0, &[words]);
    let folders = fs::read_dir(player.file("D4R/native")).unwrap().map(|entry| entry.unwrap().path());
    let folders = folders.filter(|folder| folder.join("pixel.hsaco").exists());
    let mut names = Vec::from_iter(folders.map(|folder| folder.file_name().unwrap().to_str().unwrap().to_owned()));
    names.sort();
    names.join(" ")
}

#[test]
fn only_this_pcs_kernels_are_installed_and_a_new_card_replaces_them() {
    let player = player("gfx1036,gfx1100", &ALL);
    let before = player.tree();
    assert_eq!(install(&player, "", "Kernels gfx1100 (for this PC)"), "gfx1100");
    let player = Player(player.0.env("STANDIN_HIP_DEVICES", "gfx1103,gfx1201"));
    assert_eq!(install(&player, "", "remove 3 of the kernels"), "gfx1103 gfx1201");
    assert_eq!(install(&player, "--target gfx1200,GFX1100", "as `--target` asks"), "gfx1100 gfx1200");
    player.run("uninstall", "").gives(0, &[]);
    assert_eq!(player.tree(), before);
}

#[test]
fn a_card_that_cannot_be_served_is_refused_with_the_reason() {
    for (devices, options, status, words) in [
        ("gfx1030", "", 1, "(gfx1030, PCI 0001:03:1f): RDNA2 is not supported, as it lacks the matrix instructions"),
        ("gfx1036,gfx1100", "", 1, "no networks for this PC's gfx1100; download the one named `all-cards`"),
        ("gfx1201", "--target gfx1103", 1, "no networks for gfx1103"),
        ("gfx1201", "--target gfx1032", 2, "RDNA2 is not supported"),
        ("gfx1201", "--target 7900", 2, "the targets are gfx1201, gfx1200, gfx1100"),
    ] {
        let player = player(devices, &RDNA4);
        let before = player.tree();
        player.run("install", &format!("{SUPPLIES} {options}")).gives(status, &[words]);
        assert_eq!(player.tree(), before);
    }
    // Built-in graphics beside the card are no reason for another download.
    assert_eq!(install(&player("gfx1103,gfx1200", &RDNA4), "", "for this PC"), "gfx1200");
}

#[test]
fn where_hip_names_no_card_every_served_target_is_installed() {
    for (variable, value) in
        [("STANDIN_HIP_DEVICES", ""), ("STANDIN_HIP_FAULT", "crash:hipInit"), ("HSA_OVERRIDE_GFX_VERSION", "11.0.0")]
    {
        let player = Player(player("gfx1100", &ALL[1..]).0.env(variable, value));
        assert_eq!(install(&player, "", "HIP named no card"), "gfx1103 gfx1200 gfx1201");
    }
}
