//! Arithmetic: on halves with modifiers or in pairs, and the rounding that `roundings` finds.

use super::site::{Site, ptx};
use crate::syntax::{Instruction, Operand};

/// `fma` on halves with `.relu`, and on pairs with `.sat` or `.ftz`.
pub(super) fn fma(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    use Operand::Plain;
    let [relu, sat, ftz, pair] = ["relu", "sat", "ftz", "f16x2"].map(|modifier| instruction.has(modifier));
    if !(relu || pair && (sat || ftz)) {
        return None;
    }
    let [Plain(d), Plain(a), Plain(b), Plain(c)] = instruction.operands[..] else { return None };
    if !(pair || instruction.has("f16")) || instruction.has("oob") {
        return None;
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
        ptx!(site, ".reg .b32 %_zero;\n mov.b32 %_zero, 0;\n max#1.NaN.f16x2 #0, #0, %_zero;", d, ftz);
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
    Some(())
}

/// `ex2.approx.f16x2`, which fails the whole module.
pub(super) fn ex2(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    each_half(site, instruction, |site, x| ptx!(site, "ex2.approx#~.f32 #0, #0;", x))
}

/// `tanh.approx.f16x2`, as 1 - 2 / (1 + e^2x), since f32's `tanh` has no `.ftz`. Below 2^-6 that sum cancels, and the
/// nearest half is x itself.
pub(super) fn tanh(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    each_half(site, instruction, |site, x| {
        ptx!(
            site,
            "{ .reg .f32 %_y, %_size;
            .reg .pred %_is_small;
            mul#^#~.f32 %_y, #0, 0f4038AA3B;
            ex2.approx#~.f32 %_y, %_y;
            add#^#~.f32 %_y, %_y, 0f3F800000;
            rcp.approx#~.f32 %_y, %_y;
            fma#^#~.f32 %_y, %_y, 0fC0000000, 0f3F800000;
            abs#~.f32 %_size, #0;
            setp.lt#~.f32 %_is_small, %_size, 0f3C800000;
            selp.f32 #0, #0, %_y, %_is_small; }",
            x
        );
    })
}

/// Applies `function` in f32 to each half of a pair. It gets the register to change.
fn each_half(site: &mut Site<'_>, instruction: &Instruction<'_>, function: fn(&mut Site<'_>, &str)) -> Option<()> {
    let (["approx", "f16x2"] | ["f16x2", "approx"], [Operand::Plain(d), Operand::Plain(a)]) =
        (&instruction.modifiers[..], &instruction.operands[..])
    else {
        return None;
    };
    ptx!(site, ".reg .b16 %_h<2>;\n .reg .f32 %_x;\n mov.b32 {%_h0, %_h1}, #0;", a);
    for half in ["%d4r_h0", "%d4r_h1"] {
        ptx!(site, "cvt#~.f32.f16 %_x, #0;", half);
        function(site, "%d4r_x");
        site.narrow(half, "%d4r_x");
    }
    ptx!(site, "mov.b32 #0, {%_h0, %_h1};", d);
    Some(())
}

/// In place of a rounding's `add.rz`, whose operand `X` is x and whose other is a half with its sign. It adds in the
/// function's own mode, and takes one unit off a sum that was rounded away from zero. The test for that is exact.
pub(super) fn add_half<const X: usize>(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let [sum, x, half] = [0, X, 3 - X].map(|index| instruction.operands[index].plain());
    ptx!(
        site,
        ".reg .b32 %_sum, %_unit;
        .reg .f32 %_larger, %_smaller, %_added;
        .reg .pred %_p;
        add#^#~.f32 %_sum, #1, #2;
        abs#~.f32 %_smaller, #1;
        max#~.f32 %_larger, %_smaller, 0f3F000000;
        min#~.f32 %_smaller, %_smaller, 0f3F000000;
        abs#~.f32 %_added, %_sum;
        sub#^#~.f32 %_added, %_added, %_larger;
        setp.gt#~.f32 %_p, %_added, %_smaller;
        selp.b32 %_unit, 1, 0, %_p;
        sub.u32 %_sum, %_sum, %_unit;
        mov.b32 #0, %_sum;",
        sum?,
        x?,
        half?
    );
    Some(())
}

/// In place of the `cvt.rzi` that follows. nvcc leaves `.ftz` off it, which alone would switch a flushing mode.
pub(super) fn truncate(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let ([.., to, _], [Operand::Plain(d), Operand::Plain(sum)]) =
        (&instruction.modifiers[..], &instruction.operands[..])
    else {
        return None;
    };
    ptx!(site, "cvt.rzi#~.#2.f32 #0, #1;", d, sum, to);
    Some(())
}

/// In place of a conversion between f32 and halves that would keep a module strict after its roundings have gone.
pub(super) fn convert(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    use Operand::Plain;
    match (&instruction.modifiers[..], &instruction.operands[..]) {
        _ if !site.only_flushes() => return None,
        ([.., "f16"], [Plain(d), Plain(a)]) => ptx!(site, "cvt.ftz.f32.f16 #0, #1;", d, a),
        ([.., "f16", _], [Plain(d), Plain(a)]) => site.narrow(d, a),
        ([.., "f16x2", _], [Plain(d), Plain(high), Plain(low)]) => {
            ptx!(site, ".reg .b16 %_low, %_high;");
            site.narrow("%d4r_low", low);
            site.narrow("%d4r_high", high);
            ptx!(site, "mov.b32 #0, {%_low, %_high};", d);
        }
        _ => return None,
    }
    Some(())
}
