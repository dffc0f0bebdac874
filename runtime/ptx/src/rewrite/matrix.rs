//! Matrix steps. Each goes one of three ways: stock's f32 step, the exact step, or our bitcode.

use super::library::Part;
use super::site::{Site, ptx};
use crate::syntax::{Instruction, Operand};

const ZERO: &str = "%d4r_zero";
const HALVES: [&str; 4] = ["%d4r_h0", "%d4r_h1", "%d4r_h2", "%d4r_h3"];
const SUMS: [&str; 4] = ["%d4r_s0", "%d4r_s1", "%d4r_s2", "%d4r_s3"];

/// A lane's registers of a 16×16 A and a 16×8 B in f16, or of twice as many bytes.
#[derive(Clone, Copy)]
struct Factors<'a> {
    a: [&'a str; 4],
    b: [&'a str; 2],
}

/// The modifiers after `.sync` and `.aligned`, which may come in any order.
fn form<'a, const N: usize>(instruction: &Instruction<'a>) -> Option<[&'a str; N]> {
    let mut words = instruction.modifiers.iter().filter(|word| !matches!(**word, "sync" | "aligned"));
    let form = [(); N].map(|()| words.next().copied().unwrap_or_default());
    words.next().is_none().then_some(form)
}

pub(super) fn mma(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let (Some([shape, "row", "col", d_type, a_type, b_type, c_type]), [d, a, b, c]) =
        (form(instruction), &instruction.operands[..])
    else {
        return None;
    };
    let factors = match (shape, d_type, a_type, b_type) {
        _ if c_type != d_type => None,
        ("m16n8k16", "f32", "f16", "f16") if !site.uses_bitcode() => None,
        ("m16n8k8", "f16" | "f32", "f16", "f16") => a.elements().zip(b.elements()).map(|([a0, a1], [b0])| {
            ptx!(site, ".reg .b32 %_zero;\n mov.b32 %_zero, 0;");
            Factors { a: [a0, a1, ZERO, ZERO], b: [b0, ZERO] }
        }),
        ("m16n8k16", "f16" | "f32", "f16", "f16") | ("m16n8k32", "f16" | "f32", "e4m3" | "e5m2", "e4m3" | "e5m2") => {
            a.elements().zip(b.elements()).map(|(a, b)| Factors { a, b })
        }
        _ => None,
    }?;
    if d_type == "f16" {
        d.elements().zip(c.elements()).map(|(d, c)| half_step(site, d, factors, c, [a_type, b_type]))
    } else {
        d.elements().zip(c.elements()).map(|(d, c)| float_step(site, d, factors, c, [a_type, b_type]))
    }
}

/// PTX leaves the order of these fragments open. This is what ptxas makes of them for sm_89 and sm_90, where it
/// ignores the last four registers of A and B.
pub(super) fn wmma(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let (
        Some(["mma", "row", "col", "m16n16k16", "f16", "f16"] | ["mma", "m16n16k16", "row", "col", "f16", "f16"]),
        [d, a, b, c],
    ) = (form(instruction), &instruction.operands[..])
    else {
        return None;
    };
    let (Some(d), Some([a0, a1, a2, a3, ..]), Some([b0, b1, b2, b3, ..]), Some(c)) =
        (d.elements::<4>(), a.elements::<8>(), b.elements::<8>(), c.elements::<4>())
    else {
        return None;
    };
    let a = [a0, a1, a2, a3];
    if site.uses_bitcode() && !site.options.exact_f16 {
        call(site, Part::Bitcode, "d4r_wmma_f16", &d, a, &[b0, b1, b2, b3], &c);
        return Some(());
    }
    ptx!(site, ".reg .b32 %_first<2>;\n {");
    half_step(site, ["%d4r_first0", "%d4r_first1"], Factors { a, b: [b0, b1] }, [c[0], c[1]], ["f16"; 2]);
    ptx!(site, "}");
    half_step(site, [d[2], d[3]], Factors { a, b: [b2, b3] }, [c[2], c[3]], ["f16"; 2]);
    ptx!(site, "mov.b32 #0, %_first0;\n mov.b32 #1, %_first1;", d[0], d[1]);
    Some(())
}

/// A step whose C and D are f16.
fn half_step(site: &mut Site<'_>, d: [&str; 2], factors: Factors<'_>, c: [&str; 2], types: [&str; 2]) {
    let options = site.options;
    let function = match types {
        ["f16", _] if options.exact_f16 => Some((Part::ExactStep, "__d4r_exact_step")),
        _ if !site.uses_bitcode() => None,
        ["f16", _] => Some((Part::Bitcode, "d4r_mma_f16")),
        ["e4m3", "e4m3"] if options.wmma_fp8 && options.native_fp8 => Some((Part::Bitcode, "d4r_mma_e4m3_native")),
        ["e4m3", "e4m3"] if options.wmma_fp8 => Some((Part::Bitcode, "d4r_mma_e4m3")),
        _ => None,
    };
    if let Some((part, name)) = function {
        return call(site, part, name, &d, factors.a, &factors.b, &c);
    }
    ptx!(
        site,
        ".reg .b16 %_h<4>;
        .reg .f32 %_s<4>;
        mov.b32 {%_h0, %_h1}, #0;
        mov.b32 {%_h2, %_h3}, #1;
        cvt#~.f32.f16 %_s0, %_h0;
        cvt#~.f32.f16 %_s1, %_h1;
        cvt#~.f32.f16 %_s2, %_h2;
        cvt#~.f32.f16 %_s3, %_h3;",
        c[0],
        c[1]
    );
    stock_steps(site, factors, types);
    HALVES.into_iter().zip(SUMS).for_each(|(half, sum)| site.narrow(half, sum));
    ptx!(site, "mov.b32 #0, {%_h0, %_h1};\n mov.b32 #1, {%_h2, %_h3};", d[0], d[1]);
}

/// A step whose C and D are f32.
fn float_step(site: &mut Site<'_>, d: [&str; 4], factors: Factors<'_>, c: [&str; 4], types: [&str; 2]) {
    if site.uses_bitcode() && types[0] == "f16" {
        return call(site, Part::Bitcode, "d4r_mma_f32", &d, factors.a, &factors.b, &c);
    }
    ptx!(site, ".reg .f32 %_s<4>;");
    (0..4).for_each(|index| ptx!(site, "mov.b32 #0, #1;", SUMS[index], c[index]));
    stock_steps(site, factors, types);
    (0..4).for_each(|index| ptx!(site, "mov.b32 #0, #1;", d[index], SUMS[index]));
}

/// Adds the product to [`SUMS`] with stock's f32 step. Bytes are widened, and take two steps.
fn stock_steps(site: &mut Site<'_>, Factors { a, b }: Factors<'_>, [a_type, b_type]: [&str; 2]) {
    if a_type == "f16" {
        return ptx!(
            site,
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%_s0, %_s1, %_s2, %_s3},
            {#0, #1, #2, #3}, {#4, #5}, {%_s0, %_s1, %_s2, %_s3};",
            a[0],
            a[1],
            a[2],
            a[3],
            b[0],
            b[1]
        );
    }
    ptx!(site, ".reg .b16 %_low, %_high;\n .reg .b32 %_w<6>;");
    for (a, b) in a.chunks(2).zip(b) {
        ptx!(
            site,
            "mov.b32 {%_low, %_high}, #0;
            cvt.rn.f16x2.#3x2 %_w0, %_low;
            cvt.rn.f16x2.#3x2 %_w2, %_high;
            mov.b32 {%_low, %_high}, #1;
            cvt.rn.f16x2.#3x2 %_w1, %_low;
            cvt.rn.f16x2.#3x2 %_w3, %_high;
            mov.b32 {%_low, %_high}, #2;
            cvt.rn.f16x2.#4x2 %_w4, %_low;
            cvt.rn.f16x2.#4x2 %_w5, %_high;
            mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%_s0, %_s1, %_s2, %_s3},
            {%_w0, %_w1, %_w2, %_w3}, {%_w4, %_w5}, {%_s0, %_s1, %_s2, %_s3};",
            a[0],
            a[1],
            b,
            a_type,
            b_type
        );
    }
}

/// `d = function(lane, a, b, c)`
fn call(site: &mut Site<'_>, part: Part, function: &str, d: &[&str], a: [&str; 4], b: &[&str], c: &[&str]) {
    site.library.add(part);
    for (name, elements) in [("a", &a[..]), ("b", b), ("c", c)] {
        match *elements {
            [x, y] => ptx!(site, ".reg .v2 .b32 %_#0;\n mov.v2.b32 %_#0, {#1, #2};", name, x, y),
            [x, y, z, w] => ptx!(site, ".reg .v4 .b32 %_#0;\n mov.v4.b32 %_#0, {#1, #2, #3, #4};", name, x, y, z, w),
            _ => unreachable!("fragments have two or four registers"),
        }
    }
    ptx!(site, ".reg .b32 %_lane;\n mov.u32 %_lane, %laneid;");
    if matches!(part, Part::Bitcode) {
        site.enter_bitcode();
    }
    ptx!(site, "call (%_c), #0, (%_lane, %_a, %_b, %_c);", function);
    for (register, member) in d.iter().zip(["x", "y", "z", "w"]) {
        ptx!(site, "mov.b32 #0, %_c.#1;", register, member);
    }
}

/// `movmatrix`: lane 4r + t takes column r of rows 2t and 2t + 1.
pub(super) fn transpose(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let (Some(["m8n8", "trans", "b16"] | ["trans", "m8n8", "b16"]), [Operand::Plain(d), Operand::Plain(a)]) =
        (form(instruction), &instruction.operands[..])
    else {
        return None;
    };
    ptx!(
        site,
        ".reg .b32 %_lane, %_from, %_upper, %_lower;
        mov.u32 %_lane, %laneid;
        and.b32 %_upper, %_lane, 3;
        shr.b32 %_from, %_lane, 3;
        mad.lo.u32 %_from, %_upper, 8, %_from;
        shfl.sync.idx.b32 %_upper, #1, %_from, 31, 0xFFFFFFFF;
        add.u32 %_from, %_from, 4;
        shfl.sync.idx.b32 %_lower, #1, %_from, 31, 0xFFFFFFFF;
        and.b32 %_lane, %_lane, 4;
        shl.b32 %_lane, %_lane, 2;
        shr.b32 %_upper, %_upper, %_lane;
        shr.b32 %_lower, %_lower, %_lane;
        prmt.b32 #0, %_upper, %_lower, 0x5410;",
        d,
        a
    );
    Some(())
}
