//! Runs AMD's captures of matrix and dot instructions from real cards, through the decoder and the code that kernels use.
//!
//! `docs/contributors/simulator.md` gives the files' format.

use std::path::Path;

use serde_json::Value;

use crate::chip::{Chip, Family};
use crate::cpu::{self, LANES};
use crate::error::{Error, Result};
use crate::exec::{self, Wave};
use crate::isa::Instruction;
use crate::isa::operand::special::{EXEC, MODE, SUMMATION};
use crate::matrix::{Product, Summation};
use crate::options::MatrixMode;

/// The first registers of A, B, C and D, as in the captures that carry their own code.
const OPERANDS: [usize; 4] = [0, 8, 16, 24];
/// The second word of an instruction on those registers, without modifiers.
const SOURCES: u32 = 0x1c42_1100;
/// The element of D that a captured sum is put in.
const ROW: usize = 13;
const COLUMN: usize = 6;

/// One file's results.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// The file's name.
    pub file: &'static str,
    /// The captured results in it. A whole wave counts as 256.
    pub cases: usize,
    /// Those that the simulator does not give.
    pub misses: Vec<Miss>,
}

/// A captured result that the simulator does not give.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Miss {
    /// Where it stands in its file.
    pub place: String,
    /// The card's bits.
    pub expected: u32,
    /// The simulator's.
    pub found: u32,
}

#[derive(Clone, Copy)]
enum Kind {
    Element(Product),
    Dot,
    Operands,
    Waves,
}

fn files(family: Family) -> Vec<(&'static str, Kind)> {
    let own: &[_] = match family {
        Family::Gfx11 => &[("dot2_f32_f16.jsonl", Kind::Dot), ("operands.jsonl", Kind::Operands)],
        Family::Gfx12 => &[("f32_fp8_fp8.jsonl", Kind::Element(Product::Fp8))],
    };
    let shared = [("f32_f16.jsonl", Kind::Element(Product::F32)), ("f16_f16.jsonl", Kind::Element(Product::F16))];
    [&shared, own, &[("waves.json", Kind::Waves)]].concat()
}

/// Runs every file that a set of the chip's family has. A file that is missing or empty is an error.
pub fn run(folder: &Path, chip: Chip, matrix: MatrixMode) -> Result<Vec<Outcome>> {
    cpu::detect();
    let run_file = |(file, kind)| {
        let path = folder.join(file);
        let text = std::fs::read_to_string(&path).map_err(|error| Error::Read(path.clone(), error))?;
        let mut runner = Runner::new(file, chip, matrix);
        runner.file(text.trim_start_matches('\u{feff}'), kind).map_err(|reason| Error::Captures(path, reason))?;
        Ok(runner.outcome)
    };
    files(chip.family()).into_iter().map(run_file).collect()
}

type Parsed<T = ()> = std::result::Result<T, String>;

/// The hexadecimal words under `key`, which must be `count`.
fn words(case: &Value, key: &str, count: usize) -> Parsed<Vec<u32>> {
    let texts = case[key].as_array().map_or(std::slice::from_ref(&case[key]), Vec::as_slice);
    let words = texts.iter().flat_map(|text| text.as_str().unwrap_or("?").split_whitespace());
    let words: Option<Vec<_>> = words.map(|word| u32::from_str_radix(word, 16).ok()).collect();
    words.filter(|words| words.len() == count).ok_or_else(|| format!("`{key}` is not {count} hexadecimal words"))
}

fn code(product: Product) -> [u32; 2] {
    let opcode = match product {
        Product::F32 => 0x40,
        Product::F16 => 0x42,
        Product::Fp8 => 0x46,
    };
    [0xcc00_4018 | opcode << 16, SOURCES]
}

struct Runner {
    chip: Chip,
    wave: Wave,
    outcome: Outcome,
}

impl Runner {
    fn new(file: &'static str, chip: Chip, matrix: MatrixMode) -> Self {
        let mut wave = Wave::new(chip.family(), 0, false, Vec::new());
        (wave.sgpr[EXEC], wave.sgpr[SUMMATION]) = (!0, Summation::new(matrix, chip.family()) as u32);
        Self { chip, wave, outcome: Outcome { file, cases: 0, misses: Vec::new() } }
    }

    fn file(&mut self, text: &str, kind: Kind) -> Parsed {
        let parse = |text: &str| text.parse::<Value>().map_err(|error| error.to_string());
        let cases: Vec<_> = match kind {
            Kind::Waves => {
                let Value::Array(waves) = parse(text)? else { return Err("it is no list of waves".into()) };
                (1..).zip(waves).map(|(number, wave)| (format!("wave {number}"), Ok(wave))).collect()
            }
            _ => {
                let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
                lines.map(|(number, line)| (format!("line {number}"), parse(line))).collect()
            }
        };
        for (place, case) in cases {
            case.and_then(|case| self.case(&case, kind, &place)).map_err(|reason| format!("{place}: {reason}"))?;
        }
        if self.outcome.cases == 0 { Err("it holds no case".into()) } else { Ok(()) }
    }

    fn case(&mut self, case: &Value, kind: Kind, place: &str) -> Parsed {
        self.wave.file.0.fill([0; LANES]);
        let saturates = !case["mode"].is_null() && words(case, "mode", 1)?[0] & crate::mode::SATURATE_F16 != 0;
        // The other fields of MODE have no effect on these instructions.
        self.wave.sgpr[MODE] = crate::mode::KEEP_SUBNORMALS | if saturates { crate::mode::SATURATE_F16 } else { 0 };
        match kind {
            Kind::Element(product) => self.element(case, product, place),
            Kind::Waves => self.whole_wave(case, place),
            Kind::Dot => {
                let pair = |key| words(case, key, 2).map(|halves| halves[0] | halves[1] << 16);
                let values = [pair("a")?, pair("b")?, words(case, "c", 1)?[0], 0];
                self.uniform(case, values, &[0xcc13_4018, SOURCES], 1, place)
            }
            Kind::Operands => {
                let [a, b, c, d] = ["a", "b", "c", "d_before"].map(|key| words(case, key, 1).map(|words| words[0]));
                self.uniform(case, [a?, b?, c?, d?], &words(case, "code", 2)?, 8, place)
            }
        }
    }

    fn execute(&mut self, code: &[u32]) -> Parsed {
        let instruction = Instruction::decode(self.chip, 0, code).map_err(|error| error.to_string())?;
        exec::alone(&instruction.operation, &mut self.wave).map_err(|trap| trap.detail)
    }

    fn judge(&mut self, expected: u32, found: u32, place: impl FnOnce() -> String) {
        self.outcome.cases += 1;
        if expected != found {
            self.outcome.misses.push(Miss { place: place(), expected, found });
        }
    }

    /// Every lane of an operand's registers holds the same word, and so must every lane of the result's.
    fn uniform(&mut self, case: &Value, values: [u32; 4], code: &[u32], registers: usize, place: &str) -> Parsed {
        for (first, value) in OPERANDS.into_iter().zip(values) {
            self.wave.file.0[first..][..8].fill([value; LANES]);
        }
        self.execute(code)?;
        let (expected, found) = (words(case, "d", 1)?[0], self.wave.file.0[OPERANDS[3]..][..registers].as_flattened());
        let found = found.iter().copied().find(|&word| word != expected).unwrap_or(expected);
        self.judge(expected, found, || place.into());
        Ok(())
    }

    /// One sum, with every other factor zero. The layouts are stated here a second time, as AMD gives them.
    fn element(&mut self, case: &Value, product: Product, place: &str) -> Parsed {
        let (family, file) = (self.chip.family(), &mut self.wave.file.0);
        for (key, first, line) in [("a", OPERANDS[0], ROW), ("b", OPERANDS[1], COLUMN)] {
            for (k, factor) in words(case, key, 16)?.into_iter().enumerate() {
                let (half_waves, register, shift) = match (family, product) {
                    (Family::Gfx11, _) => ([0, 1], k / 2, k % 2 * 16),
                    (_, Product::Fp8) => ([k / 8; 2], k / 4 % 2, k % 4 * 8),
                    _ => ([k / 4 % 2; 2], k / 8 * 2 + k / 2 % 2, k % 2 * 16),
                };
                half_waves.into_iter().for_each(|half| file[first + register][16 * half + line] |= factor << shift);
            }
        }
        let (half_wave, register, shift) = match (family, product) {
            (Family::Gfx11, _) => (ROW % 2, ROW / 2, 0),
            (_, Product::F16) => (ROW / 8, ROW % 8 / 2, ROW % 2 * 16),
            _ => (ROW / 8, ROW % 8, 0),
        };
        let lane = 16 * half_wave + COLUMN;
        file[OPERANDS[2] + register][lane] = words(case, "c", 1)?[0] << shift;
        self.execute(&code(product))?;
        let found = self.wave.file.0[OPERANDS[3] + register][lane] >> shift;
        self.judge(words(case, "d", 1)?[0], found, || place.into());
        Ok(())
    }

    fn whole_wave(&mut self, case: &Value, place: &str) -> Parsed {
        let product = match case["instruction"].as_str() {
            Some("v_wmma_f32_16x16x16_f16") => Product::F32,
            Some("v_wmma_f16_16x16x16_f16") => Product::F16,
            Some("v_wmma_f32_16x16x16_fp8_fp8") => Product::Fp8,
            _ => return Err(format!("its `instruction` is {}, which is no known WMMA", case["instruction"])),
        };
        let family = self.chip.family();
        let (factors, sums) = (LANES * product.factor_registers(family), LANES * product.sum_registers(family));
        let before = (!case["d_before"].is_null()).then_some(("d_before", sums));
        let operands = [("a", factors), ("b", factors), ("c", sums)].into_iter().chain(before);
        for ((key, count), first) in operands.zip(OPERANDS) {
            self.wave.file.0[first..].as_flattened_mut()[..count].copy_from_slice(&words(case, key, count)?);
        }
        self.execute(&code(product))?;
        let masks: &[u32] = if sums == 128 { &[0xffff, 0xffff << 16] } else { &[!0] };
        for (at, expected) in words(case, "d", sums)?.into_iter().enumerate() {
            let (register, lane) = (at / LANES, at % LANES);
            let found = self.wave.file.0[OPERANDS[3] + register][lane];
            for mask in masks {
                self.judge(expected & mask, found & mask, || format!("{place}, register {register}, lane {lane}"));
            }
        }
        Ok(())
    }
}
