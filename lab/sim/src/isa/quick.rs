//! The common vector operations in a second, simpler form, with every decision about operands taken in advance.

use super::operand::{Bank, Format, Operand, halves_of};
use super::operation::Vector;
use super::row::VectorKernel;
use crate::float::f16_to_f32;

/// How a source gets into the form that kernels take.
#[derive(Clone, Copy, PartialEq)]
pub enum Fetch {
    /// It is a vector register as it stands.
    Register,
    /// `flip` is the finished value.
    Constant,
    Scalar,
    ScalarHalf,
    Mask,
    /// Part of a vector register, or one with a modifier.
    Bits,
    /// An f16 in a vector register.
    Half,
}

#[derive(Clone, Copy)]
pub struct Feed {
    /// The bits of the wave's `dirty` entry for `register` that matter.
    pub covers: u64,
    pub keep: u32,
    pub flip: u32,
    pub fetch: Fetch,
    pub register: u8,
    pub shift: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Word,
    Mask,
    /// Half a register, and whether the result has to be rounded to f16 first.
    Half(bool),
}

#[derive(Clone, Copy)]
pub struct Quick {
    pub kernel: VectorKernel,
    pub feeds: [Feed; 4],
    pub count: u8,
    pub store: Store,
    pub register: u8,
    pub shift: u8,
}

impl Feed {
    fn new(source: &Operand) -> Option<Self> {
        let (keep, flip, shift) = (!source.clear, source.flip, source.shift);
        let fetch = match (source.bank, source.format) {
            (_, Format::U64 | Format::I64 | Format::F64 | Format::Pair | Format::Lane) => return None,
            (Bank::Constant, Format::Bit) => return None,
            (Bank::Scalar, Format::F16) => Fetch::ScalarHalf,
            (Bank::Constant, _) => Fetch::Constant,
            (Bank::Scalar, Format::Bit) => Fetch::Mask,
            (Bank::Scalar, _) => Fetch::Scalar,
            (Bank::Vector, Format::F16) => Fetch::Half,
            (Bank::Vector, _) if !keep | flip == 0 && shift == 0 => Fetch::Register,
            (Bank::Vector, _) => Fetch::Bits,
        };
        let constant = source.constant as u32 >> shift & keep ^ flip;
        let constant = if source.format == Format::F16 { f16_to_f32(constant as u16).to_bits() } else { constant };
        let covers = if source.bank == Bank::Vector { halves_of(!0, source.bits()) } else { 0 };
        let flip = if fetch == Fetch::Constant { constant } else { flip };
        Some(Self { covers, keep, flip, fetch, register: source.register, shift })
    }
}

impl Quick {
    pub fn new(op: &Vector) -> Option<Self> {
        if op.dpp.is_some() || op.clamp || op.carry.is_some() || op.result.format.is_wide() {
            return None;
        }
        let store = match op.result.format {
            Format::Bit => Store::Mask,
            format if format.is_half() => Store::Half(format == Format::F16),
            _ => Store::Word,
        };
        let [a, b, c, d] = op.sources.each_ref().map(Feed::new);
        let feeds = [a?, b?, c?, d?];
        let Operand { register, shift, .. } = op.result;
        Some(Self { kernel: op.kernel, feeds, count: op.source_count, store, register, shift })
    }
}
