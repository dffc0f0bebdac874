//! Decodes SOP1, SOP2, SOPC, SOPK and SOPP.

use super::operand::special::{SCC, SINK};
use super::operand::{Bank, Format, Operand};
use super::operation::{Control, Machine, Operation, Scalar};
use super::row::{ScalarKernel, Shape};
use super::table::{self, Entry};
use super::{Decoded, Named, Words, bits, ensure, scalar_rows};
use crate::counts::Class;

const LITERAL: u32 = 255;
/// Where a source comes from if it is SOPK's immediate, which has no source code of its own.
const IMMEDIATE: u32 = 1 << 31;

pub fn scalar(word: u32, words: &mut Words) -> Decoded<Named> {
    let (result, sources) = (bits(word, 16, 7), [bits(word, 0, 8), bits(word, 8, 8)]);
    let (entry, sources) = match word >> 23 {
        0x17f => return control(bits(word, 16, 7), word as u16),
        0x17e => (table::SOPC.get(bits(word, 16, 7))?, sources),
        0x17d => match machine(bits(word, 8, 8), result, sources[0], words)? {
            Some(named) => return Ok(named),
            None => (table::SOP1.get(bits(word, 8, 8))?, sources),
        },
        0x160.. if (17..=19).contains(&bits(word, 23, 5)) => return hardware_register(word, words),
        0x160.. => (table::SOPK.get(bits(word, 23, 5))?, [IMMEDIATE | word & 0xffff, 0]),
        _ => (table::SOP2.get(bits(word, 23, 7))?, sources),
    };
    Ok(Named(entry.name, Class::Scalar, Operation::Scalar(arithmetic(entry, result, sources, words)?)))
}

pub fn arithmetic(
    entry: &Entry<ScalarKernel>,
    result: u32,
    fields: [u32; 2],
    words: &mut Words,
) -> Decoded<Box<Scalar>> {
    let row = entry.row;
    let (source_count, result_count) = (row.sources.len() as u8, row.results.len() as u8);
    let none = [Operand::NONE; 3];
    let mut op = Scalar { kernel: row.kernel, sources: none, results: none, source_count, result_count, clamp: false };
    let implied = |format| match format {
        Format::Bit => Some(Operand::scalar(SCC, format)),
        _ => Operand::implied(format, entry.variant),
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

fn control(opcode: u32, immediate: u16) -> Decoded<Named> {
    const FREE_REGISTERS: u16 = 3;
    let (name, control) = table::find(scalar_rows::SOPP, opcode).ok_or_else(|| table::unknown("SOPP", opcode))?;
    ensure(name != "s_sendmsg" || immediate == FREE_REGISTERS, "its message is unknown")?;
    ensure(control != Control::BarrierWait || immediate == 0xffff, "only the work-group barrier is modelled")?;
    Ok(Named(name, Class::Control, Operation::Control(control, immediate)))
}

/// The SOP1 instructions that are not arithmetic.
fn machine(opcode: u32, result: u32, source: u32, words: &mut Words) -> Decoded<Option<Named>> {
    const BARRIER_SIGNAL: u32 = 78;
    const MINUS_ONE: u32 = 193;
    const REAL_TIME: u32 = 131;
    if opcode == BARRIER_SIGNAL {
        ensure(source == MINUS_ONE, "only the work-group barrier is modelled")?;
        return Ok(Some(Named("s_barrier_signal", Class::Control, Operation::Control(Control::BarrierSignal, 0))));
    }
    let Some((name, machine)) = table::find(scalar_rows::SOP1_MACHINE, opcode) else { return Ok(None) };
    let format = if name.ends_with("64") { Format::U64 } else { Format::B32 };
    let result =
        if name == "s_setpc_b64" { Operand::scalar(SINK, format) } else { Operand::scalar_result(result, format)? };
    let source = match machine {
        Machine::GetPc => Operand::NONE,
        Machine::Clock => ensure(source == REAL_TIME, "its message is unknown").map(|()| Operand::NONE)?,
        _ => Operand::source(source, format, words)?,
    };
    ensure(machine != Machine::ReadRelative || source.bank == Bank::Scalar, "its source is no register")?;
    Ok(Some(Named(name, Class::Scalar, Operation::Machine(machine, Box::new([result, source]), 0))))
}

fn hardware_register(word: u32, words: &mut Words) -> Decoded<Named> {
    const MODE: u32 = 1;
    ensure(bits(word, 0, 6) == MODE, "of the hardware registers only MODE is modelled")?;
    let (field, format) = (bits(word, 16, 7), Format::B32);
    let (name, machine, operands) = match bits(word, 23, 5) {
        17 => ("s_getreg_b32", Machine::GetMode, [Operand::scalar_result(field, format)?, Operand::NONE]),
        18 => ("s_setreg_b32", Machine::SetMode, [Operand::NONE, Operand::source(field, format, words)?]),
        _ => ("s_setreg_imm32_b32", Machine::SetMode, [Operand::NONE, Operand::source(LITERAL, format, words)?]),
    };
    Ok(Named(name, Class::Scalar, Operation::Machine(machine, Box::new(operands), word as u16)))
}
