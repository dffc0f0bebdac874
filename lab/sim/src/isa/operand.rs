//! Operands: where a value lies, how its bits are read, and the modifiers on the way.

use super::{Decoded, Words, ensure};
use crate::float::f32_to_f16;

/// Scalar registers with a meaning. The numbers from 128 on are the simulator's own.
pub mod special {
    pub const VCC: usize = 106;
    pub const TTMP: usize = 108;
    pub const NULL: usize = 124;
    pub const M0: usize = 125;
    pub const EXEC: usize = 126;
    pub const SCC: usize = 128;
    pub const MODE: usize = 129;
    /// How products are summed.
    pub const SUMMATION: usize = 130;
    /// Two registers that take whatever is written to `null`.
    pub const SINK: usize = 132;
    pub const COUNT: usize = 134;
}
use special::*;

pub const VGPRS: usize = 256;
/// Flat addresses with these high words lie in LDS and in scratch memory.
pub const LDS_APERTURE: u64 = 0x1_0000;
pub const SCRATCH_APERTURE: u64 = 0x2_0000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    B32,
    F32,
    U64,
    I64,
    F64,
    B16,
    /// An f16 that a row sees, or gives, as an f32.
    F16,
    /// An f16 as its bits.
    Code16,
    /// Two f16 in a word.
    Pair,
    Byte,
    /// For a vector instruction a lane's bit of a mask; for a scalar one SCC.
    Bit,
    // The rest have no field in the encoding.
    Exec,
    Mode,
    Summation,
    Lane,
    /// Bits of the opcode or its modifiers that pick a variant.
    Variant,
}

impl Format {
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::U64 | Self::I64 | Self::F64)
    }

    pub fn is_half(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::Code16)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F16 | Self::Code16 | Self::Pair)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bank {
    Vector,
    Scalar,
    Constant,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub constant: u64,
    /// Sign bits to clear, and then sign bits to flip: in the top word, after the selection.
    pub clear: u32,
    pub flip: u32,
    pub bank: Bank,
    pub format: Format,
    pub register: u8,
    /// Where a half or a byte starts. For a pair, where its low half starts.
    pub shift: u8,
    /// Where a pair's high half starts.
    pub high_shift: u8,
}

/// A run of up to eight registers. The scalar ones are numbered after the vector ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first: u16,
    pub count: u8,
    /// For each wait counter two bits, one for each half of a register.
    pub parts: u8,
}

impl Span {
    pub const LOW: u8 = 0x15;
    pub const HIGH: u8 = 0x2a;
    pub const WHOLE: u8 = 0x3f;

    pub fn vector(first: u8, count: usize) -> Self {
        Self { first: first.into(), count: count as u8, parts: Self::WHOLE }
    }

    pub fn scalar(first: u8, count: usize) -> Self {
        Self { first: VGPRS as u16 + u16::from(first), count: count as u8, parts: Self::WHOLE }
    }

    pub fn registers(self) -> std::ops::Range<usize> {
        self.first.into()..usize::from(self.first) + usize::from(self.count)
    }

    /// The first register of which both have a part.
    pub fn overlap(self, other: Self) -> Option<usize> {
        let (own, theirs) = (self.registers(), other.registers());
        Some(own.start.max(theirs.start))
            .filter(|&first| first < own.end.min(theirs.end) && self.parts & other.parts != 0)
    }
}

/// These lanes, once if the bits touch a register's low half, and 32 places higher if they touch its high half.
#[inline(always)]
pub fn halves_of(lanes: u32, bits: u32) -> u64 {
    let (low, high) = (if bits & 0xffff != 0 { lanes } else { 0 }, if bits >> 16 != 0 { lanes } else { 0 });
    u64::from(low) | u64::from(high) << 32
}

/// Checks that a run of vector registers exists.
pub fn vector_run(first: u32, count: usize) -> Decoded<u8> {
    ensure(first as usize + count <= VGPRS, "its registers run past v255").map(|()| first as u8)
}

impl Operand {
    pub const NONE: Self = Self::constant(0, Format::B32);

    pub const fn constant(constant: u64, format: Format) -> Self {
        Self { constant, clear: 0, flip: 0, bank: Bank::Constant, format, register: 0, shift: 0, high_shift: 16 }
    }

    pub fn scalar(register: usize, format: Format) -> Self {
        Self { bank: Bank::Scalar, register: register as u8, ..Self::constant(0, format) }
    }

    pub fn vector(register: u32, format: Format) -> Decoded<Self> {
        let register = vector_run(register, 1 + usize::from(format.is_wide()))?;
        Ok(Self { bank: Bank::Vector, register, ..Self::constant(0, format) })
    }

    /// An operand that the row's signature alone determines.
    pub fn implied(format: Format, variant: u32) -> Option<Self> {
        match format {
            Format::Exec => Some(Self::scalar(EXEC, Format::B32)),
            Format::Mode => Some(Self::scalar(MODE, Format::B32)),
            Format::Summation => Some(Self::scalar(SUMMATION, Format::B32)),
            Format::Lane | Format::Variant => Some(Self::constant(variant.into(), format)),
            _ => None,
        }
    }

    pub fn scalar_result(field: u32, format: Format) -> Decoded<Self> {
        ensure(field < 128 && !(format.is_wide() && field % 2 == 1), "its result is no scalar register")?;
        Ok(Self::scalar(if field as usize == NULL { SINK } else { field as usize }, format))
    }

    /// Decodes a source field of up to nine bits.
    pub(super) fn source(field: u32, format: Format, words: &mut Words) -> Decoded<Self> {
        const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
        let constant = match field as usize {
            NULL => 0,
            register @ 0..128 => {
                ensure(!(format.is_wide() && register % 2 == 1), "a scalar pair starts at an odd register")?;
                return Ok(Self::scalar(register, format));
            }
            small @ 128..=192 => small as u64 - 128,
            small @ 193..=208 => (192 - small as i64) as u64,
            235 => LDS_APERTURE << 32,
            237 => SCRATCH_APERTURE << 32,
            float @ 240..=248 => match (format, FLOATS[float - 240]) {
                (Format::F16 | Format::Code16 | Format::Pair, value) => f32_to_f16(value as f32).into(),
                (_, value) if format.is_wide() => value.to_bits(),
                (_, value) => (value as f32).to_bits().into(),
            },
            253 if !format.is_wide() => return Ok(Self::scalar(SCC, format)),
            255 => match (format, words.literal()?) {
                (Format::F64, literal) => u64::from(literal) << 32,
                (Format::I64, literal) => literal as i32 as u64,
                (_, literal) => literal.into(),
            },
            256.. => return Self::vector(field - 256, format),
            _ => return Err(format!("source {field} is unknown")),
        };
        Ok(Self::constant(if format.is_wide() { constant } else { constant & 0xffff_ffff }, format))
    }

    pub fn half(self, high: bool) -> Self {
        Self { shift: if high { 16 } else { 0 }, ..self }
    }

    pub fn signed(self, abs: bool, neg: bool) -> Self {
        let sign = if self.format.is_half() { 1 << 15 } else { 1 << 31 };
        Self { clear: if abs { sign } else { 0 }, flip: if neg { sign } else { 0 }, ..self }
    }

    #[inline(always)]
    pub fn words(&self) -> usize {
        1 + usize::from(self.format.is_wide())
    }

    /// The bits of a register that the operand covers.
    #[inline(always)]
    pub fn bits(&self) -> u32 {
        match self.format {
            Format::B16 | Format::F16 | Format::Code16 => 0xffff << self.shift,
            Format::Pair => 0xffff << self.shift | 0xffff << self.high_shift,
            Format::Byte => 0xff << self.shift,
            _ => !0,
        }
    }

    pub fn span(&self) -> Option<Span> {
        let part = |mask: u32, part| if self.bits() & mask != 0 { part } else { 0 };
        let parts = part(0xffff, Span::LOW) | part(0xffff << 16, Span::HIGH);
        match self.bank {
            Bank::Vector => Some(Span { parts, ..Span::vector(self.register, self.words()) }),
            Bank::Scalar if usize::from(self.register) < NULL => Some(Span::scalar(self.register, self.words())),
            _ => None,
        }
    }
}
