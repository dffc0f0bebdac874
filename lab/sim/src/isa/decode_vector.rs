//! Decodes the vector encodings: the short ones (VOP1, VOP2, VOPC), VOP3, VOP3P and dual issue.
//!
//! Every form is first rewritten as the fields of VOP3, so one function builds all operations.

use super::meaning::{Derived, Meaning};
use super::operand::special::{EXEC, VCC};
use super::operand::{Bank, Format, Operand, vector_run};
use super::operation::{Control, Exchange, Matrix, Operation, Route, Vector};
use super::row::Shape;
use super::table::{Encoding, Entry};
use super::vector_rows::VectorRow;
use super::{Decoded, Dpp, Named, Words, bits, decode_scalar, ensure};
use crate::counts::Class;
use crate::matrix::Product;

const LITERAL: u32 = 255;
const VGPR: u32 = 256;
const INLINE_CONSTANTS: std::ops::RangeInclusive<u32> = 128..=248;
/// Where the short encodings' opcodes lie among VOP3's.
const COMPARE_TO_EXEC: u32 = 128;
const VOP2_BASE: u32 = 256;
const VOP1_BASE: u32 = 384;
const MODIFIER: &str = "it has a modifier that is not modelled for it";

#[derive(Clone, Default)]
struct Fields {
    opcode: u32,
    /// What a row's `Variant` source gets.
    variant: u32,
    /// In a short encoding masks are VCC, and bit 7 of a 16-bit operand's register picks its high half.
    short: bool,
    result: u32,
    carry: u32,
    sources: [u32; 3],
    abs: u32,
    neg: u32,
    /// A bit for each source's half, and bit 3 for the result's.
    select: u32,
    clamp: bool,
    dpp: Option<Box<Dpp>>,
}

impl Fields {
    fn short(opcode: u32, result: u32, first: u32, second: u32) -> Self {
        let (sources, carry) = ([first, VGPR + second, VCC as u32], VCC as u32);
        Self { opcode, short: true, result, carry, sources, ..Self::default() }
    }

    fn long(opcode: u32, word: u32, words: &mut Words) -> Decoded<(Self, u32)> {
        let second = words.take()?;
        let mut fields = Self {
            opcode,
            result: bits(word, 0, 8),
            sources: [0, 9, 18].map(|at| bits(second, at, 9)),
            abs: bits(word, 8, 3),
            neg: bits(second, 29, 3),
            select: bits(word, 11, 4),
            clamp: bits(word, 15, 1) != 0,
            ..Self::default()
        };
        fields.take_dpp(words)?;
        Ok((fields, bits(second, 27, 2)))
    }

    fn take_dpp(&mut self, words: &mut Words) -> Decoded<()> {
        let field = self.sources[0];
        if Dpp::FIELDS.contains(&field) {
            let word = words.take()?;
            self.dpp = Some(Box::new(Dpp::decode(field, word)?));
            self.sources[0] = VGPR + bits(word, 0, 8);
            if self.short && field == Dpp::FIELDS[0] {
                self.neg = bits(word, 20, 1) | bits(word, 22, 1) << 1;
                self.abs = bits(word, 21, 1) | bits(word, 23, 1) << 1;
            }
        }
        Ok(())
    }

    fn is_plain(&self) -> bool {
        self.abs == 0 && self.neg == 0 && !self.clamp && self.dpp.is_none()
    }

    /// A source or, with `index` 3, the result, with the right half picked.
    fn operand(&self, field: u32, format: Format, index: usize, words: &mut Words) -> Decoded<Operand> {
        if self.short && format.is_half() && field >= VGPR {
            return Ok(Operand::vector(field & 0x7f, format)?.half(field & 0x80 != 0));
        }
        let operand = Operand::source(field, format, words)?;
        Ok(match format {
            // An inline constant is one factor of a dot product, and the other is zero.
            Format::Pair if words.is_gfx11() && INLINE_CONSTANTS.contains(&field) => {
                Operand { constant: operand.constant & 0xffff, ..operand }
            }
            Format::Byte => Operand { shift: ((self.select & 1) * 16 + (self.select & 2) * 4) as u8, ..operand },
            _ => operand.half(format.is_half() && self.select >> index & 1 != 0),
        })
    }
}

pub fn short(word: u32, words: &mut Words) -> Decoded<Named> {
    let (result, first, second) = (bits(word, 17, 8), bits(word, 0, 9), bits(word, 9, 8));
    let mut fields = match word >> 25 {
        // The linker pads with zeros.
        _ if word == 0 => return Ok(Named("v_illegal", Class::Control, Operation::Control(Control::Trap, 0))),
        0x3f if second < 128 => Fields::short(VOP1_BASE + second, result, first, 0),
        0x3f => return Err(format!("VOP1 opcode {second} has no row")),
        0x3e => Fields::short(result, VCC as u32, first, second),
        opcode => Fields::short(VOP2_BASE + opcode, result, first, second),
    };
    fields.take_dpp(words)?;
    single(words.entry(Encoding::Vop3, fields.opcode)?, fields, words)
}

pub fn long(word: u32, words: &mut Words) -> Decoded<Named> {
    let (mut fields, output_scale) = Fields::long(bits(word, 16, 10), word, words)?;
    ensure(output_scale == 0, "the output multiplier is not modelled")?;
    let entry = words.entry(Encoding::Vop3, fields.opcode)?;
    if matches!(entry.meaning, Meaning::Vector(row, _) if row.results.len() == 2) {
        (fields.carry, fields.abs, fields.select) = (bits(word, 8, 7), 0, 0);
    }
    single(entry, fields, words)
}

fn single(entry: &Entry, fields: Fields, words: &mut Words) -> Decoded<Named> {
    let fields = &Fields { variant: entry.variant, ..fields };
    let (class, operation) = match entry.meaning {
        Meaning::Vector(plain, saturating) => {
            let row = saturating.filter(|_| fields.clamp).unwrap_or(plain);
            let halves = row.sources.iter().enumerate().map(|(index, format)| match format {
                Format::Byte => 3,
                format => u32::from(format.is_half()) << index,
            });
            // The assembler repeats the result's bit in that of a third source that is the result's old value.
            let selectable = halves.fold(if row.results[0].is_half() { 0b1100 } else { 0 }, |all, bit| all | bit);
            ensure(fields.select & !selectable == 0, MODIFIER)?;
            (class(row), Operation::Vector(Box::new(build(row, row.sources, fields, words)?)))
        }
        Meaning::Scalar(row) => {
            let is_scalar = fields.sources[0] < VGPR && fields.dpp.is_none();
            ensure(is_scalar && (fields.abs | fields.neg) < 2 && fields.select == 0, MODIFIER)?;
            let mut op = decode_scalar::arithmetic(row, 0, fields.result, [fields.sources[0], 0], words)?;
            op.sources[0] = op.sources[0].signed(fields.abs != 0, fields.neg != 0);
            op.clamp = fields.clamp;
            (Class::Transcendental, Operation::Scalar(op))
        }
        Meaning::Control(control) => {
            ensure(fields.is_plain(), MODIFIER).map(|()| (Class::Vector, Operation::Control(control, 0)))?
        }
        Meaning::Exchange(route) => (Class::Vector, Operation::Exchange(Box::new(exchange(route, fields, words)?))),
        Meaning::Derived(how, row) => (Class::Vector, derived(how, row, fields, words)?),
        _ => return entry.misplaced(),
    };
    Ok(Named(entry.name, class, operation))
}

fn class(row: &VectorRow) -> Class {
    match row.shape {
        Shape::Costs(class) => class,
        _ if row.sources.contains(&Format::F64) || row.results[0] == Format::F64 => Class::Float64,
        _ => Class::Vector,
    }
}

fn build(row: &VectorRow, formats: &[Format], fields: &Fields, words: &mut Words) -> Decoded<Vector> {
    // A card ignores the bit on a dot product in f32, and AMD's device library always sets it there.
    let is_ignored = row.sources[0] == Format::Pair && row.results[0] == Format::F32;
    let clamp = fields.clamp && row.shape != Shape::Saturating && !is_ignored;
    ensure(!clamp || row.results[0].is_float(), MODIFIER)?;
    ensure(fields.dpp.is_none() || !formats.iter().any(|format| format.is_wide()), MODIFIER)?;
    ensure(fields.short || !matches!(row.shape, Shape::Literal(_)), "it has no long form")?;
    let result = match row.results[0] {
        Format::Bit if fields.opcode >= COMPARE_TO_EXEC => Operand::scalar(EXEC, Format::Bit),
        Format::Bit => Operand::scalar_result(fields.result, Format::Bit)?,
        format => fields.operand(VGPR + fields.result, format, 3, words)?,
    };
    let carry = (row.results.len() == 2).then(|| Operand::scalar_result(fields.carry, Format::Bit)).transpose()?;

    let (mut sources, mut next, mut signable) = ([Operand::NONE; 4], 0, 0);
    for (index, &format) in formats.iter().enumerate() {
        let source = match (Operand::implied(format, fields.variant), row.shape) {
            (Some(operand), _) => operand,
            (_, Shape::Accumulate) if index == 2 => result,
            (_, Shape::Literal(at)) if at == index => Operand::source(LITERAL, format, words)?,
            _ if index == 3 => Operand::scalar(VCC, format),
            _ => {
                next += 1;
                fields.operand(fields.sources[next - 1], format, index, words)?
            }
        };
        ensure(format != Format::Bit || source.bank != Bank::Vector, "its lane mask is a vector register")?;
        signable |= u32::from(format.is_float() || (row.shape == Shape::Select && index < 2)) << index;
        sources[index] = source.signed(fields.abs >> index & 1 != 0, fields.neg >> index & 1 != 0);
    }
    ensure((fields.abs | fields.neg) & !signable == 0, MODIFIER)?;
    let (kernel, source_count, dpp) = (row.kernel, formats.len() as u8, fields.dpp.clone());
    Ok(Vector { kernel, source_count, clamp, carry: carry.map(|carry| carry.register), dpp, result, sources })
}

fn derived(how: Derived, row: &VectorRow, fields: &Fields, words: &mut Words) -> Decoded<Operation> {
    let (result, [first, second, _]) = (fields.result, fields.sources);
    ensure(fields.short, "it has no long form")?;
    if how == Derived::Accumulated {
        ensure(fields.is_plain() && !INLINE_CONSTANTS.contains(&first), MODIFIER)?;
        let sources = [first, second, VGPR + result];
        return halves(row, &Fields { result, sources, ..Fields::default() }, 7, 0, words);
    }
    ensure(fields.is_plain() && first >= VGPR, MODIFIER)?;
    let mut copy = |to, from| build(row, row.sources, &Fields::short(fields.opcode, to, VGPR + from, 0), words);
    Ok(Operation::Pair(Box::new([copy(result, first - VGPR)?, copy(first - VGPR, result)?]), None))
}

fn exchange(route: Route, fields: &Fields, words: &mut Words) -> Decoded<Exchange> {
    let is_row = matches!(route, Route::Row { .. });
    ensure(fields.is_plain() && fields.select < if is_row { 4 } else { 1 }, MODIFIER)?;
    let result = match route {
        Route::ReadFirstLane | Route::ReadLane => Operand::scalar_result(fields.result, Format::B32)?,
        _ => Operand::vector(fields.result, Format::B32)?,
    };
    // For each source, whether it must be a vector register or must not.
    let banks: &[Option<bool>] = match route {
        Route::ReadLane => &[Some(true), Some(false)],
        Route::WriteLane => &[Some(false), Some(false)],
        Route::Row { per_lane: true, .. } => &[Some(true), Some(true)],
        Route::Row { .. } => &[Some(true), Some(false), Some(false)],
        Route::Relative(false, _) => &[None],
        _ => &[Some(true)],
    };
    let mut sources = [Operand::NONE; 3];
    for ((source, field), vector) in sources.iter_mut().zip(fields.sources).zip(banks) {
        ensure(vector.is_none_or(|vector| vector == (field >= VGPR)), "a source is in the wrong register file")?;
        *source = Operand::source(field, Format::B32, words)?;
    }
    let (fetch_inactive, zero_inactive) = (fields.select & 1 != 0, fields.select & 2 != 0);
    Ok(Exchange { route, result, sources, offset: 0, fetch_inactive, zero_inactive })
}

pub fn dual(word: u32, words: &mut Words) -> Decoded<Named> {
    let second = words.take()?;
    let x = bits(second, 24, 8);
    let mut half = |opcode, result, word| -> Decoded<_> {
        let entry = words.entry(Encoding::Vopd, opcode)?;
        let Meaning::Vector(row, _) = entry.meaning else { return entry.misplaced() };
        let first = bits(word, 0, 9);
        let mut op = build(row, row.sources, &Fields::short(0, result, first, bits(word, 9, 8)), words)?;
        if words.is_gfx11() && row.sources[0] == Format::Pair && INLINE_CONSTANTS.contains(&first) {
            op.sources[0].constant *= 0x1_0001;
        }
        Ok((entry.name, op))
    };
    let (name, first) = half(bits(word, 22, 4), x, word)?;
    let (partner, second) = half(bits(word, 17, 5), bits(second, 17, 7) << 1 | !x & 1, second)?;
    Ok(Named(name, Class::Dual, Operation::Pair(Box::new([first, second]), Some(partner))))
}

pub fn packed(word: u32, words: &mut Words) -> Decoded<Named> {
    let (mut fields, select_high) = Fields::long(bits(word, 16, 7), word, words)?;
    let select_high = select_high | fields.select >> 3 << 2;
    let neg_high = std::mem::take(&mut fields.abs);
    fields.select &= 7;
    let entry = words.entry(Encoding::Vop3p, fields.opcode)?;
    let row = match entry.meaning {
        Meaning::Matrix(product) => return matrix(entry.name, product, &fields, neg_high, words),
        Meaning::Vector(plain, saturating) => saturating.filter(|_| fields.clamp).unwrap_or(plain),
        _ => return entry.misplaced(),
    };
    let op = match row.shape {
        Shape::Packed | Shape::Saturating => {
            return Ok(Named(entry.name, class(row), halves(row, &fields, select_high, neg_high, words)?));
        }
        Shape::Mix(high) => {
            let formats = [0, 1, 2].map(|index| if select_high >> index & 1 != 0 { Format::F16 } else { Format::F32 });
            let select = fields.select | u32::from(high) << 3;
            build(row, &formats, &Fields { abs: neg_high, select, ..fields }, words)?
        }
        _ if row.sources[0] == Format::Pair => {
            let mut op = build(row, row.sources, &fields, words)?;
            for (index, source) in (0..).zip(&mut op.sources[..2]) {
                source.flip = bits(fields.neg, index, 1) << 15 | bits(neg_high, index, 1) << 31;
                source.shift = bits(fields.select, index, 1) as u8 * 16;
                source.high_shift = bits(select_high, index, 1) as u8 * 16;
            }
            op
        }
        _ => {
            // In an integer dot product the negation bits say which factors are signed.
            let variant = if row.sources.contains(&Format::Variant) { std::mem::take(&mut fields.neg) } else { 0 };
            ensure(fields.select == 0 && select_high == 7 && neg_high == 0 && variant < 4, MODIFIER)?;
            build(row, row.sources, &Fields { variant, ..fields }, words)?
        }
    };
    Ok(Named(entry.name, class(row), Operation::Vector(Box::new(op))))
}

fn halves(row: &VectorRow, fields: &Fields, select_high: u32, neg_high: u32, words: &mut Words) -> Decoded<Operation> {
    ensure(fields.dpp.is_none(), MODIFIER)?;
    let high = Fields { select: select_high | 8, neg: neg_high, ..fields.clone() };
    let pair = [build(row, row.sources, fields, words)?, build(row, row.sources, &high, words)?];
    Ok(Operation::Pair(Box::new(pair), None))
}

fn matrix(name: &'static str, product: Product, fields: &Fields, neg_high: u32, words: &mut Words) -> Decoded<Named> {
    let [a, b, c] = fields.sources;
    ensure(a >= VGPR && b >= VGPR && (128..).contains(&c) && c != LITERAL, "a source is in the wrong register file")?;
    let (family, is_high) = (words.chip.family(), fields.select == 4 && words.is_gfx11() && product == Product::F16);
    ensure(!fields.clamp && fields.dpp.is_none() && (fields.select == 0 || is_high), MODIFIER)?;
    ensure(product != Product::Fp8 || (fields.neg | neg_high) & 3 == 0, MODIFIER)?;
    let (factors, sums) = (product.factor_registers(family), product.sum_registers(family));
    let mut c = Operand::source(c, if product == Product::F16 { Format::Pair } else { Format::F32 }, words)?;
    ensure(c.bank != Bank::Scalar, "a source is in the wrong register file")?;
    vector_run(c.register.into(), sums)?;
    let signs = match product {
        Product::F32 => 1 << 31,
        Product::F16 => 0x8000_8000,
        Product::Fp8 => 0,
    };
    if product == Product::F16 {
        c.constant = (c.constant & 0xffff) * 0x1_0001;
    }
    let flip = |index| bits(fields.neg, index, 1) << 15 | bits(neg_high, index, 1) << 31;
    let op = Matrix {
        product,
        family,
        shift: if is_high { 16 } else { 0 },
        a: vector_run(a - VGPR, factors)?,
        b: vector_run(b - VGPR, factors)?,
        c,
        d: vector_run(fields.result, sums)?,
        flip: [flip(0), flip(1), bits(fields.neg, 2, 1) * signs],
        clear_c: bits(neg_high, 2, 1) * signs,
    };
    let class = if product == Product::Fp8 { Class::WmmaFp8 } else { Class::Wmma };
    Ok(Named(name, class, Operation::Matrix(Box::new(op))))
}
