//! Conversions to and from e4m3 and e5m2.

use super::site::{Site, ptx};
use crate::syntax::{Instruction, Operand::Plain};

pub(super) fn convert(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let relu = instruction.has("relu");
    let mut types = instruction.modifiers.iter().filter(|word| !matches!(**word, "rn" | "satfinite" | "relu"));
    let (saturates, has_bitcode) = (instruction.has("satfinite"), site.uses_bitcode() && site.options.wmma_fp8);
    match (*types.next()?, *types.next()?, &instruction.operands[..]) {
        ("f16x2", "e4m3x2", &[Plain(d), Plain(a)]) if has_bitcode && !relu => widen_in_bitcode(site, d, a),
        _ if !saturates => return None,
        ("e4m3x2", "f32", &[Plain(d), Plain(a), Plain(b)]) if has_bitcode => {
            ptx!(site, ".reg .f32 %_a, %_b;\n mov.f32 %_a, #0;\n mov.f32 %_b, #1;", a, b);
            narrow_in_bitcode(site, "d4r_e4m3_of_floats, (%d4r_a, %d4r_b)", relu, d);
        }
        ("e4m3x2", "f16x2", &[Plain(d), Plain(a)]) if has_bitcode => {
            ptx!(site, ".reg .b32 %_a;\n mov.b32 %_a, #0;", a);
            narrow_in_bitcode(site, "d4r_e4m3_of_halves, (%d4r_a)", relu, d);
        }
        (to @ ("e4m3x2" | "e5m2x2"), "f32", &[Plain(d), Plain(a), Plain(b)]) => from_floats(site, to, relu, [d, a, b]),
        (to @ ("e4m3x2" | "e5m2x2"), "f16x2", &[Plain(d), Plain(a)]) => from_halves(site, to, relu, d, a),
        _ => return None,
    }
    Some(())
}

/// Stock has this form, at about 25 instructions.
fn widen_in_bitcode(site: &mut Site<'_>, d: &str, a: &str) {
    site.enter_bitcode();
    ptx!(
        site,
        ".reg .b32 %_x;
        cvt.u32.u16 %_x, #1;
        call (%_x), d4r_halves_of_e4m3, (%_x);
        mov.b32 #0, %_x;",
        d,
        a
    );
}

fn narrow_in_bitcode(site: &mut Site<'_>, call: &str, relu: bool, d: &str) {
    site.enter_bitcode();
    ptx!(site, ".reg .b32 %_x;\n call (%_x), #0;", call);
    if relu {
        // NaN comes without a sign.
        ptx!(
            site,
            ".reg .b32 %_negative;
            shr.b32 %_negative, %_x, 7;
            and.b32 %_negative, %_negative, 0x0101;
            mul.lo.u32 %_negative, %_negative, 255;
            not.b32 %_negative, %_negative;
            and.b32 %_x, %_x, %_negative;"
        );
    }
    ptx!(site, "cvt.u16.u32 #0, %_x;", d);
}

/// Stock has this form, but turns infinity into NaN, and keeps a NaN's sign.
fn from_floats(site: &mut Site<'_>, to: &str, relu: bool, [d, a, b]: [&str; 3]) {
    let (most, least) = if to == "e4m3x2" { ("0f43E00000", "0fC3E00000") } else { ("0f47600000", "0fC7600000") };
    ptx!(site, ".reg .f32 %_a, %_b;\n .reg .pred %_p;");
    for (ours, theirs) in [("%d4r_a", a), ("%d4r_b", b)] {
        ptx!(site, "min#~.f32 #0, #1, #2;", ours, theirs, most);
        if relu {
            ptx!(site, "setp.le#~.f32 %_p, #0, 0f00000000;\n selp.f32 #0, 0f00000000, #0, %_p;", ours);
        } else {
            ptx!(site, "max#~.f32 #0, #0, #1;", ours, least);
        }
        ptx!(site, "setp.nan#~.f32 %_p, #1, #1;\n selp.f32 #0, 0f7FFFFFFF, #0, %_p;", ours, theirs);
    }
    ptx!(site, "cvt.rn.satfinite.#0.f32 #1, %_a, %_b;", to, d);
}

/// Both halves at once, without a branch or a call. Each result grows in the upper byte of its half.
fn from_halves(site: &mut Site<'_>, to: &str, relu: bool, d: &str, a: &str) {
    ptx!(
        site,
        ".reg .b32 %_x, %_k, %_nan, %_sign;
        and.b32 %_x, #0, 0x7FFF7FFF;
        add.u32 %_nan, %_x, 0x03FF03FF;
        and.b32 %_nan, %_nan, 0x80008000;",
        a
    );
    if relu {
        ptx!(
            site,
            "mov.b32 %_sign, 0;
            max.f16x2 %_x, #0, %_sign;
            and.b32 %_x, %_x, 0x7FFF7FFF;",
            a
        );
    } else {
        ptx!(site, "and.b32 %_sign, #0, 0x80008000;", a);
    }
    if to == "e4m3x2" {
        // Adding 128 times the value's power of two, at least 2^-6, rounds it to three fraction bits. Scaled by 2^-8 it
        // then has e4m3's exponent field, subnormals included.
        ptx!(
            site,
            "mov.b32 %_k, 0x5F005F00;
            min.f16x2 %_x, %_x, %_k;
            mov.b32 %_k, 0x24002400;
            max.f16x2 %_k, %_x, %_k;
            and.b32 %_k, %_k, 0x7C007C00;
            add.u32 %_k, %_k, 0x1C001C00;
            add.rn.f16x2 %_x, %_x, %_k;
            sub.rn.f16x2 %_x, %_x, %_k;
            mov.b32 %_k, 0x1C001C00;
            mul.rn.f16x2 %_x, %_x, %_k;
            and.b32 %_x, %_x, 0x3FFF3FFF;
            shl.b32 %_x, %_x, 1;"
        );
    } else {
        ptx!(
            site,
            "mov.b32 %_k, 0x7B007B00;
            min.f16x2 %_x, %_x, %_k;
            and.b32 %_x, %_x, 0x7FFF7FFF;
            shr.b32 %_k, %_x, 8;
            and.b32 %_k, %_k, 0x00010001;
            add.u32 %_x, %_x, %_k;
            add.u32 %_x, %_x, 0x007F007F;"
        );
    }
    // Any NaN becomes 0x7F: all of its bits are set, and then its sign is flipped.
    ptx!(
        site,
        "or.b32 %_x, %_x, %_sign;
        shr.b32 %_k, %_nan, 7;
        mul.lo.u32 %_k, %_k, 255;
        or.b32 %_x, %_x, %_k;
        xor.b32 %_x, %_x, %_nan;
        prmt.b32 %_x, %_x, 0, 0x4431;
        cvt.u16.u32 #0, %_x;",
        d
    );
}
