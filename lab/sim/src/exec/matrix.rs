//! Runs WMMA: from the lanes' registers to tiles and back.

use super::wave::Wave;
use crate::cpu::{LANES, Lanes, each_lane, narrow, vectorised, widen};
use crate::error::{FaultKind, Step, trap};
use crate::float::e4m3_to_f32;
use crate::isa::operand::special::{HARDWARE, MODE};
use crate::isa::operand::{Bank, SATURATE_F16};
use crate::isa::operation::Matrix;
use crate::matrix::{Arithmetic, Product, TILE, Tile};

/// Puts the lower half-wave's values in one row of a tile, and the upper one's `apart` rows further on.
#[inline(always)]
fn place(tile: &mut Tile, row: usize, apart: usize, values: &Lanes) {
    for x in 0..TILE {
        (tile[row][x], tile[row + apart][x]) = (f32::from_bits(values[x]), f32::from_bits(values[x + TILE]));
    }
}

#[inline(always)]
fn factors(product: Product, registers: &[Lanes], flip: u32) -> Tile {
    let mut tile = [[0.0; TILE]; TILE];
    for (register, words) in registers[..product.factor_registers()].iter().enumerate() {
        if product == Product::Fp8 {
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
        let a = factors(product, &wave.file.0[op.a.into()..], op.flip[0]);
        let b = factors(product, &wave.file.0[op.b.into()..], op.flip[1]);
        let (mut c, mut d) = ([[0.0; TILE]; TILE], [[0.0; TILE]; TILE]);
        let (in_registers, mut dirty) = (op.c.bank == Bank::Vector, [0; 8]);
        for (register, dirty) in dirty.iter_mut().enumerate().take(product.sum_registers()) {
            let words = wave.word(&op.c, if in_registers { register } else { 0 });
            let words = each_lane(|lane| words[lane] & !op.clear_c ^ op.flip[2]);
            if product == Product::F16 {
                place(&mut c, 2 * register, 8, &widen(&words));
                place(&mut c, 2 * register + 1, 8, &widen(&each_lane(|lane| words[lane] >> 16)));
            } else {
                place(&mut c, register, 8, &words);
            }
            *dirty = if in_registers { wave.dirty[usize::from(op.c.register) + register] } else { 0 };
        }
        let lines = [op.a, op.b].map(|first| {
            let registers = (first.into()..).take(product.factor_registers());
            let lanes = registers.fold(0, |all, register| all | wave.dirty_lanes(register, !0));
            (lanes | lanes >> TILE) & 0xffff
        });

        let (hardware, saturate) = (wave.sgpr[HARDWARE] != 0, wave.sgpr[MODE] & SATURATE_F16 != 0);
        Arithmetic { product, hardware, saturate }.multiply(&a, &b, &c, &mut d);

        for (register, &dirty) in dirty.iter().enumerate().take(product.sum_registers()) {
            let rows = if product == Product::F16 { [2 * register, 2 * register + 1] } else { [register; 2] };
            let mut words = row(&d, rows[0]);
            if product == Product::F16 {
                let (low, high) = (narrow(&words), narrow(&row(&d, rows[1])));
                words = each_lane(|lane| low[lane] | high[lane] << 16);
            }
            wave.set_vector(usize::from(op.d) + register, !0, !0, &words);
            if dirty != 0 || lines != [0; 2] {
                wave.taint(usize::from(op.d) + register, !0, !0, &undefined(product, lines, rows, dirty));
            }
        }
        Ok(())
    }
}

/// The inverse of `place` for D.
#[inline(always)]
fn row(tile: &Tile, row: usize) -> Lanes {
    let mut words = [0; LANES];
    for x in 0..TILE {
        (words[x], words[x + TILE]) = (tile[row][x].to_bits(), tile[row + 8][x].to_bits());
    }
    words
}

/// An element of D is undefined if its row of A, its column of B or its element of C is. Even a zero factor does not
/// help, since the other may be a NaN. `rows` are those of the register's two halves.
#[cold]
fn undefined(product: Product, [a, b]: [u32; 2], rows: [usize; 2], c: u64) -> Lanes {
    let c = if product == Product::F16 { c } else { c | c.rotate_left(32) };
    each_lane(|lane| {
        let half = |half: usize| {
            (a >> (rows[half] + lane / TILE * 8) | b >> (lane % TILE) | (c >> (32 * half + lane)) as u32) & 1
        };
        (half(0) * 0xffff) | (half(1) * 0xffff_0000)
    })
}
