//! Fatbins from NVIDIA's `fatbinary`, whole and damaged.

use std::fs;
use std::process::Command;

use d4r_harness::{output_of, tool};
use d4r_ptx::image::{Extent, ImageError, MAX_TEXT, extent, fatbins, unpack};

const MODES: [(&str, u64); 3] = [("none", 0), ("speed", 0x2000), ("size", 0x8000)];

fn module(sm: u32) -> String {
    let kernel = |index| format!(".visible .entry kernel_{index}()\n{{\nret;\n}}\n");
    format!(".version 8.7\n.target sm_{sm}\n.address_size 64\n{}", (0..200).map(kernel).collect::<String>())
}

/// A fatbin of PTX for these targets, after machine code if `with_elf`.
fn fatbin(mode: &str, targets: &[u32], with_elf: bool) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let program = |name| {
        let mut command = Command::new(tool("cuda").join("bin").join(name));
        command.current_dir(folder.path());
        command
    };
    let mut command = program("fatbinary");
    command.args(["-64", "--create=out", &format!("--compress-mode={mode}")]);
    if with_elf {
        fs::write(folder.path().join("k.ptx"), ".version 8.7 .target sm_89 .entry k() { ret; }").unwrap();
        output_of(program("ptxas").args(["-arch=sm_89", "k.ptx", "-o", "k.cubin"]));
        command.arg("--image3=kind=elf,sm=89,file=k.cubin");
    }
    for sm in targets {
        fs::write(folder.path().join(format!("{sm}.ptx")), module(*sm)).unwrap();
        command.arg(format!("--image3=kind=ptx,sm={sm},file={sm}.ptx"));
    }
    output_of(&mut command);
    fs::read(folder.path().join("out")).unwrap()
}

/// Asks as the CUDA layer does. Slicing panics if it asks for more than there is.
fn measure(memory: &[u8]) -> Result<Extent, ImageError> {
    let mut known = 0;
    loop {
        match extent(&memory[..known])? {
            Extent::Need(bytes) => known = bytes,
            answer => return Ok(answer),
        }
    }
}

#[test]
fn each_compression_gives_the_text() {
    for (mode, flag) in MODES {
        let image = fatbin(mode, &[89], false);
        assert_eq!(u64::from_le_bytes(image[56..64].try_into().unwrap()) & 0xA000, flag, "{mode}");
        assert_eq!(measure(&image), Ok(Extent::Fatbin(image.len())));
        assert_eq!(unpack(&image).unwrap().trim(), module(89).trim(), "{mode}");
    }
}

#[test]
fn the_target_nearest_below_sm_89_is_chosen() {
    for (targets, chosen) in [(&[75, 89, 120][..], 89), (&[90, 86, 75], 86), (&[120, 90, 100], 90)] {
        assert_eq!(unpack(&fatbin("speed", targets, true)).unwrap().trim(), module(chosen).trim());
    }
    assert_eq!(unpack(&fatbin("none", &[], true)), Err(ImageError::NoPtx));
}

#[test]
fn text_is_never_read_past_its_end() {
    for text in [&b"\0"[..], b"P\0", b"\x7FEL\0", b".version 8.0\0"] {
        assert_eq!(measure(text), Ok(Extent::Text));
    }
    assert_eq!(measure(b"\x7FELF"), Ok(Extent::Elf));
    assert_eq!(unpack(b".version 8.0\0\0").unwrap(), ".version 8.0");
    assert_eq!(unpack(b"ab\xFF"), Err(ImageError::NotText(2)));
    assert_eq!(unpack(b"a\0b"), Err(ImageError::NotText(1)));
}

#[test]
fn a_wrapper_gives_its_pointers() {
    let wrapper = |version: u64, fatbin: u64| [0x4662_43B1 | version << 32, fatbin, 9].map(u64::to_le_bytes).concat();
    assert_eq!(measure(&wrapper(1, 7)), Ok(Extent::Wrapper { fatbin: 7, prelinked: None }));
    assert_eq!(measure(&wrapper(2, 7)), Ok(Extent::Wrapper { fatbin: 7, prelinked: Some(9) }));
    assert_eq!(measure(&wrapper(3, 7)), Err(ImageError::Version("wrapper", 3)));
    assert!(matches!(measure(&wrapper(1, 0)), Err(ImageError::Damaged { .. })));
    assert_eq!(unpack(&wrapper(1, 7)), Err(ImageError::Wrapper));
}

#[test]
fn every_length_is_checked() {
    for (mode, flag) in MODES {
        let image = fatbin(mode, &[89], false);
        let with = |offset: usize, value: &[u8]| {
            let mut image = image.clone();
            image[offset..offset + value.len()].copy_from_slice(value);
            unpack(&image).map(|text| text.len())
        };
        for length in 4..image.len() {
            assert!(unpack(&image[..length]).is_err());
        }
        assert!(matches!(with(8, &[0xFF; 8]), Err(ImageError::TooLarge { .. })));
        for (offset, value) in [(6, &[0; 2][..]), (20, &[0; 4]), (20, &[0xFF; 4]), (24, &[0xFF; 8])] {
            assert!(matches!(with(offset, value), Err(ImageError::Damaged { .. })), "{mode} {offset}");
        }
        if flag != 0 {
            assert!(matches!(with(72, &(MAX_TEXT + 1).to_le_bytes()), Err(ImageError::TooLarge { .. })));
            for (offset, value) in [(72, 100_u32), (72, 1 << 20), (32, 10), (32, u32::MAX)] {
                assert!(matches!(with(offset, &value.to_le_bytes()), Err(ImageError::Damaged { .. })), "{offset}");
            }
        }
        let mut random = fastrand::Rng::with_seed(flag);
        let refused = (0..2000).filter(|_| with(random.usize(..image.len()), &[random.u8(..)]).is_err()).count();
        assert!(refused > 100, "{mode}: {refused}");
    }
}

#[test]
fn fatbins_are_found_among_other_bytes() {
    let (first, second) = (fatbin("speed", &[89], true), fatbin("size", &[86], false));
    let library = [b"MZ\x50\xED\x55\xBA code", &first[..], b"\0\0\0", &second, &first[..40]].concat();
    assert_eq!(fatbins(&library).collect::<Vec<_>>(), [(11, &first[..]), (14 + first.len(), &second[..])]);
}
