//! The decoder's view of machine code, in a form that can be compared with a disassembler's.

use std::collections::BTreeSet;

use super::operand::{Span, VGPRS};
use super::{Instruction, table};
use crate::chip::{Chip, Family};
use crate::counts::Class;
use crate::error::Result;

/// A register, by its number in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Register {
    /// A scalar register. VCC is 106 and 107, and the trap temporaries start at 108.
    Scalar(u8),
    /// A whole vector register.
    Vector(u8),
    /// The low half of a vector register.
    Low(u8),
    /// The high half of a vector register.
    High(u8),
}

/// One decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// Its address, as `llvm-objdump -d` prints it.
    pub address: u64,
    /// Its length in bytes.
    pub size: u8,
    /// Its mnemonic, without a suffix for the encoding.
    pub mnemonic: &'static str,
    /// The second mnemonic of a dual-issue pair.
    pub partner: Option<&'static str>,
    /// Its class in the cost model.
    pub class: Class,
    /// The registers that it reads or writes, apart from EXEC, M0 and SCC.
    pub registers: BTreeSet<Register>,
}

impl From<&Instruction> for Listing {
    fn from(instruction: &Instruction) -> Self {
        let registers = instruction.touches.iter().flat_map(|span| {
            span.registers().map(|number| match (number < VGPRS, span.parts & Span::LOW, span.parts & Span::HIGH) {
                (false, ..) => Register::Scalar((number - VGPRS) as u8),
                (_, _, 0) => Register::Low(number as u8),
                (_, 0, _) => Register::High(number as u8),
                _ => Register::Vector(number as u8),
            })
        });
        let &Instruction { address, size, name: mnemonic, class, .. } = instruction;
        let (address, partner, registers) = (address.into(), instruction.partner, registers.collect());
        Self { address, size, mnemonic, partner, class, registers }
    }
}

impl Chip {
    /// Decodes the instruction that these words start with, as if at address 0.
    pub fn decode(self, words: &[u32]) -> Result<Listing> {
        Instruction::decode(self, 0, words).map(|instruction| Listing::from(&instruction))
    }
}

impl Family {
    /// Every mnemonic that the simulator knows for this family.
    pub fn mnemonics(self) -> BTreeSet<&'static str> {
        table::of(self).mnemonics().collect()
    }
}

/// [`Chip::decode`] for gfx1201.
pub fn decode(words: &[u32]) -> Result<Listing> {
    Chip::default().decode(words)
}

/// [`Family::mnemonics`] for gfx12.
pub fn mnemonics() -> BTreeSet<&'static str> {
    Family::Gfx12.mnemonics()
}
