//! The same route on an RDNA3 card.

use std::fs;

use d4r_harness::{dist, standin};
use sha2::{Digest, Sha256};

use crate::game::as_the_game;
use crate::pc::{PROVIDER, Pc};
use crate::scene::{Renderer, Shown};

/// As much of `all-cards` as the tests build: the programs, and the strict kernels of two targets.
fn unpack_all_cards(pc: &Pc) {
    let mut sums = String::new();
    for folder in ["bin", "kernels/gfx1100", "kernels/gfx1201"] {
        for entry in fs::read_dir(dist(folder)).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
            let (file, bytes) = (format!("{folder}/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
            pc.write(&format!("all-cards/{file}"), &bytes);
            sums += &format!("{:x}  {file}\n", Sha256::digest(&bytes));
        }
    }
    pc.write("all-cards/SHA256SUMS", sums.as_bytes());
}

#[test]
fn a_gfx1100_gets_only_its_own_kernels_and_plays_a_frame_with_them() {
    as_the_game(|ngx| assert_eq!(Renderer::new(ngx.init()).play(), Shown::Dlss));
    let pc = Pc::with_downloads("").with("STANDIN_HIP_DEVICES", "gfx1036,gfx1100");
    // Under Wine the installer cannot be shown the driver's HIP, so it gets one to copy.
    pc.write("sdk/bin/amdhip64_7.dll", &fs::read(standin("standin_hip")).unwrap());
    unpack_all_cards(&pc);
    pc.install(&["--dist", "all-cards", "--hip", "sdk", "--model", "M"], 0).has(&["Kernels gfx1100 (for this PC)"]);
    assert!(!pc.path(PROVIDER).join("native/gfx1201").exists());

    pc.play();
    pc.shim().has(&["(gfx1100"]);
    pc.log(&format!("{PROVIDER}/d4r_nvapi.log")).has(&["(gfx1100"]);
    pc.log(&format!("{PROVIDER}/d4r_cuda.log")).has(&["rrlite_enc1_4x4"]).lacks("is translated");
    pc.doctor("played", 0).has(&["PASS played DLSS ran 1 frame"]);
}
