//! Decodes the vector encodings: the short ones (VOP1, VOP2, VOPC), VOP3, VOP3P and dual issue.
//!
//! Every form is first rewritten as the fields of VOP3, so one function builds all operations.

use super::operand::special::{EXEC, VCC};
use super::operand::{Bank, Format, Operand, vector_run};
use super::operation::{Control, Exchange, Matrix, Operation, Route, Vector};
use super::row::{Shape, VectorKernel};
use super::table::{self, COMPARE_TO_EXEC, Entry, VOP1_BASE, VOP2_BASE};
use super::{Decoded, Dpp, Named, Words, bits, decode_scalar, ensure, vector_rows};
use crate::counts::Class;
use crate::matrix::Product;

const LITERAL: u32 = 255;
const VGPR: u32 = 256;
const NOP: u32 = VOP1_BASE;
const MOV_B32: u32 = VOP1_BASE + 1;
const MOV_B16: u32 = VOP1_BASE + 28;
const SWAP_B32: u32 = VOP1_BASE + 101;
const SWAP_B16: u32 = VOP1_BASE + 102;
const DOT2_ACCUMULATE: u32 = 12;
const DOT2_F32_F16: u32 = 19;
const PK_FMAC_F16: u32 = VOP2_BASE + 60;
const PK_FMA_F16: u32 = 14;
const MODIFIER: &str = "it has a modifier that is not modelled for it";

#[derive(Clone, Default)]
struct Fields {
    opcode: u32,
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
        0x3f => return Err(table::unknown("VOP1", second)),
        0x3e => Fields::short(result, VCC as u32, first, second),
        opcode => Fields::short(VOP2_BASE + opcode, result, first, second),
    };
    fields.take_dpp(words)?;
    match fields.opcode {
        SWAP_B32 => swap("v_swap_b32", MOV_B32, &fields, words),
        SWAP_B16 => swap("v_swap_b16", MOV_B16, &fields, words),
        PK_FMAC_F16 => {
            ensure(fields.is_plain() && !(128..LITERAL).contains(&first), MODIFIER)?;
            let sources = [first, VGPR + second, VGPR + result];
            let Named(_, class, operation) =
                halves(&Fields { opcode: PK_FMA_F16, result, sources, ..Fields::default() }, 7, 0, words)?;
            Ok(Named("v_pk_fmac_f16", class, operation))
        }
        _ => single(&fields, words),
    }
}

pub fn long(word: u32, words: &mut Words) -> Decoded<Named> {
    let (mut fields, output_scale) = Fields::long(bits(word, 16, 10), word, words)?;
    ensure(output_scale == 0, "the output multiplier is not modelled")?;
    if table::VOP3.get(fields.opcode).is_ok_and(|entry| entry.row.results.len() == 2) {
        (fields.carry, fields.abs, fields.select) = (bits(word, 8, 7), 0, 0);
    }
    if let Ok(entry) = table::TRANSCENDENTAL.get(fields.opcode) {
        let is_scalar = fields.sources[0] < VGPR && fields.dpp.is_none();
        ensure(is_scalar && (fields.abs | fields.neg) < 2 && fields.select == 0, MODIFIER)?;
        let mut op = decode_scalar::arithmetic(entry, fields.result, [fields.sources[0], 0], words)?;
        op.sources[0] = op.sources[0].signed(fields.abs != 0, fields.neg != 0);
        op.clamp = fields.clamp;
        return Ok(Named(entry.name, Class::Transcendental, Operation::Scalar(op)));
    }
    single(&fields, words)
}

fn single(fields: &Fields, words: &mut Words) -> Decoded<Named> {
    if fields.opcode == NOP {
        ensure(fields.is_plain(), MODIFIER)?;
        return Ok(Named("v_nop", Class::Vector, Operation::Control(Control::Nothing, 0)));
    }
    if let Some((name, route)) = table::find(vector_rows::EXCHANGES, fields.opcode) {
        return Ok(Named(name, Class::Vector, Operation::Exchange(Box::new(exchange(route, fields, words)?))));
    }
    let entry = pick(&table::VOP3, fields)?;
    let row = entry.row;
    let halves = row.sources.iter().enumerate().map(|(index, format)| match format {
        Format::Byte => 3,
        format => u32::from(format.is_half()) << index,
    });
    // The assembler repeats the result's bit in that of a third source that is the result's old value.
    let selectable = halves.fold(if row.results[0].is_half() { 0b1100 } else { 0 }, |all, bit| all | bit);
    ensure(fields.select & !selectable == 0, MODIFIER)?;
    Ok(Named(entry.name, class(entry), Operation::Vector(Box::new(build(entry, row.sources, fields, words)?))))
}

fn pick<'a>(table: &'a table::Table<VectorKernel>, fields: &Fields) -> Decoded<&'a Entry<VectorKernel>> {
    table.saturating(fields.opcode).filter(|_| fields.clamp).map_or_else(|| table.get(fields.opcode), Ok)
}

fn class(entry: &Entry<VectorKernel>) -> Class {
    match entry.row.shape {
        Shape::Costs(class) => class,
        _ if entry.row.sources.contains(&Format::F64) || entry.row.results[0] == Format::F64 => Class::Float64,
        _ => Class::Vector,
    }
}

fn build(entry: &Entry<VectorKernel>, formats: &[Format], fields: &Fields, words: &mut Words) -> Decoded<Vector> {
    let row = entry.row;
    let clamp = fields.clamp && row.shape != Shape::Saturating;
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
        let source = match (Operand::implied(format, entry.variant), row.shape) {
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

fn swap(name: &'static str, mov: u32, fields: &Fields, words: &mut Words) -> Decoded<Named> {
    ensure(fields.is_plain() && fields.sources[0] >= VGPR, MODIFIER)?;
    let (entry, other) = (table::VOP3.get(mov)?, fields.sources[0] - VGPR);
    let mut copy = |to, from| build(entry, entry.row.sources, &Fields::short(mov, to, VGPR + from, 0), words);
    let pair = [copy(fields.result, other)?, copy(other, fields.result)?];
    Ok(Named(name, Class::Vector, Operation::Pair(Box::new(pair), None)))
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
        let mut fields = Fields::short(0, result, bits(word, 0, 9), bits(word, 9, 8));
        let (name, entry) = if opcode == DOT2_ACCUMULATE {
            fields.sources[2] = VGPR + result;
            ("v_dual_dot2acc_f32_f16", table::VOP3P.get(DOT2_F32_F16)?)
        } else {
            let (name, opcode) =
                table::find(vector_rows::VOPD, opcode).ok_or_else(|| table::unknown("VOPD", opcode))?;
            (name, table::VOP3.get(opcode)?)
        };
        Ok((name, build(entry, entry.row.sources, &fields, words)?))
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
    if let Some((name, product)) = table::find(vector_rows::MATRIX, fields.opcode) {
        return matrix(name, product, &fields, neg_high, words);
    }
    let entry = pick(&table::VOP3P, &fields)?;
    let op = match entry.row.shape {
        Shape::Packed | Shape::Saturating => return halves(&fields, select_high, neg_high, words),
        Shape::Mix(high) => {
            let formats = [0, 1, 2].map(|index| if select_high >> index & 1 != 0 { Format::F16 } else { Format::F32 });
            let select = fields.select | u32::from(high) << 3;
            build(entry, &formats, &Fields { abs: neg_high, select, ..fields }, words)?
        }
        _ if entry.row.sources[0] == Format::Pair => {
            let mut op = build(entry, entry.row.sources, &fields, words)?;
            for (index, source) in (0..).zip(&mut op.sources[..2]) {
                source.flip = bits(fields.neg, index, 1) << 15 | bits(neg_high, index, 1) << 31;
                source.shift = bits(fields.select, index, 1) as u8 * 16;
                source.high_shift = bits(select_high, index, 1) as u8 * 16;
            }
            op
        }
        _ => {
            // In an integer dot product the negation bits say which factors are signed.
            let variant =
                if entry.row.sources.contains(&Format::Variant) { std::mem::take(&mut fields.neg) } else { 0 };
            ensure(fields.select == 0 && select_high == 7 && neg_high == 0 && variant < 4, MODIFIER)?;
            build(&Entry { variant, ..*entry }, entry.row.sources, &fields, words)?
        }
    };
    Ok(Named(entry.name, class(entry), Operation::Vector(Box::new(op))))
}

fn halves(fields: &Fields, select_high: u32, neg_high: u32, words: &mut Words) -> Decoded<Named> {
    let entry = pick(&table::VOP3P, fields)?;
    ensure(fields.dpp.is_none(), MODIFIER)?;
    let high = Fields { select: select_high | 8, neg: neg_high, ..fields.clone() };
    let pair = [build(entry, entry.row.sources, fields, words)?, build(entry, entry.row.sources, &high, words)?];
    Ok(Named(entry.name, class(entry), Operation::Pair(Box::new(pair), None)))
}

fn matrix(name: &'static str, product: Product, fields: &Fields, neg_high: u32, words: &mut Words) -> Decoded<Named> {
    let [a, b, c] = fields.sources;
    ensure(a >= VGPR && b >= VGPR && (128..).contains(&c) && c != LITERAL, "a source is in the wrong register file")?;
    ensure(!fields.clamp && fields.dpp.is_none() && fields.select == 0, MODIFIER)?;
    ensure(product != Product::Fp8 || (fields.neg | neg_high) & 3 == 0, MODIFIER)?;
    let (factors, sums) = (product.factor_registers(), product.sum_registers());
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
