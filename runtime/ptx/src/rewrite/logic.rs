//! `lop3`, and comparisons that read or give halves.

use super::site::{Site, emit, ptx};
use crate::syntax::Operand::{Pair, Plain};
use crate::syntax::{Instruction, constant};

/// `lop3`, whose fourth source is the function's truth table.
pub(super) fn lookup(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let [destination, Plain(a), Plain(b), Plain(c), Plain(table), rest @ ..] = &instruction.operands[..] else {
        return None;
    };
    let result = Formula { site, steps: 0 }.of(constant::value(table)? as u8, &[a, b, c]);
    match (destination, &instruction.modifiers[..], rest) {
        (Plain(d), ["b32"], []) => ptx!(site, "mov.b32 #0, #1;", d, &result),
        (Pair(pair), [join, "b32"], [Plain(q)]) => {
            let (d, p) = (pair[0].plain()?, pair[1].plain()?);
            ptx!(site, "mov.b32 #0, #1;\n setp.ne.#2.b32 #3, #0, 0, #4;", d, &result, join, p, q);
        }
        _ => return None,
    }
    Some(())
}

struct Formula<'a, 'b> {
    site: &'a mut Site<'b>,
    steps: usize,
}

impl Formula<'_, '_> {
    /// Computes a table of `sources`, of which the first chooses between its halves, and gives the result's operand.
    fn of(&mut self, table: u8, sources: &[&str]) -> String {
        let [first, rest @ ..] = sources else { return if table == 0 { "0" } else { "0xFFFFFFFF" }.into() };
        let width = 1 << rest.len();
        let all = (1 << width) - 1;
        let (off, on) = (table & all, table >> width);
        let (operation, is_negated, other) = match () {
            () if off == on => return self.of(off, rest),
            () if (off, on) == (0, all) => return (*first).into(),
            () if off == 0 => ("and", false, on),
            () if on == all => ("or", false, off),
            () if off ^ on == all => ("xor", false, off),
            () if on == 0 => ("and", true, off),
            () if off == all => ("or", true, on),
            () => {
                let (base, change) = (self.of(off, rest), self.of(off ^ on, rest));
                let change = self.step("and", first, &change);
                return self.step("xor", &base, &change);
            }
        };
        let other = self.of(other, rest);
        let first = if is_negated { &self.step("xor", first, "0xFFFFFFFF") } else { *first };
        self.step(operation, first, &other)
    }

    fn step(&mut self, operation: &str, a: &str, b: &str) -> String {
        let result = format!("%d4r_step{}", self.steps);
        self.steps += 1;
        emit!(self.site, "\n\t.reg .b32 {result};\n\t{operation}.b32 {result}, {a}, {b};");
        result
    }
}

/// `set` from or to halves, and `setp` on pairs or with `.ftz`. ZLUDA has the plain `setp` on one half.
pub(super) fn compare(site: &mut Site<'_>, instruction: &Instruction<'_>) -> Option<()> {
    let is_set = instruction.name == "set";
    let words: Vec<_> = instruction.modifiers.iter().copied().filter(|&word| word != "ftz").collect();
    let (test, to, from) = match words[..] {
        [ref test @ .., to, from] if is_set => (test.join("."), to, from),
        [ref test @ .., from] => (test.join("."), "pred", from),
        [] => return None,
    };
    let [destination, Plain(a), Plain(b), joined @ ..] = &instruction.operands[..] else { return None };
    let joined = joined.first().map(|predicate| format!(", {predicate}")).unwrap_or_default();
    let (is_pair, flushes) = (from == "f16x2", instruction.has("ftz"));
    let is_ours = is_pair || from == "f16" && (is_set || flushes) || to == "f16";
    if !is_ours || from.starts_with("bf16") || to.starts_with("bf16") {
        return None;
    }

    ptx!(site, ".reg .pred %_p<2>;\n .reg .b16 %_a0, %_a1, %_b0, %_b1;");
    match from {
        "f16x2" => ptx!(site, "mov.b32 {%_a0, %_a1}, #0;\n mov.b32 {%_b0, %_b1}, #1;", a, b),
        "f16" => ptx!(site, "mov.b16 %_a0, #0;\n mov.b16 %_b0, #1;", a, b),
        _ => ptx!(site, "setp.#0#1.#2 %_p0, #3, #4#5;", &test, if flushes { ".ftz" } else { "" }, from, a, b, &joined),
    }
    for index in &["0", "1"][..usize::from(from.starts_with("f16")) + usize::from(is_pair)] {
        for side in ["a", "b"].into_iter().filter(|_| flushes) {
            ptx!(
                site,
                "{ .reg .b16 %_exponent;
                and.b16 %_exponent, %_#0#1, 0x7C00;
                setp.eq.b16 %_p#1, %_exponent, 0;
                selp.b16 %_#0#1, 0, %_#0#1, %_p#1; }",
                side,
                index
            );
        }
        ptx!(site, "setp.#0.f16 %_p#1, %_a#1, %_b#1#2;", &test, index, &joined);
    }

    let truth = if to.starts_with("f16") { "0x3C00" } else { "0xFFFF" };
    match (destination, to) {
        (Pair(pair), "pred") if is_pair => {
            emit!(site, "\n\tmov.pred {}, %d4r_p0; mov.pred {}, %d4r_p1;", pair[0], pair[1])
        }
        (Plain(d), "pred") if !is_pair => ptx!(site, "mov.pred #0, %_p0;", d),
        (Plain(d), "f16x2" | "u32" | "s32") if is_pair => ptx!(
            site,
            "selp.b16 %_a0, #1, 0, %_p0;
            selp.b16 %_a1, #1, 0, %_p1;
            mov.b32 #0, {%_a0, %_a1};",
            d,
            truth
        ),
        (Plain(d), "f16" | "u16" | "s16") => ptx!(site, "selp.b16 #0, #1, 0, %_p0;", d, truth),
        (Plain(d), "u32" | "s32") => ptx!(site, "selp.b32 #0, 0xFFFFFFFF, 0, %_p0;", d),
        _ => return None,
    }
    Some(())
}
