//! Decodes SOP1, SOP2, SOPC, SOPK and SOPP.

use super::meaning::Meaning;
use super::operand::special::{NULL, SCC, SINK};
use super::operand::{Bank, Format, Operand};
use super::operation::{Control, Machine, Operation, Scalar};
use super::row::Shape;
use super::scalar_rows::ScalarRow;
use super::table::Encoding;
use super::{Decoded, Named, Words, bits, ensure};
use crate::counts::Class;

const LITERAL: u32 = 255;
/// Where a source comes from if it is SOPK's immediate, which has no source code of its own.
const IMMEDIATE: u32 = 1 << 31;

pub fn scalar(word: u32, words: &mut Words) -> Decoded<Named> {
    let (result, sources) = (bits(word, 16, 7), [bits(word, 0, 8), bits(word, 8, 8)]);
    let (encoding, opcode, sources) = match word >> 23 {
        0x17f => (Encoding::Sopp, result, sources),
        0x17e => (Encoding::Sopc, result, sources),
        0x17d => (Encoding::Sop1, sources[1], sources),
        0x160.. => (Encoding::Sopk, bits(word, 23, 5), [IMMEDIATE | word & 0xffff, 0]),
        _ => (Encoding::Sop2, bits(word, 23, 7), sources),
    };
    let entry = words.entry(encoding, opcode)?;
    let (class, operation) = match entry.meaning {
        Meaning::Scalar(row) => {
            let has_floats = row.sources.iter().chain(row.results).any(|format| format.is_float());
            ensure(!has_floats || words.chip.has_scalar_floats(), "this chip's scalar unit has no floats")?;
            (Class::Scalar, Operation::Scalar(arithmetic(row, entry.variant, result, sources, words)?))
        }
        Meaning::Control(control) => {
            const MINUS_ONE: u32 = 193;
            let is_own_barrier = match control {
                Control::BarrierSignal => sources[0] == MINUS_ONE,
                Control::BarrierWait => word as u16 == 0xffff,
                _ => true,
            };
            ensure(is_own_barrier, "only the work-group barrier is modelled")?;
            ensure(encoding != Encoding::Sopk || result as usize == NULL, "its count is in a register")?;
            (Class::Control, Operation::Control(control, word as u16))
        }
        Meaning::Machine(kind) => {
            (Class::Scalar, Operation::Machine(kind, Box::new(machine(entry.name, kind, word, words)?), word as u16))
        }
        _ => return entry.misplaced(),
    };
    Ok(Named(entry.name, class, operation))
}

pub fn arithmetic(
    row: &ScalarRow,
    variant: u32,
    result: u32,
    fields: [u32; 2],
    words: &mut Words,
) -> Decoded<Box<Scalar>> {
    let (source_count, result_count) = (row.sources.len() as u8, row.results.len() as u8);
    let none = [Operand::NONE; 3];
    let mut op = Scalar { kernel: row.kernel, sources: none, results: none, source_count, result_count, clamp: false };
    let implied = |format| match format {
        Format::Bit => Some(Operand::scalar(SCC, format)),
        _ => Operand::implied(format, variant),
    };
    for (operand, &format) in op.results.iter_mut().zip(row.results) {
        *operand = implied(format).map_or_else(|| Operand::scalar_result(result, format), Ok)?;
    }
    let mut fields = fields.into_iter();
    for (index, &format) in row.sources.iter().enumerate() {
        op.sources[index] = match (implied(format), row.shape) {
            (Some(operand), _) => operand,
            (_, Shape::Accumulate) if index + 1 == row.sources.len() => Operand::source(result, format, words)?,
            (_, Shape::Literal(at)) if at == index => Operand::source(LITERAL, format, words)?,
            _ => match fields.next().expect("a scalar row has at most two encoded sources") {
                field if field & IMMEDIATE != 0 => Operand::constant((field as i16 as u32).into(), format),
                field => Operand::source(field, format, words)?,
            },
        };
    }
    Ok(Box::new(op))
}

/// The result and the source of an instruction that reads or changes the machine's state.
fn machine(name: &str, machine: Machine, word: u32, words: &mut Words) -> Decoded<[Operand; 2]> {
    const MODE: u32 = 1;
    const REAL_TIME: u32 = 131;
    // The code behind gfx11's `s_trap` asks for this. It is never reached here, and any number would do.
    const DOORBELL: u32 = 0x80;
    let (field, source) = (bits(word, 16, 7), bits(word, 0, 8));
    let format = if name.ends_with("64") { Format::U64 } else { Format::B32 };
    if matches!(machine, Machine::GetMode | Machine::SetMode) {
        ensure(bits(word, 0, 6) == MODE, "of the hardware registers only MODE is modelled")?;
    }
    let result = match machine {
        Machine::SetMode => Operand::NONE,
        _ if name == "s_setpc_b64" => Operand::scalar(SINK, format),
        _ => Operand::scalar_result(field, format)?,
    };
    let source = match machine {
        Machine::GetPc | Machine::GetMode => Operand::NONE,
        Machine::SetMode => Operand::source(if name.contains("imm32") { LITERAL } else { field }, format, words)?,
        Machine::Clock => {
            ensure(matches!(source, REAL_TIME | DOORBELL), "its message is unknown").map(|()| Operand::NONE)?
        }
        _ => Operand::source(source, format, words)?,
    };
    ensure(machine != Machine::ReadRelative || source.bank == Bank::Scalar, "its source is no register")?;
    Ok([result, source])
}
