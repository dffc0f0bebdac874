//! Half-precision arithmetic with modifiers or in pairs.

use super::site::{Outcome, Site, ptx};
use crate::syntax::{Instruction, Operand};

/// `fma` on halves with `.relu`, and on pairs with `.sat` or `.ftz`.
pub(super) fn fma(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Outcome {
    use Operand::Plain;
    let [relu, sat, ftz, pair] = ["relu", "sat", "ftz", "f16x2"].map(|modifier| instruction.has(modifier));
    if !(relu || pair && (sat || ftz)) {
        return if instruction.has("oob") { Outcome::Rejected } else { Outcome::Kept };
    }
    let [Plain(d), Plain(a), Plain(b), Plain(c)] = instruction.operands[..] else { return Outcome::Rejected };
    if !(pair || instruction.has("f16")) || instruction.has("oob") {
        return Outcome::Rejected;
    }
    let (ftz, sat) = (if ftz { ".ftz" } else { "" }, if sat { ".sat" } else { "" });
    if !pair {
        ptx!(site, "fma.rn#4.f16 #0, #1, #2, #3;", d, a, b, c, ftz);
    } else if ftz.is_empty() && sat.is_empty() {
        ptx!(site, "fma.rn.f16x2 #0, #1, #2, #3;", d, a, b, c);
    } else {
        ptx!(
            site,
            ".reg .b16 %_a0, %_a1, %_b0, %_b1, %_c0, %_c1;
            mov.b32 {%_a0, %_a1}, #1;
            mov.b32 {%_b0, %_b1}, #2;
            mov.b32 {%_c0, %_c1}, #3;
            fma.rn#4#5.f16 %_a0, %_a0, %_b0, %_c0;
            fma.rn#4#5.f16 %_a1, %_a1, %_b1, %_c1;
            mov.b32 #0, {%_a0, %_a1};",
            d,
            a,
            b,
            c,
            ftz,
            sat
        );
    }
    if relu && pair {
        ptx!(site, ".reg .b32 %_zero;\n mov.b32 %_zero, 0;\n max.NaN.f16x2 #0, #0, %_zero;", d);
    } else if relu {
        // Not `max.NaN`: ptxas 13.0 folds that into the `fma`, and loses its `.ftz`.
        ptx!(
            site,
            ".reg .b16 %_zero;
            .reg .pred %_p;
            mov.b16 %_zero, 0;
            setp.le.f16 %_p, #0, %_zero;
            selp.b16 #0, %_zero, #0, %_p;",
            d
        );
    }
    Outcome::Replaced
}

/// `ex2.approx.f16x2`, which fails the whole module.
pub(super) fn ex2(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Outcome {
    let (true, [Operand::Plain(d), Operand::Plain(a)]) = (instruction.has("f16x2"), &instruction.operands[..]) else {
        return if instruction.has("bf16x2") { Outcome::Rejected } else { Outcome::Kept };
    };
    ptx!(
        site,
        ".reg .b16 %_h<2>;
        .reg .f32 %_f<2>;
        mov.b32 {%_h0, %_h1}, #1;
        cvt.f32.f16 %_f0, %_h0;
        cvt.f32.f16 %_f1, %_h1;
        ex2.approx.f32 %_f0, %_f0;
        ex2.approx.f32 %_f1, %_f1;
        cvt.rn.f16.f32 %_h0, %_f0;
        cvt.rn.f16.f32 %_h1, %_f1;
        mov.b32 #0, {%_h0, %_h1};",
        d,
        a
    );
    Outcome::Replaced
}
