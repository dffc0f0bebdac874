//! The decoder against `llvm-objdump`: every instruction's address, length, mnemonic and registers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use d4r_harness::{dist, output_of};
use d4r_sim::{Chip, CodeObject, Error, Listing, Register, decode};

use crate::fixture::{Build, TARGETS, compiled};

/// The text and length of each instruction, by address.
fn disassemble(file: &Path) -> BTreeMap<u64, (String, usize)> {
    let flags = ["--disassemble", "--disassemble-zeroes", "--mattr=+real-true16"];
    let text = output_of(Command::new("llvm-objdump-22").args(flags).arg(file));
    let line = |line: &str| {
        let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
        let (address, words) = comment.split_once(':')?;
        let words = words.split_whitespace().take_while(|word| u32::from_str_radix(word, 16).is_ok()).count();
        Some((u64::from_str_radix(address.trim(), 16).ok()?, (text.trim().to_owned(), 4 * words)))
    };
    text.lines().filter_map(line).collect()
}

fn registers(operand: &str) -> Option<Vec<Register>> {
    let (name, numbers) = operand.split_at(operand.find(|c: char| c.is_ascii_digit() || c == '[')?);
    let (numbers, half) = numbers.split_once('.').unwrap_or((numbers, ""));
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let register: fn(u8) -> Register = match (name, half) {
        ("v", "l") => Register::Low,
        ("v", "h") => Register::High,
        ("v", _) => Register::Vector,
        ("s", _) => Register::Scalar,
        ("ttmp", _) => |number| Register::Scalar(108 + number),
        _ => return None,
    };
    Some((first.parse().ok()?..=last.parse().ok()?).map(register).collect())
}

fn whole(register: &Register) -> Register {
    if let Register::Low(number) | Register::High(number) = *register { Register::Vector(number) } else { *register }
}

fn agrees(ours: &Listing, (text, size): &(String, usize)) -> bool {
    let names = text.split(" :: ").map(|half| {
        let name = half.split(' ').next().unwrap();
        ["_dpp", "_e32", "_e64"].iter().fold(name, |name, suffix| name.trim_end_matches(suffix))
    });
    let operands = text.split([' ', ',', '|', '-', '(', ')']);
    let theirs: BTreeSet<_> = operands.filter_map(registers).flatten().collect();
    // VCC is often implied, and a prefetch's address is never used.
    let named = |set: &BTreeSet<Register>| -> BTreeSet<_> {
        set.iter().map(whole).filter(|register| !matches!(register, Register::Scalar(106 | 107))).collect()
    };
    let has = |register: &Register| ours.registers.contains(register) || ours.registers.contains(&whole(register));
    let same_registers = named(&ours.registers) == named(&theirs) && theirs.iter().all(|r| *r == whole(r) || has(r));
    names.eq([ours.mnemonic].into_iter().chain(ours.partner))
        && usize::from(ours.size) == *size
        && (same_registers || ours.mnemonic.starts_with("s_prefetch"))
}

fn check(file: &Path) {
    let object = CodeObject::read(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let theirs = disassemble(file);
    assert!(object.listing().map(|ours| ours.address).eq(theirs.keys().copied()), "{}", file.display());
    for (ours, theirs) in object.listing().zip(theirs.values()) {
        assert!(agrees(&ours, theirs), "{}: {theirs:?} is not {ours:x?}", file.display());
    }
}

fn objects_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { objects_in(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "hsaco")).collect()
}

#[test]
fn every_shipped_object() {
    for target in TARGETS {
        let objects = objects_in(&dist(&format!("kernels/{target}")));
        assert!(!objects.is_empty());
        objects.iter().for_each(|object| check(object));
    }
}

#[test]
fn the_test_kernels() {
    for name in ["integers", "floats", "machine"] {
        [Build::Plain, Build::True16, Build::Rdna3].into_iter().for_each(|build| check(&compiled(name, build)));
    }
}

/// Seeded instructions of every encoding and opcode. A field is often zero, as LLVM wants of those that are unused.
fn samples(chip: Chip) -> Vec<[u32; 4]> {
    let random = &mut fastrand::Rng::with_seed(8);
    // The encoding's bits, where its opcode starts, how many there are, and its other fields as (first bit, width).
    type Encoding<'a> = (u32, u32, u32, &'a [(u32, u32)]);
    let long = [(0, 8), (8, 3), (11, 4), (15, 1), (32, 9), (41, 9), (50, 9), (61, 3), (64, 8), (88, 8)];
    let memory = [(0, 7), (32, 8), (49, 1), (52, 1), (55, 8), (64, 8), (72, 24)];
    let flat = [(0, 12), (14, 1), (32, 8), (40, 8), (55, 1), (56, 8)];
    let encodings: &[Encoding] = &[
        (0x8000_0000, 23, 96, &[(0, 8), (8, 8), (16, 7), (32, 16)]),
        (0xb000_0000, 23, 29, &[(0, 1), (16, 7)]),
        (0xb07c_0000, 23, 29, &[(0, 4)]),
        (0xbe80_00c1, 8, 128, &[]),
        (0xbe80_0000, 8, 128, &[(0, 8), (16, 7)]),
        (0xbe80_0083, 8, 128, &[(16, 7)]),
        (0xbf00_0000, 16, 128, &[(0, 8), (8, 8)]),
        (0xbf80_0000, 16, 128, &[(0, 2)]),
        (0xbf80_ffff, 16, 128, &[]),
        (0x0000_0000, 25, 62, &[(0, 9), (9, 8), (17, 8), (32, 16)]),
        (0x0000_00fa, 25, 62, &[(9, 8), (17, 8), (32, 16)]),
        (0x7c00_0000, 17, 256, &[(0, 9), (9, 8)]),
        (0x7e00_0000, 9, 128, &[(0, 9), (17, 8)]),
        (0x7e00_00e9, 9, 128, &[(17, 8), (32, 32)]),
        (0xc800_0000, 17, 512, &[(0, 9), (9, 8), (32, 9), (41, 8), (49, 7), (56, 8)]),
        (0xcc00_0000, 16, 128, &long),
        (0xcc00_4000, 16, 128, &[(0, 8), (32, 8), (41, 8), (50, 8)]),
        (0xd400_0000, 16, 1024, &long),
        (0xd800_0000, 18, 256, &[(0, 16), (32, 8), (40, 8), (48, 8), (56, 8)]),
        (0xdc00_0000, 18, 128, &flat),
        (0xdc01_0000, 18, 128, &flat),
        (0xdc02_0000, 18, 128, &flat),
        (0xe000_0000, 18, 256, &[]),
        (0xf400_0000, 18, 64, &[(0, 6), (8, 5), (32, 20), (57, 7)]),
        (0xec00_007c, 14, 128, &memory),
        (0xed00_0000, 14, 128, &memory),
        (0xee00_0000, 14, 128, &memory),
        (0xee00_007c, 14, 128, &memory),
        (0xf400_0000, 13, 64, &[(0, 6), (8, 5), (32, 20), (57, 7)]),
    ];
    let mut samples = Vec::new();
    for &(encoding, at, count, fields) in encodings {
        for opcode in 0..count {
            let mut sample = || {
                let second: u128 = match encoding {
                    // Three vector sources and the default selectors.
                    0xcc00_4000 => 0x1c02_0100,
                    // No scalar address.
                    0xdc00_0000 => 0x7c << 16,
                    _ => 0,
                };
                let fixed = u128::from(encoding | opcode << at) | second << 32;
                let bits = fields.iter().fold(fixed, |bits, &(first, width)| {
                    bits | if random.u8(..8) < if width < 5 { 6 } else { 4 } {
                        0
                    } else {
                        random.u128(..1 << width) << first
                    }
                });
                [0, 32, 64, 96].map(|first| (bits >> first) as u32)
            };
            let is_unknown = |reason: String| reason.contains("has no row") || reason.contains("buffer");
            if !chip.decode(&sample()).is_err_and(|error| is_unknown(error.to_string())) {
                samples.extend((0..400).map(|_| sample()).filter(|words| chip.decode(words).is_ok()).take(48));
            }
        }
    }
    samples
}

#[test]
fn every_row_of_gfx12() {
    check_every_row(Chip::default());
}

#[test]
fn every_row_of_gfx11() {
    check_every_row(Chip::named("gfx1151").unwrap());
}

fn check_every_row(chip: Chip) {
    let decode = |words: &[u32; 4]| chip.decode(words);
    let (samples, folder) = (samples(chip), tempfile::tempdir().unwrap());
    let (source, file) = (folder.path().join("rows.s"), folder.path().join("rows.o"));
    // The disassembler starts afresh at each label, so a word that it refuses spoils no other sample.
    let line = |(index, words): (usize, &[u32; 4])| {
        let words = &words[..usize::from(decode(words).unwrap().size / 4)];
        format!(".p2align 4\nrow{index}: .long {}\n", words.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
    };
    fs::write(&source, samples.iter().enumerate().map(line).collect::<String>()).unwrap();
    let flags = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={chip}"), "-filetype=obj", "-o"];
    output_of(Command::new("llvm-mc-22").args(flags).arg(&file).arg(source));

    let (theirs, mut unseen, mut misses) = (disassemble(&file), chip.family().mnemonics(), BTreeMap::new());
    for (address, words) in (0..).step_by(16).zip(&samples) {
        let (ours, theirs) = (decode(words).unwrap(), &theirs[&address]);
        // No compiler emits what LLVM itself refuses or remarks on.
        if theirs.0.starts_with('.') || theirs.0.contains("/*") {
            continue;
        }
        if !agrees(&ours, theirs) {
            misses.insert(ours.mnemonic, format!("{words:08x?}: {theirs:?} is not {:?}", ours.registers));
        }
        unseen.retain(|&name| name != ours.mnemonic && Some(name) != ours.partner);
    }
    assert!(misses.is_empty() && unseen.is_empty(), "{misses:#?}\nnever compared: {unseen:?}");
}

#[test]
fn what_is_unknown_is_refused_with_its_address() {
    let refusals: [(&[u32], &str); 6] = [
        (&[0xcc41_4000, 0x1c02_0100], "VOP3P opcode 65 has no row"),
        (&[0xd503_0000, 0x0802_0100], "output multiplier"),
        (&[0xd51b_0100, 0x0002_0100], "modifier"),
        (&[0x7e00_02fa, 0xff01_4200], "DPP control 0x142"),
        (&[0xc405_007c, 0, 0], "buffer"),
        (&[0x7e00_02ff], "ends inside"),
    ];
    for (words, reason) in refusals {
        assert!(decode(words).unwrap_err().to_string().contains(reason), "{reason}");
    }

    let on_rdna3: [(&[u32], &str); 4] = [
        (&[0xa000_0100], "scalar unit has no floats"),
        (&[0xcc46_4000, 0x1c02_0100], "VOP3P opcode 70 has no row"),
        (&[0xe050_0000, 0], "buffer"),
        (&[0xd836_0000, 0], "global data share"),
    ];
    for (words, reason) in on_rdna3 {
        assert!(Chip::named("gfx1100").unwrap().decode(words).unwrap_err().to_string().contains(reason), "{reason}");
    }

    let mut bytes = fs::read(dist("kernels/gfx1201/probe.hsaco")).unwrap();
    let end = CodeObject::parse(&bytes).unwrap().listing().find(|listed| listed.mnemonic == "s_endpgm").unwrap();
    let at = bytes.chunks(4).position(|word| word == 0xbfb0_0000u32.to_le_bytes()).unwrap();
    bytes[4 * at + 2] = 0xff;
    let error = CodeObject::parse(&bytes).unwrap_err();
    assert!(
        matches!(error, Error::Instruction { address, word: 0xbfff_0000, .. } if address == end.address),
        "{error}"
    );
}
