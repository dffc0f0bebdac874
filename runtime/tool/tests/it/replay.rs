//! `d4r replay` on captures that are sound, and on ones that are not.

use std::fs;

use d4r_model::{Role, Shape, SplitMix64, TubeFlags};

use crate::fixture::{DEVICES, Fixture, dec5};

const TOKEN_BYTES: usize = 9 * 8 * 320;
const MANIFEST: &str = "kernel dltss_pwin_dec5_layer\r\nlaunch 2 1 1 32 1 8 0\r\nargs 176\r\n\
                        pointer 8 0 64\nalloc 0 0x7f0000000000 50000\npointer 24 0 25600\n\n\
                        alloc 12 7f1000000000 4\npointer 64 12 0\n";
const REPLAY: &str = "replay capture --kernels kernels --out result --on";

/// A capture whose input and output share an allocation, and that allocation as the launch must leave it.
fn captured() -> (Fixture, Vec<u8>) {
    let (fixture, mut random) = (Fixture::new(), SplitMix64::new(3));
    fixture.kernel(dec5(), &["PREP", "MASK"]);
    let addresses =
        [(Role::Input, 0x7f00_0000_0040), (Role::Output, 0x7f00_0000_6400), (Role::Weights, 0x7f10_0000_0000)];
    let arguments = dec5().parameters(Shape::new(9, 8, 3, 0), &addresses.into(), TubeFlags::default(), &mut random);
    let before = random.bytes(50000);
    let mut after = before.clone();
    after.splice(25600..25600 + TOKEN_BYTES, before[64..][..TOKEN_BYTES].iter().map(|byte| byte ^ 0x55));
    fs::create_dir_all(fixture.path("capture/gpu-output")).unwrap();
    for (name, bytes) in [
        ("manifest.txt", MANIFEST.as_bytes()),
        ("args.bin", &arguments),
        ("alloc-0.bin", &before),
        ("alloc-12.bin", &[0x55; 4]),
        ("gpu-output/alloc-12.bin", &[0x55, 0x55, 0x55, 0]),
    ] {
        fs::write(fixture.path("capture").join(name), bytes).unwrap();
    }
    (fixture, after)
}

#[test]
fn pointers_move_with_their_allocations_on_both_devices() {
    let (fixture, after) = captured();
    for on in DEVICES {
        fixture.run(&format!("{REPLAY} {on}")).gives(0, &["alloc-12.bin: 4 bytes, 0 changed, 1 unlike the recorded"]);
        assert!(fs::read(fixture.path("result/alloc-0.bin")).unwrap() == after);
        assert_eq!(fs::read(fixture.path("result/alloc-12.bin")).unwrap(), [0x55; 4]);
        fs::remove_dir_all(fixture.path("result")).unwrap();
    }
}

#[test]
fn a_capture_is_never_overwritten() {
    let (fixture, _) = captured();
    for out in ["capture", "kernels/../capture/gpu-output"] {
        fixture.run(&format!("replay capture --kernels kernels --on sim --out {out}")).gives(2, &["would overwrite"]);
    }
}

#[test]
fn an_unsound_capture_is_refused_with_the_reason() {
    let (fixture, _) = captured();
    let faults = [
        ("kernel dltss", "kernel ../dltss", "line 1 must be"),
        ("dec5", "dec4", "dec4_layer.hsaco does not exist"),
        ("launch 2 1 1", "launch 2 0 1", "line 2 must be"),
        ("args 176", "args 170", "args.bin 170 bytes, but the file has 176"),
        ("args 176", "texture 3", "line 3: a launch with a texture record"),
        ("args 176", "colour 3", "line 3: expected"),
        ("args 176", "alloc 0 0 1", "listed twice"),
        ("50000", "50001", "alloc-0.bin 50001 bytes"),
        ("0x7f0", "0xzz0", "not a hexadecimal address"),
        ("pointer 8 0 64", "pointer 8 0 -1", "not a decimal number"),
        ("pointer 8 0 64", "pointer 8 5 64", "names no listed allocation"),
        ("pointer 8 0 64", "pointer 172 0 64", "outside args.bin"),
        ("pointer 8 0 64", "pointer 8 0 50001", "past its allocation's end"),
        ("pointer 8 0 64", "pointer 8 0 80", "does not agree"),
        ("pointer 8 0 64", "", "offset 8 of args.bin points into allocation 0"),
    ];
    for (sound, broken, reason) in faults {
        fs::write(fixture.path("capture/manifest.txt"), MANIFEST.replace(sound, broken)).unwrap();
        fixture.run(&format!("{REPLAY} sim")).gives(1, &[reason]);
        assert!(!fixture.path("result").exists());
    }
}
