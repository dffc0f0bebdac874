//! The dist's own `d4r.exe`, under Wine.
#![cfg(windows)]

use std::fs;
use std::process::Command;

use d4r_harness::{Process, dist, output_of};

#[test]
fn the_reference_gives_the_same_results_on_windows() {
    let report = output_of(Command::new(dist("bin/d4r.exe")).args(["check", "--on", "reference", "--case", "hot"]));
    assert!(report.contains("K: 11 of 11 cases pass") && report.contains("M: 5 of 5 cases pass"), "{report}");
}

#[test]
fn a_probe_kernel_replays_in_the_simulator_and_through_hip() {
    let process = Process::with_hip("gfx1036,gfx1201");
    let folder = process.folder().to_owned();
    process.copy(&dist("kernels/gfx1201/probe.hsaco"), &folder.join("probe_pattern.hsaco"));
    process.run(|| {
        let manifest = "kernel probe_pattern\nlaunch 1 1 1 256 1 1 0\nalloc 0 1000 16\npointer 0 0 4\n";
        fs::write(folder.join("manifest.txt"), manifest).unwrap();
        fs::write(folder.join("args.bin"), [0x1004, 0, 2, 7].map(u32::to_le_bytes).as_flattened()).unwrap();
        fs::write(folder.join("alloc-0.bin"), [0xFF; 16]).unwrap();
        for on in ["sim", "gpu"] {
            let line = ["replay", ".", "--kernels", ".", "--on", on, "--out", on];
            output_of(Command::new(dist("bin/d4r.exe")).arg("-C").arg(&folder).args(line));
            let expected = [u32::MAX, 7, 0x9E37_79B8 ^ 0x9E37_79B8 >> 15, u32::MAX].map(u32::to_le_bytes);
            assert_eq!(fs::read(folder.join(on).join("alloc-0.bin")).unwrap(), expected.as_flattened(), "{on}");
        }
    });
}
