//! The instruction sets of gfx11 and gfx12.
//!
//! The `*_rows` say what an instruction does, by name, and both families share them. `opcodes.txt` says how each family
//! numbers it, and `decode_*` where its fields lie. The result is operations that need no more decisions when they run.

mod decode_memory;
mod decode_scalar;
mod decode_vector;
mod dpp;
mod listing;
mod meaning;
mod memory_rows;
pub mod operand;
pub mod operation;
pub mod quick;
pub mod row;
mod scalar_rows;
mod table;
mod vector_rows;

use crate::chip::{Chip, Family};
use crate::counts::Class;
use crate::error::{Error, Result};
pub use dpp::Dpp;
pub use listing::{Listing, Register, decode, mnemonics};
use operand::Span;
use operation::Operation;
use table::{Encoding, Entry};

/// The error is the reason why an encoding is refused.
type Decoded<T> = Result<T, String>;

fn ensure(condition: bool, reason: &str) -> Decoded<()> {
    if condition { Ok(()) } else { Err(reason.into()) }
}

fn bits(word: u32, low: u32, count: u32) -> u32 {
    word >> low & ((1 << count) - 1)
}

/// The words of one instruction, and how many of them have been taken.
struct Words<'a> {
    words: &'a [u32],
    taken: usize,
    literal: Option<u32>,
    chip: Chip,
}

impl Words<'_> {
    fn is_gfx11(&self) -> bool {
        self.chip.family() == Family::Gfx11
    }

    fn entry(&self, encoding: Encoding, opcode: u32) -> Decoded<&'static Entry> {
        table::of(self.chip.family()).get(encoding, opcode)
    }

    fn take(&mut self) -> Decoded<u32> {
        self.taken += 1;
        self.words.get(self.taken - 1).copied().ok_or_else(|| "the code ends inside it".into())
    }

    /// An instruction has at most one literal, which follows its other words.
    fn literal(&mut self) -> Decoded<u32> {
        let literal = self.literal.map_or_else(|| self.take(), Ok)?;
        Ok(*self.literal.insert(literal))
    }
}

/// An operation with its name and cost.
struct Named(&'static str, Class, Operation);

pub struct Instruction {
    pub operation: Operation,
    /// The registers that no unfinished load may be filling.
    pub touches: Box<[Span]>,
    pub address: u32,
    pub size: u8,
    pub class: Class,
    pub name: &'static str,
    /// The second mnemonic of a dual-issue pair.
    pub partner: Option<&'static str>,
}

impl Instruction {
    pub fn decode(chip: Chip, address: u64, words: &[u32]) -> Result<Self> {
        let mut reader = Words { words, taken: 0, literal: None, chip };
        let named = reader.take().and_then(|first| match first >> 24 {
            0x00..=0x7f => decode_vector::short(first, &mut reader),
            0x80..=0xbf => decode_scalar::scalar(first, &mut reader),
            0xc8..=0xcb => decode_vector::dual(first, &mut reader),
            0xcc => decode_vector::packed(first, &mut reader),
            0xd4..=0xd7 => decode_vector::long(first, &mut reader),
            0xd8..=0xdb => decode_memory::lds(first, &mut reader),
            0xdc..=0xdf if reader.is_gfx11() => decode_memory::flat_gfx11(first, &mut reader),
            0xe0..=0xe3 if reader.is_gfx11() => decode_memory::buffer_gfx11(first, &mut reader),
            0xec..=0xee if !reader.is_gfx11() => decode_memory::flat_gfx12(first, &mut reader),
            0xf4..=0xf7 => decode_memory::scalar(first, &mut reader),
            _ => Err("buffer, image and graphics instructions are not modelled".into()),
        });
        let refuse = |reason| Error::Instruction { address, word: words.first().copied().unwrap_or(0), reason };
        let Named(name, class, operation) = named.map_err(refuse)?;
        let touches = operation.touches().into();
        let partner = if let Operation::Pair(_, partner) = operation { partner } else { None };
        let (address, size) = (address as u32, reader.taken as u8 * 4);
        Ok(Self { operation: operation.quickened(), touches, address, size, class, name, partner })
    }

    pub fn end(&self) -> u64 {
        u64::from(self.address) + u64::from(self.size)
    }
}

/// All code of a code object, in rising order of address.
#[derive(Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    start: u64,
    /// For each word of the code, the instruction that starts there.
    index: Vec<Option<u32>>,
}

impl Program {
    pub fn decode(chip: Chip, start: u64, code: &[u8]) -> Result<Self> {
        let words: Vec<u32> = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let mut program = Self { instructions: Vec::new(), start, index: vec![None; words.len()] };
        let mut at = 0;
        while at < words.len() {
            let instruction = Instruction::decode(chip, start + at as u64 * 4, &words[at..])?;
            program.index[at] = Some(program.instructions.len() as u32);
            at += usize::from(instruction.size / 4);
            program.instructions.push(instruction);
        }
        Ok(program)
    }

    #[inline]
    pub fn index_of(&self, address: u64) -> Option<usize> {
        let offset = address.checked_sub(self.start).filter(|offset| offset.is_multiple_of(4))?;
        self.index.get(offset as usize / 4)?.map(|index| index as usize)
    }
}
