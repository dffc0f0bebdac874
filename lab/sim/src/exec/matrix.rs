//! Runs WMMA: from the lanes' registers to tiles and back, in each family's layout.

use super::wave::Wave;
use crate::chip::Family;
use crate::cpu::{LANES, Lanes, each_lane, gather, narrow, vectorised, widen};
use crate::error::{FaultKind, Step, trap};
use crate::float::e4m3_to_f32;
use crate::isa::operand::Bank;
use crate::isa::operand::special::{MODE, SUMMATION};
use crate::isa::operation::Matrix;
use crate::matrix::{Arithmetic, Product, Summation, TILE, Tile};
use crate::mode::SATURATE_F16;

/// Puts the lower half-wave's values in one row of a tile, and the upper one's `apart` rows further on.
#[inline(always)]
fn place(tile: &mut Tile, row: usize, apart: usize, values: &Lanes) {
    for x in 0..TILE {
        (tile[row][x], tile[row + apart][x]) = (f32::from_bits(values[x]), f32::from_bits(values[x + TILE]));
    }
}

/// The inverse of `place`.
#[inline(always)]
fn take(tile: &Tile, row: usize, apart: usize) -> Lanes {
    let mut words = [0; LANES];
    for x in 0..TILE {
        (words[x], words[x + TILE]) = (tile[row][x].to_bits(), tile[row + apart][x].to_bits());
    }
    words
}

#[inline(always)]
fn factors(op: &Matrix, registers: &[Lanes], flip: u32) -> Tile {
    let mut tile = [[0.0; TILE]; TILE];
    for (register, words) in registers[..op.product.factor_registers(op.family)].iter().enumerate() {
        if op.family == Family::Gfx11 {
            let both_slots = each_lane(|lane| (words[lane % TILE] ^ flip) >> (lane / TILE * 16));
            place(&mut tile, 2 * register, 1, &widen(&both_slots));
        } else if op.product == Product::Fp8 {
            for slot in 0..4 {
                let values = each_lane(|lane| e4m3_to_f32((words[lane] >> (8 * slot)) as u8).to_bits());
                place(&mut tile, 4 * register + slot, 8, &values);
            }
        } else {
            for slot in 0..2 {
                let values = widen(&each_lane(|lane| (words[lane] ^ flip) >> (16 * slot)));
                place(&mut tile, register / 2 * 8 + register % 2 * 2 + slot, 4, &values);
            }
        }
    }
    tile
}

/// Where one eighth of C or D lies: a register or half of one, which holds a row in each half-wave.
struct Slice {
    register: usize,
    shift: u32,
    bits: u32,
    row: usize,
    apart: usize,
}

impl Slice {
    #[inline(always)]
    fn new(op: &Matrix, index: usize) -> Self {
        let (row, apart) = if op.family == Family::Gfx11 { (2 * index, 1) } else { (index, 8) };
        let (register, shift, width) = match (op.product, op.family) {
            (Product::F16, Family::Gfx11) => (index, op.shift.into(), 0xffff),
            (Product::F16, Family::Gfx12) => (index / 2, index as u32 % 2 * 16, 0xffff),
            _ => (index, 0, !0),
        };
        Self { register, shift, bits: width << shift, row, apart }
    }
}

/// The lines of A or B that have undefined bits. On gfx11 the others must be the same in both half-waves.
#[inline(always)]
fn undefined_lines(op: &Matrix, first: u8, wave: &Wave) -> Step<u32> {
    let registers = (first.into()..).take(op.product.factor_registers(op.family));
    let lanes = registers.clone().fold(0, |all, register| all | wave.dirty_lanes(register, !0));
    let lines = (lanes | lanes >> TILE) & 0xffff;
    if op.family == Family::Gfx11 && wave.tracking {
        for register in registers.filter(|&register| wave.file.0[register][..TILE] != wave.file.0[register][TILE..]) {
            let words = &wave.file.0[register];
            let differing = gather(&each_lane(|lane| words[lane] ^ words[lane ^ TILE])) & 0xffff & !lines;
            if differing != 0 {
                return unreplicated(register, differing.trailing_zeros() as usize);
            }
        }
    }
    Ok(lines)
}

#[cold]
fn unreplicated<T>(register: usize, lane: usize) -> Step<T> {
    let detail =
        format!("v{register} differs from lane {lane}'s, but on gfx11 both half-waves must hold all of A and B");
    trap(FaultKind::Unreplicated, Some(lane + TILE), detail)
}

vectorised! {
    pub fn run(op: &Matrix, wave: &mut Wave) -> Step {
        let (product, exec) = (op.product, wave.exec());
        if exec == 0 {
            return Ok(());
        }
        if exec != !0 && wave.tracking {
            let lane = Some(exec.trailing_ones() as usize);
            return trap(FaultKind::Uninitialised, lane, "the lane is inactive, but a matrix product reads every lane");
        }
        let lines = [undefined_lines(op, op.a, wave)?, undefined_lines(op, op.b, wave)?];
        let a = factors(op, &wave.file.0[op.a.into()..], op.flip[0]);
        let b = factors(op, &wave.file.0[op.b.into()..], op.flip[1]);
        let (mut c, mut d) = ([[0.0; TILE]; TILE], [[0.0; TILE]; TILE]);
        let (in_registers, mut dirty) = (op.c.bank == Bank::Vector, [0; 8]);
        for (index, dirty) in dirty.iter_mut().enumerate() {
            let Slice { register, shift, bits, row, apart } = Slice::new(op, index);
            let words = wave.word(&op.c, if in_registers { register } else { 0 });
            let words = each_lane(|lane| (words[lane] & !op.clear_c ^ op.flip[2]) >> shift);
            place(&mut c, row, apart, &if product == Product::F16 { widen(&words) } else { words });
            *dirty = if in_registers { wave.dirty_lanes(usize::from(op.c.register) + register, bits) } else { 0 };
        }

        let (summation, saturate) = (Summation::from_bits(wave.sgpr[SUMMATION]), wave.sgpr[MODE] & SATURATE_F16 != 0);
        Arithmetic { product, summation, saturate }.multiply(&a, &b, &c, &mut d);

        for (index, &dirty) in dirty.iter().enumerate() {
            let slice = Slice::new(op, index);
            let (register, mut words) = (usize::from(op.d) + slice.register, take(&d, slice.row, slice.apart));
            if product == Product::F16 {
                let halves = narrow(&words);
                words = each_lane(|lane| halves[lane] << slice.shift);
            }
            wave.set_vector(register, !0, slice.bits, &words);
            if dirty != 0 || lines != [0; 2] {
                wave.taint(register, !0, slice.bits, &undefined(&slice, lines, dirty));
            }
        }
        Ok(())
    }
}

/// An element of D is undefined if its row of A, its column of B or its element of C is. Even a zero factor does not
/// help, since the other may be a NaN.
#[cold]
fn undefined(slice: &Slice, [a, b]: [u32; 2], c: u32) -> Lanes {
    each_lane(|lane| {
        ((a >> (slice.row + lane / TILE * slice.apart) | b >> (lane % TILE) | c >> lane) & 1).wrapping_neg()
    })
}
