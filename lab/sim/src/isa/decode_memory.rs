//! Decodes scalar loads, LDS instructions, and flat, global and scratch instructions.

use std::sync::LazyLock;

use super::memory_rows::{self, Access};
use super::operand::special::{EXEC, NULL};
use super::operand::{Format, Operand, vector_run};
use super::operation::{Action, Control, Exchange, Memory, Operation, Route, ScalarLoad, Space};
use super::{Decoded, Named, Words, bits, ensure, table};
use crate::counts::Class;

type Rows = Vec<(u32, &'static str, Access)>;

/// The rows of each space, in the order of their encodings.
pub static SPACES: LazyLock<[(Space, &str, Rows); 3]> = LazyLock::new(|| {
    [(Space::Flat, "flat"), (Space::Scratch, "scratch"), (Space::Global, "global")].map(|(space, prefix)| {
        let rows = memory_rows::VECTOR.iter().filter(|row| space != Space::Scratch || !row.1.starts_with("atomic"));
        (
            space,
            prefix,
            rows.map(|&(opcode, name, access)| (opcode, &*format!("{prefix}_{name}").leak(), access)).collect(),
        )
    })
});

pub static CACHE: &[(u32, &str, Control)] = &[
    (43, "global_inv", Control::Invalidate),
    (44, "global_wb", Control::WriteBack),
    (79, "global_wbinv", Control::WriteBack),
];

pub fn scalar(word: u32, words: &mut Words) -> Decoded<Named> {
    let (opcode, second) = (bits(word, 13, 6), words.take()?);
    let (name, (bytes, signed)) =
        table::find(memory_rows::SCALAR, opcode).ok_or_else(|| table::unknown("SMEM", opcode))?;
    if bytes == 0 {
        return Ok(Named(name, Class::ScalarMemory, Operation::Control(Control::Nothing, 0)));
    }
    let (result, base) = (bits(word, 6, 7) as u8, bits(word, 0, 6) as u8 * 2);
    ensure(usize::from(result + bytes.div_ceil(4)) <= NULL, "its result is no run of scalar registers")?;
    let offset_register = Some(bits(second, 25, 7) as u8).filter(|&register| usize::from(register) != NULL);
    let is_address = usize::from(base) < NULL && offset_register.is_none_or(|register| usize::from(register) < EXEC);
    ensure(is_address, "its address is in no ordinary register")?;
    let load = ScalarLoad { bytes, signed, result, base, offset_register, offset: (second << 8) as i32 >> 8 };
    Ok(Named(name, Class::ScalarMemory, Operation::ScalarLoad(load)))
}

fn memory(
    space: Space,
    access: Access,
    addresses: [Operand; 2],
    offsets: [i32; 2],
    registers: [u32; 3],
) -> Decoded<Operation> {
    let (Access { action, bytes, part, stride }, [vector_address, scalar_address]) = (access, addresses);
    let (pieces, data) = (1 + u8::from(stride != 0), [0; 2]);
    let mut op =
        Memory { space, action, bytes, part, vector_address, scalar_address, pieces, offsets, data, result: 0 };
    op.result = vector_run(registers[0], op.fills().count.into())?;
    for index in 0..op.data_count() {
        op.data[index] = vector_run(registers[index + 1], op.words())?;
    }
    Ok(Operation::Memory(Box::new(op)))
}

pub fn lds(word: u32, words: &mut Words) -> Decoded<Named> {
    let (opcode, second) = (bits(word, 18, 8), words.take()?);
    let [address, data, other_data, result] = [0, 8, 16, 24].map(|at| bits(second, at, 8));
    let address = Operand::vector(address, Format::B32)?;
    if let Some((name, (route, fetch_inactive))) = table::find(memory_rows::LDS_EXCHANGES, opcode) {
        let (result, offset) = (Operand::vector(result, Format::B32)?, word as u16);
        ensure(route != Route::Swizzle || offset < 0xe000, "the FFT swizzle is not modelled")?;
        let value = if route == Route::Swizzle { address } else { Operand::vector(data, Format::B32)? };
        let sources = [value, address, Operand::NONE];
        let op = Exchange { route, result, sources, offset, fetch_inactive, zero_inactive: true };
        return Ok(Named(name, Class::Lds, Operation::Exchange(Box::new(op))));
    }
    let (name, access) = table::find(memory_rows::LDS, opcode).ok_or_else(|| table::unknown("DS", opcode))?;
    let offsets = match i32::from(access.stride) * i32::from(access.bytes) {
        0 => [bits(word, 0, 16) as i32, 0],
        unit => [0, 8].map(|at| bits(word, at, 8) as i32 * unit),
    };
    Ok(Named(
        name,
        Class::Lds,
        memory(Space::Lds, access, [address, Operand::NONE], offsets, [result, data, other_data])?,
    ))
}

pub fn vector(word: u32, words: &mut Words) -> Decoded<Named> {
    let (opcode, second, third) = (bits(word, 14, 8), words.take()?, words.take()?);
    let (space, prefix, rows) = &SPACES[bits(word, 24, 2) as usize];
    if let Some((name, control)) = table::find(CACHE, opcode).filter(|_| *space == Space::Global) {
        return Ok(Named(name, Class::Memory, Operation::Control(control, 0)));
    }
    let (name, mut access) = table::find(rows, opcode).ok_or_else(|| table::unknown(prefix, opcode))?;
    // The other bits of the hint, and the scope, only steer caches.
    if matches!(access.action, Action::Atomic { .. }) && bits(second, 20, 1) != 0 {
        access = access.returning();
    }
    let (scalar, vector) = (bits(word, 0, 7), bits(third, 0, 8));
    let addresses = match (space, scalar as usize) {
        (Space::Scratch, _) => {
            let vector = if bits(second, 17, 1) != 0 { Operand::vector(vector, Format::B32)? } else { Operand::NONE };
            [vector, Operand::source(scalar, Format::B32, words)?]
        }
        (_, NULL) => [Operand::vector(vector, Format::U64)?, Operand::NONE],
        (Space::Global, _) => [Operand::vector(vector, Format::B32)?, Operand::source(scalar, Format::U64, words)?],
        _ => return Err("a flat access has no scalar address".into()),
    };
    let data = bits(second, 23, 8);
    let registers = [bits(second, 0, 8), data, data + u32::from(access.bytes / 4)];
    Ok(Named(name, Class::Memory, memory(*space, access, addresses, [third as i32 >> 8, 0], registers)?))
}
