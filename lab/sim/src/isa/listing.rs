//! The decoder's view of machine code, in a form that can be compared with a disassembler's.

use std::collections::BTreeSet;

use super::operand::{Span, VGPRS};
use super::{Instruction, decode_memory, memory_rows, scalar_rows, table, vector_rows};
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

/// Decodes the instruction that these words start with, as if at address 0.
pub fn decode(words: &[u32]) -> Result<Listing> {
    Instruction::decode(0, words).map(|instruction| Listing::from(&instruction))
}

/// The mnemonic of every row in the tables.
pub fn mnemonics() -> BTreeSet<&'static str> {
    fn names<T>(rows: &[(u32, &'static str, T)]) -> Vec<&'static str> {
        rows.iter().map(|row| row.1).collect()
    }
    let scalar = [&table::SOP1, &table::SOP2, &table::SOPC, &table::SOPK, &table::TRANSCENDENTAL];
    let lists = [
        names(scalar_rows::SOP1_MACHINE),
        names(scalar_rows::SOPP),
        names(vector_rows::VOPD),
        names(vector_rows::EXCHANGES),
        names(vector_rows::MATRIX),
        names(memory_rows::LDS),
        names(memory_rows::LDS_EXCHANGES),
        names(memory_rows::SCALAR),
        names(decode_memory::CACHE),
    ];
    let spaces = decode_memory::SPACES.iter().flat_map(|space| names(&space.2));
    let arithmetic = scalar.into_iter().flat_map(|table| table.names()).chain(table::VOP3.names());
    arithmetic.chain(table::VOP3P.names()).chain(lists.concat()).chain(spaces).collect()
}
