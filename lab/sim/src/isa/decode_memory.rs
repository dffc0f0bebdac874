//! Decodes scalar loads, LDS instructions, and flat, global and scratch instructions.

use super::meaning::Meaning;
use super::memory_rows::Access;
use super::operand::special::{EXEC, NULL};
use super::operand::{Format, Operand, vector_run};
use super::operation::{Action, Control, Exchange, Memory, Operation, Route, ScalarLoad, Space};
use super::table::Encoding;
use super::{Decoded, Named, Words, bits, ensure};
use crate::counts::Class;

fn signed(word: u32, low: u32, count: u32) -> i32 {
    (word << (32 - low - count)) as i32 >> (32 - count)
}

pub fn scalar(word: u32, words: &mut Words) -> Decoded<Named> {
    let (opcode, offset_bits) = if words.is_gfx11() { (bits(word, 18, 8), 21) } else { (bits(word, 13, 6), 24) };
    let (entry, second) = (words.entry(Encoding::Smem, opcode)?, words.take()?);
    let (name, offset) = (entry.name, signed(second, 0, offset_bits));
    let Meaning::ScalarLoad(bytes, signed) = entry.meaning else { return entry.misplaced() };
    if bytes == 0 {
        return Ok(Named(name, Class::ScalarMemory, Operation::Control(Control::Nothing, 0)));
    }
    let (result, base) = (bits(word, 6, 7) as u8, bits(word, 0, 6) as u8 * 2);
    ensure(usize::from(result + bytes.div_ceil(4)) <= NULL, "its result is no run of scalar registers")?;
    let offset_register = Some(bits(second, 25, 7) as u8).filter(|&register| usize::from(register) != NULL);
    let is_address = usize::from(base) < NULL && offset_register.is_none_or(|register| usize::from(register) < EXEC);
    ensure(is_address, "its address is in no ordinary register")?;
    let load = ScalarLoad { bytes, signed, result, base, offset_register, offset };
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
    let (entry, second) = (words.entry(Encoding::Ds, bits(word, 18, 8))?, words.take()?);
    ensure(!words.is_gfx11() || bits(word, 17, 1) == 0, "the global data share is not modelled")?;
    let name = entry.name;
    let [address, data, other_data, result] = [0, 8, 16, 24].map(|at| bits(second, at, 8));
    let address = Operand::vector(address, Format::B32)?;
    if let Meaning::LdsExchange(route, fetch_inactive) = entry.meaning {
        let (result, offset) = (Operand::vector(result, Format::B32)?, word as u16);
        ensure(route != Route::Swizzle || offset < 0xe000, "the FFT swizzle is not modelled")?;
        let value = if route == Route::Swizzle { address } else { Operand::vector(data, Format::B32)? };
        let sources = [value, address, Operand::NONE];
        let op = Exchange { route, result, sources, offset, fetch_inactive, zero_inactive: true };
        return Ok(Named(name, Class::Lds, Operation::Exchange(Box::new(op))));
    }
    let Meaning::Access(access) = entry.meaning else { return entry.misplaced() };
    let offsets = match i32::from(access.stride) * i32::from(access.bytes) {
        0 => [bits(word, 0, 16) as i32, 0],
        unit => [0, 8].map(|at| bits(word, at, 8) as i32 * unit),
    };
    let op = memory(Space::Lds, access, [address, Operand::NONE], offsets, [result, data, other_data])?;
    Ok(Named(name, Class::Lds, op))
}

/// The fields of a flat, global or scratch access, which the families place differently. The other bits steer caches.
struct Flat {
    segment: u32,
    opcode: u32,
    returns: bool,
    scalar: u32,
    vector: u32,
    /// Whether a scratch access uses `vector`.
    is_indexed: bool,
    offset: i32,
    data: u32,
    result: u32,
}

pub fn flat_gfx11(word: u32, words: &mut Words) -> Decoded<Named> {
    let (second, segment) = (words.take()?, bits(word, 16, 2));
    let fields = Flat {
        segment,
        opcode: bits(word, 18, 7),
        returns: bits(word, 14, 1) != 0,
        scalar: bits(second, 16, 7),
        vector: bits(second, 0, 8),
        is_indexed: bits(second, 23, 1) != 0,
        offset: if segment == 0 { bits(word, 0, 12) as i32 } else { signed(word, 0, 13) },
        data: bits(second, 8, 8),
        result: bits(second, 24, 8),
    };
    flat(&fields, words)
}

pub fn flat_gfx12(word: u32, words: &mut Words) -> Decoded<Named> {
    let (second, third) = (words.take()?, words.take()?);
    let fields = Flat {
        segment: bits(word, 24, 2),
        opcode: bits(word, 14, 8),
        returns: bits(second, 20, 1) != 0,
        scalar: bits(word, 0, 7),
        vector: bits(third, 0, 8),
        is_indexed: bits(second, 17, 1) != 0,
        offset: signed(third, 8, 24),
        data: bits(second, 23, 8),
        result: bits(second, 0, 8),
    };
    flat(&fields, words)
}

fn flat(fields: &Flat, words: &mut Words) -> Decoded<Named> {
    let &Flat { scalar, vector, data, .. } = fields;
    let (space, encoding) = match fields.segment {
        0 => (Space::Flat, Encoding::Flat),
        1 => (Space::Scratch, Encoding::Scratch),
        2 => (Space::Global, Encoding::Global),
        _ => return Err("its address space is unknown".into()),
    };
    let entry = words.entry(encoding, fields.opcode)?;
    let access = match entry.meaning {
        Meaning::Control(control) => {
            ensure(
                scalar as usize == NULL && vector | data | fields.result == 0,
                "a cache operation has no registers",
            )?;
            return Ok(Named(entry.name, Class::Memory, Operation::Control(control, 0)));
        }
        Meaning::Access(access @ Access { action: Action::Atomic { .. }, .. }) if fields.returns => access.returning(),
        Meaning::Access(access) => access,
        _ => return entry.misplaced(),
    };
    let addresses = match (space, scalar as usize) {
        (Space::Scratch, _) => {
            let vector = if fields.is_indexed { Operand::vector(vector, Format::B32)? } else { Operand::NONE };
            [vector, Operand::source(scalar, Format::B32, words)?]
        }
        (_, NULL) => [Operand::vector(vector, Format::U64)?, Operand::NONE],
        (Space::Global, _) => [Operand::vector(vector, Format::B32)?, Operand::source(scalar, Format::U64, words)?],
        _ => return Err("a flat access has no scalar address".into()),
    };
    let registers = [fields.result, data, data + u32::from(access.bytes / 4)];
    Ok(Named(entry.name, Class::Memory, memory(space, access, addresses, [fields.offset, 0], registers)?))
}

/// Of the buffer instructions, only those that empty a cache.
pub fn buffer_gfx11(word: u32, words: &mut Words) -> Decoded<Named> {
    let entry = words.entry(Encoding::Mubuf, bits(word, 18, 8)).map_err(|_| "buffer accesses are not modelled")?;
    let Meaning::Control(control) = entry.meaning else { return entry.misplaced() };
    words.take()?;
    Ok(Named(entry.name, Class::Memory, Operation::Control(control, 0)))
}
